import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from fpf_langgraph._ledger import LedgerError
from tests.ledger.support import CALL, NOON, claim, complete, open_url, spent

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


def test_a_newer_version_is_refused(url):
    run_script(url, V1.read_text() + "UPDATE fpf_ledger_version SET version = 2;")
    ledger = open_url(url)
    for _ in range(2):
        with pytest.raises(LedgerError, match=r"version 2.*version 1; upgrade"):
            claim(ledger, "k")


def test_it_lives_beside_a_users_tables(url):
    run_script(url, "CREATE TABLE calls (a TEXT); CREATE TABLE ledger (a TEXT);")
    complete(open_url(url), "k")
    assert open_url(url)._lookup("k").status == "done"


def test_postgres_keeps_one_ledger_for_each_schema(postgres_url):
    complete(open_url(postgres_url), "k")
    run_script(postgres_url, "CREATE SCHEMA agents")
    assert claim(open_url(f"{postgres_url}?options=-csearch_path%3Dagents"), "k") is None
