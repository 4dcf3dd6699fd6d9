"""What the guard adds to an agent's turn: `python -m benchmarks.turns`.

The model is scripted and the tools do nothing, so the guard's share is as large as it can be.
A time is the process's CPU time. The contenders take turns for many rounds, and a ratio is the
median of each round's ratio, which a machine whose speed drifts disturbs least.
"""

import asyncio
import json
from pathlib import Path
from statistics import median
from time import process_time
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from fpf_langgraph import GuardMiddleware, GuardNode, GuardState
from fpf_langgraph.testing import ScriptedModel, call

MAP = Path(__file__).with_suffix(".yaml")
BASELINES = {"GuardNode": "ToolNode", "GuardMiddleware": "create_agent"}
TURNS = 10
ROUNDS = 150
LONG_RUN = 1000


@tool
def get_order(order_id: str) -> dict[str, Any]:
    """Look up an order."""
    return {"order_id": order_id, "total": 80, "status": "delivered"}


@tool
def refund(order_id: str, amount: int) -> str:
    """Refund an order."""
    return "refunded"


TOOLS = [get_order, refund]


def script(turns: int) -> list[Any]:
    calls = [
        each
        for order in range(turns // 2)
        for each in (
            call("get_order", order_id=f"A{order}"),
            call("refund", order_id=f"A{order}", amount=20),
        )
    ]
    return [*calls, "done"]


def graph_of(model_node: Any, tools_node: Any, checkpointer: Any) -> Any:
    builder = StateGraph(MessagesState)
    builder.add_node("model", model_node).add_node("tools", tools_node)
    builder.add_edge(START, "model").add_edge("tools", "model")
    return builder.add_conditional_edges("model", tools_condition).compile(checkpointer)


def contenders(model: ScriptedModel) -> dict[str, Any]:
    guard = GuardNode(MAP, TOOLS)

    def unguided(state: MessagesState) -> Any:
        return {"messages": [model.invoke(state["messages"])]}

    def guided(state: GuardState) -> Any:
        return {"messages": [model.invoke(guard.messages(state))]}

    return {
        "ToolNode": graph_of(unguided, ToolNode(TOOLS), InMemorySaver()),
        "GuardNode": graph_of(guided, guard, InMemorySaver()),
        "create_agent": create_agent(model, TOOLS, checkpointer=InMemorySaver()),
        "GuardMiddleware": create_agent(
            model, TOOLS, middleware=[GuardMiddleware(MAP)], checkpointer=InMemorySaver()
        ),
    }


def milliseconds_a_turn(graph: Any, model: ScriptedModel, is_async: bool) -> float:
    model.script[:], model.requests[:] = script(TURNS), []
    thread_id = str(uuid4())
    run = {"messages": [HumanMessage("go")]}, {"configurable": {"thread_id": thread_id}}
    start = process_time()
    result = asyncio.run(graph.ainvoke(*run)) if is_async else graph.invoke(*run)
    elapsed = process_time() - start
    graph.checkpointer.delete_thread(thread_id)
    assert [message.text for message in result["messages"]].count("refunded") == TURNS // 2
    return elapsed / TURNS * 1000


def overhead(is_async: bool, rounds: int = ROUNDS) -> dict[str, dict[str, float]]:
    graphs = contenders(model := ScriptedModel())
    times = [
        {name: milliseconds_a_turn(graph, model, is_async) for name, graph in graphs.items()}
        for _ in range(rounds)
    ]
    return {
        guarded: {
            "ms": median(taken[guarded] for taken in times),
            "bare_ms": median(taken[bare] for taken in times),
            "ratio": median(taken[guarded] / taken[bare] for taken in times),
        }
        for guarded, bare in BASELINES.items()
    }


def growth(rounds: int = ROUNDS) -> dict[str, list[float]]:
    """The guard's own time, and its state's size, early and late in one untrimmed conversation.

    The two states are timed in turn, because a long run outlasts a steady machine.
    """
    guard, model = GuardNode(MAP, TOOLS), ScriptedModel(script(LONG_RUN))
    states: list[GuardState] = []
    taken: dict[str, list[list[float]]] = {"node_ms": [[], []], "messages_ms": [[], []]}

    def keep(state: GuardState) -> Any:
        if len(state["messages"]) in (2 * LONG_RUN // 10, 2 * LONG_RUN):
            states.append(state)
        return guard.invoke(state)

    def time_it(state: GuardState, config: RunnableConfig) -> None:
        for name, work in (("node_ms", guard.invoke), ("messages_ms", guard.messages)):
            start = process_time()
            work(state)
            taken[name][config["configurable"]["which"]].append((process_time() - start) * 1000)

    run = graph_of(lambda _: {"messages": [model.invoke("go")]}, keep, None)
    run.invoke({"messages": ["go"]}, {"recursion_limit": 3 * LONG_RUN})
    timer = StateGraph(GuardState).add_node(time_it).add_edge(START, "time_it").compile()
    for _ in range(rounds):
        for which, state in enumerate(states):
            restored = guard.update(state, guard.active_state(state))
            timer.invoke(state | restored, {"configurable": {"which": which}})
    sizes = [len(json.dumps(state["fpf"])) for state in states]
    return {name: list(map(median, both)) for name, both in taken.items()} | {"state_bytes": sizes}


def measure() -> dict[str, Any]:
    return {"sync": overhead(is_async=False), "async": overhead(is_async=True), "growth": growth()}


def table(figures: dict[str, Any]) -> str:
    lines = [f"One turn, in ms of CPU, over a run of {TURNS} turns"]
    for mode in ("sync", "async"):
        for guarded, taken in figures[mode].items():
            bare = f"{BASELINES[guarded]:<13}{taken['bare_ms']:6.2f}"
            lines.append(f"{mode:<6}{guarded:<16}{taken['ms']:6.2f}  {bare}  {taken['ratio']:.2f}x")
    lines.append(f"\nTurn {LONG_RUN // 10} against turn {LONG_RUN:,}")
    for name, (early, late) in figures["growth"].items():
        lines.append(f"{name:<14}{early:9.2f}{late:9.2f}  {late / early:.2f}x")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(measure()))
