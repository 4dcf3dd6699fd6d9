"""Tools of a real MCP server on stdio, through LangChain's adapter, which is async only."""

import asyncio
import json
import sys
from pathlib import Path

import pytest
from fastmcp.client.transports import StdioTransport
from langchain.mcp import MCPAdapter

from fpf_langgraph.testing import call
from tests.plugin.harness import Agent

MAP = """
fpf: 1
evidence:
  seen:
    sources:
      - {tool: [count, chart], key: args.table, value: result.rows}
      - {tool: total, key: args.table, value: result.result}
transitions:
  delete:
    tool: delete
    required_evidence: {seen: args.table}
    checks: {within_count: args.limit <= seen}
    requires_human_authorization: args.limit > 10
"""
COUNT = call("count", table="logs")


class Connection:
    """One server and one event loop, which its session is bound to."""

    def __init__(self, runner, calls):
        self.runner, self.calls = runner, calls
        script = Path(__file__).with_name("mcp_server.py")
        self.transport = StdioTransport(
            sys.executable, [str(script), str(calls)], log_file=Path(calls).with_name("log")
        )
        self.tools = runner.run(MCPAdapter(self.transport).list_tools())


class McpAgent(Agent):
    def invoke(self, input, config=None):
        return self.connection.runner.run(self.graph.ainvoke(input, config or self.config))

    @property
    def deletes(self):
        """The arguments of each delete, as the server received them."""
        calls = map(json.loads, self.connection.calls.read_text().splitlines())
        return [arguments for name, arguments in calls if name == "delete"]


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    with asyncio.Runner() as runner:
        connection = Connection(runner, tmp_path_factory.mktemp("mcp") / "calls")
        yield connection
        runner.run(connection.transport.close())


@pytest.fixture(params=["node", "middleware"])
def agent(request, connection):
    connection.calls.write_text("")
    agent = McpAgent(request.param, is_async=True).build(MAP, connection.tools)
    agent.connection = connection
    return agent


@pytest.mark.parametrize("source", ["count", "chart", "total"])
def test_structured_content_and_content_blocks_are_evidence(agent, source):
    agent.say(
        call(source, table="logs"),
        call("delete", table="logs", limit=101),
        call("delete", table="logs", limit=5),
    )

    assert "within_count" in agent.answers[1]
    assert agent.answers[2] == "deleted 5"
    assert [arguments["limit"] for arguments in agent.deletes] == [5]


def test_the_model_still_gets_every_content_block(agent):
    agent.say(call("chart", table="logs"))

    blocks = agent.values["messages"][2].content
    assert [block["type"] for block in blocks] == ["text", "image", "text"]


def test_an_error_is_no_evidence(agent):
    agent.say(call("count", table="missing"), call("delete", table="missing", limit=5))

    assert agent.values["messages"][2].status == "error"
    assert agent.answers[1].startswith("Refused (collect_evidence)")
    assert agent.deletes == []


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"limit": 5}, "table"),
        ({"table": "logs", "limit": "5"}, "limit"),
        ({"table": "logs", "limit": 0}, "limit"),
        ({"table": "logs", "limit": 5, "options": {"cascade": "no"}}, "options"),
    ],
)
def test_arguments_that_break_the_schema_never_reach_the_server(agent, arguments, named):
    agent.say(COUNT, call("delete", **arguments))

    assert "the arguments are not valid" in agent.answers[1]
    assert named in agent.answers[1]
    assert agent.deletes == []


def test_a_default_is_judged(agent):
    agent.say(COUNT, call("delete", table="logs"))

    assert "within_count" in agent.answers[1]
    assert (agent.waiting, agent.deletes) == ([], [])


def test_the_server_receives_what_a_person_saw_once_with_its_defaults(agent):
    agent.say(COUNT, call("delete", table="logs", limit=50, options={}))
    ask, paused = agent.ask, agent.graph.get_state(agent.config).config
    shown = {"table": "logs", "limit": 50, "options": {"cascade": True}}
    assert (ask.actions[0]["args"], agent.deletes) == (shown, [])

    agent.invoke(ask.approve())
    first = agent.values["messages"][-2]
    agent.model.script.append("done")
    agent.invoke(None, paused)
    replayed = agent.values["messages"][-2]

    assert agent.deletes == [shown]
    assert (replayed.content, replayed.artifact) == (first.content, first.artifact)
    assert replayed.text == "deleted 50"


def test_an_edit_is_checked_against_the_schema_and_the_model_is_told_of_it(agent):
    agent.say(COUNT, call("delete", table="logs", limit=50), call("delete", table="logs", limit=50))

    agent.invoke(agent.ask.edit({"table": "logs", "limit": 0}))
    assert agent.deletes == []
    agent.invoke(agent.ask.edit({"table": "logs", "limit": 20}))

    assert [arguments["limit"] for arguments in agent.deletes] == [20]
    assert agent.answers[-1].startswith("A person changed this call")
    assert agent.answers[-1].endswith("deleted 20")


def test_a_rejected_call_never_reaches_the_server(agent):
    agent.say(COUNT, call("delete", table="logs", limit=50))

    agent.invoke(agent.ask.reject("keep them"))

    assert "keep them" in agent.answers[-1]
    assert agent.deletes == []


def test_an_error_spends_the_yes(agent):
    delete = call("delete", table="locked", limit=50)
    agent.say(call("count", table="locked"), delete, delete)

    agent.invoke(agent.ask.approve())

    assert "the table is locked" in agent.answers[-1]
    assert (len(agent.deletes), len(agent.waiting)) == (1, 1)


def test_the_guard_fetches_from_the_server(agent):
    fetched = MAP.replace("value: result.rows}", "value: result.rows, fetch: true}")
    agent.build(fetched, agent.connection.tools)
    agent.say(call("delete", table="logs", limit=5), call("delete", table="missing", limit=5))

    assert agent.answers[0] == "deleted 5"
    assert "count was called, and failed" in agent.answers[1]


def test_a_crash_in_the_server_is_no_answer(agent):
    delete = call("delete", table="fragile", limit=5)
    agent.say(call("count", table="fragile"), delete)

    assert agent.answers[-1].startswith("Outcome unknown")
    assert len(agent.guard.ledger.unknown()) == 1


@pytest.mark.parametrize(("table", "runs"), [("fatal", 1), ("locked", 2)])
def test_nor_is_what_the_router_of_several_servers_says_of_one_that_dies(tmp_path, table, runs):
    script, calls = Path(__file__).with_name("mcp_server.py"), tmp_path / "calls"
    server = {"command": sys.executable, "args": [str(script), str(calls)]}
    delete = call("a_delete", table=table, limit=5)

    async def play():
        async with MCPAdapter({"mcpServers": {"a": server, "b": server}}) as adapter:
            tools = [tool for tool in await adapter.list_tools() if tool.name == "a_delete"]
            agent = Agent("node", is_async=True)
            agent.build("fpf: 2\ntransitions: {delete: {tool: a_delete}}", tools)
            agent.model.script[:] = [delete, delete, "done"]
            await agent.graph.ainvoke({"messages": ["Delete."]}, agent.config)
            return agent.guard.ledger.unknown()

    unknown = asyncio.run(play())
    assert (len(calls.read_text().splitlines()), len(unknown)) == (runs, 2 - runs)
