"""What the guard knows of each kind of checkpointer: where it keeps its threads, and how to get in.

A ledger that is less durable than the checkpoints lets a resumed thread repeat a move. So with a
SQLite or Postgres checkpointer the default one is in the same database, and with one in memory, in
memory. Of any other the guard cannot tell, and then no move starts. Nor does one if the ledger
would store in the clear what the checkpoints encrypt, or be shared by checkpointers in separate
schemas.
"""

import asyncio
import os
import socket
import sqlite3
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from copy import copy
from pathlib import Path
from typing import Any, Self
from uuid import uuid4
from weakref import WeakSet, WeakValueDictionary

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from fpf_core._seam.values import digest
from fpf_langgraph._adapter.internals import (
    identity_of,
    rows_from_postgres,
    sqlite_file_of,
)
from fpf_langgraph._ledger import Ledger, LedgerError, PostgresLedger, SqliteLedger
from fpf_langgraph._ledger.sql import SqlLedger
from fpf_langgraph._runtime.io import IO, SYNC, run_sync

_CANNOT_TELL = (
    "the guard must keep its ledger as long as the checkpoints last, and cannot tell where a {kind}"
    ' keeps those. Pass ledger="postgresql://..." or "sqlite:///path" to the guard or, to have a'
    " restart forget what has run, ledger=MemoryLedger()"
)
_ENCRYPTED = (
    "the checkpoints are encrypted, and the guard's ledger would hold calls' arguments and results"
    " in the clear: pass ledger= to the guard, with the URL of a database that may hold them"
)
_SESSIONS_SCHEMA = (
    "the checkpointer's connection has set a search_path, which the guard's own would lack: put it"
    " in the connection string, as options=-csearch_path=NAME, or pass ledger= to the guard"
)
_CLOSED = (
    "the guard's ledger is in the checkpointer's database, and that connection was closed before"
    " the guard had seen it: use guard.ledger while it is open, or pass ledger= to the guard"
)
_HAS_SET_A_SCHEMA = (
    "SELECT 1 FROM pg_settings"
    " WHERE name = 'search_path' AND setting <> reset_val AND current_schema() <> 'public'"
)

_in_databases: WeakValueDictionary[str, SqlLedger] = WeakValueDictionary()
_in_the_default_schema: WeakSet[Any] = WeakSet()
_PROCESS = uuid4().hex


async def is_in_a_sessions_schema(saver: Any, io: IO) -> bool:
    """Whether a Postgres checkpointer's tables are not where its connection string leads."""
    if not _is_on_postgres(saver) or identity_of(saver) in _in_the_default_schema:
        return False
    rows = await rows_from_postgres(saver, _HAS_SET_A_SCHEMA, io)
    if rows == []:
        _in_the_default_schema.add(identity_of(saver))
    return bool(rows)


def why_there_is_no_ledger(saver: Any) -> str:
    if _is_encrypted(saver):
        return _ENCRYPTED
    if _is_on_postgres(saver) and conninfo_of(saver.conn):
        return _SESSIONS_SCHEMA
    return _CANNOT_TELL.format(kind=type(saver).__name__)


def _is_encrypted(saver: Any) -> bool:
    return isinstance(getattr(saver, "serde", None), EncryptedSerializer)


def ledger_for(saver: Any, in_memory: Ledger) -> Ledger | None:
    if isinstance(saver, InMemorySaver):
        return in_memory
    if _is_encrypted(saver):
        return None
    if _is_on_sqlite(saver):
        try:
            path = sqlite_file_of(saver)
        except sqlite3.ProgrammingError:
            raise LedgerError(_CLOSED) from None
        if not path:
            return None if path is None else in_memory
        return _in_database(str(Path(path).absolute()), SqliteLedger)
    if _is_on_postgres(saver):
        conninfo = conninfo_of(saver.conn)
        return _in_database(conninfo, PostgresLedger) if conninfo else None
    return None


