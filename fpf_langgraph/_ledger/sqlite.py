"""SQLite, in a file or in memory."""

import os
import sqlite3
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from threading import Lock

from fpf_langgraph._ledger.base import LedgerError
from fpf_langgraph._ledger.database import TIMEOUT_SECONDS, Row

_POLL_MILLISECONDS = 3
_NOW = "(CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000)"


class _Transaction:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def run(self, sql: str, *values: object) -> list[Row]:
        return self._connection.execute(sql.format(now=_NOW), values).fetchall()

    def change(self, sql: str, *values: object) -> int:
        return self._connection.execute(sql.format(now=_NOW), values).rowcount

    def lock(self, *names: str) -> None:
        """`BEGIN IMMEDIATE` has already locked the whole database."""

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT 1 FROM sqlite_master WHERE name = ?", name))


def _begin(connection: sqlite3.Connection) -> None:
    """Poll for the lock at a steady pace. SQLite's own back-off starves whoever waited longest."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    connection.execute(f"PRAGMA busy_timeout = {_POLL_MILLISECONDS}")
    while not connection.in_transaction:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
    # The commit may still have to wait for readers.
    connection.execute(f"PRAGMA busy_timeout = {TIMEOUT_SECONDS * 1000:.0f}")


class _Sqlite(ABC):
    def __init__(self, name: str) -> None:
        self.name = name
        # Threads queue here, which is fairer and quicker than SQLite's sleep-and-retry.
        self._turn = Lock()

    @abstractmethod
    def _connect(self, create: bool) -> AbstractContextManager[sqlite3.Connection]: ...

    @contextmanager
    def transaction(self, *, create: bool = False) -> Iterator[_Transaction]:
        if not self._turn.acquire(timeout=TIMEOUT_SECONDS):
            raise LedgerError(f"cannot use {self.name}: database is locked")
        try:
            with self._connect(create) as connection, connection:
                _begin(connection)
                yield _Transaction(connection)
        except (sqlite3.Error, OSError) as error:
            raise LedgerError(f"cannot use {self.name}: {error}") from error
        finally:
            self._turn.release()

    def close(self) -> None:  # noqa: B027
        """No file is open between transactions, and closing memory would forget the claims."""


class SqliteFile(_Sqlite):
    """Connects for each transaction, so it survives a fork, and leaves the journal mode alone."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"the SQLite file {str(path)!r}")
        self._path = path

    @cached_property
    def _file(self) -> Path:
        # `Path.expanduser` would raise for a name that merely starts with a tilde.
        return Path(os.path.expanduser(self._path)).absolute()  # noqa: PTH111

    def _connect(self, create: bool) -> AbstractContextManager[sqlite3.Connection]:
        if not self._file.parent.is_dir():
            raise FileNotFoundError("no such folder")
        if not (create or self._file.exists()):
            raise FileNotFoundError("no such file")
        return closing(sqlite3.connect(self._file))


class SqliteMemory(_Sqlite):
    def __init__(self) -> None:
        super().__init__("the in-memory database")

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        # Not at exit, when a daemon thread may still be renewing a lease.
        weakref.finalize(self, connection.close).atexit = False
        return connection

    def _connect(self, create: bool) -> AbstractContextManager[sqlite3.Connection]:
        return nullcontext(self._connection)
