import json

import pytest

from fpf_core import Reading
from tests.core.support import NOON, Run

ORDERS = """
    evidence: {order: {sources: {tool: get_order, key: args.id, valid_if: has(result.total)}}}
    transitions:
      refund:
        tool: refund
        required_evidence: {order: args.id}
        checks: {c: CHECK}
        requires_human_authorization: order.total > 50
"""


def judged(check, order=None, **args):
    run = Run(ORDERS.replace("CHECK", check))
    run.record("get_order", order or {"total": 80, "tags": ["a"]}, id="A1")
    return run.judge("refund", id="A1", **args), run


def test_a_failed_check_carries_what_it_read_and_where_that_came_from():
    outcome, _ = judged("args.n <= order.total && order.tags.size() > 0 && now == now", n=90)
    assert outcome.blockers[0].values == (
        Reading("args.n", 90),
        Reading("order.total", 80, "order", "A1"),
        Reading("order.tags", ["a"], "order", "A1"),
        Reading("now", NOON.isoformat()),
    )
    stored = json.loads(json.dumps(outcome.to_dict()))["blockers"][0]["values"][1]
    assert stored == {"name": "order.total", "value": 80, "evidence": "order", "key": "A1"}


def test_a_large_value_is_abridged():
    outcome, _ = judged("size(order) == 0", {"total": 1, "rows": [["x"]] * 99, "text": "y" * 999})
    assert len(json.dumps(outcome.blockers[0].values)) < 600


@pytest.mark.parametrize(
    ("check", "told"),
    [
        ("args.n <= order.total", "c fails"),
        ("args.m <= order.total", "c fails (the call gives no m)"),
        ("date(order.tags) < now", "c fails (it cannot be evaluated)"),
        ("{description: Too much., condition: args.n <= order.total}", "c: Too much."),
        (
            """{condition: args.n <= order.total, explain: '"It is " + string(order.total)'}""",
            "c fails. It is 80",
        ),
        ("{condition: args.n <= order.total, explain: order.nothing}", "c fails"),
        (
            "{required_evidence: {order: args.other}}",
            "cannot tell which order is meant: the call gives no other",
        ),
        ("'true'", "needs a person's yes"),
    ],
)
def test_a_model_is_told_no_expression(check, told):
    outcome, _ = judged(check, n=90)
    assert outcome.explanation == told


@pytest.mark.parametrize("order", [{"total": 80}, {"broken": True}])
@pytest.mark.parametrize("advisory", ["true", "false"])
def test_a_slice_holds_no_expression(order, advisory):
    outcome, run = judged(f"{{condition: order.total < 9, advisory: {advisory}}}", order)
    assert ".total" in outcome.reason
    assert ".total" not in json.dumps(run.state.slice("refund", True, args={"id": "A1"}))


@pytest.mark.parametrize(
    ("explain", "cause"),
    [("""'"It is " + order.total'""", "overload"), ("order.total", "of type int, not text")],
)
def test_people_are_told_when_explain_fails(explain, cause):
    outcome, _ = judged(f"{{condition: args.n <= order.total, explain: {explain}}}", n=90)
    assert "`explain` failed" in outcome.reason and cause in outcome.reason
    assert outcome.explanation == "c fails"
