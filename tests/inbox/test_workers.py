"""Queues that share a ledger, lose it for a while, or are swept from odd places."""

import asyncio
import os
import time
from threading import Event, Timer

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from fpf_langgraph import SqliteLedger
from fpf_langgraph._inbox import queue as queue_module
from fpf_langgraph.testing import ScriptedModel, call
from tests.inbox.support import queue_of, sweep
from tests.inbox.test_resuming import CARD, PAYING, approved, paying
from tests.plugin.harness import Agent, map_of

PAY = call("pay", card=CARD)


def followed_by(agent, node):
    """Put the agent in a graph, before a node of the host's."""
    builder = StateGraph(MessagesState).add_sequence([("agent", agent.graph), ("after", node)])
    agent.graph.checkpointer = None
    agent.graph = builder.add_edge(START, "agent").compile(agent.checkpointer)
    return agent


def test_a_queue_leaves_another_graphs_thread_alone(plain, ledger, monkeypatch):
    other, told = Agent(plain.kind, False, checkpointer=plain.checkpointer), []
    paying(plain, ledger=ledger).graph.name = "staging"
    paying(other, ledger=ledger).graph.name = "production"
    plain.say(PAY)
    wrong = queue_of(other, notify=told.append)
    assert (sweep(wrong), told) == (0, [])
    right = approved(plain)
    assert (sweep(wrong), wrong.stuck()) == (0, [])
    monkeypatch.setattr(queue_module, "PATIENCE_SECONDS", 0)
    assert sweep(wrong) == 0 and 'named "staging"' in wrong.stuck()[-1].problem
    assert (sweep(right), len(plain.ran), other.ran, right.stuck()) == (1, 1, [], [])


@pytest.mark.parametrize("is_alive", [True, False])
def test_a_lapsed_job_is_taken_over_unless_its_worker_comes_back(plain, tmp_path, is_alive):
    ledger = SqliteLedger(tmp_path / "ledger.db", lease_seconds=1)
    paying(plain, ledger=ledger).say(PAY)
    queue, store = approved(plain), ledger._queue
    (job,) = store.claim("wake", "first", store.now())
    time.sleep(1.05)
    if is_alive:
        ledger._leases.hold("job", job.name, "first")  # which renews it in a quarter of a lease
    assert queue.sweep() == len(plain.ran) == (not is_alive)
    ledger._leases.drop("job", job.name, "first")


def test_a_cancelled_sweep_keeps_its_job_until_a_sync_run_ends(plain):
    has_begun, may_end, ended = Event(), Event(), []

    def ship(state):
        has_begun.set()
        ended.append(may_end.wait(30))

    followed_by(paying(plain), ship).say(PAY)

    async def cancel_it():
        sweeping = asyncio.create_task(approved(plain).asweep())
        await asyncio.to_thread(has_begun.wait, 30)
        sweeping.cancel()
        Timer(0.05, may_end.set).start()
        await asyncio.wait([sweeping])
        return sweeping.cancelled(), [*ended]

    assert asyncio.run(cancel_it()) == (True, [True])


def test_a_node_that_may_have_acted_before_its_model_failed_is_not_run_again(plain):
    def mail(state):
        plain.ran.append("mailed")
        ScriptedModel([]).invoke("Summarize it.")

    followed_by(paying(plain), mail).say(PAY)
    queue = approved(plain)
    assert (sweep(queue), sweep(queue), plain.ran.count("mailed")) == (0, 0, 1)
    assert [each.is_parked for each in queue.stuck()] == [True]


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_parked_job_does_not_hold_up_the_threads_next_request(plain, ledger, is_answered):
    failures, heard = [KeyError("a bug")], []

    def after(state):
        if failures:
            raise failures.pop()

    paying(plain, ledger=ledger).guard.reload(rules_with_a_deadline())
    followed_by(plain, after).say(PAY)
    queue = approved(plain, on_reply=lambda _, messages: heard.extend(m.text for m in messages))
    assert sweep(queue) == 0 and queue.stuck()[0].is_parked
    plain.say()
    plain.say(call("pay", card="4000056655665556"))
    approved(plain) if is_answered else plain.clock.advance("2h")
    assert (sweep(queue), heard, queue.stuck()) == (1, ["done"], [])
    assert (len(plain.ran), ledger.pending()) == (1 + is_answered, [])


def rules_with_a_deadline():
    return map_of(PAYING.replace("requires_human_authorization: true", "approval: {expires: 1h}"))


def test_a_secret_that_the_host_gave_is_in_no_error(plain, caplog):
    def refuse(runtime):
        raise RuntimeError(f"{runtime.config['configurable']['bank_key']} is not valid")

    plain.config["configurable"]["bank_key"] = "hunter22"
    paying(plain, refuse).say(PAY)
    queue = approved(plain, config=lambda _: {"configurable": {"bank_key": "hunter22"}})
    sweep(queue)
    kept = [caplog.text, queue.stuck()[0].problem, repr(queue.ledger._queue.unknown()[0].error)]
    assert all("is not valid" in each and "hunter22" not in each for each in kept)


def test_people_hear_why_an_edit_did_not_count(plain):
    paying(plain).say(PAY)
    queue = queue_of(plain, notify=(told := []).append)
    sweep(queue)
    queue.answer(told[0].edit({"cart": "A"}), by="ann")
    sweep(queue), sweep(queue)
    assert [bool(ask.problem) for ask in (*told, *queue.ledger.pending())] == [False, True, True]


def test_the_user_hears_a_result_that_ends_the_run():
    pay = tool("pay", description="Pay.", return_direct=True)(lambda card: "It is paid.")
    agent, heard = Agent("middleware", False), []
    agent.build(PAYING.replace("free_tools: [look]", ""), [pay]).say(PAY)
    sweep(approved(agent, on_reply=lambda _, messages: heard.extend(m.text for m in messages)))
    assert heard == ["It is paid."]


def test_a_schedulers_thread_sweeps_for_an_async_app(kind, tmp_path):
    async def app():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "t.db")) as saver:
            loops = []
            agent = paying(Agent(kind, True, checkpointer=saver))
            agent.model.script = lambda messages: PAY if messages[-1].type == "human" else "done"

            async def note_the_loop(state):
                loops.append(asyncio.get_running_loop())

            await followed_by(agent, note_the_loop).graph.ainvoke(
                {"messages": ["go"]}, agent.config
            )
            assert await asyncio.to_thread(lambda: approved(agent).sweep()) == 1
            assert loops == [saver.loop]

    asyncio.run(app())


def test_a_forked_worker_does_not_sweep_on_its_parents_loop(plain, monkeypatch):
    loops, queue = [], queue_of(paying(plain))

    async def note_the_loop():
        loops.append(asyncio.get_running_loop())

    monkeypatch.setattr(queue, "asweep", note_the_loop)
    queue.sweep(), queue.sweep()
    monkeypatch.setattr(os, "getpid", lambda: -1)
    queue.sweep()
    assert loops[0] is loops[1] is not loops[2]
