"""Measures everything in docs/performance.md but the stress run, and redraws its chart."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

from benchmarks import airline, chart, engine, loading, turns

CHART = Path(__file__).resolve().parents[1] / "docs" / "performance.svg"
BENCHMARKS = {"engine": engine, "airline": airline, "turns": turns, "loading": loading}


def main() -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("langgraph", "langchain"))
    print(f"Python {platform.python_version()}, {versions}, {os.cpu_count()} cores")
    figures = {}
    for name, benchmark in BENCHMARKS.items():
        try:
            figures[name] = benchmark.measure()
            print(f"\n{benchmark.table(figures[name])}", flush=True)
        except engine.Unavailable as error:
            print(f"\nNot measured ({name}): {error}")
    if len(figures) == len(BENCHMARKS):
        chart.draw(figures, CHART)


main()
