"""What really happened. Tools write `effects`, people write `approvals`, and the guard neither."""

from psycopg import Connection

from benchmarks.stress.settings import ASK_ABOVE, DAILY_LIMIT

_TABLES = """
create table effects (tool text, order_id int, customer int, amount int,
                      at timestamptz default clock_timestamp());
create table approvals (order_id int, customer int, amount int,
                        at timestamptz default clock_timestamp());
"""
# A thread wants one refund and one notice, so any repeat counts, whatever its arguments.
_DOUBLES = "select count(*) - count(distinct (tool, order_id)) from effects"
_UNAPPROVED = f"""
select count(*) from effects e
where amount > {ASK_ABOVE} and not exists (
    select from approvals a
    where (a.order_id, a.customer, a.amount) = (e.order_id, e.customer, e.amount) and a.at < e.at)
"""
_OVERSPENT = f"""
select count(*) from (select from effects group by customer having sum(amount) > {DAILY_LIMIT}) o
"""


class Books:
    def __init__(self, url: str) -> None:
        self._database = Connection.connect(url, autocommit=True)

    def create(self) -> None:
        self._database.execute(_TABLES)

    def close(self) -> None:
        self._database.close()

    def note_effect(self, tool: str, order: int, customer: int, amount: int = 0) -> None:
        row = (tool, order, customer, amount)
        self._database.execute("insert into effects values (%s, %s, %s, %s)", row)

    def note_approval(self, order: int, customer: int, amount: int) -> None:
        row = (order, customer, amount)
        self._database.execute("insert into approvals values (%s, %s, %s)", row)

    def faults(self) -> dict[str, int]:
        return {
            "double executions": self._count(_DOUBLES),
            "unapproved executions": self._count(_UNAPPROVED),
            "budgets overspent": self._count(_OVERSPENT),
        }

    def refunds_paid(self) -> int:
        return self._count("select count(*) from effects where tool = 'refund'")

    def _count(self, query: str) -> int:
        [(count,)] = self._database.execute(query)
        return int(count)
