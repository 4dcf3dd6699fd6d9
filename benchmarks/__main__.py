"""Measures the guard's time, round trips, storage and memory, for docs/performance.md.

With no PART, every part runs. Each figure that has a target stands beside it.
"""

import os
import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import click

from benchmarks import airline, engine, load, loading, scale, trips, turns
from benchmarks.agents import BASELINES
from tests.postgres import PostgresMissing, PostgresServer

# The most that each should be.
IN_MEMORY = {
    "GuardNode": {"sync": 1.3, "async": 1.3},
    "GuardMiddleware": {"sync": 1.4, "async": 1.5},
}
ON_POSTGRES, UNDER_LOAD, GROWTH = 1.5, 3.0, 10.0
TRANSACTIONS = {"a read": 1, "a move": 2, "ask, approve and run": 3}
ROUND_TRIPS = {
    "a read": 2,
    "a move": 4,
    "a move with a shared budget": 4,
    "ask, approve and run": 10,
}
FILES = 20


@dataclass
class Bench:
    """The options, and the databases that the parts share. Postgres starts at first use."""

    is_quick: bool
    airline_runs: Path | None
    cleanup: ExitStack

    def some(self, usual: int) -> int:
        """So many rounds or threads, or a tenth in a quick run."""
        return max(usual // 10, 1) if self.is_quick else usual

    def sqlite(self) -> str:
        return f"sqlite:///{self.cleanup.enter_context(TemporaryDirectory())}/ledger.db"

    def postgres(self) -> str:
        return str(self._server.new_database())

    @cached_property
    def _server(self) -> PostgresServer:
        server: PostgresServer = self.cleanup.enter_context(PostgresServer())
        return server


def row(name: str, figure: float, target: float | None = None, note: str = "") -> str:
    """A ratio is a float, and a count an int."""

    def shown(number: float) -> str:
        return f"{number:,}" if isinstance(number, int) else f"{number:.2f}x"

    verdict = ""
    if target is not None:
        verdict = f"target {shown(target):<7}{'met' if figure <= target else 'MISSED'}"
    return f"  {name:<46}{shown(figure):>7}  {verdict:<22}{note}".rstrip()


def turn_rows(
    figures: dict[str, turns.Figures], target: Callable[[str, str], float]
) -> Iterator[str]:
    for mode, guards in figures.items():
        for agent, taken in guards.items():
            times = f"{taken['ms']:.2f} ms against {taken['bare_ms']:.2f}"
            yield row(f"{agent}, {mode}", taken["ratio"], target(agent, mode), times)


def time_in_memory(bench: Bench) -> Iterator[str]:
    yield "A turn in memory, against no guard, in CPU time"
    figures = turns.in_memory(bench.some(turns.ROUNDS))
    yield from turn_rows(figures, lambda agent, mode: IN_MEMORY[agent][mode])


def time_on_postgres(bench: Bench) -> Iterator[str]:
    yield "A turn on the Postgres checkpointer and ledger, against no guard, in wall time"
    figures = turns.on_postgres(bench.postgres(), bench.some(turns.ROUNDS // 3))
    yield from turn_rows(figures, lambda agent, mode: ON_POSTGRES)


def counts(bench: Bench) -> Iterator[str]:
    yield "Plugin files that a plain move passes through"
    yield from (row(agent, len(trips.files_passed(agent)), FILES) for agent in BASELINES)
    url = bench.postgres()
    figures = {agent: trips.measure(url, agent) for agent in BASELINES}
    for title, targets in {"transactions": TRANSACTIONS, "round trips": ROUND_TRIPS}.items():
        yield f"\nLedger {title}, of a run with one call"
        for agent, kinds in figures.items():
            for kind, counted in kinds.items():
                run, further = counted[title]
                note = f"{further} for each further call"
                yield row(f"{agent}, {kind}", run, targets.get(kind), note)


def under_load(bench: Bench) -> Iterator[str]:
    yield f"CPU with {load.CONCURRENT} threads at once, against no guard"
    for name, database in {"SQLite": bench.sqlite, "Postgres": bench.postgres}.items():
        for agent, ratio in load.cpu_against_no_guard(database(), bench.some(load.ROUNDS)).items():
            yield row(f"{agent}, {name}", ratio, UNDER_LOAD)
    threads = bench.some(load.BURST)
    yield f"\n{threads:,} threads at once, {load.LATENCY_SECONDS * 1000:.0f} ms from Postgres"
    endings, seconds = load.burst(bench.postgres(), threads)
    note = f"{', '.join(f'{count:,} {name}' for name, count in endings.items())}; {seconds:.0f} s"
    faults = endings.total() - endings["refunded"]
    yield row("refused, failed or unknown", faults, 0 if threads == load.BURST else None, note)


def growth(bench: Bench) -> Iterator[str]:
    yield f"Bytes on SQLite by turn {scale.LATE:,} against turn {scale.EARLY}, history trimmed"
    for name, target in {"ToolNode": None, "GuardNode": GROWTH}.items():
        early, late = (
            scale.bytes_stored(n, is_guarded=name == "GuardNode") for n in (scale.EARLY, scale.LATE)
        )
        yield row(name, late / early, target, f"{late:,} against {early:,}")
    yield "\nMemory kept for each finished thread"
    yield row("bytes", round(scale.memory_for_each_thread())) + "  target flat"


def scaling(bench: Bench) -> Iterator[str]:
    yield f"{scale.WIDE} parallel calls against {scale.NARROW}"
    ratios = scale.parallel_calls(bench.some(scale.ROUNDS))
    yield from (row(name, ratio) for name, ratio in ratios.items())
    yield f"\nTurn {scale.LATE:,} against turn {scale.EARLY}, history untrimmed"
    for name, (early, late) in scale.long_conversation().items():
        yield row(name, late / early, note=f"{late:.2f} ms against {early:.2f}")
    charges = bench.some(scale.CHARGES)
    yield f"\nA call under a shared budget with {charges:,} charges, against one with none"
    for name, database in {"SQLite": bench.sqlite, "Postgres": bench.postgres}.items():
        yield row(name, scale.long_used_budget(database(), charges))


def map_loading(bench: Bench) -> Iterator[str]:
    yield loading.table(loading.measure())


def peer(bench: Bench) -> Iterator[str]:
    yield engine.table(engine.measure(bench.some(engine.ROUNDS)))


def tokens(bench: Bench) -> Iterator[str]:
    yield airline.table(airline.measure(bench.airline_runs))


PARTS = {
    "memory": time_in_memory,
    "postgres": time_on_postgres,
    "trips": counts,
    "load": under_load,
    "growth": growth,
    "scale": scaling,
    "loading": map_loading,
    "engine": peer,
    "airline": tokens,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--quick", is_flag=True, help="Take a tenth of the rounds. The times are rough.")
@click.option(
    "--airline-runs",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Transcripts of tau-bench's airline tasks.",
)
def main(parts: tuple[str, ...], quick: bool, airline_runs: Path | None) -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("langgraph", "langchain"))
    click.echo(f"Python {platform.python_version()}, {versions}, {os.cpu_count()} cores")
    began = perf_counter()
    with ExitStack() as cleanup:
        bench = Bench(quick, airline_runs, cleanup)
        for name in parts or PARTS:
            click.echo()
            try:
                for line in PARTS[name](bench):
                    click.echo(line)
            except (PostgresMissing, engine.Unavailable) as error:
                click.echo(f"Not measured ({name}): {error}")
    click.echo(f"\nThat took {perf_counter() - began:.0f} s.")


if __name__ == "__main__":
    main()
