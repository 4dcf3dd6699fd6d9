"""An agent starts one task for each call. Those of one turn share it, so it is opened only once."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from threading import Lock
from typing import Any

from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.turn import RecordedTurn

# Only a saving: a task that does not find its turn here opens it from the ledger.
_MOST_TURNS = 64


@dataclass(slots=True)
class _Entry:
    opening: Any  # a lock of the task's kind, sync or async
    guard: Guard  # as it was when the first task began, though a map may be reloaded since
    turn: RecordedTurn | None = None


class SharedTurns:
    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = Lock()

    async def get(
        self, task: GraphTask, guard: Guard, open_turn: Callable[[Guard], Awaitable[RecordedTurn]]
    ) -> tuple[Guard, RecordedTurn]:
        with self._lock:
            entry = self._entries.setdefault(_key(task), _Entry(task.io.lock(), guard))
            if len(self._entries) > _MOST_TURNS:
                self._entries.popitem(last=False)
        async with entry.opening:
            entry.turn = entry.turn or await open_turn(entry.guard)
        return entry.guard, entry.turn

    def discard(self, task: GraphTask) -> None:
        with self._lock:
            self._entries.pop(_key(task), None)


def _key(task: GraphTask) -> Hashable:
    return task.thread_id, task.run, task.agent, task.config["metadata"]["langgraph_step"]
