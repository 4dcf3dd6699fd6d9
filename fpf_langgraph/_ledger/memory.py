"""The ledger in memory. It never blocks, and it drops nothing by itself but the oldest trail.

A commit is on every turn's path, so it only stores the objects that it is given, which nobody
changes afterwards. Even the trail's hashes wait until the trail is read.
"""

import os
import time
from bisect import insort
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from math import inf
from threading import RLock
from typing import NamedTuple

from fpf_core._seam import Record, Shared
from fpf_core._seam.values import digest
from fpf_langgraph._ledger.base import (
    COMMITS_REMEMBERED,
    EXACT,
    LEASE_SECONDS,
    Lease,
    Leases,
    Ledger,
)
from fpf_langgraph._ledger.memory_queue import CallRow, MemoryQueue
from fpf_langgraph._ledger.records import (
    ANY_VERSION,
    FORGOTTEN,
    CallRecord,
    Commit,
    Event,
    Hold,
    Known,
    Outdated,
    Path,
    Query,
    Reading,
    Reservation,
    Sharing,
    StateEntry,
    holds_evidence,
    in_the_way,
    is_finished,
    known_from,
    paused_turns,
    tombstone,
    without_evidence,
)
from fpf_langgraph._ledger.trail import HOST_CHAIN, chain_of, changes_in, erasure, linked

MAX_EVENTS = 5000
_IN_DOUBT = ("running", "unknown")

# One for all ledgers, so that a fork can wait for it and never copies half of a commit.
_LOCK = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


@dataclass(slots=True)
class _Thread:
    thread_id: str
    version: int = 0
    touched_at: float = 0
    holder: str | None = None
    leased_until: float = 0
    commits: list[str] = field(default_factory=list)  # the ids of the latest
    scopes: dict[str, dict[Path, StateEntry]] = field(default_factory=dict)
    calls: set[str] = field(default_factory=set)
    active: dict[str, CallRow] = field(default_factory=dict)
    left_open: dict[str, Event] = field(default_factory=dict)

    @property
    def live_holder(self) -> str | None:
        return self.holder if self.leased_until > time.monotonic() else None


_NO_THREAD, _FORGOTTEN = _Thread(""), _Thread("", FORGOTTEN)


class _Logged(NamedTuple):
    thread: str | None  # None for the host's
    event: Event
    written_at: float


