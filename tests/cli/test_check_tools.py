import json

import pytest
from click.testing import CliRunner

from fpf_langgraph._cli import main

APP = '''
from langchain_core.tools import tool

def pay(amount: int):
    """Pay."""

@tool
def get_ticket():
    """Take the next ticket off the queue."""

@tool
def get_and_purge():
    """Look."""

get_ticket.metadata = {"readOnlyHint": False}
tools, more = [pay], [pay, get_ticket, get_and_purge]

def note(about: int, text: str):
    """Note it."""

noting = [pay, note]
'''
LOCK = "transitions:\n  pay:\n    tool: pay\n    requires_human_authorization: has(args.%s)\n"


def check(project, text, *options):
    (project / "bank.py").write_text(APP)
    (project / "map.yaml").write_text(f"fpf: 2\n{text}")
    result = CliRunner().invoke(main, ["check", "map.yaml", "--json", *options])
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == bool(found), result.output
    return [(finding["code"], finding["line"]) for finding in found]


@pytest.mark.parametrize(
    ("text", "tools", "expected"),
    [
        (LOCK % "amount", "tools", []),
        (LOCK % "ammount", "tools", [("unknown-argument", 5)]),
        (LOCK % "amount" + "  ask: {tool: asc}", "tools", [("missing-tool", 6)]),
        (LOCK % "amount", "more", [("unmapped-tool", 2)] * 2),
        (LOCK % "amount" + "free_tools: [get_*]", "more", [("free-write", 6)] * 2),
    ],
)
def test_the_map_is_held_to_the_tools(project, text, tools, expected):
    assert check(project, text, "--tools", f"bank:{tools}") == expected


@pytest.mark.parametrize("options", [(), ("--tools", "bank:tools")])
def test_a_waiver_holds_with_the_tools_and_is_not_idle_without(project, options):
    waiver = "waivers: {w: {code: unknown-argument, subject: pay, reason: It comes next week.}}"
    assert check(project, LOCK % "currency" + waiver, *options) == []


OWES = LOCK % "amount" + "commitments: {c: {after: %s, met_by: %s}}\n"


@pytest.mark.parametrize(
    ("after", "met_by", "codes"),
    [
        ("{move: pay, key: args.amount}", "{tool: note, key: args.about}", []),
        (
            "{move: pay, key: args.about}",
            "{tool: note, key: args.amount}",
            ["unknown-argument"] * 2,
        ),
        ("pay", "{tool: note, call: {about: '1', text: '2'}}", []),
        (
            "pay",
            "{tool: note, call: {about: '1', txt: '2'}}",
            ["incomplete-fetch", "unknown-argument"],
        ),
        ("pay", "[note, memo]", ["missing-tool"]),
    ],
)
def test_an_owed_call_is_held_to_its_own_tool(project, after, met_by, codes):
    met_by = f"{{tool: {met_by}}}" if met_by[0] == "[" else met_by
    found = check(project, OWES % (after, met_by), "--tools", "bank:noting")
    assert sorted(code for code, _ in found) == codes


@pytest.mark.parametrize(("listed", "codes"), [("[1, 2]", []), ("['1']", ["impossible-value"])])
def test_a_constant_of_another_type_than_the_argument(project, listed, codes):
    text = f"constants: {{odd: {listed}}}\n" + LOCK.replace("has(args.%s)", "args.amount in odd")
    assert [code for code, _ in check(project, text, "--tools", "bank:tools")] == codes
