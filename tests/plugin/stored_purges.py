"""The agent of the `paused-` fixtures, each written by the release that it is named for.

    PYTHONPATH=RELEASE python tests/plugin/stored_purges.py FILE.sql

Its map is of format 1, which read an omitted argument as null. In each thread a purge that omits
one waits for a yes. Where the release has tiers, it has one of the two that it needs.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from pydantic import BaseModel

from fpf_core import SemanticMap, TransitionPrimitive
from fpf_langgraph import GuardMiddleware, SqliteLedger, pending
from fpf_langgraph.testing import ScriptedModel, call

CONFIG = {"configurable": {"thread_id": "t"}}


class Range(BaseModel):
    before: str
    after: str | None = None


def purging_agent(connection, ledger, ran, *, votes):
    def purge(table: str, dates: Range, where: str | None = None):
        """Delete old rows."""
        ran.append((table, where))
        return "purged"

    move = {"tool": "purge", "checks": {"whole": 'args.where == null || args.where != ""'}}
    move |= {"approval": {"count": 2}} if votes == 2 else {"requires_human_authorization": True}
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "map.yaml")
        path.write_text(json.dumps({"fpf": 1, "transitions": {"purge": move}}))
        rules = SemanticMap.load(path)
    guard = GuardMiddleware(rules, ledger=ledger, actor="ada", approver=lambda run: run.context)
    asked = call("purge", table="logs", dates={"before": "2020"})
    model = ScriptedModel(lambda messages: asked if messages[-1].type == "human" else "done")
    return create_agent(model, [purge], middleware=[guard], checkpointer=SqliteSaver(connection))


def write(fixture):
    votes = 2 if "approval" in TransitionPrimitive.__annotations__ else 1
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "thread.db")
        connection = sqlite3.connect(path, check_same_thread=False)
        with closing(connection), closing(SqliteLedger(path)) as ledger:
            agent = purging_agent(connection, ledger, [], votes=votes)
            (ask,) = pending(agent.invoke({"messages": ["go"]}, CONFIG, durability="exit"))
            if votes == 2:
                agent.invoke(ask.approve(), CONFIG, context="ben", durability="exit")
            fixture.write_text("\n".join(connection.iterdump()) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
