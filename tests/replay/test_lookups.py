"""Replay counts the refusals that a lookup would have settled."""

import pytest

from tests.replay.support import fpf, lines, replayed, turns

SHOP = """
fpf: 2
evidence:
  order: {sources: {tool: get_order, key: args.id, valid_if: has(result.user), fetch: FETCH}}
  user: {sources: {tool: get_user, key: args.id, fetch: FETCH}}
  signature: {}
transitions:
  refund:
    tool: refund
    required_evidence: {order: args.id, user: order.user}
    checks:
      positive: args.amount > 0
      signed: {when: args.amount > 100, required_evidence: signature}
"""


def refund(order, amount):
    return "refund", {"id": order, "amount": amount}, "Refunded."


RUN = turns(
    refund("A", 5),  # lacks the order, and what that leads to
    ("get_order", {"id": "A"}, {"user": "ada"}),
    refund("A", 5),  # lacks the user
    refund("A", -5),  # refused whatever the user is
    refund("A", 500),  # also lacks what only the host can give
    ("get_order", {"id": "B"}, {}),
    refund("B", 5),  # looked up already, to no avail
)


def shop(folder, fetch):
    path = folder / "map.yaml"
    path.write_text(SHOP.replace("FETCH", fetch))
    return path


@pytest.mark.parametrize(
    ("fetch", "told"),
    [
        ("false", "A lookup would have settled 2 refusals."),
        ("true", "The map's own `fetch` would have settled 2 refusals."),
    ],
)
def test_the_summary_and_the_report_count_them(tmp_path, fetch, told):
    page = tmp_path / "report.html"
    summary = fpf("replay", shop(tmp_path, fetch), "-", "--html", page, stdin=lines(RUN)).stdout
    assert "5 refused" in summary
    assert told in summary and summary.count("would have settled") == 1
    assert told in page.read_text(encoding="utf-8")


def test_a_json_row_lists_the_lookups(tmp_path):
    rows = replayed(RUN[:6], map_path=shop(tmp_path, "false"))
    assert [row.get("lookups") for row in rows] == [
        [{"tool": "get_order", "args": {"id": "A"}}],
        None,
        [{"tool": "get_user", "args": {"id": "ada"}}],
    ]


BANK = """
fpf: 2
evidence:
  payee: {sources: {tool: list_payees, each: result, key: item, fetch: {}}}
  flag: {sources: {tool: get_flag, fetch: true}}
  balance: {sources: {tool: get_balance, fetch: true}, live: true}
transitions:
  pay: {tool: pay, checks: {positive: args.amount > 0}, RULE}
"""
PAY = ("pay", {"to": "ada", "amount": 5}, "Paid.")
BALANCE = ("get_balance", {}, 9)
UNSURE = "The verdict on 1 call may differ in a graph"


@pytest.mark.parametrize(
    ("rule", "calls", "may_differ"),
    [
        ("origins: {args.to: payee}", [PAY], True),
        ("origins: {args.to: payee}", [("list_payees", {}, ["ada"]), PAY], False),
        ("optional_evidence: flag", [PAY], True),
        ("optional_evidence: flag", [("get_flag", {}, "raised"), PAY], False),
        ("optional_evidence: flag", [("pay", {"amount": 0}, "Paid.")], False),
        ("required_evidence: balance", [BALANCE, PAY], True),
    ],
)
def test_a_verdict_that_the_guards_lookup_could_change_is_counted(
    tmp_path, rule, calls, may_differ
):
    (tmp_path / "map.yaml").write_text(BANK.replace("RULE", rule))
    summary = fpf("replay", tmp_path / "map.yaml", "-", stdin=lines(turns(*calls))).stdout
    assert (UNSURE in summary) is may_differ
