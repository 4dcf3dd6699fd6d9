"""Joins a run's saved messages into a transcript, whichever provider or library saved them.

It also finds those messages in their envelope: a request, a response or a graph's state.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from fpf_core._seam.values import quoted
from fpf_langgraph._replay.formats.parts import (
    Part,
    Unread,
    calls_in,
    parts_in,
    read_call,
    read_reply,
    result_text,
    tagged_results,
    with_tagged_calls,
)
from fpf_langgraph._replay.formats.values import Fields, decoded, fields_of, first, listed, nested
from fpf_langgraph._replay.messages import Call, Message, Reply, Role, Transcript, Usage
from fpf_langgraph._runtime.authorship import is_generated

# By `role` or `type`, or by LangChain's class name without "Message" or "MessageChunk".
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "gpt"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "ipython"), "tool"),
}
# Training data has roles for what is elsewhere a type of item.
_CALLING_ROLES = ("function_call", "tool_call")
_ANSWERING_ROLES = ("function_response", "tool_response")
_CALL_KEYS = ("tool_calls", "invalid_tool_calls", "function_call", "tool_call_chunks")

_LISTS = ("messages", "traj", "contents", "conversations")
_SENT = (*_LISTS, "values", "channel_values", "update", "input", "request")
_ALTERNATIVES = ("choices", "candidates", "generations")
_RECEIVED = (*_ALTERNATIVES, "output", "response")
_SYSTEM = ("system", "system_instruction", "instructions")

_UNREADABLE_CALL = "a call with no readable name or arguments"
MADE_UP_ID = "#"  # starts the id that is given to a call with none


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_marked = any(key in value for key in ("role", "type", "parts"))
    return is_marked or value.keys() >= {"from", "value"} or bool(_envelope(value))


def _envelope(fields: Fields) -> str | None:
    """The key under which OpenAI's choice or Gemini's candidate has its message."""
    keys = () if "role" in fields else ("message", "content")
    return next((key for key in keys if is_message(fields.get(key))), None)


def _unwrapped(value: Any) -> tuple[Any, Fields]:
    """The word for a message's role, and its fields."""
    fields = fields_of(value)
    if "from" in fields and "role" not in fields:  # ShareGPT
        fields = {**fields, "role": fields["from"], "content": fields.get("value")}
    speaker = "assistant" if fields.get("kind") == "response" else "user"
    kind = fields.get("type", speaker if "parts" in fields else None)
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
        self._listed_together = 0  # the calls that the latest message held as one list

    def transcript(self, name: str = "") -> Transcript:
        return Transcript(name, self._messages, tuple(self._unread))

    def add(self, value: Any) -> None:
        """Raises `ValueError`. What is no part of the dialogue, such as reasoning, is left out."""
        if not is_message(value):
            raise ValueError(f"expected a message, with a role or a type, not {quoted(value)}")
        kind, fields = _unwrapped(value)
        role = _role(kind)
        if role is None and "role" in fields:
            self._add_by_unusual_role(kind, fields)
        elif role is None:  # OpenAI's Responses API gives each call of a turn an item of its own
            self._add_parts("assistant", parts_in([fields]))
        elif role == "tool":
            self._add_parts(role, self._shared_out(list(_tool_parts(fields))))
        elif role == "assistant":
            self._forget_calls_with_no_id()
            self._messages.append(Message(role, "", usage=_usage(fields)))
            self._add_parts(role, _assistant_parts(fields))
        elif role == "user" and self._waiting and (results := tagged_results(_text_of(fields))):
            self._add_parts("tool", results)
        else:
            generated = is_generated(fields.get("name"), nested(fields, "additional_kwargs"))
            self._messages.append(Message(role, "", is_generated=generated))
            self._add_parts(role, parts_in(first(fields, "content", "parts")))

    def _add_by_unusual_role(self, role: Any, message: Fields) -> None:
        if role in _CALLING_ROLES:
            calls = calls_in(message.get("content"))
            self._add_parts("assistant", calls)
            self._listed_together = len(calls)
        elif role in _ANSWERING_ROLES:
            self._add_parts("tool", self._shared_out(list(_tool_parts(message))))
        elif "tool_call_id" in message or any(call.tool == role for call in self._waiting):
            # Langfuse's LangChain.js handler puts a tool's name in place of its role.
            self._add_parts("tool", _tool_parts({"name": role, **message}))
        else:
            raise ValueError(f"unknown role {quoted(role)}; choose system, user, assistant or tool")

    def _shared_out(self, parts: list[Part]) -> list[Part]:
        """Split the one list with which training data answers a list of calls."""
        calls, self._listed_together = self._listed_together, 0
        if calls > 1 and len(parts) == 1 and isinstance(parts[0], Reply):
            results = decoded(parts[0].text)
            if isinstance(results, list) and len(results) == calls:
                return [Reply("", result_text(result)) for result in results]
        return parts

    def _add_parts(self, role: Role, found: Iterable[Part]) -> None:
        parts = list(found)
        answered = {part.call_id for part in parts if isinstance(part, Reply)}
        for part in parts:
            if isinstance(part, Unread):
                self._unread.append(part.kind)
            elif isinstance(part, Reply):
                self._add_reply(part)
            elif isinstance(part, Call) and not part.tool:
                self._messages.append(self._latest("assistant"))
                self._unread.append(_UNREADABLE_CALL)
                self._waiting.append(part._replace(id=part.id or MADE_UP_ID))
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
        if self._messages and self._messages[-1].role == role:
            return self._messages.pop()
        if role == "assistant":
            self._forget_calls_with_no_id()
        return Message(role, "")

    def _forget_calls_with_no_id(self) -> None:
        """Once a new turn begins, their results could not be told from those of its calls."""
        self._waiting = [call for call in self._waiting if not call.id.startswith(MADE_UP_ID)]

    def _add_call(self, call: Call) -> None:
        latest = self._latest("assistant")
        if not call.id:
            call = call._replace(id=f"{MADE_UP_ID}{len(self._messages)}.{len(latest.calls)}")
        self._waiting.append(call)
        self._messages.append(latest._replace(calls=(*latest.calls, call)))

    def _add_reply(self, reply: Reply) -> None:
        """Pair a result with its call: by id or, if either has none, by name and then by order."""

        def could_answer(call: Call) -> bool:
            if call.id.startswith(MADE_UP_ID):
                return reply.tool in ("", call.tool)
            return not reply.call_id and reply.tool == call.tool

        by_id = [call for call in self._waiting if call.id == reply.call_id]
        candidates = by_id or list(filter(could_answer, self._waiting))
        if candidates:
            self._waiting.remove(candidates[0])
            reply = reply._replace(call_id=candidates[0].id)
        # An unread call has been counted, and its result must not pass for another call's.
        is_of_an_unread_call = candidates and not candidates[0].tool
        self._messages.append(Message("tool", "", replies=() if is_of_an_unread_call else (reply,)))


