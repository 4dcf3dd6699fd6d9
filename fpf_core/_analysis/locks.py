"""Finds destructive calls that need no yes, and ways round the calls that do."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from fpf_core._analysis.destructive import DESTROYS, destructive_word
from fpf_core._analysis.dispatch import exclude_each_other, selected_by, starts_wherever
from fpf_core._analysis.findings import Finding, Step, listing
from fpf_core._analysis.reachability import Attempt, Reachability
from fpf_core._base.errors import KeyPath
from fpf_core._compile.program import Move, Program
from fpf_core._declare.declarations import Declarations

_GUESS = "(a heuristic, from the name alone)"
_LOCK = "`requires_human_authorization: true`"


def open_doors(semantic_map: Declarations, reach: Reachability) -> Iterator[Finding]:
    program = reach.footprints.program
    twins = dict(_twins(reach))
    yield from twins.values()
    claimed = {claim.move for claim in semantic_map.claims.values()}
    for move in program.moves.values():
        if move not in twins and _needs_nobody(move):
            yield from _ungated_move(reach, move, claimed)

    free: dict[str, tuple[str, KeyPath]] = {}
    for name, entry in semantic_map.withhold.items():
        free |= dict.fromkeys(entry.tool, (f"a tool of {name}", ("withhold", name, "tool")))
    for name, owed in reach.footprints.original.obligations.items():
        free |= dict.fromkeys(owed.tools, (f"what meets {name}", ("commitments", name, "met_by")))
    for evidence_id, evidence in semantic_map.evidence.items():
        for at, source in enumerate(evidence.sources):
            path = ("evidence", evidence_id, "sources", at)
            free |= dict.fromkeys(source.tool, (f"a source of {evidence_id}", path))
    for at, pattern in enumerate(semantic_map._settings.free_tools):
        free[pattern] = ("a free tool", ("free_tools", at))
    for name, (what, where) in free.items():
        if name not in program.moves_by_tool:  # a tool that a transition names is never free
            yield from _ungated_tool(name, what, where)


def _needs_nobody(move: Move) -> bool:
    """An escalating budget of 0 is a lock too."""
    return not move.may_ask and not any(
        cap.limit == 0 and cap.budget.over == "escalate" for cap in move.caps
    )


def _share_calls(program: Program, locked: Move, twin: Move) -> bool:
    """Where two moves with a `when` both start, the judge refuses a call that is both."""
    one, other = program.moves[locked.id].when, program.moves[twin.id].when
    return not (one and other and (starts_wherever(locked, twin) or exclude_each_other(one, other)))


def _twins(reach: Reachability) -> Iterator[tuple[Move, Finding]]:
    for tool, moves in reach.footprints.program.moves_by_tool.items():
        always = [move for move in moves if move.always_asks]
        sometimes = [move for move in moves if move.may_ask]
        for twin in moves if sometimes else ():
            locked = sometimes if _needs_nobody(twin) else always
            locked = [m for m in locked if _share_calls(reach.footprints.original, m, twin)]
            visit = reach.met.get(Attempt(twin))
            if not locked or twin.always_asks or reach.never_fires(twin):
                continue
            if visit and not visit.machine.best(visit.node, twin).unaided:
                continue
            where = f" in {listing(twin.from_states, 'or')}" if twin.from_states else ""
            yield (
                twin,
                Finding(
                    "unguarded-twin",
                    ("transitions", twin.id, "tool"),
                    (twin.id, tool),
                    f"{tool} needs authorization as {listing(move.id for move in locked)},"
                    f" but can run without it as {twin.id}{where}",
                    f"give {twin.id} {_LOCK}, or another tool",
                    reach.trace_of(twin, "nobody is asked"),
                ),
            )


def _ungated_move(
    reach: Reachability, move: Move, claimed: Collection[str | None]
) -> Iterator[Finding]:
    limits = (
        move.needs,
        move.checks,
        move.commitments,
        move.caps,
        move.allowed_roles,
        move.origins,
    )
    routine = any(limits) or move.required_work or move.branches or move.id in claimed
    # A tool that does many things is told which by an argument, as in `args.name == "delete"`.
    selected = selected_by(reach.footprints.original.moves[move.id].when)
    for name in [*move.tools, *(selected or ())[1:]] or [move.id]:
        word = destructive_word(name)
        if word in DESTROYS or (word and move.tools and not routine):
            subject = move.id if name == move.id else f"{move.id}'s tool {name}"
            yield Finding(
                "ungated-destructive",
                ("transitions", move.id),
                (move.id, *move.tools),
                f"{subject} sounds destructive and needs no authorization {_GUESS}",
                f"add {_LOCK}, or waive this",
                reach.trace_of(move, "nobody is asked"),
            )
            return


def _ungated_tool(name: str, what: str, path: KeyPath) -> Iterator[Finding]:
    examples = (f"{verb}_everything" for verb in ("delete", *sorted(DESTROYS)))
    example = next((each for each in examples if fnmatchcase(each, name)), "")
    if destructive_word(name):
        example, problem = name, f"{name} sounds destructive and, as {what}, runs anywhere unasked"
        fix = f"name it in a transition with {_LOCK}, or waive this"
    elif example:
        problem = f'the pattern "{name}" also frees any tool with a name like {example}'
        fix = "list the harmless tools by name, or narrow the pattern"
    else:
        return
    yield Finding(
        "ungated-destructive", path, (name,), f"{problem} {_GUESS}", fix, [Step(1, example)]
    )
