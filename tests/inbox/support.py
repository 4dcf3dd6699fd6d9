"""A payments desk with many threads, and the queue that looks after it."""

import time
from contextlib import contextmanager
from threading import Thread

import pytest
import uvicorn
from starlette.testclient import TestClient

from fpf_langgraph import ApprovalQueue
from fpf_langgraph._inbox.serving import address_of, listen
from fpf_langgraph.inbox import Inbox
from tests.plugin.test_tiers import approve, as_, desk


def at(agent, thread_id):
    agent.config = {"configurable": {"thread_id": thread_id}}
    return agent


def queue_of(agent, **options):
    return ApprovalQueue(agent.guard.ledger, agent.graph, clock=agent.clock, **options)


def sweep(queue):
    """What one sweep puts off is due a millisecond later."""
    time.sleep(0.005)
    return queue.sweep()


def with_requests(agent, ledger=None, **calls):
    """Leave each of these threads waiting on its call."""
    desk(agent, ledger=ledger)
    for thread_id, made in calls.items():
        at(agent, thread_id).say(made)
    agent.model.script[:] = ["done"] * 20
    return agent


def by_header(request):
    """Stands in for a host's sign-in."""
    name = request.headers.get("x-user") or request.cookies.get("user")
    if name == "ops":
        return {"id": name, "roles": ["operator"]}
    return as_(name) if name else None


class Reviewer:
    """Sends what the page would. A reply comes after the sweep that follows it."""

    def __init__(self, app, name):
        self.http = TestClient(app, headers={"X-User": name, "X-Fpf-Inbox": "1"})

    def rows(self, name="waiting", **query):
        return self.http.get("/api/requests", params={"list": name, **query}).json()["requests"]

    def threads(self, name="waiting"):
        return [row["thread_id"] for row in self.rows(name)]

    def look(self, row):
        return self.http.get(f"/api/requests/{row['id']}").json()

    def answer(self, row, type="approve", **more):
        return self.post(row, "answer", type=type, **more)

    def settle(self, row, **form):
        return self.post(row, "settle", **form)

    def post(self, row, path, **form):
        return self.http.post(f"/api/requests/{row['id']}/{path}", json=form)

    def conversation(self, row):
        return self.http.get(f"/api/requests/{row['id']}/conversation").json()


def reviewers(queue, *names):
    inbox = Inbox(queue, identify=by_header)
    return [Reviewer(inbox, name) for name in names]


def never_sweeping(queue):
    """The queue of an inbox that dies as soon as it has taken an answer."""
    queue._nudge = lambda: None
    return queue


def eventually(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def die_in_the_tool(agent):
    """Approve the agent's call, and lose its worker while it runs."""

    class Death(BaseException):
        pass

    class Fatal(list):
        def append(self, item):
            raise Death

    agent.ran = Fatal()
    with pytest.raises(Death):
        approve(agent, "ann")
    eventually(agent.guard.ledger.unknown)
    return agent


@contextmanager
def served(asgi):
    server = uvicorn.Server(uvicorn.Config(asgi, log_level="warning", lifespan="off", ws="none"))
    with listen("127.0.0.1", 0) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield address_of(listener)
        finally:
            server.should_exit = True
            thread.join()
