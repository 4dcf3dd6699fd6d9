"""What one person may see and do in the inbox. It knows nothing of HTTP, and its methods block."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from fpf_core._seam import Clock, Request
from fpf_langgraph._inbox.answers import AnswerTaker, NotFoundError, RequestChangedError, Reviewer
from fpf_langgraph._inbox.forms import Form, choice_in
from fpf_langgraph._ledger import Ledger
from fpf_langgraph._ledger.queue import Cursor, Entry, Job, Slot, entries, tags_for
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import Event

LISTS = ("waiting", "answered", "history", "unknown", "all")
MOST_COUNTED = 999

_NOT_FOUND = "There is no such request, or it is not for you."


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    words: tuple[str, ...] = ()  # each must be somewhere in a call
    tool: str | None = None
    thread_id: str | None = None
    request_id: str | None = None

    def finds(self, slot: Slot, record: CallRecord) -> bool:
        actor = slot.terms and slot.terms.actor
        about = [record.tool, record.paused.label, record.thread_id, actor, record.args]
        text = json.dumps(about, ensure_ascii=False).casefold()
        return (
            all(word.casefold() in text for word in self.words)
            and self.tool in (None, record.tool)
            and self.thread_id in (None, record.thread_id)
            and self.request_id in (None, record.request_id)
        )


@dataclass(frozen=True, slots=True)
class ReviewerSession:
    ledger: Ledger
    clock: Clock
    reviewer: Reviewer
    operators: Collection[str]

    @property
    def is_operator(self) -> bool:
        return any(role in self.operators for role in self.reviewer.person.roles)

    def find(self, name: str, search: Search, after: Cursor | None = None) -> Iterator[Entry]:
        """Go through one list's calls: those that wait oldest first, and the rest newest first."""
        return (each for each in self._list(name, after) if search.finds(*each))

    def count(self, name: str, search: Search) -> Counter[str]:
        """Count one list's calls by tool, stopping just past `MOST_COUNTED`."""
        found = islice(self.find(name, search), MOST_COUNTED + 1)
        return Counter(each.record.tool for each in found)

    def _list(self, name: str, after: Cursor | None) -> Iterator[Entry]:
        queue, now = self.ledger._queue, self.clock().timestamp()
        tags = None if self.is_operator else tags_for(self.reviewer.person)
        if name == "unknown":
            keys = [each.key for each in self.ledger.unknown()]
            slots, records = queue.slots_of(keys), queue.records(keys)
            found = (Entry(slots.get(k, Slot(Cursor(0, "0", k), "null")), records[k]) for k in keys)
            return (each for each in found if self._concerns(each.slot.terms))
        if name == "history":
            return entries(queue, self._concerns, is_open=False, tags=tags, after=after)
        waiting = entries(queue, self._concerns, tags=tags, after=after)
        if name == "all":
            return chain(waiting, self._list("history", None))
        if name == "answered":
            return (each for each in waiting if self.reviewer.has_answered(each.record))
        return (e for e in waiting if not self.reviewer.refusal(e.record, "approve", now))

    def look_at(self, key: str) -> tuple[CallRecord, Request | None]:
        """Return a call's record, and its request as that was last put to people."""
        record, terms = self.ledger._queue.records([key]).get(key), self._terms_of([key]).get(key)
        if record is None or not (self._concerns(terms) or self.reviewer.has_answered(record)):
            raise NotFoundError(_NOT_FOUND)
        return record, terms

    def events_of(self, record: CallRecord) -> list[Event]:
        return [e for e in self.ledger.trail(record.thread_id) if e.get("call") == record.key]

    def is_stuck(self, record: CallRecord) -> bool:
        """Whether its thread has an answer to apply, and could not be resumed."""
        return self.ledger._queue.failures(Job.to_wake(record)) > 0

    def may(self, kind: str, record: CallRecord) -> bool:
        """Whether an answer of this kind would be taken now."""
        return self.reviewer.refusal(record, kind, self.clock().timestamp()) is None

    def answer(self, key: str, request_digest: str, form: Form) -> None:
        """Enqueue an answer to a call as it was shown. Raises `AnswerError`."""
        taker = AnswerTaker(self.ledger, self.clock, self.reviewer)
        try:
            record, _ = self.look_at(key)
        except NotFoundError as refusal:
            for record in self.ledger._queue.records([key]).values():
                taker.note_refusal(record, form.type, refusal)
            raise
        taker.enqueue(key, request_digest, choice_in(form, record))

    def settle(self, key: str, *, ran: bool, note: str) -> None:
        self.look_at(key)
        try:
            self.ledger.settle(key, note or None, ran=ran, by=self.reviewer.person.id)
        except ValueError:
            result = self.look_at(key)[0].result or {}
            if (result.get("settled"), result.get("ran")) != (True, ran):
                raise RequestChangedError("This call's outcome is no longer unknown.") from None

    def _terms_of(self, keys: Sequence[str]) -> dict[str, Request | None]:
        return {key: slot.terms for key, slot in self.ledger._queue.slots_of(keys).items()}

    def _concerns(self, terms: Request | None) -> bool:
        """Whether they have voted on it, or could have before anyone had."""
        if self.is_operator or self.reviewer.has_voted(terms):
            return True
        if terms is None:
            return False
        quorums = tuple(replace(quorum, given=0) for quorum in terms.quorums)
        as_asked = replace(terms, votes=(), quorums=quorums)
        return self.reviewer.shortfall(as_asked, self.clock().timestamp()) is None
