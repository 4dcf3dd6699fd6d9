fpf_scenario: 1
title: Waiting for an outside event
description: The call pauses until the event comes, and is then judged on what the event says.
start: {context: operate, state: canary}
steps:
  - evidence: signature

  - call: roll_out
    expect: await
    reason: canary_finished

  - wait: 30m

  - answer: canary_report
    value: {error_rate: 0.2}
    expect: abstain
    reason: under 1% errors

  - note: By the next canary, the old report has expired.
    wait: 3h

  - call: roll_out
    expect: await

  - answer: canary_report
    value: {error_rate: 0.002}
    expect: continue
    at: live
