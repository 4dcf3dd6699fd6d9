"""Each private part of LangGraph that `_adapter/internals.py` leans on, in that file's order.

An upgrade that moves one fails here, under the name of what has moved.
"""

import asyncio
import gc
import pickle
import sqlite3
from contextlib import closing, suppress
from copy import copy
from dataclasses import make_dataclass, replace
from typing import Annotated, get_type_hints

import aiosqlite
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, before_model
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.config import get_config
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, InjectedStore, ToolNode, ToolRuntime
from langgraph.runtime import get_runtime
from langgraph.types import CachePolicy, Command, RetryPolicy, interrupt
from typing_extensions import TypedDict

from fpf_langgraph._adapter import internals
from fpf_langgraph._adapter.execution import request_for
from fpf_langgraph._adapter.internals import Internals, OutsideARun
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.io import SYNC, run_sync
from fpf_langgraph.testing import ScriptedModel

CONFIG = {"configurable": {"thread_id": "t"}}
GO = {"count": 0}
ENDINGS = pytest.mark.parametrize(
    ("ending", "fails"),
    [(lambda: None, False), (lambda: interrupt("?"), False), (lambda: 1 / 0, True)],
)


class State(TypedDict):
    count: int


def here():
    return Internals(get_config())


def builder_of(work, **options):
    return StateGraph(State).add_node("work", work, **options).add_edge(START, "work")


class Probe:
    """A graph whose one node notes what `read` says of its task, and then asks its `questions`."""

    def __init__(self, read, questions=0, checkpointer=True, cache=None, **options):
        def work(state):
            self.seen.append(read(here()))
            for number in range(questions):
                interrupt(number)

        self.seen, saver = [], InMemorySaver() if checkpointer else None
        self.graph = builder_of(work, **options).compile(saver, cache=cache)

    def inside_another(self):
        self.graph.checkpointer = None
        self.graph = builder_of(self.graph).compile(InMemorySaver())
        return self

    def run(self, *inputs, config=CONFIG, **options):
        for each in inputs:
            self.result = self.graph.invoke(each, config, **options)
        return self.seen


# Of the task's own graph.


@pytest.mark.parametrize("key", ["__pregel_call", "__pregel_scratchpad", "__pregel_send"])
def test_with_a_private_key_gone_nothing_runs_and_the_error_says_why(key):
    def work(state, config: RunnableConfig):
        Internals({"configurable": {k: v for k, v in config["configurable"].items() if k != key}})

    with pytest.raises(OutsideARun, match=f"lacks {key}.*not supported"):
        builder_of(work).compile().invoke(GO)


def test_the_loop_is_found_from_a_node_with_a_timeout():
    async def work(state):
        return {"count": here().steps[0]}

    assert asyncio.run(builder_of(work, timeout=30).compile().ainvoke(GO)) == {"count": 1}


def test_the_checkpointer_is_the_tasks_own_or_an_outer_graphs():
    def read(task):
        return task.checkpointer, task.can_pause

    own, outer = Probe(read), Probe(read).inside_another()
    assert Probe(read, checkpointer=False).run(GO) == [(None, False)]
    assert own.run(GO) == [(own.graph.checkpointer, True)]
    assert outer.run(GO) == [(outer.graph.checkpointer, True)]
    outer.graph.nodes["work"].bound.checkpointer = False
    assert outer.run(GO)[-1] == (outer.graph.checkpointer, False)


def test_the_namespace_tells_an_inner_graph_from_the_outermost():
    assert Probe(lambda task: task.namespace).run(GO) == [""]
    (inner,) = Probe(lambda task: task.namespace).inside_another().run(GO)
    assert inner.startswith("work:")


def test_steps_are_those_of_the_outermost_graph_and_of_this_one():
    assert Probe(lambda task: task.steps).inside_another().run(GO, GO) == [(1, 1), (4, 1)]


