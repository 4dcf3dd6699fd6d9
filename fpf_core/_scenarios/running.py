"""Plays a scenario through the one turn. A pause is inside its turn, so only the clock moves."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from fpf_core._base.errors import Fault
from fpf_core._base.json import plain
from fpf_core._base.outcome import Outcome, OutcomeKind
from fpf_core._engine.traversal import ThinkingMapTraversal
from fpf_core._judge.case import Case, Fetched
from fpf_core._judge.judge import outcome_of
from fpf_core._judge.requests import Person, VoidVote, Vote
from fpf_core._judge.verdict import Proposal, Verdict
from fpf_core._scenarios import steps
from fpf_core._scenarios.expecting import Difference, differences
from fpf_core._scenarios.steps import Facts, Scenario, Step
from fpf_core._scenarios.tools import Tools
from fpf_core._turn.fetching import failure_of_lookup, next_lookups
from fpf_core._turn.gains import Result
from fpf_core._turn.turn import Turn
from fpf_core._views.slice import slice_of, survey

DEFAULT_NOW = datetime(2026, 1, 5, 12, tzinfo=UTC)  # a Monday


class Played(NamedTuple):
    step: Step
    outcome: Outcome
    is_verdict: bool  # the outcome is about the step's own move, not the best on offer after it
    lookups: Sequence[steps.Lookup] = ()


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
        player.tools.begin_step(step.lookups if isinstance(step, steps.Judged) else None)
        try:
            with _located(scenario, "steps", at):
                verdict = player.play(step)
        except _NotWaiting as surprise:
            run.played.append(Played(step, player.on_offer(), is_verdict=False))
            run.difference = Difference((), *surprise.args)
            break
        played = Played(step, verdict or player.on_offer(), verdict is not None, player.tools.made)
        run.played.append(played)
        view = cache(player.full_slice)
        found = differences(step, played.outcome, view, played.is_verdict)
        run.difference = player.tools.difference() or next(found, None)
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
    turn: Turn
    step: steps.Call | steps.Move
    verdict: Verdict


class _Player:
    def __init__(self, engine: ThinkingMapTraversal, scenario: Scenario) -> None:
        self.run = Run(scenario)
        self._now = scenario.heading.start.now or DEFAULT_NOW
        self._engine = copy(engine)  # the same program, on the scenario's clock
        self._engine._clock = lambda: self._now
        self.tools = Tools()
        self._pause: _Pause | None = None
        self.state = self._engine.build_active_state()

    def play(self, step: Step) -> Outcome | None:
        """Returns the verdict, if the step is one that is judged."""
        match step:
            case steps.Call() | steps.Move():
                self._withdraw()
                return self._decide(self._turn(), step, _proposal(step, step.args))
            case steps.Approve():
                return self._approve(step)
            case steps.Answer():
                return self._answer(step)
            case steps.Reject():
                turn, _, verdict = self._awaiting_a_yes(step.reject)
                no = Vote(type="reject", time=self._now.timestamp(), message=plain(step.message))
                with suppress(VoidVote):  # it came too late to be a denial
                    turn.vote(verdict.proposal, no)
                self._withdraw()
            case steps.User():
                self._withdraw()
                self.state.add_user_message(step.user)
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
        return outcome_of(survey(self._engine._judge, self._turn().situation())[0])

    def full_slice(self) -> dict[str, Any]:
        return slice_of(self._engine._judge, self._turn().situation(), None, None, full=True)

    def _set(self, facts: Facts) -> None:
        self._now = facts.now or self._now
        self._engine._set_constants(facts.constants or {})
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

    def _turn(self) -> Turn:
        return Turn(self._engine._judge, self.state._memory, lambda: self._now, fetched=Fetched())

    def _fetch_for(self, turn: Turn, proposal: Proposal) -> None:
        assert turn.fetched
        verdict = turn.judge(proposal)
        while verdict.fetches:
            for fetch in next_lookups(turn.fetched, [verdict]):
                lookup = Proposal(fetch.tool, fetch.args)
                result = self.tools.answer(lookup)
                succeeded = turn.play(turn.judge(lookup), result, fetch)
                turn.fetched.calls[fetch] = None if succeeded else failure_of_lookup(result.value)
            verdict = turn.judge(proposal)

    def _resumed(self, pause: _Pause) -> Turn:
        """The paused turn, under today's constants and with its live evidence to fetch again."""
        return pause.turn.resumed(self._engine._judge)

    def _decide(self, turn: Turn, step: steps.Call | steps.Move, proposal: Proposal) -> Outcome:
        self._fetch_for(turn, proposal)
        (verdict,) = turn.admit([proposal])
        self.run.cases.append(verdict.case)
        self._stop_waiting()
        if verdict.kind is OutcomeKind.ESCALATE:
            self.state.pending_authorizations.add(_move_id(verdict))
            verdict = replace(verdict, proposal=replace(proposal, request=turn.ask(verdict)))
        if verdict.fires:
            turn.play(verdict, _result(step))
            if isinstance(step, steps.Call):
                self.tools.note(replace(step, args=proposal.args))
        if verdict.is_open and not verdict.fires:
            self._pause = _Pause(turn, step, verdict)
        else:
            turn.end()
        return verdict.outcome()

    def _stop_waiting(self) -> None:
        if self._pause:
            self.state.resolve_pending_authorization(_move_id(self._pause.verdict))
            self._pause = None

    def _withdraw(self) -> None:
        """End a paused turn with nothing run."""
        if self._pause:
            self._pause.turn.end()
            self._stop_waiting()

    def _approve(self, yes: steps.Approve) -> Outcome:
        pause = self._awaiting_a_yes(yes.approve)
        turn, step, verdict = self._resumed(pause), pause.step, pause.verdict
        edited = None if yes.args is None else _proposal(step, yes.args)
        vote = Vote(
            type="edit" if edited else "approve",
            by=Person(yes.by, yes.roles, plain(yes.attributes)),
            grant=f"step {len(self.run.played) + 1}" if yes.remember else None,
            time=self._now.timestamp(),
        )
        if edited:
            self._fetch_for(turn, edited)
        self._fetch_for(turn, verdict.proposal)  # an editor must have a say in the call as it was
        try:
            return self._decide(turn, step, turn.vote(verdict.proposal, vote, edited))
        except VoidVote as void:
            outcome = self._decide(turn, step, verdict.proposal)  # asked again, or ended
            return replace(outcome, reason=str(void)) if self._pause else outcome

    def _answer(self, answer: steps.Answer) -> Outcome:
        pause = self._pause
        lacking = pause.verdict.case.lacking if pause else ()
        keys = [key for evidence, key in lacking if evidence.id == answer.answer]
        if not pause or not keys:
            raise _NotWaiting(f"that a call waits for {answer.answer}", self._waiting())
        pause.turn.answer(answer.answer, keys[0], plain(answer.value))
        return self._decide(self._resumed(pause), pause.step, pause.verdict.proposal)

    def _awaiting_a_yes(self, name: str) -> _Pause:
        pause = self._pause
        waits = pause and pause.verdict.kind is OutcomeKind.ESCALATE
        if pause and waits and name in (pause.verdict.proposal.tool, _move_id(pause.verdict)):
            return pause
        raise _NotWaiting(f"that {name} waits for a person's yes", self._waiting())

    def _waiting(self) -> str:
        if not self._pause:
            return "nothing is waiting"
        outcome = self._pause.verdict.outcome()
        return f"{outcome.move} waits ({outcome.kind}: {outcome.reason})"


def _proposal(step: steps.Call | steps.Move, args: Mapping[str, Any]) -> Proposal:
    if isinstance(step, steps.Call):
        return Proposal(step.call, args)
    return Proposal(step.move, args, move=step.move)


def _result(step: steps.Call | steps.Move) -> Result | None:
    if isinstance(step, steps.Call):
        return Result.of(step.result, step.artifact, step.failed)
    return None


def _move_id(verdict: Verdict) -> str:
    assert verdict.move  # only a move can pause
    return verdict.move.id
