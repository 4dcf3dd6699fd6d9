"""Each decision as an OpenTelemetry span.

The GenAI conventions have no operation for a guard, and allow one's own. `execute_tool` would count
each tool twice wherever LangChain is instrumented too, and would count refused calls as runs.
"""

from os import environ

from opentelemetry import trace
from opentelemetry.util.types import AttributeValue

from fpf_core._seam.values import compact, cut
from fpf_langgraph._runtime.decisions import Decision

_OPERATION = "run_guardrail"
_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_CAPTURING = ("true", "span_only", "span_and_event")

_tracer = trace.get_tracer("fpf_langgraph")


def record_span(decision: Decision) -> None:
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
