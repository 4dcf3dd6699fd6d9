import json
import re
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from fpf_core import SemanticMap, ThinkingMapTraversal
from fpf_core._authoring.drafting import draft
from fpf_core._authoring.fitting import Tool
from fpf_langgraph._cli import main
from fpf_langgraph._cli._inputs import imported_tools

APP = '''
from contextlib import asynccontextmanager
from langchain_core.tools import BaseToolkit, StructuredTool, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

print("starting up")

@tool
def get_order(order_id: str):
    """Look up an order."""

def cancel_order(order_id: str):
    """Cancel an order."""

class Kit(BaseToolkit):
    def get_tools(self):
        return [get_order, tool(cancel_order)]

def make_tools():
    return tools

async def load():
    return tools

def each_of_the_tools():
    yield from tools

async def streamed_tools():
    for each in tools:
        yield each

def offered():
    """What the agent may use."""
    return kit

@asynccontextmanager
async def make_graph():
    yield graph

class Client:
    async def get_tools(self):
        return tools

client = Client()

def tenant_tools(tenant):
    return tools

def ping():
    """Page whoever is on call."""
    raise SystemExit("it ran")

def wipe_all():
    raise SystemExit("it ran")

def get_line(order_id: str, line: int):
    """Look up one line of an order."""

tools, by_line = [get_order, cancel_order], [get_line, cancel_order]
with_builtin = [*tools, {"type": "web_search"}]
by_name = {"a": get_order, "b": cancel_order}
kit, node, nothing, number = Kit(), ToolNode(tools), [], 3
graph = StateGraph(MessagesState).add_node("t", node).add_edge(START, "t").compile()

NAMES = ["*", "[a]", "null", "1.10", "<<", "a: b # c"]
NAMES += ["x\\nfree_tools: ['*']", "é😀\\x1b[2J\\u2028"]
hostile = [
    StructuredTool.from_function(lambda: None, name=name, description=name + "\\r\\x85fpf: 2")
    for name in [*NAMES, *(f"delete {name}" for name in NAMES)]
]
for each in hostile:
    each.metadata = {"readOnlyHint": True}

def named(name, description="Does it.", **hints):
    nested = {"mcp": {"tool": {"annotations": hints}}}
    flat = any(key.endswith("Hint") for key in hints)
    metadata = hints if flat else nested
    return StructuredTool.from_function(
        lambda: None, name=name, description=description, metadata=metadata
    )

def plain(name, description="Does it."):
    return StructuredTool.from_function(lambda: None, name=name, description=description)

FREE = [plain(name) for name in ("get_payout", "listRefunds", "crm.find_user", "preview_delete")]
FREE += [named("weather", read_only_hint=True), named("tides", readOnlyHint=True)]
LOCKED = [plain(name) for name in ("create_payout", "update_bank_details", "send_wire", "ship")]
LOCKED += [plain("get_seat", "Creates a booking."), named("wipe", read_only_hint=True)]
LOCKED += [named("get_token", read_only_hint=False), named("get_next", destructiveHint=True)]
LOCKED += [plain("get_refund", "Issues a refund."), plain("list_rows", "Run any query.")]
LOCKED += [StructuredTool.from_function(lambda sql: None, name="read_rows", description="Rows.")]
LOCKED += [named("get_plain"), named("get_more", destructive_hint=False)]
LOCKED += [named("get_again", idempotentHint=True, readOnlyHint=None)]
mixed = FREE + LOCKED
'''
HOLDERS = "tools with_builtin by_name kit node graph client"
GIVERS = "make_tools load offered() make_graph client.get_tools"


@pytest.fixture(autouse=True)
def _in_a_project(project):
    Path("shop_app.py").write_text(APP, encoding="utf-8")


