"""Runs an expression's loops in pieces, to get past two limits of the CEL library.

It stops after 10,000 iterations in all, which 150 items against 150 exceed. And its `map` and
`filter` copy their result at each item, which takes gigabytes for a long list. So each loop is
lifted out as an expression of its own, and run over a hundred items at a time.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from fpf_core._base.syntax import LOOPS, Binder, binders_in, closing, code_of, names_in

MAX_ITEMS = 10_000
MAX_ITERATIONS = 1_000_000
TOO_MANY = "Iteration budget exceeded"
RUN_LOOP, ITEMS = "fpf_loop", "fpf_items"
_PIECE = 100
_LONGEST_FOR_THE_LIBRARY = 500

Variables = Mapping[str, Any]
# Evaluates a source with these variables, and with this function as `RUN_LOOP`.
Evaluate = Callable[[str, Variables, Callable[..., Any]], Any]


class Loop(NamedTuple):
    macro: str
    source: str  # a loop over `ITEMS`


def lifted(source: str) -> tuple[str, list[Loop]]:
    """The expression with a call of `RUN_LOOP` in place of each loop, and the loops."""
    loops: list[Loop] = []
    while True:
        binders = binders_in(source)
        innermost = next((b for b in reversed(binders) if b.macro in LOOPS), None)
        if innermost is None:
            return source, loops
        body = source[innermost.body : innermost.end]
        outer = {b.variable for b in binders if _scope_start(source, b) <= innermost.start < b.end}
        passed = ", ".join(f"'{name}': {name}" for name in names_in(body) if name in outer)
        call = f".{RUN_LOOP}({len(loops)}, {{{passed}}})"
        macro = {"exists_one": "filter", "sortBy": "map"}.get(innermost.macro, innermost.macro)
        loops.append(Loop(innermost.macro, f"{ITEMS}.{macro}({innermost.variable},{body}"))
        source = source[: innermost.start] + call + source[innermost.end :]


def _scope_start(source: str, binder: Binder) -> int:
    """In `cel.bind(x, value, body)`, the value cannot see `x`."""
    return closing(code_of(source), binder.body, ",") if binder.macro == "bind" else binder.body


def holds_a_long_list(value: Any) -> bool:
    items = value.values() if type(value) is dict else value
    return len(items) > _LONGEST_FOR_THE_LIBRARY or any(
        holds_a_long_list(item) for item in items if type(item) in (dict, list)
    )


class Piecewise:
    """One evaluation of a lifted expression. It counts the iterations of all its loops."""

    def __init__(self, loops: list[Loop], evaluate: Evaluate) -> None:
        self._loops, self._evaluate = loops, evaluate
        self._iterations = 0

    def value_of(self, source: str, variables: Variables) -> Any:
        def run_loop(items: Any, number: int, outer: Variables) -> Any:
            return self._run(self._loops[number], items, {**variables, **outer})

        if self._iterations > MAX_ITERATIONS:
            raise ValueError(TOO_MANY)
        return self._evaluate(source, variables, run_loop)

    def _run(self, loop: Loop, over: Any, variables: Variables) -> Any:
        if not isinstance(over, list | dict):
            raise TypeError(f"{loop.macro} takes a list or a map")
        if len(over) > MAX_ITEMS:
            raise ValueError(TOO_MANY)
        items = list(over)
        pieces = ({**variables, ITEMS: piece} for piece in self._pieces(items))
        if loop.macro in ("all", "exists"):
            return self._search(loop, pieces, decisive=loop.macro == "exists")
        values = [value for piece in pieces for value in self.value_of(loop.source, piece)]
        if loop.macro == "sortBy":
            return [items[at] for at in sorted(range(len(items)), key=values.__getitem__)]
        return len(values) == 1 if loop.macro == "exists_one" else values

    def _pieces(self, items: list[Any]) -> Iterator[list[Any]]:
        self._iterations += len(items)
        return (items[start : start + _PIECE] for start in range(0, len(items), _PIECE))

    def _search(self, loop: Loop, pieces: Iterator[Variables], *, decisive: bool) -> bool:
        """As in CEL, one item that settles the answer outweighs another that fails."""
        failure = None
        for piece in pieces:
            try:
                if bool(self.value_of(loop.source, piece)) == decisive:
                    return decisive
            except ValueError as error:
                failure = failure or error
        if failure:
            raise failure
        return not decisive
