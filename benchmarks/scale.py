"""How the guard's cost grows with a turn's width, a thread's length and a budget's age.

A time is the process's CPU time unless it says otherwise.
"""

import gc
import tracemalloc
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.prebuilt import ToolNode

from benchmarks.agents import MAP, TOOLS, contenders, graph_of, guarded_graph, refund, refunds_in
from benchmarks.turns import script
from fpf_core import SemanticMap
from fpf_core._seam import NO_KEY
from fpf_langgraph import GuardNode, GuardState, Ledger
from fpf_langgraph._ledger import open_ledger
from fpf_langgraph._ledger.records import Account, Commit, Query, Reservation
from fpf_langgraph.testing import ScriptedModel, call

NARROW, WIDE = 12, 48
THREADS = 200
EARLY, LATE = 100, 1_000
CHARGES = 100_000
ROUNDS = 15


def new_thread(steps: int = 25) -> Any:
    return {"configurable": {"thread_id": str(uuid4())}, "recursion_limit": steps}


def parallel_calls(rounds: int = ROUNDS) -> dict[str, float]:
    """For each agent, the time of two wide turns over that of two narrow ones."""
    model = ScriptedModel()

    def seconds(graph: Any, width: int) -> float:
        orders = [f"A{number}" for number in range(width)]
        lookups = [call("get_order", order_id=order) for order in orders]
        refunds = [call("refund", order_id=order, amount=1) for order in orders]
        model.script[:], model.requests[:] = [lookups, refunds, "done"], []
        start = process_time()
        result = graph.invoke({"messages": ["go"]}, new_thread())
        elapsed = process_time() - start
        assert refunds_in(result) == width
        return elapsed

    return {
        name: median(seconds(graph, WIDE) / seconds(graph, NARROW) for _ in range(rounds))
        for name, graph in contenders(model, InMemorySaver()).items()
    }


def forgetful(replies: Iterable[AIMessage]) -> Callable[[GuardState], Any]:
    """A model's node that keeps only the first message, or the history would dwarf all else."""
    remaining = iter(replies)

    def model(state: GuardState) -> Any:
        forgotten = [RemoveMessage(message.id) for message in state["messages"][1:]]
        return {"messages": [*forgotten, next(remaining, AIMessage("done"))]}

    return model


def bytes_stored(turns: int, *, is_guarded: bool) -> int:
    """The size of a SQLite file with a thread's checkpoints and, by default, its ledger."""
    guard = GuardNode(MAP, TOOLS)
    replies = (guard.propose(each["name"], each["args"]) for each in script(turns)[:-1])
    with TemporaryDirectory() as folder, SqliteSaver.from_conn_string(f"{folder}/db") as saver:
        graph = graph_of(forgetful(replies), guard if is_guarded else ToolNode(TOOLS), saver)
        graph.invoke({"messages": ["go"]}, new_thread(3 * turns))
        guard.ledger.close()
        saver.conn.execute("VACUUM")
        pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(saver.conn.execute(pages).fetchone()[0])


def memory_for_each_thread() -> float:
    """The bytes that a process keeps of a finished thread, once its caches are full. On SQLite."""
    model = ScriptedModel()
    with TemporaryDirectory() as folder, SqliteSaver.from_conn_string(f"{folder}/db") as saver:
        guard = GuardNode(MAP, TOOLS)
        graph = guarded_graph(model, guard, saver)

        def held_after_more_threads() -> int:
            for _ in range(THREADS):
                model.script[:], model.requests[:] = script(2), []
                assert refunds_in(graph.invoke({"messages": ["go"]}, new_thread())) == 1
            gc.collect()
            return tracemalloc.get_traced_memory()[0]

        tracemalloc.start()
        before, after = held_after_more_threads(), held_after_more_threads()
        tracemalloc.stop()
        guard.ledger.close()
    return (after - before) / THREADS


def long_conversation() -> dict[str, list[float]]:
    """Milliseconds in the node and in `guard.messages`, early and late in one untrimmed run."""
    guard, model = GuardNode(MAP, TOOLS), ScriptedModel(script(LATE))
    taken: dict[str, list[float]] = {"node": [], "messages": []}

    def timed(name: str, work: Callable[[Any], Any], state: GuardState) -> Any:
        start = process_time()
        result = work(state)
        taken[name].append((process_time() - start) * 1000)
        return result

    def ask(state: GuardState) -> Any:
        timed("messages", guard.messages, state)
        return {"messages": [model.invoke("go")]}

    def act(state: GuardState) -> Any:
        return timed("node", guard.invoke, state)

    result = graph_of(ask, act, None).invoke({"messages": ["go"]}, new_thread(3 * LATE))
    assert refunds_in(result) == LATE // 2
    return {
        name: [median(times[turn - 50 : turn]) for turn in (EARLY, LATE)]
        for name, times in taken.items()
    }


def charge(ledger: Ledger, account: str, charges: int) -> None:
    """Years of use, written as the guard writes it but a thousand to a commit."""
    for _ in range(charges // 1000):
        reservations = [
            Reservation(
                call=uuid4().hex,
                budget_id=account,
                key=NO_KEY,
                amount=Decimal(cents) / 100,
                at=datetime.now(UTC),
                window=None,
                limit=None,
            )
            for cents in range(1000)
        ]
        ledger._commit(
            Commit(thread=uuid4().hex, thread_id="old", read_at=0, reservations=reservations)
        )


def long_used_budget(url: str, charges: int = CHARGES) -> float:
    """A call's wall time under a shared budget with many charges, over one with none."""
    model = ScriptedModel()

    def agent(ledger: Ledger, account: str) -> Any:
        budget = {"moves": "refund", "sum": "args.amount", "max": 10**9, "scope": "shared"}
        declared = {"budgets": {account: budget}, "transitions": {"refund": {"tool": "refund"}}}
        guard = GuardNode(SemanticMap.from_dict({"fpf": 2} | declared), [refund], ledger=ledger)
        return guarded_graph(model, guard, InMemorySaver())

    def seconds(graph: Any) -> float:
        model.script[:] = [call("refund", order_id="A1", amount=1), "done"]
        start = perf_counter()
        result = graph.invoke({"messages": ["go"]}, new_thread())
        elapsed = perf_counter() - start
        assert refunds_in(result) == 1
        return elapsed

    with closing(open_ledger(url)) as ledger:
        charge(ledger, "used", charges)
        (spent,) = ledger._read(Query(thread="", accounts=[Account("used", NO_KEY, None)])).totals
        assert spent > charges
        fresh, used = agent(ledger, "fresh"), agent(ledger, "used")
        return median(seconds(used) / seconds(fresh) for _ in range(3 * ROUNDS))
