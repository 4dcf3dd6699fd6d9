"""What all three ledgers promise."""

import random
import secrets
import time
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from fpf_langgraph._ledger import sql
from fpf_langgraph._ledger.base import Cell, Commit, Outdated, OverBudget
from fpf_langgraph._ledger.records import CallRecord
from tests.ledger.support import (
    CALL,
    DAY,
    NOON,
    abandon,
    charge,
    claim,
    complete,
    end,
    lookup,
    open_url,
    spent,
    write,
)

TICK = timedelta(microseconds=1)


def test_a_call_is_claimed_once_and_keeps_its_first_result(ledger):
    assert lookup(ledger, "k") is None
    assert claim(ledger, "k") is None
    entry = claim(ledger, "k", owner="w2", args={"amount": 500})
    assert (entry.key, entry.status, entry.result) == ("k", "running", None)
    assert {field: getattr(entry, field) for field in CALL} == CALL
    assert claim(ledger, "k") == entry

    end(ledger, "k", result={"content": "first"})
    assert not write(ledger, entry.then("done", result={"content": "second"}))
    entry = claim(ledger, "k")
    assert (entry.status, entry.result) == ("done", {"content": "first"})


def test_a_suspended_call_passes_on_and_is_not_charged_again(ledger):
    claim(ledger, "k", charge(100))
    end(ledger, "k", "suspended")
    assert claim(ledger, "k", charge(100), owner="w2") is None
    assert (lookup(ledger, "k").owner, spent(ledger)) == ("w2", 100)


def test_a_lease_lapses_unless_its_owner_renews_or_suspends(ledger):
    ledger._lease_seconds = 1
    for key in ("renewed", "suspended", "lapsed"):
        claim(ledger, key)
    end(ledger, "suspended", "suspended")
    ledger._lease_seconds = 600
    ledger._renew("renewed", "w1")
    ledger._renew("lapsed", "w2")
    time.sleep(1.01)
    assert [entry.key for entry in ledger.unknown()] == ["lapsed"]
    assert claim(ledger, "suspended") is None
    assert lookup(ledger, "suspended").status == "running"


def test_an_unknown_call_never_runs_again_but_takes_a_late_result(ledger):
    abandon(ledger, "k")
    ledger._renew("k", "w1")
    assert claim(ledger, "k", owner="w2").status == "unknown"
    assert abs(ledger.unknown()[0].claimed_at - datetime.now(UTC)) < timedelta(minutes=5)
    end(ledger, "k", result={"content": "late"})
    assert (lookup(ledger, "k").result, ledger.unknown()) == ({"content": "late"}, [])


def test_unknown_calls_are_listed_oldest_first(ledger):
    for key in "cadb":
        abandon(ledger, key)
    assert [entry.key for entry in ledger.unknown()] == list("cadb")


@pytest.mark.parametrize(("ran", "left_charged"), [(True, 35), (False, 5)])
def test_settling_is_final(ledger, ran, left_charged):
    complete(ledger, "other", charge(5))
    abandon(ledger, "k", charge(30))
    as_the_worker_knew_it = lookup(ledger, "k")
    ledger.settle("k", "checked", ran=ran)
    assert not write(ledger, as_the_worker_knew_it.then("done", result={"content": "late"}))
    assert claim(ledger, "k").result == {"settled": True, "ran": ran, "result": "checked"}
    assert (spent(ledger), ledger.unknown()) == (left_charged, [])


def test_only_an_unknown_call_can_be_settled(ledger):
    complete(ledger, "a", charge(1))
    claim(ledger, "b", charge(1))
    for key, cause in [("a", "is done"), ("b", "is running"), ("c", "no call 'c'")]:
        with pytest.raises(ValueError, match=cause):
            ledger.settle(key, ran=False)
    assert spent(ledger) == 2


def test_any_text_round_trips(ledger):
    long = secrets.token_hex(20_000)
    for text in ["a\0b", "a\0c", "\ud800", "é😀\u202e\uffff", "'; %s ? {now} \\", "", long]:
        value = {text: [text, 10**30, 0.1, None]}
        reserved = charge(1, budget=text, key=text)
        claim(ledger, text, reserved, thread_id=text, tool=text, args=value, approver=text)
        end(ledger, text, result=value)
        entry = lookup(ledger, text)
        assert {entry.key, entry.thread_id, entry.tool, entry.approver} == {text}
        assert entry.args == entry.result == value
        assert spent(ledger, budget=text, key=text, excluding="other") == 1


def test_amounts_are_exact(ledger):
    for key in "abc":
        claim(ledger, key, charge("0.1", limit="0.3"))
    assert spent(ledger) == Decimal("0.3")
    with pytest.raises(OverBudget):
        claim(ledger, "d", charge("1e-40", limit="0.3"))


def test_a_claim_over_one_budget_takes_nothing(ledger):
    with pytest.raises(OverBudget) as refusal:
        claim(ledger, "k", charge(1), charge(101, budget="weekly"))
    assert refusal.value.reservation.budget_id == "weekly"
    assert (lookup(ledger, "k"), spent(ledger), spent(ledger, budget="weekly")) == (None, 0, 0)


def test_two_reservations_on_one_budget_add_up(ledger):
    with pytest.raises(OverBudget):
        claim(ledger, "k", charge(60), charge(60))


