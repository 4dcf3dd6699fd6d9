import runpy
import sys

from tests.replay.support import ROOT, fpf

FOLDER = ROOT / "examples" / "payments"


def test_the_map_checks_clean():
    assert "no findings" in fpf("check", FOLDER / "map.yaml").stdout


def test_the_scenario_passes_and_exercises_every_rule():
    result = fpf("test", FOLDER / "map.yaml", FOLDER / "scenario.yaml")
    assert result.exit_code == 0, result.output
    assert "3 of 3 moves and 4 of 4 checks" in result.stdout


def test_the_agent_prints_what_the_readme_shows(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["agent.py"])
    runpy.run_path(str(FOLDER / "agent.py"), run_name="__main__")
    readme = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert f"$ python examples/payments/agent.py\n{capsys.readouterr().out}```" in readme
