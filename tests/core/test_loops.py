import pytest

from fpf_core._base.cel import _evaluate_piece
from fpf_core._base.loops import Piecewise, lifted
from tests.core.functions.support import value_of


def numbers(count):
    return list(range(count))


@pytest.mark.parametrize(
    ("expression", "count", "expected"),
    [
        ("a.all(x, a.exists(y, x == y))", 200, True),
        ("a.all(x, a.exists(y, x + 1 == y))", 200, False),
        ("a.all(x, x >= 0) && !a.exists(x, x < 0)", 10_000, True),
        ("sum(a.filter(x, x % 2 == 1).map(x, x * 2))", 10_000, 50_000_000),
        ("a.sortBy(x, -x)[0]", 10_000, 9_999),
        ("a.exists_one(x, x % 5000 == 0)", 10_000, False),
        ("a.exists(x, 1 / x == 7 || x == 9999)", 10_000, True),
    ],
)
def test_long_and_nested_loops(expression, count, expected):
    assert value_of(expression, a=numbers(count)) == expected


@pytest.mark.parametrize(
    ("expression", "count", "cause"),
    [
        ("a.all(x, x >= 0)", 10_001, "Iteration budget exceeded"),
        ("a.all(x, a.all(y, y >= 0))", 2_000, "Iteration budget exceeded"),
        ("a.all(x, 1 / x >= 0)", 10_000, "divide by zero"),
    ],
)
def test_past_the_limits_or_with_a_failing_item_there_is_no_answer(expression, count, cause):
    with pytest.raises(ValueError, match=cause):
        value_of(expression, a=numbers(count))


@pytest.mark.parametrize(
    "expression",
    [
        "a.map(x, x > 1, a.filter(y, y < x))",
        "a.map(x, [x, 9].map(x, x + 1))",
        "a.map(a, a + 1).map(x, size(a))",
        "cel.bind(n, 2, a.filter(x, x < n))",
        "cel.bind(x, a.map(x, x + 1), x.map(y, x[0] + y))",
        "m.?k.optMap(v, a.exists(x, x == v)).value()",
        "m.map(k, m[k])",
        "a.map(x, ').all(x, ' + string(x) // a.all(y,\n)",
        "a.exists_one(x, math.abs(x) == 2)",
    ],
)
def test_in_pieces_an_expression_means_what_it_does_whole(expression):
    variables = {"a": numbers(4), "m": {"k": 3}}
    outline, loops = lifted(expression)
    in_pieces = Piecewise(loops, _evaluate_piece).value_of(outline, variables)
    assert in_pieces == value_of(expression, **variables)
