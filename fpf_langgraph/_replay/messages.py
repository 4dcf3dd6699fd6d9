"""One message, from any of the shapes in which OpenAI, Anthropic and LangChain save it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from fpf_core._base.json import MEDIA_BLOCKS, compact, plain, quoted

Role = Literal["system", "user", "assistant", "tool"]
_Fields = Mapping[str, Any]

# By `role` or `type`, or by LangChain's class name without "Message" or "MessageChunk".
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "function_call": "assistant",
    "tool": "tool",
    "function": "tool",
    "function_call_output": "tool",
}
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "invalid_tool_call")
_TEXT_BLOCKS = ("text", "input_text", "output_text")


class Call(NamedTuple):
    """`args` is a JSON object or, if they are malformed, the text that the model wrote."""

    id: str
    tool: str
    args: dict[str, Any] | str


class Reply(NamedTuple):
    """What came back for one call."""

    call_id: str
    text: str
    artifact: Any = None
    failed: bool = False


class Usage(NamedTuple):
    """Billed tokens. `input` includes those that were `cached`."""

    input: int
    cached: int
    output: int


class Message(NamedTuple):
    role: Role
    text: str
    calls: tuple[Call, ...] = ()
    replies: tuple[Reply, ...] = ()
    usage: Usage | None = None


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or "type" in value)


def read_message(value: Any) -> Message | None:
    """None for what is not part of the dialogue, such as reasoning. Raises `ValueError`."""
    if not is_message(value):
        raise ValueError(f"expected a message, with a role or a type, not {quoted(value)}")
    kind, fields = _unwrapped(value)
    role = _ROLES.get(str(kind).lower().removesuffix("chunk").removesuffix("message"))
    if role is None:
        if "role" in fields:
            raise ValueError(f"unknown role {quoted(kind)}; choose system, user, assistant or tool")
        return None
    if role == "tool":
        return Message(role, "", replies=(_reply(fields),))
    content = fields.get("content")
    if role == "assistant":
        return Message(role, text_of(content), tuple(_calls(fields)), usage=_usage(fields))
    replies = [_reply(block) for block in _blocks(content) if block.get("type") == "tool_result"]
    return Message(role, text_of(content), replies=tuple(replies))


def _unwrapped(message: _Fields) -> tuple[Any, _Fields]:
    kind, fields = message.get("type"), message
    if isinstance(message.get("kwargs"), dict) and _listed(message, "id"):  # dumpd
        kind, fields = message["id"][-1], message["kwargs"]
    elif isinstance(message.get("data"), dict):  # messages_to_dict
        fields = message["data"]
    return fields.get("role", kind), fields


def text_of(content: Any) -> str:
    """Content blocks are joined. Data that was logged in place of its text becomes JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and content and all(map(_is_block, content)):
        return "".join(
            block if isinstance(block, str) else str(block.get("text") or "")
            for block in content
            if isinstance(block, str) or block["type"] in _TEXT_BLOCKS
        )
    return "" if content == [] else compact(content)


def _is_block(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, dict) and "type" in part)


def _blocks(content: Any) -> list[_Fields]:
    return [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []


def _listed(fields: _Fields, key: str) -> list[Any]:
    if not isinstance(found := fields.get(key) or [], list):
        raise ValueError(f"{key} must be a list, not {quoted(found)}")
    return found


def _nested(fields: _Fields, key: str) -> _Fields:
    return found if isinstance(found := fields.get(key), dict) else {}


def _calls(message: _Fields) -> Iterator[Call]:
    """LangChain keeps a provider's copy of each call beside its own, so one place is read."""
    valid, invalid = _listed(message, "tool_calls"), _listed(message, "invalid_tool_calls")
    if valid or invalid:
        yield from map(_call, valid)
        yield from (_call(call)._replace(args=str(call.get("args"))) for call in invalid)
    elif message.get("type") == "function_call":
        yield _call(message)
    elif message.get("function_call"):
        yield _call(message["function_call"])
    elif blocks := [b for b in _blocks(message.get("content")) if b.get("type") in _CALL_BLOCKS]:
        yield from map(_call, blocks)
    elif provider := _nested(message, "additional_kwargs"):
        yield from _calls(provider)


def _call(call: Any) -> Call:
    if not isinstance(call, dict):
        raise ValueError(f"expected a tool call, not {quoted(call)}")
    named = _nested(call, "function") or _nested(call, "custom") or call
    args = next((named[key] for key in ("arguments", "args", "input") if key in named), None)
    call_id = _first(call, "call_id", "id")
    return Call(call_id, _first(named, "name"), _arguments(args))


def _first(fields: _Fields, *keys: str) -> str:
    return next((plain(str(fields[key])) for key in keys if fields.get(key) is not None), "")


def _arguments(given: Any) -> dict[str, Any] | str:
    if given is None or given == "":
        return {}
    try:
        args = plain(json.loads(given, strict=False) if isinstance(given, str) else given)
    except (ValueError, RecursionError):
        args = None
    return args if isinstance(args, dict) else given if isinstance(given, str) else compact(given)


def _is_typed_data(content: Any) -> bool:
    """Records such as `{"type": "economy"}`, which only look like content blocks."""
    kinds = [block.get("type") for block in _blocks(content)]
    has_text = any(kind in _TEXT_BLOCKS for kind in kinds)
    return not has_text and any(kind not in MEDIA_BLOCKS for kind in kinds)


def _reply(fields: _Fields) -> Reply:
    content = fields.get("content", fields.get("output"))
    return Reply(
        _first(fields, "tool_call_id", "tool_use_id", "call_id"),
        compact(content) if _is_typed_data(content) else text_of(content),
        fields.get("artifact"),
        failed=fields.get("status") == "error" or fields.get("is_error") is True,
    )


def _usage(message: _Fields) -> Usage | None:
    usage = _nested(message, "usage_metadata") or _nested(message, "usage")
    if not usage:
        return None

    def total(fields: _Fields, *keys: str) -> int:
        return sum(count for key in keys if type(count := fields.get(key)) is int)

    # Anthropic alone counts what its cache read and wrote apart from `input_tokens`.
    read = total(usage, "cache_read_input_tokens")
    sent = read + total(usage, "input_tokens", "prompt_tokens", "cache_creation_input_tokens")
    for details in ("input_token_details", "input_tokens_details", "prompt_tokens_details"):
        read += total(_nested(usage, details), "cache_read", "cached_tokens")
    return Usage(sent, read, total(usage, "output_tokens", "completion_tokens"))
