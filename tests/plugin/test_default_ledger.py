"""With no `ledger=`, the ledger is in the checkpointer's database, whichever kind that is."""

import asyncio
import gc
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager, closing
from datetime import timedelta
from functools import partial

import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import entrypoint
from langgraph.types import Command
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from fpf_langgraph import GuardMiddleware, LedgerError, MemoryLedger, pending
from fpf_langgraph._ledger import open_ledger
from fpf_langgraph._ledger.base import last_seen
from fpf_langgraph.testing import call
from tests.plugin.harness import APPROVE, DELETE, PREVIEW, TABLES, Agent, map_of, table_tools

LOAD = call("load", table="logs")
SAVERS = ["sqlite", "postgres", "postgres pool"]
POOL = {"min_size": 1, "kwargs": {"autocommit": True}, "open": False}


@asynccontextmanager
async def opened(kind, address):
    if kind == "sqlite":
        with SqliteSaver.from_conn_string(address) as saver:
            yield saver
    elif kind == "async sqlite":
        async with AsyncSqliteSaver.from_conn_string(address) as saver:
            yield saver
    elif kind == "postgres":
        with PostgresSaver.from_conn_string(address) as saver:
            yield saver
    elif kind == "async postgres":
        async with AsyncPostgresSaver.from_conn_string(address) as saver:
            yield saver
    elif kind == "postgres pool":
        with ConnectionPool(address, **POOL) as pool:
            yield PostgresSaver(pool)
    else:
        async with AsyncConnectionPool(address, **POOL) as pool:
            yield AsyncPostgresSaver(pool)


@pytest.mark.parametrize("saver", [*SAVERS, *(f"async {each}" for each in SAVERS)])
def test_a_request_outlives_its_process_and_can_be_found_by_the_databases_url(
    kind, saver, request, tmp_path
):
    is_sqlite, is_async = "sqlite" in saver, "async" in saver
    address = str(tmp_path / "threads.db") if is_sqlite else request.getfixturevalue("postgres_url")
    agent = Agent(kind, is_async)
    agent.model.script[:] = [PREVIEW, DELETE, "done"]

    async def in_a_new_process(given):
        last_seen.clear()
        async with opened(saver, address) as agent.checkpointer:
            await agent.checkpointer.setup() if is_async else agent.checkpointer.setup()
            graph = agent.build().graph
            with closing(agent.guard.ledger):
                if is_async:
                    return await graph.ainvoke(given, agent.config)
                return await asyncio.to_thread(graph.invoke, given, agent.config)

    (ask,) = pending(asyncio.run(in_a_new_process({"messages": ["go"]})))
    with closing(open_ledger(f"sqlite:///{address}" if is_sqlite else address)) as ledger:
        assert [each.request_id for each in ledger.pending()] == [ask.request_id]
    asyncio.run(in_a_new_process(ask.approve()))
    assert agent.runs_of("delete") == [("logs", 10)]


@pytest.mark.parametrize("saver", ["async sqlite", "async postgres", "async postgres pool"])
def test_sync_code_on_the_checkpointers_loop_asks_and_runs(saver, request, tmp_path):
    address = (
        str(tmp_path / "t.db") if "sqlite" in saver else request.getfixturevalue("postgres_url")
    )
    ran, config = [], {"configurable": {"thread_id": f"blocked {saver}"}}
    rules = "{fpf: 2, sensitive: [table], transitions: {load: {tool: load, approval: {count: 1}}}}"
    guard = GuardMiddleware(map_of(rules))
    load = guard.wrap(table_tools(ran)[2])

    async def work(_):
        return load.invoke({"table": "logs"})

    async def story():
        async with opened(saver, address) as checkpointer:
            await checkpointer.setup()
            graph = entrypoint(checkpointer)(work)
            await graph.ainvoke(1, config)
            paused = (await graph.aget_state(config)).config
            with closing(guard.ledger):
                result = await graph.ainvoke(Command(resume=APPROVE), config)
            saved = (await checkpointer.aget_tuple(paused)).pending_writes
            assert APPROVE not in [value for _, _, value in saved]
            return result

    assert (asyncio.run(story()), ran) == ("loaded", [("load", "logs")])


