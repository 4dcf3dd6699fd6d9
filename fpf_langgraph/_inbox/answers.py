"""Takes a person's answer, from any channel, and enqueues it for the guard to apply.

The checks here only spare people an answer that cannot count. The guard judges each one again.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from fpf_core._seam import MAX_DENIAL_CHARS, Clock, Person, Request
from fpf_core._seam.sensitive import Masker, SensitiveFields, Vault
from fpf_core._seam.values import canonical, plain
from fpf_langgraph._ledger import Ledger
from fpf_langgraph._ledger.people import aliases_in, is_the_same, only, person_of, shortfall_of
from fpf_langgraph._ledger.queue import Job, Search, entries, has_answered, is_open
from fpf_langgraph._ledger.records import CallRecord, Event, Outdated, QueuedAnswer
from fpf_langgraph._ledger.trail import by_the_host
from fpf_langgraph._runtime.decisions import approver_of

Choice = dict[str, Any]  # a decision as a resume would give it, or {"type": "answer", "value": ...}

NOT_FOUND = "There is no such request, or it is not for you."
_ENDED = "This request has ended, so your answer was not taken."
_NOT_IN_THE_QUEUE = "This request has ended or is not in the queue, so your answer was not taken."


class AnswerError(ValueError):
    """An answer was not taken. The message says why, in words for the person who gave it."""


class NotFoundError(AnswerError):
    """There is no such request, or it is none of this person's business."""


class NotAllowedError(AnswerError):
    """This person may not give this answer."""


class RequestChangedError(AnswerError):
    """The request is no longer what the person was shown."""


@dataclass(frozen=True, slots=True)
class Reviewer:
    """Someone who answers through the queue, and so has an id."""

    person: Person

    @classmethod
    def of(cls, given: Any) -> Self | None:
        """From an id, a mapping or an object. None if that identifies nobody."""
        person = person_of(given)
        return cls(person) if person and person.id else None

    @property
    def names(self) -> tuple[str, ...]:
        return (str(self.person.id), *aliases_in(self.person.attributes))

    def goes_by(self, name: str | None) -> bool:
        return is_the_same(self.person, Person(name))

    def has_answered(self, record: CallRecord) -> bool:
        return has_answered(self.person, record)

    def refusal(self, record: CallRecord, kind: str, now: float) -> AnswerError | None:
        """Say why they cannot give this kind of answer now, if they cannot."""
        request = record.up_for_a_vote
        if not is_open(record):
            return RequestChangedError(_ENDED)
        if record.request and record.request.is_expired(now):
            return RequestChangedError("The deadline has passed, so your answer was not taken.")
        if request is None:
            return _refusal_for_a_question(record, kind)
        if kind == "answer":
            return AnswerError("This asks for a yes or a no, and is no question.")
        if kind == "reject" and self.has_answered(record):  # they may think better of a yes
            has_a_no = any(queued.is_no for queued in record.posted)
            return RequestChangedError("This request is rejected already.") if has_a_no else None
        if self.has_answered(record):
            return RequestChangedError("You have answered this request already.")
        if shortfall := shortfall_of(self.person, request, now):
            return NotAllowedError(f"The approval {shortfall.text}.")
        ahead = {queued.choice["type"] for queued in record.posted} - {"approve"}
        if ahead and (kind, ahead) != ("reject", {"edit"}):
            return RequestChangedError("Someone has just rejected or edited this request.")
        if kind == "edit" and record.posted and _is_met_by(request, record.posted, now):
            return RequestChangedError("Someone has just approved this. You can still reject it.")
        if kind != "reject" and kind not in request.allow:
            return NotAllowedError(f"This request takes only: {', '.join(request.allow)}.")
        return None


