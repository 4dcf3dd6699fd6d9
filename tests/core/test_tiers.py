"""Approval tiers in the engine: in Python, with speech acts, in scenarios and in the checker."""

import pytest

from fpf_core import (
    ApprovalTier,
    MapError,
    RolePrimitive,
    SemanticMap,
    SpeechActPrimitive,
    ThinkingMapTraversal,
    TransitionPrimitive,
)
from fpf_core._analysis.report import check_map
from fpf_core._compile.bearing import Bearings
from fpf_core._scenarios.report import Coverage
from tests.core.scenarios.support import run as play
from tests.core.support import Run, load, said

PAYMENTS = """
roles: {finance: {}, cfo: {specializes: finance}, lead: {}}
define: {large: args.n > 100, is_ours: approver.tenant == "acme"}
transitions:
  pay:
    tool: pay
    approval:
      - {when: args.n > 10, roles: finance, approver_if: is_ours, expires: 1h}
      - {when: large, roles: finance, count: 2}
  bank: {tool: bank, approval: {approver_if: approver.limit > args.n, remember: true}}
  mixed: {authorizer_roles: lead, approval: [{roles: finance}, {when: large, count: 2}]}
"""


def yes(run, move, who, role="finance", **args):
    terms = {"approver": who, "roles": role, "attributes": {"tenant": "acme"}}
    run.state.add_speech_act(SpeechActPrimitive(f"{who} {args}", move=move, args=args, **terms))


def test_speech_acts_add_up_and_are_spent_together():
    run = Run(PAYMENTS, actor="clerk")
    for who in ("ann", "clerk"):
        yes(run, "pay", who, n=200)
    reason = run.attempt("pay", n=200).reason
    assert "other than the actor" in reason and "still needs a yes from someone" in reason
    yes(run, "pay", "cy", "cfo", n=200)
    run.reload()
    assert said(run.attempt("pay", n=200)) == "CONTINUE"
    assert run.attempt("pay", n=200).reason.count("is spent") == 2


def test_a_speech_act_expires_with_its_tier():
    run = Run(PAYMENTS)
    yes(run, "pay", "ann", n=20)
    run.wait(hours=1)
    assert "has expired" in run.attempt("pay", n=20).reason


def test_a_when_that_fails_applies():
    assert "needs a yes from 2 people, as the rule failed" in Run(PAYMENTS).attempt("pay").reason


@pytest.mark.parametrize(
    ("n", "roles", "runs"),
    [
        (1, ["finance"], False),
        (1, ["finance", "lead"], True),
        (200, ["finance", "lead"], False),
        (200, ["finance", "lead", "lead"], True),
    ],
)
def test_authorizer_roles_hold_beside_tiers_and_are_their_default(n, roles, runs):
    run = Run(PAYMENTS)
    for at, role in enumerate(roles):
        yes(run, "mixed", f"person {at}", role, n=n)
    assert (run.attempt("mixed", n=n).kind == "continue") is runs


def test_in_python():
    semantic_map = SemanticMap()
    semantic_map.register_role(RolePrimitive("finance"))
    tier = ApprovalTier(roles="finance", approver_if=lambda v: v["approver"]["id"] != "ann")
    semantic_map.register_transition(TransitionPrimitive("pay", approval=tier))
    run = Run(semantic_map)
    yes(run, "pay", "ann")
    assert run.attempt("pay").kind == "escalate"
    yes(run, "pay", "bob")
    assert run.attempt("pay").kind == "continue"


