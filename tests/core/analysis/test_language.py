"""`fpf check` on branches, optional and shared evidence, lookups and limits that vary."""

import pytest

WAYS = """
    evidence: {a: {sources: get_a}, b: {sources: get_b}}
    transitions:
      get_a: {tool: get_a, from_state: a}
      get_b: {tool: get_b, from_state: a}
      go: {from_state: a, to_state: z, MOVE}
    claims: {c: {move: go, only_after: get_a}}
"""


@pytest.mark.parametrize(
    ("terms", "is_proved"),
    [
        ("checks: {c: {all_of: [{required_evidence: a}, {required_evidence: b}]}}", True),
        ("checks: {c: {any_of: [{required_evidence: a}, {required_evidence: b}]}}", False),
        ("checks: {c: {any_of: [{required_evidence: a}, {required_evidence: [a, b]}]}}", True),
        ("checks: {c: {any_of: [{required_evidence: a}, args.n > 1]}}", False),
        ("checks: {c: {any_of: [{required_evidence: a}, 'false']}}", True),
        ("checks: {c: {any_of: [{required_evidence: a}, {when: args.x, condition: true}]}}", False),
        ("checks: {c: {all_of: [{when: args.x, required_evidence: a}]}}", False),
        ("optional_evidence: a", False),
        ("required_evidence: [a as first]", True),
    ],
)
def test_a_claim_is_proved_only_if_every_way_keeps_it(found, terms, is_proved):
    assert (found(WAYS.replace("MOVE", terms)) == []) is is_proved


def test_another_thread_may_have_given_shared_evidence(found):
    text = WAYS.replace("MOVE", "required_evidence: a")
    assert found(text.replace("sources: get_a", "sources: get_a, scope: shared, max_age: 1h"))


@pytest.mark.parametrize(("fetch", "can_fire"), [("true", True), ("false", False)])
def test_a_lookup_by_the_guard_takes_no_turn(found, fetch, can_fire):
    findings = found(f"""
        evidence:
          ticket: {{sources: open, ttl_steps: 1}}
          price: {{sources: {{tool: get_price, fetch: {fetch}}}, invalidated_by: open}}
        transitions:
          open: {{tool: open, from_state: a, to_state: b}}
          buy: {{from_state: b, to_state: z, required_evidence: [ticket, price]}}
    """)
    assert (findings == []) is can_fire


@pytest.mark.parametrize(("limit", "is_proved"), [("one", True), ("two", False), ("args.n", False)])
def test_a_limit_bounds_a_count_only_if_it_is_constant(found, limit, is_proved):
    findings = found(f"""
        constants: {{one: 1}}
        define: {{two: one + 1}}
        budgets: {{b: {{moves: go, max: {limit}, over: deny}}}}
        transitions: {{go: {{}}}}
        claims: {{c: {{move: go, at_most: 1}}}}
    """)
    assert (findings == []) is is_proved


BAN = """
    evidence: {flag: {sources: {tool: report, SOURCE}, EVIDENCE}}
    transitions:
      report: {tool: report}
      lift: {tool: lift}
      lend: {from_state: a, optional_evidence: NEED, checks: {clear: CHECK}}
    claims: {open: {move: lend, always_reachable: true}}
"""
FOR_GOOD = {
    "SOURCE": "",
    "EVIDENCE": "floor: structural",
    "NEED": "flag",
    "CHECK": "flag == null",
}


def ban(**parts):
    text = BAN
    for name, part in (FOR_GOOD | parts).items():
        text = text.replace(name, part)
    return text


@pytest.mark.parametrize(
    ("parts", "is_a_trap"),
    [
        ({}, True),
        ({"NEED": "[flag as held]", "CHECK": "{all_of: [null == held]}"}, True),
        ({"EVIDENCE": "floor: structural, scope: shared"}, True),
        ({"EVIDENCE": "floor: structural, scope: shared, invalidated_by: lift"}, False),
        ({"EVIDENCE": "floor: structural, invalidated_by: lift"}, False),
        ({"EVIDENCE": "max_age: 1h, scope: shared"}, False),
        ({"EVIDENCE": "ttl_steps: 3"}, False),
        ({"CHECK": "{any_of: [flag == null, args.urgent]}"}, False),
        ({"CHECK": "{condition: flag == null, advisory: true}"}, False),
    ],
)
def test_a_record_that_forbids_for_good_is_a_trap(found, parts, is_a_trap):
    assert found(ban(**parts)) == ["claim-violated open: report"] * is_a_trap


@pytest.mark.parametrize(
    "parts",
    [
        {"SOURCE": "key: args.id", "NEED": "{flag: args.id}"},
        {"SOURCE": "key: args.id", "NEED": "{flag: '*'}"},
        {"CHECK": "flag == null || flag.is_minor"},
    ],
)
def test_a_record_that_may_forbid_for_good_leaves_the_claim_unproved(found, parts):
    assert found(ban(**parts)) == ["not-proved open:"]


@pytest.mark.parametrize(
    ("life", "is_proved"), [("floor: structural", True), ("max_age: 1h", False)]
)
def test_a_record_of_the_first_call_bounds_a_count_while_it_lasts(found, life, is_proved):
    findings = found(f"""
        evidence: {{done: {{sources: go, {life}}}}}
        transitions:
          go: {{tool: go, from_state: a, optional_evidence: done, checks: {{c: done == null}}}}
        claims: {{c: {{move: go, at_most: 1}}}}
    """)
    assert (findings == []) is is_proved


@pytest.mark.parametrize(
    ("parts", "told"),
    [
        ({"SOURCE": "key: args.id"}, "flag is always null for lend: it is read with no key"),
        ({"NEED": "{flag: args.id}"}, "flag is always null for lend: it is read under a key"),
        ({"EVIDENCE": "invalidated_by: {move: lift, key: args.id}"}, "lift does not drop flag"),
    ],
)
def test_a_key_that_no_source_gives_makes_a_rule_idle(check, parts, told):
    (finding,) = check(ban(**parts).partition("claims:")[0]).findings
    assert (finding.code, finding.subjects[0]) == ("unobtainable-evidence", "flag")
    assert finding.message.startswith(told)


def test_every_record_may_be_read_whatever_its_key(found):
    text = ban(SOURCE="key: args.id", NEED="{flag: '*'}")
    assert found(text.partition("claims:")[0]) == []
