"""The queue's two jobs: to tell people of a request, and to resume a thread that has an answer.

A request is in the ledger before its pause is in the checkpointer, and stays there though the
thread is deleted. So each job first looks at where the thread really stands. A review in the
background has no pause: its thread goes on, and is given a new run once it has come to rest.

A job that fails is tried again if that can repeat nothing: see `reruns.py`. Otherwise it is parked,
and an operator decides.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from enum import Enum, auto
from functools import partial
from itertools import islice
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.pregel import Pregel

from fpf_core._seam import Clock
from fpf_core._seam.values import digest, quoted
from fpf_langgraph._adapter.task import WOKEN
from fpf_langgraph._inbox.conversation import TextMasker, knows_what_is_sensitive
from fpf_langgraph._inbox.reruns import Attempt
from fpf_langgraph._inbox.threads import RunError, Thread, ThreadStatus, called, thread_in
from fpf_langgraph._ledger import Ledger
from fpf_langgraph._ledger.queue import ATTEMPT, Entry, Job, Search, entries, graph_of, pending_of
from fpf_langgraph._ledger.records import CallRecord, Outdated, Query
from fpf_langgraph._ledger.trail import by_the_host
from fpf_langgraph._pending import Pending
from fpf_langgraph._runtime.events import ThreadBusyError
from fpf_langgraph._runtime.resumption import (
    MissingSettingsError,
    restored,
    settings_digest,
    settings_in,
    without_the_secrets_of,
)

Json = dict[str, Any]

# A checkpoint is saved in the background, so for this long it may simply not be there yet.
SAVING_SECONDS = 5
# After this long, a run that asked and has not saved its pause is taken to have died.
PATIENCE_SECONDS = 60
# After this long, an operator is told of a review whose thread has not come to rest.
REVIEW_PATIENCE_SECONDS = 600
# A run that has failed this often, over about 20 minutes, is parked.
MOST_ATTEMPTS = 12

_LAST_MESSAGES = 20  # by which the place where a run began is found again
_NOT_FOUND = (
    "the graph has no pause for this thread: it was deleted, or this is not the graph and"
    " checkpointer that run it"
)
_ANOTHERS = (
    "the graph named {theirs} has paused it, and no queue has that graph. If it has been renamed,"
    " give the queue a function from a thread's id to its graph"
)
_NOT_APPLIED = (
    "the thread ran and its request still waits: the guard must have the same ledger and clock as"
    " the queue"
)


class Done(Enum):
    YES = auto()
    NOTHING_TO_DO = auto()
    NOT_YET = auto()


class JobError(Exception):
    """The message is the whole story, and holds no outside data."""


class AnotherGraphs(JobError):
    """The job is left for the queue of the graph that has paused."""


class NeedsAnOperator(Exception):
    """To try the job again might repeat something. The cause says what went wrong."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Host:
    """What the host has given the queue. Each function may be sync or async."""

    graph: Any
    notify: Callable[[Pending], Any] | None
    on_reply: Callable[[str, list[BaseMessage]], Any] | None
    config: Callable[[str], Any] | None
    context: Callable[[str], Any] | None

    async def call(self, name: str, *args: Any) -> Any:
        """Call the function that was given as `name`, if there is one. Raises `RunError`."""
        function = getattr(self, name)
        try:
            return await called(function, *args) if function else None
        except Exception as error:
            raise RunError(f"{name}= raised {type(error).__name__}", str(error)) from error

    async def thread(self, thread_id: str, *, is_async: bool) -> Thread:
        graph = await self.call("graph", thread_id) if callable(self.graph) else self.graph
        return thread_in(graph, thread_id, is_async=is_async)

    def require_its_own(self, settings: Json | None) -> None:
        """Graphs that share a checkpointer share a ledger, and one could run another's yes."""
        theirs = graph_of(settings)
        if isinstance(self.graph, Pregel) and theirs not in (None, self.graph.name):
            raise AnotherGraphs(_ANOTHERS.format(theirs=quoted(theirs)))


