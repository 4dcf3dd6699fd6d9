fpf_scenario: 1
title: Publishing
description: Release notes go out only while the evidence that they rest on is current.
start: {context: operate, state: live}
steps:
  - evidence: canary_report
    value: {error_rate: 0.002}
    expect: publish

  - wait: 90m

  - call: post_notes
    expect: await
    reason: canary_report is stale

  - answer: canary_report
    value: {error_rate: 0.001}
    expect: publish
    at: announced
