"""Requests in the ledger: listing them, telling people of them, and ending them."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from langchain_core.tools import tool

from fpf_langgraph import ApprovalQueue, MemoryLedger, pending
from fpf_langgraph._inbox import jobs
from fpf_langgraph._inbox import queue as queue_module
from fpf_langgraph.testing import call
from tests.inbox.support import at, queue_of, sweep, with_requests
from tests.plugin.harness import Agent, node_graph
from tests.plugin.test_tiers import BANK, LARGE, SMALL, approve, as_, desk, events

pytestmark = pytest.mark.filterwarnings("ignore::fpf_langgraph.GuardWarning")

SIGN = call("sign")
QUESTION = """
fpf: 1
evidence: {reason: {ask: "Why?"}}
transitions: {close: {tool: close, required_evidence: [reason]}}
"""


def threads(agent, person=None, **options):
    asks = agent.guard.ledger.pending(person, now=agent.clock(), **options)
    return [ask.thread_id for ask in asks]


class TestPending:
    def test_it_lists_every_thread_oldest_first_and_each_can_be_answered(self, agent, ledger):
        with_requests(agent, ledger, b=SMALL, a=SIGN)
        first, second = ledger.pending()
        assert (first.thread_id, second.thread_id) == ("b", "a")
        assert (first.id, first.request) == (at(agent, "b").ask.id, agent.ask.request)
        agent.invoke(first.approve(), context=as_("ann"))
        assert (agent.ran, threads(agent)) == ([600], ["a"])

    def test_it_filters_by_role_attribute_vote_and_deadline(self, plain, ledger):
        with_requests(plain, ledger, small=SMALL, large=LARGE, legal=SIGN, bank=BANK)
        assert threads(plain, as_("ann")) == ["small", "large", "bank"]
        assert threads(plain, as_("ann"), limit=1) == ["small"]
        assert threads(plain, as_("cy")) == ["small", "large", "bank"]  # a cfo is in finance
        assert threads(plain, SimpleNamespace(id="lee", roles=["legal"])) == ["legal"]
        assert threads(plain, as_("bo", tenant="other")) == ["large", "bank"]
        assert threads(plain, as_("clerk")) == ["small", "bank"]  # the actor is not one of two
        assert threads(plain, "ivy") == []
        approve(at(plain, "large"), "ann")
        assert threads(plain, as_("ann")) == ["small", "bank"]
        assert threads(plain, as_("bo")) == ["small", "large", "bank"]
        plain.clock.advance(timedelta(hours=4))
        assert threads(plain, as_("bo")) == ["bank"]

    def test_a_request_comes_whole_to_whoever_may_answer_a_part(self, plain, ledger):
        with_requests(plain, ledger, t=[SMALL, SIGN])
        (ask,) = ledger.pending(as_("lee"), now=plain.clock())
        assert ask.request == plain.ask.request == ledger.pending()[0].request
        assert [action["name"] for action in ask.actions] == ["refund", "sign"]

    def test_a_question_is_listed_but_is_nobodys_to_approve(self, plain, ledger):
        close = tool("close", description="Close.")(lambda: "closed")
        plain.build(QUESTION, [close], ledger=ledger).say(call("close"))
        assert ledger.pending(as_("ann")) == []
        (ask,) = ledger.pending()
        plain.invoke(ask.answer("Fraud."))
        assert (plain.answers, ledger.pending()) == (["closed"], [])

    def test_what_has_ended_leaves(self, kind, ledger):
        agent = Agent(kind, is_async=False)
        with_requests(agent, ledger, no=SMALL, overtaken=SMALL, edited=SMALL)
        at(agent, "no").invoke(agent.ask.reject(), context=as_("ann"))
        at(agent, "edited").invoke(agent.ask.edit({"id": "c", "amount": 9000}), context=as_("ann"))
        at(agent, "overtaken").say()
        assert [ask.actions[0]["args"]["amount"] for ask in ledger.pending()] == [9000]
        assert ledger.prune(timedelta(0)) and threads(agent) == ["edited"]

    def test_it_reads_past_a_page(self, plain, ledger, monkeypatch):
        monkeypatch.setattr("fpf_langgraph._ledger.queue._FIRST_PAGE", 1)
        names = ["x'; --", "é%", "c", "d", "e", "f"]
        with_requests(plain, ledger, **dict.fromkeys(names, SMALL))
        assert threads(plain) == threads(plain, as_("ann")) == names

    def test_bad_input(self):
        with pytest.raises(ValueError, match="negative"):
            MemoryLedger().pending(limit=-1)
        with pytest.raises(ValueError, match="id is empty"):
            MemoryLedger().pending("")

    def test_listing_does_not_load_langgraph(self):
        code = "import fpf_langgraph as f, sys; f.MemoryLedger().pending(); print(*sys.modules)"
        assert (
            "langgraph"
            not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
        )


class TestNotifying:
    def test_the_hook_fires_once_and_can_answer(self, agent):
        with_requests(agent, t=SMALL)
        told = []

        def hook(ask):
            told.append(ask.thread_id)
            agent.invoke(ask.approve(), context=as_("ann"))

        queue = queue_of(agent, notify=hook)
        sweep(queue), sweep(queue)
        assert (told, agent.ran) == (["t"], [600])

    def test_it_waits_until_the_pause_is_saved(self, plain, ledger):
        told = []
        desk(plain, ledger=ledger, on_decision=lambda _: sweep(queue))
        queue = queue_of(plain, notify=told.append)
        plain.say(SMALL)
        assert told == []
        for _ in range(200):  # it looks again after a tenth of the time that it has waited
            if not told:
                sweep(queue)
        assert told[0].id == plain.ask.id

    def test_they_hear_of_an_edit_whose_worker_died_before_it_paused(self, agent, monkeypatch):
        monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 0)
        old, told = with_requests(agent, t=SMALL).ask, []
        with monkeypatch.context() as dying:
            dying.setattr(agent.checkpointer, "put_writes", lambda *given, **more: None)
            agent.invoke(old.edit({"id": "c", "amount": 9000}), context=as_("ann"))
        queue = queue_of(agent, notify=told.append)
        sweep(queue)
        assert agent.ask.id == old.id != told[0].id
        queue.answer(told[0].approve(), by=as_("bo"))
        assert (sweep(queue), agent.ran, queue.stuck()) == (1, [9000], [])

    def test_a_hook_that_fails_is_tried_again(self, plain, ledger, caplog):
        with_requests(plain, ledger, t=SMALL)
        tries = []

        async def hook(ask):
            tries.append(ask.id)
            if len(tries) == 1:
                raise ConnectionError("the chat is down")

        for _ in range(3):
            sweep(queue_of(plain, notify=hook))
        assert tries == [plain.ask.id] * 2
        assert "the chat is down" in caplog.text

    def test_a_vote_is_no_news_and_an_edit_is(self, plain, ledger):
        with_requests(plain, ledger, voted=LARGE, edited=SMALL)
        told = []
        queue = queue_of(plain, notify=lambda ask: told.append(ask.actions[0]["args"]["amount"]))
        sweep(queue)
        plain.invoke(plain.ask.edit({"id": "c", "amount": 9000}), context=as_("ann"))
        approve(at(plain, "voted"), "ann")
        sweep(queue)
        assert sorted(told) == [600, 6000, 9000]

    def test_nobody_is_told_of_what_has_ended(self, plain, ledger):
        with_requests(plain, ledger, late=SMALL, answered=BANK)
        approve(plain, "ann")
        plain.clock.advance(timedelta(hours=5))
        told = []
        sweep(queue_of(plain, notify=told.append))
        assert told == []

    def test_workers_share_the_work(self, plain, ledger):
        names = [f"t{number}" for number in range(12)]
        with_requests(plain, ledger, **dict.fromkeys(names, SMALL))
        told = []
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(sweep, [queue_of(plain, notify=told.append) for _ in range(3)]))
        assert sorted(ask.thread_id for ask in told) == sorted(names)

    def test_running_sweeps_in_the_background(self, plain, monkeypatch):
        monkeypatch.setattr(queue_module, "_POLL_SECONDS", 0.01)
        desk(plain)

        async def main():
            told = asyncio.Queue()
            async with queue_of(plain, notify=told.put).running():
                await asyncio.to_thread(plain.say, SMALL)
                return await asyncio.wait_for(told.get(), 30)

        assert asyncio.run(main()).id == plain.ask.id


class TestSweeping:
    def test_an_expired_request_ends_and_its_thread_goes_on(self, agent, ledger):
        with_requests(agent, ledger, endless=BANK, late=LARGE)
        approve(agent, "ann")
        queue = queue_of(agent)
        assert sweep(queue) == 0
        agent.clock.advance(timedelta(hours=4))
        assert (sweep(queue), sweep(queue)) == (1, 0)
        assert (agent.ran, threads(agent)) == ([], ["endless"])
        assert agent.values["messages"][-1].text == "done" and "nobody answered" in agent.answers[0]
        assert len(events(agent, "expired")) == 1

    def test_a_sibling_with_no_deadline_still_waits(self, agent):
        with_requests(agent, t=[SMALL, SIGN]).clock.advance(timedelta(hours=4))
        assert sweep(queue_of(agent)) == 1
        (ask,) = agent.guard.ledger.pending()
        agent.invoke(ask.approve(), context=as_("lee"))
        assert agent.ran == ["signed"]

    def test_a_run_that_fails_is_taken_up_again(self, plain, ledger, caplog):
        with_requests(plain, ledger, t=SMALL).clock.advance(timedelta(hours=4))
        plain.model.script[:] = []
        queue = queue_of(plain)
        assert sweep(queue) == 0 and 'Could not resume thread "t"' in caplog.text
        plain.model.script[:] = ["done"]
        assert sweep(queue) == 1
        assert plain.values["messages"][-1].text == "done"

    def test_several_graphs_and_a_context(self, plain):
        with_requests(plain, t=SMALL).clock.advance(timedelta(hours=4))
        asked = []
        queue = ApprovalQueue(
            plain.guard.ledger,
            {"t": plain.graph}.get,
            context=lambda thread_id: asked.append(thread_id),
            clock=plain.clock,
        )
        assert (sweep(queue), asked, pending(plain.graph.get_state(plain.config))) == (1, ["t"], [])

    def test_what_cannot_work_is_refused_at_once(self, plain):
        ledger = desk(plain).guard.ledger
        with pytest.raises(TypeError, match="no checkpointer"):
            ApprovalQueue(ledger, node_graph(plain.guard, plain.model).compile())
        with pytest.raises(TypeError, match="not StateGraph"):
            ApprovalQueue(ledger, node_graph(plain.guard, plain.model))
        with pytest.raises(TypeError, match="guard's ledger"):
            ApprovalQueue(None, plain.graph)
        with pytest.raises(TypeError, match="notify= must be a function"):
            ApprovalQueue(ledger, plain.graph, notify="chat")