def test_a_stop_before_the_first_run_holds(kind, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        agent = Agent(kind, is_async=False, checkpointer=saver).build()
        agent.guard.ledger.stop("load")
        agent.say(LOAD)
    with closing(open_ledger(f"sqlite:///{tmp_path}/threads.db")) as ledger:
        assert (agent.ran, list(ledger.stops())) == ([], ["load"])


WRAPPING = """
import contextlib, sys
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint
from fpf_langgraph import GuardMiddleware
from tests.plugin.harness import map_of

def pay():
    "Pay."
    raise TimeoutError

ran, fresh = (GuardMiddleware(map_of("{fpf: 2, transitions: {pay: {tool: pay}}}")) for _ in "ab")
pay, _ = ran.wrap(pay), fresh.wrap(pay)
with SqliteSaver.from_conn_string(sys.argv[1]) as saver:
    graph = entrypoint(saver)(lambda _: pay.invoke({}))
    with contextlib.suppress(TimeoutError):
        graph.invoke(1, {"configurable": {"thread_id": "t"}})
    print(len(fresh.ledger.unknown()))
    other = entrypoint(InMemorySaver())(lambda _: None)
    fresh.ledger.unknown()
"""


def test_a_guard_that_only_wraps_finds_its_ledger_before_any_run_or_says_why_not(tmp_path):
    command = [sys.executable, "-c", WRAPPING, tmp_path / "threads.db"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.stdout == "1\n" and "cannot tell where its ledger is" in ended.stderr


@pytest.mark.parametrize("saver", ["sqlite", "postgres"])
def test_a_checkpointer_that_was_closed_unused_is_a_ledger_error(saver, request, tmp_path):
    address = request.getfixturevalue("postgres_url") if saver == "postgres" else tmp_path / "t.db"

    async def built():
        async with opened(saver, str(address)) as checkpointer:
            return Agent("middleware", False, checkpointer=checkpointer).build()

    with pytest.raises(LedgerError, match="connection was closed"):
        asyncio.run(built()).guard.ledger.unknown()


def test_a_shared_budget_is_never_counted_in_two_databases(kind, tmp_path):
    budget = "budgets: {once: {moves: load, max: 1, scope: shared, over: deny}}"
    agent = Agent(kind, is_async=False).build(TABLES + budget)
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(SqliteSaver.from_conn_string(str(tmp_path / name))) for name in "ab"
        )
        agent.graph.checkpointer = first
        agent.say(LOAD)
        agent.graph.checkpointer = second
        with pytest.raises(LedgerError, match="give the guard one ledger="):
            agent.say(LOAD)
    assert len(agent.ran) == 1


@pytest.mark.parametrize("has_a_checkpointer", [True, False])
def test_memory_lets_go_of_a_thread_that_is_gone(agent, has_a_checkpointer):
    saver = agent.checkpointer
    agent.checkpointer = saver if has_a_checkpointer else None
    agent.build().say(PREVIEW, LOAD)
    saver.delete_thread("t")
    gc.collect()
    agent.guard.ledger.prune(timedelta(days=1))
    assert not (agent.guard.ledger._threads or agent.guard.ledger._calls)


class Reversing:
    def encrypt(self, plaintext):
        return "reversed", plaintext[::-1]

    def decrypt(self, ciphername, ciphertext):
        return ciphertext[::-1]


def test_what_the_checkpoints_encrypt_is_not_put_beside_them_in_the_clear(kind, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        saver.serde = EncryptedSerializer(Reversing())
        agent = Agent(kind, is_async=False, checkpointer=saver).build()
        with pytest.raises(LedgerError, match=r"encrypted.*pass ledger="):
            agent.say(call("preview", table="salaries"), call("load", table="salaries"))
        assert b"salaries".hex().upper() not in (dump := "".join(saver.conn.iterdump()))
        assert "salaries" not in dump and agent.runs_of("load") == []
        agent.build(ledger=MemoryLedger()).say(LOAD)
    assert agent.runs_of("load") == [("logs",)]


@pytest.mark.parametrize(
    ("saver", "is_async"),
    [("postgres", False), ("async postgres", False), ("async postgres", True)],
)
def test_tenants_in_schemas_that_a_session_chose_share_no_ledger(saver, is_async, postgres_url):
    agent = Agent("middleware", is_async)
    agent.model.script[:] = [LOAD, "done"]

    async def story():
        async with opened(saver, postgres_url) as agent.checkpointer:
            sql = "CREATE SCHEMA acme; SET search_path TO acme"
            for step in (
                partial(agent.checkpointer.conn.execute, sql, prepare=False),
                agent.checkpointer.setup,
            ):
                await step() if "async" in saver else step()
            graph, given = agent.build().graph, ({"messages": ["go"]}, agent.config)
            await (graph.ainvoke(*given) if is_async else asyncio.to_thread(graph.invoke, *given))

    with pytest.raises(LedgerError, match="options=-csearch_path"):
        asyncio.run(story())
    assert agent.ran == []
