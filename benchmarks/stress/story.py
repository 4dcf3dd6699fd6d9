"""One thread from a customer's wish to its end, as a host and its reviewers would take it there."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

from benchmarks.stress.books import Books
from benchmarks.stress.jobs import Answer, Click, Job, Look, Open, Resume, Start, Sweep, View
from benchmarks.stress.pool import Failed, Killed, Pool, Worker
from benchmarks.stress.settings import OUTSIDERS, REVIEWERS, Settings
from fpf_langgraph import Ledger, LedgerError, Pending

_ORDERS_PER_CUSTOMER = 8  # neighbours, so they race for one budget, and some exhaust it
_BETWEEN_SWEEPS_SECONDS = 0.25
_AWAY_SECONDS = 3  # past a deadline, by when a sweep should have ended the request
_ANSWERS = {"approve": 14, "edit": 4, "reject": 2}
_MOST_LOOKS = 50  # in a row that fail
_OUTSIDER_RATE = 0.1
_BOTH_WAYS_RATE = 0.3  # of the threads that the inbox does not have to itself
# How the errors begin that a run's own mishaps cause, and what each is counted as.
_EXPECTED = {
    "CancelledError": "runs cancelled",
    "TimeoutError('the bank": "runs ended by a tool's timeout",
    "ThreadBusyError": "runs that lost a race for their thread",
}
_OF_A_RESTART = (
    *("OperationalError", "AdminShutdown", "PoolTimeout", "LedgerError"),
    """HTTPStatusError("Server error '503""",
)


