"""The queue: an index of the calls that were put to people, and the errands that are owed for them.

A *slot* is written in the same commit as its call's record, so the two never disagree. It stays
when the call stops waiting, and is then a line of history.

An *errand* is work that must happen though a worker dies: to tell people of a request, or to wake a
thread. A worker holds it on a lease, and it is due again if that lapses.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby
from typing import Literal, NamedTuple, Protocol

from pydantic import TypeAdapter

from fpf_core._seam import Person, Request, may_answer
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import Event
from fpf_langgraph._pending import Pending, joined

ANYONE = "anyone"

_FIRST_PAGE, _LARGEST_PAGE = 64, 1024
_TERMS: TypeAdapter[Request | None] = TypeAdapter(Request | None)

Kind = Literal["notify", "wake"]


class Cursor(NamedTuple):
    """A place in the queue's order. The calls of one request are neighbours."""

    moment: int  # when it was asked or, in the history, when it ended; microseconds since 1970
    request_id: str
    key: str


class Slot(NamedTuple):
    cursor: Cursor
    audience: str  # see `audience_of`

    @property
    def terms(self) -> Request | None:
        """Who could answer when it was last put to people. None for a question or an event."""
        shared, _, own = self.audience.partition("\n")
        terms = _terms_in(shared)
        return replace(terms, **json.loads(own)) if terms and own else terms


class Entry(NamedTuple):
    slot: Slot
    record: CallRecord


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    kind: Kind
    thread_id: str
    request_id: str = ""  # of which to tell people
    is_async: bool = False  # how the thread was being run
    checkpoint: str = ""  # at which it paused

    # Set by the store.
    holder: str = ""
    revision: int = 0  # rises when it is wanted again, so that a holder does not finish it early
    attempts: int = 0  # with this one; those that failed or were abandoned count
    age_seconds: float = 0

    @classmethod
    def to_notify(cls, record: CallRecord) -> "Job":
        return cls(kind="notify", thread_id=record.thread_id, request_id=record.request_id or "")

    @classmethod
    def to_wake(cls, record: CallRecord) -> "Job":
        return cls(
            kind="wake",
            thread_id=record.thread_id,
            is_async=record.paused.is_async,
            checkpoint=record.paused.checkpoint,
        )

    @property
    def name(self) -> str:
        """A thread has one errand to wake it, so only one worker does that at a time."""
        return f"{self.kind} {self.request_id} {self.thread_id}"


class Queue(Protocol):
    """What each ledger keeps beside its records."""

    def slots(
        self, *, is_open: bool, tags: Collection[str] | None, after: Cursor | None, limit: int
    ) -> list[Slot]:
        """Those with any of these tags. Open ones come oldest first, and the rest newest first."""

    def slots_of(self, keys: Sequence[str]) -> dict[str, Slot]: ...

    def records(self, keys: Sequence[str]) -> dict[str, CallRecord]: ...

    def waiting_in(self, thread_id: str) -> list[Entry]: ...

    def amend(self, record: CallRecord, event: Event, errand: Job | None = None) -> None:
        """Write a record's next revision from outside its thread. Raises `Outdated`."""

    def note(self, record: CallRecord, event: Event) -> None:
        """Put on a call's trail something that changes nothing about it."""

    def wake_expired(self, now: float) -> None:
        """Owe a waking to each thread that has a request past its deadline."""

    def now(self) -> int:
        """The clock by which errands are due."""

    def claim(self, kind: Kind, holder: str, due_by: int) -> Job | None:
        """Take the errand that has been due for longest, on a lease."""

    def renew(self, name: str, holder: str) -> None: ...

    def finish(self, errand: Job) -> None:
        """Drop it, unless it has been wanted again since it was claimed."""

    def put_off(self, errand: Job, seconds: float, *, failed: bool) -> None: ...

    def failures(self, errand: Job) -> int:
        """How often it has failed, if it is still owed."""


def is_open(record: CallRecord) -> bool:
    return record.status == "waiting" and record.shown is not None


def audience_of(record: CallRecord) -> str:
    """The part of its request that says who may answer, as text.

    Most calls share the first line with many others, so a search has few to parse and to judge.
    The second is about the actor, and can only rule a person out.
    """
    request = record.up_for_a_vote
    if request is None:
        return "null"
    shared = Request(move=None, args="", asked_at=0, votes=request.votes, quorums=request.quorums)
    own = {"actor": request.actor, "self_approval": request.self_approval}
    return f"{json.dumps(_TERMS.dump_python(shared, exclude_defaults=True))}\n{json.dumps(own)}"


