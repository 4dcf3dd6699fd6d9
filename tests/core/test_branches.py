import pytest

from fpf_core import (
    CheckBranch,
    GateCheck,
    MapError,
    Reading,
    SemanticMap,
    TransitionPrimitive,
)
from tests.core.support import Run, load, said

GROUNDS = """
    evidence:
      receipt: {sources: {tool: get_receipt, key: args.id}}
      complaint: {sources: {tool: get_complaint, key: args.id}}
    transitions:
      refund:
        tool: refund
        checks:
          grounds:
            any_of:
              - args.amount < 10
              - {required_evidence: {receipt: args.id}, condition: receipt.days < 30}
              - description: An upheld complaint.
                required_evidence: {complaint: args.id}
                condition: complaint.upheld
"""


def test_one_true_branch_is_enough_whatever_the_others_lack():
    run = Run(GROUNDS)
    assert said(run.judge("refund", id="a", amount=5)) == "CONTINUE"
    run.record("get_complaint", {"upheld": True}, id="a")
    assert said(run.judge("refund", id="a", amount=50)) == "CONTINUE"


def test_while_none_is_true_each_open_way_is_named():
    run = Run(GROUNDS)
    outcome = run.judge("refund", id="a", amount=50)
    assert said(outcome) == (
        'COLLECT_EVIDENCE: grounds: missing receipt for "a": call get_receipt;'
        ' or missing complaint for "a": call get_complaint (An upheld complaint.)'
    )
    assert outcome.missing_evidence == ["receipt", "complaint"]
    assert [lookup["tool"] for lookup in outcome.lookups] == ["get_receipt", "get_complaint"]
    run.record("get_receipt", {"days": 40}, id="a")
    assert run.judge("refund", id="a", amount=50).missing_evidence == ["complaint"]


def test_with_every_branch_false_it_is_denied_and_says_what_each_read():
    run = Run(GROUNDS)
    run.record("get_receipt", {"days": 40}, id="a")
    run.record("get_complaint", {"upheld": False}, id="a")
    outcome = run.judge("refund", id="a", amount=50)
    assert said(outcome) == (
        "ABSTAIN: grounds fails"
        " (needs args.amount < 10 or needs receipt.days < 30 or An upheld complaint.)"
    )
    assert outcome.explanation == "grounds fails (An upheld complaint.)"
    assert outcome.blockers[0].values == (
        Reading("args.amount", 50),
        Reading("receipt.days", 40, "receipt", "a"),
        Reading("complaint.upheld", False, "complaint", "a"),
    )


def test_a_branch_that_cannot_be_evaluated_is_not_true_and_stops_no_other():
    run = Run(GROUNDS)
    run.record("get_receipt", {}, id="a")
    assert run.judge("refund", id="a").kind == "collect_evidence"
    run.record("get_complaint", {"upheld": True}, id="a")
    assert run.judge("refund", id="a").kind == "continue"
    run.record("get_complaint", {}, id="a")
    assert run.judge("refund", id="a").kind == "abstain"


NESTED = """
    evidence: {a: {sources: get_a}, b: {sources: get_b}, c: {sources: get_c}}
    transitions:
      go:
        tool: go
        checks:
          ok:
            any_of:
              - all_of:
                  - {required_evidence: a, condition: a}
                  - any_of: [{required_evidence: b, condition: a && b}, "false"]
              - {required_evidence: c, condition: c}
"""


@pytest.mark.parametrize("c", [True, False, None])
@pytest.mark.parametrize("b", [True, False, None])
@pytest.mark.parametrize("a", [True, False, None])
def test_nested_branches_follow_three_valued_logic(a, b, c):
    run = Run(NESTED)
    for name, value in {"a": a, "b": b, "c": c}.items():
        if value is not None:
            run.record(f"get_{name}", value)
    if (a and b) or c:
        expected = "continue"
    elif c is False and (a is False or (a and b is False)):
        expected = "abstain"
    else:
        expected = "collect_evidence"
    assert run.judge("go").kind == expected


def test_a_branch_whose_when_is_false_is_no_way_out():
    run = Run("""
        transitions:
          go: {tool: go, checks: {c: {any_of: [{when: args.n > 0, condition: args.n < 5}]}}}
    """)
    assert [run.judge("go", n=n).legal for n in (0, 1, 5)] == [False, True, False]


def test_other_ways_wait_while_one_needs_only_what_the_move_lacks():
    run = Run("""
        evidence: {order: {sources: get_order}, note: {sources: get_note}}
        transitions:
          go:
            tool: go
            required_evidence: order
            checks: {c: {any_of: [order.new, {required_evidence: note}]}}
    """)
    assert said(run.judge("go")) == "COLLECT_EVIDENCE: missing order: call get_order"


def test_a_rule_on_a_gate_tells_a_false_branch_from_a_broken_one():
    run = Run("""
        gates: {risky: {checks: {c: {any_of: [args.n > 9, args.m > 9], explain: '"Risky."'}}}}
        rules: {stop: {kind: block, condition: {gate_passes: risky}}}
        transitions: {go: {tool: go}}
    """)
    assert run.judge("go", n=1, m=1).legal
    assert not run.judge("go", n=10).legal
    assert said(run.judge("go", n=1)) == "ABSTAIN: stop: it cannot be evaluated"


def test_branches_in_python():
    rules = SemanticMap()
    ways = [
        lambda scope: scope["args"]["n"] == 1,
        CheckBranch(condition="args.n == 2"),
        GateCheck("three", condition="args.n == 3"),
        {"required_evidence": ["pass"]},
    ]
    rules.register_transition(TransitionPrimitive("go", checks=[GateCheck("c", any_of=ways)]))
    run = Run(rules)
    assert [run.attempt("go", n=n).legal for n in range(1, 5)] == [True, True, True, False]


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        ("{any_of: []}", "any_of: it is empty"),
        ("{all_of: [{description: x}]}", "a check needs a condition"),
        ("{any_of: [{conditon: 'true'}]}", "did you mean 'condition'"),
        ("{any_of: [{required_evidence: a}, a.ok]}", "'a' cannot be read here"),
        ("{any_of: [{required_evidence: aa}]}", "unknown evidence 'aa'"),
        ("{any_of: args.ok}", "expected a list"),
        ("{condition: args.ok, explain: Too much.}", "put plain words in `description`"),
    ],
)
def test_faults(check, fault):
    with pytest.raises(MapError, match=fault):
        load(f"evidence: {{a: {{}}}}\ntransitions: {{go: {{checks: {{c: {check}}}}}}}")


def test_branches_in_place_of_a_checks_name():
    with pytest.raises(MapError, match="name the check first"):
        load("transitions: {go: {checks: {any_of: [args.a, args.b]}}}")
