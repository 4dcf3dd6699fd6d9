"""`ApprovalQueue`: the worker that tells people of requests, and resumes their threads."""

import asyncio
import logging
import time
import traceback
import weakref
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from uuid import uuid4

from langchain_core.messages import BaseMessage
from langgraph.types import Command

from fpf_core._seam import Clock
from fpf_core._seam.values import cut, printable, quoted
from fpf_langgraph._adapter.thread import DefaultLedger
from fpf_langgraph._inbox.answers import AnswerError, AnswerTaker, Reviewer
from fpf_langgraph._inbox.forms import choices_for
from fpf_langgraph._inbox.jobs import (
    PATIENCE_SECONDS,
    AnotherGraphs,
    Done,
    Host,
    JobError,
    Jobs,
    NeedsAnOperator,
)
from fpf_langgraph._inbox.threads import RunError, check_graph
from fpf_langgraph._ledger import Ledger, LedgerError, open_ledger
from fpf_langgraph._ledger.base import PerProcess
from fpf_langgraph._ledger.queue import Cursor, Entry, Job, Kind, Search, entries
from fpf_langgraph._pending import Pending
from fpf_langgraph._runtime.resumption import without_credentials

logger = logging.getLogger("fpf_langgraph")

_STARTED_TOGETHER = 16
_SLOW_SECONDS = 0.25  # after this long, a job no longer keeps others from starting
_MOST_AT_ONCE = 1000  # of each kind, so that a slow hook never holds up a thread
_POLL_SECONDS = 1.0
_SOON_SECONDS = 0.001  # which is to say, at the next sweep
_LONGEST_DELAY_SECONDS = 300
_INSPECTED_TOGETHER, _INSPECTION_SECONDS = 20, 5.0
_MAX_PROBLEM_CHARS = 500


@dataclass(frozen=True, slots=True)
class StuckThread:
    """A thread that the queue could not resume, or could tell nobody about."""

    thread_id: str
    problem: str  # why, with sensitive values masked
    attempts: int
    is_parked: bool  # it is not tried again until `retry`


class _Lapse(NamedTuple):
    seen_at: int  # by the ledger's clock
    is_final_at: float  # by this process's


