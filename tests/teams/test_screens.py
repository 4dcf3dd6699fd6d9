"""What approval screens send. AG-UI's adapter is the real package.

The other two are web apps, so their payloads are written from their source: the files
`hooks/use-interrupted-actions.tsx` of langchain-ai/agent-chat-ui and langchain-ai/agent-inbox.
"""

import asyncio
import json

import pytest
from ag_ui.core import RunAgentInput, UserMessage
from ag_ui_langgraph import LangGraphAgent
from langgraph.graph import END
from langgraph.types import Command

from fpf_langgraph import ThreadBusyError
from tests.plugin.harness import APPROVE, Agent
from tests.teams.support import SHELVES, WIPE_A, WIPE_B, delegating, shelf_tools

YES, NO = {"type": "approve"}, {"type": "reject", "message": "keep it"}
TYPED = {"shelf": "7", "force": "true"}  # as text boxes give them
QUESTIONS = {
    kind: f"""
    fpf: 2
    free_tools: [count]
    evidence: {{proof: {{{source}}}}}
    transitions: {{wipe: {{tool: wipe, required_evidence: [proof]}}}}
    """
    for kind, source in {"ask": "ask: Which ticket", "await": "awaits: backup_done"}.items()
}


@pytest.fixture
def shop(kind):
    def build(rules=SHELVES, **options):
        agent = Agent(kind, is_async=False)
        return agent.build(rules, shelf_tools(agent.ran), batch_asks=True, **options)

    return build


def post(agent, *replies, resume=None, forwarded=None):
    """One AG-UI request. Gives its events."""
    agent.model.script[:] = [*replies, "done"]
    request = RunAgentInput(
        thread_id="t",
        run_id="r",
        state={},
        messages=[UserMessage(id="u", role="user", content="Tidy up.")],
        tools=[],
        context=[],
        forwarded_props=forwarded or {},
        resume=resume,
    )
    adapter = LangGraphAgent(name="keeper", graph=agent.graph, emit_interrupt_outcome=True)

    async def events():
        return [event async for event in adapter.run(request)]

    return asyncio.run(events())


def resolved(ask, payload):
    return {"interrupt_id": ask.id, "status": "resolved", "payload": payload}


def cancelled(ask):
    return {"interrupt_id": ask.id, "status": "cancelled"}


def test_ag_ui_shows_one_interrupt_for_the_turn(shop):
    agent = shop()
    (shown,) = post(agent, [WIPE_A, WIPE_B])[-1].outcome.interrupts
    actions = shown.metadata["langgraph"]["raw"]["action_requests"]
    assert (shown.id, [a["args"]["shelf"] for a in actions]) == (agent.ask.id, ["a", "b"])


@pytest.mark.parametrize("form", [dict, json.dumps])
@pytest.mark.parametrize("is_legacy", [False, True])
def test_ag_ui_resumes(shop, form, is_legacy):
    agent, answer = shop(), form({"decisions": [YES, NO]})
    post(agent, [WIPE_A, WIPE_B])
    if is_legacy:
        post(agent, forwarded={"command": {"resume": answer}})
    else:
        post(agent, resume=[resolved(agent.ask, answer)])
    assert agent.ran == [("wipe", "a")] and "keep it" in agent.answers[1]


@pytest.mark.parametrize("rules", [SHELVES, *QUESTIONS.values()], ids=["yes", *QUESTIONS])
@pytest.mark.parametrize("others", [[], [{"interrupt_id": "other", "status": "resolved"}]])
def test_a_cancelled_question_is_no_answer(shop, rules, others):
    agent = shop(rules)
    post(agent, WIPE_A)
    post(agent, resume=[cancelled(agent.ask), *others])
    assert agent.ran == [] and "cancelled" in agent.ask.problem
    post(agent, resume=[resolved(agent.ask, APPROVE if rules is SHELVES else "T-1"), *others])
    assert agent.ran == [("wipe", "a")]


@pytest.mark.parametrize("form", [dict, json.dumps])
def test_ag_ui_declines_a_question(shop, form):
    agent = shop(QUESTIONS["ask"])
    post(agent, WIPE_A)
    post(agent, resume=[resolved(agent.ask, form({"decisions": [NO]}))])
    assert (agent.ran, agent.waiting) == ([], []) and "keep it" in agent.answers[0]


