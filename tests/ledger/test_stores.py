"""What all three ledgers promise."""

import random
import secrets
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from uuid import uuid4

import pytest

from fpf_core._seam import Record, Shared
from fpf_langgraph._ledger.base import Lease
from fpf_langgraph._ledger.records import Commit, Hold, Known, Outdated, Sharing, StateEntry, Write
from fpf_langgraph._ledger.trail import faults_in
from tests.ledger.support import (
    CALL,
    DAY,
    NOON,
    OverBudget,
    abandon,
    charge,
    claim,
    commit,
    complete,
    end,
    event,
    lookup,
    new,
    read,
    short_leases,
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


def test_a_lapsed_lease_comes_back_for_its_owner_alone(ledger):
    for key in ("renewed", "lapsed", "settled"):
        abandon(ledger, key)
    ledger.settle("settled")
    owners = {"renewed": "w1", "lapsed": "w2", "settled": "w1", "absent": "w1"}
    ledger._renew([Lease("call", key, owner) for key, owner in owners.items()])
    assert [entry.key for entry in ledger.unknown()] == ["lapsed"]
    assert (lookup(ledger, "renewed").status, lookup(ledger, "settled").status) == (
        "running",
        "done",
    )


def test_a_call_that_is_stored_as_unknown_stays_so(ledger):
    claim(ledger, "k")
    end(ledger, "k", "unknown")
    ledger._renew([Lease("call", "k", "w1")])
    assert [entry.key for entry in ledger.unknown()] == ["k"]


def test_an_unknown_call_never_runs_again_but_takes_a_late_result(ledger):
    abandon(ledger, "k")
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
    reading = read(ledger)  # so that its thread takes it in
    assert (reading.version, list(reading.records)) == (4, ["k"])


def test_only_an_unknown_call_can_be_settled(ledger):
    complete(ledger, "a", charge(1))
    claim(ledger, "b", charge(1))
    for key, cause in [("a", "is done"), ("b", "is running"), ("c", "no call 'c'")]:
        with pytest.raises(ValueError, match=cause):
            ledger.settle(key, ran=False)
    assert spent(ledger) == 2


def test_settling_takes_no_doubt_for_a_no_and_no_result_that_is_too_large(ledger):
    abandon(ledger, "k", charge(30))
    for doubt in (None, "no"):
        with pytest.raises(TypeError, match="True or False"):
            ledger.settle("k", ran=doubt)
    with pytest.raises(ValueError, match="summary"):
        ledger.settle("k", "x" * 2**20)
    ledger.settle("k", {"amount": Decimal("1.5"), "at": NOON})
    assert lookup(ledger, "k").result["result"] == {"amount": 1.5, "at": "2024-05-15T12:00:00Z"}
    assert spent(ledger) == 30


def test_a_stop_holds_with_no_reason_and_with_space_around_the_name(ledger):
    ledger.stop(reason=None)
    ledger.stop(" pay\n", reason="fraud")
    assert ledger.stops() == {None: "", "pay": "fraud"}
    ledger.lift_stop(" pay\n")
    assert ledger.stops() == {None: ""}


def test_an_id_may_be_a_uuid(ledger):
    name = uuid4()
    abandon(ledger, "k", thread_id=str(name))
    ledger.settle("k", by=name)
    ledger.stop(by=name)
    assert [each["event"] for each in ledger.trail(name)] == ["settled"]
    assert [each["by"] for each in ledger.trail()] == [{"id": str(name)}] * 2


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
        assert spent(ledger, budget=text, key=text) == 1


def test_amounts_are_exact(ledger):
    for key in "abc":
        claim(ledger, key, charge("0.1", limit="0.3"))
    assert spent(ledger) == Decimal("0.3")
    with pytest.raises(OverBudget):
        claim(ledger, "d", charge("1e-40", limit="0.3"))


def test_a_claim_over_one_budget_takes_nothing(ledger):
    with pytest.raises(OverBudget):
        claim(ledger, "k", charge(1), charge(101, budget="weekly"))
    assert (lookup(ledger, "k"), spent(ledger), spent(ledger, budget="weekly")) == (None, 0, 0)


def test_two_reservations_on_one_budget_add_up(ledger):
    with pytest.raises(OverBudget):
        claim(ledger, "k", charge(60), charge(60))


def test_a_repeated_claim_gets_its_entry_though_the_budget_is_full(ledger):
    complete(ledger, "k", charge(100))
    assert claim(ledger, "k", charge(100)).status == "done"
    assert spent(ledger) == 100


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


def test_a_reading_has_the_entries_of_its_scopes(ledger):
    mine, theirs, ours = (StateEntry(name, ("a", "b\0"), [name]) for name in ("mine", "x", "ours"))
    assert (read(ledger, scopes=["mine"]).version, read(ledger, scopes=["mine"]).entries) == (0, [])
    commit(ledger, entries=[mine, theirs, ours])
    before = read(ledger, scopes=["mine", "ours"])
    commit(ledger, entries=[ours._replace(deleted=True), mine._replace(value=2)])
    assert sorted(before.entries) == [mine, ours]
    assert read(ledger, scopes=["mine", "ours"], known_version=1).entries == [
        mine._replace(value=2)
    ]
    assert read(ledger, scopes=["mine"], known_version=2).entries is None
    assert read(ledger, life="g2", scopes=["mine"]).entries == []


def test_a_reading_has_its_threads_active_records_and_those_asked_for(ledger):
    claim(ledger, "running")
    claim(ledger, "elsewhere", thread_id="t2")
    claim(ledger, "earlier", life="g0")
    for key in ("finished", "wanted"):
        complete(ledger, key)
    assert read(ledger, keys=["wanted", "absent"]).records.keys() == {"running", "wanted"}


@pytest.mark.parametrize(
    "stale",
    [
        {"read_at": 0},
        {"read_at": 3},
        {"absent": ["k", "first"]},
        {"stops": {}},
        {"stops": {"pay": "other"}},
        {"stops": {"pay": "why", None: ""}},
        {"holder": "another run"},
        {"reservations": [charge(101)]},
        {"records": [new("first", status="done", revision=1)]},
        {"records": [new("k", status="done", revision=2)]},
    ],
    ids=str,
)
def test_a_commit_that_relied_on_what_has_changed_writes_nothing(ledger, stale):
    ledger.stop("pay", reason="why")
    commit(ledger, holder="run", records=[new("first", status="running", revision=1)])
    changes = {
        "records": [new("k", status="running", revision=1)],
        "absent": [] if "records" in stale else ["k"],
        "entries": [StateEntry("s", ("a",), 1)],
        "events": [event("started")],
        "reservations": [charge(1)],
        "stops": {"pay": "why"},
        "holder": "run",
    }
    before = read(ledger, scopes=["s"], keys=["k"])
    with pytest.raises(Outdated):
        commit(ledger, **changes | stale)
    assert read(ledger, scopes=["s"], keys=["k"]) == before
    assert (spent(ledger), list(ledger.trail("t1"))) == (0, [])
    commit(ledger, **changes)
    assert (read(ledger).version, spent(ledger)) == (2, 1)


def test_a_commit_that_is_sent_again_is_written_once(ledger):
    changes = {"reservations": [charge(1)], "events": [event("started")]}
    first = Commit(thread="g1 t1", thread_id="t1", read_at=0, **changes)
    for _ in range(32):
        ledger._commit(first)
        commit(ledger)
    assert (read(ledger).version, spent(ledger), len(list(ledger.trail()))) == (33, 1, 1)
    with pytest.raises(Outdated):
        ledger._commit(first)


def test_one_run_holds_a_thread(ledger):
    commit(ledger, holder="é")
    commit(ledger)
    ledger._release("g1 t1", "b")
    assert read(ledger).holder == "é"
    ledger._release("g1 t1", "é")
    ledger._renew([Lease("thread", "g1 t1", "é")])
    assert (read(ledger).holder, read(ledger).version) == (None, 2)

    with short_leases(ledger):
        commit(ledger, holder="b")
    assert read(ledger).holder is None
    ledger._renew([Lease("thread", "g1 t1", "b")])
    assert read(ledger).holder == "b"

    with short_leases(ledger):
        commit(ledger, holder="b")
    commit(ledger, holder="c")
    ledger._renew([Lease("thread", "g1 t1", "b")])
    assert read(ledger).holder == "c"


def test_the_trail_is_chained_whatever_it_says(ledger):
    said = {
        "number": 7,
        "previous": "\0\ud800é",
        "hash": ['"', "\\", 1e-7, 10**30, "%s :a @b {now}"],
    }
    for _ in range(6):
        commit(ledger, events=[event("started", args=said), event("ran")])
    commit(ledger, "t2", events=[event("ran", "t2")])
    ledger.stop(by="ana")
    assert list(faults_in(ledger.trail())) == []
    events = list(ledger.trail("t1"))
    assert [each["number"] for each in events] == list(range(1, 13))
    assert (events[0]["args"], events[0]["previous"], len(list(ledger.trail()))) == (said, None, 14)


def hold(call, use, key="a"):
    return Hold(call, "kyc", key, use, 5.0, None)


def known(ledger, key="a"):
    return read(ledger, shared=[Shared("kyc", key)]).shared[0]


@pytest.mark.parametrize("key", ["a", None])
def test_a_commit_relies_on_shared_evidence(ledger, key):
    first, second = Record({"b": 1, "a": [0.1]}, 1, 5.0), Record(None, 2, 6.0, "failed")
    for record in (first, second, None):
        relied_on = {Shared("kyc", key): known(ledger, key)}
        commit(ledger, sharing=Sharing(relied_on, [Write("kyc", "a", record, None)]))
        assert known(ledger, key).records == ({"a": record} if record else {})
        with pytest.raises(Outdated):
            commit(ledger, "t2", sharing=Sharing(relied_on))


def test_a_running_calls_hold_is_in_the_way_and_then_abandoned(ledger):
    held = hold("k", "drops", key=None)
    claim(ledger, "k", sharing=Sharing(holds=[held]))
    before = known(ledger)
    assert before == Known({}, frozenset(), frozenset([held]))
    with pytest.raises(Outdated):
        commit(ledger, "t2", sharing=Sharing(holds=[hold("other", "reads")]))
    commit(ledger, "t2", sharing=Sharing(holds=[hold("other", "reads")], exempt=["k"]))

    end(ledger, "k", "unknown")
    assert known(ledger) == Known({}, frozenset([held]))
    with pytest.raises(Outdated):
        commit(ledger, "t2", sharing=Sharing({Shared("kyc", "a"): before}))
    commit(ledger, "t2", sharing=Sharing({Shared("kyc", "a"): known(ledger)}))
    ledger.settle("k", ran=False)
    assert known(ledger) == Known({}, frozenset())
