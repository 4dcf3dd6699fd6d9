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
