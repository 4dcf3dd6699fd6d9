"""The last check, inside every other middleware: what runs is what was judged, and it runs once."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial, update_wrapper
from operator import is_
from typing import Any, NoReturn, get_type_hints

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from langgraph.prebuilt.tool_node import ToolCallRequest

from fpf_langgraph._adapter.arguments import Signature
from fpf_langgraph._runtime.io import awaitable, run_sync

# Runs a call with a config. It gives the output, and the value that the tool's own code returned or
# the `ToolException` that LangChain has made the output of.
Run = Callable[[Any, Any], Awaitable[tuple[Any, Any]]]
Gate = Callable[[BaseTool, Any, Any, Run], Coroutine[Any, Any, Any]]

_returned: ContextVar[list[Any]] = ContextVar("returned")


class KnownTool:
    """What is worth working out once about a tool."""

    def __init__(self, tool: BaseTool, map_format: int) -> None:
        self.tool, self.fields, self._map_format = tool, dict(vars(tool)), map_format

        def run(*args: Any, **kwargs: Any) -> Any:
            try:
                return _noted(tool._run(*args, **kwargs))
            except ToolException as error:
                _noted(error)
                raise

        async def arun(*args: Any, **kwargs: Any) -> Any:
            try:
                return _noted(await tool._arun(*args, **kwargs))
            except ToolException as error:
                _noted(error)
                raise

        spies = {"_run": _passing_for(tool._run, run), "_arun": _passing_for(tool._arun, arun)}
        self._spied = tool.model_copy(update=spies)
        for way_in in ("invoke", "ainvoke"):  # middleware may have copied a tool with its gate
            if getattr(vars(tool).get(way_in), "__module__", None) == __name__:
                del vars(self._spied)[way_in]

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.tool, self._map_format)

    def behind(self, gate: Gate) -> BaseTool:
        """A copy that other middleware cannot tell from the tool, but that goes through `gate`."""

        def invoke(call: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
            run = partial(self._run, awaitable(self._spied.invoke), kwargs)
            return run_sync(gate(self.tool, call, config, run))

        async def ainvoke(call: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
            run = partial(self._run, self._spied.ainvoke, kwargs)
            return await gate(self.tool, call, config, run)

        gated = copy(self.tool)
        vars(gated).update(invoke=invoke, ainvoke=ainvoke)
        return gated

    async def _run(
        self, invoke: Callable[..., Awaitable[Any]], kwargs: Any, call: Any, config: Any
    ) -> tuple[Any, Any]:
        values: list[Any] = []
        token = _returned.set(values)
        try:
            output = await invoke(call, config, **kwargs)
        finally:
            _returned.reset(token)
        returned = values[-1] if values else None
        paired = self.tool.response_format == "content_and_artifact"
        return output, returned[0] if paired and isinstance(returned, tuple | list) else returned


def still_has(tool: BaseTool, fields: dict[str, Any]) -> bool:
    """False once one of these fields of the tool has been set to something else."""
    return all(map(is_, map(vars(tool).get, fields), fields.values()))


def only_to_show(tool: BaseTool, why: str) -> BaseTool:
    """A copy that a model can be bound to, and that raises if anything but a guard runs it."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(why)

    shown = copy(tool)
    vars(shown).update(invoke=refuse, ainvoke=refuse)
    return shown


def _passing_for(method: Callable[..., Any], spy: Any) -> Any:
    # LangChain works both of these out on every call, which is quick once they are spelled out.
    update_wrapper(spy, method).__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    with suppress(NameError):
        hints = get_type_hints(method)
        spy.__annotations__ = {name: hint for name, hint in hints.items() if hint is RunnableConfig}
    return spy


def _noted(value: Any) -> Any:
    _returned.get([]).append(value)
    return value


class Toolbox:
    """Remembers the latest tool seen under each name, since tools can be made at run time."""

    def __init__(self, map_format: int) -> None:
        self._map_format = map_format
        self._known: dict[str, KnownTool] = {}

    def __getitem__(self, tool: BaseTool) -> KnownTool:
        known = self._known.get(tool.name)
        if known is None or known.tool is not tool or not still_has(tool, known.fields):
            known = self._known[tool.name] = KnownTool(tool, self._map_format)
        return known


@dataclass
class GatedRequest(ToolCallRequest):
    """A request whose tool is behind the gate, even after `override(tool=...)`."""

    put_behind_gate: Callable[[BaseTool], BaseTool] = field(repr=False, kw_only=True)
    gated_tool: BaseTool | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.tool is not None and self.tool is not self.gated_tool:
            gated = self.put_behind_gate(self.tool)
            vars(self).update(tool=gated, gated_tool=gated)

    def __setattr__(self, name: str, value: Any) -> None:
        reassigned = name == "tool" and name in vars(self)
        vars(self)[name] = value
        if reassigned:
            self.__post_init__()
