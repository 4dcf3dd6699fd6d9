"""The ledger's tables, as the migrations that make them.

Users' text is stored only as ASCII JSON, because Postgres takes no NUL or lone surrogate, and is
indexed only by digest, because an index entry has a size limit. Times are microseconds since 1970.
"""

import json
from collections.abc import Callable
from itertools import count

from fpf_langgraph._ledger import sql_queue, sql_sharing, sql_trail
from fpf_langgraph._ledger.base import LedgerError
from fpf_langgraph._ledger.database import Database, Transaction, row_id

_VERSION_1 = (
    "CREATE TABLE fpf_ledger_version (version INTEGER NOT NULL)",
    "INSERT INTO fpf_ledger_version VALUES (0)",
    """CREATE TABLE fpf_ledger_calls (
        id TEXT PRIMARY KEY,
        call TEXT NOT NULL,
        owner TEXT NOT NULL,
        status TEXT NOT NULL,
        claimed_at BIGINT NOT NULL,
        leased_until BIGINT NOT NULL,
        finished_at BIGINT,
        result TEXT
    )""",
    "CREATE INDEX fpf_ledger_calls_by_status ON fpf_ledger_calls (status, finished_at)",
    """CREATE TABLE fpf_ledger_charges (
        id TEXT PRIMARY KEY,
        call_id TEXT,
        account TEXT NOT NULL,
        amount TEXT NOT NULL,
        charged_at BIGINT NOT NULL,
        expires_at BIGINT
    )""",
    "CREATE INDEX fpf_ledger_charges_by_account ON fpf_ledger_charges (account, charged_at)",
    "CREATE INDEX fpf_ledger_charges_by_call ON fpf_ledger_charges (call_id)",
    "CREATE INDEX fpf_ledger_charges_by_expiry ON fpf_ledger_charges (expires_at)",
)
_VERSION_2 = (
    "ALTER TABLE fpf_ledger_calls ADD COLUMN revision INTEGER NOT NULL DEFAULT 1",
    """CREATE TABLE fpf_ledger_threads (
        id TEXT PRIMARY KEY,
        version BIGINT NOT NULL,
        touched_at BIGINT NOT NULL
    )""",
    """CREATE TABLE fpf_ledger_cells (
        thread TEXT NOT NULL,
        line TEXT NOT NULL,
        id TEXT NOT NULL,
        version BIGINT NOT NULL,
        cell TEXT NOT NULL,
        PRIMARY KEY (thread, line, id)
    )""",
    "CREATE INDEX fpf_ledger_cells_by_version ON fpf_ledger_cells (thread, version)",
    # `total` is the sum of the account's charges that were made after `since`.
    """CREATE TABLE fpf_ledger_accounts (
        id TEXT PRIMARY KEY,
        total TEXT NOT NULL,
        since BIGINT NOT NULL
    )""",
    *sql_trail.TABLES,
    *sql_sharing.TABLES,
    *sql_queue.TABLES,
)


def _to_version_1(tx: Transaction) -> None:
    for statement in _VERSION_1:
        tx.run(statement)


def _to_version_2(tx: Transaction) -> None:
    for statement in _VERSION_2:
        tx.run(statement)
    # Version 1 kept a no as a result, and the same call's next round under `key-1`, `key-2`...
    noes = tx.run("SELECT call, result FROM fpf_ledger_calls WHERE result LIKE ?", _A_NO)
    for call, result in noes:
        fields = json.loads(call)
        if "-" not in fields["key"]:
            _keep_last_round(tx, fields, json.loads(result)["rejection"]["task"])


_A_NO = '{"format": 1, "rejection": %'


def _keep_last_round(tx: Transaction, fields: dict[str, object], task: str | None) -> None:
    key = str(fields["key"])
    own = row_id(key)
    tx.run(
        "UPDATE fpf_ledger_calls SET status = 'rejected', result = NULL, call = ? WHERE id = ?",
        json.dumps(fields | {"task": task}),
        own,
    )
    for number in count(1):
        later = row_id(f"{key}-{number}")
        rows = tx.run("SELECT call FROM fpf_ledger_calls WHERE id = ?", later)
        if not rows:
            return
        if not tx.change(
            "DELETE FROM fpf_ledger_calls WHERE id = ? AND result LIKE ?", later, _A_NO
        ):
            call = json.dumps(json.loads(rows[0][0]) | {"key": key})
            tx.run("DELETE FROM fpf_ledger_calls WHERE id = ?", own)
            tx.run("UPDATE fpf_ledger_calls SET id = ?, call = ? WHERE id = ?", own, call, later)
            tx.run("UPDATE fpf_ledger_charges SET call_id = ? WHERE call_id = ?", own, later)
            return


_MIGRATIONS: tuple[Callable[[Transaction], None], ...] = (_to_version_1, _to_version_2)
VERSION = len(_MIGRATIONS)


def prepare(database: Database, *, create: bool) -> None:
    """Bring the tables up to this release, in one transaction. `create` allows making them."""
    with database.transaction(create=create) as tx:
        tx.lock("schema")
        version = 0
        if tx.has_table("fpf_ledger_version"):
            [(version,)] = tx.run("SELECT max(version) FROM fpf_ledger_version")
        elif not create:
            raise LedgerError(f"{database.name} holds no ledger")
        if version not in range(VERSION + 1):
            raise LedgerError(
                f"{database.name} holds a ledger of version {version}, and this release reads "
                f"version {VERSION}; upgrade fpf-langgraph"
            )
        if version < VERSION:
            for migrate in _MIGRATIONS[version:]:
                migrate(tx)
            tx.run("UPDATE fpf_ledger_version SET version = ?", VERSION)
