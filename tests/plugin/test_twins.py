"""When a call is one that was made before, and when it is a new one. Models are scripted."""

from contextlib import suppress
from datetime import timedelta
from threading import Barrier

import pytest
from langchain.agents.middleware import ToolErrorMiddleware, before_model, wrap_tool_call
from langchain.tools import ToolRuntime
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import ToolException
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from fpf_langgraph import idempotency_key
from fpf_langgraph._runtime import wording
from fpf_langgraph.testing import call
from tests.teams.support import delegating

PAYING = "fpf: 2\nfree_tools: [look, delegate]\ntransitions: {pay: {tool: pay}}\n"
IDEMPOTENT = PAYING.replace("tool: pay", "tool: pay, idempotent: true")
PAY, LOOK = call("pay", card="4111111111114242"), call("look")


def look():
    """Look."""


def paying(agent, *errors, meanwhile=lambda: None):
    """Its first runs raise these errors. Each notes its idempotency key in `ran`."""
    left = [*errors]

    def pay(card: str):
        """Pay."""
        agent.ran.append(idempotency_key())
        if left:
            meanwhile()
            raise left.pop()
        return f"receipt {len(agent.ran)}"

    return [pay, look]


def before(agent, node, nth=0):
    history = [*agent.graph.get_state_history(agent.config)][::-1]
    return [each.config for each in history if node in each.next][nth]


class TestACallInDoubt:
    @pytest.mark.parametrize("order", [1, -1])
    def test_it_is_the_same_whatever_is_sensitive(self, agent, order):
        for rules in [PAYING, PAYING + "sensitive: {card: last4}"][::order]:
            with suppress(TimeoutError):
                agent.build(rules, paying(agent, TimeoutError())).say(PAY)
        assert len(agent.ran) == 1 and "made before" in agent.answers[-1]

    def test_and_though_its_tool_has_a_new_option(self, agent):
        with pytest.raises(TimeoutError):
            agent.build(PAYING, paying(agent, TimeoutError())).say(PAY)

        def pay(card: str, currency: str = "EUR"):
            """Pay."""
            agent.ran.append(currency)

        in_dollars = call("pay", card="4111111111114242", currency="USD")
        agent.build(PAYING, [pay, look]).say(PAY, in_dollars)
        assert agent.ran[1:] == ["USD"]

    def test_two_that_are_alike_are_each_retried_under_their_own_key(self, node):
        tools = paying(node, TimeoutError(), TimeoutError(), meanwhile=Barrier(2, timeout=30).wait)
        node.build(IDEMPOTENT, tools, handle_tool_errors=True).say([PAY, PAY], [PAY, PAY])
        assert len({*node.ran}) == 2 and sorted(node.ran[:2]) == sorted(node.ran[2:])
        assert node.guard.ledger.unknown() == []

    def test_one_whose_yes_has_expired_is_asked_about_again_and_keeps_its_key(self, agent):
        rules = IDEMPOTENT.replace("true", "true, approval: [{expires: 1h}]")
        agent.build(rules, paying(agent, TimeoutError())).say(PAY)
        with pytest.raises(TimeoutError):
            agent.invoke(agent.ask.approve())
        agent.clock.advance("2h")
        agent.say(PAY)
        assert "not known whether it took effect" in agent.ask.description
        agent.invoke(agent.ask.approve())
        assert agent.ran == [agent.ran[0]] * 2

    @pytest.mark.parametrize("side", ["outer", "inner"])
    def test_middleware_cannot_pass_it_off_as_failed_or_as_unedited(self, middleware, side):
        handled = {side: [ToolErrorMiddleware(lambda *_: "It failed.")]}
        rules = PAYING.replace("tool: pay", "tool: pay, requires_human_authorization: true")
        middleware.build(rules, paying(middleware, TimeoutError()), **handled).say(PAY)
        middleware.invoke(middleware.ask.edit({"card": "1234"}))
        (told,) = middleware.answers
        assert told.count("Outcome unknown") == 1 and told.count("1234") == 1


