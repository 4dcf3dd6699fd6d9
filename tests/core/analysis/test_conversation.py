"""`fpf check` on dispatch, guarded lookups, confirmations and what is owed."""

import pytest

from fpf_core import SemanticMap
from fpf_core._analysis.report import check_map
from tests.core.loading.support import ROOT

LOCK = "requires_human_authorization: true"


def moves(*entries):
    return "transitions:\n" + "".join(f"  {entry}\n" for entry in entries)


def test_a_map_with_every_key_is_clean():
    rules = SemanticMap.load(ROOT / "tests/fixtures/map-v2-conversation.yaml")
    assert check_map(rules).findings == []


OWED = "commitments: {log: {after: pay, met_by: note}}\n"
PAY = "pay: {tool: pay, from_state: a, to_state: b}"


@pytest.mark.parametrize(
    ("text", "trace"),
    [
        (moves(PAY), None),
        (moves(PAY, "note: {tool: note}"), None),
        (moves(PAY, f"note: {{tool: note, from_state: b, {LOCK}}}"), None),
        (
            moves(PAY, "back: {from_state: b, to_state: a}", "note: {tool: note, from_state: a}"),
            None,
        ),
        (moves(PAY, "note: {tool: note, from_state: a}"), "pay"),
        (
            moves("pay: {tool: pay}", "note: {tool: note, from_state: a}", "close: {to_state: z}"),
            "close pay",
        ),
        (
            "evidence: {bill: {sources: open, invalidated_by: pay}}\n"
            + moves(
                PAY,
                "open: {tool: open, from_state: a}",
                "note: {tool: note, required_evidence: bill}",
            ),
            "pay",
        ),
        (
            "budgets: {one: {moves: [pay, note], max: 1, over: deny}}\n"
            + moves(PAY, "note: {tool: note, from_state: b}"),
            "pay",
        ),
        (
            "budgets: {one: {moves: [pay, note], max: 1, over: deny, window: turn}}\n"
            + moves("pay: {tool: pay}", "note: {tool: note}"),
            None,
        ),
    ],
)
def test_a_commitment_that_cannot_be_met(found, text, trace):
    debts = [line for line in found(OWED, text) if line.startswith("unmeetable")]
    assert debts == [f"unmeetable-commitment log: {trace}"] * bool(trace)


@pytest.mark.parametrize(("name", "is_met"), [("note", True), ("memo", False)])
def test_a_commitment_is_met_only_by_the_move_that_fits_its_when(found, name, is_met):
    owed = (
        f"commitments: {{log: {{after: pay, met_by: {{tool: do, when: args.op == '{name}'}}}}}}\n"
    )
    text = moves(PAY, "note: {tool: do, when: args.op == 'note'}")
    assert found(owed, text) == ["unmeetable-commitment log: pay"] * (not is_met)


def test_an_owed_tool_is_free_unless_a_move_names_it(found):
    owed = OWED.replace("note", "delete_card")
    assert found(owed, moves(PAY)) == ["ungated-destructive delete_card: delete_card"]


@pytest.mark.parametrize(
    "terms",
    ["confirm: '\"Sure?\"'", "origins: {args.to: {from: user_message, otherwise: refuse}}"],
)
def test_only_a_reviewers_yes_proves_authorization(found, terms):
    claims = "claims: {it: {move: go, only_with_authorization: true}}"
    assert found(moves(f"go: {{tool: go, {terms}}}"), claims) == ["claim-violated it: go"]


@pytest.mark.parametrize(
    ("terms", "is_open"),
    [
        ("tool: wipe, confirm: '\"Sure?\"'", False),
        ("tool: wipe, confirm: {say: '\"Sure?\"', when: 'false'}", True),
        ("tool: wipe, origins: {args.to: user_message}", False),
        ("tool: wipe, origins: {args.to: {from: user_message, otherwise: refuse}}", True),
        ("tool: do, when: args.op == 'delete_account'", True),
        ("tool: do, when: args.op == 'get_account'", False),
    ],
)
def test_what_asks_nobody(check, terms, is_open):
    codes = [finding.code for finding in check(moves(f"go: {{{terms}}}")).findings]
    assert codes == ["ungated-destructive"] * is_open


@pytest.mark.parametrize(
    ("locked", "other", "expected"),
    [
        ("when: args.n > 5", "when: args.n <= 5", []),
        ("when: args.op == 'x', from_state: a", "when: args.op == 'y', from_state: b", []),
        ("when: args.n > 5, from_state: a", "when: args.n > 1, from_state: b", ["unguarded-twin"]),
        ("when: args.n > 5", "when: args.n > 5", ["unreachable"] * 2),
    ],
)
def test_moves_of_one_tool(check, locked, other, expected):
    text = moves(f"x: {{tool: do, {LOCK}, {locked}}}", f"y: {{tool: do, {other}}}", PAY)
    assert [finding.code for finding in check(text).findings] == expected


@pytest.mark.parametrize(("when", "is_proved"), [("args.op == 'get'", True), ("args.ok", False)])
def test_a_source_follows_the_move_that_its_when_selects(found, when, is_proved):
    text = moves(
        "get: {tool: do, when: args.op == 'get'}",
        "ping: {tool: do, when: args.op == 'ping'}",
        "go: {required_evidence: seen}",
    )
    seen = f"evidence: {{seen: {{sources: {{tool: do, when: {when}}}}}}}\n"
    assert (found(seen, text, "claims: {it: {move: go, only_after: get}}") == []) is is_proved


GUARDED = """
    evidence:
      known: {sources: verify, floor: structural}
      ticket: {sources: open, ttl_steps: 1}
      price: {sources: {tool: get_price, fetch: %s}, invalidated_by: open}
    transitions:
      verify: {tool: verify, from_state: a}
      open: {tool: open, from_state: a, to_state: b}
      read: {tool: get_price, read_only: true, required_evidence: known}
      buy: {from_state: b, to_state: z, required_evidence: [ticket, price]}
    claims: {it: {move: buy, only_after: [verify, read]}}
"""


def test_a_guarded_lookup_keeps_its_guard_and_takes_no_turn(check):
    assert check(GUARDED % "true").summary() == "no findings, 1 claim proved"
    assert [finding.code for finding in check(GUARDED % "false").findings] == [
        "unobtainable-evidence"
    ]


def test_an_error_that_says_absent_lifts_a_ban_though_the_move_failed(found):
    assert found("""
        evidence:
          ban: {sources: [lock, {tool: review, absent_if: result == "gone"}], floor: structural}
        transitions:
          lock: {tool: lock, from_state: a, to_state: b}
          review: {tool: review}
          go: {from_state: b, optional_evidence: ban, checks: {clear: ban == null}}
        claims: {it: {move: go, only_after: review}}
    """) == ["claim-violated it: lock review go"]


def test_many_rules_on_data_stop_nothing_for_certain_and_cut_no_search_short(found):
    rules = "".join(
        f"  r{n}: {{kind: block, condition: {{not: args.n != {n}}}}}\n" for n in range(40)
    )
    text = moves("get: {tool: get}", "go: {required_evidence: seen}")
    assert not found("evidence: {seen: {sources: get}}\n", text, f"rules:\n{rules}")
    assert found(
        text, "evidence: {seen: {}}\nrules: {r: {kind: block, moves: go, condition: true}}"
    ) == ["unreachable go: go"]
