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
    for message in messages:
        note = _note_of(message)
        if note and map_sha256.startswith(note["map"]):
            changes |= note.get("changes", {})
    return changes


def with_notes_joined(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """A turn's news follows its last answer, whichever of its calls was the last to end."""
    joined: list[AnyMessage] = []
    news: list[str] = []
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        note = _note_of(message)
        news += note.get("news", ())
        # Other middleware may have cleared or redacted the refusal since, and that must hold.
        if note and message.content == note.get("refusal"):
            message = message.model_copy(update={"content": note["advice"]})
        if news and not isinstance(following, ToolMessage):
            message = _followed_by(message, news_text(list(dict.fromkeys(news))))
            news = []
        joined.append(message)
    return joined


def _note_of(message: AnyMessage) -> dict[str, Any]:
    return message.response_metadata.get(_KEY, {}) if isinstance(message, ToolMessage) else {}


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
        if fields is None or any(vars(tool).get(k) is not v for k, v in fields.items()):
            copy = tool.model_copy(update={"description": (tool.description + addition).strip()})
            self._copies[tool.name] = dict(vars(tool)), copy
        return copy
