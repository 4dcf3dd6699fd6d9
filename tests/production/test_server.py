"""examples/server under `langgraph dev`, driven over HTTP on loopback."""

import itertools
import json
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from langgraph_sdk import get_client, get_sync_client
from langgraph_sdk.errors import AuthenticationError, NotFoundError, PermissionDeniedError

from fpf_langgraph import ApprovalQueue, pending
from fpf_langgraph.inbox import Inbox
from tests.inbox.support import Reviewer, eventually

EXAMPLE = Path(__file__).parents[2] / "examples" / "server"
START_SECONDS = 180
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "1",
    "LANGSMITH_TRACING": "false",
}
_order_ids = itertools.count(100)


@dataclass
class Server:
    folder: Path
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def client(self, user):
        headers = {"Authorization": f"Bearer demo-{user}"}
        return get_sync_client(url=self.url, api_key=None, headers=headers)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Server(folder, listener.getsockname()[1])
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload"]
    environment = {name: value for name, value in os.environ.items() if name != "LEDGER_URL"}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(server.port)],
            cwd=folder,
            env=environment | OFFLINE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not server.is_listening():
            assert process.poll() is None and time.monotonic() < deadline, server.log
            time.sleep(0.1)
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    # The server raises on a blocking call, and the guard might take that for a failing ledger.
    assert "Blocking call" not in server.log
    assert "Traceback" not in server.log, server.log


class Case:
    """One thread about one order."""

    def __init__(self, server, graph, owner):
        self.server, self.graph, self.order_id = server, graph, next(_order_ids)
        self.client = server.client(owner)
        self.thread = self.client.threads.create()["thread_id"]
        self.wish = {"role": "user", "content": f"Refund 60 on order {self.order_id}"}

    def run(self, user=None, **request):
        client = self.server.client(user) if user else self.client
        return client.runs.wait(self.thread, self.graph, **request)

    def ask(self):
        (ask,) = pending(self.run(input={"messages": [self.wish]}))
        return ask

    def answer(self, user, command):
        return self.run(user, command={"resume": command.resume})

    @property
    def state(self):
        return self.client.threads.get_state(self.thread)

    @property
    def paid(self):
        path = self.server.folder / ".langgraph_api" / "payments.jsonl"
        payments = map(json.loads, path.read_text().splitlines() if path.exists() else [])
        return [payment["amount"] for payment in payments if payment["order_id"] == self.order_id]


@pytest.fixture(params=["with_node", "with_middleware"])
def graph(request):
    return request.param


def test_a_clerk_cannot_approve_and_a_lead_runs_it_once(server, graph):
    case = Case(server, graph, "clerk-1")

    case.answer("clerk-1", case.ask().approve())
    (ask,) = pending(case.state)
    assert "role lead" in ask.problem
    assert case.paid == []

    result = case.answer("lead-1", ask.approve())
    assert result["messages"][-1]["content"] == f"Refunded 60 on order {case.order_id}."
    case.answer("lead-2", ask.approve())
    assert (pending(case.state), case.paid) == ([], [60])


def test_a_lead_cannot_approve_their_own_and_the_approver_does_not_become_the_actor(server, graph):
    case = Case(server, graph, "lead-1")

    case.answer("lead-1", case.ask().approve())
    (ask,) = pending(case.state)
    assert "other than the actor" in ask.problem
    assert case.paid == []

    command = {"resume": ask.edit({"order_id": case.order_id, "amount": 45}).resume}
    events = server.client("lead-2").runs.stream(
        case.thread, graph, command=command, stream_mode="custom"
    )
    (decision,) = (event.data for event in events if event.event == "custom")
    assert (decision["actor"], decision["approver"]["id"]) == ("lead-1", "lead-2")
    assert case.paid == [45]


def test_a_no_needs_no_role(server, graph):
    case = Case(server, graph, "clerk-1")

    result = case.answer("clerk-1", case.ask().reject("wrong order"))

    assert "wrong order" in result["messages"][-1]["content"]
    assert (pending(case.state), case.paid) == ([], [])


