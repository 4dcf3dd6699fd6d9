"""Drafts a map from tools that already exist. Their names and descriptions stay text."""

import glob
import inspect
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

from fpf_core._analysis.destructive import destructive_word
from fpf_core._base.errors import printable
from fpf_core._base.json import cut
from fpf_core._files.loading import MAP_FORMAT

_BARE = re.compile(r"(?!(?i:true|false|null)\Z)[A-Za-z_][\w-]*", re.ASCII)
_IDENTIFIER = re.compile(r"[A-Za-z]\w*", re.ASCII)
_READS = re.compile(r"(?i:check|describe|fetch|find|get|inspect|look_?up|preview|read|show|view)")
_LONGEST_COMMENT = 90

_OPENING = f"""\
# A first draft. Tools were locked by how their names sound, so read both lists.
# After each change, run `fpf check` on this file.
fpf: {MAP_FORMAT}

# If your tools report failure as text, say so, and a failed call will give no evidence:
# failed_if: type(result) == string && result.startsWith("Error")
"""
_NO_LOCKS = """\
# No name sounds destructive. To make a tool wait for a person, move it here:
# transitions:
#   NAME:
#     tool: NAME
#     requires_human_authorization: true
"""


class Tool(NamedTuple):
    name: str
    description: str
    arguments: Sequence[str]


def tools_in(found: Any) -> Iterator[Tool]:
    """Raises `TypeError` for what is neither a tool nor something that holds tools."""
    if isinstance(found, BaseTool):
        yield Tool(found.name, found.description, list(found.args))
    elif inspect.isroutine(found):
        arguments = list(inspect.signature(found).parameters)
        yield Tool(found.__name__, inspect.getdoc(found) or "", arguments)
    else:
        for part in _parts_of(found):
            yield from tools_in(part)


def _parts_of(holder: Any) -> list[Any]:
    if isinstance(holder, list | tuple):
        # A bare dict is a provider's built-in tool, which runs there and never meets the guard.
        return [part for part in holder if not isinstance(part, dict)]
    if isinstance(holder, Mapping):
        return list(holder.values())
    if isinstance(holder, Pregel):
        return [node.bound for node in holder.nodes.values() if _is_tool_node(node.bound)]
    if _is_tool_node(holder):
        return list(holder.tools_by_name.values())
    if inspect.ismethod(get_tools := getattr(holder, "get_tools", None)):
        if inspect.iscoroutinefunction(get_tools):
            raise TypeError("its get_tools is async; name a list that holds what it returns")
        return list(get_tools())
    raise TypeError(f"this {type(holder).__name__} is not a tool, a function or a list of them")


def _is_tool_node(node: Any) -> bool:
    return isinstance(getattr(node, "tools_by_name", None), Mapping)


def draft(tools: Sequence[Tool]) -> str:
    by_name = {tool.name: tool for tool in tools}
    locked = [tool for tool in by_name.values() if destructive_word(tool.name)]
    free = [tool for tool in by_name.values() if not destructive_word(tool.name)]
    lookups = {tool.name: lookup for tool in locked if (lookup := _lookup_for(tool, free))}
    lines = [_OPENING, "# Allowed at any time. A tool that this map does not name is refused."]
    lines.append("free_tools:" if free else "free_tools: []")
    lines += [f"  - {_text(glob.escape(tool.name))}  # {_summary(tool)}" for tool in free]
    if lookups:
        lines += [
            "",
            "# To make the agent look before it acts, uncomment this and required_evidence.",
        ]
        lines.append("# evidence:")
        for lookup in dict.fromkeys(lookups.values()):
            lines.append(f"#   {lookup.evidence}:")
            lines.append(f"#     sources: {{tool: {_text(lookup.tool)}, key: {lookup.key}}}")
    lines += ["", "transitions:" if locked else _NO_LOCKS]
    for tool in locked:
        lines += _transition(tool, lookups.get(tool.name))
    return "\n".join(lines).rstrip() + "\n"


class _Lookup(NamedTuple):
    """A tool that reads, and takes the same argument as a locked one."""

    evidence: str
    tool: str
    key: str


def _lookup_for(locked: Tool, free: Sequence[Tool]) -> _Lookup | None:
    for argument in filter(_IDENTIFIER.fullmatch, locked.arguments):
        for tool in free:
            if argument in tool.arguments and _READS.match(tool.name):
                return _Lookup(f"{argument}_seen", tool.name, f"args.{argument}")
    return None


def _transition(tool: Tool, lookup: _Lookup | None) -> Iterator[str]:
    yield f"  # {_summary(tool)}"
    yield f"  {_text(tool.name)}:"
    yield f"    tool: {_text(tool.name)}"
    if lookup:
        yield f"    # required_evidence: {{{lookup.evidence}: {lookup.key}}}"
    yield f'    requires_human_authorization: true  # its name says "{destructive_word(tool.name)}"'
    yield ""


def _summary(tool: Tool) -> str:
    first_line = next(iter(tool.description.strip().splitlines()), "")
    return printable(cut(f"({', '.join(tool.arguments)}) {first_line}", _LONGEST_COMMENT)).rstrip()


def _text(name: str) -> str:
    return name if _BARE.fullmatch(name) else json.dumps(name, ensure_ascii=not name.isprintable())
