"""One way to drive a guarded agent, whether it is a node or middleware, sync or async."""

import asyncio
from dataclasses import dataclass, field
from functools import cache

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from fpf_core._engine.semantic_map import load_map
from fpf_core._files.yaml import Document
from fpf_langgraph import GuardMiddleware, GuardNode, GuardState, pending
from fpf_langgraph.testing import DecisionLog, FixedClock, ScriptedModel, call

APPROVE = {"decisions": [{"type": "approve"}]}
PREVIEW = call("preview", table="logs")
DELETE = call("delete", table="logs", limit=10)

TABLES = """
fpf: 1
free_tools: [list_tables]
evidence:
  seen:
    sources: [{tool: preview, key: args.table}]
    ttl_steps: 4
    max_age: 15m
    invalidated_by: [load]
transitions:
  load: {tool: load}
  archive: {tool: archive, required_evidence: {seen: args.table}}
  delete:
    label: Delete rows for good
    tool: delete
    required_evidence: {seen: args.table}
    checks: {within_preview: args.limit <= seen.rows}
    requires_human_authorization: true
    safe_alternatives: [archive]
"""


_parsed, _schemas = cache(Document.parse), {}


def map_of(text):
    return load_map(_parsed(text, "map.yaml"))


def quick_tool(function):
    """Like `tool`, for a function whose signature is the same each time that it is defined.

    Making its schema takes longer than most tests' runs, so that is done once.
    """
    made = tool(function, args_schema=_schemas.get(function.__code__))
    _schemas[function.__code__] = made.args_schema
    return made


def table_tools(ran):
    """The tools of TABLES. Each appends its name and arguments to `ran`."""

    @quick_tool
    def list_tables():
        """List the tables."""
        ran.append(("list_tables",))
        return ["logs", "users"]

    @quick_tool
    def preview(table: str):
        """Count a table's rows."""
        ran.append(("preview", table))
        return {"rows": 100}

    @quick_tool
    def load(table: str):
        """Load more rows."""
        ran.append(("load", table))
        return "loaded"

    @quick_tool
    def archive(table: str):
        """Archive a table."""
        ran.append(("archive", table))
        return "archived"

    @quick_tool
    def delete(table: str, limit: int = 50):
        """Delete rows."""
        ran.append(("delete", table, limit))
        return f"deleted {limit}"

    return [list_tables, preview, load, archive, delete]


def node_graph(guard, model, state_schema=MessagesState):
    def agent(state: GuardState):
        bound = model.bind_tools(guard.tools_for(state))
        return {"messages": [bound.invoke(guard.messages(state))]}

    builder = StateGraph(state_schema)
    builder.add_node("model", agent)
    builder.add_node("tools", guard)
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_conditional_edges("tools", guard.route("model"))
    return builder


@dataclass
class Agent:
    kind: str
    is_async: bool
    ran: list = field(default_factory=list)
    log: DecisionLog = field(default_factory=DecisionLog)
    clock: FixedClock = field(default_factory=FixedClock)
    model: ScriptedModel = field(default_factory=ScriptedModel)
    checkpointer: object = field(default_factory=InMemorySaver)
    config: dict = field(default_factory=lambda: {"configurable": {"thread_id": "t"}})

    def build(self, text=TABLES, tools=None, *, outer=(), inner=(), state_schema=None, **options):
        """Building again is a redeploy: the checkpointer, the clock and the script carry over."""
        tools = table_tools(self.ran) if tools is None else tools
        options = {"clock": self.clock, "on_decision": self.log} | options
        if self.kind == "node":
            self.guard = GuardNode(map_of(text), tools, **options)
            builder = node_graph(self.guard, self.model, state_schema or MessagesState)
            self.graph = builder.compile(self.checkpointer)
        else:
            self.guard = GuardMiddleware(map_of(text), **options)
            self.graph = create_agent(
                self.model,
                tools,
                middleware=[*outer, self.guard, *inner],
                state_schema=state_schema,
                checkpointer=self.checkpointer,
            )
        return self

    def say(self, *replies, **kwargs):
        """A person writes; the model gives these replies and then says "done"."""
        self.model.script[:] = [*replies, "done"]
        return self.invoke({"messages": [HumanMessage("go")]}, **kwargs)

    def invoke(self, input, config=None, **kwargs):
        config = config or self.config
        if self.is_async:
            return asyncio.run(self.graph.ainvoke(input, config, **kwargs))
        return self.graph.invoke(input, config, **kwargs)

    def stream(self, input, **kwargs):
        async def collect():
            return [event async for event in self.graph.astream(input, self.config, **kwargs)]

        if self.is_async:
            return asyncio.run(collect())
        return list(self.graph.stream(input, self.config, **kwargs))

    @property
    def values(self):
        return self.graph.get_state(self.config).values

    @property
    def memory(self):
        """The engine's state for this thread, as JSON."""
        return self.guard.active_state(self.values).to_dict()

    @property
    def waiting(self):
        return pending(self.graph.get_state(self.config))

    @property
    def ask(self):
        (only,) = self.waiting
        return only

    @property
    def answers(self):
        """The text of every tool message so far."""
        return [m.text for m in self.values["messages"] if isinstance(m, ToolMessage)]

    def runs_of(self, name):
        return [tuple(args) for tool_name, *args in self.ran if tool_name == name]
