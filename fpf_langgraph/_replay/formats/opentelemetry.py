"""Reads what an OpenTelemetry span's attributes and events say of a model's or a tool's call.

Each instrumentation has its own names for the same few things. The tables list those of the GenAI
conventions (today's and the older ones), OpenInference, OpenLLMetry, Langfuse and Vercel's AI SDK.
"""

import re
from collections.abc import Iterator
from typing import Any

from fpf_langgraph._replay.formats.traces import Kind, Span, kind_of
from fpf_langgraph._replay.formats.values import (
    Fields,
    decoded,
    fields_of,
    first,
    first_text,
    listed,
    nested,
    seconds,
)

_KIND = (
    *("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind"),
    *("llm.request.type", "langfuse.observation.type"),
)
_THREAD = ("gen_ai.conversation.id", "session.id")
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments"),
    *("ai.toolCall.args", "ai.toolCall.input"),
)
_RESULT = ("gen_ai.tool.call.result", "tool_response", "ai.toolCall.result", "ai.toolCall.output")
_SENT = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
_RECEIVED = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
# Any kind of span may have these.
_INPUT = ("input.value", "traceloop.entity.input", "langfuse.observation.input")
_OUTPUT = ("output.value", "traceloop.entity.output", "langfuse.observation.output")

_MESSAGE_EVENT = re.compile(r"gen_ai\.(?:(system|user|assistant|tool)\.message|choice)")
_ABOUT_A_CALL = re.compile(r"(tool|function)[._]?(calls?|name)$", re.IGNORECASE)


def otlp_spans(export: Fields) -> Iterator[Span]:
    """Read an OTLP export. Messages are on spans or on log records, as the app was set up."""
    for resource in _all(export, "resource_spans", "batches", "resource_logs"):
        scopes = ("scope_spans", "scope_logs")
        libraries = ("instrumentation_library_spans", "instrumentation_library_logs")
        for scope in _all(resource, *scopes, *libraries):
            yield from map(read_span, _all(scope, "spans", "log_records", "logs"))


def _all(fields: Fields, *keys: str) -> list[Fields]:
    return [fields_of(item) for key in keys for item in listed(fields, key)]


def read_span(span: Fields) -> Span:
    """Read one span or log record, as OTLP, an SDK's console exporter or Phoenix writes it."""
    given = _attributes(_at(span, "attributes"))
    events = [
        (first_text(e, "name"), _attributes(e.get("attributes"))) for e in _all(span, "events")
    ]
    for name, attributes in events:
        given |= {} if _MESSAGE_EVENT.fullmatch(name) else attributes
    event_name = first_text(span, "event_name") or _text(given, "event.name")
    is_one_message = bool(_MESSAGE_EVENT.fullmatch(event_name))
    if is_one_message:
        events = [(event_name, _body(span.get("body")) or given)]
    if "span_kind" in span:  # Phoenix moves it out of the attributes
        given.setdefault("openinference.span.kind", span["span_kind"])
    read = described(given, first_text(span, "name"))
    sent, received = _messages_among(events)
    if read.kind != "tool" and (sent or received):
        read = read._replace(input=read.input or sent, output=read.output or received)
    status = first(nested(span, "status"), "code", "status_code") or span.get("status_code")
    times = ("start_time_unix_nano", "time_unix_nano", "observed_time_unix_nano", "start_time")
    return read._replace(
        id=_text(span, "context.span_id", "span_id"),
        parent=first_text(span, "parent_span_id", "parent_id"),
        trace=_text(span, "context.trace_id", "trace_id"),
        start=seconds(first(span, *times, "timestamp", "observed_timestamp")),
        kind="model" if is_one_message else read.kind,
        failed=read.failed or status in (2, "ERROR", "STATUS_CODE_ERROR"),
        is_fragment=is_one_message,
    )


def described(given: Fields, title: str) -> Span:
    """Return a span with all that its attributes say. Its place and time are left to the caller."""
    kind = _kind(given)
    span = Span(
        thread=_text(given, *_THREAD),
        kind=kind,
        name=_text(given, *_TOOL) or _text(given, "traceloop.entity.name") or title,
        input=decoded(_any(given, *_ARGUMENTS, *_INPUT)),
        output=decoded(_any(given, *_RESULT, *_OUTPUT)),
        failed=bool(_text(given, "error.type")),
        error=_text(given, "exception.type", "error.type"),
        call_id=_text(given, *_CALL_ID),
        may_be_a_call=kind == "other" and _mentions_a_call(given),
    )
    if kind == "tool":
        return span._replace(input=_arguments(span.input), output=_result(span.output))
    sent, received = _messages(given, _SENT, "user"), _messages(given, _RECEIVED, "assistant")
    system = _at(given, "gen_ai.system_instructions")
    prompt = [{"role": "system", "content": decoded(system)}] if system and sent else []
    return span._replace(input=[*prompt, *sent] or span.input, output=received or span.output)


def _kind(given: Fields) -> Kind:
    stated = [kind_of(word) for key in _KIND if (word := _at(given, key))]
    if stated:
        return next((kind for kind in stated if kind != "other"), "other")
    if _any(given, *_TOOL):
        return "tool"
    return "model" if _any(given, *_SENT, *_RECEIVED) else "other"


