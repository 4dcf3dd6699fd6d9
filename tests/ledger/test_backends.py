"""Naming a ledger, and losing touch with it."""

import asyncio
import socket
import sqlite3
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from threading import current_thread
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from fpf_core._seam import Shared
from fpf_langgraph._ledger import (
    LedgerError,
    MemoryLedger,
    PostgresLedger,
    SqliteLedger,
    database,
    open_ledger,
    postgres,
    sqlite,
)
from fpf_langgraph._ledger.base import Lease, UnusableLedger
from fpf_langgraph._ledger.queue import Search
from fpf_langgraph._ledger.records import Account, Hold, Known, Sharing, StateEntry
from fpf_langgraph._ledger.trail import faults_in
from tests.ledger import support
from tests.ledger.support import (
    ask,
    charge,
    claim,
    commit,
    complete,
    event,
    lookup,
    new,
    read,
    spent,
)
from tests.postgres import PostgresMissing, Relay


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
    assert {path.name for path in tmp_path.glob("*.db")} == {"relative.db", "é 100%#.db", "home.db"}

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
    with pytest.raises(UnusableLedger, match="volume"):
        claim(ledger, "k")
    path.parent.mkdir()
    complete(ledger, "k")
    moved = path.rename(tmp_path / "moved.db")
    with pytest.raises(LedgerError):
        claim(ledger, "k")
    moved.rename(path)
    assert claim(ledger, "k").status == "done"


def test_an_empty_file_gets_a_log_and_only_a_lease_skips_the_flush(tmp_path):
    (tmp_path / "ledger.db").touch()
    ledger, levels = SqliteLedger(tmp_path / "ledger.db"), []
    ledger.stops()
    connection = ledger._file._line._connection
    for use in (lambda: ledger._release("t", "run"), lambda: claim(ledger, "k")):
        use()
        levels += connection.execute("PRAGMA synchronous").fetchone()
    assert (levels, connection.execute("PRAGMA journal_mode").fetchone()) == ([1, 2], ("wal",))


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
    assert not isinstance(caught.value, UnusableLedger)
    assert claim(ledger, "c") is None
    assert claim(unaware, "a").status == "done"


def test_postgres_names_a_wrong_password_without_giving_it(postgres_server, postgres_url):
    ledger = PostgresLedger(postgres_url.replace(postgres_server.password, "hunter2"))
    with pytest.raises(UnusableLedger, match="authentication failed") as caught:
        ledger.unknown()
    assert "hunter2" not in whole_story(caught)


def test_postgres_gives_up_on_a_server_that_never_greets():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        ledger = PostgresLedger(f"postgresql://127.0.0.1:{port}/app?connect_timeout=2")
        with pytest.raises(LedgerError, match="timeout"):
            ledger.unknown()


def test_postgres_hangs_up_when_no_answer_comes(postgres_url, monkeypatch):
    monkeypatch.setattr(postgres._Connection, "patience", 0.3)
    with Relay(postgres_url) as relay:
        ledger = PostgresLedger(relay.url)
        complete(ledger, "a")
        relay.on_send = lambda data: b"ADVANCE" in data and "hang"
        with pytest.raises(LedgerError, match="no answer"):
            claim(ledger, "b", charge(100))
        relay.on_send = None
        assert claim(ledger, "b", charge(100)) is None


def everything(ledger):
    """A commit with some of all that one can hold."""
    hold = Hold("k", "kyc", "a", "gains", 5.0, None)
    sharing = Sharing({Shared("kyc", "a"): Known({}, frozenset())}, holds=[hold])
    commit(
        ledger,
        read_at=0,
        stops={},
        holder="run",
        entries=[StateEntry("s", ("é", str(n)), n) for n in range(50)],
        records=[new("k", status="running", revision=1, request_id="r")],
        refunds=["k"],
        reservations=[charge(1), charge(2, budget="weekly")],
        events=[event("started"), event("ran")],
        sharing=sharing,
    )


def test_a_commit_a_reading_and_a_renewal_are_one_round_trip_each(postgres_url):
    with Relay(postgres_url) as relay:
        ledger = PostgresLedger(relay.url)
        ledger.stops()
        relay.round_trips = 0
        everything(ledger)
        wanted = {"accounts": [Account("daily", "c1", None)], "shared": [Shared("kyc", None)]}
        assert read(ledger, scopes=["s"], keys=["k"], **wanted).totals == [1]
        ledger._renew([Lease(kind, str(n), "w") for kind in ("call", "job") for n in range(900)])
        ledger._now()
        assert relay.round_trips == 3


def test_pruning_takes_round_trips_by_the_batch(postgres_url):
    with Relay(postgres_url) as relay:
        ledger = PostgresLedger(relay.url)
        for n in range(60):
            spending = charge(1, key=str(n), at=datetime.now(UTC), window=timedelta(microseconds=1))
            complete(ledger, str(n), spending, thread_id=str(n))
            evidence = StateEntry("s", ("evidence", "a", "b"), [1, 0, 0.0, None])
            commit(ledger, str(n), entries=[evidence], events=[event("ran", str(n))])
        relay.round_trips = 0
        assert ledger.prune(timedelta(0), trail=True) == 60
        assert relay.round_trips < 25


