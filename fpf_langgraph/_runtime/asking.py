"""Takes in what people have said of a turn's calls, and decides what to ask them next.

Each request is written to its calls' records before the run pauses. An answer applies to what was
written and to nothing else, whichever process hears it and whatever has changed meanwhile.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fpf_core import OutcomeKind
from fpf_core._seam import (
    MAX_DENIAL_CHARS,
    NO_KEY,
    Cause,
    Person,
    Request,
    Shortfall,
    VoidVote,
    Vote,
    objection,
)
from fpf_core._seam.values import cut, digest, plain
from fpf_langgraph._ledger.records import STARTED, CallRecord
from fpf_langgraph._pending import joined
from fpf_langgraph._runtime import answers, events, payloads, wording
from fpf_langgraph._runtime.answers import VoidAnswer
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._runtime.judging import Judging
from fpf_langgraph._runtime.policy import Policy

_DENIALS_BEFORE_SILENCE = 2
_TOO_LATE = "The answer came after the deadline."
_PROBLEMS = {
    Cause.RULES_CHANGED: "The map changed after you were asked.",
    Cause.ARGUMENTS_CHANGED: "The arguments changed after you were asked.",
    Cause.NEW_REASON: "There is a new reason to ask.",
}


_Said = tuple[Call, answers.Choice, Vote]


class Reply(NamedTuple):
    """An answer to a request, and who gave it."""

    request_id: str
    answer: Any
    by: Person | HostFault | None
    call: Call | None = None  # if it is to only one of the request's calls


@dataclass(slots=True)
class Next:
    """What is to be asked next, if anything, and what there is to report."""

    reply: Reply | None = None  # that has been heard
    request: Json | None = None
    newly_asked: Sequence[Call] = ()
    voted: Sequence[Call] = ()  # those that the reply has brought nearer, and that still wait
    void: Sequence[Call] = ()  # those to which the reply did not count
    late: Sequence[Call] = ()  # those whose deadline it missed
    problem: str | None = None


class Asking:
    def __init__(self, policy: Policy, judging: Judging, message_id: str) -> None:
        self._policy, self._judging, self._message_id = policy, judging, message_id

    def decide(self, draft: Draft, calls: Sequence[Call], reply: Reply | None) -> Next:
        """Hear the reply, judge the calls anew, and write down the next request."""
        step = Next(reply)
        calls = [c for c in calls if self._judging.record(draft, c).status not in STARTED]
        if reply:
            self._hear(draft, [reply.call] if reply.call else calls, reply, step)
            _remember_nothing_denied(draft, calls)
        self._judging.admit_after_lookups(draft)
        for call in calls:
            self._judge_anew(draft, call)
        waiting = [call for call in calls if not _no_to(draft, call)]
        # Questions go first, because a person is asked to approve only what is otherwise legal.
        asked = [call for call in waiting if call.verdict.question][:1]
        asked = asked or [call for call in waiting if call.verdict.kind is OutcomeKind.ESCALATE]
        if asked:
            self._put(draft, asked, step)
        step.voted = [call for call in step.voted if call in asked]
        return step

    def _hear(self, draft: Draft, calls: Sequence[Call], reply: Reply, step: Next) -> None:
        asked = [call for call in calls if waits_for(draft, call) == reply.request_id]
        if not asked:  # another worker's answer came first, and stands
            return
        try:
            if draft.records[asked[0].key].up_for_a_vote:
                self._hear_votes(draft, calls, reply, step)
            else:
                self._hear_fact(draft, asked[0], reply)
        except VoidAnswer as void:
            step.problem = str(void)
            step.void = [c for c in asked if waits_for(draft, c) and c not in step.late]
        for uncounted, problem in ((step.void, step.problem), (step.late, _TOO_LATE)):
            draft.events += [
                events.void_answer(call, reply.request_id, reply.by, problem) for call in uncounted
            ]

    def _hear_votes(self, draft: Draft, calls: Sequence[Call], reply: Reply, step: Next) -> None:
        """A no always stands. An answer that comes after the deadline is not even read."""
        now = self._policy.clock().timestamp()
        held = [call for call in calls if _request_id(draft, call) == reply.request_id]
        still_open = [call for call in held if waits_for(draft, call)]
        late = [call for call in still_open if has_expired(draft.records[call.key], now)]
        step.late = late if answers.has_decisions(reply.answer, reply.request_id) else ()
        if late == still_open:
            return
        # Some calls may have had all their votes since the person was shown the request.
        shown = [call for call in held if draft.records[call.key].status == "waiting"] or held
        required = self._policy.require_request_id
        choices = answers.choices_in(
            reply.answer, reply.request_id, len(shown), required, len(held)
        )
        meant, yeses = shown if len(choices) == len(shown) else held, []
        for call, choice in zip(meant, choices, strict=True):
            vote = self._vote(call, choice, reply, now)
            if call in late or call not in still_open:
                continue
            if not vote.is_yes:
                self._count(draft, [(call, choice, vote)], step)
            elif draft.records[call.key].status == "waiting":  # it has not had all its votes
                yeses.append((call, choice, vote))
        if yeses and isinstance(reply.by, HostFault):
            raise VoidAnswer(f"The approver is not known: {reply.by}.")
        self._judging.admit_after_lookups(draft)  # for the yeses: a no needs none
        # Tiers may want different people for each call. Otherwise all the yeses count or none does.
        one_by_one = any(_has_tiers_of_its_own(call) for call, _, _ in yeses)
        for together in [[yes] for yes in yeses] if one_by_one else [yeses]:
            self._count(draft, together, step)

    def _count(self, draft: Draft, said: Sequence[_Said], step: Next) -> None:
        calls = [call for call, _, _ in said]
        try:
            records = [self._voted(draft, *each) for each in said]
        except VoidVote as void:
            step.problem, step.void = _problem(void.shortfall), [*step.void, *calls]
        else:
            draft.records.update((record.key, record) for record in records)
            draft.events += map(events.vote_on, records, (vote for _, _, vote in said))
            step.voted = [*step.voted, *calls]

    def _vote(self, call: Call, choice: answers.Choice, reply: Reply, now: float) -> Vote:
        message = call.verdict.at.shown(plain(choice.get("message") or ""))
        return Vote(
            type=choice["type"],
            by=reply.by if isinstance(reply.by, Person) else None,
            time=now,
            message=message if choice["type"] == "respond" else cut(message, MAX_DENIAL_CHARS),
            grant=reply.request_id if choice.get("remember") else None,
        )

    def _voted(self, draft: Draft, call: Call, choice: answers.Choice, vote: Vote) -> CallRecord:
        record, edited = draft.records[call.key], None
        if choice["type"] == "edit":
            edit = call.accept_edit(dict(choice["edited_action"]))
            prepared = call.prepare(edit["name"], edit["args"], None)
            edited = prepared.proposal
            # What was shown is no longer the call, so whatever is asked next is a new request.
            record = replace(record, edit=edit, tool=edit["name"], args=prepared.shown, shown=None)
            self._judging.get_facts_for(draft, edited)
        asked = replace(call.prepared.proposal, request=record.request)
        if vote.is_yes:
            self._judging.get_facts_for(draft, asked)
        voted = self._judging.turn(draft.memory).vote(asked, vote, edited)
        approver = vote.by.id if vote.by else None
        return record.then("answered", request=voted.request, approver=approver)

    def _hear_fact(self, draft: Draft, call: Call, reply: Reply) -> None:
        record = draft.records[call.key]
        assert record.shown
        if answers.has_decisions(reply.answer, reply.request_id):
            (choice,) = answers.choices_in(reply.answer, reply.request_id, 1, False)
            if choice["type"] != "reject":
                raise VoidAnswer("This is a question, and the answer was an approval.")
            no = self._vote(call, choice, reply, self._policy.clock().timestamp())
            declined = Request(move=None, args="", asked_at=no.time, votes=(no,))
            draft.records[call.key] = record.then("answered", request=declined)
            draft.events.append(events.vote_on(record, no))
            return
        value = answers.evidence_in(reply.answer, reply.request_id, self._policy.require_request_id)
        try:
            self._judging.turn(draft.memory).answer(*payloads.subject_of(record.shown), value)
        except ValueError as error:
            raise VoidAnswer(f"The answer cannot be kept: {error}.") from None
        # What people had said of the call before the question, an edit included, still holds.
        draft.records[call.key] = record.then("answered", shown=None, round=record.round + 1)
        draft.events.append(events.fact_for(call, record, reply.by, plain(value)))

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
        requests = [self._request(draft, call, step) for call in calls]
        stands = all(
            record.status in ("waiting", "answered")
            and record.shown
            and _terms(request) == _terms(record.request)
            and record.request_id == before[0].request_id
            and payloads.subject_of(record.shown) == _subject(call)
            for call, record, request in zip(calls, before, requests, strict=True)
        )
        request_id = before[0].request_id if stands else _new_id(draft, calls, before, requests)
        assert request_id
        parts = []
        for call, record, request in zip(calls, before, requests, strict=True):
            shown = payloads.request_about(
                call, request, request_id, self._policy.engine.map_sha256
            )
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
            if not call.verdict.question:
                draft.notes.set_aside.pop(call.key, None)
            elif record.up_for_a_vote and record.request_id:
                draft.notes.set_aside[call.key] = record.request_id
            draft.notes.waiting[call.key] = [self._message_id, call.position]
        step.request = joined(parts, step.problem)
        step.newly_asked = () if stands else calls

    def _request(self, draft: Draft, call: Call, step: Next) -> Request | None:
        """The call's request, if it still asks what must be asked, or else a new one."""
        if call.verdict.question:
            return call.verdict.proposal.request
        shortfall = call.verdict.shortfall
        if shortfall and shortfall.cause is not Cause.UNANSWERED:
            step.problem = _problem(shortfall)
        return self._judging.turn(draft.memory).ask(call.verdict)


