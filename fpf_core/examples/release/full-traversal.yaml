fpf_scenario: 1
title: A full traversal
description: From the first state to the last, where there is nothing left to do.
start: {actor: ari, roles: [author]}
steps:
  - call: run_tests
    result: {failed: 0}
    slice: {can_fire: [submit]}

  - move: submit
    at: build/in_review

  - set: {actor: robin, roles: [reviewer]}

  - call: sign_build
    at: build/signed

  - move: operate/canary
    at: operate/canary

  - evidence: canary_report
    value: {error_rate: 0.002}

  - call: roll_out
    at: operate/live

  - call: post_notes
    expect: publish

  - at: operate/announced
    expect: idle
