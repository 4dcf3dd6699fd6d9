import pytest

from fpf_core import MapError, Reading
from fpf_core._turn.turn import Turn
from fpf_core._turn.verdict import Proposal
from tests.core.support import Run, load, said

PAYOUTS = """
    evidence:
      change:
        sources: {tool: update, key: args.account, valid_if: result != "garbled"}
        max_age: 24h
    transitions:
      pay:
        tool: pay
        optional_evidence: {change: args.account}
        checks: {settled: change == null}
"""


def test_optional_evidence_is_null_when_there_is_none_or_it_is_old():
    run = Run(PAYOUTS)
    assert run.judge("pay", account="a").legal
    run.record("update", "done", account="a")
    assert said(run.judge("pay", account="a")) == "ABSTAIN: settled: needs change == null"
    assert run.judge("pay", account="b").legal
    run.wait(hours=24)
    assert run.judge("pay", account="a").legal


def test_a_tool_that_returns_nothing_has_still_been_called():
    run = Run(PAYOUTS)
    run.record("update", None, account="a")
    assert run.judge("pay", account="a").kind == "abstain"


@pytest.mark.parametrize("result", ["garbled", "x" * 2**20], ids=["not accepted", "too large"])
@pytest.mark.parametrize("key", ["args.account", '"*"', '"[args.account]"'])
def test_a_record_that_could_not_be_kept_is_not_null(result, key):
    text = PAYOUTS.replace("{change: args.account}", f"{{change: {key}}}")
    run = Run(text.replace("change == null", '"change in [null, [null]]"'))
    assert run.judge("pay", account="a").legal
    run.record("update", result, account="a")
    outcome = run.judge("pay", account="a")
    assert outcome.explanation == 'change for "a" was not accepted: call update'


@pytest.mark.parametrize("source", ["key: result.account", "each: result.rows, key: item"])
def test_a_result_whose_key_cannot_be_read_puts_every_key_in_doubt(source):
    run = Run(PAYOUTS.replace("update, key: args.account", f"update, {source}"))
    run.record("update", "done", account="a")
    assert "cannot be evaluated" in run.judge("pay", account="a").reason
    run.wait(hours=24)
    assert run.judge("pay", account="a").legal


def test_a_call_that_relies_on_an_absence_does_not_run_beside_one_that_ends_it():
    run = Run(PAYOUTS)
    turn = Turn(run.engine._judge, run.state._memory, lambda: run.now)
    calls = [("update", "a"), ("pay", "a"), ("pay", "b")]
    verdicts = turn.admit([Proposal(tool, {"account": account}) for tool, account in calls])
    assert [verdict.kind for verdict in verdicts] == ["continue", "revise_plan", "continue"]


def test_a_check_that_requires_what_its_move_leaves_optional():
    run = Run(PAYOUTS.replace("change == null", "{required_evidence: {change: args.account}}"))
    assert run.judge("pay", account="a").kind == "collect_evidence"


TRANSFER = """
    evidence: {account: {sources: {tool: get_account, key: args.id}}}
    transitions:
      transfer:
        tool: transfer
        checks:
          one_owner:
            required_evidence: {account as payer: args.source, account as payee: args.target}
            condition: payer.owner == payee.owner
"""


def test_one_evidence_under_two_keys():
    run = Run(TRANSFER)
    assert run.judge("transfer", source=1, target=2).lookups == [
        {"tool": "get_account", "args": {"id": 1}},
        {"tool": "get_account", "args": {"id": 2}},
    ]
    for number, owner in enumerate(["ada", "ada", "bo"], 1):
        run.record("get_account", {"owner": owner}, id=number)
    assert run.judge("transfer", source=1, target=2).legal
    assert run.judge("transfer", source=1, target=3).blockers[0].values == (
        Reading("payer.owner", "ada", "account", 1),
        Reading("payee.owner", "bo", "account", 3),
    )


@pytest.mark.parametrize(
    ("evidence", "move", "fault"),
    [
        ("{}", "{required_evidence: [e as args]}", "already use this name"),
        ("{}", "{required_evidence: [e as a-b]}", "cannot read this name"),
        ("{}", "{required_evidence: e, optional_evidence: e}", "it is required too"),
        ("{}", "{optional_evidence: ee}", "unknown evidence 'ee'"),
        ("{sources: get, live: true}", "{}", "needs a source with `fetch`"),
        ("{scope: shared}", "{}", "give it `max_age`"),
        ("{scope: shared, max_age: 1h, write_once: true}", "{}", "cannot be write_once"),
        ("{sources: {tool: go, fetch: true}}", "{tool: go}", "a move is never fetched"),
        ("{sources: {tool: get, key: result.id, fetch: true}}", "{}", "say how to call the tool"),
        ("{sources: {tool: get, key: args.a, fetch: {a: args.a}}}", "{}", "only the record's"),
        ("{sources: {tool: get, fetch: {a: key}}}", "{}", "unknown name 'key'"),
        ("{sources: {tool: get, fetch: always}}", "{}", "expected true, or the tool's"),
    ],
)
def test_faults(evidence, move, fault):
    with pytest.raises(MapError, match=fault):
        load(f"evidence: {{e: {evidence}}}\ntransitions: {{go: {move}}}")
