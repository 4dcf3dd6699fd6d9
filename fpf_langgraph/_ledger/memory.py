"""The default ledger. It never blocks, and it forgets the oldest things to stay within its size."""

import time
from bisect import insort
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from threading import Lock
from typing import Any, NamedTuple

from fpf_core._seam import Shared
from fpf_langgraph._ledger.accounts import EXACT
from fpf_langgraph._ledger.base import (
    LEASE_SECONDS,
    Cell,
    Commit,
    Ledger,
    LedgerEntry,
    Outdated,
    OverBudget,
    Path,
    Reading,
    Reservation,
    entry_of,
    settled,
)
from fpf_langgraph._ledger.memory_queue import MemoryQueue
from fpf_langgraph._ledger.memory_sharing import MemorySharing
from fpf_langgraph._ledger.memory_trail import MemoryTrail
from fpf_langgraph._ledger.records import OVER, CallRecord
from fpf_langgraph._ledger.sharing import Known
from fpf_langgraph._ledger.trail import Event, settlement

# Sizes are estimates: the text of a thing, and an allowance for the objects around it.
MAX_CALL_BYTES = 16 * 2**20
MAX_WAITING_BYTES = 64 * 2**20
MAX_THREAD_BYTES = 16 * 2**20
_CALL_OVERHEAD, _CELL_OVERHEAD = 2000, 400
_THREADS_ALWAYS_KEPT = 16  # the latest, however large, since they are probably in use


class _Stored(NamedTuple):
    version: int
    size: int
    cell: Cell


@dataclass(slots=True)
class _Thread:
    version: int = 0
    size: int = 0
    lines: dict[str, dict[Path, _Stored]] = field(default_factory=dict)  # each oldest first
    running: dict[str, "_Row"] = field(default_factory=dict)  # whichever ledger holds them


class _Threads:
    """A thread that is forgotten here is taken up again from its checkpoint."""

    def __init__(self) -> None:
        self._threads: OrderedDict[str, _Thread] = OrderedDict()
        self._size = 0

    def get(self, name: str) -> _Thread:
        return self._threads.get(name) or _Thread()

    def write(self, commit: Commit, rows: Mapping[str, "_Row"]) -> None:
        thread = self._threads[commit.thread] = self.get(commit.thread)
        self._threads.move_to_end(commit.thread)
        for record in commit.records:
            if record.status == "running":
                thread.running[record.key] = rows[record.key]
            else:
                thread.running.pop(record.key, None)
        thread.version, growth = commit.version, 0
        for cell in (*commit.forgotten, *commit.cells):
            replaced = thread.lines.setdefault(cell.line, {}).pop(cell.path, None)
            growth -= replaced.size if replaced else 0
        for cell in commit.cells:
            size = _CELL_OVERHEAD + len(repr(cell.value))
            thread.lines[cell.line][cell.path] = _Stored(commit.version, size, cell)
            growth += size
        thread.size += growth
        self._size += growth
        while self._size > MAX_THREAD_BYTES and len(self._threads) > _THREADS_ALWAYS_KEPT:
            self._size -= self._threads.popitem(last=False)[1].size


# Every ledger in memory shares these, so that the guards of one team see one thread with no set-up.
# A thread's name is unique to its life in one checkpointer, so unrelated graphs never meet here.
_THREADS = _Threads()
_LOCK = Lock()


@dataclass(slots=True)
class _Account:
    total: Decimal = Decimal(0)
    expiring: deque[Reservation] = field(default_factory=deque)  # oldest first

    def spent(self, since: datetime | None) -> Decimal:
        total = self.total
        for charge in self.expiring:
            if since is None or charge.at > since:
                break
            total = EXACT.subtract(total, charge.amount)
        return total

    def add(self, charge: Reservation) -> None:
        self.total = EXACT.add(self.total, charge.amount)
        if charge.window:
            insort(self.expiring, charge, key=lambda each: each.at)

    def remove(self, charge: Reservation) -> None:
        if charge.window:
            if charge not in self.expiring:
                return
            self.expiring.remove(charge)
        self.total = EXACT.subtract(self.total, charge.amount)

    def expire(self, now: datetime) -> None:
        while (
            self.expiring and self.expiring[0].at + (self.expiring[0].window or timedelta()) <= now
        ):
            self.remove(self.expiring[0])


