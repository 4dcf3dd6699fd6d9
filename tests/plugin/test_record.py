"""What has happened stays so, whatever is done to the messages or however a task is run again."""

import asyncio
import sqlite3
import sys
import threading
from contextlib import suppress

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command

from fpf_core import SpeechActPrimitive
from fpf_langgraph import GuardNode, GuardState, pending
from fpf_langgraph._ledger import memory
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import APPROVE, DELETE, PREVIEW, TABLES, Agent, map_of

BILLS = """
fpf: 1
start: {state: open}
free_tools: [weather]
evidence:
  quote: {sources: quote, max_age: 30s, invalidated_by: [refund]}
budgets:
  cash: {moves: refund, sum: args.amount, max: 100, over: deny}
transitions:
  pay: {tool: pay, from_state: open, to_state: paid}
  refund: {tool: refund, required_evidence: [quote]}
  buy: {tool: buy, required_evidence: [quote], requires_human_authorization: true}
"""
PAY, QUOTE, BUY, WEATHER = map(call, ("pay", "quote", "buy", "weather"))
REFUND = call("refund", amount=80)


def bills(agent, text=BILLS, options=None, **bodies):
    """Each tool notes its run, and then does what is given under its name."""

    def named(name):
        def run(amount: int = 0):
            agent.ran.append((name,))
            return bodies.get(name, lambda: "ok")()

        return tool(name, description=name)(run)

    tools = [named(name) for name in ("pay", "quote", "refund", "buy", "weather")]
    return agent.build(text, tools, **options or {})


def failing(times=1):
    errors = [ConnectionError()] * times

    def body():
        if errors:
            raise errors.pop()
        return "ok"

    return body


@pytest.fixture
def restart(monkeypatch):
    """Lose all that the process holds. The next guard that is built starts from the checkpoints."""
    return lambda: monkeypatch.setattr(memory, "_THREADS", memory._Threads())


def test_a_call_that_raised_stays_charged(agent):
    with pytest.raises(ConnectionError):
        bills(agent, refund=failing()).say(QUOTE, REFUND)
    agent.clock.advance("1h")
    agent.say(QUOTE, REFUND)
    assert len(agent.runs_of("refund")) == 1
    assert "20 of 100 left" in agent.answers[-1]


@pytest.mark.parametrize(("wait", "runs"), [("1s", 2), ("1m", 1)])
def test_a_retry_is_judged_again_and_charged_once(agent, wait, runs):
    with pytest.raises(ConnectionError):
        bills(agent, refund=failing()).say(QUOTE, REFUND)
    agent.clock.advance(wait)
    agent.invoke(None)
    agent.say(QUOTE, REFUND)
    assert len(agent.runs_of("refund")) == runs
    assert "20 of 100 left" in agent.answers[-1]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_siblings_error_does_not_rerun_a_move(kind, restart, restarts):
    agent, paid, once = Agent(kind, is_async=False), threading.Event(), failing()
    bodies = {"pay": paid.set, "weather": lambda: paid.wait(10) and once()}
    with pytest.raises(ConnectionError):
        bills(agent, **bodies).say([PAY, WEATHER])
    if restarts:
        restart()
        bills(agent, **bodies)
    agent.invoke(None)
    assert (len(agent.runs_of("pay")), len(agent.runs_of("weather"))) == (1, 2)
    assert agent.guard.slice(agent.values)["at"] == "paid"


def test_removing_messages_rewinds_nothing(agent):
    everything = [RemoveMessage(message.id) for message in bills(agent).say(PAY)["messages"]]
    agent.model.script[:] = [PAY, "done"]
    agent.invoke({"messages": [*everything, HumanMessage("again")]})
    assert len(agent.runs_of("pay")) == 1


@pytest.mark.parametrize("back", [-1, -2, -4, 2])
def test_a_fork_rewinds_no_charge_or_position(agent, back):
    bills(agent).say(QUOTE, REFUND, PAY)
    fork = list(agent.graph.get_state_history(agent.config))[back].config
    agent.model.script[:] = [QUOTE, REFUND, PAY, "done"]
    agent.invoke(None, fork)
    assert (len(agent.runs_of("refund")), len(agent.runs_of("pay"))) == (1, 1)


@pytest.mark.parametrize("how", ["deleted", "another checkpointer"])
def test_a_thread_id_that_is_used_again_is_a_new_thread(agent, how):
    bills(agent).say(PAY)
    if how == "deleted":
        agent.checkpointer.delete_thread("t")
    else:
        agent.graph.checkpointer = InMemorySaver()
    agent.say(PAY)
    assert len(agent.runs_of("pay")) == 2


def test_a_queued_call_is_judged_as_it_starts(kind):
    agent = Agent(kind, is_async=False)
    bills(agent, buy=lambda: agent.clock.advance("45s")).say(QUOTE, [BUY, BUY, BUY])
    agent.config["max_concurrency"] = 1
    while agent.waiting:
        agent.invoke(agent.waiting[0].approve())
    assert len(agent.runs_of("buy")) == 1


