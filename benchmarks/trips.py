"""What a call asks of its ledger and of the plugin.

These are counts, so they are the same on any machine. Each is taken on a thread that has been used
before. A *run* has the one call; a *further* call is one more turn in such a run.
"""

import sys
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch
from uuid import uuid4

from langgraph.checkpoint.memory import InMemorySaver

import fpf_langgraph
from benchmarks.agents import contenders
from fpf_core import SemanticMap
from fpf_langgraph import Ledger, PostgresLedger, pending
from fpf_langgraph.testing import ScriptedModel, call
from tests.postgres import Relay

_SHARED = {"moves": "refund", "sum": "args.amount", "max": 10**9, "scope": "shared"}
_MAP = {
    "fpf": 2,
    "evidence": {"order": {"sources": {"tool": "get_order", "key": "args.order_id"}}},
    "transitions": {"refund": {"tool": "refund", "approval": [{"when": "args.amount > 50"}]}},
}
_READ, _MOVE = {"name": "get_order"}, {"name": "refund", "amount": 20}
CALLS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "a read": (_READ, _MAP),
    "a move": (_MOVE, _MAP),
    "a move with a shared budget": (_MOVE, _MAP | {"budgets": {"refunds": _SHARED}}),
    "ask, approve and run": (_MOVE | {"amount": 70}, _MAP),
}


def player(agent: str, kind: str, ledger: Ledger | None = None) -> Callable[[int], None]:
    """A function that makes so many calls of this kind in one run, on one thread."""
    (args, declared), model = CALLS[kind], ScriptedModel()
    options = {"ledger": ledger} if ledger else {}
    graph = contenders(model, InMemorySaver(), SemanticMap.from_dict(declared), **options)[agent]
    config = {"configurable": {"thread_id": uuid4().hex}}
    name, args = args["name"], {key: value for key, value in args.items() if key != "name"}

    def play(calls: int) -> None:
        model.script[:] = [*(call(name, order_id=uuid4().hex, **args) for _ in range(calls)), "ok"]
        result = graph.invoke({"messages": ["go"]}, config)
        while "__interrupt__" in result:
            result = graph.invoke(pending(result)[0].approve(), config)
        assert result["messages"][-2].status == "success"

    play(1)
    return play


def measure(url: str, agent: str) -> dict[str, dict[str, tuple[int, int]]]:
    """For each kind of call: transactions and round trips, of a run and of a further call."""
    figures = {}
    # Leases are renewed by the clock and not for a call, so here they are too long to need it.
    with Relay(url) as relay, closing(PostgresLedger(relay.url, lease_seconds=3600)) as ledger:
        for kind in CALLS:
            play, counts = player(agent, kind, ledger), []
            for calls in (1, 2):
                relay.round_trips = 0
                with (
                    patch.object(ledger, "_read", wraps=ledger._read) as reads,
                    patch.object(ledger, "_commit", wraps=ledger._commit) as commits,
                    patch.object(ledger, "_release", wraps=ledger._release) as releases,
                ):
                    play(calls)
                used = reads.call_count + commits.call_count + releases.call_count
                counts.append((used, relay.round_trips))
            by_measure = zip(("transactions", "round trips"), *counts, strict=True)
            figures[kind] = {name: (one, two - one) for name, one, two in by_measure}
    return figures


def files_passed(agent: str) -> list[str]:
    """The plugin's files with a function that is called in a run with one plain move."""
    play, called, root = player(agent, "a move"), set(), Path(fpf_langgraph.__file__).parent

    def watch(note: Any) -> None:
        sys.setprofile(note)
        threading.setprofile(note)

    watch(lambda frame, event, _: event == "call" and called.add(frame.f_code.co_filename))
    play(1)
    watch(None)
    own = (Path(name).relative_to(root) for name in called if Path(name).is_relative_to(root))
    return sorted(str(path) for path in own if path.parts[0] != "testing")
