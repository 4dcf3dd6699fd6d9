fpf_scenario: 1
title: Write only under /src, and run only what is listed

steps:
  - {call: read_file, args: &test {file_path: /tests/test_cart.py}, result: "..."}
  - {call: edit_file, args: *test, reason: Only files under /src}
  - {call: write_file, args: *test, reason: Only files under /src}
  - {call: delete, args: *test, reason: Only files under /src}
  - {call: edit_file, args: {file_path: /src/../tests/test_cart.py}, reason: Only files under /src}
  - {call: read_file, args: &beside {file_path: /src-old/cart.py}, result: "..."}
  - {call: edit_file, args: *beside, reason: Only files under /src}
  - note: A path that tools could read in two ways is refused.
    call: write_file
    args: {file_path: ~/notes.txt}
    expect: abstain

  - {call: execute, args: {command: "git  status '--short'"}, artifact: {exit_code: 0}}
  - {call: execute, args: {command: git push}, reason: You may run}
  - {call: execute, args: {command: git diff --output=notes.txt}, reason: You may run}
  - {call: execute, args: {command: git diff; git push}, reason: one plain command}
  - {call: execute, args: {command: git diff > notes.txt}, reason: one plain command}
  - {call: execute, args: {command: git diff $(git push)}, reason: one plain command}
