"""Forewarning and hints on data."""

import random
import re

import pytest

from fpf_core import SemanticMap
from tests.core.support import Chat

SHOP = """
    evidence:
      me: {sources: log_in, write_once: true}
      complaint: {sources: {tool: get_complaint, key: args.id}}
      order:
        sources:
          - {tool: get, key: args.id}
          - {tool: list, each: result, key: item.id}
    transitions:
      cancel:
        tool: cancel
        required_evidence: {order: args.id}
        checks: {c: CHECK}
"""
PENDING = '{description: Only a pending order., condition: order.status == "pending"}'
SENT = {"status": "sent", "owner": "bob", "total": 5, "no": False}


def shop(check=PENDING, more=""):
    return Chat(SHOP.replace("CHECK", check) + more)


def test_a_record_that_rules_a_move_out_says_so_once_and_takes_it_back():
    chat = shop()
    assert chat.call("get", {"status": "pending"}, id="A") == ""
    assert chat.call("get", SENT, id="B") == 'order "B" rules out cancel: Only a pending order.'
    assert chat.call("get", SENT, id="B") == ""
    assert chat.verdict("cancel", id="B").was_forewarned(chat.told)
    assert not chat.verdict("cancel", id="A").was_forewarned(chat.told)
    assert (
        chat.call("get", {"status": "pending"}, id="B") == 'order "B" no longer rules out cancel.'
    )
    assert not chat.verdict("cancel", id="B").was_forewarned(chat.told)


@pytest.mark.parametrize(
    ("check", "is_told"),
    [
        ("'order.total > 9 && args.n > 0'", True),
        ("'order.total > 9 || args.n > 0'", False),
        ("'order.total > 9 || has(args.n)'", False),
        ("'order.missing > 9'", False),
        ("{when: order.total < 9, condition: 'false'}", True),
        ("{when: args.n > 0, condition: order.total > 9}", False),
        ("{advisory: true, condition: order.total > 9}", False),
        ("{all_of: [args.n > 0, order.total > 9]}", True),
        ("{any_of: [order.total > 8, order.total > 9]}", True),
        ("{any_of: [order.total > 9, {required_evidence: {complaint: args.id}}]}", False),
        (
            "{optional_evidence: {complaint: args.id}, condition: complaint != null || order.no}",
            False,
        ),
        ("{required_evidence: me, condition: order.owner == me}", True),
        ("{required_evidence: {order as other: args.to}, condition: other.total > 9}", False),
        ("size(order) == 1", False),  # which is true of a list of one order
        ("size(order) == 2", False),
    ],
)
def test_it_is_silent_wherever_anything_could_still_make_the_move_legal(check, is_told):
    chat = shop(check)
    chat.call("log_in", "ann")
    assert bool(chat.call("get", SENT, id="A")) is is_told


@pytest.mark.parametrize(
    ("check", "is_told_of_an_item"),
    [
        ("has(order.receipt)", False),
        ("'order.?receipt.orValue(0) > 0'", False),
        ("'\"receipt\" in order'", False),
        ("'order.lines.all(line, has(line.sku))'", False),
        ("{when: '!has(order.receipt)', condition: 'false'}", False),
        ("'has(order.total) && order.total > 9'", True),
        ("'order.lines.all(line, line.n in [2, 3])'", True),
    ],
)
def test_a_field_that_a_listing_leaves_out_rules_nothing_out(check, is_told_of_an_item):
    order = SENT | {"id": "A", "lines": [{"n": 1}]}
    assert bool(shop(check).call("list", [order])) is is_told_of_an_item
    assert shop(check).call("get", order, id="A")
    only_listed = SHOP.replace("- {tool: get, key: args.id}", "").replace("CHECK", check)
    assert Chat(only_listed).call("list", [order])


def test_nor_does_it_earn_a_hint():
    hint = "{kind: hint, about: order, condition: '!has(order.email)', description: Ask for one.}"
    chat = shop("'true'", f"    rules: {{mail: {hint}}}")
    assert chat.call("list", [{"id": "A"}]) == ""
    assert chat.call("get", {"id": "A"}, id="A") == 'order "A": Ask for one.'


def test_another_move_of_the_tool_or_a_live_lookup_could():
    twin = SHOP.replace("tool: cancel", "tool: cancel\n        from_state: a")
    twin += "      later: {tool: cancel, from_state: b}\n    start: {state: a}"
    live = SHOP.replace("order:\n", "order:\n        live: true\n")
    live = live.replace("get, key: args.id", "get, key: args.id, fetch: true")
    for rules in (twin, live):
        assert Chat(rules.replace("CHECK", PENDING)).call("get", SENT, id="A") == ""


