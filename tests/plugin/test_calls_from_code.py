"""Calls that code makes: another tool, a plain node, a task, and a script in langchain-quickjs."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_quickjs import CodeInterpreterMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, RetryPolicy, interrupt

from fpf_langgraph import (
    ApprovalQueue,
    CallRefusedError,
    GuardMiddleware,
    GuardNode,
    GuardState,
    GuardWarning,
    pending,
)
from fpf_langgraph.deepagents import create_guarded_deep_agent
from fpf_langgraph.testing import DecisionLog, ScriptedModel, call
from tests.plugin.harness import Agent, map_of

GARDEN = """
fpf: 2
free_tools: [eval, chores]
evidence:
  seen: {sources: {tool: look, key: args.bed}, ttl_steps: 3}
transitions:
  water:
    tool: water
    checks: {little: {condition: args.litres < 9, description: Less than nine litres.}}
  uproot:
    tool: uproot
    required_evidence: {seen: args.bed}
    requires_human_authorization: true
"""
THREAD = {"configurable": {"thread_id": "t"}}
ALL_THREE = """
const bed = await tools.look({bed: "north"});
await tools.water({litres: bed.plants});
await tools.uproot({bed: "north"});
"""
LOOK, WATER, UPROOT = ("look", "north"), ("water", 3), ("uproot", "north")


def garden(ran):
    @tool
    def look(bed: str) -> dict:
        """Look at a bed."""
        ran.append(("look", bed))
        return {"plants": 3, "owner": "kit"}

    @tool
    def water(litres: float) -> str:
        """Water the garden."""
        time.sleep(0.1 if litres == 8 else 0)
        ran.append(("water", litres))
        return "watered"

    @tool
    def uproot(bed: str) -> str:
        """Clear a bed."""
        ran.append(("uproot", bed))
        return "cleared"

    return [look, water, uproot]


def all_three(look, water, uproot):
    water.invoke({"litres": look.invoke({"bed": "north"})["plants"]})
    return uproot.invoke("north")


def with_chores(agent, work, text=GARDEN, **options):
    """An agent whose tool `chores` gives `work` the guarded tools."""
    tools = garden(agent.ran)

    @tool
    def chores() -> str:
        """Do the chores."""
        return work(*map(agent.guard.wrap, tools))

    return agent.build(text, [*tools, chores], **options)


def with_scripts(agent, text=GARDEN, *, where="inner", by_name=True, **options):
    tools = garden(agent.ran)
    scripts = CodeInterpreterMiddleware(ptc=[t.name for t in tools] if by_name else tools)
    return agent.build(text, tools if by_name else [], **{where: [scripts]}, **options)


def statuses(agent):
    return [(each["tool"], each["status"]) for each in agent.log]


# Inside another tool.


def test_a_tools_calls_run_once_each_through_a_pause(agent, ledger):
    with_chores(agent, all_three, ledger=ledger).say(call("chores"))
    assert agent.ran == [LOOK, WATER]
    assert agent.ask.actions[0]["args"] == {"bed": "north"}
    agent.invoke(agent.ask.approve())
    assert (agent.ran, agent.answers, agent.waiting) == ([LOOK, WATER, UPROOT], ["cleared"], [])
    assert statuses(agent).count(("uproot", "asked")) == 1


def test_a_no_stops_the_tool_and_the_model_hears_what_was_done(agent):
    with_chores(agent, all_three).say(call("chores"))
    agent.invoke(agent.ask.reject("Keep it."))
    assert agent.ran == [LOOK, WATER]
    assert "Keep it." in agent.answers[0]
    assert "do not repeat them: water." in agent.answers[0]


def test_a_bare_yes_reaches_the_call(agent):
    with_chores(agent, all_three).say(call("chores"))
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}))
    assert agent.ran == [LOOK, WATER, UPROOT]


def test_an_edit_runs_and_the_model_is_told(agent):
    def work(look, water, uproot):
        look.invoke("south")
        return all_three(look, water, uproot)

    with_chores(agent, work).say(call("chores"))
    agent.invoke(agent.ask.edit({"bed": "south"}))
    assert agent.runs_of("uproot") == [("south",)]
    assert "A person changed the code's call of uproot" in agent.model.requests[-1][-1].text


def test_the_same_call_twice_is_two_calls(agent):
    def work(look, water, uproot):
        water.invoke({"litres": 3})
        return all_three(look, water, uproot)

    with_chores(agent, work).say(call("chores"))
    agent.invoke(agent.ask.approve())
    assert agent.ran == [WATER, LOOK, WATER, UPROOT]


def test_code_that_makes_up_new_arguments_does_not_repeat_its_move(agent):
    litres = count(1)

    def work(look, water, uproot):
        water.invoke({"litres": next(litres)})
        look.invoke("north")
        return uproot.invoke("north")

    with_chores(agent, work).say(call("chores"))
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("water") == [(1,)]
    assert "with other arguments" in agent.answers[0]


def test_moves_of_code_that_the_user_wrote_past_are_not_made_again(agent):
    with_chores(agent, all_three).say(call("chores"))
    agent.say(call("water", litres=3))
    assert agent.runs_of("water") == [(3,)]
    assert agent.guard.ledger.pending() == []


def test_a_loop_does_not_get_round_a_budget_for_the_turn(agent):
    text = GARDEN + "budgets: {few: {moves: water, max: 2, window: turn, over: deny}}"

    def work(look, water, uproot):
        return [water.invoke({"litres": litres}) for litres in range(5)]

    with_chores(agent, work, text).say(call("chores"), call("water", litres=7))
    assert agent.runs_of("water") == [(0,), (1,), (7,)]


def test_a_call_that_the_user_must_confirm_is_refused(agent):
    text = GARDEN.replace("tool: water", "tool: water\n    confirm: '\"Water?\"'")
    with_chores(agent, all_three, text).say(call("chores"))
    assert (agent.ran, agent.waiting) == ([LOOK], [])
    assert "by making the call itself" in agent.answers[0]


def test_the_user_gets_the_receipt_of_a_call_by_code(middleware):
    text = GARDEN.replace("tool: water", "tool: water\n    tell_user: '\"Watered.\"'")
    with_chores(middleware, all_three, text).say(call("chores"))
    assert middleware.invoke(middleware.ask.approve())["messages"][-1].text == "done\n\nWatered."


def test_a_lookup_is_made_for_it(agent):
    text = GARDEN.replace("key: args.bed}", "key: args.bed, fetch: true}")
    with_chores(agent, lambda look, water, uproot: uproot.invoke("north"), text).say(call("chores"))
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("uproot") == [("north",)]
    assert agent.ran[0] == LOOK


def test_a_caught_pause_is_still_asked_and_no_fallback_runs(agent):
    def work(look, water, uproot):
        look.invoke("north")
        try:
            return uproot.invoke("north")
        except Exception:
            return water.invoke({"litres": 1})

    with_chores(agent, work).say(call("chores"))
    agent.invoke(agent.ask.approve())
    assert agent.ran == [LOOK, UPROOT]


def test_a_move_that_catches_the_pause_is_not_run_again(agent):
    text = GARDEN.replace(", chores]", "]") + "  chores: {tool: chores}"

    def work(look, water, uproot):
        try:
            return all_three(look, water, uproot)
        except Exception:
            return "gave up"

    with pytest.warns(GuardWarning, match="caught the pause"):
        with_chores(agent, work, text).say(call("chores"))
    assert (agent.ran, agent.answers) == ([LOOK, WATER], ["gave up"])


def test_each_question_of_a_wrapped_tool_gets_its_own_answer(agent):
    @tool
    def water(litres: float) -> str:
        """Water the garden."""
        return interrupt(f"Which can for {litres}?")

    @tool
    def chores() -> list:
        """Do the chores."""
        return " ".join(agent.guard.wrap(water).invoke({"litres": n}) for n in (1, 2))

    look, _, uproot = garden(agent.ran)
    agent.build(GARDEN, [look, water, uproot, chores]).say(call("chores"))
    agent.invoke(Command(resume="red"))
    agent.invoke(Command(resume="blue"))
    assert agent.answers == ["red blue"]


def test_the_tools_in_a_tools_runtime_are_guarded(agent):
    @tool
    def chores(runtime: ToolRuntime) -> str:
        """Do the chores."""
        return next(t for t in runtime.tools if t.name == "water").invoke({"litres": 50})

    agent.build(GARDEN, [*garden(agent.ran), chores]).say(call("chores"))
    assert agent.ran == []
    assert "Less than nine litres" in agent.answers[0]


def test_a_wrapped_tool_that_the_model_calls_is_judged_once():
    ran, log = [], DecisionLog()
    guard = GuardMiddleware(map_of(GARDEN), on_decision=log)
    model = ScriptedModel([call("water", litres=3), "Done."])
    create_agent(model, [*map(guard.wrap, garden(ran))], middleware=[guard]).invoke(
        {"messages": "Go."}
    )
    assert (ran, [each["status"] for each in log]) == ([WATER], ["ran"])


def test_subagents_behind_a_wrapped_tool_each_keep_their_own_place(agent):
    helper = graph_of(lambda state: {"messages": [AIMessage(interrupt(state["messages"][0].text))]})
    helper = helper.builder.compile()

    @tool
    def water(litres: float) -> str:
        """Water the garden."""
        return " ".join(m.text for m in helper.invoke({"messages": [str(litres)]})["messages"])

    @tool
    def chores() -> str:
        """Do the chores."""
        return " ".join(agent.guard.wrap(water).invoke({"litres": n}) for n in (1, 2))

    look, _, uproot = garden(agent.ran)
    agent.build(GARDEN, [look, water, uproot, chores]).say(call("chores"))
    agent.invoke(Command(resume="red"))
    agent.invoke(Command(resume="blue"))
    assert agent.answers == ["1.0 red 2.0 blue"]


def test_the_queue_resumes_a_call_by_code(kind):
    agent = with_chores(Agent(kind, True), all_three)
    agent.say(call("chores"))
    queue = ApprovalQueue(agent.guard.ledger, agent.graph)
    (ask,) = agent.guard.ledger.pending()
    queue.answer(ask.approve(), by="ann")
    queue.sweep()
    assert (agent.ran, agent.answers) == ([LOOK, WATER, UPROOT], ["cleared"])


def test_shadow_mode_reports_and_blocks_nothing(agent):
    work = lambda look, water, uproot: water.invoke({"litres": 50})  # noqa: E731
    with_chores(agent, work, mode="shadow").say(call("chores"))
    assert agent.ran == [("water", 50)]
    assert [each["legal"] for each in agent.log if each["tool"] == "water"] == [False]


def test_withheld_fields_do_not_reach_code(agent):
    text = GARDEN + "withhold: {owners: {tool: look, fields: [owner]}}"
    seen = []
    with_chores(agent, lambda look, *_: seen.append(look.invoke("north")), text).say(call("chores"))
    assert seen[0]["plants"] == 3
    assert "kit" not in repr(seen)


# In a plain node, and in the functional API.


@pytest.fixture
def ran():
    return []


@pytest.fixture
def guard(kind, ran):
    rules = map_of(GARDEN)
    return GuardNode(rules, garden(ran)) if kind == "node" else GuardMiddleware(rules)


def graph_of(*nodes, state=MessagesState, **options):
    builder = StateGraph(state)
    for n, node in enumerate(nodes):
        builder.add_node(f"n{n}", node, **options).add_edge(f"n{n - 1}" if n else START, f"n{n}")
    return builder.compile(InMemorySaver())


def test_a_plain_node_pauses_and_repeats_nothing(guard, ran, is_async):
    tools = [*map(guard.wrap, garden(ran))]
    graph = graph_of(lambda _: {"messages": [AIMessage(all_three(*tools))]}, state=GuardState)
    invoke = (lambda *given: asyncio.run(graph.ainvoke(*given))) if is_async else graph.invoke
    (ask,) = pending(invoke({"messages": []}, THREAD))
    result = invoke(ask.approve(), THREAD)
    assert (ran, result["messages"][-1].text) == ([LOOK, WATER, UPROOT], "cleared")
    assert "seen" in guard.active_state(result).to_dict()["evidence"]


def test_each_node_is_a_turn_so_evidence_ages(guard, ran):
    look, water, uproot = map(guard.wrap, garden(ran))

    def node(its, args):
        return lambda _: its.invoke(args) and None

    waterings = [node(water, {"litres": 1})] * 4
    with pytest.raises(CallRefusedError, match="seen"):
        graph_of(node(look, "north"), *waterings, node(uproot, "north")).invoke(
            {"messages": []}, THREAD
        )


def test_a_retried_node_repeats_nothing(guard, ran):
    water, attempts = guard.wrap(garden(ran)[1]), count()

    def node(_):
        water.invoke({"litres": 3})
        if next(attempts) < 2:
            raise ConnectionError

    retry = RetryPolicy(initial_interval=0, jitter=False)
    graph_of(node, retry_policy=retry).invoke({"messages": []}, THREAD)
    assert (ran, next(attempts)) == ([WATER], 3)


def test_a_plain_tool_node_answers_a_refusal_and_asks_about_each_call(guard, ran):
    node = ToolNode([*map(guard.wrap, garden(ran))])

    def proposing(*calls):
        made = [{"name": n, "args": args, "id": f"{n}{i}"} for i, (n, args) in enumerate(calls)]
        return lambda _: {"messages": [AIMessage("", tool_calls=made)]}

    first = proposing(("look", {"bed": "a"}), ("look", {"bed": "b"}), ("water", {"litres": 50}))
    graph = graph_of(first, node, proposing(*(("uproot", {"bed": bed}) for bed in "ab")), node)
    result, asked = graph.invoke({"messages": []}, THREAD), []
    assert result["messages"][3].status == "error"
    while asks := pending(result):
        asked.append(asks[0].actions[0]["args"]["bed"])
        result = graph.invoke(asks[0].approve(), THREAD)
    assert sorted(asked) == ["a", "b"]
    assert sorted(ran) == [("look", "a"), ("look", "b"), ("uproot", "a"), ("uproot", "b")]


def test_calls_may_come_in_another_order_after_a_pause(guard, ran):
    look, _, uproot = map(guard.wrap, garden(ran))
    orders = iter(["ab", "ab", "ba"])

    def node(_):
        look.batch(["a", "b"])
        for bed in next(orders):
            uproot.invoke(bed)

    graph = graph_of(node)
    result = graph.invoke({"messages": []}, THREAD)
    for _ in "ab":
        result = graph.invoke(pending(result)[0].approve(), THREAD)
    assert ran[2:] == [("uproot", "a"), ("uproot", "b")]


def test_a_node_that_fails_and_is_resumed_repeats_nothing(guard, ran):
    water, attempts = guard.wrap(garden(ran)[1]), count()

    def node(_):
        water.invoke({"litres": 3})
        if not next(attempts):
            raise ConnectionError

    graph = graph_of(node)
    with pytest.raises(ConnectionError):
        graph.invoke({"messages": []}, THREAD)
    graph.invoke(None, THREAD)
    assert ran == [WATER]
    graph.invoke({"messages": []}, THREAD)
    assert ran == [WATER, WATER]


def test_a_call_whose_outcome_is_unknown_is_not_made_again(guard, ran):
    @guard.wrap
    def water(litres: float) -> str:
        """Water the garden."""
        ran.append(litres)
        raise TimeoutError

    graph = graph_of(lambda _: water.invoke({"litres": 3}))
    with pytest.raises(TimeoutError):
        graph.invoke({"messages": []}, THREAD)
    for given in (None, {"messages": []}):
        with pytest.raises(CallRefusedError, match="known"):
            graph.invoke(given, THREAD)
    assert ran == [3]


def test_it_never_runs_outside_a_run(guard, ran):
    with pytest.raises(RuntimeError, match="only inside a LangGraph run"):
        guard.wrap(garden(ran)[1]).invoke({"litres": 3})
    assert ran == []


def test_a_thread_of_the_nodes_own_needs_only_its_config(guard, ran):
    water = guard.wrap(garden(ran)[1])

    def node(_, config: RunnableConfig):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda n: water.invoke({"litres": n}, config), range(4)))

    graph_of(node).invoke({"messages": []}, THREAD)
    assert sorted(ran) == [("water", n) for n in range(4)]


def test_tasks_side_by_side_are_each_asked_about_once(guard, ran):
    look, _, uproot = map(guard.wrap, garden(ran))

    @task
    def clear(bed):
        look.invoke(bed)
        return uproot.invoke(bed)

    @entrypoint(checkpointer=InMemorySaver())
    def flow(beds):
        return [each.result() for each in [clear(bed) for bed in beds]]

    result, asked = flow.invoke(["a", "b"], THREAD), []
    while isinstance(result, dict):
        ask = next(a for a in pending(result))
        asked.append(ask.actions[0]["args"]["bed"])
        result = flow.invoke(ask.approve(), THREAD)
    assert (result, sorted(asked)) == (["cleared"] * 2, ["a", "b"])
    assert sorted(ran) == [("look", "a"), ("look", "b"), ("uproot", "a"), ("uproot", "b")]


@pytest.mark.parametrize("in_a_task", [True, False])
@pytest.mark.parametrize("form", ["state", "messages", "calls"])
def test_the_node_takes_and_gives_what_a_tool_node_does(ran, form, in_a_task):
    guard = GuardNode(map_of(GARDEN), garden(ran))

    def act(name, args):
        made = {"name": name, "args": args, "id": "same", "type": "tool_call"}
        messages = [AIMessage("", tool_calls=[made])]
        given = {"state": {"messages": messages}, "messages": messages, "calls": [made]}[form]
        output = guard.invoke(given)
        assert form == "messages" or list(output) == ["messages"]
        return (output if form == "messages" else output["messages"])[0].text

    @entrypoint(checkpointer=InMemorySaver())
    def flow(steps):
        return [task(act)(*step).result() if in_a_task else act(*step) for step in steps]

    north, little = {"bed": "north"}, ("water", {"litres": 3})
    flow.invoke([little, little, ("look", north)], THREAD)
    (ask,) = pending(flow.invoke([little, ("uproot", north)], THREAD))
    assert flow.invoke(ask.approve(), THREAD) == ["watered", "cleared"]
    assert ran == [WATER, WATER, LOOK, WATER, UPROOT]


def test_a_functional_agent_gets_advice_and_keeps_its_place(ran):
    guard = GuardNode(map_of(GARDEN), garden(ran))
    model = ScriptedModel([call("uproot", bed="north"), call("look", bed="north"), "Done."])

    @entrypoint(checkpointer=InMemorySaver())
    def flow(messages):
        while messages:
            reply = task(lambda seen: model.invoke(guard.messages(seen)))(messages).result()
            if not reply.tool_calls:
                break
            messages = [*messages, reply, *task(guard.invoke)([*messages, reply]).result()]
        return list(guard.active_state(messages).to_dict()["evidence"])

    assert flow.invoke([HumanMessage("Go.")], THREAD) == ["seen"]
    assert model.requests[1][-1].text.startswith("Not done yet. Call look")
    assert flow.invoke([], THREAD) == ["seen"]


# In a script.


@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize("where", ["inner", "outer"])
def test_a_scripts_calls_run_once_each_through_a_pause(middleware, where, by_name):
    agent = with_scripts(middleware, where=where, by_name=by_name)
    agent.say(call("eval", code=f"{{{ALL_THREE}}}"))
    assert agent.ran == [LOOK, WATER]
    agent.invoke(agent.ask.approve())
    assert agent.ran == [LOOK, WATER, UPROOT]
    assert "cleared" in agent.answers[0]


def test_a_script_with_declarations_at_its_top_goes_on(middleware):
    with_scripts(middleware).say(call("eval", code=ALL_THREE))
    middleware.invoke(middleware.ask.approve())
    assert middleware.ran == [LOOK, WATER, UPROOT], middleware.answers


def test_a_script_goes_on_in_another_process(tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "c.db")) as saver:
        agent = Agent("middleware", False, checkpointer=saver)
        with_scripts(agent).say(call("eval", code=ALL_THREE))
        with_scripts(agent).invoke(agent.ask.approve())
    assert agent.ran == [LOOK, WATER, UPROOT]


def test_a_pause_cancels_no_call_beside_it_and_all_are_asked_about_at_once(middleware):
    code = """
    await Promise.all(["a", "b"].map(bed => tools.look({bed})));
    const clear = bed => tools.uproot({bed});
    await Promise.all([clear("a"), tools.water({litres: 8}), clear("b")])
    """
    agent = with_scripts(middleware)
    agent.say(call("eval", code=code))
    assert agent.runs_of("water") == [(8,)]
    one, other = agent.waiting
    agent.invoke(Command(resume=one.approve().resume | other.approve().resume))
    assert (sorted(agent.runs_of("uproot")), agent.runs_of("water")) == ([("a",), ("b",)], [(8,)])
    assert statuses(agent).count(("uproot", "asked")) == 2
    assert "unknown" not in dict(statuses(agent)).values()


def test_a_deep_agents_script_and_its_subagent_are_guarded(is_async):
    agent = Agent("middleware", is_async)
    text = GARDEN.replace("chores]", "ls, glob, grep, '*_file', delete, execute]")
    code = """{
        await tools.look({bed: "north"});
        await task({description: "Water.", subagentType: "general-purpose"});
        await tools.uproot({bed: "north"});
    }"""
    text += "  task: {tool: task}"
    agent.graph = create_guarded_deep_agent(
        GuardMiddleware(map_of(text)),
        model=agent.model,
        tools=garden(agent.ran),
        middleware=[CodeInterpreterMiddleware(ptc=["look", "uproot"])],
        checkpointer=agent.checkpointer,
    )
    agent.say(call("eval", code=code), call("water", litres=3), "Watered.")
    agent.invoke(agent.ask.approve())
    assert agent.ran == [LOOK, WATER, UPROOT], agent.answers


def test_a_script_cannot_catch_a_pause(middleware):
    code = f"try {{{ALL_THREE}}} catch (error) {{ await tools.water({{litres: 1}}) }}"
    with_scripts(middleware).say(call("eval", code=code))
    middleware.invoke(middleware.ask.approve())
    assert middleware.ran == [LOOK, WATER, UPROOT]


@pytest.mark.parametrize("form", ["{}", "try {{ {} }} catch (error) {{ 'failed' }}"])
def test_the_model_hears_why_a_scripts_call_was_refused(middleware, form):
    code = form.format("await tools.water({litres: 50})")
    with_scripts(middleware).say(call("eval", code=code))
    assert middleware.ran == []
    assert "Less than nine litres" in middleware.model.requests[-1][-1].text
