import pytest

from fpf_core import MapError, SemanticMap, ThinkingMapTraversal
from fpf_core._scenarios import load_scenarios, run_scenario
from tests.core.loading.support import FIXTURE
from tests.core.scenarios.support import run

LOOK = "- {call: look, args: {id: 1}}\n"
EDIT = "- {call: edit, args: {id: 1}, expect: %s}\n"
WIPE = "- {set: {actor: ann}}\n" + LOOK + "- {call: wipe_all, args: {id: 1}, expect: escalate}\n"
YES = "- {approve: wipe, by: bo, roles: boss, expect: %s}\n"

PASSING = {
    "a result serves for ttl_steps turns": LOOK + EDIT % "continue" * 2 + EDIT % "collect_evidence",
    "a refused turn ticks": LOOK
    + "- {call: edit, args: {id: 2}, expect: collect_evidence}\n" * 2
    + EDIT % "collect_evidence",
    "idle turns tick": LOOK + "- idle: 1\n" + EDIT % "continue" + EDIT % "collect_evidence",
    "the host's steps do not tick": LOOK
    + "- wait: 9d\n- evidence: ticket\n- set: {roles: []}\n- at: open\n"
    + EDIT % "continue" * 2,
    "expired records are dropped": LOOK
    + "- idle: 4\n- {call: edit, args: {id: 1}, reason: missing}",
    "a failed call gives nothing": "- {call: look, args: {id: 1}, failed: true}\n"
    + EDIT % "collect_evidence",
    "a pause and its answer are one turn": WIPE
    + YES % "continue"
    + EDIT % "continue"
    + EDIT % "collect_evidence",
    "a new turn withdraws the ask": WIPE
    + "- {call: edit, args: {id: 1}, slice: {pending: []}}\n"
    + EDIT % "collect_evidence",
    "the wrong person leaves it waiting": WIPE
    + "- {approve: wipe, by: bo, expect: escalate, reason: role boss}\n"
    + "- {approve: wipe, by: ann, roles: boss, expect: escalate, reason: other than the actor}\n"
    + YES % "continue",
    "an edit is judged in full": WIPE
    + "- {approve: wipe_all, by: bo, roles: boss, args: {id: 2}, expect: collect_evidence}",
    "a retry repeats the denial": WIPE
    + "- {reject: wipe, message: Not today.}\n"
    + "- {call: wipe_all, args: {id: 1}, expect: escalate, reason: Not today.}",
    "an answer is kept under the key asked about": """
        - {call: excuse, args: {id: a}, expect: ask}
        - {answer: why, value: because, expect: escalate}
        - {approve: excuse, expect: continue}
        - {call: excuse, args: {id: a}, expect: escalate}
        - {call: excuse, args: {id: b}, expect: ask}
        """,
    "an answer needs no value, and a blank one opens nothing": """
        - {call: excuse, args: {id: a}, expect: ask}
        - {answer: why, value: [], expect: abstain, reason: empty}
        - {call: excuse, args: {id: a}, expect: ask}
        - {answer: why, expect: escalate}
        """,
    "the clock moves a budget's window": """
        - call: ping
        - wait: 59m
        - {call: ping, expect: abstain}
        - set: {now: 2026-01-05T14:01:00+01:00}
        - {call: ping, expect: CONTINUE}
        """,
    "parts of the slice": """
        - slice:
            can_fire: ping
            blocked: {close: missing ticket, ping: null}
            pending: []
        - slice: {blocked: [close, wipe, edit], outcome: continue}
        """,
}


@pytest.mark.parametrize("name", PASSING)
def test_passes(name):
    assert run(PASSING[name]).difference is None


@pytest.mark.parametrize(
    ("steps", "key", "found"),
    [
        (EDIT % "continue", ("expect",), "collect_evidence: missing seen"),
        ("- {call: edit, args: {id: 1}}\n- at: open", (), "collect_evidence"),
        ("- {call: edit, args: {id: 1}, reason: [missing, stale]}", ("reason",), "missing seen"),
        ("- {call: ls, warnings: beware}", ("warnings",), "none"),
        (WIPE.replace("expect", "alternatives: [], expect"), ("alternatives",), '["edit"]'),
        ("- at: closed", ("at",), "open"),
        ("- slice: {can_fire: []}", ("slice", "can_fire"), '["ping"]'),
        ("- slice: {can_fire: [pin]}", ("slice", "can_fire"), '["ping"]'),
        ("- slice: {blocked: {ping: {}}}", ("slice", "blocked"), '{"'),
        ("- slice: {blocked: {close: stale}}", ("slice", "blocked"), '{"'),
        ("- slice: {pending: [wipe]}", ("slice", "pending"), "nothing"),
        (YES % "continue", (), "nothing is waiting"),
        (WIPE + "- {reject: ping}", (), "wipe waits"),
        (WIPE + "- {answer: why}", (), "wipe waits"),
        (WIPE + YES % "continue" * 2, (), "nothing is waiting"),
    ],
)
def test_differs(steps, key, found):
    difference = run(steps).difference
    assert difference.key == key
    assert difference.found.startswith(found)


def test_a_run_stops_at_its_first_difference():
    assert len(run(LOOK + EDIT % "abstain" * 3).played) == 2


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("- {evidence: seen, key: [1]}", "s:3: steps.0: cannot add seen"),
        ("- {set: {now: 9999-12-31T00:00:00Z}}\n- wait: 2d", "s:4: steps.1: "),
    ],
)
def test_what_the_host_could_not_do_is_bad_input(steps, words):
    with pytest.raises(MapError, match=words):
        run(steps + "\n- at: open")


def test_format_1_still_passes():
    engine = ThinkingMapTraversal(SemanticMap.load(FIXTURE))
    [scenario] = load_scenarios([FIXTURE.with_name("scenario-v1.yaml")], engine._program)
    assert run_scenario(engine, scenario).difference is None


def test_a_state_alone_finds_its_context():
    engine = ThinkingMapTraversal(SemanticMap.load(FIXTURE))
    assert run("- {set: {state: sorting}, at: stacks/sorting}", engine).difference is None
