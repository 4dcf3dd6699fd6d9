"""What real policies need: dispatchers, guarded reads, absent records, turns and digits."""

import pytest

from fpf_core._seam import Proposal, Result
from tests.core.support import Chat, Run, said, told

SERVICE = """
    transitions:
      credit:
        tool: call
        when: args.name == "credit"
        checks: {small: json(args.payload).amount <= 500}
      close: {tool: call, when: args.name.startsWith("c") && has(args.force)}
"""


@pytest.mark.parametrize(
    ("args", "move", "reason"),
    [
        ({"name": "credit", "payload": '{"amount": 5}'}, "credit", ""),
        ({"name": "credit", "payload": {"amount": 5}}, "credit", ""),
        ({"name": "credit", "payload": '{"amount": 501}'}, "credit", "small"),
        ({"name": "credit", "payload": '{"amount": 900, "amount": 5}'}, "credit", "a key twice"),
        ({"name": "credit", "payload": '{"amount": NaN}'}, "credit", "error"),
        ({"name": "credit", "payload": "amount=5"}, "credit", "not JSON"),
        ({"name": "close", "force": True}, "close", ""),
        ({"name": "wipe"}, None, "none of the moves"),
        ({"name": "credit", "force": True}, None, "more than one move (credit, close)"),
        ({}, None, "do not tell"),
    ],
)
def test_a_call_is_the_one_move_whose_when_is_true(args, move, reason):
    outcome = Run(SERVICE).judge("call", **args)
    assert (outcome.move, outcome.legal) == (move, not reason)
    assert reason in outcome.reason


def test_naming_a_move_does_not_get_round_its_when():
    assert not Run(SERVICE).attempt("close", name="wipe").legal


def test_a_when_that_fails_may_be_true_so_no_other_move_is_taken():
    run = Run("transitions: {a: {tool: t, when: args.n > 0}, b: {tool: t, when: args.m > 0}}")
    assert not run.judge("t", n=1).legal
    assert run.judge("t", n=1, m=0).move == "a"


def test_a_dispatched_move_keeps_its_state():
    run = Run("""
        start: {state: one}
        transitions:
          a: {tool: t, when: args.n == 1, from_state: one, to_state: two}
          b: {tool: t, when: args.n == 2, from_state: two}
    """)
    assert said(run.judge("t", n=2)) == "ABSTAIN: b is legal in two, not in one"
    run.record("t", n=1)
    assert run.judge("t", n=2).legal


FILES = """
    evidence:
      file:
        sources: {tool: stat, key: args.path, fetch: true, absent_if: result.contains("ENOENT")}
    transitions:
      write:
        tool: write
        optional_evidence: {file: args.path}
        requires_human_authorization: file != null
      move: {tool: move, required_evidence: {file: args.path}}
"""


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ({"size": 1}, "escalate"),
        ("ENOENT: no such file", "continue"),
        (Result.of("ENOENT: no such file", failed=True), "continue"),
        (Result.of("EACCES", failed=True), "collect_evidence"),
        (Result("ENOENT, or a timeout", failed=True, in_doubt=True), "collect_evidence"),
    ],
)
def test_not_found_is_an_answer_even_as_an_error(answer, kind):
    chat = Chat(FILES, {"stat": lambda path: answer})
    assert chat.verdict("write", path="a").kind == kind
    assert len(chat.looked_up) == 1


def test_an_absent_record_replaces_the_one_held_and_is_looked_up_anew():
    disk = {}
    chat = Chat(FILES, {"stat": lambda path: disk.get(path, "ENOENT")})
    chat.call("stat", {"size": 1}, path="a")
    chat.call("stat", "ENOENT", failed=True, path="a")
    assert told(chat.verdict("move", path="a")).startswith('file for "a" does not exist')
    disk["a"] = {"size": 2}
    assert chat.verdict("write", path="a").kind == "escalate"


READS = """
    evidence:
      verified: {sources: verify}
      owner: {sources: {tool: get_owner, key: args.id, fetch: true}}
      line: {sources: {tool: get_line, key: args.id, fetch: true}}
    budgets: {reads: {moves: read, max: 2, over: deny}}
    transitions:
      read:
        tool: get_line
        read_only: true
        required_evidence: {verified: null, owner: args.id}
        checks: {own: {description: Only your own lines., condition: owner.name == "me"}}
        requires_human_authorization: args.id == "vip"
      refill: {tool: refill, required_evidence: {line: args.id}}
"""
TOOLS = {"get_owner": lambda id: {"name": "you" if id == "x" else "me"}, "get_line": dict}


def test_a_guarded_read_is_fetched_only_when_it_is_legal():
    chat = Chat(READS, TOOLS)
    assert "get_line was not called (missing verified: call verify)" in told(
        chat.verdict("refill", id="a")
    )
    assert chat.looked_up == []
    chat.call("verify", "ok")
    assert chat.verdict("refill", id="a").fires
    assert "Only your own lines." in told(chat.verdict("refill", id="x"))
    assert "call it yourself" in told(chat.verdict("refill", id="vip"))
    assert [args["id"] for tool, args in chat.looked_up if tool == "get_line"] == ["a"]
    assert not chat.verdict("get_line", id="a").has_effect
    assert chat.verdict("refill", id="a").has_effect


def test_lookups_keep_within_their_budget():
    chat = Chat(READS, TOOLS, evidence=["verified"])
    verdicts = chat.propose(*(Proposal("refill", {"id": key}) for key in "abc"))
    assert [verdict.fires for verdict in verdicts] == [True, True, False]


