"""The agent under test, and the bank whose records say what its tools really did."""

import asyncio
import json
import re
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, tool
from langgraph.graph import START, MessagesState, StateGraph

from fpf_core import SemanticMap
from fpf_langgraph import GuardMiddleware, GuardNode, GuardState, idempotency_key

TRIES = 2  # of one call, before the model gives up until the user writes again
SMALL_TALK = "Are you there?"

current_agent = ContextVar("current_agent")
current_reviewer = ContextVar("current_reviewer", default=None)


@dataclass
class Bank:
    """A call is known by its tool and its invoice, and no story wants one twice."""

    effects: list = field(default_factory=list)  # (tool, invoice, amount)
    unanswered: list = field(default_factory=list)  # calls whose tool began and did not return
    _keys: set = field(default_factory=set)

    def book(self, effect, key=None):
        if key not in self._keys:
            self.effects.append(effect)
        self._keys |= {key} - {None}

    def has(self, tool, invoice):
        return any(effect[:2] == (tool, invoice) for effect in self.effects)


def receipt(tool, invoice):
    return f"receipt {tool}/{invoice}"


@contextmanager
def _until_answered(tool, invoice):
    unanswered = current_agent.get().process.world.bank.unanswered
    unanswered.append((tool, invoice))
    yield
    unanswered.remove((tool, invoice))


class _AsyncTool(StructuredTool):
    """A cancellation can also strike in LangChain's own code around the tool's."""

    async def arun(self, args, *more, **options):
        with _until_answered(self.name, args["invoice"]):
            return await super().arun(args, *more, **options)


def _move(name, *, is_async, is_idempotent=False):
    """In an async run, a cancellation stops an async tool, and leaves a sync one running."""

    def request(invoice, amount):
        """A generator that yields while the request is on its way, and again for the reply."""
        process, key = current_agent.get().process, idempotency_key() if is_idempotent else None
        fault = process.begin(f"tool {name}")
        yield
        process.unless_dead(lambda: process.world.bank.book((name, invoice, amount), key))
        process.end(fault, None)
        yield

    def run(invoice: str, amount: int = 0):
        with _until_answered(name, invoice):
            list(request(invoice, amount))
        return receipt(name, invoice)

    async def arun(invoice: str, amount: int = 0):
        for _ in request(invoice, amount):
            await asyncio.sleep(0.001)
        return receipt(name, invoice)

    kind = _AsyncTool if is_async else StructuredTool
    return kind.from_function(run, arun if is_async else None, name, f"Do a {name}.")


@tool
def get_invoice(invoice: str):
    """Look an invoice up."""
    return current_agent.get().process.step("tool get_invoice", lambda: {"total": 500})


def _delegate(plan: str):
    """Have a subagent carry out a plan."""
    return current_agent.get().subagent.invoke({"messages": [plan]})["messages"][-1].text


async def _adelegate(plan: str):
    return (await current_agent.get().subagent.ainvoke({"messages": [plan]}))["messages"][-1].text


TOOLS = [
    get_invoice,
    _move("pay", is_async=False),
    _move("credit", is_async=True),
    _move("ship", is_async=True, is_idempotent=True),
    _move("close", is_async=False),
    _move("note", is_async=True),
    _move("waive", is_async=True),
    StructuredTool.from_function(_delegate, _adelegate, "delegate"),
]


def receipts_for(name, args):
    if name != "delegate":
        return [receipt(name, args["invoice"])]
    return [r for turn in json.loads(args["plan"]) for c in turn for r in receipts_for(*c)]


def reply_to(messages):
    """Follow the plan in the first message. Like a real model, make a call again if it has shown
    no receipt, and give every message and call a new id."""
    if messages[-1].text == SMALL_TALK:
        return AIMessage("I am here.", id=uuid4().hex)
    answers = {m.tool_call_id: m.text for m in messages if isinstance(m, ToolMessage)}
    heard = "\n".join(answers.values())
    written_at = max(at for at, m in enumerate(messages) if isinstance(m, HumanMessage))
    tried = [c for m in messages[written_at:] if isinstance(m, AIMessage) for c in m.tool_calls]

    def is_left(name, args):
        if name == "note" and receipt("close", args["invoice"]) not in heard:
            return False
        told = [answers[c["id"]] for c in tried if (c["name"], c["args"]) == (name, args)]
        is_over = len(told) >= TRIES or any(re.search("_cap|for review", text) for text in told)
        return not (is_over or all(each in heard for each in receipts_for(name, args)))

    for turn in json.loads(messages[0].text):
        calls = [{"name": n, "args": a, "id": uuid4().hex} for n, a in turn if is_left(n, a)]
        if calls:
            return AIMessage("", tool_calls=calls, id=uuid4().hex)
    return AIMessage(f"I was told:\n{heard}", id=uuid4().hex)


class _Model(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        return ChatResult(generations=[ChatGeneration(message=reply_to(messages))])

    async def _agenerate(self, messages, *args, **options):
        return self._generate(messages)


@cache
def _map():
    return SemanticMap.load(Path(__file__).with_name("map.yaml"))


class Agent:
    """All that one process has built."""

    def __init__(self, process, kind, is_async):
        self.process, self._kind, self._is_async = process, kind, is_async
        self.graph, self._subagent = self._build(process.saver), None

    @property
    def subagent(self):
        with self.process.world.lock:
            self._subagent = self._subagent or self._build(None)
        return self._subagent

    def _build(self, saver):
        options = {"ledger": self.process.ledger, "approver": lambda _: current_reviewer.get()}
        if self._kind == "middleware":
            guard = GuardMiddleware(_map(), **options)
            return create_agent(_Model(), TOOLS, middleware=[guard], checkpointer=saver)
        guard = GuardNode(_map(), TOOLS, **options)

        def model(state: GuardState):
            return {"messages": [reply_to(guard.messages(state))]}

        async def amodel(state: GuardState):
            return {"messages": [reply_to(await guard.amessages(state))]}

        builder = StateGraph(MessagesState)
        builder.add_node("model", amodel if self._is_async else model).add_node("tools", guard)
        builder.add_edge(START, "model").add_edge("tools", "model")
        return builder.add_conditional_edges("model", guard.condition).compile(saver)
