"""Hides sensitive values in what a tool gave, before the ledger keeps it."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import Command, Overwrite, Send

from fpf_core._seam.sensitive import STARS, Masker
from fpf_core._seam.values import plain

_MESSAGE_DATA = (
    *("content", "artifact", "tool_calls", "invalid_tool_calls"),
    *("additional_kwargs", "response_metadata"),
)


def masked(masker: Masker, output: Any) -> Any:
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


def masked_writes(masker: Masker, writes: Any) -> list[Any]:
    """A key of the graph's state is a field like any other."""
    return [pair for key, value in writes for pair in masked(masker, {key: value}).items()]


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
