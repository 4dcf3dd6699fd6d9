"""Applies what people have said of a turn's calls, and decides what to ask them next.

Each request is written to its calls' records before the run pauses. An answer applies to what was
written and to nothing else, whichever process receives it and whatever has changed meanwhile.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

from fpf_core import OutcomeKind
from fpf_core._seam import MAX_DENIAL_CHARS, NO_KEY, Person, Request, Verdict, VoidVote, Vote
from fpf_core._seam.values import cut, digest, plain
from fpf_langgraph._ledger.people import as_known_to, shortfall_of
from fpf_langgraph._ledger.records import TURNED_DOWN, CallRecord, Paused, QueuedAnswer
from fpf_langgraph._pending import joined
from fpf_langgraph._runtime import answers, deferral, payloads, repeats, reporting
from fpf_langgraph._runtime.answers import VoidAnswer
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.decisions import Status
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._runtime.judging import Judging
from fpf_langgraph._runtime.snapshot import Report
from fpf_langgraph._runtime.state import Json

_TOO_LATE = "The answer came after the deadline."
_OUTDATED = "The request had changed or ended by the time the answer was heard."


@dataclass(frozen=True, slots=True)
class Resume:
    """The answers that a run has brought, and who brought them."""

    by_id: Mapping[str, Any] = field(default_factory=dict)
    with_no_id: Any = None
    by: Person | HostFault | None = None
    may_be_anothers: bool = False  # the one with no id, since other code has asked something too

    def without(self, heard: Collection[str | None]) -> "Resume":
        """Each of a turn's tasks brings the same answers, and only the first may apply them."""
        by_id = {name: value for name, value in self.by_id.items() if name not in heard}
        return replace(self, by_id=by_id, with_no_id=None if None in heard else self.with_no_id)


class _Answer(NamedTuple):
    request_id: str
    value: Any
    by: Person | HostFault | None
    time: float
    calls: Sequence[Call]  # that it may be about
    must_name_it: bool = False  # nothing else shows that it is meant for this request


_Decision = tuple[Call, answers.Choice, Vote]


