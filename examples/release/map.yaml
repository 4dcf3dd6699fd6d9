# A release agent. It acts for a maker, and a checker signs off what it tags.
fpf: 2
start: {context: build, state: candidate}

contexts:
  build:
    bridges_to:
      target_context_id: operate
      entry_states: [ready]
      translation_loss: Operations sees a tagged version, and not its commits.
  operate:
    bridges_to: {target_context_id: build, entry_states: [candidate]} # back, for a fix

roles:
  maker: {incompatible_with: checker}
  checker: {}

evidence:
  tests:
    sources: {tool: run_tests, key: args.version, valid_if: result.failed == 0}
    max_age: 30m
    invalidated_by: [commit]
  signed_tag:
    sources: {tool: tag_release, key: args.version}
    floor: structural # never expires
  canary:
    sources: {tool: start_canary, key: args.version}
    floor: structural
    invalidated_by: [start_canary, roll_back]
  canary_report:
    awaits: canary_finished
    max_age: 1h
    invalidated_by: [start_canary]

budgets:
  # Each canary puts real users at risk, so a third in one day needs a checker's yes.
  canaries: {moves: [start_canary], max: 2, window: 24h}

publications:
  release_notes: {sources: [canary_report], audience: customers}

transitions:
  commit:
    context_id: build
    tool: commit_fix
    from_state: candidate
    allowed_roles: [maker]

  tag:
    label: Tag a release
    context_id: build
    tool: tag_release
    from_state: candidate
    to_state: tagged
    allowed_roles: [maker]
    required_evidence: {tests: args.version}
    requires_human_authorization: true
    authorizer_roles: [checker]
    self_approval: false

  start_canary:
    label: Send a little traffic to the new version
    context_id: operate
    tool: start_canary
    from_state: ready
    to_state: watching
    required_evidence: {signed_tag: args.version}
    authorizer_roles: [checker]
    self_approval: false

  roll_back:
    context_id: operate
    tool: roll_back
    from_state: watching
    to_state: ready

  promote:
    context_id: operate
    tool: promote
    from_state: watching
    to_state: live
    required_evidence: {canary: args.version, canary_report: null}
    checks:
      healthy:
        description: The canary must have under 1% errors; otherwise roll back.
        condition: canary_report.error_rate < 0.01

  announce:
    context_id: operate
    tool: post_notes
    from_state: live
    to_state: announced
    publishes: release_notes

claims:
  only_tagged_builds_go_live: {move: promote, only_after: tag}
  nothing_goes_live_without_a_yes: {state: live, only_with_authorization: true}
  never_stranded: {state: announced, always_reachable: true}
