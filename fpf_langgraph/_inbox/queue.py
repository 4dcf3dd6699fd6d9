"""`ApprovalQueue`: the worker that tells people of requests, and resumes their threads."""

import asyncio
import logging
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import uuid4

from langgraph.types import Command

from fpf_core._seam import Clock
from fpf_core._seam.values import quoted
from fpf_langgraph._inbox.answers import AnswerError, AnswerTaker, Reviewer
from fpf_langgraph._inbox.conversation import TextMasker, transcript
from fpf_langgraph._inbox.forms import choices_for
from fpf_langgraph._inbox.jobs import Done, JobError, Jobs
from fpf_langgraph._inbox.threads import Thread, called, check_graph, thread_in
from fpf_langgraph._ledger import Ledger, LedgerError, open_ledger
from fpf_langgraph._ledger.leases import Leases
from fpf_langgraph._ledger.queue import Job, Kind, entries
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._pending import Pending

logger = logging.getLogger("fpf_langgraph")

_STARTED_TOGETHER = 16
_SLOW_SECONDS = 0.25
_MOST_AT_ONCE = 1000  # of each kind, so that a slow hook never holds up a thread
_POLL_SECONDS = 1.0
_SOON_SECONDS = 0.001  # which is to say, at the next sweep
_LONGEST_DELAY_SECONDS = 300


