import pytest

from fpf_core import MapError, Reading, SemanticMap, ThinkingMapTraversal, TransitionPrimitive
from tests.core.support import Run, load


def checking(condition, define):
    return Run(f"""
        constants: {{limit: 100}}
        define: {define}
        evidence: {{order: {{sources: get_order}}}}
        transitions: {{go: {{tool: go, checks: {{c: '{condition}'}}}}}}
    """)


def test_definitions_read_each_other_in_any_order():
    run = checking("!large", "{large: cost > limit, cost: args.n * args.price}")
    assert run.judge("go", n=2, price=50).legal
    assert set(run.judge("go", n=3, price=50).blockers[0].values) == {
        Reading("args.n", 3),
        Reading("args.price", 50),
        Reading("limit", 100),
    }


def test_one_that_fails_matters_only_if_it_is_needed():
    run = checking("!has(args.n) || !large", "{large: args.n > limit}")
    assert run.judge("go").legal
    assert "No matching overloads" in run.judge("go", n="many").reason


def test_times_lists_and_maps_keep_their_types():
    define = """{due: now + days(1), span: days(2), ids: "[1, 2]", caps: '{"a": 1.5}'}"""
    assert checking("due - now < span && 2 in ids && caps.a > 1", define).judge("go").legal


def test_a_name_in_a_text_a_field_or_a_comment_is_left_alone():
    run = checking('large && args.large == "large"', "{large: 'args.n > 1 // not small'}")
    assert run.judge("go", n=2, large="large").legal


def test_definitions_that_double_at_each_step_are_refused():
    steps = ", ".join(f"a{n}: a{n - 1} + a{n - 1}" for n in range(1, 40))
    with pytest.raises(MapError, match="over 50,000 characters"):
        checking("true", f"{{a0: args.n{' ' * 9999}+ 1, {steps}}}")


def test_functions_define_and_read_definitions():
    rules = SemanticMap(define={"cost": "args.n * 2", "large": lambda s: s["cost"] > 10})
    checks = {"cel": "!large || args.n == 7", "python": lambda s: s["cost"] != 4}
    rules.register_transition(TransitionPrimitive("go", checks=checks))
    run = Run(rules)
    assert [run.attempt("go", n=n).legal for n in (1, 2, 6, 7)] == [True, False, False, True]


@pytest.mark.parametrize(
    ("condition", "define", "fault"),
    [
        ("a", "{a: b, b: a}", "defined by itself"),
        ("paid", "{paid: order.paid}", "with 'paid' written in, 'order' cannot be read here"),
        ("args.l.all(limit, large)", "{large: args.n > limit}", "uses the name 'limit' too"),
        ("true", "{unused: arg.n}", "define.unused: unknown name 'arg'"),
        ("true", "{limit: 5}", "already use this name"),
        ("true", "{order: 5}", "already use this name"),
    ],
)
def test_faults(condition, define, fault):
    with pytest.raises(MapError, match=fault):
        checking(condition, define)


def test_the_host_gives_constants_other_values():
    rules = load("""
        constants: {limit: 1, floor: 0}
        define: {fits: floor < args.n && args.n <= limit}
        transitions: {go: {tool: go, checks: {c: fits}}}
    """)
    engines = [ThinkingMapTraversal(rules, constants=given) for given in ({"limit": 5}, None)]
    assert [e.judge(e.build_active_state(), "go", {"n": 5}).legal for e in engines] == [True, False]
    data = {"fpf": 2, "constants": {"on": False}, "transitions": {"go": {"checks": {"c": "on"}}}}
    assert Run(SemanticMap.from_dict(data, constants={"on": True})).attempt("go").legal
    with pytest.raises(ValueError, match="unknown constant 'limt'; did you mean 'limit'"):
        ThinkingMapTraversal(rules, constants={"limt": 5})
