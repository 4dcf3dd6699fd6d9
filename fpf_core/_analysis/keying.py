"""Finds evidence that is read or dropped under a key that no source gives, so the rule is idle.

A required record that is never found stops the move, and `reachability` reports that. These let it
through.
"""

from collections import defaultdict
from collections.abc import Iterator

from fpf_core._analysis.findings import Finding, listing
from fpf_core._compile.program import Program


def idle_keys(program: Program) -> Iterator[Finding]:
    given: dict[str, set[bool]] = defaultdict(set)  # whether each source of the evidence has a key
    for sources in program.sources_by_tool.values():
        for source in sources:
            given[source.evidence.id].add(source.key is not None)

    readers: dict[str, dict[str, None]] = defaultdict(dict)
    watched = [need for gate in program.gates.values() for c in gate for need in c.all_needs()]
    uses = [(need, move.id) for move in program.moves.values() for need in move.all_needs()]
    for need, reader in (*uses, *((need, "a rule") for need in watched)):
        name = need.evidence.id
        if need.optional and not need.every and given[name] == {need.key is None}:
            readers[name][reader] = None
    for name, moves in readers.items():
        if given[name] == {True}:
            cause = "with no key, and every source gives it a key"
            fix = f'say which record is meant, as in `{{{name}: args.id}}`, or `{{{name}: "*"}}`'
        else:
            cause = "under a key, and no source gives it one"
            fix = f"give the source a `key`, or write plain `optional_evidence: [{name}]`"
        message = f"{name} is always null for {listing(moves)}: it is read {cause}"
        yield Finding("unobtainable-evidence", ("evidence", name), (name, *moves), message, fix)

    for move in program.moves.values():
        for name in dict.fromkeys(drop.evidence_id for drop in move.drops if drop.key):
            if given[name] == {False} and not program.evidence[name].prompt:
                yield Finding(
                    "unobtainable-evidence",
                    ("evidence", name, "invalidated_by"),
                    (name, move.id),
                    f"{move.id} does not drop {name}: it names a key, and no source gives it one",
                    "give the source a `key`, or take the `key` out of `invalidated_by`",
                )