class ApprovalQueue:
    """Looks after the requests in a ledger: it notifies people, and resumes threads.

    ```python
    queue = ApprovalQueue(guard.ledger, agent, notify=lambda ask: chat.post(ask.description))
    queue.sweep()  # from a scheduler; or, in an async app:
    async with queue.running():
        ...
    ```

    Any number of workers may sweep one ledger.

    Args:
        ledger: The guard's ledger, or its URL.
        graph: What runs the threads: a compiled graph with its checkpointer, or a `langgraph_sdk`
            client. If several graphs share the ledger, a function from a thread's id to its graph.
        notify: Called with each new `Pending` once its pause is saved, and again if it raises.
        context: A function from a thread's id to the `context` of its resumed run.
        clock: The guard's `clock`, if it was given one.

    Each function may be sync or async.
    """

    def __init__(
        self,
        ledger: Ledger | str,
        graph: Any,
        *,
        notify: Callable[[Pending], Any] | None = None,
        context: Callable[[str], Any] | None = None,
        clock: Clock | None = None,
    ) -> None:
        if ledger is None:
            raise TypeError("a queue needs the guard's ledger: pass guard.ledger, or its URL")
        for name, given in {"notify": notify, "context": context, "clock": clock}.items():
            if not (given is None or callable(given)):
                raise TypeError(f"{name}= must be a function, not {type(given).__name__}")
        if not callable(graph):
            check_graph(graph)
        self.ledger = open_ledger(ledger)
        self._graph, self._context = graph, context
        self._clock = clock or partial(datetime.now, UTC)
        self._store = self.ledger._queue
        self._leases = Leases(self.ledger._lease_seconds, self._store.renew)
        jobs = Jobs(self._store, self._thread_for, notify, self._clock)
        self._jobs: dict[Kind, Callable[[Job], Awaitable[Done]]] = {"wake": jobs.wake}
        if notify:
            self._jobs["notify"] = jobs.notify
        self._nudge: Callable[[], object] | None = None
        self._idle_runners: list[asyncio.Runner] = []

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
        taker = AnswerTaker(self.ledger, self._clock, reviewer)
        for request_id, answer in answers.items():
            found = entries(self._store, lambda terms: True)
            records = [each.record for each in found if each.record.request_id == request_id]
            if not records:
                raise AnswerError("This request has ended, so your answer was not taken.")
            records.sort(key=lambda record: record.paused.position)
            taker.enqueue_all(records, choices_for(answer, records))
        if nudge := self._nudge:
            nudge()

    async def aanswer(self, command: Command[Any], *, by: Any) -> None:
        """Like `answer`, in an event loop."""
        await called(self.answer, command, by=by)

    def sweep(self) -> int:
        """Do what is due, and count the threads that were resumed.

        It notifies, ends expired requests, and delivers answers that the inbox has taken. What
        fails is logged and tried again by a later sweep. Raises `LedgerError`.
        """
        # An async client keeps its connections on the loop that made them, so loops are reused.
        try:
            runner = self._idle_runners.pop()
        except IndexError:
            runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
            weakref.finalize(self, runner.get_loop().close)
        try:
            return runner.run(self.asweep(), context=copy_context())
        finally:
            self._idle_runners.append(runner)

    async def asweep(self) -> int:
        """Like `sweep`, in an event loop."""
        counts = await asyncio.gather(*map(self._sweep_for, self._jobs))
        return counts[0]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Sweep every second in the background. Leaving waits for the runs that are under way."""
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        alarms = {kind: asyncio.Event() for kind in self._jobs}
        workers = asyncio.gather(*(self._keep_at(kind, alarms[kind], stop) for kind in alarms))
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
            self._nudge()

    async def _conversation(self, record: CallRecord) -> dict[str, Any]:
        """Return what was said in a call's thread up to its pause, or why that cannot be had."""
        if record.sensitive is None:
            return {"problem": "It is not known which of its values are sensitive."}
        try:
            thread = await self._thread_for(Job.to_wake(record))
            messages = await thread.messages_at(record.paused.checkpoint)
            saved = await thread.saved_secrets() if record.sensitive else []
        except Exception as error:
            logger.warning("Cannot read thread %s: %s", quoted(record.thread_id), type(error))
            return {"problem": "The thread could not be read."}
        if not messages:
            gone = "The thread no longer has it." if messages is None else "It has no messages."
            return {"problem": gone}
        public = [record.args, record.shown]
        mask = await called(TextMasker, record.sensitive, messages, saved=saved, public=public)
        return await called(transcript, messages, mask)  # type: ignore[no-any-return]

    async def _sweep_for(self, kind: Kind) -> int:
        started = []
        try:
            async for task in self._start_due(kind, set()):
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
                async for task in self._start_due(kind, under_way):
                    task.add_done_callback(look_again)
                    if stop.is_set():
                        break
            except Exception as error:
                logger.warning("The queue cannot be swept: %s", error)
            with suppress(TimeoutError):
                await asyncio.wait_for(alarm.wait(), _POLL_SECONDS)
        await asyncio.gather(*under_way)

    async def _start_due(
        self, kind: Kind, under_way: set[asyncio.Task[Done]]
    ) -> AsyncIterator[asyncio.Task[Done]]:
        """Start each job that is due now, as there is room for it."""
        if kind == "wake":
            await asyncio.to_thread(self._store.wake_expired, self._clock().timestamp())
        now = await asyncio.to_thread(self._store.now)
        starting: set[asyncio.Task[Done]] = set()
        while True:
            if len(starting) >= _STARTED_TOGETHER:
                # A burst is spread out, but a run that is slow does not keep its place for long.
                done, starting = await asyncio.wait(
                    starting, timeout=_SLOW_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                starting = starting if done else set()
            while len(under_way) >= _MOST_AT_ONCE:
                await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED)
            job = await asyncio.to_thread(self._store.claim, kind, uuid4().hex, now)
            if job is None:
                return
            task = asyncio.create_task(self._do(job))
            under_way.add(task)
            starting.add(task)
            task.add_done_callback(under_way.discard)
            yield task

    async def _do(self, job: Job) -> Done:
        done = Done.NOT_YET
        with self._leases.holding(job.name, job.holder):
            try:
                done = await self._jobs[job.kind](job)
                release = partial(self._store.finish, job)
                if done is Done.NOT_YET:
                    delay = min(job.age_seconds / 10, _POLL_SECONDS) + _SOON_SECONDS
                    release = partial(self._store.put_off, job, delay, failed=False)
            except Exception as error:
                _log(job, error)
                release = partial(self._store.put_off, job, _delay(job), failed=True)
            with suppress(LedgerError):  # its lease will lapse
                await asyncio.to_thread(release)
        return done

    async def _thread_for(self, job: Job) -> Thread:
        graph, thread_id = self._graph, job.thread_id
        graph = await called(graph, thread_id) if callable(graph) else graph
        context = await called(self._context, thread_id) if self._context else None
        return thread_in(graph, thread_id, is_async=job.is_async, context=context)


def _delay(job: Job) -> float:
    """The next sweep tries again, and later ones after 2, 4, 8... seconds."""
    if job.attempts == 1:
        return _SOON_SECONDS
    return float(min(2 ** min(job.attempts - 1, 16), _LONGEST_DELAY_SECONDS))


def _log(job: Job, error: Exception) -> None:
    logger.warning(
        "Could not %s thread %s (attempt %d): %s",
        "resume" if job.kind == "wake" else "notify anyone about",
        quoted(job.thread_id),
        job.attempts,
        error,
        exc_info=None if isinstance(error, JobError | LedgerError) else error,
    )