def _text_of(message: Fields) -> str:
    return result_text(first(message, "content", "parts"))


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
        tagged = [] if "tool_call_id" in message else tagged_results(_text_of(message))
        yield from replies or tagged or [read_reply({"content": content, **message})]


def _assistant_parts(message: Fields) -> Iterator[Part]:
    provider = nested(message, "additional_kwargs")
    calls = _listed_calls(message)
    blocks = list(parts_in(first(message, "content", "parts")))
    if not calls and not any(isinstance(block, Call) for block in blocks):
        calls = _listed_calls(provider)
        if not calls:
            split = (
                with_tagged_calls(part) if isinstance(part, str) else [part] for part in blocks
            )
            blocks = [part for parts in split for part in parts]
    # LangChain keeps the provider's copy of each call beside its own.
    copies = {"", *(call.id for call in calls)} if calls else set()
    yield from parts_in(listed(provider, "tool_outputs"))
    yield from (part for part in blocks if not (isinstance(part, Call) and part.id in copies))
    yield from calls
    for key, value in message.items():
        names_calls = key.startswith(("tool_", "function_")) or key.endswith(("calls", "arguments"))
        if names_calls and key not in _CALL_KEYS and value and isinstance(value, list | dict):
            yield Unread(key)


def _listed_calls(message: Fields) -> list[Call]:
    valid = listed(message, "tool_calls")
    if not valid and message.get("function_call"):
        valid = [decoded(message["function_call"])]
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


def is_envelope(value: Any) -> bool:
    keys = _LISTS if is_message(value) else (*_SENT, *_RECEIVED)
    return isinstance(value, dict) and any(key in value for key in keys)


def opened(envelope: Any) -> list[Any]:
    """Its saved messages, unread. Raises `ValueError`."""
    fields = fields_of(envelope)
    sent = _first_found(fields, _SENT)
    ids = [message["id"] for message in sent if "role" in fields_of(message) and message.get("id")]
    received = [
        message
        for message in _first_found(fields, _RECEIVED)
        if message not in sent and _unwrapped(message)[1].get("id") not in ids
    ]
    system = first(fields, *_SYSTEM)
    prompt = [{"role": "system", "content": fields_of(system).get("parts", system)}]
    return [*(prompt if system else []), *sent, *received]


def _first_found(fields: Fields, keys: tuple[str, ...]) -> list[Any]:
    for key in filter(fields.__contains__, keys):
        value = fields[key]
        if key in _LISTS and not isinstance(value, list):
            raise ValueError(f'"{key}" must be a list, not {quoted(value)}')
        if key in _LISTS:
            return _flat(value)
        found = messages_in(value)
        if found:
            return found[:1] if key in _ALTERNATIVES else found
    return []


def messages_in(value: Any) -> list[Any]:
    """The saved messages in a value that may hold none."""
    if isinstance(value, list):
        return [message for item in value for message in messages_in(item)]
    if is_envelope(value):
        return opened(value)
    return [value] if is_message(value) else []


def _flat(messages: list[Any]) -> list[Any]:
    """LangChain traces a model's messages as a batch of one, and takes a message as a pair."""
    flat = []
    for message in messages:
        match message:
            case [str(role), content]:
                flat.append({"role": role, "content": content})
            case list():
                flat += message
            case _:
                flat.append(message)
    return flat
