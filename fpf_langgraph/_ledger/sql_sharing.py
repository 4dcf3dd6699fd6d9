"""Shared evidence, in SQL."""

import json

from fpf_core._seam import Record, Shared
from fpf_langgraph._ledger.base import Outdated
from fpf_langgraph._ledger.database import Transaction, database_time, row_id
from fpf_langgraph._ledger.sharing import Hold, Holder, Known, Sharing, check_hold, known_from

TABLES = (
    """CREATE TABLE fpf_ledger_evidence (
        evidence TEXT NOT NULL,
        id TEXT NOT NULL,
        entry TEXT NOT NULL,
        expires_at BIGINT,
        PRIMARY KEY (evidence, id)
    )""",
    "CREATE INDEX fpf_ledger_evidence_by_expiry ON fpf_ledger_evidence (expires_at)",
    """CREATE TABLE fpf_ledger_holds (
        call_id TEXT NOT NULL,
        evidence TEXT NOT NULL,
        id TEXT NOT NULL,
        hold TEXT NOT NULL,
        expires_at BIGINT
    )""",
    "CREATE INDEX fpf_ledger_holds_by_evidence ON fpf_ledger_holds (evidence, id)",
    "CREATE INDEX fpf_ledger_holds_by_call ON fpf_ledger_holds (call_id)",
)

_EVERY_KEY = "*"
_RUNNING = "SELECT id FROM fpf_ledger_calls WHERE status = 'running' AND leased_until > {now}"


def locks_for(sharing: Sharing | None) -> list[str]:
    return [row_id("evidence", name) for name in sharing.evidence_ids] if sharing else []


def known(tx: Transaction, wanted: Shared) -> Known:
    sql, ids = "SELECT entry FROM fpf_ledger_evidence WHERE evidence = ?", [wanted.evidence_id]
    if wanted.key is not None:
        sql, ids = f"{sql} AND id = ?", [*ids, wanted.key]
    entries = [json.loads(entry) for (entry,) in tx.run(sql, *map(row_id, ids))]
    return known_from({key: Record(*record) for key, record in entries}, _holders(tx, *wanted))


def check(tx: Transaction, sharing: Sharing) -> None:
    """Its locks must be held. Holds come first: one that lapses meanwhile is then seen as such."""
    for hold in sharing.holds:
        check_hold(hold, _holders(tx, hold.evidence_id, hold.key), sharing.company)
    if any(known(tx, wanted) != read for wanted, read in sharing.relied_on.items()):
        raise Outdated


def write(tx: Transaction, sharing: Sharing) -> None:
    now = database_time(tx)

    def expiry(time: float, kept_for: float | None) -> int | None:
        # The guard's clock may be behind or ahead of ours, so it stays until both are past it.
        return max(now, round(time * 1e6)) + round(kept_for * 1e6) if kept_for else None

    for call in sharing.let_go:
        let_go(tx, call)
    for hold in sharing.holds:
        tx.run(
            "INSERT INTO fpf_ledger_holds VALUES (?, ?, ?, ?, ?)",
            row_id(hold.call),
            row_id(hold.evidence_id),
            _EVERY_KEY if hold.key is None else row_id(hold.key),
            json.dumps(hold),
            expiry(hold.time, hold.kept_for),
        )
    for evidence_id, key, record, kept_for in sharing.writes:
        ids = row_id(evidence_id), row_id(key)
        tx.run("DELETE FROM fpf_ledger_evidence WHERE evidence = ? AND id = ?", *ids)
        if record:
            row = json.dumps([key, record]), expiry(record.time, kept_for)
            tx.run("INSERT INTO fpf_ledger_evidence VALUES (?, ?, ?, ?)", *ids, *row)


def let_go(tx: Transaction, call: str) -> None:
    tx.run("DELETE FROM fpf_ledger_holds WHERE call_id = ?", row_id(call))


def is_running(tx: Transaction, call: str) -> bool:
    return bool(tx.run(f"{_RUNNING} AND id = ?", row_id(call)))


def prune(tx: Transaction, now: int) -> int:
    tx.lock("upkeep")
    over = f"expires_at <= ? AND call_id NOT IN ({_RUNNING})"
    tx.run(f"DELETE FROM fpf_ledger_holds WHERE {over}", now)
    batch = "SELECT id FROM fpf_ledger_evidence WHERE expires_at <= ? LIMIT 500"
    sql = f"DELETE FROM fpf_ledger_evidence WHERE expires_at <= ? AND id IN ({batch})"
    return tx.change(sql, now, now)


def _holders(tx: Transaction, evidence_id: str, key: str | None) -> list[Holder]:
    sql = (
        f"SELECT hold, EXISTS ({_RUNNING} AND id = holds.call_id)"
        " FROM fpf_ledger_holds AS holds WHERE evidence = ?"
    )
    values = [row_id(evidence_id)]
    if key is not None:
        sql, values = f"{sql} AND id IN (?, ?)", [*values, row_id(key), _EVERY_KEY]
    return [Holder(Hold(*json.loads(hold)), bool(runs)) for hold, runs in tx.run(sql, *values)]
