"""What every ledger does: it keeps, outside the checkpoint, the record of what has happened.

It holds three things. A *call record* is one call's life. A *state entry* is one small part of a
thread's state, such as one piece of evidence. A *charge* is what a call has taken from a shared
budget. The guard changes all three in one commit (see `records.py`).

Pruning takes away what was said, and keeps what was done. So it never lets a call run again.
"""

import logging
import os
import time
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from decimal import MAX_PREC, Context
from itertools import islice
from math import inf
from threading import Lock, Thread
from typing import Any, Generic, Literal, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from fpf_langgraph._ledger.people import identifier_of, person_of
from fpf_langgraph._ledger.queue import Queue, amendment, requests_for
from fpf_langgraph._ledger.records import (
    ANY_VERSION,
    CallRecord,
    Commit,
    Event,
    Outdated,
    Query,
    Reading,
    Sharing,
    settled,
)
from fpf_langgraph._ledger.trail import OpenCommitment, by_the_host, named, settlement
from fpf_langgraph._pending import Pending

LEASE_SECONDS = 8.0
COMMITS_REMEMBERED = 32  # of each thread, so that one that is sent again is not written again
EXACT = Context(prec=MAX_PREC)  # amounts are never rounded
_RENEWALS_PER_LEASE = 4

LeaseKind = Literal["call", "thread", "job"]
Status = Literal["running", "suspended", "done", "unknown"]

_T = TypeVar("_T")

logger = logging.getLogger("fpf_langgraph")

# What the guard last knew of a ledger's latest threads, which spares it a reading.
last_seen: "WeakKeyDictionary[Ledger, OrderedDict[Any, Any]]" = WeakKeyDictionary()


class LedgerError(RuntimeError):
    """The ledger could not be reached or read."""


