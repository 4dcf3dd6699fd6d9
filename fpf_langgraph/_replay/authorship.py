"""Tells the user's own messages in a transcript from summaries and tasks, for `origins`."""

import re

from fpf_langgraph._replay.messages import Message

# Saved in a provider's format, LangChain's and deepagents' summaries have lost their mark.
_SUMMARY_OPENINGS = (
    "Here is a summary of the conversation to date:",
    "You are in the middle of a conversation that has been summarized.",
)
_PARAGRAPH = re.compile(r"^|(?<=\n\n)")


class Authorship:
    """A trace shows a task as a user's message, but it repeats what the model gave a tool."""

    def __init__(self) -> None:
        self._phrases: dict[int, set[str]] = {}  # by length, so few endings need be compared

    def note_calls(self, message: Message) -> None:
        for call in message.calls:
            for value in call.args.values() if isinstance(call.args, dict) else ():
                if isinstance(value, str) and " " in value:
                    self._phrases.setdefault(len(value), set()).add(value)

    def is_the_users(self, message: Message) -> bool:
        text = message.text
        if message.role != "user" or message.is_generated or text.startswith(_SUMMARY_OPENINGS):
            return False
        starts = (found.start() for found in _PARAGRAPH.finditer(text))  # a fork's has a preamble
        return not any(
            text[start:] in self._phrases[len(text) - start]
            for start in starts
            if len(text) - start in self._phrases
        )