class MemoryLedger(Ledger):
    """A ledger for one process, which ends with it. Of its trail it keeps the last 5,000 events."""

    _durable = False

    def __init__(self, *, lease_seconds: float = LEASE_SECONDS) -> None:
        super().__init__(lease_seconds)
        self._threads: dict[str, _Thread] = {}
        self._forgotten: set[str] = set()  # the digests of erased threads' names
        self._discarded: deque[str] = deque()
        self._calls: dict[str, CallRow] = {}
        self._accounts: dict[tuple[str, str], _Account] = {}
        self._shared = _SharedEvidence(self._calls)
        self._trail: deque[_Logged] = deque(maxlen=MAX_EVENTS)
        self._stops: dict[str | None, str] = {}  # replaced and never changed, as readers keep it
        self._queue: MemoryQueue = MemoryQueue(_LOCK, self._calls, self._commit, lease_seconds)
        self._leases = Leases(lease_seconds, self._renew)

    def _events(self, thread_id: str | None) -> Iterator[Event]:
        with _LOCK:
            logged = list(self._trail)
        lasts: dict[str, Event] = {}
        for thread, event, _ in logged:
            if thread_id in (None, event.get("thread_id")):
                chain = HOST_CHAIN if thread is None else chain_of(thread)
                lasts[chain] = linked(event, chain, lasts.get(chain))
                yield lasts[chain]

    def close(self) -> None:
        """There is nothing to release, and the ledger stays usable."""

    def _prepare(self) -> None:
        if self._discarded:
            with _LOCK:
                self._free_discarded()

    def _read(self, query: Query) -> Reading:
        with _LOCK:
            self._free_discarded()
            thread, entries = self._stored(query.thread), None
            if thread.version != query.known_version:
                scopes = (thread.scopes.get(scope, {}) for scope in query.scopes)
                entries = [entry for scope in scopes for entry in scope.values()]
            rows = (*thread.active.values(), *filter(None, map(self._calls.get, query.keys)))
            return Reading(
                version=thread.version,
                entries=entries,
                records={row.record.key: row.read() for row in rows},
                stops=self._stops,
                holder=thread.live_holder,
                totals=[self._spent(*account) for account in query.accounts],
                shared=[self._shared.known(wanted) for wanted in query.shared],
            )

    def _commit(self, commit: Commit) -> None:
        with _LOCK:
            self._free_discarded()
            thread = self._stored(commit.thread)
            if commit.id in thread.commits:
                return
            if not self._may_write(commit, thread):
                raise Outdated
            now = time.time()
            if not commit.is_a_note:
                self._advance(commit, now)
            for record in commit.records:
                self._write(record, now)
            if asked := [record for record in commit.records if record.request_id]:
                self._queue.follow(asked)
            if commit.refunds or commit.reservations:
                self._charge(commit, now)
            if commit.sharing:
                self._shared.write(commit.sharing, now)
            for event in commit.events:
                self._trail.append(_Logged(commit.thread, event, now))
                if "debt" in event:
                    self._follow_commitment(commit, event)

    def _release(self, thread: str, holder: str) -> None:
        with _LOCK:
            held = self._threads.get(thread)
            if held and held.holder == holder:
                held.holder = None

    def _discard(self, thread: str) -> None:
        self._discarded.append(thread)

    def _renew(self, leases: Collection[Lease]) -> None:
        with _LOCK:
            calls, until = self._calls, time.monotonic() + self._lease_seconds
            for kind, name, owner in leases:
                if kind == "job":
                    self._queue.renew(name, owner, self._lease_seconds)
                elif kind == "thread" and self._threads.get(name, _NO_THREAD).holder == owner:
                    self._threads[name].leased_until = until
                elif kind == "call" and name in calls and calls[name].record.owner == owner:
                    calls[name].leased_until = until

    def _set_stop(self, tool: str | None, reason: str | None, event: Event) -> None:
        with _LOCK:
            others = {name: why for name, why in self._stops.items() if name != tool}
            self._stops = others if reason is None else others | {tool: reason}
            self._trail.append(_Logged(None, event, time.time()))

    def _left_open(self) -> list[tuple[str, Event]]:
        with _LOCK:
            self._free_discarded()
            idle = ((name, t) for name, t in self._threads.items() if not t.live_holder)
            return [(name, e) for name, t in idle for e in t.left_open.values()]

    def _prune(self, older_than: timedelta, *, trail: bool) -> int:
        now = time.time()
        cutoff = now - older_than.total_seconds()
        with _LOCK:
            self._free_discarded()
            paused = paused_turns(row.record for row in self._calls.values())
            old = [row for row in self._calls.values() if row.finished_at <= cutoff]
            old = [row for row in old if row.record.turn not in paused]
            for row in old:
                self._write(tombstone(row.record), now)
                row.finished_at = inf
                self._queue.forget(row.record.key)
                self._threads[row.record.thread].version += 1
            for thread in self._threads.values():
                if thread.touched_at <= cutoff and not (thread.active or thread.live_holder):
                    _prune_evidence(thread)
            self._accounts = {k: a for k, a in self._accounts.items() if a.counts_until > now}
            self._shared.prune(now)
            if trail:
                in_use = {each.thread for each in self._trail if each.written_at > cutoff}
                in_use |= {name for name, thread in self._threads.items() if thread.active}
                self._keep_the_trails(in_use)
        return len(old)

    def _forget(self, thread_id: str, by: str | None) -> bool:
        with _LOCK:
            self._free_discarded()
            names = {name for name, each in self._threads.items() if each.thread_id == thread_id}
            self._forgotten.update(map(digest, names))
            keys = [key for name in names for key in self._threads.pop(name).calls]
            for key in keys:
                del self._calls[key]
                self._queue.forget(key)
            self._queue.forget_jobs(thread_id)
            names |= {
                each.thread
                for each in self._trail
                if each.thread and each.event.get("thread_id") == thread_id
            }
            if names:
                self._keep_the_trails({each.thread for each in self._trail} - names)
                self._trail.append(_Logged(None, erasure(map(chain_of, names), by), time.time()))
        return bool(names)

    def _may_write(self, commit: Commit, thread: _Thread) -> bool:
        if commit.read_at not in (thread.version, ANY_VERSION):
            return False
        if commit.holder and thread.live_holder not in (None, commit.holder):
            return False
        for record in commit.records:
            row = self._calls.get(record.key)
            is_next = record.revision == (row.record.revision if row else 0) + 1
            if not (is_next or record.key in commit.absent):
                return False
        return (
            commit.stops in (None, self._stops)
            and self._calls.keys().isdisjoint(commit.absent)
            and (not commit.reservations or self._has_room(commit))
            and (not commit.sharing or self._shared.allows(commit.sharing))
        )

    def _stored(self, name: str) -> _Thread:
        """A thread to look at, though the ledger may have none."""
        is_forgotten = self._forgotten and digest(name) in self._forgotten
        return _FORGOTTEN if is_forgotten else self._threads.get(name, _NO_THREAD)

    def _thread(self, name: str, thread_id: str) -> _Thread:
        return self._threads.get(name) or self._threads.setdefault(name, _Thread(thread_id))

    def _advance(self, commit: Commit, now: float) -> None:
        thread = self._thread(commit.thread, commit.thread_id)
        thread.version, thread.touched_at = thread.version + 1, now
        thread.commits.append(commit.id)
        del thread.commits[:-COMMITS_REMEMBERED]
        if commit.holder:
            thread.holder = commit.holder
            thread.leased_until = time.monotonic() + self._lease_seconds
        for entry in commit.entries:
            scope = thread.scopes.setdefault(entry.scope, {})
            if entry.deleted:
                scope.pop(entry.path, None)
            else:
                scope[entry.path] = entry

    def _write(self, record: CallRecord, now: float) -> None:
        key, thread = record.key, self._thread(record.thread, record.thread_id)
        row = self._calls.get(key)
        if row is None:
            row = self._calls[key] = CallRow(record, now)
        elif row.record.life != record.life:
            self._threads[row.record.thread].calls.discard(key)
            self._threads[row.record.thread].active.pop(key, None)
        if not row.record.owner:
            row.claimed_at = now
        row.record, row.finished_at = record, now if is_finished(record) else inf
        row.leased_until = time.monotonic() + self._lease_seconds
        thread.calls.add(key)
        if record.is_active:
            thread.active[key] = row
        else:
            thread.active.pop(key, None)

    def _follow_commitment(self, commit: Commit, event: Event) -> None:
        for name, left in changes_in(commit.thread, [event]):
            owed = self._thread(commit.thread, commit.thread_id).left_open
            if left:
                owed.setdefault(name, left)
            else:
                owed.pop(name, None)

    def _free_discarded(self) -> None:
        """A call that may have had an effect stays, for its worker or a host to end."""
        while self._discarded:
            name = self._discarded.popleft()
            thread = self._threads.pop(name, _NO_THREAD)
            kept = {k: row for k, row in thread.active.items() if row.record.status in _IN_DOUBT}
            for key in thread.calls - kept.keys():
                del self._calls[key]
                self._queue.forget(key)
            if kept:
                self._threads[name] = replace(thread, calls=set(kept), active=kept)

    def _keep_the_trails(self, threads: Collection[str | None]) -> None:
        self._trail = deque((each for each in self._trail if each.thread in threads), MAX_EVENTS)

    def _spent(self, budget_id: str, key: str, since: datetime | None) -> Decimal:
        account = self._accounts.get((budget_id, key))
        return account.spent(since) if account else Decimal(0)

    def _charges_of(self, keys: Sequence[str]) -> list[Reservation]:
        rows = filter(None, map(self._calls.get, dict.fromkeys(keys)))
        return [charge for row in rows for charge in row.charges]

    def _has_room(self, commit: Commit) -> bool:
        totals: dict[tuple[str, str], Decimal] = {}
        for charge in commit.reservations:
            name = charge.budget_id, charge.key
            since = charge.at.astimezone(UTC) - charge.window if charge.window else None
            if name not in totals:
                totals[name] = self._spent(*name, since)
                for own in self._charges_of(commit.refunds):
                    if (own.budget_id, own.key) == name and (not since or own.at > since):
                        totals[name] = EXACT.subtract(totals[name], own.amount)
            totals[name] = EXACT.add(totals[name], charge.amount)
            if charge.limit is not None and totals[name] > charge.limit:
                return False
        return True

    def _charge(self, commit: Commit, now: float) -> None:
        for row in filter(None, map(self._calls.get, commit.refunds)):
            for charge in row.charges:
                if account := self._accounts.get((charge.budget_id, charge.key)):
                    account.remove(charge)
            row.charges = ()
        for charge in commit.reservations:
            self._accounts.setdefault((charge.budget_id, charge.key), _Account()).add(charge, now)
            if charged := self._calls.get(charge.call):
                charged.charges = (*charged.charges, charge)


