"""Shorthand for the ledger's tests, and what their child processes run."""

import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from fpf_core._seam import Request
from fpf_langgraph._ledger import PostgresLedger, SqliteLedger
from fpf_langgraph._ledger.records import (
    ANY_VERSION,
    STARTED,
    Account,
    CallRecord,
    Commit,
    Outdated,
    Query,
    Reservation,
    thread_name,
)

NOON = datetime(2024, 5, 15, 12, tzinfo=UTC)
DAY = timedelta(days=1)
CALL = {"thread_id": "t1", "tool": "refund", "args": {"amount": 5}, "approver": "ana"}


class OverBudget(Exception):
    """A claim's commit was refused, though nobody else had touched its record."""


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
    return ledger._read(Query(thread="none", keys=[key])).records.get(key)


def commit(ledger, thread_id="t1", life="g1", **changes):
    """Commit to a thread at whatever version it has."""
    thread = thread_name(thread_id, life)
    if "read_at" not in changes:
        changes["read_at"] = ledger._read(Query(thread=thread)).version
    ledger._commit(Commit(thread=thread, thread_id=thread_id, **changes))


def read(ledger, thread_id="t1", life="g1", **query):
    return ledger._read(Query(thread=thread_name(thread_id, life), **query))


def write(ledger, record, **changes):
    """Commit a record's next revision. False if something that it relied on has changed."""
    records = [replace(record, revision=record.revision + 1)]
    thread = {"thread": record.thread, "thread_id": record.thread_id, "read_at": ANY_VERSION}
    try:
        ledger._commit(Commit(**thread, records=records, **changes))
    except Outdated:
        return False
    return True


def new(key, **call):
    return CallRecord(key=key, **{"life": "g1"} | CALL | call)


def claim(ledger, key, *charges, owner="w1", sharing=None, **call):
    """Start a call as a worker does. None if it did, or else the record that forbids it."""
    while True:
        stored = lookup(ledger, key)
        record = stored or new(key, **call)
        if record.status in STARTED:
            return record
        reservations = [replace(each, call=key) for each in charges]
        refunds = [key] if record.owner else []
        running = record.then("running", owner=owner)
        if write(ledger, running, reservations=reservations, refunds=refunds, sharing=sharing):
            return None
        if lookup(ledger, key) == stored:
            raise OverBudget


def end(ledger, key, status="done", result=None):
    assert write(ledger, lookup(ledger, key).then(status, result=result, applied=True))


def ask(ledger, key, *, request=None, **call):
    """Put a call to people."""
    request = request or Request(move="refund", args="a", asked_at=0, actor="clerk")
    shown = {
        "action_requests": [{"name": "refund", "description": "Evidence: Överpaid"}],
        "review_configs": [],
        "fpf": {"kind": "authorize", "calls": [{"deadline": None}]},
    }
    call = {"request_id": f"request-{key}", "request": request, "shown": shown} | call
    assert write(ledger, new(key, **call).then("waiting"))


def event(name, thread_id="t1", **about):
    return {"event": name, "thread_id": thread_id, **about}


def complete(ledger, key, *charges, **call):
    assert claim(ledger, key, *charges, **call) is None
    end(ledger, key, result={"content": "ok"})


def abandon(ledger, key, *charges, **call):
    """Claim as a worker that dies at once would."""
    with short_leases(ledger):
        assert claim(ledger, key, *charges, **call) is None


@contextmanager
def short_leases(ledger):
    """Those that are taken in the block have lapsed by its end."""
    usual, ledger._lease_seconds = ledger._lease_seconds, 0.001
    yield
    ledger._lease_seconds = usual
    time.sleep(0.002)


def wait_until(ledger, key, status):
    deadline = time.monotonic() + 30
    while lookup(ledger, key).status != status:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def spent(ledger, *, budget="daily", key="c1", since=None):
    return ledger._read(Query(thread="none", accounts=[Account(budget, key, since)])).totals[0]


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
            claim(ledger, f"{worker}-{n}", *charges, owner=worker, thread_id=worker)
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
    with ledger._leases.holding("call", "k", "w1"):
        claimed.set()
        time.sleep(600)
