"""Plays every thread, and then reads the books."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.stress.books import Books
from benchmarks.stress.diagnosis import diagnosis
from benchmarks.stress.jobs import order_of
from benchmarks.stress.pool import Pool
from benchmarks.stress.settings import Addresses, Settings
from benchmarks.stress.story import Story
from fpf_langgraph import PostgresLedger
from tests.postgres import PostgresServer, Relay

_COUNTED_BY_STORIES = "requests lost", "threads stuck", "unexpected errors"
_MOST_DIAGNOSES = 20


class Report(NamedTuple):
    faults: dict[str, int]
    events: Counter[str]
    seconds: float
    diagnoses: list[str]  # of the first threads that have a fault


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
        faulty = books.faults()
        for name in _COUNTED_BY_STORIES:
            faulty[name] = [story.order for story in stories for _ in range(story.events[name])]
            del events[name]
        # Their threads have all ended.
        faulty["requests lost"] += [order_of(str(ask.thread_id)) for ask in ledger.pending()]
        diagnoses = [
            diagnosis(stories[order], names, books, ledger, url)
            for order, names in _by_order(faulty)[:_MOST_DIAGNOSES]
        ]
        return Report(
            {name: len(each) for name, each in faulty.items()}, events, seconds, diagnoses
        )


def _by_order(faulty: dict[str, list[int]]) -> list[tuple[int, list[str]]]:
    names = defaultdict(list)
    for name, orders in faulty.items():
        for order in orders:
            names[order].append(name)
    return sorted(names.items())
