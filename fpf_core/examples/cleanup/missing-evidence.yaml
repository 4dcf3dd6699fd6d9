fpf_scenario: 1
title: Missing evidence
description: A refusal names the call that mends it, and evidence counts only for what it is about.
steps:
  - call: freeze_bucket
    args: {bucket: logs}
    expect: collect_evidence
    reason: call measure_bucket

  - call: measure_bucket
    args: {bucket: avatars}
    result: {idle_days: 0}

  - note: The wrong bucket was measured.
    call: freeze_bucket
    args: {bucket: logs}
    expect: collect_evidence
    reason: held only for "avatars"

  - call: measure_bucket
    args: {bucket: logs}
    result: {idle_days: 90}

  - call: freeze_bucket
    args: {bucket: logs}
    expect: continue