def fpf(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def drafted(target, edit=str):
    Path("map.yaml").write_text(edit(fpf("init", target).stdout), encoding="utf-8")
    assert fpf("check", "map.yaml", "--tools", target).exit_code == 0
    engine = ThinkingMapTraversal(SemanticMap.load("map.yaml"))
    return lambda tool: engine.judge(engine.build_active_state(), tool, {"order_id": "1"}).kind


@pytest.mark.parametrize("name", [*HOLDERS.split(), *GIVERS.split()])
def test_the_draft_locks_what_sounds_destructive_and_frees_the_rest(name):
    outcomes = map(drafted(f"shop_app:{name}"), ["get_order", "cancel_order", "other"])
    assert list(outcomes) == ["continue", "escalate", "abstain"]


def test_only_what_is_clearly_a_read_is_free():
    outcome_of, app = drafted("shop_app:mixed"), sys.modules["shop_app"]
    assert {outcome_of(tool.name) for tool in app.FREE} == {"continue"}
    assert {outcome_of(tool.name) for tool in app.LOCKED} == {"escalate"}


def test_one_tool_or_function():
    assert drafted("shop_app:get_order")("get_order") == "continue"
    assert drafted("./shop_app.py:cancel_order")("cancel_order") == "escalate"
    assert drafted("shop_app:wipe_all")("wipe_all") == "escalate"


def test_the_suggestions_work_when_uncommented():
    def uncomment(text):
        return re.sub(r"(?m)^( *)# (?=failed_if:|evidence:|  |required_evidence:)", r"\1", text)

    assert drafted("shop_app:tools", uncomment)("cancel_order") == "collect_evidence"


def test_fetch_is_suggested_where_the_key_is_all_that_the_lookup_needs():
    assert "key: args.order_id, fetch: true}" in fpf("init", "shop_app:tools").stdout
    assert "key: args.order_id}" in fpf("init", "shop_app:by_line").stdout


@pytest.mark.parametrize(
    ("name", "description", "argument", "is_suggested"),
    [
        ("delete_note", "Removes it.", "name", True),
        ("edit_file", "Changes lines.", "path", True),
        ("delete_user", "Removes them.", "name", False),
        ("write_file", "Saves text.", "path", False),
        ("create_directory", "Makes it.", "path", False),
        ("save_note", "Keeps it.", "name", False),
        ("update_note", "Changes it, or creates it.", "name", False),
    ],
)
def test_a_lookup_is_suggested_only_for_what_must_already_exist(
    name, description, argument, is_suggested
):
    def taking(argument):
        return {"properties": {argument: {}}, "required": [argument]}

    readers = [Tool("get_note", "", taking("name")), Tool("read_file", "", taking("path"))]
    text = draft([*readers, Tool(name, description, taking(argument))])
    assert ("required_evidence: {" in text) is is_suggested


SERVER = """
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("shop", log_level="CRITICAL")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def order(order_id: str): ...

@server.tool()
def get_ticket(): ...

if __name__ == "__main__":
    server.run()
"""


def test_an_mcp_server_by_its_configuration_or_an_adapter():
    Path("shop_server.py").write_text(SERVER)
    Path("shop_client.py").write_text(
        "from langchain.mcp import MCPAdapter\nfrom shop_server import server\n"
        "adapter = MCPAdapter(server)"
    )
    shop = {"command": sys.executable, "args": ["shop_server.py"]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"shop": shop}}))
    assert list(map(drafted("shop_client:adapter"), ["order", "get_ticket"])) == [
        "continue",
        "escalate",
    ]
    assert fpf("init", "shop_server:server").stdout == Path("map.yaml").read_text()
    assert draft(imported_tools("mcp.json")) == Path("map.yaml").read_text()


def test_a_server_that_is_dead_stops_the_draft_unless_it_is_disabled():
    Path("shop_server.py").write_text(SERVER)
    servers = {
        "dead": {"command": sys.executable, "args": ["-c", "pass"]},
        "shop": {"command": sys.executable, "args": ["shop_server.py"]},
    }
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    with pytest.raises(click.ClickException, match="'dead' gives no tools"):
        imported_tools("mcp.json")
    servers["dead"]["disabled"] = True
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    assert "get_ticket" in [tool.name for tool in imported_tools("mcp.json")]


@pytest.mark.parametrize("name", ["each_of_the_tools", "streamed_tools"])
def test_a_generator_gives_its_tools(name):
    assert imported_tools(f"shop_app:{name}") == imported_tools("shop_app:tools")


def test_hostile_names_and_descriptions_stay_text():
    outcome_of = drafted("shop_app:hostile")
    for name in sys.modules["shop_app"].NAMES:
        assert (outcome_of(name), outcome_of(f"delete {name}")) == ("continue", "escalate")
    assert outcome_of("a") == "abstain"
    assert Path("map.yaml").read_text(encoding="utf-8").replace("\n", "").isprintable()


def test_a_file_is_written_once_and_never_overwritten():
    assert "1 of 2 tools locked" in fpf("init", "shop_app:tools", "-o", "map.yaml").stderr
    again = fpf("init", "shop_app:get_order", "-o", "map.yaml")
    assert (again.exit_code, "already exists" in again.stderr) == (2, True)
    assert "cancel_order" in SemanticMap.load("map.yaml").transitions


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["shop_app"], "expected MODULE:TOOLS"),
        (["absent_app:tools"], "No module named 'absent_app'"),
        (["exits:tools"], "SystemExit: set API_KEY"),
        (["shop_app:tols"], "did you mean 'tools'"),
        (["shop_app:nothing"], "holds no tools"),
        (["shop_app:number"], "is not a tool"),
        (["shop_app:Kit"], "is not a tool"),
        (["shop_app:ping"], "add () to its name"),
        (["shop_app:tenant_tools"], "it takes arguments"),
        (["absent.json"], "cannot read it"),
        (["slip.json"], "each server needs a `command` or a `url`"),
        (["shop_app:tools", "-o", "absent/map.yaml"], "cannot write"),
    ],
)
def test_bad_input(arguments, words):
    Path("slip.json").write_text('{"mcpServers": {"shop": {"cmd": "shop"}}}')
    Path("exits.py").write_text("raise SystemExit('set API_KEY')")
    result = fpf("init", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr
