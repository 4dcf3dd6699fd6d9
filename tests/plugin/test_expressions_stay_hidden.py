"""Whichever expression of a map fails, or cannot be evaluated, the model never reads it."""

import pytest
from langchain_core.tools import tool

from fpf_core import SpeechActPrimitive, ThinkingMapTraversal
from fpf_langgraph.testing import call
from tests.plugin.harness import map_of

# Every expression here names `zz`, and nothing else does.
MAP = """
fpf: 2
constants: {zz: {one: 1}}
define: {is_small: 'args.n < zz[args.field]'}
roles: {finance: {}}
start: {state: open}
contexts:
  shop: {invariants: {condition: 'args.?kind.orValue("") != "invariant" || is_small'}}
evidence:
  order:
    sources:
      tool: read
      key: args.id
      valid_if: result.n < zz[result.field]
      fetch: {id: key, n: zz.one, field: key}
  note: {sources: {tool: read, key: 'zz[result.field] + 1', value: 'zz[result.field]'}}
budgets:
  cap: {moves: charged, sum: 'args.n * zz[args.field]', max: 'zz.one + 0', over: deny}
commitments:
  ban: {modality: must_not, moves: banned, when: '!is_small'}
transitions:
  checked:
    tool: checked
    checks: {c: is_small, w: {when: 'zz[args.field] > 0', condition: 'false'}}
  advised: {tool: advised, checks: {c: {condition: is_small, advisory: true}}}
  branched:
    tool: branched
    checks:
      c: {any_of: [is_small, {all_of: [zz.one > 1, is_small]}], explain: 'zz[args.field] + ""'}
  keyed: {tool: keyed, required_evidence: {note: 'zz[args.field]'}}
  fetched: {tool: fetched, required_evidence: {order: args.field}}
  charged: {tool: charged}
  banned: {tool: banned}
  led: {tool: led, to_state: [{when: 'zz[args.field] > 1', state: shut}, open]}
  failed: {tool: failed, failed_if: 'zz[args.field] > 0'}
  traced: {tool: traced, origins: {'zz[args.field] + 9': [{when: value < zz.one}]}}
  tiered:
    tool: tiered
    approval:
      - when: '!is_small'
        count: 2
        approver_if: approver.level >= zz.one
        remember: {key: zz.one}
"""
MOVES = list(map_of(MAP).transitions)
FIELDS = ["one", "absent"]  # with the first an expression is false, and with the second it errs


def tool_named(name):
    @tool(name)
    def run(n: int, field: str, id: str = "", kind: str = ""):
        """Do it."""
        return {"n": n, "field": field}

    return run


@pytest.mark.parametrize("field", FIELDS)
def test_in_a_graph(agent, field):
    agent.build(MAP, [tool_named(name) for name in (*MOVES, "read")])
    calls = [call(name, n=5, field=field) for name in ("read", *MOVES)]
    for proposed in [*calls, call("checked", n=5, field=field, kind="invariant")]:
        agent.say(proposed)
        if agent.waiting:
            agent.invoke(agent.ask.approve())
        if agent.waiting:
            agent.invoke(agent.ask.reject("no"))
    assert {"ran", "refused", "void", "rejected"} <= {each["status"] for each in agent.log}
    assert "zz" in str(list(agent.log))
    assert "zz" not in str(agent.model.requests)


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("move", MOVES)
def test_in_the_engine(move, field, level):
    engine, args = ThinkingMapTraversal(map_of(MAP)), {"n": 5, "field": field}
    state = engine.build_active_state()
    engine.record(state, "read", args | {"id": field}, args)
    terms = {"approver": "ann", "attributes": {"level": level}}
    state.add_speech_act(SpeechActPrimitive("yes", move=move, args=args, **terms))
    assert "zz" not in engine.judge(state, move, args).explanation
    assert "zz" not in str(state.slice(move, args=args, full=True))