class Approvals:
    """For one step, and some calls that have not started. `judge` gives each one's verdict now."""

    def __init__(
        self, judging: Judging, calls: Sequence[Call], judge: Callable[[Call], Verdict]
    ) -> None:
        self._judging, self._calls, self._judge = judging, calls, judge
        self._draft, self._facts = judging.draft, judging.facts
        self._now = judging.snapshot.now.timestamp()
        self._problem: str | None = None

    def decide(self, resume: Resume) -> Json | None:
        """Apply the queued answers and then the run's. Return the request to pause at, if any."""
        request, has_answers = None, False
        for voted in chain(self._apply_queued(), map(self._apply, self._answers(resume))):
            has_answers = True
            self._remember_nothing_denied()
            request = self._next_request(voted)
        return request if has_answers else self._next_request(())

    def _apply_queued(self) -> Iterator[list[Call]]:
        """Each stays queued while it is applied, which keeps the deadline from ending its call."""
        for call in self._calls:
            while (record := self._judging.record(call)).posted:
                current = self._if_it_still_applies(call, record, record.posted[0])
                voted = list(map(self._apply, current))
                self._judging.write(self._judging.record(call), posted=record.posted[1:])
                yield from voted

    def _answers(self, resume: Resume) -> Iterator[_Answer]:
        records = map(self._judging.record, self._calls)
        waiting = [record for record in records if _waits_for(record) and not record.is_in_review]
        # In the order in which they are asked, since an answer with no id is for the one shown.
        waiting.sort(key=lambda record: (record.status != "waiting", bool(record.up_for_a_vote)))
        ids = list(dict.fromkeys(str(record.request_id) for record in waiting))
        required = self._facts.policy.require_request_id
        for request_id in ids:
            self._count_request(request_id)
        for request_id in filter(resume.by_id.__contains__, ids):
            self._draft.heard.append(request_id)
            value = resume.by_id[request_id]
            yield _Answer(request_id, value, resume.by, self._now, self._calls, bool(required))
        if ids and resume.with_no_id is not None:
            self._draft.heard.append(None)
            is_in_doubt = resume.may_be_anothers or not self._is_the_only_one(ids[0])
            must_name_it = is_in_doubt if required is None else required
            value = resume.with_no_id
            yield _Answer(ids[0], value, resume.by, self._now, self._calls, must_name_it)

    def _if_it_still_applies(
        self, call: Call, record: CallRecord, queued: QueuedAnswer
    ) -> Iterator[_Answer]:
        """A yes is for the call as it was shown. A no stands whatever has changed."""
        request_id, choice = str(record.request_id), queued.choice
        if _waits_for(record) and (queued.stamp == record.request_digest or queued.is_no):
            is_a_fact = choice["type"] == "answer"
            value = {"answer": choice["value"]} if is_a_fact else {"decisions": [choice]}
            time = min(queued.time or self._now, self._now)
            yield _Answer(request_id, value | {"request_id": request_id}, queued.by, time, [call])
        else:
            self._note_void(call, request_id, queued.by, _OUTDATED)

    def _is_the_only_one(self, request_id: str) -> bool:
        """Whether the thread has had no other request or, at a checkpoint that the host named."""
        notes, addressed = self._draft.notes, self._facts.run.addressed
        is_addressed = addressed is not None and addressed == notes.paused_at
        return (notes.requests_there if is_addressed else notes.requests) == [request_id]

    def _count_request(self, request_id: str) -> None:
        notes, checkpoint = self._draft.notes, self._facts.run.checkpoint
        there = notes.requests_there if notes.paused_at == checkpoint else []
        notes.requests = list(dict.fromkeys([*notes.requests, request_id]))[:2]
        notes.requests_there = list(dict.fromkeys([*there, request_id]))[:2]
        notes.paused_at = checkpoint

    # Applying an answer.

    def _apply(self, answer: _Answer) -> list[Call]:
        """Return the calls for which it counted as a vote."""
        record, self._problem = self._judging.record, None
        asked = [call for call in answer.calls if _waits_for(record(call)) == answer.request_id]
        try:
            if asked and record(asked[0]).up_for_a_vote:
                return self._apply_votes(answer, asked)
            if asked:
                self._apply_fact(asked[0], answer)
        except VoidAnswer as void:
            self._void(answer, [call for call in asked if _waits_for(record(call))], str(void))
        return []

    def _apply_votes(self, answer: _Answer, asked: Sequence[Call]) -> list[Call]:
        """A no always stands. An answer that comes after the deadline is not even read."""
        record = self._judging.record
        late = [call for call in asked if has_expired(record(call), answer.time)]
        for call in late if answers.has_decisions(answer.value, answer.request_id) else ():
            self._note_void(call, answer.request_id, answer.by, _TOO_LATE)
        if late == asked:
            return []
        # Some calls may have had all their votes since the person was shown the request.
        held = [c for c in answer.calls if record(c).up_for_a_vote]
        held = [call for call in held if record(call).request_id == answer.request_id]
        shown = [call for call in held if record(call).status == "waiting"] or held
        choices = answers.choices_in(
            answer.value, answer.request_id, len(shown), answer.must_name_it, len(held)
        )
        meant, yeses = shown if len(choices) == len(shown) else held, []
        for call, choice in zip(meant, choices, strict=True):
            vote = self._vote(choice, answer)
            if call in late or call not in asked:
                continue
            if not vote.is_yes:
                self._count(answer, [(call, choice, vote)])
            elif record(call).status == "waiting":  # it has not had all its votes
                yeses.append((call, choice, vote))
            elif vote.type == "edit":
                self._note_void(call, answer.request_id, answer.by, _OUTDATED)
        if yeses and isinstance(answer.by, HostFault):
            raise VoidAnswer(f"The approver is not known: {answer.by}.")
        # Tiers may want different people for each call. Otherwise all the yeses count or none does.
        one_by_one = any(_has_tiers_of_its_own(self._judge(call)) for call, _, _ in yeses)
        groups = [[yes] for yes in yeses] if one_by_one else [yeses]
        return [call for together in groups for call in self._count(answer, together)]

    def _count(self, answer: _Answer, decisions: Sequence[_Decision]) -> list[Call]:
        calls = [call for call, _, _ in decisions]
        try:
            records = [self._voted(*decision) for decision in decisions]
        except VoidVote as void:
            self._void(answer, calls, void.shortfall.sentence)
            return []
        for record, (_, _, vote) in zip(records, decisions, strict=True):
            self._draft.events.append(reporting.vote_event(self._judging.write(record), vote))
        return calls

    def _vote(self, choice: answers.Choice, answer: _Answer) -> Vote:
        message = self._judging.turn().situation().shown(plain(choice.get("message") or ""))
        return Vote(
            type=choice["type"],
            by=answer.by if isinstance(answer.by, Person) else None,
            time=answer.time,
            message=message if choice["type"] == "respond" else cut(message, MAX_DENIAL_CHARS),
            grant=answer.request_id if choice.get("remember") else None,
        )

    def _voted(self, call: Call, choice: answers.Choice, vote: Vote) -> CallRecord:
        judging = self._judging
        record, asked = judging.record(call), judging.prepared(call)
        vote = _under_one_name(vote, record.request)
        proposal, edited = replace(asked.proposal, request=record.request), None
        if choice["type"] == "edit":
            edit = call.accept_edit(dict(choice["edited_action"]), asked)
            edited = call.prepare(edit["name"], edit["args"], None)
            verdict = judging.judge_beside_the_others(call, edited, unasked=True)
            judging.with_lookups(verdict)
            edit |= {
                "instead_of": (record.edit or {}).get("instead_of", repeats.fingerprint_of(asked))
            }
            # What was shown is no longer the call, so whatever is asked next is a new request.
            record = record.but(edit=edit, tool=edit["name"], args=edited.shown, shown=None)
        turn = judging.turn(asked, *filter(None, [edited]), apart_from=record.key)
        voted = turn.vote(proposal, vote, edited and edited.proposal)
        if edited and not verdict.is_open:
            raise VoidAnswer(f"The edit cannot run: {verdict.outcome().reason.rstrip('.')}.")
        approver, request = vote.by.id if vote.by else None, voted.request
        if request and request.expires_at is not None and not request.needed:
            # The call has as long to start as if the last yes had not waited in the queue.
            request = replace(request, expires_at=request.expires_at + (self._now - vote.time))
        return record.then("answered", request=request, approver=approver, problem=None)

    def _apply_fact(self, call: Call, answer: _Answer) -> None:
        record, request_id = self._judging.record(call), answer.request_id
        assert record.shown
        if answers.has_decisions(answer.value, request_id):
            (choice,) = answers.choices_in(answer.value, request_id, 1, answer.must_name_it)
            if choice["type"] != "reject":
                raise VoidAnswer("This is a question, and the answer was an approval.")
            no = self._vote(choice, answer)
            declined = Request(move=None, args="", asked_at=no.time, votes=(no,))
            self._judging.write(record.then("answered", request=declined))
            self._draft.events.append(reporting.vote_event(record, no))
            return
        value = answers.evidence_in(answer.value, request_id, answer.must_name_it)
        turn = self._judging.turn()
        try:
            turn.answer(*payloads.subject_of(record.shown), value)
        except ValueError as error:
            raise VoidAnswer(f"The answer cannot be kept: {error}.") from None
        # What people had said of the call before the question, an edit included, still holds.
        self._judging.write(record.then("answered", shown=None, round=record.round + 1))
        answered = reporting.answer_event(record, call, answer.by, value, turn.situation())
        self._draft.events.append(answered)

    def _void(self, answer: _Answer, calls: Sequence[Call], problem: str) -> None:
        self._problem, by = problem, answer.by if isinstance(answer.by, Person) else None
        for call in calls:
            self._note_void(call, answer.request_id, by, problem)
            self._report("void", call, void=(answer.request_id, by, problem))

    def _note_void(self, call: Call, request_id: str, by: object, problem: str) -> None:
        record = self._judging.record(call)
        self._draft.events.append(reporting.void_event(record, call, request_id, by, problem))

    def _remember_nothing_denied(self) -> None:
        """A no ends a move's grants, and those that its siblings would make as they start."""
        asked = [(r, r.request) for r in map(self._judging.record, self._calls) if r.request]
        denied = {
            request.move for _, request in asked if request.no and request.no.type == "reject"
        }
        for record, request in asked:
            if request.move in denied and any(vote.grant for vote in request.votes):
                votes = tuple(replace(vote, grant=None) for vote in request.votes)
                self._judging.write(record, request=replace(request, votes=votes))

    # Asking.

    def _next_request(self, voted: Sequence[Call]) -> Json | None:
        verdicts = {call: self._judge(call) for call in self._calls}
        waiting = [call for call in self._calls if not no_to(self._judging.record(call))]
        # Questions go first, because a person is asked to approve only what is otherwise legal.
        asked = [call for call in waiting if verdicts[call].question][:1]
        for_review = [
            call
            for call in waiting
            if verdicts[call].kind is OutcomeKind.ESCALATE
            and not deferral.waits_for_the_user(self._judging, call, verdicts[call])
        ]
        later = [
            c for c in for_review if deferral.is_for_the_background(self._judging, verdicts[c])
        ]
        asked = asked or [call for call in for_review if call not in later]
        if asked:
            return self._ask({call: verdicts[call] for call in asked}, voted)
        for call in later:  # once nothing pauses, so that the model is sure to hear of them
            if self._judge(call).is_open:
                self._ask({call: verdicts[call]}, voted, is_background=True)
        return None

    def _ask(
        self, verdicts: Mapping[Call, Verdict], voted: Sequence[Call], is_background: bool = False
    ) -> Json:
        records = {call: self._judging.record(call) for call in verdicts}
        requests = {call: self._request(call, verdict) for call, verdict in verdicts.items()}
        request_id = next(iter(records.values())).request_id
        stands = all(
            record.status in ("waiting", "answered")
            and record.shown
            and record.request_id == request_id
            and _terms(requests[call]) == _terms(record.request)
            and payloads.subject_of(record.shown) == _subject(verdicts[call])
            for call, record in records.items()
        )
        if not (stands and request_id):
            about = [_identity(records[c], verdicts[c], requests[c]) for c in verdicts]
            request_id = digest([about, self._draft.memory.actor])[:32]
        if not is_background:
            self._count_request(request_id)
        parts = [
            self._write_request(c, verdicts[c], requests[c], request_id, is_background)
            for c in verdicts
        ]
        for call, verdict in verdicts.items():
            if call in voted:
                self._report("voted", call, verdict)
            if not stands:
                record = self._judging.record(call)
                self._draft.events.append(
                    reporting.request_event(record, self._judging.prepared(call), verdict)
                )
                self._report("asked", call, verdict)
        return joined(parts, self._problem)

    def _request(self, call: Call, verdict: Verdict) -> Request | None:
        """The call's request, if it still asks what must be asked, or else a new one."""
        if verdict.question:
            return verdict.proposal.request
        if verdict.shortfall and not verdict.shortfall.is_only_unanswered:
            self._problem = verdict.shortfall.sentence
        record, request = self._judging.record(call), self._judging.turn().ask(verdict)
        if record.posted and record.request:  # it was judged without its deadline
            return replace(request, expires_at=record.request.expires_at)
        return request

    def _write_request(
        self,
        call: Call,
        verdict: Verdict,
        request: Request | None,
        request_id: str,
        is_background: bool,
    ) -> Json:
        """Write down one call's part of the request, and return it."""
        record, prepared, facts = (
            self._judging.record(call),
            self._judging.prepared(call),
            self._facts,
        )
        program = facts.policy.program
        shown = payloads.request_about(prepared, verdict, request, request_id, facts.policy.sha256)
        wanted = program.approver_attributes()
        is_new = record.request_id != request_id
        # A later run may be an approver's, with settings of their own. But a replay asks anew.
        is_asked_again = record.paused.checkpoint and record.status not in TURNED_DOWN
        paused = Paused(
            checkpoint=facts.run.checkpoint,
            is_async=facts.run.is_async,
            position=call.position,
            is_background=is_background,
            has_siblings=len(self._calls) > 1 and not is_background,
            label=verdict.move.label if verdict.move else "",
            asked_at=request.asked_at
            if request
            else self._now
            if is_new
            else record.paused.asked_at,
            attributes=None if wanted is None else tuple(sorted(wanted)),
            settings=record.paused.settings if is_asked_again else facts.run_settings(),
            actor=verdict.at.memory.actor,
            answerers=_answerers(verdict) if verdict.kind is OutcomeKind.ASK else (),
        )
        takes_a_votes_place = verdict.question and record.up_for_a_vote and record.request_id
        waiting = record.then(
            "waiting",
            tool=prepared.proposal.tool,
            args=prepared.shown,
            shown=shown,
            request=request,
            request_id=request_id,
            set_aside=(takes_a_votes_place or record.set_aside) if verdict.question else None,
            problem=self._problem or (None if is_new else record.problem),
            paused=paused,
            deferred=deferral.deferred(self._judging, call) if is_background else record.deferred,
            sensitive=program.sensitive and program.sensitive.declared,
        )
        if waiting != record:
            self._judging.write(waiting)
        return shown

    def _report(
        self, status: Status, call: Call, verdict: Verdict | None = None, **more: Any
    ) -> None:
        verdict = verdict or self._judge(call)
        report = Report(
            status=status,
            call=call,
            prepared=self._judging.prepared(call),
            verdict=verdict,
            outcome=verdict.outcome(),
            record=None if status == "void" else self._judging.find(call),
            **more,
        )
        self._draft.reports.append(report)


