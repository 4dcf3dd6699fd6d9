"""One refund agent, built both ways. Who acts and who approves comes from the server's auth."""

import json
import os
import re
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.runtime import Runtime

from fpf_langgraph import GuardMiddleware, GuardNode, GuardState
from fpf_langgraph.testing import ScriptedModel, call

MAP = Path(__file__).with_name("map.yaml")
ORDER_TOTAL = 200
PAYMENTS = Path(".langgraph_api/payments.jsonl")  # beside the dev server's own checkpoints


def get_order(order_id: int) -> dict[str, int]:
    """Look up how much of an order can still be refunded."""
    payments = map(json.loads, PAYMENTS.read_text().splitlines() if PAYMENTS.exists() else [])
    paid = sum(payment["amount"] for payment in payments if payment["order_id"] == order_id)
    return {"refundable": ORDER_TOTAL - paid}


def refund(order_id: int, amount: int) -> str:
    """Pay a customer back."""
    with PAYMENTS.open("a") as payments:
        print(json.dumps({"order_id": order_id, "amount": amount}), file=payments)
    return f"Refunded {amount} on order {order_id}."


def caller(runtime: Runtime[Any]) -> dict[str, Any]:
    """Whoever started this run. A client chooses `runtime.context`, so never read that."""
    user = runtime.server_info.user
    return {"id": user.identity, "roles": user.permissions}


OPTIONS: dict[str, Any] = {
    "actor": lambda runtime: caller(runtime)["id"],
    "roles": lambda runtime: caller(runtime)["roles"],
    "approver": caller,
    "require_request_id": True,
    "ledger": os.environ.get("LEDGER_URL", "sqlite:///.langgraph_api/ledger.db"),
}


def scripted_reply(messages: list[BaseMessage]) -> Any:
    """Stands in for a model: look the order up, refund it, and repeat the result."""
    request = next(m.text for m in reversed(messages) if isinstance(m, HumanMessage))
    wish = re.search(r"(\d+) on order (\d+)", request)
    if not wish:
        return 'I am a script. Write "Refund 60 on order 7".'
    last, (amount, order_id) = messages[-1], map(int, wish.groups())
    if not isinstance(last, ToolMessage):
        return call("get_order", order_id=order_id)
    if last.name == "get_order":
        return call("refund", order_id=order_id, amount=amount)
    return last.text.partition("\n")[0]  # the guard's news may follow


llm = ScriptedModel(scripted_reply)  # or any chat model
tools = [get_order, refund]

with_middleware = create_agent(llm, tools, middleware=[GuardMiddleware(MAP, **OPTIONS)])

guard = GuardNode(MAP, tools, **OPTIONS)


async def model(state: GuardState) -> dict[str, Any]:
    return {"messages": [await llm.bind_tools(guard.tools).ainvoke(guard.messages(state))]}


builder = StateGraph(MessagesState)
builder.add_node("model", model)
builder.add_node("tools", guard)
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_conditional_edges("tools", guard.route("model"))
with_node = builder.compile()  # the server supplies the checkpointer
