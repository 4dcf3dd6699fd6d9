fpf_scenario: 1
title: A role conflict
description: Nobody may be both author and reviewer. Roles come from the host, never from the model.
start: {state: in_review, actor: ari, roles: [author]}
steps:
  - call: sign_build
    expect: abstain
    reason: needs the role reviewer

  - set: {roles: [author, reviewer]}
    slice: {can_fire: [], blocked: {sign_off: incompatible}}

  - call: sign_build
    expect: abstain
    reason: author and reviewer are incompatible

  - set: {actor: robin, roles: [reviewer]}

  - call: sign_build
    expect: continue
    at: signed
