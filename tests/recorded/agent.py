"""A guarded agent that looks after two tables, and every way to drive it."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from fpf_langgraph import GuardMiddleware, GuardNode, GuardState, Pending, pending
from fpf_langgraph.testing import DecisionLog, FixedClock

MAP = Path(__file__).with_name("map.yaml")
PROMPT = SystemMessage("You look after the tables of a database.")
THREAD = {"configurable": {"thread_id": "t"}, "recursion_limit": 20}


class Way(NamedTuple):
    kind: str
    is_async: bool

    def __str__(self):
        return f"{self.kind}-{'async' if self.is_async else 'sync'}"


WAYS = [Way(kind, is_async) for kind in ("node", "middleware") for is_async in (False, True)]


class Asked(NamedTuple):
    pause: Pending
    ran_before: list


class Agent:
    """`ran` and `tables` are written by the tools themselves, so they owe nothing to the guard."""

    def __init__(self, model, way, *, streamed=False):
        self.model, self.way, self.streamed = model, way, streamed
        self.tables = {"logs": 100, "users": 3}
        self.ran, self.asked = [], []
        self.stream = {"messages": [], "custom": []}
        self.log = DecisionLog()
        self._only, self._forgetful = None, False
        build = self._with_node if way.kind == "node" else self._with_middleware
        self.graph = build(clock=FixedClock(), on_decision=self.log)

    def say(self, text, answer=None, *, only=None, forgetful=False):
        """A person writes, and gives this answer to every pause.

        `only` names the one tool to offer. A `forgetful` model is sent only the first message.
        """
        self._only, self._forgetful = only, forgetful
        self._run({"messages": [HumanMessage(text)]})
        while waiting := pending(self.graph.get_state(THREAD)):
            assert answer, f"nobody should have been asked:\n{waiting[0].description}"
            self.asked.append(Asked(waiting[0], list(self.ran)))
            self._run(answer(waiting[0]))

    @property
    def messages(self):
        return self.graph.get_state(THREAD).values.get("messages", [])

    @property
    def results(self):
        return [message.text for message in self.messages if isinstance(message, ToolMessage)]

    def _tools(self):
        @tool
        def preview(table: str):
            """Count rows."""
            self.ran.append(("preview", table))
            return {"rows": self.tables[table]}

        @tool
        def delete(table: str):
            """Delete a table."""
            self.ran.append(("delete", table))
            del self.tables[table]
            return "deleted"

        @tool
        def archive(table: str):
            """Archive a table."""
            self.ran.append(("archive", table))
            self.tables[f"archived_{table}"] = self.tables.pop(table)
            return "archived"

        return [preview, delete, archive]

    def _with_node(self, **options):
        guard = GuardNode(MAP, self._tools(), **options)

        def model(state: GuardState):
            return {
                "messages": [bound().invoke([PROMPT, *self._remembered(guard.messages(state))])]
            }

        async def amodel(state: GuardState):
            return {
                "messages": [
                    await bound().ainvoke([PROMPT, *self._remembered(guard.messages(state))])
                ]
            }

        def bound():
            return self.model.bind_tools(self._offered(guard.tools))

        builder = StateGraph(MessagesState)
        builder.add_node("model", amodel if self.way.is_async else model)
        builder.add_node("tools", guard)
        builder.add_edge(START, "model")
        builder.add_conditional_edges("model", tools_condition)
        builder.add_conditional_edges("tools", guard.route("model"))
        return builder.compile(InMemorySaver())

    def _with_middleware(self, **options):
        def offer(request, handler):
            messages = self._remembered(request.messages)
            return handler(request.override(messages=messages, tools=self._offered(request.tools)))

        async def aoffer(request, handler):
            return await offer(request, handler)

        middleware = [
            GuardMiddleware(MAP, **options),
            wrap_model_call(aoffer if self.way.is_async else offer),
        ]
        return create_agent(
            self.model,
            self._tools(),
            system_prompt=PROMPT,
            middleware=middleware,
            checkpointer=InMemorySaver(),
        )

    def _remembered(self, messages):
        return messages[:1] if self._forgetful else messages

    def _offered(self, tools):
        return [each for each in tools if self._only in (None, each.name)]

    def _run(self, input):
        if self.way.is_async:
            asyncio.run(self._arun(input))
        elif self.streamed:
            for mode, part in self.graph.stream(input, THREAD, stream_mode=list(self.stream)):
                self.stream[mode].append(part)
        else:
            self.graph.invoke(input, THREAD)

    async def _arun(self, input):
        if self.streamed:
            async for mode, part in self.graph.astream(
                input, THREAD, stream_mode=list(self.stream)
            ):
                self.stream[mode].append(part)
        else:
            await self.graph.ainvoke(input, THREAD)
