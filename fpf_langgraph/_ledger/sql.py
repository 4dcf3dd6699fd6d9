"""The ledger, written once for every SQL database.

`unknown` is never stored: it is how a `running` row reads once its lease has lapsed. So no process
has to notice a death, and the owner's late result can still land.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from pydantic import TypeAdapter

from fpf_core._seam import Shared
from fpf_langgraph._ledger import accounts, schema, sql_queue, sql_sharing, sql_trail
from fpf_langgraph._ledger.base import (
    Cell,
    Commit,
    Ledger,
    LedgerEntry,
    Outdated,
    Reading,
    entry_of,
    settled,
)
from fpf_langgraph._ledger.database import (
    BATCH,
    EPOCH,
    MICROSECOND,
    Database,
    Transaction,
    database_time,
    id_batches,
    marks,
    row_id,
)
from fpf_langgraph._ledger.records import OVER, CallRecord
from fpf_langgraph._ledger.sharing import Known
from fpf_langgraph._ledger.trail import HOST_CHAIN, Event, chain_of, settlement

_RECORD = TypeAdapter(CallRecord)
_COLUMNS = {"status", "revision", "owner", "claimed_at", "result"}  # the rest is in `call`
_LAPSED = "status = 'running' AND leased_until <= {now}"
_IS_OVER = f"status IN ({', '.join(map(repr, sorted(OVER)))})"
# Pruning commits and pauses often, so that running calls can renew their leases meanwhile.
_PRUNE_PAUSE_SECONDS = 0.01


class SqlLedger(Ledger):
    _durable = True

    def __init__(self, database: Database, lease_seconds: float) -> None:
        super().__init__(lease_seconds)
        self._database = database
        self._prepared = False
        self._queue = sql_queue.SqlQueue(self._transaction, _with_keys, self._write, self._lease)

    def unknown(self) -> list[LedgerEntry]:
        with self._transaction() as tx:
            return [entry_of(record) for record in _records(tx, _LAPSED)]

    def settle(
        self, key: str, result: Any = None, *, ran: bool = True, by: str | None = None
    ) -> None:
        with self._transaction() as tx:
            charges = [] if ran else accounts.charges_of(tx, [key])
            tx.lock(*(charge[0] for charge in charges))
            record = settled(key, _with_keys(tx, [key]).get(key), result, ran=ran)
            sql_trail.hold_chain(tx, record.thread)
            if not self._write(tx, record):
                raise ValueError(f"call {key!r} has just changed; look at it again")
            accounts.remove(tx, charges)
            if not ran:
                sql_sharing.let_go(tx, key)
            sql_trail.append(tx, chain_of(record.thread), [settlement(record, by)])

    def trail(self, thread_id: str | None = None) -> Iterator[Event]:
        after = ("", 0)
        while True:
            with self._transaction() as tx:
                page = sql_trail.page(tx, thread_id, after, BATCH)
            if not page:
                return
            yield from (event for _, event in page)
            after = page[-1][0]

    def stops(self) -> dict[str | None, str]:
        with self._transaction() as tx:
            return dict(sql_trail.stops(tx))

    def prune(self, older_than: timedelta, *, trail: bool = False) -> int:
        if older_than < timedelta(0):
            raise ValueError("older_than must not be negative")
        with self._transaction() as tx:
            now = database_time(tx)
        cutoff = max(now - older_than // MICROSECOND, 0)
        self._in_batches(_prune_charges, now)
        self._in_batches(sql_sharing.prune, now)
        forgotten = self._in_batches(_prune_calls, cutoff)
        self._in_batches(_prune_threads, cutoff)
        if trail:
            self._in_batches(sql_trail.prune, cutoff)
        return forgotten

    def close(self) -> None:
        self._database.close()

    def _read(self, thread: str, lines: Sequence[str], since: int, keys: Sequence[str]) -> Reading:
        thread_id, line_ids = row_id(thread), [row_id(line) for line in lines]
        with self._transaction() as tx:
            # The version comes first, so that it is never ahead of the cells.
            heads = tx.run(
                "SELECT version,"
                " EXISTS (SELECT 1 FROM fpf_ledger_cells WHERE thread = ? AND line = ?)"
                " FROM fpf_ledger_threads WHERE id = ?",
                thread_id,
                line_ids[0],
                thread_id,
            )
            version, known = heads[0] if heads else (0, False)
            cells = _cells(tx, thread_id, line_ids, since) if version > since else []
            return Reading(version, bool(known), cells, _with_keys(tx, keys), sql_trail.stops(tx))

    def _commit(self, commit: Commit) -> None:
        with self._transaction() as tx:
            refunded = accounts.charges_of(tx, commit.refunds)
            tx.lock(
                *(row[0] for row in refunded),
                *map(accounts.account_of, commit.reservations),
                *sql_sharing.locks_for(commit.sharing),
            )
            if commit.sharing:  # before the records, which say who is running
                sql_sharing.check(tx, commit.sharing)
                sql_sharing.write(tx, commit.sharing)
            if not _advance(tx, commit) or not all(self._write(tx, r) for r in commit.records):
                raise Outdated
            if commit.stops is not None and commit.stops != sql_trail.stops(tx):
                raise Outdated
            accounts.remove(tx, refunded)
            for reservation in commit.reservations:
                accounts.reserve(tx, reservation)
            _write_cells(tx, commit)
            sql_queue.follow(tx, commit.records)
            sql_trail.append(tx, chain_of(commit.thread), commit.events)

    def _set_stop(self, tool: str | None, reason: str | None, event: Event) -> None:
        with self._transaction() as tx:
            tx.lock(HOST_CHAIN)
            sql_trail.set_stop(tx, tool, reason)
            sql_trail.append(tx, HOST_CHAIN, [event])

    def _known(self, wanted: Shared) -> Known:
        with self._transaction() as tx:
            return sql_sharing.known(tx, wanted)

    def _is_running(self, key: str) -> bool:
        with self._transaction() as tx:
            return sql_sharing.is_running(tx, key)

    def _renew(self, key: str, owner: str) -> None:
        with self._transaction() as tx:
            tx.run(
                "UPDATE fpf_ledger_calls SET leased_until = {now} + ?"
                " WHERE id = ? AND owner = ? AND status = 'running' AND leased_until > {now}",
                self._lease,
                row_id(key),
                owner,
            )

    def _spent(self, budget_id: str, key: str, since: datetime | None, excluding: str) -> Decimal:
        with self._transaction() as tx:
            return accounts.spent(tx, row_id(budget_id, key), since, excluding)

    def _prepare(self, *, create: bool) -> None:
        schema.prepare(self._database, create=create)
        self._prepared = True

    def _transaction(self) -> AbstractContextManager[Transaction]:
        if not self._prepared:
            self._prepare(create=True)
        return self._database.transaction()

    @property
    def _lease(self) -> int:
        return timedelta(seconds=self._lease_seconds) // MICROSECOND

    def _write(self, tx: Transaction, record: CallRecord) -> bool:
        """False if the stored revision is not the one before."""
        fields = _RECORD.dump_python(record, exclude=_COLUMNS, exclude_defaults=True)
        finished = "{now}" if record.status in OVER else "NULL"
        changed = tx.change(
            "INSERT INTO fpf_ledger_calls AS stored"
            " (id, call, owner, status, revision, result, claimed_at, leased_until, finished_at)"
            f" VALUES (?, ?, ?, ?, ?, ?, {{now}}, {{now}} + ?, {finished})"
            " ON CONFLICT (id) DO UPDATE SET call = excluded.call, owner = excluded.owner,"
            " status = excluded.status, revision = excluded.revision, result = excluded.result,"
            " leased_until = excluded.leased_until, finished_at = excluded.finished_at,"
            " claimed_at = CASE WHEN stored.owner = '' THEN excluded.claimed_at"
            " ELSE stored.claimed_at END"
            " WHERE stored.revision = excluded.revision - 1",
            row_id(record.key),
            json.dumps(fields),
            record.owner,
            "running" if record.status == "unknown" else record.status,
            record.revision,
            None if record.result is None else json.dumps(record.result),
            self._lease if record.status == "running" else 0,
        )
        return bool(changed)

    def _in_batches(self, prune: Callable[[Transaction, int], int], time_limit: int) -> int:
        total = 0
        while True:
            with self._transaction() as tx:
                count = prune(tx, time_limit)
            if not count:
                return total
            total += count
            time.sleep(_PRUNE_PAUSE_SECONDS)


def _records(tx: Transaction, condition: str, *values: object) -> list[CallRecord]:
    rows = tx.run(
        f"SELECT call, CASE WHEN {_LAPSED} THEN 'unknown' ELSE status END, revision, owner,"
        f" claimed_at, result FROM fpf_ledger_calls WHERE {condition} ORDER BY claimed_at, id",
        *values,
    )
    return [
        _RECORD.validate_python(
            json.loads(call)
            | {"status": status, "revision": revision, "owner": owner}
            | {
                "claimed_at": EPOCH + claimed_at * MICROSECOND,
                "result": json.loads(result or "null"),
            }
        )
        for call, status, revision, owner, claimed_at, result in rows
    ]


def _with_keys(tx: Transaction, keys: Sequence[str]) -> dict[str, CallRecord]:
    found: dict[str, CallRecord] = {}
    for ids in id_batches(keys):
        found |= {record.key: record for record in _records(tx, f"id IN ({marks(ids)})", *ids)}
    return found


def _cells(tx: Transaction, thread_id: str, line_ids: Sequence[str], since: int) -> list[Cell]:
    rows = tx.run(
        "SELECT cell FROM fpf_ledger_cells"
        f" WHERE thread = ? AND version > ? AND line IN ({marks(line_ids)})",
        thread_id,
        since,
        *line_ids,
    )
    cells = (json.loads(text) for (text,) in rows)
    return [Cell(line, tuple(path), value, deleted) for line, path, value, deleted in cells]


def _advance(tx: Transaction, commit: Commit) -> bool:
    """Move the thread to its next version, unless it has left the one that was read."""
    if commit.read_at:
        sql = (
            "UPDATE fpf_ledger_threads SET version = ?, touched_at = {now}"
            " WHERE id = ? AND version = ?"
        )
        return bool(tx.change(sql, commit.version, row_id(commit.thread), commit.read_at))
    sql = "INSERT INTO fpf_ledger_threads VALUES (?, ?, {now}) ON CONFLICT (id) DO NOTHING"
    return bool(tx.change(sql, row_id(commit.thread), commit.version))


def _write_cells(tx: Transaction, commit: Commit) -> None:
    thread_id = row_id(commit.thread)
    for start in range(0, len(commit.cells), BATCH):
        rows = [
            (thread_id, row_id(cell.line), row_id(*cell.path), commit.version, json.dumps(cell))
            for cell in commit.cells[start : start + BATCH]
        ]
        tx.run(
            f"INSERT INTO fpf_ledger_cells VALUES {', '.join(f'({marks(row)})' for row in rows)}"
            " ON CONFLICT (thread, line, id)"
            " DO UPDATE SET version = excluded.version, cell = excluded.cell",
            *(value for row in rows for value in row),
        )
    for cell in commit.forgotten:
        tx.run(
            "DELETE FROM fpf_ledger_cells WHERE thread = ? AND line = ? AND id = ?",
            thread_id,
            row_id(cell.line),
            row_id(*cell.path),
        )


def _prune_charges(tx: Transaction, now: int) -> int:
    charges = accounts.expired_charges(tx, now, BATCH)
    tx.lock(*(charge[0] for charge in charges))
    accounts.remove(tx, charges)
    return len(charges)


def _prune_calls(tx: Transaction, cutoff: int) -> int:
    tx.lock("upkeep")
    old = f"{_IS_OVER} AND finished_at <= ?"
    rows = tx.run(f"SELECT id FROM fpf_ledger_calls WHERE {old} LIMIT {BATCH}", cutoff)
    ids = [call_id for (call_id,) in rows]
    if not ids:
        return 0
    # A replay may claim the same key again, and must not take these charges for its own.
    tx.run(f"UPDATE fpf_ledger_charges SET call_id = NULL WHERE call_id IN ({marks(ids)})", *ids)
    among = f"id IN ({marks(ids)})"
    count = tx.change(f"DELETE FROM fpf_ledger_calls WHERE {among} AND {old}", *ids, cutoff)
    tx.run(f"DELETE FROM fpf_ledger_queue WHERE {among} AND is_open = 0", *ids)
    return count


def _prune_threads(tx: Transaction, cutoff: int) -> int:
    tx.lock("upkeep")
    rows = tx.run(f"SELECT id FROM fpf_ledger_threads WHERE touched_at <= ? LIMIT {BATCH}", cutoff)
    for (thread_id,) in rows:
        still_idle = "DELETE FROM fpf_ledger_threads WHERE id = ? AND touched_at <= ?"
        if tx.change(still_idle, thread_id, cutoff):
            tx.run("DELETE FROM fpf_ledger_cells WHERE thread = ?", thread_id)
    return len(rows)
