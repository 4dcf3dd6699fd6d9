"""Measures the guard's time, round trips, storage and memory, for docs/performance.md."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import airline, engine, load, loading, scale, trips, turns
from tests.postgres import PostgresMissing, PostgresServer


@click.command(help=__doc__)
@click.option(
    "--airline-runs",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Transcripts of tau-bench's airline tasks.",
)
def main(airline_runs: Path | None) -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("langgraph", "langchain"))
    print(f"Python {platform.python_version()}, {versions}, {os.cpu_count()} cores")
    show("One turn in memory, in ms of CPU", turns.table(turns.in_memory()))
    show_scale()
    show(loading.table(loading.measure()))
    try:
        show_postgres()
    except PostgresMissing as error:
        show(f"Not measured: {error}")
    try:
        show(engine.table(engine.measure()))
        show(airline.table(airline.measure(airline_runs)))
    except engine.Unavailable as error:
        show(f"Not measured: {error}")


def show(*lines: str) -> None:
    print("", *lines, sep="\n", flush=True)


def show_ratios(title: str, ratios: dict[str, float]) -> None:
    show(title, *(f"{name:<18}{ratio:5.2f}x" for name, ratio in ratios.items()))


def show_scale() -> None:
    show_ratios(f"{scale.WIDE} parallel calls against {scale.NARROW}", scale.parallel_calls())
    show(f"Bytes stored on SQLite by turn {scale.EARLY} and turn {scale.LATE:,}, history trimmed")
    for name, is_guarded in {"ToolNode": False, "GuardNode": True}.items():
        early, late = (
            scale.bytes_stored(n, is_guarded=is_guarded) for n in (scale.EARLY, scale.LATE)
        )
        print(f"{name:<18}{early:10,}{late:12,}{late / early:6.1f}x")
    show(f"Memory kept for each finished thread: {scale.memory_for_each_thread():.0f} bytes")
    show(f"Turn {scale.EARLY} and turn {scale.LATE:,}, in ms of CPU")
    for name, (early, late) in scale.long_conversation().items():
        print(f"{name:<18}{early:5.2f}{late:7.2f}")
    with TemporaryDirectory() as folder:
        show_budget("SQLite", f"sqlite:///{folder}/ledger.db")


def show_postgres() -> None:
    with PostgresServer() as server:
        show(trips.table(server.new_database()))
        show(load.table(server))
        show_budget("Postgres", server.new_database())
        figures = turns.on_postgres(server.new_database())
        show("One turn on Postgres, in ms of wall time", turns.table(figures))


def show_budget(name: str, url: str) -> None:
    title = f"A call under a shared budget with {scale.CHARGES:,} charges, against none"
    show_ratios(title, {name: scale.long_used_budget(url)})


if __name__ == "__main__":
    main()
