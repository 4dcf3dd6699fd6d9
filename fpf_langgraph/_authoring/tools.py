"""Finds the tools in whatever a user's project holds: a list, an agent or an MCP configuration."""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, ValuesView
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langgraph.pregel import Pregel
from pydantic import PydanticUserError
from pydantic.alias_generators import to_camel

from fpf_core._seam.authoring import Tool, destructive_word
from fpf_langgraph._adapter.arguments import argument_schema
from fpf_langgraph._adapter.toolbox import is_generated

_LOADER_NAME = re.compile(
    r"load|(\w+_)?tools|(get|load|build|make|create)_(\w+_)?(agent|graph|toolkit|adapter|client)"
)
_LOADER_TYPE = re.compile(r"Tool|Graph|Pregel|MCP|Callable")
_SERVER_LISTS = ("mcpServers", "servers")  # the second is VS Code's


def tools_in(found: Any) -> list[Tool]:
    """The tools that it is, holds or serves. Raises `TypeError` if it is no such thing."""
    return asyncio.run(_tools_in(found))


def gives_tools(function: Callable[..., Any]) -> bool:
    """Whether a function is to be called for its tools, or is one. Raises `TypeError` in doubt.

    A wrong guess would run a tool, so one with a docstring, as every tool has, must show the signs.
    """
    signature = inspect.signature(function)
    try:
        signature.bind()
    except TypeError:
        if _LOADER_NAME.fullmatch(function.__name__):
            raise TypeError("it takes arguments; name a function that needs none") from None
        return False
    returns = inspect.formatannotation(signature.return_annotation).strip("'")
    if destructive_word(function.__name__) or returns in ("str", "int", "float", "bool", "None"):
        return False
    if _LOADER_NAME.fullmatch(function.__name__) or _LOADER_TYPE.search(returns):
        return True
    if function.__doc__:
        raise TypeError(
            "it could be a tool, or give tools; add () to its name to call it, or put it in a list"
        )
    return True


async def _tools_in(found: Any) -> list[Tool]:
    if isinstance(found, BaseTool):
        return [Tool(found.name, found.description, argument_schema(found), _hints_of(found))]
    if inspect.isroutine(found):
        return [Tool(found.__name__, inspect.getdoc(found) or "", _schema_of(found))]
    if inspect.isawaitable(found):
        return await _tools_in(await found)
    if isinstance(found, AsyncIterator):
        found = [part async for part in found]
    parts = _parts_of(found)
    if parts is not None:
        return [tool for part in parts for tool in await _tools_in(part)]
    if isinstance(found, AbstractAsyncContextManager):
        async with found as entered:
            if entered is not found:
                return await _tools_in(entered)
    elif isinstance(found, AbstractContextManager):
        with found as entered:
            if entered is not found:
                return await _tools_in(entered)
    raise TypeError(f"this {type(found).__name__} is not a tool, a function or a list of them")


def _parts_of(holder: Any) -> list[Any] | None:
    if isinstance(holder, list | tuple | ValuesView | Iterator):
        # A bare dict is a provider's built-in tool, which runs there and never meets the guard.
        return [part for part in holder if not isinstance(part, dict)]
    if isinstance(holder, Mapping):
        servers = servers_in(holder)
        return [_of_every_server(servers)] if servers else list(holder.values())
    if isinstance(holder, Pregel):
        return [node.bound for node in holder.nodes.values() if _is_tool_node(node.bound)]
    if _is_tool_node(holder):
        return [tool for tool in holder.tools_by_name.values() if not is_generated(tool)]
    packages = {kind.__module__.partition(".")[0] for kind in type(holder).__mro__}
    if packages & {"mcp", "fastmcp"}:  # a server, a client, a transport or a configuration
        return [_adapted(holder)]
    listing = getattr(holder, "get_tools", None) or getattr(holder, "list_tools", None)
    return [listing()] if inspect.ismethod(listing) else None


def servers_in(configuration: Mapping[str, Any]) -> Mapping[str, Any] | None:
    servers = next((configuration[k] for k in _SERVER_LISTS if k in configuration), configuration)
    are_servers = isinstance(servers, Mapping) and all(
        isinstance(server, Mapping) and ("command" in server or "url" in server)
        for server in servers.values()
    )
    return servers if are_servers else None


async def _of_every_server(servers: Mapping[str, Any]) -> Any:
    """Of several, the adapter skips one that does not answer, so each is first tried alone."""
    enabled = {name: server for name, server in servers.items() if not server.get("disabled")}
    for name, server in enabled.items() if len(enabled) > 1 else ():
        try:
            await _tools_in(_adapted({"mcpServers": {name: server}}))
        except Exception as error:
            raise TypeError(f"the server {name!r} gives no tools: {error}") from error
    return _adapted({"mcpServers": enabled}) if enabled else []


def _adapted(target: Any) -> Any:
    """Through LangChain's adapter, so that the tools have the names that the agent will see."""
    try:
        from langchain.mcp import MCPAdapter
    except ImportError:
        raise TypeError("reading an MCP server needs: pip install 'langchain[mcp]'") from None
    return MCPAdapter(target)


def _is_tool_node(node: Any) -> bool:
    return isinstance(getattr(node, "tools_by_name", None), Mapping)


def _schema_of(function: Any) -> Mapping[str, Any]:
    try:
        return argument_schema(StructuredTool.from_function(function, description="."))
    except (NameError, PydanticUserError):  # its annotations cannot be read, but its names can
        return {"properties": {name: {} for name in inspect.signature(function).parameters}}


def _hints_of(tool: BaseTool) -> dict[str, Any] | None:
    """None if nothing shows that it is an MCP tool."""
    metadata = tool.metadata or {}
    # langchain.mcp nests the annotations, and langchain-mcp-adapters does not.
    nested = metadata.get("mcp")
    given = nested.get("tool", {}).get("annotations", {}) if isinstance(nested, dict) else metadata
    hints = {to_camel(name) if "_" in name else name: value for name, value in given.items()}
    hints = {name: value for name, value in hints.items() if name.endswith("Hint")}
    return hints if hints or nested is not None else None
