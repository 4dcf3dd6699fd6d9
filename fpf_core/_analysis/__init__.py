"""The checker: what can be known of a map before any agent runs on it.

It holds no guard of its own. It runs the real judge and effects on a map whose data is blurred:

- `blur` turns each condition on data into a choice, and all keys into one.
- `footprints` says what each call reads and writes, so that a question tracks only what it needs.
- `machine` asks the judge what a call may do from one abstract state, and `turns` combines calls.
- `search` walks the states. A "never" comes from a walk that allows more than any real run does,
  and a trace from one that allows no more.
- `hazards` names the data on which a run could get stuck, and which a proof must do without.
- `reachability`, `locks`, `debts` and `proofs` ask the questions, and `report` gathers them all.
"""
