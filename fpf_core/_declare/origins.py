"""A transition's `origins`: for each expression, where the values that it gives may come from."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeAlias

from pydantic import PlainValidator, WithJsonSchema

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


Origins = Mapping[
    Name,
    Annotated[
        Sequence[Origin] | Origin,
        PlainValidator(_origins),
        WithJsonSchema({"anyOf": [*_ONE, {"type": "array", "items": {"anyOf": _ONE}}]}),
    ],
]
