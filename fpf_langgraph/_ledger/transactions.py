"""What the guard asks of a ledger: one reading, and one commit. Each is one round trip.

The guard decides on what it last knew of a thread, and commits. If anything that the decision
relied on has changed, nothing is written, and the guard reads and decides again.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import uuid4

from fpf_core._seam import Shared
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.sharing import Known, Sharing
from fpf_langgraph._ledger.trail import Event

Path = tuple[str, ...]
Stops = Mapping[str | None, str]  # the reason for each, by tool; None is every move


class StateEntry(NamedTuple):
    """The value at one path of a thread's state. Its `scope` says which agents share it."""

    scope: str
    path: Path
    value: Any
    deleted: bool = False  # only in a commit


class Account(NamedTuple):
    """Names what has been charged to a shared budget under one key, after `since`."""

    budget_id: str
    key: str
    since: datetime | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    thread: str
    scopes: Sequence[str] = ()
    known_version: int | None = None  # the caller has the entries as of this one
    keys: Collection[str] = ()  # of records to read, beside the thread's active ones
    accounts: Sequence[Account] = ()
    shared: Sequence[Shared] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """All as of one instant."""

    version: int  # of the thread; 0 if the ledger does not know it
    entries: Sequence[StateEntry] | None  # all of these scopes; None at `known_version`
    records: Mapping[str, CallRecord]
    stops: Stops
    holder: str | None  # the run whose lease on the thread is alive
    totals: Sequence[Decimal]  # one for each of the query's accounts
    shared: Sequence[Known]  # one for each of the query's


@dataclass(frozen=True, slots=True, kw_only=True)
class Reservation:
    """An amount to take from one shared budget, together with a call's start."""

    call: str
    budget_id: str
    key: str
    amount: Decimal
    at: datetime  # by the guard's clock, which need not be the ledger's
    window: timedelta | None
    limit: Decimal | None  # None when it need not fit, as when a person's yes covers passing it


@dataclass(frozen=True, slots=True, kw_only=True)
class Commit:
    """Changes that are written all together, or not at all. The thread's version rises by one."""

    # A commit whose reply was lost is sent again. If it has been written, that counts as success.
    id: str = field(default_factory=lambda: uuid4().hex[:12])
    thread: str
    thread_id: str

    # What must still be so.
    read_at: int  # the thread's version
    absent: Collection[str] = ()  # calls that have no record
    stops: Stops | None = None

    holder: str | None = None  # a run that takes the thread's lease, which no other may have alive
    entries: Sequence[StateEntry] = ()
    records: Sequence[CallRecord] = ()  # each one revision past the stored one
    refunds: Sequence[str] = ()  # calls whose charges are given back, first
    reservations: Sequence[Reservation] = ()
    events: Sequence[Event] = ()
    sharing: Sharing | None = None


class Outdated(Exception):
    """Something that a commit relied on has changed, so nothing was written."""
