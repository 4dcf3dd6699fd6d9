"""SQLite, through one connection that is kept open."""

import json
import os
import re
import sqlite3
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from decimal import Decimal
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

from fpf_langgraph._ledger.base import EXACT, LedgerError, PerProcess, UnusableLedger
from fpf_langgraph._ledger.database import (
    TIMEOUT_SECONDS,
    Row,
    Script,
    Statement,
    Turnstile,
    Values,
)

_POLL_MILLISECONDS = 3
_DIALECT = {
    "now": "@now",
    "sum": "exact_sum(amount, sign)",
    "event_hash": "sha256(event)",
    "find": "instr",
    "skip_locked": "",
}
# `SQLITE_ERROR` is what a table that is missing gives.
_LASTING = ("ERROR", "PERM", "READONLY", "CANTOPEN", "CORRUPT", "NOTADB", "TOOBIG")


class SqliteFile:
    """A file of its own is put in WAL mode. One that holds something already keeps its mode."""

    def __init__(self, path: Path) -> None:
        self.name = name = f"the SQLite file {str(path)!r}"
        self._path = path
        self._turnstile = PerProcess(lambda: Turnstile(name, places=1))
        self._line = _Line()
        with _FORKING:
            _LINES.add(self._line)
        weakref.finalize(self, self._line.close)

    def read(self, *statements: Statement) -> list[list[Row]]:
        with self._turnstile.get().passing(), self._transaction("BEGIN") as session:
            return [session.run(sql, **values) for sql, values in statements]

    def write(self, *statements: Statement, urgent: bool = False, flush: bool = True) -> list[Row]:
        with self._turnstile.get().passing(urgent), self._transaction(flush=flush) as session:
            return [session.run(sql, **values) for sql, values in statements][-1]

    def gather(self, script: Script) -> list[list[Row]]:
        return self.read(*((step.value, values) for step, values in script))

    def perform(self, script: Script) -> str | None:
        with self._turnstile.get().passing(), self._transaction() as session:
            for step, values in script:
                if not step.name.startswith("LOCK_") and (
                    ended := session.run(step.value, **values)
                ):
                    return str(ended[0][0])
        return None

    def migrating(self, *, create: bool) -> AbstractContextManager["_Session"]:
        return self._transaction(create=create)

    def empty_its_log(self) -> None:
        """The write-ahead log holds old pages, and so whatever has been erased from them."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            with self._transaction(begin="") as session:
                [(is_busy, _, _)] = session.run("PRAGMA wal_checkpoint(TRUNCATE)")
            if not is_busy:
                return
            if time.monotonic() > deadline:
                raise LedgerError(
                    f"the thread is erased, but another connection is using {self.name}, so its"
                    " log may still hold the text; forget the thread again once that has finished"
                )
            time.sleep(_POLL_MILLISECONDS / 1000)

    def now(self) -> float:
        return time.time()

    def close(self) -> None:
        self._line.close()

    @contextmanager
    def _transaction(
        self, begin: str = "BEGIN IMMEDIATE", *, create: bool = False, flush: bool = True
    ) -> Iterator["_Session"]:
        with self._line.lock:
            try:
                connection = self._line.connect(self._file, create=create)
                # A start is on disk before its tool. Only WAL mode is sound with anything less.
                level = "FULL" if flush or not self._line.has_a_log else "NORMAL"
                try:
                    _patiently(connection, f"PRAGMA synchronous = {level}")
                    _patiently(connection, begin)
                    yield _Session(connection)
                    if begin:  # a checkpoint runs in none
                        _patiently(connection, "COMMIT")
                finally:
                    if connection.in_transaction:
                        connection.rollback()
            except (sqlite3.Error, OSError) as error:
                self._line.hang_up()
                kind = UnusableLedger if _is_lasting(error) else LedgerError
                raise kind(f"cannot use {self.name}: {error}") from error

    @cached_property
    def _file(self) -> Path:
        # `Path.expanduser` would raise for a name that merely starts with a tilde.
        return Path(os.path.expanduser(self._path)).absolute()  # noqa: PTH111


class _Line:
    """The connection to a file, while there is one."""

    def __init__(self) -> None:
        self.lock = Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self.has_a_log = False  # whether the file is in WAL mode

    def connect(self, file: Path, *, create: bool) -> sqlite3.Connection:
        """A file that was deleted or replaced must not go on taking writes that nobody sees."""
        try:
            inode = file.stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            if not file.parent.is_dir():
                raise FileNotFoundError("no such folder") from None
            if not create:
                raise FileNotFoundError("no such file") from None
            inode = None
        if self._connection and inode == self._inode:
            return self._connection
        self.hang_up()
        self._connection = connection = sqlite3.connect(
            file, _POLL_MILLISECONDS / 1000, isolation_level=None, check_same_thread=False
        )
        connection.create_aggregate("exact_sum", 2, _ExactSum)  # type: ignore[arg-type]
        connection.create_function("sha256", 1, lambda text: sha256(text.encode()).hexdigest())
        is_new = _patiently(connection, "PRAGMA page_count") == [(0,)]
        mode = _patiently(connection, f"PRAGMA journal_mode{' = WAL' if is_new and create else ''}")
        self.has_a_log = mode == [("wal",)]
        _patiently(connection, "PRAGMA secure_delete = ON")  # what is erased is overwritten
        self._inode = file.stat().st_ino
        return connection

    def close(self) -> None:
        """Hang up once the connection is not in use. A finalizer must not wait for ever."""
        if self.lock.acquire(timeout=TIMEOUT_SECONDS):
            try:
                self.hang_up()
            finally:
                self.lock.release()

    def hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()


class _Session:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._now = connection, time.time_ns() // 1000

    def run(self, sql: str, /, **values: Any) -> list[Row]:
        translated, lists = _translated(sql)
        values["now"] = self._now
        for name in lists:
            values[name] = json.dumps(values[name])
        return _patiently(self._connection, translated, values)

    def run_each(self, sql: str, values: Sequence[Values]) -> None:
        self._connection.executemany(sql, values)

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT 1 FROM sqlite_master WHERE name = :name", name=name))

    def lift_time_limits(self) -> None:
        """Only the wait for a lock has one."""


class _ExactSum:
    """SQLite's own `sum` would add floats."""

    def __init__(self) -> None:
        self._total = Decimal(0)

    def step(self, amount: str, sign: int) -> None:
        self._total = EXACT.fma(Decimal(amount), sign, self._total)

    def finalize(self) -> str:
        return str(self._total)


