"""Takes in what people have said of a turn's calls, and decides what to ask them next.

Each request is written to its calls' records before the run pauses. An answer applies to what was
written and to nothing else, whichever process hears it and whatever has changed meanwhile.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fpf_core import OutcomeKind
from fpf_core._base.json import cut, digest, plain
from fpf_core._seam import (
    MAX_DENIAL_CHARS,
    NO_KEY,
    Cause,
    Person,
    Request,
    VoidVote,
    Vote,
    objection,
)
from fpf_langgraph._ledger.life import STARTED, CallRecord
from fpf_langgraph._runtime import answers, payloads, wording
from fpf_langgraph._runtime.answers import VoidAnswer
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._runtime.judging import Judging
from fpf_langgraph._runtime.policy import Policy

_DENIALS_BEFORE_SILENCE = 2
_PROBLEMS = {
    Cause.RULES_CHANGED: "The map changed after you were asked.",
    Cause.ARGUMENTS_CHANGED: "The arguments changed after you were asked.",
    Cause.NEW_REASON: "There is a new reason to ask.",
}


class Reply(NamedTuple):
    """An answer to a request, and who gave it."""

    request_id: str
    answer: Any
    by: Person | HostFault | None


@dataclass(slots=True)
class Next:
    """What is to be asked next, if anything, and what there is to report."""

    request: Json | None = None
    newly_asked: Sequence[Call] = ()
    void: Sequence[Call] = ()  # those to which the reply did not count
    problem: str | None = None


class Asking:
    def __init__(self, policy: Policy, judging: Judging, message_id: str) -> None:
        self._policy, self._judging, self._message_id = policy, judging, message_id

    def decide(self, draft: Draft, calls: Sequence[Call], reply: Reply | None) -> Next:
        """Hear the reply, judge the calls anew, and write down the next request."""
        step = Next()
        calls = [c for c in calls if self._judging.record(draft, c).status not in STARTED]
        if reply:
            self._hear(draft, calls, reply, step)
        self._judging.admit_after_lookups(draft)
        for call in calls:
            self._judge_anew(draft, call)
        waiting = [call for call in calls if not _no_to(draft, call)]
        # Questions go first, because a person is asked to approve only what is otherwise legal.
        asked = [call for call in waiting if call.verdict.question][:1]
        asked = asked or [call for call in waiting if call.verdict.kind is OutcomeKind.ESCALATE]
        if asked:
            self._put(draft, asked, step)
        return step

    def _hear(self, draft: Draft, calls: Sequence[Call], reply: Reply, step: Next) -> None:
        asked = [call for call in calls if waits_for(draft, call) == reply.request_id]
        if not asked:  # another worker's answer came first, and stands
            return
        try:
            if draft.records[asked[0].key].request:
                self._hear_votes(draft, asked, reply)
            else:
                self._hear_fact(draft, asked[0], reply)
        except VoidAnswer as void:
            step.problem = str(void)
            step.void = [call for call in asked if waits_for(draft, call)]

    def _hear_votes(self, draft: Draft, calls: Sequence[Call], reply: Reply) -> None:
        """A no always stands. Of the yeses in one answer, all count or none does."""
        required = self._policy.require_request_id
        choices = answers.choices_in(reply.answer, reply.request_id, len(calls), required)
        yeses = []
        for call, choice in zip(calls, choices, strict=True):
            vote = self._vote(choice, reply)
            if not vote.is_yes:
                draft.records[call.key] = self._voted(draft, call, choice, vote)
            elif draft.records[call.key].status == "waiting":  # of two yeses, the first stands
                yeses.append((call, choice, vote))
        if yeses and isinstance(reply.by, HostFault):
            raise VoidAnswer(f"The approver is not known: {reply.by}.")
        self._judging.admit_after_lookups(draft)  # for the yeses: a no needs none
        try:
            records = [self._voted(draft, *yes) for yes in yeses]
        except VoidVote as void:
            shortfall = void.shortfall
            problem = _PROBLEMS.get(shortfall.cause, f"The approval {shortfall.text}.")
            raise VoidAnswer(problem) from None
        draft.records.update((record.key, record) for record in records)

    def _vote(self, choice: answers.Choice, reply: Reply) -> Vote:
        message = plain(choice.get("message") or "")
        return Vote(
            type=choice["type"],
            by=reply.by if isinstance(reply.by, Person) else None,
            time=self._policy.clock().timestamp(),
            message=message if choice["type"] == "respond" else cut(message, MAX_DENIAL_CHARS),
        )

    def _voted(self, draft: Draft, call: Call, choice: answers.Choice, vote: Vote) -> CallRecord:
        record, edited = draft.records[call.key], None
        if choice["type"] == "edit":
            edit: Json = dict(choice["edited_action"])
            prepared = call.prepare(edit["name"], edit["args"], None)
            edited = prepared.proposal
            record = replace(record, edit=edit, tool=edit["name"], args=prepared.shown)
            self._judging.look_up_totals(draft, edited)
        asked = replace(call.prepared.proposal, request=record.request)
        voted = self._judging.turn(draft.memory).vote(asked, vote, edited)
        approver = vote.by.id if vote.by else None
        return record.then("answered", request=voted.request, approver=approver)

    def _hear_fact(self, draft: Draft, call: Call, reply: Reply) -> None:
        record = draft.records[call.key]
        assert record.shown
        if answers.is_review(reply.answer):
            (choice,) = answers.choices_in(reply.answer, reply.request_id, 1, False)
            if choice["type"] != "reject":
                raise VoidAnswer("This is a question, and the answer was an approval.")
            no = self._vote(choice, reply)
            declined = Request(move=None, args="", asked_at=no.time, votes=(no,))
            draft.records[call.key] = record.then("answered", request=declined)
            return
        value = answers.evidence_in(reply.answer, reply.request_id, self._policy.require_request_id)
        try:
            self._judging.turn(draft.memory).answer(*payloads.subject_of(record.shown), value)
        except ValueError as error:
            raise VoidAnswer(f"The answer cannot be kept: {error}.") from None
        draft.records[call.key] = record.then("answered").unasked()

    def _judge_anew(self, draft: Draft, call: Call) -> None:
        record = draft.records.get(call.key)
        if record and record.edit:
            call.ready(record)
            call.verdict = self._judging.judge_changed(draft, call)
        elif call.verdict.is_open:
            call.ready(record)
            call.verdict = self._judging.judge(draft, call)
        if call.verdict.kind is OutcomeKind.ESCALATE and not (record and record.request):
            said = draft.notes.rejections.get(call.fingerprint, [])
            if len(said) >= _DENIALS_BEFORE_SILENCE:
                twice = "a person has said no to this call twice"
                blocker = objection("denied_twice", twice, "speech_act_validity")
                call.verdict = call.verdict.refused(blocker)
                ways = alternatives_to(self._policy, call)
                call.told = wording.rejection_text(said[-1], ways, final=True)

    def _put(self, draft: Draft, calls: Sequence[Call], step: Next) -> None:
        before = [self._judging.record(draft, call) for call in calls]
        requests = [self._request(draft, *pair, step) for pair in zip(calls, before, strict=True)]
        stands = all(
            record.status in ("waiting", "answered")
            and record.shown
            and request is record.request
            and record.request_id == before[0].request_id
            and payloads.subject_of(record.shown) == _subject(call)
            for call, record, request in zip(calls, before, requests, strict=True)
        )
        request_id = before[0].request_id if stands else _new_id(draft, calls, before, requests)
        assert request_id
        parts = []
        for call, record, request in zip(calls, before, requests, strict=True):
            shown = payloads.request_about(call, request_id, self._policy.engine.map_sha256)
            parts.append(shown)
            waiting = record.then(
                "waiting",
                tool=call.prepared.proposal.tool,
                args=call.prepared.shown,
                shown=shown,
                request=request,
                request_id=request_id,
            )
            if waiting != record:
                draft.records[call.key] = waiting
            draft.notes.waiting[call.key] = [self._message_id, call.position]
        step.request = payloads.joined(parts, step.problem)
        step.newly_asked = () if stands else calls

    def _request(self, draft: Draft, call: Call, record: CallRecord, step: Next) -> Request | None:
        """The call's request, if it still asks what must be asked, or else a new one."""
        if call.verdict.question:
            return None
        fresh = self._judging.turn(draft.memory).ask(call.verdict)
        request, shortfall = record.request, call.verdict.shortfall
        if request is None or shortfall is None:
            return fresh
        if shortfall.cause is not Cause.UNANSWERED:
            step.problem = _PROBLEMS.get(shortfall.cause, f"The approval {shortfall.text}.")
            return fresh
        return request if replace(request, votes=(), asked_at=fresh.asked_at) == fresh else fresh


