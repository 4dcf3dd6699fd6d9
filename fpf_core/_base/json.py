"""Plain JSON: the one form in which outside data is judged, kept and shown."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from decimal import Decimal
from hashlib import sha256
from itertools import repeat
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from fpf_core._base.secret import Secret

MAX_DEPTH = 64
MAX_QUOTED = 80
MAX_LISTED = 20
MEDIA_BLOCKS = (
    *("audio", "document", "file", "image", "image_url", "video"),
    *("input_file", "input_image", "resource", "resource_link", "search_result"),
)

# For `isinstance`, which is many times slower on an abstract class or a union made on the spot.
MAPPING = (dict, Mapping)
_SEQUENCE = (list, tuple)
_LEAST_INT, _GREATEST_INT = -(2**63), 2**63 - 1  # that CEL can hold
# CEL ends a string at a NUL, so "logs\0x" would equal "logs", and it rejects lone surrogates.
_UNSAFE = re.compile("[\0\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069]")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_encode_sorted = json.JSONEncoder(sort_keys=True).encode


def plain(value: Any, depth: int = 0) -> Any:
    """Copy a value as JSON that CEL reads faithfully.

    A number that CEL cannot hold becomes text, so arithmetic on it fails and blocks the move.
    """
    if value is None or value is True or value is False:
        return value
    if depth > MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} deep")
    kind = type(value)
    if kind is str:
        return value if value.isprintable() else _UNSAFE.sub(_escape, value)
    if kind is int:
        return value if _LEAST_INT <= value <= _GREATEST_INT else str(value)
    if kind is float:
        return value if math.isfinite(value) else str(value)
    if kind is Secret:
        return value
    depth += 1
    if isinstance(value, _SEQUENCE):
        return list(map(plain, value, repeat(depth)))
    if isinstance(value, MAPPING):
        copy = {}
        for key, item in value.items():  # nearly all are plain text, which needs no call
            is_text = type(item) is str and item.isprintable() and depth <= MAX_DEPTH
            name = key if type(key) is str and key.isprintable() else str(plain(key))
            copy[name] = item if is_text else plain(item, depth)
        return copy
    if isinstance(value, Set):
        return in_order(value, depth - 1)
    if hasattr(kind, "get_secret_value"):  # pydantic's secrets, which share no public base
        return Secret(plain(value.get_secret_value(), depth))
    return plain(_simpler(value), depth)


def in_order(items: Iterable[Any], depth: int = 0) -> list[Any]:
    """A set's items as JSON. Python's own order for them differs from one process to the next."""
    return sorted((plain(item, depth + 1) for item in items), key=_rank)


def _rank(item: Any) -> tuple[float, str]:
    return (item, "") if type(item) in (int, float) else (math.inf, canonical(item))


def _simpler(value: Any) -> Any:
    # Pydantic's JSON mode would make a Decimal text, and money has to stay a number.
    if isinstance(value, Decimal):
        if not value.is_finite() or value.copy_abs() >= -_LEAST_INT:
            return str(value)
        return int(value) if value == value.to_integral() else float(value)
    if isinstance(value, BaseModel):
        return value.model_dump()
    fields = getattr(type(value), "__dataclass_fields__", None)
    if fields:
        return {name: getattr(value, name) for name in fields}
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def scalars_in(value: Any) -> Iterator[Any]:
    """Each value in some JSON that is neither a list nor a mapping, at any depth."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from scalars_in(item)
    else:
        yield value


def parsed(text: str) -> Any:
    """Read a tool's text as JSON if it is JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def joined(value: Any) -> Any:
    """The text of content blocks, as MCP and model APIs give them. Other values are left alone."""
    if not isinstance(value, list):
        return value
    kinds = [part.get("type") if isinstance(part, Mapping) else None for part in value]
    if "text" not in kinds or not all(kind == "text" or kind in MEDIA_BLOCKS for kind in kinds):
        return value
    texts = [part.get("text") for part in value if part["type"] == "text"]
    return "".join(texts) if all(isinstance(text, str) for text in texts) else value


def compact(value: Any) -> str:
    """One line of JSON, with nothing in it that a terminal or a reader would act on."""
    return inert(_encode(value))


def inert(text: str) -> str:
    """The text with an escape for each character that would hide or reorder others."""
    return text if text.isprintable() else _UNPRINTABLE.sub(_escape, text)


def canonical(value: Any) -> str:
    """Text that is equal for equal values: 7 and 7.0 are one key, and "7" is another."""
    return compact(_normalized(value))


def _normalized(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _normalized(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_normalized(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def digest(value: Any) -> str:
    return sha256(_encode_sorted(value).encode()).hexdigest()


def cut(text: str, length: int = MAX_QUOTED) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def shortened(value: Any) -> Any:
    """Cut a long list or mapping, and say how much was left out."""
    if len(value) <= MAX_LISTED or isinstance(value, str):
        return value
    more = f"{len(value) - MAX_LISTED} more"
    if isinstance(value, list):
        return [*value[:MAX_LISTED], f"… {more}"]
    return dict([*value.items()][:MAX_LISTED]) | {"…": more}


def quoted(value: Any, length: int = MAX_QUOTED) -> str:
    """Show outside data inside a sentence, so that it cannot pass for the guard's own words."""
    if isinstance(value, str):
        return compact(plain(cut(value, length)))
    return cut(compact(value), length)
