"""A move's digest changes with what bears on the move, and with nothing else."""

import pytest

from fpf_core import Budget, SemanticMap, ThinkingMapTraversal
from fpf_core._compile.bearing import _PLACED, Bearings
from tests.core.loading.support import load

MAP = """
fpf: 1
start: {context: shop, state: open}
free_tools: [search]
failed_if: result == "Error"
constants: {limit: 100, prefix: a, rate: 2, unused: 1}
contexts:
  shop:
    label: Shop
    invariants: {condition: actor != "banned"}
    bridges_to: {target_context_id: bank, entry_states: [desk, vault], translation_loss: prices}
  bank: {invariants: {condition: actor != "robber"}}
roles:
  finance: {}
  senior: {specializes: finance}
  head: {specializes: senior}
  clerk: {label: Clerk}
assignments: {ann: {actor: ann, role_id: head}, bob: {actor: bob, role_id: clerk}}
evidence:
  order: {sources: {tool: get_order, key: prefix + args.id}, max_age: 1h}
  state: {sources: get_state}
  cache: {sources: get_cache, invalidated_by: {move: pay, when: args.big}}
  receipt: {sources: {tool: pay, failed_if: result == "Declined"}}
  weather: {sources: get_weather}
gates:
  small: {checks: {under: args.amount < limit}}
  calm: {checks: {quiet: args.unused == 0}}
  other: {checks: {dry: args.rain == 0}}
budgets:
  daily: {moves: pay, max: 500, sum: args.amount * rate}
  notes: {moves: note, max: 7}
commitments:
  honest: {modality: must_not, when: args.lie}
  brief: {modality: must_not, moves: note, when: args.long}
work_plans: {usual: {moves: [note, pay]}}
rules:
  storm: {kind: block, moves: [pay], condition: {not: {gate_passes: calm}}}
  alarm: {kind: block, context_id: shop, condition: {risk_above: high}}
  banking: {kind: warn, context_id: bank, condition: {risk_above: low}}
transitions:
  pay:
    context_id: shop
    tool: [pay]
    required_evidence: {order: args.id, state: null}
    required_gate_id: small
    authorizer_roles: finance
    requires_human_authorization: true
  note: {context_id: shop, label: Note, required_gate_id: other, required_evidence: weather}
claims: {once: {move: pay, at_most: 3}}
"""
PAY, CROSSING = {"pay"}, {"bank/desk"}
EDITS = [
    ("authorization: true", "authorization: args.big", PAY),
    ("{order: args.id, state: null}", "{state: null, order: args.id}", PAY),
    ("args.amount < limit", "args.amount <= limit", PAY),
    ("limit: 100", "limit: 101", PAY),
    ("prefix: a", "prefix: b", PAY),
    ("rate: 2", "rate: 3", PAY),
    ("max_age: 1h", "max_age: 2h", PAY),
    ("get_order", "find_order", PAY),
    ("get_state", "find_state", PAY),
    ("when: args.big", "when: args.huge", PAY),
    ("Declined", "Refused", PAY),
    ("max: 500", "max: 501", PAY),
    ("args.lie", "args.fib", PAY),
    ("[note, pay]", "[pay, note]", PAY),
    ("args.unused == 0", "args.unused == 1", PAY),
    ("clerk: {label: Clerk}", "clerk: {specializes: head}", PAY),
    ("actor: ann", "actor: eve", PAY),
    ("loss: prices", "loss: taxes", CROSSING),
    ("banned", "barred", PAY | CROSSING),
    ("risk_above: high", "risk_above: normal", PAY | CROSSING),
    ("Error", "Fault", PAY | CROSSING),
    ("fpf: 1", "fpf: 2", PAY | CROSSING),
    *[
        (old, new, set())
        for old, new in [
            ("label: Note", "label: Memo"),
            ("label: Shop", "label: Store"),
            ("label: Clerk", "label: Aide"),
            ("[search]", "[search, find]"),
            ("unused: 1", "unused: 2"),
            ("[desk, vault]", "[lobby, desk]"),
            ("robber", "thief"),
            ("actor: bob", "actor: eve"),
            ("get_weather", "find_weather"),
            ("get_cache", "find_cache"),
            ("args.rain", "args.snow"),
            ("max: 7", "max: 8"),
            ("args.long", "args.dull"),
            ("moves: [pay], condition", "moves: [note, pay], condition"),
            ("risk_above: low", "risk_above: normal"),
            ("at_most: 3", "at_most: 4"),
        ]
    ],
]


