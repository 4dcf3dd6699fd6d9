"""Finds the runs in a file's records, however they are wrapped."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from fpf_core._seam.values import quoted
from fpf_langgraph._replay.formats.chat import Chat, is_envelope, is_message, opened
from fpf_langgraph._replay.formats.spans import spans_in
from fpf_langgraph._replay.formats.traces import Span, read_traces
from fpf_langgraph._replay.formats.values import fields_of
from fpf_langgraph._replay.messages import Transcript
from fpf_langgraph._replay.records import BadRecord, Record

_COLLECTIONS = ("simulations", "samples", "runs", "traces", "spans", "data")
_NAME_KEYS = ("thread_id", "task_id", "id", "name")


def read_transcripts(records: Iterable[Record]) -> Iterator[Transcript]:
    """A record is a run, a list of runs, a span or a message. Messages in a row make one run.

    The spans of different traces interleave, so their runs come once the file has been read.
    """
    loose: Chat | None = None
    spans: list[Span] = []
    record = Record(1, None, "")
    for record in records:
        with _blaming(record):
            if _is_lone_message(record.value):
                loose = loose or Chat()
                loose.add(record.value)
                continue
            if loose:
                yield loose.transcript()
                loose = None
            for found in _found_in(record.value):
                if isinstance(found, Span):
                    spans.append(found)
                else:
                    yield found
    if loose:
        yield loose.transcript()
    with _blaming(record):
        yield from read_traces(spans)


class _BadItem(ValueError):
    def __init__(self, noun: str, index: int, error: ValueError) -> None:
        super().__init__(f"{noun} {index}: {error}")
        self.index = index


@contextmanager
def _blaming(record: Record) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        line = record.line
        if isinstance(error, _BadItem) and isinstance(record.value, list):
            line = record.line_of_item(error.index)
        raise BadRecord(line, str(error)) from None
    except RecursionError:
        raise BadRecord(record.line, "this record is nested too deep") from None


def _is_lone_message(value: Any) -> bool:
    return is_message(value) and not is_envelope(value) and spans_in(value) is None


def _found_in(value: Any) -> Iterator[Transcript | Span]:
    if isinstance(value, list):
        yield from _found_in_list(value)
        return
    fields = value if isinstance(value, dict) else {}
    spans = spans_in(value)
    collection = next((key for key in _COLLECTIONS if isinstance(fields.get(key), list)), None)
    if spans is not None:
        yield from spans
    elif is_envelope(value):
        name = next((f"{key} {quoted(value[key])}" for key in _NAME_KEYS if key in value), "")
        yield _with_calls_outside_it(_transcript(name, opened(value)), value.get("events"))
    elif collection:
        yield from _found_in_list(value[collection])
    else:
        raise ValueError(
            f'expected a list of messages, bare or under "messages", or a trace; '
            f"this is {quoted(value)}"
        )


def _found_in_list(items: list[Any]) -> Iterator[Transcript | Span]:
    if not items or _is_lone_message(items[0]) or not isinstance(items[0], list | dict):
        yield _transcript("", items)
        return
    for index, item in enumerate(items):
        try:
            yield from _found_in(item)
        except ValueError as error:
            raise _BadItem("run", index, error) from None


def _with_calls_outside_it(transcript: Transcript, events: Any) -> Transcript:
    """Count the calls that an Inspect sample has only as events, such as a subagent's."""
    ids = [call.id for message in transcript.messages for call in message.calls]
    outside = [
        f"{event.get('function')}, which is not among the messages"
        for event in map(fields_of, events if isinstance(events, list) else ())
        if event.get("event") == "tool" and event.get("id") not in ids
    ]
    return transcript._replace(unread=(*transcript.unread, *outside))


def _transcript(name: str, messages: list[Any]) -> Transcript:
    chat = Chat()
    for index, message in enumerate(messages):
        try:
            chat.add(message)
        except ValueError as error:
            raise _BadItem("message", index, error) from None
    return chat.transcript(name)
