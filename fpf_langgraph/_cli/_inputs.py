"""What commands take from the user's project: a map, a tenant's constants, and tools."""

import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import click

from fpf_core import MapError, SemanticMap
from fpf_core._seam.authoring import Document, Fault, Policy, Tool
from fpf_core._seam.values import plain, printable, unknown
from fpf_langgraph._cli import BadInput

_IN_A_MODULE = re.compile(r"([\w.]+|.+\.py):[\w.]+")
_KINDS: dict[type, str] = {
    bool: "true or false",
    int: "a number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


class GivenMap(NamedTuple):
    name: str  # as the user typed it
    rules: SemanticMap


class _MapType(click.ParamType):  # type: ignore[type-arg]  # not generic in click 8.2
    """A map file, or `module:NAME` for a map built in Python or a function that returns one."""

    name = "map"

    def convert(self, value: str, param: Any, ctx: Any) -> GivenMap:
        if value.endswith(".py"):
            raise BadInput(f"name the map in that module, as in {value}:MAP")
        if not _IN_A_MODULE.fullmatch(value) or Path(value).exists():
            return GivenMap(value, SemanticMap.load(value))
        found = imported(value)
        if inspect.isfunction(found):
            with users_code(f"cannot call {value}"):
                found = found()
        if not isinstance(found, SemanticMap):
            raise BadInput(
                f"{value} gives a value of type {type(found).__name__}, not a SemanticMap"
            )
        return GivenMap(value, found)


class _PolicyType(click.ParamType):  # type: ignore[type-arg]
    """A written policy's file."""

    name = "file"

    def convert(self, value: str, param: Any, ctx: Any) -> Policy:
        try:
            with Path(value).open("rb") as file:
                return Policy.read(file, value)
        except OSError as error:
            raise BadInput(f"cannot read {value}: {error.strerror}") from None


MAP, POLICY = _MapType(), _PolicyType()

constants_option = click.option(
    "--constants",
    metavar="FILE",
    type=click.Path(dir_okay=False),
    help="YAML or JSON with other values for some of the map's constants, as for one tenant.",
)


def constants_in(path: str | None, *maps: SemanticMap) -> dict[str, Any]:
    """What `--constants` gives. A name need be declared by only one of the maps."""
    if path is None:
        return {}
    document = Document.read(path)
    if not isinstance(document.data, dict):
        raise document.error([Fault((), "expected constants and their values, as in `limit: 500`")])
    declared = {n: v for rules in maps for n, v in (rules._settings.constants or {}).items()}
    faults = document.faults + [
        Fault((name,), unknown("constant", name, declared))
        for name in document.data
        if name not in declared
    ]
    if faults:
        raise document.error(faults)
    for name, value in document.data.items():
        given, default = _kind_of(value), _kind_of(declared[name])
        if given != default and declared[name] is not None:  # a guard would take it all the same
            slip = Fault((name,), f"this is {given}, and the map's own is {default}")
            click.echo(f"Warning: {document.error([slip])}", err=True)
    return document.data


def _kind_of(value: Any) -> str:
    return _KINDS.get(type(plain(value)), "null")


def imported_tools(target: str) -> list[Tool]:
    """The tools of `module:NAME`, of what `module:NAME()` gives, or of a file such as mcp.json."""
    # It imports LangGraph, which takes a second.
    from fpf_langgraph._authoring.tools import gives_tools, servers_in, tools_in

    if target.lower().endswith(".json") and not _IN_A_MODULE.fullmatch(target):
        document = Document.read(target)
        if document.faults:
            raise document.error(document.faults)
        found = document.data
        if not isinstance(found, dict) or servers_in(found) is None:
            raise BadInput(
                f"{target} is not an MCP configuration: under `mcpServers` or `servers`, "
                "each server needs a `command` or a `url`"
            )
    elif ":" in target.strip(":"):
        found = imported(target.removesuffix("()"))
    else:
        raise BadInput(f"expected MODULE:TOOLS, such as app:tools, or mcp.json, not {target!r}")
    with users_code(f"cannot read tools from {target}"):
        if target.endswith("()") or (inspect.isroutine(found) and gives_tools(found)):
            found = found()
        tools = tools_in(found)
    if not tools:
        raise BadInput(f"{target} holds no tools")
    return tools


def imported(target: str) -> Any:
    """What `module:name` names. The module is looked for in the working directory first."""
    source, _, attributes = target.rpartition(":")
    folders, name = [Path.cwd()], source
    if source.endswith(".py"):  # as langgraph.json spells it
        folders, name = [Path(source).resolve().parent, *folders], Path(source).stem
    sys.path[:0] = map(str, folders)
    with users_code(f"cannot import {source} from {Path.cwd()}"):
        found = import_module(name)
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            public = [name for name in dir(found) if not name.startswith("_")]
            raise BadInput(f"{source}: {unknown('name', attribute, public)}")
        found = getattr(found, attribute)
    return found


@contextmanager
def users_code(failure: str) -> Iterator[None]:
    """Keep what it prints out of the command's output, and make what it raises bad input."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except MapError:
        raise
    except (Exception, SystemExit) as error:
        raise BadInput(printable(f"{failure}: {type(error).__name__}: {error}")) from None
