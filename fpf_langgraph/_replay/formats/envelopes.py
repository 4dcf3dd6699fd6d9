"""Finds the messages in a request, a response or a graph's state."""

from typing import Any

from fpf_core._seam.values import quoted
from fpf_langgraph._replay.formats.chat import is_message
from fpf_langgraph._replay.formats.fields import Fields, fields_of, first

_LISTS = ("messages", "traj", "contents")
_SENT = (*_LISTS, "values", "channel_values", "update", "input", "request")
_ALTERNATIVES = ("choices", "candidates", "generations")
_RECEIVED = (*_ALTERNATIVES, "output", "response")
_SYSTEM = ("system", "system_instruction", "instructions")


def is_envelope(value: Any) -> bool:
    keys = _LISTS if is_message(value) else (*_SENT, *_RECEIVED)
    return isinstance(value, dict) and any(key in value for key in keys)


def opened(envelope: Any) -> list[Any]:
    """Its saved messages, unread. Raises `ValueError`."""
    fields = fields_of(envelope)
    sent = _first_found(fields, _SENT)
    received = [message for message in _first_found(fields, _RECEIVED) if message not in sent]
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
