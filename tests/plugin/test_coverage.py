"""A guard warns of a condition that reads what its tool does not take, and refuses that tool."""

import warnings
from typing import Annotated, Literal

import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, tool
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from fpf_core import MapError, SemanticMap
from fpf_core._base.errors import GuardWarning
from fpf_langgraph import GuardMiddleware, GuardNode
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import map_of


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


def answer_to(tool_call, text, tools):
    guard = GuardMiddleware(map_of(text))
    agent = create_agent(ScriptedModel([tool_call, "Done."]), tools, middleware=[guard])
    return agent.invoke({"messages": ["Go."]})["messages"][-2].text


@tool
def wipe(mode: Literal["soft", "hard"] = "soft"):
    """Wipe."""
    return "wiped"


WAIVER = "waivers: {w: {code: impossible-value, subject: wipe, reason: It is gone.}}"


@pytest.mark.filterwarnings("ignore::fpf_langgraph.GuardWarning")
@pytest.mark.parametrize(
    ("rule", "more", "runs"),
    [
        ("requires_human_authorization: args.mode == 'herd'", "", False),
        ("requires_human_authorization: has(args.mood)", "", False),
        ("requires_human_authorization: args.mode == 'herd'", WAIVER, True),
        ("checks: {any: {condition: 'true', explain: args.mood}}", "", True),
    ],
)
def test_a_misread_argument_leaves_no_lock_off(rule, more, runs):
    text = f"fpf: 2\ntransitions:\n  wipe:\n    tool: wipe\n    {rule}\n{more}"
    refusal = "Refused (abstain): the map does not fit this tool's arguments"
    assert answer_to(call("wipe", mode="hard"), text, [wipe]) == ("wiped" if runs else refusal)


@pytest.mark.parametrize(
    ("section", "place"),
    [
        ("withhold: {w: {tool: wype, fields: pin, until: id}}", "withhold.w.tool"),
        ("commitments: {c: {description: x, after: wipe, met_by: wype}}", "commitments.c.met_by"),
    ],
)
def test_a_misspelt_tool_is_an_error_wherever_the_map_names_it(section, place):
    text = f"fpf: 2\nevidence: {{id: {{}}}}\ntransitions: {{wipe: {{tool: wipe}}}}\n{section}"
    with pytest.raises(MapError, match=f"{place}: the agent lacks this tool.*mean 'wipe'"):
        GuardNode(map_of(text), [wipe])


@pytest.mark.parametrize("name", ["take_move", "withdraw_review"])
def test_the_names_of_the_guards_own_tools_are_reserved(name):
    text = "{fpf: 2, free_tools: '*', transitions: {close: {approval: {background: true}}}}"
    with pytest.raises(MapError, match=f"the guard needs the name '{name}'"):
        GuardNode(map_of(text), [wipe.model_copy(update={"name": name})])
