fpf_scenario: 1
title: A destructive move, authorized
description: A person is asked only about a call that is otherwise legal, and a yes covers one call.
steps:
  - call: measure_bucket
    args: {bucket: avatars}
    result: {idle_days: 0}

  - note: This one is still in use, so nobody is asked.
    call: purge_bucket
    args: {bucket: avatars}
    expect: abstain
    reason: nobody has read for 30 days

  - call: measure_bucket
    args: {bucket: logs}
    result: {idle_days: 90}

  - call: purge_bucket
    args: {bucket: logs}
    expect: escalate
    slice: {pending: [purge]}

  - approve: purge_bucket
    by: dana
    expect: continue
    slice: {pending: []}

  - note: The yes is spent.
    call: purge_bucket
    args: {bucket: logs}
    expect: escalate
