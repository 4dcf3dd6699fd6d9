"""Work that every release can do, on maps that use only the first release's keys.

Run as a program, this reads a workload's name from each line, and prints one round's time in µs.
"""

import gc
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time_ns

from langgraph.checkpoint.memory import InMemorySaver

import fpf_core
from benchmarks.agents import BASELINES, MAP
from benchmarks.engine import Contender
from benchmarks.loading import seconds_to_load
from benchmarks.turns import Race
from fpf_core import ActiveState, OutcomeKind, SemanticMap, ThinkingMapTraversal

CALLS = 50  # in each round
ORDER = {"order_id": "A1", "total": 80, "status": "delivered"}
LOOKUP = {"order_id": "A1"}

Workload = Callable[[], float]


class ToolCalls:
    """The engine's part in a turn, on the turn benchmark's map."""

    def __init__(self) -> None:
        self._engine = ThinkingMapTraversal(SemanticMap.load(MAP))

    def judging(self, expected: OutcomeKind, **args: object) -> float:
        judge, state = self._engine.judge, self._state()
        assert judge(state, "refund", args).kind is expected
        return _microseconds(partial(judge, state, "refund", args) for _ in range(CALLS))

    def recording(self, tool: str, args: dict[str, object], result: object) -> float:
        record = self._engine.record
        return _microseconds(
            partial(record, self._state(), tool, args, result) for _ in range(CALLS)
        )

    def _state(self) -> ActiveState:
        state = self._engine.build_active_state()
        self._engine.record(state, "get_order", LOOKUP, ORDER)
        return state


def _microseconds(calls: Iterable[Callable[[], object]]) -> float:
    prepared = list(calls)
    gc.disable()
    start = process_time_ns()
    for call in prepared:
        call()
    elapsed = process_time_ns() - start
    gc.enable()
    return elapsed / len(prepared) / 1000


def _loading() -> float:
    with TemporaryDirectory() as folder:
        return seconds_to_load(Path(folder, "map.yaml"), 30) * 1e6


def workloads() -> dict[str, Workload]:
    decisions, calls, race = Contender(fpf_core), ToolCalls(), Race(InMemorySaver())
    refund = LOOKUP | {"amount": 20}
    return {
        "slice and attempt, move named": partial(decisions.microseconds, name_the_move=True),
        "slice and attempt, every move": partial(decisions.microseconds, name_the_move=False),
        "judge a legal call": partial(calls.judging, OutcomeKind.CONTINUE, **refund),
        "judge a call that lacks evidence": partial(
            calls.judging, OutcomeKind.COLLECT_EVIDENCE, order_id="B2", amount=20
        ),
        "judge a call that fails a check": partial(
            calls.judging, OutcomeKind.ABSTAIN, order_id="A1", amount=90
        ),
        "record a lookup": partial(calls.recording, "get_order", LOOKUP, ORDER),
        "record a move": partial(calls.recording, "refund", refund, "refunded"),
        "load 30 transitions": _loading,
        **{f"a turn of {name}": lambda n=name: race.ms_a_turn(n) * 1000 for name in BASELINES},
    }


if __name__ == "__main__":
    known = workloads()
    print(*known, sep="\t", flush=True)
    for line in sys.stdin:
        print(known[line.strip()](), flush=True)
