"""Postgres. This is the only module that imports psycopg.

A transaction is one message of several statements, which the server commits or rolls back by
itself. Nothing is prepared or set for a session, which suits a pooler in transaction mode.
"""

import json
import re
import time
import weakref
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import lru_cache, partial
from hashlib import sha256
from math import inf
from threading import Lock
from typing import Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from fpf_langgraph._ledger.base import LedgerError, PerProcess, UnusableLedger
from fpf_langgraph._ledger.database import (
    TIMEOUT_SECONDS,
    Row,
    Script,
    Statement,
    Step,
    Turnstile,
    Values,
)
from fpf_langgraph._ledger.queue import MICROSECONDS

_NAME = "the Postgres database"
_MAX_CONNECTIONS = 8
_THRIFT_SECONDS = 60
_RECONNECT_SECONDS = 0.5  # the pool's own delay doubles for minutes, and outlasts a restart
# Keepalives stop a firewall from silently dropping an idle connection.
_DEFAULTS: Values = {"connect_timeout": TIMEOUT_SECONDS, "keepalives_idle": 60}
# The ledger stores only ASCII, which every encoding has. Without this, SQL_ASCII comes as bytes.
_ALWAYS: Values = {"client_encoding": "UTF8", "autocommit": True, "prepare_threshold": None}

_DIALECT = {
    "now": "(date_part('epoch', statement_timestamp()) * 1000000)::bigint",
    "sum": "sum(sign * amount::numeric)::text",
    "event_hash": "encode(sha256(convert_to(event, 'UTF8')), 'hex')",
    "find": "strpos",
    "skip_locked": "FOR UPDATE SKIP LOCKED",
}
# Whatever the server's default, a write must see what was committed while it awaited a lock.
_WRITING, _READING = "READ COMMITTED", "REPEATABLE READ, READ ONLY"
# The server gives up a little before we do, so that the error says why.
_BEGIN = (
    f"SET TRANSACTION ISOLATION LEVEL %s; SET LOCAL statement_timeout = {TIMEOUT_SECONDS * 900}"
)
_SCHEMA_LOCK = int.from_bytes(sha256(b"fpf_ledger schema").digest()[:8], signed=True)

_rows_in = json.JSONDecoder(object_pairs_hook=lambda row: tuple(value for _, value in row)).decode

_VALUE = re.compile(r"(NOT IN :|IN :|ARRAY :|(?<!:):|@)([a-z]\w*)")
# With a bare `@` or `/` in it, libpq takes part of a password for the host, and quotes that.
_UNAMBIGUOUS_URL = re.compile(r"postgres(ql)?://([^@/]*@)?[^@?]*(\?(\w+=.*)?)?")
# libpq gives no code for a connection that is refused. In another language, these are retried.
_REFUSED_FOR_GOOD = re.compile(r"authentication failed|does not exist|no pg_hba|no password")
_NO_ROOM = re.compile(r"too many (connections|clients)|connection slots")


class Postgres:
    name = _NAME

    def __init__(self, conninfo: str) -> None:
        self._parameters = _DEFAULTS | _parse(conninfo) | _ALWAYS
        self._pool = PerProcess(partial(_Pool, self._parameters))
        self._clock_offset = 0.0
        weakref.finalize(self, _close, self._pool)

    def read(self, *statements: Statement) -> list[list[Row]]:
        return self._send(_READING, statements)

    def write(self, *statements: Statement, urgent: bool = False, flush: bool = True) -> list[Row]:
        if not flush:
            statements = ("SET LOCAL synchronous_commit = off", {}), *statements
        return self._send(_WRITING, statements, urgent)[-1]

    def gather(self, script: Script) -> list[list[Row]]:
        [[(found,)]] = self._send(_READING, [_calling(script)])
        return [_rows_in(text) for text in found.splitlines()]

    def perform(self, script: Script) -> str | None:
        [(word,)] = self.write(_calling(script))
        return word and str(word)

    @contextmanager
    def migrating(self, *, create: bool) -> Iterator["_Session"]:
        """On a connection of its own, so that a wrong address is reported at once."""
        with _translating_errors(), _Connection.connect(**self._parameters) as connection:
            session = _Session(connection)
            # A worker that freezes here must not keep the lock.
            session.run(
                f"BEGIN; {_BEGIN % _WRITING};"
                " SET LOCAL idle_in_transaction_session_timeout = '20s';"
                f" SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})"
            )
            yield session
            sent = time.time()
            [(function, now)] = session.run(f"SELECT to_regproc('{_PERFORM}'), {{now}}")
            self._set_clock(now, sent)
            if function is None:
                connection.execute(f"CREATE FUNCTION {_PERFORM}{_PERFORM_DEFINITION}")

    def now(self) -> float:
        return time.time() + self._clock_offset

    def close(self) -> None:
        _close(self._pool)

    def _send(
        self, isolation: str, statements: Sequence[Statement], urgent: bool = False
    ) -> list[list[Row]]:
        pool, retries = self._pool.get(), _MAX_CONNECTIONS
        with pool.turnstile.passing(urgent), _translating_errors():
            while True:
                with pool.connection() as connection:
                    try:
                        return self._exchange(connection, isolation, statements)
                    except psycopg.OperationalError:
                        # Each idle connection goes stale in a restart, and that is no trouble.
                        if not (connection.broken and retries):
                            raise
                        retries -= 1

    def _exchange(
        self, connection: "_Connection", isolation: str, statements: Sequence[Statement]
    ) -> list[list[Row]]:
        cursor = psycopg.ClientCursor(connection)
        bound = (cursor.mogrify(_for_psycopg(sql), values) for sql, values in statements)
        message = "; ".join([_BEGIN % isolation, f"SELECT {_DIALECT['now']}", *bound])
        sent = time.time()
        cursor.execute(message)
        results = []
        cursor.nextset()  # past the two settings
        while cursor.nextset():
            results.append(cursor.fetchall() if cursor.rownumber is not None else [])
        self._set_clock(results[0][0][0], sent)
        return results[1:]

    def _set_clock(self, reading: int, sent: float) -> None:
        """The server read its clock between `sent` and now. Move ours no more than it must."""
        seconds = reading / MICROSECONDS
        self._clock_offset = min(max(self._clock_offset, seconds - time.time()), seconds - sent)


