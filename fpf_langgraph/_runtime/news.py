"""What has changed since the model was last told. Each change is said once.

All that a model should know of its situation is a set of facts, each a subject with a value. News
is the difference between the facts that it has been told and those that hold now.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fpf_core import OutcomeKind, ThinkingMapTraversal
from fpf_core._seam import (
    CURRENT,
    MAX_REASON_CHARS,
    Case,
    Judge,
    Memory,
    Move,
    Program,
    Situation,
    explanation_of,
    named_for_a_model,
    survey,
)
from fpf_core._seam.values import MAX_LISTED, cut
from fpf_langgraph._runtime.policy import between_turns
from fpf_langgraph._runtime.wording import either, listed, position_name, ways_to_call

Facts = Mapping[str, str]
Changes = Mapping[str, str | None]  # None takes a fact back

# A subject is `at`, or one of the others before a name. Subjects and values are both stored.
_AT, _TOOL, _STALE, _WARNING = "at", "tool:", "stale:", "warning:"

# A tool with no fact is closed. One that is conditional waits for evidence or for its arguments.
_OPEN, _CONDITIONAL = "open", "conditional"
_MENDABLE = (OutcomeKind.COLLECT_EVIDENCE, OutcomeKind.ASK, OutcomeKind.AWAIT)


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
        program: Program | None = None,
    ) -> News:
        """`told` is all earlier news. An `earlier` memory has records that may since be dropped."""
        at = between_turns(program or self._engine._program, memory, self._engine._clock)
        outlook = _Outlook.of(self._engine._judge, at)
        facts = outlook.facts | {_STALE + name: "" for name in _aged(at, earlier or memory)}
        known = {**self._foretold, **told}
        changes = {s: facts.get(s) for s in facts | known if facts.get(s) != known.get(s)}
        return News(changes, list(_sentences(changes, known, outlook.obstacles)))

    @cached_property
    def _foretold(self) -> Facts:
        """What the tools' descriptions imply: a new thread, of whose actor nothing is known."""
        engine = self._engine
        at = between_turns(engine._program, engine.build_active_state()._memory, engine._clock)
        facts = _Outlook.of(self._engine._judge, at).facts
        return {s: value for s, value in facts.items() if not s.startswith(_WARNING)}


@dataclass(slots=True)
class _Outlook:
    """What can be done from a position, and what blocks each tool that has a move from there."""

    facts: dict[str, str]
    obstacles: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, judge: Judge, at: Situation) -> "_Outlook":
        outlook = cls({_AT: position_name(at.memory.context, at.memory.state)})
        _, moves, bridges = survey(judge, at)
        for case in (*moves, *bridges):
            outlook._add(case)
        return outlook

    def _add(self, case: Case) -> None:
        assert case.move
        # Whether a fetched record happens to be held makes no difference to the model.
        is_decided = not (case.depends or (case.at.fetched and _needs_a_fetch(case.move)))
        for tool in ways_to_call(case.move):
            if case.blockers:
                self.obstacles[tool] = cut(explanation_of(case), MAX_REASON_CHARS)
            if not case.blockers and is_decided:
                self.facts[_TOOL + tool] = _OPEN
            elif not case.blockers or case.kind in _MENDABLE:
                self.facts[_TOOL + tool] = _CONDITIONAL
        for warning in case.warnings:
            self.facts[_WARNING + cut(warning.told, MAX_REASON_CHARS)] = ""


def _needs_a_fetch(move: Move) -> bool:
    return any(need.evidence.fetched for need in move.all_needs())


def _aged(at: Situation, earlier: Memory) -> Iterator[str]:
    held = at.memory.evidence
    for evidence_id in sorted(earlier.evidence.keys() | held.keys()):
        evidence = at.program.evidence.get(evidence_id)
        if evidence and evidence.fetched:  # the guard renews it, so the model need not know
            continue
        lifetime = at.program.lifetime_of(evidence_id)
        records = earlier.evidence.get(evidence_id, {}) | held.get(evidence_id, {})
        for key, record in records.items():
            if not record.problem and lifetime.freshness(record, at) != CURRENT:
                yield named_for_a_model(at.program.evidence_named(evidence_id), key)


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
