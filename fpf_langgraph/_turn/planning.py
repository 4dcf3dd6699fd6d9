"""Plans a turn: each call's verdict, beside the others and with what people have said so far."""

from collections.abc import Sequence

from langchain_core.tools import BaseTool

from fpf_core import OutcomeKind
from fpf_core._base.json import quoted
from fpf_core._base.outcome import FIRES, LEGAL
from fpf_core._judge.approval import GUARD, wrong_person
from fpf_core._judge.case import Case
from fpf_core._judge.judge import conclude
from fpf_core._turn.conflicts import Proposal, refuse_conflict, revise
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._approval.answers import VoidAnswer
from fpf_langgraph._approval.dialogue import Dialogue, Review
from fpf_langgraph._approval.requests import reasons_of
from fpf_langgraph._runtime import wording as _wording
from fpf_langgraph._thread import NUDGE_FROM_TURN
from fpf_langgraph._turn.calls import QUESTIONS, Call, Judged
from fpf_langgraph._turn.judging import Hearing, refuse
from fpf_langgraph._turn.scene import Scene

# A call that waits for an answer keeps its place, so that no later one runs in its way.
_LIVE = LEGAL | QUESTIONS
_DENIALS_BEFORE_SILENCE = 2


class Planner:
    hearing: Hearing

    def __init__(self, scene: Scene, calls: Sequence[Call], dialogue: Dialogue) -> None:
        self._scene, self._calls, self._dialogue = scene, calls, dialogue
        self._guard, self._recent = scene.guard, scene.thread.recent
        self._live: list[Call] = []

    def plan(self) -> None:
        """Give every call a verdict. It is done again whenever something more is known."""
        self.hearing, self._live = Hearing(self._scene), []
        ids: set[str] = set()
        for call in self._calls:
            if call.finished is None:
                self._judge_as_proposed(call, repeats_an_id=call.id in ids)
            if call.was_started or call.judged.case.kind in _LIVE:
                self._live.append(call)
            ids.add(call.id)
        # Only now is it known which calls a changed one must fit in with.
        for call in self._calls:
            if call.mine and not call.was_started:
                if call.altered:
                    self._fit_in(call, call.judged)
                    self._doubt_siblings(call)
                if review := call.review:
                    try:
                        self._apply_review(call, review)
                    except VoidAnswer as void:  # for the calls before this one, too
                        self._dialogue.withdraw_approvals(review.request_id, str(void))
                        return self.plan()
                self._hold_to_the_past(call)
        return self._nudge_if_stuck()

    def amend(self, call: Call, tool: BaseTool, args: Json) -> Judged:
        """Judge a call that middleware has changed on its way to the tool."""
        earlier, judged = call.judged, self.hearing.as_rewritten(tool, args)
        if judged.is_call(earlier.name, earlier.arguments.received) and not judged.case.blockers:
            return Judged(judged.name, tool, judged.arguments, earlier.case)
        self._fit_in(call, judged)
        unreserved = any(charge.cap.budget.scope == "shared" for charge in judged.case.charges)
        if call.approved or unreserved or judged.case.kind is OutcomeKind.ESCALATE:
            refuse(judged.case, "changed", "middleware changed the call after it was cleared")
        return judged

    def _judge_as_proposed(self, call: Call, *, repeats_an_id: bool) -> None:
        call.status = call.refusal = None
        if call.entry and call.was_started:
            call.judged = self.hearing.as_run(call.entry.tool, call.entry.args)
            return
        call.judged = self.hearing.as_proposed(call)
        if repeats_an_id and call.judged.case.kind in _LIVE:
            revise(call.judged.case, "same_turn", "an earlier call of this turn has the same id")
        self._fit_in(call, call.judged)

    def _fit_in(self, call: Call, judged: Judged) -> None:
        others = [other.judged for other in self._live if other is not call]
        if others and judged.case.kind in _LIVE:
            proposals = [Proposal(other.name, other.case) for other in others]
            refuse_conflict(Proposal(judged.name, judged.case), proposals)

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

    def _apply_review(self, call: Call, review: Review) -> None:
        """Raises `VoidAnswer` for a yes that does not reach the call as it now is."""
        judged, verdict = call.judged, review.verdict
        if (message := review.reason_for_no) is not None:
            _await_a_yes(judged.case, f"a person said no: {quoted(message)}")
            call.status = "rejected"
            call.refusal = _wording.rejection_text(message, self._alternatives(review.move))
        elif verdict:
            if verdict["type"] == "edit":
                edited = verdict["edited_action"]
                judged = self.hearing.as_edited(call, edited["name"], edited["args"])
                self._fit_in(call, judged)
            self._check_cover(call, review, judged)
            call.judged, judged.case.kind = judged, OutcomeKind.CONTINUE
            conclude(judged.case, authorized=True)
        elif judged.case.kind in FIRES:  # the reason to ask has gone, but the question stands
            _await_a_yes(judged.case, "it was put to a person, who has not answered")

    def _check_cover(self, call: Call, review: Review, judged: Judged) -> None:
        case, approver = judged.case, review.approver or {"id": None, "roles": []}
        if review.map != self._guard.engine.map_sha256:
            raise VoidAnswer("The map changed after you were asked.")
        if review.key != call.key:
            raise VoidAnswer("The call changed after you were asked.")
        for move in (call.judged.case.move, case.move):
            if move and (flaw := wrong_person(case.at, move, approver["id"], approver["roles"])):
                raise VoidAnswer(f"The approval {flaw}.")
        if call.ledger_failed:
            raise VoidAnswer("The ledger could not be reached, so nothing ran.")
        if judged is call.judged and not case.blockers:  # an edit was typed, and not shown
            if not judged.is_call(judged.name, review.args):
                raise VoidAnswer("The arguments changed after you were asked.")
            if not {*reasons_of(case)} <= {*review.reasons}:
                raise VoidAnswer("There is a new reason to ask.")

    def _hold_to_the_past(self, call: Call) -> None:
        judged, entry, case = call.judged, call.entry, call.judged.case
        if case.kind is OutcomeKind.ESCALATE and case.move and not call.review:
            said = self._recent.rejections.get(call.likeness, [])
            if len(said) >= _DENIALS_BEFORE_SILENCE:
                refuse(case, "denied_twice", "a person has said no to this call twice", GUARD)
                alternatives = self._alternatives(case.move.id)
                call.refusal = _wording.rejection_text(said[-1], alternatives, final=True)
        elif entry and case.kind in FIRES and not judged.is_call(entry.tool, entry.args):
            # A suspended call keeps the reservations of its first start.
            refuse(case, "changed", "this call was already begun with other arguments")

    def _nudge_if_stuck(self) -> None:
        if self._recent.refused_before + 1 < NUDGE_FROM_TURN or not self._guard.enforcing:
            return
        if not any(call.was_started or call.judged.case.kind in _LIVE for call in self._calls):
            for call in self._calls:
                revise(call.judged.case, "stuck", _wording.STUCK)

    def _alternatives(self, move_id: str) -> list[str]:
        move = self._guard.program.moves.get(move_id)
        return _wording.ways_to_make(self._guard.program, move.alternatives if move else ())


def _await_a_yes(case: Case, why: str) -> None:
    if not case.blockers:
        case.escalate(GUARD, case.move.id if case.move else "review", why)
        case.kind = OutcomeKind.ESCALATE
