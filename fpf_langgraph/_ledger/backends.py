"""The durable ledgers, and the URLs that name them. None touches its database until first used."""

from os import PathLike, fspath
from pathlib import Path

from fpf_langgraph._ledger.base import LEASE_SECONDS, Ledger
from fpf_langgraph._ledger.memory import MemoryLedger
from fpf_langgraph._ledger.sql import SqlLedger
from fpf_langgraph._ledger.sqlite import SqliteFile


class SqliteLedger(SqlLedger):
    """A ledger for the processes of one machine, in a file that is made on first use."""

    def __init__(self, path: str | PathLike[str], *, lease_seconds: float = LEASE_SECONDS) -> None:
        if fspath(path) in ("", ":memory:"):
            raise ValueError("a SQLite ledger needs the path of a file")
        self._file = SqliteFile(Path(path))
        super().__init__(self._file, lease_seconds)

    def _forget(self, thread_id: str, by: str | None) -> bool:
        was_there = super()._forget(thread_id, by)
        self._file.empty_its_log()
        return was_there


class PostgresLedger(SqlLedger):
    """A ledger for many machines, in tables that are made on first use.

    `url` may also be libpq's `key=value` pairs. Each process opens at most eight connections.
    """

    def __init__(self, url: str, *, lease_seconds: float = LEASE_SECONDS) -> None:
        try:
            from fpf_langgraph._ledger.postgres import Postgres
        except ImportError as error:
            raise ImportError(
                "a Postgres ledger needs psycopg: pip install 'fpf-langgraph[postgres]'"
            ) from error
        super().__init__(Postgres(url), lease_seconds)


def open_ledger(spec: Ledger | str | None) -> Ledger:
    """Give the ledger that `spec` names: a URL, a ledger, or None for a new one in memory."""
    if spec is None:
        return MemoryLedger()
    return spec if isinstance(spec, Ledger) else from_url(spec)


def from_url(url: object) -> SqlLedger:
    if isinstance(url, str):
        # A value read from a file or a secret often ends in a newline.
        url = url.strip()
        if url.startswith(("postgresql://", "postgres://")):
            return PostgresLedger(url)
        if url.startswith("sqlite:///"):
            if "?" in url:
                raise ValueError("a SQLite ledger's URL takes no ?options")
            return SqliteLedger(url.removeprefix("sqlite:///"))
    # What was given is not repeated, as it may hold a password.
    raise ValueError(
        "a ledger's URL is sqlite:///relative/path, sqlite:////absolute/path or postgresql://..."
    )
