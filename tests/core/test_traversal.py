import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

import fpf_core
from benchmarks.decisions import DECISIONS, build_engine
from fpf_core import RuntimeBinding, SemanticMap, ThinkingMapTraversal, WorkPrimitive
from tests.core.support import Run, load

ORDERS = """
    roles: {clerk: {incompatible_with: auditor}, auditor: {}}
    evidence: {order: {sources: [{tool: get, key: args.id, value: 'result.map(n, n * 1.5)'}]}}
    transitions:
      pay:
        tool: pay
        required_evidence: {order: args.id}
        checks: {exact: sum(order) + 0.5 == args.total}
"""


def test_threads_share_one_engine_and_its_cel_programs():
    engine = ThinkingMapTraversal(load(ORDERS))

    def conversation(n):
        state = engine.build_active_state(RuntimeBinding(actor_role_ids=["clerk", f"team{n}"]))
        engine.record(state, "get", {"id": n}, [n, n])
        totals = (3 * n + 0.5, 3 * n + 1.5, "x")
        return [engine.judge(state, "pay", {"id": n, "total": total}).legal for total in totals]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(16) as pool:
            verdicts = list(pool.map(conversation, range(600)))
    finally:
        sys.setswitchinterval(interval)
    assert verdicts == [[True, False, False]] * 600


def test_a_change_to_the_map_does_not_reach_an_engine_built_from_it():
    m = load("transitions: {go: {}}")
    run = Run(m)
    m.transitions.clear()
    assert run.attempt("go").legal


def test_evidence_is_copied_when_it_is_added():
    run, value = Run(ORDERS), [1]
    run.state.add_evidence("order", value, key=1)
    value.append(2)
    assert run.held("order") == {"1": [1]}


@pytest.mark.parametrize(
    ("misuse", "problem"),
    [
        (lambda _: RuntimeBinding(risk_level="severe"), "low, normal, high, critical"),
        (lambda state: state.rebind(risk_level=3), "low, normal, high, critical"),
        (lambda state: state.add_evidence("order", key=[1]), "a key is a scalar or a map"),
        (lambda state: state.release("nothing"), "unknown commitment or work plan"),
        (lambda state: state.add_work(WorkPrimitive("w", move="pya")), "did you mean 'pay'"),
        (
            lambda _: ThinkingMapTraversal(SemanticMap(), datetime.now).build_active_state(),
            "a datetime with a time zone",
        ),
    ],
)
def test_a_mistake_by_the_host_is_a_value_error(misuse, problem):
    with pytest.raises(ValueError, match=problem):
        misuse(Run(ORDERS).state)


@pytest.mark.parametrize("decision", DECISIONS)
def test_the_five_benchmark_decisions(decision):
    engine = build_engine(fpf_core)
    state = decision.active_state(fpf_core, engine)
    assert state.slice(decision.move)["outcome"] == decision.expected.lower()
    assert engine.attempt_transition(state, decision.move).kind.name == decision.expected
