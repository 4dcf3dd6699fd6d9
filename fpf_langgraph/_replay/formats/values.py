"""Looks into values that other programs wrote, whose shape is never certain.

These are JSON objects, and text that stands for data: JSON, or what Python's `str()` made of it.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pydantic.alias_generators import to_snake

from fpf_core._seam.values import in_order, parsed, plain, quoted

Fields = Mapping[str, Any]

snake_case = lru_cache(maxsize=1024)(to_snake)

# LangChain falls back on `str()` exactly when a result holds something like these.
_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "Decimal": Decimal,
    "UUID": str,
    "datetime.date": date,
    "datetime.datetime": datetime,
    "TzInfo": lambda seconds: timezone(timedelta(seconds=seconds)),
}
_ENUM = r"<\w+\.\w+: ([^<>]*)>"
_SET = r"\{[^:{}]+\}"
_OBJECT = re.compile(rf"[\[({{].*(\w\(|{_ENUM}|{_SET})|{_SET}|[A-Z]\w*\(\w+=", re.DOTALL)
_TEXT = r"""('(?:\\.|[^'\\])*+'?|"(?:\\.|[^"\\])*+"?)"""  # an open one is scanned only once
_TEXT_OR_ENUM = re.compile(rf"{_TEXT}|{_ENUM}")
_UNREADABLE = (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError)
_PRINTED = re.compile(r"[\[({].*|True|False|None", re.DOTALL)
# A pydantic model prints as `rows=100 name='logs'`.
_FIELDS = re.compile(r"\w+=")
_TEXT_OR_GAP = re.compile(rf"{_TEXT}|(?<!,) (?=\w+=)")


def fields_of(value: Any) -> Fields:
    """An object's keys in snake case, without the nulls that SDKs write for what is absent."""
    if not isinstance(value, dict):
        return {}
    return {snake_case(str(key)): item for key, item in value.items() if item is not None}


def nested(fields: Fields, *path: str) -> Fields:
    for key in path:
        fields = fields_of(fields.get(key))
    return fields


def listed(fields: Fields, key: str) -> list[Any]:
    found = decoded(fields.get(key)) or []
    if not isinstance(found, list):
        raise ValueError(f"{key} must be a list, not {quoted(found)}")
    return found


def first(fields: Fields, *keys: str) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def first_text(fields: Fields, *keys: str) -> str:
    found = first(fields, *keys)
    return "" if found is None else plain(str(found))


def seconds(time: Any) -> float:
    """Return a time given in ISO 8601 or since the epoch, or 0. It serves only to sort spans."""
    try:
        if str(time).isdigit():
            return int(time) / 1e9
        moment = datetime.fromisoformat(str(time))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return 0


def decoded(value: Any) -> Any:
    """Return the data in a value that may be text. Langfuse's download encodes it twice."""
    for _ in range(2):
        value = data_in(value) if isinstance(value, str) else value
    return value


def data_in(text: str) -> Any:
    """The value that the text spells, or else the text. Nothing in it is run."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        source = text.strip()
    return _literal(source, otherwise=text) if _PRINTED.fullmatch(source) else text


def is_a_printed_value(text: str) -> bool:
    """Whether Python's `str()` may have made this of plain data, and it is not JSON too."""
    if not _PRINTED.fullmatch(text.strip()) or parsed(text) != text:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return not isinstance(ast.literal_eval(text.strip()), str)
    except _UNREADABLE:
        return False


def object_in(text: str) -> Any:
    """The model, dataclass or the like of which a tool's message kept only the `str()`."""
    if not (_FIELDS.match(text) or _OBJECT.match(text)):
        return text
    source = _TEXT_OR_ENUM.sub(lambda match: match[1] or match[2], text)
    if _FIELDS.match(text):
        source = f"Model({_TEXT_OR_GAP.sub(lambda match: match[1] or ', ', source)})"
    return _literal(source, otherwise=text)


def _literal(source: str, otherwise: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about a stray backslash
            return plain(_value(ast.parse(source, mode="eval").body))
    except _UNREADABLE:
        return otherwise


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Set(items):
            return in_order(map(_value, items))
        case ast.Call(function, args, keywords) if ast.unparse(function) in _CONSTRUCTORS:
            named = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
            return _CONSTRUCTORS[ast.unparse(function)](*map(_value, args), **named)
        case ast.Call(ast.Name(), [], [_, *_] as fields):  # a model or a dataclass
            return {str(field.arg): _value(field.value) for field in fields}
        case ast.Attribute() if ast.unparse(node) == "datetime.timezone.utc":
            return UTC
        case ast.Constant(value) if value is not ...:
            return value
        case ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError("not a literal")
