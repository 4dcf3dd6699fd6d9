import pytest

from fpf_core import SpeechActPrimitive
from fpf_core._turn.turn import Turn
from fpf_core._turn.verdict import Proposal
from tests.core.support import Run

TURN = """
    start: {state: open}
    free_tools: [think]
    evidence:
      row:
        sources: [{tool: read, key: args.id, when: "!has(args.dry)"}]
        invalidated_by: [{move: write, key: args.id}]
      flag: {sources: [screen]}
      login: {write_once: true, sources: [sign_in]}
    budgets: {spend: {moves: pay, sum: args.n, max: 10}}
    work_plans: {order: {moves: [pack, send]}}
    rules: {fraud: {kind: block, moves: pay, condition: {evidence_fresh: flag}}}
    transitions:
      write: {tool: write, required_evidence: {row: args.id}}
      close: {tool: close, from_state: open, to_state: shut}
      pay: {tool: pay}
      pack: {tool: pack}
      send: {tool: send}
      drain: {tool: drain}
      restart: {tool: restart, required_work: drain}
      wipe: {tool: wipe, requires_human_authorization: true}
"""


def conflict(*calls):
    """What the last call of a turn is told."""
    run = Run(TURN)
    for tool, args in [("read", {"id": 1}), ("read", {"id": 2}), ("pack", {}), ("drain", {})]:
        run.record(tool, **args)
    run.state.add_speech_act(SpeechActPrimitive("yes", move="wipe"))
    turn = Turn(run.engine._judge, run.state._memory, run.engine._clock)
    proposals = [Proposal(tool, args) for tool, args in calls]
    assert {turn.judge(proposal).kind for proposal in proposals} == {"continue"}
    last = turn.admit(proposals)[-1].outcome()
    assert last.kind == ("revise_plan" if last.blockers else "continue")
    return last.reason


@pytest.mark.parametrize(
    ("one", "other", "why"),
    [
        (("close", {}), ("pay", {"n": 1}), "one of them changes the state"),
        (("read", {"id": 1}), ("write", {"id": 1}), "one changes row, which the other uses"),
        (("write", {"id": 1}), ("write", {"id": 1}), "one changes row, which the other uses"),
        (("screen", {}), ("pay", {"n": 1}), "one changes flag, which the other uses"),
        (("sign_in", {}), ("sign_in", {}), "one changes login, which the other uses"),
        (("pack", {}), ("send", {}), "they are steps of one plan"),
        (("drain", {}), ("restart", {}), "one does work that the other requires"),
        (("wipe", {}), ("wipe", {}), "one approval covers one call"),
    ],
)
def test_calls_that_conflict_in_either_order(one, other, why):
    for first, second in ((one, other), (other, one)):
        assert conflict(first, second) == (
            f"conflicts with {first[0]}: {why}. Call it in a turn of its own"
        )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("close", {}), ("think", {})),
        (("read", {"id": 1}), ("read", {"id": 1})),
        (("read", {"id": 2}), ("write", {"id": 1})),
        (("read", {"id": 1, "dry": True}), ("write", {"id": 1})),
        (("write", {"id": 2}), ("write", {"id": 1})),
        (("pay", {"n": 5}), ("pay", {"n": 5})),
    ],
)
def test_independent_calls_run_together(one, other):
    assert conflict(one, other) == conflict(other, one) == ""


def test_calls_that_fit_a_budget_only_one_at_a_time():
    assert conflict(*[("pay", {"n": 4})] * 3) == (
        "with the calls before it, it would pass budget spend. Call it in a turn of its own"
    )
