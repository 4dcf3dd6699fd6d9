"""`fpf inbox` and `fpf demo --inbox`, as processes on loopback."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from ipaddress import ip_network

import httpx
import pytest
from click.testing import CliRunner
from starlette.requests import Request

from fpf_langgraph import SqliteLedger
from fpf_langgraph._cli import main
from fpf_langgraph._inbox.serving import Proxy, listen
from tests.inbox.support import eventually

LEDGER = "sqlite:///ledger.db"
MAP = """
fpf: 2
roles: {finance: {}}
transitions:
  pay:
    tool: pay
    self_approval: false
    approval: {roles: finance, approver_if: 'approver.desk == "north"'}
"""
APP = '''
import os, signal, sqlite3
from pathlib import Path
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from fpf_langgraph import GuardMiddleware, SqliteLedger
from fpf_langgraph.testing import ScriptedModel, call

def note(name, text):
    with Path(name).open("a") as file:
        print(text, file=file)

def pay(amount: int):
    """Pay."""
    note("paid", amount)
    if amount == 13:
        os.kill(os.getpid(), signal.SIGKILL)
    return "paid"

def reply(messages):
    if len(messages) == 1:
        return call("pay", amount=int(messages[0].text.split()[0]))
    note("said", messages[-1].text)
    return "done"

def tell(ask):
    note("told", ask.thread_id)

ledger = SqliteLedger("ledger.db", lease_seconds=1)
guard = GuardMiddleware("map.yaml", actor="clerk@example.com", ledger=ledger)
saver = SqliteSaver(sqlite3.connect("threads.db", check_same_thread=False))
agent = create_agent(ScriptedModel(reply), [pay], middleware=[guard], checkpointer=saver)
'''
INBOX = ["inbox", LEDGER, "--graph", "app:agent", "--port", "0"]
AS_FINANCE = ["--as", "lead-1", "--role", "finance", "--attribute", "desk=north"]


def ask_to_pay(folder, amount):
    (folder / "map.yaml").write_text(MAP)
    (folder / "app.py").write_text(APP)
    run = f"agent.invoke({{'messages': ['{amount}']}}, {{'configurable': {{'thread_id': 't'}}}})"
    subprocess.run([sys.executable, "-c", f"from app import agent; {run}"], cwd=folder, check=True)


@contextmanager
def fpf(folder, *arguments, links=1):
    """Gives the process, and a browser for each link that it prints."""
    command = [sys.executable, "-c", "from fpf_langgraph._cli import main; main()", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = []
            while len(found) < links:
                line = process.stdout.readline()
                assert line
                found += re.findall(r"http://127\.0\.0\.1:\d+/[^\s,]*", line)
            yield process, *map(browser_at, found)
        finally:
            process.kill()


def browser_at(link):
    options = {"follow_redirects": True, "trust_env": False, "timeout": 60}
    http = httpx.Client(base_url=link.partition("?")[0], headers={"X-Fpf-Inbox": "1"}, **options)
    assert not http.get(link).url.query
    return http


def approve_the_first(http):
    row = http.get("api/requests").json()["requests"][0]
    return http.post(f"api/requests/{row['id']}/answer", json={"type": "approve"})


def text_of(path):
    eventually(lambda: path.exists() and path.read_text())
    return path.read_text()


def test_with_a_token(tmp_path):
    ask_to_pay(tmp_path, 5)
    with fpf(tmp_path, *INBOX, *AS_FINANCE, "--notify", "app:tell") as (process, http):
        for path in ("", "api/requests", "?token=wrong", "?token=é"):
            assert httpx.get(f"{http.base_url}{path}", trust_env=False).status_code == 401
        assert text_of(tmp_path / "told") == "t\n"
        approve_the_first(http)
        assert text_of(tmp_path / "said").startswith("paid")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    for options, seen in ([], 0), (["--operator"], 1):
        with fpf(tmp_path, *INBOX, "--as", "sam", "--role", "support", *options) as (_, http):
            assert len(http.get("api/requests?list=history").json()["requests"]) == seen
    assert text_of(tmp_path / "paid") == "5\n"


def test_killed_while_the_tool_runs_it_ends_the_thread_on_restart_and_pays_once(tmp_path):
    ask_to_pay(tmp_path, 13)
    with fpf(tmp_path, *INBOX, *AS_FINANCE) as (process, http):
        with suppress(httpx.TransportError):
            approve_the_first(http)
        assert process.wait(60) == -signal.SIGKILL
    with fpf(tmp_path, *INBOX, *AS_FINANCE) as (_, http):
        assert "unknown" in text_of(tmp_path / "said")
        assert http.get("api/requests").json()["counts"]["unknown"] == 1
    assert text_of(tmp_path / "paid") == "13\n"


def test_behind_a_proxy(tmp_path):
    ask_to_pay(tmp_path, 5)
    proxied = ["--trust-proxy", "127.0.0.1", "--attribute", "desk=X-Desk"]
    with fpf(tmp_path, *INBOX, *proxied) as (_, http):
        assert http.get("api/requests").status_code == 401
        http.headers.update({"X-Forwarded-User": "lead-1", "X-Forwarded-Groups": "staff, finance"})
        assert http.get("api/requests").json()["requests"] == []
        http.headers.update({"X-Desk": "north", "X-Forwarded-Email": "Clerk@example.com"})
        assert http.get("api/requests").json()["requests"] == []  # it is the actor, by another name
        http.headers["X-Forwarded-Email"] = "lead@example.com"
        approve_the_first(http)
        assert text_of(tmp_path / "paid") == "5\n"


@pytest.mark.parametrize(
    ("address", "names", "expected"),
    [
        ("10.0.0.7", ["zoë"], "zoë"),
        ("::ffff:10.0.0.7", ["lead-1"], "lead-1"),
        ("10.0.1.7", ["lead-1"], None),
        ("10.0.0.7", ["lead-1", "lead-2"], None),
    ],
)
def test_only_the_proxy_is_believed(address, names, expected):
    proxy = Proxy([ip_network("10.0.0.0/24")], "user", "roles", {})
    headers = [(b"user", name.encode()) for name in names]
    person = proxy(Request({"type": "http", "client": (address, 1), "headers": headers}))
    assert (person and person["id"]) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([LEDGER], "--graph MODULE:NAME or --server URL"),
        ([*INBOX[1:], "--host", "0.0.0.0"], "needs --trust-proxy"),
        ([*INBOX[1:], "--trust-proxy", "nginx"], "takes an address"),
        ([*INBOX[1:], "--trust-proxy", "::1", "--as", "x"], "drop --as"),
        ([*INBOX[1:], "--trust-proxy", "::1", "--operator"], "--operator"),
        ([*INBOX[1:], "--attribute", "desk"], "NAME=VALUE"),
        (["sqlite:///typo.db", *INBOX[2:]], "no such file"),
        ([LEDGER, "--port", "0", "--graph", "agent"], "expects MODULE:NAME"),
        ([LEDGER, "--port", "0", "--graph", "math:pi"], "not float"),
        ([LEDGER, "--port", "0", "--server", "nowhere"], "takes a URL"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    SqliteLedger("ledger.db").pending()
    result = CliRunner().invoke(main, ["inbox", *arguments])
    assert result.exit_code == 2 and cause in result.output


def test_a_port_that_is_taken(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SqliteLedger("ledger.db").pending()
    with listen("127.0.0.1", 0) as taken:
        result = CliRunner().invoke(main, [*INBOX[:-1], str(taken.getsockname()[1])])
    assert result.exit_code == 2 and "cannot listen" in result.output


def test_the_demo_takes_two_people(tmp_path):
    with fpf(tmp_path, "demo", "--inbox", links=2) as (process, first, second):
        approve_the_first(first)
        assert len(first.get("api/requests").json()["requests"]) == 2
        approve_the_first(second)
        told = next(line for line in process.stdout if line.startswith("ticket-"))
        assert told.startswith("ticket-311: Refunded 6,400 EUR")
    assert list(tmp_path.iterdir()) == []
