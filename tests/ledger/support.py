"""Shorthand for the ledger's tests, and what their child processes run."""

import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

from fpf_langgraph._ledger import PostgresLedger, SqliteLedger
from fpf_langgraph._ledger.base import Commit, Outdated, OverBudget, Reservation
from fpf_langgraph._ledger.records import STARTED, CallRecord

NOON = datetime(2024, 5, 15, 12, tzinfo=UTC)
DAY = timedelta(days=1)
CALL = {"thread_id": "t1", "tool": "refund", "args": {"amount": 5}, "approver": "ana"}


def open_url(url, **options):
    if url.startswith("sqlite"):
        return SqliteLedger(url.removeprefix("sqlite:///"), **options)
    return PostgresLedger(url, **options)


def charge(amount, *, limit=100, budget="daily", key="c1", at=NOON, window=DAY):
    limit = None if limit is None else Decimal(limit)
    return Reservation(
        call="",
        budget_id=budget,
        key=key,
        amount=Decimal(amount),
        at=at,
        window=window,
        limit=limit,
    )


def lookup(ledger, key):
    return ledger._read("none", ["line"], 0, [key]).records.get(key)


def write(ledger, record, **changes):
    """Commit the next revision, in a thread of its own. False if someone else has written first."""
    records = [replace(record, revision=record.revision + 1)]
    try:
        ledger._commit(Commit(thread=uuid4().hex, read_at=0, version=1, records=records, **changes))
    except Outdated:
        return False
    return True


def claim(ledger, key, *charges, owner="w1", **call):
    """Start a call as a worker does. None if it did, or else the record that forbids it."""
    while True:
        record = lookup(ledger, key) or CallRecord(key=key, **CALL | call)
        if record.status in STARTED:
            return record
        reservations = [replace(each, call=key) for each in charges]
        refunds = [key] if record.owner else []
        running = record.then("running", owner=owner)
        if write(ledger, running, reservations=reservations, refunds=refunds):
            return None


def end(ledger, key, status="done", result=None):
    assert write(ledger, lookup(ledger, key).then(status, result=result))


def complete(ledger, key, *charges):
    assert claim(ledger, key, *charges) is None
    end(ledger, key, result={"content": "ok"})


def abandon(ledger, key, *charges, **call):
    """Claim as a worker that dies at once would."""
    usual, ledger._lease_seconds = ledger._lease_seconds, 0.001
    assert claim(ledger, key, *charges, **call) is None
    ledger._lease_seconds = usual
    wait_until_unknown(ledger, key)


def wait_until_unknown(ledger, key):
    deadline = time.monotonic() + 30
    while lookup(ledger, key).status != "unknown":
        assert time.monotonic() < deadline
        time.sleep(0.005)


def spent(ledger, *, budget="daily", key="c1", since=None, excluding=""):
    return ledger._spent(budget, key, since, excluding)


def claim_shared_keys(ledger, worker):
    return [n for n in range(25) if claim(ledger, f"k{n}", charge(1), owner=worker) is None]


def spend_shared_budgets(ledger, worker):
    """Take from three budgets at once, named in an order that differs between workers."""
    charges = [charge("0.1", limit=3, budget=budget) for budget in "abc"]
    if int(worker) % 2:
        charges.reverse()
    won = []
    for n in range(20):
        try:
            claim(ledger, f"{worker}-{n}", *charges, owner=worker)
        except OverBudget:
            continue
        won.append(f"{worker}-{n}")
    return won


def run_in_process(job, url, worker, barrier):
    ledger = open_url(url)
    barrier.wait(60)
    return job(ledger, worker)


def run_for_ever(url, claimed):
    ledger = open_url(url, lease_seconds=1)
    claim(ledger, "k", charge(30))
    claimed.set()
    while True:
        ledger._renew("k", "w1")
        time.sleep(0.05)


def hang_mid_claim(url, locked):
    """Stop between a claim's last write and its commit."""
    ledger = open_url(url)
    ledger.unknown()
    begin = ledger._transaction

    @contextmanager
    def never_commit():
        with begin() as tx:
            yield tx
            if tx.run("SELECT 1 FROM fpf_ledger_charges"):
                locked.set()
                time.sleep(600)

    ledger._transaction = never_commit
    claim(ledger, "k", charge(100))
