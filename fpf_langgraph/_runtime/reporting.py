"""Reports what a step has done, twice over.

*Events* go to the audit trail in the step's own commit, so they are never lost or ahead of it. Once
that is written, a *decision* on each call goes to the stream, the tracers and the host's callback.
"""

import logging
from collections.abc import Container, Mapping
from datetime import datetime
from os import environ
from typing import Any, Protocol

from opentelemetry import trace
from opentelemetry.util.types import AttributeValue

from fpf_core import Outcome, OutcomeKind
from fpf_core._seam import Debt, Person, Request, Situation, Verdict, Vote
from fpf_core._seam.sensitive import Masker
from fpf_core._seam.values import compact, cut, digest, iso_time, parsed, plain
from fpf_langgraph._ledger.records import CallRecord, Event
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.decisions import (
    DECISION_FORMAT,
    Approver,
    Decision,
    Status,
    approver_of,
    facts_of_the_call,
    votes_on,
)
from fpf_langgraph._runtime.io import IO, call_the_host
from fpf_langgraph._runtime.payloads import call_in, needed_by, subject_of
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.snapshot import Draft, Report, Snapshot, TurnFacts
from fpf_langgraph._runtime.state import Json

MAX_VALUE_CHARS = 2000  # of a value in an event

logger = logging.getLogger("fpf_langgraph")

# OpenTelemetry's GenAI conventions have no operation for a guard, and allow one's own.
# `execute_tool` would count each tool twice wherever LangChain is instrumented too.
_OPERATION = "run_guardrail"
_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_CAPTURING = ("true", "span_only", "span_and_event")
_MOVED_ON = "the conversation moved on before anyone answered"
_tracer = trace.get_tracer("fpf_langgraph")


# Decisions.


class Audience(Protocol):
    """The framework's ways to show a decision."""

    io: IO

    def emit(self, decision: Decision) -> None:
        """Put it on the run's stream."""

    async def trace(self, decision: Decision) -> None:
        """Show it in the framework's own tracing."""


async def report_step(audience: Audience, facts: TurnFacts, draft: Draft) -> None:
    """Report what a committed step has decided about calls that it has not ended."""
    view = draft.progress.view
    for record in draft.withdrawn:
        await _send(audience, facts, _about_withdrawn(facts, draft, record), view)
    for each in draft.reports:
        await report(audience, facts, each, view)


async def report(audience: Audience, facts: TurnFacts, about: Report, view: Json | None) -> None:
    """Report one decision. `view` is what its turn was judged on."""
    if about.is_reported:
        return
    call, verdict, record, outcome = about.call, about.verdict, about.record, about.outcome
    decision = _decision(facts, outcome, about.status, verdict.at.now)
    decision["step"], decision["actor"] = verdict.at.step, verdict.at.memory.actor
    decision["call_id"], decision["tool"] = call.id, about.prepared.proposal.tool
    decision["args"] = _showable(about.prepared.shown)
    if record and record.deferred:
        decision["call_id"] = record.deferred.call_id
    if record and record.is_in_review:
        decision["background"] = True
    if verdict.confirmation and about.status == "asked":
        decision["confirmation"] = verdict.confirmation.sentence
    if call.lookup:
        decision["fetched"] = True
    if outcome.lookups:
        decision["lookups"] = [dict(lookup) for lookup in outcome.lookups]
    request = (record and record.request) or verdict.request
    _add_votes(decision, request)
    if record and (request or about.status == "asked"):
        decision["request_id"] = record.request_id
    grant = verdict.grant or (record and record.grant)
    if grant:
        decision["grant"] = grant
    if record and record.approver and not request and about.status in ("replayed", "unknown"):
        decision["approver"] = {"id": record.approver, "roles": []}
    if about.void:
        decision["request_id"], by, decision["reason"] = about.void
        decision["approver"] = approver_of(by)
    if view and "facts" in view:
        own = facts_of_the_call(view["facts"], verdict.at, call.position, about.result)
        view = view | {"facts": own}
    await _send(audience, facts, decision, view)