class Story:
    def __init__(
        self, order: int, settings: Settings, pool: Pool, books: Books, ledger: Ledger
    ) -> None:
        self.order, self._settings, self._pool = order, settings, pool
        self._books, self._ledger = books, ledger
        self._random = random = Random(f"{settings.seed}/{order}")
        self._mishaps = Random(f"{settings.seed}/{order}/mishaps")
        self._wish = {
            "order": order,
            "customer": order // _ORDERS_PER_CUSTOMER,
            "amount": random.randint(10, 180),
            "urgent": random.random() < settings.urgent_rate,
        }
        self._is_left_to_the_queue = random.random() < settings.inbox_rate
        self._goes_both_ways = random.random() < _BOTH_WAYS_RATE
        self._is_asked = self._was_killed = False
        self._away_until = self._click_at = 0.0
        self.events: Counter[str] = Counter()
        self.log: list[tuple[float, str]] = []  # what was done and seen, and when

    def play(self) -> Counter[str]:
        """Count what happened on the way."""
        view, give_up_at = self._look(), time.monotonic() + self._settings.patience_seconds
        while not view.finished and time.monotonic() < give_up_at:
            if view.waiting and not self._is_asked:
                self._on_first_ask(view.waiting)
            self._at_once(self._next_jobs(view))
            view = self._look()
            if self._was_killed and self._settings.sabotage == "no-recovery":
                break
        self.events[self._ending(view)] += 1
        self._note(f"the model was told {view.told!r}")
        return self.events

    def _on_first_ask(self, ask: Pending) -> None:
        self._is_asked = True
        with suppress(LedgerError):  # Postgres is restarting
            is_listed = any(each.id == ask.id for each in self._ledger.pending())
            is_in_time = ask.deadline is None or time.time() < ask.deadline.timestamp()
            self.events["requests lost"] += is_in_time and not is_listed
        if self._wish["urgent"] and ask.deadline:
            deadline = min(ask.deadline.timestamp(), time.time() + self._settings.deadline_seconds)
            self._books.note_deadline(self.order, deadline)
            pace = self._random.choice(["prompt", "prompt", "just in time", "late", "away"])
            if pace == "just in time":
                self._click_at = deadline - self._random.uniform(0, 0.4)
            elif pace == "late":
                self._click_at = deadline + self._random.uniform(0, 0.4)
            elif pace == "away":
                _sleep_until(deadline)
                self._away_until = deadline + _AWAY_SECONDS

    def _next_jobs(self, view: View) -> list[Job]:
        if not view.waiting and not (self._is_asked and self._is_left_to_the_queue):
            wish = {"messages": [("user", json.dumps(self._wish))]}
            return [Start(order=self.order, input=None if view.started else wish)]
        answers = self._answers(view.waiting) if view.waiting else []
        if not answers:
            time.sleep(_BETWEEN_SWEEPS_SECONDS)
            return [Sweep(order=self.order)]
        _sleep_until(self._click_at)
        for answer in answers:
            self._books.note_answer(answer)
            self.events[f"answers by {type(answer).__name__.lower()}: {answer.type}"] += 1
        return list(answers)

    def _answers(self, ask: Pending) -> list[Answer]:
        """One person's, or the same one twice, or those of two people who decide apart."""
        first = self._answer(ask) if time.time() >= self._away_until else None
        if first is None:
            return []
        if self._random.random() >= self._settings.duplicate_rate:
            return [first]
        second = first if self._random.random() < 1 / 2 else self._answer(ask)
        if second is None:
            return [first]
        self.events["answers sent twice at once" if second is first else "rival answers"] += 1
        return [first, second]

    def _answer(self, ask: Pending) -> Answer | None:
        random = self._random
        by = random.choice(OUTSIDERS if random.random() < _OUTSIDER_RATE else REVIEWERS)
        (kind,) = random.choices(list(_ANSWERS), list(_ANSWERS.values()))
        said: dict[str, Any] = {"order": self.order, "by": by, "type": kind}
        if not (self._is_left_to_the_queue or (self._goes_both_ways and random.random() < 1 / 2)):
            amount = self._amount(kind, ask.actions[0]["args"]["amount"])
            return Resume(ask=ask, amount=amount, **said)
        if not self._books.has_notice_of(ask.request_id):  # nobody watches the page unprompted
            return None
        opened_at = time.time()
        (row,) = self._at_once([Open(order=self.order, by=by)])
        if row is None:
            return None
        self._books.note_row_shown(row, opened_at, by)
        return Click(row_id=row.id, amount=self._amount(kind, row.amount), **said)

    def _amount(self, kind: str, shown: int) -> int:
        if kind != "edit":
            return shown
        return self._random.choice([amount for amount in range(10, 201) if amount != shown])

    def _at_once(self, jobs: list[Job]) -> list[Any]:
        """Give each job to a process of its own at the same moment. A killed one gives None."""
        with self._pool.borrow(len(jobs)) as workers, ThreadPoolExecutor() as executor:
            futures = [
                executor.submit(self._do, worker, *self._perhaps_doomed(job, worker))
                for worker, job in zip(workers, jobs, strict=True)
            ]
        results = [None] * len(jobs)
        for index, future in enumerate(futures):
            try:
                results[index] = future.result()
            except Killed as when:
                self.events[f"kills {when}"] += 1
                self._was_killed = True
            except Failed as error:
                self._count(str(error))
        return results

    def _do(self, worker: Worker, job: Job, kill_at: float | None = None) -> Any:
        """Do a job and log it, unless it is a sweep that ends well: there may be hundreds."""
        began = time.time()
        try:
            result = worker.do(job, kill_at)
        except (Killed, Failed) as error:
            self._note(f"{job!r}, begun {time.time() - began:.3f} s ago, ended in {error!r}")
            raise
        if isinstance(result, View):
            waiting = result.waiting and result.waiting.id
            self._note(f"the thread waits for {waiting}, finished: {result.finished}")
        elif not isinstance(job, Sweep):
            self._note(f"{job!r} gave {result}")
        return result

    def _note(self, line: str) -> None:
        if not self.log or self.log[-1][1] != line:
            self.log.append((time.time(), line))

    def _count(self, error: str) -> None:
        expected = next((name for start, name in _EXPECTED.items() if error.startswith(start)), "")
        if self._settings.restarts and error.startswith(_OF_A_RESTART):
            expected = "jobs that a restart broke"
        self.events.update([expected] if expected else ["unexpected errors", f"error: {error}"])

    def _perhaps_doomed(self, job: Job, worker: Worker) -> tuple[Job, float | None]:
        if self._mishaps.random() < self._settings.cancel_rate:
            job = replace(job, cancelled_after=self._mishaps.random() * worker.usual_seconds(job))
        if self._mishaps.random() < self._settings.timeout_rate:
            when = self._mishaps.choice(["just before a refund", "just after a refund"])
            job = replace(job, times_out=when)
        if self._random.random() >= self._settings.kill_rate:
            return job, None
        way = self._random.random()
        if way < 1 / 3:
            return replace(job, dies="just after a refund"), None
        if way < 2 / 3 and isinstance(job, Click):
            return replace(job, dies="between a vote and its resume"), None
        return job, self._random.random()

    def _ending(self, view: View) -> str:
        """What the model was told must agree with the books."""
        told, is_paid = view.told, self._books.has_refund_of(self.order)
        if not view.finished:
            return "requests lost" if view.waiting else "threads stuck"
        if "Outcome unknown" in told:
            return "ended: outcome unknown"
        if is_paid:
            return "ended: paid" if "Refunded" in told else "requests lost"
        if "daily" in told:
            return "ended: over budget"
        if "said no" in told and self._books.has_no_to(self.order):
            return "ended: rejected"
        if ("in time" in told or "ran out" in told) and self._wish["urgent"]:
            return "ended: expired"
        return "requests lost"

    def _look(self) -> View:
        for _ in range(_MOST_LOOKS):
            try:
                with self._pool.borrow(1) as (worker,):
                    return self._do(worker, Look(order=self.order))
            except Failed as error:
                self._count(str(error))
                time.sleep(_BETWEEN_SWEEPS_SECONDS)
        raise Failed("the thread cannot be read")


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.time()))
