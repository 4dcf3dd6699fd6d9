"""The agent of the `asking-` fixtures, each written by the release that it is named for.

    PYTHONPATH=RELEASE python tests/production/stored_threads.py FILE.sql [batch]

It has no ledger of its own, and its model has proposed two calls that each need a yes. With `batch`
the guard has `batch_asks=True` and both wait. Without, the first has been approved, and has run.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver

from fpf_core import SemanticMap
from fpf_langgraph import GuardMiddleware, pending
from fpf_langgraph.testing import ScriptedModel, call

CONFIG = {"configurable": {"thread_id": "t"}}
NAMES = "close", "refund"


def closing_agent(connection, ran, **options):
    def named(name):
        return tool(name, description=name)(lambda: ran.append(name) or f"{name} done")

    moves = {name: {"tool": name, "requires_human_authorization": True} for name in NAMES}
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "map.yaml")
        path.write_text(json.dumps({"fpf": 1, "transitions": moves}))
        guard = GuardMiddleware(SemanticMap.load(path), **options)
    both = [call(name) for name in NAMES]
    model = ScriptedModel(lambda messages: both if messages[-1].type == "human" else "done")
    tools = [*map(named, NAMES)]
    return create_agent(model, tools, middleware=[guard], checkpointer=SqliteSaver(connection))


def write(fixture, is_batched):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        agent = closing_agent(connection, [], **{"batch_asks": True} if is_batched else {})
        asks = pending(agent.invoke({"messages": ["go"]}, CONFIG, durability="exit"))
        if not is_batched:
            (first,) = (ask for ask in asks if ask.actions[0]["name"] == NAMES[0])
            agent.invoke(first.approve(), CONFIG, durability="exit")
        fixture.write_text("\n".join(connection.iterdump()) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]), "batch" in sys.argv[2:])
