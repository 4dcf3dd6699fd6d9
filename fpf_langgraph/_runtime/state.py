"""A thread's state as one agent sees it, and how that is kept in the ledger.

The state is a JSON document: the engine's memory, with the guard's notes under one more key. It is
stored as small *entries*, each a field or one row of a table such as `evidence`, so that a call
costs what it changes and not what is held.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress, filterfalse, repeat
from operator import ne
from typing import Any, NamedTuple, TypeVar

from fpf_core._seam import SECRETS, Memory
from fpf_langgraph._ledger.records import CallRecord, Path, Reading, StateEntry, thread_name
from fpf_langgraph._runtime.host import Identity

Json = dict[str, Any]

NOTES = "guard"
NOTES_FORMAT = 3

_THREAD, _TEAM = "budgets", "team"  # scopes, by their stored names
_THREADS_NOTES = {
    *("holder", "cut_in", "live_move", "moves"),
    *("requests", "paused_at", "requests_there"),
}
_TABLES_OF_TABLES = {("evidence",), ("pinned",), ("spent",), ("debts",), (NOTES,)}
_WHOLE = {(NOTES, "pin")}
_ABSENT: Any = object()


class NotedMove(NamedTuple):
    """One of a thread's latest moves, stored as a list: see `repeats.py`."""

    fingerprint: str
    agent: str
    steps: list[int]
    run: str  # the last to have it in its conversation, or to find it lost; empty after new input
    is_lost: bool = False
    message: str = ""  # in which that agent proposed it
    callers: Sequence[str] = ()  # the calls inside whose tools it was made
    version: int = 0  # of the thread, once it had started
    instead_of: str | None = None  # the fingerprint of the model's call, if a person edited that
    checkpoint: str = ""  # of the outermost graph, from which its step began
    prompt: str | None = None  # the id of the last message that a person had written
    receipt: str | None = None  # its `tell_user`, until a reply has given the user that
    call_id: str | None = None  # in that message, unless it is known to have failed


@dataclass
class Notes:
    """What the guard keeps beside the engine's memory. Field names are the stored format's keys."""

    format: int = 1

    # Of one agent.
    message: str | None = None  # the last model message that the guard saw
    asker: str | None = None  # the call whose task carries that turn's interrupt
    tasks: list[str] = field(default_factory=list)  # the latest whose code has counted as a turn
    rejections: dict[str, list[str]] = field(default_factory=dict)  # by the call's fingerprint
    # The refused calls that keep a yes, each with the id of the person's last message by then.
    unspent: dict[str, str | None] = field(default_factory=dict)
    edits: list[str] = field(default_factory=list)  # the host's latest, so that none is made twice
    pin: Identity | None = None  # the actor, for as long as no person has written
    run: str | None = None  # the last that played a turn under that
    heard_in: str | None = None  # the last run in which the user's words were taken in
    heard_at: str | None = None  # and up to which checkpoint

    # Of the whole thread.
    holder: str | None = None  # the last run to take its lease
    cut_in: list[Any] = field(default_factory=list)  # the last run to cut another short; its step
    live_move: str | None = None  # the last attempt to end, of a move that read live evidence
    moves: dict[str, NotedMove] = field(default_factory=dict)  # by call
    requests: list[str] = field(default_factory=list)  # its first two
    paused_at: str | None = None  # the checkpoint of its latest request
    requests_there: list[str] = field(default_factory=list)  # and the first two made there

    @classmethod
    def of(cls, document: Json) -> "Notes":
        stored = document.get(NOTES, {})
        found = stored.get("format", 1)
        if found > NOTES_FORMAT:
            raise ValueError(f"this release reads guard state format {NOTES_FORMAT}, not {found}")
        notes = cls(**{name: stored[name] for name in stored.keys() & cls.__annotations__})
        notes.moves = {key: NotedMove(*row) for key, row in notes.moves.items()}
        return notes

    def to_json(self) -> Json:
        moves = {key: list(move) for key, move in self.moves.items()}
        return {name: value for name, value in (vars(self) | {"moves": moves}).items() if value}

    def with_an_agents(self, other: "Notes") -> "Notes":
        """These notes of the thread, with those of one agent from elsewhere."""
        return replace(copied(other), **{name: getattr(self, name) for name in _THREADS_NOTES})


class Place(NamedTuple):
    """Where one agent's state is in the ledger."""

    thread_id: str
    generation: str
    agent: str
    shares_state: bool

    @property
    def thread(self) -> str:
        return thread_name(self.thread_id, self.generation)

    @property
    def scopes(self) -> list[str]:
        return [f"agent {self.agent}", _THREAD, _TEAM]

    def scope_of(self, path: Path) -> str:
        """Budgets are the whole thread's, and most notes one agent's. The rest may be a team's."""
        if path[0] == "spent" or (path[0] == NOTES and path[1] in _THREADS_NOTES):
            return _THREAD
        return _TEAM if self.shares_state and path[0] != NOTES else f"agent {self.agent}"


class Change(NamedTuple):
    path: Path
    value: Any = None
    deleted: bool = False


