import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from fpf_core._seam import Record, Shared
from fpf_langgraph._ledger import migrations
from fpf_langgraph._ledger.base import UnusableLedger
from fpf_langgraph._ledger.database import row_id
from fpf_langgraph._ledger.queue import NEVER, Search
from fpf_langgraph._ledger.records import Hold, Sharing
from fpf_langgraph._ledger.trail import faults_in
from tests.ledger.support import (
    CALL,
    NOON,
    claim,
    commit,
    complete,
    event,
    lookup,
    open_url,
    read,
    spent,
)

FIXTURES = Path(__file__).parents[1] / "fixtures"
V1 = FIXTURES / "ledger-v1.sql"


def run_script(url, script):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(script)
    else:
        with psycopg.connect(url) as connection:
            connection.execute(script)


def test_a_version_1_ledger_opens(url):
    run_script(url, V1.read_text())
    ledger = open_url(url)
    entry = claim(ledger, "finished")
    assert (entry.args, entry.result) == (CALL["args"], {"content": "ok"})
    assert claim(ledger, "paused", owner="w2") is None
    assert [entry.key for entry in ledger.unknown()] == ["lost"]
    assert (spent(ledger), spent(ledger, since=NOON)) == (Decimal("42.5"), 0)
    ledger.settle("lost", ran=False)
    assert spent(ledger) == Decimal("12.5")
    assert ledger.prune(timedelta(days=1)) == 1
    assert claim(ledger, "finished").result == {"pruned": True}


def test_the_rounds_of_a_call_that_version_1_kept_apart_become_one(url):
    no = {"format": 1, "rejection": {"task": "t", "reason": "no", "approver": None}}
    results = {"a": no, "b": no, "b-1": no, "b-2": {"format": 1, "text": "ran"}}
    rows = [
        f"INSERT INTO fpf_ledger_calls VALUES ('{row_id(key)}',"
        f" '{json.dumps(CALL | {'key': key})}', 'w', 'done', 1, 1, 1, '{json.dumps(result)}');"
        for key, result in results.items()
    ]
    run_script(url, V1.read_text() + "".join(rows))
    ledger = open_url(url)
    assert (lookup(ledger, "a").status, lookup(ledger, "b").result["text"]) == ("rejected", "ran")


@pytest.fixture
def version_2(url):
    """Load the ledger's part of a stored thread, and give a way to query it as it was."""
    with closing(sqlite3.connect(":memory:")) as stored:
        stored.executescript((FIXTURES / "thread-v2.sql").read_text())
        stored.executescript("DROP TABLE checkpoints; DROP TABLE writes")
        run_script(url, "\n".join(stored.iterdump()))
        yield lambda sql: [json.loads(text) for (text,) in stored.execute(sql)]


def test_a_version_2_ledger_opens_whole(url, version_2, monkeypatch):
    monkeypatch.setattr(migrations, "BATCH", 2)
    ledger, calls = open_url(url), version_2("SELECT call FROM fpf_ledger_calls")
    [waiting] = [call for call in calls if "shown" in call]
    thread = {"thread_id": "node", "life": waiting["life"]}

    reading = read(ledger, **thread, scopes=["agent ", "budgets"])
    cells = version_2("SELECT cell FROM fpf_ledger_cells")
    kept = [(scope, tuple(path), value, False) for scope, path, value, gone in cells if not gone]
    assert (sorted(reading.entries), len(kept)) == (sorted(kept), 14)
    assert (reading.version, list(reading.records)) == (16, [waiting["key"]])
    assert reading.stops == dict(version_2("SELECT stop FROM fpf_ledger_stops"))
    records = ledger._queue.records([call["key"] for call in calls])
    assert [records[call["key"]].args for call in calls] == [call["args"] for call in calls]

    [request] = ledger.pending()
    [slot] = ledger._queue.slots(Search(thread_id="node", tool="refund", text="ADA long"), None, 9)
    [job] = ledger._queue.claim("notify", "me", NEVER)
    assert request.id == slot.cursor.request_id == job.request_id == waiting["request_id"]
    assert len(ledger._queue.slots(Search(is_open=False, thread_id="node"), None, 9)) == 1

    events = version_2("SELECT event FROM fpf_ledger_events ORDER BY chain, number")
    assert list(ledger.trail()) == events
    commit(ledger, **thread, events=[event("ran", "node")])
    assert (list(faults_in(ledger.trail(), events)), len(list(ledger.trail()))) == ([], 15)

    assert ledger.prune(timedelta(0)) == 4
    assert ledger.forget_thread("node")
    assert (read(ledger, **thread, scopes=["agent "]).entries, ledger.pending()) == ([], [])
    assert ledger._queue.claim("notify", "me", NEVER) == []


