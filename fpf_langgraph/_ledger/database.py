"""The little that the ledger asks of a database, and in which SQLite and Postgres differ."""

import json
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, Protocol

TIMEOUT_SECONDS = 4

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

Row = tuple[Any, ...]


class Transaction(Protocol):
    def run(self, sql: str, *values: object) -> list[Row]:
        """Run one statement. `?` is a value; `{now}` is the database's clock, in microseconds."""

    def change(self, sql: str, *values: object) -> int:
        """Like `run`, but count the rows changed, as older SQLites have no `RETURNING`."""

    def lock(self, *names: str) -> None:
        """Wait out other holders of these names, and hold them to the end. Call it first, once."""

    def has_table(self, name: str) -> bool: ...


class Database(Protocol):
    @property
    def name(self) -> str:
        """What messages call it. Holds no password."""

    def transaction(self, *, create: bool = False) -> AbstractContextManager[Transaction]:
        """Commit unless the block raises. The driver's errors come out as `LedgerError`.

        `create` allows making the database, where merely opening it would do that.
        """

    def close(self) -> None: ...


def row_id(*texts: str) -> str:
    return sha256(json.dumps(texts).encode()).hexdigest()


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def database_time(tx: Transaction) -> int:
    [(now,)] = tx.run("SELECT {now}")
    return int(now)
