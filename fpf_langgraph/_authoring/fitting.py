"""What `fpf check --tools` finds: where a map and an agent's real tools do not fit."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from fpf_core import SemanticMap
from fpf_core._seam.authoring import (
    Finding,
    KeyPath,
    destructive_word,
    is_clearly_a_read,
    misread_arguments,
    nearest,
)
from fpf_langgraph._adapter.coverage import mapped_tools
from fpf_langgraph._authoring.tools import Tool


def misfits(rules: SemanticMap, tools: Sequence[Tool]) -> Iterator[Finding]:
    by_name = {tool.name: tool for tool in tools}
    yield from misread_arguments(rules, {name: tool.schema for name, tool in by_name.items()})
    places: dict[str, KeyPath] = {}
    for path, name in mapped_tools(rules):
        places.setdefault(name, path)
        if name not in by_name:
            meant = nearest(name, by_name)
            fix = (
                f"did you mean {meant!r}?" if meant else "give the agent the tool, or drop it here"
            )
            yield Finding("missing-tool", path, (name,), f"the agent has no tool {name}", fix)
    for tool in by_name.values():
        yield from _unguarded(rules, tool, places.get(tool.name))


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
            # From a server that annotates nothing, the author's word and the name are enough.
            writes = tool.only_reads is False and (tool.hints or not is_clearly_a_read(tool.name))
            why = "may write, by its MCP annotations," if writes else ""
        if why:
            yield Finding(
                "free-write",
                place or ("free_tools", patterns.index(freeing[0])),
                (*freeing, tool.name),
                f"{tool.name} {why} and runs anywhere unasked",
                "name it in a transition, or waive this",
            )
