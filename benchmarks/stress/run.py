"""Plays every thread, and then reads the books."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.stress.books import Books
from benchmarks.stress.pool import Pool
from benchmarks.stress.settings import Addresses, Settings
from benchmarks.stress.story import Story
from fpf_langgraph import PostgresLedger
from tests.postgres import PostgresServer, Relay

_COUNTED_BY_STORIES = "requests lost", "threads stuck", "unexpected errors"


class Report(NamedTuple):
    faults: dict[str, int]
    events: Counter[str]
    seconds: float


def stress(
    settings: Settings, server: PostgresServer, on_thread: Callable[[], object] = lambda: None
) -> Report:
    with ExitStack() as stack:
        url = server.new_database()
        stack.callback(server.drop_database, url)
        with PostgresSaver.from_conn_string(url) as saver:
            saver.setup()
        relay = stack.enter_context(Relay(url, latency=settings.latency_ms / 1000))
        addresses = Addresses(relay.url, Path(stack.enter_context(TemporaryDirectory()), "books"))
        books = stack.enter_context(closing(Books(addresses.books)))
        books.create()
        pool = stack.enter_context(closing(Pool(settings, addresses)))
        ledger = stack.enter_context(closing(PostgresLedger(url)))
        # More stories than workers, since some only wait for a deadline or a lease.
        executor = stack.enter_context(ThreadPoolExecutor(2 * settings.workers))
        stories = [Story(order, settings, pool, books, ledger) for order in range(settings.threads)]
        parts = settings.restarts + 1
        restarts_after = {settings.threads * part // parts for part in range(1, parts)}
        events, began = Counter[str](), time.monotonic()
        for done, played in enumerate(as_completed(executor.submit(s.play) for s in stories), 1):
            events.update(played.result())
            on_thread()
            if done in restarts_after:
                server.stop()
                server.start()
                events["restarts of Postgres"] += 1
        seconds = time.monotonic() - began
        events["unknown outcomes in the ledger"] = len(ledger.unknown())
        events.update(books.totals())
        events["requests lost"] += len(ledger.pending())  # their threads have all ended
        faults = {name: events.pop(name, 0) for name in _COUNTED_BY_STORIES}
        return Report(books.faults() | faults, events, seconds)
