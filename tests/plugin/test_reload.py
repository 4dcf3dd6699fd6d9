"""A guard takes a new map between turns, and keeps the old one if the new one is bad."""

import pytest
from langchain_core.tools import tool

from fpf_core import Budget, MapError, SemanticMap
from fpf_langgraph import GuardMiddleware, GuardNode
from fpf_langgraph._runtime.io import SYNC, run_sync
from fpf_langgraph.testing import call
from tests.plugin.harness import DELETE, PREVIEW, TABLES, map_of

LOAD = call("load", table="logs")
NO_LOADING = TABLES.replace("{tool: load}", "{tool: load, checks: {never: 'false'}}")
LIMITED = "fpf: 2\nconstants: {most: 5}\ntransitions: {go: {checks: {few: %s > most}}}"


def test_the_next_turn_has_the_new_map_and_the_thread_keeps_its_evidence(agent):
    agent.build().say(PREVIEW)
    ledger = agent.guard.ledger
    agent.guard.reload(map_of(NO_LOADING))
    agent.say(call("archive", table="logs"), LOAD)
    assert agent.ran == [("preview", "logs"), ("archive", "logs")]
    assert agent.guard.ledger is ledger


def test_a_change_to_another_move_keeps_an_approval(agent):
    agent.build().say(PREVIEW, DELETE)
    agent.guard.reload(map_of(NO_LOADING))
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("delete") == [("logs", 10)]


def test_a_change_to_its_own_move_voids_an_approval(agent):
    agent.build().say(PREVIEW, DELETE)
    agent.guard.reload(map_of(TABLES.replace("<= seen.rows", "< seen.rows")))
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("delete") == []
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("delete") == [("logs", 10)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (NO_LOADING.replace("[list_tables]", "[]"), "'list_tables' is not in the map"),
        (NO_LOADING + "  wipe: {tool: wipe}", "the agent lacks this tool"),
    ],
)
def test_a_map_that_does_not_fit_the_tools_is_not_taken(agent, text, fault):
    agent.build().say(PREVIEW)
    with pytest.raises(MapError, match=fault):
        agent.guard.reload(map_of(text))
    agent.say(LOAD)
    assert agent.runs_of("load") == [("logs",)]


def test_a_turn_under_way_keeps_its_map(agent):
    text = "fpf: 1\ntransitions: {go: {tool: go, checks: {open: '%s'}}}"

    @tool
    def go(n: int):
        """Go, and close the way."""
        agent.ran.append(n)
        agent.guard.reload(map_of(text % "false"))

    agent.config["max_concurrency"] = 1
    agent.build(text % "true", [go]).say([call("go", n=1), call("go", n=2)], call("go", n=3))
    assert sorted(agent.ran) == [1, 2]


@pytest.mark.parametrize("before", ["", "  rest: {}"])
def test_the_model_is_offered_the_new_maps_moves(agent, before):
    agent.build(TABLES + before).say(PREVIEW)
    agent.guard.reload(map_of(TABLES + "  finish: {}"))
    agent.say(call("take_move", move="finish"))
    assert agent.answers[-1].startswith("Done: finish.")
    assert agent.model.offered.count("take_move") == 1
    (offered,) = run_sync(agent.guard._guard.offered(SYNC, agent.values, []))
    assert "finish" in str(offered.args)
    assert "rest" not in str(offered.args)


def is_open(guard):
    engine = guard._guard.policy.engine
    return engine.attempt_transition(engine.build_active_state(), "go").legal


@pytest.mark.parametrize("kind", [GuardNode, GuardMiddleware])
def test_files_are_read_again_from_wherever_they_were_loaded(kind, tmp_path, monkeypatch):
    (tmp_path / "map.yaml").write_text("fpf: 2\ninclude: company.yaml")
    included = tmp_path / "company.yaml"
    included.write_text(LIMITED % 1)
    monkeypatch.chdir(tmp_path)
    guard = kind("map.yaml")
    monkeypatch.chdir(tmp_path.parent)
    included.write_text(LIMITED % 6)
    assert not is_open(guard)
    guard.reload()
    assert is_open(guard)
    for broken in ("", LIMITED % "nothing"):
        included.write_text(broken)
        with pytest.raises(MapError, match=r"company\.yaml"):
            guard.reload()
        assert is_open(guard)


def test_a_tenants_constants_are_kept(tmp_path):
    path = tmp_path / "map.yaml"
    path.write_text(LIMITED % 9)
    guard = GuardNode(SemanticMap.load(path, constants={"most": 8}))
    path.write_text(LIMITED % 6)
    guard.reload()
    assert not is_open(guard)


def test_rules_added_in_python_are_never_lost(tmp_path):
    path = tmp_path / "map.yaml"
    path.write_text(LIMITED % 9)
    rules = SemanticMap.load(path)
    guard = GuardNode(rules)
    rules.register_budget(Budget("none", moves="go", max=0, over="deny"))
    with pytest.raises(ValueError, match="would lose rules"):
        guard.reload()
    assert is_open(guard)
    guard.reload(rules)
    assert not is_open(guard)


def test_a_no_stands_though_a_new_map_frees_the_tool(agent):
    agent.build().say(PREVIEW, DELETE)
    agent.guard.reload(map_of("{fpf: 2, free_tools: ['*'], transitions: {other: {}}}"))
    agent.invoke(agent.ask.reject("Keep them."))
    assert agent.runs_of("delete") == [] and "Keep them." in agent.answers[-1]
