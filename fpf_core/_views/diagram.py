"""Draws a map as a Mermaid flowchart.

States are rounded. A move is a box on the way between them, so that it can show its terms and be
the end of an arrow from the move whose safe alternative it is.
"""

import re
from collections.abc import Iterable, Iterator

from fpf_core._base.json import cut
from fpf_core._compile.compiler import compile_map
from fpf_core._compile.program import Context, Move, Program
from fpf_core._declare.declarations import Declarations

_LONGEST_TEXT = 120
# Everything else is written as an entity, so no name can be markup, Markdown or a directive.
_NOT_PLAIN = re.compile(r"[^\w ,.:?!=+/'()🔒-]|:(?! )|\b_|_\b|(?<=direction) ")
_STYLES = {
    "state": "fill:#e8eefc,stroke:#4a63b0,color:#16213e",
    "move": "fill:#ffffff,stroke:#8a8f98,color:#1f2328",
    "locked": "fill:#fdeceb,stroke:#c0392b,stroke-width:2px,color:#1f2328",
    "start": "fill:#4a63b0,stroke:#4a63b0,color:#ffffff",
    "frame": "fill:#8a8f9814,stroke:#8a8f98",
}


def mermaid_of(semantic_map: Declarations) -> str:
    return "\n".join(_Drawing(semantic_map, compile_map(semantic_map)).lines())


class _Drawing:
    """Node ids are numbers of our own: a map's names appear only inside labels."""

    def __init__(self, semantic_map: Declarations, program: Program) -> None:
        self._map, self._program = semantic_map, program
        self._ids: dict[object, str] = {}

    def lines(self) -> Iterator[str]:
        program = self._program
        yield "flowchart LR"
        for context_id, context in program.contexts.items():
            yield from (f"  {line}" for line in self._context(context_id, context))
        for context_id, context in program.contexts.items():
            yield from (f"  {self._bridge(context_id, move)}" for move in context.crossings)
        for move in program.moves.values():
            for name in move.alternatives:
                alternative = self._id(program.moves[name])
                yield f'  {self._id(move)} -. "safe alternative" .-> {alternative}'
        named = dict.fromkeys([*self._map._settings.free_tools, *program.named_tools()])
        free = [tool for tool in named if tool not in program.moves_by_tool]
        if free:
            yield f'  free["{_label("Allowed anywhere", *free)}"]:::move'
        yield from (f"  classDef {name} {style}" for name, style in _STYLES.items())

    def _id(self, thing: object) -> str:
        return self._ids.setdefault(thing, f"n{len(self._ids)}")

    def _context(self, context_id: str, context: Context) -> Iterator[str]:
        body = list(self._states(context_id, context))
        own = (move for moves in context.states.values() for move in moves)
        for move in dict.fromkeys([*own, *context.anywhere]):
            body += self._move(move)
        if context.declared is None:
            yield from body
            return
        title = _text(": ".join(filter(None, [context_id, context.declared.label])))
        yield f'subgraph {self._id(context_id)}["{title}"]'
        yield from (f"  {line}" for line in body)
        yield "end"
        yield f"class {self._id(context_id)} frame"

    def _states(self, context_id: str, context: Context) -> Iterator[str]:
        program = self._program
        for state in context.states:
            node = self._id((context_id, state))
            yield f'{node}(["{_label(state)}"]):::state'
            if (context_id, state) == (program.start_context, program.start_state):
                yield f'start(("start")):::start --> {node}'
        if context.anywhere or context.crossings:
            name = "any state" if context.states else "any time"
            yield f'{self._id((context_id, None))}(["<i>{name}</i>"]):::state'

    def _move(self, move: Move) -> Iterator[str]:
        node, lock = self._id(move), move.may_ask
        yield f'{node}["{_label(*self._terms(move))}"]:::{"locked" if lock else "move"}'
        for state in dict.fromkeys(move.from_states or [None]):
            # A move that stays is drawn beside its state, with no arrow.
            yield f"{self._id((move.context_id, state))} {'-->' if move.branches else '---'} {node}"
        for when, target in move.branches:
            text = f"if {when.source}" if when else "otherwise" * (len(move.branches) > 1)
            arrow = f'-- "{_text(text)}" -->' if text else "-->"
            yield f"{node} {arrow} {self._id((move.context_id, target))}"

    def _terms(self, move: Move) -> Iterator[str]:
        yield f"🔒 {move.id}" if move.may_ask else move.id
        yield self._map.transitions[move.id].label
        if move.tools not in ((), (move.id,)):
            yield f"tool: {', '.join(move.tools)}"
        if move.when:
            yield f"when {move.when.source}"
        checks = [c for c in (*move.checks, *move.commitments) if not (c.advisory or c.forbids)]
        needs = (*move.needs, *(need for check in checks for need in check.needs))
        yield _listed("needs", (need.evidence.id for need in needs if not need.optional))
        others = [need for need in move.all_needs() if need.optional]
        others += [n for c in checks for n in c.all_needs() if n not in c.needs]
        yield _listed("may read", (need.evidence.id for need in others))
        yield _listed("after", move.required_work)
        yield _listed("role", move.allowed_roles or ())
        yield _listed("budget", (cap.budget.budget_id for cap in move.caps))
        yield _listed("checks the origin of", (each.values.source for each in move.origins))
        yield _listed("then owes", (tool for each in move.opens for tool in each.obligation.tools))
        if move.confirm:
            when = move.confirm.when
            yield f"the user confirms if {when.source}" if when else "the user confirms"
        for tier in move.tiers:
            asks = "asks" if tier.count == 1 else f"asks {tier.count} people"
            if tier.when or tier.count > 1:
                yield f"{asks} if {tier.when.source}" if tier.when else asks

    def _bridge(self, context_id: str, move: Move) -> str:
        assert move.bridge
        text = "bridge" if move.bridge.substitution_license else "bridge, 🔒 at high risk"
        return f'{self._id((context_id, None))} == "{text}" ==> {self._id(move.entry)}'


def _listed(what: str, names: Iterable[str]) -> str:
    joined = ", ".join(dict.fromkeys(names))
    return joined and f"{what}: {joined}"


def _label(title: str, *lines: str) -> str:
    return "<br>".join([f"<b>{_text(title)}</b>", *(_text(line) for line in lines if line.strip())])


def _text(text: str) -> str:
    shown = "".join(char if char.isprintable() else " " for char in cut(text, _LONGEST_TEXT))
    return _NOT_PLAIN.sub(lambda match: f"#{ord(match[0])};", shown)