class UnusableLedger(LedgerError):
    """Trouble that waiting will not mend, such as a newer schema or a wrong password."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LedgerEntry:
    """One claimed call. `result` is set once it is `done`."""

    key: str
    thread_id: str
    tool: str
    args: dict[str, Any]
    approver: str | None
    status: Status
    claimed_at: datetime
    result: dict[str, Any] | None


class Ledger(ABC):
    """The record of what the guard has started, asked and charged. Give it as `ledger=`.

    Hosts look after it with `pending`, `unknown`, `settle`, `prune`, `forget_thread` and `close`:

    ```python
    for entry in guard.ledger.unknown():
        guard.ledger.settle(entry.key, ran=bank.has_paid(entry.args["invoice"]))
    ```

    It is safe across threads, and every method may raise `LedgerError`.
    """

    _durable: bool  # it outlives the process, and so every use of it blocks
    _queue: Queue
    _leases: "Leases"

    def __init__(self, lease_seconds: float = LEASE_SECONDS) -> None:
        if not 0 < lease_seconds < inf:
            raise ValueError(f"lease_seconds must be above zero and finite, not {lease_seconds!r}")
        self._lease_seconds = lease_seconds

    def pending(
        self, approver: Any = None, *, limit: int | None = None, now: datetime | None = None
    ) -> list[Pending]:
        """List the requests that wait in all threads, oldest first, each with its `thread_id`.

        Args:
            approver: Only the approvals to which this person's yes would count. Describe them as
                for the guard's `approver=`: by an `id`, `roles` and what `approver_if` reads.
            limit: The most to list.
            now: The time by which deadlines are judged, if the guard has a `clock` of its own.
        """
        if limit is not None and limit < 0:
            raise ValueError("limit must not be negative")
        person = person_of(approver)
        if approver is not None and person is None:
            raise ValueError("the approver's id is empty")
        self._prepare()
        moment = (now or self._now()).timestamp()
        return list(islice(requests_for(self._queue, person, moment), limit))

    def unknown(self) -> list[LedgerEntry]:
        """List the calls that may or may not have had their effect, oldest first."""
        return [_entry_of(record) for record in self._queue.unknown()]

    def settle(
        self, key: str, result: Any = None, *, ran: bool = True, by: str | None = None
    ) -> None:
        """Say what became of an unknown call. With `ran=False` its budgets are given back.

        The entry becomes `done`, with `{"settled": True, "ran": ran, "result": result}`, and its
        thread takes that in at its next turn. The trail keeps `by`.
        """
        if not isinstance(ran, bool):
            raise TypeError(f"ran must be True or False, not {ran!r}; if in doubt, do not settle")
        record = settled(key, self._queue.records([key]).get(key), result, ran=ran)
        commit = amendment(record, settlement(record, by))
        if not ran:
            commit = replace(commit, refunds=[key], sharing=Sharing(let_go=[key]))
        try:
            self._commit(commit)
        except Outdated:
            raise ValueError(f"call {key!r} has just changed; look at it again") from None

    def open_commitments(self) -> list[OpenCommitment]:
        """List what agents still owed when their runs ended, and have not done since."""
        found = (OpenCommitment.of(*each) for each in self._left_open())
        return sorted(found, key=lambda each: (each.left_at, each.id))

    def dismiss_commitment(self, id: str, *, by: str | None = None) -> None:
        """Take a commitment off that list, as when a person has seen to it.

        Its agent still owes the call, so it is listed again if another run ends without it.
        Raises `ValueError` if it is not listed.
        """
        for thread, left in self._left_open():
            if OpenCommitment.of(thread, left).id == id:
                about = {name: left[name] for name in ("thread_id", "debt", "commitment", "key")}
                event = by_the_host("dismissed", **about, by=named(by))
                place = {"thread": thread, "thread_id": left["thread_id"]}
                return self._commit(Commit(**place, read_at=ANY_VERSION, events=[event]))
        raise ValueError(f"the ledger has no open commitment {id!r}")

    def prune(self, older_than: timedelta, *, trail: bool = False) -> int:
        """Drop old calls' arguments and results, and idle threads' evidence. Count the calls.

        What stops a repeat stays, as do a thread's position and spending, and all that an open
        request needs. With `trail=True`, the trail of each idle thread goes too.
        """
        if older_than < timedelta(0):
            raise ValueError("older_than must not be negative")
        return self._prune(older_than, trail=trail)

    def forget_thread(self, thread_id: object, *, by: str | None = None) -> bool:
        """Erase a thread's state, calls, requests and trail. Say whether there were any.

        Delete its checkpoints too. Shared budgets and shared evidence are every thread's, and stay.
        The trail keeps that some thread was erased, and `by`, but not which.
        """
        last_seen.pop(self, None)
        return self._forget(str(thread_id), by)

    def trail(self, thread_id: object = None) -> Iterator[dict[str, Any]]:
        """Give the audit trail's events, of one thread or of all, each thread's in order."""
        return self._events(identifier_of(thread_id))

    def stop(self, tool: str | None = None, *, reason: str = "", by: str | None = None) -> None:
        """Refuse every move, or every call of one tool, on all workers, until `lift_stop`.

        Calls that are running finish. The model is told the `reason`, and the trail keeps `by`.
        """
        if tool is not None and not tool.strip():
            raise ValueError("the tool's name is empty; leave it out to stop every move")
        tool, reason = tool and tool.strip(), str(reason or "")
        event = by_the_host("stopped", tool=tool, reason=reason, by=named(by))
        self._set_stop(tool, reason, event)

    def lift_stop(self, tool: str | None = None, *, by: str | None = None) -> None:
        """Undo one `stop`. Raises `ValueError` if there is no such stop."""
        stops = self.stops()
        tool = tool if tool in stops else tool and tool.strip()
        if tool not in stops:
            raise ValueError(f"there is no stop on {'every move' if tool is None else repr(tool)}")
        self._set_stop(tool, None, by_the_host("stop_lifted", tool=tool, by=named(by)))

    def stops(self) -> dict[str | None, str]:
        """The reason for each stop that is in force, by tool. None stands for every move."""
        return dict(self._read(Query(thread="")).stops)

    @abstractmethod
    def close(self) -> None:
        """Release connections. The ledger opens new ones if it is used again."""

    # What the guard uses.

    @abstractmethod
    def _read(self, query: Query) -> Reading:
        """Read a thread. Its records are those asked for, and all of its own that are active."""

    @abstractmethod
    def _commit(self, commit: Commit) -> None:
        """Write a commit, or raise `Outdated`. A `running` record gets a fresh lease."""

    @abstractmethod
    def _release(self, thread: str, holder: str) -> None:
        """End a run's lease on a thread, if it still has it. The version stays."""

    def _discard(self, thread: str) -> None:  # noqa: B027
        """Free a thread whose checkpoints are gone, if it is in memory. Safe in a finalizer."""

    def _prepare(self) -> None:  # noqa: B027
        """Make the tables and learn the ledger's clock. Only the first call blocks."""

    def _now(self) -> datetime:
        """The time by the ledger's clock, with no round trip."""
        return datetime.now(UTC)

    def _off_loop(self, work: Callable[..., _T], *args: Any) -> Awaitable[_T]:
        """Run work that uses the ledger where it cannot block the event loop.

        A ledger that blocks gives a plain future: a loop that shuts down cancels every task.
        """

        async def in_place() -> _T:
            return work(*args)

        return in_place()

    # What the public methods leave to each store.

    @abstractmethod
    def _events(self, thread_id: str | None) -> Iterator[Event]: ...

    @abstractmethod
    def _left_open(self) -> list[tuple[str, Event]]:
        """List each open commitment's thread and first event, unless a run holds that thread."""

    @abstractmethod
    def _prune(self, older_than: timedelta, *, trail: bool) -> int: ...

    @abstractmethod
    def _forget(self, thread_id: str, by: str | None) -> bool: ...

    @abstractmethod
    def _set_stop(self, tool: str | None, reason: str | None, event: Event) -> None: ...


