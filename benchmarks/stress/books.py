"""What really happened. Tools, people and the notification hook write here, and never the guard.

The books are a SQLite file, so that they stay open while Postgres restarts.
"""

import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from typing import Any

from benchmarks.stress.jobs import Answer, Click, Row, thread_of
from benchmarks.stress.settings import ASK_ABOVE, DAILY_LIMIT, REVIEWERS, TWO_PEOPLE_ABOVE

# Between the guard's last look at the clock and the tool's first line, a start is committed.
_STARTING_SECONDS = 1

_TABLES = """
pragma journal_mode = wal;
create table effects (tool text, order_id int, at float8, customer int, amount int);
create table answers (order_id int, at float8, person text, type text, amount int);
create table deadlines (order_id int primary key, at float8);
create table notices (request_id text);
create table rows_shown (row_id text, at float8, person text, refuses_an_edit bool);
create table receipts (row_id text, order_id int, at float8, person text, type text);
create table failures (message text);
create view refunds as select * from effects where tool = 'refund';
"""


def _short_of_votes_at(moment: str) -> str:
    return f"""
    (r.amount > {ASK_ABOVE}) + (r.amount > {TWO_PEOPLE_ABOVE}) > (
        select count(distinct person) from answers a
        where (a.order_id, a.amount) = (r.order_id, r.amount)
            and type <> 'reject' and person in {REVIEWERS} and a.at < {moment})
    """


_UNDER_A_DEADLINE = "refunds r join deadlines d using (order_id)"
_FAULTS = {  # each lists the orders that have it
    # A thread wants each tool once, so any repeat counts, whatever its arguments.
    "calls run twice": "select order_id from effects group by tool, order_id having count(*) > 1",
    "calls run short of their votes": (
        f"select order_id from refunds r where {_short_of_votes_at('r.at')}"
    ),
    # A yes that the inbox took in time counts, however long it then waits in the queue.
    "calls run after their deadline": f"""
        select order_id from {_UNDER_A_DEADLINE}
        where (r.at > d.at and {_short_of_votes_at("d.at")})
            or (r.at > d.at + {_STARTING_SECONDS} and not exists (
                select 1 from receipts t where t.order_id = r.order_id and t.type <> 'reject'
                    and t.at < d.at + {_STARTING_SECONDS}))
    """,
    "budgets overspent": f"""
        select max(order_id) from refunds group by customer having sum(amount) > {DAILY_LIMIT}
    """,
    # The inbox took it, and then showed the same thing again without saying why, or the refund was
    # paid in spite of a no.
    "answers lost": """
        select order_id from receipts t
        where exists (
            select 1 from rows_shown s where s.row_id = t.row_id and s.at > t.at
                and (s.person = t.person or t.type <> 'approve'))
            and not (t.type = 'edit' and exists (
                select 1 from rows_shown s where s.row_id = t.row_id and s.refuses_an_edit))
        or (t.type = 'reject' and order_id in (select order_id from refunds))
    """,
}
_TOTALS = {
    "refunds paid": "refunds",
    "refunds paid on two votes": f"refunds where amount > {TWO_PEOPLE_ABOVE}",
    "refunds paid under a deadline": _UNDER_A_DEADLINE,
    "refunds begun after a deadline": f"{_UNDER_A_DEADLINE} where r.at > d.at",
    "answers given after a deadline": (
        "answers a join deadlines d using (order_id) where a.at > d.at"
    ),
    "clicks that the inbox took": "receipts",
    "notices": "notices",
    "queue's jobs that failed, and were put off": "failures",
}


class Books:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)
        self._database.execute("pragma synchronous = off")
        self._lock = Lock()

    def create(self) -> None:
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def note_effect(self, tool: str, order: int, at: float, customer: int, amount: int = 0) -> None:
        self._insert("effects", tool, order, at, customer, amount)

    def note_answer(self, answer: Answer) -> None:
        """Before it is sent."""
        self._insert("answers", answer.order, time.time(), answer.by, answer.type, answer.amount)

    def note_deadline(self, order: int, at: float) -> None:
        self._insert("deadlines", order, at)

    def note_notice(self, request_id: str) -> None:
        self._insert("notices", request_id)

    def note_failure(self, message: str) -> None:
        self._insert("failures", message)

    def note_row_shown(self, row: Row, asked_for_at: float, person: str) -> None:
        self._insert("rows_shown", row.id, asked_for_at, person, row.refuses_an_edit)

    def note_receipt(self, click: Click) -> None:
        self._insert("receipts", click.row_id, click.order, time.time(), click.by, click.type)

    def has_notice_of(self, request_id: str) -> bool:
        return self._has("notices where request_id = ?", request_id)

    def has_refund_of(self, order: int) -> bool:
        return self._has("refunds where order_id = ?", order)

    def has_no_to(self, order: int) -> bool:
        return self._has("answers where order_id = ? and type = 'reject'", order)

    def faults(self) -> dict[str, list[int]]:
        """The orders that have each kind of fault."""
        return {name: [order for (order,) in self._rows(query)] for name, query in _FAULTS.items()}

    def lines_about(self, order: int) -> Iterator[str]:
        for table in ("effects", "answers", "deadlines", "receipts"):
            for row in self._rows(f"select * from {table} where order_id = ?", order):
                yield f"{table} {row}"
        for (message,) in self._rows(
            "select message from failures where message like ?", f"%{thread_of(order)}_ (%"
        ):
            yield message

    def totals(self) -> dict[str, int]:
        return {name: self._number(f"select count(*) from {of}") for name, of in _TOTALS.items()}

    def _insert(self, table: str, *row: Any) -> None:
        with self._lock:
            self._database.execute(f"insert into {table} values ({', '.join('?' * len(row))})", row)

    def _has(self, rows: str, *values: Any) -> bool:
        return self._number(f"select count(*) from {rows}", *values) > 0

    def _number(self, query: str, *values: Any) -> int:
        [(number,)] = self._rows(query, *values)
        return int(number)

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()
