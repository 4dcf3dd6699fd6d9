"""Finds the faults that show in what a map says, with no search of its states."""

from collections import defaultdict
from collections.abc import Iterator

from fpf_core._analysis.findings import Finding, Step, listing
from fpf_core._compile.program import Program, Source
from fpf_core._declare.declarations import Declarations


def idle_keys(program: Program) -> Iterator[Finding]:
    """Evidence that is read or dropped under a key that no source gives, so the rule is idle.

    A required record that is never found stops the move, and `reachability` reports that. These let
    it through.
    """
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


def self_made_origins(program: Program) -> Iterator[Finding]:
    """Origins that the model can supply by itself."""
    open_sources = [
        source
        for tool, sources in program.sources_by_tool.items()
        if _is_unvetted(program, tool)
        for source in sources
        if _takes_any_key(source)
    ]
    for move in program.moves.values():
        for provenance in move.origins:
            for source in open_sources:
                name, tool = source.evidence.id, source.place[0]
                if source.key and any(evidence.id == name for evidence in provenance.evidence):
                    yield Finding(
                        "self-made-origin",
                        ("transitions", move.id, "origins", provenance.values.source),
                        (move.id, name, tool),
                        f"{name} is kept under {source.key.source}, which the model chooses,"
                        f" so any value that {tool} does not fail on passes for {move.id}",
                        "take the `key` from the result, or give the source a `valid_if`",
                        [Step(1, tool), Step(2, move.tools[0] if move.tools else move.id, move.id)],
                    )


def _is_unvetted(program: Program, tool: str) -> bool:
    moves = program.moves_by_tool.get(tool, ())
    return not moves or not all(move.may_need_a_person or move.checks for move in moves)


def _takes_any_key(source: Source) -> bool:
    key = source.key
    is_the_models = key and not key.is_python and "args" in key.reads
    return bool(is_the_models and not (source.when or source.valid_if or source.failed_if))


def foreign_gates(semantic_map: Declarations, program: Program) -> Iterator[Finding]:
    """Gates that are used in another context than their own."""
    for move in program.moves.values():
        here = move.context_id
        for gate_id in dict.fromkeys(check.gate_id for check in move.checks if check.gate_id):
            there = semantic_map.gates[gate_id].context_id
            if there and there != here:
                yield Finding(
                    "foreign-gate",
                    ("transitions", move.id),
                    (move.id,),
                    f"{move.id} is in {here}, but its gate {gate_id} was written for {there}",
                    f"use a gate of {here}, or share {gate_id} by removing its context_id",
                )
