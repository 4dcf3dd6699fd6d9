"""What one person may see and do in the inbox. It knows nothing of HTTP, and its methods block."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

from fpf_core._seam import Clock, Request
from fpf_langgraph._inbox.answers import (
    NOT_FOUND,
    AnswerTaker,
    NotAllowedError,
    NotFoundError,
    RequestChangedError,
    Reviewer,
)
from fpf_langgraph._inbox.forms import Form, choice_in
from fpf_langgraph._ledger import Ledger, OpenCommitment
from fpf_langgraph._ledger.people import has_voted
from fpf_langgraph._ledger.queue import (
    DECIDED,
    QUESTION,
    Cursor,
    Entry,
    Job,
    Search,
    Slot,
    entries,
    is_for,
    is_open,
    question_tags,
    searchable_text,
    tags_for,
    terms_of,
    voter_tag,
)
from fpf_langgraph._ledger.records import CallRecord, Event

LISTS = ("waiting", "answered", "history", "unknown", "stuck", "owed", "all")

_MOST_SEARCHED = 10_000
_Keep = Callable[[Request | None], bool]


@dataclass(frozen=True, slots=True)
class ReviewerSession:
    ledger: Ledger
    clock: Clock
    reviewer: Reviewer
    operators: Collection[str]

    @property
    def is_operator(self) -> bool:
        return any(role in self.operators for role in self.reviewer.person.roles)

    # Lists.

    def find(self, name: str, search: Search, after: Cursor | None = None) -> Iterator[Entry]:
        """Go through one list's calls: those that wait oldest first, and the rest newest first."""
        if name in ("unknown", "stuck"):
            return (e for e in self._in_trouble(name, search) if not after or e.slot.cursor > after)
        if name == "all":
            last = self.ledger._queue.records([after.key]).get(after.key) if after else None
            if last and not is_open(last):
                return self.find("history", search, after)
            return chain(self.find("open", search, after), self.find("history", search))
        parts = [entries(self.ledger._queue, *part, after) for part in self._parts(name, search)]
        merged = heapq.merge(*parts, key=lambda each: each.slot.cursor, reverse=name == "history")
        return (each for each in merged if self._is_in(name, *each))

    def count(self, name: str, search: Search) -> Counter[str]:
        """Count one list's calls by tool."""
        if name in ("unknown", "stuck"):
            return Counter(each.record.tool for each in self._in_trouble(name, search))
        if name == "owed":
            return Counter(each.commitment for each in self.owed(search))
        if name == "all":
            return self.count("open", search) + self.count("history", search)
        counted: Counter[str] = Counter()
        for keep, part in self._parts(name, search):
            # Most calls share an audience's first line, and that alone rules most of them out.
            is_kept = cache(lambda audience, keep=keep: keep(terms_of(audience)))
            for (tool, audience), count in self.ledger._queue.counts(part).items():
                shared = audience.partition("\n")[0]
                counted[tool] += count if is_kept(shared) and is_kept(audience) else 0
        return +counted

    def total(self, name: str, search: Search) -> int:
        """Count one list's calls. It is asked of every list every few seconds, so it reads few."""
        if name == "stuck" and search == Search():
            return len(self._stuck_threads())
        if name == "unknown" and search == Search():
            counts = self.ledger._queue.count_unknown().items()
            return sum(count for audience, count in counts if self.may_settle(terms_of(audience)))
        return self.count(name, search).total()

    def _parts(self, name: str, search: Search) -> list[tuple[_Keep, Search]]:
        """Return the searches that make up a list: one for approvals, and one for questions."""
        person, names = self.reviewer.person, self.reviewer.names
        voted = {voter_tag(replace(person, id=each)) for each in names}
        if name == "answered":
            return [(lambda terms: True, replace(search, tags=voted))]
        search = replace(search, is_open=name != "history")
        if self.is_operator and name != "waiting":
            return [(lambda terms: True, search)]
        asked = {tag for each in names for tag in question_tags(each, person.roles)}
        asked = (asked | question_tags(person.id, None)) - {QUESTION}
        keep: _Keep = self._concerns
        if name == "waiting":
            now = self.clock().timestamp()
            search = replace(search, without=[*voted, DECIDED], in_time_at=now)
            keep = self._may_vote
        return [
            (keep, replace(search, tags=tags_for(person) | voted)),
            (_is_a_question, replace(search, tags=[QUESTION] if self.is_operator else asked)),
        ]

    def _is_in(self, name: str, slot: Slot, record: CallRecord) -> bool:
        """Tags only narrow a search, so the record has the last word."""
        if name == "answered":
            return self.reviewer.has_answered(record)
        if name == "waiting":
            return self.may("approve", record) or self.may("answer", record)
        return self._may_see(record, slot.terms)

    def _in_trouble(self, name: str, search: Search) -> list[Entry]:
        """Return the calls with an unknown outcome, or the latest call of each stuck thread."""
        queue = self.ledger._queue
        if name == "unknown":
            records = queue.unknown()
        else:
            records = list(filter(None, map(self._latest_in, self._stuck_threads())))
        # A call that has started keeps its evidence only in its slot.
        ended = replace(search, is_open=False)
        by_slot = queue.slots(ended, None, _MOST_SEARCHED) if records and search.words else []
        keys = {slot.cursor.key for slot in by_slot}
        records = [each for each in records if each.key in keys or _matches(each, search)]
        slots = queue.slots_of([record.key for record in records]) if records else {}
        found = []
        for position, record in enumerate(records):
            audience = slots[record.key].audience if record.key in slots else "null"
            slot = Slot(Cursor(position, name, record.key), audience, record.tool)
            found += [Entry(slot, record)] if self.may_settle(slot.terms) else []
        return found

    def owed(self, search: Search) -> list[OpenCommitment]:
        """List the commitments that were left open, which are an operator's business."""
        found = self.ledger.open_commitments() if self.is_operator else []
        return [
            each
            for each in found
            if search.tool in (None, each.commitment)
            and search.thread_id in (None, each.thread_id)
            and _has_all(
                search.words, each.commitment, each.description, each.thread_id, each.actor
            )
        ]

    def _stuck_threads(self) -> list[str]:
        jobs = self.ledger._queue.troubled() if self.is_operator else []
        return list(dict.fromkeys(job.thread_id for job in jobs))

    def _latest_in(self, thread_id: str) -> CallRecord | None:
        return next((each.record for each in self.find("all", Search(thread_id=thread_id))), None)

    # One call.

    def look_at(self, key: str) -> tuple[CallRecord, Request | None]:
        """Return a call's record, and its request as that was last put to people."""
        record = self.ledger._queue.records([key]).get(key)
        slot = self.ledger._queue.slots_of([key]).get(key)
        terms = slot.terms if slot else None
        if record is None or not (self._may_see(record, terms) or self._has_had_a_say(record)):
            raise NotFoundError(NOT_FOUND)
        return record, terms

    def events_of(self, record: CallRecord) -> list[Event]:
        return [e for e in self.ledger.trail(record.thread_id) if e.get("call") == record.key]

    def trouble_with(self, record: CallRecord) -> Job | None:
        """Return the job that should have resumed the call's thread, if it has failed."""
        jobs = self.ledger._queue.troubled([record.thread_id])
        jobs = [job for job in jobs if job.kind == "wake" or self.is_operator]
        return max(jobs, key=lambda job: job.kind == "wake", default=None)

    def may(self, kind: str, record: CallRecord) -> bool:
        """Whether an answer of this kind would be taken now."""
        if record.up_for_a_vote is None and not self._is_asked(record):
            return False
        return self.reviewer.refusal(record, kind, self.clock().timestamp()) is None

    def answer(self, key: str, request_digest: str, form: Form) -> None:
        """Enqueue an answer to a call as it was shown. Raises `AnswerError`."""
        taker = AnswerTaker(self.ledger, self.clock, self.reviewer)
        try:
            record, _ = self.look_at(key)
            if is_open(record) and record.up_for_a_vote is None and not self._is_asked(record):
                raise NotAllowedError("What this call waits for is not yours to give.")
        except (NotFoundError, NotAllowedError) as refusal:
            for record in self.ledger._queue.records([key]).values():
                taker.note_refusal(record, form.type, refusal)
            raise
        taker.enqueue(key, request_digest, choice_in(form, record))

    def settle(self, key: str, *, ran: bool, note: str) -> None:
        if not self.may_settle(self.look_at(key)[1]):
            raise NotAllowedError("Only an operator, or whoever could approve it, may settle this.")
        try:
            self.ledger.settle(key, note or None, ran=ran, by=self.reviewer.person.id)
        except ValueError:
            result = self.look_at(key)[0].result or {}
            if (result.get("settled"), result.get("ran")) != (True, ran):
                raise RequestChangedError("This call's outcome is no longer unknown.") from None

    def may_settle(self, terms: Request | None) -> bool:
        return self.is_operator or self._concerns(terms)

    def as_operator(self, key: str) -> CallRecord:
        """Return a call's record, for something that only an operator may do about its thread."""
        record, _ = self.look_at(key)
        if not self.is_operator:
            raise NotAllowedError("Only an operator may do that.")
        return record

    # Whose business a call is.

    def _may_see(self, record: CallRecord, terms: Request | None) -> bool:
        if self.is_operator or self.reviewer.has_answered(record):
            return True
        return self._concerns(terms) if terms else self._is_an_answerer(record)

    def _has_had_a_say(self, record: CallRecord) -> bool:
        """Whoever answered a call's question may follow it on to its approval."""
        taken = (event for event in self.events_of(record) if event["event"] == "received")
        return any(self.reviewer.goes_by(event["by"]["id"]) for event in taken)

    def _is_asked(self, record: CallRecord) -> bool:
        is_a_question = "question" in (record.shown or {})
        return is_a_question and (self.is_operator or self._is_an_answerer(record))

    def _is_an_answerer(self, record: CallRecord) -> bool:
        """A question is for the actor, and for whoever could approve its move."""
        roles, held = record.paused.answerers, self.reviewer.person.roles
        is_the_actor = self.reviewer.goes_by(record.paused.actor)
        return roles is None or is_the_actor or any(role in roles for role in held)

    def _may_vote(self, terms: Request | None) -> bool:
        return is_for(self.reviewer.person, self.clock().timestamp(), terms)

    def _concerns(self, terms: Request | None) -> bool:
        """Whether they have voted on it, or could have before anyone had."""
        if terms is None:
            return False
        quorums = tuple(replace(quorum, given=0) for quorum in terms.quorums)
        as_asked = replace(terms, votes=(), quorums=quorums)
        return has_voted(self.reviewer.person, terms) or self._may_vote(as_asked)


def _is_a_question(terms: Request | None) -> bool:
    return terms is None


def _matches(record: CallRecord, search: Search) -> bool:
    exact: Sequence[tuple[str | None, str | None]] = (
        (search.tool, record.tool),
        (search.thread_id, record.thread_id),
        (search.request_id, record.request_id),
    )
    is_named = all(wanted in (None, own) for wanted, own in exact)
    return is_named and (not search.words or _has_all(search.words, searchable_text(record)))


def _has_all(words: Sequence[str], *texts: str | None) -> bool:
    text = " ".join(filter(None, texts)).casefold()
    return all(word in text for word in words)
