"""Whoever resumes a run does not become its actor."""

import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt

from fpf_langgraph.testing import call
from tests.plugin.harness import APPROVE, Agent

OFFICE = """
fpf: 1
free_tools: [errand]
roles: {clerk: {}, boss: {}}
evidence: {badge: {max_age: 10m}}
transitions:
  pay: {tool: pay, requires_human_authorization: true}
  promote: {tool: promote, allowed_roles: [boss]}
"""
CLERK = {"user": "clerk", "roles": ["clerk"]}
BOSS = {"user": "boss", "roles": ["boss"]}
PEOPLE = {
    "actor": lambda runtime: runtime.context["user"],
    "roles": lambda runtime: runtime.context["roles"],
    "approver": lambda runtime: runtime.context and runtime.context["user"],
}
PAY, PROMOTE, ERRAND = call("pay"), call("promote"), call("errand")


def office(agent, text=OFFICE, errand=lambda runtime: "ok", **options):
    def named(name):
        return tool(name, description=name)(lambda: agent.ran.append(name) or "ok")

    @tool("errand")
    def run_errand(runtime: ToolRuntime[dict]):
        """Run an errand."""
        return errand(runtime)

    return agent.build(text, [named("pay"), named("promote"), run_errand], **PEOPLE | options)


def test_until_the_next_message(agent):
    office(agent).say(PAY, PROMOTE, context=CLERK)
    agent.invoke(agent.ask.approve(), context=BOSS)
    assert agent.ran == ["pay"]
    assert "needs the role boss" in agent.model.requests[-1][-1].text
    agent.say(PROMOTE, context=BOSS)
    assert agent.ran == ["pay", "promote"]


def test_after_update_state(agent):
    office(agent).say(PAY, PROMOTE, context=CLERK)
    ask = agent.ask
    agent.graph.update_state(agent.config, {"messages": []}, as_node="model")
    agent.invoke(ask.approve(), context=BOSS)
    assert agent.ran == ["pay"]


@pytest.mark.parametrize("first", [0, 1])
def test_with_two_approvers(middleware, first):
    office(middleware, batch_asks=False).say([PAY, PAY], PROMOTE, context=CLERK)
    asks = middleware.waiting
    middleware.invoke(asks[first].approve(), context=BOSS)
    middleware.invoke(asks[1 - first].approve(), context=BOSS | {"user": "other"})
    assert middleware.ran == ["pay", "pay"]


def test_with_no_actor_a_resumed_run_gains_no_role(agent):
    office(agent, actor=None).say(PAY, PROMOTE, context=CLERK)
    agent.invoke(agent.ask.approve(), context=BOSS)
    assert agent.ran == ["pay"]


def test_when_a_tool_paused(agent):
    office(agent, errand=lambda runtime: interrupt("sure?")).say(ERRAND, PROMOTE, context=CLERK)
    agent.invoke(Command(resume="sure"), context=BOSS)
    assert (agent.answers[0], agent.ran) == ("sure", [])


def test_when_a_subagent_paused(agent):
    helper = office(Agent(agent.kind, is_async=False, checkpointer=None))
    helper.model.script[:] = [PAY, "paid"]

    def delegate(runtime):
        return helper.graph.invoke({"messages": ["pay"]})["messages"][-1].text

    office(agent, errand=delegate).say(ERRAND, PROMOTE, context=CLERK)
    agent.invoke(Command(resume=APPROVE), context=BOSS)
    assert (helper.ran, agent.ran) == (["pay"], [])


def test_when_a_tool_adds_a_human_message(agent):
    def show_receipt(runtime):
        told = ToolMessage("ok", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [told, HumanMessage("the receipt")]})

    office(agent, errand=show_receipt).say(PAY, ERRAND, PROMOTE, context=CLERK)
    agent.invoke(agent.ask.approve(), context=BOSS)
    assert agent.ran == ["pay"]


@pytest.mark.parametrize("resumer", [BOSS, None])
@pytest.mark.parametrize(("wait", "ran"), [("9m", ["pay"]), ("10m", [])])
def test_the_actors_evidence_is_kept_and_ages_by_the_clock(agent, resumer, wait, ran):
    text = OFFICE.replace("tool: pay,", "tool: pay, required_evidence: [badge],")
    office(agent, text, evidence=lambda runtime: {"badge": runtime.context["user"]})
    agent.say(PAY, context=CLERK)
    agent.clock.advance(wait)
    agent.invoke(agent.ask.approve(), context=resumer)
    assert agent.ran == ran
