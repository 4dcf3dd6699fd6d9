"""What a ledger holds, and the two transactions by which it is read and changed.

A call's *record* says what has happened to it. It is written before what it describes: `waiting`
before anyone is asked, and `running` before the tool starts, together with all that the call costs.
So whatever dies, is retried or is edited afterwards, the record is ahead of the world and never
behind it.

    new ──> waiting ──> answered ──> running ──> done
     │         ├──> rejected          ^ │ ├────> unknown ──settle──> done
     │         └──> withdrawn/expired │ │ └────> failed ────┐
     ├──> unconfirmed ────────────────┤ │                   │
     └────────────────────────────────┤ └──────> suspended ─┤
                                      └─────────────────────┘

Only a call that is safe to repeat, being a read or `idempotent`, leaves `unknown` for `running`.

A *reading* and a *commit* are one round trip each. The guard decides on what it last knew of a
thread, and commits. If anything that the decision relied on has changed, nothing is written, and
the guard reads and decides again.

That is not enough for evidence that every thread sees, because a call takes time. So from its start
to its end a call also has a *hold* on what it reads or changes, and no call starts against the hold
of one that is running. A hold whose call has stopped with no result is *abandoned*, and nobody
knows what became of its evidence.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from secrets import token_hex
from typing import Any, Literal, NamedTuple, get_args

from fpf_core._seam import Footprint, Person, Receipt, Record, Request, Shared
from fpf_core._seam.sensitive import STARS, Masker, SensitiveFields, Vault
from fpf_core._seam.values import digest, plain

Stage = Literal[
    "new",
    "unconfirmed",  # the user is asked for their own yes, in the conversation
    "waiting",  # for a person or an event
    "answered",  # and not yet started
    "rejected",
    "withdrawn",  # the conversation moved on before anyone answered
    "expired",  # its deadline passed before it started
    "refused",  # after it had waited or been started
    "running",
    "suspended",  # its tool called interrupt()
    "failed",  # it had no effect, and may be tried again
    "unknown",  # it may have had its effect; `running` also reads so once its lease has lapsed
    "done",
]

TURNED_DOWN: set[Stage] = {"unconfirmed", "rejected", "withdrawn", "expired", "refused"}
_UNDECIDED: set[Stage] = TURNED_DOWN | {"waiting", "answered", "running"}
_ENDINGS: set[Stage] = {"done", "failed", "suspended", "unknown"}

NEXT: dict[Stage, set[Stage]] = {
    "new": {"unconfirmed", "waiting", "running"},
    "waiting": _UNDECIDED,
    "answered": _UNDECIDED,
    # A replay judges these anew. Each has lost its request, so it asks anew too.
    **{stage: {"unconfirmed", "waiting", "refused", "running"} for stage in TURNED_DOWN},
    "running": _ENDINGS | {"running", "answered", "refused"},  # the last two, if no tool began
    "suspended": _UNDECIDED | {"unknown"},
    "failed": _UNDECIDED,
    "unknown": _ENDINGS | {"running", "answered", "refused"},  # as its worker may only be slow
    "done": {"done"},
}
STARTED: frozenset[Stage] = frozenset({"running", "unknown", "done"})
PAUSED: frozenset[Stage] = frozenset({"waiting", "answered", "suspended"})
OVER: frozenset[Stage] = frozenset(TURNED_DOWN | {"failed", "done"})

_MAX_SETTLED_CHARS = 2**20  # of a result that a host gives
RECEIPT = "tell_user"  # the key, in a record's result, of what the user is told
SAME_AS = "same_as"  # and that of the call whose record stands for this one
BY_CODE = " by code of "  # in a record's `message`

LEFT = "", ""  # in place of where a move in doubt began, once the thread has gone on from there

Event = dict[str, Any]  # of the trail
Path = tuple[str, ...]
Stops = Mapping[str | None, str]  # the reason for each, by tool; None is every move
Use = Literal["reads", "gains", "refreshes", "drops"]  # the fields of a `Footprint`

ANY_VERSION = -1  # what a commit from outside a thread has read of it
# All that is kept of an erased thread, under a digest of its name. It is behind every checkpoint.
FORGOTTEN = -(2**31)
_CLASHES = ({"reads", "gains"}, {"reads", "drops"}, {"gains", "drops"}, {"refreshes", "drops"})


def thread_name(thread_id: str, generation: str) -> str:
    """What the ledger calls a thread. An id that is deleted and used again has a new generation."""
    return f"{generation} {thread_id}"


def turn_of(message: str | None) -> str:
    """The id of the model's message under which a call was made, by the model or by code."""
    return (message or "").partition(BY_CODE)[0]


