"""What a model is told of the map, in place of a rulebook. Each thing is said once.

- *Prerequisites* are what a tool needs first. They never change, so they end its description.
- *News* is the difference between the facts that the model has been told, each a subject with a
  value, and those that hold now.
- *Advice* is read in place of a refusal: that nothing was done, and why.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fpf_core import Blocker, Lookup, OutcomeKind, ThinkingMapTraversal
from fpf_core._seam import (
    MAX_DENIAL_CHARS,
    MAX_REASON_CHARS,
    Judge,
    Memory,
    Move,
    Program,
    Turn,
    Unsettled,
    Verdict,
)
from fpf_core._seam.values import MAX_LISTED, cut, quoted
from fpf_langgraph._runtime.wording import (
    AGAINST_A_RULE,
    MADE_BEFORE,
    MAX_MOVES_DESCRIBED,
    MAX_REFUSAL_CHARS,
    MOVE_TOOL,
    NOT_YET,
    either,
    listed,
    moves_with_no_tool,
    refusal_text,
)

Facts = Mapping[str, str]
Changes = Mapping[str, str | None]  # None takes a fact back

# A subject is `at`, or one of the others before a name. Subjects and values are both stored.
_AT, _TOOL, _STALE, _WARNING = "at", "tool:", "stale:", "warning:"

# A tool with no fact is closed. One that is conditional waits for evidence or for its arguments.
_OPEN, _CONDITIONAL = "open", "conditional"
_MENDABLE = (OutcomeKind.COLLECT_EVIDENCE, OutcomeKind.ASK, OutcomeKind.AWAIT)
_MOST_LOOKUPS_NAMED = 5
# Objections that no other call would mend.
_BEYOND_THE_MODEL = {"stopped", "ledger", "host", "in_review", "withdrawn"}


# News.


class News(NamedTuple):
    changes: Changes
    sentences: list[str]  # not every change is worth one


class ChangeNotifier:
    def __init__(self, engine: ThinkingMapTraversal) -> None:
        self._engine = engine

    def news(
        self,
        memory: Memory,
        told: Changes,
        earlier: Memory | None = None,
        judge: Judge | None = None,
        unsettled: Sequence[Unsettled] = (),
    ) -> News:
        """`told` is all earlier news. An `earlier` memory has records that may since be dropped."""
        turn = Turn.upcoming(judge or self._engine._judge, memory, self._engine._clock, unsettled)
        outlook = _Outlook.of(turn)
        facts = outlook.facts | {_STALE + name: "" for name in turn.outdated(earlier or memory)}
        known = {**self._foretold, **told}
        changes = {s: facts.get(s) for s in facts | known if facts.get(s) != known.get(s)}
        return News(changes, list(_sentences(changes, known, outlook.obstacles)))

    @cached_property
    def _foretold(self) -> Facts:
        """What the tools' descriptions imply: a new thread, of whose actor nothing is known."""
        engine = self._engine
        memory = engine.build_active_state()._memory
        facts = _Outlook.of(Turn.upcoming(engine._judge, memory, engine._clock)).facts
        return {s: value for s, value in facts.items() if not s.startswith(_WARNING)}


@dataclass(slots=True)
class _Outlook:
    """What can be done from a position, and what blocks each tool that has a move from there."""

    facts: dict[str, str]
    obstacles: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, turn: Turn) -> "_Outlook":
        outlook = cls({_AT: _position_name(turn.memory.context, turn.memory.state)})
        for offer in turn.offers():
            outlook._add(offer)
        return outlook

    def _add(self, offer: Verdict) -> None:
        case = offer.case
        assert case.move
        # Whether a fetched record happens to be held makes no difference to the model.
        is_decided = not (case.depends or (case.at.fetched and _needs_a_fetch(case.move)))
        for tool in _ways_to_call(case.move):
            if case.blockers:
                self.obstacles[tool] = cut(offer.explanation, MAX_REASON_CHARS)
            if not case.blockers and is_decided:
                self.facts[_TOOL + tool] = _OPEN
            elif not case.blockers or case.kind in _MENDABLE:
                self.facts[_TOOL + tool] = _CONDITIONAL
        for warning in case.warnings:
            self.facts[_WARNING + cut(warning.told, MAX_REASON_CHARS)] = ""


def _needs_a_fetch(move: Move) -> bool:
    return any(need.evidence.fetched for need in move.all_needs())


def _sentences(changes: Changes, known: Changes, obstacles: Mapping[str, str]) -> Iterator[str]:
    opened, left_behind, blocked = [], [], []
    for tool, value in _about(_TOOL, changes).items():
        if value == _OPEN or not known.get(_TOOL + tool):
            opened.append(tool)
        elif tool in obstacles:
            blocked.append(tool)
        elif value is None:
            left_behind.append(tool)
    stale = _new(_STALE, changes)

    if changes.get(_AT):
        yield f"The state is now {changes[_AT]}."
    if opened:  # told only that a tool is available, a small model calls it unasked
        yield f"If the user asks for it later, {either(opened)} is allowed."
    if left_behind:  # told that a tool is "no longer allowed", a small model offers it again
        yield f"Do not call {either(left_behind)} now."
    for tool in blocked[:MAX_LISTED]:
        yield f"{tool} is not allowed now: {obstacles[tool].rstrip('.')}."
    if stale:
        yield f"Now stale: {listed(sorted(stale))}."
    for warning in _new(_WARNING, changes)[:MAX_LISTED]:
        yield f"{warning.rstrip('.')}."


