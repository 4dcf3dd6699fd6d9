"""Naming a ledger, and losing touch with it."""

import socket
import sqlite3
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from fpf_langgraph._ledger import (
    LedgerError,
    MemoryLedger,
    PostgresLedger,
    SqliteLedger,
    open_ledger,
    postgres,
    sqlite,
)
from tests.ledger import support
from tests.ledger.support import charge, claim, complete, lookup


def whole_story(caught):
    return "".join(traceback.format_exception(caught.value))


def test_none_is_a_new_ledger_and_a_ledger_is_itself():
    ledger = open_ledger(None)
    claim(ledger, "k")
    assert isinstance(ledger, MemoryLedger)
    assert not ledger._durable
    assert lookup(open_ledger(None), "k") is None
    assert open_ledger(ledger) is ledger


def test_sqlite_urls_name_files_made_on_first_use(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    paths = ["relative.db\n", f"{tmp_path}/é 100%#.db", "~/home.db"]
    ledgers = [open_ledger(f"sqlite:///{path}") for path in paths]
    assert list(tmp_path.iterdir()) == []
    for ledger in ledgers:
        claim(ledger, "k")
    assert {path.name for path in tmp_path.iterdir()} == {"relative.db", "é 100%#.db", "home.db"}

    monkeypatch.chdir(tmp_path.parent)
    assert lookup(ledgers[0], "k").status == "running"


@pytest.mark.parametrize(
    "spec",
    [
        "",
        7,
        "ledger.db",
        "sqlite://ledger.db",
        "sqlite:///",
        "sqlite:///:memory:",
        "sqlite:///ledger.db?timeout=5",
        "mysql://ana:hunter2@127.0.0.1/app",
        b"postgresql://ana:hunter2@127.0.0.1/app",
        "postgresql://ana:hunter2%zz@127.0.0.1/app",
        "postgresql://ana:x@hunter2@127.0.0.1/app",
        "postgresql://ana:1/hunter2@127.0.0.1/app",
        "postgresql://ana:hunter2/app",
        "postgresql://ana:hunter2@[::1/app",
        "postgresql://ana:hunter2@127.0.0.1/app?nonsense=1",
    ],
)
def test_a_bad_spec_is_refused_without_its_password(spec):
    with pytest.raises(ValueError, match="ledger") as caught:
        open_ledger(spec)
    assert "hunter2" not in whole_story(caught)


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf")])
def test_a_lease_must_be_a_length_of_time(seconds):
    with pytest.raises(ValueError, match="lease_seconds"):
        MemoryLedger(lease_seconds=seconds)


def test_psycopg_is_needed_only_for_postgres():
    code = (
        "import sys; sys.modules['psycopg'] = None\n"
        "from fpf_langgraph._ledger import open_ledger\n"
        "print(open_ledger(None).unknown()); open_ledger('postgresql:///app')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "[]\n"
    assert "pip install 'fpf-langgraph[postgres]'" in done.stderr


def test_sqlite_works_once_its_folder_is_there_and_is_not_remade_if_it_goes(tmp_path):
    path = tmp_path / "volume" / "ledger.db"
    ledger = SqliteLedger(path)
    with pytest.raises(LedgerError, match="volume"):
        claim(ledger, "k")
    path.parent.mkdir()
    complete(ledger, "k")
    moved = path.rename(tmp_path / "moved.db")
    with pytest.raises(LedgerError):
        claim(ledger, "k")
    moved.rename(path)
    assert claim(ledger, "k").status == "done"


def test_sqlite_gives_up_on_a_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "TIMEOUT_SECONDS", 0.05)
    ledger = SqliteLedger(tmp_path / "ledger.db")
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(LedgerError, match="locked"):
            claim(ledger, "k")
    assert claim(ledger, "k") is None


def test_postgres_outage_and_restart(postgres_server, postgres_url):
    ledger = open_ledger(postgres_url.replace("postgresql:", "postgres:"))
    unaware = open_ledger(postgres_url)
    complete(ledger, "a")
    complete(unaware, "b")
    postgres_server.stop()
    try:
        with pytest.raises(LedgerError, match="refused") as caught:
            claim(ledger, "c")
    finally:
        postgres_server.start()
    assert postgres_server.password not in whole_story(caught)
    assert claim(ledger, "c") is None
    assert claim(unaware, "a").status == "done"


def test_postgres_names_a_wrong_password_without_giving_it(postgres_server, postgres_url):
    ledger = PostgresLedger(postgres_url.replace(postgres_server.password, "hunter2"))
    with pytest.raises(LedgerError, match="authentication failed") as caught:
        ledger.unknown()
    assert "hunter2" not in whole_story(caught)


def test_postgres_gives_up_on_a_server_that_never_greets():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        ledger = PostgresLedger(f"postgresql://127.0.0.1:{port}/app?connect_timeout=2")
        with pytest.raises(LedgerError, match="timeout"):
            ledger.unknown()


def test_postgres_hangs_up_when_no_answer_comes(postgres_url, monkeypatch):
    ledger = PostgresLedger(postgres_url)
    complete(ledger, "a")
    with psycopg.connect(postgres_url) as other, monkeypatch.context() as patch:
        patch.setattr(postgres, "TIMEOUT_SECONDS", 0.3)
        other.execute("LOCK fpf_ledger_charges")
        with pytest.raises(LedgerError, match="no answer"):
            claim(ledger, "b", charge(100))
    assert claim(ledger, "b", charge(100)) is None


def test_postgres_holds_budgets_whatever_the_default_isolation(postgres_url):
    option = "?options=-c%20default_transaction_isolation%3Drepeatable%5C%20read"
    ledger = PostgresLedger(postgres_url + option)
    with ThreadPoolExecutor(4) as pool:
        wins = pool.map(support.spend_shared_budgets, [ledger] * 4, "0123")
        assert sum(map(len, wins)) == 30
