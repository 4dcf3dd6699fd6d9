"""The run that the queue makes: its settings, its failures, and what it says."""

import asyncio
import json
import time
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count
from threading import Barrier
from typing import Any

import httpx
import pytest
from langchain.tools import ToolRuntime
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt
from langgraph_sdk.client import SyncLangGraphClient

from fpf_langgraph import ApprovalQueue, LedgerError, MemoryLedger
from fpf_langgraph._inbox import jobs
from fpf_langgraph._inbox import queue as queue_module
from fpf_langgraph._inbox.threads import ThreadStatus, thread_in
from fpf_langgraph._runtime.resumption import restored, settings_of
from fpf_langgraph.testing import call
from tests.inbox.support import at, queue_of, reviewers, sweep, with_requests
from tests.plugin.harness import DELETE, PREVIEW, node_graph
from tests.plugin.test_tiers import BANK, LARGE, PAYMENTS, SMALL, as_, desk, events

CARD = "4111111111114242"
PAYING = """
fpf: 2
sensitive: {card: last4}
free_tools: [look]
transitions: {pay: {tool: pay, requires_human_authorization: true}}
"""


@dataclass
class Shop:
    name: str = "default"
    api_key: str = ""


@pytest.fixture(autouse=True)
def without_delays(monkeypatch):
    monkeypatch.setattr(queue_module, "_LONGEST_DELAY_SECONDS", 0)
    monkeypatch.setattr(queue_module, "_INSPECTION_SECONDS", 0)
    monkeypatch.setattr(jobs, "SAVING_SECONDS", 0)


def paying(agent, work=lambda runtime: "paid", **options):
    @tool
    def pay(card: str, runtime: ToolRuntime[Any]):
        """Pay."""
        agent.ran.append(runtime)
        return work(runtime)

    look = tool("look", description="Look.")(lambda: "nothing")
    return agent.build(PAYING, [pay, look], **options)


def approved(agent, **options):
    queue = queue_of(agent, **options)
    for ask in queue.ledger.pending():
        queue.answer(ask.approve(), by=as_("ann"))
    return queue


def sweeps(queue, times=4):
    return sum(sweep(queue) for _ in range(times))


def with_a_schema(agent):
    agent.graph = agent.graph.copy({"context_schema": Shop})
    return agent


