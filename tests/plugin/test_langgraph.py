"""The private parts of LangGraph that the guard relies on. An upgrade that moves one fails here."""

from functools import partial
from typing import Annotated

import pytest
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command, interrupt
from typing_extensions import TypedDict

from fpf_langgraph._adapter.langgraph import Internals, injected_arguments
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.io import SYNC, run_sync

CONFIG = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    count: int


def graph_of(work, checkpointer=None):
    def node(state, config: RunnableConfig):
        work(config)

    builder = StateGraph(State).add_node("work", node).add_edge(START, "work")
    return builder.compile(checkpointer)


def test_a_task_can_tell_whether_there_is_a_checkpointer():
    seen, saver = [], InMemorySaver()
    for checkpointer in (saver, None):
        graph = graph_of(lambda config: seen.append(Internals(config).checkpointer), checkpointer)
        graph.invoke({"count": 1}, CONFIG)
    assert seen == [saver, None]


@pytest.mark.parametrize("key", ["__pregel_checkpointer", "__pregel_scratchpad", "__pregel_send"])
def test_with_a_private_key_gone_nothing_runs_and_the_error_says_why(key):
    def work(config):
        Internals({"configurable": {k: v for k, v in config["configurable"].items() if k != key}})

    with pytest.raises(RuntimeError, match=f"lacks {key}.*not supported"):
        graph_of(work).invoke({"count": 1})


def test_injected_arguments_are_known():
    @tool
    def look(query: str, state: Annotated[dict, InjectedState], context: ToolRuntime):
        """Look."""

    assert injected_arguments(look) == {"state", "context"}


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_documents_outlive_pauses_and_each_answer_is_given_once(durability):
    seen = []

    async def ask(task):
        asked = ((await task.load("notes")) or {"asked": 0})["asked"]
        seen.append((asked, task.is_resumed, await task.take_answer(f"{asked:032}")))
        await task.save("notes", lambda: {"asked": asked + 1})
        if asked < 3:
            raise await task.interruption({"fpf": {"request_id": f"{asked + 1:032}"}})

    def work(config):
        run_sync(ask(GraphTask(config, SYNC)))
        interrupt("a tool's own")

    invoke = partial(graph_of(work, InMemorySaver()).invoke, config=CONFIG, durability=durability)
    invoke({"count": 1})
    invoke(Command(resume="bare"))
    last = invoke(None)["__interrupt__"][0].id
    paused = invoke(Command(resume={last: "by id"}))
    assert seen == [(0, False, None), (1, True, "bare"), (2, True, None), (3, True, "by id")]
    assert paused["__interrupt__"][0].value == "a tool's own"


def test_what_is_saved_is_no_part_of_the_threads_history():
    def work(config):
        run_sync(GraphTask(config, SYNC).save("notes", lambda: {"a": 1}))

    graph = graph_of(work, InMemorySaver())
    graph.invoke({"count": 1}, CONFIG)
    assert [each.metadata["step"] for each in graph.get_state_history(CONFIG)] == [1, 0, -1]
