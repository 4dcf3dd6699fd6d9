"""The durable ledgers, written once for every SQL database. None touches it until first used.

A `running` record reads as `unknown` once its lease has lapsed. So no process has to notice a
death, and a worker that was only cut off can renew its lease, or store its result, later.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import accumulate
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

from fpf_core._seam import Record
from fpf_langgraph._ledger import migrations, rows
from fpf_langgraph._ledger.base import (
    LEASE_SECONDS,
    Lease,
    LeaseKind,
    Leases,
    Ledger,
    PerProcess,
    UnusableLedger,
)
from fpf_langgraph._ledger.database import (
    BATCH,
    HOLD_IS_RUNNING,
    MICROSECOND,
    OUTDATED,
    RECORDS,
    Database,
    Row,
    Script,
    Statement,
    Step,
    Turnstile,
    Values,
    row_id,
)
from fpf_langgraph._ledger.queue import MICROSECONDS, Job
from fpf_langgraph._ledger.records import (
    OVER,
    CallRecord,
    Commit,
    Event,
    Hold,
    Known,
    Outdated,
    Query,
    Reading,
    known_from,
    paused_turns,
    tombstone,
    without_evidence,
)
from fpf_langgraph._ledger.sql_queue import SqlQueue
from fpf_langgraph._ledger.sqlite import SqliteFile
from fpf_langgraph._ledger.trail import HOST_CHAIN, erasure

_T = TypeVar("_T")
_WORKERS = 32  # the guard's work may sleep between retries, so there are more than connections


# For each kind of lease: its table, and the columns of its owner and of its end.
_LEASES: dict[LeaseKind, tuple[str, str, str]] = {
    "call": ("fpf_ledger_records", "owner", "leased_until"),
    "thread": ("fpf_ledger_threads", "holder", "leased_until"),
    "job": ("fpf_ledger_jobs", "holder", "due_at"),
}

_LEFT_OPEN = """
    SELECT left_open FROM fpf_ledger_commitments AS owed
    WHERE NOT EXISTS (SELECT 1 FROM fpf_ledger_threads
        WHERE thread_id = owed.thread_id AND holder <> '' AND leased_until > {now})"""

# Pruning reads a batch and writes it back in one script, which checks that none of it has changed
# meanwhile. So the round trips grow with the batches, and no worker waits for long.
_BATCH_CHARS = 16_000_000
_SPAN = 10_000  # rows that one query looks through, so that none outlasts its time limit
_PAUSE_SECONDS = 0.01  # between batches, in which SQLite's other writers get their turn

_OLD_CALLS = f"""
    SELECT id, length(call) + coalesce(length(result), 0) FROM fpf_ledger_records
    WHERE status IN ({", ".join(map(repr, sorted(OVER)))}) AND finished_at <= @cutoff
    ORDER BY status, finished_at"""
_IDLE_EVIDENCE = """
    SELECT thread, thread_id, version, entry FROM fpf_ledger_entries
    JOIN fpf_ledger_threads AS idle ON idle.id = thread
    WHERE holds_evidence = 1 AND thread > :after AND thread <= :last
    AND idle.id > :after AND idle.id <= :last AND touched_at <= @cutoff
    AND (holder = '' OR leased_until <= {now})
    AND NOT EXISTS (SELECT 1 FROM fpf_ledger_records WHERE thread = idle.id AND is_active = 1)
    ORDER BY thread"""
_IDLE_CHAINS = """
    SELECT chain, thread FROM fpf_ledger_events AS oldest
    WHERE chain > :after AND chain <= :last AND number = 1 AND written_at + 0 <= @cutoff
    AND @cutoff >= (SELECT written_at FROM fpf_ledger_events
        WHERE chain = oldest.chain ORDER BY number DESC LIMIT 1)
    AND NOT EXISTS (SELECT 1 FROM fpf_ledger_records
        WHERE thread_id = oldest.thread AND is_active + 0 = 1)
    ORDER BY chain"""
_CHAINS_OF = """
    SELECT DISTINCT chain FROM fpf_ledger_events WHERE thread = :thread_id AND chain <> :host"""
_ANY_ROW_OF = " UNION ".join(
    f"SELECT 1 FROM fpf_ledger_{table} WHERE thread_id = :thread_id"
    for table in ("threads", "records", "jobs")
)


class SqlLedger(Ledger):
    _durable = True

    def __init__(self, database: Database, lease_seconds: float) -> None:
        super().__init__(lease_seconds)
        self._database = database
        self._is_prepared, self._preparing = False, PerProcess(partial(Turnstile, database.name, 1))
        self._had_tables = False
        self._workers = PerProcess(partial(ThreadPoolExecutor, _WORKERS, "fpf-ledger"))
        self._queue = SqlQueue(self._prepared, self._commit, self._lease)
        self._leases = Leases(lease_seconds, self._renew)

    def _events(self, thread_id: str | None) -> Iterator[Event]:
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
        heads, entries, records, stops, *rest = self._prepared().gather(rows.reading_script(query))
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
        self._prepared().write((sql, values), flush=False)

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
        self._prepared().write(*statements, urgent=True, flush=False)

    def _prepare(self, *, create: bool = True) -> None:
        if not self._is_prepared:
            with self._preparing.get().passing():
                # Migrating takes a lock and a connection of its own, so a second look is lighter.
                if not (
                    self._is_prepared
                    or (self._had_tables and migrations.is_current(self._database))
                ):
                    migrations.prepare(self._database, create=create)
                self._is_prepared = self._had_tables = True

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._database.now(), UTC)

    def _off_loop(self, work: Callable[..., _T], *args: Any) -> Awaitable[_T]:
        in_context = partial(copy_context().run, work, *args)
        return asyncio.get_running_loop().run_in_executor(self._workers.get(), in_context)

    def _left_open(self) -> list[tuple[str, Event]]:
        [found] = self._prepared().read((_LEFT_OPEN, {}))
        with rows.parsing("an open commitment"):
            return [(thread, event) for thread, event in (json.loads(text) for (text,) in found)]

    def _prune(self, older_than: timedelta, *, trail: bool) -> int:
        now = self._queue.now()
        cutoff = max(now - older_than // MICROSECOND, 0)
        _prune_charges(self._database, now)
        _prune_shared_evidence(self._database, now)
        count = _prune_calls(self._database, cutoff)
        _prune_evidence(self._database, cutoff)
        if trail:
            _prune_trail(self._database, cutoff)
        return count

    def _forget(self, thread_id: str, by: str | None) -> bool:
        """Its calls' holds stay, so that shared evidence that is in doubt stays so."""
        named = {"thread_id": row_id(thread_id), "host": HOST_CHAIN}
        chains, has_rows = self._prepared().read((_CHAINS_OF, named), (_ANY_ROW_OF, named))
        if chains or has_rows:
            steps = [Step.DISOWN_CHARGES, *(s for s in Step if s.name.startswith("ERASE_"))]
            event = erasure([chain for (chain,) in chains], by)
            writes: Script = [(step, named) for step in steps]
            self._database.perform(rows.host_script(event, writes, [named["thread_id"]]))
        return bool(chains or has_rows)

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


