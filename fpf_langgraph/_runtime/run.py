"""What outlasts one turn in this process: the run, its leases, and the states last seen.

All of it is either a cache or belongs to one run. Another process, which has none of it, comes to
the same decisions from the ledger.
"""

import logging
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from threading import Lock, Thread
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from fpf_core._seam.sensitive import Vault
from fpf_langgraph._ledger import Ledger, LedgerError, MemoryLedger
from fpf_langgraph._ledger.base import UnusableLedger, last_seen
from fpf_langgraph._ledger.transactions import Query
from fpf_langgraph._runtime.host import Identity
from fpf_langgraph._runtime.io import IO, SYNC
from fpf_langgraph._runtime.state import Json, Place, ThreadState

_T = TypeVar("_T")

logger = logging.getLogger("fpf_langgraph")

_STATES_CACHED = 128  # for each ledger, beside those that live runs hold
_RETRY_SECONDS = 0.5
_UNREAD_SECONDS = 2  # after which a stream counts as abandoned, if another run wants its thread
_LEASES_OF_PATIENCE = 2  # for a ledger that keeps failing
FIRST_PAUSE, LONGEST_PAUSE = 0.005, 0.25  # seconds between looks, and between retries

_holders: "WeakValueDictionary[str, GraphRun]" = WeakValueDictionary()


@dataclass(slots=True)
class Subagent:
    """One that makes moves, in a conversation that lasts only for this visit.

    If it fails, or the task around it is tried again, no model is left that has seen those moves.
    """

    attempts: Mapping[str, int]  # of each task around it
    ledger: Ledger
    abandon: Callable[[], None]  # writes that down, and blocks if the ledger does
    has_failed: bool = False

    def fail(self) -> None:
        self.has_failed = True


@dataclass(eq=False)
class GraphRun:
    """One invocation of a graph, with every agent in it."""

    id: str
    has_paused: Callable[[], bool] = lambda: False  # though its caller may have yet to let it end
    halt_if_idle: Callable[[float], bool] = lambda _: False  # if so long unread; True if it did
    has_lost: bool = False  # another run has moved the thread on, so this one makes no move
    has_taken_over: bool = False  # from a stream that was abandoned, which counts as a crash
    has_ended: bool = False
    pin: Identity | None = None  # what a resumed agent leaves for the agents that follow it
    answered: set[str | None] = field(default_factory=set)  # its answers that have been applied
    shared: dict[Hashable, Any] = field(default_factory=dict)  # what its tasks leave each other
    receipts: dict[str, str] = field(default_factory=dict)  # of all its agents, by the call's key
    said_by: dict[str, Any] = field(default_factory=dict)  # who has given the user each
    subagents: dict[str, Subagent] = field(default_factory=dict)
    unsaved: set[tuple[Ledger, str]] = field(default_factory=set)  # threads that end with it
    _states: dict[tuple[Ledger, Place], ThreadState] = field(default_factory=dict)
    _leases: set[tuple[Ledger, str]] = field(default_factory=set)

    @cached_property
    def vault(self) -> Vault:
        """For a run with no checkpointer, whose thread never leaves this process."""
        return Vault()

    @cached_property
    def scratch(self) -> Ledger:
        """A ledger for turns that must leave the real one alone."""
        return MemoryLedger()

    def last_state(self, ledger: Ledger, place: Place) -> ThreadState | None:
        return self._states.get((ledger, place)) or last_state(ledger, place)

    def remember(self, ledger: Ledger, place: Place, state: ThreadState) -> None:
        self._states[ledger, place] = state
        if (ledger, place.thread) in self.unsaved:
            return
        cached = last_seen.setdefault(ledger, OrderedDict())
        cached.pop(place, None)
        cached[place] = state
        if len(cached) > _STATES_CACHED:
            cached.popitem(last=False)

    def holds(self, ledger: Ledger, thread: str) -> bool:
        return (ledger, thread) in self._leases

    def hold(self, ledger: Ledger, thread: str) -> None:
        """Keep this run's lease on the thread alive."""
        self._leases.add((ledger, thread))
        _holders[self.id] = self
        ledger._leases.hold("thread", thread, self.id)
        if self.has_ended:  # a cancelled run does not wait for every task's last commit
            self.release(ledger)

    def failed_agents(self, attempts: Mapping[str, int]) -> list[str]:
        """Those that have failed, or that belong to an earlier one of these tasks' attempts."""
        subagents = [*self.subagents.items()]
        for _, each in subagents:
            each.has_failed |= any(attempts.get(task, n) > n for task, n in each.attempts.items())
        return [agent for agent, each in subagents if each.has_failed]

    def end(self, has_failed: bool) -> None:
        for _, work in self._last_duties(has_failed):
            work()
        self._forget()

    async def end_off_the_loop(self, has_failed: bool) -> None:
        for ledger, work in self._last_duties(has_failed):
            await ledger._off_loop(work)
        self._forget()

    def _last_duties(self, has_failed: bool) -> Iterator[tuple[Ledger, Callable[[], None]]]:
        """A run that has failed may be resumed, and then its subagents go on where they were."""
        self.has_ended = True
        for each in [*self.subagents.values()]:
            if each.has_failed and not has_failed:
                yield each.ledger, each.abandon
        for ledger in {ledger for ledger, _ in [*self._leases]}:
            yield ledger, partial(self.release, ledger)

    def _forget(self) -> None:
        for ledger, thread in self.unsaved:
            ledger._discard(thread)
        self.shared.clear()
        self.subagents.clear()

    def release(self, ledger: Ledger) -> None:
        """Let go of this run's threads in one ledger. It blocks if the ledger does."""
        for thread in [thread for its, thread in [*self._leases] if its is ledger]:
            self._leases.discard((ledger, thread))
            ledger._leases.drop("thread", thread, self.id)
            try:
                ledger._release(thread, self.id)
            except LedgerError as error:
                logger.warning("A thread's lease is left to lapse: %s", error)
        for (its, place), state in [*self._states.items()]:
            if its is ledger and state.holder == self.id and last_state(ledger, place) is state:
                self.remember(ledger, place, state._replace(holder=None))


