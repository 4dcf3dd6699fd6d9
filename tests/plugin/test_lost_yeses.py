"""A yes outlasts a lost pause and a failed lookup, and goes to no other call."""

from datetime import timedelta

import pytest

from fpf_langgraph import ApprovalQueue
from fpf_langgraph.testing import call
from tests.plugin.harness import quick_tool
from tests.plugin.test_tiers import LARGE, SMALL, approve, as_, desk, events

LIVE = """
fpf: 2
roles: {finance: {}}
evidence: {balance: {sources: {tool: get_balance, fetch: true}, live: true}}
transitions:
  pay:
    tool: pay
    required_evidence: [balance]
    checks: {covered: args.amount <= balance.left}
    approval:
      - {roles: finance, expires: 1h}
      - {when: args.amount > 50, roles: finance, count: 2}
"""
PAY = call("pay", amount=10)


def lose_the_pause(agent):
    """As if its worker had died before it saved the model's last message."""
    saver = agent.checkpointer
    *lost, last = list(saver.list({"configurable": {"thread_id": "t", "checkpoint_ns": ""}}))[:2]
    for each in lost:
        del saver.storage["t"][""][each.checkpoint["id"]]
    del saver.writes["t", "", last.checkpoint["id"]]


def go_on(agent, *replies):
    agent.model.script[:] = [*replies, "done"]
    return agent.invoke(None)


class TestALostPause:
    def test_the_same_call_takes_up_its_request_with_its_votes(self, agent, ledger):
        desk(agent, ledger=ledger).say(LARGE)
        approve(agent, "ann")
        first = agent.ask
        lose_the_pause(agent)
        go_on(agent, LARGE)
        assert [ask.id for ask in ledger.pending()] == [agent.ask.id] == [first.id]
        agent.invoke(first.approve(), context=as_("bo"))
        assert (agent.ran, agent.answers, ledger.pending()) == ([6000], ["refunded"], [])

    def test_a_yes_in_the_queue_counts_once_the_thread_is_run_on(self, agent):
        desk(agent).say(SMALL)
        lose_the_pause(agent)
        queue = ApprovalQueue(agent.guard.ledger, agent.graph, clock=agent.clock)
        queue.answer(queue.ledger.pending()[0].approve(), by=as_("ann"))
        queue.sweep()
        go_on(agent, SMALL)
        assert (agent.ran, agent.waiting) == ([600], [])

    def test_it_goes_to_only_one_of_two_like_calls(self, agent):
        desk(agent).say(LARGE)
        approve(agent, "ann")
        lose_the_pause(agent)
        go_on(agent, [LARGE, LARGE])
        assert (len(agent.ask.actions), len(agent.ask.votes)) == (2, 1)

    def test_another_move_ends_it(self, agent):
        desk(agent).say(LARGE)
        approve(agent, "ann")
        lose_the_pause(agent)
        go_on(agent, call("refund", id="c", amount=7000))
        assert [ask.id for ask in agent.guard.ledger.pending()] == [agent.ask.id]
        assert (agent.ask.votes, len(events(agent, "withdrawn"))) == ([], 1)

    def test_a_message_from_the_user_ends_it(self, agent):
        desk(agent).say(LARGE)
        approve(agent, "ann")
        lose_the_pause(agent)
        agent.say(LARGE)
        assert (agent.ask.votes, len(agent.guard.ledger.pending())) == ([], 1)


class TestAFailedLookup:
    @pytest.fixture
    def bank(self, agent):
        agent.balances = []

        @quick_tool
        def get_balance():
            """Read the balance."""
            left = agent.balances.pop(0) if agent.balances else 100
            if callable(left):
                left()
            if not isinstance(left, int):
                raise ConnectionError("the bank is down")
            return {"left": left}

        @quick_tool
        def pay(amount: int):
            """Pay."""
            agent.ran.append(amount)
            return "paid"

        people = {"actor": "clerk", "approver": lambda runtime: runtime.context}
        agent.tools = [get_balance, pay]
        return agent.build(LIVE, agent.tools, **people)

    def test_the_same_call_runs_on_its_yes_and_only_once(self, bank):
        bank.say(PAY, PAY, PAY, PAY)
        bank.balances = [None, None]
        approve(bank, "ann")
        assert ["the bank is down" in text for text in bank.answers] == [True, True, False]
        assert (bank.ran, bank.ask.votes) == ([10], [])

    def test_one_vote_of_two_is_kept(self, bank):
        bank.say(*[call("pay", amount=60)] * 2)
        bank.balances = [None]
        approve(bank, "ann")
        assert (bank.ran, len(bank.ask.votes)) == ([], 1)
        approve(bank, "bo")
        assert bank.ran == [60]

    def test_another_call_is_asked_about(self, bank):
        bank.say(PAY, call("pay", amount=11))
        bank.balances = [None]
        approve(bank, "ann")
        assert (bank.ran, bank.ask.votes) == ([], [])

    @pytest.mark.parametrize("balances", [[5], [None, 5]])
    def test_a_check_that_fails_ends_the_yes(self, bank, balances):
        bank.say(*[PAY] * (len(balances) + 1))
        bank.balances = list(balances)
        approve(bank, "ann")
        assert (bank.ran, bank.ask.votes) == ([], [])

    def test_a_message_from_the_user_ends_the_yes(self, bank):
        bank.say(PAY)
        bank.balances = [None]
        approve(bank, "ann")
        bank.say(PAY)
        assert (bank.ran, bank.ask.votes) == ([], [])

    @pytest.mark.parametrize("needs_a_yes", [True, False])
    def test_a_call_that_a_rival_has_made_is_not_made_again(self, bank, needs_a_yes):
        """One branch of the thread has the call's refusal, and another its result."""
        if needs_a_yes:
            bank.say(PAY)
        else:
            bank.build(LIVE.partition("    approval")[0], bank.tools)
        bank.balances = [None]
        approve(bank, "ann") if needs_a_yes else bank.say(PAY)
        refused, *earlier = bank.graph.get_state_history(bank.config)
        bank.model.script[:] = ["done"]
        bank.invoke(None, next(each.config for each in earlier if "tools" in each.next))
        assert bank.ran == [10]
        bank.config = refused.config
        bank.say(PAY)
        if needs_a_yes:
            assert "has run already" in bank.guard.ledger.pending()[0].description
        assert bank.ran == [10]

    def test_its_deadline_holds(self, bank):
        bank.say(PAY, PAY, PAY)
        bank.balances = [None, lambda: bank.clock.advance(timedelta(hours=2))]
        approve(bank, "ann")
        assert bank.ran == []
