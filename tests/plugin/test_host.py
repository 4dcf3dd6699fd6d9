import asyncio
from dataclasses import replace

import pytest

from fpf_langgraph import MemoryLedger
from fpf_langgraph.testing import call
from tests.plugin.harness import PREVIEW, TABLES

ARCHIVE = call("archive", table="logs")
LOAD = call("load", table="logs")
GUARDED = (
    TABLES.replace(
        "load: {tool: load}",
        "load: {tool: load, allowed_roles: [operator], required_evidence: [window]}",
    ).replace("evidence:\n", "evidence:\n  window: {ttl_steps: 1}\n", 1)
    + "roles: {operator: {}}"
)
LIMITED = """
fpf: 2
free_tools: ["*"]
constants: {limit: 10, unattended: 100}
transitions:
  delete:
    tool: delete
    checks: {small: args.limit <= limit}
    requires_human_authorization: args.limit > unattended
"""
TENANTS = {"north": {"limit": 500}, "south": {}, "typo": {"limt": 500}}


def delete(limit):
    return call("delete", table="logs", limit=limit)


def test_settings_are_read_every_turn(agent):
    agent.build(
        GUARDED,
        roles=lambda runtime: runtime.context["roles"],
        evidence=lambda runtime: runtime.context["evidence"],
    )
    agent.say(LOAD, LOAD, context={"roles": "operator", "evidence": {"window": True}})
    agent.say(LOAD, context={"roles": ["operator"], "evidence": {}})
    agent.say(LOAD, context={"roles": [], "evidence": {"window": True}})
    agent.log.assert_outcomes("continue", "continue", "collect_evidence", "abstain")


@pytest.mark.parametrize("setting", ["actor", "roles", "risk_level", "evidence"])
def test_a_setting_that_raises_blocks_moves_and_names_itself(agent, setting):
    agent.build(**{setting: lambda runtime: {}["oops"]}).say(PREVIEW, ARCHIVE)
    assert agent.ran == [("preview", "logs")]
    assert f"the host's {setting}= failed" in agent.answers[-1]
    assert "oops" in agent.answers[-1]


def test_bad_settings_fail_when_the_guard_is_made(agent):
    with pytest.raises(ValueError, match="did you mean 'limit'"):
        agent.build(LIMITED, constants={"limt": 1})
    with pytest.raises(ValueError, match="risk level"):
        agent.build(risk_level="severe")


def test_a_host_can_add_a_guard(agent):
    def not_users(facts):
        return facts["args"]["table"] != "users" or "users is off limits"

    agent.build(guards=[not_users]).say(call("load", table="users"), LOAD)
    assert agent.answers == ["Refused (abstain): not_users: users is off limits", "loaded"]


def test_a_snapshot_can_be_read_outside_a_run(agent):
    agent.build(GUARDED, roles=lambda runtime: runtime.context, evidence={"window": 1})
    agent.say(PREVIEW, context=["operator"])
    assert "load" in agent.guard.slice(agent.values)["can_fire"]


def test_a_shared_budget_holds_across_threads(agent):
    budget = "budgets: {loads: {moves: [load], max: 2, window: 1h, scope: shared, over: deny}}"
    agent.build(TABLES + budget)
    for thread in "abcd":
        agent.config = {"configurable": {"thread_id": thread}}
        agent.say(LOAD)
        agent.clock.advance("25m")
    agent.log.assert_outcomes("continue", "continue", "abstain", "continue")
    assert "load" in agent.guard.slice(agent.values)["depends"]


def test_a_budget_lost_in_a_race_is_judged_again(agent, monkeypatch):
    ledger, budget = MemoryLedger(), "budgets: {loads: {moves: [load], max: 1, scope: shared}}"
    agent.build(TABLES + budget, ledger=ledger).say(LOAD)
    read, lies = ledger._read, [True]

    def out_of_date(query):
        reading = read(query)
        is_stale = reading.totals and lies and lies.pop()
        return replace(reading, totals=[0]) if is_stale else reading

    monkeypatch.setattr(ledger, "_read", out_of_date)
    agent.say([call("list_tables"), LOAD])
    assert "0 of 1 left" in agent.ask.description
    assert not lies
    agent.invoke(agent.ask.approve())
    assert (len(agent.runs_of("load")), len(agent.runs_of("list_tables"))) == (2, 1)


