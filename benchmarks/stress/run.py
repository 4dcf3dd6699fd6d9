"""Plays every thread, and then reads the books."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import NamedTuple

from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.stress.books import Books
from benchmarks.stress.pool import Pool
from benchmarks.stress.settings import Settings
from benchmarks.stress.story import Story
from fpf_langgraph import PostgresLedger


class Report(NamedTuple):
    faults: dict[str, int]
    events: Counter[str]
    seconds: float


def stress(settings: Settings, url: str, on_thread: Callable[[], object] = lambda: None) -> Report:
    """`url` names an empty Postgres database."""
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
    with ExitStack() as stack:
        books = stack.enter_context(closing(Books(url)))
        books.create()
        pool = stack.enter_context(closing(Pool(settings, url)))
        ledger = stack.enter_context(closing(PostgresLedger(url)))
        # More stories than workers, since some only wait for a deadline or a lease.
        executor = stack.enter_context(ThreadPoolExecutor(2 * settings.workers))
        stories = [Story(order, settings, pool, books, ledger) for order in range(settings.threads)]
        events, began = Counter[str](), time.monotonic()
        for counted in executor.map(Story.play, stories):
            events.update(counted)
            on_thread()
        seconds = time.monotonic() - began
        events["unknown outcomes in the ledger"] = len(ledger.unknown())
        events.update(books.totals())
        events["requests lost"] += len(ledger.pending())  # their threads have all ended
        faults = {name: events.pop(name, 0) for name in ("requests lost", "threads stuck")}
        return Report(books.faults() | faults, events, seconds)
