"""The agents of the `halfway-` fixtures, each written by the release that it is named for.

    PYTHONPATH=RELEASE python tests/production/stored_halfway.py FILE.sql

Each thread has paused in a turn of two calls, one of which pays 100. In "question" the other is at
its tool's own `interrupt()`, and in "budget" it waits for a yes. The 100 is paid, unless a node has
asked first. Each thread is stored twice: with a ledger in the same file, and with none.
"""

import json
import sqlite3
import sys
from contextlib import closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import interrupt

from fpf_core import SemanticMap
from fpf_langgraph import GuardMiddleware, GuardNode, SqliteLedger
from fpf_langgraph.testing import ScriptedModel, call

RULES = {
    "fpf": 1,
    "free_tools": ["choose"],
    "budgets": {"spend": {"moves": ["pay"], "sum": "args.amount", "max": 1000, "over": "deny"}},
    "transitions": {"pay": {"tool": "pay", "requires_human_authorization": "args.amount > 500"}},
}
TURNS = {
    "question": [call("choose"), call("pay", amount=100)],
    "budget": [call("pay", amount=100), call("pay", amount=600)],
}
THREADS = [*product(TURNS, ("node", "middleware"), ("ledger", "none"))]


def halfway_agent(thread, connection, ledger, ran):
    def pay(amount: int):
        """Pay."""
        ran.append(amount)
        return "paid"

    def choose():
        """Ask which card."""
        ran.append(interrupt("Which card?"))
        return "chosen"

    def reply(messages):
        *_, last = (each for each in messages if not each.text.startswith("Tool guard status"))
        if last.type != "human":
            return "done"
        text = last.text
        return TURNS[text] if text in TURNS else call("pay", amount=int(text))

    with TemporaryDirectory() as scratch:
        Path(scratch, "map.yaml").write_text(json.dumps(RULES))
        rules = SemanticMap.load(Path(scratch, "map.yaml"))
    options = {"ledger": ledger} if "ledger" in thread else {}
    model, saver = ScriptedModel(reply), SqliteSaver(connection)
    if "middleware" in thread:
        guard = GuardMiddleware(rules, **options)
        return create_agent(model, [pay, choose], middleware=[guard], checkpointer=saver)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", GuardNode(rules, [pay, choose], **options))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition)
    return builder.add_edge("tools", "model").compile(saver)


def config_of(thread):
    return {"configurable": {"thread_id": " ".join(thread)}}


def write(fixture):
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "threads.db")
        connection = sqlite3.connect(path, check_same_thread=False)
        with closing(connection), closing(SqliteLedger(path)) as ledger:
            for thread in THREADS:
                agent = halfway_agent(thread, connection, ledger, [])
                agent.invoke({"messages": [thread[0]]}, config_of(thread), durability="exit")
            fixture.write_text("\n".join(connection.iterdump()) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
