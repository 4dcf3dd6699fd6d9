"""A move is not made again when the host goes back in a thread, or edits it, however it does so."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.func import entrypoint, task
from langgraph.graph import MessagesState, StateGraph

from fpf_langgraph import GuardMiddleware, ThreadBusyError
from fpf_langgraph.testing import call
from tests.plugin.desk import CLOSE, CREDIT, DESK
from tests.plugin.harness import Agent, map_of
from tests.teams.support import SHELVES, WIPE_A, delegating, shelf_tools

RULES = """
fpf: 2
free_tools: [delegate]
transitions:
  pay: {tool: pay}
  wipe: {tool: wipe, requires_human_authorization: true}
"""
PAY, PAY_MORE, DELEGATE = call("pay", amount=1), call("pay", amount=2), call("delegate", job="a")


def tools_of(agent):
    def pay(amount: int):
        """Pay."""
        agent.ran.append(amount)
        return "paid"

    def wipe():
        """Wipe."""

    return [pay, wipe]


@pytest.fixture
def payer(agent):
    return agent.build(RULES, tools_of(agent))


def history(agent):
    return [*agent.graph.get_state_history(agent.config)][::-1]


def go_on(agent, config, *replies):
    agent.model.script[:] = [*replies, "done"]
    agent.invoke(None, config)


def test_a_fork_from_before_later_messages(payer):
    for _ in range(2):
        payer.say(PAY)
    payer.say(PAY_MORE)
    go_on(payer, history(payer)[1].config, PAY, PAY)
    assert payer.ran == [1, 1, 2]
    payer.say(PAY)
    assert payer.ran == [1, 1, 2, 1]


def test_a_reply_that_is_removed_to_be_made_anew(payer):
    payer.say(PAY)
    payer.model.script[:] = [PAY, "done"]
    payer.invoke({"messages": [RemoveMessage(each.id) for each in payer.values["messages"][1:]]})
    assert (payer.ran, payer.answers) == ([1], ["paid"])


def test_but_a_history_that_is_trimmed_loses_no_move(payer):
    for _ in range(3):
        old = [RemoveMessage(each.id) for each in payer.values.get("messages", ())]
        payer.model.script[:] = [PAY, "done"]
        payer.invoke({"messages": [*old, "Again."]})
    assert payer.ran == [1, 1, 1]


def test_a_message_that_loses_another_of_its_calls(payer):
    payer.say([PAY_MORE, PAY])
    before_the_tools = history(payer)[2]
    message = before_the_tools.values["messages"][-1]
    edited = {"messages": [message.model_copy(update={"tool_calls": message.tool_calls[1:]})]}
    go_on(payer, payer.graph.update_state(before_the_tools.config, edited))
    assert (sorted(payer.ran), payer.answers) == ([1, 2], ["paid"])


def test_a_stream_that_is_read_again_makes_no_call_that_was_told_as_withdrawn(kind):
    agent = Agent(kind, is_async=False)
    agent.build(RULES, tools_of(agent)).model.script[:] = [PAY]
    stream = agent.graph.stream({"messages": ["Pay."]}, agent.config, durability="sync")
    next(stream)
    agent.say()
    with pytest.raises(ThreadBusyError):
        list(stream)
    assert (agent.ran, agent.values["messages"][-1].text) == ([], "done")


class TestAYesThatIsTakenBack:
    """The call has run, and in a fork the answer is a no."""

    HAS_RUN = "the same call has run already, in a part of the conversation that is no longer here."
    NOT_REPEATED = (
        "ok\n\n[That is the result of the same call, made earlier. It was not made again.]"
    )

    def approved_and_forked(self, agent, rules):
        agent.build(rules, shelf_tools(agent.ran)).say(WIPE_A)
        agent.invoke(agent.ask.approve())
        go_on(agent, history(agent)[1].config, WIPE_A)

    def test_by_a_reviewer(self, agent):
        self.approved_and_forked(agent, SHELVES)
        agent.invoke(agent.ask.reject("keep it"))
        told = f'Not made again: a person said no: "keep it".\nBut {self.HAS_RUN}'
        assert (agent.model.requests[-1][-1].text, agent.answers) == (told, [told])
        assert agent.ran == [("wipe", "a")]

    def test_by_a_rule(self, agent):
        once = "budgets: {once: {moves: [wipe], max: 1, over: deny}}"
        self.approved_and_forked(agent, SHELVES + once)
        told = agent.model.requests[-1][-1].text
        assert told.startswith("Refused (") and f"\nBut {self.HAS_RUN}" in told
        assert "NOT done" not in told

    def said_yes_and_then_no(self, desk, *calls):
        desk.write("Close it", [*calls])
        asked = desk.graph.get_state(desk.config).config
        with suppress(TimeoutError):
            desk.write("yes", "Closed.")
        desk.write("no", "It is too late.", config=asked)
        messages = desk.requests[-1]
        since = messages[[m.text for m in messages].index("no") :]
        return [m.text for m in since if m.type == "tool"]

    def test_by_the_user(self, any_desk):
        told = self.said_yes_and_then_no(any_desk.open(), CLOSE, call("close", id="L2"))
        assert told == [self.NOT_REPEATED] * 2
        assert any_desk.write("Oh", "Sorry.") == "Sorry."
        assert sorted(any_desk.ran) == [("close", "L1"), ("close", "L2")]

    def test_of_a_call_in_doubt(self, desk):
        desk.open().errors["close"] = TimeoutError()
        (told,) = self.said_yes_and_then_no(desk, CLOSE)
        assert told.startswith("Outcome unknown") and desk.ran == [("close", "L1")]

    def test_does_not_try_an_idempotent_call_again(self, desk):
        desk.open(DESK.replace("tool: close", "tool: close\n    idempotent: true"))
        desk.errors["close"] = TimeoutError()
        self.said_yes_and_then_no(desk, CLOSE)
        assert desk.ran == [("close", "L1")]

    def test_from_before_a_review_in_the_background(self, desk):
        desk.open().write("Credit me", CREDIT, "It is in review.")
        waiting = desk.graph.get_state(desk.config).config
        desk.decide("approve", "ann", "Good news.")
        reply = desk.write("Cancel that", "Too late.", config=waiting)
        assert reply == "Too late.\n\nYou have been credited."
        assert (desk.requests[-1][-1].text, desk.ran) == (self.NOT_REPEATED, [("credit", 5)])
        assert desk.write("Oh", "Sorry.") == "Sorry."


class TestASubagent:
    def team(self, agent, *calls):
        return delegating(agent, agent.kind, RULES, *calls, tools=tools_of(agent))

    def test_that_starts_afresh_because_the_host_updated_its_paused_thread(self, agent):
        self.team(agent, PAY, call("wipe")).say(DELEGATE)
        agent.graph.update_state(agent.config, {"messages": []})
        agent.invoke(None)
        agent.invoke(agent.ask.approve())
        assert (agent.ran, agent.waiting) == ([1], [])

    def test_loses_no_move_by_the_loser_of_a_double_click(self, agent):
        def approver(runtime):
            if clicks and "|" in runtime.execution_info.checkpoint_ns:  # in the subagent
                with ThreadPoolExecutor() as pool:
                    pool.submit(agent.invoke, clicks.pop()).result()
            return "ann"

        clicks, calls = [], (call("wipe"), PAY)
        delegating(agent, agent.kind, RULES, *calls, tools=tools_of(agent), approver=approver)
        agent.say(DELEGATE)
        clicks.append(agent.ask.approve())
        with pytest.raises(ThreadBusyError):
            agent.invoke(clicks[0])
        agent.say(DELEGATE)
        agent.invoke(agent.ask.approve())
        assert agent.ran == [1, 1]

    @pytest.mark.parametrize("step", [1, 2])
    def test_in_a_replay(self, agent, step):
        self.team(agent, PAY).say(DELEGATE)
        agent.say(DELEGATE)
        go_on(agent, history(agent)[step].config, *[DELEGATE] * (step == 1))
        assert agent.ran == [1, 1]

    def test_of_an_unguarded_parent_some_runs_after_it_failed(self, payer):
        def fail(messages):
            raise ValueError

        parent = StateGraph(MessagesState).add_node("agent", payer.graph.builder.compile())
        payer.graph, counts = parent.set_entry_point("agent").compile(payer.checkpointer), []
        for replies in ([PAY, fail], [], [PAY], [PAY]):
            with suppress(ValueError):
                payer.say(*replies)
            counts.append(len(payer.ran))
        assert counts == [1, 1, 1, 2]


def test_a_node_that_is_run_again_after_an_update(middleware):
    agent = middleware
    pay = GuardMiddleware(map_of(RULES)).wrap(tools_of(agent)[0])
    builder = StateGraph(MessagesState).add_node("pay", lambda _: pay.invoke({"amount": 1}) and {})
    agent.graph = builder.set_entry_point("pay").compile(agent.checkpointer)
    agent.say()
    go_on(agent, agent.graph.update_state(history(agent)[1].config, {"messages": ["Now."]}))
    assert agent.ran == [1]
    agent.graph.update_state(agent.config, {"messages": ["Once more."]})
    agent.say()
    assert agent.ran == [1, 1]


def test_a_task_that_is_replayed():
    agent = Agent("middleware", is_async=False)
    pay = GuardMiddleware(map_of(RULES)).wrap(tools_of(agent)[0])
    paying = task(name="pay")(lambda: pay.invoke({"amount": 1}))
    agent.graph = entrypoint(agent.checkpointer)(lambda _: paying().result())
    agent.invoke(1)
    go_on(agent, history(agent)[0].config)
    assert agent.ran == [1]
    agent.invoke(1)
    assert agent.ran == [1, 1]
