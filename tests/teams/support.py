"""What the tests of teams share."""

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.prebuilt import ToolNode

from fpf_langgraph import GuardMiddleware, GuardNode
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import map_of, node_graph

SHELVES = """
fpf: 2
free_tools: [count, delegate, "transfer_*"]
transitions:
  wipe: {tool: wipe, requires_human_authorization: true}
"""
COUNT = call("count")
WIPE_A, WIPE_B = call("wipe", shelf="a"), call("wipe", shelf="b")


def shelf_tools(ran):
    def wipe(shelf: str, force: bool = False):
        """Empty a shelf."""
        ran.append(("wipe", shelf))
        return f"wiped {shelf}"

    def count():
        """Count the shelves."""
        ran.append(("count",))
        return "3 shelves"

    return [wipe, count]


def member(kind, rules, tools, script, name, **options):
    """One agent of a team, with no checkpointer of its own."""
    model = ScriptedModel(script)
    if kind == "node":
        return node_graph(GuardNode(map_of(rules), tools, **options), model).compile(name=name)
    guard = GuardMiddleware(map_of(rules), batch_asks=kind == "batch", **options)
    return create_agent(model, tools, middleware=[guard], name=name)


def does(*calls):
    """A script for any number of agents at once: each makes these calls, and repeats the answer."""

    def reply(messages):
        answers = [m for m in messages if isinstance(m, ToolMessage)]
        if len(answers) == len(calls):
            return answers[-1].text
        step = calls[len(answers)]
        return step(next(m.text for m in messages if m.type == "human")) if callable(step) else step

    return reply


def delegating(agent, workers, rules, *calls, tools=None, **options):
    """Build `agent` with one more tool, `delegate`, which runs a worker that makes these calls."""
    tools, options = tools or shelf_tools(agent.ran), {"on_decision": agent.log} | options
    worker = member(workers, rules, tools, does(*calls), "worker", **options)

    if workers == "node":  # LangGraph does not tell a node the name of its graph
        worker = worker.with_config(metadata={"lc_agent_name": "worker"})

    def delegate(job: str):
        """Hand a job to the worker."""
        return worker.invoke({"messages": [job]})["messages"][-1].text

    return agent.build(rules, [*tools, delegate], **options)


def is_well_formed(messages):
    """As providers require: each call is answered once, straight after its message."""
    waiting = []
    for message in messages:
        if isinstance(message, ToolMessage):
            if message.tool_call_id not in waiting:
                return False
            waiting.remove(message.tool_call_id)
        elif waiting:
            return False
        elif isinstance(message, AIMessage):
            waiting = [each["id"] for each in message.tool_calls]
    return not waiting


class Wrapper(AgentMiddleware):
    """Notes each call that passes. With `catch`, it turns any exception into an answer."""

    def __init__(self, catch=False):
        self.seen, self.catch = [], Exception if catch else ()

    def wrap_tool_call(self, request, handler):
        self.seen.append(request.tool_call["name"])
        try:
            return handler(request)
        except self.catch:
            return ToolMessage("It failed.", tool_call_id=request.tool_call["id"])

    async def awrap_tool_call(self, request, handler):
        self.seen.append(request.tool_call["name"])
        try:
            return await handler(request)
        except self.catch:
            return ToolMessage("It failed.", tool_call_id=request.tool_call["id"])


def as_tools(functions):
    return list(ToolNode(functions).tools_by_name.values())
