"""The queue of a ledger in memory."""

import time
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from math import inf
from threading import RLock
from typing import Any

from fpf_langgraph._ledger.queue import (
    MICROSECONDS,
    NEVER,
    Cursor,
    Job,
    Kind,
    Queue,
    Search,
    Slot,
    audience_of,
    is_open,
    searchable_text,
    tags_of,
)
from fpf_langgraph._ledger.records import CallRecord, Commit, Reservation


@dataclass(slots=True)
class CallRow:
    """A call's record, and what the ledger keeps beside it."""

    record: CallRecord
    claimed_at: float
    finished_at: float = inf  # while it cannot be pruned, or has been
    leased_until: float = 0
    charges: tuple[Reservation, ...] = ()

    def read(self) -> CallRecord:
        status = self.record.status
        if status == "unknown" or (status == "running" and self.leased_until <= time.monotonic()):
            claimed_at = datetime.fromtimestamp(self.claimed_at, UTC)
            return replace(self.record, status="unknown", claimed_at=claimed_at)
        return self.record


@dataclass
class _SlotRow:
    """What only a list needs is worked out when one first does."""

    cursor: Cursor
    asked: CallRecord  # as it was last put to people
    is_open: bool = True

    @cached_property
    def slot(self) -> Slot:
        return Slot(self.cursor, audience_of(self.asked), self.asked.tool)

    @cached_property
    def tags(self) -> set[str]:
        return tags_of(self.asked)

    @cached_property
    def text(self) -> str:
        return searchable_text(self.asked)

    def is_expired(self, now: float) -> bool:
        deadline = self.asked.request.expires_at if self.asked.request else None
        return deadline is not None and deadline <= now

    def matches(self, search: Search) -> bool:
        return (
            (search.tags is None or not self.tags.isdisjoint(search.tags))
            and self.tags.isdisjoint(search.without)
            and search.tool in (None, self.asked.tool)
            and search.thread_id in (None, self.asked.thread_id)
            and search.request_id in (None, self.cursor.request_id)
            and (search.in_time_at is None or not self.is_expired(search.in_time_at))
            and all(word in self.text for word in search.words)
        )


@dataclass(slots=True)
class _JobRow:
    job: Job
    since: int
    due_at: int


