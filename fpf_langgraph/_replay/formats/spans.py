"""The steps that LangSmith, Langfuse and OpenTelemetry record, in one shape."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from fpf_langgraph._replay.formats.fields import (
    Fields,
    fields_of,
    first,
    first_text,
    listed,
    nested,
)
from fpf_langgraph._replay.formats.literals import data_in

Kind = Literal["model", "tool", "other"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "generation", "chat", "generate_content", "text_completion"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
}
_FOREIGN_KINDS = (".span.kind", ".observation.type")
_THREAD = ("thread_id", "session_id", "conversation_id")


class Span(NamedTuple):
    """`thread` joins the traces of one conversation. `input` is None if it was not recorded."""

    id: str
    parent: str
    trace: str
    thread: str
    start: float
    kind: Kind
    name: str
    input: Any
    output: Any
    failed: bool = False
    call_id: str = ""
    is_foreign_tool: bool = False  # by a convention that is not read here, such as OpenInference


def spans_in(value: Any) -> list[Span] | None:
    """None if the value is not from a tracing tool."""
    fields = fields_of(value)
    keys = fields.keys()
    if keys & {"messages", "traj", "role"}:
        return None
    if keys & {"resource_spans", "resource_logs", "batches"}:
        return list(_otlp(fields))
    if "attributes" in keys:
        return [_opentelemetry(fields)]
    if "run_type" in keys or ("inputs" in keys and "type" not in keys):
        return list(_langsmith(fields))
    if keys & {"observations", "html_path"}:
        return list(_langfuse_trace(fields))
    if keys >= {"trace_id", "type", "start_time"}:
        return [_langfuse_observation(fields, first_text(fields, "trace_id"))]
    return _snapshot(fields) if "values" in keys else None


def _snapshot(state: Fields) -> list[Span] | None:
    """One state in a LangGraph thread's history, each of which repeats the one before."""
    checkpoint = nested(state, "checkpoint") or nested(state, "config", "configurable")
    thread, start = first_text(checkpoint, "thread_id"), _seconds(state.get("created_at"))
    span = Span("", "", thread, thread, start, "other", "", None, state["values"])
    return [span] if thread else None


def _langsmith(run: Fields, parent: str = "") -> Iterator[Span]:
    run_id = first_text(run, "id", "run_id") or (parent and f"{parent}/{id(run)}")
    kind = _kind(run.get("run_type"))
    inputs, outputs = run.get("inputs"), run.get("outputs")
    if kind == "tool":
        outputs = _sole(outputs, "output")
        as_text = _sole(inputs, "input")  # older versions kept only the arguments' `str()`
        inputs = _decoded(as_text) if isinstance(_decoded(as_text), dict) else inputs
    yield Span(
        id=run_id,
        parent=first_text(run, "parent_run_id") or parent,
        trace=first_text(run, "trace_id"),
        thread=first_text(nested(run, "extra", "metadata") or nested(run, "metadata"), *_THREAD),
        start=_seconds(run.get("start_time")),
        kind=kind,
        name=first_text(run, "name"),
        input=inputs,
        output=outputs,
        failed=bool(run.get("error")),
        call_id=first_text(nested(run, "extra"), "tool_call_id"),
    )
    for child in listed(run, "child_runs"):
        yield from _langsmith(fields_of(child), run_id)


def _langfuse_trace(export: Fields) -> Iterator[Span]:
    """The API gives a trace with its observations inside, and the download has them beside it."""
    trace = nested(export, "trace") or export
    trace_id = first_text(trace, "id")
    yield _langfuse_observation({"start_time": trace.get("timestamp"), **trace}, trace_id)
    for observation in listed(export, "observations"):
        if isinstance(observation, dict):  # a list of traces gives only their ids
            yield _langfuse_observation(fields_of(observation), trace_id)


def _langfuse_observation(observation: Fields, trace: str) -> Span:
    metadata = fields_of(_decoded(observation.get("metadata")))
    return Span(
        id=first_text(observation, "id"),
        parent=first_text(observation, "parent_observation_id"),
        trace=trace,
        thread=first_text(observation, "session_id") or first_text(metadata, "thread_id"),
        start=_seconds(observation.get("start_time")),
        kind=_kind(observation.get("type")),
        name=first_text(observation, "name").removeprefix("execute_tool "),
        input=_decoded(observation.get("input")),
        output=_decoded(observation.get("output")),
        failed=observation.get("level") == "ERROR",
    )


def _otlp(export: Fields) -> Iterator[Span]:
    """Messages are on spans or on log records, as the application was set up."""
    for key in ("resource_spans", "batches", "resource_logs"):
        for resource in map(fields_of, listed(export, key)):
            scopes = listed(resource, "scope_spans") + listed(resource, "scope_logs")
            for scope in map(fields_of, scopes):
                for span in listed(scope, "spans") + listed(scope, "log_records"):
                    yield _opentelemetry(fields_of(span))


def _opentelemetry(span: Fields) -> Span:
    given = _attributes(span.get("attributes"))
    for event in listed(span, "events"):
        given |= _attributes(fields_of(event).get("attributes"))
    ids = nested(span, "context") or span
    kind = _kind(given.get("gen_ai.operation.name", "chat" if "time_unix_nano" in span else ""))
    sent, received = "gen_ai.input.messages", "gen_ai.output.messages"
    if kind == "tool":
        sent, received = "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"
    status = first(nested(span, "status"), "code", "status_code")
    foreign_kinds = [_kind(given[key]) for key in given if key.endswith(_FOREIGN_KINDS)]
    return Span(
        id=first_text(ids, "span_id"),
        parent=first_text(span, "parent_span_id", "parent_id"),
        trace=first_text(ids, "trace_id"),
        thread=first_text(given, "gen_ai.conversation.id"),
        start=_seconds(first(span, "start_time_unix_nano", "time_unix_nano", "start_time")),
        kind=kind,
        name=first_text(given, "gen_ai.tool.name"),
        input=_decoded(given.get(sent)),
        output=_decoded(given.get(received)),
        failed="error.type" in given or status in (2, "ERROR", "STATUS_CODE_ERROR"),
        call_id=first_text(given, "gen_ai.tool.call.id"),
        is_foreign_tool=kind != "tool" and "tool" in foreign_kinds,
    )


def _attributes(given: Any) -> dict[str, Any]:
    if not isinstance(given, list):
        return dict(given) if isinstance(given, dict) else {}
    pairs = map(fields_of, given)
    return {first_text(pair, "key"): _otlp_value(fields_of(pair.get("value"))) for pair in pairs}


def _otlp_value(value: Fields) -> Any:
    if "kvlist_value" in value:
        return _attributes(listed(nested(value, "kvlist_value"), "values"))
    if "array_value" in value:
        items = listed(nested(value, "array_value"), "values")
        return [_otlp_value(fields_of(item)) for item in items]
    if "int_value" in value:  # which is written as text
        return _decoded(value["int_value"])
    return next(iter(value.values()), None)


def _kind(word: Any) -> Kind:
    return _KINDS.get(str(word).lower(), "other")


def _sole(value: Any, key: str) -> Any:
    return value[key] if isinstance(value, dict) and list(value) == [key] else value


def _decoded(value: Any) -> Any:
    """Tracing tools keep data as text, and Langfuse's download encodes that text again."""
    for _ in range(2):
        value = data_in(value) if isinstance(value, str) else value
    return value


def _seconds(time: Any) -> float:
    """From ISO 8601, or nanoseconds. Spans with no time keep the order of the file."""
    try:
        if str(time).isdigit():
            return int(time) / 1e9
        moment = datetime.fromisoformat(str(time))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return 0
