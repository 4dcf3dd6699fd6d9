"""Gives the guard its part in the conversation of a graph that the host has built.

There it has no hook around the model. It has `guard.messages` in the model's node, and the edges
`guard.condition` and `guard.route`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from langchain_core.tools import BaseTool
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph.message import push_message

from fpf_langgraph._adapter.conversation import Conversation
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.handover import check_reply
from fpf_langgraph._adapter.internals import keep_from_the_stream
from fpf_langgraph._adapter.messages import note_in
from fpf_langgraph._adapter.task import GraphTask, task_now
from fpf_langgraph._runtime.io import IO, SYNC, run_sync
from fpf_langgraph._runtime.state import Json

# In what a run's tasks share.
_ENDED_WITH, _HAS_CONDITION, _HAS_MESSAGES = "ended with", "has condition", "has messages"
_NO_CONDITION = (
    "the move {move} has a receipt or leaves a call owed, so the guard must see the model's final"
    ' reply: use add_conditional_edges("model", guard.condition), or else a GuardMiddleware'
)
_NO_MESSAGES = (
    "the move {move} has the guard speak in the conversation: in the node that calls the model,"
    " send it guard.messages(state), or else use a GuardMiddleware"
)


class Speaker:
    """For one guard, and the tools of its node."""

    def __init__(self, guard: Guard, tools: Mapping[str, BaseTool]) -> None:
        self._guard, self._tools = guard, tools

    async def _conversation(self, io: IO, state: Any) -> Conversation | None:
        return await Conversation.at(self._guard, io, state, lambda _: self._tools)

    async def speak(self, io: IO, state: Any) -> None:
        """End the model's node with the guard's own message, if it has one."""
        talk, task = await self._conversation(io, state), task_now(io)
        if not (talk and task) or task.internals.is_functional:
            return
        task.run.shared[_HAS_MESSAGES, task.agent] = True
        if _has_ended(task, self._guard.messages_of(state)):  # a plain edge has led back here
            task.internals.end_the_task({})
        own = await talk.own_turn()
        if own and own.message:
            push_message(own.message, state_key=None)  # LangGraph streams only what is returned
            task.internals.end_the_task(own.update | {self._guard.messages_key: [own.message]})
        elif own:
            removed = {message.id for message in own.update.get(self._guard.messages_key, ())}
            kept = [each.id for each in self._guard.messages_of(state) if each.id not in removed]
            task.run.shared[_ENDED_WITH, task.agent] = kept[-1]
            task.internals.end_the_task(own.update)
        elif talk.sends_back:  # the node's end shows a message that stands
            callbacks: Any = task.config["callbacks"]
            callbacks.add_tags([TAG_NOSTREAM])

    async def have_the_last_word(self, io: IO, state: Any) -> Json:
        """Send the model's final reply back, or let it stand with the receipts."""
        guard, talk, task = self._guard, await self._conversation(io, state), task_now(io)
        *earlier, reply = guard.messages_of(state)
        if not (talk and task and earlier and isinstance(reply, AIMessage)):
            return {guard.messages_key: []}
        if talk.sends_back:
            noted = talk.send_back(after=earlier[-1])
            return {guard.messages_key: [noted, RemoveMessage(str(reply.id))]}
        last = await talk.finish(reply, was_streamed=True)
        task.run.shared[_ENDED_WITH, task.agent] = reply.id
        return last.update | {guard.messages_key: [last.message]}

    def takes_the_reply(self, state: Any) -> bool:
        """Whether the model's message must come to the guard's node."""
        guard, messages = self._guard, self._guard.messages_of(state)
        reply, task = messages[-1], task_now(SYNC) if guard.policy.has_a_conversation else None
        if task:
            task.run.shared[_HAS_CONDITION, task.agent] = True
        if not isinstance(reply, AIMessage):
            return False
        if guard.policy.enforcing:
            check_reply(guard.policy, reply)
        if reply.tool_calls or (reply.invalid_tool_calls and guard.policy.enforcing):
            return True
        if task is None or "asks" in note_in(reply) or _has_ended(task, messages):
            return False
        talk = run_sync(self._conversation(SYNC, state))
        if talk and talk.sends_back:
            keep_from_the_stream(task.config["callbacks"], str(reply.id))
        return bool(talk and talk.has_the_last_word)

    def is_done(self, state: Any) -> bool:
        """Whether the run ends after the guard's node: it has its reply, or is stuck."""
        guard = self._guard
        task = task_now(SYNC) if guard.policy.has_a_conversation else None
        return bool(task and _has_ended(task, guard.messages_of(state))) or guard.is_stuck(state)


def _has_ended(task: GraphTask, messages: Sequence[AnyMessage]) -> bool:
    """Whether the guard has let the last message stand as this run's reply."""
    reply = task.run.shared.get((_ENDED_WITH, task.agent))
    return reply is not None and reply == messages[-1].id


def require_the_wiring(guard: Guard, task: GraphTask, tools: Sequence[str]) -> None:
    """The node makes no move whose rule it could not keep in this graph."""
    by_tool, shared = guard.policy.program.moves_by_tool, task.run.shared
    for move in () if task.is_resumed_here else (m for t in tools for m in by_tool.get(t, ())):
        if (move.tell_user or move.opens) and (_HAS_CONDITION, task.agent) not in shared:
            raise ValueError(_NO_CONDITION.format(move=move.id))
        speaks = move.confirm or move.opens or any(tier.background for tier in move.tiers)
        if speaks and (_HAS_MESSAGES, task.agent) not in shared:
            raise ValueError(_NO_MESSAGES.format(move=move.id))
