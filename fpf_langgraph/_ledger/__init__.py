"""The ledger: what makes "at most once" and shared budgets hold outside the checkpoint."""

from fpf_langgraph._ledger.backends import MemoryLedger, PostgresLedger, SqliteLedger, open_ledger
from fpf_langgraph._ledger.base import Ledger, LedgerEntry, LedgerError

__all__ = [
    "Ledger",
    "LedgerEntry",
    "LedgerError",
    "MemoryLedger",
    "PostgresLedger",
    "SqliteLedger",
    "open_ledger",
]
