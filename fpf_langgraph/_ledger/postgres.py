"""Postgres. This is the only module that imports psycopg.

It keeps its own few connections: `psycopg_pool` reconnects in the background with a growing delay,
which hides the cause of a failure and keeps failing for a while after the server is back.
"""

import os
import re
import socket
import weakref
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from threading import BoundedSemaphore, Timer
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from fpf_langgraph._ledger.base import LedgerError
from fpf_langgraph._ledger.database import TIMEOUT_SECONDS, Row

_MAX_CONNECTIONS = 8
# Keepalives stop a firewall from silently dropping an idle connection.
_DEFAULTS: dict[str, Any] = {"connect_timeout": TIMEOUT_SECONDS, "keepalives_idle": 60}
_NOW = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
# Whatever the server's default, a statement must see what was committed while it awaited a lock.
# The timeouts free the locks of a worker that froze, and the backend of one that gave up.
_BEGIN = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '{TIMEOUT_SECONDS}s';
    SET LOCAL statement_timeout = '{TIMEOUT_SECONDS}s'
"""
# With a bare `@` or `/` in it, libpq takes part of a password for the host, and quotes that.
_UNAMBIGUOUS_URL = re.compile(r"postgres(ql)?://([^@/]*@)?[^@?]*(\?(\w+=.*)?)?")

_Connection = psycopg.Connection[Row]
# By process id, so that a forked child neither uses nor closes its parent's sockets.
_Idle = defaultdict[int, deque[_Connection]]


class _Transaction:
    def __init__(self, connection: _Connection) -> None:
        self._connection = connection

    def run(self, sql: str, *values: object) -> list[Row]:
        cursor = self._execute(sql, values)
        return cursor.fetchall() if cursor.description else []

    def change(self, sql: str, *values: object) -> int:
        return self._execute(sql, values).rowcount

    def lock(self, *names: str) -> None:
        # Everyone takes them in the same order, so nobody deadlocks.
        for number in sorted({_lock_number(name) for name in names}):
            self.run("SELECT pg_advisory_xact_lock(?::bigint)", number)

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_class WHERE relname = ? AND pg_table_is_visible(oid)"
        return bool(self.run(sql, name))

    def _execute(self, sql: str, values: tuple[object, ...]) -> psycopg.Cursor[Row]:
        return self._connection.execute(sql.format(now=_NOW).replace("?", "%s"), values)


class Postgres:
    name = "the Postgres database"

    def __init__(self, url: str) -> None:
        self._parameters = _DEFAULTS | _parse(url)
        self._slots = BoundedSemaphore(_MAX_CONNECTIONS)
        self._idle: _Idle = defaultdict(deque)
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def transaction(self, *, create: bool = False) -> Iterator[_Transaction]:
        if not self._slots.acquire(timeout=TIMEOUT_SECONDS):
            raise LedgerError(f"cannot use {self.name}: every connection is waiting for it")
        try:
            with ExitStack() as stack:
                connection = self._begin(stack)
                try:
                    yield _Transaction(connection)
                except Exception:
                    with suppress(psycopg.Error):
                        connection.rollback()
                    raise
                connection.commit()
        except (psycopg.Error, OSError) as error:
            # Idle connections are likely dead too, and each would cost another call its timeout.
            self.close()
            cause = str(error).partition("\n")[0]
            # Not chained: a psycopg error carries its connection, and that the password.
            raise LedgerError(f"cannot use {self.name}: {cause}") from None
        finally:
            self._slots.release()

    def close(self) -> None:
        _close_all(self._idle)

    def _begin(self, stack: ExitStack) -> _Connection:
        connection = _take(self._idle)
        if connection:
            try:
                stack.enter_context(self._begun(connection))
                return connection
            except psycopg.Error:
                # It went stale, as all do in a restart. Nothing was done yet, so retrying is safe.
                self.close()
        # Nothing is prepared or set for the session, which suits a transaction pooler.
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._parameters)
        stack.enter_context(self._begun(connection))
        return connection

    @contextmanager
    def _begun(self, connection: _Connection) -> Iterator[None]:
        try:
            with _deadline(connection):
                connection.execute(_BEGIN)
                yield
        finally:
            if connection.info.transaction_status == TransactionStatus.IDLE:
                self._idle[os.getpid()].append(connection)
            else:
                connection.close()


@contextmanager
def _deadline(connection: _Connection) -> Iterator[None]:
    """Hang up on a server that has gone silent, for which libpq would wait without end."""
    with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as line:
        hung_up = False

        def hang_up() -> None:
            nonlocal hung_up
            hung_up = True
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

        timer = Timer(TIMEOUT_SECONDS, hang_up)
        timer.start()
        try:
            yield
        except psycopg.Error:
            if hung_up:
                raise TimeoutError(f"no answer in {TIMEOUT_SECONDS} seconds") from None
            raise
        finally:
            timer.cancel()
            timer.join()


def _parse(url: str) -> dict[str, Any]:
    # libpq's own complaints quote the URL, so none is passed on.
    with suppress(psycopg.Error, UnicodeError):
        parameters = conninfo_to_dict(url)
        ports = str(parameters.get("port", ""))
        if _UNAMBIGUOUS_URL.fullmatch(url) and re.fullmatch(r"[\d,]*", ports):
            return parameters
    raise ValueError(
        "the ledger's URL is not like postgresql://user:password@host:5432/database?option=value; "
        "percent-encode any @, /, % or space in the user and password"
    )


def _lock_number(name: str) -> int:
    return int.from_bytes(sha256(f"fpf_ledger {name}".encode()).digest()[:8], signed=True)


def _take(idle: _Idle) -> _Connection | None:
    try:
        return idle[os.getpid()].pop()
    except IndexError:
        return None


def _close_all(idle: _Idle) -> None:
    while connection := _take(idle):
        connection.close()