class TestTheSameRun:
    def test_it_has_the_configurable_context_and_limits_of_the_first(self, agent, ledger):
        agent.config["configurable"]["database"] = "staging"
        agent.config |= {"recursion_limit": 25, "metadata": {"team": "a"}}
        with_a_schema(paying(agent, ledger=ledger)).say(
            call("pay", card=CARD), context=Shop("acme")
        )
        assert sweep(approved(agent)) == 1
        (runtime,) = agent.ran
        assert (runtime.context, runtime.config["recursion_limit"]) == (Shop("acme"), 25)
        assert runtime.config["configurable"]["database"] == "staging"
        assert runtime.config["metadata"]["team"] == "a"

    def test_it_has_its_durability(self, plain):
        paying(plain).say(call("pay", card=CARD), durability="exit")
        sweep(approved(plain))
        assert len(list(plain.graph.get_state_history(plain.config))) == 2

    def test_an_approvers_own_run_does_not_take_its_place(self, plain):
        desk(plain).say(call("refund", id="c", amount=6000), context={"shop": "acme"})
        plain.invoke(plain.ask.approve(), context=as_("bo"))
        assert sweep(approved(plain)) == 1  # bo's context has a token, which nobody could give

    def test_without_its_secrets_nothing_runs_and_the_inbox_says_why(self, plain):
        plain.config["configurable"]["db_password"] = "hunter2"
        context = Shop("acme", "hunter3")
        with_a_schema(paying(plain)).say(call("pay", card=CARD), context=context)
        (ann,) = reviewers(queue_of(plain), "ann")
        (row,) = ann.rows()
        ann.answer(row)
        problem = ann.look(row)["stuck"]["problem"]
        assert "configurable.db_password, context.api_key" in problem and plain.ran == []
        assert "hunter" not in repr(plain.guard.ledger._queue.waiting_in("t"))

        queue = queue_of(
            plain,
            config=lambda thread_id: {"configurable": {"db_password": "hunter2"}},
            context=lambda thread_id: {"api_key": "hunter3"},
        )
        assert (sweep(queue), plain.ran[0].context, queue.stuck()) == (1, context, [])

    def test_a_request_of_an_earlier_release_gets_what_its_checkpoint_knows(self, plain):
        plain.config["configurable"]["database"] = "staging"
        with_a_schema(paying(plain)).say(call("pay", card=CARD), context=Shop("acme"))
        store = plain.guard.ledger._queue
        ((_, record),) = store.waiting_in("t")
        as_it_was = {"paused": replace(record.paused, settings=None), "sensitive": None}
        store.amend(replace(record, **as_it_was, revision=record.revision + 1), {"event": "x"})
        (ann,) = reviewers(queue_of(plain), "ann")
        assert "messages" not in ann.conversation(ann.rows()[0])

        queue = approved(plain)
        assert sweep(queue) == 0 and "context=" in queue.stuck()[0].problem
        assert sweep(queue_of(plain, context=lambda thread_id: Shop("acme"))) == 1
        assert plain.ran[0].config["configurable"]["database"] == "staging"

    @pytest.mark.parametrize(
        ("configurable", "sent"),
        [
            ({"shop": "acme"}, {"context": {"shop": "acme"}, "config": {"recursion_limit": 9}}),
            (
                {"shop": "acme", "database": "staging"},
                {
                    "config": {
                        "recursion_limit": 9,
                        "configurable": {"shop": "acme", "database": "staging"},
                    }
                },
            ),
        ],
    )
    def test_a_server_is_sent_the_assistant_and_only_one_of_its_two_settings(
        self, configurable, sent
    ):
        posted = []

        def server(request):
            posted.append(json.loads(request.content))
            return httpx.Response(200, json={})

        http = httpx.Client(transport=httpx.MockTransport(server), base_url="http://server")
        added = {"assistant_id": "a-7", "graph_id": "g", "langgraph_request_id": "r"}
        added |= {"user_id": "clerk", "langgraph_auth_user_id": "clerk"}
        config = {"configurable": configurable | added, "recursion_limit": 9}
        settings = settings_of(config, {"shop": "acme"}, "sync", lambda value: value)
        thread = thread_in(SyncLangGraphClient(http), "t", is_async=True)
        asyncio.run(thread.prepare(restored(settings, {}, None), settings, ThreadStatus())())
        (body,) = posted
        assert (body["assistant_id"], body["durability"]) == ("a-7", "sync")
        assert {name: body[name] for name in ("config", "context") if name in body} == sent


def times_out(runtime):
    raise TimeoutError("the bank did not answer")


def then_mailing(agent, instead=None):
    """Follow the agent with a node that fails after its effect."""

    def mail(state):
        agent.ran.append("mailed")
        raise TimeoutError("the mail server did not answer")

    outer = StateGraph(MessagesState).add_node("mail", instead or mail).add_edge(START, "agent")
    outer.add_node("agent", node_graph(agent.guard, agent.model).compile())
    agent.graph = outer.add_edge("agent", "mail").add_edge("mail", END).compile(agent.checkpointer)
    return agent


def fail_once(monkeypatch, owner, name, error, *, after=0):
    method, turns = getattr(owner, name), count()

    def failing(*args, **kwargs):
        if next(turns) == after:
            raise error
        return method(*args, **kwargs)

    monkeypatch.setattr(owner, name, failing)


