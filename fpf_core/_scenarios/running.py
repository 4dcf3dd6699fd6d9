"""Plays a scenario through the judge, with the timing of a graph.

A turn is judged at step n. When it ends, run or refused, the step becomes n + 1, the result is
recorded, and what has expired is dropped. A pause is inside its turn, so only the clock moves.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial
from json import loads
from typing import NamedTuple

from fpf_core._base.errors import Fault
from fpf_core._base.outcome import FIRES, Outcome, OutcomeKind
from fpf_core._compile.program import NO_KEY
from fpf_core._engine.traversal import ThinkingMapTraversal
from fpf_core._judge.approval import wrong_person
from fpf_core._judge.case import Case
from fpf_core._judge.judge import outcome_of
from fpf_core._scenarios import steps
from fpf_core._scenarios.expecting import Difference, differences
from fpf_core._scenarios.steps import Facts, Scenario, Step
from fpf_core._turn import effects
from fpf_core._views.slice import survey

DEFAULT_NOW = datetime(2026, 1, 5, 12, tzinfo=UTC)  # a Monday

_PAUSES = (OutcomeKind.ESCALATE, OutcomeKind.ASK, OutcomeKind.AWAIT)


class Played(NamedTuple):
    step: Step
    outcome: Outcome
    is_verdict: bool  # the outcome is about the step's own move, not the best on offer after it


@dataclass(slots=True)
class Run:
    """What happened, up to the first difference."""

    scenario: Scenario
    played: list[Played] = field(default_factory=list)
    difference: Difference | None = None
    cases: list[Case] = field(default_factory=list)


def run_scenario(engine: ThinkingMapTraversal, scenario: Scenario) -> Run:
    """Raises `MapError` if the host could not do what a step says, such as use a list as a key."""
    player = _Player(engine, scenario)
    run = player.run
    with _located(scenario, "start"):
        player.play(steps.Set(scenario.heading.start))
    for at, step in enumerate(scenario.steps):
        try:
            with _located(scenario, "steps", at):
                verdict = player.play(step)
        except _NotWaiting as surprise:
            run.played.append(Played(step, player.on_offer(), is_verdict=False))
            run.difference = Difference((), *surprise.args)
            break
        played = Played(step, verdict or player.on_offer(), verdict is not None)
        run.played.append(played)
        view = cache(partial(player.state.slice, full=True))
        run.difference = next(differences(step, played.outcome, view, played.is_verdict), None)
        if run.difference:
            break
    return run


@contextmanager
def _located(scenario: Scenario, *path: str | int) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise scenario.document.error([Fault(path, str(error))]) from None


class _NotWaiting(Exception):
    """A person answers what was not asked. The arguments say what was expected and found."""


class _Pause(NamedTuple):
    turn: steps.Call | steps.Move
    case: Case


class _Player:
    def __init__(self, engine: ThinkingMapTraversal, scenario: Scenario) -> None:
        self.run = Run(scenario)
        self._now = scenario.heading.start.now or DEFAULT_NOW
        self._engine = copy(engine)  # the same program, on the scenario's clock
        self._engine._clock = lambda: self._now
        self._judge = engine._judge
        self._pause: _Pause | None = None
        self.state = self._engine.build_active_state()

    def play(self, step: Step) -> Outcome | None:
        """Returns the verdict, if the step is one that is judged."""
        match step:
            case steps.Call() | steps.Move():
                self._withdraw()
                return self._propose(step)
            case steps.Approve():
                return self._approve(step)
            case steps.Answer():
                return self._answer(step)
            case steps.Reject():
                pause = self._awaiting_a_yes(step.reject)
                self.state.deny_pending_authorization(_move_id(pause.case), step.message)
                self._withdraw()
            case steps.Supply():
                self.state.add_evidence(step.evidence, step.value, step.key)
            case steps.Set():
                self._set(step.set)
            case steps.Release():
                self.state.release(step.release)
            case steps.Wait():
                self._now += step.wait
            case steps.Idle():
                self._withdraw()
                self.state._memory.step += step.idle
                self.state.drop_expired()
        return None

    def on_offer(self) -> Outcome:
        return outcome_of(survey(self._judge, self.state._at())[0])

    def _set(self, facts: Facts) -> None:
        self._now = facts.now or self._now
        self.state.rebind(actor=facts.actor, roles=facts.roles, risk_level=facts.risk_level)
        if facts.context or facts.state:
            self.state.change_frame(facts.context or self._context_of(facts.state), facts.state)

    def _context_of(self, state: str | None) -> str | None:
        """The active context if it has this state, or else the only one that does."""
        active, contexts = self.state.active_context_id, self._engine._program.contexts
        homes = [name for name, context in contexts.items() if state in context.states]
        if (active or "") in homes:
            return active
        if len(homes) > 1:
            raise ValueError(f"{' and '.join(homes)} each have this state; add `context`")
        return homes[0]

    def _decide(self, turn: steps.Call | steps.Move, authorized: bool) -> Case:
        if isinstance(turn, steps.Call):
            return self._judge.call(self.state._at(), turn.call, turn.args, authorized)
        return self._judge.named(self.state._at(), turn.move, turn.args, authorized)

    def _propose(self, turn: steps.Call | steps.Move, authorized: bool = False) -> Outcome:
        case = self._decide(turn, authorized)
        self.run.cases.append(case)
        outcome = outcome_of(case)
        if self._pause:
            self.state.resolve_pending_authorization(_move_id(self._pause.case))
        if case.kind in _PAUSES:
            self._pause = _Pause(turn, case)
            if case.kind is OutcomeKind.ESCALATE:
                self.state.pending_authorizations.add(_move_id(case))
        else:
            self._end_turn(turn, case)
        return outcome

    def _end_turn(self, turn: steps.Call | steps.Move, case: Case) -> None:
        self._pause = None
        self.state._memory.step += 1
        if case.kind in FIRES and isinstance(turn, steps.Call):
            result = effects.Result.of(turn.result, turn.artifact, turn.failed)
            effects.record(self.state._at(), case, turn.call, result)
        elif case.kind in FIRES:
            effects.record(self.state._at(), case, None, None)
        self.state.drop_expired()

    def _withdraw(self) -> None:
        """End a paused turn with nothing run."""
        if self._pause:
            self.state.resolve_pending_authorization(_move_id(self._pause.case))
            self._end_turn(*self._pause)

    def _approve(self, yes: steps.Approve) -> Outcome:
        turn, case = self._awaiting_a_yes(yes.approve)
        assert case.move
        if flaw := wrong_person(self.state._at(), case.move, yes.by, yes.roles):
            return replace(outcome_of(case), reason=f"the approval {flaw}")
        edited = turn if yes.args is None else replace(turn, args=yes.args)
        return self._propose(edited, authorized=True)

    def _answer(self, answer: steps.Answer) -> Outcome:
        pause = self._pause
        keys = [key for e, key in pause.case.lacking if e.id == answer.answer] if pause else []
        if not pause or not keys:
            raise _NotWaiting(f"that a call waits for {answer.answer}", self._waiting())
        self.state.add_evidence(answer.answer, answer.value, loads(keys[0] or NO_KEY))
        return self._propose(pause.turn)

    def _awaiting_a_yes(self, name: str) -> _Pause:
        pause = self._pause
        if pause and pause.case.kind is OutcomeKind.ESCALATE:
            tool = pause.turn.call if isinstance(pause.turn, steps.Call) else None
            if name in (tool, _move_id(pause.case)):
                return pause
        raise _NotWaiting(f"that {name} waits for a person's yes", self._waiting())

    def _waiting(self) -> str:
        if not self._pause:
            return "nothing is waiting"
        outcome = outcome_of(self._pause.case)
        return f"{outcome.move} waits ({outcome.kind}: {outcome.reason})"


def _move_id(case: Case) -> str:
    assert case.move  # only a move can pause
    return case.move.id
