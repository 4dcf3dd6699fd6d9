"""`create_react_agent` sends its tool node one task for each call, and `GuardNode` takes turns.

So the task of the first call plays the whole turn, and the others do nothing.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode

from fpf_langgraph._adapter.channel import KEY
from fpf_langgraph._adapter.history import ModelTurn
from fpf_langgraph._runtime.io import ASYNC, IO, awaitable


def is_one_call(given: Any) -> bool:
    """Whether this is a `ToolCallWithContext`, and not a graph's state."""
    return isinstance(given, dict) and KEY not in given and {"tool_call", "state"} <= given.keys()


def is_first(given: Any, latest: ModelTurn, config: RunnableConfig) -> bool:
    waiting = list(latest.unanswered().values())
    if waiting.count(given["tool_call"]) > 1:  # only their tasks' order tells these apart
        return bool(config["metadata"]["langgraph_path"][1] == 0)
    return given["tool_call"] in waiting[:1]


async def whole_state(io: IO, config: RunnableConfig) -> Any:
    """The state that came with the call lacks the guard's keys. `ToolNode` can read them all."""
    invoke: Callable[..., Awaitable[Any]]
    invoke = _READER.ainvoke if io is ASYNC else awaitable(_READER.invoke)
    output = await invoke([{"name": "", "args": {}, "id": "", "type": "tool_call"}], config)
    return output["messages"][0].artifact


def _with_the_state(request: ToolCallRequest, run: object) -> ToolMessage:
    return ToolMessage("", tool_call_id="", artifact=request.state)


_READER = ToolNode([], wrap_tool_call=_with_the_state)
