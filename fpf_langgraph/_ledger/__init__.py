"""The ledger: the record of what has happened, its stores and their migrations."""

from fpf_langgraph._ledger.backends import PostgresLedger, SqliteLedger, open_ledger
from fpf_langgraph._ledger.base import Ledger, LedgerEntry, LedgerError
from fpf_langgraph._ledger.commitments import OpenCommitment
from fpf_langgraph._ledger.memory import MemoryLedger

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