class TestFailuresInARow:
    """A task's error stays in its checkpoint, and the queue may fail as it looks into one."""

    def ends_well(self, agent, queue):
        sweeps(queue)
        return (len(agent.ran), agent.values["messages"][-1].text, queue.stuck()) == (1, "done", [])

    @pytest.mark.parametrize("method", ["put", "get_tuple"])
    def test_the_checkpointer_fails_after_a_move_has(self, agent, method, monkeypatch):
        paying(agent, times_out).say(call("pay", card=CARD))
        queue = approved(agent)
        sweep(queue)
        agent.model.script[:] = ["done"] * 2  # as the first may not be saved
        lost = ConnectionError("Postgres is restarting")
        fail_once(monkeypatch, agent.checkpointer, method, lost, after=method != "put")
        assert self.ends_well(agent, queue)

    def test_the_checkpointer_fails_inside_the_guards_node(self, agent, monkeypatch):
        class Broken(InMemorySaver):
            def list(self, config, **query):
                if failures and config["configurable"].get("checkpoint_ns") == "fpf-secrets":
                    raise failures.pop()
                return super().list(config, **query)

        failures, agent.checkpointer = [], Broken()
        paying(agent).say(call("pay", card=CARD))
        failures.append(ConnectionError("Postgres is restarting"))
        assert self.ends_well(agent, approved(agent)) and not failures

    @pytest.mark.parametrize("memos_kept", [1, 2])
    def test_the_ledger_fails_after_a_move_has(self, agent, ledger, memos_kept, monkeypatch):
        paying(agent, times_out, ledger=ledger).say(call("pay", card=CARD))
        fail_once(monkeypatch, ledger._queue, "keep_memo", LedgerError("down"), after=memos_kept)
        assert self.ends_well(agent, approved(agent))

    def test_the_worker_dies_as_it_follows_a_move_that_failed(self, plain, monkeypatch):
        paying(plain, times_out, ledger=MemoryLedger(lease_seconds=0.05))
        plain.say(call("pay", card=CARD))
        queue = approved(plain)
        sweep(queue)
        fail_once(monkeypatch, plain.graph, "invoke", BaseException("killed"))
        with pytest.raises(BaseException, match="killed"):
            sweep(queue)
        time.sleep(0.1)
        assert self.ends_well(plain, queue)

    def test_a_run_that_reached_the_hosts_own_pause_is_left_there(self, plain, ledger, monkeypatch):
        def survey(state):
            plain.ran.append("mailed")
            interrupt("How did we do?")

        then_mailing(desk(plain, ledger=ledger), survey).say(SMALL)
        fail_once(monkeypatch, ledger._queue, "waiting_in", LedgerError("down"), after=1)
        queue = approved(plain)
        sweeps(queue)
        assert (plain.ran, queue.stuck()) == ([600, "mailed"], [])

    def test_a_failure_that_nobody_saw_is_not_run_again(self, plain, ledger, monkeypatch):
        then_mailing(desk(plain, ledger=ledger)).say(SMALL)
        fail_once(monkeypatch, ledger._queue, "keep_memo", LedgerError("down"), after=1)
        queue = approved(plain)
        sweeps(queue)
        assert (plain.ran, queue.stuck()[0].is_parked) == ([600, "mailed"], True)
        assert "TimeoutError in the node mail" in queue.stuck()[0].problem

    def test_only_an_operator_has_a_parked_run_made_again(self, plain, ledger):
        then_mailing(desk(plain, ledger=ledger)).say(SMALL)
        queue = approved(plain)
        sweep(queue)
        ledger._queue.enqueue(*ledger._queue.troubled())  # as a new answer does
        sweeps(queue)
        assert (plain.ran, queue.stuck()[0].is_parked) == ([600, "mailed"], True)

    def test_a_move_that_timed_out_explains_no_other_nodes_failure(self, plain):
        then_mailing(paying(plain, times_out, handle_tool_errors=True))
        plain.say(call("pay", card=CARD))
        sweeps(approved(plain))
        assert plain.ran.count("mailed") == 1

    def test_the_user_hears_of_an_approved_move_that_said_it_failed(self, agent):
        def declined(runtime):
            raise ToolException("declined")

        paying(agent, declined).say(call("pay", card=CARD))
        assert self.ends_well(agent, approved(agent)) and "declined" in agent.answers[0]


