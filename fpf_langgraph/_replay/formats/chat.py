"""Joins a run's saved messages into a transcript, whichever provider or library saved them."""

from collections.abc import Iterable, Iterator
from typing import Any

from fpf_core._seam.values import quoted
from fpf_langgraph._replay.formats.fields import Fields, fields_of, first, listed, nested
from fpf_langgraph._replay.formats.parts import Part, Unread, parts_in, read_call, read_reply
from fpf_langgraph._replay.messages import Call, Message, Reply, Role, Transcript, Usage
from fpf_langgraph._runtime.authorship import is_generated

# By `role` or `type`, or by LangChain's class name without "Message" or "MessageChunk".
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_CALL_KEYS = ("tool_calls", "invalid_tool_calls", "function_call", "tool_call_chunks")

MADE_UP_ID = "#"  # starts the id that is given to a call with none


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return any(key in value for key in ("role", "type", "parts")) or bool(_envelope(value))


def _envelope(fields: Fields) -> str | None:
    """The key under which OpenAI's choice or Gemini's candidate has its message."""
    keys = () if "role" in fields else ("message", "content")
    return next((key for key in keys if is_message(fields.get(key))), None)


def _unwrapped(value: Any) -> tuple[Any, Fields]:
    """The word for a message's role, and its fields."""
    fields = fields_of(value)
    kind = fields.get("type", "user" if "parts" in fields else None)
    if isinstance(fields.get("kwargs"), dict) and listed(fields, "id"):  # dumpd
        kind, fields = fields["id"][-1], nested(fields, "kwargs")
    elif isinstance(fields.get("data"), dict):  # messages_to_dict
        fields = nested(fields, "data")
    key = None if "role" in fields or _role(kind) in ("tool", "system") else _envelope(fields)
    return _unwrapped(fields[key]) if key else (fields.get("role", kind), fields)


def _role(kind: Any) -> Role | None:
    return _ROLES.get(str(kind).lower().removesuffix("chunk").removesuffix("message"))


class Chat:
    """Takes a run's saved messages one by one. Every call gets an id, which its result bears."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._unread: list[str] = []
        self._waiting: list[Call] = []

    def transcript(self, name: str = "") -> Transcript:
        return Transcript(name, self._messages, tuple(self._unread))

    def add(self, value: Any) -> None:
        """Raises `ValueError`. What is no part of the dialogue, such as reasoning, is left out."""
        if not is_message(value):
            raise ValueError(f"expected a message, with a role or a type, not {quoted(value)}")
        kind, fields = _unwrapped(value)
        role = _role(kind)
        if role is None and "role" in fields:
            raise ValueError(f"unknown role {quoted(kind)}; choose system, user, assistant or tool")
        if role is None:  # OpenAI's Responses API gives each call of a turn an item of its own
            self._add_parts("assistant", parts_in([fields]))
        elif role == "tool":
            self._add_parts(role, _tool_parts(fields))
        elif role == "assistant":
            self._messages.append(Message(role, "", usage=_usage(fields)))
            self._add_parts(role, _assistant_parts(fields))
        else:
            generated = is_generated(fields.get("name"), nested(fields, "additional_kwargs"))
            self._messages.append(Message(role, "", is_generated=generated))
            self._add_parts(role, parts_in(first(fields, "content", "parts")))

    def _add_parts(self, role: Role, found: Iterable[Part]) -> None:
        parts = list(found)
        answered = {part.call_id for part in parts if isinstance(part, Reply)}
        for part in parts:
            if isinstance(part, Unread):
                self._unread.append(part.kind)
            elif isinstance(part, Reply):
                self._messages.append(Message("tool", "", replies=(self._paired(part),)))
            elif isinstance(part, Call):
                # A provider that had to ask first saves the call again, with its result.
                if part.id not in answered or part not in self._waiting:
                    self._add_call(part)
            elif part:
                latest = self._latest(role)
                # A model's text streams in pieces, but a user's blocks must not run into one word.
                gap = "\n" if role == "user" and latest.text else ""
                self._messages.append(latest._replace(text=latest.text + gap + part))

    def _latest(self, role: Role) -> Message:
        """Take the message being built. A result ends it, as the model has then read the result."""
        continues = self._messages and self._messages[-1].role == role
        return self._messages.pop() if continues else Message(role, "")

    def _add_call(self, call: Call) -> None:
        latest = self._latest("assistant")
        if not latest.calls:  # an older call with no id can no longer be told from these
            self._waiting = [old for old in self._waiting if not old.id.startswith(MADE_UP_ID)]
        if not call.id:
            call = call._replace(id=f"{MADE_UP_ID}{len(self._messages)}.{len(latest.calls)}")
        self._waiting.append(call)
        self._messages.append(latest._replace(calls=(*latest.calls, call)))

    def _paired(self, reply: Reply) -> Reply:
        """By id or, if the call or the result has none, by the tool's name and then by order."""

        def could_answer(call: Call) -> bool:
            if call.id.startswith(MADE_UP_ID):
                return reply.tool in ("", call.tool)
            return not reply.call_id and reply.tool == call.tool

        by_id = [call for call in self._waiting if call.id == reply.call_id]
        candidates = by_id or list(filter(could_answer, self._waiting))
        if not candidates:
            return reply
        self._waiting.remove(candidates[0])
        return reply._replace(call_id=candidates[0].id)


