"""Time and tokens for each decision, side by side with fpf-thinking-map.

Run `python -m benchmarks.engine` on Python 3.12 or later, with fpf-thinking-map and tiktoken
installed. Both engines get the same five decisions and the same two calls, on states built
beforehand. A time is process CPU time, and the least of many rounds taken in turn.
"""

import gc
import json
import platform
import sys
from collections.abc import Callable
from importlib import import_module
from statistics import mean
from time import process_time_ns
from types import ModuleType
from typing import Any

import fpf_core
from benchmarks.decisions import DECISIONS, build_engine

PEER = "fpf_thinking_map"
FILLER = 10_000
ROUNDS = 200
PASSES = 20  # over the five decisions, in each round


class Unavailable(Exception):
    """Something that the benchmark needs is not on this machine."""


class Contender:
    """One engine with one map."""

    def __init__(self, package: ModuleType, filler: int = 0) -> None:
        self._package, self._engine = package, build_engine(package, filler)

    def decisions(self, passes: int = 1) -> list[tuple[Any, str]]:
        """A fresh state and a move for each decision, as an attempt changes its state."""
        return [
            (decision.active_state(self._package, self._engine), decision.move)
            for decision in DECISIONS * passes
        ]

    def outcomes(self) -> list[str]:
        attempt = self._engine.attempt_transition
        return [attempt(state, move).kind.name for state, move in self.decisions()]

    def microseconds(self, name_the_move: bool) -> float:
        decisions, attempt = self.decisions(PASSES), self._engine.attempt_transition
        gc.disable()  # a collection would charge one engine for another's map
        start = process_time_ns()
        for state, move in decisions:
            state.slice(move if name_the_move else None)
            attempt(state, move)
        elapsed = process_time_ns() - start
        gc.enable()
        return elapsed / len(decisions) / 1000

    def tokens(self, count: Callable[[str], int], name_the_move: bool) -> float:
        slices = [state.slice(move if name_the_move else None) for state, move in self.decisions()]
        return mean(count(json.dumps(view, separators=(",", ":"))) for view in slices)


def _peer() -> ModuleType:
    try:
        return import_module(PEER)
    except ImportError:
        raise Unavailable("the comparison needs fpf-thinking-map, on Python 3.12+") from None


def _token_counter() -> Callable[[str], int] | None:
    """None without tiktoken, or without the table that it downloads."""
    try:
        encoding = import_module("tiktoken").get_encoding("o200k_base")
    except (ImportError, OSError):
        return None
    return lambda text: len(encoding.encode(text))


def measure(rounds: int = ROUNDS) -> dict[str, Any]:
    """Raises `Unavailable` without the peer."""
    peer = Contender(_peer())
    count = _token_counter()
    small, large = Contender(fpf_core), Contender(fpf_core, FILLER)

    expected = [decision.expected for decision in DECISIONS]
    for contender in (peer, small, large):
        outcomes = contender.outcomes()
        if outcomes != expected:
            raise AssertionError(f"expected {expected}, and an engine decided {outcomes}")

    runs = {
        "peer": (peer, True),
        "named": (small, True),
        "named_large": (large, True),
        "whole": (small, False),
        "whole_large": (large, False),
    }
    times = [
        {name: c.microseconds(named) for name, (c, named) in runs.items()} for _ in range(rounds)
    ]
    best = {name: min(taken[name] for taken in times) for name in runs}
    return {
        "python": platform.python_version(),
        "microseconds": best,
        "speedup": best["peer"] / best["named"],
        "large_over_small": best["named_large"] / best["named"],
        "tokens": count
        and {
            name: runs[name][0].tokens(count, runs[name][1]) for name in ("peer", "named", "whole")
        },
    }


def table(figures: dict[str, Any]) -> str:
    times = figures["microseconds"]
    tokens = {name: f"{figures['tokens'][name]:.0f}" for name in figures["tokens"] or ()}
    rows = [
        ("", "µs", "speed-up", f"{FILLER:,} more moves", "slice tokens"),
        ("fpf-thinking-map", f"{times['peer']:.1f}", "1.0x", "", tokens.get("peer", "-")),
    ]
    for name, title in (("named", "fpf_core, move named"), ("whole", "fpf_core, every move")):
        speedup, growth = times["peer"] / times[name], times[f"{name}_large"] / times[name]
        cells = f"{times[name]:.1f}", f"{speedup:.1f}x", f"{growth:.2f}x", tokens.get(name, "-")
        rows.append((title, *cells))
    lines = ["{:<22}{:>7}{:>10}{:>19}{:>14}".format(*row) for row in rows]
    if not tokens:
        lines.append("Tokens need tiktoken and o200k_base; offline, set TIKTOKEN_CACHE_DIR.")
    return "\n".join([f"slice + attempt_transition, Python {figures['python']}", *lines])


if __name__ == "__main__":
    try:
        print(table(measure()))
    except Unavailable as error:
        sys.exit(f"Not measured: {error}")
