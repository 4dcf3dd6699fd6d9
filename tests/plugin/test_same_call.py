"""What counts as the same call, and what the model hears of one in doubt. Models are scripted."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, Event

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel, Field

from fpf_langgraph import idempotency_key
from fpf_langgraph.testing import ScriptedModel, call
from tests.inbox.support import eventually
from tests.plugin.harness import Agent, map_of

PAYING = "fpf: 2\ntransitions: {pay: {tool: pay}}"
DELEGATING = f"{PAYING}\nfree_tools: [task]"
PAY = call("pay", amount=5)


def paying(agent, times_out=0):
    def pay(amount: int):
        """Pay."""
        agent.ran.append(amount)
        if len(agent.ran) <= times_out:
            raise TimeoutError
        return "paid, ref 8841"

    return pay


def test_a_tool_that_edits_its_arguments_in_place_has_made_the_same_call(agent):
    def pay(order: dict):
        """Pay."""
        agent.ran.append(order["items"][0].setdefault("currency", "USD"))
        raise TimeoutError

    with pytest.raises(TimeoutError):
        agent.build(PAYING, [pay]).say(call("pay", order={"items": [{}]}))
    agent.say(call("pay", order={"items": [{}]}))
    asked = [m.tool_calls[0]["args"] for m in agent.model.requests[-1] if m.type == "ai"]
    assert (agent.ran, asked) == (["USD"], [{"order": {"items": [{}]}}] * 2)


@pytest.mark.parametrize("is_idempotent", [False, True])
def test_a_default_from_a_coarse_clock_makes_no_new_call(agent, is_idempotent):
    class Line(BaseModel):
        at: int = Field(default_factory=lambda: len(agent.ran))

    class Payment(Line):
        lines: list[Line]

    @tool(args_schema=Payment)
    def pay(**_):
        """Pay."""
        agent.ran.append(idempotency_key())
        raise TimeoutError

    agent.build(f"fpf: 2\ntransitions: {{pay: {{tool: pay, idempotent: {is_idempotent}}}}}", [pay])
    for _ in range(2):
        with suppress(TimeoutError):
            agent.say(call("pay", lines=[{}]))
    assert agent.ran == agent.ran[:1] * (1 + is_idempotent)


def test_a_settled_move_leads_on_though_the_map_has_renamed_it(agent):
    text = "fpf: 2\ntransitions: {NAME: {tool: pay, from_state: new, to_state: paid}}"
    text += "\nstart: {state: new}"
    with pytest.raises(TimeoutError):
        agent.build(text.replace("NAME", "pay"), [paying(agent, times_out=1)]).say(PAY)
    agent.guard.reload(map_of(text.replace("NAME", "charge")))
    agent.guard.ledger.settle(agent.guard.ledger.unknown()[0].key)
    agent.say(call("pay", amount=6))
    assert (agent.ran, agent.memory["state"]) == ([5], "paid")


def in_doubt(middleware, text):
    """The move times out, and other middleware answers for it."""
    retrying = [ToolRetryMiddleware(max_retries=0)]
    middleware.build(text, [paying(middleware, times_out=1)], inner=retrying).say(PAY)
    return middleware.guard.ledger.unknown()[0].key


@pytest.mark.parametrize(("ran", "told"), [(True, "ref 7"), (False, "Not run: it was cut off")])
def test_a_settlement_is_heard_of_though_the_model_makes_no_call(middleware, ran, told):
    key = in_doubt(middleware, """fpf: 2\ntransitions: {pay: {tool: pay, tell_user: '"Paid."'}}""")
    middleware.say()
    assert middleware.model.requests[-1][2].text.startswith("Outcome unknown")
    middleware.guard.ledger.settle(key, "ref 7", ran=ran)
    replies = [middleware.say()["messages"][-1].text for _ in range(2)]
    assert middleware.model.requests[-1][2].text.startswith(told)
    assert replies == ["done\n\nPaid." if ran else "done", "done"]


def test_a_move_that_the_model_has_heard_of_can_be_asked_for_again_later(middleware):
    key = in_doubt(middleware, PAYING)
    middleware.guard.ledger.settle(key)
    middleware.say(call("pay", amount=-5))
    middleware.say(PAY)
    assert middleware.ran == [5, -5, 5]


def test_middleware_that_redacts_nothing_leaves_a_recalled_result_whole(middleware):
    def task():
        """Fail."""
        raise ConnectionError

    limit = [ModelCallLimitMiddleware(run_limit=9)]
    middleware.build(DELEGATING, [paying(middleware), task], outer=limit)
    with pytest.raises(ConnectionError):
        middleware.say([PAY, call("task")], config=middleware.config | {"max_concurrency": 1})
    middleware.say()
    assert middleware.model.requests[-1][2].text == "paid, ref 8841"


def delegating(agent, pay, reply, *beside):
    def task(job: str):
        """Delegate."""
        return worker.invoke({"messages": [job]})["messages"][-1].text

    agent.build(DELEGATING, [task, pay])
    model = ScriptedModel(lambda messages: PAY if len(messages) == 1 else reply(messages))
    worker = create_agent(model, [task, pay], middleware=[*beside, agent.guard])
    return agent


@pytest.mark.parametrize(
    ("ender", "ran"),
    [
        (ModelRetryMiddleware(max_retries=0), [5]),
        (ModelCallLimitMiddleware(run_limit=1), [5]),
        (None, [5, 5]),
    ],
)
def test_a_subagents_move_that_no_model_has_read_is_not_made_again(middleware, ender, ran):
    def reply(messages):
        if ender:
            raise ConnectionError
        return "done"

    delegating(middleware, paying(middleware), reply, *filter(None, [ender]))
    middleware.say(call("task", job="pay"), call("task", job="pay"))
    assert middleware.ran == ran


def test_team_mates_that_make_like_calls_at_once_have_a_key_each(middleware):
    both = Barrier(2, timeout=30)

    def pay(amount: int):
        """Pay."""
        middleware.ran.append(idempotency_key())
        both.wait()

    delegating(middleware, pay, lambda _: "done").say([call("task", job=job) for job in "ab"])
    assert len(set(middleware.ran)) == 2


@pytest.mark.parametrize(
    ("first", "then", "runs"),
    [({}, {"day": 0}, 1), ({"day": 0}, {}, 1), ({"day": 0}, {"day": 0}, 1), ({}, {"day": 7}, 2)],
)
@pytest.mark.parametrize("has_moved", [False, True])
def test_a_factorys_default_may_be_spelled_out(agent, first, then, runs, has_moved):
    class Payment(BaseModel):
        day: int = Field(default_factory=lambda: has_moved * len(agent.ran))

    @tool(args_schema=Payment)
    def pay(day=None):
        """Pay."""
        agent.ran.append(day)
        raise TimeoutError

    agent.build(PAYING, [pay])
    for args in (first, then):
        with suppress(TimeoutError):
            agent.say(call("pay", **args))
    assert len(agent.ran) == runs


@pytest.mark.parametrize("ran", [True, False])
def test_a_settlement_is_told_once_and_then_counts_as_seen(middleware, ran):
    key = in_doubt(middleware, PAYING)
    middleware.guard.ledger.settle(key, ran=ran)
    middleware.say()
    middleware.say(PAY)
    assert (middleware.ran, middleware.model.requests[-1][-1].text) == ([5, 5], "paid, ref 8841")


def test_it_is_not_seen_until_the_model_has_replied_and_the_user_has_written(middleware):
    key = in_doubt(middleware, PAYING)
    middleware.guard.ledger.settle(key)
    middleware.model.script[:] = []
    with pytest.raises(Exception, match="script"):
        middleware.invoke({"messages": ["Did it go?"]})
    middleware.say(PAY)
    assert middleware.ran == [5]


def test_an_agent_that_is_a_node_may_repeat_what_an_earlier_visit_has_shown(middleware):
    limit = [ModelCallLimitMiddleware(run_limit=1)]
    saver, middleware.checkpointer = middleware.checkpointer, None
    middleware.build(PAYING, [paying(middleware)], outer=limit)
    builder = StateGraph(MessagesState).add_node("agent", middleware.graph)
    middleware.graph = builder.add_edge(START, "agent").compile(saver)
    for _ in range(2):
        middleware.say(PAY)
    assert middleware.ran == [5, 5]


def test_a_message_during_a_run_is_answered_though_an_earlier_outcome_is_unknown():
    agent, is_paying, has_written = Agent("middleware", is_async=False), Event(), Event()

    def pay(amount: int):
        """Pay."""
        if amount < 0:
            raise TimeoutError
        is_paying.set()
        has_written.wait(30)

    def reply(messages):
        amounts = {"first": -1, "second": 1}
        return call("pay", amount=amounts[text]) if (text := messages[-1].text) in amounts else "ok"

    def say(text):
        return agent.invoke({"messages": [text]}, agent.config | {"recursion_limit": 20})

    agent.model = ScriptedModel(reply)
    agent.build(PAYING, [pay], inner=[ToolRetryMiddleware(max_retries=0)])
    say("first")
    with ThreadPoolExecutor() as pool:
        second = pool.submit(say, "second")
        eventually(lambda: is_paying.is_set() and agent.values["messages"][-1].type == "ai")
        third = pool.submit(say, "third")
        eventually(lambda: agent.values["messages"][-1].text == "third")
        has_written.set()
        second.result()
        assert [each.text for each in third.result()["messages"][-2:]] == ["third", "ok"]
