"""The user's own yes, what is owed, and what the user is told."""

from dataclasses import replace

import pytest

from fpf_core._seam import Person, Proposal, Result, VoidVote, Vote, is_plain_yes
from tests.core.support import Chat, Run, told

REFILL = """
    sensitive: {card: last4}
    evidence: {line: {sources: {tool: get, key: args.id}}}
    transitions:
      refill:
        tool: refill
        required_evidence: {line: args.id}
        checks: {few: args.gb < 9}
        confirm:
          say: '"Pay $" + string(args.gb * line.price) + " with " + args.card + "?"'
          when: args.gb > 1
        requires_human_authorization: args.gb > 5
        tell_user: '"Charged " + args.card + ", receipt " + result.id + "."'
"""
ORDER = {"id": "a", "gb": 2, "card": "4111111111114242"}


@pytest.fixture
def chat():
    chat = Chat(REFILL)
    chat.call("get", {"price": 1.5}, id="a")
    return chat


def test_a_call_waits_for_the_users_yes_to_its_sentence(chat):
    verdict = chat.verdict("refill", **ORDER)
    sentence, token = verdict.confirmation
    assert (verdict.fires, sentence) == (False, "Pay $3 with **********4242?")
    assert verdict.outcome().confirmation == sentence
    assert chat.verdict("refill", confirmed=token, **ORDER).fires
    assert chat.verdict("refill", **ORDER | {"gb": 1}).fires
    assert chat.verdict("refill", **ORDER | {"gb": 9}).confirmation is None


def test_a_yes_covers_only_those_arguments_and_those_words(chat):
    _, token = chat.verdict("refill", **ORDER).confirmation
    for change in ({"card": "5555555555554242"}, {"note": "not in the sentence"}):
        assert chat.verdict("refill", confirmed=token, **ORDER | change).confirmation
    chat.call("get", {"price": 2}, id="a")
    assert "$4" in chat.verdict("refill", confirmed=token, **ORDER).confirmation.sentence


def test_neither_the_user_nor_a_reviewer_answers_for_the_other(chat):
    verdict = chat.verdict("refill", **ORDER | {"gb": 6})
    asked = replace(verdict.proposal, request=chat.turn.ask(verdict))
    approved = chat.turn.vote(asked, Vote(type="approve", time=0))
    token = verdict.confirmation.token
    assert not chat.turn.judge(approved).fires
    assert not chat.turn.judge(replace(verdict.proposal, confirmed=token)).fires
    assert chat.turn.judge(replace(approved, confirmed=token)).fires


@pytest.mark.parametrize("args", [{}, {"what": 7}, {"what": " "}, {"what": "x" * 2001}])
def test_a_sentence_that_cannot_be_made_refuses(args):
    assert (
        Run("transitions: {t: {tool: t, confirm: args.what}}").judge("t", **args).kind == "abstain"
    )


def test_an_argument_cannot_add_lines_or_reorder_the_sentence():
    outcome = Run("transitions: {t: {tool: t, confirm: args.a}}").judge("t", a="A\n\nB\u202e\x1b")
    assert outcome.confirmation == "A B\\u202e\\u001b"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("3 * 1.1", "3.3"),
        ("1234567.5", "1234567.5"),
        ("2e7", "20000000"),
        ("size(string(0.1 * 3))", "3"),
        ("args.id", "3.3000000000000003"),
        ("[0.1, 2].map(n, string(n * 3)).join()", "0.36"),
        ("now", "2030-01-01T12:00:00Z"),
    ],
)
def test_a_number_in_a_sentence_reads_as_a_person_writes_it(value, text):
    run = Run(f"transitions: {{t: {{tool: t, confirm: 'string({value})'}}}}")
    assert run.judge("t", id="3.3000000000000003").confirmation == text


def test_only_a_plain_yes_is_one():
    yes = ["yes", " Yes! ", "Yes, please.", "OK, go ahead", "y", "That\u2019s correct, thanks"]
    other = ["", "yes?", "Yes, but only one", "no", "thanks", "yesterday", "not ok", "yes 2"]
    assert [text for text in yes + other if is_plain_yes(text)] == yes