def test_first_steps_are_where_this_run_began():
    probe = Probe(lambda task: task.first_steps[0], questions=1)
    assert probe.run(GO, Command(resume=1), GO) == [-1, 1, 2]


def test_inner_inputs_are_those_of_the_graphs_inside_the_outermost():
    assert Probe(lambda task: task.inner_inputs).run(GO) == [[]]
    assert Probe(lambda task: task.inner_inputs).inside_another().run(GO) == [[GO]]


def test_a_task_can_be_ended_from_inside_and_its_edges_still_run():
    builder = builder_of(lambda state: here().end_the_task({"count": 7}))
    builder.add_node("double", lambda state: {"count": 2 * state["count"]})
    graph = builder.add_edge("work", "double").compile()
    assert graph.invoke(GO) == builder_of(graph).compile().invoke(GO) == {"count": 14}


def test_a_graphs_nodes_and_an_agents_tools_are_known():
    def look():
        """Look."""

    def reply(messages):
        return f"{here().has_node('tools')} {here().has_node('x')} {[*here().tools_of_the_agent()]}"

    result = create_agent(ScriptedModel(reply), [look]).invoke({"messages": ["go"]})
    assert result["messages"][-1].text == "True False ['look']"


@pytest.mark.parametrize(
    ("policy", "cache", "is_cached"),
    [(CachePolicy(), True, True), (CachePolicy(), False, False), (None, True, False)],
)
def test_a_task_knows_whether_it_is_cached(policy, cache, is_cached):
    def read(task):
        return task.is_cached(get_runtime().execution_info.task_id)

    probe = Probe(read, cache=InMemoryCache() if cache else None, cache_policy=policy)
    assert probe.run(GO) == [is_cached]


def test_earlier_answers_are_listed_for_this_task_and_for_each():
    def read(task):
        return [*task.answers_in_order], [[*each] for each in task.answers_of_each_task()]

    seen = Probe(read, questions=2).run(GO, Command(resume="a"), Command(resume="b"))
    assert (seen[0], seen[-1]) == (([], [[]]), (["a"], [["a"]]))


def test_questions_are_numbered():
    assert Probe(lambda its: [its.next_answer(), its.next_answer()]).run(GO) == [[0, 1]]


def test_what_finished_tasks_wrote_is_seen_on_a_resume():
    probe = Probe(lambda its: its.written_in_this_step("count"), questions=1)
    builder = probe.graph.builder.add_node("other", lambda state: {"count": 7})
    probe.graph = builder.add_edge(START, "other").compile(InMemorySaver())
    assert probe.run(GO, Command(resume=1))[-1] == [7]


def test_the_interrupts_of_a_step_are_known_on_a_resume():
    probe = Probe(lambda task: task.interrupts_of_this_step, questions=1)
    probe.run(GO)
    (raised,) = probe.result["__interrupt__"]
    assert probe.run(Command(resume="yes")) == [set(), {raised.id}]


def test_a_task_is_unfinished_until_it_has_written():
    def read(task):
        return task.unfinished_tasks == {get_runtime().execution_info.task_id}

    assert Probe(read).run(GO) == [True]


def test_an_async_run_waits_for_work_in_its_background():
    done = []

    async def later():
        await asyncio.sleep(0.01)
        done.append("later")

    async def work(state):
        done.append(here().was_invoked_async)
        here().in_the_background(later)

    asyncio.run(builder_of(work).compile().ainvoke(GO))
    assert done == [True, "later"]


def test_the_state_can_be_read_from_anywhere_in_a_task():
    assert Probe(lambda its: [its.read(), its.read(["count", "none"])]).run(GO) == [[GO, GO]]


def test_an_entrypoint_is_told_from_a_graph_and_an_async_run_from_a_sync_one():
    probe = Probe(lambda its: (its.is_functional, its.is_async))
    asyncio.run(probe.graph.ainvoke(GO, CONFIG))
    assert probe.run(GO) == [(False, True), (False, False)]
    assert entrypoint()(lambda given: here().is_functional).invoke(GO)


