"""The promise across real processes and real kills. Strict msgpack is on in all of them."""

import time
from contextlib import closing

from fpf_langgraph._runtime.wording import NEVER_RAN, UNKNOWN
from fpf_langgraph.testing import call
from tests.production.desk import wish

LOOK_UP = call("get_order", order=7)
REFUND = call("refund", order=7, amount=60)
NOTIFY = call("notify")
SHORT_LEASE = 0.3


def pause(desk, *siblings, thread="t"):
    ending = desk.run(wish(LOOK_UP, [REFUND, *siblings]), thread=thread)
    (ask,) = ending.asks
    return ask, ending.checkpoint


def die_after_the_refund(desk):
    desk.lease_seconds = SHORT_LEASE
    ask, paused = pause(desk)
    desk.start(ask.approve(), hold=["refunded"]).reach("refunded").kill()
    return ask, paused


def test_one_process_asks_and_another_approves(desk):
    ask, _ = pause(desk)
    assert desk.effects() == []

    ending = desk.run(ask.approve())

    assert (ending.asks, ending.told["refund"]) == ([], "refunded 60")
    assert desk.effects() == ["refund 60"]


def test_a_second_resume_waits_for_the_result_of_the_first(desk):
    ask, _ = pause(desk, NOTIFY)
    winner = desk.start(ask.approve(), hold=["refunded"]).reach("refunded")
    loser = desk.start(ask.approve(), hold=["waiting"]).reach("waiting").go_on()

    won, lost = winner.go_on().ending(), loser.ending()

    assert desk.effects() == ["notify", "refund 60"]
    assert (won.statuses["refund"], lost.statuses["refund"]) == ("ran", "replayed")
    assert won.told == lost.told
    assert (lost.told["refund"], lost.told["notify"]) == ("refunded 60", "sent")


def test_of_two_that_both_found_no_claim_one_runs_and_both_report_what_it_ran(desk):
    ask, _ = pause(desk, NOTIFY)
    answers = ask.approve(), ask.edit({"order": 7, "amount": 30})
    runs = [desk.start(answer, hold=["claiming"]).reach("claiming") for answer in answers]

    for run in runs:
        run.go_on()
    first, second = (run.ending() for run in runs)

    assert desk.effects() in (["notify", "refund 60"], ["notify", "refund 30"])
    assert {first.statuses["refund"], second.statuses["refund"]} == {"ran", "replayed"}
    assert first.told == second.told
    assert first.told["refund"].endswith(desk.effects()[1].replace("refund", "refunded"))


def test_a_yes_in_flight_does_not_overtake_a_no(desk):
    ask, _ = pause(desk)
    yes = desk.start(ask.approve(), hold=["claiming"]).reach("claiming")

    no = desk.run(ask.reject("wrong order"))

    assert "wrong order" in no.told["refund"]
    assert yes.go_on().ending().told == no.told
    assert desk.effects() == []


def test_two_reviewers_answer_for_two_calls_of_one_turn_at_once(desk):
    asks = desk.run(wish(LOOK_UP, [REFUND, call("close_account")])).asks
    by_tool = {action["name"]: ask for ask in asks for action in ask.actions}
    first = desk.start(by_tool["refund"].approve(), hold=["claiming"]).reach("claiming")

    second = desk.run(by_tool["close_account"].approve())  # it finds the first yes in the ledger

    assert (second.told["refund"], second.told["close_account"]) == ("refunded 60", "closed")
    assert first.go_on().ending().statuses["refund"] == "replayed"
    assert desk.effects() == ["close_account", "refund 60"]


def test_a_kill_before_the_claim_loses_nothing(desk):
    ask, _ = pause(desk)
    desk.start(ask.approve(), hold=["claiming"]).reach("claiming").kill()

    assert desk.run(ask.approve()).told["refund"] == "refunded 60"
    assert desk.effects() == ["refund 60"]


def test_a_second_approval_after_a_kill_does_not_rerun_and_the_host_can_settle(desk):
    ask, paused = die_after_the_refund(desk)

    ending = desk.run(ask.approve())
    assert (ending.told["refund"], ending.statuses["refund"]) == (UNKNOWN, "unknown")

    with closing(desk.ledger()) as ledger:
        (entry,) = ledger.unknown()
        assert (entry.thread_id, entry.tool, entry.args) == ("t", "refund", REFUND["args"])
        ledger.settle(entry.key, "the bank shows refund 8841")
        assert ledger.unknown() == []
    replay = desk.run(None, checkpoint=paused)

    assert (replay.asks, replay.told["refund"]) == ([], "the bank shows refund 8841")
    assert desk.effects() == ["refund 60"]


def test_going_on_after_a_kill_does_not_rerun_or_ask_again(desk):
    _, paused = die_after_the_refund(desk)

    ending = desk.run(None)
    assert (ending.told["refund"], ending.statuses["refund"]) == (UNKNOWN, "unknown")

    with closing(desk.ledger()) as ledger:
        (entry,) = ledger.unknown()
        ledger.settle(entry.key, ran=False)

    assert desk.run(None, checkpoint=paused).told["refund"] == NEVER_RAN
    assert desk.effects() == ["refund 60"]


def test_a_tool_slower_than_the_lease_is_not_taken_for_dead(desk):
    desk.lease_seconds = 1
    ask, _ = pause(desk)
    slow = desk.start(ask.approve(), hold=["refunded"]).reach("refunded")
    lapse = time.monotonic() + 1.5 * desk.lease_seconds
    rival = desk.start(ask.approve(), hold=["waiting"]).reach("waiting").go_on()

    time.sleep(max(0, lapse - time.monotonic()))  # here the passing of time is the subject
    with closing(desk.ledger()) as ledger:
        assert ledger.unknown() == []

    assert slow.go_on().ending().told["refund"] == rival.ending().told["refund"] == "refunded 60"
    assert desk.effects() == ["refund 60"]


def test_a_shared_budget_holds_when_three_threads_all_saw_room_in_it(desk):
    small = wish(LOOK_UP, call("refund", order=7, amount=40))
    runs = [desk.start(small, thread=thread, hold=["claiming"]) for thread in "abc"]
    for run in runs:
        run.reach("claiming")

    for run in runs:
        run.go_on()
    endings = [run.ending() for run in runs]

    assert desk.effects() == ["refund 40", "refund 40"]
    (refused,) = (ending for ending in endings if ending.statuses["refund"] == "refused")
    assert "daily" in refused.told["refund"]


def test_a_yes_does_not_pass_a_budget_that_a_killed_worker_spent_during_the_pause(desk):
    ask, _ = pause(desk, thread="other")
    die_after_the_refund(desk)

    ending = desk.run(ask.approve(), thread="other")

    assert "daily" in ending.told["refund"]
    assert desk.effects() == ["refund 60"]
