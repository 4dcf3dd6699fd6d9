"""The driver: the one loop that does I/O, waits and retries, for sync and async runs alike.

It tells the lifecycle an event, commits the draft that comes back, and does whatever the action
needs before the event can be told again. It decides nothing about a call.
"""

import time
from collections.abc import Collection, Sequence
from contextvars import copy_context
from dataclasses import replace
from decimal import Decimal
from functools import partial
from os import environ
from threading import RLock
from typing import Any, Protocol

from fpf_core._seam import Fetched, Shared, Total
from fpf_core._seam.sensitive import KEY_VARIABLE, STARS
from fpf_core._seam.values import compact
from fpf_langgraph._ledger import Ledger, LedgerError
from fpf_langgraph._ledger.base import UnusableLedger
from fpf_langgraph._ledger.transactions import Account, Commit, Known, Outdated, Query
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
from fpf_langgraph._runtime.io import ASYNC, IO
from fpf_langgraph._runtime.repeats import original_of
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.run import (
    FIRST_PAUSE,
    LONGEST_PAUSE,
    GraphRun,
    backlog,
    blocking,
    persistently,
    release_if_idle,
)
from fpf_langgraph._runtime.sharing import account_of
from fpf_langgraph._runtime.snapshot import Draft, Needs, Progress, Snapshot, TurnFacts
from fpf_langgraph._runtime.state import NotedMove, ThreadState

_MOST_CONFLICTS = 1000  # in a row, for one step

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
        waiting_since, pause = None, FIRST_PAUSE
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
                pause, waited = min(pause * 1.5, LONGEST_PAUSE), time.monotonic() - waiting_since
                was_held_up = event.was_held_up or action.holder is not None
                event = replace(event, waited=waited, was_held_up=was_held_up, has_refreshed=False)
            else:
                return action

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
            now=self.facts.policy.now(self.ledger),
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
        since = self.facts.policy.now(self.ledger) - budget.span if budget.span else None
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
        records = draft.records | {record.key: record for record in commit.records}
        self._keys.update(record.key for record in commit.records)
        originals = {original_of(records.get(key)) for key in self._keys}
        self._keys.update(filter(originals.__contains__, records))
        self._keys_read |= {*commit.absent, *(record.key for record in commit.records)}
        self.state = ThreadState(
            version=commit.read_at + 1,
            memory=draft.memory,
            notes=draft.notes,
            records={k: r for k, r in records.items() if r.is_active or k in self._keys},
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
