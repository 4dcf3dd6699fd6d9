"""Many threads at once on a durable ledger.

Each thread looks an order up and refunds it, in an async run of its own on one event loop. The
checkpoints are in memory, so that all the database's work is the guard's.
"""

import asyncio
from collections import Counter
from contextlib import closing
from statistics import median
from time import perf_counter, process_time
from typing import Any
from uuid import uuid4

from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.agents import BASELINES, contenders, refunds_in
from benchmarks.turns import script
from fpf_langgraph import PostgresLedger
from fpf_langgraph._ledger import open_ledger
from fpf_langgraph.testing import ScriptedModel
from tests.postgres import Relay

CONCURRENT, BURST = 200, 1000
LATENCY_SECONDS = 0.005
ROUNDS = 3

_SCRIPT = script(2)


def _agents(**options: Any) -> dict[str, Any]:
    model = ScriptedModel(lambda messages: _SCRIPT[len(messages) // 2])
    return contenders(model, InMemorySaver(), **options)


async def _at_once(graph: Any, threads: int) -> Counter[str]:
    async def ending() -> str:
        config = {"configurable": {"thread_id": uuid4().hex}}
        try:
            result = await graph.ainvoke({"messages": ["go"]}, config)
        except Exception as error:
            return type(error).__name__
        return "refunded" if refunds_in(result) == 1 else "refused or unknown"

    return Counter(await asyncio.gather(*(ending() for _ in range(threads))))


def cpu_against_no_guard(url: str, rounds: int = ROUNDS) -> dict[str, float]:
    """In this process, so without that of a Postgres server."""

    def seconds(graph: Any) -> float:
        start = process_time()
        assert asyncio.run(_at_once(graph, CONCURRENT)) == {"refunded": CONCURRENT}
        return process_time() - start

    with closing(open_ledger(url)) as ledger:
        agents = _agents(ledger=ledger)
        return {
            guarded: median(seconds(agents[guarded]) / seconds(agents[bare]) for _ in range(rounds))
            for guarded, bare in BASELINES.items()
        }


def burst(url: str, threads: int = BURST) -> tuple[Counter[str], float]:
    """Count how the threads ended, and the calls left unknown in the ledger. Give the seconds."""
    with Relay(url, latency=LATENCY_SECONDS) as relay, closing(PostgresLedger(relay.url)) as ledger:
        start = perf_counter()
        endings = asyncio.run(_at_once(_agents(ledger=ledger)["GuardMiddleware"], threads))
        seconds = perf_counter() - start
        return endings + Counter({"unknown in the ledger": len(ledger.unknown())}), seconds