def waits_for(draft: Draft, call: Call) -> str | None:
    """The id of the request about this call that is open. Until it starts, a no can end it."""
    record = draft.records.get(call.key)
    if record is None:
        return None
    has_a_yes = record.status == "answered" and record.request and not record.request.no
    return record.request_id if record.status == "waiting" or has_a_yes else None


def alternatives_to(policy: Policy, call: Call) -> list[str]:
    move = call.verdict.move
    return wording.ways_to_make(policy.program, move.alternatives if move else ())


def _no_to(draft: Draft, call: Call) -> Vote | None:
    record = draft.records.get(call.key)
    return record.request.no if record and record.request else None


def _subject(call: Call) -> tuple[str, str]:
    question = call.verdict.question
    return (question[0].id, question[1] or NO_KEY) if question else payloads.A_YES


def _new_id(
    draft: Draft,
    calls: Sequence[Call],
    records: Sequence[CallRecord],
    requests: Sequence[Request | None],
) -> str:
    """The same in every worker, and new for a request that says anything new."""
    about = [
        (
            call.key,
            record.round,
            _subject(call),
            request and (request.args, request.rules, request.reasons),
        )
        for call, record, request in zip(calls, records, requests, strict=True)
    ]
    return digest([about, draft.memory.actor])[:32]
