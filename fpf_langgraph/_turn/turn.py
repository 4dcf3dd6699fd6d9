"""The course of one turn.

    bind the host, catch up, look in the ledger, hear the answer, judge, ask, run, record

Asking raises, and a resumed task starts again from the top, so every call is judged afresh after
every pause. Until `record`, nothing is written but the ledger and the task's own notes.
"""

import warnings
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from langchain_core.messages import AnyMessage
from langgraph.prebuilt.tool_node import ToolCallRequest

from fpf_core._base.outcome import FIRES
from fpf_core._judge.judge import outcome_of
from fpf_core._turn.effects import drop_expired
from fpf_langgraph._adapter.channel import Json, sealed
from fpf_langgraph._adapter.guard import GuardWarning
from fpf_langgraph._adapter.history import error_message, with_every_call_answered
from fpf_langgraph._adapter.langgraph import Notebook
from fpf_langgraph._adapter.results import Finished, Output
from fpf_langgraph._runtime import wording as _wording
from fpf_langgraph._turn import recording
from fpf_langgraph._turn.asking import Asker
from fpf_langgraph._turn.calls import Call
from fpf_langgraph._turn.claims import Claims, are_claimed, logger, may_be_claimed
from fpf_langgraph._turn.judging import refuse
from fpf_langgraph._turn.planning import Planner
from fpf_langgraph._turn.reporting import Reporter
from fpf_langgraph._turn.running import Execution, Handler, tell_of_edit
from fpf_langgraph._turn.scene import Scene

_T = TypeVar("_T")

_STATE_LOST = (
    "this conversation has tool results but the guard's state is empty, so earlier evidence and"
    " budgets are forgotten; give the graph a checkpointer (in a subgraph, checkpointer=True)"
)


class Replan(Exception):
    """A claim was not granted, and what the ledger said changes the plan."""


