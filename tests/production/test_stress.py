import time
from contextlib import closing, nullcontext
from dataclasses import replace

import pytest
from click.testing import CliRunner

from benchmarks.stress.__main__ import main
from benchmarks.stress.books import Books
from benchmarks.stress.jobs import Click
from benchmarks.stress.run import stress
from benchmarks.stress.settings import Settings

pytestmark = pytest.mark.usefixtures("fork_server")

# At a kill rate of 0.25, its first thread is killed just after a refund, whatever the timing.
# The next two need two people each.
SEED = 50
QUICK = Settings(seed=SEED, deadline_seconds=2, lease_seconds=0.5, latency_ms=1, restarts=1)
NO_MISHAPS = {"kill_rate": 0, "cancel_rate": 0, "timeout_rate": 0, "restarts": 0}
CALM = replace(QUICK, threads=3, workers=2, urgent_rate=0, **NO_MISHAPS)


def test_a_small_run_has_votes_deadlines_and_kills_and_no_fault(postgres_server):
    report = stress(replace(QUICK, threads=24, kill_rate=0.25), postgres_server)

    assert not any(report.faults.values()), report
    for event in (
        "answers by click: approve",
        "answers by resume: approve",
        "answers sent twice at once",
        "clicks that the inbox took",
        "kills at a random moment",
        "kills just after a refund",
        "restarts of Postgres",
        "refunds paid on two votes",
        "ended: expired",
        "ended: outcome unknown",
    ):
        assert report.events[event], (event, report)


@pytest.mark.parametrize(
    ("sabotage", "changes", "faults"),
    [
        ("memory-ledger", {"threads": 1, "kill_rate": 0.25}, ["calls run twice"]),
        ("shadow", {"threads": 6}, ["calls run short of their votes", "budgets overspent"]),
        ("one-vote", {"duplicate_rate": 0}, ["calls run short of their votes"]),
        ("no-deadline", {"urgent_rate": 1, "inbox_rate": 0}, ["calls run after their deadline"]),
        ("no-hook", {"patience_seconds": 1}, ["requests lost"]),
        ("lossy-proxy", {}, ["answers lost"]),
    ],
)
def test_faults_are_counted(postgres_server, sabotage, changes, faults):
    report = stress(replace(CALM, sabotage=sabotage, **changes), postgres_server)

    assert all(report.faults[fault] for fault in faults), report


@pytest.mark.parametrize(
    ("seconds_left", "is_queued", "late"), [(60, True, []), (60, False, [1]), (-0.1, True, [1])]
)
def test_only_a_yes_that_was_queued_in_time_may_run_late(tmp_path, seconds_left, is_queued, late):
    yes = Click(order=1, by="ann", type="approve", amount=75, row_id="row")
    deadline = time.time() + seconds_left
    with closing(Books(tmp_path / "books.db")) as books:
        books.create()
        books.note_deadline(1, deadline)
        books.note_answer(yes)
        if is_queued:
            books.note_receipt(yes)
        books.note_effect("refund", 1, deadline + 5, customer=1, amount=75)

        assert books.faults()["calls run after their deadline"] == late


def test_the_command_exits_1_when_a_thread_is_stuck(postgres_server, monkeypatch):
    monkeypatch.setattr(
        "benchmarks.stress.__main__.PostgresServer", lambda: nullcontext(postgres_server)
    )

    result = CliRunner().invoke(
        main,
        f"--threads 1 --workers 2 --seed {SEED} --kill-rate 0.25 --sabotage no-recovery"
        " --cancel-rate 0 --timeout-rate 0",
    )

    assert result.exit_code == 1, result.output
    assert "1  threads stuck" in result.output
    for diagnosed in ("order-0: threads stuck", "Killed('just after a refund')", "started refund"):
        assert diagnosed in result.output
