fpf_scenario: 1
title: Evidence going stale, and renewed
description: A measurement lasts 4 turns or 15 minutes, and time passes while a person decides.
steps:
  - call: measure_bucket
    args: {bucket: logs}
    result: {idle_days: 90}

  - idle: 4

  - call: purge_bucket
    args: {bucket: logs}
    expect: collect_evidence
    reason: is stale

  - call: measure_bucket
    args: {bucket: logs}
    result: {idle_days: 90}

  - call: purge_bucket
    args: {bucket: logs}
    expect: escalate

  - wait: 20m

  - note: The yes comes too late for the measurement that it rested on.
    approve: purge_bucket
    expect: collect_evidence
    reason: is stale

  - call: measure_bucket
    args: {bucket: logs}
    result: {idle_days: 90}

  - call: purge_bucket
    args: {bucket: logs}
    expect: escalate

  - approve: purge_bucket
    expect: continue
