"""The usual loop of model and tools, with `GuardNode` where `ToolNode` would be."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import tools_condition

from fpf_langgraph import GuardNode, GuardState
from fpf_langgraph._demo.models import as_model_error

MAP = Path(__file__).with_name("map.yaml")
_PROMPT = "You look after a database. Act with your tools, then report in one line."

Graph = CompiledStateGraph[GuardState, None, GuardState, GuardState]


def build_graph(llm: BaseChatModel, tools: Sequence[BaseTool]) -> Graph:
    return loop_of(llm, GuardNode(MAP, tools), _PROMPT)


def loop_of(llm: BaseChatModel, guard: GuardNode, prompt: str) -> Graph:
    def model(state: GuardState) -> dict[str, Any]:
        messages = [SystemMessage(prompt), *guard.messages(state)]
        with as_model_error("the model failed"):
            return {"messages": [llm.bind_tools(guard.tools).invoke(messages)]}

    builder = StateGraph(GuardState)
    builder.add_node("model", model)
    builder.add_node("tools", guard)
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_conditional_edges("tools", guard.route("model"))
    return builder.compile(checkpointer=InMemorySaver())
