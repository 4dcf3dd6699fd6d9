"""A transition's `origins`: for each expression, where the values that it gives may come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from pydantic import PlainValidator, WithJsonSchema

from fpf_core._base.errors import unknown
from fpf_core._base.fields import Name, Predicate, listed

USER_MESSAGE = "user_message"

# A name, or a condition on `value`, which is always held as {"when": condition}.
Origin: TypeAlias = str | Predicate | Mapping[str, str | Predicate]

_ADVICE = (
    f"expected {USER_MESSAGE}, the name of some evidence or of a list in constants,"
    " or a condition such as {when: value < 10}"
)
_WHEN = {"description": "A condition on `value`.", "type": "string"}
_ONE = [
    {"type": "string", "minLength": 1},
    {
        "type": "object",
        "properties": {"when": _WHEN},
        "required": ["when"],
        "additionalProperties": False,
    },
]
_CHOICES = {"compare": ("text", "digits"), "otherwise": ("ask", "refuse")}
_SOME = {"anyOf": [*_ONE, {"type": "array", "items": {"anyOf": _ONE}}]}
_TEXT = {"type": "string", "minLength": 1}
_RULE = {
    "type": "object",
    "properties": {
        "from": {"description": "The origins that are accepted.", **_SOME},
        "compare": {
            "description": "With digits, (555) 010-2030 is also 555-010-2030.",
            "enum": [*_CHOICES["compare"]],
        },
        "otherwise": {
            "description": "Ask a person about any other value, or refuse the call.",
            "enum": [*_CHOICES["otherwise"]],
        },
        "cites": {
            "description": "The passages of the written policy that this enforces.",
            "anyOf": [_TEXT, {"type": "array", "items": _TEXT}],
        },
    },
    "required": ["from"],
    "additionalProperties": False,
}
_KEYS = ("from", *_CHOICES, "cites")


@dataclass(frozen=True)
class OriginRule:
    """The long spelling: `{from: [user_message], compare: digits, otherwise: refuse}`."""

    from_: tuple[Origin, ...]
    compare: str = "text"
    otherwise: str = "ask"
    cites: tuple[str, ...] = ()


def rule_of(written: Any) -> OriginRule:
    """An entry of a transition's `origins`, however it was spelled."""
    return written if isinstance(written, OriginRule) else OriginRule(written)


def _origin(origin: Any) -> Origin:
    if isinstance(origin, str):
        return origin
    if callable(origin):
        return {"when": origin}
    when = origin.get("when") if isinstance(origin, Mapping) and len(origin) == 1 else None
    if isinstance(when, str) or callable(when):
        return {"when": when}
    raise ValueError(_ADVICE)


def _origins(origins: Any) -> tuple[Origin, ...]:
    origins = [origins] if callable(origins) else listed(origins)
    if not isinstance(origins, list | tuple):
        raise ValueError(_ADVICE)
    return tuple(map(_origin, origins))


def _entry(entry: Any) -> tuple[Origin, ...] | OriginRule:
    if isinstance(entry, OriginRule):
        return entry
    if not isinstance(entry, Mapping) or not any(key in entry for key in _KEYS):
        return _origins(entry)
    for key, value in entry.items():
        if key not in _KEYS:
            raise ValueError(unknown("key", str(key), _KEYS))
        if key in _CHOICES and value not in _CHOICES[key]:
            raise ValueError(f"`{key}` is {' or '.join(_CHOICES[key])}, not {value!r:.40}")
    if entry.get("from") is None:
        raise ValueError(f"say where a value may come from, as in `from: [{USER_MESSAGE}]`")
    cites = listed(entry.get("cites", ()))
    if not isinstance(cites, list | tuple) or not all(isinstance(c, str) and c for c in cites):
        raise ValueError("`cites` is a passage of text, or a list of them")
    choices = {key: entry[key] for key in _CHOICES if key in entry}
    return OriginRule(_origins(entry["from"]), cites=tuple(cites), **choices)


Origins = Mapping[
    Name,
    Annotated[
        Sequence[Origin] | Origin | Mapping[str, object] | OriginRule,
        PlainValidator(_entry),
        WithJsonSchema({"anyOf": [*_SOME["anyOf"], _RULE]}),
    ],
]
