"""Makes the lookups that a turn's verdicts ask for.

Judging happens inside a commit, where no tool may run. So a verdict that lacks a lookup raises
`LookupsFirst`, which abandons the commit. The turn makes the lookups, and tries the commit again.
"""

from collections.abc import Awaitable, Callable, Sequence

from fpf_core._seam import Clock, Fetched, Verdict, failure_of_lookup, footprint_of, next_lookups
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.run import Lookups
from fpf_langgraph._runtime.task import Task

# For so long, live evidence counts as fetched just before a call.
_JUST_NOW_SECONDS = 1


class LookupsFirst(Exception):
    """These verdicts do not count until their `fetches` have been made."""

    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        self.verdicts = verdicts


class Fetching:
    """The tasks of one turn share it. They fetch one at a time, so that none repeats a lookup."""

    def __init__(
        self, io: IO, clock: Clock, play: Callable[[Task, list[Call]], Awaitable[None]]
    ) -> None:
        self.fetched = Fetched()
        self.calls: list[Call] = []
        self._play, self._clock, self._lock = play, clock, io.lock()
        self._last_made: float | None = None

    async def make(self, task: Task, verdicts: Sequence[Verdict]) -> None:
        assert task.fetcher
        async with self._lock:
            fetches = next_lookups(self.fetched, verdicts)
            calls = [task.fetcher.call(fetch) for fetch in fetches]
            self.calls += calls
            if calls:
                await self._play(task, calls)
                self._last_made = self._now()
            self.fetched.calls.update(zip(fetches, map(_failure_of, calls), strict=True))

    def to_hand_on(self, after: str | None) -> Lookups | None:
        return Lookups(self.fetched, self._last_made, after) if self._last_made else None

    def take_over(self, lookups: Lookups) -> None:
        """Count another task's lookups as this turn's, if it has only just made them."""
        if self._now() - lookups.made_at <= _JUST_NOW_SECONDS:
            self.fetched, self._last_made = lookups.fetched, lookups.made_at

    def is_behind_for(self, verdict: Verdict) -> bool:
        """Whether a call that reads live evidence has stood in a queue since it was fetched."""
        if not (self._last_made and verdict.fires and verdict.move):
            return False
        live, records = footprint_of(verdict).live, self.fetched.records
        times = [record.time for held, record in [*records.items()] if held in live]
        read_at = max(times, default=self._last_made)
        return bool(live) and self._now() - read_at > _JUST_NOW_SECONDS

    async def start_afresh(self) -> None:
        """Time has passed, so live evidence must be fetched again."""
        async with self._lock:
            self._last_made = None
            self.fetched.calls.clear()
            self.fetched.records.clear()
            self.fetched.found.clear()

    def _now(self) -> float:
        return self._clock().timestamp()


def _failure_of(call: Call) -> str | None:
    if call.status == "ran":
        return None
    if call.status == "refused" and call.outcome:
        return f"could not be called: {call.outcome.explanation}"
    return failure_of_lookup(call.told)