class SqliteLedger(SqlLedger):
    """A ledger for the processes of one machine, in a file that is made on first use."""

    def __init__(self, path: str | PathLike[str], *, lease_seconds: float = LEASE_SECONDS) -> None:
        if fspath(path) in ("", ":memory:"):
            raise ValueError("a SQLite ledger needs the path of a file")
        self._file = SqliteFile(Path(path))
        super().__init__(self._file, lease_seconds)

    def _forget(self, thread_id: str, by: str | None) -> bool:
        was_there = super()._forget(thread_id, by)
        self._file.empty_its_log()
        return was_there


class PostgresLedger(SqlLedger):
    """A ledger for many machines, in tables that are made on first use.

    `url` may also be libpq's `key=value` pairs. Each process opens at most eight connections.
    """

    def __init__(self, url: str, *, lease_seconds: float = LEASE_SECONDS) -> None:
        try:
            from fpf_langgraph._ledger.postgres import Postgres
        except ImportError as error:
            raise ImportError(
                "a Postgres ledger needs psycopg: pip install 'fpf-langgraph[postgres]'"
            ) from error
        super().__init__(Postgres(url), lease_seconds)


def from_url(url: object) -> SqlLedger:
    if isinstance(url, str):
        # A value read from a file or a secret often ends in a newline.
        url = url.strip()
        if url.startswith(("postgresql://", "postgres://")):
            return PostgresLedger(url)
        if url.startswith("sqlite:///"):
            if "?" in url:
                raise ValueError("a SQLite ledger's URL takes no ?options")
            return SqliteLedger(url.removeprefix("sqlite:///"))
    # What was given is not repeated, as it may hold a password.
    raise ValueError(
        "a ledger's URL is sqlite:///relative/path, sqlite:////absolute/path or postgresql://..."
    )


def _known(entries: list[Row], holds: list[Row]) -> Known:
    records = {key: Record(*fields) for key, fields in (json.loads(text) for (text,) in entries)}
    return known_from(records, [(Hold(*json.loads(text)), bool(runs)) for text, runs in holds])


def _event_of(text: str, digest: str) -> Event:
    """It is stored as it was hashed, with sorted keys. People read it with its link first."""
    with rows.parsing("an event"):
        event = json.loads(text)
        first = dict.fromkeys(("type", "format", "chain", "number", "time", "event"))
        return {key: event[key] for key in first | event if key in event} | {"hash": digest}


