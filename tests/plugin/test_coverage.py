"""A guard warns of a condition that reads what its tool does not take."""

import warnings
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, tool
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from fpf_core import SemanticMap
from fpf_core._base.errors import GuardWarning
from fpf_langgraph import GuardMiddleware, GuardNode
from fpf_langgraph.testing import ScriptedModel, call


def rules(condition, **more):
    move = {"tool": "pay", "checks": {"small": condition}}
    return SemanticMap.from_dict({"fpf": 2, "transitions": {"pay": move}, **more})


@tool
def pay(amount: int, state: Annotated[dict, InjectedState]):
    """Pay."""


class Payment(BaseModel):
    amount: int = Field(alias="sum")
    hidden: SkipJsonSchema[int] = 0


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")


def taking(schema):
    return StructuredTool(name="pay", description="Pay.", args_schema=schema, func=dict)


def warned(action):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        action()
    return [str(warning.message) for warning in seen if warning.category is GuardWarning]


def test_a_node_warns_where_it_is_built():
    with pytest.warns(GuardWarning, match="small.condition: args.ammount .* mean 'amount'") as seen:
        GuardNode(rules("!has(args.ammount)"), [pay])
    assert seen[0].filename == __file__


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_the_middleware_warns_once_when_it_meets_its_tools(mode):
    guard = GuardMiddleware(rules("!has(args.ammount)"), mode=mode)
    model = ScriptedModel([call("pay", amount=1), call("pay", amount=2), "Done."])
    agent = create_agent(model, [pay], middleware=[guard])
    assert len(warned(lambda: agent.invoke({"messages": ["Go."]}))) == 1


@pytest.mark.parametrize(
    ("given", "name", "count"),
    [
        (pay, "amount", 0),
        (pay, "state", 1),
        (taking(Payment), "amount", 0),
        (taking(Payment), "hidden", 0),
        (taking(Payment), "sum", 1),
        (taking(Open), "anything", 0),
        (taking({"type": "object", "properties": {"amount": {}}}), "total", 1),
    ],
)
def test_the_arguments_are_those_that_a_condition_sees(given, name, count):
    assert len(warned(lambda: GuardNode(rules(f"has(args.{name})"), [given]))) == count


def test_a_waiver_silences_it():
    waiver = {"code": "unknown-argument", "subject": "pay", "reason": "It comes next week."}
    assert warned(lambda: GuardNode(rules("has(args.x)", waivers={"w": waiver}), [pay])) == []
