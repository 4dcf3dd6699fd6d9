"""Whether a thread whose resumed run has failed can be run on without repeating anything.

It can if the run failed in a model call, in the checkpointer or the ledger, or in a move that the
guard will not make again. Any other node may have had an effect before it raised.

A worker can die, or lose its databases, between a failure and the verdict on it. So all that the
verdict needs is kept with the job before the run begins, and any later attempt can reach it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from fpf_langgraph._inbox.threads import Failure, ThreadStatus
from fpf_langgraph._ledger import Ledger
from fpf_langgraph._ledger.records import CallRecord, Query

_MODEL_NODE = "model"  # of `create_agent`
_HARMLESS = ("CancelledError", "LedgerError", "UnusableLedger", "ThreadBusyError")


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    """One run of the queue's. Field names are stored, in its job's memo."""

    threads: Sequence[str]  # as the ledger names them
    calls: Sequence[str]  # to which it brings an answer
    # What had failed before it began.
    old_failures: Sequence[Sequence[str]] = ()
    old_moves: Collection[str] = ()  # by `owner`, which is new for each time that a tool runs
    # What it raised, if the queue saw that.
    error: str | None = None
    is_harmless: bool = False

    @classmethod
    def begin(
        cls, ledger: Ledger, status: ThreadStatus, threads: Sequence[str], calls: Sequence[str]
    ) -> Self:
        """It blocks if the ledger does."""
        moves = [record.owner for record in _failed_moves(ledger, threads, calls)]
        return cls(threads=threads, calls=calls, old_failures=status.failures, old_moves=moves)

    def is_safe_to_follow(self, ledger: Ledger, status: ThreadStatus) -> bool:
        """Whether another run can repeat nothing, with the thread as this one has left it."""
        if self.error == "GraphRecursionError":
            return False
        failures = [each for each in status.failures if not self._is_explained(each)]
        moves = _failed_moves(ledger, self.threads, self.calls) if failures else []
        moves = [record for record in moves if record.owner not in self.old_moves]
        guarded = {each.node for each in failures if any(_ran_in(each, m) for m in moves)}
        return len({each.node for each in failures} - guarded) <= self.is_harmless

    def ending(self, status: ThreadStatus) -> str:
        """Say how it ended, without an error's text, which may hold a sensitive value."""
        failures = ", ".join(f"{each.kind} in the node {each.node}" for each in status.failures)
        return f"its last run ended with {failures or self.error or 'the death of its worker'}"

    def _is_explained(self, failure: Failure) -> bool:
        is_old = failure.kind != self.error and failure in map(tuple, self.old_failures)
        return is_old or failure.node == _MODEL_NODE or failure.kind in _HARMLESS


def _failed_moves(ledger: Ledger, threads: Sequence[str], calls: Sequence[str]) -> list[CallRecord]:
    """List the calls that gave no result, and that another run answers from their records."""
    return [
        record
        for thread in threads
        for record in ledger._read(Query(thread=thread, keys=calls)).records.values()
        if record.status in ("running", "unknown")
        or (record.status == "done" and (record.error or not record.has_run))
    ]


def _ran_in(failure: Failure, record: CallRecord) -> bool:
    """Whether the call was made by that task, or by a subgraph that is its node."""
    outermost_node = (record.agent or "").partition("|")[0].partition(":")[0]
    return record.task == failure.task or outermost_node == failure.node
