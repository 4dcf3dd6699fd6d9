"""The tool that the guard generates, for the moves that have none of their own."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.wording import MOVE_TOOL


def move_tool(spec: Json) -> BaseTool:
    return StructuredTool(
        name=spec["name"],
        description=spec["description"],
        args_schema=spec["parameters"],
        func=_outside_the_guard,
    )


def is_generated(tool: object) -> bool:
    """Under any map: an agent keeps the tool that it was built with, even after a reload."""
    return isinstance(tool, StructuredTool) and tool.func is _outside_the_guard


def _outside_the_guard(**_: Any) -> None:
    raise RuntimeError(f"only the guard can run {MOVE_TOOL}")
