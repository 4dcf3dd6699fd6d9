import pytest

from fpf_core import SpeechActPrimitive
from tests.core.support import Run, said

BANK = """
    roles: {manager: {}, director: {specializes: manager}}
    evidence: {quote: {}}
    transitions:
      hold: {}
      wipe: {requires_human_authorization: true, safe_alternatives: [hold]}
      buy: {requires_human_authorization: true, required_evidence: quote}
      pay:
        tool: pay
        requires_human_authorization: args.n > 100
        authorizer_roles: manager
        self_approval: false
"""


@pytest.fixture
def run():
    return Run(BANK, actor="ada")


def test_escalation_offers_the_alternatives_and_picks_none(run):
    before = run.state.to_dict()
    assert run.attempt("wipe").alternatives == ["hold"]
    assert run.state.to_dict() == before | {"pending": ["wipe"]}


@pytest.mark.parametrize(("n", "kind"), [(100, "continue"), (101, "escalate"), ("x", "escalate")])
def test_a_condition_decides_and_one_that_fails_asks(run, n, kind):
    assert run.attempt("pay", n=n).kind == kind


@pytest.mark.parametrize("word", ["yes", 1, None])
def test_only_true_authorizes(run, word):
    assert run.attempt("wipe", authorized=word).kind == "escalate"


def test_no_argument_authorizes(run):
    assert not run.state.transition_to("wipe", args={"authorized": True})


def test_a_yes_mends_nothing_else(run):
    assert run.attempt("buy", authorized=True).kind == "collect_evidence"


def test_only_an_attempt_leaves_a_request(run):
    run.judge("pay", n=500)
    run.engine.step(run.state, "wipe")
    run.state.slice("wipe")
    assert run.state.pending_authorizations == set()


def test_several_requests_wait_and_each_leaves_on_its_own(run):
    run.attempt("wipe")
    run.attempt("pay", n=500)
    run.attempt("hold")
    run.attempt("pay", n=1)  # not the payment that waits
    assert run.engine.step(run.state, "hold").warnings == [
        '"pay" still waits for a person',
        '"wipe" still waits for a person',
    ]
    run.attempt("wipe", authorized=True)
    assert run.state.pending_authorizations == {"pay"}
    run.state.resolve_pending_authorization("pay")
    assert run.state.pending_authorizations == set()
    assert run.attempt("pay", n=500).kind == "escalate"


def test_a_request_leaves_when_fired_authorized_though_the_reason_to_ask_has_gone(run):
    state = run.engine.build_active_state(pending_authorizations={"pay", "wipe"})
    assert state.transition_to("pay", authorized=True, args={"n": 1})
    assert state.pending_authorizations == {"wipe"}


def test_a_denial_is_repeated_and_a_later_yes_still_fires(run):
    run.attempt("wipe")
    run.state.deny_pending_authorization("wipe", "Not on a Friday.")
    assert run.state.pending_authorizations == set()
    assert said(run.attempt("wipe")) == (
        'ESCALATE: needs a person\'s yes; denied earlier: "Not on a Friday."'
    )
    assert said(run.attempt("wipe", authorized=True)) == "CONTINUE"
    assert said(run.attempt("wipe")) == "ESCALATE: needs a person's yes"


@pytest.mark.parametrize(
    ("terms", "then", "flaw"),
    [
        ({}, lambda run: run.state.revoke_speech_act("ok"), "was revoked"),
        ({}, lambda run: run.wait(2), "has expired"),
        ({}, lambda run: run.attempt("pay", n=500.0), "is spent"),
        ({}, lambda run: run.record("pay", failed=True, n=500), "is spent"),
        ({"args": {"n": 200}}, None, "is for other arguments"),
        ({"roles": []}, None, "must come from someone with the role manager"),
        ({"approver": "ada"}, None, "must come from someone other than the actor"),
        (
            {"approver": None},
            None,
            "must come from someone other than the actor, so both must be identified",
        ),
    ],
)
def test_what_voids_a_speech_act(run, terms, then, flaw):
    valid = {"move": "pay", "args": {"n": 500}, "approver": "bob", "roles": ["director"]}
    run.state.add_speech_act(SpeechActPrimitive("ok", **valid | terms))
    if then:
        assert run.judge("pay", n=500).kind == "continue"
        then(run)
    assert said(run.attempt("pay", n=500)) == (
        f'ESCALATE: needs a person\'s yes: args.n > 100; approval "ok" {flaw}'
    )
