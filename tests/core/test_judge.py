import pytest

from fpf_core import (
    ContextPrimitive,
    GateCheck,
    GatePrimitive,
    MapError,
    OutcomeKind,
    SemanticMap,
    ThinkingMapTraversal,
    TransitionPrimitive,
)
from tests.core.support import Run, said

RELEASE = """
    start: {context: dev, state: open}
    free_tools: [read_*]
    contexts:
      dev:
        bridges_to:
          - {target_context_id: ops, entry_states: [idle, live], translation_loss: No commits.}
          - {target_context_id: docs, entry_states: [writing], substitution_license: true}
      ops: {bridges_to: [{target_context_id: audit, entry_states: [reading]}]}
      audit: {}
      docs: {}
      vault: {}
    evidence:
      tests: {sources: [run_tests]}
      ticket: {ask: 'Which "ticket" is this for?'}
      canary: {awaits: canary_finished}
    publications: {notes: {sources: [tests], audience: customers}}
    work_plans: {order: {moves: [edit, tag]}}
    transitions:
      edit: {context_id: dev, tool: edit_file, from_state: open}
      tag: {context_id: dev, from_state: open}
      merge: {context_id: dev, from_state: open, to_state: merged, required_evidence: [tests]}
      link: {context_id: dev, from_state: open, required_evidence: [ticket]}
      promote: {context_id: dev, from_state: open, required_evidence: [canary]}
      wipe: {context_id: dev, from_state: open, requires_human_authorization: true}
      announce: {context_id: dev, from_state: open, publishes: notes}
      peek: {context_id: dev, tool: read_secret, from_state: merged}
      restart: {context_id: ops, tool: restart_host, from_state: live}
      sign: {context_id: audit, tool: sign, from_state: reading, to_state: signed}
      unlock: {context_id: vault, tool: unlock, from_state: shut}
"""


def test_all_eleven_outcomes_are_reached():
    run = Run(RELEASE)
    moves = ["tag", "edit", "merge", "link", "promote", "wipe", "peek", "restart"]
    outcomes = [run.attempt(move) for move in moves]
    run.record("run_tests")
    outcomes.append(run.attempt("announce"))
    for position in [("audit", "signed"), (None,)]:
        run.state.change_frame(*position)
        outcomes.append(run.engine.step(run.state))
    assert list(map(said, outcomes)) == [
        "REVISE_PLAN: out of order in plan order: edit is next",
        "CONTINUE",
        "COLLECT_EVIDENCE: missing tests: call run_tests",
        'ASK: missing ticket: a person is asked when you try: Which "ticket" is this for?',
        "AWAIT: missing canary: waits for canary_finished",
        "ESCALATE: needs a person's yes",
        "ABSTAIN: peek is legal in merged, not in open",
        "BRIDGE: restart is in context ops: take the move ops/live first",
        "PUBLISH",
        "IDLE",
        "CHANGE_FRAME: no context is active: the host must set the position",
    ]
    assert {outcome.kind for outcome in outcomes} == set(OutcomeKind)
    assert outcomes[3].question == 'Which "ticket" is this for?'
    assert outcomes[4].event == "canary_finished"


def test_an_outcome_as_plain_data():
    message = "missing tests: call run_tests"
    assert Run(RELEASE).attempt("merge").to_dict() == {
        "kind": "collect_evidence",
        "reason": message,
        "move": "merge",
        "blockers": [
            {
                "guard": "evidence_freshness",
                "rule": "tests",
                "kind": "collect_evidence",
                "message": message,
            }
        ],
        "missing_evidence": ["tests"],
        "alternatives": [],
        "warnings": [],
        "question": None,
        "event": None,
    }


