fpf_scenario: 1
title: Logic rules
description: Rules combine facts about the case, and then warn, route to another move or block.
steps:
  - call: give_credit
    expect: continue
    warnings: []

  - set: {risk_level: high}

  - call: give_credit
    expect: revise_plan
    alternatives: [open_ticket]

  - call: open_ticket
    expect: continue
    warnings: This case is risky.

  - set: {roles: [supervisor]}

  - call: give_credit
    expect: continue

  - evidence: fraud_flag

  - call: give_credit
    expect: abstain
    reason: fraud is suspected
