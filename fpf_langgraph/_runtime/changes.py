"""A thread's state as a JSON document, and the small changes by which it is stored.

Each change names one *cell*: a field of the state or, in a table such as `evidence`, one entry. The
ledger and the checkpoint both take changes, so a call costs what it changes and not what is held.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from fpf_langgraph._ledger.base import Path

Json = dict[str, Any]

NOTES = "guard"
PLACE = "ledger"  # where a checkpoint's copy stands against the ledger; it is no cell

TABLES_OF_TABLES = {("evidence",), ("pinned",), ("spent",), (NOTES,)}
_WHOLE = {(NOTES, "pin")}
_ABSENT: Any = object()


class Change(NamedTuple):
    path: Path
    value: Any = None
    deleted: bool = False


def changes_between(old: Mapping[str, Any], new: Mapping[str, Any], at: Path = ()) -> list[Change]:
    """What turns one state into another. The values that it gives are plain JSON."""
    changes: list[Change] = []
    if old == new:
        return changes
    differing = [name for name, value in new.items() if old.get(name, _ABSENT) != value]
    for name in differing + [name for name in old if name not in new]:
        before, after = old.get(name, _ABSENT), new.get(name, _ABSENT)
        path = (*at, name)
        if _is_table(path, before, after):
            changes += changes_between(_table(before), _table(after), path)
        elif after is _ABSENT:
            changes.append(Change(path, deleted=True))
        else:
            changes.append(Change(path, _as_json(after)))
    return changes


def cells_of(document: Json) -> Iterator[Change]:
    return (change for change in changes_between({}, document) if change.path[0] != PLACE)


def changed(document: Json, changes: Iterable[Change]) -> Json:
    """A new document that shares with the old one all that has not changed."""
    result = dict(document)
    tables: dict[Path, Json] = {(): result}  # those that have been copied, so may be written to
    for path, value, deleted in changes:
        table = tables.get(path[:-1])
        if table is None:
            table = _own_table(tables, path[:-1])
        if deleted:
            table.pop(path[-1], None)
        else:
            table[path[-1]] = value
    for path, table in reversed(tables.items()):  # each comes after the one that holds it
        if path and not table:
            tables[path[:-1]].pop(path[-1], None)
    return result


def _own_table(tables: dict[Path, Json], path: Path) -> Json:
    if path not in tables:
        parent = _own_table(tables, path[:-1])
        tables[path] = parent[path[-1]] = dict(parent.get(path[-1]) or {})
    return tables[path]


def holds(document: Json, change: Change) -> bool:
    """Whether the change has been made already."""
    value = value_at(document, change.path, _ABSENT)
    return value is _ABSENT if change.deleted else bool(value == change.value)


def value_at(document: Json, path: Path, default: Any = None) -> Any:
    value: Any = document
    for name in path:
        if name not in value:
            return default
        value = value[name]
    return value


def _is_table(path: Path, before: Any, after: Any) -> bool:
    if not isinstance(before, dict) and not isinstance(after, dict):
        return False
    return len(path) == 1 or (path[:-1] in TABLES_OF_TABLES and path not in _WHOLE)


def _table(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _as_json(value: Any) -> Any:
    if isinstance(value, set):
        return sorted(value)
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, list):
        return [list(item) if isinstance(item, tuple) else item for item in value]
    return value
