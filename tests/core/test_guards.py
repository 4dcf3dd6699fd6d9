"""Each guard stops a move on its own, and the same move fires once that one thing is mended."""

import pytest

from fpf_core import RoleAssignment, SpeechActPrimitive, WorkPrimitive
from tests.core.support import Run, said


def stopped_by(outcome, guard):
    assert [blocker.guard for blocker in outcome.blockers] == [guard]
    return said(outcome)


def test_scope_check():
    run = Run("""
        start: {state: draft}
        transitions:
          submit: {from_state: draft, to_state: review}
          ship: {from_state: [review, hotfix]}
    """)
    assert stopped_by(run.attempt("ship"), "scope_check") == (
        "ABSTAIN: ship is legal in review or hotfix, not in draft"
    )
    assert stopped_by(run.attempt("fly"), "scope_check") == (
        'ABSTAIN: there is no move "fly" (from here: submit)'
    )
    run.attempt("submit")
    assert said(run.attempt("ship")) == "CONTINUE"


def test_role_conflict():
    roles = (
        "roles: {maker: {incompatible_with: checker}, checker: {}, lead: {specializes: checker}}"
    )
    run = Run(roles + "\ntransitions: {pay: {}}", roles=["lead", "maker"])
    assert stopped_by(run.attempt("pay"), "role_conflict") == (
        "ABSTAIN: roles checker and maker are incompatible"
    )
    run.state.rebind(roles="lead")
    assert said(run.attempt("pay")) == "CONTINUE"


def test_expired_assignment():
    run = Run("roles: {oncall: {}}\ntransitions: {page: {allowed_roles: oncall}}", actor="ada")
    assert said(run.attempt("page")) == "ABSTAIN: needs the role oncall"
    run.state.assign_role(RoleAssignment("shift", "ada", "oncall"))
    run.wait(9)
    assert said(run.attempt("page")) == "CONTINUE"
    run.wait(1)
    assert stopped_by(run.attempt("page"), "expired_assignment") == (
        "ABSTAIN: needs the role oncall, and the assignment has expired"
    )


def test_context_invariants():
    run = Run("""
        contexts:
          shop:
            invariants:
              - Be kind.
              - {description: Closed before one., condition: now.getHours() >= 13}
        start: {context: shop}
        transitions: {sell: {}}
    """)
    assert stopped_by(run.attempt("sell"), "context_invariants") == (
        "ABSTAIN: invariant: Closed before one."
    )
    run.wait(hours=1)
    assert said(run.attempt("sell")) == "CONTINUE"


def test_gate_pass():
    run = Run("""
        evidence: {scan: {}}
        gates: {safe: {checks: {small: args.n < 10, scanned: {required_evidence: [scan]}}}}
        transitions: {ship: {required_gate_id: safe}}
    """)
    assert stopped_by(run.attempt("ship", n=1), "gate_pass") == (
        "COLLECT_EVIDENCE: missing scan: the host supplies it"
    )
    run.state.add_evidence("scan")
    assert stopped_by(run.attempt("ship", n=10), "gate_pass") == "ABSTAIN: small: needs args.n < 10"
    assert said(run.attempt("ship", n=9)) == "CONTINUE"


PREVIEW = """
    evidence: {preview: {ttl_steps: 2, sources: [{tool: preview_delete, key: args.table}]}}
    transitions: {delete: {required_evidence: {preview: args.table}}}
"""


def test_evidence_freshness():
    run = Run(PREVIEW)
    run.record("preview_delete", table="logs")
    run.wait(2)
    assert stopped_by(run.attempt("delete", table="logs"), "evidence_freshness") == (
        'COLLECT_EVIDENCE: preview for "logs" is stale: call preview_delete'
    )
    run.record("preview_delete", table="logs")
    assert said(run.attempt("delete", table="logs")) == "CONTINUE"


def test_claim_scope():
    run = Run(PREVIEW)
    run.record("preview_delete", table="logs")
    assert stopped_by(run.attempt("delete", table="users"), "claim_scope") == (
        'COLLECT_EVIDENCE: missing preview for "users" (held only for "logs"): call preview_delete'
    )
    assert said(run.attempt("delete", table="logs")) == "CONTINUE"


def test_commitment_evidence():
    run = Run("""
        evidence: {ticket: {}}
        commitments:
          traceable: {modality: must, required_evidence: [ticket]}
          no_force: {modality: must_not, when: args.force, description: Never force.}
        transitions: {push: {}}
    """)
    assert stopped_by(run.attempt("push", force=False), "commitment_evidence") == (
        "COLLECT_EVIDENCE: missing ticket: the host supplies it"
    )
    run.state.add_evidence("ticket")
    assert stopped_by(run.attempt("push", force=True), "commitment_evidence") == (
        "ABSTAIN: no_force: Never force."
    )
    assert said(run.attempt("push", force=False)) == "CONTINUE"


def test_planning_not_enactment():
    run = Run("transitions: {drain: {}, restart: {required_work: drain}}")
    assert stopped_by(run.attempt("restart"), "planning_not_enactment") == (
        "REVISE_PLAN: do drain first"
    )
    run.attempt("drain")
    run.wait(1)
    assert said(run.attempt("restart")) == "CONTINUE"
    run.wait(1)
    assert said(run.attempt("restart")) == "REVISE_PLAN: drain was too long ago: do it again"
    run.state.add_work(WorkPrimitive("by_hand", move="drain"))
    assert said(run.attempt("restart")) == "CONTINUE"