def test_each_tenant_has_its_own_constants(agent):
    agent.build(LIMITED, constants=lambda runtime: TENANTS[runtime.context])
    for tenant in TENANTS:
        agent.say(delete(50), context=tenant)
    assert agent.answers[:2] == ["deleted 50", "Refused (abstain): small fails"]
    assert "the host's constants= failed" in agent.answers[2]


def test_constants_may_be_the_same_for_all(agent):
    agent.build(LIMITED.replace("args.limit <= limit", "limit > 10"), constants={"limit": 11})
    agent.say(delete(50))
    assert agent.answers == ["deleted 50"]
    assert "blocked" not in agent.guard.slice(agent.values)


@pytest.mark.filterwarnings("ignore:someone other than the actor")
@pytest.mark.parametrize("actor", [None, lambda runtime: runtime.context])
def test_an_approvers_tenant_does_not_replace_the_actors(agent, actor):
    agent.build(
        LIMITED,
        actor=actor,
        approver=lambda runtime: runtime.context,
        constants=lambda runtime: TENANTS[runtime.context],
    )
    agent.say(delete(200), context="north")
    agent.invoke(agent.ask.approve(), context="south")
    assert agent.answers == ["deleted 200"]


def test_a_limit_that_is_lowered_during_a_pause_holds(agent):
    limits = {"ada": {"limit": 500}}
    agent.build(LIMITED, actor="ada", constants=lambda runtime, actor: limits[actor])
    agent.say(delete(200))
    limits["ada"] = {"limit": 150}
    agent.invoke(agent.ask.approve())
    assert agent.answers == ["Refused (abstain): small fails"]


@pytest.mark.every_way
def test_the_hosts_functions_may_be_async(agent):
    loops = set()

    def later(value):
        async def read(runtime):
            await asyncio.sleep(0)
            loops.add(asyncio.get_running_loop())
            return value

        return read

    said = {"actor": "ada", "roles": [], "constants": {"limit": 500}, "approver": "bo"}
    agent.build(LIMITED, **{name: later(value) for name, value in said.items()})
    agent.say(delete(200))
    if agent.is_async:
        assert len(loops) == 1
    agent.invoke(agent.ask.approve())
    last = agent.log.decisions[-1]
    assert (last["status"], last["actor"], last["approver"]["id"]) == ("ran", "ada", "bo")


@pytest.mark.parametrize(
    "source",
    [
        "valid_if: result.rows <= limit",
        "when: actor != 'ada'",
        "failed_if: result.rows > limit",
        "value: '{\"fits\": result.rows <= limit}'",
    ],
)
def test_no_evidence_is_gained_under_the_defaults_while_the_host_is_down(agent, source):
    text = f"""
    fpf: 2
    constants: {{limit: 100}}
    evidence:
      small:
        sources:
          tool: preview
          {source}
      listed: {{sources: list_tables}}
    transitions: {{delete: {{tool: delete, required_evidence: [small]}}}}
    """
    tenants = {"north": {"limit": 10}}
    agent.build(
        text,
        unmapped_tools="refuse",
        actor="ada",
        constants=lambda runtime: tenants[runtime.context],
    )
    agent.say([call("preview", table="logs"), call("list_tables")], context="unreachable")
    agent.say(delete(50), context="north")
    assert agent.ran == [("list_tables",)]
    assert "the host's constants= failed" in agent.answers[0]


@pytest.mark.filterwarnings("ignore:someone other than the actor")
def test_a_pinned_constant_that_a_new_map_lacks_refuses_the_move(agent):
    host = {"actor": lambda runtime: runtime.context}
    host["constants"] = lambda runtime: TENANTS[runtime.context]
    agent.build(LIMITED, **host).say(delete(200), context="north")
    renamed = LIMITED.replace("<= limit", "<= most").replace("limit:", "most:")
    agent.build(renamed, **host).invoke(agent.ask.approve(), context="south")
    assert not agent.ran and "the host's constants= failed" in agent.answers[0]
