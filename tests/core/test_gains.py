"""Evidence that cannot be read or kept never opens a move."""

import pytest

from fpf_core._state import memory
from tests.core.support import Run, said

FORBIDDING = {
    "a rule": "rules: {stop: {kind: block, condition: {evidence_fresh: flag}}}\n"
    "transitions: {send: {}}",
    "a gate": "gates: {flagged: {checks: {any: {required_evidence: {flag: '*'}}}}}\n"
    "rules: {stop: {kind: block, condition: {gate_passes: flagged}}}\n"
    "transitions: {send: {}}",
    "optional evidence": "transitions:\n"
    "  send: {optional_evidence: {flag: args.to}, checks: {clean: flag == null}}",
}
SCREEN = """
failed_if: result.failed
evidence:
  flag:
    floor: structural
    sources: {tool: screen, when: result.flagged, key: result.who, valid_if: result.sure}
"""
FLAGGED = {"failed": False, "flagged": True, "who": "mallory", "sure": True}
CLEAN = FLAGGED | {"flagged": False}


def nested(depth):
    return [nested(depth - 1)] if depth else []


def without(field):
    return {name: value for name, value in FLAGGED.items() if name != field}


@pytest.fixture(params=FORBIDDING)
def run(request):
    return Run(SCREEN + FORBIDDING[request.param])


def may_send(run):
    run.reload()
    return run.attempt("send", to="mallory").legal


@pytest.mark.parametrize(
    "result",
    [
        *map(without, FLAGGED),
        FLAGGED | {"report": "x" * 2**20},
        FLAGGED | {"report": nested(70)},
    ],
    ids=[*FLAGGED, "too large", "too deep"],
)
def test_a_flag_that_cannot_be_read_or_kept_still_forbids(run, result):
    assert may_send(run)
    run.record("screen", result)
    assert not may_send(run)


@pytest.mark.parametrize("field", ["failed", "flagged", "who"])
def test_only_a_clear_result_of_the_same_call_ends_the_doubt(run, field):
    run.record("screen", without(field), name="mallory")
    run.record("screen", CLEAN, name="bob")
    assert not may_send(run)
    run.record("screen", CLEAN, name="mallory")
    assert may_send(run)


def test_a_garbled_result_is_no_way_to_be_rid_of_a_flag(run):
    for result in (FLAGGED, without("flagged"), CLEAN):
        run.record("screen", result)
    assert not may_send(run)


def test_a_call_that_says_it_failed_leaves_no_doubt(run):
    run.record("screen", {"failed": True})
    assert may_send(run)


def test_the_refusal_names_the_cause():
    run = Run(SCREEN + FORBIDDING["a rule"])
    run.record("screen", without("flagged"))
    assert said(run.attempt("send")) == (
        "ABSTAIN: stop: flag was not accepted (result.flagged cannot be evaluated): call screen"
    )


@pytest.mark.parametrize(
    ("moves", "advice"), [("", "call screen"), ("\n  screen: {tool: screen}", "tell the user")]
)
def test_a_doubt_is_never_to_be_settled_by_repeating_a_move(moves, advice):
    run = Run(SCREEN + FORBIDDING["optional evidence"] + moves)
    run.record("screen", without("flagged"))
    assert run.attempt("send", to="mallory").explanation.endswith(advice)


BAN_LIST = """
evidence:
  banned:
    sources: {tool: screen, each: result.people, key: item.name, valid_if: item.banned}
transitions:
  send: {required_evidence: {banned: "*"}, checks: {c: "!banned.exists(b, b.name == args.to)"}}
"""


@pytest.mark.parametrize(
    ("second", "legal"),
    [
        ({"people": [{"name": "bob", "banned": False}]}, True),
        ({"people": [{"name": name, "banned": True} for name in ("a", "b", "mallory")]}, False),
        ({"people": [{"name": "mallory"}]}, False),
        ({"people": [{"Name": "mallory", "banned": True}]}, False),
        ({"people": "mallory"}, False),
    ],
)
def test_a_list_with_a_part_lost_is_not_the_whole_list(monkeypatch, second, legal):
    monkeypatch.setattr(memory, "MAX_RECORDS", 3)
    run = Run(BAN_LIST)
    run.record("screen", {"people": [{"name": "eve", "banned": True}]}, page=1)
    run.record("screen", second, page=2)
    assert may_send(run) is legal
