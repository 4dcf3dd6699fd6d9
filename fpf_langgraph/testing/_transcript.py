"""The end of a conversation, for a failure's message."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from fpf_core._seam.values import cut, printable

_MESSAGES_SHOWN = 4
_MAX_LINE_CHARS = 500


def last_messages(messages: Sequence[BaseMessage]) -> str:
    return "\n".join(map(_line, messages[-_MESSAGES_SHOWN:]))


def _line(message: BaseMessage) -> str:
    calls = message.tool_calls if isinstance(message, AIMessage) else ()
    parts = [message.text, *(f"{call['name']} {call['args']}" for call in calls)]
    return f"  {message.type}: {printable(cut(' '.join(filter(None, parts)), _MAX_LINE_CHARS))}"
