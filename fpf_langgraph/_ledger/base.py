"""What every ledger does: it keeps, outside the checkpoint, the record of what has happened.

It holds three things. A *call record* is one call's life (see `records.py`). A *cell* is one small
part of a thread's state, such as one piece of evidence. A *charge* is what a call has taken from a
shared budget. The guard reads them, decides, and commits changes to all three at once. If another
worker has committed meanwhile, nothing is written, and the guard reads and decides again.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import islice
from math import inf
from typing import Any, Literal, NamedTuple

from fpf_core._seam import Shared
from fpf_core._seam.sensitive import Masker, SensitiveFields, Vault
from fpf_core._seam.values import plain
from fpf_langgraph._ledger.people import person_of
from fpf_langgraph._ledger.queue import Queue, requests_for
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.sharing import Known, Sharing
from fpf_langgraph._ledger.trail import Event, by_the_host
from fpf_langgraph._pending import Pending

LEASE_SECONDS = 8.0

Status = Literal["running", "suspended", "done", "unknown"]


class LedgerError(RuntimeError):
    """The ledger could not be reached or read."""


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


def entry_of(record: CallRecord) -> LedgerEntry:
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


def settled(key: str, record: CallRecord | None, result: Any, *, ran: bool) -> CallRecord:
    """The next revision of an unknown call. Raises `ValueError` for any other."""
    if record is None:
        raise ValueError(f"the ledger has no call {key!r}")
    if record.status != "unknown":
        raise ValueError(f"call {key!r} is {record.status}, not unknown")
    outcome = json.loads(json.dumps({"settled": True, "ran": ran, "result": result}))
    if record.sensitive:
        masker = Masker(SensitiveFields(record.sensitive), Vault())
        outcome["result"] = masker.shown(plain(outcome["result"]))
    return record.then("done", result=outcome, revision=record.revision + 1)


Path = tuple[str, ...]
Stops = Mapping[str | None, str]  # the reason for each, by tool; None is every move


class Cell(NamedTuple):
    """The value at one path of a thread's state. Its `line` says which agents share it."""

    line: str
    path: Path
    value: Any
    deleted: bool = False


class Reading(NamedTuple):
    version: int  # of the thread; 0 if the ledger has never seen it
    known: bool  # whether the first of the lines asked for has any cell at all
    cells: list[Cell]
    records: dict[str, CallRecord]
    stops: Stops


@dataclass(frozen=True, slots=True, kw_only=True)
class Reservation:
    """An amount to take from one shared budget, together with a call's start."""

    call: str
    budget_id: str
    key: str
    amount: Decimal
    at: datetime  # by the guard's clock, which need not be the ledger's
    window: timedelta | None
    limit: Decimal | None  # None when a person's yes covers passing it


@dataclass(slots=True, kw_only=True)
class Commit:
    """Changes that are written all together, or not at all."""

    thread: str
    read_at: int  # the thread's version, which must not have changed
    version: int
    cells: Sequence[Cell] = ()
    # Cells that go without a trace, since a stale copy of one does no harm.
    forgotten: Sequence[Cell] = ()
    records: Sequence[CallRecord] = ()  # each one revision past the stored one
    refunds: list[str] = field(default_factory=list)  # calls whose charges are given back, first
    reservations: list[Reservation] = field(default_factory=list)
    events: Sequence[Event] = ()
    sharing: Sharing | None = None
    stops: Stops | None = (
        None  # if it starts a call: those that were read, which must not have changed
    )


class Outdated(Exception):
    """Someone else has committed since the reading, so nothing was written."""


class OverBudget(Exception):
    """A reservation did not fit, so nothing was written. `spent` is the total without it."""

    def __init__(self, reservation: Reservation, spent: Decimal) -> None:
        super().__init__(reservation.budget_id)
        self.reservation, self.spent = reservation, spent


class Ledger(ABC):
    """The record of what the guard has started, asked and charged. Give it as `ledger=`.

    Hosts look after it with `pending`, `unknown`, `settle`, `prune` and `close`:

    ```python
    for entry in guard.ledger.unknown():
        guard.ledger.settle(entry.key, ran=bank.has_paid(entry.args["invoice"]))
    ```

    It is safe across threads, and every method may raise `LedgerError`.
    """

    _durable: bool  # it outlives the process, and so every use of it blocks
    _queue: Queue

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
        moment = (now or datetime.now(UTC)).timestamp()
        return list(islice(requests_for(self._queue, person, moment), limit))

    @abstractmethod
    def unknown(self) -> list[LedgerEntry]:
        """List the calls whose worker died before it stored a result, oldest first."""

    @abstractmethod
    def settle(
        self, key: str, result: Any = None, *, ran: bool = True, by: str | None = None
    ) -> None:
        """Say what became of an unknown call. With `ran=False` its budgets are given back.

        The entry becomes `done`, with `{"settled": True, "ran": ran, "result": result}`. The
        trail keeps `by`.
        """

    @abstractmethod
    def prune(self, older_than: timedelta, *, trail: bool = False) -> int:
        """Forget old calls and threads, and charges past their window. Count the calls.

        With `trail=True`, also forget the trail of each thread that has been idle for that long.
        """

    @abstractmethod
    def trail(self, thread_id: str | None = None) -> Iterator[dict[str, Any]]:
        """Give the audit trail's events, of one thread or of all, each thread's in order."""

    def stop(self, tool: str | None = None, *, reason: str = "", by: str | None = None) -> None:
        """Refuse every move, or every call of one tool, on all workers, until `lift_stop`.

        Calls that are running finish. The model is told the `reason`, and the trail keeps `by`.
        """
        if tool is not None and not tool.strip():
            raise ValueError("the tool's name is empty; leave it out to stop every move")
        self._set_stop(
            tool, reason, by_the_host("stopped", tool=tool, reason=reason, by={"id": by})
        )

    def lift_stop(self, tool: str | None = None, *, by: str | None = None) -> None:
        """Undo one `stop`. Raises `ValueError` if there is no such stop."""
        if tool not in self.stops():
            raise ValueError(f"there is no stop on {'every move' if tool is None else repr(tool)}")
        self._set_stop(tool, None, by_the_host("stop_lifted", tool=tool, by={"id": by}))

    @abstractmethod
    def stops(self) -> dict[str | None, str]:
        """The reason for each stop that is in force, by tool. None stands for every move."""

    @abstractmethod
    def _set_stop(self, tool: str | None, reason: str | None, event: Event) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Release connections."""

    @abstractmethod
    def _read(self, thread: str, lines: Sequence[str], since: int, keys: Sequence[str]) -> Reading:
        """The cells of these lines that were written after version `since`, and these calls."""

    @abstractmethod
    def _commit(self, commit: Commit) -> None:
        """Raises `Outdated`, `OverBudget` or `InUse`. A `running` record gets a fresh lease."""

    @abstractmethod
    def _known(self, wanted: Shared) -> Known:
        """What every thread knows of some shared evidence."""

    @abstractmethod
    def _is_running(self, key: str) -> bool: ...

    @abstractmethod
    def _renew(self, key: str, owner: str) -> None:
        """Extend the lease of a call that `owner` is running."""

    @abstractmethod
    def _spent(self, budget_id: str, key: str, since: datetime | None, excluding: str) -> Decimal:
        """Total the charges made after `since`, leaving out those of the call `excluding`."""
