"""The little that the ledger asks of a database, and in which SQLite and Postgres differ."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

TIMEOUT_SECONDS = 4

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
