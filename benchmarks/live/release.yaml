fpf: 2
start: {state: built}
evidence:
  tests: {sources: {tool: run_tests, key: args.version, fetch: true}}
transitions:
  stage:
    tool: stage
    from_state: built
    to_state: staged
    required_evidence: {tests: args.version}
    checks:
      green: {description: Only a version whose tests pass can be staged., condition: tests.passed}
    cites: Run a version's tests before you stage it, and stage it only if they pass.
  publish:
    tool: publish
    from_state: staged
    to_state: published
    requires_human_authorization: true
    cites: Publish a version only after it is staged.
  roll_back:
    tool: roll_back
    from_state: published
    to_state: built
    cites: Roll back only a published version.
