fpf_scenario: 1
title: Read before an edit, and test before a push

steps:
  - {call: edit_file, args: &cart {file_path: /src/cart.py}, reason: call read_file}
  - {call: read_file, args: *cart, failed: true}
  - {call: edit_file, args: *cart, expect: collect_evidence}
  - {call: read_file, args: {file_path: src/./cart.py}, result: "def total(): ..."}
  - {call: edit_file, args: *cart}

  - note: Writing over a file is an edit too.
    call: write_file
    args: &tax {file_path: /src/tax.py}
    lookups: {tool: read_file, result: No lines were asked for.}
    reason: call read_file
  - {call: read_file, args: {<<: *tax, limit: 0}, result: No lines were asked for.}
  - {call: edit_file, args: *tax, expect: collect_evidence}
  - call: write_file
    args: &new {file_path: /src/new.py}
    lookups: {tool: read_file, failed: true, result: "Error: File '/src/new.py' not found"}

  - {call: push, reason: missing passing_tests}
  - {call: execute, args: &tests {command: python -m unittest discover -s tests}, artifact: {exit_code: 1}}
  - {call: push, expect: collect_evidence}
  - {call: execute, args: {command: git diff}, artifact: {exit_code: 0}}
  - {call: push, expect: collect_evidence}
  - {call: execute, args: *tests, artifact: {exit_code: 0}}

  - note: Any change after the tests needs them again.
    call: delete
    args: *new
    expect: escalate
  - approve: delete
  - {call: push, expect: collect_evidence}
  - {call: execute, args: *tests, artifact: {exit_code: 0}}
  - {call: push, expect: escalate}
  - approve: push
  - {call: push, reason: budget pushes}