@dataclass(frozen=True, slots=True)
class Jobs:
    ledger: Ledger
    host: Host
    clock: Clock
    # The waiting calls whose pause has been seen, so that a thread which then goes was deleted.
    seen: set[str] = field(default_factory=set)

    async def notify(self, job: Job) -> Done:
        waiting = await self.waiting_in(job.thread_id)
        asked = [each for each in waiting if each.record.request_id == job.request_id]
        if not asked or any(self._is_expired(each.record) for each in asked):
            return Done.NOTHING_TO_DO
        first = asked[0].record
        self.host.require_its_own(first.paused.settings)
        thread = await self.host.thread(job.thread_id, is_async=first.paused.is_async)
        status = await thread.status()
        if _has_left(status, first):
            if _may_come_back(job, status):
                return Done.NOT_YET
            await self.withdraw([each.record for each in asked], "the conversation moved on")
            return Done.NOTHING_TO_DO
        is_paused_there = job.request_id in status.interrupts and status.is_at_rest
        if not (is_paused_there or first.is_in_review):
            if status.is_busy or job.age_seconds < PATIENCE_SECONDS:
                return Done.NOT_YET
            if not _has_reached(status, first):
                raise JobError(_NOT_FOUND)
            # If its worker died before it saved the pause, an answer can still be delivered.
            if not _has_stopped_short(status, [each.record for each in waiting]):
                raise JobError("the thread waits for something else first")
        if _has_reached(status, first):
            self.seen.update(each.record.key for each in asked)
        await self.host.call("notify", pending_of(asked))
        return Done.YES

    async def wake(self, job: Job) -> Done:
        self.host.require_its_own(job.settings)
        thread = await self.host.thread(job.thread_id, is_async=job.is_async)
        # In this order, a request that is asked meanwhile cannot seem to have been left behind.
        waiting = await self._waiting_for(job)
        status = await thread.status()
        if status.is_busy or await self._is_held(waiting):
            return Done.NOT_YET
        job = _without_a_run_left_behind(job, status)
        left = [record for record in waiting if _has_left(status, record)]
        if left and _may_come_back(job, status):
            return Done.NOT_YET
        await self.withdraw(left, "the conversation moved on")
        waiting = [record for record in waiting if record not in left]
        if lost := [record for record in waiting if not _has_reached(status, record)]:
            return await self._cannot_find(job, thread, status, lost)

        due = list(filter(self._is_due, waiting))
        paused = [record for record in due if not record.is_in_review]
        if _was_cut_short(job, status, waiting):
            return await self._resume(job, thread, status, paused)
        if paused:
            may_be_running = not (status.is_at_rest or status.was_updated)
            if may_be_running and job.age_seconds < PATIENCE_SECONDS:
                return Done.NOT_YET
            return await self._resume(job, thread, status, paused)
        # A review's last run may have made its call and saved nothing. If not, this one is silent.
        if not (due or (job.memo or {}).get("is_a_review")):
            await self._reply(job, job.memo or {}, status)
            return Done.NOTHING_TO_DO
        # A new run would end whatever else the thread is doing, or waits for.
        if status.is_at_rest and not status.interrupts:
            return await self._resume(job, thread, status, due, is_new=True)
        await self._reply(job, job.memo or {}, status)
        if job.age_seconds < REVIEW_PATIENCE_SECONDS:
            return Done.NOT_YET
        raise JobError("its review is over, but it is paused or has stopped in the middle of a run")

    async def inspect(self, record: CallRecord) -> None:
        """Enqueue a job for a waiting call whose thread has been deleted, or has gone on."""
        self.host.require_its_own(record.paused.settings)
        thread = await self.host.thread(record.thread_id, is_async=record.paused.is_async)
        status = await thread.status()
        if _has_reached(status, record) and not _has_left(status, record):
            self.seen.add(record.key)
        elif not await self.ledger._off_loop(self.ledger._queue.troubled, [record.thread_id]):
            await self.ledger._off_loop(self.ledger._queue.enqueue, Job.to_wake(record))

    async def give_up(self, thread_id: str, *, by: str | None) -> None:
        """Drop a stuck thread's jobs. If it could not be resumed, its requests end too."""
        jobs = await self.ledger._off_loop(self.ledger._queue.troubled, [thread_id])
        for job in jobs:
            waiting = await self._waiting_for(job) if job.kind == "wake" else ()
            await self.withdraw(waiting, "an operator gave up on its thread", by={"id": by})
            await self.ledger._off_loop(self.ledger._queue.finish, job)

    async def withdraw(self, records: Sequence[CallRecord], reason: str, **more: Any) -> None:
        for record in records:
            ended = replace(record.then("withdrawn").unasked(), revision=record.revision + 1)
            about = record.about | more
            event = by_the_host("withdrawn", **about, args=record.args, reason=reason)
            with suppress(Outdated):  # the guard has got to it, or an answer has, which wakes it
                await self.ledger._off_loop(self.ledger._queue.amend, ended, event)

    async def waiting_in(self, thread_id: str) -> list[Entry]:
        return await self.ledger._off_loop(self.ledger._queue.waiting_in, thread_id)

    async def masker_for(self, job: Job) -> TextMasker | None:
        """Return what masks a thread's sensitive values, or None if they cannot be known."""
        records = await self.ledger._off_loop(self._calls_in, job.thread_id)
        if not records or not all(map(knows_what_is_sensitive, records)):
            return None
        sensitive = {name: how for r in records for name, how in (r.sensitive or {}).items()}
        if not sensitive:
            return TextMasker(None, [])
        thread = await self.host.thread(job.thread_id, is_async=job.is_async)
        messages = (await thread.status()).messages
        return TextMasker(sensitive, messages, saved=await thread.saved_secrets())

    # Resuming.

    async def _resume(
        self,
        job: Job,
        thread: Thread,
        status: ThreadStatus,
        due: Sequence[CallRecord],
        *,
        is_new: bool = False,
    ) -> Done:
        """The job's memo says that a run has begun, and from where, whatever then dies."""
        memo = job.memo or {}
        last = Attempt(**memo[ATTEMPT]) if ATTEMPT in memo else None
        if last and (job.attempts > MOST_ATTEMPTS or not await self._may_follow(last, status)):
            raise NeedsAnOperator from JobError(last.ending(status))
        # Reviews may come from several runs, so those with other settings get a run of their own.
        choices = [each.paused.settings for each in (due if is_new else due[:1])]
        choices = choices or [memo.get("settings", job.settings)]
        settings, run = await self._prepared(job, thread, status, choices, is_new=is_new)
        due = [each for each in due if not each.is_in_review or each.paused.settings == settings]
        names = sorted({record.thread for record in due} | {*memo.get("threads", ())})
        memo = {
            "after": memo.get("after", _keys_of(status.messages)[-_LAST_MESSAGES:]),
            "reply": memo.get("reply", []),
            "checkpoint": status.checkpoint,
            "threads": names,
            "settings": settings,
            "is_a_review": is_new or memo.get("is_a_review", False),
        }
        calls = [record.key for record in due]
        attempt = await self.ledger._off_loop(Attempt.begin, self.ledger, status, names, calls)
        await self._keep(job, memo | {ATTEMPT: asdict(attempt)})
        try:
            await run()
        except RunError as error:
            attempt = replace(attempt, error=error.kind, is_harmless=error.is_harmless)
            await self._keep(job, memo | {ATTEMPT: asdict(attempt)})
            if error.kind == ThreadBusyError.__name__:
                return Done.NOT_YET
            is_safe = await self._may_follow(attempt, await thread.status())
            if not is_safe or job.attempts >= MOST_ATTEMPTS:
                raise NeedsAnOperator from error
            raise
        unchanged = {(record.key, record.revision) for record in due}
        waiting = await self._waiting_for(job)
        if any((record.key, record.revision) in unchanged for record in waiting):
            await self._keep(job, memo)
            raise JobError(_NOT_APPLIED)
        if self.host.on_reply:
            await self._reply(job, memo, await thread.status())
        keys = {record.key for record in due}
        for void in [r for r in waiting if r.problem and r.key in keys][:1]:
            await self.ledger._off_loop(self.ledger._queue.enqueue, Job.to_notify(void))
        for review in [r for r in waiting if r.is_in_review and self._is_due(r)][:1]:
            await self.ledger._off_loop(self.ledger._queue.enqueue, Job.to_wake(review))
        return Done.YES

    async def _prepared(
        self,
        job: Job,
        thread: Thread,
        status: ThreadStatus,
        choices: Sequence[Json | None],
        *,
        is_new: bool,
    ) -> tuple[Json | None, Callable[[], Any]]:
        """Return the first of these settings that can be had in full, and a run with them.

        A review has no pause to resume, so it gets a new run, in which the guard makes the call.
        """
        config = await self.host.call("config", job.thread_id)
        context = await self.host.call("context", job.thread_id)
        if not isinstance(config, Mapping | None):
            raise JobError('config= must give a mapping, such as {"configurable": {...}}')
        needs_a_context, problems = thread.takes_a_context and self.host.context is None, []
        for stored in choices:
            settings = stored or settings_in(status.metadata, needs_a_context=needs_a_context)
            try:
                run = restored(settings, config or {}, context)
                run["input"] = {} if is_new else None
                run["config"]["metadata"][WOKEN] = settings_digest(stored)
                return stored, partial(_discreetly, thread.prepare(run, settings, status), run)
            except MissingSettingsError as error:
                problems.append(str(error))
        raise JobError(problems[0])

    async def _reply(self, job: Job, memo: Json, status: ThreadStatus) -> None:
        """Give the host what the run said. The memo keeps which messages those are until then."""
        if not (self.host.on_reply and memo):
            return
        keys, owed = _keys_of(status.messages), set(memo["reply"])
        if "after" in memo and status.was_woken:
            known = [index for index, key in enumerate(keys) if key in memo["after"]]
            owed.update(keys[max(known, default=-1) + 1 :])
        said = {
            key: message
            for key, message in zip(keys, status.messages, strict=True)
            if key in owed and _is_a_reply(message, status) and message.text.strip()
        }
        if said:
            await self._keep(job, {"reply": list(said)})
            await self.host.call("on_reply", job.thread_id, list(said.values()))

    async def _cannot_find(
        self, job: Job, thread: Thread, status: ThreadStatus, lost: Sequence[CallRecord]
    ) -> Done:
        """A request is kept until its thread turns up, unless that is gone or nothing can run."""
        settings = job.settings or {}
        was_seen = all(record.key in self.seen for record in lost)
        saves_late = settings.get("durability") == "exit"
        if not was_seen and job.age_seconds < (PATIENCE_SECONDS if saves_late else SAVING_SECONDS):
            return Done.NOT_YET
        is_here = was_seen or await thread.is_kept_at(settings.get("checkpointer"))
        if is_here and not status.checkpoint:
            await self.withdraw(lost, "its thread was deleted")
            return Done.NOTHING_TO_DO
        is_hopeless = all(self._is_expired(r) or any(q.is_no for q in r.posted) for r in lost)
        if not is_hopeless or job.attempts < MOST_ATTEMPTS:
            raise JobError(_NOT_FOUND)
        await self.withdraw(lost, "its thread cannot be found")
        return Done.NOTHING_TO_DO

    # The ledger.

    async def _waiting_for(self, job: Job) -> list[CallRecord]:
        """The calls that wait in its thread. Another graph may have a thread with the same id."""
        waiting = (each.record for each in await self.waiting_in(job.thread_id))
        own = graph_of(job.settings)
        return [r for r in waiting if own is None or graph_of(r.paused.settings) in (None, own)]

    async def _keep(self, job: Job, memo: Json) -> None:
        await self.ledger._off_loop(self.ledger._queue.keep_memo, job, memo)

    async def _is_held(self, records: Sequence[CallRecord]) -> bool:
        """Whether a run is making moves on their thread."""
        for name in {record.thread for record in records}:
            if (await self.ledger._off_loop(self.ledger._read, Query(thread=name))).holder:
                return True
        return False

    async def _may_follow(self, attempt: Attempt, status: ThreadStatus) -> bool:
        return await self.ledger._off_loop(attempt.is_safe_to_follow, self.ledger, status)

    def _calls_in(self, thread_id: str) -> list[CallRecord]:
        """Return a thread's waiting calls, and the last one that was put to people and ended."""
        queue = self.ledger._queue
        ended = entries(queue, lambda terms: True, Search(is_open=False, thread_id=thread_id))
        return [each.record for each in (*queue.waiting_in(thread_id), *islice(ended, 1))]

    def _is_due(self, record: CallRecord) -> bool:
        return bool(record.posted) or self._is_expired(record)

    def _is_expired(self, record: CallRecord) -> bool:
        return record.request is not None and record.request.is_expired(self.clock().timestamp())


