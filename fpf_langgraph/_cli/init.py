"""`fpf init`: a first map for tools that already exist."""

from pathlib import Path

import click

from fpf_core._seam.authoring import Document, draft, load_map
from fpf_langgraph._cli import BadInput
from fpf_langgraph._cli._inputs import imported_tools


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
    or functions, one of them, a toolkit, a ToolNode, a compiled agent, an MCP adapter or
    configuration, or a function, sync or async, that gives any of these. A file such as mcp.json
    may stand in for both, and its servers are started.

    A tool is free only if it is clearly a read, by its name or its MCP annotations. The rest wait
    for a person.
    """
    tools = imported_tools(target)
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
