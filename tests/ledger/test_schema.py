import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._ledger.database import row_id
from tests.ledger.support import CALL, NOON, claim, complete, lookup, open_url, spent

V1 = Path(__file__).parents[1] / "fixtures" / "ledger-v1.sql"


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


def test_a_newer_version_is_refused(url):
    run_script(url, V1.read_text() + "UPDATE fpf_ledger_version SET version = 99;")
    ledger = open_url(url)
    for _ in range(2):
        with pytest.raises(LedgerError, match=r"version 99.*version \d; upgrade"):
            claim(ledger, "k")


def test_it_lives_beside_a_users_tables(url):
    run_script(url, "CREATE TABLE calls (a TEXT); CREATE TABLE ledger (a TEXT);")
    complete(open_url(url), "k")
    assert lookup(open_url(url), "k").status == "done"


def test_postgres_keeps_one_ledger_for_each_schema(postgres_url):
    complete(open_url(postgres_url), "k")
    run_script(postgres_url, "CREATE SCHEMA agents")
    assert claim(open_url(f"{postgres_url}?options=-csearch_path%3Dagents"), "k") is None