def _prune_evidence(thread: _Thread) -> None:
    held = [e for scope in thread.scopes.values() for e in scope.values() if holds_evidence(e)]
    for entry in held:
        thread.scopes[entry.scope][entry.path] = without_evidence(entry)
    thread.version += bool(held)


@dataclass(slots=True)
class _Account:
    """What a shared budget has been charged under one key."""

    total: Decimal = Decimal(0)
    expiring: deque[Reservation] = field(default_factory=deque)  # oldest first
    counts_until: float = 0  # by the guard's clock and by ours

    def spent(self, since: datetime | None) -> Decimal:
        total = self.total
        for charge in self.expiring:
            if since is None or charge.at > since:
                break
            total = EXACT.subtract(total, charge.amount)
        return total

    def add(self, charge: Reservation, now: float) -> None:
        self.total, lasts = EXACT.add(self.total, charge.amount), inf
        if charge.window:
            while self.expiring and self.expiring[0].at <= charge.at - charge.window:
                self.remove(self.expiring[0])
            insort(self.expiring, charge, key=lambda each: each.at)
            lasts = charge.window.total_seconds()
        self.counts_until = max(self.counts_until, max(now, charge.at.timestamp()) + lasts)

    def remove(self, charge: Reservation) -> None:
        if charge.window:
            if charge not in self.expiring:
                return
            self.expiring.remove(charge)
        self.total = EXACT.subtract(self.total, charge.amount)
        if not (self.total or self.expiring):
            self.counts_until = 0


