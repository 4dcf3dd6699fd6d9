"""Tells the stream, the tracers and the host's callback about each decision."""

import logging
from datetime import datetime
from os import environ
from typing import Any, Protocol

from opentelemetry import trace
from opentelemetry.util.types import AttributeValue

from fpf_core import Outcome, OutcomeKind
from fpf_core._seam import Request
from fpf_core._seam.values import compact, cut, plain
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime import payloads
from fpf_langgraph._runtime.decisions import (
    DECISION_FORMAT,
    Decision,
    Status,
    approver_of,
    facts_of_the_call,
    votes_on,
)
from fpf_langgraph._runtime.io import IO, call_the_host
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.snapshot import Draft, Report, TurnFacts
from fpf_langgraph._runtime.state import Json

logger = logging.getLogger("fpf_langgraph")

# OpenTelemetry's GenAI conventions have no operation for a guard, and allow one's own.
# `execute_tool` would count each tool twice wherever LangChain is instrumented too.
_OPERATION = "run_guardrail"
_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_CAPTURING = ("true", "span_only", "span_and_event")
_MOVED_ON = "the conversation moved on before anyone answered"
_tracer = trace.get_tracer("fpf_langgraph")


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
    about, kind = payloads.call_in(record.shown), record.shown["fpf"]["kind"]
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
