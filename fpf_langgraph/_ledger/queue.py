"""The queue: an index of the calls that were put to people, and the jobs that they give rise to.

A *slot* is written in the same commit as its call's record, so the two never disagree. It stays
when the call stops waiting, and is then a line of history.

A *job* is work that must happen though a worker dies: to tell people of a request, or to wake a
thread. A worker holds it on a lease, and it is due again if that lapses. One that cannot be
finished is *parked*, with the reason, until an operator or a new answer makes it due again.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby
from math import inf
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from fpf_core._seam import Person, Request
from fpf_langgraph._ledger.people import has_voted, is_the_same, shortfall_of
from fpf_langgraph._ledger.records import ANY_VERSION, CallRecord, Commit, Event
from fpf_langgraph._pending import Pending, joined

ANYONE = "anyone"
QUESTION = "question"
DECIDED = "decided"  # tags a call whose queued answers include a no or an edit
MICROSECONDS = 1_000_000  # in a second
NEVER = 2**62  # when a parked job is due
ATTEMPT = "attempt"  # in a memo: the last run, which must be safe to follow before another begins

_UNNAMED = "LangGraph"  # the name of a graph that was given none
_FIRST_PAGE, _LARGEST_PAGE = 64, 1024
_SEARCHED_CHARS = 4000  # of a call's arguments, and again of its description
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
    tool: str

    @property
    def terms(self) -> Request | None:
        """Who could answer when it was last put to people. None for a question or an event."""
        return terms_of(self.audience)


class Entry(NamedTuple):
    slot: Slot
    record: CallRecord


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    """Which slots to list or count. Each field that is given narrows them."""

    is_open: bool = True
    tags: Collection[str] | None = None  # it has one of these
    without: Collection[str] = ()  # and none of these
    tool: str | None = None
    thread_id: str | None = None
    request_id: str | None = None
    text: str = ""  # each of its words is in `searchable_text`, whatever their case
    in_time_at: float | None = None  # its deadline has not passed by then

    @property
    def words(self) -> list[str]:
        return self.text.casefold().split()


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    kind: Kind
    thread_id: str
    request_id: str = ""  # of which to tell people
    is_async: bool = False  # how the thread was being run
    checkpoint: str = ""  # at which it paused
    settings: dict[str, Any] | None = None  # of the run that paused

    # Set by the store.
    holder: str = ""
    revision: int = 0  # rises when it is wanted again, so that a holder does not finish it early
    attempts: int = 0  # with this one; those that failed or were abandoned count
    age_seconds: float = 0
    problem: str | None = None  # why its last attempt failed
    is_parked: bool = False
    memo: dict[str, Any] | None = None  # what an earlier attempt left for this one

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
            settings=record.paused.settings,
        )

    @property
    def as_enqueued(self) -> dict[str, Any]:
        """Its fields, without those that the store sets."""
        names = "kind", "thread_id", "request_id", "is_async", "checkpoint", "settings"
        return {name: getattr(self, name) for name in names}

    @property
    def name(self) -> str:
        """A thread has one job to wake it, so only one worker does that at a time."""
        graph = graph_of(self.settings)
        about = self.request_id if graph in (None, _UNNAMED) else json.dumps(graph)
        return f"{self.kind} {about} {self.thread_id}"


def graph_of(settings: dict[str, Any] | None) -> str | None:
    """The name of the graph that has paused. A server tells its graphs apart by itself."""
    return None if not settings or settings.get("is_on_a_server") else settings.get("graph")


class Queue(ABC):
    """What each ledger keeps beside its records."""

    @abstractmethod
    def slots(self, search: Search, after: Cursor | None, limit: int) -> list[Slot]:
        """List a page of slots. Open ones come oldest first, and the rest newest first."""

    @abstractmethod
    def counts(self, search: Search) -> dict[tuple[str, str], int]:
        """Count slots by their tool and audience."""

    @abstractmethod
    def slots_of(self, keys: Sequence[str]) -> dict[str, Slot]: ...

    @abstractmethod
    def records(self, keys: Sequence[str]) -> dict[str, CallRecord]: ...

    def waiting_in(self, thread_id: str) -> list[Entry]:
        return list(entries(self, lambda terms: True, Search(thread_id=thread_id)))

    @abstractmethod
    def unknown(self) -> list[CallRecord]:
        """List the calls whose outcome is unknown, oldest first."""

    @abstractmethod
    def count_unknown(self) -> dict[str, int]:
        """Count the unknown calls by their audience, which is "null" if nobody was asked."""

    def amend(self, record: CallRecord, event: Event, job: Job | None = None) -> None:
        """Write a record's next revision from outside its thread. Raises `Outdated`."""
        self._commit(amendment(record, event), job)

    def note(self, record: CallRecord, event: Event) -> None:
        """Put on a call's trail something that changes nothing about it."""
        self._commit(replace(amendment(record, event), records=()), None)

    @abstractmethod
    def enqueue(self, job: Job) -> None:
        """Make a job due, even if it is parked. If a worker holds it, it is due again after."""

    @abstractmethod
    def wake_expired(self, now: float) -> None:
        """Enqueue a waking for each thread that has a request past its deadline, and no job.

        A job that was parked over an earlier request does not count.
        """

    @abstractmethod
    def now(self) -> int:
        """The clock by which jobs are due, in microseconds."""

    @abstractmethod
    def claim(
        self, kind: Kind, holder: str, due_by: int, limit: int = 1, lapsed_by: int = NEVER
    ) -> list[Job]:
        """Take the jobs that have been due for longest, each on a lease.

        One for which `has_lapsed` holds is taken only if it did so by `lapsed_by`.
        """

    def has_lapsed(self, kind: Kind, by: int) -> bool:
        """Whether a lease has lapsed whose holder may only have been cut off from the ledger."""
        return False

    @abstractmethod
    def keep_memo(self, job: Job, memo: dict[str, Any] | None) -> None:
        """Leave some JSON for a job's later attempts. It lasts until the job is finished."""

    @abstractmethod
    def finish(self, job: Job) -> None:
        """Drop a job, unless it has been enqueued or claimed since it was read."""

    @abstractmethod
    def put_off(
        self, job: Job, seconds: float, *, failed: bool, problem: str | None = None
    ) -> None:
        """Give a job back. It is due at once if it has been enqueued since it was claimed."""

    def park(self, job: Job, problem: str) -> None:
        """Stop trying a job, until it is enqueued again."""
        self.put_off(job, inf, failed=True, problem=problem or "no reason was given")

    def unpark(self, thread_id: str) -> int:
        """Make a thread's troubled jobs due on an operator's word, and count them."""
        jobs = self.troubled([thread_id])
        for job in jobs:
            if job.is_parked and job.memo:
                self.keep_memo(job, {name: v for name, v in job.memo.items() if name != ATTEMPT})
            self.enqueue(job)
        return len(jobs)

    @abstractmethod
    def troubled(self, thread_ids: Collection[str] | None = None) -> list[Job]:
        """List the jobs with a `problem`, parked or not, oldest first. None is every thread."""

    @abstractmethod
    def _commit(self, commit: Commit, job: Job | None) -> None:
        """Write a commit and enqueue a job, together."""