def test_a_receipt_comes_from_the_record_of_a_success(chat):
    verdict = chat.verdict("refill", **ORDER | {"gb": 1})
    assert verdict.receipt(Result.of({"id": "R1"})) == "Charged **********4242, receipt R1."
    assert verdict.receipt(Result.of({"id": "R1"}, failed=True)) is None
    assert verdict.receipt(Result.of("done")) is None


OWED = """
    commitments:
      check:
        description: Look the bill up again.
        after: {move: pay, key: args.bill, when: result != "free"}
        met_by: {tool: get_bill, key: args.id, when: result.status != "unknown"}
      note:
        after: {move: refill, key: args.line}
        met_by: {tool: add_note, key: args.id, call: {id: key, text: '"Added."'}}
    transitions: {pay: {tool: pay}, refill: {tool: refill}}
"""


def test_a_debt_opens_on_success_and_closes_on_a_matching_success():
    chat = Chat(OWED)
    chat.call("pay", "free", bill="B0")
    chat.call("pay", failed=True, bill="B0")
    assert chat.state.debts == []
    chat.call("pay", "sent", bill="B1")
    (debt,) = chat.state.debts
    assert (debt.text, debt.call) == ('Look the bill up again. (call get_bill for "B1")', None)
    chat.turn.end()
    chat.reload()
    chat.call("get_bill", {"status": "paid"}, id="B2")
    chat.call("get_bill", {"status": "unknown"}, id="B1")
    chat.call("get_bill", {"status": "paid"}, failed=True, id="B1")
    assert chat.state.debts == [debt]
    chat.call("get_bill", {"status": "paid"}, id="B1")
    assert chat.state.debts == [] and "debts" not in chat.state.to_dict()


def test_a_call_beside_the_move_does_not_meet_its_debt():
    chat = Chat(OWED)
    for verdict in chat.propose(Proposal("pay", {"bill": "B"}), Proposal("get_bill", {"id": "B"})):
        assert chat.turn.play(verdict, Result.of({"status": "due"}))
    assert len(chat.state.debts) == 1


@pytest.mark.parametrize("settings", ["", "    sensitive: [line]"])
def test_the_guards_own_call_meets_it_at_once(settings):
    chat = Chat(settings + OWED)
    chat.call("refill", line="L-12345678")
    (debt,) = chat.turn.debts()
    assert ("L-123" in debt.text + str(debt.key)) is not bool(settings)
    assert debt.call.tool == "add_note" and debt.call.args["text"] == "Added."
    args = {"id": "L-12345678", "text": "Added.", "urgent": False}
    chat.turn.play(chat.turn.judge(Proposal("add_note", args)), Result())
    assert chat.state.debts == []


def test_a_debt_whose_key_cannot_be_read_is_still_owed_until_it_is_released():
    run = Run(OWED)
    run.record("refill")
    assert [(debt.text, debt.call) for debt in run.state.debts] == [("note: call add_note", None)]
    run.state.release("note")
    run.record("refill", line="L")
    run.state.accept("note")
    assert run.state.debts == []


def test_reviewers_read_a_tiers_description():
    chat = Chat("""
        transitions:
          pay:
            tool: pay
            approval:
              - {when: args.n > 5, approver_if: approver.boss, description: Big., background: true}
              - {when: args.n > 1}
    """)
    verdict = chat.verdict("pay", n=9)
    request = chat.turn.ask(verdict)
    assert verdict.reasons_to_ask[0].message == "needs a person's yes: Big."
    assert (request.background, request.quorums[0].described(1)) == (True, "someone (Big.)")
    verdict = chat.verdict("pay", n=2)
    assert not chat.turn.ask(verdict).background


def test_an_edit_is_no_yes_for_a_tier_that_allows_no_edits():
    chat = Chat("transitions: {t: {tool: t, approval: [{}, {when: args.n > 5, allow: approve}]}}")
    verdict = chat.verdict("t", n=1)
    asked = replace(verdict.proposal, request=chat.turn.ask(verdict))
    edit = Vote(type="edit", by=Person("ann"), time=0)
    with pytest.raises(VoidVote, match="allows no edits"):
        chat.turn.vote(asked, edit, Proposal("t", {"n": 9}))
    assert chat.turn.judge(chat.turn.vote(asked, edit, Proposal("t", {"n": 2}))).fires


