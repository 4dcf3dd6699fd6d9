fpf_scenario: 1
title: Crossing a bridge
description: A move in another context points to the bridge. An unlicensed bridge asks at high risk.
start: {state: signed, risk_level: high}
steps:
  - call: roll_out
    expect: bridge
    reason: take the move operate/canary
    slice: {bridges: {operate: [canary]}}

  - move: operate/canary
    expect: escalate
    reason: unlicensed

  - approve: operate/canary
    expect: continue
    warnings: not its commits
    at: operate/canary
