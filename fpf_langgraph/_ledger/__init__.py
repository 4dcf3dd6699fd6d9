"""The ledger: the record of what has happened, its stores and their migrations."""

from fpf_langgraph._ledger.base import Ledger, LedgerEntry, LedgerError
from fpf_langgraph._ledger.memory import MemoryLedger
from fpf_langgraph._ledger.sql import PostgresLedger, SqliteLedger, from_url
from fpf_langgraph._ledger.trail import OpenCommitment

__all__ = [
    "Ledger",
    "LedgerEntry",
    "LedgerError",
    "MemoryLedger",
    "OpenCommitment",
    "PostgresLedger",
    "SqliteLedger",
    "open_ledger",
]


def open_ledger(spec: Ledger | str | None) -> Ledger:
    """Give the ledger that `spec` names: a URL, a ledger, or None for a new one in memory."""
    if spec is None:
        return MemoryLedger()
    return spec if isinstance(spec, Ledger) else from_url(spec)