def test_call_plan():
    run = Run("work_plans: {fix: {moves: [drain, restart]}}\ntransitions: {drain: {}, restart: {}}")
    assert stopped_by(run.attempt("restart"), "call_plan") == (
        "REVISE_PLAN: out of order in plan fix: drain is next"
    )
    run.attempt("drain")
    assert said(run.attempt("restart")) == "CONTINUE"


def test_speech_act_validity():
    run = Run("transitions: {pay: {requires_human_authorization: true}}")
    assert stopped_by(run.attempt("pay", n=5), "speech_act_validity") == (
        "ESCALATE: needs a person's yes"
    )
    run.state.add_speech_act(SpeechActPrimitive("yes", move="pay", args={"n": 5}))
    assert said(run.attempt("pay", n=5)) == "CONTINUE"


@pytest.mark.parametrize(("over", "kind"), [("escalate", "ESCALATE"), ("deny", "ABSTAIN")])
def test_autonomy_budget(over, kind):
    run = Run(
        f"budgets: {{mails: {{moves: mail, max: 1, over: {over}}}}}\ntransitions: {{mail: {{}}}}"
    )
    assert said(run.attempt("mail")) == "CONTINUE"
    assert stopped_by(run.attempt("mail"), "autonomy_budget") == (
        f"{kind}: budget mails has 0 of 1 left, and this takes 1"
    )


def office_hours(facts):
    return facts["now"].hour < 17 or f"{facts['move']} waits until morning"


def test_a_custom_guard_gives_its_reason_and_a_yes_does_not_lift_it():
    run = Run("transitions: {ship: {}}", guards=[office_hours])
    assert said(run.attempt("ship")) == "CONTINUE"
    run.wait(hours=5)
    assert said(run.attempt("ship", authorized=True)) == (
        "ABSTAIN: office_hours: ship waits until morning"
    )


@pytest.mark.parametrize("guard", [lambda _: None, lambda _: 1, lambda _: "", lambda _: 1 / 0])
def test_only_true_passes_a_custom_guard(guard):
    assert Run("transitions: {ship: {}}", guards=[guard]).attempt("ship").kind == "abstain"


def test_a_custom_guard_that_reads_arguments_waits_for_them():
    run = Run("transitions: {pay: {}}", guards=[lambda facts: facts["args"]["n"] < 5])
    assert run.state.slice() == {"outcome": "continue", "depends": {"pay": "arguments"}}
    assert [run.attempt("pay", n=n).kind for n in (4, 5)] == ["continue", "abstain"]


DUTIES = """
    evidence: {ticket: {}, review: {}}
    commitments:
      traceable: {moves: push, required_evidence: [ticket]}
      reviewed: {modality: should, moves: merge, required_evidence: [review]}
      quiet: {modality: should_not, moves: merge, when: args.loud, description: Keep it down.}
      anything: {modality: may, moves: wipe}
    work_plans: {release: {moves: [build, test, tag]}}
    transitions:
      push: {}
      merge: {}
      build: {}
      test: {}
      tag: {}
      wipe: {requires_human_authorization: true}
"""


def test_should_warns_and_may_grants_nothing():
    run = Run(DUTIES)
    merged = run.attempt("merge", loud=True)
    assert said(merged) == "CONTINUE"
    assert merged.warnings == ["missing review: the host supplies it", "quiet: Keep it down."]
    assert run.attempt("wipe").kind == "escalate"


@pytest.mark.parametrize(("duty", "move"), [("traceable", "push"), ("release", "tag")])
def test_an_expired_duty_binds_until_it_is_released(duty, move):
    run = Run(DUTIES)
    run.wait(50)
    run.state.drop_expired()
    warning = f"{duty} is past its term, and binds until it is released"
    assert warning in run.engine.step(run.state).warnings
    assert not run.attempt(move).legal
    run.state.release(duty)
    assert run.attempt(move).legal
    run.state.accept(duty)
    assert not run.attempt(move).legal
    assert warning not in run.engine.step(run.state).warnings


def test_a_plan_lets_an_earlier_step_be_redone_and_begins_again_after_its_last():
    run = Run(DUTIES)
    moves = ["build", "test", "build", "tag", "test", "tag", "test", "build"]
    assert [run.attempt(move).legal for move in moves] == [1, 1, 1, 0, 1, 1, 0, 1]


def test_an_assignment_is_for_one_actor_and_counts_for_what_it_specializes():
    declared = """
        roles: {staff: {}, lead: {specializes: staff}, head: {specializes: lead}}
        assignments: {cover: {actor: ada, role_id: head, max_age: 1h}}
        transitions: {open: {allowed_roles: staff}}
    """
    assert not Run(declared, actor="bob").attempt("open").legal
    assigned, bound = Run(declared, actor="ada"), Run(declared, roles=["head"])
    assert assigned.attempt("open").legal
    for run in (assigned, bound):
        run.wait(30, hours=1)
    assert not assigned.attempt("open").legal
    assert bound.attempt("open").legal
