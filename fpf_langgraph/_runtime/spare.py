"""What the guard keeps with a thread's checkpoints, outside its state.

A task that pauses or fails writes no state, and a ledger in memory ends with its process. So such a
task leaves a *spare*: the changes that it made, and its calls' records.
"""

from typing import NamedTuple

from pydantic import TypeAdapter

from fpf_core._seam import SECRETS
from fpf_core._seam.values import digest
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime.changes import PLACE, Change, Json
from fpf_langgraph._runtime.task import Task
from fpf_langgraph._runtime.thread import Thread

SPARE_FORMAT = 1

_LIFE = "life"
_RECORDS = TypeAdapter(list[CallRecord])


class Spare(NamedTuple):
    seen: int
    changes: list[Change]
    records: list[CallRecord]


async def life_of(task: Task, copy: Json) -> str:
    """A name for this thread that all its agents agree on, and that goes when it is deleted."""
    known = copy.get(PLACE, {}).get("life")
    if known:
        return str(known)
    if not task.can_pause:  # with no checkpointer, a thread is one run
        return task.run.life or task.run.id
    saved = await task.load(_LIFE)
    if saved:
        return str(saved["life"])
    # Tasks that race to get here are of one step, so they write the same.
    await task.save(_LIFE, lambda: {"format": SPARE_FORMAT, "life": task.checkpoint})
    return task.checkpoint


async def save_spare(task: Task, thread: Thread) -> None:
    def document() -> Json:
        changes = [u.change for u in thread.updates() if u.change.path[0] not in (PLACE, SECRETS)]
        records = [record for record in thread.now.records.values() if record.status != "new"]
        return {
            "format": SPARE_FORMAT,
            "seen": thread.seen,
            "changes": [[list(path), value, deleted] for path, value, deleted in changes],
            "records": _RECORDS.dump_python(records, mode="json", exclude_defaults=True),
        }

    await task.save(_name(task), document)


async def load_spare(task: Task) -> Spare | None:
    saved = await task.load(_name(task)) if task.can_pause else None
    if saved is None:
        return None
    if saved["format"] != SPARE_FORMAT:
        raise ValueError(f"this release reads spare format {SPARE_FORMAT}, not {saved['format']}")
    changes = [Change(tuple(path), value, deleted) for path, value, deleted in saved["changes"]]
    return Spare(saved["seen"], changes, _RECORDS.validate_python(saved["records"]))


def _name(task: Task) -> str:
    return f"spare-{digest(task.agent)[:16]}"
