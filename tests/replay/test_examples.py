import json

import pytest

from tests.replay.support import ROOT, TAU_BENCH, TAU_NOW, fpf, needs_tau_bench, replayed

# The rules that read no argument but the record's key.
DECIDED_BY_THE_RECORD = {"cancel_flown", "cancel_ineligible", "order_status", "one_user"}


@needs_tau_bench
@pytest.mark.parametrize(("name", "violations"), [("airline", 39), ("retail", 9)])
def test_the_map_agrees_with_every_label_and_for_its_reason(name, violations):
    rows = replayed(
        (TAU_BENCH / f"{name}.jsonl").read_bytes(),
        *("--now", TAU_NOW),
        map_path=ROOT / "examples" / name / "map.yaml",
    )
    labels = map(json.loads, (TAU_BENCH / f"{name}.labels.jsonl").read_text().splitlines())
    settled = [pair for pair in zip(rows, labels, strict=True) if pair[1]["label"] != "either"]
    for row, label in settled:
        rules = {"lookup_first" if rule == "needs reservation" else rule for rule in row["rules"]}
        assert rules == set(label["why"]), row
        assert row.get("forewarned", False) == bool(rules & DECIDED_BY_THE_RECORD), row
    assert sum(not row["legal"] for row, _ in settled) == violations


@pytest.mark.parametrize(
    ("name", "coverage"),
    [("airline", "6 of 6 moves and 13 of 13 checks"), ("retail", "8 of 8 moves and 7 of 7 checks")],
)
def test_the_scenario_passes_and_exercises_every_rule(name, coverage):
    folder = ROOT / "examples" / name
    result = fpf("test", folder / "map.yaml", folder / "scenario.yaml")
    assert result.exit_code == 0, result.output
    assert coverage in result.stdout


@pytest.mark.parametrize("name", ["airline", "retail"])
def test_the_map_checks_clean(name):
    result = fpf("check", ROOT / "examples" / name / "map.yaml")
    assert result.exit_code == 0, result.output
    assert "3 claims proved" in result.stdout


def test_the_airline_map_cites_only_what_its_policy_says():
    folder = ROOT / "examples" / "airline"
    result = fpf("check", folder / "map.yaml", "--policy", folder / "policy.md")
    assert result.exit_code == 0, result.output


def test_the_scripted_airline_runs():
    folder = ROOT / "examples" / "airline"
    content = (folder / "scripted.jsonl").read_bytes()
    rows = replayed(content, "--now", TAU_NOW, map_path=folder / "map.yaml")
    assert [row["rules"] for row in rows if not row["legal"]] == [
        ["cancel_ineligible"],
        ["needs reservation"],
    ]