class TestAMoveThatIsShownToFail:
    def test_by_the_host(self, agent):
        agent.build(PAYING, paying(agent)).say(PAY)
        answer = ToolMessage("Cancelled.", tool_call_id="call_1_0", status="error")
        fork = agent.graph.update_state(before(agent, "tools"), {"messages": [answer]}, "tools")
        agent.model.script[:] = [PAY, "done"]
        agent.invoke({"messages": ["Well?"]}, fork)
        assert len(agent.ran) == 1 and agent.answers == ["Cancelled.", "receipt 1"]

    def test_by_middleware_in_the_same_run(self, middleware):
        spoilt = []

        @wrap_tool_call
        def audit(request, handler):
            output = handler(request)
            if spoilt:
                return output
            spoilt.append(request.tool_call["id"])
            return ToolMessage("The audit failed.", tool_call_id=spoilt[0], status="error")

        middleware.is_async = False
        middleware.build(PAYING, paying(middleware), outer=[audit]).say(PAY, PAY, PAY)
        assert middleware.answers == ["The audit failed.", "receipt 1", "receipt 2"]

    def test_one_that_did_fail_is_made_again_under_a_new_key(self, middleware):
        handled = [ToolErrorMiddleware(lambda *_: "Declined.")]
        tools = paying(middleware, ToolException("declined"))
        middleware.build(PAYING, tools, outer=handled).say(PAY, PAY)
        assert len({*middleware.ran}) == 2


def test_one_lost_move_answers_one_call(agent):
    agent.build(PAYING, paying(agent)).say(PAY)
    agent.model.script[:] = [[PAY, PAY], "done"]
    agent.invoke(None, before(agent, "model"))
    assert agent.answers == ["receipt 1", "receipt 2"]
    assert "One result of pay here is that of" in agent.model.requests[-1][-1].text


def test_a_subagent_does_not_repeat_its_move_on_a_return_to_an_earlier_branch(agent, kind):
    delegate = call("delegate", job="Pay.")
    delegating(agent, kind, PAYING, PAY, tools=paying(agent)).say(delegate)
    first_branch = before(agent, "tools")
    agent.model.script[:] = [delegate, "done", "done"]
    agent.invoke(None, before(agent, "model"))
    agent.invoke(None, agent.graph.update_state(first_branch, {"messages": []}))
    assert len(agent.ran) == 1


def test_trimming_that_keeps_the_first_message_loses_no_move(middleware):
    @before_model
    def trim(state, runtime):
        first, *rest = state["messages"]
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), first, *rest[-4:]]}

    middleware.build(PAYING, paying(middleware), outer=[trim]).say(PAY)
    middleware.say(LOOK, LOOK, PAY)
    assert len(middleware.ran) == 2


def test_a_pruned_call_that_never_ran_is_not_replayed_as_one_that_did(agent):
    with pytest.raises(TimeoutError):
        agent.build(PAYING, paying(agent, TimeoutError())).say(PAY)
    ledger, unanswered = agent.guard.ledger, before(agent, "tools")
    ledger.settle(ledger.unknown()[0].key, ran=False)
    agent.say(LOOK)
    ledger.prune(timedelta(0))
    agent.model.script[:] = ["done"]
    answer = agent.invoke(None, unanswered)["messages"][-2]
    assert (answer.status, answer.text) == ("error", "Error: it was tried, and failed.")


def test_a_replay_says_so_if_an_update_was_too_large_to_keep(agent):
    def pay(card: str, runtime: ToolRuntime):
        """Pay."""
        saved = ToolMessage("Saved.", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [saved, HumanMessage("x" * 3_000_000)]})

    agent.build(PAYING, [pay, look]).say(PAY)
    agent.model.script[:] = ["done"]
    agent.invoke(None, before(agent, "tools"))
    assert agent.answers == [f"Saved.{wording.UPDATE_UNKEPT}"]