@dataclass(frozen=True, slots=True)
class AnswerTaker:
    """Writes one reviewer's answers to the ledger. Its methods block."""

    ledger: Ledger
    clock: Clock
    reviewer: Reviewer

    def enqueue(self, key: str, request_digest: str, choice: Choice) -> None:
        """Enqueue an answer to a call as it was shown. A repeat changes nothing."""
        while True:
            record = self.ledger._queue.records([key]).get(key)
            if record is None:
                raise NotFoundError(NOT_FOUND)
            if self._is_repeat(record, request_digest, choice):
                return
            now = self.clock().timestamp()
            try:
                self._check(record, request_digest, choice, now)
            except AnswerError as refusal:
                self.note_refusal(record, choice["type"], refusal)
                raise
            queued = QueuedAnswer(record.request_digest, self._voter(record), choice, now)
            amended = replace(record, posted=(*record.posted, queued), revision=record.revision + 1)
            with suppress(Outdated):
                event = self._event("received", record, choice["type"])
                self.ledger._queue.amend(amended, event, Job.to_wake(record))
                return

    def calls_of(self, request_id: str) -> list[CallRecord]:
        """Return the calls that a request was about, in the order in which it shows them."""
        calls = {
            record.key: record
            for waits in (True, False)
            for _, record in entries(
                self.ledger._queue, lambda _: True, Search(is_open=waits, request_id=request_id)
            )
            if record.request_id == request_id
        }
        if not calls:
            raise RequestChangedError(_NOT_IN_THE_QUEUE)
        return sorted(calls.values(), key=lambda record: record.paused.position)

    def enqueue_all(self, choices: Sequence[tuple[CallRecord, Choice]]) -> None:
        """Enqueue a request's choices, passing over calls that are for others or have their yes."""
        if any(is_open(record) for record, _ in choices):
            choices = [
                (r, choice) for r, choice in choices if is_open(r) or choice["type"] != "approve"
            ]
        refusals = []
        for record, choice in choices:
            try:
                self.enqueue(record.key, record.request_digest, choice)
            except AnswerError as refusal:
                refusals.append(refusal)
        own = [each for each in refusals if not isinstance(each, NotAllowedError)]
        if own or len(refusals) == len(choices):
            raise (own or refusals)[0]

    def note_refusal(self, record: CallRecord, kind: str, refusal: AnswerError) -> None:
        event = self._event("void", record, kind) | {"reason": str(refusal)}
        self.ledger._queue.note(record, event)

    def _check(self, record: CallRecord, request_digest: str, choice: Choice, now: float) -> None:
        kind, request = choice["type"], record.up_for_a_vote
        refusal = self.reviewer.refusal(record, kind, now)
        # A yes is for the call as it was shown. A no stands whatever has changed.
        if is_open(record) and kind != "reject" and request_digest != record.request_digest:
            raise RequestChangedError("This request has changed since you saw it. Look again.")
        if refusal:
            raise refusal
        if choice.get("remember") and not (request and request.may_remember):
            raise NotAllowedError("A yes to this request cannot be remembered.")
        if kind == "reject" and len(choice.get("message") or "") > MAX_DENIAL_CHARS:
            raise AnswerError(f"A reason can have at most {MAX_DENIAL_CHARS:,} characters.")
        if _has_a_secret(record, choice):
            raise AnswerError("A sensitive value cannot be given here, as it would be stored.")

    def _is_repeat(self, record: CallRecord, request_digest: str, choice: Choice) -> bool:
        kind, person = choice["type"], self.reviewer.person
        for queued in record.posted:
            if is_the_same(person, queued.by) and queued.choice["type"] == kind:
                return (queued.stamp, queued.choice) == (request_digest, choice)
        votes = record.request.votes if record.request else ()
        if not any(is_the_same(person, vote.by) and vote.type == kind for vote in votes):
            return False
        if kind == "edit":  # which has changed the digest
            return canonical(choice["edited_action"]["args"]) == canonical(record.args)
        return kind != "approve" or request_digest == record.request_digest

    def _voter(self, record: CallRecord) -> Person:
        """A vote is stored, so it keeps only the attributes that the map reads."""
        person = self.reviewer.person
        return replace(person, attributes=only(person.attributes, record.paused.attributes))

    def _event(self, name: str, record: CallRecord, kind: str) -> Event:
        event = by_the_host(name, **record.about, vote=kind, by=approver_of(self.reviewer.person))
        return event | {"time": self.clock().isoformat()}


def _is_met_by(request: Request, yeses: Sequence[QueuedAnswer], now: float) -> bool:
    """Whether these may be all that it still needs."""

    def count_for(quorum: Any) -> int:
        alone = replace(request, quorums=(quorum,))
        return sum(shortfall_of(each.by, alone, now) is None for each in yeses)

    return all(quorum.missing <= count_for(quorum) for quorum in request.needed)


def _refusal_for_a_question(record: CallRecord, kind: str) -> AnswerError | None:
    if kind not in ("answer", "reject"):
        return AnswerError("This is a question, which takes an answer and not a yes.")
    return RequestChangedError("Someone has just answered this.") if record.posted else None


def _has_a_secret(record: CallRecord, choice: Choice) -> bool:
    if not record.sensitive or not record.shown:
        return False
    given = choice.get("edited_action", {}).get("args")
    if choice["type"] == "answer":
        given = {record.shown["fpf"]["evidence"]: choice["value"]}
    masker = Masker(SensitiveFields(record.sensitive), Vault())
    return bool(masker.shown(plain(given)) != plain(given))