def _mentions_a_call(given: Fields) -> bool:
    """Whether a span of no known convention seems to be about a tool call."""
    return not _any(given, *_KIND) and any(
        (value and _ABOUT_A_CALL.search(key))
        or (key.lower().endswith(("kind", "type")) and kind_of(decoded(value)) == "tool")
        for key, value in given.items()
    )


def _arguments(recorded: Any) -> Any:
    """Take a tool's arguments out of what OpenLLMetry records around them."""
    match recorded:
        case {"input_str": text}:
            return recorded.get("inputs") or decoded(text)
        case {"args": [], "kwargs": dict(named)}:
            return named
    return recorded


def _result(recorded: Any) -> Any:
    is_wrapped = isinstance(recorded, dict) and recorded.keys() == {"output", "kwargs"}
    return recorded["output"] if is_wrapped else recorded


def _messages(given: Fields, keys: tuple[str, ...], role: str) -> list[Any]:
    """Return the messages under the first of `keys`. Those spread over attributes are rebuilt."""
    items = _items(_any(given, *keys))
    is_whole = _any(given, *keys[1:]) is None or isinstance(_any(given, *keys), str)
    return items if is_whole else [_rebuilt(_at(item, "message") or item, role) for item in items]


def _rebuilt(message: Any, role: str) -> Fields:
    calls = [_at(call, "tool_call") or call for call in _items(_at(message, "tool_calls"))]
    if _any(message, "function_call_name", "function_call.name"):
        calls.append(message)
    names = ("function.name", "function_call_name", "function_call.name", "name")
    arguments = ("function.arguments", "function_call_arguments_json", "function_call.arguments")
    texts = [_text(part, "message_content.text") for part in _items(_at(message, "contents"))]
    answers = _at(message, "tool_call_id")
    return {
        "role": "tool" if answers else _at(message, "role") or role,
        "content": _at(message, "content") or "".join(texts),
        "name": _at(message, "name"),
        "tool_call_id": answers,
        "tool_calls": [
            {"id": _at(c, "id"), "name": _any(c, *names), "args": _any(c, *arguments, "arguments")}
            for c in calls
        ],
    }


def _messages_among(events: list[tuple[str, dict[str, Any]]]) -> tuple[list[Any], list[Any]]:
    """Return what was sent and what was received, where each message is an event of its own."""
    sent: list[Any] = []
    received: list[Any] = []
    for name, body in events:
        found = _MESSAGE_EVENT.fullmatch(name)
        if not found:
            continue
        message = decoded(body.get("message", body))
        if not isinstance(message, dict):
            message = {"content": message}
        blocks = decoded(message.get("content"))
        content = {"content": blocks} if isinstance(blocks, list) else {}
        (sent if found[1] else received).append(
            {"role": found[1] or "assistant"} | message | content
        )
    return sent, received


def _at(tree: Any, path: str) -> Any:
    """Return the value at a dotted path, whether its dots are in the keys or are nesting."""
    if not isinstance(tree, dict):
        return None
    if path in tree:
        return tree[path]
    prefix = f"{path}."
    below = {key.removeprefix(prefix): item for key, item in tree.items() if key.startswith(prefix)}
    if below:
        return below
    above = (key for key in tree if path.startswith(f"{key}."))
    return next((_at(tree[key], path.removeprefix(f"{key}.")) for key in above), None)


def _any(tree: Any, *paths: str) -> Any:
    return next((found for path in paths if (found := _at(tree, path)) is not None), None)


def _text(tree: Any, *paths: str) -> str:
    found = _any(tree, *paths)
    return found if isinstance(found, str) else ""


def _items(value: Any) -> list[Any]:
    """Return a list that may have been flattened to keys like `0.role`, or saved as text."""
    value = decoded(value)
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    items: dict[int, dict[str, Any]] = {}
    for key, item in value.items():
        index, _, rest = key.partition(".")
        if index.isdecimal():
            items.setdefault(int(index), {}).update({rest: item} if rest else fields_of(item))
    return [items[index] for index in sorted(items)] or [value]


def _attributes(given: Any) -> dict[str, Any]:
    if not isinstance(given, list):
        found = decoded(given)
        return dict(found) if isinstance(found, dict) else {}
    pairs = map(fields_of, given)
    return {first_text(pair, "key"): _otlp_value(fields_of(pair.get("value"))) for pair in pairs}


def _body(body: Any) -> dict[str, Any]:
    is_otlp = fields_of(body).keys() & {"kvlist_value", "string_value"}
    return _attributes(_otlp_value(fields_of(body)) if is_otlp else body)


def _otlp_value(value: Fields) -> Any:
    if "kvlist_value" in value:
        return _attributes(listed(nested(value, "kvlist_value"), "values"))
    if "array_value" in value:
        return [_otlp_value(item) for item in _all(nested(value, "array_value"), "values")]
    if "int_value" in value:  # which is written as text
        return decoded(value["int_value"])
    return next(iter(value.values()), None)
