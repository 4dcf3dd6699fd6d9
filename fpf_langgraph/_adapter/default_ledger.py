"""The ledger of a guard that is given none: it lives where the checkpoints do.

A ledger that is less durable than the checkpoints lets a resumed thread repeat a move. So with a
SQLite or Postgres checkpointer it is in the same database, and with one in memory, in memory. Of
any other the guard cannot tell, and then no move starts. Nor does one if the ledger would store in
the clear what the checkpoints encrypt, or be shared by checkpointers in separate schemas.
"""

import os
import socket
import sqlite3
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from threading import RLock
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from fpf_core._seam.values import digest
from fpf_langgraph._adapter.internals import (
    checkpointers_of,
    identity_of,
    rows_from_postgres,
    sqlite_file_of,
)
from fpf_langgraph._ledger import Ledger, LedgerError, MemoryLedger, PostgresLedger, SqliteLedger
from fpf_langgraph._ledger.sql import SqlLedger
from fpf_langgraph._runtime.io import IO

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
_WHICH_ONE = (
    "this guard has not run yet, and the graphs of this process keep their checkpoints in several"
    " places, so it cannot tell where its ledger is: pass ledger= to the guard"
)
_HAS_SET_A_SCHEMA = (
    "SELECT 1 FROM pg_settings"
    " WHERE name = 'search_path' AND setting <> reset_val AND current_schema() <> 'public'"
)

_of_checkpointers: WeakKeyDictionary[Any, Ledger] = WeakKeyDictionary()
_in_databases: WeakValueDictionary[str, SqlLedger] = WeakValueDictionary()
_in_the_default_schema: WeakSet[Any] = WeakSet()
_in_use: WeakSet[Ledger] = WeakSet()
_lock = RLock()
_PROCESS = uuid4().hex


@Ledger.register
class DefaultLedger:
    """Passes everything on to the ledger of the checkpointer that the guard has met last."""

    def __init__(self) -> None:
        self._own = MemoryLedger()  # for runs with no checkpointer; it also keeps every stop
        self._met: list[Ledger] = []
        self._hints: list[Callable[[], list[Any]]] = []
        self._lacks_stops: list[Ledger] = []
        self._may_be_in_any_graph = False  # it has wrapped a tool, which any code may call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._current, name)

    def stop(self, tool: str | None = None, *, reason: str = "", by: str | None = None) -> None:
        self._own.stop(tool, reason=reason, by=by)  # so it holds here, even if the rest raises
        for ledger in dict.fromkeys([self._current, *self._met]).keys() - {self._own}:
            ledger.stop(tool, reason=reason, by=by)

    def lift_stop(self, tool: str | None = None, *, by: str | None = None) -> None:
        self._current.lift_stop(tool, by=by)
        for ledger in [*self._met, self._own]:
            with suppress(ValueError):
                ledger.lift_stop(tool, by=by)

    def _now(self) -> datetime:
        return (self._met[-1] if self._met else self._own)._now()

    def _expect(self, checkpointer: Any = None, *, builder: object = None) -> None:
        """Note where runs will come from, for a host that uses the ledger before there is one."""
        if builder is not None:
            self._hints.append(lambda: checkpointers_of(builder))
        elif not isinstance(checkpointer, bool | None):
            self._hints.append(lambda: [checkpointer])
        del self._hints[:-1]

    def _beside(self, checkpointer: Any) -> Ledger | None:
        """The ledger for this checkpointer's threads, or None if it is unknown."""
        if checkpointer is None:
            return self._met[-1] if self._met else self._meet(self._own)
        with _lock:
            identity = identity_of(checkpointer)
            ledger = _of_checkpointers.get(identity) or _ledger_for(checkpointer, self._own)
            if ledger is not None:
                _of_checkpointers[identity] = self._meet(ledger)
            return ledger

    def _meet(self, ledger: Ledger) -> Ledger:
        if ledger not in self._met[-1:]:
            if ledger not in self._met and ledger is not self._own and self._own.stops():
                self._lacks_stops.append(ledger)
            self._met, self._hints = [*(e for e in self._met if e is not ledger), ledger], []
            _in_use.add(ledger)
        return ledger

    def _carry_stops(self) -> None:
        """A stop that was made before the guard knew its ledger holds there too. It blocks."""
        while self._lacks_stops:
            for tool, reason in self._own.stops().items():
                self._lacks_stops[0].stop(tool, reason=reason)
            del self._lacks_stops[0]

    def _candidates(self) -> list[Ledger]:
        """Where a thread may be that this guard has not run, the likeliest first."""
        in_memory = [each for each in _in_use if not each._durable]
        return list(dict.fromkeys([*self._likeliest(), *reversed(self._met), *in_memory]))

    @property
    def _current(self) -> Ledger:
        ledger, *others = self._likeliest()
        if others:
            raise LedgerError(_WHICH_ONE)
        return ledger

    def _likeliest(self) -> list[Ledger]:
        """One ledger, unless all that the guard can go by is which graphs there are."""
        for hint in self._hints:
            for checkpointer in hint():
                self._beside(checkpointer)
        self._carry_stops()
        if self._met or not self._may_be_in_any_graph:
            return self._met[-1:] or [self._own]
        found = (_ledger_for(saver, self._own) for saver in checkpointers_of(None))
        return list(dict.fromkeys(filter(None, found))) or [self._own]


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


def _ledger_for(saver: Any, in_memory: Ledger) -> Ledger | None:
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
    return is_a(saver, "sqlite", "SqliteSaver") or is_a(saver, "sqlite.aio", "AsyncSqliteSaver")


def _is_on_postgres(saver: Any) -> bool:
    return is_a(saver, "postgres.base", "BasePostgresSaver")


def is_a(saver: Any, module: str, name: str) -> bool:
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
