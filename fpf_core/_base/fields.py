"""The types of a map's fields. Each takes the short spellings that people write."""

import re
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import Annotated, Any, Literal, SupportsFloat

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, PlainValidator

RISK_LEVELS = ("low", "normal", "high", "critical")
TURN = "turn"  # as a budget's window: one model message with its calls
TIME_ADVICE = "give a time with its zone, like 2026-01-05T09:00:00Z"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION_PART = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([smhdw]) ?")
_LONGEST_DURATION = timedelta(days=36500)

Predicate = Callable[[Mapping[str, Any]], Any]


class Floor(IntEnum):
    """How fast a thing ages."""

    STRUCTURAL = 0
    BINDING = 1
    EVIDENTIARY = 2
    OPERATIONAL = 3
    PUBLICATION = 4


def parse_duration(text: Any) -> timedelta:
    """Read `90s`, `15m`, `1h30m`, `7d` or `2w`. A bare number is ambiguous, so it is an error."""
    if isinstance(text, timedelta):
        seconds = text.total_seconds()
    elif isinstance(text, str) and len(text) < 100 and not _DURATION_PART.sub("", text):
        seconds = sum(float(n) * _SECONDS[unit] for n, unit in _DURATION_PART.findall(text))
    else:
        raise ValueError(f"{text!r:.40} is not a duration; write it like 90s, 15m, 1h30m or 7d")
    if not 0 < seconds <= _LONGEST_DURATION.total_seconds():
        raise ValueError("a duration must be above zero and within 100 years")
    return timedelta(seconds=seconds)


def _window(window: Any) -> timedelta | str:
    if isinstance(window, str) and window.lower() == TURN:
        return TURN
    try:
        return parse_duration(window)
    except ValueError as error:
        raise ValueError(f"{error}, or write {TURN}") from None


def spelled_duration(seconds: float) -> str:
    """As a map would write it, in the largest of days, hours and minutes that divides it."""
    unit = next((unit for unit in "dhm" if seconds % _SECONDS[unit] == 0), "s")
    return f"{seconds / _SECONDS[unit]:.12g}{unit}"


def iso_time(timestamp: float | None, precision: str = "auto") -> str | None:
    if timestamp is None:
        return None
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec=precision)


def parse_risk(level: Any) -> str:
    if not isinstance(level, str) or level.lower() not in RISK_LEVELS:
        raise ValueError(f"the risk level must be one of {', '.join(RISK_LEVELS)}, not {level!r}")
    return level.lower()


def _not_a_number(time: Any) -> Any:
    """Pydantic would read `2027` as that many seconds into 1970."""
    if isinstance(time, int | float) or (isinstance(time, str) and ":" not in time):
        raise ValueError(TIME_ADVICE)
    return time


def _floor(floor: Any) -> Floor:
    for known in Floor:
        if floor is not True and floor is not False and floor in (known, known.name.lower()):
            return known
    raise ValueError(f"the floor must be one of {', '.join(f.name.lower() for f in Floor)}")


def _expression(source: Any) -> str | Predicate:
    if isinstance(source, bool | int | float):
        return str(source).lower()
    if isinstance(source, str) or callable(source):
        return source  # type: ignore[no-any-return]
    raise ValueError("expected a CEL expression; quote one that starts with {, [ or !")


def _switch(source: Any) -> bool | str | Predicate:
    if isinstance(source, str):  # YAML 1.2 leaves these as text, and the other flags take them
        source = {"yes": True, "no": False}.get(source.lower(), source)
    return source if isinstance(source, bool) else _expression(source)


def _limit(limit: Any) -> float | str | Predicate:
    # Text with no letter, such as "1.000", is a number in someone's spelling and no expression.
    if callable(limit) or (isinstance(limit, str) and any(map(str.isalpha, limit))):
        return limit  # type: ignore[no-any-return]
    if isinstance(limit, bool) or not isinstance(limit, SupportsFloat):
        raise ValueError("expected a number, or an expression that gives one")
    if not abs(limit) <= sys.float_info.max:  # type: ignore[arg-type]
        raise ValueError("expected a finite number")
    if float(limit) < 0:
        raise ValueError("expected greater than or equal to 0")
    return float(limit)


def _fetching(fetch: Any) -> bool | dict[str, str | Predicate]:
    if isinstance(fetch, Mapping):
        if None in fetch.values():
            raise ValueError("each parameter needs an expression, as in {order_id: key}")
        return {str(name): _expression(source) for name, source in fetch.items()}
    flag = _switch(fetch) if isinstance(fetch, bool | str) else None
    if isinstance(flag, bool):
        return flag
    raise ValueError("expected true, or the tool's parameters, as in {order_id: key}")


def listed(value: Any) -> Any:
    """Let one thing stand for a list of one."""
    return [value] if isinstance(value, str | int | float | Mapping) else value


def _keyed_by_nothing(ids: Any) -> Any:
    ids = ids if isinstance(ids, Mapping) else listed(ids)
    if isinstance(ids, list | tuple | set | frozenset):
        if not all(isinstance(name, str) for name in ids):
            raise ValueError("expected a list of ids, or a mapping from id to key expression")
        return dict.fromkeys(sorted(ids) if isinstance(ids, set | frozenset) else ids)
    return ids


def _dropped_unless_said(names: Any) -> Any:
    names = names if isinstance(names, Mapping) else listed(names)
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return dict.fromkeys(names, "drop")
    return names


def _field_name(name: str) -> str:
    """A path or a glob would match nothing, and so hide nothing."""
    if not any(map(str.isalnum, name)) or any(mark in name for mark in ".*?[],:"):
        raise ValueError("expected the bare name of one field; it is found at any depth")
    return name


def _passage(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


_Worded = Annotated[str, Field(pattern="[A-Za-z]")]
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]
FieldName = Annotated[str, AfterValidator(_field_name)]
FieldNames = Annotated[
    tuple[FieldName, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])
]
Passages = Annotated[
    tuple[Annotated[str, AfterValidator(_passage)], ...],
    BeforeValidator(listed, json_schema_input_type=str | list[str]),
]
Steps = Annotated[int, Field(ge=1, strict=True)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Duration = Annotated[timedelta, PlainValidator(parse_duration, json_schema_input_type=str)]
Window = Annotated[timedelta | Literal["turn"], PlainValidator(_window, json_schema_input_type=str)]
Instant = Annotated[AwareDatetime, BeforeValidator(_not_a_number)]
FloorField = Annotated[Floor, PlainValidator(_floor, json_schema_input_type=str | int)]
Expression = Annotated[
    str | Predicate, PlainValidator(_expression, json_schema_input_type=str | bool)
]
Switch = Annotated[
    bool | str | Predicate, PlainValidator(_switch, json_schema_input_type=bool | str)
]
Limit = Annotated[
    float | str | Predicate,
    PlainValidator(_limit, json_schema_input_type=Annotated[float, Field(ge=0)] | _Worded),
]
Fetching = Annotated[
    bool | Mapping[str, str | Predicate],
    PlainValidator(
        _fetching, json_schema_input_type=bool | Literal["yes", "no"] | dict[str, str | bool]
    ),
]
Requirements = Annotated[
    Mapping[Name, Expression | None],
    BeforeValidator(
        _keyed_by_nothing, json_schema_input_type=str | list[str] | dict[str, str | bool | None]
    ),
]
Masking = Literal["last4", "mask", "drop"]  # from the one that shows most
Sensitive = Annotated[
    Mapping[FieldName, Masking],
    BeforeValidator(
        _dropped_unless_said, json_schema_input_type=str | list[str] | dict[str, Masking]
    ),
]
