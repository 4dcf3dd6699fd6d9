"""Pruning, erasing and discarding: what goes, and that nothing is reopened."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from threading import Timer

import pytest

from fpf_core._seam import Record, Shared
from fpf_langgraph._ledger import LedgerError, MemoryLedger, SqliteLedger, memory, sql, sqlite
from fpf_langgraph._ledger.queue import Job, Search
from fpf_langgraph._ledger.records import FORGOTTEN, Hold, Sharing, StateEntry, Write
from fpf_langgraph._ledger.trail import faults_in
from tests.ledger.support import (
    DAY,
    NOON,
    abandon,
    ask,
    charge,
    claim,
    commit,
    complete,
    end,
    event,
    lookup,
    open_url,
    read,
    spent,
    write,
)

NOW, TICK = timedelta(0), timedelta(microseconds=1)
EVIDENCE = StateEntry("s", ("evidence", "kyc", "a"), [{"name": "Ada"}, 3, 5.0, None])
IN_DOUBT = StateEntry("s", ("evidence", "kyc", "b"), [["call"], 3, 5.0, "was not accepted"])
SPENT = StateEntry("s", ("spent", "once", "null"), [[5.0, "1"]])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sql, "BATCH", 2)
    monkeypatch.setattr(sql, "_SPAN", 3)
    monkeypatch.setattr(sql, "_BATCH_CHARS", 1)


def state(ledger, thread_id="t1", life="g1"):
    return sorted(read(ledger, thread_id, life, scopes=["s"]).entries)


def test_an_old_call_becomes_a_tombstone_that_still_stops_a_repeat(ledger):
    for key in "abcde":
        complete(ledger, key, fingerprint="same")
    before = read(ledger).version
    assert ledger.prune(DAY) == ledger.prune(timedelta.max) == 0
    assert (ledger.prune(NOW), ledger.prune(NOW)) == (5, 0)
    left = claim(ledger, "a")
    assert (left.status, left.result, left.args) == ("done", {"pruned": True}, {})
    assert (left.approver, left.fingerprint) == (None, "same")
    assert read(ledger).version > before
    with pytest.raises(ValueError, match="negative"):
        ledger.prune(-DAY)


def test_a_request_that_ended_leaves_the_history_and_keeps_its_round(ledger):
    ask(ledger, "k")
    assert write(ledger, lookup(ledger, "k").then("rejected").unasked())
    assert ledger.prune(NOW) == 1
    assert (lookup(ledger, "k").status, lookup(ledger, "k").round) == ("rejected", 1)
    assert ledger._queue.slots(Search(is_open=False), None, 9) == []


def test_a_call_that_still_bears_on_its_thread_stays_whole(ledger):
    for key in ("running", "suspended"):
        claim(ledger, key)
    end(ledger, "suspended", "suspended")
    ask(ledger, "waiting")
    for key in ("unknown", "settled"):
        abandon(ledger, key)
    ledger.settle("settled", "paid")
    before = read(ledger).records
    assert (len(before), ledger.prune(NOW), read(ledger).records) == (5, 0, before)


def test_an_idle_thread_loses_only_its_evidences_values(ledger):
    for thread_id in "abc":
        commit(ledger, thread_id, entries=[EVIDENCE, IN_DOUBT, SPENT])
    ledger.prune(DAY)
    assert state(ledger, "c") == [EVIDENCE, IN_DOUBT, SPENT]
    ledger.prune(NOW)
    ledger.prune(NOW)
    for thread_id in "abc":
        pruned, *rest = state(ledger, thread_id)
        assert (rest, read(ledger, thread_id).version) == ([IN_DOUBT, SPENT], 2)
        assert Record(*pruned.value) == (["pruned"], 3, 5.0, "was pruned")
        assert Record(*pruned.value).is_unread  # so a rule that it set off stays on


def test_a_thread_that_waits_or_runs_keeps_its_evidence_and_an_open_request_its_trail(ledger):
    for thread_id in ("idle", "idle too", "idle three", "waiting"):
        commit(ledger, thread_id, entries=[EVIDENCE], events=[event("voted", thread_id)])
    commit(ledger, "held", entries=[EVIDENCE], holder="run")
    ask(ledger, "k", thread_id="waiting")
    ledger.prune(NOW)
    assert len(list(ledger.trail())) == 4
    ledger.prune(NOW, trail=True)
    assert [each["thread_id"] for each in ledger.trail()] == ["waiting"]
    assert state(ledger, "waiting") == state(ledger, "held") == [EVIDENCE]


def test_every_charge_that_may_still_count_stays(ledger):
    now = datetime.now(UTC)
    charges = {
        "left its window": charge(1, at=now, window=TICK),
        "in its window": charge(1, at=now),
        "no window": charge(1, window=None),
        "guard's clock is behind": charge(1, at=NOON),
        "guard's clock is ahead": charge(1, at=now + DAY, window=TICK),
    }
    for name, each in charges.items():
        complete(ledger, name, replace(each, key=name))
    time.sleep(0.005)
    assert ledger.prune(NOW) == 5
    assert [name for name in charges if not spent(ledger, key=name)] == ["left its window"]


def test_an_account_goes_with_its_last_charge(url):
    ledger, now = open_url(url), datetime.now(UTC)
    for n in range(5):
        complete(ledger, str(n), charge(1, key=str(n % 2), at=now, window=TICK))
    complete(ledger, "stays", charge(7, key="0", at=now))
    abandon(ledger, "given back", charge(1, key="2"))
    ledger.settle("given back", ran=False)
    time.sleep(0.005)
    ledger.prune(NOW)
    assert ledger._database.read(("SELECT total FROM fpf_ledger_accounts", {})) == [[("7",)]]


def test_shared_evidence_goes_once_nothing_reads_it(ledger):
    lifetimes = {"a": 1e-6, "b": 1e-6, "c": 1e-6, "kept": 600, "lasting": None}
    writes = [Write("kyc", key, Record(1, 0, 5.0), seconds) for key, seconds in lifetimes.items()]
    commit(ledger, sharing=Sharing(writes=writes))
    for key, start in (("running", claim), ("dead", abandon)):
        start(ledger, key, sharing=Sharing(holds=[Hold(key, "kyc", key, "gains", 5.0, 1e-6)]))
    ledger.prune(DAY)
    [known] = read(ledger, shared=[Shared("kyc", None)]).shared
    assert known.records.keys() == {"kept", "lasting"}
    assert (len(known.running), len(known.abandoned)) == (1, 0)


def fill(ledger, thread_id):
    for life in ("g1", "g2"):
        call = {"thread_id": thread_id, "life": life, "args": {"name": f"{thread_id}-secret"}}
        evidence = EVIDENCE._replace(value=[call["args"], 0, 0.0, None])
        commit(ledger, thread_id, life, entries=[evidence], events=[event("ran", **call)])
        complete(ledger, f"{thread_id} {life} done", charge(1), **call)
        abandon(ledger, f"{thread_id} {life} lost", charge(1), **call)
        ask(ledger, f"{thread_id}-{life}", **call)
    ledger._queue.enqueue(Job(kind="wake", thread_id=thread_id))


def test_forgetting_erases_every_generation_of_one_thread(ledger):
    fill(ledger, "7")
    fill(ledger, "8")
    earlier, queue = list(ledger.trail()), ledger._queue
    assert (ledger.forget_thread(7, by="ana"), ledger.forget_thread("7")) == (True, False)
    for life in ("g1", "g2"):
        reading = read(ledger, "7", life, scopes=["s"], keys=[f"7 {life} done"])
        assert (reading.version, reading.entries, reading.records) == (FORGOTTEN, [], {})
    jobs = [job for kind in ("wake", "notify") for job in queue.claim(kind, "me", queue.now(), 9)]
    listed = [*ledger.pending(), *ledger.unknown(), *jobs]
    assert [each.thread_id for each in listed] == ["8"] * 7
    assert (list(ledger.trail("7")), len(list(ledger.trail("8")))) == ([], 2)
    assert list(faults_in(ledger.trail(), earlier)) == []

    abandon(ledger, "7 g1 lost", charge(1))  # the key again, whose old charge is not its own
    ledger.settle("7 g1 lost", ran=False)
    assert spent(ledger) == 8


def test_nothing_of_a_forgotten_thread_is_left_in_a_sqlite_file(tmp_path):
    with closing(SqliteLedger(tmp_path / "ledger.db")) as ledger:
        fill(ledger, "ada")
        fill(ledger, "ben")
        ledger.forget_thread("ada")
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert (b"ada-" in stored, b"ben-secret" in stored) == (False, True)


def test_forgetting_waits_for_a_reader_of_sqlites_log_or_says_that_it_stays(tmp_path, monkeypatch):
    ledger = SqliteLedger(tmp_path / "ledger.db")
    fill(ledger, "ada")
    with closing(sqlite3.connect(tmp_path / "ledger.db", check_same_thread=False)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM fpf_ledger_records").fetchall()
        with monkeypatch.context() as patched:
            patched.setattr(sqlite, "TIMEOUT_SECONDS", 0.02)
            with pytest.raises(LedgerError, match="may still hold the text"):
                ledger.forget_thread("ada")
        Timer(0.05, reader.rollback).start()
        ledger.forget_thread("ada")
        assert not any(b"ada-" in path.read_bytes() for path in tmp_path.iterdir())


def test_pruning_goes_through_every_span_of_a_table(ledger):
    for n in range(9):
        commit(ledger, str(n), entries=[EVIDENCE, SPENT], events=[event("ran", str(n))] * 2)
    ledger.prune(NOW, trail=True)
    assert list(ledger.trail()) == []
    assert not any(EVIDENCE in state(ledger, str(n)) for n in range(9))


def test_pruning_ends_at_a_damaged_row(url):
    ledger = open_url(url)
    complete(ledger, "k")
    ledger._database.write(("UPDATE fpf_ledger_records SET id = 'another'", {}))
    with pytest.raises(LedgerError, match="damaged row"):
        ledger.prune(NOW)


def test_a_discarded_thread_keeps_its_trail_its_charges_and_its_calls_in_doubt():
    ledger = MemoryLedger()
    fill(ledger, "t1")
    complete(ledger, "k", thread_id="t2")
    for thread in ("g1 t1", "g2 t1", "g1 t2", "never seen"):
        ledger._discard(thread)
    assert (ledger.pending(), read(ledger, "t2").version, lookup(ledger, "k")) == ([], 0, None)
    assert (len(ledger.unknown()), len(list(ledger.trail())), spent(ledger)) == (2, 2, 4)


def test_memory_drops_only_the_oldest_trail(monkeypatch):
    monkeypatch.setattr(memory, "MAX_EVENTS", 3)
    ledger = MemoryLedger()
    for n in range(5):
        commit(ledger, str(n), entries=[SPENT], events=[event("ran", str(n))])
    assert [each["thread_id"] for each in ledger.trail()] == ["2", "3", "4"]
    assert state(ledger, "0") == [SPENT]