class ApprovalQueue:
    """Looks after the requests in a ledger: it notifies people, takes answers and resumes threads.

    ```python
    queue = ApprovalQueue(guard.ledger, agent, notify=lambda ask: chat.post(ask.description))
    queue.sweep()  # from a scheduler; or, in an async app:
    async with queue.running():
        ...
    ```

    A thread is resumed with the `configurable`, context, assistant, recursion limit and durability
    of the run that paused. Any number of workers may sweep one ledger.

    Args:
        ledger: The guard's ledger, or its URL.
        graph: What runs the threads: a compiled graph with its checkpointer, or a `langgraph_sdk`
            client. If several graphs share the ledger, give each a name and a queue, or give a
            function from a thread's id to its graph.
        notify: Called with each new `Pending` once its pause is saved, and again if it raises.
        on_reply: Called with a thread's id and the assistant messages of its resumed run, so that
            the user who waited hears them, and again if it raises.
        config: A function from a thread's id to a config that is laid over the stored one. It must
            give each secret or object that the run had, as those are not stored.
        context: The same for the run's context. A dict is laid over the stored fields, and any
            other object takes the context's place.
        clock: The guard's `clock`, if it was given one.

    Each function may be sync or async.
    """

    def __init__(
        self,
        ledger: Ledger | str,
        graph: Any,
        *,
        notify: Callable[[Pending], Any] | None = None,
        on_reply: Callable[[str, list[BaseMessage]], Any] | None = None,
        config: Callable[[str], Any] | None = None,
        context: Callable[[str], Any] | None = None,
        clock: Clock | None = None,
    ) -> None:
        if ledger is None:
            raise TypeError("a queue needs the guard's ledger: pass guard.ledger, or its URL")
        hooks: dict[str, Any] = {"notify": notify, "on_reply": on_reply}
        hooks |= {"config": config, "context": context}
        for name, given in (hooks | {"clock": clock}).items():
            if not (given is None or callable(given)):
                raise TypeError(f"{name}= must be a function, not {type(given).__name__}")
        if not callable(graph):
            check_graph(graph)
        if isinstance(ledger, DefaultLedger) and hasattr(graph, "checkpointer"):
            ledger._expect(graph.checkpointer)  # in a worker, the guard may not have run yet
        self.ledger = open_ledger(ledger)
        self._clock = clock or self.ledger._now
        self._jobs = Jobs(self.ledger, Host(graph=graph, **hooks), self._clock)
        self._kinds: tuple[Kind, ...] = ("wake", "notify") if notify else ("wake",)
        self._nudge: Callable[[], object] | None = None
        self._idle_runners = PerProcess(list[asyncio.Runner])
        self._lapses: dict[Kind, _Lapse] = {}
        self._inspected: Cursor | None = None
        self._next_inspection = 0.0
        self._met: set[str] = set()  # in this round of inspections

    def answer(self, command: Command[Any], *, by: Any) -> None:
        """Take an answer from any channel, such as a chat button, as the inbox does.

        ```python
        queue.answer(ask.approve(), by={"id": "ann", "roles": ["finance"]})
        ```

        It is in the ledger when this returns, and counts from then. A running queue, or the next
        sweep, resumes the thread. A repeat changes nothing.

        Args:
            command: What a `Pending` gives for `approve`, `edit`, `reject`, `decide` or `answer`.
            by: The person: an id, or a mapping or an object as for `Inbox(identify=)`.

        Raises:
            AnswerError: It was not taken. The message says why, in words for that person.
        """
        answers, reviewer = getattr(command, "resume", None), Reviewer.of(by)
        if not isinstance(answers, dict) or not answers:
            raise TypeError("answer() takes what a Pending gives, such as ask.approve()")
        if reviewer is None:
            raise AnswerError("An answer needs the id of the person who gives it.")
        self.ledger._prepare()
        taker = AnswerTaker(self.ledger, self._clock, reviewer)
        for request_id, answer in answers.items():
            taker.enqueue_all(choices_for(answer, taker.calls_of(str(request_id))))
        self._wake_the_worker()

    async def aanswer(self, command: Command[Any], *, by: Any) -> None:
        """Like `answer`, in an event loop."""
        await self.ledger._off_loop(partial(self.answer, command, by=by))

    def stuck(self) -> list[StuckThread]:
        """List the threads whose last job failed, oldest first."""
        return [
            StuckThread(job.thread_id, str(job.problem), job.attempts, job.is_parked)
            for job in self.ledger._queue.troubled()
        ]

    def retry(self, thread_id: str) -> None:
        """Have the next sweep run a stuck thread again, from its last checkpoint."""
        self.ledger._queue.unpark(thread_id)
        self._wake_the_worker()

    def sweep(self) -> int:
        """Do what is due, and count the threads that were resumed.

        It notifies, ends expired requests, and delivers the answers that have been taken. What
        fails is logged, and listed by `stuck`. Raises `LedgerError`.
        """
        # An async client keeps its connections on the loop that made them, so loops are reused.
        try:
            runner = self._idle_runners.get().pop()
        except IndexError:
            runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
            weakref.finalize(self, runner.get_loop().close)
        try:
            return runner.run(self.asweep(), context=copy_context())
        finally:
            self._idle_runners.get().append(runner)

    async def asweep(self) -> int:
        """Like `sweep`, in an event loop."""
        counts = await asyncio.gather(*map(self._sweep_for, self._kinds))
        await self._inspect_some()
        return counts[0]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Sweep every second in the background. Leaving waits for the runs that are under way."""
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        alarms = {kind: asyncio.Event() for kind in self._kinds}
        workers = asyncio.gather(
            *(self._keep_at(kind, alarms[kind], stop) for kind in alarms),
            self._keep_inspecting(stop),
        )
        self._nudge = partial(loop.call_soon_threadsafe, alarms["wake"].set)
        try:
            yield
        finally:
            self._nudge = None
            for event in (stop, *alarms.values()):
                event.set()
            await workers

    async def _attend(self, *, at_once: bool) -> None:
        """See that what is due gets done, whether or not the host keeps the queue running."""
        if self._nudge is None:
            with suppress(LedgerError):  # whoever asks for the queue next is told
                await self.asweep()
        elif at_once:
            self._wake_the_worker()

    def _wake_the_worker(self) -> None:
        if nudge := self._nudge:
            nudge()

    # Doing jobs.

    async def _sweep_for(self, kind: Kind) -> int:
        started: list[asyncio.Task[Done]] = []
        due = partial(self._start_due, kind, set(), asyncio.Event())
        try:
            async for task in due():
                started.append(task)
            if lapse := self._lapses.get(kind):
                await asyncio.sleep(lapse.is_final_at - time.monotonic())
                async for task in due():
                    started.append(task)
        finally:
            done = await asyncio.gather(*started)
        return done.count(Done.YES)

    async def _keep_at(self, kind: Kind, alarm: asyncio.Event, stop: asyncio.Event) -> None:
        under_way: set[asyncio.Task[Done]] = set()

        def look_again(task: asyncio.Task[Done]) -> None:
            if not task.cancelled() and task.result() is Done.YES:  # more may have come meanwhile
                alarm.set()

        while not stop.is_set():
            alarm.clear()
            try:
                async for task in self._start_due(kind, under_way, stop):
                    task.add_done_callback(look_again)
            except Exception as error:
                logger.warning("The queue cannot be swept: %s", error)
            with suppress(TimeoutError):
                await asyncio.wait_for(alarm.wait(), _POLL_SECONDS)
        await asyncio.gather(*under_way)

    async def _start_due(
        self, kind: Kind, under_way: set[asyncio.Task[Done]], stop: asyncio.Event
    ) -> AsyncIterator[asyncio.Task[Done]]:
        """Start each job that is due now. A burst is spread out, and no slow job is waited for."""
        now, lapsed_by = await self.ledger._off_loop(self._begin_a_sweep, kind)
        while not stop.is_set():
            while len(under_way) >= _MOST_AT_ONCE:
                await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED)
            claim = partial(self.ledger._queue.claim, kind, uuid4().hex, now, _STARTED_TOGETHER)
            jobs = await self.ledger._off_loop(claim, lapsed_by)
            tasks = [asyncio.create_task(self._do(job)) for job in jobs]
            for task in tasks:
                under_way.add(task)
                task.add_done_callback(under_way.discard)
                yield task
            if len(tasks) < _STARTED_TOGETHER:
                return
            await asyncio.wait(tasks, timeout=_SLOW_SECONDS)

    def _begin_a_sweep(self, kind: Kind) -> tuple[int, int]:
        """Return the ledger's time, and that by which a lease must have lapsed to be taken over.

        After an outage every lease has lapsed. So a holder first gets time to renew its own.
        """
        store, lapse = self.ledger._queue, self._lapses.pop(kind, None)  # an error ends its time
        self.ledger._prepare()
        if kind == "wake":
            store.wake_expired(self._clock().timestamp())
        now = store.now()
        if lapse and lapse.is_final_at <= time.monotonic():
            return now, lapse.seen_at
        if lapse or store.has_lapsed(kind, now):
            grace = self.ledger._lease_seconds / 2
            self._lapses[kind] = lapse or _Lapse(now, time.monotonic() + grace)
        return now, 0

    async def _do(self, job: Job) -> Done:
        store, done = self.ledger._queue, Done.NOT_YET
        with self.ledger._leases.holding("job", job.name, job.holder):
            try:
                done = await (self._jobs.wake if job.kind == "wake" else self._jobs.notify)(job)
                release = partial(store.finish, job)
                if done is Done.NOT_YET:
                    delay = min(job.age_seconds / 10, _POLL_SECONDS) + _SOON_SECONDS
                    release = partial(store.put_off, job, delay, failed=False)
            except AnotherGraphs as error:
                problem = str(error) if job.age_seconds > PATIENCE_SECONDS else None
                release = partial(store.put_off, job, _SOON_SECONDS, failed=False, problem=problem)
            except NeedsAnOperator as error:
                problem = await self._report(job, error.__cause__ or error, is_parked=True)
                release = partial(store.park, job, problem)
            except Exception as error:
                problem = await self._report(job, error, is_parked=False)
                release = partial(store.put_off, job, _delay(job), failed=True, problem=problem)
            with suppress(LedgerError):  # its lease will lapse
                await self.ledger._off_loop(release)
        return done

    async def _report(self, job: Job, error: BaseException, *, is_parked: bool) -> str:
        """Log why a job failed, and return that. A traceback's frames are logged, not its text."""
        problem, frames = str(error), ""
        if not isinstance(error, JobError | LedgerError):
            kind = error.kind if isinstance(error, RunError) else type(error).__name__
            text = str(error) if isinstance(error, RunError) else f"{kind}: {error}"
            problem = f"{kind} (its message may hold a sensitive value)"
            with suppress(Exception):
                if mask := await self._jobs.masker_for(job):
                    problem = cut(without_credentials(mask(text)), _MAX_PROBLEM_CHARS)
            frames = "\n" + "".join(traceback.format_tb((error.__cause__ or error).__traceback__))
        logger.warning(
            "Could not %s thread %s (attempt %d, %s): %s%s",
            "resume" if job.kind == "wake" else "notify anyone about",
            quoted(job.thread_id),
            job.attempts,
            "left for an operator" if is_parked else "to be tried again",
            printable(problem),
            frames.rstrip(),
        )
        return problem

    # Finding the threads that have been deleted, of which nothing tells the ledger.

    async def _keep_inspecting(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            with suppress(LedgerError):  # which the other workers log
                await self._inspect_some()
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _INSPECTION_SECONDS)

    async def _inspect_some(self) -> None:
        """Look at the threads of the next few waiting calls, going round them all in turn."""
        if time.monotonic() < self._next_inspection:
            return
        self._next_inspection = time.monotonic() + _INSPECTION_SECONDS
        batch = await self.ledger._off_loop(self._next_to_inspect)
        # A thread that cannot be read is reported when there is a job to do for it.
        await asyncio.gather(*(self._jobs.inspect(e.record) for e in batch), return_exceptions=True)
        self._met.update(each.record.key for each in batch)
        self._inspected = batch[-1].slot.cursor if len(batch) == _INSPECTED_TOGETHER else None
        if self._inspected is None:
            self._jobs.seen.intersection_update(self._met)
            self._met = set()

    def _next_to_inspect(self) -> list[Entry]:
        waiting = entries(self.ledger._queue, lambda terms: True, Search(), self._inspected)
        return list(islice(waiting, _INSPECTED_TOGETHER))


def _delay(job: Job) -> float:
    """The next sweep tries again, and later ones after 2, 4, 8... seconds."""
    if job.attempts == 1:
        return _SOON_SECONDS
    return float(min(2 ** min(job.attempts - 1, 16), _LONGEST_DELAY_SECONDS))
