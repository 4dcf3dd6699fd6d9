"""The application under test, as one worker process runs it."""

import asyncio
import json
import logging
import os
import signal
import time
import warnings
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from benchmarks.stress.books import Books
from benchmarks.stress.settings import Settings
from fpf_core import SemanticMap
from fpf_langgraph import (
    GuardMiddleware,
    GuardNode,
    GuardState,
    GuardWarning,
    MemoryLedger,
    Pending,
    PostgresLedger,
    pending,
)
from fpf_langgraph.testing import ScriptedModel, call

_MAP = Path(__file__).with_name("map.yaml")
_TOOL_SECONDS = 0.02  # on each side of an effect, so that kills and rivals can land there


@dataclass(frozen=True)
class Look:
    """A job: read a thread's checkpoint."""

    order: int


@dataclass(frozen=True)
class Run:
    """A job: invoke the graph on a thread."""

    order: int
    input: Any
    durability: str | None = None
    die_after_refund: bool = False


@dataclass(frozen=True)
class View:
    started: bool
    finished: bool  # the model had the last word, and each of its calls has exactly one answer
    waiting: list[Pending]
    told: str  # the answers to the model's calls


def reply(messages: list[BaseMessage]) -> Any:
    """The scripted model: look the order up, refund it and send a notice, and stop."""
    wish = json.loads(messages[0].text)
    turns = [
        call("get_order", order=wish["order"]),
        [call("refund", **wish), call("notify", order=wish["order"], customer=wish["customer"])],
        "Done.",
    ]
    return turns[sum(isinstance(message, AIMessage) for message in messages)]


class Application:
    """Orders take turns among node and middleware, sync and async."""

    def __init__(self, settings: Settings, url: str, saver: Any, async_saver: Any) -> None:
        self._books, self._die_after_refund = Books(url), False
        self._options: Any = {
            "mode": "shadow" if settings.sabotage == "shadow" else "enforce",
            "ledger": MemoryLedger()
            if settings.sabotage == "memory-ledger"
            else PostgresLedger(url, lease_seconds=settings.lease_seconds),
        }
        self._map, self._model = SemanticMap.load(_MAP), ScriptedModel(reply)
        self._tools = [self.get_order, self.refund, self.notify]
        self._graphs = [
            (build(checkpointer), checkpointer is async_saver)
            for checkpointer in (saver, async_saver)
            for build in (self._with_node, self._with_middleware)
        ]

    def get_order(self, order: int) -> dict[str, int]:
        """Look an order up."""
        return {"total": 200}

    def refund(self, order: int, customer: int, amount: int) -> str:
        """Pay a customer back."""
        time.sleep(_TOOL_SECONDS)
        self._books.note_effect("refund", order, customer, amount)
        if self._die_after_refund:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(_TOOL_SECONDS)
        return f"Refunded {amount}."

    def notify(self, order: int, customer: int) -> str:
        """Tell a customer that their case was seen."""
        self._books.note_effect("notify", order, customer)
        return "Sent."

    def do(self, job: Look | Run, runner: asyncio.Runner) -> View | None:
        graph, is_async = self._graphs[job.order % len(self._graphs)]
        config = {"configurable": {"thread_id": f"order-{job.order}"}}
        if isinstance(job, Look):
            state = runner.run(graph.aget_state(config)) if is_async else graph.get_state(config)
            return _view(state)
        self._die_after_refund = job.die_after_refund
        if is_async:
            runner.run(graph.ainvoke(job.input, config, durability=job.durability))
        else:
            graph.invoke(job.input, config, durability=job.durability)
        return None

    def _with_node(self, checkpointer: Any) -> Any:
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

    def _with_middleware(self, checkpointer: Any) -> Any:
        guard = GuardMiddleware(self._map, **self._options)
        return create_agent(self._model, self._tools, middleware=[guard], checkpointer=checkpointer)


def _view(state: Any) -> View:
    messages = state.values.get("messages", [])
    calls = [each["id"] for m in messages if isinstance(m, AIMessage) for each in m.tool_calls]
    answers = [message for message in messages if isinstance(message, ToolMessage)]
    return View(
        started=state.created_at is not None,
        finished=bool(calls)
        and not state.tasks
        and isinstance(messages[-1], AIMessage)
        and sorted(calls) == sorted(answer.tool_call_id for answer in answers),
        waiting=pending(state),
        told="\n".join(answer.text for answer in answers),
    )


def serve(driver: Connection, settings: Settings, url: str) -> None:
    """Do jobs until killed. An error goes back as text."""
    logging.getLogger("fpf_langgraph").setLevel(logging.ERROR)  # unknown outcomes are expected
    warnings.simplefilter("ignore" if settings.sabotage else "error", GuardWarning)
    opening = AsyncPostgresSaver.from_conn_string(url)
    with asyncio.Runner() as runner, PostgresSaver.from_conn_string(url) as saver:
        application = Application(settings, url, saver, runner.run(opening.__aenter__()))
        driver.send("ready")
        while True:
            job = driver.recv()
            try:
                driver.send(application.do(job, runner))
            except Exception as error:
                driver.send(repr(error))
