"""Reads what a tool gave, and keeps it in the ledger so that it can be given again."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command, Overwrite, Send

from fpf_core._seam import Result
from fpf_core._seam.sensitive import STARS, Masker
from fpf_core._seam.values import compact, plain, structured_in, value_of
from fpf_langgraph._adapter.internals import Write, update_of
from fpf_langgraph._adapter.messages import FREE_TEXT_RESULT, blocks_of, error_message
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.state import Json

RESULT_FORMAT = 2
MAX_STORED_BYTES = 2**20  # of a larger result, only the beginning is kept
MAX_READ_CHARS = 16 * 2**20  # the map sees a longer one as text that is cut short

Output = ToolMessage | Command[Any] | list[ToolMessage | Command[Any]]

_CHARS_KEPT_OF_A_LARGE_ONE = 2000
_SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=None)
_MESSAGE_DATA = (
    *("content", "artifact", "tool_calls", "invalid_tool_calls"),
    *("additional_kwargs", "response_metadata"),
)


def messages_in(output: Output, messages_key: str) -> Iterator[BaseMessage]:
    for part in output if isinstance(output, list) else [output]:
        if isinstance(part, ToolMessage):
            yield part
        elif isinstance(part, Command) and isinstance(part.update, dict):
            update = part.update.get(messages_key, [])
            yield from convert_to_messages(update) if isinstance(update, list) else ()


def with_plain_updates(output: Output, messages_key: str) -> Output:
    """The guard reads, withholds and adds messages only in an update that is a dict."""
    if isinstance(output, list):
        return [with_plain_updates(part, messages_key) for part in output]  # type: ignore[misc]
    if isinstance(output, Command) and (update := update_of(output)).get(messages_key):
        return replace(output, update=update)
    return output


def answer_in(output: Output, call_id: str, messages_key: str) -> ToolMessage | None:
    """The last such answer: a handoff may carry a whole history, and models reuse ids."""
    if isinstance(output, ToolMessage):
        return output if output.tool_call_id == call_id else None
    messages = reversed(list(messages_in(output, messages_key)))
    return next(
        (m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call_id), None
    )


def answer(call: ToolCall, text: str, *, failed: bool = False) -> ToolMessage:
    message = error_message(call, text)
    message.status = "error" if failed else "success"
    return message


def with_update(output: Output, update: Json, goto: str | tuple[()] = ()) -> Output:
    """Other middleware expects one message or one command, so give a list only if it must be."""
    if isinstance(output, ToolMessage):
        messages = [output, *update.get("messages", ())]
        return Command(update=update | {"messages": messages}, goto=goto)
    own = output.update if isinstance(output, Command) and not output.graph else None
    if isinstance(output, Command) and isinstance(own, dict) and "messages" not in update:
        return replace(output, update=own | update)
    return [*(output if isinstance(output, list) else [output]), Command(update=update)]


def result_of(output: Output, message: ToolMessage | None, returned: Any = None) -> Result:
    """What the map sees of an output, whose answer is `message`.

    `returned` is the tool's own value, of which LangChain may have kept only the `str()`.
    """
    if message is None:
        return Result()
    text, artifact, failed = str(message.text), message.artifact, message.status == "error"
    if [block.get("type") for block in blocks_of(message)] == [FREE_TEXT_RESULT]:
        text = str(blocks_of(message)[0].get("output") or "")
        return Result.of(value_of(text, artifact), artifact, failed)
    if len(text) > MAX_READ_CHARS:  # still too long to be kept as evidence
        return Result(text[: 2 * MAX_STORED_BYTES], None, failed)
    is_own = message is output and isinstance(message.content, str) and _is_data(returned)
    if is_own and structured_in(artifact) is None:
        return Result.of(returned, artifact, failed)
    return Result.of(
        message.content if _holds_a_list(message) else value_of(text, artifact), artifact, failed
    )


def _is_data(returned: Any) -> bool:
    return type(returned) not in (type(None), str) and not isinstance(returned, ToolMessage)


def _holds_a_list(message: ToolMessage) -> bool:
    """LangChain takes `["a", "b"]` or `[{"type": "file"}]` for blocks, whose text is "ab" or ""."""
    if isinstance(message.content, str) or structured_in(message.artifact) is not None:
        return False
    return not any(isinstance(b, dict) and b.get("type") == "text" for b in message.content)


def stored(
    output: Output, writes: Sequence[Write], call_id: str, messages_key: str, masker: Masker | None
) -> Json:
    """What the ledger keeps of a call, so that it can be given again. It holds no secret."""
    message = answer_in(output, call_id, messages_key)
    text, kept = str(message.text) if message else "", {"format": RESULT_FORMAT, "call_id": call_id}
    if len(text) <= MAX_STORED_BYTES:
        if masker:
            output = _masked_twice(masker, output)
            writes = [
                w for key, value in writes for w in _masked_twice(masker, {key: value}).items()
            ]
        dumped = _dumped(output), _dumped(writes) if writes else []
        if None not in dumped:
            return kept | {"output": dumped[0], "writes": dumped[1]}
        if writes or not isinstance(output, ToolMessage):
            text += wording.UPDATE_UNKEPT
    else:
        text = f"{text[:_CHARS_KEPT_OF_A_LARGE_ONE]}{wording.CUT_SHORT}"
    failed = message is not None and message.status == "error"
    return kept | {"text": masker.shown(text) if masker else text, "failed": failed}


def recalled(record: CallRecord, call: ToolCall, messages_key: str) -> tuple[Output, list[Write]]:
    """The answer to a call that has been started before, and its tool's writes to the state."""
    kept = record.result
    if kept is None or record.status != "done":
        return error_message(call, wording.UNKNOWN), []
    if kept.get("pruned"):
        told = wording.RAN_LONG_AGO if record.has_run else wording.FAILED
        return answer(call, told, failed=not record.has_run), []
    if kept.get("settled"):
        return _settled(kept, call), []
    if "output" not in kept:
        return answer(call, kept["text"], failed=kept["failed"]), []
    output, writes = _loaded(kept["output"]), _loaded(kept["writes"]) if kept.get("writes") else []
    message = answer_in(output, kept.get("call_id", ""), messages_key)
    if message and "call_id" in kept:
        message.tool_call_id = call["id"] or ""
    return output, [(channel, value) for channel, value in writes]


