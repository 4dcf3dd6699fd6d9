"""What differs between two maps. It walks the declared dataclasses, so it knows no key by name."""

from collections.abc import Iterator, Mapping
from dataclasses import Field, fields, is_dataclass, replace
from datetime import timedelta
from enum import Enum
from typing import Any, Literal, NamedTuple

from fpf_core._base.fields import spelled_duration
from fpf_core._base.json import canonical, digest, plain
from fpf_core._declare.content import Content
from fpf_core._declare.declarations import SECTIONS, Declarations, Settings
from fpf_core._declare.logic import FACTS, Compound, Fact, Proposition, Test
from fpf_core._declare.primitives import Start

Kind = Literal["added", "removed", "changed"]


class Change(NamedTuple):
    """`path` leads to the key that changed. `old` and `new` are JSON, spelled as in a file."""

    kind: Kind
    path: tuple[str, ...]
    old: Any = None
    new: Any = None


def changes_between(old: Declarations, new: Declarations) -> Iterator[Change]:
    """Comments, layout, short spellings and the order of entries make no change."""
    yield from _changes((), _settings_of(old), _settings_of(new))
    for section in SECTIONS:
        yield from _changes((section,), getattr(old, section), getattr(new, section))


def _settings_of(declared: Declarations) -> Settings:
    """A file that names no start has an empty one, and a map built in Python has none."""
    return replace(declared._settings, start=declared._settings.start or Start())


def _changes(path: tuple[str, ...], old: Any, new: Any) -> Iterator[Change]:
    before, after = _entries(old), _entries(new)
    if before is not None and after is not None:
        for key in {**before, **after}:
            if key not in after:
                yield Change("removed", (*path, key), old=_spelled(before[key]))
            elif key not in before:
                yield Change("added", (*path, key), new=_spelled(after[key]))
            else:
                yield from _changes((*path, key), before[key], after[key])
    elif _are_entries(old) and _are_entries(new) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from _changes((*path, str(position)) if len(old) > 1 else path, *pair)
    elif _hash_of(old) != _hash_of(new):
        yield Change(_kind(old, new), path, _spelled(old), _spelled(new))


def _hash_of(value: Any) -> str:
    return digest(canonical(plain(Content().of(value))))


def _entries(value: Any) -> dict[str, Any] | None:
    """What a value holds by name: its keys, its fields, or its items if they have ids."""
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    if _is_entry(value):
        return {key.name.rstrip("_"): getattr(value, key.name) for key in _keys_of(value)}
    if _are_entries(value) and all(map(_id_of, value)):
        return {_id_of(item): item for item in value}
    return None


def _is_entry(value: Any) -> bool:
    return is_dataclass(value) and not isinstance(value, Proposition) and not callable(value)


def _are_entries(value: Any) -> bool:
    return isinstance(value, tuple) and all(map(_is_entry, value))


def _kind(old: Any, new: Any) -> Kind:
    was_set, is_set = (value not in (None, "", (), {}) for value in (old, new))
    return "changed" if was_set == is_set else "added" if is_set else "removed"


def _id_of(entry: Any) -> str:
    """An entry that has an id has it as its first field."""
    first = fields(entry)[0].name
    return str(getattr(entry, first)) if first.endswith("_id") else ""


def _keys_of(entry: Any) -> tuple[Field[Any], ...]:
    return fields(entry)[1:] if _id_of(entry) else fields(entry)


def _spelled(value: Any) -> Any:
    if _is_entry(value):
        given = zip(_keys_of(value), (_entries(value) or {}).items(), strict=True)
        return {
            name: _spelled(item) for key, (name, item) in given if item not in (key.default, {})
        }
    entries = _entries(value)
    if entries:
        return {key: _spelled(item) for key, item in entries.items()}
    match value:
        case Compound(operator, operands):
            return {operator: _spelled(operands)}
        case Fact(subject):
            return {name: subject for name, kind in FACTS.items() if kind is type(value)}
        case Test(source):
            return _spelled(source)
        case tuple() | list():
            return [_spelled(item) for item in value]
        case timedelta():
            return spelled_duration(value.total_seconds())
        case Enum():
            return value.name.lower()
        case float() if value.is_integer():
            return int(value)
    if callable(value):
        name = getattr(value, "__qualname__", type(value).__qualname__)
        return f"<Python: {name}, hash {_hash_of(value)[:8]}>"
    return plain(value)
