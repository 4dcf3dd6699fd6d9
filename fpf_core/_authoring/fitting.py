"""What `fpf check --tools` finds: where a map and an agent's real tools do not fit."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from fpf_core._analysis.arguments import misread_arguments
from fpf_core._analysis.destructive import destructive_word, is_clearly_a_read
from fpf_core._analysis.findings import Finding
from fpf_core._base.errors import KeyPath, nearest
from fpf_core._engine.semantic_map import SemanticMap


class Tool(NamedTuple):
    name: str
    description: str
    schema: Mapping[str, Any]  # of its arguments
    hints: Mapping[str, Any] | None = None  # an MCP tool's annotations, as its server gave them

    @property
    def arguments(self) -> list[str]:
        return list(self.schema.get("properties", ()))

    @property
    def only_reads(self) -> bool | None:
        """By the MCP specification, a tool writes unless its server says otherwise."""
        return None if self.hints is None else self.hints.get("readOnlyHint") is True


def misfits(rules: SemanticMap, tools: Sequence[Tool]) -> Iterator[Finding]:
    by_name = {tool.name: tool for tool in tools}
    yield from misread_arguments(rules, {name: tool.schema for name, tool in by_name.items()})
    places: dict[str, KeyPath] = {}
    for path, name in rules._named_tools():
        places.setdefault(name, path)
        if name not in by_name:
            meant = nearest(name, by_name)
            fix = (
                f"did you mean {meant!r}?" if meant else "give the agent the tool, or drop it here"
            )
            yield Finding("missing-tool", path, (name,), f"the agent has no tool {name}", fix)
    yield from _false_reads(rules, by_name)
    for tool in by_name.values():
        yield from _unguarded(rules, tool, places.get(tool.name))


def _false_reads(rules: SemanticMap, tools: Mapping[str, Tool]) -> Iterator[Finding]:
    """The guard may repeat a `read_only` move. With a `when`, it is only some of a tool's calls."""
    for name, move in rules.transitions.items():
        for tool in move.tool if move.read_only and not move.when else ():
            if tool in tools and _writes(tools[tool]):
                message = f"{name} is read_only, and {tool} may write, by its MCP annotations"
                path = ("transitions", name, "read_only")
                fix = "take `read_only` out, or waive this"
                yield Finding("free-write", path, (name, tool), message, fix)


def _writes(tool: Tool) -> bool:
    """From a server that annotates nothing, the author's word and the name are enough."""
    return tool.only_reads is False and bool(tool.hints or not is_clearly_a_read(tool.name))


def _unguarded(rules: SemanticMap, tool: Tool, place: KeyPath | None) -> Iterator[Finding]:
    patterns = rules._settings.free_tools
    freeing = [pattern for pattern in patterns if fnmatchcase(tool.name, pattern)]
    if not place and not freeing:
        message = f"the map does not name the tool {tool.name}"
        fix = "name it in a transition, a source or free_tools"
        yield Finding("unmapped-tool", ("transitions",), (tool.name,), message, fix)
    elif not place or place[0] != "transitions":
        if destructive_word(tool.name):
            # Where the map spells the name out, that is found without the tools.
            why = "" if place or tool.name in freeing else "sounds destructive"
        else:
            is_owed = place and place[0] == "commitments"  # a call that is owed is meant to write
            why = "may write, by its MCP annotations," if _writes(tool) and not is_owed else ""
        if why:
            yield Finding(
                "free-write",
                place or ("free_tools", patterns.index(freeing[0])),
                (*freeing, tool.name),
                f"{tool.name} {why} and runs anywhere unasked",
                "name it in a transition, or waive this",
            )