@lru_cache(maxsize=256)
def _translated(sql: str) -> tuple[str, set[str]]:
    """A statement in SQLite's words, and the names of its lists."""
    in_a_list = re.compile(r"IN :(\w+)")
    translated = in_a_list.sub(r"IN (SELECT value FROM json_each(:\1))", sql.format(**_DIALECT))
    return translated, set(in_a_list.findall(sql))


def _patiently(connection: sqlite3.Connection, sql: str, values: Values | None = None) -> list[Row]:
    """Poll for a lock at a steady pace. SQLite's own back-off starves whoever waited longest."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            return connection.execute(sql, values or ()).fetchall()
        except sqlite3.OperationalError as error:
            if not _name_of(error).startswith("BUSY") or time.monotonic() > deadline:
                raise


def _name_of(error: Exception) -> str:
    return str(getattr(error, "sqlite_errorname", "")).removeprefix("SQLITE_")


def _is_lasting(error: Exception) -> bool:
    is_the_paths = isinstance(error, FileNotFoundError | PermissionError)
    return is_the_paths or _name_of(error).startswith(_LASTING)


# An open connection must not cross a fork, even unused: the child would think it had its locks.
_LINES: weakref.WeakSet[_Line] = weakref.WeakSet()
_FORKING, _PAUSED = Lock(), list[_Line]()


def _before_a_fork() -> None:
    _FORKING.acquire()
    for line in list(_LINES):
        line.lock.acquire()
        _PAUSED.append(line)
        line.hang_up()


def _after_a_fork() -> None:
    while _PAUSED:
        _PAUSED.pop().lock.release()
    _FORKING.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_a_fork, after_in_parent=_after_a_fork, after_in_child=_after_a_fork
    )
