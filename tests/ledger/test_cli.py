import json
import time
from datetime import datetime

import pytest
from click.testing import CliRunner

from fpf_langgraph._cli import main
from tests.ledger.support import (
    CALL,
    abandon,
    charge,
    complete,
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

    assert fpf("prune", url, "--older-than", "90d").stdout == "Forgot 0 calls.\n"
    time.sleep(0.005)
    assert fpf("prune", url, "--older-than", "0.001s").stdout == "Forgot 2 calls.\n"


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
