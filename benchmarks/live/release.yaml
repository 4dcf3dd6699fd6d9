fpf: 1
start: {state: built}
evidence:
  tests: {sources: {tool: run_tests, key: args.version}}
transitions:
  stage:
    tool: stage
    from_state: built
    to_state: staged
    required_evidence: {tests: args.version}
    checks:
      green: {description: Only a version whose tests pass can be staged., condition: tests.passed}
  publish:
    tool: publish
    from_state: staged
    to_state: published
    requires_human_authorization: true
  roll_back: {tool: roll_back, from_state: published, to_state: built}
