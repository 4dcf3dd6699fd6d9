"""Makes the lookups that a turn's verdicts ask for.

Judging happens inside a commit, where no tool may run. So a verdict that lacks a lookup raises
`LookupsFirst`, which abandons the commit. The turn makes the lookups, and tries the commit again.
"""

from collections.abc import Awaitable, Callable, Sequence

from fpf_core._seam import Fetched, Verdict, failure_of_lookup, next_lookups
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.task import Task


class LookupsFirst(Exception):
    """These verdicts do not count until their `fetches` have been made."""

    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        self.verdicts = verdicts


class Fetching:
    """The tasks of one turn share it. They fetch one at a time, so that none repeats a lookup."""

    def __init__(self, io: IO, play: Callable[[Task, list[Call]], Awaitable[None]]) -> None:
        self.fetched = Fetched()
        self.calls: list[Call] = []
        self._play, self._lock = play, io.lock()

    async def make(self, task: Task, verdicts: Sequence[Verdict]) -> None:
        assert task.fetcher
        async with self._lock:
            fetches = next_lookups(self.fetched, verdicts)
            calls = [task.fetcher.call(fetch.tool, fetch.args) for fetch in fetches]
            self.calls += calls
            if calls:
                await self._play(task, calls)
            self.fetched.calls.update(zip(fetches, map(_failure_of, calls), strict=True))

    async def start_afresh(self) -> None:
        """Time has passed, so live evidence must be fetched again."""
        async with self._lock:
            self.fetched.calls.clear()
            self.fetched.records.clear()


def _failure_of(call: Call) -> str | None:
    if call.status == "ran":
        return None
    if call.status == "refused" and call.outcome:
        return f"could not be called: {call.outcome.explanation}"
    return failure_of_lookup(call.told)
