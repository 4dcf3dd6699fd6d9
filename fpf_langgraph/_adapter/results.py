"""Reads what a tool gave, and keeps it in the ledger so that it can be given again."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage, convert_to_messages
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command

from fpf_core._base.json import compact, plain
from fpf_core._turn.effects import Result
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.history import error_message
from fpf_langgraph._ledger import LedgerEntry
from fpf_langgraph._runtime import wording as _wording

RESULT_FORMAT = 1

Output = ToolMessage | Command[Any] | list[ToolMessage | Command[Any]]

_SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=None)


def messages_in(output: Output, messages_key: str) -> Iterator[BaseMessage]:
    for part in output if isinstance(output, list) else [output]:
        if isinstance(part, ToolMessage):
            yield part
        elif isinstance(part, Command) and isinstance(part.update, dict):
            update = part.update.get(messages_key, [])
            yield from convert_to_messages(update) if isinstance(update, list) else ()


def answer_in(output: Output, call_id: str, messages_key: str) -> ToolMessage | None:
    """The last such answer: a handoff may carry a whole history, and models reuse ids."""
    messages = reversed(list(messages_in(output, messages_key)))
    return next(
        (m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call_id), None
    )


def result_of(output: Output, call_id: str, messages_key: str, returned: Any = None) -> Result:
    """`returned` is the tool's own value, of which LangChain may have kept only the `str()`."""
    if (message := answer_in(output, call_id, messages_key)) is None:
        return Result()
    artifact = message.artifact
    if isinstance(artifact, dict) and artifact.get("structured_content") is not None:
        value = artifact["structured_content"]
    elif message is output and isinstance(message.content, str) and _is_data(returned):
        value = returned
    else:
        value = str(message.text)
    return Result.of(value, artifact, failed=message.status == "error")


def _is_data(returned: Any) -> bool:
    return returned is not None and not isinstance(returned, ToolMessage)


@dataclass(frozen=True, slots=True)
class Finished:
    """A call that was started: what the model is told, and what the engine records."""

    output: Output
    result: Result
    time: float | None = None  # evidence ages from here, however much later it is recorded

    def to_json(self, call_id: str, messages_key: str) -> Json:
        message = answer_in(self.output, call_id, messages_key)
        text = str(message.text) if message else ""
        stored = {"format": RESULT_FORMAT, "text": text, "time": self.time} | self.result._asdict()
        with suppress(TypeError):  # an artifact that cannot be stored; the text will have to do
            kind, data = _SERIALIZER.dumps_typed(self.output)
            stored["output"] = [kind, b64encode(data).decode()]
        return stored

    @classmethod
    def of_entry(cls, entry: LedgerEntry, call: ToolCall) -> "Finished":
        stored = entry.result
        if stored is None:
            return cls(error_message(call, _wording.UNKNOWN), Result(failed=True))
        if stored.get("settled"):
            return cls._settled(stored, call, entry.claimed_at.timestamp())
        result = Result(stored["value"], stored["artifact"], stored["failed"])
        if "output" not in stored:
            return cls(answer(call, stored["text"], failed=result.failed), result, stored["time"])
        kind, data = stored["output"]
        return cls(_SERIALIZER.loads_typed((kind, b64decode(data))), result, stored["time"])

    @classmethod
    def _settled(cls, stored: Json, call: ToolCall, time: float) -> "Finished":
        if not stored["ran"]:
            return cls(error_message(call, _wording.NEVER_RAN), Result(failed=True))
        value = stored["result"]
        text = value if isinstance(value, str) else compact(plain(value))
        return cls(answer(call, _wording.RAN if value is None else text), Result.of(value), time)


def answer(call: ToolCall, text: str, *, failed: bool = False) -> ToolMessage:
    message = error_message(call, text)
    message.status = "error" if failed else "success"
    return message