def _tool_parts(message: Fields) -> Iterator[Part]:
    if message.get("requestor") == "user":  # in tau2-bench, a customer has tools too
        return
    content = first(message, "parts", "content")
    in_parts = isinstance(content, list) and "tool_call_id" not in message
    replies = [part for part in parts_in(content) if isinstance(part, Reply)] if in_parts else []
    if "tool_messages" in message:
        for inner in listed(message, "tool_messages"):
            yield from _tool_parts(fields_of(inner))
    else:
        yield from replies or [read_reply({"content": content, **message})]


def _assistant_parts(message: Fields) -> Iterator[Part]:
    provider = nested(message, "additional_kwargs")
    calls = _listed_calls(message)
    blocks = list(parts_in(first(message, "content", "parts")))
    if not calls and not any(isinstance(block, Call) for block in blocks):
        calls = _listed_calls(provider)
    # LangChain keeps the provider's copy of each call beside its own.
    copies = {"", *(call.id for call in calls)} if calls else set()
    yield from parts_in(listed(provider, "tool_outputs"))
    yield from (part for part in blocks if not (isinstance(part, Call) and part.id in copies))
    yield from calls
    for key, value in message.items():
        names_calls = key.startswith(("tool_", "function_")) or key.endswith("calls")
        if names_calls and key not in _CALL_KEYS and value and isinstance(value, list | dict):
            yield Unread(key)


def _listed_calls(message: Fields) -> list[Call]:
    valid = listed(message, "tool_calls")
    if not valid and message.get("function_call"):
        valid = [message["function_call"]]
    invalid = listed(message, "invalid_tool_calls")
    for value in (*valid, *invalid):
        if not isinstance(value, dict):
            raise ValueError(f"expected a tool call, not {quoted(value)}")
    malformed = [read_call(value)._replace(args=str(value.get("args"))) for value in invalid]
    return [*map(read_call, valid), *malformed]


def _usage(message: Fields) -> Usage | None:
    usage = nested(message, "usage_metadata") or nested(message, "usage")
    if not usage:
        return None

    def total(fields: Fields, *keys: str) -> int:
        return sum(fields[key] for key in keys if type(fields.get(key)) is int)

    # Anthropic alone counts what its cache read and wrote apart from `input_tokens`.
    read = total(usage, "cache_read_input_tokens")
    sent = read + total(usage, "input_tokens", "prompt_tokens", "cache_creation_input_tokens")
    for details in ("input_token_details", "input_tokens_details", "prompt_tokens_details"):
        read += total(nested(usage, details), "cache_read", "cached_tokens")
    return Usage(sent, read, total(usage, "output_tokens", "completion_tokens"))