def test_a_repeated_claim_gets_its_entry_though_the_budget_is_full(ledger):
    complete(ledger, "k", charge(100))
    assert claim(ledger, "k", charge(100)).status == "done"
    assert (spent(ledger), spent(ledger, excluding="k")) == (100, 0)


def test_a_yes_passes_the_limit_and_still_counts(ledger):
    assert claim(ledger, "a", charge(150, limit=None)) is None
    with pytest.raises(OverBudget):
        claim(ledger, "b", charge(1))
    assert claim(ledger, "c", charge(100, key="c2"), charge(100, budget="weekly")) is None


def test_a_charge_leaves_its_window_on_the_dot(ledger):
    claim(ledger, "a", charge(100, at=NOON.astimezone(timezone(timedelta(hours=9)))))
    assert (spent(ledger, since=NOON - TICK), spent(ledger, since=NOON)) == (100, 0)
    with pytest.raises(OverBudget):
        claim(ledger, "b", charge(1, at=NOON + DAY - TICK))
    with pytest.raises(OverBudget):
        claim(ledger, "b", charge(1, at=NOON + 999 * DAY, window=None))
    assert claim(ledger, "b", charge(100, at=NOON + DAY)) is None


def test_prune_forgets_only_old_finished_calls(ledger, monkeypatch):
    monkeypatch.setattr(sql, "BATCH", 2)
    for key in "abcde":
        complete(ledger, key)
    claim(ledger, "running")
    claim(ledger, "suspended")
    end(ledger, "suspended", "suspended")
    abandon(ledger, "unknown")
    assert ledger.prune(DAY) == ledger.prune(timedelta.max) == 0
    assert ledger.prune(timedelta(0)) == 5
    assert lookup(ledger, "a") is None
    for status in ("running", "suspended", "unknown"):
        assert lookup(ledger, status).status == status
    with pytest.raises(ValueError, match="negative"):
        ledger.prune(-DAY)


def test_prune_keeps_every_charge_that_may_still_count(url):
    ledger, now = open_url(url), datetime.now(UTC)
    complete(ledger, "left its window", charge(1, at=now, window=TICK))
    complete(ledger, "in its window", charge(2, at=now))
    complete(ledger, "no window", charge(4, window=None))
    complete(ledger, "guard's clock is behind", charge(8, at=NOON))
    complete(ledger, "guard's clock is ahead", charge(16, at=now + DAY, window=TICK))
    time.sleep(0.005)
    assert ledger.prune(timedelta(0)) == 5
    assert spent(ledger) == 30


def test_a_pruned_call_run_anew_is_charged_anew(ledger):
    complete(ledger, "k", charge(30))
    ledger.prune(timedelta(0))
    assert spent(ledger, excluding="k") == 30
    abandon(ledger, "k", charge(30))
    assert spent(ledger) == 60
    ledger.settle("k", ran=False)
    assert spent(ledger) == 30


def test_closing_forgets_nothing(ledger):
    complete(ledger, "k")
    ledger.close()
    assert claim(ledger, "k").status == "done"


def test_a_running_total_agrees_with_the_charges_as_the_window_moves(ledger):
    chance, now, made = random.Random(7), NOON, []
    for number in range(40):
        now += timedelta(hours=chance.randrange(9))
        amount = Decimal(chance.randrange(1, 999)) / 100
        if chance.random() < 0.2:
            abandon(ledger, str(number), charge(amount, limit=None, at=now))
            ledger.settle(str(number), ran=False)
        else:
            complete(ledger, str(number), charge(amount, limit=None, at=now))
            made.append((now, amount))
        since = now - DAY + timedelta(hours=chance.randrange(9))
        assert spent(ledger, since=since) == sum(each for at, each in made if at > since)


def test_a_reading_has_the_cells_of_its_lines_that_were_written_since(ledger):
    thread = secrets.token_hex()
    mine, theirs, ours = (Cell(line, ("a", "b\0"), [line]) for line in ("mine", "theirs", "ours"))
    gone = Cell("mine", ("c",), None, deleted=True)
    assert ledger._read(thread, ["mine"], 0, [])[:3] == (0, False, [])
    ledger._commit(Commit(thread=thread, read_at=0, version=1, cells=[mine, theirs, ours]))
    assert sorted(ledger._read(thread, ["mine", "ours"], 0, []).cells) == [mine, ours]
    ledger._commit(Commit(thread=thread, read_at=1, version=2, cells=[gone], forgotten=[ours]))
    assert ledger._read(thread, ["mine", "ours"], 1, [])[:3] == (2, True, [gone])
    assert ledger._read(thread, ["new", "ours"], 0, [])[:3] == (2, False, [])


@pytest.mark.parametrize("read_at", [0, 1])
def test_a_commit_on_an_old_reading_writes_nothing(ledger, read_at):
    thread, record = secrets.token_hex(), CallRecord(key="k", status="running", revision=1, **CALL)
    ledger._commit(Commit(thread=thread, read_at=0, version=2))
    with pytest.raises(Outdated):
        ledger._commit(Commit(thread=thread, read_at=read_at, version=3, records=[record]))
    assert lookup(ledger, "k") is None