class _Connection(psycopg.Connection[Row]):
    """Gives up on a server that has gone silent, for which libpq would wait without end."""

    patience: float = TIMEOUT_SECONDS

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **options: Any) -> Any:
        return super().wait(self._impatiently(gen), *args, **options)

    def _impatiently(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg's loop says, ten times a second, whether the socket is ready."""
        is_ready, heard_at = None, time.monotonic()
        while True:
            try:
                awaited = exchange.send(is_ready)
            except StopIteration as end:
                return end.value
            if is_ready := (yield awaited):
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > self.patience:
                raise TimeoutError(f"no answer in {self.patience} seconds")


class _Pool:
    """One process's connections, and why the last was refused, which `psycopg_pool` drops."""

    def __init__(self, parameters: Values) -> None:
        self.turnstile = Turnstile(_NAME, _MAX_CONNECTIONS - 1)
        self._parameters, self._lock = parameters, Lock()
        self._pool: ConnectionPool[Any] | None = None
        self._served_at = self._refused_at = self._full_at = self._resized_at = 0.0
        self._size = _MAX_CONNECTIONS
        self._refusal: LedgerError | None = None
        self._in_use: set[_Connection] = set()

    @contextmanager
    def connection(self) -> Iterator[_Connection]:
        pool, connection = self._take()
        self._in_use.add(connection)
        try:
            yield connection
            self._served_at = time.monotonic()
        except BaseException:
            connection.close()  # it may be in mid-exchange, or to a server that was demoted
            raise
        finally:
            self._in_use.discard(connection)
            pool.putconn(connection)

    def close(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            with suppress(RuntimeError):  # a finalizer may run in a thread that this would join
                pool.close(timeout=2 * _RECONNECT_SECONDS)

    def _take(self) -> tuple[ConnectionPool[Any], _Connection]:
        """Wait for as long as the connections that the server allows are doing work."""
        began = time.monotonic()
        while True:
            pool = self._opened()
            with suppress(PoolTimeout, PoolClosed):
                return pool, pool.getconn(timeout=2 * _RECONNECT_SECONDS)
            progress = max(began, self._served_at)
            if self._refusal and self._refused_at > progress and not self._in_use:
                raise copy(self._refusal)
            if time.monotonic() - progress > 2 * TIMEOUT_SECONDS:
                raise TimeoutError("it gives no connection")

    def _opened(self) -> ConnectionPool[Any]:
        self._share_a_full_server()
        with self._lock:
            self._pool = self._pool or ConnectionPool(
                connection_class=self._recording_refusals(),
                kwargs=self._parameters,
                name="fpf-ledger",
                min_size=1,
                max_size=self._size,
                max_idle=5,  # other workers may need what a burst took
                reconnect_timeout=_RECONNECT_SECONDS,
                num_workers=1,
                open=True,
            )
            return self._pool

    def _share_a_full_server(self) -> None:
        """Once the server has had no room, give half back for a while. Other workers need some."""
        pool, full_at = self._pool, self._full_at
        if pool and full_at > self._resized_at:
            self._size = max(pool.get_stats()["pool_size"] // 2, 1)
            self._resized_at = time.monotonic()
            self.close()  # one that is in use is closed as it comes back
        elif (
            pool and self._size < _MAX_CONNECTIONS and time.monotonic() > full_at + _THRIFT_SECONDS
        ):
            self._size = _MAX_CONNECTIONS
            pool.resize(1, self._size)

    def _recording_refusals(self) -> type[_Connection]:
        pool = self

        class Connection(_Connection):
            @classmethod
            def connect(cls, *args: Any, **options: Any) -> Self:
                try:
                    return super().connect(*args, **options)
                except psycopg.Error as error:
                    pool._refusal, pool._refused_at = _translated(error), time.monotonic()
                    if _NO_ROOM.search(str(error)):
                        pool._full_at = pool._refused_at
                    raise

        return Connection


class _Session:
    def __init__(self, connection: _Connection) -> None:
        self._connection, self._cursor = connection, psycopg.ClientCursor(connection)

    def run(self, sql: str, /, **values: Any) -> list[Row]:
        self._cursor.execute(_for_psycopg(sql), values)
        return self._cursor.fetchall() if self._cursor.description else []

    def run_each(self, sql: str, values: Sequence[Values]) -> None:
        if values:
            bound = (self._cursor.mogrify(_for_psycopg(sql), each) for each in values)
            self._cursor.execute("; ".join(bound))

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_class WHERE relname = :name AND pg_table_is_visible(oid)"
        return bool(self.run(sql, name=name))

    def lift_time_limits(self) -> None:
        self.run(f"SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '{TIMEOUT_SECONDS}s'")
        self._connection.patience = inf


def _close(pool: PerProcess[_Pool]) -> None:
    pool.get().close()


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except (psycopg.Error, OSError) as error:
        # Not chained: a psycopg error carries its connection, and that the password.
        raise _translated(error) from None


def _translated(error: Exception) -> LedgerError:
    cause = str(error).partition("\n")[0]
    is_lasting = isinstance(error, psycopg.ProgrammingError | psycopg.DataError)
    kind = UnusableLedger if is_lasting or _REFUSED_FOR_GOOD.search(cause) else LedgerError
    return kind(f"cannot use {_NAME}: {cause}")


def _parse(conninfo: str) -> Values:
    """From a URL, or from `key=value` pairs. libpq's complaints quote it, so none is passed on."""
    with suppress(psycopg.Error, UnicodeError):
        parameters = conninfo_to_dict(conninfo)
        is_clear = re.match(r"\s*\w+\s*=", conninfo) or _UNAMBIGUOUS_URL.fullmatch(conninfo)
        if is_clear and re.fullmatch(r"[\d,]*", str(parameters.get("port", ""))):
            return parameters
    raise ValueError(
        "the ledger's URL is not like postgresql://user:password@host:5432/database?option=value; "
        "percent-encode any @, /, % or space in the user and password"
    )


def _in_dialect(sql: str, *, text: str, number: str, texts: str) -> str:
    """Each of the three forms says how to write a value, with {} for its name."""
    forms = {
        ":": text,
        "@": number,
        "ARRAY :": texts,
        "IN :": f"= ANY({texts})",
        "NOT IN :": f"<> ALL({texts})",
    }
    return _VALUE.sub(lambda found: forms[found[1]].format(found[2]), sql).format(**_DIALECT)


@lru_cache(maxsize=256)
def _for_psycopg(sql: str) -> str:
    return _in_dialect(sql, text="%({})s", number="%({})s", texts="%({})s::text[]")


def _calling(script: Script) -> Statement:
    steps = json.dumps([(step.name, values) for step, values in script])
    return f"SELECT {_PERFORM}(:steps)", {"steps": steps}


def _branch(step: Step) -> str:
    sql = _in_dialect(
        step.value.replace("{now}", "clock"),
        text="(given ->> '{}')",
        number="(given ->> '{}')::bigint",
        texts="ARRAY(SELECT jsonb_array_elements_text(given -> '{}'))",
    )
    if step.name.startswith("CHECK_"):
        sql = f"SELECT * INTO answer FROM ({sql}) AS failed; EXIT WHEN FOUND"
    elif step.name.startswith("READ_"):
        rows = f"array_to_json(ARRAY(SELECT selected FROM ({sql}) AS selected))"
        sql = f"answer := concat(answer, {rows}, chr(10))"
    return f"WHEN '{step.name}' THEN {sql};"


# It answers with the word of a check that failed, or with a line of JSON for each step that reads.
# Plans are made once, perhaps while the tables are still empty, so they must go by the indexes.
_PERFORM_DEFINITION = f"""(script jsonb) RETURNS text LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE step text; given jsonb; answer text; clock bigint := {_DIALECT["now"]};
BEGIN
    FOR step, given IN SELECT pair ->> 0, pair -> 1 FROM jsonb_array_elements(script) AS pair LOOP
        CASE step {" ".join(map(_branch, Step))} END CASE;
    END LOOP;
    RETURN answer;
END $$"""
# Named by its text, so that releases which share a schema do not replace each other's.
_PERFORM = f"fpf_ledger_perform_{sha256(_PERFORM_DEFINITION.encode()).hexdigest()[:12]}"
