"""What pruning and erasing mean for a thread that goes on."""

from datetime import timedelta

import pytest
from langchain_core.tools import tool
from langgraph.func import entrypoint
from pydantic import SecretStr

from fpf_langgraph import LedgerError, pending
from fpf_langgraph._ledger import open_ledger
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent

MAP = """
fpf: 2
evidence:
  account: {sources: [{tool: look_up, key: args.name}]}
  flagged: {sources: [{tool: screen}]}
rules:
  frozen: {kind: block, moves: [mail], condition: {evidence_fresh: flagged}}
budgets:
  twice: {moves: pay, max: 2, over: deny}
transitions:
  pay: {tool: pay, required_evidence: {account: args.name}}
  mail: {tool: mail}
  close: {tool: close, required_evidence: {account: args.name}, requires_human_authorization: true}
"""
NOW = timedelta(0)
LOOK_UP, PAY = call("look_up", name="ada"), call("pay", name="ada", note="argument-secret")


def guarded(ledger):
    agent = Agent("middleware", is_async=False)

    def named(tool_name):
        def run(name: str = "", note: str = ""):
            agent.ran.append(tool_name)
            return {"iban": "result-secret"}

        return tool(tool_name, description="A tool.")(run)

    tools = [named(name) for name in ("look_up", "screen", "pay", "mail", "close")]
    return agent.build(MAP, tools, ledger=ledger)


def told(agent, *calls):
    return agent.say(*calls)["messages"][-2].text


def test_pruned_evidence_is_looked_up_again_and_spending_still_counts(ledger):
    agent = guarded(ledger)
    agent.say(LOOK_UP, PAY)
    assert ledger.prune(NOW, trail=True) == 1
    assert "call look_up" in told(agent, PAY)
    agent.say(LOOK_UP, PAY)
    assert "twice" in told(agent, PAY)
    assert agent.ran == ["look_up", "pay"] * 2


def test_a_rule_that_pruned_evidence_set_off_stays_on(ledger):
    agent = guarded(ledger)
    agent.say(call("mail"), call("screen"))
    ledger.prune(NOW)
    assert "Refused" in told(agent, call("mail"))
    assert agent.ran == ["mail", "screen"]


def test_a_request_outlives_pruning(ledger):
    agent = guarded(ledger)
    [request] = pending(agent.say(LOOK_UP, call("close", name="ada")))
    ledger.prune(NOW, trail=True)
    agent.invoke(request.approve())
    assert agent.ran == ["look_up", "close"]
    assert "asked" in [event["event"] for event in ledger.trail()]


def test_a_replay_does_not_repeat_a_pruned_call(ledger):
    agent = guarded(ledger)
    agent.say(call("mail"))
    ledger.prune(NOW)
    [before] = [s for s in agent.graph.get_state_history(agent.config) if s.next == ("tools",)]
    agent.model.script[:] = ["done"]
    agent.invoke(None, before.config)
    assert agent.ran == ["mail"]


def test_no_argument_or_result_is_left_once_pruned(tmp_path):
    ledger = open_ledger(f"sqlite:///{tmp_path}/ledger.db")
    guarded(ledger).say(LOOK_UP, PAY)
    ledger.prune(NOW, trail=True)
    ledger.close()
    assert b"-secret" not in (tmp_path / "ledger.db").read_bytes()


def test_a_forgotten_thread_makes_no_move_until_its_checkpoints_are_deleted_too(url):
    agent = guarded(url)
    agent.say(LOOK_UP, PAY, PAY)
    agent.guard.ledger.forget_thread("t")
    with pytest.raises(LedgerError, match="ahead of its ledger"):
        agent.say(LOOK_UP, PAY)
    agent.checkpointer.delete_thread("t")
    agent.say(LOOK_UP, PAY)
    assert agent.ran.count("pay") == 3


