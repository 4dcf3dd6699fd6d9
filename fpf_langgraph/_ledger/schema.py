"""The ledger's tables.

Users' text is stored only as ASCII JSON, because Postgres takes no NUL or lone surrogate, and is
indexed only by digest, because an index entry has a size limit. Times are microseconds since 1970.
"""

from fpf_langgraph._ledger.base import LedgerError
from fpf_langgraph._ledger.database import Database

VERSION = 1

_STATEMENTS = (
    "CREATE TABLE fpf_ledger_version (version INTEGER NOT NULL)",
    f"INSERT INTO fpf_ledger_version VALUES ({VERSION})",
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


def prepare(database: Database, *, create: bool) -> None:
    """Check that the tables are ones this release reads, making them if `create` allows."""
    with database.transaction(create=create) as tx:
        tx.lock("schema")
        if not tx.has_table("fpf_ledger_version"):
            if not create:
                raise LedgerError(f"{database.name} holds no ledger")
            for statement in _STATEMENTS:
                tx.run(statement)
        [(version,)] = tx.run("SELECT max(version) FROM fpf_ledger_version")
        if version != VERSION:
            raise LedgerError(
                f"{database.name} holds a ledger of version {version}, and this release reads "
                f"version {VERSION}; upgrade fpf-langgraph"
            )
