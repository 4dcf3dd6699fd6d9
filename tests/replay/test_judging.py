import pytest

from fpf_core import Outcome, OutcomeKind
from fpf_langgraph._replay.authorship import status_told
from fpf_langgraph._replay.messages import Reply
from fpf_langgraph._runtime.wording import (
    MOVE_TOOL,
    NEVER_RAN,
    UNHEARD,
    UNKNOWN,
    WITHDRAWN,
    edit_text,
    news_text,
    refusal_text,
    rejection_text,
)
from tests.replay.support import (
    ARCHIVE,
    CLAIM,
    IDLE,
    PREVIEW,
    lines,
    outcomes,
    replayed,
    text,
    turn,
    turns,
)


@pytest.fixture
def write_map(tmp_path):
    def write(body):
        (path := tmp_path / "map.yaml").write_text(f"fpf: 1\n{body}")
        return path

    return write


@pytest.mark.parametrize(
    ("waits", "reason"), [(2, ""), (3, "is stale"), (5, "is stale"), (6, "missing preview")]
)
def test_a_result_serves_for_ttl_steps_turns_and_is_dropped_once_expired(waits, reason):
    last = replayed(turns(CLAIM, PREVIEW, *[IDLE] * waits, ARCHIVE))[-1]
    assert last["legal"] == (not reason)
    assert reason in last["reason"]


def test_talk_is_not_a_step():
    talk = [{"role": "assistant", "content": "Shall I?"}, {"role": "user", "content": "Yes."}]
    assert outcomes([*turns(CLAIM, PREVIEW), *talk * 5, *turns(ARCHIVE)])[-1] == "continue"


def test_calls_of_one_turn_are_judged_on_the_state_at_its_start():
    messages = [*turns(CLAIM), *turn(PREVIEW, ARCHIVE), *turns(ARCHIVE)]
    assert outcomes(messages)[1:] == ["continue", "collect_evidence", "continue"]


def test_calls_that_clash_are_refused_and_independent_ones_are_not():
    messages = [*turns(CLAIM, PREVIEW), *turn(ARCHIVE, IDLE, PREVIEW)]
    assert outcomes(messages)[2:] == ["continue", "continue", "revise_plan"]


def test_an_id_repeated_within_a_turn_is_refused_and_its_results_go_in_order():
    messages = [*turns(CLAIM), *turn(IDLE, PREVIEW, ids=["c", "c"]), *turns(ARCHIVE)]
    assert outcomes(messages)[1:] == ["continue", "revise_plan", "continue"]


def test_results_are_matched_by_id_and_not_by_order():
    proposal, *results = turn(IDLE, PREVIEW)
    assert outcomes([*turns(CLAIM), proposal, *results[::-1], *turns(ARCHIVE)])[-1] == "continue"


def test_a_late_result_counts_from_when_it_came():
    proposal, result = turn(PREVIEW, ids=["slow"])
    messages = [*turns(CLAIM), proposal, *turns(ARCHIVE), result, *turns(ARCHIVE)]
    assert outcomes(messages)[2:] == ["collect_evidence", "continue"]


def test_a_call_with_no_result_does_not_take_that_of_a_later_call_with_its_id():
    rows = replayed(turns(CLAIM, (*PREVIEW[:2], None), ("list_tables", {}, PREVIEW[2]), ARCHIVE))
    assert [row["status"] for row in rows] == ["ran", "unknown", "ran", "ran"]
    assert rows[-1]["outcome"] == "collect_evidence"


def test_a_refused_call_that_ran_moves_the_state():
    rows = replayed(turns(("close_ticket", {}, "Closed."), CLAIM))
    assert [row["reason"] for row in rows] == [
        "close is legal in cleaning, not in triage",
        "claim is legal in triage, not in closed",
    ]


@pytest.mark.parametrize(
    ("result", "status"),
    [
        (refusal_text(Outcome(OutcomeKind.ABSTAIN, "no")), "refused"),
        (rejection_text("Not today.", ["archive"]), "rejected"),
        (rejection_text("", [], final=True), "rejected"),
        (WITHDRAWN, "refused"),
        (NEVER_RAN, "refused"),
        (edit_text("claim_ticket", {}) + "\nError: no such ticket", "failed"),
        ("Error: no such ticket", "failed"),
    ],
)
def test_a_call_that_did_not_succeed_moves_nothing(result, status):
    first, second = replayed(turns((*CLAIM[:2], result), CLAIM))
    assert (first["status"], second["outcome"]) == (status, "continue")


