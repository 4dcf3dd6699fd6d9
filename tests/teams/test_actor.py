"""An agent that begins after a yes works for the actor, and not for whoever said it."""

from functools import partial

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import RunControl, get_runtime

from fpf_langgraph import GuardMiddleware, pending
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.io import SYNC
from fpf_langgraph.testing import DecisionLog, ScriptedModel, call
from tests.plugin.harness import map_of
from tests.teams.support import COUNT, SHELVES, WIPE_A, WIPE_B, member, shelf_tools

pytestmark = pytest.mark.filterwarnings("ignore:someone other than the actor resumed")

RULES = """
fpf: 2
roles: {boss: }
free_tools: [delegate]
transitions:
  wipe: {tool: wipe, requires_human_authorization: true, self_approval: false}
  count: {tool: count, allowed_roles: boss}
"""
CLERK, BOSS = {"id": "clerk", "roles": []}, {"id": "ann", "roles": ["boss"]}
CONFIG = {"configurable": {"thread_id": "t"}}


def team(kind, how, ran, last="done", **second_options):
    log = DecisionLog()
    options = {
        "actor": lambda runtime: runtime.context["id"],
        "roles": lambda runtime: runtime.context["roles"],
        "approver": lambda runtime: runtime.context,
        "on_decision": log,
    }
    script = [COUNT, WIPE_B, "done"]
    second = member(kind, RULES, shelf_tools(ran), script, "second", **options | second_options)

    def delegate():
        """Hand the rest over."""
        return second.invoke({"messages": ["Go on."]})["messages"][-1].text

    script = [WIPE_A, call("delegate") if how == "subagent" else "done", last]
    first = member(kind, RULES, [*shelf_tools(ran), delegate], script, "first", **options)
    builder = StateGraph(MessagesState).add_node("first", first).add_edge(START, "first")
    if how == "next node":
        builder.add_node("second", second).add_edge("first", "second")
    return builder.compile(InMemorySaver()), log


@pytest.mark.parametrize("kind", ["node", "middleware", "batch"])
@pytest.mark.parametrize("how", ["subagent", "next node"])
@pytest.mark.parametrize("shares_a_control", [False, True])
def test_it_has_neither_the_approvers_name_nor_their_roles(kind, how, shares_a_control):
    ran = []
    graph, log = team(kind, how, ran)
    invoke = partial(
        graph.invoke, config=CONFIG, control=RunControl() if shares_a_control else None
    )
    (ask,) = pending(invoke({"messages": ["Go."]}, context=CLERK))
    (ask,) = pending(invoke(ask.approve(), context=BOSS))
    (ask,) = pending(invoke(ask.approve(), context=CLERK))
    assert "other than the actor" in ask.problem
    invoke(ask.approve(), context=BOSS)
    assert ran == [("wipe", "a"), ("wipe", "b")]
    assert {decision["actor"] for decision in log} == {"clerk"}


@pytest.mark.parametrize("thread_id", ["t", "another"])
def test_the_next_user_is_the_actor_though_the_runs_share_a_control(thread_id):
    graph, log = team("middleware", "subagent", [], last=WIPE_B)
    invoke = partial(graph.invoke, control=RunControl(), durability="sync")
    (ask,) = pending(invoke({"messages": ["Go."]}, CONFIG, context=CLERK))
    invoke(ask.approve(), CONFIG, context=BOSS)
    invoke({"messages": ["Again."]}, {"configurable": {"thread_id": thread_id}}, context=BOSS)
    assert log.decisions[-1]["actor"] == "ann"


def test_it_keeps_what_its_own_guard_was_given_outright():
    ran = []
    graph, log = team("middleware", "subagent", ran, actor="bot", roles=["boss"])
    (ask,) = pending(graph.invoke({"messages": ["Go."]}, CONFIG, context=CLERK))
    graph.invoke(ask.approve(), CONFIG, context=BOSS)
    assert (ran[-1], log.decisions[-1]["actor"]) == (("count",), "bot")


def test_threads_that_share_a_control_share_no_turn():
    guard = GuardMiddleware(map_of(SHELVES), actor=lambda runtime: runtime.context["id"])
    model = ScriptedModel([[WIPE_A, WIPE_B]] * 2)
    graph = create_agent(model, shelf_tools([]), middleware=[guard], checkpointer=InMemorySaver())
    invoke = partial(graph.invoke, {"messages": ["Go."]}, control=RunControl())
    for who in (CLERK, BOSS):
        asks = pending(invoke({"configurable": {"thread_id": who["id"]}}, context=who))
        assert [ask.request["fpf"]["actor"] for ask in asks] == [who["id"]]


