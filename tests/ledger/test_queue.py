"""The queue's store: slots, searches, counts and jobs."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pytest

from fpf_core._seam import Person, Request
from fpf_langgraph._ledger.base import Lease
from fpf_langgraph._ledger.queue import (
    DECIDED,
    NEVER,
    Job,
    Search,
    entries,
    tags_for,
    terms_of,
    voter_tag,
)
from fpf_langgraph._ledger.records import Outdated, Paused, QueuedAnswer
from tests.ledger.support import abandon, ask, end, event, lookup, read, write

ANN = Person("ann")
WAKE = Job(kind="wake", thread_id="t1", settings={"configurable": {"database": "staging é"}})


def found(ledger, **search):
    return [each.record.key for each in entries(ledger._queue, lambda _: True, Search(**search))]


def due(ledger, kind="wake", holder="me", limit=9):
    return ledger._queue.claim(kind, holder, ledger._queue.now(), limit)


def answer(ledger, key, by, choice, job=None):
    record = lookup(ledger, key)
    posted = (*record.posted, QueuedAnswer(record.request_digest, by, {"type": choice}))
    amended = replace(record, posted=posted, revision=record.revision + 1)
    ledger._queue.amend(amended, event("received"), job)
    return amended


def expiring(at):
    return Request(move="refund", args="a", asked_at=0, expires_at=at)


def test_a_search_finds_words_tools_threads_and_requests(ledger):
    ask(ledger, "a", args={"to": "Straße 100%_"}, paused=Paused(label="Pay back"))
    ask(ledger, "b", tool="mail é", thread_id="other", args={"to": "\0 it's"})
    for text, keys in {
        "": "ab",
        "STRASSE back": "a",
        "straße mail": "",
        "överpaid CLERK": "ab",
        "%_": "a",
        "IT'S other": "b",
    }.items():
        assert found(ledger, text=text) == list(keys), text
    assert found(ledger, tool="mail é") == found(ledger, thread_id="other") == ["b"]
    assert (found(ledger, request_id="request-a"), found(ledger, request_id="\0é")) == (["a"], [])

    for key in "ab":
        assert write(ledger, lookup(ledger, key).then("rejected").unasked())
    assert (found(ledger), found(ledger, is_open=False, text="clerk")) == ([], ["b", "a"])


def test_a_long_list_keeps_its_order_through_answers(ledger):
    keys = [f"{n:02}" for n in range(70)]
    for key in keys:
        ask(ledger, key)
    answer(ledger, "00", ANN, "approve")
    assert found(ledger) == keys


def test_a_count_has_only_what_a_person_may_still_answer(ledger):
    for key in ("open", "answered", "rejected", "half approved"):
        ask(ledger, key)
    ask(ledger, "mail", tool="mail", request=expiring(11))
    ask(ledger, "late", request=expiring(10))
    answer(ledger, "answered", ANN, "approve")
    answer(ledger, "rejected", Person("bob"), "reject")
    answer(ledger, "half approved", Person("bob"), "approve")
    search = Search(tags=tags_for(ANN), without=(voter_tag(ANN), DECIDED), in_time_at=10)
    counted = Counter()
    for (tool, _), count in ledger._queue.counts(search).items():
        counted[tool] += count
    assert counted == {"refund": 2, "mail": 1}


def test_unknown_calls_are_counted_by_who_was_asked(ledger):
    ask(ledger, "asked")
    for key in ("asked", "a", "b"):
        abandon(ledger, key)
    counts = {
        terms_of(audience) is None: n for audience, n in ledger._queue.count_unknown().items()
    }
    assert counts == {True: 2, False: 1}


def test_an_amendment_raises_its_threads_version_and_a_note_does_not(ledger):
    ask(ledger, "k")
    amended = answer(ledger, "k", ANN, "approve", WAKE)
    ledger._queue.note(amended, event("void"))
    with pytest.raises(Outdated):
        ledger._queue.amend(amended, event("received"), replace(WAKE, thread_id="t2"))
    assert (read(ledger).version, len(list(ledger.trail()))) == (2, 2)
    assert [job.settings for job in due(ledger)] == [WAKE.settings]


def test_people_are_told_of_a_request_once_and_only_while_it_waits(ledger):
    for key in "ab":
        ask(ledger, key, request_id="both")
    ask(ledger, "c")
    for key in "ac":
        end(ledger, key, "withdrawn")
    [job] = due(ledger, "notify")
    ledger._queue.finish(job)
    answer(ledger, "b", ANN, "approve")
    assert (job.request_id, ledger._queue.claim("notify", "me", NEVER)) == ("both", [])


def test_a_deadline_wakes_a_thread_with_its_runs_settings(ledger):
    ask(ledger, "k", request=expiring(10), paused=Paused(settings=WAKE.settings))
    ledger._queue.wake_expired(9.9)
    assert due(ledger) == []
    ledger._queue.wake_expired(10)
    [job] = due(ledger)
    ledger._queue.park(job, "why")
    ledger._queue.wake_expired(10)
    assert (job.settings, due(ledger)) == (WAKE.settings, [])


def test_each_job_is_claimed_by_one_worker_until_its_lease_lapses(ledger):
    queue = ledger._queue
    for name in "abc":
        queue.enqueue(replace(WAKE, thread_id=name))
    mine, theirs = due(ledger, limit=2), due(ledger, holder="other")
    assert [job.thread_id for job in (*mine, *theirs)] == list("abc")
    queue.keep_memo(mine[0], {"after": "é"})

    ledger._lease_seconds = 600
    ledger._renew([Lease("job", job.name, "other") for job in theirs])
    again = queue.claim("wake", "next", queue.now() + 9_000_000, 9)
    assert [(job.attempts, job.memo) for job in again] == [(2, {"after": "é"}), (2, None)]
    queue.finish(mine[0])  # which is no longer its to finish
    assert len(queue.claim("wake", "last", NEVER, 9)) == 3


@pytest.mark.parametrize("ending", ["finish", "put off", "park"])
def test_a_job_that_is_enqueued_while_it_is_held_is_due_again(ledger, ending):
    queue = ledger._queue
    queue.enqueue(WAKE)
    [job] = due(ledger)
    queue.enqueue(WAKE)
    assert due(ledger) == []
    {
        "finish": partial(queue.finish, job),
        "put off": partial(queue.put_off, job, 600, failed=True),
        "park": partial(queue.park, job, "why"),
    }[ending]()
    assert len(due(ledger)) == 1


def test_a_job_in_trouble_is_listed_with_its_reason(ledger):
    queue = ledger._queue
    queue.enqueue(WAKE)
    queue.put_off(*due(ledger), 0, failed=False)
    assert queue.troubled() == []
    queue.put_off(*due(ledger), 0, failed=True, problem="down \0é")
    [job] = queue.troubled(["t1"])
    assert (job.problem, job.attempts, job.is_parked) == ("down \0é", 1, False)
    assert (queue.unpark("t2"), queue.troubled(["t2"])) == (0, [])

    queue.park(*due(ledger), "gone")
    [job] = queue.troubled()
    assert (job.problem, job.is_parked, due(ledger)) == ("gone", True, [])
    assert (queue.unpark("t1"), queue.troubled()) == (1, [])
    [job] = due(ledger)
    assert (job.attempts, job.settings) == (1, WAKE.settings)

    queue.park(job, "gone")
    queue.finish(*queue.troubled())
    assert queue.claim("wake", "me", NEVER) == []