@pytest.mark.parametrize(
    "steps",
    [
        """
        - {call: pay, args: {n: 20}, expect: escalate}
        - {approve: pay, by: ann, roles: finance, expect: escalate, reason: for whom}
        - {approve: pay, by: ann, roles: cfo, attributes: {tenant: acme}, args: {n: 200},
           expect: escalate, reason: still needs}
        - {approve: pay, by: ann, roles: finance, expect: escalate, reason: not yet given one}
        - {approve: pay, by: bob, roles: finance}
        """,
        """
        - {call: pay, args: {n: 200}, expect: escalate}
        - {approve: pay, by: ann, roles: finance, expect: escalate}
        - {wait: 1h}
        - {approve: pay, by: bob, roles: finance, expect: abstain, reason: nobody answered}
        """,
        """
        - {call: bank, args: {n: 1}, expect: escalate}
        - {approve: bank, by: ann, attributes: {limit: 5}, remember: true}
        - {wait: 30d}
        - {call: bank, args: {n: 4}}
        - {call: bank, args: {n: 5}, expect: escalate, note: The grant is no wider than its giver.}
        """,
    ],
)
def test_in_a_scenario(steps):
    assert play(steps, ThinkingMapTraversal(load(PAYMENTS))).difference is None


def test_scenarios_report_the_tiers_that_they_leave_untested():
    engine = ThinkingMapTraversal(load(PAYMENTS))
    cases = play("- {call: pay, args: {n: 20}, expect: escalate}", engine).cases
    untested = Coverage(engine._program, cases).tiers_never_applied
    assert untested[:2] == ["pay.approval[1]", "bank.approval[0]"]


@pytest.mark.parametrize(
    ("tier", "codes"),
    [
        ("{count: 2}", []),
        ("{when: args.n > 1}", ["claim-violated"]),
        ("{when: 1 > 2}", ["claim-violated", "ungated-destructive"]),
    ],
)
def test_the_checker(tier, codes):
    text = f"""
    transitions: {{drop: {{tool: drop_table, approval: [{tier}]}}}}
    claims: {{asked: {{move: drop, only_with_authorization: true}}}}
    """
    assert sorted(finding.code for finding in check_map(load(text)).findings) == codes


@pytest.mark.parametrize(
    ("old", "new", "voids"),
    [
        ("count: 2}\n  bank", "count: 3}\n  bank", True),
        ("expires: 1h", "expires: 2h", True),
        ('"acme"', '"other"', True),
        ("lead: {}", "lead: {specializes: finance}", True),
        ("remember: true", "remember: false", False),
    ],
)
def test_what_bears_on_an_approval(old, new, voids):
    before, after = (Bearings(load(text)) for text in (PAYMENTS, PAYMENTS.replace(old, new)))
    assert (before.digest("pay") != after.digest("pay")) is voids


@pytest.mark.parametrize(
    ("approval", "fault"),
    [
        ("true", "expected a list of tiers"),
        ("{count: 0}", "count: expected at least 1"),
        ("{roles: [finanse]}", "did you mean 'finance'"),
        ("{roles: []}", "roles: it is empty"),
        ("{roles: }", "has no value"),
        ("{allow: [reject]}", "nobody could say yes"),
        ("{allow: [aprove]}", "did you mean 'approve'"),
        ("{expires: 4}", "is not a duration"),
        ("{remember: 1h}", "expected true, or terms"),
        ("{remember: {keys: args.a}}", "did you mean 'key'"),
        ("{remember: {key: arg.a}}", "did you mean 'args'"),
        ("{when: approver.id == 1}", "unknown name 'approver'"),
    ],
)
def test_faults(approval, fault):
    with pytest.raises(MapError, match=fault):
        load(f"roles: {{finance: {{}}}}\ntransitions: {{pay: {{approval: {approval}}}}}")


def test_no_file_can_define_the_approver_away(tmp_path):
    (tmp_path / "company.yaml").write_text(f"fpf: 1\n{PAYMENTS}")
    team = "fpf: 1\ninclude: company.yaml\ndefine: {approver: \"{'tenant': 'acme'}\"}"
    (tmp_path / "team.yaml").write_text(team)
    with pytest.raises(MapError, match="conditions already use this name"):
        SemanticMap.load(tmp_path / "team.yaml")
