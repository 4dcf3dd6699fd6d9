"""Real threads, real processes and real kills."""

import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from threading import Barrier, Event

import pytest

from tests.ledger import support
from tests.ledger.support import charge, claim, open_url, spent, wait_until

SPAWN = multiprocessing.get_context("spawn")
PROCESSES = 4
THREADS = 12


def check_each_key_won_once(ledger, wins):
    assert sorted(wins) == list(range(25))
    assert spent(ledger) == 25


def check_budgets_filled_exactly(ledger, wins):
    assert len(wins) == 30
    assert [spent(ledger, budget=budget) for budget in "abc"] == [3, 3, 3]


races = pytest.mark.parametrize(
    ("job", "check"),
    [
        pytest.param(support.claim_shared_keys, check_each_key_won_once, id="keys"),
        pytest.param(support.spend_shared_budgets, check_budgets_filled_exactly, id="budgets"),
    ],
)


@pytest.fixture(scope="module")
def processes():
    with SPAWN.Manager() as manager, ProcessPoolExecutor(PROCESSES, SPAWN) as pool:
        yield pool, manager.Barrier(PROCESSES)


@contextmanager
def killed_afterwards(job, url):
    ready = SPAWN.Event()
    worker = SPAWN.Process(target=job, args=(url, ready))
    worker.start()
    try:
        assert ready.wait(60)
        yield
    finally:
        worker.kill()
        worker.join()
    assert worker.exitcode == -signal.SIGKILL


@races
def test_threads_race(ledger, job, check):
    barrier = Barrier(THREADS)

    def run(worker):
        barrier.wait(60)
        return job(ledger, str(worker))

    with ThreadPoolExecutor(THREADS) as pool:
        check(ledger, [win for wins in pool.map(run, range(THREADS)) for win in wins])


@races
def test_processes_race_from_an_empty_database(url, processes, job, check):
    pool, barrier = processes
    runs = [
        pool.submit(support.run_in_process, job, url, str(worker), barrier)
        for worker in range(PROCESSES)
    ]
    check(open_url(url), [win for run in runs for win in run.result()])


def test_a_killed_workers_call_becomes_unknown(url):
    ledger = open_url(url)
    with killed_afterwards(support.run_for_ever, url):
        assert claim(ledger, "k", owner="w2").status == "running"
    wait_until(ledger, "k", "unknown")
    assert claim(ledger, "k", owner="w2").status == "unknown"
    assert ([entry.key for entry in ledger.unknown()], spent(ledger)) == (["k"], 30)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_and_its_parent_share_a_ledger_in_use(url):
    ledger = open_url(url)
    claim(ledger, "before")

    def child():
        support.claim_shared_keys(ledger, "child")
        ledger.close()

    worker = multiprocessing.get_context("fork").Process(target=child)
    worker.start()
    support.claim_shared_keys(ledger, "parent")
    worker.join()
    assert (worker.exitcode, spent(ledger)) == (0, 25)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_in_mid_use_renews_its_own_leases_and_not_its_parents(url):
    ledger, stopping = open_url(url, lease_seconds=0.4), Event()
    claim(ledger, "parent's")
    ledger._leases.hold("call", "parent's", "w1")

    def keep_busy():
        while not stopping.is_set():
            support.commit(ledger, "busy")

    def child():
        support.abandon(ledger, "child's")
        with ledger._leases.holding("call", "child's", "w1"):
            wait_until(ledger, "parent's", "unknown")
            wait_until(ledger, "child's", "running")

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        worker = multiprocessing.get_context("fork").Process(target=child)
        worker.start()
        ledger._leases.drop("call", "parent's", "w1")
        stopping.set()
        worker.join(60)
    busy.result()
    assert worker.exitcode == 0


def test_pruning_beside_live_threads_loses_and_reopens_nothing(ledger):
    def work(name):
        for n in range(15):
            support.complete(ledger, f"{name}-{n}", charge(1, window=None), thread_id=name)

    with ThreadPoolExecutor(4) as pool:
        runs, pruned = [pool.submit(work, name) for name in "abcd"], 0
        while not all(run.done() for run in runs):
            pruned += ledger.prune(timedelta(0), trail=True)
    assert [run.result() for run in runs] == [None] * 4
    assert (pruned + ledger.prune(timedelta(0)), spent(ledger)) == (60, 60)
