import pytest

from fpf_core import GateCheck, SemanticMap, TransitionPrimitive
from tests.core.support import Run, said

ORDERS = """
    evidence: {order: {sources: [get_order]}, user: {sources: [get_user]}, seat: {}}
    transitions:
      refund:
        required_evidence: {order: args.id, user: order.user}
        checks: {gold: user.tier == "gold"}
      merge:
        required_evidence: {order: args.ids}
        checks: {small: "sum(order.map(o, o.total)) <= 30"}
      audit:
        required_evidence: {order: "*"}
        checks: {both: size(order) == 2}
      sit: {required_evidence: {seat: '{"row": args.row, "car": args.car}'}}
      any: {required_evidence: [order]}
      compare:
        required_evidence: {order: args.id}
        checks:
          other: {required_evidence: {order: args.other}, condition: order.total == 20}
          own: order.total == 10
      large:
        checks:
          vetted: {when: args.n > 5, required_evidence: {user: args.user}, condition: user.vetted}
          round: {condition: args.n % 2 == 0, advisory: true, description: Prefer even.}
"""


@pytest.fixture
def run():
    run = Run(ORDERS)
    run.state.add_evidence("order", {"user": "ada", "total": 10}, key=1)
    run.state.add_evidence("order", {"user": "bob", "total": 20}, key=2)
    return run


def test_one_record_gives_the_key_of_the_next_and_a_condition_waits_for_both(run):
    run.state.add_evidence("user", {"tier": "gold"}, key="bob")
    assert said(run.attempt("refund", id=3)) == (
        "COLLECT_EVIDENCE: missing order for 3 (held only for 1, 2): call get_order"
    )
    assert said(run.attempt("refund", id=1)) == (
        'COLLECT_EVIDENCE: missing user for "ada" (held only for "bob"): call get_user'
    )
    assert said(run.attempt("refund", id=2)) == "CONTINUE"


def test_a_list_of_keys_binds_a_list(run):
    kinds = [run.attempt("merge", ids=ids).kind for ids in ([1, 2], [2, 2], [1, 3])]
    assert kinds == ["continue", "abstain", "collect_evidence"]


def test_a_huge_list_of_keys_gets_a_short_refusal(run):
    outcome = run.attempt("merge", ids=list(range(5000)))
    assert outcome.kind == "collect_evidence"
    assert len(outcome.blockers) == 22
    assert outcome.reason.endswith("4977 more keys of order were not looked up")


def test_a_star_binds_the_current_records_and_needs_one(run):
    assert said(run.attempt("audit")) == "CONTINUE"
    run.wait(8)
    assert run.attempt("audit").kind == "collect_evidence"
    run.state.add_evidence("order", {}, key=1)
    assert said(run.attempt("audit")) == "ABSTAIN: both: needs size(order) == 2"


def test_keys_are_equal_as_json_values_are(run):
    run.state.add_evidence("seat", key={"car": 1, "row": 7.0})
    assert [run.attempt("sit", row=row, car=1).legal for row in (7, "7")] == [True, False]


@pytest.mark.parametrize("args", [{}, {"id": None}, {"id": [[1]]}, {"id": []}])
def test_a_key_that_cannot_be_had_is_a_denial(run, args):
    outcome = run.attempt("refund", **args)
    assert said(outcome).startswith("ABSTAIN: cannot tell which order is meant by args.id")


def test_a_listed_id_means_the_record_with_no_key(run):
    assert run.attempt("any").kind == "collect_evidence"
    run.state.add_evidence("order")
    assert run.attempt("any").kind == "continue"


def test_a_check_under_another_key_does_not_change_what_later_checks_read(run):
    assert said(run.attempt("compare", id=1, other=2)) == "CONTINUE"


def test_nor_does_a_check_that_asks_for_the_record_with_no_key():
    run = Run("""
        evidence: {scan: {}}
        transitions:
          ship:
            required_evidence: {scan: args.id}
            checks: {general: {required_evidence: [scan]}, clean: scan.clean}
    """)
    run.state.add_evidence("scan", {"clean": False}, key=1)
    assert run.attempt("ship", id=1).missing_evidence == ["scan"]
    run.state.add_evidence("scan", {"clean": True})
    assert said(run.attempt("ship", id=1)) == "ABSTAIN: clean: needs scan.clean"


def test_a_false_when_skips_the_check_and_its_evidence(run):
    assert [run.attempt("large", n=n, user="x").kind for n in (4, 6)] == [
        "continue",
        "collect_evidence",
    ]


def test_a_call_is_told_why_it_needs_evidence_that_others_do_not():
    run = Run("""
        evidence: {tests: {sources: [run_tests]}}
        transitions:
          push:
            checks:
              tested: {when: args.main, required_evidence: tests, description: Keep it green.}
    """)
    assert said(run.attempt("push", main=True)) == (
        "COLLECT_EVIDENCE: missing tests: call run_tests; tested: Keep it green."
    )
    run.record("run_tests")
    assert said(run.attempt("push", main=True)) == "CONTINUE"


def test_an_advisory_check_only_warns(run):
    outcome = run.attempt("large", n=3)
    assert (said(outcome), outcome.warnings) == ("CONTINUE", ["round: Prefer even."])


def test_a_python_callable_waits_for_evidence_as_cel_does():
    check = GateCheck("green", required_evidence=["ci"], condition=lambda v: v["ci"]["failed"] == 0)
    m = SemanticMap()
    m.register_transition(TransitionPrimitive("ship", checks=[check]))
    run = Run(m)
    verdicts = [said(run.attempt("ship"))]
    for value in ({}, {"failed": 1}, {"failed": 0}):
        run.state.add_evidence("ci", value)
        verdicts.append(said(run.attempt("ship")))
    assert verdicts == [
        "COLLECT_EVIDENCE: missing ci: the host supplies it",
        "ABSTAIN: green fails (error: \"KeyError: 'failed'\")",
        "ABSTAIN: green fails",
        "CONTINUE",
    ]