def test_ag_ui_drops_the_interrupts_id_so_only_a_request_id_stops_a_stale_yes(shop):
    agent = shop()
    post(agent, WIPE_A)
    yes = resolved(agent.ask, APPROVE | {"request_id": agent.ask.request_id})
    post(agent, WIPE_B, resume=[yes])
    post(agent, resume=[yes])
    assert agent.ran == [("wipe", "a")] and "another request" in agent.ask.problem


def test_ag_ui_answers_parallel_subagents_only_by_a_map_of_ids(middleware):
    agent = delegating(middleware, "batch", SHELVES, lambda job: WIPE_A | {"args": {"shelf": job}})
    post(agent, [{"name": "delegate", "args": {"job": job}} for job in "ab"])
    events = post(agent, resume=[resolved(ask, APPROVE) for ask in agent.waiting])
    assert agent.ran == [] and "multiple pending interrupts" in events[-1].message
    post(agent, forwarded={"command": {"resume": {ask.id: APPROVE for ask in agent.waiting}}})
    assert sorted(agent.ran) == [("wipe", "a"), ("wipe", "b")]


def test_agent_chat_ui_decides_on_each_action(shop):
    agent = shop()
    agent.say([WIPE_A, WIPE_B, WIPE_A | {"args": {"shelf": "c"}}])
    shown = agent.ask.request
    assert [config["action_name"] for config in shown["review_configs"]] == ["wipe"] * 3
    edit = {"type": "edit", "edited_action": {"name": "wipe", "args": TYPED}}
    agent.invoke(Command(resume={"decisions": [YES, NO, edit]}))
    assert sorted(agent.runs_of("wipe")) == [("7",), ("a",)]
    assert {"shelf": "7", "force": True} in [decision["args"] for decision in agent.log]


def test_agent_chat_uis_mark_as_resolved_runs_nothing(shop):
    agent = shop()
    agent.say(WIPE_A)
    agent.invoke(Command(goto=END))
    assert agent.ran == []


@pytest.mark.parametrize(
    ("sent", "wiped", "told"),
    [
        ({"type": "accept", "args": {"action": "wipe", "args": TYPED}}, [("a",)], "wiped a"),
        ({"type": "edit", "args": {"action": "wipe", "args": TYPED}}, [("7",)], "wiped 7"),
        ({"type": "response", "args": "keep it"}, [], "keep it"),
    ],
)
def test_agent_inbox_decides_on_one_action(shop, sent, wiped, told):
    agent = shop()
    agent.say(WIPE_A)
    agent.invoke(Command(resume=[sent]))
    assert agent.runs_of("wipe") == wiped and told in agent.answers[0]


@pytest.mark.parametrize("rules", [SHELVES, QUESTIONS["ask"]], ids=["yes", "ask"])
def test_agent_inboxs_ignore_is_no_answer(shop, rules):
    agent = shop(rules)
    agent.say(WIPE_A)
    agent.invoke(Command(resume=[{"type": "ignore", "args": None}]))
    assert agent.ran == [] and "cancelled" in agent.ask.problem


def test_agent_inboxs_yes_to_the_first_action_does_not_cover_the_rest(shop):
    agent = shop()
    agent.say([WIPE_A, WIPE_B])
    agent.invoke(Command(resume=[{"type": "accept", "args": None}]))
    assert agent.ran == [] and "1 decisions, not 2" in agent.ask.problem


def test_agent_chat_ui_names_its_checkpoint_so_a_second_click_approves_no_later_call(shop):
    agent, yes = shop(), Command(resume=APPROVE)
    agent.say(WIPE_A, WIPE_B, WIPE_A | {"args": {"shelf": "c"}})
    for _ in range(2):
        shown = agent.graph.get_state(agent.config).config
        agent.invoke(yes, shown)
    with pytest.raises(ThreadBusyError):
        agent.invoke(yes, shown)
    assert (agent.runs_of("wipe"), agent.ask.actions[0]["args"]["shelf"]) == ([("a",), ("b",)], "c")
