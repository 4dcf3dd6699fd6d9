import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from fpf_core import examples
from fpf_langgraph._cli import main


@pytest.fixture(autouse=True)
def _in_a_copy_of_an_example(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples._FOLDER / "cleanup", tmp_path / "cleanup"))


def fpf_test(*arguments):
    return CliRunner().invoke(main, ["test", *arguments], catch_exceptions=False)


def test_a_pass_names_what_was_not_exercised():
    result = fpf_test("map.yaml", "missing-evidence.yaml")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "ok   missing-evidence.yaml: Missing evidence",
        "",
        "1 passed, 0 failed",
        "Exercised 1 of 2 moves and 0 of 1 checks.",
        "Moves never made: purge",
        "Checks never reached: purge.unused",
    ]


def test_a_difference_is_shown_at_its_line_and_the_other_files_still_run():
    Path("a.yaml").write_text(
        "fpf_scenario: 1\nsteps:\n- call: freeze_bucket\n  args: {bucket: b}\n  expect: continue"
    )
    result = fpf_test("map.yaml", ".")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:6] == [
        "FAIL a.yaml",
        '  1. call freeze_bucket {"bucket":"b"}',
        '       -> COLLECT_EVIDENCE: missing usage for "b": call measure_bucket',
        "a.yaml:5: step 1 differs, in expect",
        "  expected  continue",
        '  found     collect_evidence: missing usage for "b": call measure_bucket',
    ]
    assert "4 passed, 1 failed" in result.stdout


def test_verbose_shows_every_step():
    assert '5. approve purge_bucket by "dana"' in fpf_test("-v", "map.yaml", ".").stdout


def test_the_faults_of_all_files_come_before_anything_runs():
    Path("a.yaml").write_text("fpf_scenario: 1\nsteps:\n- {call: purge, expect: abstain}")
    result = fpf_test("map.yaml", "authorized.yaml", "a.yaml", "absent.yaml")
    assert (result.exit_code, result.stdout) == (2, "")
    first, second = result.stderr.splitlines()
    assert first.startswith("a.yaml:3: steps.0.call: unknown tool 'purge'")
    assert second.startswith("absent.yaml: cannot read it")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["map.yaml", "empty"], "holds no scenario"),
        (["authorized.yaml", "map.yaml"], "this is a scenario, where a map was expected"),
    ],
)
def test_bad_input(arguments, words):
    Path("empty").mkdir()
    result = fpf_test(*arguments)
    assert result.exit_code == 2
    assert words in result.stderr


def test_an_included_file_is_not_taken_for_a_scenario():
    Path("team.yaml").write_text("fpf: 2\ninclude: map.yaml")
    assert fpf_test("team.yaml", ".").exit_code == 0
