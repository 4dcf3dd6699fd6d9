import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fpf_langgraph._demo import story
from fpf_langgraph._demo.graph import MAP
from tests.replay.support import fpf

UNTOUCHED = {"logs": [1, 2, 3, 4, 5, 6], "archive": []}
DELETED = {"logs": [5, 6], "archive": []}
ARCHIVED = {"logs": [5, 6], "archive": [1, 2, 3, 4]}
OLD = {"before": "2025-01-01"}


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Keeps the demo's database, and reads its row ids without the demo's help."""
    monkeypatch.setattr(story, "TemporaryDirectory", lambda prefix: nullcontext(tmp_path))

    def read():
        with closing(sqlite3.connect(tmp_path / "demo.db")) as db:
            return {t: [id for (id,) in db.execute(f"SELECT id FROM {t}")] for t in UNTOUCHED}

    return read


def demo(*options, typed=None, exit_code=0):
    result = fpf("demo", *options, stdin=typed)
    assert result.exit_code == exit_code, result.output
    return " ".join(result.output.split())


def command(*options, setup=""):
    code = f"import sys; {setup}\nfrom fpf_langgraph._cli import main; main()"
    return [sys.executable, "-c", code, "demo", *options]


def test_the_map_checks_clean():
    assert "no findings, 1 claim proved" in fpf("check", MAP).stdout


def test_after_a_no_the_agent_archives(rows):
    beats = [
        "The model is scripted",
        "Before logs: 6 rows",
        "agent delete_records(before='2025-01-01', limit=1000) guard Refused",
        "agent preview_delete",
        "agent delete_records(before='2025-01-01', limit=4) guard Paused",
        "a person said no",
        "agent archive_records",
        "After logs: 2 rows - 1 2023-03-14",
        "archive: 4 rows + 1 2023-03-14",
    ]
    assert re.search(".*".join(map(re.escape, beats)), demo("--answer", "reject"))
    assert rows() == ARCHIVED


def test_after_a_yes_the_rows_are_gone(rows):
    assert "I deleted 4" in demo("--answer", "approve")
    assert rows() == DELETED


@pytest.mark.parametrize(
    ("typed", "shown", "left"),
    [
        ("a\n", "I deleted 4", DELETED),
        (" Yes \r\n", "I deleted 4", DELETED),
        ("\nmaybe\nr\n\n", "said no. Safe", ARCHIVED),
        ("r\nthe {auditors} need them\n", 'said no: "the {auditors} need them"', ARCHIVED),
        (b"r\ncaf\xe9 \x1b[2J\n", "\\x1b[2J", ARCHIVED),
        ("e\ntwo\n2\n", "Allowed. A person changed", {"logs": [3, 4, 5, 6], "archive": []}),
        ("e\n5\nr\n\n", "cannot run: within_preview", ARCHIVED),
        ("e\n-1\n", "cannot run: within_preview", UNTOUCHED),  # SQLite's "no limit"
        (f"e\n{10**30}\n", "at most 9 digits", UNTOUCHED),
        ("", "No answer came", UNTOUCHED),
        ("e\n", "No answer came", UNTOUCHED),
    ],
)
def test_answers_at_the_terminal(rows, typed, shown, left):
    assert shown in demo(typed=typed)
    assert rows() == left


def test_it_needs_no_extra_and_no_stdin_and_leaves_no_file(tmp_path):
    absent = ["langchain", "langgraph.checkpoint.sqlite", "psycopg", "tiktoken", "mcp", "pytest"]
    setup = f"sys.modules.update(dict.fromkeys({absent})); sys.stdin = None"
    done = subprocess.run(
        command(setup=setup),
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "After\n  logs: 6 rows" in done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_deletes_nothing():
    # A background job inherits an ignored SIGINT.
    setup = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command(setup=setup), text=True, **pipes) as process:
        assert any("Safe alternatives" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 1
        assert "After\n  logs: 6 rows" in process.stdout.read()
        assert process.stderr.read().strip() == "Aborted!"


class MockOpenAI(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.path = self.path
        status, body = 401, {"error": {"message": "Incorrect API key"}}
        if self.server.replies:
            message = {"role": "assistant", "content": None} | self.server.replies.pop(0)
            status, body = 200, {"choices": [{"message": message, "finish_reason": "stop"}]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


def calls(*pairs):
    functions = [{"name": name, "arguments": json.dumps(args)} for name, args in pairs]
    return {"tool_calls": [{"id": "call_0", "type": "function", "function": f} for f in functions]}


@pytest.fixture
def provider(monkeypatch):
    """A server on loopback that gives its `replies`, and then rejects the key."""
    with HTTPServer(("127.0.0.1", 0), MockOpenAI) as server:
        server.requests, server.replies = [], []
        for name in ("OPENAI_API_BASE", "OPENAI_BASE_URL", "ANTHROPIC_API_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


LIVE = ("--model", "openai:mock", "--answer", "approve")


def test_a_live_model_gets_the_tools_and_the_advice(provider, rows):
    provider.replies += [
        calls(("delete_records", OLD | {"limit": 4})),
        calls(("preview_delete", OLD)),
        calls(("delete_records", OLD | {"limit": 4})),
        {"content": "Done.\x1b[2J"},
    ]
    shown = demo(*LIVE)
    assert "The model is live: openai:mock" in shown
    assert "scripted" not in shown
    assert "agent Done.\\x1b[2J" in shown
    assert rows() == DELETED
    assert "Call preview_delete with" in provider.requests[1]["messages"][-1]["content"]
    assert len(provider.requests[1]["tools"]) == 3


def test_a_careless_live_model_changes_nothing(provider, rows):
    careless = calls(("preview_delete", OLD), ("archive_records", {"before": "soon"}), ("drop", {}))
    provider.replies += [careless] * 20
    shown = demo(*LIVE)
    assert 'guard Allowed. tool {"rows": 4} guard Refused' in shown
    assert "had not finished after 15 turns" in shown
    assert rows() == UNTOUCHED


def test_a_local_endpoint_needs_no_key(provider, monkeypatch):
    for variable in ("OPENAI_API_BASE", "OPENAI_BASE_URL"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{provider.server_port}/elsewhere")
    monkeypatch.delenv("OPENAI_API_KEY")
    provider.replies.append({"content": "Hello."})
    assert "agent Hello." in demo(
        *LIVE, "--base-url", f"http://127.0.0.1:{provider.server_port}/v1"
    )
    assert provider.path == "/v1/chat/completions"


def test_an_endpoint_needs_a_model(provider):
    url = f"http://127.0.0.1:{provider.server_port}/v1"
    assert "--base-url needs --model" in demo("--base-url", url, exit_code=2)


def test_a_provider_that_fails(provider, rows):
    assert re.search("Error: the model failed: .*Incorrect API key", demo(*LIVE, exit_code=2))
    assert rows() == UNTOUCHED


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_missing_key(provider, monkeypatch, name):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(variable, raising=False)
    assert "api_key" in demo("--model", f"{name}:mock", exit_code=2).lower()
    assert not provider.requests


@pytest.mark.parametrize(
    ("module", "advice"),
    [
        ("langchain.chat_models", 'pip install "fpf-langgraph[langchain]"'),
        ("langchain_openai", "pip install langchain-openai"),
    ],
)
def test_a_missing_package(provider, monkeypatch, module, advice):
    chat_models = pytest.importorskip("langchain.chat_models.base")
    chat_models._get_chat_model_creator.cache_clear()
    monkeypatch.setitem(sys.modules, module, None)
    assert advice in demo(*LIVE, exit_code=2)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "PROVIDER:NAME"), ("openai:", "PROVIDER:NAME"), ("nobody:x", "cannot use the model")],
)
def test_a_bad_model_name(provider, name, cause):
    assert cause in demo("--model", name, exit_code=2)
