"""Reads what a tool gave, and keeps it in the ledger so that it can be given again."""

import warnings
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage, convert_to_messages
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command

from fpf_core._seam import Program, Result
from fpf_core._seam.values import (
    GuardWarning,
    compact,
    expects_a_wrapper,
    is_a_wrapper,
    plain,
    structured_in,
    value_of,
)
from fpf_langgraph._adapter.history import error_message
from fpf_langgraph._adapter.langgraph import Write
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.changes import Json

RESULT_FORMAT = 2

Output = ToolMessage | Command[Any] | list[ToolMessage | Command[Any]]

_WRAPPED = (
    'the MCP tool {tool} gave {{"result": ...}}, which a map of format 1 does not unwrap for'
    " {reader}: write `fpf: 2`, or read {variable}.result"
)
_LOST_LIST = "{tool} gave a list, which a map of format 1 reads as one text: write `fpf: 2`"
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


def result_of(
    output: Output, call_id: str, messages_key: str, program: Program, returned: Any = None
) -> Result:
    """`returned` is the tool's own value, of which LangChain may have kept only the `str()`."""
    message = answer_in(output, call_id, messages_key)
    if message is None:
        return Result()
    text, artifact = str(message.text), message.artifact
    is_own = message is output and isinstance(message.content, str) and _is_data(returned)
    if is_own and structured_in(artifact) is None:
        value = returned
    elif program.map_format > 1 and _holds_a_list(message):
        value = message.content
    else:
        value = value_of(text, artifact, program.map_format)
    return Result.of(value, artifact, failed=message.status == "error")


def warn_of_a_wrapper(tool: str, result: Result, program: Program) -> None:
    """In format 1, `result.startsWith("Error")` never sees the text that an MCP tool gave."""
    if program.map_format > 1 or not is_a_wrapper(structured_in(result.artifact)):
        return
    for condition in program.readers_of_result(tool):
        if not condition.is_python and not expects_a_wrapper(condition.source):
            message = _WRAPPED.format(tool=tool, reader=f"`{condition.source}`", variable="result")
            warnings.warn(message, GuardWarning, stacklevel=2)
    for check, ((variable, *fields), _) in program.checks_of_result(tool):
        is_python = any(test and test.is_python for test in (check.when, check.condition))
        if not is_python and fields[:1] != ["result"]:
            message = _WRAPPED.format(tool=tool, reader=f"the check {check.id}", variable=variable)
            warnings.warn(message, GuardWarning, stacklevel=2)


def warn_of_a_lost_list(tool: str, message: ToolMessage | None, program: Program) -> None:
    """In format 1, `size(files) == 0` is true of any number of files."""
    if program.map_format == 1 and message and message.content and _holds_a_list(message):
        has_each = any(source.each for source in program.sources_by_tool.get(tool, ()))
        if has_each or any(program.checks_of_result(tool)):
            warnings.warn(_LOST_LIST.format(tool=tool), GuardWarning, stacklevel=2)


def _is_data(returned: Any) -> bool:
    return type(returned) not in (type(None), str) and not isinstance(returned, ToolMessage)


def _holds_a_list(message: ToolMessage) -> bool:
    """LangChain takes `["a", "b"]` or `[{"type": "file"}]` for blocks, whose text is "ab" or ""."""
    if isinstance(message.content, str) or structured_in(message.artifact) is not None:
        return False
    return not any(isinstance(b, dict) and b.get("type") == "text" for b in message.content)


def stored(output: Output, writes: Sequence[Write], call_id: str, messages_key: str) -> Json:
    """What the ledger keeps of a call, so that it can be given again."""
    try:
        return {
            "format": RESULT_FORMAT,
            "output": _dumped(output),
            "writes": writes and _dumped(writes),
        }
    except TypeError:  # an artifact that cannot be stored; the text will have to do
        message = answer_in(output, call_id, messages_key)
        failed = message is not None and message.status == "error"
        return {
            "format": RESULT_FORMAT,
            "text": str(message.text) if message else "",
            "failed": failed,
        }


def recalled(kept: Json | None, call: ToolCall) -> tuple[Output, list[Write]]:
    """The answer to a call that has been started before, and its tool's writes to the state."""
    if kept is None:
        return error_message(call, wording.UNKNOWN), []
    if kept.get("settled"):
        return _settled(kept, call), []
    if "output" not in kept:
        return answer(call, kept["text"], failed=kept["failed"]), []
    writes = _loaded(kept["writes"]) if kept.get("writes") else []
    return _loaded(kept["output"]), [(channel, value) for channel, value in writes]


def _settled(kept: Json, call: ToolCall) -> ToolMessage:
    if not kept["ran"]:
        return error_message(call, wording.NEVER_RAN)
    value = kept["result"]
    if value is None:
        return answer(call, wording.RAN)
    return answer(call, value if isinstance(value, str) else compact(plain(value)))


def _dumped(value: Any) -> list[str]:
    kind, data = _SERIALIZER.dumps_typed(value)
    return [kind, b64encode(data).decode()]


def _loaded(dumped: list[str]) -> Any:
    kind, data = dumped
    return _SERIALIZER.loads_typed((kind, b64decode(data)))


def answer(call: ToolCall, text: str, *, failed: bool = False) -> ToolMessage:
    message = error_message(call, text)
    message.status = "error" if failed else "success"
    return message
