"""All eleven outcomes, each reached through a real graph."""

import pytest
from langchain_core.tools import tool
from langgraph.types import Command

from fpf_core import OutcomeKind
from fpf_langgraph.testing import call
from tests.plugin.harness import APPROVE

RELEASE = """
fpf: 1
start: {context: build, state: coding}
contexts:
  build:
    bridges_to:
      - {target_context_id: operate, entry_states: [watching], translation_loss: No commits here.}
  operate: {}
evidence:
  tests: {context_id: build, sources: [run_tests]}
  ticket: {context_id: build, ask: Which ticket?, ttl_steps: 1}
  canary: {context_id: operate, awaits: canary_finished}
work_plans:
  order: {context_id: build, moves: [tag, merge]}
publications:
  notes: {context_id: operate, sources: [canary], audience: customers}
transitions:
  tag: {context_id: build, from_state: coding, required_evidence: [tests]}
  merge: {context_id: build, to_state: merged, requires_human_authorization: true}
  push:
    context_id: build
    tool: push
    required_evidence: [ticket]
    checks: {real_ticket: ticket.startsWith("T-")}
  announce:
    {context_id: operate, tool: announce, from_state: watching, to_state: done, publishes: notes}
"""
PUSH, ANNOUNCE, RUN_TESTS = call("push"), call("announce"), call("run_tests")


def move(name, **args):
    return call("take_move", move=name, args=args)


@pytest.fixture
def release(agent):
    def named(name):
        return tool(name, description=name)(lambda: agent.ran.append((name,)) or "ok")

    return lambda text=RELEASE, **options: agent.build(
        text, [named(name) for name in ("run_tests", "push", "announce")], **options
    )


def test_a_whole_release_meets_ten_of_them(release):
    agent = release()
    agent.say(
        *[move("tag"), move("merge"), RUN_TESTS, move("nope"), move("tag"), move("merge")],
        *[PUSH, ANNOUNCE, move("operate/watching"), ANNOUNCE],
    )
    agent.invoke(agent.ask.approve())
    agent.invoke(agent.ask.answer("T-1"))
    agent.invoke(agent.ask.answer({"healthy": True}))
    agent.log.assert_outcomes(
        *["collect_evidence", "revise_plan", "continue", "abstain", "continue"],
        *["escalate", "continue", "ask", "continue", "bridge", "continue", "await", "publish"],
    )
    assert agent.answers[-2] == "Done: operate/watching. No commits here."
    assert agent.guard.slice(agent.values) == {"at": "operate/done", "outcome": "idle"}
    assert "The state is now operate/done." in agent.model.requests[-1][-1].text


def test_a_position_that_the_map_has_lost_is_the_hosts_to_mend(release):
    release().say(RUN_TESTS)
    agent = release(RELEASE.replace("coding", "writing"))
    agent.say(move("tag"))
    assert agent.guard.decisions(agent.values)[0].kind is OutcomeKind.CHANGE_FRAME
    state = agent.guard.active_state(agent.values)
    state.change_frame("build", "writing")
    agent.graph.update_state(agent.config, agent.guard.update(agent.values, state))
    agent.say(move("tag"))
    assert agent.answers[-1] == "Done: tag."


def test_an_answer_is_judged_like_any_evidence(release):
    agent = release()
    agent.say(PUSH)
    assert (agent.ask.kind, agent.ask.description) == ("ask", "Which ticket?")
    agent.invoke(Command(resume="whatever"))
    assert agent.ran == []
    assert "real_ticket" in agent.answers[-1]


def test_an_answer_has_age_zero_on_the_next_turn(release):
    agent = release()
    agent.say([RUN_TESTS, PUSH], PUSH, PUSH)
    agent.invoke(agent.ask.answer("T-1"))
    assert len(agent.runs_of("push")) == 2
    assert agent.ask.kind == "ask"


@pytest.mark.parametrize(
    "void",
    ["  ", APPROVE, {"0123456789abcdef0123-typo": "T-1"}, pytest.param("x" * 2**21, id="huge")],
)
def test_some_answers_are_no_evidence(release, void):
    agent = release()
    agent.say(PUSH)
    agent.invoke(Command(resume=void))
    assert agent.ask.problem
    agent.invoke(agent.ask.answer("T-1"))
    assert agent.ran == [("push",)]


def test_an_answer_can_be_held_to_its_request(release):
    agent = release(require_request_id=True)
    agent.say(PUSH)
    (wrapped,) = agent.ask.answer("T-1").resume.values()
    for void in ("T-1", wrapped | {"request_id": "earlier"}, {"mistyped": wrapped}):
        agent.invoke(Command(resume=void))
    assert agent.ran == []
    agent.invoke(Command(resume=wrapped))
    assert agent.ran == [("push",)]


def test_a_question_can_be_declined(release):
    agent = release()
    agent.say(PUSH)
    agent.invoke(agent.ask.reject("no ticket yet"))
    assert (agent.ran, agent.waiting) == ([], [])
    assert "no ticket yet" in agent.answers[-1]


def test_a_question_comes_before_the_approval(release):
    agent = release(
        RELEASE.replace("tool: push", "tool: push\n    requires_human_authorization: true")
    )
    agent.say(PUSH)
    agent.invoke(Command(resume="T-1"))
    assert 'ticket: "T-1"' in agent.ask.description
    agent.invoke(Command(resume=APPROVE))  # it may be a late answer to the first request
    assert (agent.ran, "request_id" in agent.ask.problem) == ([], True)
    agent.invoke(agent.ask.approve())
    assert agent.ran == [("push",)]


@pytest.mark.parametrize("args", [{"move": "push"}, {}, {"move": 3}, {"move": "tag", "args": [1]}])
def test_the_generated_tool_makes_only_moves_that_have_no_tool(release, args):
    agent = release(evidence={"ticket": "T-1", "tests": None})
    agent.say(call("take_move", **args))
    agent.log.assert_outcomes("abstain")
    assert "take_move" in agent.model.offered


def test_an_unlicensed_bridge_at_high_risk_asks(release):
    agent = release(risk_level="HIGH")
    agent.say(move("operate/watching"))
    agent.invoke(agent.ask.approve())
    assert agent.guard.active_state(agent.values).active_context_id == "operate"
