"""What a failed expression read: the values for people, and the little that a model is told."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields as fields_of
from dataclasses import is_dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from fpf_core._base.conditions import Condition, NoLongerHeld, Undecided, Unevaluable
from fpf_core._base.json import MAX_LISTED, cut, plain
from fpf_core._base.outcome import Reading
from fpf_core._compile.program import Input, Need
from fpf_core._declare.content import Content
from fpf_core._judge.case import Case
from fpf_core._judge.keys import Unusable, key_value

_MOST_CHARS = 200
_MOST_LEVELS = 2


def readings(case: Case, inputs: Sequence[Input]) -> tuple[Reading, ...]:
    """Where a field is not there, the reading is of what should have held it."""
    found = {}
    for (name, *fields), need in inputs:
        try:
            value = case.lookup(name)
        except Undecided:
            continue
        for field in fields:
            if not isinstance(value, dict) or field not in value:
                break
            name, value = f"{name}.{field}", value[field]
        evidence_id, key = (need.evidence.id, _key_of(case, need)) if need else (None, None)
        found[name] = Reading(name, _abridged(value), evidence_id, key)
    return tuple(found.values())


def cause_for_a_model(case: Case, error: Unevaluable, inputs: Sequence[Input] = ()) -> str:
    """An expression's own error may quote it, or the evidence that it read."""
    if isinstance(error, Unusable | NoLongerHeld):
        return str(error)
    read = dict.fromkeys(path[1] for path, _ in inputs if path[0] == "args" and path[1:])
    absent = [name for name in read if case.args is not None and name not in case.args]
    return f"the call gives no {' or '.join(absent)}" if absent else "it cannot be evaluated"


def is_read(case: Case, need: Need) -> bool:
    """Whether some rule decides on the value of this evidence, and not only on having it."""
    return need.optional or any(
        need.name in condition.reads
        and (not condition.is_python or need.name in str(Content().of(condition.function)))
        for condition in _conditions_in(case.move or case.at.program.gates)
    )


def _conditions_in(part: object) -> Iterator[Condition]:
    if isinstance(part, Condition):
        yield part
    elif isinstance(part, Mapping | tuple):
        for item in part.values() if isinstance(part, Mapping) else part:
            yield from _conditions_in(item)
    elif is_dataclass(part):
        yield from _conditions_in(tuple(getattr(part, key.name) for key in fields_of(part)))


def _key_of(case: Case, need: Need) -> Any:
    if need.key is None:
        return None
    value = case.bound[need.name]
    if isinstance(value, dict):  # which tells its record, with no need to evaluate the key again
        held = [key for _, key, record in case.relied_on if record.value is value]
        if len(held) == 1:
            return _abridged(key_value(held[0]))
    try:
        return _abridged(plain(need.key.evaluate(case.lookup)))
    except (Undecided, Unevaluable, ValueError):
        return None


def _abridged(value: Any, level: int = 0) -> Any:
    if isinstance(value, str):
        return cut(value, _MOST_CHARS)
    if isinstance(value, (list, dict)):
        return _abridged_collection(value, level)
    return value.isoformat() if isinstance(value, datetime) else value


def _abridged_collection(value: list[Any] | dict[str, Any], level: int) -> Any:
    if level == _MOST_LEVELS and value:
        return "…"
    more = f"{len(value) - MAX_LISTED} more" if len(value) > MAX_LISTED else None
    if isinstance(value, list):
        items = [_abridged(item, level + 1) for item in value[:MAX_LISTED]]
        return [*items, f"… {more}"] if more else items
    fields = {key: _abridged(item, level + 1) for key, item in islice(value.items(), MAX_LISTED)}
    return fields | {"…": more} if more else fields
