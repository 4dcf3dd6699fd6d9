import json

from fpf_langgraph import AuditLog
from fpf_langgraph.testing import call
from tests.plugin.harness import DELETE, PREVIEW, TABLES

LOAD = call("load", table="logs")


def test_it_reports_everything_and_blocks_nothing(agent):
    text = TABLES.replace("[list_tables]", "[]") + "  close: {}"
    agent.build(text, mode="shadow", hide_tools=True)
    agent.say(*[DELETE] * 6, call("list_tables"), PREVIEW, DELETE)
    agent.log.assert_outcomes(*["collect_evidence"] * 6, "abstain", "continue", "escalate")
    assert {decision["status"] for decision in agent.log} == {"ran"}
    assert len(agent.ran) == 9
    assert agent.model.offered == ["list_tables", "preview", "load", "archive", "delete"]
    assert agent.model.requests[-1] == agent.values["messages"][:-1]


def test_state_follows_what_really_ran(agent):
    text = TABLES.replace("{tool: load}", "{tool: load, checks: {never: 'false'}}")
    agent.build(text, mode="shadow").say(PREVIEW, LOAD, DELETE)
    agent.log.assert_outcomes("continue", "abstain", "collect_evidence")


def test_bad_arguments_and_a_failing_host_are_left_to_the_tool(agent):
    agent.build(mode="shadow", roles=lambda runtime: 1 / 0).say(call("load"), LOAD)
    assert agent.answers[0].startswith("Error invoking tool")
    assert agent.answers[1] == "loaded"
    agent.log.assert_outcomes("abstain", "abstain")


def test_a_thread_carries_on_into_enforcement(agent):
    agent.build(mode="shadow").say(PREVIEW)
    agent.build().say(DELETE)
    assert len(agent.waiting) == 1


def test_the_audit_log_has_a_line_for_each_decision(agent, tmp_path):
    path = tmp_path / "audit.jsonl"
    agent.build(on_decision=AuditLog(path)).say(PREVIEW, DELETE)
    agent.invoke(None)
    agent.invoke(agent.ask.reject())
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [line["status"] for line in lines] == ["ran", "asked", "rejected"]
    assert lines[1]["request_id"] == lines[2]["request_id"]
    assert lines[2]["evidence"][0] | {"stale_at": None} == {
        "id": "seen",
        "key": "logs",
        "freshness": "current",
        "age_steps": 0,
        "steps_left": 4,
        "stale_at": None,
    }
