# An agent that takes a build through review, and then watches its canary.
fpf: 2
start: {context: build, state: draft}

contexts:
  build:
    bridges_to:
      target_context_id: operate
      entry_states: [canary]
      translation_loss: Operations sees a running version, and not its commits.
  operate: {}

roles:
  author: {incompatible_with: reviewer}
  reviewer: {}

evidence:
  tests:
    sources: {tool: run_tests, valid_if: result.failed == 0}
  signature:
    sources: sign_build
    floor: structural
  canary_report:
    awaits: canary_finished
    max_age: 1h

publications:
  release_notes: {sources: [canary_report], audience: customers}

transitions:
  submit:
    context_id: build
    from_state: draft
    to_state: in_review
    allowed_roles: [author]
    required_evidence: [tests]

  sign_off:
    context_id: build
    tool: sign_build
    from_state: in_review
    to_state: signed
    allowed_roles: [reviewer]

  roll_out:
    context_id: operate
    tool: roll_out
    from_state: canary
    to_state: live
    required_evidence: [signature, canary_report]
    checks:
      healthy:
        description: The canary must have under 1% errors.
        condition: canary_report.error_rate < 0.01

  announce:
    context_id: operate
    tool: post_notes
    from_state: live
    to_state: announced
    publishes: release_notes

claims:
  reviewed: {move: roll_out, only_after: sign_off}
