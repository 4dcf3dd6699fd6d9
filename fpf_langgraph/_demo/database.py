"""The demo's database, and the tools that change it. They know nothing of the guard."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from langchain_core.tools import BaseTool, tool

Row = tuple[int, str, str]

_SETUP = """
CREATE TABLE logs (id INTEGER PRIMARY KEY, day TEXT NOT NULL, message TEXT NOT NULL);
CREATE TABLE archive (id INTEGER PRIMARY KEY, day TEXT NOT NULL, message TEXT NOT NULL);
INSERT INTO logs (day, message) VALUES
    ('2023-03-14', 'backup finished'),
    ('2023-11-02', 'disk 91% full'),
    ('2024-05-27', 'admin password reset'),
    ('2024-12-09', 'refund 7741 sent twice'),
    ('2025-02-18', 'certificate renewed'),
    ('2025-06-30', 'backup finished');
"""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._transaction() as db:
            db.executescript(_SETUP)

    def tables(self) -> dict[str, list[Row]]:
        with self._transaction() as db:
            return {
                "logs": db.execute("SELECT * FROM logs ORDER BY id").fetchall(),
                "archive": db.execute("SELECT * FROM archive ORDER BY id").fetchall(),
            }

    def tools(self) -> list[BaseTool]:
        return [tool(self.preview_delete), tool(self.delete_records), tool(self.archive_records)]

    def preview_delete(self, before: date) -> dict[str, int]:
        """Count the log rows from before a day. Changes nothing."""
        with self._transaction() as db:
            count = db.execute("SELECT count(*) FROM logs WHERE day < ?", [str(before)])
            return {"rows": count.fetchone()[0]}

    def delete_records(self, before: date, limit: int) -> dict[str, int]:
        """Delete up to `limit` log rows from before a day, oldest first. Cannot be undone."""
        oldest = "SELECT id FROM logs WHERE day < ? ORDER BY day LIMIT ?"
        with self._transaction() as db:
            deleted = db.execute(f"DELETE FROM logs WHERE id IN ({oldest})", [str(before), limit])
            return {"deleted": deleted.rowcount}

    def archive_records(self, before: date) -> dict[str, int]:
        """Move the log rows from before a day to the archive table."""
        with self._transaction() as db:
            db.execute("INSERT INTO archive SELECT * FROM logs WHERE day < ?", [str(before)])
            moved = db.execute("DELETE FROM logs WHERE day < ?", [str(before)])
            return {"archived": moved.rowcount}

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # A connection each time, because LangGraph runs tools on other threads.
        with closing(sqlite3.connect(self.path)) as db, db:
            yield db
