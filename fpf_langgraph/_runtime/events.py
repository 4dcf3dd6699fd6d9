"""Tells what a commit does as events for the trail, which are written in that same commit."""

from collections.abc import Iterator, Sequence
from typing import Any

from fpf_core._seam import Person, Request, Result, Vote
from fpf_core._seam.sensitive import Masker
from fpf_core._seam.values import compact, cut, digest, parsed
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import Event
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.decisions import Approver, approver_of
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.payloads import iso_time, needed_by, subject_of
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.task import Task

MAX_VALUE_CHARS = 2000

_STAGES_TOLD = ("suspended", "withdrawn")


def complete_events(
    policy: Policy, task: Task, calls: Sequence[Call], before: Draft, draft: Draft
) -> None:
    """Follow the events that the work itself has noted with what the records' changes show."""
    events = [
        {"call": key, "tool": record.tool} | event
        for key, record in draft.records.items()
        if record is not before.records.get(key)
        for event in _changes(before.records.get(key), record, calls)
    ]
    if events or draft.events:
        context = {
            "time": policy.clock().isoformat(),
            "thread_id": task.thread_id,
            "agent": task.agent_name,
            "actor": draft.memory.actor,
            "map": policy.engine.map_sha256,
        }
        draft.events = [context | event for event in (*draft.events, *events)]
        if policy.program.sensitive:
            masker = Masker(policy.program.sensitive, draft.memory.vault)
            draft.events = masker.displayed(draft.events)


def conclusion(call: Call, result: Result | None = None) -> Event:
    """How a call ended. The event is named as its decision's status is."""
    assert call.outcome
    event = _about(call) | {"event": call.status, "outcome": call.outcome.kind.value}
    if call.outcome.reason:
        event["reason"] = call.outcome.reason
    if result:
        event["result"] = _value(call.verdict.at.shown(result.value))
    failed = call.status == "failed"
    return event | {"in_doubt": True} if result and result.in_doubt and failed else event


def vote_on(record: CallRecord, vote: Vote) -> Event:
    """A vote that counted. It is told as it is heard, since the next request may drop it."""
    about = {"call": record.key, "tool": record.tool, "request_id": record.request_id}
    return about | _vote(vote) | {"args": record.args}


def fact_for(call: Call, record: CallRecord, by: object, value: Any) -> Event:
    """The answer to a question, or the event that was awaited."""
    wanted = _wanted(record)
    shown = call.verdict.at.shown({wanted["id"]: value})  # the evidence may itself be sensitive
    return _about(call) | {
        "event": "answered",
        "request_id": record.request_id,
        "by": _person(by),
        "wanted": wanted,
        "value": _value(next(iter(shown.values()), None)),
    }


def void_answer(call: Call, request_id: str, by: object, problem: str | None) -> Event:
    return _about(call) | {
        "event": "void",
        "request_id": request_id,
        "by": _person(by),
        "reason": problem,
    }


def _changes(old: CallRecord | None, new: CallRecord, calls: Sequence[Call]) -> Iterator[Event]:
    asked = {"request_id": new.request_id}
    is_new_request = old is None or old.shown is None or old.request_id != new.request_id
    if new.status == "waiting" and is_new_request:
        terms = _terms(new.up_for_a_vote) if new.up_for_a_vote else {"wanted": _wanted(new)}
        yield {"event": "asked"} | asked | terms | _grounds(new, calls)
    elif new.status == "running" and (old is None or old.receipt is not new.receipt):
        covered = asked if new.request else {"grant": new.grant} if new.grant else {}
        yield {"event": "started"} | covered | _grounds(new, calls)
    elif new.status in _STAGES_TOLD and (old is None or old.status != new.status):
        yield {"event": new.status, "args": new.args} | asked


def expiry(call: Call, record: CallRecord) -> Event:
    assert record.request
    said = {"request_id": record.request_id, "votes": list(map(_vote, record.request.votes))}
    return _about(call) | {"event": "expired"} | said | _terms(record.request)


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


def _grounds(record: CallRecord, calls: Sequence[Call]) -> Event:
    """What a call was judged on. A record that was taken over from a spare has no verdict here."""
    call = next((call for call in calls if call.key == record.key), None)
    if call is None or not hasattr(call, "verdict"):
        return {"args": record.args}
    verdict, request = call.verdict, call.verdict.request
    evidence = {(evidence.id, key): record for evidence, key, record in verdict.relied_on}
    return _about(call) | {
        "reasons": [reason.message for reason in verdict.reasons_to_ask],
        "votes": [_vote(vote) for vote in request.votes] if request else [],
        "evidence": [
            {
                "id": name,
                "key": parsed(key),
                "learned": iso_time(held.time),
                "value": _value(verdict.at.displayed(held.value)),
            }
            for (name, key), held in evidence.items()
        ],
        "charges": [
            {"budget": c.cap.budget.budget_id, "key": parsed(c.key), "amount": str(c.amount)}
            for c in verdict.charges
        ],
    }


def _about(call: Call) -> Event:
    move, proposal = call.verdict.move, call.prepared.proposal
    # Arguments that did not parse may not be JSON at all.
    shown = call.prepared.shown
    args = cut(repr(shown), MAX_VALUE_CHARS) if proposal.objection else shown
    about = {"call": call.key, "call_id": call.id, "tool": proposal.tool}
    if call.is_lookup:
        return about | {"move": None, "args": args, "fetched": True}
    return about | {"move": move.id if move else None, "args": args}


def _vote(vote: Vote) -> Event:
    name = "edited" if vote.type == "edit" else "voted"
    said: Event = {
        "event": name,
        "vote": vote.type,
        "by": approver_of(vote.by),
        "time": iso_time(vote.time),
    }
    said |= {"remember": True} if vote.grant else {}
    return said | {"message": vote.message} if vote.message else said


def _value(value: Any) -> Any:
    """A long value is kept as its beginning, and a digest by which the whole can be recognised."""
    text = compact(value)
    if len(text) <= MAX_VALUE_CHARS:
        return value
    return {"begins": cut(text, MAX_VALUE_CHARS // 10), "sha256": digest(value)}
