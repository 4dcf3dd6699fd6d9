"""SQLite."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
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


class SqliteFile:
    """Connects for each transaction, so it survives a fork, and leaves the journal mode alone."""

    def __init__(self, path: Path) -> None:
        self.name = f"the SQLite file {str(path)!r}"
        self._path = path
        # Threads queue here, which is fairer and quicker than SQLite's sleep-and-retry.
        self._turn = Lock()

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

    def close(self) -> None:
        """No file is open between transactions."""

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
