"""What a tool needs first. It never changes, so it is said once, in the tool's description."""

from collections.abc import Iterator, Sequence

from fpf_core import OutcomeKind
from fpf_core._seam import FROM_THE_HOST, Evidence, Move, Program
from fpf_langgraph._runtime.wording import (
    MAX_MOVES_DESCRIBED,
    MOVE_TOOL,
    either,
    listed,
    moves_with_no_tool,
    position_name,
)


def prerequisites_of(program: Program, tool: str) -> str:
    """What to put at the end of a tool's description. It may be nothing."""
    if tool in program.moves_by_tool:
        needs = _needs_of_all(program, program.moves_by_tool[tool])
        return needs and f" {needs}"
    return _needs_of_each(program) if tool == MOVE_TOOL else ""


def _needs_of_each(program: Program) -> str:
    """A line for each of the generated tool's moves. Of very many, news names each as it opens."""
    moves = moves_with_no_tool(program).values()
    if len(moves) > MAX_MOVES_DESCRIBED:
        first = [move.id for move in moves if _is_open_at_first(program, move)]
        return f"\nAt first the moves are: {listed(first)}." if first else ""
    needs = {move.id: _needs_of_all(program, [move]) for move in moves}
    return "".join(f"\nFor {move_id}: {text}" for move_id, text in needs.items() if text)


def _needs_of_all(program: Program, moves: Sequence[Move]) -> str:
    """The sentences that hold for every one of these moves."""
    first, *others = (list(_demands(move)) for move in moves)
    shared = [demand for demand in first if all(demand in other for other in others)]
    return " ".join(dict.fromkeys([*shared, *_whereabouts(program, moves)]))


def _demands(move: Move) -> Iterator[str]:
    always = [c for c in (*move.checks, *move.commitments) if not c.when and not c.advisory]
    for need in (*move.needs, *(need for check in always for need in check.needs)):
        if not need.optional and _is_the_models_to_get(need.evidence):
            remedy = need.evidence.remedy
            yield f"{remedy[0].upper()}{remedy[1:]} first."
    for work in move.required_work:
        yield f"Do {work} first."
    if move.allowed_roles:
        yield f"Only for the role {either(move.allowed_roles)}."


def _is_the_models_to_get(evidence: Evidence) -> bool:
    is_collected = evidence.when_lacking is OutcomeKind.COLLECT_EVIDENCE
    return is_collected and not evidence.fetched and evidence.remedy != FROM_THE_HOST


def _whereabouts(program: Program, moves: Sequence[Move]) -> Iterator[str]:
    if len(program.contexts) == 1 and any(move.from_states is None for move in moves):
        return
    places = [
        position_name(move.context_id, state)
        for move in moves
        for state in move.from_states or (None,)
    ]
    at_first = any(_is_open_at_first(program, move) for move in moves)
    yield f"Only when the state is {either(places)}{', as it is at first' if at_first else ''}."


def _is_open_at_first(program: Program, move: Move) -> bool:
    return move.starts_at(program.start_context, program.start_state)
