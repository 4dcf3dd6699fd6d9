"""Reads a person's edit. Approval screens have text boxes, so 25 and ["a"] arrive as strings."""

from langchain_core.tools import BaseTool
from referencing.exceptions import Unresolvable

from fpf_core._seam.values import parsed
from fpf_langgraph._adapter.json_schema import Schema
from fpf_langgraph._adapter.schemas import argument_schema
from fpf_langgraph._runtime.changes import Json


def read_by_schema(edited: Json, tool: BaseTool, proposed: Json) -> Json:
    """Text stays text wherever the tool takes it. Elsewhere it is read as JSON, if it is JSON."""
    described = dict(argument_schema(tool))
    schema, fields = Schema(described), described.get("properties", {})

    def read(name: str, text: str) -> object:
        field = fields.get(name, described.get("additionalProperties", True))
        # A screen shows a null as "null", and sends that back if the box was so much as touched.
        is_as_shown = text == "null" and proposed.get(name) is None
        if schema.allows(text, field) and not is_as_shown:
            return text
        value = parsed(text) if text.strip() else None
        is_refused_anyway = value is None or isinstance(value, str)
        return text if is_refused_anyway and not schema.allows(value, field) else value

    try:
        return {
            k: read(k, value) if isinstance(value, str) else value for k, value in edited.items()
        }
    except Unresolvable:  # the tool's own check will say so
        return edited