class Turn:
    """The latest model message of a thread, as one task sees it."""

    def __init__(self, scene: Scene, messages: Sequence[AnyMessage]) -> None:
        if not (turns := scene.thread.advance_through(messages)):
            raise ValueError("the guard needs a model's message, and the state holds none")
        *self._earlier, self.latest = turns
        passed = list(messages[turns[0].index : self.latest.index])
        scene.thread.recent.gaps |= with_every_call_answered(passed) != passed
        self.calls = scene.calls_of(self.latest, self.latest.answers)
        self._scene, self._guard = scene, scene.guard
        self._claims, self._reporter = Claims(scene), Reporter(scene)
        self._claimed = False

    async def play(self, answer_all: Callable[[], Awaitable[_T]]) -> tuple[_T, Json]:
        """Decide, and have the adapter `answer` its calls. Gives that result, and the new state."""
        scene = self._scene
        mine = [str(call.position) for call in self.calls if call.mine and scene.in_agent]
        self._notebook = Notebook(scene.config, "/".join([self.latest.id, *mine]))
        self._asker = Asker(scene, self._reporter, self._notebook)
        self._planner = Planner(scene, self.calls, self._asker.dialogue)
        await self._asker.dialogue.open(scene.io)
        self._asker.bind_host()
        await self._catch_up()
        recording.open_turn(scene, self.latest, self.calls)
        base = None
        if not all(call.mine for call in self.calls):
            drop_expired(scene.at())  # now, so that it cannot undo what another task renews
            base = scene.thread.to_json()
        while True:
            await self._decide()
            try:
                answers = await answer_all()
            except Replan:
                continue
            except Exception:
                await self._record()  # the state is lost with the task, but the report is owed
                raise
            await self._record()
            if base is None:
                drop_expired(scene.at())
            return answers, sealed(scene.thread.to_json(), base)

    async def answer(self, call: Call, request: ToolCallRequest, handler: Handler) -> Output:
        """Run one call, or say why not."""
        if call.finished is None:
            if call.was_started:
                self._recall(call)
            elif self._guard.enforcing and call.judged.case.kind not in FIRES:
                return await self._refuse(call)
            elif self._claimed:
                await self._run_once(call, request, handler)
            else:
                await Execution(self._scene, self._planner, call).run(request, handler)
        assert call.finished
        return call.finished.output

    async def _catch_up(self) -> None:
        if self._scene.is_first_turn and any(turn.has_results for turn in self._earlier):
            warnings.warn(_STATE_LOST, GuardWarning, stacklevel=2)
        for turn in self._earlier:
            if missed := recording.missed_calls(self._scene, turn):
                await self._look_up(missed)
                await self._plan(Planner(self._scene, missed, self._asker.dialogue))
                recording.record_missed(self._scene, turn, missed)
                self._asker.bind_host()  # a step has passed, and the host's evidence is renewed

    async def _decide(self) -> None:
        """Returns once no call is waiting for a person, and otherwise pauses the run."""
        mine = [call for call in self.calls if call.mine and call.finished is None]
        self._asker.dialogue.listen()
        self._asker.recall(mine)
        await self._look_up(self.calls)
        while True:
            self._asker.recall(mine)
            await self._plan(self._planner)
            self._reporter.look()
            if not self._guard.enforcing:
                return
            self._claimed = are_claimed(self._scene, self.calls)
            self._rule_out(mine)
            if not await self._asker.ask(mine):
                return

    async def _look_up(self, calls: Sequence[Call]) -> None:
        if may_be_claimed(self._scene, calls) or self._asker.dialogue.notes.reviews:
            self._guard.warn_if_ledger_is_weaker(self._scene.checkpointer)
            for call in calls:
                if call.mine and call.finished is None:
                    await self._claims.look_up(call)

    async def _plan(self, planner: Planner) -> None:
        if self._guard.has_shared_budgets:  # the judge will read the ledger
            await self._scene.io.call(planner.plan)
        else:
            planner.plan()

    def _rule_out(self, calls: Sequence[Call]) -> None:
        """Stop what the map allows and the moment does not."""
        for call in calls:
            if call.was_started or call.status:
                continue
            if self.latest.person_wrote_after:
                refuse(call.judged.case, "withdrawn", "a person has written since it was proposed")
                call.refusal = _wording.WITHDRAWN
            elif self._claimed and call.ledger_failed and call.judged.case.kind in FIRES:
                refuse(call.judged.case, "ledger", "the ledger cannot be reached; try again later")

    def _recall(self, call: Call) -> None:
        assert call.entry
        call.finished = Finished.of_entry(call.entry, call.proposed)
        call.status = "replayed" if call.entry.result else "unknown"
        if call.status == "unknown":
            logger.warning(
                "The outcome of call %s is unknown; settle it in the ledger", call.ledger_key
            )

    async def _refuse(self, call: Call) -> Output:
        new_no = call.review if call.status == "rejected" and not call.rejection else None
        if new_no and not await self._claims.claim_for_a_no(call, new_no):
            raise Replan
        call.status = call.status or "refused"
        text = call.refusal or _wording.refusal_text(outcome_of(call.judged.case))
        message = error_message(call.proposed, text)
        tell_of_edit(call, message, self._guard.messages_key)
        return message

    async def _run_once(self, call: Call, request: ToolCallRequest, handler: Handler) -> None:
        if not await self._claims.claim(call):
            raise Replan
        with self._claims.alive(call):
            try:
                await Execution(self._scene, self._planner, call).run(request, handler)
            except Exception:
                # An error spends a yes. Any other call may be retried, as it could be unguarded.
                done = call.finished and (call.approved or not call.finished.result.failed)
                await self._claims.release(call, call.finished if done else None)
                raise
            await self._claims.release(call, call.finished)
        if call.entry:  # it had paused itself
            self._notebook.pass_used_answers()

    async def _record(self) -> None:
        scene = self._scene
        calls = [call for call in self.calls if call.mine and (call.finished or call.status)]
        outcomes = [
            recording.outcome_to_record(scene, self._planner.hearing, call) for call in calls
        ]
        scene.thread.state._memory.step += 1
        self._asker.keep_answers()  # like a result, an answer has age 0 on the next turn
        for call, outcome in zip(calls, outcomes, strict=True):
            recording.record(scene, call, outcome)
            assert call.status
            await self._reporter.report(call, outcome, call.status)