@pytest.mark.parametrize("fault", ["lose request", "lose reply"])
def test_a_connection_that_is_cut_in_a_commit_does_not_show(postgres_url, fault):
    with Relay(postgres_url) as relay:
        ledger, faults = PostgresLedger(relay.url), [fault]
        ledger.stops()
        relay.on_send = lambda data: b"ADVANCE" in data and faults and faults.pop()
        everything(ledger)
        assert not faults
        assert (read(ledger).version, spent(ledger), len(list(ledger.trail()))) == (1, 1, 2)


def test_postgres_behind_pgbouncer(postgres_server, postgres_url):
    with ExitStack() as stack:
        try:
            pooled = stack.enter_context(postgres_server.pgbouncer(postgres_url))
        except PostgresMissing as missing:
            pytest.skip(str(missing))
        ledger = stack.enter_context(closing(PostgresLedger(pooled)))
        with ThreadPoolExecutor(6) as pool:
            wins = pool.map(support.spend_shared_budgets, [ledger] * 6, "012345")
            assert sum(map(len, wins)) == 30
        assert ledger.prune(timedelta(0)) == 0


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1", "EUC_JP"])
def test_postgres_in_any_encoding(postgres_server, encoding):
    ledger = PostgresLedger(postgres_server.new_database(encoding))
    everything(ledger)
    ask(ledger, "a", args={"to": "😀Ж"})
    assert [slot.cursor.key for slot in ledger._queue.slots(Search(text="😀ж"), None, 9)] == ["a"]
    assert (lookup(ledger, "a").args, list(faults_in(ledger.trail()))) == ({"to": "😀Ж"}, [])


def test_postgres_with_one_connection_and_no_right_to_change_tables(postgres_server, postgres_url):
    PostgresLedger(postgres_url).stops()
    role = f"app_{postgres_url.rpartition('_')[2]}"
    with psycopg.connect(postgres_url) as admin:
        admin.execute(
            f"CREATE ROLE {role} LOGIN PASSWORD 'a b' CONNECTION LIMIT 1;"
            f" GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"
        )
    ledger = PostgresLedger(make_conninfo(postgres_url, user=role, password="a b"))
    with ThreadPoolExecutor(40) as pool:
        list(pool.map(lambda n: complete(ledger, str(n), charge(1), thread_id=str(n)), range(80)))
    ledger._is_prepared = False  # as when a guard meets another checkpointer
    assert spent(ledger) == 80


def test_postgres_that_is_full_gets_connections_back_for_other_workers(postgres_url):
    PostgresLedger(postgres_url).stops()
    role = f"busy_{postgres_url.rpartition('_')[2]}"
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'a' CONNECTION LIMIT 4")
        admin.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    url = make_conninfo(postgres_url, user=role, password="a")
    with closing(PostgresLedger(url)) as busy, closing(PostgresLedger(url)) as other:
        busy.stops()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: busy._database.read(("SELECT pg_sleep(0.05)", {})), range(40)))
        assert other.stops() == {}


def test_a_queue_that_moves_is_waited_out_and_one_that_does_not_is_left(monkeypatch):
    monkeypatch.setattr(database, "TIMEOUT_SECONDS", 0.1)
    turnstile = database.Turnstile("it", places=1)

    def use(_):
        with turnstile.passing():
            time.sleep(0.02)

    with ThreadPoolExecutor(25) as pool:
        list(pool.map(use, range(25)))
    with turnstile.passing(), pytest.raises(LedgerError, match="does not answer"):
        use(0)


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_the_clock_is_the_databases(postgres_url, monkeypatch, skew):
    wrong = SimpleNamespace(time=lambda: time.time() + skew, monotonic=time.monotonic)
    monkeypatch.setattr(postgres, "time", wrong)
    ledger = PostgresLedger(postgres_url)
    ledger._prepare()
    assert abs(ledger._now() - datetime.now(UTC)) < timedelta(minutes=1)


def test_work_off_the_loop_has_the_callers_context_and_its_own_threads(url):
    ledger, variable = open_ledger(url), ContextVar("variable")

    async def main():
        variable.set(7)
        return await ledger._off_loop(lambda n: (variable.get() + n, current_thread().name), 1)

    assert asyncio.run(main()) == (8, "fpf-ledger_0")


def test_postgres_holds_budgets_whatever_the_default_isolation(postgres_url):
    option = "?options=-c%20default_transaction_isolation%3Drepeatable%5C%20read"
    ledger = PostgresLedger(postgres_url + option)
    with ThreadPoolExecutor(4) as pool:
        wins = pool.map(support.spend_shared_budgets, [ledger] * 4, "0123")
        assert sum(map(len, wins)) == 30
