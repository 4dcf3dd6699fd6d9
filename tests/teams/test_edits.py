from decimal import Decimal
from typing import Any, Literal

import pytest
from langchain_core.tools import StructuredTool, tool
from pydantic import BaseModel

from fpf_langgraph.testing import call

MAP = """
fpf: 2
transitions:
  ship: {tool: ship, checks: {small: args.count <= 50}, requires_human_authorization: true}
"""
SCHEMA = {
    "type": "object",
    "properties": {
        "count": {"type": "integer"},
        "zip": {"type": "string"},
        "rush": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "to": {"$ref": "#/$defs/address"},
        "note": {"type": ["string", "null"]},
        "floor": {"type": ["integer", "null"]},
        "lane": {"enum": [1, 2]},
        "extra": {},
    },
    "$defs": {"address": {"type": "object", "properties": {"city": {"type": "string"}}}},
}
PROPOSED = {
    "count": 1,
    "zip": "10115",
    "rush": True,
    "tags": [],
    "to": {"city": "Oslo"},
    "note": None,
    "floor": 3,
    "lane": 1,
    "extra": "x",
}


class Address(BaseModel):
    city: str


@pytest.fixture(params=["python", "json schema"])
def ship(request, agent):
    def by_schema(**args):
        agent.ran.append(args)
        return "shipped"

    @tool("ship")
    def by_hints(
        count: int,
        zip: str,
        rush: bool,
        tags: list[str],
        to: Address,
        note: str | None,
        floor: int | None,
        lane: Literal[1, 2],
        extra: Any,
    ):
        """Ship."""
        given = {name: value for name, value in locals().items() if name in PROPOSED}
        return by_schema(**given | {"to": to.model_dump()})

    if request.param == "python":
        return by_hints
    return StructuredTool(name="ship", description="Ship.", args_schema=SCHEMA, func=by_schema)


def test_each_field_is_read_as_its_type(agent, ship):
    agent.build(MAP, [ship]).say(call("ship", **PROPOSED))
    typed = {
        "count": " 25 ",
        "zip": "20095",
        "rush": "false",
        "tags": '["a", "b"]',
        "to": '{"city": "Bern"}',
        "note": "null",
        "floor": "",
        "lane": "2",
        "extra": "7",
    }
    agent.invoke(agent.ask.edit(typed))
    assert agent.ran == [
        {
            "count": 25,
            "zip": "20095",
            "rush": False,
            "tags": ["a", "b"],
            "to": {"city": "Bern"},
            "note": None,
            "floor": None,
            "lane": 2,
            "extra": "7",
        }
    ]


def test_the_word_null_is_text_where_there_was_text(agent, ship):
    agent.build(MAP, [ship]).say(call("ship", **PROPOSED | {"note": "fragile"}))
    agent.invoke(agent.ask.edit(PROPOSED | {"note": "null", "zip": "null"}))
    assert (agent.ran[0]["note"], agent.ran[0]["zip"]) == ("null", "null")


@pytest.mark.parametrize(
    ("typed", "said"),
    [({"count": "99"}, "small"), ({"count": "many"}, "count"), ({"tags": "[a"}, "tags")],
)
def test_what_was_read_is_judged(agent, ship, typed, said):
    agent.build(MAP, [ship]).say(call("ship", **PROPOSED))
    agent.invoke(agent.ask.edit(PROPOSED | typed))
    assert agent.ran == []
    assert said in agent.ask.problem


def test_an_amount_keeps_its_digits(agent):
    def pay(amount: Decimal):
        """Pay."""
        agent.ran.append(amount)
        return "paid"

    rules = "fpf: 2\ntransitions: {pay: {tool: pay, requires_human_authorization: true}}"
    agent.build(rules, [pay]).say(call("pay", amount=1))
    agent.invoke(agent.ask.edit({"amount": "12345678901234567.89"}))
    assert agent.ran == [Decimal("12345678901234567.89")]


def test_a_models_strings_are_not_read_so(agent, ship):
    agent.build(MAP, [ship]).say(call("ship", **PROPOSED | {"tags": '["a"]'}))
    assert (agent.waiting, agent.ran) == ([], [])