def last_state(ledger: Ledger, place: Place) -> ThreadState | None:
    cached = last_seen.get(ledger)
    return cached.get(place) if cached else None


def read_state(
    ledger: Ledger, place: Place, fresh: Callable[[], Json], keys: Collection[str] = ()
) -> ThreadState:
    """Read a thread outside any turn. It blocks if the ledger does."""
    reading = ledger._read(Query(thread=place.thread, scopes=place.scopes, keys=keys))
    return ThreadState.blank(fresh()).after(reading, place, fresh)


def release_if_idle(ledger: Ledger, holder: str, rival: GraphRun) -> None:
    """Take a thread from a streamed run of this process, which ends only when it is read or closed.

    A host may resume from inside the loop that streams the paused run, or just stop reading.
    """
    run = _holders.get(holder)
    if run and run.has_paused():
        run.release(ledger)
    elif run and run.halt_if_idle(_UNREAD_SECONDS):
        run.has_lost = rival.has_taken_over = True
        run.release(ledger)


def persistently(ledger: Ledger, use: Callable[..., _T], *args: Any) -> _T:
    """Use the ledger, and again while it is out of reach. Sending a commit twice is safe."""
    give_up_at, pause = None, FIRST_PAUSE
    while True:
        try:
            return use(*args)
        except UnusableLedger:
            raise
        except LedgerError:
            give_up_at = (
                give_up_at or time.monotonic() + _LEASES_OF_PATIENCE * ledger._lease_seconds
            )
            if time.monotonic() > give_up_at:
                raise
        time.sleep(pause)
        pause = min(pause * 2, LONGEST_PAUSE)


def blocking(ledger: Ledger, io: IO, work: Callable[..., _T], *args: Any) -> Awaitable[_T]:
    """Do work that uses the ledger, off the event loop if it would block that."""
    if io.is_async and ledger._durable:
        return ledger._off_loop(work, *args)
    return SYNC.call(work, *args)


class Backlog:
    """Commits that must still be made, though the ledger was out of reach for too long.

    A thread of its own retries them. So does the next turn on the same conversation, first.
    """

    def __init__(self) -> None:
        self._jobs: dict[tuple[Ledger, str], deque[Callable[[], None]]] = {}
        self._lock = Lock()

    def add(self, ledger: Ledger, thread: str, job: Callable[[], None]) -> None:
        self._jobs.setdefault((ledger, thread), deque()).append(job)
        Thread(target=self._retry, args=(ledger, thread), name="fpf-backlog", daemon=True).start()

    def flush(self, ledger: Ledger, thread: str) -> None:
        """Raises `LedgerError`, and keeps the job, if the ledger is still out of reach."""
        if (ledger, thread) not in self._jobs:
            return
        with self._lock:
            jobs = self._jobs.get((ledger, thread), ())
            while jobs:
                jobs[0]()
                jobs.popleft()
            self._jobs.pop((ledger, thread), None)

    def _retry(self, ledger: Ledger, thread: str) -> None:
        while (ledger, thread) in self._jobs:
            time.sleep(_RETRY_SECONDS)
            try:
                self.flush(ledger, thread)
            except LedgerError:
                continue


backlog = Backlog()
