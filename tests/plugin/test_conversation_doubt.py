"""The model is not sent to a call that a move of unknown outcome stands in the way of."""

import pytest
from langchain_core.tools import tool

from fpf_langgraph.testing import call

RULES = """
fpf: 2
start: {state: open}
evidence:
  order: {sources: {tool: get_order, key: args.id}}
transitions:
  ship: {tool: ship, from_state: open, to_state: shipped}
  hold:
    tool: hold
    from_state: open
    required_evidence: {order: args.id}
    checks: {paid: {description: Only a paid order is held., condition: order.paid}}
  flag: {tool: flag}
  purge:
    tool: purge
    approval: [{expires: 1h}]
    safe_alternatives: [hold, ship, flag]
"""
SHIP, PURGE, ORDER = call("ship"), call("purge"), call("get_order", id="A")


@pytest.fixture
def shop(agent):
    def make(name):
        def run(id: str = ""):
            if name == "ship":
                raise TimeoutError
            return agent.order

        return tool(name, description=name)(run)

    agent.order = {"paid": False}
    agent.tools = [*map(make, ("get_order", "ship", "hold", "flag", "purge"))]
    return agent.build(RULES, agent.tools)


def leave_in_doubt(shop):
    with pytest.raises(TimeoutError):
        shop.say(SHIP)


def settle_as_not_run(shop):
    shop.guard.ledger.settle(shop.guard.ledger.unknown()[0].key, ran=False)


@pytest.mark.parametrize("is_late", [False, True])
def test_the_alternatives_are_those_that_are_legal_both_ways(shop, is_late):
    def offered():
        shop.say(PURGE)
        answer = shop.ask.approve() if is_late else shop.ask.reject()
        shop.clock.advance("2h" if is_late else "1s")
        shop.invoke(answer)
        return shop.answers[-1].partition("Safe alternatives: ")[2]

    leave_in_doubt(shop)
    assert offered() == "flag."
    settle_as_not_run(shop)
    assert offered() == "hold, ship, flag."


def test_a_forewarning_is_not_lifted_until_the_doubt_is(shop):
    def told():
        shop.say(ORDER)
        return shop.model.requests[-1][-1].text

    assert "rules out hold" in told()
    leave_in_doubt(shop)
    shop.order = {"paid": True}
    assert "rules out" not in told()
    settle_as_not_run(shop)
    assert "no longer rules out hold" in told()


def test_the_news_says_that_a_doubt_has_closed_a_tool(shop):
    shop.order = {"paid": True}
    leave_in_doubt(shop)
    shop.say(ORDER)
    news = shop.model.requests[-1][-1].text
    assert "hold is not allowed now" in news
    assert "hold is allowed" not in news


def test_nor_does_the_slice_offer_it(shop):
    shop.say(call("flag"))
    leave_in_doubt(shop)
    view = shop.guard.slice(shop.values)
    assert (view["can_fire"], sorted(view["blocked"])) == (["flag"], ["hold", "ship"])
    settle_as_not_run(shop)
    assert shop.guard.slice(shop.values)["can_fire"] == ["ship", "flag"]


def test_nor_is_its_tool_shown_though_the_first_turn_was_never_saved(shop):
    shop.build(RULES, shop.tools, hide_tools=True)
    leave_in_doubt(shop)
    shop.say()
    assert sorted(shop.model.offered) == ["flag", "get_order", "purge"]
