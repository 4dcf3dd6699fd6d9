"""Reviews in the background: the chat goes on, and the queue gives the thread a run of its own."""

import pytest

from fpf_langgraph._inbox import jobs
from fpf_langgraph.testing import call
from tests.inbox.support import never_sweeping, queue_of, reviewers, sweep
from tests.plugin.desk import CREDIT, Desk


@pytest.fixture
def desk(kind, ledger):
    desk = Desk(kind, False).open(ledger=ledger)
    desk.write("Credit me", CREDIT, "It is in review.")
    return desk


def approve(queue, index=0):
    queue.answer(queue.ledger.pending()[index].approve(), by="ann")


def test_people_are_told_and_read_what_the_user_has_said_since(desk):
    desk.write("Actually, do NOT credit me.", "Noted.")
    told = []
    queue = queue_of(desk, notify=told.append)
    sweep(queue)
    (ann,) = reviewers(queue, "ann")
    (row,) = ann.rows()
    assert len(told) == 1 and ann.look(row)["is_in_review"]
    assert ann.conversation(row)["messages"][-2]["text"] == "Actually, do NOT credit me."


def test_it_waits_for_a_pause_to_end_and_an_operator_hears_if_that_takes_long(desk, monkeypatch):
    desk.write("Close it", call("close", id="big"))
    desk.write("yes")
    heard = []
    queue = queue_of(desk, on_reply=lambda _, messages: heard.extend(m.text for m in messages))
    approve(queue)
    assert (sweep(queue), desk.ran, len(desk.waiting), queue.stuck()) == (0, [], 1, [])
    monkeypatch.setattr(jobs, "REVIEW_PATIENCE_SECONDS", 0)
    while not queue.stuck():
        sweep(queue)
    desk.model.script[:] = ["Both are done."]
    approve(queue, 1)
    assert (sweep(queue), sweep(queue), desk.ran) == (1, 0, [("close", "big"), ("credit", 5)])
    assert (heard, queue.stuck()) == (["Both are done.\n\nYou have been credited."], [])


def test_a_run_that_fails_after_the_call_goes_on_without_repeating_it(desk):
    heard = []
    queue = queue_of(desk, on_reply=lambda _, messages: heard.extend(m.text for m in messages))
    approve(queue)
    assert sweep(queue) == 0  # the model has nothing to say, and raises
    desk.model.script[:] = ["Done."]
    assert (sweep(queue), desk.ran) == (1, [("credit", 5)])
    assert heard == ["Done.\n\nYou have been credited."]


def test_it_is_not_run_in_a_later_thread_with_the_same_id(desk):
    queue = never_sweeping(queue_of(desk))
    (ann,) = reviewers(queue, "ann")
    (row,) = ann.rows()
    approve(queue)
    desk.checkpointer.delete_thread("t")
    desk.write("Another customer.", call("verify"), "Hello.")
    assert "messages" not in ann.conversation(row)
    assert (sweep(queue), queue.ledger.pending(), desk.runs_of("credit")) == (0, [], [])


def test_a_run_id_of_the_hosts_does_not_keep_its_run_from_starting(kind):
    desk = Desk(kind, False).open()
    desk.config["configurable"]["run_id"] = "nightly"
    desk.write("Credit me", CREDIT, "It is in review.")
    desk.model.script[:] = ["Done."]
    approve(queue := queue_of(desk))
    assert (sweep(queue), desk.ran) == (1, [("credit", 5)])
