"""What a step does, as events for the audit trail. They are written in the step's own commit."""

from collections.abc import Container, Mapping
from typing import Any

from fpf_core._seam import Debt, Person, Request, Situation, Verdict, Vote
from fpf_core._seam.sensitive import Masker
from fpf_core._seam.values import compact, cut, digest, iso_time, parsed, plain
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import Event
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.decisions import Approver, approver_of
from fpf_langgraph._runtime.payloads import call_in, needed_by, subject_of
from fpf_langgraph._runtime.snapshot import Draft, Report, Snapshot

MAX_VALUE_CHARS = 2000


def in_context(snapshot: Snapshot, draft: Draft) -> list[Event]:
    """The draft's events, each with its time, thread, actor and map, and with no secret."""
    facts = snapshot.turn
    context = {
        "time": snapshot.now.isoformat(),
        "thread_id": facts.place.thread_id or None,
        "agent": facts.agent_name,
        "actor": draft.memory.actor,
        "map": facts.policy.sha256,
    }
    events = [context | event for event in draft.events]
    sensitive = facts.policy.program.sensitive
    return Masker(sensitive, draft.memory.vault).displayed(events) if sensitive else events


def asked(record: CallRecord, prepared: Prepared, verdict: Verdict) -> Event:
    terms = _terms(record.up_for_a_vote) if record.up_for_a_vote else {"wanted": _wanted(record)}
    named: Event = {"event": "asked", "request_id": record.request_id}
    named |= {"background": True} if record.is_in_review else {}
    return _about(record.key, prepared, verdict) | named | terms | _grounds(verdict)


def put_to_the_user(record: CallRecord, prepared: Prepared, verdict: Verdict) -> Event:
    sentence = verdict.confirmation and verdict.confirmation.sentence
    named = {"event": "unconfirmed", "confirmation": sentence}
    return _about(record.key, prepared, verdict) | named | _grounds(verdict)


def debts(name: str, owed: Mapping[str, Debt], *, apart_from: Container[str] = ()) -> list[Event]:
    """One event for each debt, by id, that is not among some others."""
    return [_debt(name, each) for debt_id, each in owed.items() if debt_id not in apart_from]


def _debt(name: str, owed: Debt) -> Event:
    """A commitment is `owed`, `met`, or `left_open` as a run ends."""
    about = {"debt": owed.id, "commitment": owed.commitment, "key": owed.key, "reason": owed.text}
    return {"event": name} | about


def started(record: CallRecord, call: Call, prepared: Prepared, verdict: Verdict) -> Event:
    event = _about(record.key, prepared, verdict, call) | {"event": "started"} | _grounds(verdict)
    event |= {"confirmed": True} if record.confirmed else {}
    if record.request:
        return event | {"request_id": record.request_id}
    return event | {"grant": record.grant} if record.grant else event


def conclusion(key: str, report: Report) -> Event:
    """How a call ended. The event is named as its decision's status is."""
    event = _about(key, report.prepared, report.verdict, report.call)
    event |= {"event": report.status, "outcome": report.outcome.kind.value}
    if report.outcome.reason:
        event["reason"] = report.outcome.reason
    if report.result:
        event["result"] = abridged(report.verdict.at.shown(report.result.value))
    if report.record and report.record.error and report.status in ("failed", "unknown"):
        event["error"] = report.record.error
    is_in_doubt = report.status == "failed" and report.result and report.result.in_doubt
    return event | {"in_doubt": True} if is_in_doubt else event


def change_of(record: CallRecord, name: str) -> Event:
    """Something that has happened to a call with no verdict on it, as that it was withdrawn."""
    about = {"call": record.key, "tool": record.tool, "args": record.args}
    return about | {"event": name, "request_id": record.request_id}


def vote_on(record: CallRecord, vote: Vote) -> Event:
    """A vote that counted. It is told as it is applied, since the next request may drop it."""
    return change_of(record, "voted") | _vote(vote)


def fact_for(record: CallRecord, call: Call, by: object, value: Any, at: Situation) -> Event:
    """The answer to a question, or the event that was awaited."""
    wanted = _wanted(record)
    shown = at.shown({wanted["id"]: plain(value)})  # the evidence may itself be sensitive
    given = {"wanted": wanted, "value": abridged(next(iter(shown.values()), None))}
    return _answer(record, call, "answered", by) | given


def void(record: CallRecord, call: Call, request_id: str, by: object, problem: str) -> Event:
    return _answer(record, call, "void", by) | {"request_id": request_id, "reason": problem}


def expiry(record: CallRecord, prepared: Prepared, verdict: Verdict) -> Event:
    assert record.request
    said = {"request_id": record.request_id, "votes": list(map(_vote, record.request.votes))}
    event = _about(record.key, prepared, verdict) | {"event": "expired"}
    return event | said | _terms(record.request)


def _answer(record: CallRecord, call: Call, name: str, by: object) -> Event:
    move = call_in(record.shown)["move"] if record.shown else record.request and record.request.move
    return change_of(record, name) | {"call_id": call.id, "move": move, "by": _person(by)}


def _person(by: object) -> Approver | None:
    return approver_of(by if isinstance(by, Person) else None)


def _wanted(record: CallRecord) -> Event:
    """The evidence that a question asks for."""
    assert record.shown
    evidence_id, key = subject_of(record.shown)
    return {"id": evidence_id, "key": parsed(key)}


def _terms(request: Request) -> Event:
    """What a request still wants, and by when."""
    return {"needed": needed_by(request), "deadline": iso_time(request.expires_at)}


def _grounds(verdict: Verdict) -> Event:
    """What a call was judged on."""
    evidence = {(evidence.id, key): record for evidence, key, record in verdict.relied_on}
    return {
        "reasons": [reason.message for reason in verdict.reasons_to_ask],
        **verdict.citations,
        "votes": [_vote(vote) for vote in verdict.request.votes] if verdict.request else [],
        "evidence": [
            {
                "id": name,
                "key": parsed(key),
                "learned": iso_time(held.time),
                "value": abridged(verdict.at.displayed(held.value)),
            }
            for (name, key), held in evidence.items()
        ],
        "charges": [
            {"budget": c.cap.budget.budget_id, "key": parsed(c.key), "amount": str(c.amount)}
            for c in verdict.charges
        ],
    }


def _about(key: str, prepared: Prepared, verdict: Verdict, call: Call | None = None) -> Event:
    proposal, args = prepared.proposal, prepared.shown
    if proposal.objection:  # arguments that did not parse may not be JSON at all
        args = cut(repr(args), MAX_VALUE_CHARS)
    elif not (verdict.move and verdict.is_open):  # only a move's have a limit on their size
        args = abridged(args)
    about = {"call": key, "call_id": proposal.id, "tool": proposal.tool, "args": args}
    if call and call.lookup:
        return about | {"move": None, "fetched": True}
    return about | {"move": verdict.move.id if verdict.move else None}


def _vote(vote: Vote) -> Event:
    said: Event = {
        "event": "edited" if vote.type == "edit" else "voted",
        "vote": vote.type,
        "by": approver_of(vote.by),
        "time": iso_time(vote.time),
    }
    said |= {"remember": True} if vote.grant else {}
    return said | {"message": vote.message} if vote.message else said


def abridged(value: Any) -> Any:
    """A long value is kept as its beginning, and a digest by which the whole can be recognised."""
    text = compact(value)
    if len(text) <= MAX_VALUE_CHARS:
        return value
    return {"begins": cut(text, MAX_VALUE_CHARS // 10), "sha256": digest(value)}
