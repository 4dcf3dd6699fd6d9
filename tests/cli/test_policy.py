"""`cites`, in `fpf check --policy` and `fpf prompt`."""

import json
import textwrap
import unicodedata
from pathlib import Path

import pytest
from click.testing import CliRunner

from fpf_core import SemanticMap
from fpf_core._authoring.policy import Policy
from fpf_langgraph._cli import main

DATA = "Never add data to a suspended line."
LIMIT = 'A "top-up" mustn\'t cost more than $1,000.50 - ever, at any café, or past day 30.'
POLICY = f"# Support\n\nBe kind.\n\n## Data\n\n- {DATA}\n- {LIMIT}\n\n## Tone\n\nUse short words.\n"
LEFT = "# Support\n\nBe kind.\n\n## Tone\n\nUse short words.\n"


def citing(*passages):
    moves = {f"m{at}": {"tool": f"t{at}", "cites": text} for at, text in enumerate(passages)}
    return {"fpf": 2, "transitions": moves}


def stale(text, *passages):
    return list(Policy(text).stale_citations(SemanticMap.from_dict(citing(*passages))))


def prompt(text, *passages):
    assert not stale(text, *passages)
    return Policy(text).prompt(SemanticMap.from_dict(citing(*passages)))


def wrapped(width):
    def wrap(text):
        lines = [textwrap.fill(line, width, subsequent_indent="  ") for line in text.split("\n")]
        return "\n".join(lines)

    return wrap


@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace('"top-up"', "\u201ctop\u2011up\u201d").replace("'", "\u2019"),
        lambda text: text.replace(" - ", "\u2014").replace("a susp", "a\xa0sus\xadp"),
        lambda text: text.replace("suspended", "sus-\n  pended"),
        lambda text: text.replace("Never", "**NEVER**").replace("line", "[line](lines.md)"),
        lambda text: text.replace("\n- N", "\n1. N").replace("\n- A", "\n2) A"),
        lambda text: text.replace("\n- N", "\n4.1 N").replace("\n- A", "\n(b) A"),
        lambda text: text.replace("\n- ", "\n•\t").replace("line.", "line"),
        lambda text: text.replace("\n- ", "\n> ").replace("add ", "add\n> "),
        lambda text: text.replace("\n- ", "\n").replace("line.", "line"),
        lambda text: text.replace("## Data", "Data\n----"),
        lambda text: text.replace("day 30.", "day\n30. "),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace("\n- N", "\n1\\. N").replace("\n- A", "\n\\- A"),
        lambda text: text.replace("\n- ", "\no\t"),
        lambda text: text.replace("suspended", "<b>suspended</b>").replace("add ", "add<br/>"),
        lambda text: text.replace("'", "&rsquo;").replace("é", "&eacute;"),
        lambda text: text.replace("line.", "[line][l].[^1]"),
        *map(wrapped, (20, 33, 60)),
    ],
)
def test_a_policy_as_people_save_it_leaves_the_same_prompt(saved):
    assert prompt(saved(POLICY), DATA, LIMIT) == LEFT


@pytest.mark.parametrize(
    ("text", "citation"),
    [
        ("Refund up to $500.", "Refund up to $50"),
        ("Refund up to $50.99.", "Refund up to $50"),
        ("Refund up to €50.", "Refund up to $50."),
        ("Refund 1-5 items.", "Refund 15 items."),
        ("Stop at -5 degrees.", "Stop at 5 degrees."),
        ("Ask if total > 5.", "Ask if total < 5."),
        ("Never add data.", "Add data."),
        ("Never add data, unless it is paid for.", "Never add data."),
        ("Unpaid bills are closed", "paid bills are closed"),
        ("Be kind.", "..."),
        ("Refund items. Be kind.", "Refund items 5. Be kind."),
    ],
)
def test_a_changed_meaning_is_stale(text, citation):
    assert [finding.code for finding in stale(text, citation)] == ["stale-citation"]


