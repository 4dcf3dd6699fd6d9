"""A worker process, and the network between it and its databases and tools.

Every use of the ledger, the checkpointer or a tool is a *step*, named by what is used and by how
many times that has been used before. A `Schedule` says which fault strikes at which step.

A crash is played by cutting a process off for good: its code unwinds, and nothing that it does
reaches the world. Leases go by no clock. One lapses once no living process holds it.
"""

import asyncio
import json
import threading
from collections import Counter, deque
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver

from fpf_langgraph import Ledger, LedgerError, MemoryLedger
from fpf_langgraph._ledger.base import Lease, Leases, UnusableLedger
from fpf_langgraph._ledger.queue import MICROSECONDS
from fpf_langgraph._runtime.driver import backlog

FAULTS = (
    "crash before",
    "crash after",
    "cancel before",
    "cancel after",
    "lose request",
    "lose reply",
)
# Other losses end with their step. After these, the ledger is out of reach until the run has ended.
OUTAGES = ("outage before", "outage after")
_FOR_EVER = 10**6  # seconds


class Step(NamedTuple):
    site: str
    count: int

    @property
    def faults(self):
        return FAULTS + OUTAGES if self.site.startswith("ledger") else FAULTS


class Injected(BaseException):
    """Marks the errors that the simulation itself has caused."""


class Crashed(UnusableLedger, Injected): ...


class Interrupted(Injected):
    """What a cancellation is to sync code, like `KeyboardInterrupt`."""


LedgerLost = type("LedgerError", (LedgerError, Injected), {})  # a checkpoint keeps only its name


class ConnectionLost(ConnectionError, Injected): ...


class Schedule:
    def __init__(self, faults):
        self.faults, self.steps, self.struck = dict(faults), [], []
        self._counts, self._lock = Counter(), threading.Lock()

    def fault_at(self, site):
        with self._lock:
            self._counts[site] += 1
            self.steps.append(step := Step(site, self._counts[site]))
            if step in self.faults:
                self.struck.append(step)
        return self.faults.get(step, "")


class LedgerServer(MemoryLedger):
    def __init__(self):
        super().__init__(lease_seconds=_FOR_EVER)

    @property
    def has_jobs(self):
        return any(row.job.kind == "wake" for row in self._queue._jobs.values())

    @property
    def parked(self):
        return [job.problem for job in self._queue.troubled() if job.is_parked]

    def age_jobs(self):
        """Enough time passes for the queue to try each again."""
        for row in self._queue._jobs.values():
            row.due_at, row.since = 0, row.since - 1000 * MICROSECONDS

    def lapse(self, leases):
        for kind, name, owner in leases:
            if kind == "thread":
                self._release(name, owner)
            elif name in self._calls and self._calls[name].record.owner == owner:
                self._calls[name].leased_until = 0


class Process:
    """It makes one run at a time. Steps count only during a run."""

    def __init__(self, world):
        self.world, self.is_dead = world, False
        self.ledger, self.saver = _RemoteLedger(self), _RemoteSaver(self)
        self.saves_behind = self._is_running = self._is_cut_off = False
        self._cancel, self._thread_to_interrupt = None, None

    def run(self, work, durability):
        self._cancel = partial(setattr, self, "_thread_to_interrupt", threading.current_thread())
        with self._running(durability):
            return work()

    async def arun(self, work, durability):
        task = asyncio.ensure_future(work())
        self._cancel = partial(asyncio.get_running_loop().call_soon_threadsafe, task.cancel)
        with self._running(durability):
            return await task

    @contextmanager
    def _running(self, durability):
        self._is_running, self.saves_behind = True, durability == "async"
        try:
            yield
        finally:
            self._is_running = self._is_cut_off = self.saver.is_cut_off = False
            self._thread_to_interrupt = None
            self.saver.send_all()
        if self.is_dead:
            raise Crashed

    def rest(self):
        """Time passes between runs: the backlog is done, and unrenewed leases lapse."""
        for thread in () if self.is_dead else self.ledger.threads:
            backlog.flush(self.ledger, thread)
        self.world.ledger.lapse(self.ledger.taken - self.leases)

    @property
    def leases(self):
        return set() if self.is_dead else self.ledger._leases._held.get().leases

    def step(self, site, work, lost=ConnectionLost):
        fault = self.begin(site, lost)
        return self.end(fault, self.unless_dead(work), lost)

    def begin(self, site, lost=ConnectionLost):
        self.unless_dead(lambda: None)
        if self._is_cut_off and lost is LedgerLost:
            raise lost(site)
        fault = self.world.schedule.fault_at(site) if self._is_running else ""
        self._strike(fault if fault.endswith(("before", "request")) else "", lost)
        return fault

    def end(self, fault, result, lost=ConnectionLost):
        self._strike(fault if fault.endswith(("after", "reply")) else "", lost)
        return result

    def unless_dead(self, work):
        with self.world.lock:
            if self.is_dead:
                raise Crashed
            return work()

    def _strike(self, fault, lost):
        if fault.startswith("crash"):
            self._die()
        elif fault.startswith("cancel"):
            self._cancel()
        elif fault:
            self._is_cut_off |= fault in OUTAGES
            raise lost(fault)
        if self._thread_to_interrupt is threading.current_thread():
            self._thread_to_interrupt = None
            raise Interrupted

    def _die(self):
        with self.world.lock:
            self.saver.send_some(self.world.random)
            self.is_dead = True
            self.world.ledger.lapse(self.ledger.taken)
        raise Crashed