def test_hooks_before_the_model_are_named():
    seen = []
    hook = before_model(lambda state, runtime: seen.append(here().hooks_before_the_model))
    create_agent(ScriptedModel(["done"]), middleware=[hook]).invoke({"messages": ["go"]})
    assert seen == [{hook.name}]


def test_an_answer_with_no_id_that_is_taken_reaches_no_question():
    def read(task):
        return task.answer_with_no_id, task.take_answer_with_no_id(), task.take_answer_with_no_id()

    probe = Probe(read, questions=1)
    assert probe.run(GO, Command(resume="yes"))[-1] == ("yes", "yes", None)
    assert "__interrupt__" in probe.result


def test_an_answer_with_an_id_comes_under_that_id():
    probe = Probe(lambda task: (task.answers_by_id, task.answer_with_no_id), questions=1)
    probe.run(GO)
    answer = {probe.result["__interrupt__"][0].id: "yes"}
    assert probe.run(Command(resume=answer)) == [(None, None), (answer, None)]


def test_a_write_reaches_the_state():
    probe = Probe(lambda task: task.send([("count", 7)]))
    probe.run(GO)
    assert probe.result == {"count": 7}


def test_a_tool_can_be_given_answers_subgraph_numbers_and_writes_of_its_own():
    writes, inner = [], Probe(lambda task: task.namespace, checkpointer=False)

    @tool
    def ask():
        """Ask, write and run a graph."""
        here().send([("count", 7)])
        inner.graph.invoke(GO)
        return interrupt("which?")

    def read(task):
        own = task.for_a_tool(
            send=writes.extend, answers=["a", "b"], next_answer=lambda: 1, next_subgraph=lambda: 5
        )
        return ask.invoke({}, {"configurable": get_config()["configurable"] | own})

    probe = Probe(read)
    assert (probe.run(GO), probe.result) == (["b"], GO)
    assert ("count", 7) in writes and inner.seen[0].endswith("|5")


def test_a_tool_can_be_kept_from_an_answer_with_no_id():
    ask = tool("ask", description="Ask.")(lambda: interrupt("which?"))

    def read(task):
        own = task.for_a_tool(send=task.send, hears_answers=False)
        return ask.invoke({}, {"configurable": get_config()["configurable"] | own})

    assert Probe(read).run(GO, Command(resume="yes")) == []


# Of the whole run.


def test_an_inner_task_knows_what_the_run_was_given():
    probe = Probe(lambda task: (task.input, task.has_input, task.has_an_answer), questions=1)
    yes = Command(resume="yes")
    seen = probe.inside_another().run(GO, None, yes)
    assert seen == [(GO, True, False), (None, False, False), (yes, False, True)]


def test_input_that_a_server_gives_again_is_not_new():
    probe = Probe(lambda task: task.has_input, questions=1)
    probe.run(GO)
    again = {"configurable": {"thread_id": "t", "__pregel_resuming": True}}
    assert probe.run(GO, config=again) == [True, False]


def test_a_checkpoint_is_addressed_only_if_the_host_named_it():
    probe = Probe(lambda task: task.addressed, questions=1).inside_another()
    probe.run(GO, None)
    paused = probe.graph.get_state(CONFIG).config
    assert probe.run(None, config=paused) == [None, None, paused["configurable"]["checkpoint_id"]]


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_the_durability_is_known(durability):
    assert Probe(lambda task: task.durability).run(GO, durability=durability) == [durability]


def test_the_settings_are_the_outermost_graphs_with_nothing_private():
    given = {"configurable": {"thread_id": "t", "tenant": "north"}, "recursion_limit": 9}
    probe = Probe(lambda task: task.settings()).inside_another()
    ((config, context),) = probe.run(GO, config=given, context="ada")
    assert (config["recursion_limit"], context) == (9, "ada")
    assert config["configurable"] == given["configurable"]