def amendment(record: CallRecord, event: Event) -> Commit:
    """A commit from outside a thread, which relies only on one record's revision."""
    return Commit(
        thread=record.thread,
        thread_id=record.thread_id,
        read_at=ANY_VERSION,
        records=[record],
        events=[event],
    )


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


def terms_of(audience: str) -> Request | None:
    shared, _, own = audience.partition("\n")
    terms = _terms_in(shared)
    return replace(terms, **json.loads(own)) if terms and own else terms


@lru_cache(maxsize=1024)
def _terms_in(shared: str) -> Request | None:
    return _TERMS.validate_python(json.loads(shared))


def tags_of(record: CallRecord) -> set[str]:
    """Whom a call may concern. Tags only narrow a search: the request's terms decide."""
    request = record.up_for_a_vote
    if request is None:
        answered = {voter_tag(posted.by) for posted in record.posted}
        is_a_question = "question" in (record.shown or {})
        asked = question_tags(record.paused.actor, record.paused.answerers) if is_a_question else ()
        return {*asked, *answered, *([DECIDED] if answered else [])}
    tags = {f"role {role}" for quorum in request.quorums for role in quorum.holders}
    if not request.quorums or not all(quorum.holders for quorum in request.quorums):
        tags.add(ANYONE)
    if _is_decided(record):
        tags.add(DECIDED)
    voters = [*(vote.by for vote in request.votes), *(posted.by for posted in record.posted)]
    return tags | {voter_tag(voter) for voter in voters if voter}


