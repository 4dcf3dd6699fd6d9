import runpy
import sys
from types import SimpleNamespace

import pytest
from langchain_core.runnables import RunnableLambda

from fpf_langgraph import pending
from fpf_langgraph.testing import DecisionLog, FixedClock, ScriptedModel, call
from tests.replay.support import ROOT, fpf

FOLDER = ROOT / "examples" / "release"
CONFIG = {"configurable": {"thread_id": "1"}}


def load(name):
    return SimpleNamespace(**runpy.run_path(str(FOLDER / name)))


@pytest.fixture
def run(monkeypatch, capsys):
    def as_a_script(name, *options):
        monkeypatch.setattr(sys, "argv", [name, *options])
        runpy.run_path(str(FOLDER / name), run_name="__main__")
        return capsys.readouterr().out

    return as_a_script


@pytest.mark.parametrize("name", ["map.yaml", "rollout.yaml"])
def test_the_maps_check_clean(name):
    assert "no findings" in fpf("check", FOLDER / name).stdout


def test_the_scenario_passes_and_exercises_every_rule():
    result = fpf("test", FOLDER / "map.yaml", FOLDER / "scenario.yaml")
    assert result.exit_code == 0, result.output
    assert "8 of 8 moves and 1 of 1 checks" in result.stdout


@pytest.mark.parametrize("name", ["agent.py", "rollout.py"])
def test_each_graph_prints_what_the_readme_shows(run, name):
    readme = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert f"$ python examples/release/{name}\n{run(name)}```" in readme


def test_a_healthy_version_reaches_everyone(run):
    assert run("rollout.py", "--errors", "0.001").endswith("traffic is now 100%\n")


def test_the_third_canary_of_a_day_waits_for_a_checker():
    agent, log = load("agent.py"), DecisionLog()
    start = call("start_canary", version="1")
    script = [call("run_tests", version="1"), call("tag_release", version="1")]
    script += [call("take_move", move="operate/ready"), *[start, call("roll_back")] * 2, start, ""]
    graph = agent.build_graph(ScriptedModel(script), clock=FixedClock(), on_decision=log)

    state = graph.invoke({"messages": "Release 1."}, CONFIG, context=agent.MAKER)
    for user in (agent.CHECKER, agent.MAKER):
        state = graph.invoke(pending(state)[0].approve(), CONFIG, context=user)
    log.assert_ran("start_canary", times=2)

    graph.invoke(pending(state)[0].approve(), CONFIG, context=agent.CHECKER)
    log.assert_ran("start_canary", times=3)


def test_a_chooser_cannot_skip_a_stage(capsys):
    rollout, moves = load("rollout.py"), iter(["finish", "roll_back"])
    chooser = RunnableLambda(lambda prompt: rollout.Choice(move=next(moves)))
    graph = rollout.build_graph(chooser, lambda traffic: 0)
    assert graph.invoke({"messages": [], "traffic": 5})["traffic"] == 0
    assert capsys.readouterr().out.startswith("finish: abstain")


@pytest.mark.parametrize(
    ("name", "script", "ending"),
    [
        ("agent.py", [call("run_tests", version="1"), "Tested."], "ran\nTested.\n"),
        ("rollout.py", [call("Choice", move="roll_back")], "traffic is now 0%\n"),
    ],
)
def test_model_names_what_init_chat_model_makes(run, monkeypatch, name, script, ending):
    models = {"provider:name": ScriptedModel(script)}
    monkeypatch.setattr("langchain.chat_models.init_chat_model", models.pop)
    assert run(name, "--model", "provider:name").endswith(ending)
