"""What the guard asks of a ledger: one reading, and one commit. Each is one round trip.

The guard decides on what it last knew of a thread, and commits. If anything that the decision
relied on has changed, nothing is written, and the guard reads and decides again.

That is not enough for evidence that every thread sees, because a call takes time. So from its start
to its end a call also has a *hold* on what it reads or changes, and no call starts against the hold
of one that is running. A hold whose call has stopped with no result is *abandoned*, and nobody
knows what became of its evidence.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from secrets import token_hex
from typing import Any, Literal, NamedTuple, get_args

from fpf_core._seam import Record, Shared
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import Event

Path = tuple[str, ...]
Stops = Mapping[str | None, str]  # the reason for each, by tool; None is every move
Use = Literal["reads", "gains", "refreshes", "drops"]  # the fields of a `Footprint`

ANY_VERSION = -1  # what a commit from outside a thread has read of it
# All that is kept of an erased thread, under a digest of its name. It is behind every checkpoint.
FORGOTTEN = -(2**31)
_CLASHES = ({"reads", "gains"}, {"reads", "drops"}, {"gains", "drops"}, {"refreshes", "drops"})


class StateEntry(NamedTuple):
    """The value at one path of a thread's state. Its `scope` says which agents share it."""

    scope: str
    path: Path
    value: Any
    deleted: bool = False  # only in a commit


def holds_evidence(entry: StateEntry) -> bool:
    """Whether an entry is a piece of evidence with a value, which pruning takes away."""
    is_record = entry.path[0] == "evidence" and isinstance(entry.value, list | tuple)
    return is_record and Record(*entry.value).problem is None


def without_evidence(entry: StateEntry) -> StateEntry:
    """Pruned evidence is *unread*, so it neither opens a move nor lifts a rule that it sets off."""
    record = Record(*entry.value)
    return entry._replace(value=list(Record(["pruned"], record.step, record.time, "was pruned")))


class Account(NamedTuple):
    """Names what has been charged to a shared budget under one key, after `since`."""

    budget_id: str
    key: str
    since: datetime | None


class Hold(NamedTuple):
    call: str
    evidence_id: str
    key: str | None  # None is every key
    use: Use
    time: float  # by the guard's clock, like a record's
    kept_for: float | None  # seconds after which nothing reads it


class Write(NamedTuple):
    evidence_id: str
    key: str
    record: Record | None  # None deletes it
    kept_for: float | None


class Known(NamedTuple):
    """What the ledger has of some evidence, under one key or under all."""

    records: dict[str, Record]
    abandoned: frozenset[Hold]  # those that gain or drop, of calls that no longer run
    running: frozenset[Hold] = frozenset()  # a commit does not rely on these staying the same


@dataclass(slots=True)
class Sharing:
    """The part of a commit that concerns shared evidence."""

    relied_on: dict[Shared, Known] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)
    let_go: list[str] = field(default_factory=list)  # calls whose holds end, first
    holds: list[Hold] = field(default_factory=list)
    exempt: Collection[str] = ()  # calls whose holds are not in the way

    @property
    def evidence_ids(self) -> set[str]:
        parts: list[Shared | Write | Hold] = [*self.relied_on, *self.writes, *self.holds]
        return {part.evidence_id for part in parts}


def in_the_way(wanted: Hold, running: Iterable[Hold], exempt: Collection[str]) -> Hold | None:
    """A running call's hold that clashes with a new one. All are of the same evidence and key."""
    clashes = (held for held in running if {held.use, wanted.use} in _CLASHES)
    return next((held for held in clashes if held.call not in exempt), None)


def clashing_with(use: Use) -> list[Use]:
    return [other for other in get_args(Use) if {use, other} in _CLASHES]


def known_from(records: dict[str, Record], holds: Iterable[tuple[Hold, bool]]) -> Known:
    """Sort some evidence's holds, each of which comes with whether its call is running."""
    running, abandoned = set(), set()
    for hold, is_running in holds:
        if is_running:
            running.add(hold)
        elif hold.use in ("gains", "drops"):
            abandoned.add(hold)
    return Known(records, frozenset(abandoned), frozenset(running))


@dataclass(slots=True, kw_only=True)
class Query:
    thread: str
    scopes: Sequence[str] = ()
    known_version: int | None = None  # the caller has the entries as of this one
    keys: Collection[str] = ()  # of records to read, beside the thread's active ones
    accounts: Sequence[Account] = ()
    shared: Sequence[Shared] = ()


@dataclass(slots=True, kw_only=True)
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


@dataclass(slots=True, kw_only=True)
class Commit:
    """Changes that are written all together, or not at all. The thread's version rises by one."""

    # A commit whose reply was lost is sent again. If it has been written, that counts as success.
    id: str = field(default_factory=partial(token_hex, 6))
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

    @property
    def is_a_note(self) -> bool:
        """Whether it leaves the thread's version alone, as it adds only to the trail."""
        return self.read_at == ANY_VERSION and not self.records


class Outdated(Exception):
    """Something that a commit relied on has changed, so nothing was written."""