@pytest.mark.parametrize(
    "result", [UNKNOWN, UNHEARD, edit_text("claim_ticket", {"note": "long" * 1000}) + "\nClaimed."]
)
def test_after_an_unknown_outcome_a_move_must_be_legal_both_ways(result):
    doubted = (*CLAIM[:2], result)
    for later in (CLAIM, ("close_ticket", {}, "Closed.")):
        first, second = replayed(turns(doubted, later))
        assert (first["status"], second["legal"]) == ("unknown", False)


@pytest.mark.parametrize(("idempotent", "retry"), [("false", ["in_doubt"]), ("true", [])])
def test_only_an_idempotent_move_may_be_tried_again(write_map, idempotent, retry):
    path = write_map(f"transitions: {{pay: {{tool: pay, idempotent: {idempotent}}}}}")
    rows = replayed(turns(("pay", {}, UNKNOWN), *[("pay", {}, "Paid.")] * 2), map_path=path)
    assert [row["rules"] for row in rows] == [[], retry, []]


PAYING = """
evidence: {receipt: {sources: [{tool: pay, key: args.id}]}}
transitions:
  pay: {tool: pay}
  ship: {tool: ship, required_evidence: {receipt: args.id}}
"""


@pytest.mark.parametrize(
    ("ship", "more"),
    [
        (", required_evidence: {receipt: args.id}", ""),
        (", checks: {c: {any_of: [{required_evidence: {receipt: args.id}}, 'false']}}", ""),
        (", required_work: pay", ""),
        ("", "work_plans: {order: {moves: [pay, ship]}}"),
        ("", "rules: {r: {kind: route, moves: ship, to: pay, condition: 'true'}}"),
    ],
)
def test_no_refusal_sends_the_model_to_repeat_a_call_in_doubt(write_map, ship, more):
    path = write_map(PAYING.replace(", required_evidence: {receipt: args.id}", ship) + more)
    _, refused = replayed(
        turns(("pay", {"id": 1}, UNKNOWN), ("ship", {"id": 1}, "")), map_path=path
    )
    assert "not known whether the earlier call of pay took effect" in refused["reason"]
    assert refused["reason"].count("pay") == 1


@pytest.mark.parametrize(
    ("old", "new", "order", "remedy"),
    [
        ("", "", 2, "call pay"),
        ("{tool: pay}", "{tool: pay, idempotent: true}", 1, "call pay"),
        ("[{tool: pay,", "[{tool: [pay, get_payment],", 1, "call get_payment"),
    ],
)
def test_a_remedy_that_repeats_nothing_is_still_given(write_map, old, new, order, remedy):
    calls = turns(("pay", {"id": 1}, UNKNOWN), ("ship", {"id": order}, ""))
    _, refused = replayed(calls, map_path=write_map(PAYING.replace(old, new)))
    assert refused["reason"] == f"missing receipt for {order}: {remedy}"


def test_an_idempotent_retry_is_not_charged_again(write_map):
    path = write_map("""
evidence: {quote: {sources: [quote], invalidated_by: [pay]}}
transitions:
  pay: {tool: pay, idempotent: true, required_evidence: [quote]}
budgets: {once: {moves: [pay], max: 1, over: deny}}
""")
    messages = turns(("quote", {}, "5"), ("pay", {}, UNKNOWN), *[("pay", {}, "Paid.")] * 2)
    assert [row["legal"] for row in replayed(messages, map_path=path)[1:]] == [True, True, False]


@pytest.mark.parametrize(
    ("result", "charged"), [(WITHDRAWN, False), (UNKNOWN, True), ("Paid.", True)]
)
def test_a_budget_is_charged_only_for_a_call_that_started(write_map, result, charged):
    path = write_map(
        "transitions: {pay: {tool: pay}}\nbudgets: {once: {moves: [pay], max: 1, over: deny}}"
    )
    rows = replayed(turns(("pay", {}, result), ("pay", {}, "Paid.")), map_path=path)
    assert rows[1]["legal"] is not charged


@pytest.mark.parametrize(
    ("text", "flags", "status"),
    [
        ("The request timed out.", {"status": "error"}, "unknown"),
        ("", {"error": {"type": "timeout", "message": "Too slow."}}, "unknown"),
        ("Error: ReadTimeout('')\n Please fix your mistakes.", {}, "unknown"),
        ("The card was declined.", {"status": "error"}, "failed"),
    ],
)
def test_a_timeout_gives_no_charge_back(write_map, text, flags, status):
    budget = "{moves: [pay], max: 1, over: deny, release_on: failure}"
    path = write_map(f"transitions: {{pay: {{tool: pay}}}}\nbudgets: {{once: {budget}}}")
    messages = turns(("pay", {}, text), ("pay", {"to": "B"}, "Paid."))
    messages[1] |= flags
    first, second = replayed(messages, map_path=path)
    assert (first["status"], second["legal"]) == (status, status == "failed")


