"""How quick the inbox is with 10,000 requests waiting: `python -m benchmarks.inbox`.

One request comes from a real run, and the rest are copies of its record in other threads, each
with an actor of its own.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from fpf_langgraph import Ledger
from fpf_langgraph._ledger import open_ledger
from fpf_langgraph._ledger.records import Commit
from fpf_langgraph.inbox import Inbox
from tests.inbox.support import never_sweeping, queue_of, served, with_requests
from tests.plugin.harness import Agent
from tests.plugin.test_tiers import SMALL, as_
from tests.postgres import PostgresServer
from tests.replay.test_report import OFFLINE

WAITING, TENANTS, BATCH, ROUNDS = 10_000, 100, 100, 7
PEOPLE = {
    "1 in 100 is theirs": as_("finance-1", tenant="tenant-0"),
    "none is for their role": as_("lee"),
    "none is for their tenant": as_("finance-1", tenant="another"),
}


def fill(ledger: Ledger) -> Agent:
    agent = with_requests(Agent("node", is_async=False), ledger, first=SMALL)
    ((_, real),) = ledger._queue.waiting_in("first")
    (quorum,) = real.request.quorums

    def copy(number: int) -> Any:
        charge = quorum.values["charge"] | {"tenant": f"tenant-{number % TENANTS}"}
        own = replace(quorum, values=quorum.values | {"charge": charge})
        names = {"key": f"k{number}", "thread_id": f"t{number}", "request_id": f"r{number}"}
        request = replace(real.request, quorums=(own,), actor=f"customer-{number}")
        return replace(real, **names, request=request, revision=1)

    for start in range(1, WAITING, BATCH):
        records = [copy(number) for number in range(start, min(start + BATCH, WAITING))]
        name = f"batch {start}"
        ledger._commit(Commit(thread=name, thread_id=name, read_at=0, records=records))
    return agent


def milliseconds(work: Callable[..., object], *args: object) -> float:
    def once() -> float:
        start = perf_counter()
        work(*args)
        return (perf_counter() - start) * 1000

    return median(once() for _ in range(ROUNDS))


def measure(ledger: Ledger, browser: Browser) -> Iterator[tuple[str, float]]:
    queue, page = never_sweeping(queue_of(fill(ledger))), browser.new_page()

    def load(url: str) -> None:
        page.goto(url, wait_until="commit")
        page.locator("#rows li").first.wait_for()

    for case, person in PEOPLE.items():
        with served(Inbox(queue, identify=lambda _, person=person: person)) as url:
            yield f"{case}: the list", milliseconds(page.request.get, f"{url}/api/requests")
            search = f"{url}/api/requests?q=customer-4200"
            yield f"{case}: a search", milliseconds(page.request.get, search)
            yield f"{case}: the whole page", milliseconds(load, url)
            page.goto("about:blank")
    yield "ledger.pending(), all of them", milliseconds(ledger.pending)


def main() -> None:
    with TemporaryDirectory() as folder, PostgresServer() as server, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        urls = {
            "memory": None,
            "SQLite": f"sqlite:///{folder}/l",
            "Postgres": server.new_database(),
        }
        for name, url in urls.items():
            with closing(open_ledger(url)) as ledger:
                for case, figure in measure(ledger, browser):
                    print(f"{name:<10}{case:<44}{figure:7.0f} ms", flush=True)


if __name__ == "__main__":
    main()