def test_a_hold_that_version_2_left_is_still_abandoned(url, version_2):
    hold = Hold("dead", "kyc", None, "drops", 5.0, None)
    row = f"'{row_id('dead')}', '{row_id('kyc')}', '*', '{json.dumps(hold)}', NULL"
    run_script(url, f"INSERT INTO fpf_ledger_holds VALUES ({row});")
    ledger, wanted = open_url(url), Shared("kyc", "a")
    [known] = read(ledger, shared=[wanted]).shared
    assert known.abandoned == {hold}
    commit(ledger, sharing=Sharing({wanted: known}))


@pytest.mark.parametrize("table", ["calls", "cells", "errands"])
def test_a_worker_of_an_older_release_finds_its_tables_gone(url, version_2, table):
    run_script(url, f"SELECT 1 FROM fpf_ledger_{table};")
    open_url(url).stops()
    with pytest.raises((sqlite3.Error, psycopg.Error), match=f"fpf_ledger_{table}"):
        run_script(url, f"SELECT 1 FROM fpf_ledger_{table};")


def test_a_migration_that_fails_changes_nothing(url, version_2):
    run_script(url, "UPDATE fpf_ledger_errands SET errand = 'damaged';")
    with pytest.raises(UnusableLedger, match="version 2 that cannot be read"):
        open_url(url).stops()
    run_script(url, "DELETE FROM fpf_ledger_errands;")
    assert len(open_url(url).pending()) == 1


def test_a_version_3_ledger_opens(url):
    run_script(url, (FIXTURES / "ledger-v3.sql").read_text())
    ledger = open_url(url)
    reading = read(ledger, scopes=["agent "], keys=["done"], shared=[Shared("kyc", None)])
    assert sorted(entry[1:3] for entry in reading.entries) == [
        (("evidence", "charge", "a"), [{"amount": 5}, 1, 5.0, None]),
        (("state",), "open"),
    ]
    statuses = {key: record.status for key, record in reading.records.items()}
    assert statuses == {"done": "done", "lost": "unknown", "waiting": "waiting"}
    assert reading.records["waiting"].posted[0].time == 6.0
    assert (reading.stops, spent(ledger)) == ({"mail": "incident"}, Decimal("42.5"))
    [known] = reading.shared
    assert (known.records, len(known.abandoned)) == ({"a": Record(True, 1, 5.0)}, 1)
    assert lookup(ledger, "pruned").result == {"pruned": True}
    assert [request.id for request in ledger.pending()] == ["request-waiting"]
    [job] = ledger._queue.troubled()
    assert (job.is_parked, job.memo, job.settings) == (True, {"a": 1}, {"recursion_limit": 9})
    commit(ledger, events=[event("ran")])
    assert (list(faults_in(ledger.trail())), len(list(ledger.trail()))) == ([], 4)


@pytest.mark.parametrize("damage", ['\'{"args": "secret\'', "'[]'", '\'{"args": "secret"}\''])
def test_a_record_that_cannot_be_read_is_not_taken_for_absent(url, damage):
    ledger = open_url(url)
    complete(ledger, "k")
    run_script(url, f"UPDATE fpf_ledger_records SET call = {damage};")
    with pytest.raises(UnusableLedger, match=f"row {row_id('k')}") as caught:
        lookup(ledger, "k")
    assert "secret" not in str(caught.value)


def test_a_newer_version_is_refused(url):
    run_script(url, V1.read_text() + "UPDATE fpf_ledger_version SET version = 99;")
    ledger = open_url(url)
    for _ in range(2):
        with pytest.raises(UnusableLedger, match=r"version 99.*version \d; upgrade"):
            claim(ledger, "k")


def test_it_lives_beside_a_users_tables(url):
    run_script(url, "CREATE TABLE calls (a TEXT); CREATE TABLE ledger (a TEXT);")
    complete(open_url(url), "k")
    assert lookup(open_url(url), "k").status == "done"


def test_postgres_keeps_one_ledger_for_each_schema(postgres_url):
    complete(open_url(postgres_url), "k")
    run_script(postgres_url, "CREATE SCHEMA agents")
    assert claim(open_url(f"{postgres_url}?options=-csearch_path%3Dagents"), "k") is None
