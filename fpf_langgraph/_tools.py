"""The last check, inside every other middleware: what runs is what was judged, and it runs once."""

import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest

from fpf_langgraph._arguments import Signature
from fpf_langgraph._io import SYNC, run_sync

# Runs a call on a tool. It gives the output, and the value that the tool's own code returned.
Run = Callable[[Any], Awaitable[tuple[Any, Any]]]
Gate = Callable[[BaseTool, Any, Run], Awaitable[Any]]

_returned: ContextVar[list[Any]] = ContextVar("returned")


class KnownTool:
    """What is worth working out once about a tool."""

    def __init__(self, tool: BaseTool) -> None:
        self.tool = tool

        @wraps(tool._run)
        def run(*args: Any, **kwargs: Any) -> Any:
            return _noted(tool._run(*args, **kwargs))

        @wraps(tool._arun)
        async def arun(*args: Any, **kwargs: Any) -> Any:
            return _noted(await tool._arun(*args, **kwargs))

        # LangChain reads these signatures on every call, which is quick once they are spelled out.
        self._spies: dict[str, Any] = {"_run": run, "_arun": arun}
        for name, spy in self._spies.items():
            spy.__signature__ = inspect.signature(getattr(tool, name))

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.tool)

    def behind(self, gate: Gate) -> BaseTool:
        """A copy that other middleware cannot tell from the tool, but that goes through `gate`."""
        spied = self.tool.model_copy(update=self._spies)

        async def through_gate(call: Any, invoke: Callable[[Any], Awaitable[Any]]) -> Any:
            async def run(admitted: Any) -> tuple[Any, Any]:
                values: list[Any] = []
                token = _returned.set(values)
                try:
                    output = await invoke(admitted)
                finally:
                    _returned.reset(token)
                returned = values[-1] if values else None
                paired = spied.response_format == "content_and_artifact"
                return output, returned[0] if paired and returned else returned

            return await gate(self.tool, call, run)

        def invoke(call: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
            return run_sync(
                through_gate(call, lambda ok: SYNC.call(spied.invoke, ok, config, **kwargs))
            )

        async def ainvoke(call: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
            return await through_gate(call, lambda ok: spied.ainvoke(ok, config, **kwargs))

        return self.tool.model_copy(update={"invoke": invoke, "ainvoke": ainvoke})


def _noted(value: Any) -> Any:
    _returned.get([]).append(value)
    return value


class Toolbox:
    """Remembers the latest tool seen under each name, since tools can be made at run time."""

    def __init__(self) -> None:
        self._known: dict[str, KnownTool] = {}

    def __getitem__(self, tool: BaseTool) -> KnownTool:
        known = self._known.get(tool.name)
        if known is None or known.tool is not tool:
            known = self._known[tool.name] = KnownTool(tool)
        return known


@dataclass
class GatedRequest(ToolCallRequest):
    """A request whose tool is behind the gate, even after `override(tool=...)`."""

    put_behind_gate: Callable[[BaseTool], BaseTool] = field(repr=False, kw_only=True)
    gated_tool: BaseTool | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        self.tool = self.tool

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "tool" and hasattr(self, "put_behind_gate"):
            if value is not None and value is not self.gated_tool:
                value = self.put_behind_gate(value)
            object.__setattr__(self, "gated_tool", value)
        object.__setattr__(self, name, value)
