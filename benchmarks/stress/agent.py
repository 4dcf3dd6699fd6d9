"""The agent under test: its model, its tools, and the two ways to guard them."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from benchmarks.stress.books import Books
from benchmarks.stress.jobs import Moment
from benchmarks.stress.settings import ACTOR, Settings
from fpf_core import SemanticMap
from fpf_core._engine.semantic_map import load_map
from fpf_core._files.yaml import Document
from fpf_langgraph import GuardMiddleware, GuardNode, GuardState, Ledger
from fpf_langgraph.testing import ScriptedModel, call

_MAP = Path(__file__).with_name("map.yaml")
_TOOL_SECONDS = 0.02  # on each side of an effect, so that kills and rivals can land there


def reply(messages: list[BaseMessage]) -> Any:
    """The scripted model: look the order up, refund it and write to the customer, and stop."""
    wish = json.loads(messages[0].text)
    turns = [
        call("get_order", order=wish["order"]),
        [call("refund", **wish), call("notify", order=wish["order"], customer=wish["customer"])],
        "Done.",
    ]
    return turns[sum(isinstance(message, AIMessage) for message in messages)]


def _map_for(settings: Settings) -> SemanticMap:
    seconds = 3600 if settings.sabotage == "no-deadline" else settings.deadline_seconds
    text = _MAP.read_text().replace("expires: 10s", f"expires: {seconds}s")
    if settings.sabotage == "one-vote":
        text = text.replace("count: 2", "count: 1")
    return load_map(Document.parse(text, _MAP.name))


class Agent:
    def __init__(
        self, ledger: Ledger, books: Books, reach: Callable[[Moment], None], settings: Settings
    ) -> None:
        self._books, self._reach = books, reach
        self._options: Any = {
            "actor": ACTOR,
            "approver": lambda runtime: runtime.context,
            "mode": "shadow" if settings.sabotage == "shadow" else "enforce",
            "ledger": ledger,
        }
        self._map, self._model = _map_for(settings), ScriptedModel(reply)
        self._tools = [tool(self.get_order), tool(self.refund), tool(self.notify)]

    def get_order(self, order: int) -> dict[str, int]:
        """Look an order up."""
        return {"total": 200}

    def refund(self, order: int, customer: int, amount: int, urgent: bool) -> str:
        """Pay a customer back."""
        began = time.time()
        time.sleep(_TOOL_SECONDS)
        self._reach("just before a refund")
        self._books.note_effect("refund", order, began, customer, amount)
        self._reach("just after a refund")
        time.sleep(_TOOL_SECONDS)
        return f"Refunded {amount}."

    def notify(self, order: int, customer: int) -> str:
        """Tell a customer that their case was seen."""
        self._books.note_effect("notify", order, time.time(), customer)
        return "Sent."

    def with_node(self, checkpointer: Any) -> Any:
        guard = GuardNode(self._map, self._tools, **self._options)

        def model(state: GuardState) -> dict[str, Any]:
            return {"messages": [self._model.invoke(guard.messages(state))]}

        builder = StateGraph(MessagesState)
        builder.add_node("model", model)
        builder.add_node("tools", guard)
        builder.add_edge(START, "model")
        builder.add_conditional_edges("model", tools_condition)
        builder.add_edge("tools", "model")
        return builder.compile(checkpointer)

    def with_middleware(self, checkpointer: Any) -> Any:
        guard = GuardMiddleware(self._map, **self._options)
        return create_agent(self._model, self._tools, middleware=[guard], checkpointer=checkpointer)
