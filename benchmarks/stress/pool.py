"""Worker processes that can be killed in the middle of a job, and are then replaced."""

import multiprocessing
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from benchmarks.stress.host import serve
from benchmarks.stress.jobs import Job
from benchmarks.stress.settings import Addresses, Settings

# Imported once in the fork server, so that a killed worker is replaced in a moment.
PRELOADED = [
    "benchmarks.stress.host",
    "fpf_core._base.cel",
    "fpf_core._files.loading",
    "fpf_langgraph._ledger.postgres",
]
_HUNG_AFTER_SECONDS = 60


class Killed(Exception):
    """The worker died by SIGKILL during its job."""


class Failed(Exception):
    """The job raised or hung."""


class Worker:
    def __init__(self, settings: Settings, addresses: Addresses) -> None:
        self._settings, self._addresses = settings, addresses
        self._usual_seconds: dict[type[Job], float] = defaultdict(lambda: 0.2)
        self._start()

    def do(self, job: Job, kill_at: float | None = None) -> Any:
        """`kill_at` is a fraction of the time that such a job has lately taken."""
        usual = self.usual_seconds(job)
        patience = _HUNG_AFTER_SECONDS if kill_at is None else kill_at * usual
        began = time.monotonic()
        try:
            self._pipe.send(job)
            if not self._pipe.poll(patience):
                self._replace()
                raise Failed("the job hung") if kill_at is None else Killed("at a random moment")
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._replace()
            if job.dies:
                raise Killed(job.dies) from None
            raise Failed("the worker crashed") from None
        if isinstance(answer, str):
            raise Failed(answer)
        seconds = time.monotonic() - began
        # A run that sat out a dead worker's lease says nothing of the usual pace.
        if seconds < self._settings.lease_seconds / 2:
            self._usual_seconds[type(job)] += (seconds - usual) / 4
        return answer

    def usual_seconds(self, job: Job) -> float:
        return self._usual_seconds[type(job)]

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _start(self) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(PRELOADED)
        self._pipe, theirs = context.Pipe()
        arguments = theirs, self._settings, self._addresses
        self._process = context.Process(target=serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        self._pipe.recv()

    def _replace(self) -> None:
        self.stop()
        self._start()


class Pool:
    def __init__(self, settings: Settings, addresses: Addresses) -> None:
        self._workers = [Worker(settings, addresses) for _ in range(settings.workers)]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        self._borrowing = threading.Lock()  # two who each need two must not hold one each
        for worker in self._workers:
            self._idle.put(worker)

    @contextmanager
    def borrow(self, count: int) -> Iterator[list[Worker]]:
        with self._borrowing:
            workers = [self._idle.get() for _ in range(count)]
        try:
            yield workers
        finally:
            for worker in workers:
                self._idle.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
