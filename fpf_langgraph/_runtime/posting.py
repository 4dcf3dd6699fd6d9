"""The guard's side of the queue: answers that were left in the ledger, and where a pause is.

The inbox writes an answer into its call's record and then wakes the thread with no input. So
whoever wakes a thread lends it no authority. An answer is taken out in the commit that counts it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from fpf_langgraph._ledger.records import Paused
from fpf_langgraph._runtime.asking import Reply, waits_for
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.events import void_answer
from fpf_langgraph._runtime.io import ASYNC
from fpf_langgraph._runtime.task import Task

_OVERTAKEN = "The request had changed or ended by the time the answer was heard."


def first_with_posted(draft: Draft, calls: Sequence[Call]) -> Call | None:
    return next((c for c in calls if c.key in draft.records and draft.records[c.key].posted), None)


def take_posted(draft: Draft, calls: Sequence[Call]) -> Reply | None:
    """Take out the next answer that still applies."""
    while True:
        call = first_with_posted(draft, calls)
        if call is None:
            return None
        record = draft.records[call.key]
        posted, request_id = record.posted[0], str(record.request_id)
        draft.records[call.key] = replace(record, posted=record.posted[1:])
        # A yes is for the call as it was shown. A no stands whatever has changed.
        if waits_for(draft, call) and (posted.stamp == record.stamp or posted.is_no):
            answer = {"decisions": [posted.choice], "request_id": request_id}
            return Reply(request_id, answer, posted.by, call)
        draft.events.append(void_answer(call, request_id, posted.by, _OVERTAKEN))


def note_the_pause(
    draft: Draft, calls: Sequence[Call], task: Task, wanted: Collection[str] | None
) -> None:
    """`wanted` is what the map reads of whoever answers."""
    for call in calls:
        record, move = draft.records.get(call.key), call.verdict.move
        if record is None or record.status != "waiting":
            continue
        paused = Paused(
            checkpoint=task.checkpoint,
            is_async=task.io is ASYNC,
            position=call.position,
            has_siblings=len(calls) > 1,
            label=move.label if move else "",
            asked_at=record.request.asked_at if record.request else None,
            attributes=None if wanted is None else tuple(sorted(wanted)),
        )
        if paused != record.paused:
            draft.records[call.key] = replace(record, paused=paused)