@lru_cache(maxsize=1024)
def _terms_in(shared: str) -> Request | None:
    return _TERMS.validate_python(json.loads(shared))


def tags_of(record: CallRecord) -> set[str]:
    """Whom a call may concern. Tags only narrow a search: the request's terms decide."""
    request = record.up_for_a_vote
    if request is None:
        return {ANYONE}
    tags = {f"role {role}" for quorum in request.quorums for role in quorum.holders}
    if not request.quorums or not all(quorum.holders for quorum in request.quorums):
        tags.add(ANYONE)
    voters = [*(vote.by for vote in request.votes), *(posted.by for posted in record.posted)]
    return tags | {voter_tag(voter) for voter in voters if voter}


def voter_tag(person: Person) -> str:
    return f"voter {person.id}"


def tags_for(person: Person) -> set[str]:
    return {ANYONE, voter_tag(person), *(f"role {role}" for role in person.roles)}


def entries(
    queue: Queue,
    keep: Callable[[Request | None], bool],
    *,
    is_open: bool = True,
    tags: Collection[str] | None = None,
    after: Cursor | None = None,
) -> Iterator[Entry]:
    """Go through the calls whose terms pass `keep`, reading no more than is taken."""
    size, may_pass = _FIRST_PAGE, lru_cache(None)(lambda shared: keep(_terms_in(shared)))
    while True:
        page = queue.slots(is_open=is_open, tags=tags, after=after, limit=size)
        likely = (slot for slot in page if may_pass(slot.audience.partition("\n")[0]))
        kept = [slot for slot in likely if keep(slot.terms)]
        records = queue.records([slot.cursor.key for slot in kept]) if kept else {}
        for slot in kept:
            record = records.get(slot.cursor.key)
            if record and (not is_open or _is_still_in(slot, record)):
                yield Entry(slot, record)
        if len(page) < size:
            return
        after, size = page[-1].cursor, min(size * 4, _LARGEST_PAGE)


def requests_for(queue: Queue, person: Person | None, now: float) -> Iterator[Pending]:
    """The requests with a call that this person may answer or, for None, every request."""
    if person is None:
        found = entries(queue, lambda terms: True)
        yield from (pending_of(list(calls)) for _, calls in groupby(found, _request_of))
        return
    found = entries(queue, partial(is_for, person, now), tags=tags_for(person))
    for request_id, group in groupby(found, _request_of):
        calls = list(group)
        if not any(is_open_to(person, now, each.record) for each in calls):
            continue
        # An answer needs a decision for each call, even one that is for someone else to approve.
        if calls[0].record.paused.has_siblings:
            waiting = queue.waiting_in(calls[0].record.thread_id)
            calls = [each for each in waiting if _request_of(each) == request_id] or calls
        yield pending_of(calls)


def is_for(person: Person, now: float, terms: Request | None) -> bool:
    return terms is not None and may_answer(terms, person, now)


def is_open_to(person: Person, now: float, record: CallRecord) -> bool:
    """Whether their yes would count, once the answers that are ahead of it have been heard."""
    is_decided = any(posted.choice["type"] != "approve" for posted in record.posted)
    if is_decided or has_answered(person, record) or not is_open(record):
        return False
    return is_for(person, now, record.up_for_a_vote)


def has_voted(person: Person, terms: Request | None) -> bool:
    return terms is not None and any(vote.by and vote.by.id == person.id for vote in terms.votes)


def has_answered(person: Person, record: CallRecord) -> bool:
    """Whether or not the guard has heard it yet."""
    has_posted = any(each.by.id == person.id for each in record.posted)
    return has_posted or has_voted(person, record.request)


def pending_of(calls: Sequence[Entry]) -> Pending:
    """The request that is about these calls, as its interrupt has it."""
    records = sorted((each.record for each in calls), key=lambda record: record.paused.position)
    request = joined([record.shown for record in records if record.shown])
    return Pending(
        str(records[0].request_id), json.loads(json.dumps(request)), records[0].thread_id
    )


def _request_of(entry: Entry) -> str:
    return entry.slot.cursor.request_id


def _is_still_in(slot: Slot, record: CallRecord) -> bool:
    return is_open(record) and record.request_id == slot.cursor.request_id