@dataclass(frozen=True, slots=True, kw_only=True)
class Paused:
    """What the queue must know of a call's latest pause, with neither its run nor its map."""

    checkpoint: str = ""  # the root graph's
    is_async: bool = False  # how the graph was being run
    is_background: bool = False  # nothing is paused after all, and the conversation goes on
    position: int = 0  # among the calls of its turn
    has_siblings: bool = False  # its request may be about other calls too
    label: str = ""  # of its move
    asked_at: float | None = None
    attributes: tuple[str, ...] | None = ()  # what the map reads of a voter; None is anything
    settings: dict[str, Any] | None = None  # of the run, so that the queue resumes the same one
    # A question has no tier of its own, so it goes to the actor and to whoever approves its move.
    actor: str | None = None
    answerers: tuple[str, ...] | None = ()  # roles; None is anyone


_NEVER_PAUSED = Paused()


@dataclass(frozen=True, slots=True, kw_only=True)
class Deferred:
    """A call as the model proposed it, which a later turn may take up."""

    call_id: str
    name: str
    args: Any
    fingerprint: str


@dataclass(frozen=True, slots=True)
class QueuedAnswer:
    """An answer that was left in the ledger, and that the guard has yet to apply."""

    stamp: str  # the `request_digest` of the call as the person saw it
    by: Person
    choice: dict[str, Any]  # a decision or, to a question, {"type": "answer", "value": ...}
    time: float | None = None  # when it was taken, from which it counts

    @property
    def is_no(self) -> bool:
        return bool(self.choice["type"] == "reject")


@dataclass(frozen=True, kw_only=True)
class CallRecord:
    """Field names are stored. A record is never changed: `then` gives the next revision."""

    key: str
    thread_id: str
    life: str | None = None  # the thread's generation
    agent: str | None = None  # whose call it is; None if an earlier release wrote the record
    message: str | None = None  # the model's message that proposed it
    tool: str
    args: Any  # as the tool receives them
    status: Stage = "new"
    revision: int = 0
    run: str | None = None  # the last to act on it
    task: str | None = None  # the last to run its tool

    # Asking.
    shown: dict[str, Any] | None = None  # the interrupt's payload, while it waits
    request: Request | None = None
    edit: dict[str, Any] | None = None  # the `name` and `args` that a person typed in its place
    request_id: str | None = None
    set_aside: str | None = None  # the request that people voted on, while a question is asked
    round: int = 0  # requests that have ended, whose answers must not reach a later one
    problem: str | None = None  # why the last answer did not count
    approver: str | None = None
    grant: str | None = None  # the remembered yes that it ran on
    paused: Paused = _NEVER_PAUSED
    posted: tuple[QueuedAnswer, ...] = ()
    deferred: Deferred | None = None
    confirmed: str = ""  # the token of the question to which the user said yes

    # Running.
    owner: str = ""  # the attempt that holds the lease
    claimed_at: datetime | None = None  # set by the ledger
    fingerprint: str | None = None  # equal for calls that a tool takes as the same
    idempotency_key: str | None = None
    started_in: tuple[str | None, str | None] | None = None  # the context and state
    receipt: Receipt | None = None  # what it holds, which another attempt takes back first
    is_a_read: bool = False  # so if its worker dies, it may simply be made again
    in_doubt: bool = False  # some attempt may have had its effect, whatever a later one says
    footprint: Footprint | None = None
    bookmark: dict[str, Any] | None = None  # where the framework must take its tool up again
    result: dict[str, Any] | None = None
    error: str | None = None  # what a failed or unknown attempt said, cut short and masked
    sensitive: dict[str, Any] | None = None  # the map's, for a host that settles it without one
    applied: bool = False  # whether the thread's state has taken in the result
    untold: bool = False  # its result came too late for the model, which has yet to hear it

    @property
    def thread(self) -> str:
        return thread_name(self.thread_id, self.life or "")

    @property
    def turn(self) -> tuple[str, str]:
        return self.thread, turn_of(self.message)

    @property
    def sensitive_fields(self) -> dict[str, Any]:
        """The map's, and the arguments that hold a secret by their type."""
        args = self.args.items() if isinstance(self.args, dict) else ()
        typed = {name: "mask" for name, value in args if STARS in json.dumps(value)}
        return typed | (self.sensitive or {})

    @property
    def has_run(self) -> bool:
        """The host's word counts over the error that had left the call unknown."""
        return self.status == "done" and bool((self.result or {}).get("ran", not self.error))

    @property
    def is_active(self) -> bool:
        """Whether it still bears on its thread's other calls, so that every turn must see it."""
        if self.status == "done":
            return self.untold or not self.applied
        return self.status not in OVER

    @property
    def is_in_review(self) -> bool:
        """Whether it waits in the background, where the conversation does not withdraw it."""
        return self.paused.is_background and self.status in ("waiting", "answered")

    @property
    def is_reviewed(self) -> bool:
        """Whether its review in the background has ended in a run, a no or its deadline."""
        return self.paused.is_background and self.status in STARTED | {"rejected", "expired"}

    @property
    def about(self) -> dict[str, Any]:
        """How an event that is written from outside its thread names it."""
        named = {"thread_id": self.thread_id, "call": self.key, "tool": self.tool}
        return named | ({"request_id": self.request_id} if self.request_id else {})

    @property
    def up_for_a_vote(self) -> Request | None:
        """Its request, unless that is set aside while a question or an event is waited for."""
        return None if self.shown and "evidence" in self.shown["fpf"] else self.request

    @property
    def request_digest(self) -> str:
        """It changes with what a person would be agreeing to, and not with other people's votes."""
        request = self.up_for_a_vote
        terms = request and [request.args, request.rules, request.reasons, request.asked_at]
        return digest([self.round, self.tool, terms])[:16]

    def but(self, **changes: Any) -> "CallRecord":
        """Like `dataclasses.replace`, which with so many fields is the slowest part of a move."""
        twin = object.__new__(CallRecord)
        vars(twin).update(vars(self), **changes)
        assert len(vars(twin)) == len(vars(self)), f"a record lacks one of {[*changes]}"
        return twin

    def then(self, status: Stage, **changes: Any) -> "CallRecord":
        if status not in NEXT[self.status]:
            raise RuntimeError(f"a call that is {self.status} cannot become {status}")
        return self.but(status=status, **changes)

    def unasked(self) -> "CallRecord":
        """Without its request, which has ended."""
        if self.request is None and self.shown is None:
            return self
        ended: dict[str, Any] = dict.fromkeys(("shown", "request", "edit", "set_aside", "problem"))
        return self.but(**ended, posted=(), round=self.round + 1)

    def again(self) -> "CallRecord":
        """As if it had never run. Only for a call that costs nothing and proves what it reads."""
        return self.but(status="new", receipt=None, bookmark=None, result=None, applied=False)


