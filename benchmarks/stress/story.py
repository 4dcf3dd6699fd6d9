"""One thread from a customer's wish to its end, as a host and its reviewers would take it there."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random
from typing import Any

from benchmarks.stress.agent import Look, Run, View
from benchmarks.stress.books import Books
from benchmarks.stress.pool import Failed, Killed, Pool, Worker
from benchmarks.stress.settings import Settings
from fpf_langgraph import Pending

_ORDERS_PER_CUSTOMER = 8  # neighbours, so they race for one budget, and about half exhaust it
_MOST_ROUNDS = 4  # with no kill in them; a thread needs two
_ANSWERS = {"approvals": 6, "edits": 2, "rejections": 2}


class Story:
    def __init__(self, order: int, settings: Settings, pool: Pool, books: Books) -> None:
        self._order, self._settings, self._pool, self._books = order, settings, pool, books
        self._random = Random(f"{settings.seed}/{order}")
        self._wish = {
            "order": order,
            "customer": order // _ORDERS_PER_CUSTOMER,
            "amount": self._random.randint(10, 180),
        }
        self._events: Counter[str] = Counter()

    def play(self) -> Counter[str]:
        """Count what happened on the way."""
        rounds, view = 0, self._look()
        while not view.finished and rounds < _MOST_ROUNDS:
            killed = self._at_once(self._next_runs(view))
            view = self._look()
            if killed and self._settings.sabotage == "no-recovery":
                break
            rounds += not killed
        self._events["threads stuck"] += not view.finished
        self._events["threads told of an unknown outcome"] += "Outcome unknown" in view.told
        self._events["refunds refused by the budget"] += "daily" in view.told
        return self._events

    def _next_runs(self, view: View) -> list[Run]:
        if view.waiting:
            twice = self._random.random() < self._settings.duplicate_rate
            self._events["duplicate resumes"] += twice
            return [Run(self._order, self._answer(view.waiting[0])) for _ in range(1 + twice)]
        # A small refund runs with no pause. Were its model message lost in a kill, the model would
        # write another, which is a new call. So these runs save each step before the next.
        start = None if view.started else {"messages": [("user", json.dumps(self._wish))]}
        return [Run(self._order, start, durability="sync")]

    def _answer(self, ask: Pending) -> Any:
        """Two reviewers of one request decide apart, so they may disagree."""
        (kind,) = self._random.choices(list(_ANSWERS), list(_ANSWERS.values()))
        self._events[kind] += 1
        if kind == "rejections":
            return ask.reject("Not this one.")
        args = ask.actions[0]["args"]
        if kind == "edits":
            args = args | {"amount": self._random.randint(10, 200)}
        self._books.note_approval(**args)
        return ask.edit(args) if kind == "edits" else ask.approve()

    def _at_once(self, runs: list[Run]) -> bool:
        """Give each run to a process of its own at the same moment. True if one was killed."""
        with self._pool.borrow(len(runs)) as workers, ThreadPoolExecutor() as executor:
            futures = [
                executor.submit(Worker.do, worker, *self._perhaps_doomed(run))
                for worker, run in zip(workers, runs, strict=True)
            ]
        killed = False
        for future in futures:
            try:
                future.result()
            except Killed as when:
                self._events[f"kills {when}"] += 1
                killed = True
            except Failed as error:
                self._events[f"runs that failed: {error}"] += 1
        return killed

    def _perhaps_doomed(self, run: Run) -> tuple[Run, float | None]:
        if self._random.random() >= self._settings.kill_rate:
            return run, None
        if self._random.random() < 1 / 3:
            return replace(run, die_after_refund=True), None
        return run, self._random.random()

    def _look(self) -> View:
        with self._pool.borrow(1) as (worker,):
            view = worker.do(Look(self._order))
        assert view
        return view
