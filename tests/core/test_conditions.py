import json
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fpf_core import MapError, SemanticMap, TransitionPrimitive
from fpf_core._base.cel import compile_cel
from fpf_core._base.json import plain
from tests.core.support import Run, said


def verdict(condition, actor="ada", needs=(), **args):
    m = SemanticMap(constants={"limits": {"gold": 500}})
    m.register_transition(
        TransitionPrimitive("go", required_evidence=needs, checks={"c": condition})
    )
    return Run(m, actor=actor, evidence=needs).attempt("go", **args)


@pytest.mark.parametrize(
    ("condition", "args"),
    [
        ("100 + 20.5 == 120.5 && 3 * 0.5 < 2", {}),
        ("sum(args.x) == 0.3", {"x": [0.1, 0.2]}),
        ("args.x <= limits.gold", {"x": Decimal("499.99")}),
        ("args.x.sort() == [1, 2]", {"x": (2, 1)}),
        ('args.x.lowerAscii() == "a" && math.abs(-1) == 1', {"x": "A"}),
        ("!args.?force.orValue(false)", {}),
        ('now < timestamp(args.x + "T00:00:00Z")', {"x": date(2030, 1, 2)}),
        ('actor == "ada"', {}),
        ('args.x.substring(0, 3) == "äbc" && args.x.substring(3) == ""', {"x": "äbc"}),
        ("args.x == '.substring(' && size(args.x) in [11.0]", {"x": ".substring("}),
        ("(args.x ? 1 : 2.5) == 1 && [1] == [1.0]", {"x": True}),
        ("args.x == 1", {"x": 1, "huge": 10**30, "nan": float("nan"), "odd": "\ud800"}),
    ],
)
def test_what_passes(condition, args):
    assert said(verdict(condition, **args)) == "CONTINUE"


@pytest.mark.parametrize(
    ("condition", "args", "cause"),
    [
        ("args.x > 1", {}, "Key not found"),
        ("args.x > 1", {"x": "2"}, "No matching overloads"),
        ("args.x", {"x": 1}, "not true or false"),
        ("args.x > 1", {"x": 10**30}, "No matching overloads"),
        ("args.x > 1", {"x": Decimal("1e999999999")}, "No matching overloads"),
        ("!(args.x > 1)", {"x": float("nan")}, "No matching overloads"),
        ('args.x == "logs"', {"x": "logs\0x"}, 'needs args.x == "logs"'),
        ('actor == "root"', {"actor": "root\0x"}, 'needs actor == "root"'),
        ("args.x.all(i, i >= 0)", {"x": [0] * 20_000}, '"Iteration budget exceeded"'),
        ("args.x.substring(0, 4) != ''", {"x": "abc"}, "substring is out of range"),
        ("sum(args.x) > 0", {"x": [True]}, "sum takes a list of numbers"),
        ("sum(args.x) < 5", {"x": [2**63 - 1, 2**63 - 1, 3]}, "c: needs"),
        (lambda _: 1 / 0, {}, "ZeroDivisionError"),
        (lambda _: "yes", {}, "not true or false"),
    ],
)
def test_what_fails_closed_and_names_the_cause(condition, args, cause):
    outcome = verdict(condition, **args)
    assert outcome.kind == "abstain"
    assert cause in outcome.reason


@pytest.mark.parametrize("name", ["list", "map", "type", "string", "test-run", "prüfung"])
def test_evidence_that_cel_cannot_name_does_not_break_other_conditions(name):
    assert said(verdict("type(args.x) == string", needs=[name], x="")) == "CONTINUE"


@pytest.mark.parametrize(
    ("condition", "fault"),
    [
        ("arg.x", "did you mean 'args'"),
        ("result.ok", "only after a call"),
        ("1 +", "does not compile"),
        ("json(args.a, 1)", "or it takes other arguments"),
        ("'é' == args.a\N{NO-BREAK SPACE}&& true", "no-break space"),
        ("args.a == \N{LEFT DOUBLE QUOTATION MARK}x", "left double quotation mark"),
    ],
)
def test_a_condition_that_could_never_run_is_a_map_error(condition, fault):
    with pytest.raises(MapError, match=fault):
        verdict(condition)


def test_the_engine_imports_no_framework_and_cel_only_on_first_use():
    code = """if True:
        import sys, fpf_core
        fpf_core.ThinkingMapTraversal(fpf_core.SemanticMap()).build_active_state().slice()
        print([name for name in sys.modules if name.startswith(("cel_", "langchain", "langgraph"))])
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
)


@settings(derandomize=True, deadline=None, database=None)
@given(JSON, st.sampled_from(["args.a", "args.a.b"]))
def test_a_field_that_is_read_directly_is_what_cel_would_give(value, field):
    def outcome(source):
        try:
            read = compile_cel(source, frozenset({"args"}))({"args": plain({"a": value})})
            return json.dumps(read, sort_keys=True)
        except ValueError as error:
            return str(error)

    assert outcome(field) == outcome(f"({field})")


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("len(args.items) < 3", "unknown function 'len'; in CEL, write size(x)"),
        ("args.id.startswith('a')", "unknown function 'startswith'; in CEL, write startsWith"),
        ("args.prices.sum() < 9", "unknown function 'sum'; in CEL, write sum(list)"),
        ("args.force == False", "unknown name 'False'; in CEL, write false"),
        ("is_open(args.id)", "unknown function 'is_open', or it takes other arguments"),
        ("args.n < max", "unknown name 'max'; choose from args, now, actor, limits"),
    ],
)
def test_a_function_that_cel_lacks_is_not_called_a_variable(condition, message):
    with pytest.raises(MapError) as caught:
        verdict(condition)
    assert str(caught.value).endswith(message)


@pytest.mark.parametrize("order", [None, 3, ["a"]])
def test_a_field_of_what_has_none_is_an_error_in_plain_words(order):
    assert "it reads a field of null" in verdict("args.order.total > 1", order=order).reason