@dataclass(slots=True)
class _Row:
    record: CallRecord
    claimed_at: float
    written_at: float = 0
    leased_until: float = 0
    charges: list[Reservation] = field(default_factory=list)

    def read(self) -> CallRecord:
        record = self.record
        if record.status == "running" and self.leased_until <= time.monotonic():
            claimed_at = datetime.fromtimestamp(self.claimed_at, UTC)
            return replace(record, status="unknown", claimed_at=claimed_at)
        return record


class _Shelf:
    """The sizes of some calls, oldest first."""

    def __init__(self) -> None:
        self.sizes: OrderedDict[str, int] = OrderedDict()
        self.total = 0

    def put(self, key: str, size: int) -> None:
        self.sizes[key] = size
        self.total += size

    def drop(self, key: str) -> None:
        self.total -= self.sizes.pop(key, 0)


class MemoryLedger(Ledger):
    """A ledger for one process, which ends with it. It is the default.

    It keeps about 16 MB of the latest calls, 64 MB of those that wait, and every charge that a
    shared budget still counts.
    """

    _durable = False

    def __init__(self, *, lease_seconds: float = LEASE_SECONDS) -> None:
        super().__init__(lease_seconds)
        self._calls: dict[str, _Row] = {}
        # Apart, so that a busy process does not push out a request before it is answered.
        self._waiting, self._others = _Shelf(), _Shelf()
        self._accounts: dict[tuple[str, str], _Account] = {}
        self._trail = MemoryTrail()
        self._queue: MemoryQueue = MemoryQueue(
            _LOCK, self._record, self._write, self._trail, lease_seconds
        )
        self._sharing = MemorySharing(self._is_running)
        self._stops: dict[str | None, str] = {}  # replaced and never changed, as readers keep it

    def unknown(self) -> list[LedgerEntry]:
        with _LOCK:
            records = [row.read() for row in self._calls.values()]
        entries = [entry_of(record) for record in records if record.status == "unknown"]
        return sorted(entries, key=lambda entry: entry.claimed_at)

    def settle(
        self, key: str, result: Any = None, *, ran: bool = True, by: str | None = None
    ) -> None:
        with _LOCK:
            record = settled(key, self._record(key), result, ran=ran)
            self._write(record)
            self._trail.append(record.thread, [settlement(record, by)])
            if not ran:
                self._refund(key)
                self._sharing.let_go(key)

    def prune(self, older_than: timedelta, *, trail: bool = False) -> int:
        if older_than < timedelta(0):
            raise ValueError("older_than must not be negative")
        cutoff = time.time() - older_than.total_seconds()
        with _LOCK:
            rows = self._calls.values()
            old = [row for row in rows if row.record.status in OVER and row.written_at <= cutoff]
            for row in old:
                self._forget(row.record.key)
            if trail:
                self._trail.prune(cutoff)
        return len(old)

    def trail(self, thread_id: str | None = None) -> Iterator[Event]:
        with _LOCK:
            return iter(self._trail.events(thread_id))

    def stops(self) -> dict[str | None, str]:
        return dict(self._stops)

    def _set_stop(self, tool: str | None, reason: str | None, event: Event) -> None:
        with _LOCK:
            others = {name: why for name, why in self._stops.items() if name != tool}
            self._stops = others if reason is None else others | {tool: reason}
            self._trail.append(None, [event])

    def close(self) -> None:
        """There is nothing to release, and the ledger stays usable."""

    def _read(self, thread: str, lines: Sequence[str], since: int, keys: Sequence[str]) -> Reading:
        with _LOCK:
            held, cells = _THREADS.get(thread), []
            for line in lines:
                for stored in reversed(held.lines.get(line, {}).values()):
                    if stored.version <= since:
                        break
                    cells.append(stored.cell)
            rows = (self._calls.get(key) or held.running.get(key) for key in keys)
            records = {row.record.key: row.read() for row in rows if row}
            return Reading(held.version, lines[0] in held.lines, cells, records, self._stops)

    def _commit(self, commit: Commit) -> None:
        with _LOCK:
            if _THREADS.get(commit.thread).version != commit.read_at:
                raise Outdated
            for record in commit.records:
                row = self._calls.get(record.key)
                if row and row.record.revision != record.revision - 1:
                    raise Outdated
            if commit.stops not in (None, self._stops):
                raise Outdated
            self._check_room(commit)
            if commit.sharing:
                self._sharing.check(commit.sharing)
                self._sharing.write(commit.sharing)
            for record in commit.records:
                self._write(record)
            self._queue.follow(commit.records)
            for key in commit.refunds:
                self._refund(key)
            for charge in commit.reservations:
                account = self._accounts.setdefault((charge.budget_id, charge.key), _Account())
                account.expire(charge.at)
                account.add(charge)
                self._calls[charge.call].charges.append(charge)
            _THREADS.write(commit, self._calls)
            self._trail.append(commit.thread, commit.events)
            self._forget_the_oldest(self._others, MAX_CALL_BYTES)
            self._forget_the_oldest(self._waiting, MAX_WAITING_BYTES)

    def _known(self, wanted: Shared) -> Known:
        with _LOCK:
            return self._sharing.known(wanted)

    def _is_running(self, key: str) -> bool:
        row = self._calls.get(key)
        return row is not None and row.read().status == "running"

    def _renew(self, key: str, owner: str) -> None:
        with _LOCK:
            row = self._calls.get(key)
            if row and row.record.owner == owner and row.read().status == "running":
                row.leased_until = time.monotonic() + self._lease_seconds

    def _spent(self, budget_id: str, key: str, since: datetime | None, excluding: str) -> Decimal:
        with _LOCK:
            return self._total(budget_id, key, since, [excluding])

    def _total(
        self, budget_id: str, key: str, since: datetime | None, excluding: Sequence[str]
    ) -> Decimal:
        total = self._accounts.get((budget_id, key), _Account()).spent(since)
        for row in filter(None, map(self._calls.get, excluding)):
            for own in row.charges:
                if (own.budget_id, own.key) == (budget_id, key) and (not since or own.at > since):
                    total = EXACT.subtract(total, own.amount)
        return total

    def _check_room(self, commit: Commit) -> None:
        totals: dict[tuple[str, str], Decimal] = {}
        for charge in commit.reservations:
            account = (charge.budget_id, charge.key)
            since = charge.at.astimezone(UTC) - charge.window if charge.window else None
            before = totals.get(account) or self._total(*account, since, commit.refunds)
            totals[account] = EXACT.add(before, charge.amount)
            if charge.limit is not None and totals[account] > charge.limit:
                raise OverBudget(charge, before)

    def _record(self, key: str) -> CallRecord | None:
        row = self._calls.get(key)
        return row.read() if row else None

    def _write(self, record: CallRecord) -> None:
        now = time.time()
        row = self._calls.get(record.key) or _Row(record, now)
        if not row.record.owner:
            row.claimed_at = now
        size = _CALL_OVERHEAD + len(repr((record.args, record.shown, record.result)))
        self._waiting.drop(record.key)
        self._others.drop(record.key)
        (self._waiting if record.status == "waiting" else self._others).put(record.key, size)
        row.record, row.written_at = record, now
        row.leased_until = time.monotonic() + self._lease_seconds
        self._calls[record.key] = row

    def _refund(self, key: str) -> None:
        charges = self._calls[key].charges
        while charges:
            charge = charges.pop()
            self._accounts[charge.budget_id, charge.key].remove(charge)

    def _forget_the_oldest(self, shelf: _Shelf, most_bytes: int) -> None:
        """A call that waits may go, as the checkpointer has a copy. One that runs may not."""
        for _ in range(len(shelf.sizes) - 1):
            if shelf.total <= most_bytes:
                return
            key = next(iter(shelf.sizes))
            if self._is_running(key):
                shelf.sizes.move_to_end(key)
            else:
                self._forget(key)

    def _forget(self, key: str) -> None:
        del self._calls[key]
        self._waiting.drop(key)
        self._others.drop(key)
        self._queue.forget(key)
