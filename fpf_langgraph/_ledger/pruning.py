"""Pruning a SQL ledger, and erasing a thread from it.

Pruning reads a batch and writes it back in one script, which checks that nothing in it has changed
meanwhile. So the round trips grow with the batches, and no worker waits for long.
"""

import time
from collections.abc import Iterator
from itertools import accumulate

from fpf_langgraph._ledger import rows
from fpf_langgraph._ledger.base import tombstone, without_evidence
from fpf_langgraph._ledger.database import BATCH, Database, Row, Script, Values, row_id
from fpf_langgraph._ledger.records import OVER
from fpf_langgraph._ledger.steps import HOLD_IS_RUNNING, OUTDATED, Step
from fpf_langgraph._ledger.trail import HOST_CHAIN, erasure

_BATCH_CHARS = 16_000_000
_PAUSE_SECONDS = 0.01  # between batches, in which SQLite's other writers get their turn

_OLD_CALLS = f"""
    SELECT id, length(call) + coalesce(length(result), 0) FROM fpf_ledger_records
    WHERE status IN ({", ".join(map(repr, sorted(OVER)))}) AND finished_at <= @cutoff
    ORDER BY status, finished_at"""
_IDLE_EVIDENCE = """
    SELECT thread, thread_id, version, entry FROM fpf_ledger_entries
    JOIN fpf_ledger_threads AS idle ON idle.id = thread
    WHERE holds_evidence = 1 AND thread >= :first AND touched_at <= @cutoff
    AND (holder = '' OR leased_until <= {now})
    AND NOT EXISTS (SELECT 1 FROM fpf_ledger_records WHERE thread = idle.id AND is_active = 1)
    ORDER BY thread"""
_IDLE_CHAINS = """
    SELECT chain, thread FROM fpf_ledger_events AS oldest
    WHERE chain > :first AND number = 1 AND written_at + 0 <= @cutoff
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


def prune(database: Database, now: int, cutoff: int, *, trail: bool) -> int:
    """Drop what had expired by `now`, and prune what has been idle since `cutoff`."""
    _prune_charges(database, now)
    _prune_shared_evidence(database, now)
    count = _prune_calls(database, cutoff)
    _prune_evidence(database, cutoff)
    if trail:
        _prune_trail(database, cutoff)
    return count


def forget(database: Database, thread_id: str, by: str | None) -> bool:
    """Erase a thread. Its calls' holds stay, so that shared evidence that is in doubt stays so."""
    named = {"thread_id": row_id(thread_id), "host": HOST_CHAIN}
    chains, has_rows = database.read((_CHAINS_OF, named), (_ANY_ROW_OF, named))
    if chains or has_rows:
        steps = [Step.DISOWN_CHARGES, *(step for step in Step if step.name.startswith("ERASE_"))]
        event = erasure([chain for (chain,) in chains], by)
        writes: Script = [(step, named) for step in steps]
        database.perform(rows.host_script(event, writes, [named["thread_id"]]))
    return bool(chains or has_rows)


def _batches(database: Database, sql: str, values: Values) -> Iterator[list[Row]]:
    """Give a query's first rows again and again, until the caller has left none."""
    while batch := database.read((f"{sql} LIMIT {BATCH}", values))[0]:
        yield batch
        time.sleep(_PAUSE_SECONDS)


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
        sql = f"{rows.RECORDS} WHERE id IN :ids AND finished_at <= @cutoff"
        [found] = database.read((sql, {"ids": ids, "cutoff": cutoff}))
        records = [tombstone(rows.record_of(row)) for row in found]
        script: Script = [
            (Step.LOCK_THREADS, {"thread_ids": [row_id(each.thread_id) for each in records]}),
            *map(rows.check_revision, records),
            *(rows.put_record(record, lease=0, is_prunable=False) for record in records),
            (Step.DROP_SLOTS, {"ids": [row[0] for row in found]}),
            (Step.RAISE_VERSIONS, {"threads": [row_id(each.thread) for each in records]}),
        ]
        if database.perform(script) != OUTDATED:
            count += len(records)
    return count


def _prune_evidence(database: Database, cutoff: int) -> None:
    values: Values = {"first": "", "cutoff": cutoff}
    for batch in _batches(database, _IDLE_EVIDENCE, values):
        versions = {thread: version for thread, _, version, _ in batch}
        script: Script = [
            (Step.LOCK_THREADS, {"thread_ids": [row[1] or row[0] for row in batch]}),
            *((Step.CHECK_VERSION, {"thread": t, "version": v}) for t, v in versions.items()),
            *(rows.put_entry(row[0], without_evidence(rows.entry_of(row[3]))) for row in batch),
            (Step.RAISE_VERSIONS, {"threads": list(versions)}),
        ]
        if database.perform(script) != OUTDATED:
            values["first"] = batch[-1][0]


def _prune_trail(database: Database, cutoff: int) -> None:
    """Only whole chains go, so that those that stay can still be verified."""
    values: Values = {"first": "", "cutoff": cutoff}
    for batch in _batches(database, _IDLE_CHAINS, values):
        chains = [chain for chain, _ in batch]
        database.perform(
            [
                (Step.LOCK_THREADS, {"thread_ids": [rows.HOST, *(row[1] for row in batch)]}),
                (Step.DROP_IDLE_CHAINS, {"chains": chains, "cutoff": cutoff}),
            ]
        )
        values["first"] = chains[-1]