class TestFailures:
    def test_a_model_outage_is_waited_out_and_a_long_one_is_left_to_an_operator(self, agent):
        queue = approved(with_requests(agent, t=SMALL))
        agent.model.script[:] = []
        assert sweeps(queue, 7) == 0
        assert [(each.thread_id, each.is_parked) for each in queue.stuck()] == [("t", False)]
        sweeps(queue, jobs.MOST_ATTEMPTS)
        assert [(each.attempts, each.is_parked) for each in queue.stuck()] == [(12, True)]
        agent.model.script[:] = ["done"]
        queue.retry("t")
        assert (sweeps(queue), agent.ran, queue.stuck()) == (1, [600], [])

    def test_a_node_that_failed_after_its_effect_is_not_run_again_unasked(self, plain, ledger):
        then_mailing(desk(plain, ledger=ledger)).say(SMALL)
        queue = approved(plain)
        assert (sweeps(queue), plain.ran) == (0, [600, "mailed"])

        ann, ops = reviewers(queue, "ann", "ops")
        (row,) = ops.rows("stuck")
        assert "TimeoutError: the mail server" in ops.look(row)["stuck"]["problem"]
        assert (ann.rows("stuck"), ann.post(row, "retry").status_code) == ([], 403)
        ops.post(row, "retry")
        assert plain.ran == [600, "mailed", "mailed"]
        ops.post(row, "dismiss")
        assert queue.stuck() == []

    def test_a_run_that_hits_its_recursion_limit_stays_stopped(self, agent):
        agent.config["recursion_limit"] = 10
        paying(agent).say(call("pay", card=CARD), *[call("look")] * 50)
        queue = approved(agent)
        sweeps(queue)
        assert len(agent.model.requests) <= 7 and "GraphRecursionError" in queue.stuck()[0].problem

    def test_a_move_that_raised_is_not_repeated_and_its_secret_is_not_logged(self, agent, caplog):
        def work(runtime):
            raise TimeoutError(f"no answer about {CARD} from postgresql://app:hunter2@db")

        paying(agent, work).say(call("pay", card=CARD))
        queue = approved(agent)
        sweeps(queue)
        assert (len(agent.ran), agent.values["messages"][-1].text, queue.stuck()) == (1, "done", [])
        assert "no answer about **********4242" in caplog.text
        assert CARD not in caplog.text and "hunter2" not in caplog.text


class TestTime:
    def test_a_yes_counts_from_when_it_was_taken(self, agent):
        queue = approved(with_requests(agent, one=SMALL, half=LARGE, two=LARGE))
        queue.answer(agent.ask.approve(), by=as_("bo"))
        agent.clock.advance(timedelta(hours=5))
        assert (sweep(queue), sorted(agent.ran), queue.ledger.pending()) == (3, [600, 6000], [])

    def test_a_late_delivery_gives_nobody_else_more_time(self, plain):
        three = PAYMENTS.replace("count: 2", "count: 3")
        desk(plain, three).say(LARGE)
        queue = approved(plain)
        queue.answer(plain.ask.approve(), by=as_("bo"))
        plain.clock.advance(timedelta(hours=5))
        assert (sweep(queue), plain.ran, queue.ledger.pending()) == (1, [], [])
        assert len(events(plain, "expired")[0]["votes"]) == 2

    def test_a_yes_in_time_runs_nothing_on_evidence_that_has_expired_since(self, agent):
        agent.build().say(PREVIEW, DELETE)
        queue = approved(agent)
        agent.clock.advance("1h")
        assert (sweep(queue), agent.runs_of("delete")) == (1, [])

    def test_slow_runs_hold_up_no_others(self, plain):
        everyone = Barrier(40, timeout=60)
        paying(plain, lambda runtime: everyone.wait())
        for number in range(everyone.parties):
            at(plain, f"t{number}").say(call("pay", card=CARD))
        plain.model.script[:] = ["done"] * everyone.parties
        assert sweep(approved(plain)) == everyone.parties

    def test_sweeps_share_an_event_loop(self, plain):
        loops = set()

        async def notify(ask):
            loops.add(asyncio.get_running_loop())

        queue = queue_of(desk(plain), notify=notify)
        for name in "ab":
            at(plain, name).say(SMALL)
            sweep(queue)
        assert len(loops) == 1 and not loops.pop().is_closed()