def _about_withdrawn(facts: TurnFacts, draft: Draft, record: CallRecord) -> Decision:
    """An earlier turn's request, of which only the record is left."""
    assert record.shown
    about, kind = call_in(record.shown), record.shown["fpf"]["kind"]
    outcome = Outcome(
        OutcomeKind.ESCALATE if kind == "authorize" else OutcomeKind(kind),
        "the agent withdrew it" if record.is_in_review else _MOVED_ON,
        about["move"],
    )
    decision = _decision(facts, outcome, "withdrawn", facts.policy.clock())
    decision["step"], decision["actor"] = draft.memory.step - 1, record.shown["fpf"]["actor"]
    decision["call_id"], decision["request_id"] = about["call_id"], record.request_id
    decision["tool"], decision["args"] = record.tool, record.args
    _add_votes(decision, record.request)
    return decision


def for_a_stream(policy: Policy, about: Any) -> Any:
    """A decision or an outcome without what its checks read, if some of that may be withheld."""
    if not (policy.program.withholding and about.get("blockers")):
        return about
    blockers = [{n: v for n, v in each.items() if n != "values"} for each in about["blockers"]]
    return about | {"blockers": blockers}


async def _send(audience: Audience, facts: TurnFacts, decision: Decision, view: Any) -> None:
    audience.emit(for_a_stream(facts.policy, decision))
    try:
        _record_span(decision)
        await audience.trace(decision)
    except Exception:
        logger.exception("A decision could not be traced")
    callback = facts.policy.on_decision
    if callback is None:
        return
    try:
        whole: Any = decision | (view or {"slice": {}, "evidence": []})
        await call_the_host(audience.io, callback, whole)
    except Exception:  # a tool may have run already, and raising would lose its result
        logger.exception("on_decision failed")


def _decision(facts: TurnFacts, outcome: Outcome, status: Status, time: datetime) -> Decision:
    return Decision(
        type="fpf.decision",
        format=DECISION_FORMAT,
        time=time.isoformat(),
        mode=facts.policy.mode,
        map=facts.policy.sha256,
        thread_id=facts.place.thread_id or None,
        agent=facts.agent_name,
        step=0,
        call_id="",
        tool="",
        args=None,
        move=outcome.move,
        outcome=outcome.kind.value,
        legal=outcome.legal,
        reason=outcome.reason,
        blockers=outcome.to_dict()["blockers"] if outcome.blockers else [],
        warnings=outcome.warnings,
        alternatives=outcome.alternatives,
        status=status,
        actor=None,
        approver=None,
        request_id=None,
    )


def _add_votes(decision: Decision, request: Request | None) -> None:
    if request and request.votes:
        decision["approver"] = approver_of(request.votes[-1].by)
        decision["votes"] = votes_on(request)


def _showable(args: Any) -> Any:
    try:
        return plain(args)
    except ValueError:
        return None


def _record_span(decision: Decision) -> None:
    span = _tracer.start_span(_OPERATION)
    if span.is_recording():
        span.update_name(f"{_OPERATION} {cut(decision['tool'])}")
        span.set_attributes(_attributes(decision))
    span.end()


def _attributes(decision: Decision) -> dict[str, AttributeValue]:
    approver = decision["approver"]
    attributes: dict[str, AttributeValue | None] = {
        "gen_ai.operation.name": _OPERATION,
        "gen_ai.tool.name": decision["tool"],
        "gen_ai.tool.call.id": decision["call_id"],
        "gen_ai.conversation.id": decision["thread_id"],
        "gen_ai.agent.name": decision.get("agent"),
        "fpf.status": decision["status"],
        "fpf.outcome": decision["outcome"],
        "fpf.move": decision["move"],
        "fpf.rules": list(dict.fromkeys(blocker["rule"] for blocker in decision["blockers"])),
        "fpf.mode": decision["mode"],
        "fpf.map": decision["map"],
        "fpf.actor": decision["actor"],
        "fpf.approver": approver["id"] if approver else None,
        "fpf.request_id": decision["request_id"],
        "fpf.fetched": decision.get("fetched"),
    }
    # The conventions leave content out unless it is asked for, and a reason quotes arguments.
    if environ.get(_CAPTURE, "").lower() in _CAPTURING:
        attributes["gen_ai.tool.call.arguments"] = compact(decision["args"])
        attributes["fpf.reason"] = decision["reason"]
    return {name: value for name, value in attributes.items() if value}


