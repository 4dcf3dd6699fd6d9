"""Finds the agents that a tool leads to, since a guard sees none of an unguarded agent's calls.

It looks at what the tool's code refers to, and runs none of it. So it cannot find an agent that is
built when the tool is called, or that runs on a server.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from inspect import getattr_static
from itertools import islice
from types import FunctionType, MethodType
from typing import Any

from langchain_core.runnables import RunnableBinding, RunnableLambda, RunnableSequence
from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode

from fpf_langgraph._adapter.channel import KEY

Graph = CompiledStateGraph[Any, Any, Any, Any]

_MOST_OBJECTS = 300  # that are looked at for one tool
_MOST_ITEMS = 50  # of one collection


def graphs_behind(start: object) -> Iterator[Graph]:
    """The graphs that a tool or a runnable refers to, and their subgraphs."""
    queue, seen = deque([start]), {id(start): start}
    while queue:
        found = queue.popleft()
        if isinstance(found, CompiledStateGraph):
            yield found
        for each in _held_by(found):
            if id(each) not in seen and len(seen) < _MOST_OBJECTS:
                seen[id(each)] = each
                queue.append(each)


def is_guarded(graph: Graph) -> bool:
    return KEY in graph.channels


def unguarded_tools(graph: Graph) -> list[str]:
    """The names of the tools that a graph's own nodes run, if it has no guard."""
    nodes = () if is_guarded(graph) else _nodes_of(graph)
    return [name for node in nodes if isinstance(node, ToolNode) for name in node.tools_by_name]


def _nodes_of(graph: Graph) -> list[object]:
    return [node.runnable for node in graph.builder.nodes.values()]


def _held_by(holder: object) -> Iterable[object]:
    match holder:
        case CompiledStateGraph():
            return [node for node in _nodes_of(holder) if isinstance(node, CompiledStateGraph)]
        case BaseTool():
            return _code_of(holder)
        case RunnableBinding():
            return [holder.bound]
        case RunnableSequence():
            return holder.steps
        case RunnableLambda():
            return [getattr(holder, "func", None), getattr(holder, "afunc", None)]
        case partial():
            return [holder.func, *holder.args, *holder.keywords.values()]
        case MethodType():
            return [holder.__func__, *_attributes_used_by(holder)]
        case FunctionType():
            return _referred_to_by(holder)
        case dict() | list() | tuple():
            items = holder.values() if isinstance(holder, dict) else holder
            with suppress(RuntimeError):  # another thread has changed it
                return list(islice(items, _MOST_ITEMS))
    return ()


def _code_of(tool: BaseTool) -> list[object]:
    functions = [getattr(tool, "func", None), getattr(tool, "coroutine", None)]
    return functions if any(functions) else [tool._run, tool._arun]


def _attributes_used_by(method: MethodType) -> Iterator[object]:
    """Only those that it names: its object may also hold an agent that it never runs."""
    owner, function = method.__self__, method.__func__
    for name in function.__code__.co_names if isinstance(function, FunctionType) else ():
        found = getattr_static(owner, name, None)
        yield MethodType(found, owner) if isinstance(found, FunctionType) else found


def _referred_to_by(function: FunctionType) -> Iterator[object]:
    """Its closure and its globals, apart from other modules' functions: those are libraries."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            yield cell.cell_contents
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if not isinstance(value, FunctionType) or value.__module__ == function.__module__:
            yield value