def question_tags(actor: str | None, roles: Collection[str] | None) -> set[str]:
    """The tags of a question for this actor and these roles, where None is anyone."""
    asked = [ANYONE] if roles is None else [f"role {role}" for role in roles]
    return {QUESTION, *(f"asks {who}" for who in [*asked, f"actor {str(actor).casefold()}"])}


def searchable_text(record: CallRecord) -> str:
    """What a search looks in. A waiting call's description sums up its evidence."""
    actor = record.request.actor if record.request else record.paused.actor
    actions = (record.shown or {}).get("action_requests", ())
    described = " ".join(action.get("description", "") for action in actions)
    described += (record.shown or {}).get("question", "")
    arguments = json.dumps(record.args, ensure_ascii=False)
    parts = record.tool, record.paused.label, record.thread_id, actor or "", arguments, described
    return " ".join(part[:_SEARCHED_CHARS] for part in parts).casefold()


def voter_tag(person: Person) -> str:
    return f"voter {person.id}"


def tags_for(person: Person) -> set[str]:
    return {ANYONE, voter_tag(person), *(f"role {role}" for role in person.roles)}


def entries(
    queue: Queue,
    keep: Callable[[Request | None], bool],
    search: Search,
    after: Cursor | None = None,
) -> Iterator[Entry]:
    """Go through the calls whose terms pass `keep`, reading no more than is taken."""
    size, may_pass = _FIRST_PAGE, lru_cache(None)(lambda shared: keep(_terms_in(shared)))
    while True:
        page = queue.slots(search, after, size)
        likely = (slot for slot in page if may_pass(slot.audience.partition("\n")[0]))
        kept = [slot for slot in likely if keep(slot.terms)]
        records = queue.records([slot.cursor.key for slot in kept]) if kept else {}
        for slot in kept:
            record = records.get(slot.cursor.key)
            if record and (not search.is_open or _is_still_in(slot, record)):
                yield Entry(slot, record)
        if len(page) < size:
            return
        after, size = page[-1].cursor, min(size * 4, _LARGEST_PAGE)


def requests_for(queue: Queue, person: Person | None, now: float) -> Iterator[Pending]:
    """The requests with a call that this person may answer or, for None, every request."""
    if person is None:
        found = entries(queue, lambda terms: True, Search())
        yield from (pending_of(list(calls)) for _, calls in groupby(found, _request_of))
        return
    found = entries(queue, partial(is_for, person, now), Search(tags=tags_for(person)))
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
    return terms is not None and not shortfall_of(person, terms, now)


def is_open_to(person: Person, now: float, record: CallRecord) -> bool:
    """Whether their yes would count, once the answers that are ahead of it have been heard."""
    if _is_decided(record) or has_answered(person, record) or not is_open(record):
        return False
    return is_for(person, now, record.up_for_a_vote)


def has_answered(person: Person, record: CallRecord) -> bool:
    """Whether or not the guard has heard it yet."""
    has_posted = any(is_the_same(person, each.by) for each in record.posted)
    return has_posted or has_voted(person, record.up_for_a_vote)


def pending_of(calls: Sequence[Entry]) -> Pending:
    """The request that is about these calls, as its interrupt has it."""
    records = sorted((each.record for each in calls), key=lambda record: record.paused.position)
    problem = next((record.problem for record in records if record.problem), None)
    request = joined([record.shown for record in records if record.shown], problem)
    return Pending(
        str(records[0].request_id), json.loads(json.dumps(request)), records[0].thread_id
    )


def _is_decided(record: CallRecord) -> bool:
    return any(posted.choice["type"] != "approve" for posted in record.posted)


def _request_of(entry: Entry) -> str:
    return entry.slot.cursor.request_id


def _is_still_in(slot: Slot, record: CallRecord) -> bool:
    return is_open(record) and record.request_id == slot.cursor.request_id
