"""The driver: all the runtime's I/O, waiting and retrying, for sync and async runs alike.

A `Driver` serves one turn. It tells the lifecycle an event, commits the draft that comes back, and
does whatever the action needs before the event can be told again. It decides nothing about a call.

A `GraphRun` has what the drivers of one run share: its leases, and the states last seen. Another
process, which has neither, comes to the same decisions from the ledger.
"""

import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property, partial
from os import environ
from threading import Lock, RLock, Thread
from typing import Any, Protocol, TypeVar
from weakref import WeakValueDictionary

from fpf_core._seam import Fetched, Shared, Total
from fpf_core._seam.sensitive import KEY_VARIABLE, STARS, Vault
from fpf_core._seam.values import compact
from fpf_langgraph._ledger import Ledger, LedgerError, MemoryLedger
from fpf_langgraph._ledger.base import UnusableLedger, last_seen
from fpf_langgraph._ledger.records import Account, Commit, Known, Outdated, Query
from fpf_langgraph._runtime import lifecycle
from fpf_langgraph._runtime.calls import Lookup
from fpf_langgraph._runtime.events import (
    Abandon,
    Action,
    Done,
    Event,
    Fetch,
    Finish,
    Propose,
    Read,
    Recheck,
    Refuse,
    Replay,
    Run,
    Step,
    Verify,
    Wait,
)
from fpf_langgraph._runtime.host import Identity
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC
from fpf_langgraph._runtime.repeats import originals_of
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.sharing import account_of
from fpf_langgraph._runtime.snapshot import Draft, Needs, Progress, Snapshot, TurnFacts
from fpf_langgraph._runtime.state import Json, NotedMove, Place, ThreadState

_T = TypeVar("_T")

_MOST_CONFLICTS = 1000  # in a row, for one step
_STATES_CACHED = 128  # for each ledger, beside those that live runs hold
_RETRY_SECONDS = 0.5
_UNREAD_SECONDS = 2  # after which a stream counts as abandoned, if another run wants its thread
_LEASES_OF_PATIENCE = 2  # for a ledger that keeps failing
_FIRST_PAUSE, _LONGEST_PAUSE = 0.005, 0.25  # seconds between looks, and between retries

STATE_IS_GONE = (
    "this thread's checkpoint is ahead of its ledger, so what it has spent and done is not known."
    " Unless it was erased with forget_thread, give the guard the ledger that it has used, as"
    " ledger=. Or start a new thread"
)
_NOT_RECORDED = "A call's result is not recorded yet, and will be if it can: %s"
_GUESSABLE = (
    "a budget or evidence that threads share holds a sensitive value, whose fingerprint could be"
    f" found by trying every card number. Set {KEY_VARIABLE} to one long random text on all workers"
)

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
    has_unread_results: bool = False  # as when middleware ends it in its model's place

    def end(self, has_failed: bool) -> None:
        self.has_failed |= has_failed or self.has_unread_results


@dataclass(eq=False)
class GraphRun:
    """One invocation of a graph, with every agent in it."""

    id: str
    has_paused: Callable[[], bool] = lambda: False  # though its caller may have yet to let it end
    halt_if_idle: Callable[[float], bool] = lambda _: False  # if so long unread; True if it did
    has_lost: bool = False  # another run has moved the thread on, so this one makes no move
    has_taken_over: bool = False  # from an abandoned stream, or a run whose messages it has merged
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
        """One for all its agents, since a subagent's reply may repeat a value that it has seen."""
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
    give_up_at, pause = None, _FIRST_PAUSE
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
        pause = min(pause * 2, _LONGEST_PAUSE)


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


class Task(Protocol):
    """What the driver asks of the framework's task on whose behalf it works."""

    io: IO

    async def fetch(self, lookups: Sequence[Lookup]) -> None:
        """Make these lookups side by side, each through this driver."""

    async def is_superseded(self) -> bool:
        """Whether another run has saved a later checkpoint than the one this task is at."""

    async def has_dropped(self, move: NotedMove) -> bool:
        """Whether this run's history lacks the step in which the move was made."""

    async def after_commit(self, draft: Draft) -> None:
        """Report a draft that has been written, and do what the framework then must."""


