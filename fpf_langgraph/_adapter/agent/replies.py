"""Asks an agent's model until it gives a reply that may stand, and adds the guard's last word."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from langchain.agents.middleware import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from fpf_langgraph._adapter.conversation import Conversation
from fpf_langgraph._adapter.messages import (
    exchange_in,
    find_latest_turn,
    note_in,
)
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.state import Json

ModelHandler = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]


async def ask_until_nothing_is_owed(
    talk: Conversation, request: ModelRequest[Any], ask: ModelHandler
) -> Any:
    """A reply that may be sent back is not streamed. The node's end shows one that stands."""
    callbacks: Any = get_config()["callbacks"]
    noted: list[AnyMessage] = []
    while True:
        is_muted = talk.sends_back
        callbacks.add_tags([TAG_NOSTREAM] * is_muted)
        try:
            response = await ask(request)
        finally:
            callbacks.remove_tags([TAG_NOSTREAM] * is_muted)
        reply = _final_reply(response)
        if not (reply and is_muted):
            return await ending(talk, response, was_streamed=not is_muted, noted=noted)
        noted = [talk.send_back(after=(noted or request.state["messages"])[-1])]
        exchange = exchange_in(note_in(noted[0])["sent_back"][-1])
        request = request.override(messages=[*request.messages, *exchange])


def _final_reply(response: ModelResponse[Any]) -> AIMessage | None:
    """The model's message, unless it has a call that is yet to run."""
    turn = find_latest_turn(response.result)  # type: ignore[arg-type]
    is_retried = turn and turn.answers and response.structured_response is None
    return None if turn is None or turn.unanswered() or is_retried else turn.message


async def ending(
    talk: Conversation | None,
    response: ModelResponse[Any],
    *,
    was_streamed: bool,
    noted: Sequence[AnyMessage] = (),
) -> Any:
    """The response with the guard's last word, if it is the final one."""
    reply, update = _final_reply(response), {"messages": [*noted]} if noted else {}
    if talk and reply:
        is_text = response.structured_response is None
        last = await talk.finish(reply if is_text else None, was_streamed=was_streamed)
        kept = [each for each in response.result if not (is_text and each is reply)]
        response = replace(response, result=[*kept, *filter(None, [last.message])])
        update |= last.update
    return ExtendedModelResponse(response, Command(update=update)) if update else response


def responding(messages: list[Any], update: Json) -> ExtendedModelResponse[Any]:
    return ExtendedModelResponse(ModelResponse(messages), Command(update=update))


def starting_over(io: IO, messages: Sequence[AnyMessage]) -> ExtendedModelResponse[Any]:
    """Replace the thread's messages with these, and come back to the model through every hook."""
    run = GraphTask(get_config(), io).run
    run.has_lost, run.has_taken_over = False, True
    update = {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *messages], "jump_to": "model"}
    return responding([], update)


def tools_at_hand(request: ModelRequest[Any], task: GraphTask) -> dict[str, BaseTool]:
    offered = {tool.name: tool for tool in request.tools if isinstance(tool, BaseTool)}
    return task.internals.tools_of_the_agent() | offered


def keeping(tools: Sequence[BaseTool], request: ModelRequest[Any]) -> ModelRequest[Any]:
    """A tool selector goes by the user's question, and cannot know what the map needs."""
    return _KeepingRequest(
        kept=tools, **{f.name: getattr(request, f.name) for f in fields(ModelRequest)}
    )


@dataclass(init=False)
class _KeepingRequest(ModelRequest[Any]):
    """A request that still offers some tools after `override(tools=...)`, unless it offers none."""

    kept: Sequence[BaseTool] = field(default=(), repr=False)

    def __init__(self, *, kept: Sequence[BaseTool], tools: list[Any], **others: Any) -> None:
        names = {tool.name for tool in tools if isinstance(tool, BaseTool)}
        lost = [tool for tool in kept if tool.name not in names] if names else []
        super().__init__(tools=[*tools, *lost], **others)
        vars(self)["kept"] = kept
