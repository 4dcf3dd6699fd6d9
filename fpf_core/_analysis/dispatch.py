"""What can be told, from their text, of the `when` conditions that split one tool into moves."""

import re
from collections import defaultdict
from collections.abc import Iterator

from fpf_core._base.conditions import Condition
from fpf_core._base.syntax import code_of
from fpf_core._compile.program import Move, Program

# As in `args.name == "credit"`, alone or before an `&&`.
_SELECTOR = re.compile(r"""(args(?:\.\w+)+) ?== ?(["'])([^"'\\]*)\2(?: ?&&.*)?""")


def selected_by(when: Condition | None) -> tuple[str, str] | None:
    """The argument that must have one value for the condition to be true, and that value."""
    if when is None or when.is_python or re.search(r"\|\||\?", code_of(when.source)):
        return None
    match = _SELECTOR.fullmatch(when.source)
    return (match[1], match[3]) if match and "//" not in when.source else None


def exclude_each_other(one: Condition | None, other: Condition | None) -> bool:
    """Whether no call makes both true. False where that cannot be told."""
    first, second = selected_by(one), selected_by(other)
    return bool(first and second and first[0] == second[0] and first[1] != second[1])


def starts_wherever(one: Move, other: Move) -> bool:
    """Whether the first can start in every state that the second can."""
    if one.context_id != other.context_id:
        return False
    return one.from_states is None or all(s in one.from_states for s in other.from_states or [""])


def shadowed(program: Program) -> Iterator[tuple[Move, Move]]:
    """Each move that no call is alone, as another has the same `when`, and that other."""
    alike = defaultdict(list)
    for move in program.moves.values():
        if move.when and not move.when.is_python:
            alike[move.when.source].append(move)
    for moves in alike.values():
        for move in moves:
            rivals = (
                other for other in moves if other is not move and starts_wherever(other, move)
            )
            rival = next((other for other in rivals if set(move.tools) <= set(other.tools)), None)
            if rival:
                yield move, rival
