import json
import time
from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner

from fpf_langgraph._cli import main
from fpf_langgraph._ledger.queue import Job
from tests.ledger.support import (
    CALL,
    abandon,
    charge,
    commit,
    complete,
    event,
    lookup,
    open_url,
    spent,
)


def fpf(*arguments):
    return CliRunner().invoke(main, ["ledger", *arguments], catch_exceptions=False)


def test_list_settle_and_prune(url):
    ledger = open_url(url)
    abandon(ledger, "a", charge(30))
    abandon(ledger, "b", charge(5))
    listing = fpf("unknown", url).stdout
    assert 'a\n  call      refund {"amount": 5}\n  thread    t1\n  approver  ana\n' in listing
    assert listing.endswith("2 calls with an unknown outcome.\n")

    first, _ = map(json.loads, fpf("unknown", url, "--json").stdout.splitlines())
    assert datetime.fromisoformat(first.pop("claimed_at")) == lookup(ledger, "a").claimed_at
    assert first == CALL | {"key": "a", "status": "unknown", "result": None}

    assert fpf("settle", url, "a", "--not-ran").exit_code == 0
    assert fpf("settle", url, "b", "--ran", "--result", "refund 81").exit_code == 0
    assert lookup(ledger, "b").result == {"settled": True, "ran": True, "result": "refund 81"}
    assert (spent(ledger), fpf("unknown", url, "--json").stdout) == (5, "")

    complete(ledger, "c")
    assert fpf("prune", url, "--older-than", "90d").stdout == "Pruned 0 calls.\n"
    time.sleep(0.005)
    assert fpf("prune", url, "--older-than", "0.001s").stdout == "Pruned 1 call.\n"


def test_a_trail_still_verifies_once_a_thread_is_forgotten(url, tmp_path):
    def audit(*arguments):
        return CliRunner().invoke(main, ["audit", *arguments], catch_exceptions=False)

    ledger, earlier = open_url(url), tmp_path / "earlier.jsonl"
    for thread_id in ("t1", "t2"):
        commit(ledger, thread_id, events=[event("ran", thread_id)])
    earlier.write_text(audit("export", url).stdout)
    assert fpf("forget", url, "t1", "--by", "ana").stdout == 'Erased thread "t1".\n'
    verdict = audit("verify", url, "--against", str(earlier))
    assert verdict.stdout.startswith("2 events, and no break.\nThreads erased with `forget`: 1.")
    assert "t1" not in audit("export", url).stdout

    commit(ledger, "t3", events=[event("ran", "t3")])
    earlier.write_text(audit("export", url).stdout)
    ledger.prune(timedelta(0), trail=True)
    assert audit("verify", url, "--against", str(earlier)).exit_code == 1


def test_stuck_threads_are_listed_and_tried_again(url):
    queue = open_url(url)._queue
    assert fpf("stuck", url).exit_code == 2  # there is no ledger yet
    queue.enqueue(Job(kind="wake", thread_id="t1"))
    assert fpf("stuck", url).stdout == "No thread is stuck.\n"
    queue.park(*queue.claim("wake", "me", queue.now()), "it failed\x1b[2J")
    assert fpf("stuck", url).stdout == (
        "t1\n  queue     gave up trying to resume it\n  attempts  1\n"
        "  problem   it failed\\x1b[2J\n"
    )
    assert fpf("stuck", url, "--retry", "t1").exit_code == 0
    assert [job.attempts for job in queue.claim("wake", "me", queue.now())] == [1]


def test_a_models_text_cannot_drive_the_terminal(tmp_path):
    url = f"sqlite:///{tmp_path}/ledger.db"
    abandon(open_url(url), "k", thread_id="t\n\x1b[2J", args={"note": "é\x9b\u202e\ud800"})
    listing = fpf("unknown", url).stdout
    assert r"t\n\x1b[2J" in listing
    assert r"é\x9b\u202e\ud800" in listing


def test_a_mistyped_address_makes_no_ledger(url, tmp_path):
    for _ in range(2):
        assert fpf("unknown", url).exit_code == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("unknown ledger.db", "sqlite:///relative/path"),
        ("unknown sqlite:///legder.db", "'legder.db': no such file"),
        ("unknown sqlite:///empty.db", "holds no ledger"),
        ("unknown sqlite:///notes.txt", "not a database"),
        ("unknown sqlite:///~no-such-user/ledger.db", "no such folder"),
        ("settle sqlite:///ledger.db k", "--ran or --not-ran"),
        ("settle sqlite:///ledger.db k --ran --not-ran", "--ran or --not-ran"),
        ("settle sqlite:///ledger.db k --ran", "is done"),
        ("settle sqlite:///ledger.db typo --ran", "no call 'typo'"),
        ("prune sqlite:///ledger.db --older-than 30", "not a duration"),
        ("forget sqlite:///ledger.db typo", 'nothing of thread "typo"'),
        ("stuck sqlite:///ledger.db --retry t1", "has not given up"),
    ],
)
def test_bad_input_exits_2_with_its_cause(line, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    complete(open_url("sqlite:///ledger.db"), "k")
    (tmp_path / "empty.db").touch()
    (tmp_path / "notes.txt").write_text("These are notes.\n" * 20)
    result = fpf(*line.split())
    assert result.exit_code == 2
    assert cause in result.stderr
