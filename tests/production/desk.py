"""A refund agent on a durable checkpointer and ledger. Every run of it is a process of its own.

A run can be held at a named point until the test lets it go on, so no test depends on timing:

    claiming   it has found a refund legal, and is about to commit its start
    refunded   the refund has taken effect, and its tool has not returned
    waiting    it has found that another process holds the thread
"""

import asyncio
import gc
import json
import multiprocessing
import traceback
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from fpf_langgraph import PostgresLedger, SqliteLedger, pending
from fpf_langgraph.testing import ScriptedModel
from tests.plugin.harness import Agent

PATIENCE_SECONDS = 60
MAP = """
fpf: 1
free_tools: [notify]
evidence:
  order: {sources: [{tool: get_order, key: args.order}]}
budgets:
  daily: {moves: [refund], sum: args.amount, max: 100, window: 24h, scope: shared, over: deny}
transitions:
  close_account: {tool: close_account, requires_human_authorization: true}
  refund:
    tool: refund
    required_evidence: {order: args.order}
    requires_human_authorization: args.amount > 50
"""

_FORKS = multiprocessing.get_context("forkserver")


@dataclass
class Ending:
    """How a run left its thread."""

    asks: list  # what it waits for
    told: dict  # by tool, the last answer that the model was given; empty if it was not called
    statuses: dict  # by tool, the last status that the host was given
    checkpoint: dict  # the config of the run's last checkpoint


@dataclass
class Desk:
    kind: str
    is_async: bool
    folder: Path
    postgres_url: str | None
    lease_seconds: float = 30

    def __enter__(self):
        self._runs = []
        with self.checkpointer(is_async=False) as saver:
            saver.setup()
        return self

    def __exit__(self, *error):
        for run in self._runs:
            run.kill()

    def __getstate__(self):
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def start(self, input, *, thread="t", checkpoint=None, hold=()):
        config = checkpoint or {"configurable": {"thread_id": thread}}
        if "claiming" in hold:  # or else a sibling may have begun, and be held up in its midst
            config = config | {"max_concurrency": 1}
        self._runs.append(run := Run(self, input, config, hold))
        return run

    def run(self, input, **options):
        return self.start(input, **options).ending()

    def effects(self):
        path = self.folder / "effects"
        return sorted(path.read_text().splitlines()) if path.exists() else []

    def ledger(self):
        if self.postgres_url:
            return PostgresLedger(self.postgres_url, lease_seconds=self.lease_seconds)
        return SqliteLedger(self.folder / "ledger.db", lease_seconds=self.lease_seconds)

    def checkpointer(self, *, is_async):
        if self.postgres_url:
            saver = AsyncPostgresSaver if is_async else PostgresSaver
            return saver.from_conn_string(self.postgres_url)
        saver = AsyncSqliteSaver if is_async else SqliteSaver
        return saver.from_conn_string(str(self.folder / "checkpoints.db"))


def wish(*turns):
    """An input that carries the scripted model's turns, so that any process can play them."""
    return {"messages": [("user", json.dumps(turns))]}


class Run:
    """The test's end of one process."""

    def __init__(self, desk, input, config, hold):
        self._pipe, theirs = _FORKS.Pipe()
        self._process = _FORKS.Process(target=_main, args=(desk, theirs, {*hold}, input, config))
        self._process.start()
        theirs.close()

    def reach(self, point):
        reached = self._receive()
        assert reached == point, reached
        return self

    def go_on(self):
        self._pipe.send(None)
        return self

    def ending(self):
        ending = self._receive()
        assert isinstance(ending, Ending), ending
        self._process.join()
        return ending

    def kill(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _receive(self):
        assert self._pipe.poll(PATIENCE_SECONDS), "the process hangs"
        return self._pipe.recv()


@dataclass
class _Application:
    """The process's end."""

    desk: Desk
    pipe: object
    holds: set
    told: dict = field(default_factory=dict)
    decisions: list = field(default_factory=list)

    def hold(self, point):
        if point in self.holds:
            self.holds.remove(point)
            self.pipe.send(point)
            self.pipe.recv()

    def get_order(self, order: int):
        """Look an order up."""
        return {"total": 200}

    def refund(self, order: int, amount: int):
        """Pay a customer back."""
        self._take_effect(f"refund {amount}")
        self.hold("refunded")
        return f"refunded {amount}"

    def notify(self):
        """Write to the customer."""
        self._take_effect("notify")
        return "sent"

    def close_account(self):
        """Close the customer's account."""
        self._take_effect("close_account")
        return "closed"

    def play(self, input, config):
        with ExitStack() as stack:
            opening = self.desk.checkpointer(is_async=self.desk.is_async)
            ledger = self._watched(stack.enter_context(closing(self.desk.ledger())))
            if self.desk.is_async:
                return asyncio.run(self._play_async(opening, ledger, input, config))
            agent = self._agent(stack.enter_context(opening), ledger)
            result = agent.graph.invoke(input, config)
            return self._ending(result, agent.graph.get_state(_latest(config)))

    async def _play_async(self, opening, ledger, input, config):
        async with opening as saver:
            agent = self._agent(saver, ledger)
            result = await agent.graph.ainvoke(input, config)
            return self._ending(result, await agent.graph.aget_state(_latest(config)))

    def _agent(self, saver, ledger):
        assert saver.serde._allowed_msgpack_modules is None, "strict msgpack is off"
        model = ScriptedModel(self._reply)
        return Agent(self.desk.kind, self.desk.is_async, model=model, checkpointer=saver).build(
            MAP,
            [self.get_order, self.refund, self.notify, self.close_account],
            ledger=ledger,
            on_decision=self.decisions.append,
        )

    def _ending(self, result, state):
        statuses = {decision["tool"]: decision["status"] for decision in self.decisions}
        return Ending(pending(result), self.told, statuses, state.config)

    def _reply(self, messages):
        self.told = {m.name: m.text for m in messages if isinstance(m, ToolMessage)}
        turns = [*json.loads(messages[0].text), "done"]
        return turns[sum(isinstance(message, AIMessage) for message in messages)]

    def _take_effect(self, line):
        with (self.desk.folder / "effects").open("a") as effects:
            effects.write(f"{line}\n")

    def _watched(self, ledger):
        commit, read = ledger._commit, ledger._read

        def watched_commit(changes):
            if any((r.tool, r.status) == ("refund", "running") for r in changes.records):
                self.hold("claiming")
            commit(changes)

        def watched_read(query):
            reading = read(query)
            if reading.holder:
                self.hold("waiting")
            return reading

        ledger._commit, ledger._read = watched_commit, watched_read
        return ledger


def _latest(config):
    return {"configurable": {"thread_id": config["configurable"]["thread_id"]}}


def _main(desk, pipe, holds, input, config):
    gc.disable()  # a collection would copy every page of the fork
    try:
        pipe.send(_Application(desk, pipe, holds).play(input, config))
    except Exception:
        pipe.send(traceback.format_exc())
