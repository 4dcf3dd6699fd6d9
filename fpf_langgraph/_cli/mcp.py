"""`fpf mcp`: the authoring tools, for a coding assistant."""

from pathlib import Path

import click

from fpf_langgraph._cli import BadInput


@click.command()
def command() -> None:
    """Serve check, test, replay and the reference to a coding assistant.

    Speaks MCP on standard input and output. It runs no code that it is sent, authorizes nothing,
    writes nothing, and reads files only within the working directory.
    """
    try:
        from mcp.server import MCPServer  # noqa: F401  (version 1 has the package but not this)
    except ImportError:
        raise BadInput("this needs the MCP SDK: pip install 'fpf-langgraph[mcp]'") from None
    from fpf_langgraph._authoring.mcp_server import build_server

    build_server(Path.cwd()).run("stdio")
