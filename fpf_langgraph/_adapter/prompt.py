"""Builds what a model is sent, so that each request extends the one before it.

The guard's words on a tool's result are written once, as a note in the `response_metadata` of the
stored message, which no provider's client sends. A request joins each note to its message. So it is
a function of the stored messages alone, and a pause, a restart or a new release cannot change it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypedDict, Unpack

from langchain_core.messages import AnyMessage, ToolMessage
from langchain_core.tools import BaseTool

from fpf_langgraph._adapter.tools import still_has
from fpf_langgraph._runtime.news import Changes
from fpf_langgraph._runtime.wording import news_text

NOTE_FORMAT = 1

_KEY = "fpf"


class Note(TypedDict, total=False):
    """The guard's words on one message. Field names are the stored format's keys."""

    refusal: str  # the message's text, for as long as `advice` stands in for it
    advice: str
    changes: Changes
    news: list[str]


def note_on(message: ToolMessage, map_sha256: str, **note: Unpack[Note]) -> None:
    """Add to the message's note."""
    earlier = message.response_metadata.get(_KEY, {})
    whole = {**earlier, **note, "format": NOTE_FORMAT, "map": map_sha256[:12]}
    message.response_metadata = message.response_metadata | {_KEY: whole}


def changes_told(messages: Sequence[AnyMessage], map_sha256: str) -> Changes:
    """What these messages say about one map. So what was trimmed away is news again."""
    changes: dict[str, str | None] = {}
    for note in _notes_in(messages).values():
        if map_sha256.startswith(note["map"]):
            changes |= note.get("changes", {})
    return changes


def with_notes_joined(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """A turn's news follows its last answer, whichever of its calls was the last to end."""
    joined = list(messages)
    news: dict[int, list[str]] = {}
    for index, note in _notes_in(messages).items():
        # Other middleware may have cleared or redacted the refusal since, and that must hold.
        if messages[index].content == note.get("refusal"):
            joined[index] = messages[index].model_copy(update={"content": note["advice"]})
        if note.get("news"):
            news.setdefault(_last_answer_from(index, messages), []).extend(note["news"])
    for index, sentences in news.items():
        joined[index] = _followed_by(joined[index], news_text(list(dict.fromkeys(sentences))))
    return joined


def _notes_in(messages: Sequence[AnyMessage]) -> dict[int, dict[str, Any]]:
    """By index. Each turn reads the whole history for them, so the first test is the cheapest."""
    found = {
        index: message.response_metadata[_KEY]
        for index, message in enumerate(messages)
        if _KEY in getattr(message, "response_metadata", ()) and isinstance(message, ToolMessage)
    }
    return {
        index: note
        for index, note in found.items()
        if isinstance(note, dict) and note.get("format") == NOTE_FORMAT
    }


def _last_answer_from(index: int, messages: Sequence[AnyMessage]) -> int:
    while index + 1 < len(messages) and isinstance(messages[index + 1], ToolMessage):
        index += 1
    return index


def _followed_by(message: AnyMessage, text: str) -> AnyMessage:
    old = message.content
    new = old + text if isinstance(old, str) else [*old, {"type": "text", "text": text}]
    return message.model_copy(update={"content": new})


class Descriptions:
    """Adds to tools' descriptions. Copies are kept, because each must build its schema anew."""

    def __init__(self, addition_for: Callable[[str], str]) -> None:
        self._addition_for = cache(addition_for)
        self._copies: dict[str, tuple[dict[str, Any], BaseTool]] = {}

    def described(self, tool: BaseTool) -> BaseTool:
        addition = self._addition_for(tool.name)
        if not addition:
            return tool
        fields, copy = self._copies.get(tool.name, (None, tool))
        if fields is None or not still_has(tool, fields):
            copy = tool.model_copy(update={"description": (tool.description + addition).strip()})
            self._copies[tool.name] = dict(vars(tool)), copy
        return copy
