import re
from dataclasses import fields
from random import Random

import pytest

from fpf_core import MapError, SemanticMap, ThinkingMapTraversal
from fpf_core._files.yaml import Document
from fpf_core._scenarios import load_scenarios, run_scenario, scenario_report
from fpf_core._scenarios.steps import ACTIONS, Facts, Heading
from tests.core.loading.mutations import with_spoiled_data
from tests.core.loading.support import FIXTURE, ROOT
from tests.core.scenarios.support import ENGINE, run

SCENARIO = FIXTURE.with_name("scenario-v1.yaml")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("{call: wipe_al, expect: abstain}", "did you mean 'wipe_all'"),
        ("{call: close}", "write `move: close`"),
        ("{move: wipe}", "write `call: wipe_all`"),
        ("{move: clos}", "did you mean 'close'"),
        ("{call: ls, unmapped: true}", "the map covers this tool"),
        ("{cal: ls}", "did you mean 'call'"),
        ("{zzz: ls}", "choose from call, move"),
        ("{call: ls, expcet: continue}", "did you mean 'expect'"),
        ("{call: ls, expect: contine}", "did you mean 'continue'"),
        ("{call: ls, expect: }", "this key has no value"),
        ("{call: ls, wait: 5m}", "a step does one thing"),
        ("{call: ls, args: [1]}", "expected a mapping"),
        ("{wait: 5}", "not a duration"),
        ("{idle: 0}", "at least 1"),
        ("{approve: wip}", "did you mean 'wipe'"),
        ("{approve: wipe, roles: bos}", "did you mean 'boss'"),
        ("{answer: ticket}", "choose from why"),
        ("{evidence: tickt}", "did you mean 'ticket'"),
        ("{release: x}", "unknown commitment or work plan"),
        ("{set: {role: boss}}", "did you mean 'roles'"),
        ("{set: {state: opn}}", "did you mean 'open'"),
        ("{set: {now: 2026-01-05}}", "with its zone"),
        ("{at: closd}", "did you mean 'closed'"),
        ("{alternatives: edt}", "did you mean 'edit'"),
        ("{slice: {canfire: []}}", "did you mean 'can_fire'"),
        ("{slice: {blocked: {wpe: null}}}", "did you mean 'wipe'"),
        ("ls", "expected a step"),
    ],
)
def test_a_mistake_is_one_fault_at_its_line(step, words):
    with pytest.raises(MapError) as caught:
        run(f"- at: open\n- {step}")
    [fault] = caught.value.faults
    assert str(fault).startswith("s:4: steps.1")
    assert words in fault.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fpf_scenario: 1\nsteps: [{call: ls}, {slice: {}}]", "nothing is expected"),
        ("fpf_scenario: 1\nsteps: []", "expected a list of steps"),
        ("fpf_scenario: 2\nsteps: []", "reads format 1, not 2"),
        ("steps: [{at: open}]", "begins with `fpf_scenario: 1`"),
        ("- at: open", "begins with `fpf_scenario: 1`"),
        ("fpf: 1\ntransitions: {}", "this is a map"),
    ],
)
def test_a_file_that_is_no_scenario(text, words):
    with pytest.raises(MapError, match=words):
        load_scenarios([Document.parse(text, "s")], ENGINE._program)


def test_the_reference_names_every_key():
    keys = {key.name for cls in (*ACTIONS.values(), Facts, Heading) for key in fields(cls)}
    assert keys - set(re.findall(r"(\w+)[:`]", (ROOT / "docs/testing.md").read_text())) == set()


def test_a_spoiled_scenario_runs_or_has_located_faults():
    engine, valid = ThinkingMapTraversal(SemanticMap.load(FIXTURE)), Document.read(SCENARIO).data
    for seed in range(50):
        document = Document.parse(with_spoiled_data(valid, Random(seed)), "s")
        try:
            [scenario] = load_scenarios([document], engine._program)
            shown = scenario_report(engine._program, [run_scenario(engine, scenario)], verbose=True)
        except MapError as error:
            assert error.faults and all(fault.file and fault.line for fault in error.faults)
        else:
            assert shown.replace("\n", "").isprintable()