def location_of(saver: Any) -> str | None:
    """A digest that is equal for checkpointers with the same threads. None if it is unknown."""
    where: object = None
    if isinstance(saver, InMemorySaver):
        where = [_PROCESS, os.getpid(), id(identity_of(saver))]
    elif _is_on_sqlite(saver):
        path = sqlite_file_of(saver)
        where = path and [socket.gethostname(), str(Path(path).absolute())]
    elif _is_on_postgres(saver) and (info := conninfo_of(saver.conn)):
        from psycopg.conninfo import conninfo_to_dict

        where = conninfo_to_dict(info) | {"password": None}
    return digest(where)[:16] if where else None


def _is_on_sqlite(saver: Any) -> bool:
    return _is_a(saver, "sqlite", "SqliteSaver") or _is_a(saver, "sqlite.aio", "AsyncSqliteSaver")


def _is_on_postgres(saver: Any) -> bool:
    return _is_a(saver, "postgres.base", "BasePostgresSaver")


def _is_a(saver: Any, module: str, name: str) -> bool:
    """Each kind is a package of its own, which the host has imported if it uses that kind."""
    kind = getattr(sys.modules.get(f"langgraph.checkpoint.{module}"), name, None)
    return kind is not None and isinstance(saver, kind)


def _in_database(address: str, kind: Callable[[str], SqlLedger]) -> Ledger:
    """A new checkpointer may have a new database under an old name, which then lacks the tables."""
    ledger = _in_databases.get(address) or _in_databases.setdefault(address, kind(address))
    ledger._is_prepared = False
    return ledger


def conninfo_of(connection: Any) -> str | None:
    """How to connect as a psycopg connection, or a pool of them, does."""
    from psycopg.conninfo import make_conninfo
    from psycopg.pq import Conninfo

    if hasattr(connection, "info"):
        if connection.closed:
            raise LedgerError(_CLOSED)
        return make_conninfo(connection.info.dsn, password=connection.info.password or None)
    conninfo, options = connection.conninfo, connection.kwargs or {}
    if callable(conninfo) or callable(options):  # its credentials change, and only it knows how
        return None
    known = {each.keyword.decode() for each in Conninfo.get_defaults()}
    return make_conninfo(conninfo, **{k: v for k, v in options.items() if k in known})


class Detour:
    """An async checkpointer for sync code that blocks its event loop, as `tool.invoke` there does.

    Each of its sync methods is run by a copy of the checkpointer, on a loop of its own.
    """

    def __init__(self, saver: Any) -> None:
        self._saver, self._is_sqlite = saver, _is_a(saver, "sqlite.aio", "AsyncSqliteSaver")

    @classmethod
    def around(cls, saver: Any) -> Self | None:
        """For code on a running loop. None if the checkpointer does not need that loop."""
        detour = cls(saver)
        is_async = detour._is_sqlite or _is_a(saver, "postgres.aio", "AsyncPostgresSaver")
        if not (is_async and saver.loop is asyncio.get_running_loop()):
            return None
        if detour._is_sqlite:  # a save that the loop has left halfway would lock the ledger out
            run_sync(SYNC.result_of(saver.conn.commit()))
        return detour

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args, **query: run_sync(SYNC.result_of(self._use(method, *args, **query)))

    async def _use(self, method: str, *args: Any, **query: Any) -> Any:
        twin = copy(self._saver)
        twin.lock, twin.loop = asyncio.Lock(), asyncio.get_running_loop()
        async with AsyncExitStack() as stack:
            if not self._is_sqlite:  # whose connection serves any loop
                conninfo = conninfo_of(twin.conn)
                if conninfo is None:
                    raise RuntimeError("the guard had to wait in async code; use ainvoke there")
                own = await stack.enter_async_context(twin.from_conn_string(conninfo))
                twin.conn, twin.pipe = own.conn, None
            given = getattr(twin, f"a{method}")(*args, **query)
            return [each async for each in given] if method == "list" else await given