def test_a_speech_acts_call_runs_once(agent):
    bills(agent).say(QUOTE)
    active = agent.guard.active_state(agent.values)
    active.add_speech_act(SpeechActPrimitive("ok", move="buy", args={"amount": 0}, approver="ada"))
    agent.graph.update_state(agent.config, agent.guard.update(agent.values, active))
    agent.say(BUY)
    assert agent.log.decisions[-1]["approver"]["id"] == "ada"
    before = next(s for s in agent.graph.get_state_history(agent.config) if s.next == ("tools",))
    for config in (before.config, before.parent_config):
        agent.model.script[:] = [BUY, "done"]
        agent.invoke(None, config)
    assert len(agent.runs_of("buy")) == 1


def test_the_hosts_change_stands_over_the_turn_before_it(agent):
    bills(agent).say([PAY, WEATHER])
    active = agent.guard.active_state(agent.values)
    active.change_frame(None, "open")
    agent.graph.update_state(agent.config, agent.guard.update(agent.values, active))
    agent.say(PAY, PAY)
    assert len(agent.runs_of("pay")) == 2


def test_what_a_lost_result_might_have_dropped_is_dropped(kind):
    agent = Agent(kind, is_async=False)
    text = BILLS.replace("[refund]}", "[{move: pay, when: result == 'moved'}]}")
    bills(agent, text).say(QUOTE, PAY)
    assert "quote" in agent.values["fpf"]["evidence"]
    agent.config = {"configurable": {"thread_id": "u"}}
    with suppress(SystemExit):
        bills(agent, text, pay=sys.exit).say(QUOTE, PAY)
    agent.say(REFUND)
    assert agent.runs_of("refund") == []


@pytest.mark.filterwarnings("ignore::fpf_langgraph.GuardWarning")
@pytest.mark.parametrize("by_id", [True, False])
def test_with_the_default_ledger_a_pause_and_the_state_outlive_a_restart(kind, restart, by_id):
    saver = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
    agent = Agent(kind, is_async=False, checkpointer=saver)
    bills(agent).say(QUOTE, REFUND, QUOTE, [WEATHER, BUY])
    restart()
    bills(agent).invoke(agent.ask.approve() if by_id else Command(resume=APPROVE))
    restart()
    bills(agent).say(REFUND)
    assert [len(agent.runs_of(name)) for name in ("refund", "weather", "buy")] == [1, 1, 1]


def test_workers_with_a_ledger_each_follow_the_checkpoint(agent, monkeypatch):
    workers = [memory._Threads(), memory._Threads()]
    for turn, replies in enumerate([[QUOTE], [PAY, REFUND], [PAY, REFUND, QUOTE, REFUND]]):
        monkeypatch.setattr(memory, "_THREADS", workers[turn % 2])
        bills(agent).say(*replies)
    assert (len(agent.runs_of("refund")), len(agent.runs_of("pay"))) == (1, 1)


def test_the_default_ledger_stays_within_its_size_and_loses_no_state(kind, monkeypatch, restart):
    restart()
    monkeypatch.setattr(memory, "MAX_CALL_BYTES", 10_000)
    monkeypatch.setattr(memory, "MAX_THREAD_BYTES", 10_000)
    agent = bills(Agent(kind, is_async=False))
    for thread in [*range(20), 0]:
        agent.config = {"configurable": {"thread_id": thread}}
        agent.say(PAY)
    assert len(agent.runs_of("pay")) == 20
    assert len(agent.guard.ledger._calls) < 5
    assert len(memory._THREADS._threads) == memory._THREADS_ALWAYS_KEPT


def test_large_evidence_is_checkpointed_once_and_is_still_there(agent, restart):
    text = BILLS.replace("{tool: refund,", "{tool: refund, checks: {long: size(quote) == 50000},")
    bills(agent, text, quote=lambda: "x" * 50_000).say(QUOTE, WEATHER, WEATHER)
    assert len(str(agent.values["fpf"])) < 2000
    restart()
    active = bills(agent, text).guard.active_state(agent.values)
    agent.graph.update_state(agent.config, agent.guard.update(agent.values, active))
    assert len(str(agent.values["fpf"])) < 2000
    agent.say(REFUND)
    assert len(agent.runs_of("refund")) == 1
    assert agent.values["fpf_evidence"] == {}


def test_the_node_takes_a_timeout():
    guard = GuardNode(map_of(TABLES), Agent("node", True).build().guard.tools)
    llm = ScriptedModel([PREVIEW, DELETE, "done"])

    def model(state: GuardState):
        return {"messages": [llm.invoke(guard.messages(state))]}

    builder = StateGraph(MessagesState).add_node(model).add_node("tools", guard, timeout=30)
    builder.add_edge(START, "model").add_edge("tools", "model")
    graph = builder.add_conditional_edges("model", tools_condition).compile(InMemorySaver())
    config = {"configurable": {"thread_id": "t"}}
    (ask,) = pending(asyncio.run(graph.ainvoke({"messages": ["go"]}, config)))
    assert asyncio.run(graph.ainvoke(ask.approve(), config))["messages"][-2].text == "deleted 10"


def test_calls_with_no_id_all_run(agent):
    bills(agent).say(AIMessage("", tool_calls=[WEATHER | {"id": ""}, QUOTE | {"id": ""}]))
    assert sorted(agent.ran) == [("quote",), ("weather",)]
