# A coding agent on deepagents' own tools. Paths are as the agent sees them: / is the repository.
fpf: 2

free_tools: [task, ls, glob, grep]

constants:
  test_command: python -m unittest discover -s tests
  # Whole commands. A prefix such as `git diff` would also allow `git diff --output=FILE`.
  other_commands: [git status --short, git diff, git log --oneline]

define:
  file: path(args.file_path, "/") # src/a.py, /src/a.py and /src/x/../a.py are one file
  reads_lines: args.?limit.orValue(1) > 0
  runs_the_tests: words(args.command) == words(test_command)

evidence:
  read:
    sources:
      - {tool: read_file, when: reads_lines, key: file, value: "true"}
      - {tool: write_file, key: file, value: "true"}
    ttl_steps: 40
    invalidated_by: [{move: delete, key: file}]
  exists: # write_file overwrites, so the guard looks at the path first, and reads none of it
    sources:
      - tool: read_file
        when: "!reads_lines"
        key: file
        value: "true"
        fetch: {file_path: key, limit: "0"}
        absent_if: >-
          result == "Error: File '" + file + "' not found"
    live: true
  passing_tests:
    sources: {tool: execute, when: runs_the_tests, valid_if: artifact.exit_code == 0, value: "true"}
    ttl_steps: 40
    invalidated_by: [edit, write, delete]

transitions:
  edit:
    tool: edit_file
    required_evidence: {read: file}
    checks: &in_src
      in_src: {description: Only files under /src may change., condition: 'inside(file, "/src")'}
  write:
    tool: write_file
    checks:
      <<: *in_src
      read_or_new:
        description: Read a file before you write over it.
        any_of:
          - required_evidence: {read: file}
          - {optional_evidence: {exists: file}, condition: exists == null}
  delete:
    tool: delete
    required_evidence: {read: file}
    checks: *in_src
    requires_human_authorization: true
  run:
    tool: execute
    checks:
      listed:
        condition: runs_the_tests || other_commands.exists(c, words(args.command) == words(c))
        explain: '"You may run: " + ([test_command] + other_commands).join("; ") + "."'
  push:
    tool: push
    required_evidence: [passing_tests]
    requires_human_authorization: true

budgets:
  pushes: {moves: [push], max: 1, over: deny} # for the whole team

claims:
  tested_first: {move: push, only_after: run}
  approved: {move: push, only_with_authorization: true}
  one_push: {move: push, at_most: 1}
