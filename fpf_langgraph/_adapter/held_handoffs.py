"""Handoffs that a turn's tasks leave for the agent's next model call, which sees the turn whole.

An agent runs each call in a task of its own. A handoff from one would end the others, their
questions and results with them, so it is held back until they are all answered. That may be in a
later run, so it is not the run that holds it.
"""

from collections import OrderedDict
from threading import Lock
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langgraph.errors import ParentCommand
from langgraph.runtime import Runtime
from langgraph.types import Command

from fpf_langgraph._adapter.handoffs import handoff_in, with_siblings
from fpf_langgraph._adapter.history import ModelTurn
from fpf_langgraph._adapter.results import Output, answer, answer_in, recalled
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.turn import RecordedTurn

_MOST_TURNS = 1024
_HANDED_OVER = "Handed over."


class HeldHandoffs:
    """They are in memory. A turn that goes on in another process finds them in its records."""

    def __init__(self) -> None:
        self._turns: OrderedDict[tuple[Any, str], dict[str, Command[Any]]] = OrderedDict()
        self._lock = Lock()

    def __bool__(self) -> bool:
        return bool(self._turns)

    def hold(
        self, task: GraphTask, turn: RecordedTurn, asked: ToolCall, output: Output
    ) -> ToolMessage | None:
        """If the output is a handoff, keep it and give the answer that stands in for it."""
        handoff = handoff_in(output)
        if handoff is None:
            return None
        with self._lock:
            held = self._turns.setdefault(_key(task.runtime, turn.message.id), {})
            held[asked["id"] or ""] = handoff
            if len(self._turns) > _MOST_TURNS:
                self._turns.popitem(last=False)
        own = answer_in(output, asked["id"] or "", "messages")
        return own.model_copy() if own else answer(asked, _HANDED_OVER)

    def hold_those_done(self, task: GraphTask, turn: RecordedTurn) -> None:
        """LangGraph does not run again a task that finished before its siblings paused."""
        for call in turn.calls:
            record = turn.record_of(call)
            if record and record.status == "done":
                asked = ToolCall(name=call.name, args=call.args, id=call.id)
                self.hold(task, turn, asked, recalled(record.result, asked)[0])

    def let_go(self, runtime: Runtime[Any], latest: ModelTurn | None) -> None:
        """Raises `ParentCommand` if the turn handed off."""
        with self._lock:
            held = self._turns.pop(_key(runtime, latest.id), None) if latest else None
        if held is None or latest is None or latest.person_wrote_after:
            return
        ids = [call["id"] for call in latest.message.tool_calls]
        if held.keys() & ids:
            answers = [latest.answers[each] for each in ids if each in latest.answers]
            raise ParentCommand(with_siblings(held, latest.message, answers, "messages"))


def _key(runtime: Runtime[Any], message_id: str) -> tuple[Any, str]:
    return runtime.execution_info and runtime.execution_info.thread_id, message_id