async def _discreetly(resume: Callable[[], Any], run: Json) -> None:
    try:
        await resume()
    except RunError as error:
        error.args = (without_the_secrets_of(run["config"], run["context"], str(error)),)
        raise


def _has_reached(status: ThreadStatus, record: CallRecord) -> bool:
    return bool(status.checkpoint) and status.checkpoint >= record.paused.checkpoint


def _has_left(status: ThreadStatus, record: CallRecord) -> bool:
    """Whether the thread has gone on without an answer. A host's `update_state` is not that."""
    if record.is_in_review:  # it is meant to go on, unless it has become another thread
        return status.generation not in (None, record.life)
    is_later = status.checkpoint > record.paused.checkpoint
    may_return = status.was_updated and not status.is_at_rest
    return is_later and not may_return and record.request_id not in status.interrupts


def _may_come_back(job: Job, status: ThreadStatus) -> bool:
    """Whether a run is under way, which may be redoing lost steps and take the request up again."""
    return not status.is_at_rest and job.age_seconds < PATIENCE_SECONDS


def _without_a_run_left_behind(job: Job, status: ThreadStatus) -> Job:
    """Once someone else has run the thread on, how the queue's last run ended is of no account."""
    memo = job.memo or {}
    is_later = status.checkpoint > memo.get("checkpoint", status.checkpoint)
    if not is_later or status.was_woken or status.was_updated:
        return job
    kept = {name: v for name, v in memo.items() if name not in (ATTEMPT, "after", "checkpoint")}
    return replace(job, memo=kept)


