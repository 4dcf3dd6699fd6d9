"""An MCP server on stdio. It appends each call, as it was sent, to the file it is given."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field


class Recording(MCPServer):
    async def call_tool(self, name, arguments, *args, **kwargs):
        with Path(sys.argv[1]).open("a") as calls:
            print(json.dumps([name, arguments]), file=calls)
        return await super().call_tool(name, arguments, *args, **kwargs)


class Count(BaseModel):
    rows: int


class Options(BaseModel):
    cascade: bool = True


server = Recording("tables", log_level="CRITICAL")


@server.tool()
def count(table: str) -> Count:
    """Count rows, as structured content."""
    if table == "missing":
        raise ToolError('{"rows": 100}')  # an error, however much it looks like a result
    return Count(rows=100)


@server.tool(structured_output=False)
def chart(table: str):
    """Count rows, as text blocks around an image."""
    return ['{"rows":', Image(data=b"\x89PNG", format="png"), "100}"]


@server.tool()
def total(table: str) -> int:
    """Count rows, as a bare number, which MCP wraps in {"result": ...}."""
    return 100


@server.tool()
def delete(
    table: str, limit: Annotated[int, Field(ge=1)] = 500, options: Options | None = None
) -> str:
    """Delete rows."""
    if table == "locked":
        raise ToolError("the table is locked")
    if table == "fragile":
        raise KeyError(table)
    if table == "fatal":
        os._exit(1)
    return f"deleted {limit}"


if __name__ == "__main__":
    server.run()