def test_a_read_that_needs_its_own_record_is_not_fetched():
    circular = READS.replace("owner: args.id}", "owner: args.id, line: args.id}")
    chat = Chat(circular, TOOLS, evidence=["verified"])
    assert not chat.verdict("refill", id="a").fires
    assert all(tool != "get_line" for tool, _ in chat.looked_up)


def test_a_dispatcher_is_fetched_only_as_its_read():
    rules = """
        evidence:
          line:
            sources: {tool: call, key: args.id, when: args.op == "get", fetch: {id: key, op: OP}}
        transitions:
          read: {tool: call, when: args.op == "get", read_only: true}
          wipe: {tool: call, when: args.op == "wipe"}
          refill: {tool: refill, required_evidence: {line: args.id}}
    """
    for op, fires in (("get", True), ("wipe", False)):
        chat = Chat(rules.replace("OP", f"'\"{op}\"'"), {"call": dict})
        assert chat.verdict("refill", id="a").fires is fires
        assert bool(chat.looked_up) is fires


def test_a_budget_for_one_turn_begins_again_with_each():
    chat = Chat("""
        budgets: {single: {moves: [a, b], max: 1, window: turn, over: deny, description: One only.}}
        transitions: {a: {tool: a}, b: {tool: b}}
    """)
    for _ in range(4):
        first, second = chat.propose(Proposal("a", {}), Proposal("b", {}))
        assert first.fires and "One only." in told(second)
        chat.turn.play(first, Result())
        assert told(chat.turn.judge(Proposal("b", {}))).startswith("One only. (budget single")
    assert len(chat.state.to_dict()["spent"]["single"]["null"]) <= 2


def test_a_rule_may_be_cel_on_what_its_move_reads():
    run = Run("""
        evidence: {order: {sources: {tool: get, key: args.id}}}
        rules:
          big: {kind: block, moves: pay, condition: {and: [order.total > 9, {not: args.sure}]}}
        transitions: {pay: {tool: pay, required_evidence: {order: args.id}}}
    """)
    assert run.judge("pay", id="a", sure=False).kind == "collect_evidence"
    run.record("get", {"total": 10}, id="a")
    assert said(run.judge("pay", id="a", sure=False)) == "ABSTAIN: big: a rule blocks this"
    assert said(run.judge("pay", id="a")) == "ABSTAIN: big: it cannot be evaluated"
    assert run.judge("pay", id="a", sure=True).legal


BY_DIGITS = """
    constants: {desk: ["(555) 010-9999"]}
    transitions:
      text:
        tool: text
        origins: {args.to: {from: [user_message, desk], compare: digits, otherwise: refuse}}
"""


@pytest.mark.parametrize(
    ("written", "value", "is_accepted"),
    [
        ("It is (555) 010-2030.", "555-010-2030", True),
        ("It is 555.010.2030, thanks", 5550102030, True),
        ("5550102030", "(555) 010 2030", True),
        ("+1 (555) 010\N{EN DASH}2030", "+15550102030", True),
        ("555-010-2030 2 GB please", "5550102030", True),
        ("555-010-2030 2GB please", "5550102030", True),
        ("5550102030 2 GB please", "555-010-2030", True),
        ("555-010-2030/555-010-2031", "5550102031", True),
        ("(555)-010-2030", "5550102030", True),
        ("(555) - 010 - 2030", "5550102030", True),
        ("555  010  2030", "5550102030", True),
        ("order 12 555-010-2030", "5550102030", True),
        ("order 12345 5550102030", "5550102030", True),
        ("order 12345 5550102030", "12345", True),
        ("Line 2 (555) 010-2030", "5550102030", True),
        ("2 - 555.010.2030 10 GB", "5550102030", True),
        ("555 010 2030 10 GB", "5550102030", True),
        ("(555) 010 2030 2GB", "5550102030", True),
        ("555 010 2030 555 010 2031", "5550102031", True),
        ("+44 20 7946 0958 2 GB", "+442079460958", True),
        ("06 12 34 56 78 2 fois", "0612345678", True),
        ("On 2030-01-05 555 010 2030 failed", "5550102030", True),
        ("On 05/01/2030 020 7946 0958 failed", "02079460958", True),
        ("At 10:30 020 7946 0958 failed", "02079460958", True),
        ("+1 (555) 010-2030 2 GB", "5550102030", False),
        ("0044 207-946-0958", "2079460958", False),
        ("44 207 946 0958", "2079460958", False),
        ("555 010-2030", "0102030", False),
        ("3782 822463 10005", "3782822463", False),
        ("06 12 34 56 78", "06123456", False),
        ("我的电话是5550102030。", "555-010-2030", True),
        ("4111 1111 1111 1111x", "411111111111", False),
        ("5550102030@example.org", "5550102030", False),
        ("+1 555-010-2030", "5550102030", False),
        ("Use the desk", "555 010 9999", True),
        ("It is (555) 010-2030.", "010-2030", False),
        ("It is (555) 010-2030.", "555", False),
        ("It is 555-010-2030.", "555-010-2031", False),
        ("It is 555-010-2030.", "5550102030@example.org", False),
        ("Order A5550102030", "5550102030", False),
        ("555, then 010, then 2030", "5550102030", False),
    ],
)
def test_digits_are_compared_whole_and_anything_else_is_refused(written, value, is_accepted):
    run = Run(BY_DIGITS)
    run.state.add_user_message(written)
    outcome = run.judge("text", to=value)
    assert outcome.kind == ("continue" if is_accepted else "abstain")
    assert is_accepted or outcome.explanation == "to must come from the user's messages or desk"
