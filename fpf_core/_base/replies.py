"""Finds the value that a tool returned, in what a message, an MCP server or a transcript kept."""

import json
import re
from typing import Any

from fpf_core._base.json import parsed

_SPACE = re.compile(r"\s*")
_NEXT_OBJECT = re.compile(r"\}\s*\{")
_decode_next = json.JSONDecoder().raw_decode


def structured_in(artifact: Any) -> Any:
    """LangChain keeps an MCP tool's structured content in the message's artifact."""
    return artifact.get("structured_content") if isinstance(artifact, dict) else None


def _is_a_wrapper(structured: Any) -> bool:
    """MCP sends `{"result": x}` for an `x` that is no object."""
    return isinstance(structured, dict) and structured.keys() == {"result"}


def value_of(text: str, artifact: Any) -> Any:
    """What the tool's own code returned. If that is text, it has yet to be read as JSON."""
    structured = structured_in(artifact)
    if structured is None:
        return _objects_in(text) or text
    # A tool that really returned such an object has all of it in the text, and not only `x`.
    if not _is_a_wrapper(structured) or parsed(text) == structured:
        return structured
    value = structured["result"]
    return _objects_in(value) or value if isinstance(value, str) else value


def _objects_in(text: str) -> list[Any] | None:
    """An MCP server sends a list as one block of text for each item."""
    objects, position = [], 0
    if not _NEXT_OBJECT.search(text):  # spares most results a second parse
        return None
    while text.startswith("{", position):
        try:
            item, end = _decode_next(text, position)
        except (ValueError, RecursionError):
            return None
        objects.append(item)
        position = _SPACE.match(text, end).end()  # type: ignore[union-attr]
    return objects if len(objects) > 1 and position == len(text) else None
