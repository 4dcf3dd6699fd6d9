import json
import pickle

import pytest
from pydantic import SecretStr

from fpf_core._base.conditions import Unevaluable, compile_condition
from fpf_core._base.json import digest, plain
from tests.core.support import Run

CARD = "4111 1111 1111 1234"


def value_of(source, card=CARD, **evidence):
    variables = {"args": plain({"card": SecretStr(card), "order": "A1"})} | evidence
    return compile_condition(source, variables, frozenset(variables)).evaluate(variables.get)


def test_a_secret_is_compared_and_hashed_by_its_value_and_written_without_it():
    one, same, other = (plain(SecretStr(text)) for text in (CARD, CARD, "5500"))
    assert one == same != other
    assert digest(one) == digest(same) != digest(other)
    assert CARD not in f"{one} {one!r} {json.dumps(one)} {pickle.dumps(one)}"


def test_a_key_makes_the_fingerprint_unguessable(monkeypatch):
    guessable = plain(SecretStr(CARD))
    monkeypatch.setenv("FPF_FINGERPRINT_KEY", "known to the host alone")
    assert plain(SecretStr(CARD)) != guessable


@pytest.mark.parametrize(
    "source", ["args.card.startsWith('4111')", lambda facts: facts["args"]["card"] == CARD]
)
def test_a_condition_reads_the_real_value(source):
    assert value_of(source) is True
    assert value_of(source, card="5500") is False


def test_a_secret_that_was_stored_still_equals_the_argument():
    stored = json.loads(json.dumps(plain(SecretStr(CARD))))
    assert value_of("seen == args.card && args.card in all", seen=stored, all={stored: 1}) is True


def test_a_secret_in_a_result_does_not_stop_its_other_fields_being_read():
    assert value_of("user.id + 1", user=plain({"id": 1, "token": SecretStr("t")})) == 2


def test_text_made_from_a_secret_is_a_secret_and_other_text_is_not():
    digits, order = value_of("[args.card.replace(' ', ''), args.order]")
    assert (digits, order) == (plain(SecretStr("4111111111111234")), "A1")
    assert value_of("args.order", card="A1") == "A1"


@pytest.mark.parametrize(
    "source", ["{'a': 1}[args.card]", "args.card.startsWith('4') ? {'a': 1}[args.card] : 0"]
)
def test_a_failure_does_not_quote_the_secret(source):
    with pytest.raises(Unevaluable) as caught:
        value_of(source)
    assert "4111 " not in f"{caught.value} {caught.value.__cause__} {caught.value.__context__}"


CARDS = """
evidence:
  card:
    sources: {tool: get_card, key: args.card, fetch: true}
    invalidated_by: {move: pay, key: args.card}
transitions:
  pay: {required_evidence: {card: args.card}}
"""


@pytest.mark.parametrize("looked_up_as", [str, SecretStr])
def test_a_secret_finds_and_drops_its_evidence_however_the_source_took_it(looked_up_as):
    run = Run(CARDS)
    run.record("get_card", "ok", card=looked_up_as(CARD))
    run.reload()
    assert not run.attempt("pay", card=SecretStr("5500")).legal
    assert run.attempt("pay", card=SecretStr(CARD)).legal
    refused = run.attempt("pay", card=SecretStr(CARD))
    assert not refused.legal
    assert CARD not in repr(refused)
    assert not refused.lookups


def test_a_constant_that_is_a_sensitive_field_is_read_and_never_shown():
    run = Run("""
        sensitive: {card: last4}
        constants: {card: "4111111111114242"}
        transitions: {pay: {tool: pay, checks: {own: args.number == card}}}
    """)
    assert run.judge("pay", number="4111111111114242").legal
    (blocker,) = run.judge("pay", number="1").blockers
    assert blocker.values[1].value == "**********4242"