class TestReplies:
    def test_the_host_hears_once_what_the_run_said(self, agent, ledger):
        heard = []
        desk(agent, ledger=ledger).say("Hello.")
        agent.say(SMALL)
        queue = approved(agent, on_reply=lambda *said: heard.append(said))
        sweeps(queue)
        assert heard == [("t", agent.values["messages"][-1:])]

    def test_a_hook_that_fails_is_given_the_same_reply_though_the_chat_went_on(self, plain, ledger):
        heard = []

        async def on_reply(thread_id, messages):
            heard.append([message.text for message in messages])
            if len(heard) == 1:
                raise ConnectionError("the chat is down")

        queue = approved(with_requests(plain, ledger, t=SMALL), on_reply=on_reply)
        sweep(queue)
        assert "on_reply= raised ConnectionError" in queue.stuck()[0].problem
        plain.say("Anything else?")
        sweeps(queue)
        assert (heard, plain.ran, queue.stuck()) == ([["done"]] * 2, [600], [])

    def test_a_run_that_only_asks_again_says_nothing(self, plain):
        heard = []
        desk(plain).say("Hello.")
        plain.say(call("refund", id="c", amount=6000))
        assert (sweep(approved(plain, on_reply=lambda *said: heard.append(said))), heard) == (1, [])


class TestDeletedThreads:
    def test_their_requests_end_though_nobody_answers(self, plain, ledger, monkeypatch):
        monkeypatch.setattr(queue_module, "_INSPECTED_TOGETHER", 2)
        with_requests(plain, ledger, a=BANK, b=BANK, gone=BANK)
        plain.checkpointer.delete_thread("gone")
        sweeps(queue_of(plain))
        assert [ask.thread_id for ask in ledger.pending()] == ["a", "b"]

    def test_the_wrong_checkpointer_ends_nothing_and_is_reported(self, plain):
        ledger = with_requests(plain, MemoryLedger(), t=BANK).guard.ledger
        elsewhere = ApprovalQueue(ledger, plain.graph.copy({"checkpointer": InMemorySaver()}))
        sweeps(elsewhere, jobs.MOST_ATTEMPTS + 2)
        assert len(ledger.pending()) == 1 and "not the graph" in elsewhere.stuck()[0].problem
        (ops,) = reviewers(elsewhere, "ops")
        ops.post(ops.rows("stuck")[0], "dismiss")
        assert (ledger.pending(), events(plain, "withdrawn")[0]["by"]) == ([], {"id": "ops"})


async def waits_for_what_is_cancelled(ask):
    raise asyncio.CancelledError


@pytest.mark.parametrize("hook", [lambda ask: next(iter(())), waits_for_what_is_cancelled])
def test_a_hook_that_ends_oddly_is_a_failure_like_any_other(plain, hook):
    paying(plain).say(call("pay", card=CARD))
    queue = queue_of(plain, notify=hook)
    asyncio.run(asyncio.wait_for(queue.asweep(), 30))
    assert ["notify= raised RuntimeError" in each.problem for each in queue.stuck()] == [True]
