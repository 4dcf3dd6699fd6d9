"""The agent whose threads are the `-v2` fixtures: `python -m tests.plugin.stored_refunds FOLDER`.

In each thread one refund has run on two votes, and a second has ben's vote and waits for another.
The thread called "node" has its ledger in the same file. That of "middleware" was in memory.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver

from fpf_langgraph import AuditLog, SqliteLedger
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent

MAP = Path(__file__).parents[1] / "fixtures" / "thread-v2.map.yaml"
CARD = "4000056655665556"


def person(name):
    return {"id": name, "roles": ["finance"]}


def refund_of(charge, amount=100):
    return call("refund", id=charge, card=CARD, amount=amount)


def refunds_agent(kind, connection, **options):
    @tool
    def get_charge(id: str):
        """Look up a charge."""
        return {"card": CARD, "terms": "long " * 500 if id == "b" else ""}

    @tool
    def refund(id: str, card: str, amount: int):
        """Refund a charge."""
        agent.ran.append((id, card, amount))
        return "refunded"

    @tool
    def close():
        """Close the account."""

    config = {"configurable": {"thread_id": kind}}
    agent = Agent(kind, is_async=False, checkpointer=SqliteSaver(connection), config=config)
    people = {"actor": "ada", "approver": lambda runtime: runtime.context}
    return agent.build(MAP.read_text(), [get_charge, refund, close], **people, **options)


def play(agent):
    lookups = [call("get_charge", id=charge) for charge in "abc"]
    agent.say(lookups, refund_of("a"), refund_of("b"), durability="exit")
    for name in ("ben", "cy", "ben"):
        agent.invoke(agent.ask.approve(), context=person(name), durability="exit")


def write(folder):
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "thread.db")
        connection = sqlite3.connect(path, check_same_thread=False)
        with closing(connection), closing(SqliteLedger(path)) as ledger:
            log = AuditLog(folder / "audit-v1-tiers.jsonl")
            play(refunds_agent("node", connection, ledger=ledger, on_decision=log))
            play(refunds_agent("middleware", connection))
            ledger.stop("close", reason="an audit", by="cy")
            (folder / "thread-v2.sql").write_text("\n".join(connection.iterdump()) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
