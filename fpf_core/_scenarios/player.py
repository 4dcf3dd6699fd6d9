"""Plays a scenario's steps through the one turn, as a graph would.

A pause, for a reviewer or for the user's yes, lies inside its turn, so only the clock moves. A call
that is reviewed in the background leaves its turn, and one that the guard owes has its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from fpf_core._base.answers import is_plain_yes
from fpf_core._base.json import canonical, parsed, plain
from fpf_core._base.outcome import Outcome, OutcomeKind
from fpf_core._engine.traversal import ThinkingMapTraversal
from fpf_core._judge.case import Case, Fetched
from fpf_core._judge.judge import outcome_of
from fpf_core._judge.requests import Person, VoidVote, Vote
from fpf_core._scenarios import steps
from fpf_core._scenarios.expecting import Events
from fpf_core._scenarios.steps import Facts, Step
from fpf_core._scenarios.tools import Tools
from fpf_core._turn.fetching import failure_of_lookup, next_lookups
from fpf_core._turn.gains import Result
from fpf_core._turn.notes import Told
from fpf_core._turn.turn import Turn
from fpf_core._turn.verdict import Proposal, Verdict
from fpf_core._views.slice import survey

DEFAULT_NOW = datetime(2026, 1, 5, 12, tzinfo=UTC)  # a Monday
_MOST_OWED_CALLS = 32  # after one step, as each may leave another owed


class NotWaiting(Exception):
    """A person answers what was not asked. The arguments say what was expected and found."""


class _Pause(NamedTuple):
    turn: Turn | None  # None if it is reviewed in the background
    step: steps.Call | steps.Move
    verdict: Verdict

    @property
    def move_id(self) -> str:
        assert self.verdict.move  # only a move can pause
        return self.verdict.move.id


class Player:
    def __init__(self, engine: ThinkingMapTraversal, now: datetime | None) -> None:
        self._now = now or DEFAULT_NOW
        self._engine = copy(engine)  # the same program, on the scenario's clock
        self._engine._clock = lambda: self._now
        self._state = self._engine.build_active_state()
        self.cases: list[Case] = []
        self.tools, self.owed_tools = Tools("lookups"), Tools("owed_calls", otherwise=Result())
        self.events = Events()  # of the latest step
        self._turn: Turn | None = None  # until it ends
        self._admitted: list[Verdict] = []  # on the turn's calls whose steps are yet to come
        self._pauses: list[_Pause] = []
        self._told: Told = {}
        self._debts: set[str] = set()  # all that have been opened

    def play(self, step: Step, same_turn: Sequence[steps.Call | steps.Move] = ()) -> Outcome | None:
        """Returns the verdict, if it is judged. `same_turn` are the next steps in its turn."""
        self.events = Events()
        self.tools.begin_step(step.lookups if isinstance(step, steps.Judged) else None)
        self.owed_tools.begin_step(step.owed_calls if isinstance(step, steps.Judged) else None)
        outcome = self._act(step, same_turn)
        if not self._admitted and not any(pause.turn for pause in self._pauses):
            self._end_turn()
            self._make_owed_calls()
        self._state.pending_authorizations.clear()
        for pause in self._pauses:
            self.events.waiting.append(pause.move_id)
            if pause.verdict.kind is OutcomeKind.ESCALATE:
                self._state.pending_authorizations.add(pause.move_id)
        for debt in self._new_turn().debts():
            self.events.owes.setdefault(debt.commitment, []).append(debt.key)
        return outcome

    def on_offer(self) -> Outcome:
        return outcome_of(survey(self._engine._judge, self._new_turn().situation())[0])

    def full_slice(self) -> dict[str, Any]:
        return self._new_turn().slice(full=True)

    def _act(self, step: Step, same_turn: Sequence[steps.Call | steps.Move]) -> Outcome | None:
        match step:
            case steps.Call() | steps.Move():
                return self._propose(step, same_turn)
            case steps.Approve():
                return self._approve(step)
            case steps.Answer():
                return self._answer(step)
            case steps.User():
                return self._hear(step.user)
            case steps.Reject():
                pause = self._take_review(step.reject)
                no = Vote(type="reject", time=self._now.timestamp(), message=plain(step.message))
                with suppress(VoidVote):  # it came too late to be a denial
                    (pause.turn or self._new_turn()).vote(pause.verdict.proposal, no)
            case steps.Withdraw():
                self._take_review(step.withdraw)
            case steps.Supply():
                self._state.add_evidence(step.evidence, step.value, step.key)
            case steps.Set():
                self._set(step.set)
            case steps.Release():
                self._state.release(step.release)
            case steps.Wait():
                self._now += step.wait
            case steps.Idle():
                self._end_turn()
                self._state._memory.step += step.idle
                self._state.drop_expired()
        return None

    def _set(self, facts: Facts) -> None:
        self._now = facts.now or self._now
        self._engine._set_constants(facts.constants or {})
        self._state.rebind(actor=facts.actor, roles=facts.roles, risk_level=facts.risk_level)
        if facts.context or facts.state:
            self._state.change_frame(facts.context or self._context_of(facts.state), facts.state)

    def _context_of(self, state: str | None) -> str | None:
        """The active context if it has this state, or else the only one that does."""
        active, contexts = self._state.active_context_id, self._engine._program.contexts
        homes = [name for name, context in contexts.items() if state in context.states]
        if (active or "") in homes:
            return active
        if len(homes) > 1:
            raise ValueError(f"{' and '.join(homes)} each have this state; add `context`")
        return homes[0]

    def _new_turn(self) -> Turn:
        return Turn(self._engine._judge, self._state._memory, lambda: self._now, fetched=Fetched())

    def _begin_turn(self) -> Turn:
        self._end_turn()
        self._turn = self._new_turn()
        return self._turn

    def _end_turn(self) -> None:
        """Whatever waits within it is withdrawn."""
        self._pauses = [pause for pause in self._pauses if not pause.turn]
        if self._turn:
            self._turn.end()
            self._turn = None

    def _resumed(self, pause: _Pause) -> Turn:
        """The paused turn, under today's constants and with its live evidence to fetch again."""
        turn = pause.turn or self._turn
        return turn.resumed(self._engine._judge) if turn else self._begin_turn()

    def _propose(
        self, step: steps.Call | steps.Move, same_turn: Sequence[steps.Call | steps.Move]
    ) -> Outcome:
        if not self._admitted:
            turn = self._begin_turn()
            proposals = [_proposal(each, each.args) for each in (step, *same_turn)]
            self._fetch_for(turn, *proposals)
            self._admitted = turn.admit(proposals)
        assert self._turn
        verdict = self._admitted.pop(0)
        if any(_is_the_same(verdict.proposal, pause.verdict.proposal) for pause in self._pauses):
            return verdict.outcome()  # it waits already, and is not queued twice
        return self._carry_out(self._turn, step, verdict)

    def _fetch_for(self, turn: Turn, *proposals: Proposal) -> None:
        assert turn.fetched
        verdicts = [turn.judge(proposal) for proposal in proposals]
        while any(verdict.fetches for verdict in verdicts):
            for fetch in next_lookups(turn.fetched, verdicts):
                lookup = turn.judge(Proposal(fetch.tool, fetch.args))
                self.cases.append(lookup.case)
                result = self.tools.answer(lookup.proposal)
                succeeded = turn.play(lookup, result, fetch)
                turn.fetched.calls[fetch] = None if succeeded else failure_of_lookup(result.value)
            verdicts = [turn.judge(proposal) for proposal in proposals]

    def _decide(self, turn: Turn, step: steps.Call | steps.Move, proposal: Proposal) -> Outcome:
        self._fetch_for(turn, proposal)
        return self._carry_out(turn, step, turn.judge(proposal))

    def _carry_out(self, turn: Turn, step: steps.Call | steps.Move, verdict: Verdict) -> Outcome:
        """Run a call, or have it wait, as its verdict says."""
        self.cases.append(verdict.case)
        if verdict.fires:
            self._run(turn, step, verdict)
        elif verdict.confirmation:
            self.events.says.append(verdict.confirmation.sentence)
            self._pauses.append(_Pause(turn, step, verdict))
        elif verdict.kind is OutcomeKind.ESCALATE:
            request = turn.ask(verdict)
            asked = replace(verdict, proposal=replace(verdict.proposal, request=request))
            self._pauses.append(_Pause(None if request.background else turn, step, asked))
        elif verdict.is_open:
            self._pauses.append(_Pause(turn, step, verdict))
        self.events.notes += turn.notes(self._told, warns=verdict.is_open).splitlines()
        return verdict.outcome()

    def _run(self, turn: Turn, step: steps.Call | steps.Move, verdict: Verdict) -> None:
        result = None
        if isinstance(step, steps.Call):
            result = Result.of(step.result, step.artifact, step.failed)
            self.tools.note(replace(step, args=verdict.proposal.args))
        turn.play(verdict, result)
        self.events.ran.append(verdict.move.id if verdict.move else verdict.proposal.tool)
        self.events.says += filter(None, [verdict.receipt(result)])
        shown = result and turn.redacted(verdict, result)
        if result and shown:
            self.events.withheld += dict.fromkeys(_missing_from(parsed(shown), result.value))

    def _make_owed_calls(self) -> None:
        """Each debt is dealt with once, as it opens. One that stays open is told to the model."""
        opened = set[str]()
        while len(opened) < _MOST_OWED_CALLS and not self._turn:
            debts = self._new_turn().debts()
            debt = next((debt for debt in debts if debt.id not in self._debts), None)
            if debt is None:
                break
            self._debts.add(debt.id)
            opened.add(debt.id)
            if debt.call:
                call = Proposal(debt.call.tool, debt.call.args)
                given = self.owed_tools.answer(call)
                step = steps.Call(call.tool, call.args, given.value, given.artifact, given.failed)
                self._decide(self._begin_turn(), step, call)
                if not any(pause.turn for pause in self._pauses):
                    self._end_turn()
        debts = self._new_turn().debts()
        self.events.notes += [debt.text for debt in debts if debt.id in opened]

    def _hear(self, text: str) -> Outcome | None:
        """A plain yes is to every call that was put to the user. Anything else withdraws them."""
        self._state.add_user_message(text)
        asked = [(p, p.verdict.confirmation) for p in self._pauses if p.verdict.confirmation]
        if not (asked and is_plain_yes(text)):
            self._end_turn()
            return None
        outcomes = []
        for pause, confirmation in asked:
            self._pauses.remove(pause)
            proposal = replace(pause.verdict.proposal, confirmed=confirmation.token)
            outcomes.append(self._decide(self._resumed(pause), pause.step, proposal))
        return next((each for each in outcomes if each.reason), outcomes[-1])

    def _approve(self, yes: steps.Approve) -> Outcome:
        pause = self._take_review(yes.approve)
        turn, step, asked = self._resumed(pause), pause.step, pause.verdict.proposal
        edited = None if yes.args is None else _proposal(step, yes.args)
        vote = Vote(
            type="edit" if edited else "approve",
            by=Person(yes.by, yes.roles, plain(yes.attributes)),
            grant=f"yes {len(self.cases)}" if yes.remember else None,
            time=self._now.timestamp(),
        )
        # An editor must have a say in the call as it was.
        self._fetch_for(turn, *filter(None, [edited, asked]))
        try:
            return self._decide(turn, step, turn.vote(asked, vote, edited))
        except VoidVote as void:
            waiting = len(self._pauses)
            outcome = self._decide(turn, step, asked)  # asked again, or ended
            return replace(outcome, reason=str(void)) if len(self._pauses) > waiting else outcome

    def _answer(self, answer: steps.Answer) -> Outcome:
        for pause in self._pauses:
            for evidence, key in pause.verdict.case.lacking:
                if pause.turn and evidence.id == answer.answer:
                    self._pauses.remove(pause)
                    if answer.value is steps.ANY_ANSWER:
                        pause.turn.supply(answer.answer, key, None)
                    else:
                        pause.turn.answer(answer.answer, key, plain(answer.value))
                    return self._decide(self._resumed(pause), pause.step, pause.verdict.proposal)
        raise NotWaiting(f"that a call waits for {answer.answer}", self._waiting())

    def _take_review(self, name: str) -> _Pause:
        """The oldest call of this tool or move that waits for a reviewer. It waits no longer."""
        for pause in self._pauses:
            verdict = pause.verdict
            in_review = verdict.kind is OutcomeKind.ESCALATE and not verdict.confirmation
            if in_review and name in (verdict.proposal.tool, pause.move_id):
                self._pauses.remove(pause)
                return pause
        raise NotWaiting(f"that {name} waits for a person's yes", self._waiting())

    def _waiting(self) -> str:
        outcomes = [pause.verdict.outcome() for pause in self._pauses]
        waiting = (f"{each.move} waits ({each.kind}: {each.reason})" for each in outcomes)
        return "; ".join(waiting) or "nothing is waiting"


def _proposal(step: steps.Call | steps.Move, args: Mapping[str, Any]) -> Proposal:
    if isinstance(step, steps.Call):
        return Proposal(step.call, args)
    return Proposal(step.move, args, move=step.move)


def _is_the_same(one: Proposal, other: Proposal) -> bool:
    return one.tool == other.tool and canonical(plain(one.args)) == canonical(plain(other.args))


def _missing_from(shown: Any, value: Any, name: str = "*") -> Iterator[str]:
    """The fields of a result that the model does not see. A star is all of it."""
    if isinstance(value, dict) and isinstance(shown, dict):
        for key, item in value.items():
            yield from _missing_from(shown[key], item, key) if key in shown else [key]
    elif isinstance(value, list) and isinstance(shown, list):
        for seen, item in zip(shown, value, strict=False):
            yield from _missing_from(seen, item, name)
    elif shown != value:
        yield name
