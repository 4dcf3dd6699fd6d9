from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from benchmarks.stress.__main__ import main
from benchmarks.stress.run import stress
from benchmarks.stress.settings import Settings

pytestmark = pytest.mark.usefixtures("fork_server", "postgres_server")

SEED = 363  # its first thread is killed just after a refund, whatever the timing


def test_a_small_run_has_kills_and_duplicates_and_no_fault(postgres_url):
    report = stress(
        Settings(threads=20, seed=SEED, kill_rate=0.25, lease_seconds=0.5), postgres_url
    )

    assert list(report.faults.values()) == [0, 0, 0, 0], report
    for event in (
        "approvals",
        "edits",
        "rejections",
        "duplicate resumes",
        "kills at a random moment",
        "kills just after a refund",
        "refunds paid",
        "refunds refused by the budget",
        "threads told of an unknown outcome",
    ):
        assert report.events[event], (event, report)
    assert not [event for event in report.events if "failed" in event]


@pytest.mark.parametrize(
    ("sabotage", "kill_rate", "faults"),
    [
        ("memory-ledger", 0.25, ["double executions"]),
        ("shadow", 0, ["unapproved executions", "budgets overspent"]),
    ],
)
def test_faults_are_counted(postgres_url, sabotage, kill_rate, faults):
    settings = Settings(threads=6, workers=2, seed=SEED, kill_rate=kill_rate, sabotage=sabotage)

    report = stress(settings, postgres_url)

    assert all(report.faults[fault] for fault in faults), report


def test_the_command_exits_1_when_a_thread_is_stuck(postgres_server, monkeypatch):
    monkeypatch.setattr(
        "benchmarks.stress.__main__.PostgresServer", lambda: nullcontext(postgres_server)
    )

    result = CliRunner().invoke(
        main, f"--threads 1 --workers 2 --seed {SEED} --kill-rate 0.25 --sabotage no-recovery"
    )

    assert result.exit_code == 1, result.output
    assert result.output.splitlines()[-1].strip() == "1  threads stuck"
