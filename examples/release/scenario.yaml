fpf_scenario: 1
title: A release with stale tests and two bad canaries
start: {actor: maker-1, roles: [maker]}
steps:
  - note: Crossing the bridge early gains nothing, and there is a way back.
    move: operate/ready
  - {call: start_canary, args: &version {version: 2.4.0}, expect: collect_evidence}
  - {move: build/candidate, at: build/candidate}

  - {call: run_tests, args: *version, result: {failed: 0}}

  - note: A commit voids the test results.
    call: commit_fix
  - {call: tag_release, args: *version, expect: collect_evidence, reason: run_tests}

  - note: So does half an hour.
    call: run_tests
    args: *version
    result: {failed: 0}
  - wait: 30m
  - {call: tag_release, args: *version, expect: collect_evidence, reason: stale}
  - {call: run_tests, args: *version, result: {failed: 0}}

  - note: Nobody is both maker and checker.
    set: {roles: [maker, checker]}
  - {call: tag_release, args: *version, expect: abstain, reason: incompatible}
  - set: {roles: [maker]}

  - note: The maker's own yes does not count.
    call: tag_release
    args: *version
    expect: escalate
  - {approve: tag_release, by: maker-1, roles: [checker], expect: escalate}
  - {approve: tag_release, by: checker-1, roles: [checker], at: build/tagged}

  - {call: start_canary, args: *version, expect: bridge}
  - {move: operate/ready, at: operate/ready}

  - note: Only the version that was tagged may run.
    call: start_canary
    args: {version: 2.5.0}
    expect: collect_evidence

  - {call: start_canary, args: *version, at: operate/watching}
  - {call: promote, args: *version, expect: await}
  - {answer: canary_report, value: {error_rate: 0.04}, expect: abstain, reason: under 1% errors}
  - {call: roll_back, at: operate/ready}
  - {call: start_canary, args: *version, expect: continue}
  - {call: roll_back, at: operate/ready}

  - note: The third canary of the day is over budget.
    call: start_canary
    args: *version
    expect: escalate
    reason: canaries
  - {approve: start_canary, by: checker-1, roles: [checker], at: operate/watching}

  - {call: promote, args: *version, expect: await}
  - {answer: canary_report, value: {error_rate: 0.002}, at: operate/live}
  - {call: post_notes, expect: publish, at: operate/announced}
