import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from fpf_langgraph._cli import main

ROOT = Path(__file__).parents[2]
SHIPPED = sorted(ROOT.glob("examples/*/map.yaml"))
FAULTY = """\
fpf: 1
start: {state: draft}
transitions:
  review: {from_state: draft, to_state: ready}
  hurry: {from_state: draft, to_state: ready}
  ship: {tool: deploy, from_state: ready}
claims:
  reviewed: {move: ship, only_after: review}
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    def check(text, *options):
        monkeypatch.chdir(tmp_path)
        Path("map.yaml").write_text(text, encoding="utf-8")
        return CliRunner().invoke(main, ["check", "map.yaml", *options])

    return check


def test_a_finding_reads_like_a_compilers(check):
    result = check(FAULTY)
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:6] == [
        "map.yaml:8: claim-violated: the claim reviewed is false:"
        " ship can fire before review has succeeded",
        "  turn 1: hurry (to ready)",
        "  turn 2: deploy (move ship)",
        "  fix: make every way there pass review, or require evidence that only it gives",
        "",
        "map.yaml: 1 finding",
    ]


def test_json_is_one_line_for_each_finding_and_nothing_else(check):
    [finding] = map(json.loads, check(FAULTY, "--json").stdout.splitlines())
    assert (finding["code"], finding["line"]) == ("claim-violated", 8)
    assert finding["trace"] == ["hurry", "deploy"]
    assert "before review" in finding["message"]
    clean = check("fpf: 1", "--json")
    assert (clean.exit_code, clean.stdout) == (0, "")


def test_a_map_that_does_not_load_exits_2(check):
    result = check(FAULTY.replace("only_after: review", "only_after: reveiw"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("map.yaml:8: ")


def test_a_name_cannot_steer_the_terminal(check):
    result = check('fpf: 1\nfree_tools: ["delete\\e[2J\\nmap.yaml: no findings"]')
    assert "delete\\x1b[2J\\nmap.yaml" in result.stdout


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.parent.name)
def test_shipped_maps_are_clean(path):
    result = CliRunner().invoke(main, ["check", str(path)])
    assert result.exit_code == 0, result.output


def test_it_does_not_import_langgraph(tmp_path):
    (tmp_path / "map.yaml").write_text(FAULTY)
    script = "from fpf_langgraph._cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", script, "check", tmp_path / "map.yaml"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "claim-violated" in done.stdout
    assert "fpf_core" in imported
    assert imported.isdisjoint({"langgraph", "langchain", "langchain_core"})
