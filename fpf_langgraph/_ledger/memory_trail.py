"""The trail of a ledger in memory: the latest events, which are chained only when they are read."""

import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from fpf_langgraph._ledger.trail import HOST_CHAIN, Event, chain_of, linked

MAX_TRAIL_BYTES = 4 * 2**20
_EVENT_OVERHEAD = 500


class _Kept(NamedTuple):
    thread: str | None  # None for the host's
    event: Event
    size: int
    written_at: float


class MemoryTrail:
    def __init__(self) -> None:
        self._kept: deque[_Kept] = deque()
        self._size = 0

    def append(self, thread: str | None, events: Iterable[Event]) -> None:
        for event in events:
            size = _EVENT_OVERHEAD + len(repr(event))
            self._kept.append(_Kept(thread, event, size, time.time()))
            self._size += size
        while self._size > MAX_TRAIL_BYTES:
            self._size -= self._kept.popleft().size

    def prune(self, cutoff: float) -> None:
        in_use = {kept.thread for kept in self._kept if kept.written_at > cutoff}
        self._kept = deque(kept for kept in self._kept if kept.thread in in_use)
        self._size = sum(kept.size for kept in self._kept)

    def events(self, thread_id: str | None) -> list[Event]:
        """Of one thread or of all, oldest first."""
        lasts: dict[str, Event] = {}
        events = []
        for kept in self._kept:
            if thread_id not in (None, kept.event.get("thread_id")):
                continue
            chain = HOST_CHAIN if kept.thread is None else chain_of(kept.thread)
            lasts[chain] = linked(kept.event, chain, lasts.get(chain))
            events.append(lasts[chain])
        return events
