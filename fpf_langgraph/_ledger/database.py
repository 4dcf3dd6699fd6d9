"""The little that the ledger asks of a database, and in which SQLite and Postgres differ.

Every transaction is a list of statements that is sent at once, with no Python between them. So it
is one round trip, and no lock is held while a packet travels. Statements are written once for both:

    :name           some text                   @name           an integer
    IN :names       a list of texts             {now}           the database's clock
    {sum}           `sign * amount`, exactly    {event_hash}    the SHA-256 of `event`
    {find}(a, b)    where b is in a, or 0       {skip_locked}   passes over rows that are in use
    {no_flush}      a statement: this transaction need not wait for the disk

Users' text is stored only as ASCII JSON, because Postgres takes no NUL or lone surrogate, and is
indexed only by digest, because an index entry has a size limit. Times are microseconds since 1970.
"""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime, timedelta
from enum import Enum
from functools import lru_cache
from hashlib import sha256
from threading import Lock
from typing import Any, Protocol

from fpf_langgraph._ledger.base import LedgerError

TIMEOUT_SECONDS = 4  # for each answer from the database
BATCH = 500  # rows that one page or one round of pruning takes

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

Row = tuple[Any, ...]
Values = dict[str, Any]
Statement = tuple[str, Values]
Script = list[tuple[Enum, Values]]  # each is a `Step`, with its values


class Session(Protocol):
    """One long transaction, for a migration."""

    def run(self, sql: str, /, **values: Any) -> list[Row]: ...

    def run_each(self, sql: str, values: Sequence[Values]) -> None: ...

    def has_table(self, name: str) -> bool: ...

    def lift_time_limits(self) -> None:
        """Let a statement take as long as a large table needs."""


class Database(Protocol):
    """The driver's errors come out as `LedgerError`. Anything sent may be sent twice."""

    @property
    def name(self) -> str:
        """What messages call it. Holds no password."""

    def read(self, *statements: Statement) -> list[list[Row]]:
        """Give each query's rows, all as of one instant."""

    def write(self, *statements: Statement, urgent: bool = False) -> list[Row]:
        """Run a transaction, and give its last statement's rows. An `urgent` one does not queue."""

    def perform(self, script: Script) -> str | None:
        """Run steps in a transaction until one selects a word, and give that word."""

    def migrating(self, *, create: bool) -> AbstractContextManager[Session]:
        """Keep other migrations out. `create` allows making the database, if opening it would."""

    def now(self) -> float:
        """The database's clock in seconds, with no round trip."""

    def close(self) -> None: ...


class Turnstile:
    """Lets a few threads at the database at once, in the order in which they came.

    A long queue is no failure while it moves. With a semaphore, a busy thread would take its place
    straight back, and one that timed out would go to the end.
    """

    def __init__(self, database: str, places: int) -> None:
        self._database, self._places = database, places
        self._lock = Lock()
        self._queue: list[Lock] = []  # the first few are inside, and the rest wait on their own
        self._moved_at = 0.0

    @contextmanager
    def passing(self, urgent: bool = False) -> Iterator[None]:
        if urgent:
            yield
            return
        turn, began = Lock(), time.monotonic()
        try:
            with self._lock:
                if len(self._queue) >= self._places:
                    turn.acquire()
                self._queue.append(turn)
            while not turn.acquire(timeout=TIMEOUT_SECONDS):
                if time.monotonic() - max(began, self._moved_at) > 2 * TIMEOUT_SECONDS:
                    raise LedgerError(f"cannot use {self._database}: it does not answer")
            yield
            self._moved_at = time.monotonic()
        finally:
            with self._lock:
                place = self._queue.index(turn)
                del self._queue[place]
                if place < self._places <= len(self._queue):
                    self._queue[self._places - 1].release()


@lru_cache(maxsize=512)
def row_id(*texts: str) -> str:
    return sha256(json.dumps(texts).encode()).hexdigest()


def row_ids(texts: Iterable[str]) -> list[str]:
    return [row_id(text) for text in texts]


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND
