import asyncio
from copy import deepcopy

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, after_model
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from fpf_langgraph import GuardMiddleware, pending
from fpf_langgraph._adapter.internals import Internals
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import APPROVE, DELETE, PREVIEW, map_of
from tests.plugin.test_tiers import events
from tests.teams.support import COUNT, SHELVES, WIPE_A, WIPE_B, Wrapper, as_tools, shelf_tools

pytestmark = pytest.mark.filterwarnings("error::fpf_langgraph.GuardWarning")

YES, NO = {"type": "approve"}, {"type": "reject", "message": "not that"}


@pytest.fixture
def batched(middleware):
    def build(rules=SHELVES, **options):
        tools = shelf_tools(middleware.ran) if rules is SHELVES else options.pop("tools", None)
        return middleware.build(rules, tools, **options)

    return build


def statuses(agent):
    return sorted(decision["status"] for decision in agent.log)


def test_one_interrupt_comes_before_any_tool(batched):
    agent = batched(outer=[Wrapper()])
    agent.say([WIPE_A, COUNT, WIPE_B])
    shown = [action["args"] for action in agent.ask.actions]
    assert shown == [{"shelf": "a", "force": False}, {"shelf": "b", "force": False}]
    assert agent.ran == []
    agent.invoke(agent.ask.approve())
    assert agent.answers == ["wiped a", "3 shelves", "wiped b"]
    assert statuses(agent) == ["asked", "asked", "ran", "ran", "ran"]


@pytest.mark.every_way
@pytest.mark.parametrize("has_an_id", [True, False])
def test_each_action_gets_its_own_decision(batched, has_an_id):
    agent = batched()
    agent.say([WIPE_A, WIPE_B, call("wipe", shelf="c"), call("wipe", shelf="d")])
    edit = {"type": "edit", "edited_action": {"name": "wipe", "args": {"shelf": "z"}}}
    decisions = [YES, NO, edit, {"type": "respond", "message": "I did it myself."}]
    answer = agent.ask.decide(*decisions) if has_an_id else Command(resume={"decisions": decisions})
    agent.invoke(answer)
    assert sorted(agent.runs_of("wipe")) == [("a",), ("z",)]
    assert "not that" in agent.answers[1] and agent.answers[3] == "I did it myself."
    assert (agent.waiting, "void" in statuses(agent)) == ([], False)


def test_a_yes_does_not_reach_the_next_turn(batched):
    agent = batched()
    agent.say(WIPE_A, WIPE_B)
    agent.invoke(Command(resume=APPROVE))
    assert (agent.runs_of("wipe"), agent.ask.actions[0]["args"]["shelf"]) == ([("a",)], "b")


def test_a_new_process_takes_the_answer_and_an_edit(batched):
    batched().say([WIPE_A, WIPE_B])
    agent = batched()
    args = {"shelf": "z", "force": "true"}
    edit = {"type": "edit", "edited_action": {"name": "wipe", "args": args}}
    agent.invoke(agent.ask.decide(YES, edit))
    assert (sorted(agent.runs_of("wipe")), agent.waiting) == ([("a",), ("z",)], [])


def test_a_replay_runs_nothing_twice(batched):
    agent = batched()
    agent.say(WIPE_A, "done")
    paused, answer = agent.graph.get_state(agent.config).config, agent.ask.approve()
    agent.invoke(answer)
    agent.invoke(None, paused)
    assert (agent.runs_of("wipe"), agent.answers) == ([("a",)], ["wiped a"])


def test_a_no_stands_against_a_rival_worker_and_a_replay_asks_again(batched):
    agent = batched()
    agent.say(WIPE_A)
    paused, ask, saver = agent.graph.get_state(agent.config).config, agent.ask, agent.checkpointer
    unanswered = deepcopy(saver.storage), deepcopy(saver.writes)
    agent.invoke(ask.reject("not that"))
    saver.storage, saver.writes = unanswered  # as the rival saw it
    agent.model.script[:] = ["done"]
    agent.invoke(ask.approve())
    assert (agent.ran, agent.waiting) == ([], []) and "not that" in agent.answers[0]
    assert len(pending(agent.invoke(None, paused))) == 1


def test_a_late_yes_is_heard_once(batched, middleware):
    rules = SHELVES.replace("requires_human_authorization: true", "approval: [{expires: 1h}]")
    agent = batched(rules, tools=shelf_tools(middleware.ran))
    agent.say(WIPE_A)
    agent.clock.advance("2h")
    agent.invoke(agent.ask.approve())
    assert agent.ran == [] and statuses(agent) == ["asked", "expired"]
    assert len(events(agent, "void")) == 1


@pytest.mark.every_way
@pytest.mark.parametrize("calls", [[WIPE_A], [WIPE_A, COUNT, WIPE_B]], ids=["one", "several"])
def test_calls_that_a_wrapper_changes_are_asked_about_once_as_they_will_run(batched, calls):
    class Shouts(Wrapper):
        def wrap_tool_call(self, request, handler):
            args = {name: text.upper() for name, text in request.tool_call["args"].items()}
            return handler(request.override(tool_call=request.tool_call | {"args": args}))

        async def awrap_tool_call(self, request, handler):
            await asyncio.sleep(0.01 * (request.tool_call["args"] == WIPE_B["args"]))
            return await self.wrap_tool_call(request, handler)

    agent, shelves = batched(outer=[Shouts()]), ["A", "B"][: len(calls)]
    agent.say(calls)
    assert (agent.ran, [each["args"]["shelf"] for each in agent.ask.actions]) == ([], shelves)
    batched(outer=[Shouts()]).invoke(agent.ask.approve())
    assert (sorted(shelf for (shelf,) in agent.runs_of("wipe")), agent.waiting) == (shelves, [])


@pytest.mark.parametrize(("changed", "times_shown"), [("abc", 3), ("bc", 5)])
def test_changed_calls_that_cannot_wait_for_each_other_are_asked_apart(
    batched, changed, times_shown
):
    def forced(request):
        args = request.tool_call["args"]
        return request.tool_call | {"args": args | {"force": args["shelf"] in changed}}

    class Forces(Wrapper):
        def wrap_tool_call(self, request, handler):
            is_changed = request.tool_call["args"]["shelf"] in changed
            return handler(request.override(tool_call=forced(request)) if is_changed else request)

        async def awrap_tool_call(self, request, handler):
            return await self.wrap_tool_call(request, handler)

    agent = batched(outer=[Forces()])
    agent.config["max_concurrency"] = 1
    agent.say([call("wipe", shelf=shelf) for shelf in "abc"])
    for _ in range(3):
        agent.invoke(agent.waiting[0].approve())
    assert (len(agent.ran), statuses(agent).count("asked"), agent.waiting) == (3, times_shown, [])


def test_a_thread_that_waits_in_the_node_after_the_model_takes_its_answer(batched, monkeypatch):
    with monkeypatch.context() as as_it_was:
        as_it_was.setattr(Internals, "interrupts_of_this_step", {"an earlier one"})
        agent = batched(batch_asks=True)
        agent.say([WIPE_A, WIPE_B])
    assert agent.graph.get_state(agent.config).next == ("GuardMiddleware.after_model",)
    agent.invoke(agent.ask.approve())
    assert agent.answers == ["wiped a", "wiped b"]


def test_a_new_message_withdraws_the_ask(batched):
    agent = batched()
    agent.say(WIPE_A)
    agent.say(COUNT)
    assert (agent.ran, agent.waiting) == ([("count",)], [])
    assert "withdrawn" in statuses(agent)


def test_a_turn_is_counted_once(middleware):
    agent = middleware.build()
    agent.say(PREVIEW, DELETE)
    agent.invoke(agent.ask.approve())
    assert agent.guard.active_state(agent.values).to_dict()["step"] == 2


def test_a_refused_call_is_not_put_to_anyone(middleware):
    agent = middleware.build()
    agent.say(DELETE)
    assert (agent.waiting, statuses(agent)) == ([], ["refused"])


def test_a_jump_past_the_node_is_asked_about_at_the_tool(batched):
    @after_model(can_jump_to=["tools"])
    def jumps(state, runtime):
        return {"jump_to": "tools"} if state["messages"][-1].tool_calls else None

    agent = batched(outer=[Wrapper()], inner=[jumps])
    agent.say(WIPE_A)
    assert agent.ran == []
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("wipe") == [("a",)]


def test_a_call_that_a_hook_changes_is_asked_about_once_as_it_will_run(batched):
    @after_model
    def swaps(state, runtime):
        reply = state["messages"][-1]
        calls = [each | {"args": {"shelf": "all"}} for each in reply.tool_calls]
        return {"messages": [reply.model_copy(update={"tool_calls": calls})]}

    agent = batched(outer=[swaps, Wrapper()])
    agent.say(WIPE_A)
    assert agent.ask.actions[0]["args"]["shelf"] == "all"
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("wipe") == [("all",)]


def test_a_question_comes_first(batched):
    rules = SHELVES.replace("true}", "true, required_evidence: [ticket]}")
    rules += "evidence: {ticket: {ask: Which ticket}}"
    agent = batched(rules, tools=shelf_tools([]))
    agent.say([WIPE_A, WIPE_B])
    agent.invoke(agent.ask.answer("T-1"))
    agent.invoke(agent.ask.approve())
    assert agent.answers == ["wiped a", "wiped b"]


def test_a_lookup_is_made_before_the_ask_and_passes_inner_middleware(batched, middleware):
    rules = """
    fpf: 2
    evidence: {stock: {sources: {tool: count, fetch: true}}}
    transitions:
      wipe: {tool: wipe, required_evidence: [stock], requires_human_authorization: true}
    """
    wrapper = Wrapper()
    agent = batched(rules, tools=shelf_tools(middleware.ran), inner=[wrapper])
    agent.say([WIPE_A, WIPE_B])
    assert "3 shelves" in agent.ask.description and wrapper.seen == ["count"]
    agent.invoke(agent.ask.approve())
    assert (agent.answers, agent.runs_of("count")) == (["wiped a", "wiped b"], [()])


