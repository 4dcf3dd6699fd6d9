"""`--constants`: every command that judges can do so for one tenant."""

import json

import pytest

from tests.replay.support import fpf, lines, outcomes, turn

MAP = """\
fpf: 2
constants: {loans: 1, limit: 100}
budgets: {loans: {moves: lend, max: loans, over: deny}}
transitions:
  lend: {tool: lend, requires_human_authorization: args.price > limit}
claims:
  once: {move: lend, at_most: 1}
"""
SCENARIO = "{fpf_scenario: 1, steps: [{call: lend, args: {price: 200}, expect: continue}]}"
RUN = turn(("lend", {"price": 200}, "Lent."))
TENANT = ("--constants", "tenant.yaml")


@pytest.fixture(autouse=True)
def files(project):
    (project / "map.yaml").write_text(MAP)
    (project / "tenant.yaml").write_text("loans: 2\nlimit: 500\n")
    (project / "scenario.yaml").write_text(SCENARIO)


def test_a_claim_can_hold_for_the_map_and_not_for_a_tenant():
    assert fpf("check", "map.yaml").exit_code == 0
    result = fpf("check", "map.yaml", *TENANT)
    assert "lend can succeed twice" in result.stdout
    assert "map.yaml with tenant.yaml: 1 finding" in result.stdout


def test_scenarios_start_from_them_and_keep_their_own(project):
    assert fpf("test", "map.yaml", "scenario.yaml").exit_code == 1
    assert fpf("test", "map.yaml", ".", *TENANT).exit_code == 0
    own = SCENARIO.replace("steps", "start: {constants: {limit: 5}}, steps")
    (project / "scenario.yaml").write_text(own)
    assert fpf("test", "map.yaml", ".", *TENANT).exit_code == 1


def test_replay_judges_by_them():
    assert outcomes(RUN, map_path="map.yaml") == ["escalate"]
    assert outcomes(RUN, *TENANT, map_path="map.yaml") == ["continue"]


def test_diff_takes_a_constant_that_only_one_map_has(project):
    (project / "old.yaml").write_text(MAP.replace(", limit: 100", "").replace("limit", "100"))
    result = fpf("diff", "old.yaml", "map.yaml", "-", "--json", *TENANT, stdin=lines(RUN))
    row = json.loads(result.stdout)
    assert (row["old"]["outcome"], row["new"]["outcome"]) == ("escalate", "continue")


@pytest.mark.parametrize("command", [["check"], ["test", "scenario.yaml"], ["replay", "-"]])
@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (
            "loans: 2\nlimt: 5",
            "tenant.yaml:2: limt: unknown constant 'limt'; did you mean 'limit'?",
        ),
        ("limit=5", "tenant.yaml:1: expected constants and their values"),
        ("limit: 5\nlimit: 6", "tenant.yaml:2: the key 'limit' is repeated"),
    ],
)
def test_a_slip_in_the_file_is_named(project, command, text, fault):
    (project / "tenant.yaml").write_text(text)
    result = fpf(command[0], "map.yaml", *command[1:], *TENANT, stdin=lines(RUN))
    assert result.exit_code == 2
    assert result.stderr.startswith(fault)


@pytest.mark.parametrize(
    ("value", "kind"), [("5,000", "text"), ("'500'", "text"), ("", "null"), ("0.5", None)]
)
def test_a_value_of_another_kind_than_the_maps_gets_a_warning(project, value, kind):
    (project / "tenant.yaml").write_text(f"limit: {value}")
    warning = f"Warning: tenant.yaml:1: limit: this is {kind}, and the map's own is a number\n"
    assert fpf("check", "map.yaml", *TENANT).stderr == (warning if kind else "")