def for_a_later_call(
    output: Output, call_id: str, messages_key: str, history: Sequence[BaseMessage]
) -> Output:
    """What was recalled, as the answer to a call in another message.

    A handoff carries the message that asked for it, or the whole history, and must carry today's.
    """
    if isinstance(output, list):
        return [for_a_later_call(part, call_id, messages_key, history) for part in output]  # type: ignore[misc]
    messages = [*messages_in(output, messages_key)]
    message = answer_in(output, call_id, messages_key)
    if message:
        message.id = None  # or else it would take the earlier answer's place
    before = takewhile(lambda each: each is not message, messages if message else ())
    carried = max((n for n, m in enumerate(before, 1) if getattr(m, "tool_calls", ())), default=0)
    if not (carried and isinstance(output, Command)):
        return output
    asker = max((at for at, each in enumerate(history) if isinstance(each, AIMessage)), default=0)
    now = [*history[asker if carried == 1 else 0 : asker + 1], *messages[carried:]]
    return replace(output, update=update_of(output) | {messages_key: now})


def answer_from(record: CallRecord, call: ToolCall, messages_key: str) -> ToolMessage:
    """The same, as the one message that a model reads."""
    output, _ = recalled(record, call, messages_key)
    return answer_in(output, call["id"] or "", messages_key) or answer(call, wording.RAN)


def _settled(kept: Json, call: ToolCall) -> ToolMessage:
    if not kept["ran"]:
        return error_message(call, wording.NEVER_RAN)
    value = kept["result"]
    if value is None or kept.get("is_withheld"):
        return answer(call, wording.RAN)
    return answer(call, value if isinstance(value, str) else compact(plain(value)))


def _dumped(value: Any) -> list[str] | None:
    """None for what cannot be stored, as an odd artifact, or is too large. The text must do."""
    try:
        kind, data = _SERIALIZER.dumps_typed(value)
    except TypeError:
        return None
    return [kind, b64encode(data).decode()] if len(data) <= 2 * MAX_STORED_BYTES else None


def _loaded(dumped: list[str]) -> Any:
    kind, data = dumped
    return _SERIALIZER.loads_typed((kind, b64decode(data)))


def _masked_twice(masker: Masker, output: Any) -> Any:
    """A copy of messages, commands or writes. The first pass learns what the second may echo."""
    _masked(masker, output)
    return _masked(masker, output)


def _masked(masker: Masker, value: Any) -> Any:
    if isinstance(value, BaseMessage):
        held = {name: getattr(value, name) for name in _MESSAGE_DATA if hasattr(value, name)}
        return value.model_copy(update={name: _masked(masker, v) for name, v in held.items()})
    if isinstance(value, Command):
        parts = {name: _masked(masker, getattr(value, name)) for name in ("update", "resume")}
        is_a_name = isinstance(value.goto, str)
        return replace(
            value, **parts, goto=value.goto if is_a_name else _masked(masker, value.goto)
        )
    if isinstance(value, Send):
        return Send(value.node, _masked(masker, value.arg))
    if isinstance(value, Overwrite):
        return Overwrite(_masked(masker, value.value))
    if isinstance(value, list | tuple):
        items = [_masked(masker, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict):
        return dict(pair for field in value.items() for pair in _field(masker, *field).items())
    if isinstance(value, bytes):
        text = value.decode("latin-1")
        return value if masker.shown(text) == text else STARS.encode()
    return _data(masker, value)


def _field(masker: Masker, name: Any, value: Any) -> dict[Any, Any]:
    if masker.fields.masking_of(name):
        return dict(_data(masker, {name: value}, too_deep={}))
    return {_data(masker, name): _masked(masker, value)}


def _data(masker: Masker, value: Any, too_deep: Any = STARS) -> Any:
    """An object keeps its type unless it has something to hide."""
    try:
        data = plain(value)
    except ValueError:
        return too_deep
    shown = masker.shown(data)
    return value if shown == data else shown