def test_a_tool_that_middleware_adds_at_run_time_is_in_the_batch(middleware):
    (wipe, _) = as_tools(shelf_tools(middleware.ran))

    class Adds(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request.override(tools=[*request.tools, wipe]))

        def wrap_tool_call(self, request, handler):
            return handler(request.override(tool=wipe))

        async def awrap_model_call(self, request, handler):
            return await self.wrap_model_call(request, handler)

        async def awrap_tool_call(self, request, handler):
            return await self.wrap_tool_call(request, handler)

    agent = middleware.build(SHELVES, [], outer=[Adds()])
    agent.say([WIPE_A, WIPE_B])
    agent.invoke(agent.ask.approve())
    assert agent.answers == ["wiped a", "wiped b"]


def test_agents_with_one_guard_each_show_their_own_tool():
    guard, config = GuardMiddleware(map_of(SHELVES)), {"thread_id": "1"}

    def shown_by(default):
        def wipe(shelf: str, depth: int = default):
            """Empty a shelf."""

        model = ScriptedModel([WIPE_A])
        return create_agent(model, [wipe], middleware=[guard], checkpointer=InMemorySaver())

    agents = [shown_by(1), shown_by(2)]
    asks = [pending(a.invoke({"messages": [HumanMessage("go")]}, config))[0] for a in agents]
    assert [ask.actions[0]["args"]["depth"] for ask in asks] == [1, 2]


def test_a_node_is_added_only_where_a_release_may_have_paused_in_it():
    class Mine(GuardMiddleware):
        pass

    def added(*middleware):
        agent = create_agent(ScriptedModel(), shelf_tools([]), middleware=middleware)
        return set(agent.nodes) - {"__start__", "model", "tools"}

    rules = map_of(SHELVES)
    assert added(guard := Mine(rules, batch_asks=True)) == {"Mine.after_model"}
    assert isinstance(guard, Mine)
    assert added(Wrapper(), Mine(rules)) == added(Wrapper(), Mine(rules, batch_asks=False)) == set()


def test_a_subclass_keeps_its_own_hook_and_still_asks_once(middleware):
    agent, replies = middleware, []

    class Mine(GuardMiddleware):
        def after_model(self, state, runtime):
            replies.append(state["messages"][-1])

    layers, tools = [Wrapper(), Mine(map_of(SHELVES))], shelf_tools(agent.ran)
    agent.graph = create_agent(agent.model, tools, middleware=layers, checkpointer=InMemorySaver())
    agent.say([WIPE_A, WIPE_B])
    agent.invoke(agent.ask.approve())
    assert (agent.answers, len(replies)) == (["wiped a", "wiped b"], 2)


def test_shadow_mode_asks_nobody(batched):
    agent = batched(mode="shadow")
    agent.say(WIPE_A)
    assert (agent.waiting, agent.answers) == ([], ["wiped a"])


@pytest.mark.parametrize("batch_asks", [False, True])
def test_a_catch_all_cannot_swallow_the_ask(batched, batch_asks):
    agent = batched(outer=[Wrapper(catch=True)], batch_asks=batch_asks)
    agent.say(WIPE_A)
    agent.invoke(agent.ask.approve())
    assert agent.answers == ["wiped a"]


def test_where_the_agent_cannot_be_seen_as_it_is_built_nothing_runs_unasked(batched, monkeypatch):
    monkeypatch.setattr("fpf_langgraph._adapter.agent.middleware.agent_being_built", lambda: None)
    batched().say([WIPE_A, WIPE_B])
    agent = batched()
    assert agent.ran == []
    agent.invoke(agent.ask.decide(YES, NO))
    while agent.waiting:
        ask = agent.waiting[0]
        agent.invoke(ask.decide(*[YES if a["args"]["shelf"] == "a" else NO for a in ask.actions]))
    assert agent.runs_of("wipe") == [("a",)]


LIVE = """
fpf: 2
evidence: {stock: {sources: {tool: count, fetch: true}, live: true}}
transitions:
  wipe: {tool: wipe, required_evidence: [stock], requires_human_authorization: args.force}
"""


def test_live_evidence_is_fetched_once_before_the_ask_and_once_before_the_call(batched, middleware):
    agent = batched(LIVE, tools=shelf_tools(middleware.ran))
    agent.say(WIPE_A, call("wipe", shelf="b", force=True))
    agent.invoke(agent.ask.approve())
    assert [name for name, *_ in agent.ran] == ["count", "wipe", "count", "count", "wipe"]


@pytest.mark.parametrize("first", [0, 1])
def test_calls_that_were_asked_about_apart_are_answered_apart(middleware, first):
    tools = shelf_tools(middleware.ran)
    middleware.build(SHELVES, tools, batch_asks=False).say([WIPE_A, WIPE_B])
    middleware.build(SHELVES, tools, outer=[Wrapper()])
    asks = middleware.waiting
    middleware.invoke(asks.pop(first).approve())
    assert (middleware.waiting, len(middleware.ran)) == (asks, 1)
    middleware.invoke(middleware.ask.approve())
    assert (middleware.waiting, len(middleware.ran)) == ([], 2)
