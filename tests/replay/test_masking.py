"""What the commands print of recorded runs has no sensitive value."""

import json

import pytest

from fpf_langgraph import AuditLog
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent
from tests.plugin.test_sensitive import ACCOUNT, CARD, OTHER_CARD, SECRETS, bank_tools, pay_call
from tests.replay.support import fpf, lines, turns

OPEN = """
fpf: 2
free_tools: "*"
evidence:
  account: {sources: {tool: get_account, key: args.id}}
transitions:
  block: {tool: block}
  pay:
    tool: pay
    required_evidence: {account: args.id}
    checks: {own: args.card_number == account.card.card_number}
"""
DISCREET = OPEN + "sensitive: {card_number: last4, password: drop, pin: mask}\n"
PAY = {"id": "A1", "password": "hunter2", "amount": 5}
TRANSCRIPT = [
    {"role": "user", "content": f"Pay with {OTHER_CARD}, or else {CARD}."},
    *turns(
        ("get_account", {"id": "A1"}, {"card": {"card_number": CARD}, "pin": 731904}),
        ("pay", PAY | {"card_number": OTHER_CARD}, f"no card {OTHER_CARD}"),
        ("pay", PAY | {"card_number": CARD}, "paid"),
        ("pay", '{"password": "hunter3", "id": ', "malformed"),
    ),
    {"role": "assistant", "content": f"I paid with {CARD}."},
    {"role": "user", "content": "Forget hunter2."},
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "open.yaml").write_text(OPEN)
    (tmp_path / "map.yaml").write_text(DISCREET)
    (tmp_path / "runs.jsonl").write_text(lines(TRANSCRIPT))
    return tmp_path


def log_under(text, **options):
    agent = Agent("node", is_async=False)
    agent.build(text, bank_tools([]), on_decision=AuditLog("audit.jsonl"), **options)
    agent.say(
        ACCOUNT, pay_call(card_number=OTHER_CARD), pay_call(), call("block", card_number=CARD)
    )


def secrets_in(text):
    return [secret for secret in (*SECRETS, "*#", "*~") if secret in text]


def printed(folder, source):
    told = fpf("replay", "map.yaml", source, "--html", "report.html")
    rows = fpf("replay", "map.yaml", source, "--json")
    assert told.exit_code == rows.exit_code == 0
    return told.output + rows.output + (folder / "report.html").read_text()


def outcomes(source):
    rows = fpf("replay", "map.yaml", source, "--json").stdout.splitlines()
    return [json.loads(row)["outcome"] for row in rows]


def test_a_transcript_is_judged_on_real_values_and_shown_without_them(folder):
    assert outcomes("runs.jsonl") == ["continue", "abstain", "continue", "abstain"]
    everything = printed(folder, "runs.jsonl")
    assert secrets_in(everything) == []
    assert "Pay with **********5559, or else **********4242." in everything


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_a_log_from_before_the_fields_were_sensitive_is_shown_without_them(folder, mode):
    log_under(OPEN, mode=mode)
    assert CARD in (folder / "audit.jsonl").read_text()
    everything = printed(folder, "audit.jsonl")
    assert secrets_in(everything) == []
    assert "**********5559" in everything


def test_stars_in_a_shadow_log_are_not_judged_as_values(folder):
    log_under(DISCREET, mode="shadow")
    assert secrets_in((folder / "audit.jsonl").read_text()) == []
    (folder / "map.yaml").write_text(DISCREET.replace("tool: block", "tool: block, approval: [{}]"))
    assert outcomes("audit.jsonl") == ["continue", "abstain", "continue", "escalate"]


@pytest.mark.parametrize("maps", [("lax.yaml", "map.yaml"), ("map.yaml", "lax.yaml")])
def test_a_diff_hides_what_either_map_hides(folder, maps):
    (folder / "lax.yaml").write_text(OPEN.replace("args.card_number ==", "args.card_number !="))
    told = (
        fpf("diff", *maps, "runs.jsonl").output + fpf("diff", *maps, "runs.jsonl", "--json").output
    )
    assert "**********5559" in told
    assert secrets_in(told) == []