class Driver:
    """Drives one turn. The tasks that run its calls side by side share it.

    Args:
        state: What is known of the thread. It may be out of date, which the first commit shows.
        least_version: That of the checkpoint. A ledger that is behind it has lost something.
        has_own_key: Whether fingerprints are keyed for this thread alone.
    """

    def __init__(
        self,
        ledger: Ledger,
        run: GraphRun,
        facts: TurnFacts,
        state: ThreadState,
        io: IO,
        *,
        least_version: int = 0,
        has_own_key: bool = False,
    ) -> None:
        self.ledger, self.facts, self.state, self._run = ledger, facts, state, run
        self.first_state = state
        self.progress = Progress(facts.policy.judge, Fetched() if facts.policy.fetches else None)
        self._least_version = least_version
        self._has_own_key = has_own_key and not environ.get(KEY_VARIABLE)
        self._lock, self._fetching = RLock(), io.lock()
        self._keys = {call.key for call in facts.calls}  # of the records that each reading gets
        self._keys_read: set[str] = set()
        self._totals: dict[Total, Decimal] = {}
        self._shared: dict[Shared, Known] = {}
        self._is_superseded: bool | None = None
        self._dropped: dict[str, bool] = {}

    async def handle(self, task: Task, event: Event) -> Action:
        """Carry an event through to an action that is the caller's to take.

        Raises `LedgerError` if the ledger stays out of reach, and `ThreadBusyError`.
        """
        waiting_since, pause = None, _FIRST_PAUSE
        while True:
            action = await self._decide(task, event, must_read=waiting_since is not None)
            if isinstance(action, Fetch):
                await self._fetch(task, action.lookups)
                event = replace(event, has_refreshed=event.has_refreshed or action.is_afresh)
            elif isinstance(action, Verify) and action.move:
                self._dropped[action.move.checkpoint] = await task.has_dropped(action.move)
            elif isinstance(action, Verify):
                self._is_superseded = await task.is_superseded()
                self._run.has_lost |= self._is_superseded
            elif isinstance(action, Wait):
                waiting_since = waiting_since or time.monotonic()
                if action.holder:
                    self._is_superseded = self._is_superseded or None  # it may be by the end
                    await blocking(
                        self.ledger, task.io, release_if_idle, self.ledger, action.holder, self._run
                    )
                await task.io.sleep(pause)
                pause, waited = min(pause * 1.5, _LONGEST_PAUSE), time.monotonic() - waiting_since
                was_held_up = event.was_held_up or action.holder is not None
                event = replace(event, waited=waited, was_held_up=was_held_up, has_refreshed=False)
            else:
                return action

    def now(self) -> datetime:
        """The time by the host's clock or, with none, by the ledger's: workers' clocks differ."""
        now = (self.facts.policy.own_clock or self.ledger._now)()
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise ValueError(f"the clock must give a datetime with a time zone, not {now!r}")
        return now

    async def finish_late(self, io: IO, event: Finish) -> None:
        """Record a result that has come after its task has gone on, or ended, without it."""
        await blocking(self.ledger, io, self._transact, replace(event, is_late=True), False)

    def abandon(self) -> None:
        """Record that the agent has failed. It blocks if the ledger does."""
        try:
            self._transact(Abandon(), False)
        except LedgerError as error:
            logger.warning("A subagent's failure cannot be recorded: %s", error)

    async def _decide(self, task: Task, event: Event, *, must_read: bool = False) -> Action:
        """One step, which a cancellation waits for. A start that it overtakes is given back."""
        if task.io.is_async and self.ledger._durable:
            work = self.ledger._off_loop(self._transact, event, must_read)
            step, cancellation = await ASYNC.uninterrupted(work)
        else:
            step, cancellation = self._transact(event, must_read), None
        try:
            if cancellation:
                raise cancellation
            if step.draft:
                await task.after_commit(step.draft)
        except BaseException:
            if isinstance(step.action, Run) and isinstance(event, Propose):
                await self._decide(task, Finish(run=step.action, stage="unstarted"))
            raise
        return step.action

    async def _fetch(self, task: Task, lookups: Sequence[Lookup]) -> None:
        """The tasks of a turn fetch one at a time, so that none repeats another's lookup."""
        async with self._fetching:
            progress = self.progress
            assert progress.fetched
            made = progress.fetched.calls
            wanted = [e for e in lookups if e.round == progress.round and e.fetch not in made]
            if wanted:
                await task.fetch(wanted)

    # All below blocks if the ledger does.

    def _transact(self, event: Event, must_read: bool) -> Step:
        """Take a step. If an outage or a signal cuts it short, leave the rest to the backlog.

        A result is recorded in the end, and the caller goes on with it meanwhile. A start whose
        commit may have landed is given back, since its tool will not run.
        """
        sent: list[tuple[Step, Commit]] = []
        try:
            backlog.flush(self.ledger, self.facts.place.thread)
            return self._step(event, must_read, sent)
        except BaseException as error:
            is_an_ending = isinstance(event, Finish) and event.run.record is not None
            try:
                if not (is_an_ending and isinstance(error, LedgerError)):
                    raise
                logger.warning(_NOT_RECORDED, error)
                return Step(self._unrecorded(event, sent))
            finally:
                if is_an_ending or (isinstance(event, Propose) and sent):
                    job = partial(copy_context().run, self._complete, event, sent)
                    backlog.add(self.ledger, self.facts.place.thread, job)

    def _unrecorded(self, ending: Event, sent: list[tuple[Step, Commit]]) -> Done:
        """What is reported of a result does not depend on its being stored.

        A step that was sent is not taken again: it may have landed, and a sibling have read it.
        """
        with self._lock:
            step = sent[0][0] if sent else lifecycle.step(self._snapshot(is_fresh=False), ending)
        return step.action if isinstance(step.action, Done) else Done()

    def _step(self, event: Event, must_read: bool, sent: list[tuple[Step, Commit]]) -> Step:
        """Decide and commit, until nobody else has come between. `sent` has a commit in doubt."""
        with self._lock:
            # A call with no record starts with no commit, so only a reading can check its verdict.
            must_read |= isinstance(event, Propose) and self._starts_without_a_commit
            needs = Needs() if must_read or self.state.version < self._least_version else None
            persistently(self.ledger, self.ledger._prepare)  # its clock is not known until then
            for _ in range(_MOST_CONFLICTS):
                if needs:
                    self._read(needs)
                step = lifecycle.step(self._snapshot(is_fresh=needs is not None), event)
                commit = self._commit_of(step.draft) if step.draft else None
                if isinstance(step.action, Read):
                    needs = step.action.needs
                    continue
                # With nothing to commit, only a reading shows that the snapshot was true.
                stands = self._send(step, commit, sent) if commit else needs or not step.draft
                if stands:
                    self._adopt(step, commit)
                    self._end_the_lease_of(event, step.action)
                    return step
                needs = Needs()
        raise LedgerError("the thread keeps changing under this run")

    @property
    def _starts_without_a_commit(self) -> bool:
        return self.facts.policy.enforcing and not self.facts.is_recorded

    def _complete(self, event: Event, sent: list[tuple[Step, Commit]]) -> None:
        """Raises `LedgerError` only if it is worth trying again. Otherwise the call is unknown."""
        action = sent[0][0].action if sent else Done()
        try:
            has_landed = bool(sent) and self._send(*sent[0], sent=[])
            if has_landed and isinstance(action, Run):
                self._step(Finish(run=action, stage="unstarted"), True, [])
                self._run.release(self.ledger)
            elif isinstance(event, Finish) and not has_landed:
                self._step(event, True, sent)
        except Exception as error:
            if isinstance(error, LedgerError) and not isinstance(error, UnusableLedger):
                raise
            logger.exception("The end of a call cannot be recorded")
        lease = _lease_of(event.run if isinstance(event, Finish) else action)
        if lease:
            self.ledger._leases.drop(*lease)

    def _snapshot(self, *, is_fresh: bool) -> Snapshot:
        run, holder = self._run, self.state.notes.holder
        is_taken = is_fresh and holder not in (None, run.id)
        return Snapshot(
            turn=self.facts,
            state=self.state,
            progress=self.progress,
            now=self.now(),
            instant=time.monotonic(),
            is_fresh=is_fresh,
            keys_read=self._keys_read,
            totals=self._totals,
            shared=self._shared,
            is_superseded=self._is_superseded,
            dropped=self._dropped,
            has_lost=run.has_lost or (is_taken and run.holds(self.ledger, self.facts.place.thread)),
        )

    def _read(self, needs: Needs) -> None:
        with self._lock:
            place, policy = self.facts.place, self.facts.policy
            self._keys.update(needs.keys)
            wanted = dict.fromkeys([*self._totals, *self._shared, *needs.facts])
            totals = [each for each in wanted if isinstance(each, Total)]
            shared = [each for each in wanted if isinstance(each, Shared)]
            self._require_a_common_key(wanted)
            query = Query(
                thread=place.thread,
                scopes=place.scopes,
                known_version=self.state.version,
                keys=self._keys,
                accounts=[self._account(total) for total in totals],
                shared=shared,
            )
            reading = persistently(self.ledger, self.ledger._read, query)
            if reading.version < self._least_version:
                raise UnusableLedger(STATE_IS_GONE)
            self.state = self.state.after(reading, place, policy.fresh_state)
            self._keys_read = set(self._keys)
            self._totals = dict(zip(totals, reading.totals, strict=True))
            self._shared = dict(zip(shared, reading.shared, strict=True))
            self._run.remember(self.ledger, place, self.state)

    def _account(self, total: Total) -> Account:
        budget = self.facts.policy.program.budgets[total.budget_id]
        since = self.now() - budget.span if budget.span else None
        return Account(account_of(budget), total.key, since)

    def _require_a_common_key(self, shared: Collection[object]) -> None:
        if self._has_own_key and shared and STARS in compact(list(shared)):
            raise UnusableLedger(_GUESSABLE)

    def _commit_of(self, draft: Draft) -> Commit | None:
        state, place, sharing = self.state, self.facts.place, draft.sharing
        entries = state.entries_for(place, draft.memory, draft.notes)
        records = [
            record.but(revision=record.revision + 1)
            for key, record in draft.records.items()
            if record is not state.records.get(key)
        ]
        shares = sharing.writes or sharing.holds or sharing.let_go
        if not (entries or records or draft.events or shares):
            return None
        self._require_a_common_key(sharing.writes)
        return Commit(
            thread=place.thread,
            thread_id=place.thread_id,
            read_at=state.version,
            absent=[key for key in self._keys - self._keys_read if key not in state.records],
            stops=state.stops,
            holder=self._run.id if draft.takes_the_thread else None,
            entries=entries,
            records=records,
            refunds=draft.refunds,
            reservations=draft.reservations,
            events=draft.events,
            sharing=sharing if shares else None,
        )

    def _send(self, step: Step, commit: Commit, sent: list[tuple[Step, Commit]]) -> bool:
        """False if the commit was out of date, and so has written nothing."""
        lease, sent[:] = _lease_of(step.action), [(step, commit)]
        if lease:  # before the commit, whose reply may be long in coming
            self.ledger._leases.hold(*lease)
        try:
            persistently(self.ledger, self.ledger._commit, commit)
        except Outdated:
            sent.clear()
            if lease and not self._is_running(lease[1], lease[2]):
                self.ledger._leases.drop(*lease)
            return False
        if commit.holder:
            self._run.hold(self.ledger, commit.thread)
        return True

    def _is_running(self, key: str, attempt: str) -> bool:
        record = self.state.records.get(key)
        return record is not None and record.owner == attempt

    def _adopt(self, step: Step, commit: Commit | None) -> None:
        draft = step.draft
        self.progress = draft.progress if draft else step.progress or self.progress
        if not (draft and commit):
            return
        written = {record.key: record for record in commit.records}
        records = draft.records | written
        self._keys.update(written)
        self._keys.update(filter(records.__contains__, originals_of(self._keys, records)))
        self._keys_read.update(commit.absent, written)
        self.state = ThreadState(
            version=commit.read_at + 1,
            memory=draft.memory,
            notes=draft.notes,
            records={k: r for k, r in records.items() if k in self._keys or r.is_active},
            stops=self.state.stops,
            holder=commit.holder or self.state.holder,
            is_new=False,
        )
        self._shared = {}
        if commit.reservations or commit.refunds:
            self._totals = {}
        self._run.remember(self.ledger, self.facts.place, self.state)

    def _end_the_lease_of(self, event: Event, action: Action) -> None:
        if not isinstance(event, Finish | Recheck):
            return
        is_turned_back = isinstance(action, Refuse | Replay)
        is_ended = isinstance(event, Finish) or (is_turned_back and not event.has_run)
        lease = _lease_of(event.run) if is_ended else None
        if lease:
            self.ledger._leases.drop(*lease)


def _lease_of(action: Action) -> tuple[Any, str, str] | None:
    if isinstance(action, Run) and action.record:
        return "call", action.record.key, action.attempt
    return None
