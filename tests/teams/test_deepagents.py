"""Against the real deepagents package. The models are scripted."""

import warnings

import deepagents
import pytest
from deepagents import FilesystemMiddleware, GeneralPurposeSubagentProfile, HarnessProfile
from deepagents.backends import StateBackend
from deepagents.profiles.harness import harness_profiles
from langchain.agents import create_agent
from langchain_core.runnables import RunnableLambda

from fpf_langgraph import GuardMiddleware, GuardWarning
from fpf_langgraph.deepagents import create_guarded_deep_agent
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import DELETE, PREVIEW, TABLES, map_of, table_tools

pytestmark = pytest.mark.filterwarnings("error::fpf_langgraph.GuardWarning")

RULES = TABLES.replace("[list_tables]", "[list_tables, task, ls, glob, grep, execute, '*_file']")
# deepagents has a `delete` of its own, for files. The agent's tool of that name replaces it.


def task(subagent="general-purpose", job="Empty the logs."):
    return call("task", description=job, subagent_type=subagent)


@pytest.fixture
def deep(middleware):
    def build(rules=RULES, options=None, **kwargs):
        agent = middleware
        agent.guard = GuardMiddleware(map_of(rules), on_decision=agent.log, **(options or {}))
        subagents = kwargs.pop("subagents", None)
        agent.graph = create_guarded_deep_agent(
            agent.guard,
            model=agent.model,
            tools=table_tools(agent.ran),
            subagents=subagents(agent.guard) if callable(subagents) else subagents,
            checkpointer=agent.checkpointer,
            **kwargs,
        )
        return agent

    return build


@pytest.mark.filterwarnings("ignore:.*forked subagents")
@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("general-purpose", None),
        ("general-purpose", {"system_prompt": "Your own."}),
        ("clerk", {}),
        ("clerk", {"mode": "fork"}),
    ],
)
def test_every_subagent_asks(deep, name, spec):
    agent = deep(subagents=None if spec is None else [{"name": name, "description": "d", **spec}])
    agent.say(task(name), PREVIEW, DELETE, "Emptied.")
    assert agent.runs_of("delete") == []
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("delete") == [("logs", 10)]
    assert agent.answers == ["Emptied."]
    assert {d["agent"] for d in agent.log if d["tool"] == "delete"} == {name}


def test_the_parent_is_guarded(deep):
    agent = deep()
    agent.say(DELETE)
    assert agent.answers[0].startswith("Refused (collect_evidence)")


def test_the_callers_specs_are_left_alone(deep):
    specs, own = [{"name": "clerk", "description": "d", "middleware": []}], []
    deep(subagents=specs, middleware=own)
    assert (specs, own) == ([{"name": "clerk", "description": "d", "middleware": []}], [])


def test_a_precompiled_subagent_with_the_guard_is_covered(deep, middleware):
    def subagents(guard):
        built = create_agent(middleware.model, table_tools(middleware.ran), middleware=[guard])
        return [{"name": "clerk", "description": "d", "runnable": built}]

    agent = deep(subagents=subagents)
    agent.say(task("clerk"), PREVIEW, DELETE, "Emptied.")
    assert agent.ask.actions[0]["name"] == "delete"


def test_a_precompiled_subagent_with_no_guard_warns_at_once_and_only_once(deep):
    built = create_agent(ScriptedModel(), table_tools([]), name="clerk")
    with pytest.warns(GuardWarning, match="subagent 'clerk' .* can run load, archive, delete"):
        agent = deep(subagents=[{"name": "clerk", "description": "d", "runnable": built}])
    agent.say(PREVIEW)


@pytest.mark.parametrize("spec", [{"graph_id": "far"}, {"runnable": RunnableLambda(lambda s: s)}])
def test_a_subagent_that_cannot_be_seen_warns(deep, spec):
    with pytest.warns(GuardWarning, match="'far' is no graph of this process"):
        deep(subagents=[{"name": "far", "description": "d", **spec}])


def test_a_second_guard_cannot_be_set_up(deep):
    other = GuardMiddleware(map_of(RULES))
    with pytest.raises(ValueError, match="subagent 'clerk' already has another guard"):
        deep(subagents=[{"name": "clerk", "description": "d", "middleware": [other]}])
    with pytest.raises(ValueError, match="the agent already has another guard"):
        deep(middleware=[other])
    with pytest.raises(TypeError, match="is a GuardMiddleware, not a str"):
        create_guarded_deep_agent("map.yaml", model=ScriptedModel())


def test_plain_create_deep_agent_warns_of_its_own_subagent(middleware):
    agent = middleware
    guards = [GuardMiddleware(map_of(RULES))]
    agent.graph = deepagents.create_deep_agent(agent.model, table_tools([]), middleware=guards)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        agent.say(PREVIEW, PREVIEW)
    (warning,) = [str(each.message) for each in seen if each.category is GuardWarning]
    assert "'task' leads to the agent 'general-purpose'" in warning
    assert "create_guarded_deep_agent" in warning


def what_the_subagent_is_given(create, **kwargs):
    offered = []

    def subagent(messages):
        offered.extend(model.offered)
        return "Done."

    model = ScriptedModel([task(), subagent, "Done."])
    create(model=model, **kwargs).invoke({"messages": ["Go."]})
    return [message.text for message in model.requests[1]], offered


def guarded(**kwargs):
    guard = GuardMiddleware(map_of("fpf: 1\nfree_tools: ['*']"), mode="shadow")
    return create_guarded_deep_agent(guard, **kwargs)


@pytest.fixture
def profile(monkeypatch):
    def register(**subagent):
        own = GeneralPurposeSubagentProfile(**subagent)
        harness = HarnessProfile(general_purpose_subagent=own, system_prompt_suffix="Be brief.")
        monkeypatch.setitem(harness_profiles._HARNESS_PROFILES, "scriptedmodel", harness)

    return register


def test_general_purpose_is_otherwise_as_deepagents_makes_it(profile):
    profile(system_prompt="You are the helper.")
    files = FilesystemMiddleware(backend=StateBackend(), system_prompt="Mind the files.")
    given = {"tools": table_tools([]), "skills": ["/skills/"], "middleware": [files]}
    prompt, offered = what_the_subagent_is_given(guarded, **given)
    assert (prompt, offered) == what_the_subagent_is_given(deepagents.create_deep_agent, **given)
    assert all(part in prompt[0] for part in ("the helper", "Be brief", "Mind the", "/skills/"))


def test_a_profile_can_still_turn_general_purpose_off(profile):
    profile(enabled=False)
    model = ScriptedModel(["Done."])
    guarded(model=model).invoke({"messages": ["Go."]})
    assert "task" not in model.offered


def test_the_ledgers_answer_replaces_the_placeholder_for_a_result_that_was_never_saved(deep):
    agent = deep()
    agent.say(call("load", table="logs"))
    unanswered = next(s for s in agent.graph.get_state_history(agent.config) if "tools" in s.next)
    agent.model.script[:] = ["It is loaded."]
    agent.invoke({"messages": ["Well?"]}, unanswered.config)
    assert "did not complete" in agent.answers[0]
    assert [m.text for m in agent.model.requests[-1] if m.type == "tool"] == ["loaded"]
