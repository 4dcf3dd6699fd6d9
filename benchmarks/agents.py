"""A refund agent in four forms: by hand or by `create_agent`, each with and without the guard."""

from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from fpf_langgraph import GuardMiddleware, GuardNode, GuardState
from fpf_langgraph.testing import ScriptedModel

MAP = Path(__file__).with_name("turns.yaml")
BASELINES = {"GuardNode": "ToolNode", "GuardMiddleware": "create_agent"}


@tool
def get_order(order_id: str) -> dict[str, Any]:
    """Look up an order."""
    return {"order_id": order_id, "total": 80, "status": "delivered"}


@tool
def refund(order_id: str, amount: int) -> str:
    """Refund an order."""
    return "refunded"


TOOLS = [get_order, refund]


def graph_of(model_node: Any, tools_node: Any, checkpointer: Any) -> Any:
    builder = StateGraph(MessagesState)
    builder.add_node("model", model_node).add_node("tools", tools_node)
    builder.add_edge(START, "model").add_edge("tools", "model")
    return builder.add_conditional_edges("model", tools_condition).compile(checkpointer)


def guarded_graph(model: ScriptedModel, guard: GuardNode, checkpointer: Any) -> Any:
    def guided(state: GuardState) -> Any:
        return {"messages": [model.invoke(guard.messages(state))]}

    return graph_of(guided, guard, checkpointer)


def contenders(
    model: ScriptedModel, checkpointer: Any, semantic_map: Any = MAP, **options: Any
) -> dict[str, Any]:
    """`options` go to both guards."""

    def unguided(state: MessagesState) -> Any:
        return {"messages": [model.invoke(state["messages"])]}

    middleware = GuardMiddleware(semantic_map, **options)
    return {
        "ToolNode": graph_of(unguided, ToolNode(TOOLS), checkpointer),
        "GuardNode": guarded_graph(model, GuardNode(semantic_map, TOOLS, **options), checkpointer),
        "create_agent": create_agent(model, TOOLS, checkpointer=checkpointer),
        "GuardMiddleware": create_agent(
            model, TOOLS, middleware=[middleware], checkpointer=checkpointer
        ),
    }


def refunds_in(result: dict[str, Any]) -> int:
    return [message.text for message in result["messages"]].count("refunded")