class ThreadState(NamedTuple):
    """What the ledger held at one version. Nothing changes it, so runs may share one."""

    memory: Memory
    notes: Notes
    version: int = 0
    records: Mapping[str, CallRecord] = {}  # the active ones, at least
    stops: Mapping[str | None, str] = {}
    holder: str | None = None  # the run that has the thread
    is_new: bool = True  # the ledger has none of this memory yet, so a commit must write it all

    @classmethod
    def blank(cls, fresh: Json) -> "ThreadState":
        return cls(Memory.from_json(fresh), Notes())

    def after(self, reading: Reading, place: Place, fresh: Callable[[], Json]) -> "ThreadState":
        """This state, brought up to date. `fresh` is the memory with which an agent begins."""
        state = self._replace(records=reading.records, stops=reading.stops, holder=reading.holder)
        if reading.entries is None:
            return state
        own = [entry for entry in reading.entries if entry.scope == place.scope_of(entry.path)]
        document = changed({}, (Change(*entry[1:]) for entry in own))
        is_new = "format" not in document
        if is_new:
            document = _before_it_changed_teams(reading.entries, place, fresh()) | document
        memory, notes = Memory.from_json(document), Notes.of(document)
        return state._replace(version=reading.version, memory=memory, notes=notes, is_new=is_new)

    def entries_for(self, place: Place, memory: Memory, notes: Notes) -> list[StateEntry]:
        """What to write so that the ledger holds this memory and these notes."""
        if self.is_new:
            spent = changes_between(self.memory.spent, memory.spent, ("spent",))
            whole = changes_between({}, document_of(memory))
            changes = [change for change in whole if change.path[0] != "spent"] + spent
        else:
            changes = changes_between(vars(self.memory), vars(memory))
        changes += changes_between(vars(self.notes), vars(notes), (NOTES,))
        return [StateEntry(place.scope_of(change.path), *change) for change in changes]


def _before_it_changed_teams(entries: Sequence[StateEntry], place: Place, fresh: Json) -> Json:
    """An agent for which `shared_state` has been switched on or off keeps the memory it had."""
    has_played = any(e.scope == place.scopes[0] and e.path[0] == NOTES for e in entries)
    before = place._replace(shares_state=not place.shares_state)
    held = [e for e in entries if has_played and e.scope == before.scope_of(e.path)]
    document = changed({}, (Change(*entry[1:]) for entry in held))
    return document if "format" in document else fresh


def document_of(memory: Memory) -> Json:
    """The memory as JSON, without the real values of its secrets."""
    document = memory.to_json()
    document.pop(SECRETS, None)
    return document


_Part = TypeVar("_Part", Memory, Notes)
_TABLES = {
    kind: [each.name for each in fields(kind) if each.default_factory in (dict, set)]
    for kind in (Memory, Notes)
}


def copied(part: _Part) -> _Part:
    """A copy of the tables. It shares their rows, which nothing changes in place."""
    twin = object.__new__(type(part))
    twin.__dict__ = values = vars(part).copy()
    for name in _TABLES[type(part)]:
        values[name] = table = values[name].copy()
        if table and (name,) in _TABLES_OF_TABLES:
            values[name] = {key: inner.copy() for key, inner in table.items()}
    return twin


def changes_between(old: Mapping[str, Any], new: Mapping[str, Any], at: Path = ()) -> list[Change]:
    """What turns one document into another. Its values can be written as JSON."""
    changes: list[Change] = []
    # Few names differ, of thousands perhaps, so they are found with no loop in Python.
    differing = compress(new, map(ne, new.values(), map(old.get, new, repeat(_ABSENT))))
    for name in (*differing, *filterfalse(new.__contains__, old)):
        path, before, after = (*at, name), old.get(name, _ABSENT), new.get(name, _ABSENT)
        if path == ("vault",):  # a memory's real values, which are never stored
            continue
        if _is_table(path, before, after):
            changes += changes_between(_table(before), _table(after), path)
        elif after is _ABSENT:
            changes.append(Change(path, deleted=True))
        else:
            changes.append(Change(path, _as_json(after)))
    return changes


def changed(document: Json, changes: Iterable[Change]) -> Json:
    """A new document that shares with the old one all that has not changed."""
    result = dict(document)
    tables: dict[Path, Json] = {(): result}  # those that have been copied, so may be written to
    for path, value, deleted in changes:
        table = _own_table(tables, path[:-1])
        if deleted:
            table.pop(path[-1], None)
        else:
            table[path[-1]] = value
    for path, table in reversed(tables.items()):  # each comes after the one that holds it
        if path and not table:
            tables[path[:-1]].pop(path[-1], None)
    return result


def value_at(document: Json, path: Path, default: Any = None) -> Any:
    value: Any = document
    for name in path:
        if name not in value:
            return default
        value = value[name]
    return value


def _own_table(tables: dict[Path, Json], path: Path) -> Json:
    if path not in tables:
        parent = _own_table(tables, path[:-1])
        tables[path] = parent[path[-1]] = dict(parent.get(path[-1]) or {})
    return tables[path]


def _is_table(path: Path, before: Any, after: Any) -> bool:
    if not isinstance(before, dict) and not isinstance(after, dict):
        return False
    return len(path) == 1 or (path[:-1] in _TABLES_OF_TABLES and path not in _WHOLE)


def _table(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _as_json(value: Any) -> Any:
    if isinstance(value, set):
        return sorted(value)
    if isinstance(value, tuple):
        return list(value)
    return value
