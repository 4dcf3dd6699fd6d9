import asyncio

import pytest
from langchain_core.tools import tool
from langgraph.types import interrupt

from fpf_langgraph.testing import ScriptedApprover, call
from tests.plugin.harness import DELETE, PREVIEW, Agent


@pytest.fixture(params=[False, True], ids=["run", "arun"])
def agent(request):
    return Agent("node", request.param).build()


def play(agent, approver, *script, **kwargs):
    agent.model.script[:] = [*script, "done"]
    arguments = agent.graph, {"messages": [("user", "go")]}, agent.config
    if agent.is_async:
        return asyncio.run(approver.arun(*arguments, **kwargs))
    return approver.run(*arguments, **kwargs)


def test_each_pause_gets_the_next_answer(agent):
    approver = ScriptedApprover("reject", lambda ask: ask.edit({"table": "logs", "limit": 1}))

    result = play(agent, approver, PREVIEW, DELETE, DELETE)

    assert result["messages"][-1].text == "done"
    assert [ask.actions[0]["args"]["limit"] for ask in approver.asked] == [10, 10]
    assert agent.runs_of("delete") == [("logs", 1)]


def test_keywords_reach_every_invocation(agent):
    agent.build(actor=lambda runtime: runtime.context["user"])

    play(agent, ScriptedApprover("approve"), PREVIEW, DELETE, context={"user": "ana"})

    assert [(d["status"], d["actor"]) for d in agent.log][-1] == ("ran", "ana")


def test_an_unexpected_pause_shows_what_was_asked(agent):
    with pytest.raises(AssertionError, match=r"(?s)no answer is left.*Will run: delete"):
        play(agent, ScriptedApprover(), PREVIEW, DELETE)

    assert agent.runs_of("delete") == []


def test_an_answer_that_did_not_count_is_explained(agent):
    with pytest.raises(AssertionError, match=r"asked again\. The answer had 0 decisions"):
        play(agent, ScriptedApprover(lambda ask: ask.decide()), PREVIEW, DELETE)


def test_an_unused_answer_shows_why_nobody_was_asked(agent):
    with pytest.raises(AssertionError, match=r"(?s)1 answer\(s\) never asked for.*tool: Refused"):
        play(agent, ScriptedApprover("approve"), DELETE)


def test_an_interrupt_of_the_users_own_is_named(agent):
    @tool
    def shop():
        """Asks by itself."""
        return interrupt("Which size?")

    agent.build("fpf: 1\ntransitions: {shop: {tool: shop}}", [shop])

    with pytest.raises(AssertionError, match="not the guard's: 'Which size"):
        play(agent, ScriptedApprover("approve"), call("shop"))


def test_a_function_must_return_a_command(agent):
    with pytest.raises(TypeError, match=r"such as ask\.approve\(\).*not True"):
        play(agent, ScriptedApprover(lambda ask: True), PREVIEW, DELETE)


@pytest.mark.parametrize("answer", ["yes", True, {"type": "approve"}, ["approve"]])
def test_what_is_no_answer_is_refused_at_once(answer):
    with pytest.raises(ValueError, match="an answer is 'approve', 'reject' or a function"):
        ScriptedApprover(answer)