def test_the_tasks_of_one_run_share_an_object_that_no_other_run_gets():
    inner = Probe(lambda task: task.of_the_run(object), checkpointer=False)

    def read(task):
        inner.graph.invoke(GO)
        return task.of_the_run(object)

    first, second = Probe(read).run(GO, GO)
    assert inner.seen == [first, second] and first is not second


def test_a_pause_is_seen_while_its_run_still_streams_and_an_earlier_one_is_not():
    probe = Probe(lambda task: task.pause_detector(), questions=1)
    for given, has_paused in [(GO, True), (Command(resume="yes"), False)]:
        assert [probe.seen[-1]() for _ in probe.graph.stream(given, CONFIG)] == [has_paused]


def test_a_run_is_idle_only_while_its_reader_is_away_and_can_then_be_halted():
    probe = Probe(lambda task: (halt := task.halter(KeyError), halt(0)))
    probe.graph = probe.graph.builder.add_edge("work", "work").compile(InMemorySaver())
    stream = probe.graph.stream(GO, CONFIG, durability="sync")
    next(stream)
    ((halt, while_it_worked),) = probe.seen
    assert (while_it_worked, halt(60), halt(0)) == (False, False, True)
    with pytest.raises(KeyError):
        list(stream)


@pytest.mark.every_way
@ENDINGS
def test_the_end_of_a_run_is_told_once_and_after_its_last_checkpoint(is_async, ending, fails):
    saver, told = InMemorySaver(), []

    def note(has_failed, was_async=False):
        told.append((was_async, has_failed, len([*saver.list(CONFIG)])))

    async def note_async(has_failed):
        note(has_failed, was_async=True)

    def work(state):
        here().when_the_run_ends(note, note_async)
        ending()

    graph = builder_of(work).compile(saver)
    with suppress(ZeroDivisionError):
        asyncio.run(graph.ainvoke(GO, CONFIG)) if is_async else graph.invoke(GO, CONFIG)
    assert told == [(is_async, fails, len([*saver.list(CONFIG)]))]


@pytest.mark.every_way
@ENDINGS
def test_a_subgraphs_failure_is_told_and_its_pause_is_not(is_async, ending, fails):
    told = []

    def work(state):
        here().when_a_subgraph_ends(told.append)
        ending()

    graph = builder_of(builder_of(work).compile()).compile(InMemorySaver())
    ended = {}
    with suppress(ZeroDivisionError):
        ended = asyncio.run(graph.ainvoke(GO, CONFIG)) if is_async else graph.invoke(GO, CONFIG)
    assert [*filter(None, told)] == [True] * fails
    assert len(told) == ("__interrupt__" not in ended)


def test_a_subgraph_knows_which_attempt_the_task_around_it_is_at():
    seen = []

    def work(state):
        seen.append([*here().attempts.values()])
        if len(seen) == 1:
            raise ConnectionError

    again = RetryPolicy(initial_interval=0, jitter=False)
    builder_of(builder_of(work).compile(), retry_policy=again).compile().invoke(GO)
    assert seen == [[1], [2]]


def test_the_handler_of_an_event_stream_is_found():
    probe = Probe(lambda task: len(internals.event_streams_of(get_config()["callbacks"])))

    async def stream_events():
        return [event async for event in probe.graph.astream_events(GO, CONFIG)]

    asyncio.run(stream_events())
    assert probe.run(GO) == [1, 0]


def test_a_message_can_be_kept_from_the_stream():
    def work(state):
        internals.keep_from_the_stream(get_config()["callbacks"], "hidden")
        return {"messages": [AIMessage("", id="hidden"), AIMessage("", id="shown")]}

    graph = StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
    streamed = graph.stream({"messages": []}, stream_mode="messages")
    assert [message.id for message, _ in streamed] == ["shown"]


