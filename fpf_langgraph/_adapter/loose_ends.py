"""What the tasks of a turn leave for the agent's next model call, which sees the turn whole.

An agent runs each call in a task of its own. A handoff from one would end the others, their
questions and results with them, so it is held back until they are all answered. And a task cannot
see whether the middleware around it lets a pause through.
"""

import warnings
from collections import OrderedDict
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langgraph.errors import ParentCommand
from langgraph.runtime import Runtime
from langgraph.types import Command

from fpf_core._seam.values import GuardWarning
from fpf_langgraph._adapter.handoffs import handoff_in, with_siblings
from fpf_langgraph._adapter.history import ModelTurn
from fpf_langgraph._adapter.results import Output, answer, answer_in, recalled
from fpf_langgraph._adapter.task import GraphTask, run_of
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.turn import RecordedTurn

_MOST_TURNS = 1024
_HANDED_OVER = "Handed over."
_SWALLOWED = (
    "the call of {tool!r} paused, but middleware before the guard caught the pause, so nobody was"
    " asked and the call did not finish: let GraphBubbleUp through in that middleware, or put the"
    " guard before it, or pass batch_asks=True"
)


@dataclass(slots=True)
class _Ends:
    handoffs: dict[str, Command[Any]] = field(default_factory=dict)
    paused: dict[str, str] = field(default_factory=dict)  # the tool, by the run in which it did


class LooseEnds:
    """They are in memory. A turn that goes on in another process finds them in its records."""

    def __init__(self) -> None:
        self._turns: OrderedDict[tuple[Any, str], _Ends] = OrderedDict()
        self._lock = Lock()

    def __bool__(self) -> bool:
        return bool(self._turns)

    def note_pause(self, task: GraphTask, turn: RecordedTurn, call: Call) -> None:
        self._of(task, turn).paused[task.run] = call.name

    def hold(
        self, task: GraphTask, turn: RecordedTurn, asked: ToolCall, output: Output
    ) -> ToolMessage | None:
        """If the output is a handoff, keep it and give the answer that stands in for it."""
        handoff = handoff_in(output)
        if handoff is None:
            return None
        self._of(task, turn).handoffs[asked["id"] or ""] = handoff
        own = answer_in(output, asked["id"] or "", "messages")
        return own.model_copy() if own else answer(asked, _HANDED_OVER)

    def hold_those_done(self, task: GraphTask, turn: RecordedTurn) -> None:
        """LangGraph does not run again a task that finished before its siblings paused."""
        for call in turn.calls:
            record = turn.record_of(call)
            if record and record.status == "done":
                asked = ToolCall(name=call.name, args=call.args, id=call.id)
                self.hold(task, turn, asked, recalled(record.result, asked)[0])

    def tie_up(self, runtime: Runtime[Any], latest: ModelTurn | None) -> None:
        """Raises `ParentCommand` if the turn handed off."""
        with self._lock:
            ends = self._turns.pop(_key(runtime, latest.id), None) if latest else None
        if ends is None or latest is None or latest.person_wrote_after:
            return
        tool = ends.paused.get(run_of(runtime))
        if tool:
            warnings.warn(_SWALLOWED.format(tool=tool), GuardWarning, stacklevel=2)
        ids = [call["id"] for call in latest.message.tool_calls]
        if ends.handoffs.keys() & ids:
            answers = [latest.answers[each] for each in ids if each in latest.answers]
            raise ParentCommand(with_siblings(ends.handoffs, latest.message, answers, "messages"))

    def _of(self, task: GraphTask, turn: RecordedTurn) -> _Ends:
        with self._lock:
            ends = self._turns.setdefault(_key(task.runtime, turn.message.id), _Ends())
            if len(self._turns) > _MOST_TURNS:
                self._turns.popitem(last=False)
        return ends


def _key(runtime: Runtime[Any], message_id: str) -> tuple[Any, str]:
    return runtime.execution_info and runtime.execution_info.thread_id, message_id