def test_a_move_that_is_named_after_its_tool_is_not_taken_for_the_whole_tool():
    some = SHOP.replace("tool: cancel", "tool: cancel\n        when: args.paid")
    chat = Chat(some.replace("CHECK", PENDING) + "      free: {tool: cancel, when: '!args.paid'}")
    assert chat.call("get", SENT, id="A").startswith('order "A" rules out some calls of cancel:')
    assert chat.verdict("cancel", id="A", paid=False).fires
    assert chat.verdict("cancel", id="A", paid=True).was_forewarned(chat.told)


@pytest.mark.parametrize(
    ("kind", "condition", "is_told"),
    [
        ("block", "order.total < 9", True),
        ("block", "{or: [order.total < 9, args.sure]}", True),
        ("block", "{and: [order.total < 9, args.sure]}", False),
        ("block", "{and: [order.total < 9, {not: {evidence_fresh: complaint}}]}", False),
        ("block", "order.total > 9", False),
        ("block", "'true'", False),
        ("warn", "order.total < 9", False),
    ],
)
def test_a_rule_that_blocks_is_told_as_a_check_is(kind, condition, is_told):
    rule = f"{{kind: {kind}, moves: cancel, condition: {condition}, description: Too small.}}"
    chat = shop("'true'", f"    rules: {{small: {rule}}}")
    assert chat.call("get", SENT, id="A") == 'order "A" rules out cancel: Too small.' * is_told


def test_a_callable_that_catches_every_error_still_depends_on_the_arguments():
    def is_allowed(facts):
        try:
            return facts["order"]["no"] or facts["args"]["force"]
        except Exception:
            return False

    move = {
        "tool": "cancel",
        "required_evidence": {"order": "args.id"},
        "checks": {"c": is_allowed},
    }
    order = {"sources": {"tool": "get", "key": "args.id"}}
    declared = {"fpf": 2, "evidence": {"order": order}, "transitions": {"cancel": move}}
    chat = Chat(SemanticMap.from_dict(declared))
    assert chat.call("get", SENT, id="A") == ""
    assert chat.verdict("cancel", id="A", force=True).fires


def test_a_long_list_gets_a_short_note():
    note = shop().call("list", [SENT | {"id": n} for n in range(5000)])
    assert note.startswith("order 0, 1, 2, ") and len(note) < 150


def test_a_hint_comes_with_the_record_that_makes_it_true():
    hint = "{kind: hint, about: order, condition: order.total > 4, description: Offer a gift.}"
    chat = shop("'true'", f"    rules: {{big: {hint}}}")
    assert chat.call("get", {"total": 1}, id="A") == ""
    assert chat.call("get", {}, id="A") == ""
    assert chat.call("get", SENT, id="A") == 'order "A": Offer a gift.'
    assert chat.call("get", SENT, id="A") == ""
    assert "warnings" not in chat.state.slice()


def test_no_call_that_was_warned_against_is_legal():
    draw, warned = random.Random(1), 0
    atoms = ["order.a", "!order.b", "args.x", "!args.y", "has(args.x)", "order.a == args.y"]

    def condition(depth):
        if depth == 0:
            return draw.choice(atoms)
        form = draw.choice(["({} && {})", "({} || {})", "!({} && {})", "({} ? {} : order.b)"])
        return form.format(condition(depth - 1), condition(depth - 1))

    calls = [{}, *({"x": x, "y": y} for x in (True, False) for y in (True, False))]
    for _ in range(80):
        ways = f"['{condition(1)}', {{when: '{condition(0)}', condition: '{condition(1)}'}}]"
        chat = shop(f"{{condition: '{condition(2)}', any_of: {ways}}}")
        for key, record in enumerate(
            {"a": a, "b": b} for a in (True, False) for b in (True, False)
        ):
            if chat.call("get", record, id=key):
                warned += 1
                assert not any(chat.judge("cancel", id=key, **args).legal for args in calls)
    assert warned > 20


def test_a_record_rules_out_at_most_twenty_moves_and_the_limit_lifts_none():
    move = (
        "m{0}: {{tool: m{0}, required_evidence: {{order: args.id}}, checks: {{c: order.n > {0}}}}}"
    )
    moves = ", ".join(map(move.format, range(30)))
    chat = Chat(f"""
        evidence: {{order: {{sources: {{tool: get, key: args.id}}}}}}
        transitions: {{{moves}}}
    """)

    def named(n):
        return [int(number) for number in re.findall(r"m(\d+)", chat.call("get", {"n": n}, id="A"))]

    assert named(15) == [*range(15, 30)]
    assert named(0) == [*range(5)]
    assert named(0) == []