def test_nor_does_one_that_is_forgotten_in_its_first_turn(url):
    def pay():
        """Pay."""
        agent.ran.append("pay")
        raise TimeoutError

    agent = Agent("node", is_async=False).build(
        "fpf: 2\ntransitions: {pay: {tool: pay}}", [pay], ledger=url
    )
    with pytest.raises(TimeoutError):
        agent.say(call("pay"))
    agent.guard.ledger.forget_thread("t")
    with pytest.raises(LedgerError, match="ahead of its ledger"):
        agent.invoke(None)
    assert (agent.ran, agent.guard.ledger.unknown()) == (["pay"], [])


WAITS = """
fpf: 2
sensitive: {note: last4}
transitions:
  pay: {tool: pay, approval: [{expires: 1h}]}
  mail: {tool: mail}
  close: {tool: close, requires_human_authorization: true}
  leave: {tool: leave, confirm: '"Leave?"', requires_human_authorization: true}
"""


def waiting(ledger, work=lambda name: "done"):
    agent = Agent("middleware", is_async=False)

    def named(name):
        def run(note: str = ""):
            agent.ran.append(name)
            return work(name)

        return tool(name, description="A tool.")(run)

    agent.tools = {name: named(name) for name in ("pay", "mail", "close", "leave")}
    return agent.build(WAITS, [*agent.tools.values()], ledger=ledger)


def test_pruning_keeps_a_confirmed_call_that_waits_for_its_approval(ledger):
    agent = waiting(ledger)
    agent.say(call("leave"))
    agent.invoke({"messages": ["Yes"]})
    ledger.prune(NOW)
    agent.invoke(agent.ask.approve())
    assert (agent.ran, agent.answers[-1]) == (["leave"], "done")


def test_pruning_does_not_reopen_a_call_that_has_expired_beside_one_that_waits(ledger):
    agent = waiting(ledger)
    agent.say(call("mail"), [call("pay"), call("close")])
    agent.clock.advance(timedelta(hours=2))
    agent.invoke(None)
    assert ledger.prune(NOW) == 1  # the earlier turn's
    agent.invoke(None)
    agent.invoke(agent.ask.approve())
    assert (agent.ran, ledger.prune(NOW)) == (["mail", "close"], 2)


def test_pruning_keeps_the_results_that_paused_code_will_read_again(ledger):
    agent = waiting(ledger, lambda name: f"{name} 7")
    mail, close = (agent.guard.wrap(agent.tools[name]) for name in ("mail", "close"))

    @entrypoint(checkpointer=agent.checkpointer)
    def flow(_):
        return [mail.invoke({}), close.invoke({})]

    (ask,) = pending(flow.invoke("go", agent.config))
    ledger.prune(NOW)
    assert flow.invoke(ask.approve(), agent.config) == ["mail 7", "close 7"]
    assert agent.ran == ["mail", "close"]


def test_a_sensitive_value_that_a_settled_result_repeats_is_not_kept(ledger):
    def times_out(name):
        raise TimeoutError

    agent, card = waiting(ledger, times_out), "4111111111114242"
    with pytest.raises(TimeoutError):
        agent.say(call("mail", note=card))
    (entry,) = ledger.unknown()
    ledger.settle(entry.key, {"message": f"sent {card}"})
    agent.invoke(None)
    assert "sent" in agent.answers[-1]
    assert card not in str([*ledger.trail(), ledger._queue.records([entry.key])])


def test_nor_is_one_that_is_a_secret_by_its_type(ledger):
    def reset(password: SecretStr):
        """Reset."""
        raise TimeoutError

    agent = Agent("middleware", is_async=False)
    agent.build("fpf: 2\ntransitions: {reset: {tool: reset}}", [reset], ledger=ledger)
    with pytest.raises(TimeoutError):
        agent.say(call("reset", password="hunter2-hunter2"))
    (entry,) = ledger.unknown()
    ledger.settle(entry.key, {"password": "hunter2-hunter2"})
    assert "hunter2" not in str([*ledger.trail(), ledger._queue.records([entry.key])])
