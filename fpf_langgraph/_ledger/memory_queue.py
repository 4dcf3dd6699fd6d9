"""The queue of a ledger in memory."""

import time
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from threading import Lock
from typing import NamedTuple

from fpf_langgraph._ledger.base import Outdated
from fpf_langgraph._ledger.memory_trail import MemoryTrail
from fpf_langgraph._ledger.queue import (
    Cursor,
    Entry,
    Job,
    Kind,
    Slot,
    audience_of,
    is_open,
    tags_of,
)
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import Event

_MICROSECONDS = 1_000_000


class _Row(NamedTuple):
    slot: Slot
    tags: set[str]
    wake: Job
    deadline: float | None
    is_open: bool = True


@dataclass(slots=True)
class _Owed:
    errand: Job
    since: int
    due_at: int


class MemoryQueue:
    """`follow` and `forget` are for the ledger, which holds the lock as it calls them."""

    def __init__(
        self,
        lock: Lock,
        read: Callable[[str], CallRecord | None],
        write: Callable[[CallRecord], None],
        trail: MemoryTrail,
        lease_seconds: float,
    ) -> None:
        self._lock, self._read, self._write, self._trail = lock, read, write, trail
        self._lease = int(lease_seconds * _MICROSECONDS)
        self._rows: dict[str, _Row] = {}
        self._order: dict[bool, list[Cursor]] = {True: [], False: []}  # by whether they are open
        self._waiting: dict[str, dict[str, str]] = {}  # by thread, each call's request id
        self._owed: dict[Kind, dict[str, _Owed]] = {"notify": {}, "wake": {}}
        self._moment = 0

    def follow(self, records: Sequence[CallRecord]) -> None:
        """Keep the queue in step with records that are being written."""
        asked = [record for record in records if record.request_id]
        if asked:
            self._moment = max(self._moment + 1, self.now())
        for record in asked:
            old, waits = self._rows.get(record.key), is_open(record)
            cursor = Cursor(self._moment, str(record.request_id), record.key)
            if waits:
                slot = Slot(cursor, audience_of(record))
                deadline = record.request.expires_at if record.request else None
                self._open(_Row(slot, tags_of(record), Job.to_wake(record), deadline), old)
            elif old and old.is_open:
                self._put(old._replace(slot=Slot(cursor, old.slot.audience), is_open=False))

    def forget(self, key: str) -> None:
        row = self._rows.pop(key, None)
        if row is None:
            return
        order, thread_id = self._order[row.is_open], row.wake.thread_id
        del order[bisect_left(order, row.slot.cursor)]
        if row.is_open:
            others = self._waiting[thread_id]
            request_id = others.pop(key)
            if request_id not in others.values():
                errand = Job(kind="notify", thread_id=thread_id, request_id=request_id)
                self._owed["notify"].pop(errand.name, None)
            if not others:
                del self._waiting[thread_id]

    def slots(
        self, *, is_open: bool, tags: Collection[str] | None, after: Cursor | None, limit: int
    ) -> list[Slot]:
        with self._lock:
            order = self._order[is_open]
            if is_open:
                cursors = order[bisect_right(order, after) :] if after else order
            else:
                cursors = (order[: bisect_left(order, after)] if after else order)[::-1]
            rows = (self._rows[cursor.key] for cursor in cursors)
            tagged = (row.slot for row in rows if not tags or not row.tags.isdisjoint(tags))
            return list(islice(tagged, limit))

    def slots_of(self, keys: Sequence[str]) -> dict[str, Slot]:
        with self._lock:
            return {key: self._rows[key].slot for key in keys if key in self._rows}

    def records(self, keys: Sequence[str]) -> dict[str, CallRecord]:
        with self._lock:
            return {record.key: record for record in map(self._read, keys) if record}

    def waiting_in(self, thread_id: str) -> list[Entry]:
        with self._lock:
            records = map(self._read, self._waiting.get(thread_id, ()))
            return [Entry(self._rows[record.key].slot, record) for record in records if record]

    def amend(self, record: CallRecord, event: Event, errand: Job | None = None) -> None:
        with self._lock:
            stored = self._read(record.key)
            if stored is None or stored.revision != record.revision - 1:
                raise Outdated
            self._write(record)
            self._trail.append(record.thread, [event])
            self.follow([record])
            if errand:
                owed = self._owe(errand)
                held = owed.errand
                owed.errand = replace(
                    errand, holder=held.holder, revision=held.revision + 1, attempts=held.attempts
                )
                if not owed.errand.holder:
                    owed.due_at = self.now()

    def note(self, record: CallRecord, event: Event) -> None:
        with self._lock:
            self._trail.append(record.thread, [event])

    def wake_expired(self, now: float) -> None:
        with self._lock:
            for row in (self._rows[cursor.key] for cursor in self._order[True]):
                if row.deadline is not None and row.deadline <= now:
                    self._owe(row.wake)

    def now(self) -> int:
        return time.time_ns() // 1000

    def claim(self, kind: Kind, holder: str, due_by: int) -> Job | None:
        with self._lock:
            owed = next((each for each in self._owed[kind].values() if each.due_at <= due_by), None)
            if owed is None:
                return None
            owed.errand = replace(owed.errand, holder=holder, attempts=owed.errand.attempts + 1)
            owed.due_at = self.now() + self._lease
            return replace(owed.errand, age_seconds=(self.now() - owed.since) / _MICROSECONDS)

    def renew(self, name: str, holder: str) -> None:
        with self._lock:
            for of_a_kind in self._owed.values():
                if name in of_a_kind and of_a_kind[name].errand.holder == holder:
                    of_a_kind[name].due_at = self.now() + self._lease

    def finish(self, errand: Job) -> None:
        with self._lock:
            owed = self._held(errand)
            if owed and owed.errand.revision == errand.revision:
                del self._owed[errand.kind][errand.name]
            elif owed:
                owed.errand = replace(owed.errand, holder="", attempts=0)
                owed.due_at = owed.since = self.now()

    def put_off(self, errand: Job, seconds: float, *, failed: bool) -> None:
        with self._lock:
            owed = self._held(errand)
            if owed:
                delay = seconds if owed.errand.revision == errand.revision else 0
                owed.due_at = self.now() + int(delay * _MICROSECONDS)
                owed.errand = replace(
                    owed.errand, holder="", attempts=errand.attempts - (not failed)
                )

    def failures(self, errand: Job) -> int:
        owed = self._owed[errand.kind].get(errand.name)
        return owed.errand.attempts - bool(owed.errand.holder) if owed else 0

    def _open(self, row: _Row, old: _Row | None) -> None:
        (_, request_id, key), thread_id = row.slot.cursor, row.wake.thread_id
        if old and old.is_open and old.slot.cursor.request_id == request_id:  # it keeps its place
            self._rows[key] = row._replace(slot=Slot(old.slot.cursor, row.slot.audience))
            return
        self._put(row)
        self._waiting.setdefault(thread_id, {})[key] = request_id
        self._owe(Job(kind="notify", thread_id=thread_id, request_id=request_id))

    def _put(self, row: _Row) -> None:
        cursor = row.slot.cursor
        self.forget(cursor.key)
        self._rows[cursor.key] = row
        insort(self._order[row.is_open], cursor)

    def _owe(self, errand: Job) -> _Owed:
        now = self.now()
        return self._owed[errand.kind].setdefault(errand.name, _Owed(errand, now, now))

    def _held(self, errand: Job) -> _Owed | None:
        owed = self._owed[errand.kind].get(errand.name)
        return owed if owed and owed.errand.holder == errand.holder else None
