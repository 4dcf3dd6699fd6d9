import json

import pytest

from fpf_core import SemanticMap
from fpf_core._analysis.arguments import misread_arguments
from tests.core.loading.support import load

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
PAY = {
    "type": "object",
    "properties": {
        "amount": NUMBER,
        "mode": {"anyOf": [{"enum": ["fast", "slow"]}, {"type": "null"}]},
        "force": {"type": "boolean"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
        "tags": {"type": "object", "additionalProperties": TEXT},
        "anything": {},
        "foreign": {"$ref": "other.json"},
    },
    "$defs": {"Line": {"properties": {"price": NUMBER, "parent": {"$ref": "#/$defs/Line"}}}},
}
SCHEMAS = {"pay": PAY, "get": {"type": "object", "properties": {"id": TEXT}}}


def found_in(condition):
    move = {"tool": "pay", "requires_human_authorization": condition}
    rules = SemanticMap.from_dict({"fpf": 2, "transitions": {"pay": move}})
    return [f"{finding.message}; {finding.fix}" for finding in misread_arguments(rules, SCHEMAS)]


MISREAD = {
    "args.?ammount.orValue(0) > 500": "not an argument of pay; did you mean 'amount'?",
    "has(args.ammount)": "args.ammount is not",
    "args . ammount > 1": "args.ammount is not",
    "args['ammount'] > 1": "args.ammount is not",
    'args[?"ammount"].hasValue()': "args.ammount is not",
    "'ammount' in args": "args.ammount is not",
    "true // it's fine\n && has(args.ammount)": "args.ammount is not",
    "args.lines[0].parent.prize > 1": "args.lines[].parent.prize is not",
    "args.?lines.orValue([]).exists(l, has(l.prize))": "did you mean 'price'?",
    "args.amount.cents > 1": "args.amount.cents is not",
    "args.?mode.orValue('slow') == 'fsat'": 'args.mode of pay is never "fsat"; did you mean',
    "'quick' != args.mode": "choose from fast and slow",
    "args.mode in ['fast', 'sloow']": 'never "sloow"',
    "args.force == 'true'": "it is of type boolean",
}
RIGHT = [
    "args.amount == 5 && args.force == true && args.mode == null && args.mode.size() > 1",
    "'args.ammount' == args.tags.whatever // args.ammount",
    "args.anything.at.all == 1 && args.foreign.x == 'y'",
    "args.tags.all(name, name == 'x') && args.all(key, key != 'secret')",
    "args.lines.all(l, l.price > 0) && [{'a': 1}].all(l, l.a > 0)",
    "[{'x': 1}].all(args, args.x > 0) && {'args': {'x': 1}}.args.x == 1",
    "args.?mode.orValue('') == ''",
    "'a' + args.mode == 'afast' && args.mode == 'fa' + 'st'",
    "args[args.mode].x == 1",
]


@pytest.mark.parametrize("condition", MISREAD)
def test_a_slip_is_found(condition):
    [found] = found_in(condition)
    assert MISREAD[condition] in found


@pytest.mark.parametrize("condition", RIGHT)
def test_what_can_be_true_is_left_alone(condition):
    assert found_in(condition) == []


def test_every_expression_is_held_to_the_tools_that_it_is_asked_about():
    rules = load("""
        fpf: 2
        start: {state: a}
        failed_if: has(args.x1) || has(args.id) || has(args.amount)
        constants: {text: args.no}
        contexts: {only: {invariants: {condition: has(args.x2)}}}
        evidence:
          order:
            sources: {tool: get, key: args.id, when: has(args.amount)}
            invalidated_by: {move: pay, key: args.id}
        gates: {shared: {checks: {c: {when: has(args.x3), condition: args.amount > 0}}}}
        budgets: {cap: {moves: pay, max: 1, sum: args.x4}}
        commitments: {ban: {modality: must_not, when: has(args.x5), description: See args.no}}
        transitions:
          pay:
            tool: pay
            required_gate_id: shared
            required_evidence: {order: args.x6}
            checks: {own: args.x7 == text}
            to_state: [{when: has(args.x8), state: b}, a]
          other: {required_gate_id: shared, checks: {free: has(args.no)}}
    """)
    found = {
        ".".join(map(str, f.path)): f.message.split()[0] for f in misread_arguments(rules, SCHEMAS)
    }
    assert found == {
        "failed_if": "args.x1",
        "contexts.only.invariants.0.condition": "args.x2",
        "gates.shared.checks.c.when": "args.x3",
        "budgets.cap.sum": "args.x4",
        "commitments.ban.when": "args.x5",
        "transitions.pay.required_evidence.order": "args.x6",
        "transitions.pay.checks.own.condition": "args.x7",
        "transitions.pay.to_state.0.when": "args.x8",
        "evidence.order.sources.0.when": "args.amount",
        "evidence.order.invalidated_by.0.key": "args.id",
    }


@pytest.mark.parametrize("other", ["get", "unseen"])
def test_an_argument_of_any_of_its_tools_will_do(other):
    move = {"tool": ["pay", other], "requires_human_authorization": "has(args.id)"}
    assert (
        misread_arguments(load(json.dumps({"fpf": 2, "transitions": {"m": move}})), SCHEMAS) == []
    )


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ({"key": "args.id"}, []),
        ({"key": "args.id", "fetch": {"id": "key", "shop": "'a'"}}, []),
        ({"key": "args.id", "fetch": True}, ["the guard would call get without shop"]),
        ({"fetch": True}, ["the guard would call get without id or shop"]),
        (
            {"key": "args.id", "fetch": {"id": "key", "shp": "'a'"}},
            ["shp is not an argument of get", "the guard would call get without shop"],
        ),
    ],
)
def test_a_lookup_is_held_to_its_tool(source, found):
    rules = SemanticMap.from_dict(
        {"fpf": 2, "evidence": {"order": {"sources": source | {"tool": "get"}}}}
    )
    schema = {"properties": {"id": TEXT, "shop": TEXT, "page": NUMBER}, "required": ["id", "shop"]}
    assert [finding.message for finding in misread_arguments(rules, {"get": schema})] == found


@pytest.mark.parametrize(
    ("sensitive", "meant"),
    [
        (["ammount"], ["amount"]),
        (["Prices"], ["price"]),
        (["ammount", "amount"], []),
        (["AMOUNT", "card_number"], []),
    ],
)
def test_a_sensitive_name_that_just_misses_an_argument_is_found(sensitive, meant):
    findings = misread_arguments(SemanticMap(fpf=2, sensitive=sensitive), SCHEMAS)
    assert [finding.fix for finding in findings] == [f"did you mean {name!r}?" for name in meant]