def _batches(database: Database, sql: str, values: Values) -> Iterator[list[Row]]:
    """Give a query's first rows again and again, until the caller has left none."""
    previous = None
    while batch := database.read((f"{sql} LIMIT {BATCH}", values))[0]:
        if batch == previous:
            raise UnusableLedger(f"{database.name} holds a damaged row, which cannot be pruned")
        yield (previous := batch)
        time.sleep(_PAUSE_SECONDS)


def _batches_in_spans(
    database: Database, table: str, column: str, sql: str, cutoff: int
) -> Iterator[list[Row]]:
    """The same for a query that no index narrows, which takes `:after < column <= :last`."""
    ahead = (
        f"SELECT {column} FROM fpf_ledger_{table} WHERE {column} > :after ORDER BY 1 LIMIT {_SPAN}"
    )
    span: Values = {"after": "", "cutoff": cutoff}
    while last := database.read((f"SELECT max({column}) FROM ({ahead}) AS span", span))[0][0][0]:
        yield from _batches(database, sql, span | {"last": last})
        span["after"] = last


def _prune_charges(database: Database, now: int) -> None:
    expired = "SELECT id, account FROM fpf_ledger_charges WHERE expires_at <= @expired"
    for batch in _batches(database, expired, {"expired": now}):
        lock = Step.LOCK_SHARED, {"names": [account for _, account in batch], "refunds": []}
        database.perform([lock, *rows.drop_charges(refunds=[], ids=[row[0] for row in batch])])


def _prune_shared_evidence(database: Database, now: int) -> None:
    is_over, values = "expires_at <= @expired", {"expired": now}
    database.write(
        (f"DELETE FROM fpf_ledger_holds WHERE {is_over} AND NOT {HOLD_IS_RUNNING}", values)
    )
    for batch in _batches(database, f"SELECT id FROM fpf_ledger_evidence WHERE {is_over}", values):
        sql = f"DELETE FROM fpf_ledger_evidence WHERE {is_over} AND id IN :ids"
        database.write((sql, values | {"ids": [key for (key,) in batch]}))


def _prune_calls(database: Database, cutoff: int) -> int:
    count = 0
    for batch in _batches(database, _OLD_CALLS, {"cutoff": cutoff}):
        before = accumulate((size for _, size in batch), initial=0)
        ids = [row[0] for row, size in zip(batch, before, strict=False) if size < _BATCH_CHARS]
        sql = f"{RECORDS} WHERE id IN :ids AND finished_at <= @cutoff"
        [found] = database.read((sql, {"ids": ids, "cutoff": cutoff}))
        old = _unless_paused(database, [*map(rows.record_of, found)], cutoff)
        records = [*map(tombstone, old)]
        script: Script = [
            *rows.lock_threads(row_id(each.thread_id) for each in records),
            *map(rows.check_revision, records),
            *(rows.put_record(record, lease=0, is_prunable=False) for record in records),
            (Step.DROP_SLOTS, {"ids": [row_id(each.key) for each in records]}),
            (Step.RAISE_VERSIONS, {"threads": [row_id(each.thread) for each in records]}),
        ]
        if records and database.perform(script) != OUTDATED:
            count += len(records)
    return count


def _unless_paused(database: Database, old: list[CallRecord], cutoff: int) -> list[CallRecord]:
    """The calls of a turn that still waits are left for a later pruning."""
    sql = f"{RECORDS} WHERE thread IN :ids AND is_active = 1"
    [active] = database.read((sql, {"ids": [*{row_id(each.thread) for each in old}]}))
    paused = paused_turns(map(rows.record_of, active))
    if kept := [row_id(each.key) for each in old if each.turn in paused]:
        sql = "UPDATE fpf_ledger_records SET finished_at = @cutoff + 1 WHERE id IN :ids"
        database.write((f"{sql} AND finished_at <= @cutoff", {"ids": kept, "cutoff": cutoff}))
    return [each for each in old if each.turn not in paused]


def _prune_evidence(database: Database, cutoff: int) -> None:
    for batch in _batches_in_spans(database, "entries", "thread", _IDLE_EVIDENCE, cutoff):
        versions = {thread: version for thread, _, version, _ in batch}
        script: Script = [
            *rows.lock_threads(row[1] or row[0] for row in batch),
            *map(rows.check_version, versions, versions.values()),
            *(rows.put_entry(row[0], without_evidence(rows.entry_of(row[3]))) for row in batch),
            (Step.RAISE_VERSIONS, {"threads": list(versions)}),
        ]
        database.perform(script)


def _prune_trail(database: Database, cutoff: int) -> None:
    """Only whole chains go, so that those that stay can still be verified."""
    for batch in _batches_in_spans(database, "events", "chain", _IDLE_CHAINS, cutoff):
        chains = [chain for chain, _ in batch]
        database.perform(
            [
                *rows.lock_threads([rows.HOST, *(row[1] for row in batch)]),
                (Step.DROP_IDLE_CHAINS, {"chains": chains, "cutoff": cutoff}),
            ]
        )
