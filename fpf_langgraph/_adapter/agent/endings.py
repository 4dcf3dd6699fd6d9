"""Where a tool task would end an agent's run: at a `return_direct` tool, or a structured answer.

Neither may end it beside a call that was not made, or while one is owed.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from fpf_langgraph._adapter.channel import take_unsaid
from fpf_langgraph._adapter.conversation import count_as_sent_back, may_send_back
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import ModelTurn, followed_by, note_on, under_another_name
from fpf_langgraph._adapter.receipts import Receipts
from fpf_langgraph._adapter.results import Output
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime.state import Json
from fpf_langgraph._runtime.wording import debts_text


def ends_the_run(turn: GuardedTurn, tools: Sequence[BaseTool]) -> bool:
    direct = {tool.name for tool in tools if tool.return_direct}
    return bool(direct) and all(call.name in direct for call in turn.calls)


def is_sent_back(
    turn: GuardedTurn, task: GraphTask, state: Any, output: Output, tools: Sequence[BaseTool]
) -> bool:
    """Whether a `return_direct` tool may not end the run, because a call is owed. Notes why."""
    debts = turn.debts if isinstance(output, ToolMessage) and ends_the_run(turn, tools) else ()
    messages = turn.guard.messages_of(state)
    if not (debts and may_send_back(task, messages)):
        return False
    count_as_sent_back(task, messages)
    assert isinstance(output, ToolMessage)
    models = [debt.text for debt in debts if not debt.call]
    news = [debts_text(models)] if models else []
    note_on(output, turn.guard.policy.sha256, is_sent_back=True, news=news)
    return True


def going_on(answer: ToolMessage, update: Json, tools: Sequence[BaseTool]) -> Output:
    """An agent stops after a turn of `return_direct` tools, even if one was refused or held back.

    It goes by the name on each answer, and going straight to the model would skip other
    middleware's hooks. So the answer borrows the name of a tool that does not stop it.
    """
    borrowed = next((tool.name for tool in tools if not tool.return_direct), None)
    if borrowed is None:
        return with_update(answer, Command(update=update, goto="model"))
    return with_update(under_another_name(answer, borrowed), Command(update=update))


def with_receipts(
    answer: ToolMessage, update: Json, guard: Guard, task: GraphTask, state: Any
) -> ToolMessage:
    """A `return_direct` tool's answer is the reply. That of a subagent has its receipts already."""
    unsaid = guard.pointer_in(state).get("unsaid", {}) | take_unsaid(update)
    receipts = Receipts(task, guard.messages_of(state), unsaid).take()
    lacking = "\n".join(text for text in receipts.values() if text not in answer.text.splitlines())
    answer = followed_by(answer, f"\n\n{lacking}") if lacking else answer
    if receipts:
        note_on(answer, guard.policy.sha256, receipts=[*receipts])
    return answer


def structured_answers_taken_back(latest: ModelTurn, tools: set[str], why: str) -> Json:
    """Errors to replace the receipts for a structured answer, which would end the agent's run.

    The agent writes such a receipt itself, before any tool runs, and for none of its `tools`.
    """
    errors = [
        ToolMessage(why, id=receipt.id, name=receipt.name, tool_call_id=call_id, status="error")
        for call_id, receipt in latest.answers.items()
        if receipt.name not in tools and receipt.status != "error"
    ]
    return {"messages": errors}


def with_update(output: Output, guards: Command[Any]) -> Output:
    """Other middleware expects one message or one command, so give a list only if it must be."""
    assert isinstance(guards.update, dict)
    if isinstance(output, ToolMessage):
        messages = [output, *guards.update.get("messages", ())]
        return replace(guards, update=guards.update | {"messages": messages})
    can_merge = "messages" not in guards.update
    if (
        can_merge
        and isinstance(output, Command)
        and not output.graph
        and isinstance(output.update, dict)
    ):
        return replace(output, update=output.update | guards.update)
    return [*output, guards] if isinstance(output, list) else [output, guards]
