"""Decides what to put to a person next, and brings what they have said to bear on the calls."""

from collections.abc import Sequence
from functools import partial

from fpf_core import OutcomeKind
from fpf_core._base.freshness import Record
from fpf_core._compile.program import NO_KEY
from fpf_core._judge.judge import outcome_of
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.langgraph import Notebook, is_resuming
from fpf_langgraph._approval.dialogue import Dialogue, Fact, Review
from fpf_langgraph._approval.requests import Action, approval_request, question_request, reasons_of
from fpf_langgraph._runtime import wording as _wording
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._turn.calls import QUESTIONS, Call
from fpf_langgraph._turn.claims import logger
from fpf_langgraph._turn.reporting import Reporter
from fpf_langgraph._turn.scene import Scene

_NO_CHECKPOINTER = (
    "the move {move} has to pause and wait for an answer, and a graph cannot resume without a"
    " checkpointer: compile it with checkpointer=InMemorySaver() or a durable one, and pass a"
    " thread_id"
)


class Asker:
    def __init__(self, scene: Scene, reporter: Reporter, notebook: Notebook) -> None:
        self._scene, self._reporter = scene, reporter
        guard = scene.guard
        self.dialogue = Dialogue(
            notebook,
            approver=partial(guard.host.approver, scene.runtime),
            time=lambda: guard.now().timestamp(),
            require_request_id=guard.require_request_id,
        )

    def bind_host(self) -> None:
        """Read the host's settings, as the actor even if this run is an approver's."""
        scene, recent = self._scene, self._scene.thread.recent
        pin = self.dialogue.notes.pin or (
            recent.pin if recent.pin and is_resuming(scene.config) else None
        )
        try:
            recent.pin = scene.guard.host.bind(scene.at(), scene.runtime, pin)
        except HostFault as fault:
            logger.warning("Every move is blocked: %s", fault, exc_info=fault.__cause__)
            scene.host_fault, recent.pin = str(fault), pin
        if recent.pin and scene.checkpointer and scene.guard.enforcing:
            self.dialogue.pin(recent.pin)

    def recall(self, calls: Sequence[Call]) -> None:
        for call in calls:
            call.review = self.dialogue.notes.reviews.get(call.position)
            if call.review and (no := call.rejection):
                call.review.verdict = {"type": "reject", "message": no["reason"]}
                call.review.approver = no["approver"]
        self.keep_answers()

    def keep_answers(self) -> None:
        """Store what people and events have answered as evidence of the current step."""
        memory, program = self._scene.thread.state._memory, self._scene.guard.program
        for fact in list(self.dialogue.notes.facts):
            if fact.time is not None:
                record = Record(fact.value, memory.step, fact.time)
                try:
                    memory.keep(program.evidence_named(fact.evidence_id), fact.key, record)
                except ValueError as error:
                    self.dialogue.withdraw_fact(fact, f"The answer cannot be kept: {error}.")

    async def ask(self, calls: Sequence[Call]) -> bool:
        """Pause if a person is needed. True if an answer came instead, which changes the plan."""
        waiting = [call for call in calls if not call.was_started and not self._is_declined(call)]
        # Questions go first, because a person is asked to approve only what is otherwise legal.
        if questions := [call for call in waiting if call.judged.case.kind in QUESTIONS]:
            await self._ask_for_evidence(questions[0])
        elif moves := [call for call in waiting if call.judged.case.kind is OutcomeKind.ESCALATE]:
            await self._ask_for_a_yes(moves)
        else:
            self.dialogue.close()
            return False
        return True

    def _is_declined(self, call: Call) -> bool:
        for fact in self.dialogue.notes.facts:
            if fact.position == call.position and fact.declined is not None:
                call.status, call.refusal = "rejected", _wording.rejection_text(fact.declined, ())
        return call.status == "rejected"

    async def _ask_for_evidence(self, call: Call) -> None:
        case = call.judged.case
        evidence, key = next(pair for pair in case.lacking if pair[0].when_lacking is case.kind)
        fact = Fact(position=call.position, evidence_id=evidence.id, key=key or NO_KEY)
        map_sha256 = self._scene.guard.engine.map_sha256
        await self._put(
            question_request(_action(call), evidence, fact.key, map_sha256), fact, [call]
        )

    async def _ask_for_a_yes(self, calls: Sequence[Call]) -> None:
        actions = [_action(call) for call in calls]
        request = approval_request(actions, self._scene.guard.engine.map_sha256)
        reviews = {
            call.position: Review(
                key=action.key,
                map=request["fpf"]["map"],
                move=about["move"],
                args=action.args,
                reasons=reasons_of(action.case),
                request_id=request["fpf"]["request_id"],
            )
            for call, action, about in zip(calls, actions, request["fpf"]["calls"], strict=True)
        }
        await self._put(request, reviews, calls)

    async def _put(
        self, request: Json, about: dict[int, Review] | Fact, calls: Sequence[Call]
    ) -> None:
        scene, request_id = self._scene, request["fpf"]["request_id"]
        outcomes = [outcome_of(call.judged.case) for call in calls]
        if not scene.checkpointer:
            raise RuntimeError(_NO_CHECKPOINTER.format(move=outcomes[0].move))
        self.dialogue.put(request, about)
        if self.dialogue.notes.waiting:
            if request_id != self.dialogue.notes.shown:
                for call, outcome in zip(calls, outcomes, strict=True):
                    await self._reporter.report(call, outcome, "asked", request_id)
            self.dialogue.pause(request)


def _action(call: Call) -> Action:
    judged = call.judged
    return Action(call.key, call.id, judged.name, judged.arguments.received, judged.case)
