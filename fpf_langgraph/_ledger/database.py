"""The little that the ledger asks of a database, and in which SQLite and Postgres differ."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, Protocol

TIMEOUT_SECONDS = 4
BATCH = 500  # rows that one statement names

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


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def id_batches(keys: Sequence[str]) -> Iterator[list[str]]:
    """The ids of these calls' rows, a statement's worth at a time."""
    for start in range(0, len(keys), BATCH):
        yield [row_id(key) for key in keys[start : start + BATCH]]


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def database_time(tx: Transaction) -> int:
    [(now,)] = tx.run("SELECT {now}")
    return int(now)
