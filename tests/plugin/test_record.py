"""What has happened stays so, whatever is done to the messages or however a task is run again."""

import asyncio
import sys
import threading
from contextlib import closing, contextmanager, suppress

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command

from fpf_core import SpeechActPrimitive
from fpf_langgraph import GuardNode, GuardState, LedgerError, MemoryLedger, SqliteLedger, pending
from fpf_langgraph._ledger.base import last_seen
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import APPROVE, DELETE, PREVIEW, TABLES, Agent, map_of

pytestmark = pytest.mark.every_way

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


def failing(error=ConnectionError):
    errors = [error]

    def body():
        if errors:
            raise errors.pop()
        return "ok"

    return body


def restart():
    """Lose all that the process has cached of any thread."""
    last_seen.clear()


def test_a_call_that_raised_stays_charged(agent):
    with pytest.raises(ConnectionError):
        bills(agent, refund=failing()).say(QUOTE, REFUND)
    agent.clock.advance("1h")
    agent.say(QUOTE, call("refund", amount=21))
    assert len(agent.runs_of("refund")) == 1
    assert "20 of 100 left" in agent.answers[-1]


@pytest.mark.parametrize(("wait", "runs"), [("1s", 2), ("1m", 1)])
def test_a_retry_is_judged_again_and_charged_once(agent, wait, runs):
    with pytest.raises(ToolException):
        bills(agent, refund=failing(ToolException)).say(QUOTE, REFUND)
    agent.clock.advance(wait)
    agent.invoke(None)
    agent.say(QUOTE, REFUND)
    assert len(agent.runs_of("refund")) == runs
    assert "20 of 100 left" in agent.answers[-1]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_siblings_error_does_not_rerun_a_move(kind, restarts):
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
    assert "quote" in agent.memory["evidence"]
    agent.config = {"configurable": {"thread_id": "u"}}
    with suppress(SystemExit):
        bills(agent, text, pay=sys.exit).say(QUOTE, PAY)
    agent.say(REFUND)
    assert agent.runs_of("refund") == []


@pytest.mark.parametrize("by_id", [True, False])
def test_with_the_default_ledger_a_pause_and_the_state_outlive_a_restart(kind, tmp_path, by_id):
    agent = Agent(kind, is_async=False)

    @contextmanager
    def a_process():
        restart()
        with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as agent.checkpointer:
            yield bills(agent)

    with a_process():
        agent.say(QUOTE, REFUND, QUOTE, [WEATHER, BUY])
    with a_process():
        agent.invoke(agent.ask.approve() if by_id else Command(resume=APPROVE))
    with a_process():
        agent.say(REFUND)
    assert [len(agent.runs_of(name)) for name in ("refund", "weather", "buy")] == [1, 1, 1]
    with closing(SqliteLedger(tmp_path / "threads.db")) as ledger:
        started = [event["tool"] for event in ledger.trail("t") if event["event"] == "started"]
    assert {"refund", "buy"} <= set(started)


def test_a_ledger_that_is_behind_the_checkpoint_starts_no_move(agent, tmp_path):
    bills(agent, options={"ledger": f"sqlite:///{tmp_path}/first.db"}).say(PAY)
    with pytest.raises(LedgerError, match="ahead of its ledger"):
        bills(agent, options={"ledger": f"sqlite:///{tmp_path}/second.db"}).say(PAY)
    assert len(agent.runs_of("pay")) == 1


def test_a_thread_that_has_left_the_cache_has_lost_nothing(kind, monkeypatch):
    monkeypatch.setattr("fpf_langgraph._runtime.driver._STATES_CACHED", 2)
    agent = bills(Agent(kind, is_async=False))
    for thread in [*range(4), 0]:
        agent.config = {"configurable": {"thread_id": thread}}
        agent.say(PAY)
    assert len(agent.runs_of("pay")) == 4


def test_large_evidence_stays_out_of_the_checkpoint_and_is_still_there(agent):
    text = BILLS.replace("{tool: refund,", "{tool: refund, checks: {long: size(quote) == 50000},")
    bills(agent, text, quote=lambda: "x" * 50_000).say(QUOTE, WEATHER, WEATHER)
    assert len(str(agent.values["fpf"])) < 2000
    restart()
    active = bills(agent, text).guard.active_state(agent.values)
    agent.graph.update_state(agent.config, agent.guard.update(agent.values, active))
    assert len(str(agent.values["fpf"])) < 2000
    agent.say(REFUND)
    assert len(agent.runs_of("refund")) == 1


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


@pytest.mark.filterwarnings("ignore::fpf_langgraph.GuardWarning")
@pytest.mark.parametrize("move", [PAY, REFUND], ids=["position", "budget"])
def test_with_no_checkpointer_a_history_that_is_sent_again_reopens_nothing(agent, move):
    agent.checkpointer = None
    history = bills(agent).say(QUOTE, move)["messages"]
    agent.model.script[:] = [QUOTE, move]
    with pytest.raises(RuntimeError, match="has run, and with no checkpointer"):
        agent.invoke({"messages": [*history, HumanMessage("again")]})
    assert [len(agent.runs_of(name)) for name in ("quote", move["name"])] == [2, 1]


def test_a_thread_that_is_forgotten_leaves_nothing_in_the_cache(agent):
    agent.build(ledger=(ledger := MemoryLedger())).say(PREVIEW)
    assert "logs" in repr(last_seen[ledger])
    assert ledger.forget_thread("t")
    assert "logs" not in repr(last_seen.get(ledger))