def settled(key: str, record: CallRecord | None, result: Any, *, ran: bool) -> CallRecord:
    """The next revision of an unknown call. Raises `ValueError` for any other."""
    if record is None:
        raise ValueError(f"the ledger has no call {key!r}")
    if record.status != "unknown":
        raise ValueError(f"call {key!r} is {record.status}, not unknown")
    text = json.dumps(result, ensure_ascii=False, default=plain)
    if len(text) > _MAX_SETTLED_CHARS:
        raise ValueError(f"the result is over {_MAX_SETTLED_CHARS:,} characters; give a summary")
    outcome = {"settled": True, "ran": ran, "result": json.loads(text)}
    if record.sensitive_fields:
        masker = Masker(SensitiveFields(record.sensitive_fields), Vault())
        outcome["result"] = masker.shown(plain(outcome["result"]))
    return record.then("done", result=outcome, applied=False, revision=record.revision + 1)


def is_finished(record: CallRecord) -> bool:
    """Whether a record can be pruned once it is old. Version 1 never marked a result applied."""
    return record.status in OVER and (not record.is_active or record.life is None)


def paused_turns(records: Iterable[CallRecord]) -> set[tuple[str, str]]:
    """The turns in which one of these calls waits. Their finished calls must not be pruned.

    A resume proposes all of a turn's calls again, and reruns the code that has made any.
    """
    return {record.turn for record in records if record.message and record.status in PAUSED}


def tombstone(record: CallRecord) -> CallRecord:
    """What pruning leaves of a finished call: all that keeps it, or a yes to it, from repeating."""
    asking = "shown", "request", "edit", "problem", "approver", "deferred"
    said: dict[str, Any] = dict.fromkeys((*asking, "bookmark", "result", "error", "sensitive"))
    if record.status == "done":  # any other may be tried again, and first takes back what it holds
        ending: Any = {"pruned": True} | ({} if record.has_run else {"ran": False})
        ending = record.result if SAME_AS in (record.result or ()) else ending
        said |= {"receipt": None, "footprint": None, "result": ending, "applied": True}
    return replace(
        record,
        **said,
        args={},
        posted=(),
        paused=replace(record.paused, settings=None),
        revision=record.revision + 1,
    )


# Readings and commits.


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
