"""Lets a tool be taken up again where it paused, though its finished siblings are not run again.

LangGraph pairs a task's questions with their answers, and its subgraphs with their checkpoints, by
counting. A node runs many calls in one task, so each call gets counters of its own, and a bookmark
in its record says where they began.
"""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any
from uuid import uuid4

from langgraph.checkpoint.serde.types import RESUME

from fpf_langgraph._adapter.langgraph import Write
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.turn import RecordedTurn


class Bookmarks:
    """Those of the calls that one task runs."""

    def __init__(self, task: GraphTask, turn: RecordedTurn, calls: Sequence[Call]) -> None:
        records = [(call, turn.record_of(call)) for call in calls]
        self.task, self.is_shared = task, len(calls) > 1
        self.earlier = {
            call.key: record.bookmark
            for call, record in records
            if record and record.bookmark and record.task == task.id
        }
        # Of the calls that paused, the run showed the question of the first.
        paused = (call for call, record in records if record and record.status == "suspended")
        self.asker = next(paused, None)
        taken = {number for bookmark in self.earlier.values() for number in bookmark["subgraphs"]}
        self.free_numbers = filter(lambda number: number not in taken, count())


class Bookmark:
    """One attempt at a call. It also notes what the tool writes to the state on its own."""

    def __init__(self, bookmarks: Bookmarks, call: Call) -> None:
        task = self._task = bookmarks.task
        earlier = bookmarks.earlier.get(call.key, {})
        self._is_shared, self._is_lookup = bookmarks.is_shared, call.is_lookup
        self._hears_answers = call is bookmarks.asker or not bookmarks.is_shared
        if self._hears_answers:
            self._first_answer: int = earlier.get("first_answer", task.version_1_answers)
        else:
            self._first_answer = len(task.internals.answers_in_order)
        self._numbers = chain(earlier.get("subgraphs", ()), bookmarks.free_numbers)
        self._subgraphs: list[int] = []
        self.writes: list[Write] = []

    def configurable(self) -> dict[str, Any]:
        task = self._task
        if self._is_lookup:  # it takes no other call's answer or checkpoint, and leaves no writes
            return task.internals.for_a_tool(
                send=lambda writes: None,
                answers=[],
                next_answer=count().__next__,
                next_subgraph=lambda: uuid4().int,
                hears_answers=False,
            )
        if not (self._is_shared or task.version_1_notes):
            return task.internals.for_a_tool(send=self._send)
        answers = task.internals.answers_in_order
        return task.internals.for_a_tool(
            send=self._send,
            answers=answers[: task.version_1_answers] if task.took_a_version_1_answer else None,
            next_answer=count(self._first_answer).__next__,
            next_subgraph=self._next_subgraph,
            hears_answers=self._hears_answers,
        )

    def to_json(self) -> Json | None:
        if not self._is_shared:
            return None
        return {"first_answer": self._first_answer, "subgraphs": self._subgraphs}

    def _next_subgraph(self) -> int:
        self._subgraphs.append(next(self._numbers))
        return self._subgraphs[-1]

    def _send(self, writes: Sequence[Write]) -> None:
        self.writes += [write for write in writes if write[0] != RESUME]
        self._task.internals.send(writes)