@pytest.mark.parametrize(
    ("text", "passages", "left"),
    [
        ("Be kind. Never lie. Be brief.", ["Never lie."], "Be kind. Be brief."),
        ("- Never lie. Be\n  brief.\n- Go.", ["Never lie."], "- Be\n  brief.\n- Go."),
        ("- Gold: Bags are free. So are seats.", ["Gold: Bags are free."], "- Gold: So are seats."),
        ("Never lie, and be brief.", ["Never lie"], None),
        ("Never lie, and be brief.", ["Never lie", "and be brief"], ""),
        ("Ask for an id, e.g. A1 or B2.", ["Ask for an id, e.g."], None),
        ("Refund paid orders. Otherwise, say sorry.", ["Refund paid orders."], None),
        ("Never refund. This does not apply to staff.", ["Never refund."], None),
        ("Never refund. Unless it is late.", ["Never refund."], None),
        (
            "Refund if:\n1. it is paid\n2. it is late",
            ["Refund if: 1. it is paid 2. it is late"],
            "",
        ),
        ("Ask a manager before these:\n- Refunds\n- Credits", ["Ask a manager before these"], None),
        ("Refund only if:\n- it is paid\n- it is late", ["it is paid", "it is late"], None),
        ("Refund only if:\n- it is paid\n- it is late", ["Refund only if: it is paid"], None),
        (
            "Refund only if:\n- it is paid\n- it is late",
            ["Refund only if: it is paid, it is late"],
            "",
        ),
        ("Refunds:\n- Never twice.\n\nBe kind.", ["Never twice."], "Be kind."),
        ("- Never lie.\n  - Not even once.", ["Never lie."], None),
        ("# Never share a PIN\n\n# Data\n\nNo gifts.", ["No gifts."], "# Never share a PIN"),
        ("**Data**\n\nNo gifts.\n\n---\n\n**Tone**\n\nSmile.", ["No gifts."], "**Tone**\n\nSmile."),
        ("<rules>\nNo gifts.\nSmile.\n</rules>", ["No gifts."], "<rules>\nSmile.\n</rules>"),
        ("|Tier|Most|\n|-|-|\n|Gold|5|\n|Plain|2|", ["Gold 5"], "|Tier|Most|\n|-|-|\n|Plain|2|"),
        ("|Tier|Most|\n|-|-|\n|Gold|5|\n\nSmile.", ["Gold | 5"], "Smile."),
        ("```\n# Go.\n\nStop.\n```", ["Go."], None),
        ("# A\nAsk first.\n# B\nAsk first.", ["Ask first."], None),
        ("# A\nAsk first.\n# B\nAsk first.", ["Ask first.", "Ask first."], ""),
        ("# A\nAsk first.\n# B\nAsk first.", ["B: Ask first."], "# A\nAsk first."),
        ("不要给停机的\n线路加流量。请保持礼貌。", ["不要给停机的线路加流量。"], "请保持礼貌。"),
    ],
)
def test_only_what_the_map_carries_leaves_the_prompt(text, passages, left):
    assert prompt(text, *passages).rstrip("\n") == (text if left is None else left)


def test_a_gate_that_no_move_needs_carries_nothing():
    gates = {name: {"cites": f"Ask {name}.", "checks": {"c": "args.ok"}} for name in ("Ann", "Bo")}
    rules = {"fpf": 2, "gates": gates, "transitions": {"go": {"required_gate_id": "Bo"}}}
    assert Policy("Ask Ann. Ask Bo.").prompt(SemanticMap.from_dict(rules)) == "Ask Ann.\n"


def fpf(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture
def files(project):
    Path("policy.md").write_text(POLICY, encoding="utf-8")
    Path("map.yaml").write_text(json.dumps(citing(DATA, LIMIT), indent=1))


def test_uncited_passages_are_listed_and_are_no_fault(files):
    checked = fpf("check", "map.yaml", "--policy", "policy.md")
    assert checked.exit_code == 0
    assert "(2):\n  policy.md:3: Be kind.\n  policy.md:12: Use short words.\n" in checked.stdout
    assert fpf("prompt", "map.yaml", "policy.md").output == LEFT


def test_a_changed_passage_is_a_finding_and_stays_in_the_prompt(files):
    Path("policy.md").write_text(POLICY.replace("suspended", "closed"), encoding="utf-8")
    checked = fpf("check", "map.yaml", "--policy", "policy.md", "--json")
    finding, *uncited = map(json.loads, checked.stdout.splitlines())
    assert (checked.exit_code, finding["code"], finding["line"]) == (1, "stale-citation", 6)
    assert 'line 7 says "Never add data to a closed line."' in finding["fix"]
    assert [passage["line"] for passage in uncited] == [3, 7, 12]
    printed = fpf("prompt", "map.yaml", "policy.md")
    assert "## Data\n\n- Never add data to a closed line.\n\n## Tone" in printed.stdout
    assert "stale-citation" in printed.stderr


@pytest.mark.parametrize(("name", "words"), [("absent.md", "cannot read"), ("old.md", "UTF-8")])
def test_a_policy_that_cannot_be_read(files, name, words):
    Path("old.md").write_bytes(POLICY.encode("cp1252"))
    printed = fpf("prompt", "map.yaml", name)
    assert (printed.exit_code, printed.stdout, words in printed.stderr) == (2, "", True)