def test_the_state_follows_a_call_as_a_person_edited_it():
    result = f"{edit_text(*PREVIEW[:2])}\n{text(PREVIEW[2])}"
    messages = turns(CLAIM, ("close_ticket", {}, result), ARCHIVE)
    assert outcomes(messages) == ["continue"] * 3


def test_a_transcript_logged_from_requests_is_read_without_its_advice_and_news():
    advised = (*ARCHIVE[:2], "Not done yet. Call preview_delete now. Then call it again.")
    with_news = (*PREVIEW[:2], text(PREVIEW[2]) + news_text(["Now stale: a.", "Mind [this]."]))
    assert outcomes(turns(CLAIM, advised, with_news, ARCHIVE)) == [
        "continue",
        "collect_evidence",
        "continue",
        "continue",
    ]
    assert status_told(Reply("1", advised[2])) == "refused"
    assert status_told(Reply("1", "pay was NOT done, because of this rule: Ask.")) == "refused"


def test_a_refused_call_is_charged_on_the_evidence_that_it_was_judged_on(write_map):
    path = write_map("""
evidence: {price: {ttl_steps: 1, sources: [quote]}}
transitions:
  pay: {tool: pay, required_evidence: [price], checks: {polite: has(args.please)}}
budgets: {cap: {moves: [pay], sum: price, max: 10, over: deny}}
""")
    quote = ("quote", {}, 8)
    messages = turns(quote, ("pay", {}, "Paid."), quote, ("pay", {"please": 1}, "Paid."))
    assert [row["rules"] for row in replayed(messages, map_path=path)[1::2]] == [
        ["polite"],
        ["cap"],
    ]


def test_the_generated_tool_makes_moves_that_have_no_tool():
    hand_back = (MOVE_TOOL, {"move": "hand_back"}, "Done.")
    assert outcomes(turns(CLAIM, hand_back, CLAIM)) == ["continue"] * 3


@pytest.mark.parametrize("args", [{"move": "claim"}, {"move": "fly"}, {}, "{oops"])
def test_the_generated_tool_makes_no_other_move(args):
    assert outcomes(turns((MOVE_TOOL, args, "Done."), CLAIM)) == ["abstain", "continue"]


def test_a_check_that_lacks_evidence_keeps_its_own_name(write_map):
    path = write_map("""
evidence: {tests: {sources: [run_tests]}}
transitions:
  push:
    tool: push
    checks: {tested: {description: Test first., when: args.to_main, required_evidence: [tests]}}
""")
    [row] = replayed(turns(("push", {"to_main": True}, "Pushed.")), map_path=path)
    assert row["rules"] == ["needs tests", "tested"]


def test_runs_share_nothing():
    assert outcomes(lines(turns(CLAIM), turns(CLAIM))) == ["continue", "continue"]


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("2024-05-15T11:59", "continue"),
        ("2024-05-15 12:00:00", "abstain"),
        ("2024-05-15T13:00:00+02:00", "continue"),
        ("2024-05-15", "continue"),
    ],
)
def test_a_time_with_no_zone_is_utc(write_map, now, expected):
    check = "{open: 'now < timestamp(\"2024-05-15T12:00:00Z\")'}"
    path = write_map(f"transitions: {{pay: {{tool: pay, checks: {check}}}}}")
    assert outcomes(turns(("pay", {}, "Paid.")), "--now", now, map_path=path) == [expected]


def test_options_stand_in_for_the_host(write_map):
    path = write_map("""
roles: {clerk: {}}
evidence: {limit: {ttl_steps: 1}}
transitions:
  pay:
    tool: pay
    allowed_roles: [clerk]
    required_evidence: [limit]
    checks: {within: 'args.amount <= limit && actor == "a1"'}
""")
    messages = turns(*[("pay", {"amount": amount}, "Paid.") for amount in (5, 50, 5)])
    options = ("--role", "clerk", "--actor", "a1", "--evidence", "limit=10")
    assert outcomes(messages, map_path=path) == ["abstain"] * 3
    assert outcomes(messages, *options, map_path=path) == ["continue", "abstain", "continue"]