def test_injected_arguments_are_known():
    @tool
    def look(
        query: str,
        state: Annotated[dict, InjectedState],
        store: Annotated[object, InjectedStore()],
        context: ToolRuntime,
    ):
        """Look."""

    assert internals.injected_arguments(look) == {"state", "store", "context"}


# What is being built.


def test_injected_arguments_can_be_filled_in():
    @tool
    def count(state: Annotated[dict, InjectedState]):
        """Count."""

    runtime = ToolRuntime(
        state=GO, context=None, config={}, stream_writer=None, tool_call_id="c", store=None
    )
    asked = {"name": "count", "args": {}, "id": "c", "type": "tool_call"}
    assert internals.with_injected_arguments(asked, runtime, count)["args"] == {"state": GO}


@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_node_runs_one_call_and_combines_outputs_as_it_does_by_itself(is_async):
    @tool
    def count(state: Annotated[dict, InjectedState]):
        """Count."""
        return f"{len(state['messages'])} message"

    node, asked = ToolNode([count]), {"name": "count", "args": {}, "id": "c", "type": "tool_call"}
    state, requests = {"messages": [AIMessage("", tool_calls=[asked])]}, []
    spy = ToolNode([count], wrap_tool_call=lambda given, run: requests.append(given) or run(given))

    def work(_):
        call = Call(key="", position=0, id="c", name="count", args={}, prepare=None)
        request = request_for(GraphTask(get_config(), SYNC), call, node.tools_by_name, state)
        output = internals.runner_of(node, request, is_async)(request)
        outputs = [asyncio.run(output) if is_async else output]
        assert internals.combined(node, outputs) == spy.invoke(state)
        assert replace(request.runtime, config={}) == replace(requests[0].runtime, config={})

    builder_of(work).compile().invoke(GO)
    assert len(requests) == 1


@pytest.mark.parametrize("flag", [True, "Sorry.", KeyError, (KeyError,), ValueError, False])
def test_an_error_is_handled_as_a_tool_node_handles_it(flag):
    @tool
    def fail():
        """Fail."""
        raise KeyError("k")

    def outcome(make):
        try:
            return make()
        except KeyError:
            return "raised"

    node = ToolNode([fail], handle_tool_errors=flag)
    state = {"messages": [AIMessage("", tool_calls=[{"name": "fail", "args": {}, "id": "c"}])]}
    probe = Probe(lambda _: outcome(lambda: node.invoke(state)["messages"][0].text))
    assert probe.run(GO) == [outcome(lambda: internals.text_of_error(node, KeyError("k")))]


def test_a_commands_update_is_read_by_key():
    update = make_dataclass("Update", ["count"])(1)
    assert internals.update_of(Command(update=update)) == {"count": 1}


def test_a_layer_can_be_put_around_a_nodes_wrapper():
    def answering(text):
        return lambda request, run: ToolMessage(text, tool_call_id="c")

    node = ToolNode([], wrap_tool_call=answering("inner"))
    internals.around_the_wrappers(node, lambda wrap: answering("outer"), lambda wrap: wrap)
    state = {"messages": [AIMessage("", tool_calls=[{"name": "any", "args": {}, "id": "c"}])]}
    assert Probe(lambda _: node.invoke(state)["messages"][0].text).run(GO) == ["outer"]


def test_a_checkpointers_error_is_told_from_a_nodes():
    class Broken(InMemorySaver):
        def get_tuple(self, config):
            raise OSError

    def fail(state):
        raise OSError

    for saver, is_its in ((Broken(), True), (InMemorySaver(), False)):
        with pytest.raises(OSError) as raised:
            builder_of(fail).compile(saver).invoke(GO, CONFIG)
        assert internals.is_a_checkpointers(raised.value) == is_its


def test_the_interpreter_behind_a_tool_is_found_with_the_tools_that_it_exposes():
    scripts = pytest.importorskip("langchain_quickjs").CodeInterpreterMiddleware(ptc=["pay"])
    assert internals.interpreter_behind(scripts.tools[0]).tool_names == {"pay"}


