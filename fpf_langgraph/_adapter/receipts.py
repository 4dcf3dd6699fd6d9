"""Gets each receipt to the user once, whichever agent has made the move.

An agent keeps its unsaid receipts in its own state. But a subagent's reply goes to a model, and an
agent that hands off gives none. So a run pools them, for the next agent that speaks to the user.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langchain_core.messages import AnyMessage

from fpf_langgraph._adapter.channel import Unsaid
from fpf_langgraph._adapter.messages import receipts_said
from fpf_langgraph._adapter.task import GraphTask


class _Speaker(NamedTuple):
    task: str
    agent: str
    steps: Sequence[int]


class Receipts:
    """Those that a reply of this task would carry, by the key of each call."""

    def __init__(
        self, task: GraphTask, messages: Sequence[AnyMessage], unsaid: Mapping[str, Unsaid]
    ) -> None:
        run, self._speaker = task.run, _Speaker(task.id, task.agent, task.facts.steps)
        self._said_by: dict[str, _Speaker] = run.said_by if task.has_the_user else {}
        own = {key: each["text"] for key, each in unsaid.items() if "call" not in each}
        run.receipts.update(own)
        known = own | run.receipts if task.has_the_user else own
        said = receipts_said(messages) if known else ()
        self._due = {
            key: text
            for key, text in known.items()
            if key not in said and self._may_follow(self._said_by.get(key, self._speaker))
        }

    def __bool__(self) -> bool:
        return bool(self._due)

    def take(self) -> dict[str, str]:
        first = {key: self._said_by.setdefault(key, self._speaker) for key in self._due}
        return {key: text for key, text in self._due.items() if self._may_follow(first[key])}

    def _may_follow(self, earlier: _Speaker) -> bool:
        """If an agent's own reply is not in its messages, middleware has thrown it away."""
        own = self._speaker
        return earlier == own or (earlier.agent == own.agent and earlier.steps != own.steps)