def is_asked(record: CallRecord) -> bool:
    """Whether there may be an answer to apply to it."""
    return bool(record.posted or _waits_for(record))


def has_expired(record: CallRecord, now: float) -> bool:
    return record.request is not None and record.request.is_expired(now)


def no_to(record: CallRecord) -> Vote | None:
    return record.request.no if record.request else None


def _waits_for(record: CallRecord) -> str | None:
    """The id of the request about this call that is open. Until it starts, a no can end it."""
    has_a_yes = record.status == "answered" and record.request and not record.request.no
    return record.request_id if record.status == "waiting" or has_a_yes else None


def _under_one_name(vote: Vote, request: Request | None) -> Vote:
    """The vote under the id by which the request knows its author. Raises `VoidVote`."""
    if not (vote.by and request and vote.is_yes):
        return vote
    known = as_known_to(request, vote.by)
    is_renamed = known.id != vote.by.id
    if is_renamed and (shortfall := shortfall_of(vote.by, request, vote.time)):
        raise VoidVote(shortfall)
    return replace(vote, by=known)


def _has_tiers_of_its_own(verdict: Verdict) -> bool:
    move = verdict.move
    return move is not None and any(tier.id != move.id for tier in move.tiers)


def _answerers(verdict: Verdict) -> tuple[str, ...] | None:
    """The roles that could approve the move, whatever the answer. None if it names nobody."""
    assert verdict.move
    tiers, implied = verdict.move.tiers, verdict.at.program.implied_roles
    if not any(tier.roles or tier.approver_if for tier in tiers):
        return None
    roles = {role for tier in tiers if not tier.approver_if for role in tier.roles}
    return tuple(role for role in sorted(implied) if implied[role] & roles)


def _terms(request: Request | None) -> tuple[object, ...] | None:
    """What people are asked to agree to. A request keeps its id for as long as this stays."""
    return (request.args, request.rules, request.reasons) if request else None


def _subject(verdict: Verdict) -> tuple[str, str]:
    question = verdict.question
    return (question[0].id, question[1] or NO_KEY) if question else payloads.A_YES


def _identity(record: CallRecord, verdict: Verdict, request: Request | None) -> list[object]:
    """One call's part of a request's id: the same in every worker, and new for anything new."""
    before_the_edit = record.request_id if record.edit else None  # another edit may undo this one
    return [record.key, record.round, _subject(verdict), _terms(request), before_the_edit]
