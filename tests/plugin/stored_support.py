"""The agent whose threads are `thread-v3.sql`: `python -m tests.plugin.stored_support FILE.sql`.

Its ledger is the default one, so it is in the same file. `THREADS` has what each was left at.
"""

import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver

from fpf_langgraph.testing import call
from tests.plugin.harness import Agent

MAP = Path(__file__).parents[1] / "fixtures" / "thread-v3.map.yaml"
CARD = "4000056655665556"
AT_EXIT = {"durability": "exit"}  # which saves the fewest checkpoints


def refund_of(charge, amount=100):
    return call("refund", id=charge, card=CARD, amount=amount)


def support_agent(thread_id, connection):
    def named(name):
        def run(id: str = "", card: str = "", amount: int = 0):
            agent.ran.append((name, *filter(None, (id, card, amount))))
            if name == "mail":
                raise TimeoutError
            return {"card": CARD} if name == "get_charge" else f"{name} done"

        return tool(name, description=name)(run)

    kind, _ = THREADS.get(thread_id, ("node", None))
    config = {"configurable": {"thread_id": thread_id}}
    agent = Agent(kind, is_async=False, checkpointer=SqliteSaver(connection), config=config)
    tools = map(named, ["get_charge", "refund", "mail", "swap", "note", "close", "credit"])
    people = {"actor": lambda run: run.context, "approver": lambda run: run.context}
    return agent.build(MAP.read_text(), [*tools], **people)


def one_refund_has_run_and_another_has_one_vote(agent):
    lookups = [call("get_charge", id=charge) for charge in "abc"]
    agent.say(lookups, refund_of("a"), refund_of("b"), context="ada", **AT_EXIT)
    for name in ("ben", "cy", "ben"):
        agent.invoke(agent.ask.approve(), context=name, **AT_EXIT)


def a_mail_has_timed_out(agent):
    with suppress(TimeoutError):
        agent.say(call("mail"), context="ada", **AT_EXIT)


def the_user_has_been_asked(agent):
    agent.say(call("close"), context="ada", **AT_EXIT)


def a_credit_is_in_review_and_a_note_is_owed(agent):
    agent.say(call("credit", amount=5), call("swap"), "done", "done", context="ada", **AT_EXIT)


THREADS = {
    "votes": ("node", one_refund_has_run_and_another_has_one_vote),
    "unknown": ("middleware", a_mail_has_timed_out),
    "question": ("middleware", the_user_has_been_asked),
    "review": ("middleware", a_credit_is_in_review_and_a_note_is_owed),
}


def write(fixture):
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "thread.db")
        with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
            for thread_id, (_, play) in THREADS.items():
                play(agent := support_agent(thread_id, connection))
                agent.guard.ledger.close()
            fixture.write_text("\n".join(connection.iterdump()) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
