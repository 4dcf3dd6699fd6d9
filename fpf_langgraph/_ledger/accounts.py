"""Shared budgets in SQL.

Each account keeps a running total from some time on. Moving that time sums only the charges that
it passes, so a call costs the same however long the account's history is.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import MAX_PREC, Context, Decimal
from uuid import uuid4

from fpf_langgraph._ledger.base import OverBudget, Reservation
from fpf_langgraph._ledger.database import (
    MICROSECOND,
    Row,
    Transaction,
    database_time,
    microseconds,
    row_id,
)

# Sums are made here, unrounded, because SQLite would add floats.
EXACT = Context(prec=MAX_PREC)
_ALWAYS, _NEVER = microseconds(datetime.min.replace(tzinfo=UTC)), 2**62


def account_of(reservation: Reservation) -> str:
    return row_id(reservation.budget_id, reservation.key)


def spent(tx: Transaction, account: str, since: datetime | None, excluding: str) -> Decimal:
    start = microseconds(since) if since else _ALWAYS
    total = _total(tx, account, start)
    if not excluding:
        return total
    rows = tx.run(
        "SELECT account, amount, charged_at FROM fpf_ledger_charges WHERE call_id = ?",
        row_id(excluding),
    )
    own = [(amount, 1) for its, amount, at in rows if its == account and at > start]
    return EXACT.subtract(total, _sum(own))


def reserve(tx: Transaction, reservation: Reservation) -> None:
    """Raises `OverBudget`. The account must be locked."""
    account, charged_at = account_of(reservation), microseconds(reservation.at)
    window = reservation.window // MICROSECOND if reservation.window else None
    start = charged_at - window if window else _ALWAYS
    before = _total(tx, account, start)
    total = EXACT.add(before, reservation.amount)
    if reservation.limit is not None and total > reservation.limit:
        raise OverBudget(reservation, before)
    tx.run(
        "INSERT INTO fpf_ledger_charges (id, call_id, account, amount, charged_at, expires_at)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        uuid4().hex,
        row_id(reservation.call),
        account,
        str(reservation.amount),
        charged_at,
        # The guard's clock may be behind or ahead of ours, so it stays until both are past it.
        max(charged_at, database_time(tx)) + window if window else None,
    )
    tx.run(
        "INSERT INTO fpf_ledger_accounts (id, total, since) VALUES (?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET total = excluded.total, since = excluded.since",
        account,
        str(total),
        start,
    )


def charges_of(tx: Transaction, keys: Sequence[str]) -> list[Row]:
    """The charges of these calls, each as `remove` takes it, with its account first."""
    return [row for key in keys for row in _charges(tx, "call_id = ?", row_id(key))]


def expired_charges(tx: Transaction, now: int, most: int) -> list[Row]:
    return _charges(tx, f"expires_at <= ? LIMIT {most}", now)


def remove(tx: Transaction, charges: Sequence[Row]) -> None:
    """Their accounts must be locked."""
    for account, charge_id, amount, charged_at in charges:
        if tx.change("DELETE FROM fpf_ledger_charges WHERE id = ?", charge_id):
            counting = "SELECT total FROM fpf_ledger_accounts WHERE id = ? AND since < ?"
            for (total,) in tx.run(counting, account, charged_at):
                rest = EXACT.subtract(Decimal(total), Decimal(amount))
                tx.run("UPDATE fpf_ledger_accounts SET total = ? WHERE id = ?", str(rest), account)
    for account in {charge[0] for charge in charges}:
        tx.run(
            "DELETE FROM fpf_ledger_accounts WHERE id = ?"
            " AND NOT EXISTS (SELECT 1 FROM fpf_ledger_charges WHERE account = ?)",
            account,
            account,
        )


def _charges(tx: Transaction, condition: str, value: object) -> list[Row]:
    sql = f"SELECT account, id, amount, charged_at FROM fpf_ledger_charges WHERE {condition}"
    return tx.run(sql, value)


def _total(tx: Transaction, account: str, start: int) -> Decimal:
    rows = tx.run("SELECT total, since FROM fpf_ledger_accounts WHERE id = ?", account)
    total, counted_from = rows[0] if rows else ("0", _NEVER)
    if start == counted_from:
        return Decimal(total)
    between = tx.run(
        "SELECT amount, count(*) FROM fpf_ledger_charges"
        " WHERE account = ? AND charged_at > ? AND charged_at <= ? GROUP BY amount",
        account,
        *sorted((start, counted_from)),
    )
    adjust = EXACT.subtract if start > counted_from else EXACT.add
    return adjust(Decimal(total), _sum(between))


def _sum(amounts_and_counts: Sequence[Row]) -> Decimal:
    total = Decimal(0)
    for amount, count in amounts_and_counts:
        total = EXACT.fma(Decimal(amount), count, total)
    return total
