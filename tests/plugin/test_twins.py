"""When a call is one that was made before, and when it is a new one. Models are scripted."""

from contextlib import suppress
from datetime import timedelta
from threading import Barrier

import pytest
from langchain.agents.middleware import (
    ToolErrorMiddleware,
    after_model,
    before_model,
    wrap_tool_call,
)
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import ToolException
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from fpf_langgraph import LedgerError, idempotency_key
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


@pytest.mark.parametrize("call_id", ["", "call_0", None])
class TestAProviderWithOneIdForEveryCall:
    def asks(self, call_id, *calls):
        return AIMessage("", tool_calls=[dict(each, id=call_id) for each in calls])

    def test_a_siblings_error_is_not_the_moves(self, agent, call_id):
        calls = [PAY, call("nothing")] if call_id else [call("nothing"), PAY]
        agent.build(PAYING, paying(agent)).say(self.asks(call_id, *calls))
        agent.say(self.asks(call_id, PAY))
        assert (len(agent.ran), agent.answers[-1]) == (2, "receipt 2")

    def test_a_replay_is_a_tools_message(self, agent, call_id):
        agent.build(PAYING, paying(agent)).say(self.asks(call_id, PAY))
        agent.model.script[:] = [self.asks(call_id, PAY), "done"]
        agent.invoke(None, before(agent, "model"))
        assert (len(agent.ran), agent.answers) == (1, ["receipt 1"])


@pytest.mark.parametrize("carried", [slice(None), slice(-1, None)])
def test_a_handoff_that_is_not_repeated_carries_the_history_of_its_own_branch(agent, carried):
    def pay(card: str, runtime: ToolRuntime):
        """Pay."""
        agent.ran.append(card)
        paid = ToolMessage("Paid.", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [*runtime.state["messages"][carried], paid]})

    agent.build(PAYING, [pay, look]).say(LOOK, PAY)
    agent.model.script[:] = [PAY, "done"]
    messages = agent.invoke(None, before(agent, "model"))["messages"]
    assert [each.type for each in messages] == ["human", "ai", "tool", "ai"]
    assert (len(agent.ran), agent.answers) == (1, ["Paid."])


def test_a_reply_that_is_removed_before_the_user_writes_again(agent):
    agent.build(PAYING, paying(agent)).say(PAY)
    agent.model.script[:] = [PAY, "done"]
    removed = [RemoveMessage(each.id) for each in agent.values["messages"][1:]]
    agent.invoke({"messages": [*removed, "Try again."]})
    assert (len(agent.ran), agent.answers) == (1, ["receipt 1"])


def test_but_a_reply_without_its_calls_still_shows_the_move(agent):
    agent.build(PAYING, paying(agent)).say(PAY)
    agent.model.script[:] = [PAY, "done"]
    removed = [RemoveMessage(each.id) for each in agent.values["messages"][1:-1]]
    agent.invoke({"messages": [*removed, "Pay once more."]})
    assert agent.answers == ["receipt 2"]


@pytest.mark.parametrize("feedback", [[], [HumanMessage("Do better.")]])
def test_a_reply_that_a_grader_takes_back_in_the_same_run(middleware, feedback):
    @after_model(can_jump_to=["model"])
    def grade(state, runtime):
        if state["messages"][-1].text == "bad":
            removed = [RemoveMessage(each.id) for each in state["messages"][1:]]
            return {"messages": [*removed, *feedback], "jump_to": "model"}
        return None

    middleware.build(PAYING, paying(middleware), outer=[grade]).say(PAY, "bad", PAY)
    assert (len(middleware.ran), middleware.answers) == (1, ["receipt 1"])


class TestAThreadThatIsCopied:
    RULES = """
    fpf: 2
    start: {state: open}
    free_tools: [look]
    transitions: {pay: {tool: pay, from_state: open, to_state: paid}}
    """

    def copied_in_doubt(self, agent):
        agent.build(self.RULES, paying(agent, TimeoutError())).say(LOOK)
        with pytest.raises(TimeoutError):
            agent.say(PAY)
        agent.say()
        saved = agent.checkpointer
        for each in [*saved.list(agent.config)][::-1]:
            at = (each.parent_config or {}).get("configurable", {}) | {"thread_id": "copy"}
            at["checkpoint_ns"] = each.config["configurable"]["checkpoint_ns"]
            versions = each.checkpoint["channel_versions"]
            saved.put({"configurable": at}, each.checkpoint, each.metadata, versions)
        agent.config = {"configurable": {"thread_id": "copy"}}

    @pytest.mark.parametrize(("ran", "runs"), [(True, 1), (False, 2)])
    def test_waits_until_the_doubt_of_its_source_is_settled(self, agent, ran, runs):
        self.copied_in_doubt(agent)
        (unknown,) = agent.guard.ledger.unknown()
        with pytest.raises(LedgerError, match=f"first settle {unknown.key}"):
            agent.say(PAY)
        agent.guard.ledger.settle(unknown.key, ran=ran)
        agent.say(PAY)
        assert len(agent.ran) == runs


def test_the_hosts_update_gives_back_nothing_that_was_spent_since_it_read_the_state(agent):
    rules = PAYING + "evidence: {seen: {}}\nbudgets: {once: {moves: [pay], max: 1, over: deny}}"
    agent.build(rules, paying(agent)).say(LOOK)
    values = agent.values
    active = agent.guard.active_state(values)
    agent.say(PAY)
    active.add_evidence("seen")
    agent.graph.update_state(agent.config, agent.guard.update(values, active))
    agent.say(PAY)
    assert len(agent.ran) == 1 and "seen" in agent.memory["evidence"]