class MemoryQueue(Queue):
    """`follow`, `renew` and the two that forget are for the ledger, which holds the lock."""

    def __init__(
        self,
        lock: "RLock",
        calls: dict[str, CallRow],
        commit: Callable[[Commit], None],
        lease_seconds: float,
    ) -> None:
        self._lock, self._calls, self._write = lock, calls, commit
        self._lease = int(lease_seconds * MICROSECONDS)
        self._rows: dict[str, _SlotRow] = {}
        self._order: dict[bool, list[Cursor]] = {True: [], False: []}  # by whether they are open
        self._waiting: dict[str, dict[str, str]] = {}  # by thread, each call's request id
        self._jobs: dict[str, _JobRow] = {}
        self._moment = 0

    def follow(self, records: Sequence[CallRecord]) -> None:
        """Keep the queue in step with records that are being written."""
        asked = [record for record in records if record.request_id]
        if asked:
            self._moment = max(self._moment + 1, self.now())
        for record in asked:
            old = self._rows.get(record.key)
            was_open = old if old and old.is_open else None
            cursor = Cursor(self._moment, str(record.request_id), record.key)
            if not is_open(record):
                if was_open:
                    self._put(_SlotRow(cursor, was_open.asked, is_open=False))
            elif was_open and was_open.cursor.request_id == record.request_id:
                self._rows[record.key] = _SlotRow(was_open.cursor, record)  # it keeps its place
            else:
                self._put(_SlotRow(cursor, record))
                self._waiting.setdefault(record.thread_id, {})[record.key] = cursor.request_id
                self._add(Job.to_notify(record))

    def forget(self, key: str) -> None:
        row = self._rows.pop(key, None)
        if row is None:
            return
        order, thread_id = self._order[row.is_open], row.asked.thread_id
        del order[bisect_left(order, row.cursor)]
        if row.is_open:
            others = self._waiting[thread_id]
            if others.pop(key) not in others.values():
                self._jobs.pop(Job.to_notify(row.asked).name, None)
            if not others:
                del self._waiting[thread_id]

    def forget_jobs(self, thread_id: str) -> None:
        self._jobs = {k: row for k, row in self._jobs.items() if row.job.thread_id != thread_id}

    def renew(self, name: str, holder: str, seconds: float) -> None:
        if name in self._jobs and self._jobs[name].job.holder == holder:
            self._jobs[name].due_at = self.now() + int(seconds * MICROSECONDS)

    def slots(self, search: Search, after: Cursor | None, limit: int) -> list[Slot]:
        with self._lock:
            order = self._order[search.is_open]
            if search.is_open and search.thread_id is not None:
                keys = self._waiting.get(search.thread_id, ())
                order = sorted(self._rows[key].cursor for key in keys)
            if search.is_open:
                cursors = order[bisect_right(order, after) :] if after else order
            else:
                cursors = (order[: bisect_left(order, after)] if after else order)[::-1]
            return [row.slot for row in islice(self._matching(search, cursors), limit)]

    def counts(self, search: Search) -> dict[tuple[str, str], int]:
        with self._lock:
            rows = self._matching(search, self._order[search.is_open])
            return Counter((row.asked.tool, row.slot.audience) for row in rows)

    def slots_of(self, keys: Sequence[str]) -> dict[str, Slot]:
        with self._lock:
            return {key: self._rows[key].slot for key in keys if key in self._rows}

    def records(self, keys: Sequence[str]) -> dict[str, CallRecord]:
        with self._lock:
            return {key: self._calls[key].read() for key in keys if key in self._calls}

    def unknown(self) -> list[CallRecord]:
        with self._lock:
            rows = [row for row in self._calls.values() if row.read().status == "unknown"]
            return [row.read() for row in sorted(rows, key=lambda row: row.claimed_at)]

    def count_unknown(self) -> dict[str, int]:
        with self._lock:
            rows = (self._rows.get(record.key) for record in self.unknown())
            return Counter(row.slot.audience if row else "null" for row in rows)

    def enqueue(self, job: Job) -> None:
        with self._lock:
            row = self._add(job)
            row.job = replace(row.job, **job.as_enqueued, revision=row.job.revision + 1)
            if row.due_at == NEVER:
                row.job, row.since = replace(row.job, attempts=0, problem=None), self.now()
            if not row.job.holder:
                row.due_at = self.now()

    def wake_expired(self, now: float) -> None:
        with self._lock:
            for row in (self._rows[cursor.key] for cursor in self._order[True]):
                if row.is_expired(now):
                    job = self._add(Job.to_wake(row.asked))
                    if job.due_at == NEVER and row.cursor.moment > job.since:
                        self.enqueue(job.job)

    def now(self) -> int:
        return time.time_ns() // 1000

    def claim(
        self, kind: Kind, holder: str, due_by: int, limit: int = 1, lapsed_by: int = NEVER
    ) -> list[Job]:
        """Nobody can be cut off from this ledger, so any lease that has lapsed is free."""
        with self._lock:
            due = (r for r in self._jobs.values() if r.job.kind == kind and r.due_at <= due_by)
            rows = sorted(due, key=lambda row: row.due_at)[:limit]
            for row in rows:
                row.job = replace(row.job, holder=holder, attempts=row.job.attempts + 1)
                row.due_at = self.now() + self._lease
            return list(map(self._read, rows))

    def keep_memo(self, job: Job, memo: dict[str, Any] | None) -> None:
        with self._lock:
            if row := self._held(job):
                row.job = replace(row.job, memo=memo)

    def finish(self, job: Job) -> None:
        with self._lock:
            row = self._held(job)
            if row and row.job.revision == job.revision:
                del self._jobs[job.name]
            elif row:
                row.job = replace(row.job, holder="", attempts=0, problem=None, memo=None)
                row.due_at = row.since = self.now()

    def put_off(
        self, job: Job, seconds: float, *, failed: bool, problem: str | None = None
    ) -> None:
        with self._lock:
            if row := self._held(job):
                delay = seconds if row.job.revision == job.revision else 0
                row.due_at = int(min(self.now() + delay * MICROSECONDS, NEVER))
                attempts, problem = job.attempts - (not failed), problem or row.job.problem
                row.job = replace(row.job, holder="", attempts=attempts, problem=problem)

    def troubled(self, thread_ids: Collection[str] | None = None) -> list[Job]:
        with self._lock:
            rows = [row for row in self._jobs.values() if row.job.problem is not None]
            jobs = map(self._read, sorted(rows, key=lambda row: row.since))
            return [job for job in jobs if thread_ids is None or job.thread_id in thread_ids]

    def _commit(self, commit: Commit, job: Job | None) -> None:
        with self._lock:
            self._write(commit)
            if job:
                self.enqueue(job)

    def _matching(self, search: Search, cursors: Iterable[Cursor]) -> Iterator[_SlotRow]:
        return (row for cursor in cursors if (row := self._rows[cursor.key]).matches(search))

    def _put(self, row: _SlotRow) -> None:
        self.forget(row.cursor.key)
        self._rows[row.cursor.key] = row
        insort(self._order[row.is_open], row.cursor)

    def _add(self, job: Job) -> _JobRow:
        now = self.now()
        return self._jobs.setdefault(job.name, _JobRow(Job(**job.as_enqueued), now, now))

    def _held(self, job: Job) -> _JobRow | None:
        row = self._jobs.get(job.name)
        return row if row and row.job.holder == job.holder else None

    def _read(self, row: _JobRow) -> Job:
        age = (self.now() - row.since) / MICROSECONDS
        return replace(row.job, age_seconds=age, is_parked=row.due_at == NEVER)
