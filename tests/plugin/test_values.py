"""Values through a real graph: results of any kind of tool, omitted arguments and secrets."""

import asyncio
import json
from datetime import UTC, datetime
from typing import Any

import pytest
from fastmcp import Client
from langchain.mcp import as_langchain_tool
from langchain_core.tools import tool
from mcp.server import MCPServer
from pydantic import SecretStr

from fpf_core import SemanticMap
from fpf_langgraph._adapter.results import result_of
from fpf_langgraph._replay.formats.parts import read_reply
from fpf_langgraph._replay.judging import Host, Replayer, _Conversation
from fpf_langgraph.testing import call

RETURNS = [
    (str, "Error: no", "Error: no"),
    (str, '{"result": 1}', {"result": 1}),
    (dict[str, Any], {"result": "ok"}, {"result": "ok"}),
    (int | None, None, None),
    (list[int], [1, 2], [1, 2]),
    (list[str], ["a", "b"], ["a", "b"]),
    (list[str], [], []),
    (list[dict], [{"type": "file", "name": "a"}], [{"type": "file", "name": "a"}]),
    (list[dict], [{"a": 1}], [{"a": 1}]),
    (list, [{"a": 1}, {"a": 2}], [{"a": 1}, {"a": 2}]),
]


@pytest.mark.parametrize(("kind", "returned", "meaning"), RETURNS)
def test_a_result_means_the_same_from_python_mcp_and_a_transcript(kind, returned, meaning):
    def give() -> kind:
        """Give."""
        return returned

    async def answers():
        server = MCPServer("shop")
        server.tool()(give)
        client = Client(server)
        async with client:
            remote = await as_langchain_tool((await client.list_tools())[0], client)
        asked = {"type": "tool_call", "name": "give", "args": {}, "id": "c"}
        return [await each.ainvoke(asked) for each in (tool(give), remote)]

    replayer = Replayer(SemanticMap(fpf=2), Host(datetime.now(UTC)))
    transcript = _Conversation(replayer)
    for message in asyncio.run(answers()):
        assert result_of(message, message).value == meaning
        assert transcript._result(read_reply(message.model_dump())).value == meaning


@tool(response_format="content_and_artifact")
def count():
    """Answer as an MCP tool does."""
    return "Error: no", {"structured_content": {"result": "Error: no"}}


def status_of_count(agent, number, failed_if):
    agent.build(f"{{fpf: {number}, free_tools: count, failed_if: '{failed_if}'}}", [count])
    agent.say(call("count"))
    return agent.log.decisions[0]["status"]


@pytest.mark.filterwarnings("error::fpf_langgraph.GuardWarning")
@pytest.mark.parametrize(("number", "text"), [(1, "result.result"), (1, "result"), (2, "result")])
def test_each_format_has_its_way_to_read_a_wrapped_result(agent, number, text):
    assert status_of_count(agent, number, f'{text} == "Error: no"') == "failed"


@pytest.mark.parametrize("number", [1, 2])
def test_a_delete_with_no_filter_does_not_run(agent, number):
    @tool
    def wipe(where: str | None = None):
        """Delete rows."""
        agent.ran.append(where)

    moves = "transitions: {wipe: {tool: wipe, checks: {c: has(args.where)}}}"
    agent.build(f"fpf: {number}\n{moves}", [wipe])
    agent.say(call("wipe"), call("wipe", where=None), call("wipe", where="id = 1"))
    assert agent.ran == ["id = 1"]


CHARGE = """
fpf: 2
transitions:
  charge:
    tool: charge
    checks: {visa: args.card.startsWith("4")}
    requires_human_authorization: args.amount > 5
budgets: {once: {moves: charge, key: args.card, max: 1, over: deny, scope: shared}}
"""


def test_a_secret_is_judged_by_its_value_and_never_written_down(agent, tmp_path, monkeypatch):
    monkeypatch.setenv("FPF_FINGERPRINT_KEY", "known to the workers alone")

    @tool
    def charge(card: SecretStr, amount: int):
        """Charge a card."""
        agent.ran.append((card.get_secret_value(), amount))

    agent.build(CHARGE, [charge], ledger=f"sqlite:///{tmp_path}/ledger.db")
    tries = [("4-secret", 1), ("4-secret", 1), ("5-secret", 1), ("4-secret", "x"), ("44-secret", 9)]
    agent.say(*(call("charge", card=card, amount=amount) for card, amount in tries))
    ask = agent.ask
    agent.invoke(ask.edit(ask.actions[0]["args"] | {"amount": 7}))
    assert agent.ran == [("4-secret", 1), ("44-secret", 7)]
    assert "-secret" not in json.dumps([ask.request, agent.log.decisions, agent.answers])
    assert not [path for path in tmp_path.iterdir() if b"-secret" in path.read_bytes()]