def _entry_of(record: CallRecord) -> LedgerEntry:
    assert record.claimed_at and record.status == "unknown"
    return LedgerEntry(
        key=record.key,
        thread_id=record.thread_id,
        tool=record.tool,
        args=record.args,
        approver=record.approver,
        status=record.status,
        claimed_at=record.claimed_at,
        result=record.result,
    )


class PerProcess(Generic[_T]):
    """A value that each process makes for itself.

    Threads do not survive a fork, and the locks that they held stay held. So a child leaves its
    parent's value alone: it neither uses it nor lets it be finalized.
    """

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        self._values: dict[int, _T] = {}

    def get(self) -> _T:
        pid = os.getpid()
        return self._values.get(pid) or self._values.setdefault(pid, self._make())


class Lease(NamedTuple):
    kind: LeaseKind
    name: str  # a call's key, a thread's name or a job's name
    owner: str


@dataclass(slots=True)
class _Held:
    leases: set[Lease] = field(default_factory=set)
    lock: Lock = field(default_factory=Lock)
    has_renewer: bool = False


class Leases:
    """Keeps a process's leases alive: on the calls, the threads and the jobs that it is running.

    One thread renews them all at once, which a tool that blocks the event loop cannot starve.
    """

    def __init__(self, lease_seconds: float, renew: Callable[[Collection[Lease]], None]) -> None:
        self._interval, self._renew = lease_seconds / _RENEWALS_PER_LEASE, renew
        self._held = PerProcess(_Held)

    def hold(self, kind: LeaseKind, name: str, owner: str) -> None:
        """Renew a lease that a commit or a claim has taken. Holding it twice is holding it once."""
        held = self._held.get()
        with held.lock:
            held.leases.add(Lease(kind, name, owner))
            if not held.has_renewer:
                Thread(target=self._keep, args=(held,), name="fpf-leases", daemon=True).start()
                held.has_renewer = True

    def drop(self, kind: LeaseKind, name: str, owner: str) -> None:
        """Let a lease lapse. This takes no lock, so a finalizer may call it."""
        self._held.get().leases.discard(Lease(kind, name, owner))

    @contextmanager
    def holding(self, kind: LeaseKind, name: str, owner: str) -> Iterator[None]:
        self.hold(kind, name, owner)
        try:
            yield
        finally:
            self.drop(kind, name, owner)

    def _keep(self, held: _Held) -> None:
        while True:
            time.sleep(self._interval)
            with held.lock:
                leases = held.leases.copy()
                if not leases:
                    held.has_renewer = False
                    return
            try:
                self._renew(leases)
            except Exception as error:  # whatever it was, the next renewal brings them back
                logger.info("The ledger's leases were not renewed: %s", error)