def test_a_refusal_lists_every_blocker_and_the_gravest_names_it():
    run = Run("""
        evidence: {a: {sources: [get_a]}, b: {ask: "Why?"}, c: {awaits: bell}}
        transitions:
          prepare: {}
          go:
            required_evidence: [c, b, a]
            required_work: prepare
            checks: {small: args.n < 5}
            requires_human_authorization: true
    """)
    assert said(run.attempt("go", n=9)) == (
        "ABSTAIN: missing c: waits for bell; missing b: a person is asked when you try: Why?; "
        "missing a: call get_a; small: needs args.n < 5; do prepare first"
    )
    kinds = [run.attempt("go", n=1).kind]
    run.attempt("prepare")
    for evidence_id in "abc":
        kinds.append(run.attempt("go", n=1).kind)
        run.state.add_evidence(evidence_id)
    assert kinds == ["revise_plan", "collect_evidence", "ask", "await"]
    assert run.state.pending_authorizations == set()
    assert run.attempt("go", n=1).kind == "escalate"


def test_a_move_in_the_wrong_state_also_says_what_else_it_lacks():
    assert said(Run(RELEASE, at="merged").attempt("merge")) == (
        "ABSTAIN: merge is legal in open, not in merged; missing tests: call run_tests"
    )


@pytest.mark.parametrize(
    ("tool", "verdict"),
    [
        ("read_file", "CONTINUE"),
        ("run_tests", "CONTINUE"),
        ("read_secret", "ABSTAIN: peek is legal in merged, not in open"),
        ("Read_file", 'ABSTAIN: the tool "Read_file" is not allowed by the map'),
        ('x"\n', 'ABSTAIN: the tool "x\\"\\n" is not allowed by the map'),
    ],
)
def test_which_tools_are_free(tool, verdict):
    assert said(Run(RELEASE).judge(tool)) == verdict


@pytest.mark.parametrize("args", ["{}", "", [], 0, [("a", 1)]])
def test_arguments_that_are_no_object_are_refused(args):
    run, refusal = Run(RELEASE), "ABSTAIN: the arguments are not a JSON object"
    assert said(run.engine.judge(run.state, "edit_file", args)) == refusal
    assert said(run.engine.attempt_transition(run.state, "edit", args=args)) == refusal


def test_a_tool_is_the_move_that_starts_here():
    run = Run("""
        start: {state: a}
        transitions:
          up: {tool: toggle, from_state: a, to_state: b}
          down: {tool: toggle, from_state: b, to_state: c}
    """)
    for move in ("up", "down"):
        assert run.judge("toggle").move == move
        run.record("toggle")
    assert said(run.judge("toggle")) == "ABSTAIN: up is legal in a or b, not in c"
    run.record("toggle")
    assert run.state.current_state == "c"  # which of the two it was cannot be told


class TestBridges:
    def test_one_is_entered_only_at_its_entry_states(self):
        run = Run(RELEASE)
        for target in [("ops", "open"), ("audit", "reading"), ("nowhere", "idle")]:
            assert run.engine.attempt_bridge(run.state, *target).kind == "abstain"
        crossed = run.engine.attempt_bridge(run.state, "ops", "live")
        assert (said(crossed), crossed.warnings) == ("CONTINUE", ["No commits."])
        assert (run.state.active_context_id, run.state.current_state) == ("ops", "live")

    @pytest.mark.parametrize(
        ("risk", "kind"), [("normal", "continue"), ("High", "escalate"), ("critical", "escalate")]
    )
    def test_an_unlicensed_one_escalates_from_high_risk(self, risk, kind):
        assert Run(RELEASE, risk_level=risk).attempt("ops/idle").kind == kind
        assert Run(RELEASE, risk_level=risk).attempt("ops/idle", authorized=True).kind == "continue"
        assert Run(RELEASE, risk_level=risk).attempt("docs/writing").kind == "continue"

    def test_a_refusal_names_the_first_of_several(self):
        run = Run(RELEASE)
        assert said(run.attempt("sign")) == (
            "BRIDGE: sign is in context audit: take the move ops/idle first"
        )
        assert said(run.attempt("unlock")) == (
            "ABSTAIN: unlock is in context vault, and no bridge leads there"
        )

    @pytest.mark.parametrize(
        ("tool", "failed", "position"),
        [
            ("restart_host", False, "ops/live"),
            ("sign", False, "audit/signed"),
            ("sign", True, "audit/reading"),
            ("unlock", False, "vault/shut"),
        ],
    )
    def test_a_call_that_really_ran_in_another_context_has_crossed(self, tool, failed, position):
        run = Run(RELEASE)
        run.record(tool, failed=failed)
        assert run.state.slice()["at"] == position


