"""Gets each receipt to the user once, whichever agent has made the move.

An agent keeps its unsaid receipts in its own state. But a subagent's reply goes to a model, and an
agent that hands off gives none. So a run pools them, for the next agent that speaks to the user.
"""

from collections.abc import Mapping, Sequence

from langchain_core.messages import AnyMessage

from fpf_langgraph._adapter.channel import Unsaid
from fpf_langgraph._adapter.messages import receipts_said
from fpf_langgraph._adapter.task import GraphTask


class Receipts:
    """Those that a reply of this task would carry, by the key of each call."""

    def __init__(
        self, task: GraphTask, messages: Sequence[AnyMessage], unsaid: Mapping[str, Unsaid]
    ) -> None:
        self._task, run = task, task.run
        own = {key: each["text"] for key, each in unsaid.items() if "call" not in each}
        run.receipts.update(own)
        known = own | run.receipts if task.has_the_user else own
        said = receipts_said(messages) if known else ()
        self._due = {
            key: text
            for key, text in known.items()
            if key not in said and run.said_by.get(key, task.id) == task.id
        }

    def __bool__(self) -> bool:
        return bool(self._due)

    def take(self) -> dict[str, str]:
        """No other task gets these. This one may again, if middleware has its model try anew."""
        task = self._task
        said_by = task.run.said_by if task.has_the_user else {}
        return {
            k: text for k, text in self._due.items() if said_by.setdefault(k, task.id) == task.id
        }
