"""Lets a tool be taken up again where it paused, though its finished siblings are not run again.

LangGraph pairs a task's questions with their answers, and its subgraphs with their checkpoints, by
counting. A node runs many calls in one task, so each call gets counters of its own, and a bookmark
in its record says where they began.
"""

from collections.abc import Iterator
from itertools import chain, count
from typing import Any
from uuid import uuid4

from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.migrations import notes_of_a_paused_task
from fpf_langgraph._runtime.state import Json


class Bookmarks:
    """Those of the calls that one task runs, from their records as the task begins."""

    def __init__(self, task: GraphTask, turn: GuardedTurn) -> None:
        calls, records = turn.calls, turn.records
        held = [(call, records[call.key]) for call in calls if call.key in records]
        self.is_shared = len(calls) > 1
        self.earlier = {c.key: r.bookmark for c, r in held if r.bookmark and r.task == task.id}
        # Of the calls that paused, the run showed the question of the first.
        self.asker = next((call for call, record in held if record.status == "suspended"), None)
        if turn.is_old and not held and task.internals.has_paused(task.id):  # it is not known which
            moves = turn.guard.policy.move_tools
            self.asker = next((call for call in calls if call.name not in moves), None)
        self._taken = {number for each in self.earlier.values() for number in each["subgraphs"]}
        self._one_count = count() if turn.is_old else None
        self._stride = max(call.position for call in calls) + 1

    def free_numbers(self, call: Call) -> Iterator[int]:
        """They go by the call's position, since a crash leaves no bookmark and the calls race.

        A task that was begun with no bookmarks has numbered its subgraphs as they came.
        """
        numbers = self._one_count or count(call.position, self._stride)
        return filter(lambda number: number not in self._taken, numbers)


class Bookmark:
    """One attempt at a call. With no `bookmarks`, its task runs no other."""

    def __init__(self, task: GraphTask, call: Call, bookmarks: Bookmarks | None) -> None:
        self._task, self._is_shared = task, bool(bookmarks and bookmarks.is_shared)
        earlier = bookmarks.earlier.get(call.key, {}) if bookmarks else {}
        answers = task.internals.answers_in_order
        self._hears_answers = not (bookmarks and self._is_shared) or call is bookmarks.asker
        self._old_notes, self._old_answers = notes_of_a_paused_task(answers) or ({}, 0)
        first = earlier.get("first_answer", self._old_answers)
        self._first_answer: int = first if self._hears_answers else len(answers)
        free = (
            bookmarks.free_numbers(call) if bookmarks else count(call.position, call.position + 1)
        )
        self._numbers = chain(earlier.get("subgraphs", ()), free)
        self._subgraphs: list[int] = []

    @property
    def counters(self) -> dict[str, Any]:
        """Keywords for `Internals.for_a_tool`."""
        if not (self._is_shared or self._old_notes):
            return {}
        answered, answers = self._task.run.answered, self._task.internals.answers_in_order
        is_the_guards = self._old_notes and self._old_notes["shown"] in answered - {None}
        return {
            "answers": answers[: self._old_answers] if is_the_guards else None,
            "next_answer": count(self._first_answer).__next__,
            "next_subgraph": self._next_subgraph,
            "hears_answers": self._hears_answers,
        }

    def to_json(self) -> Json | None:
        if not self._is_shared:
            return None
        return {"first_answer": self._first_answer, "subgraphs": self._subgraphs}

    def _next_subgraph(self) -> int:
        self._subgraphs.append(next(self._numbers))
        return self._subgraphs[-1]


def apart_from_the_task() -> dict[str, Any]:
    """Keywords for a lookup, which takes no call's answer or checkpoint, and leaves no writes."""
    return {
        "send": lambda writes: None,
        "answers": [],
        "next_answer": count().__next__,
        "next_subgraph": lambda: uuid4().int,
        "hears_answers": False,
    }
