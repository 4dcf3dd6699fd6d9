"""One agent's view of its thread: the ledger's record, and the checkpoint's copy of it.

The ledger is the truth, since it is written as things happen and nothing rewinds it. The checkpoint
holds a copy, so that a host can read the state, and so that it outlives a ledger in memory.

A turn starts from the copy and catches up with the cells that the ledger has gained since. If the
ledger is the one that is behind, as after a restart, it takes the copy over. At its end, the turn
hands the checkpoint all that it has learned or changed.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from threading import Lock
from typing import NamedTuple, TypeVar

from fpf_core._seam import SECRETS, Memory
from fpf_core._seam.sensitive import Vault
from fpf_langgraph._ledger import Ledger
from fpf_langgraph._ledger.base import Cell, Commit, Outdated, Path, Stops
from fpf_langgraph._ledger.records import CallRecord, thread_name
from fpf_langgraph._runtime.changes import NOTES, PLACE, Change, Json, cells_of, changed, holds
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.notes import Notes

_T = TypeVar("_T")

_BUDGETS, _TEAM = "budgets", "team"
_TEAMS_NOTES = ("running", "live_move")
_EDITS_REMEMBERED = 16
# Each of these is checked against a call's record before it is believed.
_POINTERS = ((NOTES, "waiting"), (NOTES, "running"))


class Place(NamedTuple):
    """Where a state is in the ledger. A thread id that is deleted and reused has a new `life`."""

    thread_id: str
    life: str
    agent: str
    shares_state: bool

    @property
    def thread(self) -> str:
        return thread_name(self.thread_id, self.life)

    @property
    def lines(self) -> list[str]:
        return [f"agent {self.agent}", _BUDGETS, *[_TEAM] * self.shares_state]

    def line_of(self, path: Path) -> str:
        """Budgets are the whole thread's, and notes one agent's. The rest may be a team's."""
        if path[0] == "spent":
            return _BUDGETS
        own = not self.shares_state or (path[0] == NOTES and path[1] not in _TEAMS_NOTES)
        return f"agent {self.agent}" if own else _TEAM


class Update(NamedTuple):
    """A change for the checkpoint. Of two at one path, the later version stands."""

    version: int
    change: Change
    by: str | None  # the call that made it, or None if it is the whole turn's


