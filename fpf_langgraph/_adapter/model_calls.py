"""Where `create_agent` would cut a model off from the guard: its answers, or its move tool."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import BaseTool

from fpf_langgraph._adapter.history import ModelTurn, with_every_call_answered
from fpf_langgraph._runtime.notes import STOP_AFTER_TURNS
from fpf_langgraph._runtime.wording import ANSWER_TOO_EARLY, STOPPED

ModelHandler = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]


@dataclass(init=False)
class _KeepingRequest(ModelRequest[Any]):
    """A request that still offers some tools after `override(tools=...)`, unless it offers none."""

    kept: Sequence[BaseTool] = field(default=(), repr=False)

    def __init__(self, *, kept: Sequence[BaseTool], tools: list[Any], **others: Any) -> None:
        names = {tool.name for tool in tools if isinstance(tool, BaseTool)}
        lost = [tool for tool in kept if tool.name not in names] if names else []
        super().__init__(tools=[*tools, *lost], **others)
        vars(self)["kept"] = kept


def keeping(tools: Sequence[BaseTool], request: ModelRequest[Any]) -> ModelRequest[Any]:
    """A tool selector goes by the user's question, and cannot know that the map needs a move."""
    if not tools:
        return request
    return _KeepingRequest(
        kept=tools, **{f.name: getattr(request, f.name) for f in fields(ModelRequest)}
    )


async def ask_until_readable(request: ModelRequest[Any], ask: ModelHandler) -> ModelResponse[Any]:
    """An agent takes a reply whose only calls are broken JSON for a final answer."""
    exchange: list[Any] = []
    for _ in range(STOP_AFTER_TURNS):
        response = await ask(request)
        reply = response.result[-1] if response.result else None
        if not isinstance(reply, AIMessage) or reply.tool_calls or not reply.invalid_tool_calls:
            return replace(response, result=[*exchange, *response.result]) if exchange else response
        answered = with_every_call_answered([reply])
        exchange += [*response.result[:-1], *answered]
        request = request.override(messages=[*request.messages, *answered])
    return ModelResponse([*exchange, AIMessage(STOPPED)])


def structured_answers_taken_back(latest: ModelTurn, tools: set[str]) -> list[AnyMessage]:
    """Errors to replace the receipts for a structured answer, which would end the agent's run.

    The agent writes such a receipt itself, before any tool runs, and for none of its `tools`.
    """
    return [
        ToolMessage(
            ANSWER_TOO_EARLY, id=receipt.id, name=receipt.name, tool_call_id=call_id, status="error"
        )
        for call_id, receipt in latest.answers.items()
        if receipt.name not in tools and receipt.status != "error"
    ]
