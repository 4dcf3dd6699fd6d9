"""The two jobs: to tell people of a request, and to wake a thread that has something to hear.

A request is in the ledger before its pause is in the checkpointer, and stays there though the
thread is deleted. So each job first looks at where the thread really stands.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from fpf_core._seam import Clock
from fpf_langgraph._inbox.threads import Thread, ThreadStatus, called
from fpf_langgraph._ledger.base import Outdated
from fpf_langgraph._ledger.queue import Entry, Job, Queue, pending_of
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import by_the_host
from fpf_langgraph._pending import Pending

# A checkpoint is saved in the background, so for this long it may simply not be there yet.
SAVING_SECONDS = 5
# After this long, a run that asked and has not saved its pause is taken to have died.
PATIENCE_SECONDS = 60
# After this many tries, a run that keeps failing, or a thread that cannot be found, is left alone.
MOST_ATTEMPTS = 6

_NOT_FOUND = (
    "the graph has no pause for this thread: it was deleted, or this is not the graph and"
    " checkpointer that run it"
)
_NOT_HEARD = (
    "the thread ran and its request still waits: the guard must have the same ledger and clock as"
    " the queue"
)


class Done(Enum):
    YES = auto()
    NOTHING_TO_DO = auto()
    NOT_YET = auto()


class JobError(Exception):
    """The message is the whole story, so no traceback is logged."""


@dataclass(frozen=True, slots=True)
class Jobs:
    queue: Queue
    thread_for: Callable[[Job], Awaitable[Thread]]
    hook: Callable[[Pending], Any] | None
    clock: Clock

    async def notify(self, job: Job) -> Done:
        assert self.hook
        waiting = await self._waiting(job)
        asked = [each for each in waiting if each.record.request_id == job.request_id]
        if not asked or any(self._is_expired(each.record) for each in asked):
            return Done.NOTHING_TO_DO
        thread = await self.thread_for(Job.to_wake(asked[0].record))
        status = await thread.status()
        if job.request_id in status.interrupts and status.is_at_rest:
            await called(self.hook, pending_of(asked))
            return Done.YES
        if _has_left(status, asked[0].record):
            await self._withdraw([each.record for each in asked], "the conversation moved on")
            return Done.NOTHING_TO_DO
        if status.is_busy or job.age_seconds < PATIENCE_SECONDS:
            return Done.NOT_YET
        if status.checkpoint < asked[0].record.paused.checkpoint:
            raise JobError(_NOT_FOUND)
        if not status.is_at_rest:  # its worker died, and the queue can still deliver an answer
            await called(self.hook, pending_of(asked))
            return Done.YES
        raise JobError("the thread waits for something else first")

    async def wake(self, job: Job) -> Done:
        thread = await self.thread_for(job)
        # In this order, a request that is asked meanwhile cannot seem to have been left behind.
        waiting = [each.record for each in await self._waiting(job)]
        status = await thread.status()
        if status.is_busy:
            return Done.NOT_YET
        await self._withdraw(
            [r for r in waiting if _has_left(status, r)], "the conversation moved on"
        )
        due = [r for r in waiting if self._is_due(r) and not _has_left(status, r)]
        if not all(_has_reached(status, record) for record in due):
            return await self._cannot_find(job, due)
        if not _was_cut_short(job, status, waiting):
            if not due:
                return Done.NOTHING_TO_DO
            may_be_running = not (status.is_at_rest or status.was_updated)
            if may_be_running and job.age_seconds < PATIENCE_SECONDS:
                return Done.NOT_YET
        await thread.run(status)
        unchanged = {(record.key, record.revision) for record in due}
        if any((e.record.key, e.record.revision) in unchanged for e in await self._waiting(job)):
            raise JobError(_NOT_HEARD)
        return Done.YES

    async def _cannot_find(self, job: Job, due: Sequence[CallRecord]) -> Done:
        """A yes is kept until the thread turns up. What can no longer run need not be."""
        if job.age_seconds < SAVING_SECONDS:
            return Done.NOT_YET
        hopeless = all(self._is_expired(r) or any(p.is_no for p in r.posted) for r in due)
        if job.attempts < MOST_ATTEMPTS or not hopeless:
            raise JobError(_NOT_FOUND)
        await self._withdraw(due, "its thread cannot be found")
        return Done.NOTHING_TO_DO

    async def _withdraw(self, records: Sequence[CallRecord], reason: str) -> None:
        for record in records:
            ended = replace(record.then("withdrawn").unasked(), revision=record.revision + 1)
            event = by_the_host("withdrawn", **record.about, args=record.args, reason=reason)
            with suppress(Outdated):  # the guard has got to it, or an answer has, which wakes it
                await asyncio.to_thread(self.queue.amend, ended, event)

    async def _waiting(self, job: Job) -> list[Entry]:
        return await asyncio.to_thread(self.queue.waiting_in, job.thread_id)

    def _is_due(self, record: CallRecord) -> bool:
        return bool(record.posted) or self._is_expired(record)

    def _is_expired(self, record: CallRecord) -> bool:
        return record.request is not None and record.request.is_expired(self.clock().timestamp())


def _has_reached(status: ThreadStatus, record: CallRecord) -> bool:
    return bool(status.checkpoint) and status.checkpoint >= record.paused.checkpoint


def _has_left(status: ThreadStatus, record: CallRecord) -> bool:
    """Whether the thread has gone on without an answer. A host's `update_state` is not that."""
    is_later = status.checkpoint > record.paused.checkpoint
    may_return = status.was_updated and not status.is_at_rest
    return is_later and not may_return and record.request_id not in status.interrupts


def _was_cut_short(job: Job, status: ThreadStatus, waiting: Sequence[CallRecord]) -> bool:
    """Whether an earlier attempt got its answer heard, and then died or failed."""
    is_ours = status.was_woken or status.checkpoint == job.checkpoint
    if not (is_ours and 1 < job.attempts <= MOST_ATTEMPTS):
        return False
    shows_an_ended_request = status.interrupts - {record.request_id for record in waiting}
    return bool(shows_an_ended_request) or not status.is_at_rest
