from itertools import product

import pytest

from fpf_core import (
    AND,
    IFF,
    IMPLIES,
    NOT,
    OR,
    XOR,
    DecisionRule,
    EvidenceFresh,
    SemanticMap,
    TransitionPrimitive,
)
from tests.core.support import Run, said

A, B = EvidenceFresh("a"), EvidenceFresh("b")
BOTH = "[{evidence_fresh: a}, {evidence_fresh: b}]"


def blocking(condition):
    return f"""
        start: {{state: open}}
        roles: {{staff: {{}}, lead: {{specializes: staff}}}}
        evidence: {{a: {{ttl_steps: 1}}, b: {{}}}}
        gates: {{small: {{checks: {{n: args.n < 5}}}}}}
        rules: {{stop: {{kind: block, moves: go, condition: {condition}}}}}
        transitions: {{go: {{}}, close: {{from_state: open, to_state: shut}}}}
    """


@pytest.mark.parametrize(
    ("built", "written", "table"),
    [
        (AND(A, B), f"{{and: {BOTH}}}", [0, 0, 0, 1]),
        (OR(A, B), f"{{or: {BOTH}}}", [0, 1, 1, 1]),
        (NOT(A), "{not: {evidence_fresh: a}}", [1, 1, 0, 0]),
        (XOR(A, B), f"{{xor: {BOTH}}}", [0, 1, 1, 0]),
        (IMPLIES(A, B), f"{{implies: {BOTH}}}", [1, 1, 0, 1]),
        (IFF(A, B), f"{{iff: {BOTH}}}", [1, 0, 0, 1]),
    ],
)
def test_the_six_operators_in_python_and_in_the_file(built, written, table):
    m = SemanticMap()
    m.register_transition(TransitionPrimitive("go"))
    m.register_rule(DecisionRule("stop", kind="BLOCK", condition=built))
    held = [a + b for a, b in product([[], ["a"]], [[], ["b"]])]
    for declared in (m, blocking(written)):
        assert [not Run(declared, evidence=ids).attempt("go").legal for ids in held] == table


@pytest.mark.parametrize(
    ("fact", "make_it_false"),
    [
        ("{evidence_fresh: a}", lambda run: run.wait(1)),
        ("{role_active: staff}", lambda run: run.state.rebind(roles=[])),
        ("{risk_above: normal}", lambda run: run.state.rebind(risk_level="normal")),
        ("{transition_available: close}", lambda run: run.attempt("close")),
        ("{is_state: open}", lambda run: run.attempt("close")),
    ],
)
def test_propositions(fact, make_it_false):
    run = Run(blocking(fact), evidence=["a"], roles=["lead"], risk_level="high")
    assert said(run.attempt("go")) == "ABSTAIN: stop: a rule blocks this"
    make_it_false(run)
    assert said(run.attempt("go")) == "CONTINUE"


def test_a_gate_that_cannot_be_evaluated_blocks_whichever_way_the_rule_asks():
    passes, fails = (
        Run(blocking("{gate_passes: small}")),
        Run(blocking("{not: {gate_passes: small}}")),
    )
    assert [passes.attempt("go", n=n).legal for n in (1, 9, "x")] == [False, True, False]
    assert [fails.attempt("go", n=n).legal for n in (1, 9, "x")] == [True, False, False]
    assert passes.state.slice("go")["depends"] == {"go": "arguments"}


RULES = """
    evidence: {a: {}, b: {}, c: {}, d: {}}
    rules:
      tip: {kind: hint, moves: push, condition: {evidence_fresh: a}, description: Rebase first.}
      care: {kind: warn, moves: push, condition: {evidence_fresh: a}, exclusive_with: freeze}
      detour: {kind: route, moves: push, condition: {evidence_fresh: b}, to: review}
      freeze: {kind: block, moves: review, condition: {evidence_fresh: c}}
    transitions: {push: {}, review: {}, rest: {}}
"""


def test_hints_and_warnings_stop_nothing():
    outcome = Run(RULES, evidence=["a"]).attempt("push")
    assert (said(outcome), outcome.warnings) == ("CONTINUE", ["hint tip: Rebase first.", "care"])


def test_a_route_names_the_move_that_it_prefers():
    run = Run(RULES, evidence=["b"])
    outcome = run.attempt("push")
    assert (said(outcome), outcome.alternatives) == (
        "REVISE_PLAN: detour: do review instead",
        ["review"],
    )
    assert run.state.consistency_check() == []
    assert run.attempt("review").legal


@pytest.mark.parametrize(
    ("held", "contradiction"),
    [
        (["a", "c"], "rules care and freeze exclude each other, and both fire"),
        (["b", "c"], "rule detour routes to review, which rule freeze blocks"),
    ],
)
def test_a_contradiction_stops_every_move(held, contradiction):
    run = Run(RULES, evidence=held)
    assert run.state.consistency_check() == [contradiction]
    assert said(run.attempt("rest")) == f"ABSTAIN: {contradiction}"
    assert run.state.slice() == {"outcome": "abstain", "blocked": {"*": contradiction}}
