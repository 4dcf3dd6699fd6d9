"""Commitments that runs have left open, as a host and an operator see them."""

from datetime import timedelta

import pytest
from click.testing import CliRunner

from fpf_langgraph import SqliteLedger
from fpf_langgraph._cli import main
from fpf_langgraph.testing import call
from tests.inbox.support import at, queue_of, reviewers
from tests.plugin.desk import Desk


def owing(ledger, *threads, kind="node"):
    desk = Desk(kind, False).open(ledger=ledger, actor="clerk")
    for thread_id in threads:
        at(desk, thread_id).write("Bill me", call("bill"), "1", "2", "3")
        desk.clock.advance("1s")
    return desk


def listed(ledger):
    return [each.thread_id for each in ledger.open_commitments()]


def test_one_is_listed_once_until_it_is_met_or_its_thread_is_erased(kind, ledger):
    desk = owing(ledger, "erased", "kept", "met", kind=kind)
    before = ledger.open_commitments()
    assert (before[0].commitment, before[0].actor) == ("check", "clerk")
    desk.write("And?", "1", "2", "3")
    ledger.prune(timedelta(0), trail=True)
    assert ledger.open_commitments() == before
    desk.write("Well?", call("get_bill"), "Sent.")
    ledger.forget_thread("erased")
    assert listed(ledger) == ["kept"]


def test_one_that_is_met_in_its_own_run_is_never_listed(ledger):
    owing(ledger).write("Bill me", call("bill"), call("get_bill"), "Sent.")
    assert listed(ledger) == []


def test_one_that_the_host_releases_leaves_at_the_threads_next_call(kind, ledger):
    desk = owing(ledger, "t", kind=kind)
    state = desk.guard.active_state(desk.values)
    state.release("check")
    desk.graph.update_state(desk.config, desk.guard.update(desk.values, state))
    desk.write("Hello", call("verify"), "Hello.")
    assert (listed(ledger), desk.trail.count("forgiven")) == ([], 1)


def test_an_operator_finds_and_dismisses_one(ledger):
    ann, ops = reviewers(queue_of(owing(ledger, "north", "south")), "ann", "ops")
    (row,) = ops.rows("owed", q="BILL south")
    assert ops.http.get("/api/requests").json()["counts"]["owed"] == 2
    assert (ann.rows("owed"), ann.post(row, "dismiss").status_code) == ([], 404)
    assert ops.look(row)["title"].startswith("Look at the bill.")
    ops.post(row, "dismiss")
    last = list(ledger.trail("south"))[-1]
    assert (listed(ledger), last["event"], last["by"]) == (["north"], "dismissed", {"id": "ops"})
    with pytest.raises(ValueError, match="no open commitment"):
        ledger.dismiss_commitment("nothing")


def test_from_the_command_line(tmp_path):
    ledger, url = SqliteLedger(tmp_path / "l.db"), f"sqlite:///{tmp_path}/l.db"
    owing(ledger, "north")
    name, *lines = CliRunner().invoke(main, ["ledger", "owed", url]).output.splitlines()
    assert "Look at the bill." in lines[0]
    assert '"event": "left_open"' in CliRunner().invoke(main, ["audit", "export", url]).output
    dismissed = CliRunner().invoke(main, ["ledger", "owed", url, "--dismiss", name])
    assert dismissed.output == "No commitment is open.\n"