class _SharedEvidence:
    """The evidence that all threads see, and the holds on it. Each is kept with its expiry."""

    def __init__(self, calls: dict[str, CallRow]) -> None:
        self._calls = calls
        self._records: dict[str, dict[str, tuple[Record, float]]] = {}  # by evidence, oldest first
        self._holds: dict[str, dict[Hold, float]] = {}  # by call

    def known(self, wanted: Shared) -> Known:
        evidence_id, key = wanted
        held = self._records.get(evidence_id, {})
        records = {k: held[k][0] for k in (held if key is None else held.keys() & {key})}
        holds = (
            (hold, self._is_running(call))
            for call, holds in self._holds.items()
            for hold in holds
            if hold.evidence_id == evidence_id and (key is None or hold.key in (key, None))
        )
        return known_from(records, holds)

    def allows(self, sharing: Sharing) -> bool:
        exempt = {*sharing.exempt, *sharing.let_go}
        for hold in sharing.holds:
            if in_the_way(hold, self.known(Shared(hold.evidence_id, hold.key)).running, exempt):
                return False
        return all(self.known(wanted)[:2] == read[:2] for wanted, read in sharing.relied_on.items())

    def write(self, sharing: Sharing, now: float) -> None:
        for call in sharing.let_go:
            self._holds.pop(call, None)
        for hold in sharing.holds:
            expiry = max(now, hold.time) + (hold.kept_for or inf)
            self._holds.setdefault(hold.call, {})[hold] = expiry
        for evidence_id, key, record, kept_for in sharing.writes:
            held = self._records.setdefault(evidence_id, {})
            held.pop(key, None)
            if record:
                held[key] = record, max(now, record.time) + (kept_for or inf)
                while (oldest := next(iter(held))) != key and held[oldest][1] < now:
                    del held[oldest]

    def prune(self, now: float) -> None:
        for name, held in self._records.items():
            self._records[name] = {key: kept for key, kept in held.items() if kept[1] > now}
        for call, holds in list(self._holds.items()):
            if max(holds.values()) <= now and not self._is_running(call):
                del self._holds[call]

    def _is_running(self, call: str) -> bool:
        row = self._calls.get(call)
        return row is not None and row.read().status == "running"
