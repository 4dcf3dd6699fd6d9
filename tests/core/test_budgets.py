from decimal import Decimal

import pytest

from fpf_core._seam import Proposal, Turn
from tests.core.support import Run, said

REFUNDS = """
    budgets:
      daily:
        {moves: [refund, credit], sum: args.n, key: args.user, max: 0.3, window: 24h, scope: shared}
      tries: {moves: mail, max: 2}
    transitions: {refund: {tool: refund}, credit: {}, mail: {tool: mail}}
"""


@pytest.fixture
def run():
    return Run(REFUNDS)


def test_a_sum_is_exact_by_key_and_across_its_moves(run):
    assert said(run.attempt("refund", user="ada", n=0.1)) == "CONTINUE"
    assert said(run.attempt("credit", user="ada", n=0.2)) == "CONTINUE"
    assert said(run.attempt("refund", user="ada", n=0.01)) == (
        'ESCALATE: budget daily for "ada" has 0 of 0.3 left, and this takes 0.01'
    )
    assert said(run.attempt("refund", user="bob", n=0.3)) == "CONTINUE"


def test_a_charge_leaves_with_its_window(run):
    run.attempt("refund", user="ada", n=0.3)
    run.wait(hours=23, minutes=59)
    run.state.drop_expired()
    assert run.judge("refund", user="ada", n=0.3).kind == "escalate"
    run.wait(minutes=1)
    assert run.judge("refund", user="ada", n=0.3).kind == "continue"


def test_a_failed_call_is_charged_and_a_judged_one_is_not(run):
    for _ in range(2):
        assert [run.judge("mail").kind for _ in range(3)] == ["continue"] * 3
        run.record("mail", failed=True)
    assert run.judge("mail").kind == "escalate"


def test_a_yes_covers_one_call(run):
    kinds = [run.attempt("mail", authorized=yes).kind for yes in (False, False, True, False)]
    assert kinds == ["continue", "continue", "continue", "escalate"]


@pytest.mark.parametrize("n", [-0.1, "0.1", True, None, float("nan"), float("inf"), 10**30])
def test_an_amount_that_is_negative_or_no_number_blocks(run, n):
    outcome = run.attempt("refund", authorized=True, user="ada", n=n)
    assert said(outcome).startswith("ABSTAIN: budget daily cannot be charged")


def test_old_charges_are_totalled(run):
    for _ in range(50):
        run.record("mail")
    run.state.drop_expired()
    [[_, total]] = run.state.to_dict()["spent"]["tries"]["null"]
    assert total == "50"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (Decimal("0.2"), "continue"),
        (Decimal(1000), "escalate"),
        (None, "abstain"),
    ],
)
def test_a_shared_budget_says_which_total_it_wants(run, answer, kind):
    totals, refund = {}, Proposal("refund", {"user": "ada", "n": 0.1})
    turn = Turn(run.engine._judge, run.state._memory, run.engine._clock, totals=totals)
    first = turn.judge(refund)
    assert (first.kind, [total.key for total in first.wants]) == ("abstain", ['"ada"'])
    totals[first.wants[0]] = answer
    assert (turn.judge(refund).kind, turn.judge(refund).wants) == (kind, ())


def test_a_limit_can_be_an_expression():
    run = Run("""
        evidence: {order: {sources: {tool: get_order, key: args.id}}}
        budgets: {b: {moves: refund, key: args.id, sum: args.n, max: order.total, over: deny}}
        transitions: {refund: {tool: refund, required_evidence: {order: args.id}}}
    """)
    assert run.judge("refund", id="a", n=1).kind == "collect_evidence"
    run.record("get_order", {"total": 80.5}, id="a")
    run.record("refund", id="a", n=80)
    assert run.judge("refund", id="a", n=0.5).legal
    assert "has 0.5 of 80.5 left" in run.judge("refund", id="a", n=1).reason
    run.record("get_order", {"total": "lots"}, id="b")
    assert 'the limit "lots" is not a number' in run.judge("refund", id="b", n=1).reason


RELEASING = """
    failed_if: result.status == 503
    budgets: {once: {moves: refund, max: 1, window: 1h, over: deny, release_on: failure}}
    transitions: {refund: {tool: refund}}
"""


@pytest.mark.parametrize(
    ("result", "failed", "is_released"),
    [
        ({"status": 503}, False, True),
        ("refused", True, True),
        ({"status": 200}, False, False),
        ("no status, so nobody knows", False, False),
    ],
)
def test_only_a_reported_failure_gives_a_charge_back(result, failed, is_released):
    run = Run(RELEASING)
    run.record("refund", result, failed)
    assert run.judge("refund").legal is is_released


def test_a_released_charge_leaves_no_credit_behind():
    run = Run(RELEASING)
    run.record("refund", {"status": 503})
    run.wait(minutes=30)
    run.record("refund", {"status": 200})
    run.wait(minutes=45)
    assert not run.judge("refund").legal