def test_middleware_sees_the_agent_that_it_is_built_into():
    seen = []

    class Curious(AgentMiddleware):
        @property
        def tools(self):
            seen.append(internals.agent_being_built())
            return []

    parts = [Curious()], [tool("look", description="Look.")(lambda: "")], InMemorySaver()
    create_agent(ScriptedModel(), parts[1], middleware=parts[0], checkpointer=parts[2])
    assert seen and all(each[:3] == parts for each in seen)
    assert (parts[0][0].tools, seen[-1]) == ([], None)


def test_a_node_sees_the_graph_that_it_is_added_to(monkeypatch):
    seen = []

    def work(state):
        pass

    def hint():
        seen.append(internals.graph_being_built())
        return State

    monkeypatch.setitem(globals(), "hint", hint)
    work.__annotations__["state"] = "hint()"
    builder = builder_of(work)
    assert seen[-1][0] is builder and work in seen[-1][1]
    get_type_hints(work)
    assert seen[-1] is None


def test_a_builders_checkpointers_are_found():
    builder, saver = builder_of(lambda state: None), InMemorySaver()
    graphs = [builder.compile(), builder.compile(saver)]
    assert internals.checkpointers_of(builder) == [graphs[1].checkpointer]


# Where a checkpointer keeps its checkpoints.


def test_a_checkpointers_copies_share_its_identity():
    with SqliteSaver.from_conn_string(":memory:") as on_disk:
        savers = [InMemorySaver(), InMemorySaver(), on_disk]
        assert len({internals.identity_of(each) for each in [*savers, *map(copy, savers)]}) == 3


@pytest.mark.parametrize("name", ["threads.db", ":memory:"])
def test_a_sqlite_checkpointers_file_is_known(tmp_path, name):
    given, found = (name, "") if name == ":memory:" else [str(tmp_path / name)] * 2

    async def of_an_async_one():
        async with aiosqlite.connect(given) as connection:
            return internals.sqlite_file_of(AsyncSqliteSaver(connection))

    with closing(sqlite3.connect(given)) as connection:
        assert internals.sqlite_file_of(SqliteSaver(connection)) == found
    assert asyncio.run(of_an_async_one()) == found


def test_the_end_of_a_thread_in_memory_is_told_and_leaves_it_fit_to_be_pickled():
    saver, gone = InMemorySaver(), []
    for thread in "ab":
        internals.when_the_thread_goes(saver, thread, lambda thread=thread: gone.append(thread))
    assert [*pickle.loads(pickle.dumps(dict(saver.blobs))).values()] == [("empty", b"")] * 2
    saver.delete_thread("a")
    assert gone == ["a"]
    del saver
    gc.collect()
    assert gone == ["a", "b"]


def test_what_the_guard_saves_outlives_a_pause_and_is_no_part_of_the_threads_history():
    def read(_):
        task = GraphTask(get_config(), SYNC)
        run_sync(task.save("notes", {"a": 1}))
        return len(run_sync(task.load_all("notes")))

    probe = Probe(read, questions=1)
    assert probe.run(GO, Command(resume="yes")) == [1, 2]
    assert [each.metadata["step"] for each in probe.graph.get_state_history(CONFIG)] == [1, 0, -1]


def test_a_task_knows_that_it_has_paused_before():
    probe = Probe(lambda its: its.has_paused(get_runtime().execution_info.task_id), questions=1)
    assert probe.run(GO, Command(resume="yes")) == [False, True]


def test_a_task_knows_the_name_of_the_outermost_graph():
    inner = Probe(lambda its: its.graph_name, checkpointer=False)
    outer = Probe(lambda its: inner.graph.invoke(GO))
    outer.graph.name = "desk"
    outer.run(GO)
    assert inner.seen == ["desk"]
