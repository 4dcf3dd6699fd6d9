"""Drafts a map from tools that already exist. Their names and descriptions stay text."""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fpf_core._analysis.destructive import (
    begins_with_a_write,
    destructive_word,
    is_clearly_a_read,
    needs_what_exists,
    nouns_in,
)
from fpf_core._authoring.fitting import Tool
from fpf_core._base.errors import printable
from fpf_core._base.json import cut
from fpf_core._files.loading import MAP_FORMAT

_BARE = re.compile(r"(?!(?i:true|false|null)\Z)[A-Za-z_][\w-]*", re.ASCII)
_IDENTIFIER = re.compile(r"[A-Za-z]\w*", re.ASCII)
_READS = re.compile(
    r"(?i)(?:^|[_.-])(?:check|describe|fetch|find|get|inspect|look_?up|preview|read|show|view)"
)
_PROGRAMS = frozenset({"cmd", "command", "script", "sql"})
_SAYS_LITTLE = frozenset({"id", "ids", "key", "name", "number", "query", "title"})
_LONGEST_COMMENT = 90

_OPENING = f"""\
# A first draft. Every tool that is not clearly a read waits for a person. Read both lists.
# After each change, run `fpf check` on this file.
fpf: {MAP_FORMAT}

# If your tools report failure as text, say so, and a failed call will give no evidence:
# failed_if: type(result) == string && result.startsWith("Error")
# To ask only before a tool overwrites something, and not when it makes it, look up `absent_if`.
"""
_NO_LOCKS = """\
# Every tool seems only to read. To make a tool wait for a person, move it here:
# transitions:
#   NAME:
#     tool: NAME
#     requires_human_authorization: true
"""


def draft(tools: Sequence[Tool]) -> str:
    by_name = {tool.name: tool for tool in tools}
    locked = [tool for tool in by_name.values() if _reason_to_lock(tool)]
    free = [tool for tool in by_name.values() if not _reason_to_lock(tool)]
    guesses = {tool.name: _lookup_for(tool, free) for tool in locked}
    lookups = {name: lookup for name, lookup in guesses.items() if lookup}
    lines = [_OPENING, "# Allowed at any time. A tool that this map does not name is refused."]
    lines.append("free_tools:" if free else "free_tools: []")
    lines += [f"  - {_text(glob.escape(tool.name))}  # {_summary(tool)}" for tool in free]
    if lookups:
        lines += [
            "",
            "# To make the agent look before it acts, uncomment this and required_evidence.",
            "# With `fetch`, the guard looks by itself. Without it, the model is told to.",
        ]
        lines.append("# evidence:")
        for lookup in dict.fromkeys(lookups.values()):
            lines.append(f"#   {lookup.evidence}:")
            fetch = ", fetch: true" if lookup.needs_only_the_key else ""
            lines.append(f"#     sources: {{tool: {_text(lookup.tool)}, key: {lookup.key}{fetch}}}")
    lines += ["", "transitions:" if locked else _NO_LOCKS]
    for tool in locked:
        lines += _transition(tool, lookups.get(tool.name))
    return "\n".join(lines).rstrip() + "\n"


def _reason_to_lock(tool: Tool) -> str | None:
    """A server's word frees a tool whose name says nothing, but not one that sounds destructive."""
    if tool.only_reads is False:
        return "its server does not say that it only reads"
    if destructive_word(tool.name):
        return "its name sounds destructive"
    if begins_with_a_write(tool.description):
        return "its description says that it writes"
    if tool.only_reads:
        return None
    if not _PROGRAMS.isdisjoint(map(str.lower, tool.arguments)):
        return "it runs whatever it is given"
    return None if is_clearly_a_read(tool.name) else "nothing says that it only reads"


class _Lookup(NamedTuple):
    """A tool that reads, and takes the same argument as a locked one."""

    evidence: str
    tool: str
    key: str
    needs_only_the_key: bool


def _lookup_for(locked: Tool, free: Sequence[Tool]) -> _Lookup | None:
    """None for a tool that may make something new, which no lookup could find beforehand."""
    if not needs_what_exists(locked.name, locked.description):
        return None
    nouns = nouns_in(locked.name)
    readers = [tool for tool in free if _READS.search(tool.name)]
    readers.sort(key=lambda tool: nouns.isdisjoint(nouns_in(tool.name)))
    for argument in filter(_IDENTIFIER.fullmatch, locked.schema.get("required", ())):
        for tool in readers:
            is_of_a_kind = argument not in _SAYS_LITTLE or nouns & nouns_in(tool.name)
            if argument in tool.arguments and is_of_a_kind:
                is_enough = set(tool.schema.get("required", ())) <= {argument}
                evidence = re.sub(r"\W", "_", f"{argument}_by_{tool.name}", flags=re.ASCII)
                return _Lookup(evidence, tool.name, f"args.{argument}", is_enough)
    return None


def _transition(tool: Tool, lookup: _Lookup | None) -> Iterator[str]:
    yield f"  # {_summary(tool)}"
    yield f"  {_text(tool.name)}:"
    yield f"    tool: {_text(tool.name)}"
    if lookup:
        yield f"    # required_evidence: {{{lookup.evidence}: {lookup.key}}}"
    yield f"    requires_human_authorization: true  # {_reason_to_lock(tool)}"
    yield ""


def _summary(tool: Tool) -> str:
    first_line = next(iter(tool.description.strip().splitlines()), "")
    return printable(cut(f"({', '.join(tool.arguments)}) {first_line}", _LONGEST_COMMENT)).rstrip()


def _text(name: str) -> str:
    return name if _BARE.fullmatch(name) else json.dumps(name, ensure_ascii=not name.isprintable())
