"""What a plain call passes through, on which thread, and what becomes of it if it is cut short."""

import _thread
import asyncio
import gc
import re
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

import fpf_langgraph
from fpf_langgraph import MemoryLedger, SqliteLedger
from fpf_langgraph._runtime.io import SYNC, run_sync
from tests.plugin.harness import Agent
from tests.plugin.test_once import MAIL, MAILING, TRACK, shop

PLUGIN = Path(fpf_langgraph.__file__).parent
ARCHITECTURE = Path(__file__).parents[2] / "docs/architecture.md"


@pytest.mark.every_way
def test_the_architecture_names_every_file_that_a_plain_move_enters(agent):
    entered = set()

    def note(frame, event, _):
        path = Path(frame.f_code.co_filename)
        if event == "call" and path.is_relative_to(PLUGIN) and "testing" not in path.parts:
            entered.add(path.relative_to(PLUGIN).as_posix())

    shop(agent, text=MAILING, on_decision=None, unmapped_tools="refuse").say(TRACK)
    gc.collect()  # or what other tests have left would be finalized meanwhile
    threading.setprofile(note)
    sys.setprofile(note)
    try:
        agent.say(MAIL)
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    one_call = ARCHITECTURE.read_text("utf-8").partition("## One call")[2].partition("\n## ")[0]
    assert agent.ran == ["track", "mail"]
    assert entered - set(re.findall(r"`([\w/]+\.py)`", one_call)) == set()


def test_a_tool_can_start_an_event_loop_though_its_graph_was_invoked_inside_one():
    agent = shop(Agent("node", is_async=False), lambda: asyncio.run(asyncio.sleep(0, "slept")))

    async def as_in_a_notebook():
        agent.say(TRACK)

    asyncio.run(as_in_a_notebook())
    assert agent.answers == ["slept"]


def test_ctrl_c_does_not_cut_a_move_short(kind):
    threads = []

    def interrupted():
        threads.append(threading.current_thread())
        _thread.interrupt_main()
        time.sleep(0.05)
        return "sent"

    agent = shop(Agent(kind, is_async=False), interrupted)
    with pytest.raises(KeyboardInterrupt):
        agent.say(MAIL)
    if kind == "middleware":  # ToolNode's pool does not wait for a thread that it was starting
        threads[0].join()
    assert [event["event"] for event in agent.guard.ledger.trail()] == ["started", "ran"]


def test_ctrl_c_while_a_thread_starts_leaves_no_job_running_behind(monkeypatch):
    start, threads, done = threading.Thread.start, [], []

    def interrupted(thread):
        start(thread)
        threads.append(thread)
        raise KeyboardInterrupt

    async def job():
        done.append("move")

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(threading.Thread, "start", interrupted)
        run_sync(SYNC.together([job], None, has_effect=True))
    threads[0].join()
    assert done == []


@pytest.mark.parametrize("signal", [SystemExit, TimeoutError])
@pytest.mark.parametrize(
    ("strikes_at", "events"),
    [("started", ["started", "released", "started", "ran"]), ("ran", ["started", "ran"])],
)
def test_a_signal_inside_a_commit_loses_neither_the_call_nor_its_result(
    monkeypatch, signal, strikes_at, events
):
    ledger = MemoryLedger()
    commit = ledger._commit

    def struck(made):
        commit(made)
        if any(event["event"] == strikes_at for event in made.events):
            monkeypatch.undo()
            raise signal

    monkeypatch.setattr(ledger, "_commit", struck)
    agent = shop(Agent("node", is_async=False), ledger=ledger)
    with pytest.raises(signal):
        agent.say(MAIL)
    agent.invoke(None)
    assert (agent.ran, agent.answers) == (["mail"], ["mail done"])
    assert [e["event"] for e in ledger.trail() if e["event"] != "replayed"] == events
    assert not ledger._leases._held.get().leases


def test_a_cancelled_turn_gives_back_a_start_before_its_run_ends(kind, tmp_path, monkeypatch):
    """Its loop may not turn again for long, as where each request has a `run_until_complete`."""
    ledger, is_starting = SqliteLedger(tmp_path / "ledger.db"), threading.Event()
    commit = ledger._commit

    def slow(made):
        if any(event["tool"] == "mail" for event in made.events):
            is_starting.set()
            time.sleep(0.1)
        commit(made)

    async def cancelled():
        run = asyncio.create_task(agent.graph.ainvoke({"messages": ["go"]}, agent.config))
        assert await asyncio.to_thread(is_starting.wait, 30)
        run.cancel()
        await asyncio.wait([run])
        return [event["event"] for event in ledger.trail() if event["tool"] == "mail"]

    async def track():
        """Track."""
        await asyncio.Event().wait()

    def mail():
        """Mail."""
        agent.ran.append("mail")

    monkeypatch.setattr(ledger, "_commit", slow)
    agent = Agent(kind, is_async=True).build(MAILING, [track, mail], ledger=ledger)
    agent.model.script[:] = [[TRACK, MAIL]]
    with closing(ledger):
        assert (asyncio.run(cancelled()), agent.ran) == (["started", "released"], [])
