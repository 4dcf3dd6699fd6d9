"""What every ledger does: one atomic claim for each call, outside the checkpoint.

    (none) --claim--> running --finish--> done
                      running --suspend--> suspended --claim--> running
                      running --lease lapses--> unknown --settle, or a late finish--> done

Nothing leads back from `done` or `unknown` to `running`, which is what makes "at most once" true.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

LEASE_SECONDS = 8.0

Status = Literal["running", "suspended", "done", "unknown"]


class LedgerError(RuntimeError):
    """The ledger could not be reached or read."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LedgerEntry:
    """One claimed call. `result` is set once it is `done`."""

    key: str
    thread_id: str
    tool: str
    args: dict[str, Any]
    approver: str | None
    status: Status
    claimed_at: datetime
    result: dict[str, Any] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Reservation:
    """An amount to take from one shared budget, together with the claim."""

    budget_id: str
    key: str
    amount: Decimal
    at: datetime  # by the guard's clock, which need not be the ledger's
    window: timedelta | None
    limit: Decimal | None  # None when a person's yes covers passing it


class OverBudget(Exception):
    """A reservation did not fit, so nothing was claimed or reserved."""

    def __init__(self, budget_id: str) -> None:
        super().__init__(budget_id)
        self.budget_id = budget_id


class Ledger(ABC):
    """Claims and shared budgets. Safe across threads; every method may raise `LedgerError`.

    Hosts call `unknown`, `settle`, `prune` and `close`. The underscored methods are the guard's.
    """

    _durable: bool
    _lease_seconds: float = LEASE_SECONDS

    @abstractmethod
    def unknown(self) -> list[LedgerEntry]:
        """List the calls whose worker died before it stored a result, oldest first."""

    @abstractmethod
    def settle(self, key: str, result: Any = None, *, ran: bool = True) -> None:
        """Say what became of an unknown call. With `ran=False` its budgets are given back.

        The entry becomes `done`, with `{"settled": True, "ran": ran, "result": result}`.
        """

    @abstractmethod
    def prune(self, older_than: timedelta) -> int:
        """Forget finished calls, and charges that have left their window. Count the calls."""

    @abstractmethod
    def close(self) -> None:
        """Release connections."""

    @abstractmethod
    def _lookup(self, key: str) -> LedgerEntry | None: ...

    @abstractmethod
    def _claim(
        self,
        key: str,
        owner: str,
        *,
        thread_id: str,
        tool: str,
        args: dict[str, Any],
        approver: str | None,
        reservations: Sequence[Reservation] = (),
    ) -> LedgerEntry | None:
        """Return None if `owner` may now run the call, or else the entry that forbids it.

        A suspended call passes to `owner` and is not charged again. Raises `OverBudget`.
        """

    @abstractmethod
    def _renew(self, key: str, owner: str) -> None:
        """Extend the lease of a call that `owner` is running."""

    @abstractmethod
    def _suspend(self, key: str, owner: str) -> None: ...

    @abstractmethod
    def _finish(self, key: str, owner: str, result: dict[str, Any]) -> None: ...

    @abstractmethod
    def _spent(self, budget_id: str, key: str, since: datetime | None, excluding: str) -> Decimal:
        """Total the charges made after `since`, leaving out those of the call `excluding`."""
