"""Claims and charges, written once for every database.

`unknown` is never stored: it is how a `running` row reads once its lease has lapsed. So no process
has to notice a death, and the owner's late result can still land.
"""

import json
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from decimal import MAX_PREC, Decimal, localcontext
from hashlib import sha256
from math import inf
from typing import Any
from uuid import uuid4

from fpf_langgraph._ledger import schema
from fpf_langgraph._ledger.base import Ledger, LedgerEntry, OverBudget, Reservation
from fpf_langgraph._ledger.database import Database, Transaction

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ALIVE = "status = 'running' AND leased_until > {now}"
_LAPSED = "status = 'running' AND leased_until <= {now}"
# Pruning commits and pauses often, so that running calls can renew their leases meanwhile.
_PRUNE_BATCH = 500
_PRUNE_PAUSE_SECONDS = 0.01


class SqlLedger(Ledger):
    def __init__(self, database: Database, lease_seconds: float) -> None:
        if not 0 < lease_seconds < inf:
            raise ValueError(f"lease_seconds must be above zero and finite, not {lease_seconds!r}")
        self._database = database
        self._lease_seconds = lease_seconds
        self._prepared = False

    def unknown(self) -> list[LedgerEntry]:
        with self._transaction() as tx:
            return _entries(tx, _LAPSED)

    def settle(self, key: str, result: Any = None, *, ran: bool = True) -> None:
        outcome = json.dumps({"settled": True, "ran": ran, "result": result})
        with self._transaction() as tx:
            tx.lock("upkeep")
            if not _complete(tx, key, outcome, _LAPSED):
                if entry := _entry(tx, key):
                    raise ValueError(f"call {key!r} is {entry.status}, not unknown")
                raise ValueError(f"the ledger has no call {key!r}")
            if not ran:
                tx.run("DELETE FROM fpf_ledger_charges WHERE call_id = ?", _digest(key))

    def prune(self, older_than: timedelta) -> int:
        if older_than < timedelta(0):
            raise ValueError("older_than must not be negative")
        with self._transaction() as tx:
            now = _now(tx)
        while self._prune_charges(now):
            time.sleep(_PRUNE_PAUSE_SECONDS)
        forgotten = 0
        while count := self._prune_calls(max(now - older_than // _MICROSECOND, 0)):
            forgotten += count
            time.sleep(_PRUNE_PAUSE_SECONDS)
        return forgotten

    def close(self) -> None:
        self._database.close()

    def _lookup(self, key: str) -> LedgerEntry | None:
        with self._transaction() as tx:
            return _entry(tx, key)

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
        call_id = _digest(key)
        call = json.dumps(
            {"key": key, "thread_id": thread_id, "tool": tool, "args": args, "approver": approver}
        )
        with self._transaction() as tx:
            tx.lock(call_id, *(_digest(each.budget_id, each.key) for each in reservations))
            entry = _entry(tx, key)
            if entry is None:
                for reservation in reservations:
                    _reserve(tx, call_id, reservation)
                tx.run(
                    "INSERT INTO fpf_ledger_calls"
                    " (id, call, owner, status, claimed_at, leased_until)"
                    " VALUES (?, ?, ?, 'running', {now}, {now} + ?)",
                    call_id,
                    call,
                    _digest(owner),
                    self._lease,
                )
            elif entry.status == "suspended":
                tx.run(
                    "UPDATE fpf_ledger_calls"
                    " SET status = 'running', owner = ?, leased_until = {now} + ? WHERE id = ?",
                    _digest(owner),
                    self._lease,
                    call_id,
                )
            else:
                return entry
        return None

    def _renew(self, key: str, owner: str) -> None:
        self._update_if_alive(key, owner, "leased_until = {now} + ?", self._lease)

    def _suspend(self, key: str, owner: str) -> None:
        self._update_if_alive(key, owner, "status = ?", "suspended")

    def _finish(self, key: str, owner: str, result: dict[str, Any]) -> None:
        outcome = json.dumps(result)
        with self._transaction() as tx:
            _complete(tx, key, outcome, "status = 'running' AND owner = ?", _digest(owner))

    def _spent(self, budget_id: str, key: str, since: datetime | None, excluding: str) -> Decimal:
        with self._transaction() as tx:
            return _total(tx, _digest(budget_id, key), since, _digest(excluding))

    def _prepare(self, *, create: bool) -> None:
        schema.prepare(self._database, create=create)
        self._prepared = True

    def _transaction(self) -> AbstractContextManager[Transaction]:
        if not self._prepared:
            self._prepare(create=True)
        return self._database.transaction()

    @property
    def _lease(self) -> int:
        return timedelta(seconds=self._lease_seconds) // _MICROSECOND

    def _update_if_alive(self, key: str, owner: str, change: str, value: object) -> None:
        with self._transaction() as tx:
            tx.run(
                f"UPDATE fpf_ledger_calls SET {change} WHERE id = ? AND owner = ? AND {_ALIVE}",
                value,
                _digest(key),
                _digest(owner),
            )

    def _prune_charges(self, now: int) -> int:
        with self._transaction() as tx:
            tx.lock("upkeep")
            batch = f"SELECT id FROM fpf_ledger_charges WHERE expires_at <= ? LIMIT {_PRUNE_BATCH}"
            return tx.change(f"DELETE FROM fpf_ledger_charges WHERE id IN ({batch})", now)

    def _prune_calls(self, cutoff: int) -> int:
        with self._transaction() as tx:
            tx.lock("upkeep")
            rows = tx.run(
                "SELECT id FROM fpf_ledger_calls"
                f" WHERE status = 'done' AND finished_at <= ? LIMIT {_PRUNE_BATCH}",
                cutoff,
            )
            if not rows:
                return 0
            ids = [call_id for (call_id,) in rows]
            marks = ", ".join("?" * len(ids))
            # A replay may claim the same key again, and must not take these charges for its own.
            tx.run(f"UPDATE fpf_ledger_charges SET call_id = NULL WHERE call_id IN ({marks})", *ids)
            return tx.change(f"DELETE FROM fpf_ledger_calls WHERE id IN ({marks})", *ids)


def _entries(tx: Transaction, condition: str, *values: object) -> list[LedgerEntry]:
    rows = tx.run(
        f"SELECT call, CASE WHEN {_LAPSED} THEN 'unknown' ELSE status END, claimed_at, result"
        f" FROM fpf_ledger_calls WHERE {condition} ORDER BY claimed_at, id",
        *values,
    )
    return [
        LedgerEntry(
            **json.loads(call),
            status=status,
            claimed_at=_EPOCH + claimed_at * _MICROSECOND,
            result=None if result is None else json.loads(result),
        )
        for call, status, claimed_at, result in rows
    ]


def _entry(tx: Transaction, key: str) -> LedgerEntry | None:
    return next(iter(_entries(tx, "id = ?", _digest(key))), None)


def _complete(tx: Transaction, key: str, outcome: str, condition: str, *values: object) -> bool:
    """Store the outcome if the call meets `condition`, and say whether it did."""
    changed = tx.change(
        "UPDATE fpf_ledger_calls SET status = 'done', finished_at = {now}, result = ?"
        f" WHERE id = ? AND {condition}",
        outcome,
        _digest(key),
        *values,
    )
    return bool(changed)


def _reserve(tx: Transaction, call_id: str, reservation: Reservation) -> None:
    account = _digest(reservation.budget_id, reservation.key)
    charged_at, window = _microseconds(reservation.at), reservation.window
    # The guard's clock may be behind or ahead of ours, so a charge stays until both are past it.
    expires_at = max(charged_at, _now(tx)) + window // _MICROSECOND if window else None
    tx.run(
        "INSERT INTO fpf_ledger_charges (id, call_id, account, amount, charged_at, expires_at)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        uuid4().hex,
        call_id,
        account,
        str(reservation.amount),
        charged_at,
        expires_at,
    )
    since = reservation.at.astimezone(UTC) - window if window else None
    if reservation.limit is not None and _total(tx, account, since) > reservation.limit:
        raise OverBudget(reservation.budget_id)


def _total(
    tx: Transaction, account: str, since: datetime | None, excluding: str | None = None
) -> Decimal:
    rows = tx.run(
        "SELECT amount, count(*) FROM fpf_ledger_charges WHERE account = ? AND charged_at > ?"
        " AND (call_id IS NULL OR call_id <> ?) GROUP BY amount",
        account,
        _microseconds(since or datetime.min.replace(tzinfo=UTC)),
        excluding or "",
    )
    # Added here, unrounded, because SQLite would add them as floats.
    with localcontext(prec=MAX_PREC):
        return sum((Decimal(amount) * count for amount, count in rows), Decimal(0))


def _now(tx: Transaction) -> int:
    [(now,)] = tx.run("SELECT {now}")
    return int(now)


def _microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def _digest(*texts: str) -> str:
    return sha256(json.dumps(texts).encode()).hexdigest()
