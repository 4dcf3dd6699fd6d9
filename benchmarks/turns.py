"""What the guard adds to an agent's turn: `python -m benchmarks.turns`.

The model is scripted and the tools do nothing, so the guard's share is as large as it can be.
The contenders take turns for many rounds, and a ratio is the median of each round's ratio, which
a machine whose speed drifts disturbs least.
"""

import asyncio
from collections.abc import Callable
from statistics import median
from time import perf_counter, process_time
from typing import Any
from uuid import uuid4

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.agents import BASELINES, contenders, refunds_in
from fpf_langgraph.testing import ScriptedModel, call

TURNS = 10
ROUNDS = 150

Figures = dict[str, dict[str, float]]


def script(turns: int) -> list[Any]:
    calls = []
    for order in range(turns // 2):
        calls.append(call("get_order", order_id=f"A{order}"))
        calls.append(call("refund", order_id=f"A{order}", amount=20))
    return [*calls, "done"]


class Race:
    """The four agents on one checkpointer. The guards have their defaults."""

    def __init__(self, checkpointer: Any, clock: Callable[[], float] = process_time) -> None:
        self._model, self._clock = ScriptedModel(), clock
        self._graphs = contenders(self._model, checkpointer)

    def run(self, rounds: int, runner: asyncio.Runner | None = None) -> Figures:
        """With a `runner`, the agents run async."""
        times = [
            {name: self.ms_a_turn(name, runner) for name in self._graphs} for _ in range(rounds)
        ]
        return {
            guarded: {
                "ms": median(taken[guarded] for taken in times),
                "bare_ms": median(taken[bare] for taken in times),
                "ratio": median(taken[guarded] / taken[bare] for taken in times),
            }
            for guarded, bare in BASELINES.items()
        }

    def ms_a_turn(self, agent: str, runner: asyncio.Runner | None = None) -> float:
        graph = self._graphs[agent]
        self._model.script[:], self._model.requests[:] = script(TURNS), []
        thread_id = str(uuid4())
        run = {"messages": [HumanMessage("go")]}, {"configurable": {"thread_id": thread_id}}
        start = self._clock()
        result = runner.run(graph.ainvoke(*run)) if runner else graph.invoke(*run)
        elapsed = self._clock() - start
        if isinstance(graph.checkpointer, InMemorySaver):
            graph.checkpointer.delete_thread(thread_id)
        assert refunds_in(result) == TURNS // 2
        return elapsed / TURNS * 1000


def in_memory(rounds: int = ROUNDS) -> dict[str, Figures]:
    race = Race(InMemorySaver())
    with asyncio.Runner() as runner:
        return {"sync": race.run(rounds), "async": race.run(rounds, runner)}


def on_postgres(url: str, rounds: int = ROUNDS // 3) -> dict[str, Figures]:
    """By the wall clock, since the server's work is in another process."""
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

    with PostgresSaver.from_conn_string(url) as checkpointer:
        checkpointer.setup()
        figures = {"sync": Race(checkpointer, perf_counter).run(rounds)}
    with asyncio.Runner() as runner:
        connection = AsyncPostgresSaver.from_conn_string(url)
        checkpointer = runner.run(connection.__aenter__())
        figures["async"] = Race(checkpointer, perf_counter).run(rounds, runner)
        runner.run(connection.__aexit__(None, None, None))
    return figures


def table(figures: dict[str, Figures]) -> str:
    lines = []
    for mode, guards in figures.items():
        for guarded, taken in guards.items():
            bare = f"{BASELINES[guarded]:<13}{taken['bare_ms']:6.2f}"
            lines.append(f"{mode:<6}{guarded:<16}{taken['ms']:6.2f}  {bare}  {taken['ratio']:.2f}x")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(in_memory()))