# Events.


def events_in_context(snapshot: Snapshot, draft: Draft) -> list[Event]:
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


def request_event(record: CallRecord, prepared: Prepared, verdict: Verdict) -> Event:
    terms = _terms(record.up_for_a_vote) if record.up_for_a_vote else {"wanted": _wanted(record)}
    named: Event = {"event": "asked", "request_id": record.request_id}
    named |= {"background": True} if record.is_in_review else {}
    return _about(record.key, prepared, verdict) | named | terms | _grounds(verdict)


def confirmation_event(record: CallRecord, prepared: Prepared, verdict: Verdict) -> Event:
    sentence = verdict.confirmation and verdict.confirmation.sentence
    named = {"event": "unconfirmed", "confirmation": sentence}
    return _about(record.key, prepared, verdict) | named | _grounds(verdict)


def debt_events(
    name: str, owed: Mapping[str, Debt], *, apart_from: Container[str] = ()
) -> list[Event]:
    """One event for each debt, by id, that is not among some others."""
    return [_debt(name, each) for debt_id, each in owed.items() if debt_id not in apart_from]


def _debt(name: str, owed: Debt) -> Event:
    """A commitment is `owed`, `met`, or `left_open` as a run ends."""
    about = {"debt": owed.id, "commitment": owed.commitment, "key": owed.key, "reason": owed.text}
    return {"event": name} | about


def start_event(record: CallRecord, call: Call, prepared: Prepared, verdict: Verdict) -> Event:
    event = _about(record.key, prepared, verdict, call) | {"event": "started"} | _grounds(verdict)
    event |= {"confirmed": True} if record.confirmed else {}
    if record.request:
        return event | {"request_id": record.request_id}
    return event | {"grant": record.grant} if record.grant else event


def end_event(key: str, report: Report) -> Event:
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


def call_event(record: CallRecord, name: str) -> Event:
    """Something that has happened to a call with no verdict on it, as that it was withdrawn."""
    about = {"call": record.key, "tool": record.tool, "args": record.args}
    return about | {"event": name, "request_id": record.request_id}


def vote_event(record: CallRecord, vote: Vote) -> Event:
    """A vote that counted. It is told as it is applied, since the next request may drop it."""
    return call_event(record, "voted") | _vote(vote)


def answer_event(record: CallRecord, call: Call, by: object, value: Any, at: Situation) -> Event:
    """The answer to a question, or the event that was awaited."""
    wanted = _wanted(record)
    shown = at.shown({wanted["id"]: plain(value)})  # the evidence may itself be sensitive
    given = {"wanted": wanted, "value": abridged(next(iter(shown.values()), None))}
    return _answer(record, call, "answered", by) | given


def void_event(record: CallRecord, call: Call, request_id: str, by: object, problem: str) -> Event:
    return _answer(record, call, "void", by) | {"request_id": request_id, "reason": problem}


def expiry_event(record: CallRecord, prepared: Prepared, verdict: Verdict) -> Event:
    assert record.request
    said = {"request_id": record.request_id, "votes": list(map(_vote, record.request.votes))}
    event = _about(record.key, prepared, verdict) | {"event": "expired"}
    return event | said | _terms(record.request)


def _answer(record: CallRecord, call: Call, name: str, by: object) -> Event:
    move = call_in(record.shown)["move"] if record.shown else record.request and record.request.move
    return call_event(record, name) | {"call_id": call.id, "move": move, "by": _person(by)}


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
