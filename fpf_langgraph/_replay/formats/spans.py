"""Recognises what tracing tools export, and reads LangSmith's runs and Langfuse's observations."""

from collections.abc import Iterator
from typing import Any

from fpf_langgraph._replay.formats.opentelemetry import described, otlp_spans, read_span
from fpf_langgraph._replay.formats.traces import Span, kind_of
from fpf_langgraph._replay.formats.values import (
    Fields,
    decoded,
    fields_of,
    first_text,
    listed,
    nested,
    seconds,
)

_THREAD = ("thread_id", "session_id", "conversation_id")


def spans_in(value: Any) -> list[Span] | None:
    """Return the spans in a record, or None if it is not from a tracing tool."""
    fields = fields_of(value)
    keys = fields.keys()
    if keys & {"messages", "traj", "conversations", "role"}:
        return None
    if keys & {"resource_spans", "resource_logs", "batches"}:
        return list(otlp_spans(fields))
    if keys & {"attributes", "context.span_id"} or keys >= {"span_id", "trace_id"}:
        return [read_span(fields)]
    if keys & {"post", "patch"} and "type" not in keys:
        runs = [*listed(fields, "post"), *listed(fields, "patch")]
        return [span for run in runs for span in _langsmith(fields_of(run))]
    if _is_a_langsmith_run(fields):
        return list(_langsmith(fields))
    if keys & {"observations", "html_path"}:
        return list(_langfuse_trace(fields))
    if keys >= {"trace_id", "type", "start_time"}:
        return [_langfuse_observation(fields, first_text(fields, "trace_id"))]
    return _snapshot(fields) if "values" in keys else None


def _snapshot(state: Fields) -> list[Span] | None:
    """Read one state in a LangGraph thread's history, each of which repeats the one before."""
    checkpoint = nested(state, "checkpoint") or nested(state, "config", "configurable")
    thread, start = first_text(checkpoint, "thread_id"), seconds(state.get("created_at"))
    span = Span(trace=thread, thread=thread, start=start, output=state["values"])
    return [span] if thread else None


def _is_a_langsmith_run(fields: Fields) -> bool:
    """A run is posted as it starts. The patch that ends it may hold only its id and outputs."""
    keys = fields.keys()
    is_patch = keys & {"id", "run_id"} and keys & {"outputs", "end_time", "dotted_order"}
    is_another_kind = keys & {"type", "spans", "runs", "observations"}
    return "run_type" in keys or (not is_another_kind and bool("inputs" in keys or is_patch))


def _langsmith(run: Fields, parent: str = "") -> Iterator[Span]:
    run_id = first_text(run, "id", "run_id") or (parent and f"{parent}/{id(run)}")
    kind, inputs = kind_of(run.get("run_type")), run.get("inputs")
    if kind == "tool":  # older versions kept only the arguments' `str()`
        from_text = decoded(_sole(inputs, "input"))
        inputs = from_text if isinstance(from_text, dict) else inputs
    yield Span(
        id=run_id,
        parent=first_text(run, "parent_run_id") or parent,
        trace=first_text(run, "trace_id"),
        thread=first_text(nested(run, "extra", "metadata") or nested(run, "metadata"), *_THREAD),
        start=seconds(run.get("start_time")),
        kind=kind,
        name=first_text(run, "name"),
        input=inputs,
        output=_sole(run.get("outputs") or None, "output"),
        failed=bool(run.get("error")),
        error=first_text(run, "error").partition("\n")[0],
        call_id=first_text(nested(run, "extra"), "tool_call_id"),
    )
    for child in listed(run, "child_runs"):
        yield from _langsmith(fields_of(child), run_id)


def _langfuse_trace(export: Fields) -> Iterator[Span]:
    """The API gives a trace with its observations inside, and the download has them beside it."""
    trace = nested(export, "trace") or export
    trace_id = first_text(trace, "id")
    root = {**trace, "start_time": trace.get("timestamp"), "metadata": None}
    thread = first_text(fields_of(decoded(trace.get("metadata"))), "thread_id")
    yield Span(thread=thread).merged(_langfuse_observation(root, trace_id))
    for observation in listed(export, "observations"):
        if isinstance(observation, dict):  # a list of traces gives only their ids
            yield _langfuse_observation(fields_of(observation), trace_id)


def _langfuse_observation(observation: Fields, trace: str) -> Span:
    """One that came by OpenTelemetry keeps its attributes, which name a tool as no title does."""
    metadata = fields_of(decoded(observation.get("metadata")))
    attributes = decoded(metadata.get("attributes"))
    given = attributes if isinstance(attributes, dict) else {}
    own = Span(
        id=first_text(observation, "id"),
        parent=first_text(observation, "parent_observation_id"),
        trace=trace,
        thread=first_text(observation, "session_id") or first_text(metadata, "thread_id"),
        start=seconds(observation.get("start_time")),
        kind=kind_of(observation.get("type")),
        input=decoded(observation.get("input")),
        output=decoded(observation.get("output")),
        failed=observation.get("level") == "ERROR",
        error=first_text(observation, "status_message"),
    )
    return own.merged(described(given, first_text(observation, "name")))


def _sole(value: Any, key: str) -> Any:
    return value[key] if isinstance(value, dict) and list(value) == [key] else value