class Thread:
    """Its methods block if the ledger does. The tasks of one turn may share it."""

    def __init__(self, ledger: Ledger, place: Place, copy: Json, fresh: Callable[[], Json]) -> None:
        self.place, self._ledger, self._lock = place, ledger, Lock()
        position = copy.get(PLACE, {})
        self.seen: int = position.get("seen", 0)  # the latest version that the copy has a part of
        self._cursor: int = position.get("cursor", 0)  # and the latest that it has whole
        self._copy_had_seen = self.seen
        self._edits: list[Json] = position.get("edits", [])
        self._document, self._version, self._opened_at = copy, 0, self._cursor
        self._updates: dict[Path, Update] = {}
        self._unwritten: list[Change] = []
        self._keys: dict[str, None] = {}
        self.is_new_to_the_ledger = False
        self.stops: Stops = {}
        self._vault: Vault | None = None
        if not copy:
            self._learn(list(cells_of(fresh())))
        self.now = Draft(Memory.from_json(self._document), Notes.of(self._document), {})

    def use_vault(self, vault: Vault) -> None:
        """Give the real values of the state's masks to every draft, whatever it is built from."""
        self._vault = vault
        self._rebuild(self.now.records)

    def watch(self, keys: Iterable[str]) -> None:
        """Also read these calls' records, from the next `read` on."""
        self._keys.update(dict.fromkeys(keys))

    def read(self) -> None:
        with self._lock:
            self._catch_up()

    def restore(self, changes: Sequence[Change], seen: int) -> None:
        """Take in changes that a turn made and never got to hand to the checkpoint."""
        if seen > (self._copy_had_seen if self.is_new_to_the_ledger else self.seen):
            self.seen = max(self.seen, seen)
            self._learn(changes)
            self._rebuild(self.now.records)

    def commit(self, work: Callable[[Draft], _T], by: str | None = None) -> _T:
        """Decide on a draft and write it, again and again until nobody else has come between."""
        with self._lock:
            while True:
                draft = self.now.copy()
                result = work(draft)
                try:
                    self._write(draft, by)
                except Outdated:
                    self._catch_up()
                else:
                    return result

    def keep(self, work: Callable[[Draft], _T], by: str | None = None) -> _T:
        """Like `commit`, with the ledger out of reach: the checkpoint alone gets the changes."""
        with self._lock:
            draft = self.now.copy()
            result = work(draft)
            changes = draft.changes_from(self.now)
            self._unwritten += changes
            self._learn(changes, by)
            self.now = Draft(draft.memory, draft.notes, self.now.records)
            return result

    def updates(self, by: str | None = None) -> list[Update]:
        """What the checkpoint lacks: all of it or, for one task of several, that call's part."""
        with self._lock:
            updates = [u for u in self._updates.values() if by is None or u.by in (None, by)]
            cursor = self._cursor if by is None else self._opened_at
            position = {"life": self.place.life, "seen": self.seen, "cursor": cursor}
            return [*updates, Update(self.seen, Change((PLACE,), position), None)]

    def _catch_up(self) -> None:
        self._read()
        while not self._keys.keys() >= {*self.now.notes.waiting, *self.now.notes.running}:
            self.watch([*self.now.notes.waiting, *self.now.notes.running])
            self._read()

    def _read(self) -> None:
        place, keys = self.place, list(self._keys)
        reading = self._ledger._read(place.thread, place.lines, self._cursor, keys)
        behind = reading.version < self.seen
        self.is_new_to_the_ledger = behind or not reading.known
        if self.is_new_to_the_ledger and self._cursor:
            reading = self._ledger._read(place.thread, place.lines, 0, keys)
        # An agent's line also holds what it kept to itself before it joined a team.
        theirs = [
            Change(*cell[1:]) for cell in reading.cells if cell.line == place.line_of(cell.path)
        ]
        if not self._version:
            self._opened_at = self._cursor if behind else reading.version
        self._version, self.stops = reading.version, reading.stops
        before = self._document
        if behind:
            mine = {change.path: change for change in cells_of(before)}
            surplus = [c.path for c in theirs if c.path not in mine and c.path[0] != "spent"]
            self._unwritten = [*mine.values(), *(Change(path, deleted=True) for path in surplus)]
        else:
            self.seen = self._cursor = reading.version
            self._learn([change for change in theirs if not holds(before, change)])
            written = {change.path for change in theirs}
            unsure = cells_of(self._document) if self.is_new_to_the_ledger else self._unwritten
            self._unwritten = [change for change in unsure if change.path not in written]
        self._make_the_hosts_edits()
        if self._document is before:
            self.now = Draft(self.now.memory, self.now.notes, reading.records)
        else:
            self._rebuild(reading.records)

    def _make_the_hosts_edits(self) -> None:
        """They came after all that the ledger has, which catching up has just laid over them."""
        made = Notes.of(self._document).edits if self._edits else []
        for edit in self._edits:
            if edit["id"] not in made:
                made = [*made, edit["id"]][-_EDITS_REMEMBERED:]
                changes = [Change(tuple(path), *rest) for path, *rest in edit["changes"]]
                changes.append(Change((NOTES, "edits"), made))
                self._unwritten += changes
                self._learn(changes)

    def _write(self, draft: Draft, by: str | None) -> None:
        changes = draft.changes_from(self.now)
        records = [
            replace(record, revision=record.revision + 1)
            for key, record in draft.records.items()
            if record is not self.now.records.get(key)
        ]
        if not (changes or records or draft.events or draft.sharing or self._unwritten):
            return
        # A state that the host has edited may hold real values, which the ledger never gets.
        cells = {c.path: self._cell(c) for c in self._unwritten if c.path[0] != SECRETS}
        forgotten = []
        for change in changes:
            if change.deleted and (
                draft.has_let_expire(change.path) or change.path[:2] in _POINTERS
            ):
                cells.pop(change.path, None)
                forgotten.append(self._cell(change))
            else:
                cells[change.path] = self._cell(change)
        commit = Commit(
            thread=self.place.thread,
            read_at=self._version,
            version=max(self._version, self.seen) + 1,
            cells=list(cells.values()),
            forgotten=forgotten,
            records=records,
            refunds=draft.refunds,
            reservations=draft.reservations,
            events=draft.events,
            sharing=draft.sharing,
            stops=self.stops if any(record.status == "running" for record in records) else None,
        )
        self._ledger._commit(commit)
        self._version = self._cursor = self.seen = commit.version
        self._unwritten = []
        self._learn(changes, by)
        draft.records.update((record.key, record) for record in records)
        self.now = Draft(draft.memory, draft.notes, draft.records)

    def _cell(self, change: Change) -> Cell:
        return Cell(self.place.line_of(change.path), *change)

    def _learn(self, changes: Sequence[Change], by: str | None = None) -> None:
        if changes:
            self._document = changed(self._document, changes)
            for change in changes:
                self._updates[change.path] = Update(self.seen, change, by)

    def _rebuild(self, records: dict[str, CallRecord]) -> None:
        self.now = Draft(Memory.from_json(self._document), Notes.of(self._document), records)
        if self._vault:
            self._vault.take_in(self._document.get(SECRETS, {}))
            self.now.memory.vault = self._vault
