"""What marks a message in the user's role as the work of a program."""

from collections.abc import Mapping
from typing import Any

# LangChain's summaries and notes have the first. The second brings a remote subagent's result.
_MARKS = ("lc_source", "deepagents_notification")


def is_generated(name: object, additional_kwargs: Mapping[str, Any]) -> bool:
    """Agents that pass their work on as a human message sign it with their name."""
    return bool(name) or any(mark in additional_kwargs for mark in _MARKS)
