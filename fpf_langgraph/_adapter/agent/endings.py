"""Where a tool task would end an agent's run: at a `return_direct` tool, or a structured answer.

Neither may end it beside a call that was not made, or while one is owed.
"""

from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest

from fpf_langgraph._adapter.channel import take_unsaid
from fpf_langgraph._adapter.conversation import count_as_sent_back, may_send_back
from fpf_langgraph._adapter.messages import (
    followed_by,
    latest_turn,
    note_in,
    note_on,
    under_another_name,
)
from fpf_langgraph._adapter.receipts import Receipts, pool_those_left_unsaid
from fpf_langgraph._adapter.results import Output, with_update
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.thread import visible_pointer
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.events import Leave
from fpf_langgraph._runtime.snapshot import Report
from fpf_langgraph._runtime.state import Json
from fpf_langgraph._runtime.wording import ANSWER_AFTERWARDS, ANSWER_TOO_EARLY, debts_text


class Ending:
    """The end of one task. `is_held` says that it has handed off, and that this is held back."""

    def __init__(
        self,
        turn: GuardedTurn,
        task: GraphTask,
        request: ToolCallRequest,
        report: Report | None,
        *,
        is_held: bool,
    ) -> None:
        self._turn, self._task, self._report, self._is_held = turn, task, report, is_held
        self._state, self._tools = request.state, request.runtime.tools
        self._messages = turn.guard.messages_of(request.state)
        self._latest = latest_turn(self._messages)
        self._was_stopped = bool(report and report.status in NOT_RUN)

    async def output(self, output: Output, update: Json) -> Output:
        """What the task returns, given its call's output and the guard's update."""
        turn, direct = self._turn, {tool.name for tool in self._tools if tool.return_direct}
        ends_the_run = bool(direct) and all(call.name in direct for call in turn.calls)
        answer = output if ends_the_run and isinstance(output, ToolMessage) else None
        is_sent_back = answer is not None and self._send_back_if_owed(answer)
        if ends_the_run and turn.debts and not is_sent_back:
            await turn.handle(self._task, Leave())
        if turn.guard.policy.enforcing and self._state.get("structured_response") is not None:
            update |= self._structured_answer_taken_back()
        if answer is None:
            return with_update(output, update)
        is_unbidden = {"debt", "review"} & note_in(self._latest.message).keys()
        if self._is_held or self._was_stopped or is_sent_back or is_unbidden:
            return self._going_on(answer, update)
        return with_update(await self._with_receipts(answer, update), update)

    def _send_back_if_owed(self, answer: ToolMessage) -> bool:
        """Whether a `return_direct` tool may not end the run, because a call is owed. Notes why."""
        debts = self._turn.debts
        if not (debts and may_send_back(self._task, self._messages)):
            return False
        count_as_sent_back(self._task, self._messages)
        models = [debt.text for debt in debts if not debt.call]
        news = [debts_text(models)] if models else []
        note_on(answer, self._turn.guard.policy.sha256, is_sent_back=True, news=news)
        return True

    def _structured_answer_taken_back(self) -> Json:
        """Errors to replace the receipts for a structured answer, if it may not end the run yet.

        The agent writes such a receipt itself, before any tool runs, and for none of its tools.
        """
        turn = self._turn
        is_early = self._was_stopped or turn.has_a_refusal
        if not (is_early or turn.debts or turn.unsaid(self._task, [self._report])):
            return {}
        why = ANSWER_TOO_EARLY if is_early else ANSWER_AFTERWARDS
        errors = [
            ToolMessage(why, id=receipt.id, name=receipt.name, tool_call_id=call_id, status="error")
            for call_id, receipt in self._latest.answers.items()
            if receipt.name not in turn.tools and receipt.status != "error"
        ]
        return {"messages": errors}

    def _going_on(self, answer: ToolMessage, update: Json) -> Output:
        """An agent stops after a turn of `return_direct` tools, even if one was not run.

        It goes by the name on each answer, and going straight to the model would skip other
        middleware's hooks. So the answer borrows the name of a tool that does not stop it.
        """
        borrowed = next((tool.name for tool in self._tools if not tool.return_direct), None)
        if borrowed is None:
            return with_update(answer, update, goto="model")
        return with_update(under_another_name(answer, borrowed), update)

    async def _with_receipts(self, answer: ToolMessage, update: Json) -> ToolMessage:
        """A `return_direct` tool's answer is the reply. A subagent's has its receipts already."""
        guard = self._turn.guard
        unsaid = visible_pointer(self._state).get("unsaid", {}) | take_unsaid(update)
        await pool_those_left_unsaid(guard, self._task, self._state)
        receipts = Receipts(self._task, self._messages, unsaid).take()
        lacking = "\n".join(t for t in receipts.values() if t not in answer.text.splitlines())
        answer = followed_by(answer, f"\n\n{lacking}") if lacking else answer
        if receipts:
            note_on(answer, guard.policy.sha256, receipts=[*receipts])
        if receipts and self._task.has_the_user:
            await self._turn.handle(self._task, Leave(said=receipts))
        return answer
