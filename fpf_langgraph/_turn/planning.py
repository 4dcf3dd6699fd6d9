"""Judges a turn's calls against the state at its start, with what people have said so far."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import Any

from langchain_core.tools import BaseTool

from fpf_core import Budget, OutcomeKind
from fpf_core._approval import GUARD, wrong_person
from fpf_core._case import Case, SharedSpending, Situation
from fpf_core._conditions import Unevaluable
from fpf_core._conflicts import Proposal, refuse_conflict, revise
from fpf_core._json import canonical, digest, plain, quoted
from fpf_core._judge import conclude
from fpf_core._outcome import FIRES, LEGAL
from fpf_langgraph import _wording
from fpf_langgraph._approval.dialogue import Dialogue, Review
from fpf_langgraph._approval.requests import reasons_of
from fpf_langgraph._arguments import Arguments, BadArguments
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._state import Json
from fpf_langgraph._thread import NUDGE_FROM_TURN
from fpf_langgraph._turn.calls import QUESTIONS, Call, Judged
from fpf_langgraph._turn.scene import Scene
from fpf_langgraph._wording import MOVE_TOOL

# A call that waits for an answer keeps its place, so that no later one runs in its way.
_LIVE = LEGAL | QUESTIONS
_DENIALS_BEFORE_SILENCE = 2


class Planner:
    def __init__(self, scene: Scene, calls: Sequence[Call], dialogue: Dialogue) -> None:
        self._scene, self._calls, self._dialogue = scene, calls, dialogue
        self._guard, self._thread = scene.guard, scene.thread
        self._live: list[Call] = []

    def plan(self) -> None:
        """Give every call a verdict. It is done again whenever something more is known."""
        self._now, self._live = self._guard.now(), []
        seen: set[str] = set()
        for call in self._calls:
            if call.finished is None:
                self._judge_as_proposed(call, repeats_an_id=call.id in seen)
            if call.was_started or call.judged.case.kind in _LIVE:
                self._live.append(call)
            seen.add(call.id)
        # Only now is it known which calls an edited one must fit in with.
        for call in self._calls:
            if call.mine and not call.was_started:
                if call.altered:
                    self._fit_in(call, call.judged)
                    self._doubt_siblings(call)
                if call.review:
                    self._apply_review(call, call.review)
                self._hold_to_the_past(call)
        self._nudge_if_stuck()

    def amend(self, call: Call, tool: BaseTool, args: Json) -> Judged:
        """Judge a call that middleware has changed on its way to the tool."""
        earlier = call.judged
        judged = self._judge(call, tool.name, tool, args, use_ledger=False)
        if judged.is_call(earlier.name, earlier.arguments.received) and not judged.case.blockers:
            return Judged(judged.name, tool, judged.arguments, earlier.case)
        self._fit_in(call, judged)
        unreserved = any(charge.cap.budget.scope == "shared" for charge in judged.case.charges)
        if call.approved or unreserved or judged.case.kind is OutcomeKind.ESCALATE:
            refuse(judged.case, "changed", "middleware changed the call after it was cleared")
        return judged

    def as_run(self, call: Call, name: str, args: Any) -> Judged:
        """What to record of a call that has run, legal or not."""
        if self._names_a_move(name, self._scene.tools.get(name)):
            return self._judge(call, name, None, args, use_ledger=False)
        case = self._guard.judge.as_run(self._at(call, use_ledger=False), name, args)
        return Judged(name, None, Arguments(args, args), case)

    def _judge_as_proposed(self, call: Call, *, repeats_an_id: bool) -> None:
        call.status = call.refusal = None
        if call.entry and call.was_started:
            call.judged = self.as_run(call, call.entry.tool, call.entry.args)
            return
        call.judged = self._judge(call, call.proposed["name"], call.tool, call.proposed["args"])
        if call.judged.case.kind in _LIVE:
            if repeats_an_id:
                revise(
                    call.judged.case, "same_turn", "an earlier call of this turn has the same id"
                )
            elif self._live:
                refuse_conflict(_proposal(call.judged), [_proposal(c.judged) for c in self._live])

    def _judge(
        self, call: Call, name: str, tool: BaseTool | None, args: Any, *, use_ledger: bool = True
    ) -> Judged:
        at, judge = self._at(call, use_ledger=use_ledger), self._guard.judge
        shown = call.review.args if call.review and call.review.key == call.key else None
        arguments = Arguments(args, args)
        try:
            if not isinstance(args, dict):
                raise BadArguments("they are not a JSON object")
            if self._names_a_move(name, tool):
                arguments = _move_arguments(args)
                case = self._judge_named(at, arguments.received)
            else:
                if tool:
                    pin_to = shown if args is call.proposed["args"] else None
                    arguments = self._guard.toolbox[tool].signature.bind(args, pin_to)
                case = judge.call(at, name, arguments.received)
                if tool is None:
                    arguments = Arguments(args, case.args or {})
                    if not self._scene.in_agent and not case.blockers:
                        refuse(case, "unknown_tool", f"there is no tool {quoted(name)}")
        except BadArguments as error:
            case = Case(at, judge.call(at, name, None).move, None)
            refuse(case, "arguments", f"the arguments are not valid: {error}")
        if self._scene.host_fault and case.move:
            case.blockers = ()  # whatever was found rests on settings that could not be read
            refuse(case, "host", self._scene.host_fault)
        return Judged(name, tool, arguments, case)

    def _names_a_move(self, name: str, tool: BaseTool | None) -> bool:
        return name == MOVE_TOOL and (tool is None or self._guard.is_generated(tool))

    def _judge_named(self, at: Situation, args: Json) -> Case:
        case = self._guard.judge.named(at, args["move"], args.get("args", {}))
        if case.move and case.move.tools:
            case.blockers = ()
            refuse(case, case.move.id, f"make this move by calling {' or '.join(case.move.tools)}")
        return case

    def _apply_review(self, call: Call, review: Review) -> None:
        if (message := review.reason_for_no) is not None:
            _await_a_yes(call.judged.case, f"a person said no: {quoted(message)}")
            call.status = "rejected"
            call.refusal = _wording.rejection_text(message, self._alternatives(review.move))
            return
        if verdict := review.verdict:
            judged = call.judged
            if verdict["type"] == "edit":
                name, args = verdict["edited_action"]["name"], verdict["edited_action"]["args"]
                tool = call.tool if name == judged.name else self._scene.tools.get(name)
                judged = self._judge(call, name, tool, args)
                self._fit_in(call, judged)
            if not (problem := self._not_covered(call, review, judged)):
                call.judged = judged
                judged.case.kind = OutcomeKind.CONTINUE
                conclude(judged.case, authorized=True)
                return
            self._dialogue.withdraw_approvals(review.request_id, problem)
        # Once asked, a call waits for a real answer, even if the reason to ask has gone.
        if call.judged.case.kind in FIRES:
            _await_a_yes(call.judged.case, "it was put to a person, who has not answered")

    def _not_covered(self, call: Call, review: Review, judged: Judged) -> str | None:
        """Say why a yes does not reach the call as it now is, if it does not."""
        case = judged.case
        assert review.verdict
        if review.map != self._guard.engine.map_sha256:
            return "The map changed after you were asked."
        if review.key != call.key:
            return "The call changed after you were asked."
        approver = review.approver or {"id": None, "roles": []}
        for move in (call.judged.case.move, case.move):
            if move and (flaw := wrong_person(case.at, move, approver["id"], approver["roles"])):
                return f"The approval {flaw}."
        if call.ledger_failed:
            return "The ledger could not be reached, so nothing ran."
        if review.verdict["type"] == "approve" and not case.blockers:
            if not judged.is_call(judged.name, review.args):
                return "The arguments changed after you were asked."
            if not set(reasons_of(case)) <= {*review.reasons}:
                return "There is a new reason to ask."
        return None

    def _fit_in(self, call: Call, judged: Judged) -> None:
        if judged.case.kind in _LIVE:
            others = [_proposal(other.judged) for other in self._live if other is not call]
            refuse_conflict(_proposal(judged), others)

    def _doubt_siblings(self, call: Call) -> None:
        """Middleware that changed this call may have changed earlier ones too, out of sight."""
        case = call.judged.case
        if not case.move or case.kind not in _LIVE:
            return
        budgets = {cap.budget.budget_id for cap in case.move.caps}
        for other in self._calls[: self._calls.index(call)]:
            if (move := other.judged.case.move) and (
                other not in self._live or any(c.budget.budget_id in budgets for c in move.caps)
            ):
                problem = f"may conflict with {other.judged.name}. Call it in a turn of its own"
                revise(case, "same_turn", problem)

    def _hold_to_the_past(self, call: Call) -> None:
        judged, entry, case = call.judged, call.entry, call.judged.case
        if case.kind is OutcomeKind.ESCALATE and case.move and not call.review:
            said = self._thread.recent.rejections.get(rejection_key(call), [])
            if len(said) >= _DENIALS_BEFORE_SILENCE:
                refuse(case, "denied_twice", "a person has said no to this call twice", GUARD)
                alternatives = self._alternatives(case.move.id)
                call.refusal = _wording.rejection_text(said[-1], alternatives, final=True)
        elif entry and case.kind in FIRES and not judged.is_call(entry.tool, entry.args):
            # A suspended call keeps the reservations of its first start.
            refuse(case, "changed", "this call was already begun with other arguments")

    def _nudge_if_stuck(self) -> None:
        if self._thread.recent.refused_before + 1 < NUDGE_FROM_TURN or not self._guard.enforcing:
            return
        if not any(call.was_started or call.judged.case.kind in _LIVE for call in self._calls):
            for call in self._calls:
                revise(call.judged.case, "stuck", _wording.STUCK)

    def _alternatives(self, move_id: str) -> list[str]:
        move = self._guard.program.moves.get(move_id)
        return _wording.ways_to_make(self._guard.program, move.alternatives if move else ())

    def _at(self, call: Call, *, use_ledger: bool) -> Situation:
        # With the ledger down, a call that was put to a person is asked again, and not refused.
        use_ledger &= self._guard.enforcing and not (call.ledger_failed and call.review)
        spending: SharedSpending | None = partial(self._spent, call) if use_ledger else None
        return Situation(self._guard.program, self._thread.state._memory, self._clock, spending)

    def _clock(self) -> datetime:
        return self._now

    def _spent(self, call: Call, budget: Budget, key: str, since: float | None) -> Decimal:
        if budget.budget_id in call.exhausted:
            return Decimal("Infinity")
        start = None if since is None else datetime.fromtimestamp(since, UTC)
        try:
            return self._guard.ledger._spent(budget.budget_id, key, start, call.key)
        except LedgerError:
            raise Unevaluable("the ledger cannot be reached") from None


def rejection_key(call: Call) -> str:
    """Equal for calls that the tool cannot tell apart, but for defaults that are made afresh."""
    sent, received = call.judged.arguments
    made_up = sent.keys() - call.proposed["args"].keys()
    stable = {name: value for name, value in received.items() if name not in made_up}
    return digest([call.judged.name, canonical(stable)])[:16]


def _move_arguments(args: Mapping[str, Any]) -> Arguments:
    move, own = args.get("move"), args.get("args") or {}
    if not isinstance(move, str) or not isinstance(own, Mapping):
        raise BadArguments("give `move` as a name, and `args` as an object")
    try:
        given = plain({"move": move} | ({"args": own} if own else {}))
    except ValueError as error:
        raise BadArguments(f"they are {error}") from None
    return Arguments(given, given)


def _proposal(judged: Judged) -> Proposal:
    return Proposal(judged.name, judged.case)


def refuse(case: Case, rule: str, message: str, guard: str = "scope_check") -> None:
    case.block(guard, rule, OutcomeKind.ABSTAIN, message)
    conclude(case)


def _await_a_yes(case: Case, why: str) -> None:
    if not case.blockers:
        case.escalate(GUARD, case.move.id if case.move else "review", why)
        case.kind = OutcomeKind.ESCALATE
