"""Each decision is an OpenTelemetry span, and a run in LangChain's tracing."""

import asyncio
import json

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from fpf_langgraph._runtime import reporting
from tests.plugin.harness import DELETE, PREVIEW, TABLES

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@pytest.fixture
def exporter(monkeypatch):
    """The global provider can be set only once in a process, so this stands in for it."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(reporting, "_tracer", provider.get_tracer("fpf_langgraph"))
    monkeypatch.delenv(CAPTURE, raising=False)
    return exporter


def runs_under(run):
    for child in run.child_runs:
        yield run, child
        yield from runs_under(child)


def test_each_decision_is_a_span_under_the_hosts_own(agent, exporter):
    agent.build(actor="ann", approver="bob")
    with reporting._tracer.start_as_current_span("request") as request:
        agent.say(DELETE, PREVIEW, DELETE)
        agent.invoke(agent.ask.approve())
    *ours, _ = exporter.get_finished_spans()
    assert [(span.name, span.attributes["fpf.status"]) for span in ours] == [
        ("run_guardrail delete", "refused"),
        ("run_guardrail preview", "ran"),
        ("run_guardrail delete", "asked"),
        ("run_guardrail delete", "ran"),
    ]
    assert {span.parent.span_id for span in ours} == {request.context.span_id}
    refusal = next(iter(agent.log))
    assert dict(ours[0].attributes) == {
        "gen_ai.operation.name": "run_guardrail",
        "gen_ai.tool.name": "delete",
        "gen_ai.tool.call.id": refusal["call_id"],
        "gen_ai.conversation.id": "t",
        "fpf.status": "refused",
        "fpf.outcome": "collect_evidence",
        "fpf.move": "delete",
        "fpf.rules": ("seen",),
        "fpf.mode": "enforce",
        "fpf.map": refusal["map"],
        "fpf.actor": "ann",
    }
    assert ours[-1].attributes["fpf.approver"] == "bob"


def test_a_span_has_content_only_if_asked_and_never_a_secret(node, exporter, monkeypatch):
    monkeypatch.setenv(CAPTURE, "SPAN_ONLY")
    node.build(TABLES.replace("fpf: 1", "fpf: 2\nsensitive: {table: mask}")).say(DELETE)
    (span,) = exporter.get_finished_spans()
    arguments = json.loads(span.attributes["gen_ai.tool.call.arguments"])
    assert arguments == {"table": "**********", "limit": 10}
    assert "seen" in span.attributes["fpf.reason"]
    assert "logs" not in span.to_json()


def test_each_decision_is_a_run_under_its_node(agent):
    collector = RunCollectorCallbackHandler()
    agent.config["callbacks"] = [collector]
    agent.build().say(DELETE, PREVIEW, DELETE)
    pairs = [pair for root in collector.traced_runs for pair in runs_under(root)]
    ours = [(parent, run) for parent, run in pairs if "fpf.decision" in run.tags]
    assert [(parent.name, run.name) for parent, run in ours] == [
        ("tools", "guard: delete refused"),
        ("tools", "guard: preview ran"),
        ("tools", "guard: delete asked"),
    ]
    _, refusal = ours[0]
    assert refusal.inputs == {"tool": "delete", "args": {"table": "logs", "limit": 10}}
    assert refusal.outputs["reason"] == next(iter(agent.log))["reason"]
    assert "fpf.refused" in refusal.tags


def test_a_stream_of_events_gets_no_runs_of_the_guards(node):
    async def names():
        events = node.graph.astream_events({"messages": ["go"]}, node.config)
        return {event["name"] async for event in events}

    node.build().model.script[:] = [DELETE, "done"]
    seen = asyncio.run(names())
    assert "tools" in seen
    assert [name for name in seen if name.startswith("guard:")] == []


def test_a_tracer_that_fails_loses_no_result(agent, caplog):
    class Broken(BaseCallbackHandler):
        raise_error = True

        def on_chain_start(self, serialized, inputs, *, name="", **more):
            if name.startswith("guard:"):
                raise OSError("the collector is down")

    agent.config["callbacks"] = [Broken()]
    agent.build().say(PREVIEW)
    assert agent.answers == ['{"rows": 100}']
    assert "could not be traced" in caplog.text