def _about(kind: str, changes: Changes) -> Changes:
    return {s.removeprefix(kind): value for s, value in changes.items() if s.startswith(kind)}


def _new(kind: str, changes: Changes) -> list[str]:
    return [name for name, value in _about(kind, changes).items() if value is not None]


# Advice. It instructs only where another call would help, since a small model repeats any other
# instruction to the customer, in place of the reason.


def advice_on(verdict: Verdict, refusal: str) -> str:
    """`refusal` is the answer to the call, as it is stored."""
    if MADE_BEFORE in refusal:
        return refusal
    tool, lookups = verdict.proposal.tool, _lookups_to_ask_for(verdict)
    if lookups:
        # A small model gives up at "Refused" or "missing", even where the remedy follows. It is
        # asked even for a lookup that it made beside the call: told only to retry, it won't.
        calls = " and ".join(map(_call_text, lookups[:_MOST_LOOKUPS_NAMED]))
        return f"{NOT_YET} Call {calls} now. Then call {tool} again."
    advice = f"{refusal}\n{tool} was NOT done."
    if verdict.kind is not OutcomeKind.ABSTAIN:
        return advice
    if verdict.has_expired:
        return f"{advice} It was not approved in time."
    outcome = verdict.outcome()
    stored = refusal_text(outcome)
    if _breaks_only_rules(verdict) and refusal.endswith(stored):  # after any notice of an edit
        return refusal.removesuffix(stored) + _stating_the_rules(tool, outcome.blockers)
    if verdict.is_refused_in_doubt:
        return f"{refusal}\nThis call of {tool} was not made, but the earlier call may have run."
    if any(blocker.rule in _BEYOND_THE_MODEL for blocker in outcome.blockers):
        return f"{advice} It cannot be done now."
    return f"{advice} Correct the call."


def _breaks_only_rules(verdict: Verdict) -> bool:
    """Of the faults of scope, only a move's place is a rule. The others are in the call itself."""
    move, blockers = verdict.move, verdict.case.blockers
    return bool(move and all(b.guard != "scope_check" or b.rule == move.id for b in blockers))


def _stating_the_rules(tool: str, blockers: Sequence[Blocker]) -> str:
    """Without their ids: a small model reads `pending: Only...` as a fact about the order."""
    rules = dict.fromkeys(b.explanation.removeprefix(f"{b.rule}: ").rstrip(".") for b in blockers)
    return f"{tool} {AGAINST_A_RULE} {cut('; '.join(rules), MAX_REFUSAL_CHARS)}."


def _lookups_to_ask_for(verdict: Verdict) -> list[Lookup]:
    """There are none unless they leave nothing for the refusal to explain."""
    guard_has_tried = any(evidence.fetched for evidence, _ in verdict.case.lacking)
    if guard_has_tried or not verdict.lacks_only_lookups:
        return []
    lookups, move = verdict.outcome().lookups, verdict.case.move
    may_be_alternatives = len(lookups) > 1 and move and move.offers_a_choice
    return [] if may_be_alternatives else lookups


def _call_text(lookup: Lookup) -> str:
    tool, args = lookup["tool"], lookup["args"]
    return f"{tool} with {quoted(args, MAX_DENIAL_CHARS)}" if args else tool


# Prerequisites.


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
        if not need.optional and need.evidence.is_the_models_to_get:
            remedy = need.evidence.remedy
            yield f"{remedy[0].upper()}{remedy[1:]} first."
    for work in move.required_work:
        yield f"Do {work} first."
    if move.allowed_roles:
        yield f"Only for the role {either(move.allowed_roles)}."


def _whereabouts(program: Program, moves: Sequence[Move]) -> Iterator[str]:
    if len(program.contexts) == 1 and any(move.from_states is None for move in moves):
        return
    places = [
        _position_name(move.context_id, state)
        for move in moves
        for state in move.from_states or (None,)
    ]
    at_first = any(_is_open_at_first(program, move) for move in moves)
    yield f"Only when the state is {either(places)}{', as it is at first' if at_first else ''}."


def _is_open_at_first(program: Program, move: Move) -> bool:
    return move.starts_at(program.start_context, program.start_state)


def _position_name(context: str | None, state: str | None) -> str:
    return "/".join(part for part in (context, state) if part)


def _ways_to_call(move: Move) -> Sequence[str]:
    return move.tools or [f"{MOVE_TOOL} {move.id}"]
