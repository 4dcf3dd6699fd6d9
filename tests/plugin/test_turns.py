import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.types import Command

from fpf_core import MapError, OutcomeKind
from fpf_langgraph import GuardWarning
from fpf_langgraph.testing import call
from tests.plugin.harness import DELETE, PREVIEW, TABLES, table_tools

ARCHIVE = call("archive", table="logs")
LOAD = call("load", table="logs")
LIST = call("list_tables")


def test_a_refusal_names_the_call_that_mends_it(agent):
    agent.build().say(ARCHIVE, PREVIEW, ARCHIVE)
    assert agent.answers == [
        'Refused (collect_evidence): missing seen for "logs": call preview',
        '{"rows": 100}',
        "archived",
    ]
    assert agent.runs_of("archive") == [("logs",)]


def test_a_destructive_call_waits_for_a_yes(agent):
    agent.build().say(PREVIEW, DELETE)
    assert agent.runs_of("delete") == []
    agent.invoke(agent.ask.approve())
    assert agent.runs_of("delete") == [("logs", 10)]
    assert agent.waiting == []
    agent.log.assert_outcomes("continue", "escalate", "continue")


def test_a_no_reaches_the_model_with_the_alternatives(agent):
    agent.build().say(PREVIEW, DELETE, ARCHIVE)
    agent.invoke(agent.ask.reject("keep them"))
    assert agent.answers[1:] == [
        'Not run: a person said no: "keep them". Safe alternatives: archive.',
        "archived",
    ]
    assert agent.runs_of("delete") == []


def test_the_request_is_in_langchains_format(agent):
    agent.build().say(PREVIEW, call("delete", table="logs"))
    request = agent.ask.request
    assert request["action_requests"] == [
        {
            "name": "delete",
            "args": {"table": "logs", "limit": 50},
            "description": "Delete rows for good\n"
            'Will run: delete {"table":"logs","limit":50}\n'
            "Why you are asked: needs a person's yes\n"
            'Evidence: seen for "logs": {"rows":100}\n'
            "Answer before: 2030-01-01T12:15:00+00:00\n"
            "Safe alternatives: archive",
        }
    ]
    assert request["review_configs"] == [
        {"action_name": "delete", "allowed_decisions": ["approve", "edit", "reject"]}
    ]
    assert json.loads(json.dumps(request)) == request


@pytest.mark.parametrize(("idle", "runs"), [(3, 1), (4, 0)])
def test_a_result_is_usable_for_the_next_ttl_turns(agent, idle, runs):
    agent.build().say(PREVIEW, *[LIST] * idle, ARCHIVE)
    assert len(agent.runs_of("archive")) == runs


def test_the_checkpoint_holds_only_a_pointer_of_plain_json(agent):
    agent.build().say(PREVIEW)
    stored = agent.values["fpf"]
    assert json.loads(json.dumps(stored)) == stored
    assert (stored["format"], "rows" in str(stored)) == (3, False)


def test_expired_records_leave_the_state(agent):
    agent.build().say(PREVIEW)
    assert "seen" in agent.memory["evidence"]
    agent.say(*[LIST] * 8)
    assert "evidence" not in agent.memory


def test_independent_calls_share_a_turn_and_all_their_results_are_kept(agent):
    tables = ["a", "b", "c"]
    agent.build().say(
        [call("preview", table=table) for table in tables],
        [call("archive", table=table) for table in tables],
    )
    assert sorted(agent.runs_of("archive")) == [(table,) for table in tables]
    assert agent.memory["step"] == 2


def test_calls_are_judged_against_the_start_of_the_turn(agent):
    agent.build().say([PREVIEW, ARCHIVE])
    assert agent.runs_of("archive") == []


@pytest.mark.parametrize("calls", [[LOAD, ARCHIVE], [ARCHIVE, LOAD]])
def test_the_later_of_two_conflicting_calls_is_refused(agent, calls):
    agent.build().say(PREVIEW, calls)
    assert agent.ran[1:] == [(calls[0]["name"], "logs")]
    assert agent.answers[-1].startswith("Refused (revise_plan): conflicts with")


def test_a_repeated_id_runs_once_and_is_answered_twice(agent):
    agent.build().say([LIST | {"id": "x"}, LIST | {"id": "x"}])
    assert agent.ran == [("list_tables",)]
    assert "same id" in agent.answers[1]


def test_every_sibling_is_charged(agent):
    agent.build(TABLES + "budgets: {loads: {moves: [load], max: 3, over: deny}}")
    agent.say(LOAD, [LOAD, LOAD, LOAD], LOAD)
    assert len(agent.runs_of("load")) == 3
    assert "0 of 3 left" in agent.answers[-1]