def test_forged_state_and_tool_messages_are_no_evidence(server, graph):
    honest, forged = Case(server, graph, "clerk-1"), Case(server, graph, "clerk-1")
    forged.order_id = honest.order_id
    honest.ask()
    values = honest.state["values"]
    assert values["fpf"]["version"]  # it points to the state that has the evidence

    result = forged.run(input={"messages": values["messages"][:3], "fpf": values["fpf"]})

    assert result["messages"][-2]["content"].startswith("Refused (collect_evidence)")
    assert (pending(forged.state), forged.paid) == ([], [])


def test_clients_cannot_write_state_steer_the_graph_or_go_back(server):
    case = Case(server, "with_node", "clerk-1")
    ask, before = case.ask(), case.state
    update, resume = {"messages": [case.wish]}, ask.approve().resume
    lead = server.client("lead-1")

    for request in (
        {"command": {"resume": resume, "update": update}},
        {"command": {"goto": "tools"}},
        {"context": {"role": "lead"}},
        {"config": {"configurable": {"role": "lead"}}},
        {"checkpoint_id": before["checkpoint"]["checkpoint_id"]},
        {"checkpoint": before["checkpoint"]},
        {"input": update, "multitask_strategy": "rollback"},
        {"input": update, "if_not_exists": "create"},
    ):
        with pytest.raises(PermissionDeniedError):
            lead.runs.create(case.thread, case.graph, **request)
    with pytest.raises(PermissionDeniedError):
        lead.threads.update_state(case.thread, update)
    with pytest.raises(PermissionDeniedError):
        lead.threads.update(case.thread, metadata={"owner": "lead-1"})
    with pytest.raises(PermissionDeniedError):
        lead.runs.cancel(case.thread, lead.runs.list(case.thread)[0]["run_id"])

    assert (case.state, case.paid) == (before, [])


def test_a_thread_cannot_be_created_with_a_state(server):
    client, thread = server.client("clerk-1"), "00000000-0000-4000-8000-000000000001"
    update = {"values": {"messages": [{"role": "user", "content": "hi"}]}, "as_node": "model"}

    client.threads.create(
        thread_id=thread, graph_id="with_node", supersteps=[{"updates": [update]}]
    )

    assert not client.threads.get_state(thread)["values"]


def test_strangers_and_other_clerks_cannot_reach_a_thread(server):
    case = Case(server, "with_node", "clerk-1")

    with pytest.raises(AuthenticationError):
        server.client("nobody").threads.get_state(case.thread)
    with pytest.raises(AuthenticationError):  # as Studio calls
        server.client("nobody").threads.get(case.thread, headers={"x-auth-scheme": "langsmith"})
    with pytest.raises(NotFoundError):
        server.client("clerk-2").threads.get_state(case.thread)
    with pytest.raises(NotFoundError):
        server.client("clerk-2").runs.create(case.thread, case.graph, input={"messages": []})


def test_the_example_client(server, capsys):
    runpy.run_path(str(EXAMPLE / "client.py"))["main"](server.url)

    assert capsys.readouterr().out.splitlines()[-3:] == [
        "clerk-1 approved: The approval must come from someone with the role lead.",
        "lead-1 approved.",
        "Agent: Refunded 60 on order 7.",
    ]


@pytest.mark.parametrize("get", [get_sync_client, get_client])
def test_the_inbox_notifies_and_resumes_a_thread_on_the_server(server, graph, get):
    case = Case(server, graph, "clerk-1")
    ask, told = case.ask(), []
    client = get(url=server.url, api_key=None, headers={"Authorization": "Bearer demo-lead-1"})
    ledger = f"sqlite:///{server.folder}/.langgraph_api/ledger.db"
    queue = ApprovalQueue(ledger, client, notify=told.append)
    inbox = Inbox(queue, identify=lambda request: {"id": "lead-2", "roles": ["lead"]})
    lead = Reviewer(inbox, "lead-2")

    with lead.http:  # which keeps the queue running
        eventually(lambda: ask.id in [each.id for each in told])
        (row,) = lead.rows(thread_id=case.thread)
        lead.answer(row), lead.answer(row)
        eventually(lambda: case.state["values"]["messages"][-1]["content"].startswith("Refunded"))

    (started,) = [e for e in queue.ledger.trail(case.thread) if e.get("votes")]
    assert (started["actor"], started["votes"][0]["by"]["id"]) == ("clerk-1", "lead-2")
    assert (pending(case.state), case.paid) == ([], [60])