def digests(text):
    bearings = Bearings(load(text))
    return {move_id: bearings.digest(move_id) for move_id in PAY | CROSSING}


BEFORE = digests(MAP)


@pytest.mark.parametrize(("old", "new", "touched"), EDITS, ids=[edit[1] for edit in EDITS])
def test_an_edit_changes_the_digests_of_the_moves_that_it_touches(old, new, touched):
    assert MAP.count(old) == 1
    after = digests(MAP.replace(old, new))
    assert {move_id for move_id in BEFORE if after[move_id] != BEFORE[move_id]} == touched


def test_a_move_that_is_gone_has_another_digest():
    assert Bearings(load("fpf: 1")).digest("pay") != BEFORE["pay"]


def test_what_is_registered_later_is_not_seen():
    rules = load(MAP)
    bearings = Bearings(rules)
    rules.register_budget(Budget("late", moves=["pay"], max=1))
    assert bearings.digest("pay") == BEFORE["pay"] != Bearings(rules).digest("pay")


PROCEDURE = """
fpf: 2
constants: {cap: 5, floor: 1, region: eu, unit: usd, spare: 0}
define: {small: args.amount < floor, tiny: small && args.amount < 1, idle: spare == 0}
evidence:
  order: {sources: {tool: get_order, key: args.id, fetch: {id: key, state: region}}}
  hold: {sources: get_hold, max_age: 1h}
  note: {sources: get_note, max_age: 2h}
budgets: {daily: {moves: pay, max: cap, release_on: failure, scope: shared, account: cash}}
transitions:
  pay:
    tool: pay
    optional_evidence: hold
    checks:
      grounds:
        explain: '"in " + unit'
        any_of:
          - tiny
          - all_of: [{required_evidence: {order: args.id}, optional_evidence: note}]
"""


@pytest.mark.parametrize(
    ("old", "new", "touches"),
    [
        ("cap: 5", "cap: 6", True),
        ("floor: 1", "floor: 2", True),
        ("region: eu", "region: us", True),
        ("unit: usd", "unit: eur", True),
        ("amount < floor", "amount <= floor", True),
        ("state: region", "zone: region", True),
        ("1h", "3h", True),
        ("2h", "3h", True),
        (", release_on: failure", "", True),
        ("cash", "bank", True),
        ("spare: 0", "spare: 1", False),
        ("spare == 0", "spare == 1", False),
    ],
)
def test_the_keys_of_format_2_are_followed(old, new, touches):
    assert PROCEDURE.count(old) == 1
    before, after = (Bearings(load(text)) for text in (PROCEDURE, PROCEDURE.replace(old, new)))
    assert (before.digest("pay") != after.digest("pay")) is touches


def test_a_hosts_constant_counts_as_the_maps_own():
    def digest(text, **constants):
        return ThinkingMapTraversal(load(text), constants=constants)._program.digest_of("pay")

    assert digest(PROCEDURE, cap=6) == digest(PROCEDURE.replace("cap: 5", "cap: 6"))
    assert digest(PROCEDURE, cap=6) != digest(PROCEDURE) == digest(PROCEDURE, spare=9)


def test_a_section_that_nobody_has_placed_bears_on_every_move(monkeypatch):
    monkeypatch.setattr("fpf_core._compile.bearing._PLACED", _PLACED - {"claims"})
    assert digests(MAP)["pay"] != digests(MAP.replace("at_most: 3", "at_most: 4"))["pay"]


def test_what_a_callable_gathers_as_it_is_used_changes_no_digest():
    def engine():
        seen = []
        move = {"checks": {"any": lambda _: seen.append(1) is None}}
        return ThinkingMapTraversal(SemanticMap.from_dict({"fpf": 2, "transitions": {"go": move}}))

    used, unused = engine(), engine()
    assert used.attempt_transition(used.build_active_state(), "go").kind == "continue"
    assert used._program.digest_of("go") == unused._program.digest_of("go")
