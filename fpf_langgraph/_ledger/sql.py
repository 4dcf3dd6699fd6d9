"""The ledger, written once for every SQL database.

A `running` record reads as `unknown` once its lease has lapsed. So no process has to notice a
death, and a worker that was only cut off can renew its lease, or store its result, later.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

from fpf_core._seam import Record, Shared
from fpf_langgraph._ledger import migrations, pruning, rows
from fpf_langgraph._ledger.base import Ledger
from fpf_langgraph._ledger.database import (
    BATCH,
    MICROSECOND,
    Database,
    Row,
    Script,
    Statement,
    Turnstile,
    microseconds,
    row_id,
    row_ids,
)
from fpf_langgraph._ledger.leases import Lease, LeaseKind, Leases, PerProcess
from fpf_langgraph._ledger.queue import MICROSECONDS, Job
from fpf_langgraph._ledger.sharing import Hold, Known, known_from
from fpf_langgraph._ledger.sql_queue import SqlQueue
from fpf_langgraph._ledger.steps import (
    ALL_EVIDENCE,
    HOLD_IS_RUNNING,
    HOLDS,
    KEYED_EVIDENCE,
    OUTDATED,
    SPENDING,
    Step,
)
from fpf_langgraph._ledger.trail import Event
from fpf_langgraph._ledger.transactions import Account, Commit, Outdated, Query, Reading

_T = TypeVar("_T")
_WORKERS = 32  # the guard's work may sleep between retries, so there are more than connections

_THREAD = """
    SELECT version, CASE WHEN holder <> '' AND leased_until > {now} THEN holder END
    FROM fpf_ledger_threads WHERE id = :thread"""
_ENTRIES = """
    SELECT entry FROM fpf_ledger_entries WHERE thread = :thread AND scope IN :scopes
    AND @known <> (SELECT version FROM fpf_ledger_threads WHERE id = :thread)"""
_RECORDS = f"{rows.RECORDS} WHERE id IN :ids OR (thread = :thread AND is_active = 1)"
_MAY_BE_LOST: Statement = "{no_flush}", {}  # in a crash, after which a lease simply lapses

# For each kind of lease: its table, and the columns of its owner and of its end.
_LEASES: dict[LeaseKind, tuple[str, str, str]] = {
    "call": ("fpf_ledger_records", "owner", "leased_until"),
    "thread": ("fpf_ledger_threads", "holder", "leased_until"),
    "job": ("fpf_ledger_jobs", "holder", "due_at"),
}


class SqlLedger(Ledger):
    _durable = True

    def __init__(self, database: Database, lease_seconds: float) -> None:
        super().__init__(lease_seconds)
        self._database = database
        self._is_prepared, self._preparing = False, PerProcess(partial(Turnstile, database.name, 1))
        self._workers = PerProcess(partial(ThreadPoolExecutor, _WORKERS, "fpf-ledger"))
        self._queue = SqlQueue(self._prepared, self._commit, self._lease)
        self._leases = Leases(lease_seconds, self._renew)

    def trail(self, thread_id: str | None = None) -> Iterator[Event]:
        sql = (
            "SELECT chain, number, event, hash FROM fpf_ledger_events"
            " WHERE (chain, number) > (:chain, @number)"
            f"{'' if thread_id is None else ' AND thread = :thread_id'}"
            f" ORDER BY chain, number LIMIT {BATCH}"
        )
        place = {"chain": "", "number": 0, "thread_id": row_id(str(thread_id))}
        while True:
            [page] = self._prepared().read((sql, place))
            for place["chain"], place["number"], text, digest in page:
                yield _event_of(text, digest)
            if len(page) < BATCH:
                return

    def close(self) -> None:
        self._database.close()

    def _read(self, query: Query) -> Reading:
        values = {
            "thread": row_id(query.thread),
            "scopes": row_ids(query.scopes),
            "known": -1 if query.known_version is None else query.known_version,
            "ids": row_ids(query.keys),
        }
        heads, entries, records, stops, *rest = self._prepared().read(
            (_THREAD, values),
            (_ENTRIES, values),
            (_RECORDS, values),
            ("SELECT stop FROM fpf_ledger_stops", {}),
            *map(_total, query.accounts),
            *(statement for wanted in query.shared for statement in _shared(wanted)),
        )
        version, holder = heads[0] if heads else (0, None)
        totals, shared = rest[: len(query.accounts)], rest[len(query.accounts) :]
        is_known = version == query.known_version
        with rows.parsing("a stop, a total or shared evidence"):
            return Reading(
                version=version,
                entries=None if is_known else [rows.entry_of(text) for (text,) in entries],
                records={record.key: record for record in map(rows.record_of, records)},
                stops=dict(json.loads(text) for (text,) in stops),
                holder=holder and json.loads(holder),
                totals=[Decimal(total or 0) for [(total,)] in totals],
                shared=list(map(_known, shared[::2], shared[1::2])),
            )

    def _commit(self, commit: Commit, job: Job | None = None) -> None:
        database = self._prepared()
        script = rows.script_of(commit, self._lease, int(database.now() * MICROSECONDS))
        if job:
            script.append((Step.ENQUEUE, rows.job_values(job)))
        if database.perform(script) == OUTDATED:
            raise Outdated

    def _release(self, thread: str, holder: str) -> None:
        sql = "UPDATE fpf_ledger_threads SET holder = '' WHERE id = :thread AND holder = :holder"
        values = {"thread": row_id(thread), "holder": json.dumps(holder)}
        self._prepared().write(_MAY_BE_LOST, (sql, values))

    def _renew(self, leases: Collection[Lease]) -> None:
        """A row that is being written is passed over, so this never waits and never deadlocks."""
        statements: list[Statement] = []
        for kind, (table, owner, end) in _LEASES.items():
            as_stored = json.dumps if kind == "thread" else str
            held = [(row_id(e.name), as_stored(e.owner)) for e in leases if e.kind == kind]
            if held:
                sql = (
                    f"UPDATE {table} SET {end} = {{now}} + @lease WHERE id IN (SELECT id"
                    f" FROM {table} WHERE id IN :ids AND id || {owner} IN :owned {{skip_locked}})"
                )
                named = {"ids": [name for name, _ in held], "owned": list(map("".join, held))}
                statements.append((sql, named | {"lease": self._lease}))
        self._prepared().write(_MAY_BE_LOST, *statements, urgent=True)

    def _prepare(self, *, create: bool = True) -> None:
        if not self._is_prepared:
            with self._preparing.get().passing():
                if not self._is_prepared:
                    migrations.prepare(self._database, create=create)
                    self._is_prepared = True

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._database.now(), UTC)

    def _off_loop(self, work: Callable[..., _T], *args: Any) -> Awaitable[_T]:
        in_context = partial(copy_context().run, work, *args)
        return asyncio.get_running_loop().run_in_executor(self._workers.get(), in_context)

    def _left_open(self) -> list[tuple[str, Event]]:
        [found] = self._prepared().read(("SELECT left_open FROM fpf_ledger_commitments", {}))
        with rows.parsing("an open commitment"):
            return [(thread, event) for thread, event in (json.loads(text) for (text,) in found)]

    def _prune(self, older_than: timedelta, *, trail: bool) -> int:
        now = self._queue.now()
        cutoff = max(now - older_than // MICROSECOND, 0)
        return pruning.prune(self._database, now, cutoff, trail=trail)

    def _forget(self, thread_id: str, by: str | None) -> bool:
        return pruning.forget(self._prepared(), thread_id, by)

    def _set_stop(self, tool: str | None, reason: str | None, event: Event) -> None:
        stop = {"id": row_id(json.dumps(tool)), "stop": json.dumps([tool, reason])}
        writes: Script = [(Step.DROP_STOP, stop)]
        if reason is not None:
            writes.append((Step.PUT_STOP, stop))
        self._prepared().perform(rows.host_script(event, writes))

    def _prepared(self) -> Database:
        self._prepare()
        return self._database

    @property
    def _lease(self) -> int:
        return round(self._lease_seconds * MICROSECONDS)


def _total(account: Account) -> Statement:
    start = microseconds(account.since) if account.since else rows.ALWAYS
    values = {"account": row_id(account.budget_id, account.key), "start": start}
    return f"SELECT {{sum}} FROM ({SPENDING}) AS parts", values


def _shared(wanted: Shared) -> tuple[Statement, Statement]:
    place = rows.shared_place(wanted)
    evidence = ALL_EVIDENCE if wanted.key is None else KEYED_EVIDENCE
    holds = f"SELECT hold, {HOLD_IS_RUNNING} FROM {HOLDS}"
    return (f"SELECT entry FROM {evidence}", place), (holds, place)


def _known(entries: list[Row], holds: list[Row]) -> Known:
    records = {key: Record(*fields) for key, fields in (json.loads(text) for (text,) in entries)}
    return known_from(records, [(Hold(*json.loads(text)), bool(runs)) for text, runs in holds])


def _event_of(text: str, digest: str) -> Event:
    """It is stored as it was hashed, with sorted keys. People read it with its link first."""
    with rows.parsing("an event"):
        event = json.loads(text)
        first = dict.fromkeys(("type", "format", "chain", "number", "time", "event"))
        return {key: event[key] for key in first | event if key in event} | {"hash": digest}
