"""Finds the runs in a file's records, however they are wrapped."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from fpf_core._base.json import quoted
from fpf_langgraph._replay.messages import Message, is_message, read_message, text_of
from fpf_langgraph._replay.records import BadRecord, Record

_MESSAGE_KEYS = ("messages", "traj")
_NAME_KEYS = ("thread_id", "task_id", "id", "name")


class Transcript(NamedTuple):
    name: str
    messages: list[Message]


def read_transcripts(records: Iterable[Record]) -> Iterator[Transcript]:
    """A record is a run, a list of runs, or a message. Messages in a row make one run."""
    loose: list[Message] = []
    for record in records:
        value = record.value
        if is_message(value) and not _is_run(value):
            with _blaming(record):
                _append(loose, value)
            continue
        if loose:
            yield Transcript("", loose)
            loose = []
        if not isinstance(value, list):
            with _blaming(record):
                yield _transcript(value)
        elif value and _is_run(value[0]):
            for index, run in enumerate(value):
                with _blaming(record, "run", index):
                    yield _transcript(run)
        else:
            messages: list[Message] = []
            for index, message in enumerate(value):
                with _blaming(record, "message", index):
                    _append(messages, message)
            yield Transcript("", messages)
    if loose:
        yield Transcript("", loose)


@contextmanager
def _blaming(record: Record, item: str = "", index: int = 0) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if item:
            raise BadRecord(record.line_of_item(index), f"{item} {index}: {error}") from None
        raise BadRecord(record.line, str(error)) from None
    except RecursionError:
        raise BadRecord(record.line, "this record is nested too deep") from None


def _is_run(value: Any) -> bool:
    return isinstance(value, list) or (
        isinstance(value, dict) and any(key in value for key in _MESSAGE_KEYS)
    )


def _transcript(run: Any) -> Transcript:
    if not _is_run(run):
        raise ValueError(
            f'expected a list of messages, bare or under "messages" or "traj", not {quoted(run)}'
        )
    name, messages = "", []
    if isinstance(run, dict):
        name = next((f"{key} {quoted(run[key])}" for key in _NAME_KEYS if key in run), "")
        if run.get("system"):  # where Anthropic keeps it
            messages.append(Message("system", text_of(run["system"])))
        key = next(key for key in _MESSAGE_KEYS if key in run)
        if not isinstance(run := run[key], list):
            raise ValueError(f'"{key}" must be a list, not {quoted(run)}')
    for number, value in enumerate(run):
        try:
            _append(messages, value)
        except ValueError as error:
            raise ValueError(f"message {number}: {error}") from None
    return Transcript(name, messages)


def _append(messages: list[Message], value: Any) -> None:
    if (message := read_message(value)) is None:
        return
    # OpenAI's Responses API gives each call of one turn an item of its own.
    if value.get("type") == "function_call" and messages and messages[-1].role == "assistant":
        messages[-1] = messages[-1]._replace(calls=messages[-1].calls + message.calls)
    else:
        messages.append(message)