ASKING = """
    evidence: {agreed: {ask: "Go ahead?"}}
    budgets: {cap: {moves: go, sum: args.n, max: 5, over: deny, description: At most five.}}
    transitions:
      go: {tool: go, required_evidence: agreed}
      wrap: {tool: wrap, required_evidence: agreed, checks: {c: agreed == args.paper}}
"""


NOES = [False, "no", "No, too dear.", " NO", {"approved": False}, '{"approved": false}', "false"]
NOES += [
    "No I don't want that",
    "Do not pay",
    "Absolutely not",
    "Not approved",
    "I do not approve",
    "I decline",
    "No thanks I changed my mind",
    "No because it is too dear",
    "no sir",
    "**No**",
    "no \N{THUMBS DOWN SIGN}",
]


@pytest.mark.parametrize("answer", NOES)
def test_a_no_opens_nothing_and_is_asked_again_in_a_later_turn(answer):
    chat = Chat(ASKING)
    proposal = chat.verdict("go", n=1).proposal
    chat.turn.answer("agreed", None, answer)
    assert told(chat.turn.judge(proposal)) == "agreed: the answer was no"
    assert chat.verdict("wrap", paper=answer).fires  # its rule reads the answer
    assert chat.verdict("go", n=1).kind == "ask"
    for reason in ("No longer needed", "Don't need it"):
        chat.turn.answer("agreed", None, reason)
        assert chat.turn.judge(proposal).fires


@pytest.mark.parametrize(
    ("answer", "opens_an_ask", "opens_an_event"),
    [
        *[(blank, False, True) for blank in (0, 0.0, "0", "", " ", [], {}, {"a": None, "b": [""]})],
        ({"approved": False, "comment": "Too dear."}, False, True),
        (["no"], False, True),
        (False, False, False),
        *[(data, True, True) for data in (True, 7, "0000", ["A1"], {"age": 0, "name": "Ann"})],
    ],
)
@pytest.mark.parametrize("more", ["", "    sensitive: [agreed]"])
def test_an_answer_must_say_something_and_an_event_need_only_come(
    answer, opens_an_ask, opens_an_event, more
):
    for key, opens in (("ask", opens_an_ask), ("awaits", opens_an_event)):
        chat = Chat(ASKING.replace("ask:", f"{key}:") + more)
        proposal = chat.verdict("go", n=1).proposal
        chat.turn.answer("agreed", None, answer)
        assert chat.turn.judge(proposal).kind == ("continue" if opens else "abstain")
        assert chat.verdict("wrap", paper=answer).fires  # its rule reads the answer


def test_none_is_no_answer_though_the_host_need_give_no_value():
    chat = Chat(ASKING)
    assert chat.verdict("go", n=1).kind == "ask"
    with pytest.raises(ValueError, match="it is empty"):
        chat.turn.answer("agreed", None, None)
    chat.state.add_evidence("agreed")
    assert chat.verdict("go", n=1).fires


def test_a_refusal_gives_only_the_broken_rule_in_its_authors_words():
    refusal = told(Chat(ASKING).verdict("go", n=9))
    assert refusal == "At most five. (budget cap has 5 of 5 left, and this takes 9)"


@pytest.mark.parametrize(
    "sum_",
    ["20.0 % 5 == 0", "7 % 2.5 == 2", "0.3 % 0.1 == 0", "-7.5 % 2 == -1.5", "args.n % 5 == 0"],
)
def test_whole_and_fractional_numbers_mix_in_a_remainder(sum_):
    run = Run(f"transitions: {{t: {{tool: t, checks: {{c: '{sum_}', d: '1.0 % args.n == 1'}}}}}}")
    assert run.judge("t", n=20.0).legal
    assert "modulus by zero" in run.judge("t", n=0).reason
