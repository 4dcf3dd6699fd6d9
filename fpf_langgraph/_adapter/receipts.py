"""Gets each receipt to the user once, whichever agent has made the move.

An agent keeps its unsaid receipts in its own state. But a subagent's reply goes to a model, and an
agent that hands off gives none. So a run pools them, for the next agent that speaks to the user.
The ledger has them too, for a run that pauses or fails before anyone has spoken.

A subgraph may keep its state from one visit to the next, while other agents speak in between. So
what its state has from an earlier visit does not count, and the ledger says what is left of that.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AnyMessage

from fpf_langgraph._adapter.channel import Unsaid
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import receipts_said
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.thread import Thread, visible_pointer
from fpf_langgraph._runtime.state import ThreadState

_HAS_POOLED = "has pooled"  # in what a run's tasks share


async def read_thread(
    guard: Guard, task: GraphTask, state: Any, keys: Sequence[str] = ()
) -> tuple[Thread, ThreadState]:
    """The task's thread as the ledger has it now, whatever this state's pointer says."""
    thread = await Thread.find(guard.policy, guard.ledger, task, state)
    return thread, await thread.read(task, keys)


async def pool_those_left_unsaid(
    guard: Guard, task: GraphTask, state: Any
) -> tuple[Thread, ThreadState] | None:
    """Take over the receipts of earlier runs. It costs a run one reading, which it returns."""
    run, moves, read = task.run, guard.policy.program.moves.values(), None
    if _HAS_POOLED in run.shared or not (task.saver and task.has_the_user):
        return None
    has_a_past = visible_pointer(state) or guard.messages_of(state)[1:] or not task.facts.has_input
    if has_a_past and any(move.tell_user for move in moves):
        _, held = read = await read_thread(guard, task, state)
        run.receipts.update((key, m.receipt) for key, m in held.notes.moves.items() if m.receipt)
    run.shared[_HAS_POOLED] = True
    return read


class _Speaker(NamedTuple):
    task: str
    agent: str
    visit: str
    steps: Sequence[int]


class Receipts:
    """Those that a reply of this task would carry, by the key of each call."""

    def __init__(
        self, task: GraphTask, messages: Sequence[AnyMessage], unsaid: Mapping[str, Unsaid]
    ) -> None:
        run, self._speaker = task.run, _Speaker(task.id, task.agent, task.visit, task.facts.steps)
        self._said_by: dict[str, _Speaker] = run.said_by if task.has_the_user else {}
        own = {key: each["text"] for key, each in unsaid.items() if _is_a_receipt_of(task, each)}
        run.receipts.update(own)
        known = own | run.receipts if task.has_the_user else own
        said = receipts_said(messages) if known else ()
        self._due = {
            key: text
            for key, text in known.items()
            if text and key not in said and self._may_follow(self._said_by.get(key, self._speaker))
        }

    def __bool__(self) -> bool:
        return bool(self._due)

    def take(self) -> dict[str, str]:
        first = {key: self._said_by.setdefault(key, self._speaker) for key in self._due}
        return {key: text for key, text in self._due.items() if self._may_follow(first[key])}

    def _may_follow(self, earlier: _Speaker) -> bool:
        """If this visit's own reply is not in its messages, middleware has thrown it away."""
        own = self._speaker
        is_this_visits = (earlier.agent, earlier.visit) == (own.agent, own.visit)
        return earlier == own or (is_this_visits and earlier.steps != own.steps)


def _is_a_receipt_of(task: GraphTask, unsaid: Unsaid) -> bool:
    """A replay takes up a visit under a new name, and its reply must have the receipts again."""
    is_this_visits = task.facts.is_replay or unsaid.get("visit") in (None, task.visit)
    return is_this_visits and "call" not in unsaid
