"""Tells the user's own messages in a transcript from summaries and tasks, for `origins`."""

from collections.abc import Sequence

from fpf_langgraph._replay.messages import Message

# Saved in a provider's format, LangChain's and deepagents' summaries have lost their mark.
_SUMMARY_OPENINGS = (
    "Here is a summary of the conversation to date:",
    "You are in the middle of a conversation that has been summarized.",
)


def is_the_users(message: Message, earlier: Sequence[Message]) -> bool:
    """A trace shows a task as a user's message, but it repeats what the model gave a tool."""
    if message.role != "user" or message.is_generated or message.text.startswith(_SUMMARY_OPENINGS):
        return False
    text = f"\n\n{message.text}"  # a fork's task follows a preamble
    return not any(
        isinstance(value, str) and " " in value and text.endswith(f"\n\n{value}")
        for each in earlier
        for call in each.calls
        if isinstance(call.args, dict)
        for value in call.args.values()
    )
