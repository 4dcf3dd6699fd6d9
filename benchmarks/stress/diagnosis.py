"""All that is known of a faulty thread, so that one failing run is enough to find the cause."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from psycopg import Connection

from benchmarks.stress.books import Books
from benchmarks.stress.jobs import thread_of
from benchmarks.stress.story import Story
from fpf_langgraph import Ledger
from fpf_langgraph._ledger import rows
from fpf_langgraph._ledger.database import RECORDS, row_id

_LINE_CHARS = 400
_JOBS = "select kind, holder, attempts, problem, memo from fpf_ledger_jobs where thread_id = %s"


def diagnosis(story: Story, faults: list[str], books: Books, ledger: Ledger, url: str) -> str:
    thread_id = thread_of(story.order)
    with Connection.connect(url) as database, PostgresSaver.from_conn_string(url) as saver:
        sections = {
            "story": (f"{_clock(at)} {line}" for at, line in story.log),
            "books": books.lines_about(story.order),
            "records": _records(ledger, thread_id),
            "jobs": map(repr, database.execute(_JOBS, [row_id(thread_id)])),
            "trail": map(_event, ledger.trail(thread_id)),
            "checkpoints": _checkpoints(saver, thread_id),
        }
        lines = [f"{thread_id}: {', '.join(faults)}"]
        for name, found in sections.items():
            lines += [f"  {name}", *(f"    {line[:_LINE_CHARS]}" for line in found)]
    return "\n".join(lines)


def _records(ledger: Any, thread_id: str) -> Iterator[str]:
    select = f"{RECORDS} WHERE thread_id = :thread_id"
    for record in map(rows.record_of, ledger._queue._select(select, thread_id=row_id(thread_id))):
        yield (
            f"{record.key[:8]} {record.tool} {record.status} request={record.request_id}"
            f" paused_at={record.paused.checkpoint} queued={[q.choice for q in record.posted]}"
        )


def _event(event: dict[str, Any]) -> str:
    told = [event.get(name) for name in ("event", "tool", "request_id", "vote", "reason")]
    at = datetime.fromisoformat(event["time"]).timestamp()
    return " ".join([_clock(at), event.get("call", "")[:8], *filter(None, told)])


def _checkpoints(saver: PostgresSaver, thread_id: str) -> Iterator[str]:
    address: Any = {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}
    for saved in reversed(list(saver.list(address))):
        parent = (saved.parent_config or {}).get("configurable", {}).get("checkpoint_id")
        at = datetime.fromisoformat(saved.checkpoint["ts"]).timestamp()
        yield f"{_clock(at)} {saved.checkpoint['id']} after {parent} {saved.metadata}"
        for task, channel, value in saved.pending_writes or ():
            shown = [each.id for each in value] if channel == "__interrupt__" else value
            yield f"  task {task[:8]} wrote {channel}: {shown!r:.160}"


def _clock(at: float) -> str:
    return f"{at % 1000:7.3f}"
