"""The private parts of LangGraph that the guard relies on. An upgrade that moves one fails here."""

from typing import Annotated

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command, Send, interrupt
from typing_extensions import TypedDict

from fpf_langgraph._adapter import langgraph as _langgraph

CONFIG = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    count: int
    remaining_steps: RemainingSteps


def graph_of(work, checkpointer=None, entry=lambda state: "work"):
    def node(state, config: RunnableConfig):
        work(config)

    builder = StateGraph(State).add_node("work", node).add_conditional_edges(START, entry)
    return builder.compile(checkpointer)


def test_a_task_can_tell_whether_there_is_a_checkpointer():
    seen, saver = [], InMemorySaver()
    for checkpointer in (saver, None):
        graph = graph_of(
            lambda config: seen.append(_langgraph.checkpointer_of(config)), checkpointer
        )
        graph.invoke({"count": 1}, CONFIG)
    assert seen == [saver, None]


def test_a_task_can_read_the_users_state():
    seen = []
    graph_of(lambda config: seen.extend(_langgraph.users_state(config))).invoke({"count": 1})
    assert seen == ["count", "remaining_steps"]


def test_a_task_knows_which_send_it_is():
    seen = set()
    sends = [Send("work", {})] * 3
    graph = graph_of(lambda config: seen.add(_langgraph.send_index(config)), entry=lambda _: sends)
    graph.invoke({"count": 1})
    assert seen == {0, 1, 2}


def test_injected_arguments_are_known():
    @tool
    def look(query: str, state: Annotated[dict, InjectedState], context: ToolRuntime):
        """Look."""

    assert _langgraph.injected_arguments(look) == {"state", "context"}


def test_notes_outlive_pauses_and_each_answer_is_given_once():
    seen = []

    def work(config):
        notebook = _langgraph.Notebook(config, "subject")
        notebook.write((notebook.notes or 0) + 1)
        seen.append((notebook.notes, notebook.take_answer()))
        if notebook.notes < 4:
            notebook.pause("again?", new_id=True)
        seen.append(interrupt("a tool's own"))

    graph = graph_of(work, InMemorySaver())
    ids = {graph.invoke({"count": 1}, CONFIG)["__interrupt__"][0].id}
    ids.add(graph.invoke(Command(resume="bare"), CONFIG)["__interrupt__"][0].id)
    last = graph.invoke(None, CONFIG)["__interrupt__"][0].id
    paused = graph.invoke(Command(resume={last: "by id"}), CONFIG)
    assert seen == [(1, None), (2, "bare"), (3, None), (4, "by id")]
    assert len({*ids, last}) == 3
    assert paused["__interrupt__"][0].value == "a tool's own"
