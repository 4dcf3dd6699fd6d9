"""A guard for LangGraph: the model proposes tool calls, and a map decides which of them run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fpf_core._seam.values import GuardWarning
    from fpf_langgraph._adapter.agent.middleware import GuardMiddleware as GuardMiddleware
    from fpf_langgraph._adapter.channel import GuardState
    from fpf_langgraph._adapter.node import GuardNode
    from fpf_langgraph._adapter.scripts import CallRefusedError
    from fpf_langgraph._adapter.task import idempotency_key
    from fpf_langgraph._inbox.answers import AnswerError
    from fpf_langgraph._inbox.queue import ApprovalQueue
    from fpf_langgraph._ledger import (
        Ledger,
        LedgerEntry,
        LedgerError,
        MemoryLedger,
        OpenCommitment,
        PostgresLedger,
        SqliteLedger,
    )
    from fpf_langgraph._pending import Pending, pending
    from fpf_langgraph._runtime.decisions import AuditLog, Decision
    from fpf_langgraph._runtime.events import ThreadBusyError

# GuardMiddleware is left out, so that `import *` works without the `langchain` extra.
__all__ = [
    "AnswerError",
    "ApprovalQueue",
    "AuditLog",
    "CallRefusedError",
    "Decision",
    "GuardNode",
    "GuardState",
    "GuardWarning",
    "Ledger",
    "LedgerEntry",
    "LedgerError",
    "MemoryLedger",
    "OpenCommitment",
    "Pending",
    "PostgresLedger",
    "SqliteLedger",
    "ThreadBusyError",
    "idempotency_key",
    "pending",
]

# Imported on first use, so that commands such as `fpf check` never load LangGraph.
_MODULES = {
    "_pending": ("Pending", "pending"),
    "_inbox.answers": ("AnswerError",),
    "_inbox.queue": ("ApprovalQueue",),
    "_runtime.decisions": ("AuditLog", "Decision"),
    "_runtime.host": ("GuardWarning",),
    "_runtime.events": ("ThreadBusyError",),
    "_adapter.task": ("idempotency_key",),
    "_adapter.scripts": ("CallRefusedError",),
    "_ledger": ("OpenCommitment", *(name for name in __all__ if "Ledger" in name)),
    "_adapter.agent.middleware": ("GuardMiddleware",),
    "_adapter.node": ("GuardNode",),
    "_adapter.channel": ("GuardState",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *(name for names in _MODULES.values() for name in names)]
