"""What one person may see and do in the inbox. It knows nothing of HTTP, and its methods block."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fpf_core._seam import MAX_DENIAL_CHARS, Clock, Person, Request, may_answer, why_not
from fpf_core._seam.values import canonical
from fpf_langgraph._inbox.forms import Approve, BadForm, Edit, Form, edited
from fpf_langgraph._ledger import Ledger
from fpf_langgraph._ledger.base import Outdated
from fpf_langgraph._ledger.queue import (
    Cursor,
    Entry,
    Job,
    entries,
    has_answered,
    has_voted,
    is_for,
    is_open,
    is_open_to,
    tags_for,
    voter_tag,
)
from fpf_langgraph._ledger.records import CallRecord, QueuedAnswer
from fpf_langgraph._ledger.trail import Event, by_the_host
from fpf_langgraph._runtime.decisions import approver_of


class Missing(Exception):
    """There is no such call, or it is none of this person's business."""


class NotAllowed(Exception):
    """The message says why."""


class Overtaken(Exception):
    """The request is no longer what the person was shown. The message says how."""


@dataclass(frozen=True, slots=True)
class Desk:
    ledger: Ledger
    clock: Clock
    person: Person
    operators: Collection[str]

    @property
    def is_operator(self) -> bool:
        return any(role in self.operators for role in self.person.roles)

    def waiting(self, after: Cursor | None, thread_id: str | None = None) -> Iterator[Entry]:
        """What this person may answer now, oldest first."""
        queue, now = self.ledger._queue, self.clock().timestamp()
        if thread_id is None:
            keep = partial(is_for, self.person, now)
            found = entries(queue, keep, tags=tags_for(self.person), after=after)
        else:
            in_order = sorted(queue.waiting_in(thread_id), key=lambda entry: entry.slot.cursor)
            found = (each for each in in_order if after is None or each.slot.cursor > after)
        return (each for each in found if self.may_answer(each.record))

    def answered(self, after: Cursor | None) -> Iterator[Entry]:
        """What they have answered, and still waits for others or for its thread."""
        found = entries(self.ledger._queue, bool, tags=[voter_tag(self.person)], after=after)
        return (each for each in found if has_answered(self.person, each.record))

    def history(self, after: Cursor | None) -> Iterator[Entry]:
        """What has ended, newest first."""
        tags = None if self.is_operator else tags_for(self.person)

        def keep(terms: Request | None) -> bool:
            return terms is not None and self._concerns(terms)

        return entries(self.ledger._queue, keep, is_open=False, tags=tags, after=after)

    def unknown(self) -> list[str]:
        """The keys of the calls that they may settle, oldest first."""
        keys = [each.key for each in self.ledger.unknown()]
        terms = self._terms_of(keys) if keys else {}
        return [key for key in keys if self._concerns(terms.get(key))]

    def records(self, keys: Sequence[str]) -> list[CallRecord]:
        records = self.ledger._queue.records(keys)
        return [records[key] for key in keys if key in records]

    def look_at(self, key: str) -> tuple[CallRecord, Request | None]:
        """A call's record, and its request as that was last put to people."""
        record, terms = self.ledger._queue.records([key]).get(key), self._terms_of([key]).get(key)
        if record is None or not (self._concerns(terms) or has_answered(self.person, record)):
            raise Missing("There is no such request, or it is not for you.")
        return record, terms

    def events_of(self, record: CallRecord) -> list[Event]:
        return [e for e in self.ledger.trail(record.thread_id) if e.get("call") == record.key]

    def is_stuck(self, record: CallRecord) -> bool:
        """Whether its thread has something to hear, and could not be resumed."""
        return self.ledger._queue.failures(Job.to_wake(record)) > 0

    def may_answer(self, record: CallRecord) -> bool:
        return is_open_to(self.person, self.clock().timestamp(), record)

    def may_reject(self, record: CallRecord) -> bool:
        """Whoever has said yes may still think better of it."""
        request = record.up_for_a_vote
        if request is None or not is_open(record) or any(each.is_no for each in record.posted):
            return False
        is_in_time = not request.is_expired(self.clock().timestamp())
        return is_in_time and (has_answered(self.person, record) or self.may_answer(record))

    def answer(self, key: str, stamp: str, form: Form) -> None:
        """Write an answer to the ledger, for the guard to hear. A repeat changes nothing."""
        try:
            self._post(key, stamp, form)
        except (Missing, NotAllowed, Overtaken) as refusal:
            for record in self.ledger._queue.records([key]).values():
                event = self._event("void", record, form) | {"reason": str(refusal)}
                self.ledger._queue.note(record, event)
            raise

    def settle(self, key: str, *, ran: bool, note: str) -> None:
        self.look_at(key)
        try:
            self.ledger.settle(key, note or None, ran=ran, by=self.person.id)
        except ValueError:
            result = self.look_at(key)[0].result or {}
            if (result.get("settled"), result.get("ran")) != (True, ran):
                raise Overtaken("The outcome of this call is no longer unknown.") from None

    def _post(self, key: str, stamp: str, form: Form) -> None:
        while True:
            record, _ = self.look_at(key)
            if self._is_repeat(record, stamp, form):
                return
            self._check(record, stamp, form)
            posted = QueuedAnswer(stamp, _as_voter(self.person, record), _choice(record, form))
            amended = replace(record, posted=(*record.posted, posted), revision=record.revision + 1)
            event = self._event("received", record, form)
            with suppress(Outdated):
                self.ledger._queue.amend(amended, event, Job.to_wake(record))
                return

    def _event(self, name: str, record: CallRecord, form: Form) -> Event:
        event = by_the_host(name, **record.about, vote=form.type, by=approver_of(self.person))
        return event | {"time": self.clock().isoformat()}

    def _is_repeat(self, record: CallRecord, stamp: str, form: Form) -> bool:
        for posted in record.posted:
            if (posted.by.id, posted.choice["type"]) == (self.person.id, form.type):
                return posted.stamp == stamp and posted.choice == _choice(record, form)
        votes = record.request.votes if record.request else ()
        if not any(v.by and (v.by.id, v.type) == (self.person.id, form.type) for v in votes):
            return False
        if isinstance(form, Edit):  # which has changed the stamp
            return record.edit is not None and _is_made(form, record.edit["args"])
        return stamp == record.stamp or not isinstance(form, Approve)

    def _check(self, record: CallRecord, stamp: str, form: Form) -> None:
        request, now = record.up_for_a_vote, self.clock().timestamp()
        if request is None or not is_open(record):
            raise Overtaken("This request has ended, so your answer was not taken.")
        if request.is_expired(now):
            raise Overtaken("The deadline has passed, so your answer was not taken.")
        if form.type == "reject" and self.may_reject(record):
            return
        if stamp != record.stamp:
            raise Overtaken("This request has changed since you opened it. Look at it again.")
        if has_answered(self.person, record):
            raise Overtaken("You have answered this request already.")
        shortfall = why_not(request, self.person, now)
        if shortfall:
            raise NotAllowed(f"The approval {shortfall.text}.")
        if not self.may_answer(record):
            raise Overtaken("Someone has just rejected or edited this request.")
        if form.type not in request.allow:
            raise NotAllowed("This request cannot be edited.")
        if isinstance(form, Approve) and form.remember and not request.may_remember:
            raise NotAllowed("A yes to this request cannot be remembered.")

    def _terms_of(self, keys: Sequence[str]) -> dict[str, Request | None]:
        return {key: slot.terms for key, slot in self.ledger._queue.slots_of(keys).items()}

    def _concerns(self, terms: Request | None) -> bool:
        """Whether they have voted on it, or could have before anyone had."""
        if self.is_operator or has_voted(self.person, terms):
            return True
        if terms is None:
            return False
        quorums = tuple(replace(quorum, given=0) for quorum in terms.quorums)
        as_asked = replace(terms, votes=(), quorums=quorums)
        return may_answer(as_asked, self.person, self.clock().timestamp())


def _as_voter(person: Person, record: CallRecord) -> Person:
    """A vote is stored, so it keeps only the attributes that the map reads."""
    wanted = record.paused.attributes
    kept = {
        name: value for name, value in person.attributes.items() if wanted is None or name in wanted
    }
    return replace(person, attributes=kept)


def _is_made(form: Edit, args: dict[str, Any]) -> bool:
    try:
        return canonical(edited(args, form)) == canonical(args)
    except BadForm:
        return False


def _choice(record: CallRecord, form: Form) -> dict[str, Any]:
    """The answer as a resume would give it."""
    if isinstance(form, Approve):
        return {"type": "approve", "remember": form.remember}
    if isinstance(form, Edit):
        action = {"name": record.tool, "args": edited(record.args, form)}
        return {"type": "edit", "edited_action": action}
    return {"type": "reject", "message": form.message[:MAX_DENIAL_CHARS]}