HOST = {
    "actor": lambda runtime: runtime.context["id"],
    "roles": lambda runtime: runtime.context["roles"],
    "approver": lambda runtime: runtime.context,
    "unmapped_tools": "refuse",
}


def test_a_human_message_that_middleware_adds_does_not_make_the_approver_the_actor(middleware):
    @before_model
    def critic(state, runtime):
        has_worked = state["messages"][-1].type == "tool"
        return {"messages": [HumanMessage("Check your work.")] * has_worked}

    agent = middleware.build(
        RULES, shelf_tools(middleware.ran), outer=[critic], hide_tools=True, **HOST
    )
    agent.say(WIPE_A, COUNT, COUNT, context=CLERK)
    agent.invoke(agent.ask.approve(), context=BOSS)
    assert agent.ran == [("wipe", "a")]
    assert "count" not in agent.model.offered
    agent.say(COUNT, context=BOSS)
    assert agent.ran[-1] == ("count",)


@pytest.mark.parametrize("how", ["outermost", "nested"])
class TestRunsThatShareAControl:
    def graph(self, how, kind, rules, ran, script, **options):
        agent = member(kind, rules, shelf_tools(ran), script, "agent", **options)
        if how == "nested":
            agent.checkpointer = True
            agent = StateGraph(MessagesState).add_node(agent).add_edge(START, "agent").compile()
        agent.checkpointer = InMemorySaver()
        return partial(agent.invoke, config=CONFIG, control=RunControl())

    def test_a_role_that_is_lost_in_a_pause_is_noticed(self, how, kind, recwarn):
        ran, roles = [], ["boss"]
        rules = SHELVES.replace("wipe,", "wipe, allowed_roles: boss,") + "roles: {boss: }"
        script = [[WIPE_A, COUNT], "done"]
        invoke = self.graph(how, kind, rules, ran, script, roles=lambda runtime, actor: roles)
        (ask,) = pending(invoke({"messages": ["Go."]}))
        roles.clear()
        invoke(ask.approve())
        assert ran == [("count",)]
        assert not [each for each in recwarn if "caught the pause" in str(each.message)]

    def test_each_message_of_the_user_is_heard(self, how, kind):
        ran = []
        rules = SHELVES.replace(
            "requires_human_authorization: true", "origins: {args.shelf: [user_message]}"
        )
        invoke = self.graph(how, kind, rules, ran, [WIPE_A, "done", WIPE_B, "done"])
        for shelf in "ab":
            invoke({"messages": [f"Wipe {shelf}."]})
        assert ran == [("wipe", "a"), ("wipe", "b")]


def test_with_no_checkpointer_runs_that_share_a_control_share_no_evidence(agent):
    rules = "fpf: 2\nevidence: {stock: {sources: count}}\n"
    rules += "transitions: {wipe: {tool: wipe, required_evidence: [stock]}}"
    agent.checkpointer, agent.config, control = None, {}, RunControl()
    agent.build(rules, shelf_tools(agent.ran))
    agent.say(COUNT, WIPE_A, control=control)
    agent.say(WIPE_B, control=control)
    assert agent.ran == [("count",), ("wipe", "a")]


def test_a_run_holds_no_turn_once_its_tasks_have_ended(middleware):
    runs = []

    def note(runtime):
        runs.append(GraphTask(get_config(), SYNC).run)
        return "clerk"

    agent = middleware.build(SHELVES, shelf_tools([]), actor=note, batch_asks=False)
    agent.say([WIPE_A, COUNT, WIPE_B, call("wipe")])
    while agent.waiting:
        agent.invoke(agent.waiting[0].approve())
    assert len(set(runs)) == 3 and not any("turn" in name for run in runs for name in run.shared)


@pytest.mark.parametrize("workers", ["node", "middleware"])
def test_a_subagent_that_is_given_the_thread_id_again_is_still_of_the_team(agent, workers):
    rules = RULES + "  load: {tool: load}\nbudgets: {once: {moves: load, max: 1, over: deny}}"

    def load():
        """Fill the shelves."""
        agent.ran.append(("load",))
        return "loaded"

    def delegate():
        """Hand the rest over."""
        script = [[call("load"), COUNT], "done"]
        worker = member(workers, rules, tools, script, "worker", **HOST)
        worker.invoke({"messages": ["Go on."]}, CONFIG, context=get_runtime().context)
        return "done"

    tools = [*shelf_tools(agent.ran), load]
    agent.build(rules, [*tools, delegate], **HOST)
    agent.say(WIPE_A, call("delegate"), call("delegate"), call("load"), context=CLERK)
    agent.invoke(agent.ask.approve(), context=BOSS)
    assert agent.ran == [("wipe", "a"), ("load",)]
    assert "budget once" in agent.answers[-1]
