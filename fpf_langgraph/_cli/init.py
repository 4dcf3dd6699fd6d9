"""`fpf init`: a first map for tools that already exist."""

import inspect
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from fpf_core._base.errors import printable, unknown
from fpf_core._engine.semantic_map import load_map
from fpf_core._files.yaml import Document
from fpf_langgraph._cli import BadInput


@click.command()
@click.argument("target", metavar="MODULE:TOOLS")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Write the draft to this new file, and not to standard output.",
)
def command(target: str, output: Path | None) -> None:
    """Draft a map from existing LangChain tools.

    MODULE is imported from the working directory, so its code runs. TOOLS names a list of tools
    or functions, one of them, a toolkit, a ToolNode or a compiled agent. Tools whose names sound
    destructive wait for a person, and the rest are free.
    """
    from fpf_langgraph._authoring.drafting import draft, tools_in

    with redirect_stdout(sys.stderr):  # what the module prints must not land in the map
        found = _imported(target)
        try:
            tools = list(tools_in(found))
        except Exception as error:  # a toolkit's get_tools is the user's code too
            raise BadInput(f"cannot read tools from {target}: {printable(str(error))}") from None
    if not tools:
        raise BadInput(f"{target} holds no tools")
    text = draft(tools)
    locked = len(load_map(Document.parse(text, "the draft")).transitions)
    if output is None:
        click.echo(text.encode(), nl=False)
        return
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise BadInput(f"{output} already exists, and is left as it is") from None
    except OSError as error:
        raise BadInput(f"cannot write {output}: {error.strerror}") from None
    count = len({tool.name for tool in tools})
    click.echo(f"Wrote {output}, with {locked} of {count} tools locked.", err=True)


def _imported(target: str) -> Any:
    source, _, attributes = target.rpartition(":")
    if not source or not attributes:
        raise BadInput(f"expected MODULE:TOOLS, such as app:tools, not {target!r}")
    folders, name = [Path.cwd()], source
    if source.endswith(".py"):  # as langgraph.json spells it
        folders, name = [Path(source).resolve().parent, *folders], Path(source).stem
    sys.path[:0] = map(str, folders)
    try:
        found = import_module(name)
    except (Exception, SystemExit) as error:
        cause = printable(f"{type(error).__name__}: {error}")
        raise BadInput(f"cannot import {source} from {Path.cwd()}: {cause}") from None
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            public = [name for name in dir(found) if not name.startswith("_")]
            raise BadInput(f"{source}: {unknown('name', attribute, public)}")
        found = getattr(found, attribute)
    if inspect.isfunction(found) and attributes.endswith("tools"):
        raise BadInput(f"{target} is a function; name a list that holds the tools it returns")
    return found