def python_map(*transitions):
    m = SemanticMap()
    for transition in transitions:
        m.register_transition(transition)
    m.register_context(ContextPrimitive("here", "Here"))
    return m


class TestFrame:
    def test_a_map_with_no_start_needs_the_host_to_name_a_context(self):
        run = Run(python_map(TransitionPrimitive("go")))
        assert run.attempt("go", authorized=True).kind == "change_frame"
        run.state.change_frame("here")
        assert run.attempt("go").kind == "continue"

    def test_and_lets_it_name_a_first_state_that_no_move_does(self):
        m = python_map(
            TransitionPrimitive("finish", to_state="done"),
            TransitionPrimitive("reopen", from_state="done"),
        )
        run = Run(m, at="draft", active_context_id="here")
        run.reload()
        assert said(run.attempt("reopen")) == "ABSTAIN: reopen is legal in done, not in draft"
        assert said(run.attempt("finish")) == "CONTINUE"

    def test_a_map_with_a_start_knows_all_its_states(self):
        assert said(Run(RELEASE, at="opne").attempt("edit")) == (
            'CHANGE_FRAME: the map has no state "opne" here: the host must set the position'
        )

    @pytest.mark.parametrize("renamed", ["new", None])
    def test_a_restored_position_may_be_gone(self, renamed):
        old, new = (python_map(TransitionPrimitive("go", from_state=s)) for s in ("old", renamed))
        saved = Run(old, at="old", active_context_id="here").state.to_dict()
        engine = ThinkingMapTraversal(new)
        assert engine.step(engine.restore(saved)).kind == "change_frame"


class TestFaultsOfTheOriginalEngine:
    @pytest.fixture
    def run(self):
        return Run(
            """
            roles: {maker: {incompatible_with: checker}, checker: {}}
            evidence: {tests: {}, scan: {}, ticket: {ask: "Which?"}}
            gates:
              ready:
                checks: {tested: {required_evidence: tests}, scanned: {required_evidence: scan}}
            commitments: {scanned: {moves: push, required_evidence: scan}}
            publications: {notes: {sources: tests}}
            transitions:
              merge: {required_evidence: tests}
              ship: {required_gate_id: ready}
              push: {}
              wipe: {required_evidence: scan, requires_human_authorization: true}
              link: {required_evidence: ticket}
              announce: {publishes: notes}
            """,
            evidence=["tests"],
        )

    def test_expired_evidence_does_not_fire(self, run):
        run.wait(16)
        assert not run.state.transition_to("merge", authorized=True)

    def test_a_gate_with_one_check_unmet_does_not_pass(self, run):
        assert run.attempt("ship").missing_evidence == ["scan"]

    def test_an_unmet_must_stops_the_move(self, run):
        assert not run.state.transition_to("push")

    def test_nothing_can_fire_under_a_role_conflict(self, run):
        run.state.rebind(roles=["maker", "checker"])
        assert "can_fire" not in run.state.slice()

    def test_nobody_is_asked_about_an_illegal_move(self, run):
        assert run.attempt("wipe").kind == "collect_evidence"
        assert not run.state.pending_authorizations

    def test_ask_and_publish_are_returned(self, run):
        assert [run.attempt(move).kind for move in ("link", "announce")] == ["ask", "publish"]


def test_a_bad_python_map_lists_all_its_faults():
    m = python_map(
        TransitionPrimitive("go", required_gate_id="gait", checks=[GateCheck("c", condition="1 +")])
    )
    m.register_gate(GatePrimitive("gate"))
    with pytest.raises(MapError) as caught:
        ThinkingMapTraversal(m)
    for fault in ("did you mean 'gate'", "at least one check", "does not compile"):
        assert fault in str(caught.value)