class _UnrenewedLeases(Leases):
    def hold(self, *lease):
        self._held.get().leases.add(Lease(*lease))


class _RemoteLedger(Ledger):
    _durable = True

    def __init__(self, process):
        super().__init__(lease_seconds=0.002)  # which says only how long the guard retries
        self._process, self._server = process, process.world.ledger
        self._queue, self._leases = _RemoteQueue(self), _UnrenewedLeases(1, None)
        self.taken, self.threads = set(), set()

    def _read(self, query):
        return self._step("ledger read", partial(self._server._read, query))

    def _commit(self, commit):
        entries = [e._replace(value=json.loads(json.dumps(e.value))) for e in commit.entries]
        self.threads.add(commit.thread)
        self.taken |= {("call", r.key, r.owner) for r in commit.records if self._owns(r)}
        self.taken |= {("thread", commit.thread, commit.holder)} if commit.holder else set()
        self._step("ledger commit", partial(self._server._commit, replace(commit, entries=entries)))

    def _release(self, thread, holder):
        def release():
            self._process.saver.send_all()  # LangGraph waits for its writes before a run ends
            self._server._release(thread, holder)

        self._step("ledger release", release)

    def _off_loop(self, work, *args):
        return asyncio.get_running_loop().run_in_executor(None, copy_context().run, work, *args)

    def _owns(self, record):
        return ("call", record.key, record.owner) in self._process.leases

    def _step(self, site, work):
        return self._process.step(site, work, LedgerLost)

    def _for_the_host_only(self, *args, **kwargs):
        raise NotImplementedError

    _events = close = _left_open = _prune = _forget = _set_stop = _for_the_host_only


class _RemoteQueue:
    def __init__(self, ledger):
        self._ledger = ledger

    def __getattr__(self, name):
        ledger, use = self._ledger, getattr(self._ledger._server._queue, name)
        ledger._process.saver.send_all()  # a run of the queue's has waited for them as it ended
        return lambda *args, **more: ledger._step("ledger queue", partial(use, *args, **more))


class _RemoteSaver(BaseCheckpointSaver):
    """LangGraph does not wait for its writes by default, so a crash may lose the latest of them.

    A write that fails takes the run's later ones with it, as when the connection is gone.
    """

    def __init__(self, process):
        super().__init__()
        self._process, self._server, self._unsent = process, process.world.saver, deque()
        self.is_cut_off = False

    def get_tuple(self, config):
        return self._read(partial(self._server.get_tuple, config))

    def list(self, config, **query):
        return iter(self._read(lambda: [*self._server.list(config, **query)]))

    def put(self, config, checkpoint, metadata, new_versions):
        address = {"checkpoint_ns": "", **config["configurable"], "checkpoint_id": checkpoint["id"]}
        is_awaited = address["checkpoint_ns"].startswith("fpf-")  # the guard's own documents
        given = config, self._copy(checkpoint), metadata, new_versions
        self._write("checkpoint put", partial(self._server.put, *given), is_awaited)
        names = "thread_id", "checkpoint_ns", "checkpoint_id"
        return {"configurable": {name: address[name] for name in names}}

    def put_writes(self, config, writes, task_id, task_path=""):
        given = config, [(name, self._copy(value)) for name, value in writes], task_id, task_path
        self._write("checkpoint writes", partial(self._server.put_writes, *given), False)

    def get_next_version(self, current, channel):
        return self._server.get_next_version(current, channel)

    async def aget_tuple(self, config):
        return await _at_a_distance(self.get_tuple, config)

    async def alist(self, config, **query):
        for each in await _at_a_distance(partial(self.list, config, **query)):
            yield each

    async def aput(self, *given):
        return await _at_a_distance(self.put, *given)

    async def aput_writes(self, config, writes, task_id, task_path=""):
        await _at_a_distance(self.put_writes, config, writes, task_id, task_path)

    def send_all(self):
        with self._process.world.lock:
            while self._unsent:
                self._unsent.popleft()()

    def send_some(self, random):
        for _ in range(min(len(self._unsent), random.choice([0, 1, 2, 3, 5, 8, 99]))):
            self._unsent.pop()
        self.send_all()

    def _copy(self, value):
        return self.serde.loads_typed(self.serde.dumps_typed(value))

    def _read(self, work):
        self.send_all()
        return self._process.step("checkpoint read", work)

    def _write(self, site, work, is_awaited):
        if self.is_cut_off:
            raise ConnectionLost(site)
        try:
            self._process.step(site, partial(self._unsent.append, work))
        except ConnectionLost:
            self.is_cut_off = True
            raise
        finally:
            if is_awaited or not self._process.saves_behind:
                self.send_all()


async def _at_a_distance(work, *args):
    """A cancellation can arrive while the reply is on its way."""
    result = work(*args)
    for _ in range(2):
        await asyncio.sleep(0)
    return result
