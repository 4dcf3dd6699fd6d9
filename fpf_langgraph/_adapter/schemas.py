"""What a LangChain tool says of itself: the arguments that conditions see, and MCP's hints."""

from collections.abc import Mapping
from typing import Any

from langchain_core.tools import BaseTool
from pydantic import BaseModel, PydanticUserError
from pydantic.alias_generators import to_camel


def argument_schema(tool: BaseTool) -> Mapping[str, Any]:
    """A JSON Schema. Where none can be made it is empty, and so admits anything."""
    schema = tool.args_schema
    if isinstance(schema, dict):
        return schema
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return {}
    try:
        own = tool.tool_call_schema
        assert isinstance(own, type) and issubclass(own, BaseModel)
        by_name = own.model_json_schema(by_alias=False)
    except PydanticUserError:  # a field of a type that JSON Schema cannot describe
        return {}
    takes_more = schema.model_config.get("extra") == "allow" or "kwargs" in schema.model_fields
    # A field may be left out of the schema, and still reach the tool.
    properties = {name: by_name.get("properties", {}).get(name, {}) for name in own.model_fields}
    return by_name | {"properties": properties, "additionalProperties": takes_more}


def only_reads(tool: BaseTool) -> bool | None:
    """What the tool's MCP server says, if it says anything."""
    metadata = tool.metadata or {}
    # langchain.mcp nests the annotations, and langchain-mcp-adapters does not.
    nested = metadata.get("mcp")
    given = nested.get("tool", {}).get("annotations", {}) if isinstance(nested, dict) else metadata
    hints = {to_camel(name) if "_" in name else name: value for name, value in given.items()}
    if hints.get("destructiveHint") is True and hints.get("readOnlyHint") is not True:
        return False
    read_only = hints.get("readOnlyHint")
    return read_only if isinstance(read_only, bool) else None
