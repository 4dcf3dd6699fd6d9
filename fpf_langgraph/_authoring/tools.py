"""Finds the tools in whatever a user's module holds."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from langchain_core.tools import BaseTool, StructuredTool
from langgraph.pregel import Pregel
from pydantic import PydanticUserError

from fpf_langgraph._adapter.move_tool import is_generated
from fpf_langgraph._adapter.schemas import argument_schema, only_reads


class Tool(NamedTuple):
    name: str
    description: str
    schema: Mapping[str, Any]  # of its arguments
    only_reads: bool | None = None  # if its MCP server says

    @property
    def arguments(self) -> list[str]:
        return list(self.schema.get("properties", ()))


def tools_in(found: Any) -> Iterator[Tool]:
    """Raises `TypeError` for what is neither a tool nor something that holds tools."""
    if isinstance(found, BaseTool):
        yield Tool(found.name, found.description, argument_schema(found), only_reads(found))
    elif inspect.isroutine(found):
        yield Tool(found.__name__, inspect.getdoc(found) or "", _schema_of(found))
    else:
        for part in _parts_of(found):
            yield from tools_in(part)


def _schema_of(function: Any) -> Mapping[str, Any]:
    try:
        return argument_schema(StructuredTool.from_function(function, description="."))
    except (NameError, PydanticUserError):  # its annotations cannot be read, but its names can
        return {"properties": {name: {} for name in inspect.signature(function).parameters}}


def _parts_of(holder: Any) -> list[Any]:
    if isinstance(holder, list | tuple):
        # A bare dict is a provider's built-in tool, which runs there and never meets the guard.
        return [part for part in holder if not isinstance(part, dict)]
    if isinstance(holder, Mapping):
        return list(holder.values())
    if isinstance(holder, Pregel):
        return [node.bound for node in holder.nodes.values() if _is_tool_node(node.bound)]
    if _is_tool_node(holder):
        return [tool for tool in holder.tools_by_name.values() if not is_generated(tool)]
    get_tools = getattr(holder, "get_tools", None)
    if inspect.ismethod(get_tools):
        if inspect.iscoroutinefunction(get_tools):
            raise TypeError("its get_tools is async; name a list that holds what it returns")
        return list(get_tools())
    raise TypeError(f"this {type(holder).__name__} is not a tool, a function or a list of them")


def _is_tool_node(node: Any) -> bool:
    return isinstance(getattr(node, "tools_by_name", None), Mapping)