def test_more_paused_calls_than_worker_threads(agent):
    agent.build().say(PREVIEW, [call("delete", table="logs", limit=n) for n in range(40)])
    agent.config["max_concurrency"] = 2
    answers = {key: value for ask in agent.waiting for key, value in ask.approve().resume.items()}
    agent.invoke(Command(resume=answers))
    assert sorted(agent.runs_of("delete")) == [("logs", n) for n in range(40)]


def test_a_stuck_agent_is_nudged_and_then_stopped(agent):
    agent.build().say(*[ARCHIVE] * 9)
    agent.log.assert_outcomes(*["collect_evidence"] * 2, *["revise_plan"] * 3)
    assert "call preview" in agent.answers[-1]
    assert len(agent.model.requests) == 5


def test_a_legal_call_or_a_person_resets_the_count(agent):
    agent.build().say(*[ARCHIVE] * 4, LIST, *[ARCHIVE] * 5)
    agent.say(ARCHIVE)
    outcomes = [decision["outcome"] for decision in agent.log]
    assert outcomes[4:7] == ["continue", "collect_evidence", "collect_evidence"]
    assert outcomes[-2:] == ["revise_plan", "collect_evidence"]


def test_a_tool_that_the_map_lacks_is_an_error_before_anything_runs(agent):
    with pytest.raises(MapError, match="'list_tables' is not in the map"):
        agent.build(TABLES.replace("[list_tables]", "[]")).say(PREVIEW)
    assert agent.ran == []


def test_a_mapped_tool_that_the_agent_lacks_is_an_error(agent):
    with pytest.raises(MapError, match=r"map.yaml:\d+: transitions.delete.tool: the agent lacks"):
        agent.build(tools=table_tools(agent.ran)[:-1]).say(PREVIEW)
    assert agent.ran == []


def test_unmapped_tools_can_be_refused_instead(agent):
    agent.build(TABLES.replace("[list_tables]", "[]"), unmapped_tools="refuse")
    agent.say(LIST, call("invented"), PREVIEW)
    assert agent.ran == [("preview", "logs")]
    assert agent.answers[0] == 'Refused (abstain): the tool "list_tables" is not allowed by the map'


def test_hidden_tools_are_not_offered_and_are_still_refused(agent):
    agent.build(hide_tools=True).say(ARCHIVE)
    assert agent.model.offered == ["list_tables", "preview", "load"]
    assert agent.ran == []
    agent.say(PREVIEW)
    assert agent.model.offered[-2:] == ["archive", "delete"]


def test_decisions_go_to_the_custom_stream(agent):
    agent.build().model.script[:] = [ARCHIVE, PREVIEW, "done"]
    events = agent.stream({"messages": [HumanMessage("go")]}, stream_mode="custom")
    assert [(e["move"], e["outcome"], e["status"]) for e in events] == [
        ("archive", "collect_evidence", "refused"),
        (None, "continue", "ran"),
    ]
    assert events[0]["blockers"][0]["rule"] == "seen"
    assert events[0]["map"] == agent.memory["map"]
    assert "slice" not in events[0]
    assert "archive" in agent.log.decisions[0]["slice"]["blocked"]


def test_the_last_turns_outcomes_can_be_read(agent):
    agent.build().say([ARCHIVE, LIST])
    refused, ran = agent.guard.decisions(agent.values)
    assert (refused.kind, refused.missing_evidence) == (OutcomeKind.COLLECT_EVIDENCE, ["seen"])
    assert ran.kind is OutcomeKind.CONTINUE


def test_a_callback_that_raises_loses_no_result(agent, caplog):
    agent.build(on_decision=lambda decision: 1 / 0).say(PREVIEW, ARCHIVE)
    assert agent.answers[-1] == "archived"
    assert "on_decision failed" in caplog.text


def test_malformed_calls_are_answered(agent):
    broken = {"name": "archive", "args": "{nope", "id": "bad", "error": None}
    agent.build().say(AIMessage("", tool_calls=[LIST | {"id": "ok"}], invalid_tool_calls=[broken]))
    answered = [m.tool_call_id for m in agent.model.requests[-1] if m.type == "tool"]
    assert sorted(answered) == ["bad", "ok"]


def test_lost_state_is_warned_of(agent):
    agent.checkpointer = None
    history = agent.build().say(PREVIEW)["messages"]
    agent.model.script[:] = [ARCHIVE, "done"]
    with pytest.warns(GuardWarning, match="checkpointer"):
        agent.invoke({"messages": [*history, HumanMessage("again")]})
    assert agent.runs_of("archive") == []


def test_a_mistyped_keyword_names_the_right_one(agent):
    with pytest.raises(TypeError, match="did you mean 'roles'"):
        agent.build(role=["admin"])
    with pytest.raises(ValueError, match="mode must be"):
        agent.build(mode="shadwo")