def _was_cut_short(job: Job, status: ThreadStatus, waiting: Sequence[CallRecord]) -> bool:
    """Whether an earlier attempt began a run, which then died or failed, and nobody has gone on."""
    memo = job.memo or {}
    has_begun = "checkpoint" in memo or (job.settings is None and job.attempts > 1)
    is_ours = status.was_woken or status.checkpoint == memo.get("checkpoint", job.checkpoint)
    return has_begun and is_ours and _has_stopped_short(status, waiting)


def _has_stopped_short(status: ThreadStatus, waiting: Sequence[CallRecord]) -> bool:
    """Whether it is in the middle of a step, or still shows a request that has ended."""
    return not (status.is_at_rest and status.requests <= {each.request_id for each in waiting})


def _is_a_reply(message: BaseMessage, status: ThreadStatus) -> bool:
    """A tool with `return_direct` ends the run, and its result is the reply."""
    has_ended = status.is_at_rest and not status.interrupts and message is status.messages[-1]
    return isinstance(message, AIMessage) or (has_ended and isinstance(message, ToolMessage))


def _keys_of(messages: Sequence[BaseMessage]) -> list[str]:
    """Messages have ids only if the graph's reducer gives them one."""
    return [
        message.id or digest([index, message.type])[:16] for index, message in enumerate(messages)
    ]
