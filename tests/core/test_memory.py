import json
from pathlib import Path

import pytest

from fpf_core import RoleAssignment, SpeechActPrimitive
from tests.core.support import Run, said

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVED = FIXTURES / "state-v1.json"
MAP = (FIXTURES / "state-v1.map.yaml").read_text().replace("fpf: 1\n", "")


def lived_in():
    """A conversation that has used every part of the state."""
    run = Run(MAP, at="open", actor="ada", roles=["clerk"], risk_level="high", task="Refund é")
    run.record("sign_in", "ada")
    run.record("get_order", {"open": True, "total": 20.5}, id="A1")
    run.record("get_order", {"open": False}, id="B2")
    run.attempt("refund", id="A1", n=20.5)
    run.wait(1, minutes=1)
    run.attempt("pack")
    run.attempt("announce")
    run.state.assign_role(RoleAssignment("cover", "ada", "manager", ttl_steps=5))
    run.state.add_speech_act(SpeechActPrimitive("yes", move="wipe", args={"all": True}))
    run.state.release("no_mail")
    run.state.deny_pending_authorization("wipe", "Not today.")
    run.attempt("wipe")
    return run


def test_format_1_always_restores_with_its_meaning():
    run = Run(MAP)
    run.state = run.engine.restore(json.loads(SAVED.read_text(encoding="utf-8")))
    run.wait(minutes=1)
    assert run.state.pending_authorizations == {"wipe"}
    assert said(run.attempt("refund", id="A1", n=10)) == (
        "ESCALATE: budget refunds has 9.5 of 30 left, and this takes 10"
    )
    assert "was not accepted" in run.attempt("refund", id="B2", n=1).reason
    assert "Not today." in run.attempt("wipe").reason
    assert said(run.attempt("wipe", all=True)) == "CONTINUE"
    assert [said(run.attempt(move)) for move in ("send", "mail", "cite")] == ["CONTINUE"] * 3
    run.record("sign_in", "bob")
    assert run.held("login") == {"null": "ada"}


def test_format_1_is_what_is_written():
    written, saved = lived_in().state.to_dict(), json.loads(SAVED.read_text(encoding="utf-8"))
    assert written | {"map": ""} == saved | {"map": ""}


def test_a_state_shares_nothing_with_its_saved_form():
    def empty(value):
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                empty(item)
            value.clear()

    run = lived_in()
    saved = run.state.to_dict()
    text, restored = json.dumps(saved), run.engine.restore(saved)
    empty(saved)
    assert json.dumps(run.state.to_dict()) == json.dumps(restored.to_dict()) == text


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda _: None, "no format number"),
        (lambda _: {}, "no format number"),
        (lambda saved: saved | {"format": 2}, "reads state format 1, not 2"),
        (lambda saved: saved | {"step": "soon"}, "damaged at step"),
        (lambda saved: saved | {"evidence": {"a": {"null": []}}}, "damaged at evidence.a.null"),
        (lambda saved: saved | {"risk_level": "wild"}, "risk level must be one of"),
    ],
)
def test_what_is_not_a_saved_state_is_a_value_error(change, problem):
    run = lived_in()
    with pytest.raises(ValueError, match=problem):
        run.engine.restore(change(run.state.to_dict()))
