"""Lets a tool be taken up again where it paused, though its finished siblings are not run again.

LangGraph pairs a task's questions with their answers, and its subgraphs with their checkpoints, by
counting. A node runs many calls in one task, so each call gets counters of its own, and a bookmark
in its record says where they began.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any
from uuid import uuid4

from langgraph.checkpoint.serde.types import RESUME

from fpf_langgraph._adapter.internals import Write
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.migrations import notes_of_a_paused_task
from fpf_langgraph._runtime.state import Json


class Bookmarks:
    """Those of the calls that one task runs, from their records as the task begins."""

    def __init__(
        self,
        task: GraphTask,
        calls: Sequence[Call],
        records: Mapping[str, CallRecord] | None = None,
        *,
        may_be_old: bool = False,
    ) -> None:
        held = [(call, records[call.key]) for call in calls if records and call.key in records]
        self.task, self.is_shared = task, len(calls) > 1
        self.earlier = {c.key: r.bookmark for c, r in held if r.bookmark and r.task == task.id}
        # Of the calls that paused, the run showed the question of the first.
        self.asker = next((call for call, record in held if record.status == "suspended"), None)
        self._taken = {number for each in self.earlier.values() for number in each["subgraphs"]}
        self._one_count = count() if may_be_old else None
        self._stride = max((call.position for call in calls), default=0) + 1

    def free_numbers(self, call: Call) -> Iterator[int]:
        """They go by the call's position, since a crash leaves no bookmark and the calls race.

        A task that was begun with no bookmarks has numbered its subgraphs as they came.
        """
        numbers = self._one_count or count(call.position, self._stride)
        return filter(lambda number: number not in self._taken, numbers)


class Bookmark:
    """One attempt at a call. It also notes what the tool writes to the state on its own."""

    def __init__(self, bookmarks: Bookmarks, call: Call) -> None:
        task = self._task = bookmarks.task
        earlier, answers = bookmarks.earlier.get(call.key, {}), task.internals.answers_in_order
        self._is_shared, self._is_lookup = bookmarks.is_shared, call.lookup is not None
        self._hears_answers = call is bookmarks.asker or not bookmarks.is_shared
        old = notes_of_a_paused_task(answers)
        self._old_notes, self._old_answers = old if old else ({}, 0)
        first = earlier.get("first_answer", self._old_answers)
        self._first_answer: int = first if self._hears_answers else len(answers)
        self._numbers = chain(earlier.get("subgraphs", ()), bookmarks.free_numbers(call))
        self._subgraphs: list[int] = []
        self.writes: list[Write] = []

    def configurable(self) -> dict[str, Any]:
        internals = self._task.internals
        if self._is_lookup:  # it takes no other call's answer or checkpoint, and leaves no writes
            return internals.for_a_tool(
                send=lambda writes: None,
                answers=[],
                next_answer=count().__next__,
                next_subgraph=lambda: uuid4().int,
                hears_answers=False,
            )
        if not (self._is_shared or self._old_notes):
            return internals.for_a_tool(send=self._send)
        is_the_guards = self._old_notes and self._old_notes["shown"] in self._task.run.answered - {
            None
        }
        return internals.for_a_tool(
            send=self._send,
            answers=internals.answers_in_order[: self._old_answers] if is_the_guards else None,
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
