import json

import pytest

from fpf_core._seam import Result
from tests.core.support import Chat, told

BORN, PHONE = "1990-04-05", "555-010-2030"
CUSTOMER = {"name": "Ann", "born": BORN, "phone": PHONE, "limit": 7531}
DESK = """
    failed_if: has(result.error)
    evidence:
      verified: {sources: verify}
      customer: {sources: {tool: get, key: args.id, fetch: true}}
      number: {sources: {tool: get, key: result.phone}}
      line: {sources: {tool: get_line, key: args.phone}}
      brief: {sources: {tool: get, key: args.id, value: '{"year": result.born.substring(0, 4)}'}}
    withhold: {identity: {tool: get, fields: [born, phone, limit], until: verified}}
    budgets: {credit: {moves: lend, sum: args.n, max: c.limit, over: deny}}
    commitments: {ring: {after: {move: greet, key: c.phone}, met_by: {tool: dial, key: args.to}}}
    rules: {old: {kind: hint, about: customer, condition: customer.born < "2000", label: Old.}}
    transitions:
      prove:
        tool: prove
        required_evidence: {customer as c: args.id}
        checks:
          same: {condition: args.born == c.born, explain: '"It is " + c.born.substring(0, 4)'}
      young:
        tool: young
        required_evidence: {customer: args.id, brief: args.id}
        checks: {young: {condition: customer.born > "2000", explain: brief.year}}
      refill: {tool: refill, required_evidence: {customer as c: args.id, line: c.phone}}
      lend: {tool: lend, required_evidence: {customer as c: args.id}}
      text: {tool: text, origins: {args.to: {from: number, otherwise: refuse}}}
      dial_out: {tool: dial_out, required_evidence: {number: args.to}}
      greet:
        tool: greet
        required_evidence: {customer as c: args.id}
        tell_user: 'args.long ? c.phone : c.name'
""".replace("has(result.error)", "type(result) == map && has(result.error)")


def shown(chat, value, failed=False):
    verdict = chat.verdict("get", id="a")
    return chat.turn.redacted(verdict, Result.of(value, failed=failed))


@pytest.mark.parametrize(
    ("value", "seen"),
    [
        (CUSTOMER, {"name": "Ann"}),
        (json.dumps([{"kin": [CUSTOMER], "n": 1}]), [{"kin": [{"name": "Ann"}], "n": 1}]),
        ({"Born": BORN, "note": f"Born on {BORN}"}, {"note": "Born on **********"}),
        ({"id": 1, "raw": json.dumps(CUSTOMER)}, {"id": 1, "raw": '{"name":"Ann"}'}),
        ([{"type": "text", "text": json.dumps(CUSTOMER)}], {"name": "Ann"}),
        ({"id": 1, "plan": "phone plus"}, {"id": 1, "plan": "phone plus"}),
    ],
)
def test_fields_are_removed_at_any_depth_and_wherever_they_recur(value, seen):
    assert json.loads(shown(Chat(DESK), value)) == seen


@pytest.mark.parametrize(
    ("value", "failed"),
    [
        (f"Ann, {BORN}", False),
        (["Ann", BORN], False),
        ({"text": f"Ann, {BORN}"}, False),
        ({"columns": ["name", "born"], "rows": [["Ann", BORN]]}, False),
        ([{"type": "image", "data": BORN}], False),
        ({"error": f"no {BORN}", "code": 1}, False),
        ({"detail": f"no {BORN}", "code": 1}, True),
    ],
)
def test_what_cannot_be_filtered_is_withheld_whole(value, failed):
    assert shown(Chat(DESK), value, failed).endswith("withheld from you.")


def test_it_is_lifted_while_the_evidence_is_current():
    chat = Chat(DESK)
    chat.call("verify", "ok")
    assert shown(chat, CUSTOMER) is None
    assert "Old." in chat.call("get", CUSTOMER, id="a")
    assert chat.verdict("text", to=PHONE).fires
    chat.wait(steps=8)
    assert shown(chat, CUSTOMER) == '{"name":"Ann"}'


def test_a_key_lifts_it_for_that_record_alone():
    keyed = DESK.replace("sources: verify", "sources: {tool: verify, key: args.id}")
    chat = Chat(keyed.replace("until: verified", "until: {verified: args.id}"))
    chat.call("verify", "ok", id="b")
    assert shown(chat, CUSTOMER)
    chat.call("verify", "ok", id="a")
    assert shown(chat, CUSTOMER) is None


def test_checks_read_it_and_nothing_that_the_model_is_told_holds_it():
    chat = Chat(DESK, {"get": lambda id: Result.of(f"bad row {BORN}", failed=True)})
    heard = [chat.call("get", CUSTOMER, id="a")]
    assert heard == [""]
    assert chat.verdict("prove", id="a", born=BORN).fires
    for tool in ("prove", "young", "refill", "lend", "text", "dial_out"):
        verdict = chat.verdict(tool, id="a", born="?", n=9000, to="1")
        assert not verdict.is_open
        heard += [told(verdict), verdict.outcome().lookups]
    heard.append(told(chat.verdict("prove", id="b", born="?")))
    chat.call("get", CUSTOMER, id="a")
    assert not chat.verdict("text", to=PHONE).fires
    assert chat.verdict("greet", id="a", long=False).receipt(Result()) == "Ann"
    heard.append(chat.verdict("greet", id="a", long=True).receipt(Result()))
    chat.call("greet", id="a")
    heard += [chat.state.debts[0].text, chat.state.slice(full=True)]
    chat.wait(steps=5)
    heard.append(chat.state.slice())
    assert "number" in heard[-1]["stale"]
    assert [value for value in ("1990", PHONE, "7531") if value in str(heard)] == []


def test_what_a_source_picks_beside_the_fields_may_be_said():
    chat = Chat("""
        evidence: {name: {sources: {tool: get, value: result.name}}}
        withhold: {w: {tool: get, fields: born}}
        transitions: {t: {tool: t, required_evidence: name, confirm: name + "?"}}
    """)
    chat.call("get", CUSTOMER)
    assert chat.verdict("t").confirmation.sentence == "Ann?"


def test_keys_that_are_read_from_a_result_withheld_whole_are_not_named():
    chat = Chat("""
        evidence: {phone: {sources: {tool: get, each: result, key: item}}}
        withhold: {w: {tool: get, fields: phone}}
        transitions: {t: {tool: t, required_evidence: {phone: args.to}}}
    """)
    chat.call("get", [PHONE])
    assert told(chat.verdict("t", to="1")) == "missing phone: call get"
