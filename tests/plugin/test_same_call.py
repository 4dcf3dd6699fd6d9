"""What counts as the same call, and what the model hears of one in doubt. Models are scripted."""

from contextlib import suppress
from threading import Barrier

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.tools import tool
from pydantic import BaseModel, Field

from fpf_langgraph import idempotency_key
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import map_of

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


@pytest.mark.parametrize(("ran", "told"), [(True, "was done."), (False, "was NOT done.")])
def test_a_settlement_is_heard_of_though_the_model_makes_no_call(middleware, ran, told):
    key = in_doubt(middleware, """fpf: 2\ntransitions: {pay: {tool: pay, tell_user: '"Paid."'}}""")
    middleware.say()
    assert "has ended" not in middleware.model.requests[-1][2].text
    middleware.guard.ledger.settle(key, ran=ran)
    replies = [middleware.say()["messages"][-1].text for _ in range(2)]
    assert f"The earlier call of pay has ended, and {told}" in middleware.model.requests[-1][2].text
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