def waits_for(draft: Draft, call: Call) -> str | None:
    """The id of the request about this call that is open. Until it starts, a no can end it."""
    record = draft.records.get(call.key)
    if record is None:
        return None
    has_a_yes = record.status == "answered" and record.request and not record.request.no
    return record.request_id if record.status == "waiting" or has_a_yes else None


def has_expired(record: CallRecord, now: float) -> bool:
    return record.request is not None and record.request.is_expired(now)


def alternatives_to(policy: Policy, call: Call) -> list[str]:
    move = call.verdict.move
    return wording.ways_to_make(policy.program, move.alternatives if move else ())


def _remember_nothing_denied(draft: Draft, calls: Sequence[Call]) -> None:
    """A no ends a move's grants, and so too those that its siblings would make as they start."""
    records = [draft.records[call.key] for call in calls if call.key in draft.records]
    requests = [(record, record.request) for record in records if record.request]
    denied = {request.move for _, request in requests if request.no and request.no.type == "reject"}
    for record, request in requests:
        if request.move in denied and any(vote.grant for vote in request.votes):
            votes = tuple(replace(vote, grant=None) for vote in request.votes)
            draft.records[record.key] = replace(record, request=replace(request, votes=votes))


def _problem(shortfall: Shortfall) -> str:
    return _PROBLEMS.get(shortfall.cause, f"The approval {shortfall.text}.")


def _request_id(draft: Draft, call: Call) -> str | None:
    record = draft.records.get(call.key)
    return record.request_id if record and record.up_for_a_vote else None


def _has_tiers_of_its_own(call: Call) -> bool:
    move = call.verdict.move
    return move is not None and any(tier.id != move.id for tier in move.tiers)


def _terms(request: Request | None) -> tuple[object, ...] | None:
    """What people are asked to agree to. A request keeps its id for as long as this stays."""
    return (request.args, request.rules, request.reasons) if request else None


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
            _terms(request),
            record.request_id if record.edit else None,  # an edit may be undone by another
        )
        for call, record, request in zip(calls, records, requests, strict=True)
    ]
    return digest([about, draft.memory.actor])[:32]
