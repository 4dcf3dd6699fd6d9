"""What a middleware can learn of the agent that it is being built into.

LangChain tells a middleware neither the agent's tools nor its other middleware. But `create_agent`
reads each middleware's attributes, and at that moment its own arguments are on the stack.
"""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode


class AgentParts(NamedTuple):
    middleware: Sequence[Any]
    given_tools: Sequence[Any]

    @property
    def tools(self) -> dict[str, BaseTool]:
        """All that its tool node will have, by name."""
        return ToolNode(self._runnable_tools()).tools_by_name

    @property
    def tool_names(self) -> list[str]:
        """The same names, without the cost of making tools of functions."""
        tools = self._runnable_tools()
        return [getattr(tool, "name", None) or getattr(tool, "__name__", "") for tool in tools]

    def tool_wrappers_after(self, middleware: object) -> list[Any]:
        def wraps(kind: type[Any]) -> bool:
            hooks = ("wrap_tool_call", "awrap_tool_call")
            return any(getattr(kind, hook) is not getattr(AgentMiddleware, hook) for hook in hooks)

        after = self.middleware[self.middleware.index(middleware) + 1 :]
        return [each for each in after if wraps(type(each))]

    def _runnable_tools(self) -> list[Any]:
        added = [tool for each in self.middleware for tool in getattr(each, "tools", ())]
        return [*added, *(tool for tool in self.given_tools if not isinstance(tool, dict))]


def agent_being_built() -> AgentParts | None:
    """Call this from a property. It gives None unless `create_agent` is what reads the property."""
    frame = inspect.currentframe()
    for _ in range(2):  # this function, and the property
        frame = frame and frame.f_back
    while frame and frame.f_globals.get("__name__") == create_agent.__module__:
        if frame.f_code.co_name == create_agent.__name__:
            return AgentParts(frame.f_locals["middleware"], frame.f_locals["tools"] or ())
        frame = frame.f_back
    return None
