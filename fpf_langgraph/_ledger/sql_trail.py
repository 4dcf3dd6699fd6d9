"""The trail and the stops, in SQL."""

import json
from collections.abc import Sequence

from fpf_langgraph._ledger.base import Stops
from fpf_langgraph._ledger.database import Transaction, row_id
from fpf_langgraph._ledger.trail import Event, linked

TABLES = (
    """CREATE TABLE fpf_ledger_events (
        chain TEXT NOT NULL,
        number BIGINT NOT NULL,
        thread TEXT NOT NULL,
        written_at BIGINT NOT NULL,
        event TEXT NOT NULL,
        PRIMARY KEY (chain, number)
    )""",
    "CREATE INDEX fpf_ledger_events_by_time ON fpf_ledger_events (written_at, number)",
    "CREATE INDEX fpf_ledger_events_by_thread ON fpf_ledger_events (thread)",
    "CREATE TABLE fpf_ledger_stops (id TEXT PRIMARY KEY, stop TEXT NOT NULL)",
)


def append(tx: Transaction, chain: str, events: Sequence[Event]) -> None:
    """Nobody else may be writing to the chain."""
    if not events:
        return
    sql = "SELECT event FROM fpf_ledger_events WHERE chain = ? ORDER BY number DESC LIMIT 1"
    last = next((json.loads(text) for (text,) in tx.run(sql, chain)), None)
    for event in events:
        last = linked(event, chain, last)
        tx.run(
            "INSERT INTO fpf_ledger_events VALUES (?, ?, ?, {now}, ?)",
            chain,
            last["number"],
            row_id(event.get("thread_id") or ""),
            json.dumps(last),
        )


def hold_chain(tx: Transaction, thread: str) -> None:
    """Holding a thread's row keeps every other writer from its chain."""
    tx.run("UPDATE fpf_ledger_threads SET touched_at = {now} WHERE id = ?", row_id(thread))


def page(
    tx: Transaction, thread_id: str | None, after: tuple[str, int], most: int
) -> list[tuple[tuple[str, int], Event]]:
    """The events that follow a chain and number, each with its own."""
    of_thread = [] if thread_id is None else [row_id(thread_id)]
    rows = tx.run(
        "SELECT chain, number, event FROM fpf_ledger_events WHERE (chain, number) > (?, ?)"
        f"{' AND thread = ?' * len(of_thread)} ORDER BY chain, number LIMIT {most}",
        *after,
        *of_thread,
    )
    return [((chain, number), json.loads(text)) for chain, number, text in rows]


def prune(tx: Transaction, cutoff: int) -> int:
    """Only whole chains go, so that those that stay can still be verified."""
    rows = tx.run(
        "SELECT chain FROM fpf_ledger_events AS first WHERE number = 1 AND written_at <= ?"
        " AND NOT EXISTS (SELECT 1 FROM fpf_ledger_events"
        " WHERE chain = first.chain AND written_at > ?) LIMIT 100",
        cutoff,
        cutoff,
    )
    for (chain,) in rows:
        tx.run(
            "DELETE FROM fpf_ledger_events WHERE chain = ? AND NOT EXISTS"
            " (SELECT 1 FROM fpf_ledger_events WHERE chain = ? AND written_at > ?)",
            chain,
            chain,
            cutoff,
        )
    return len(rows)


def stops(tx: Transaction) -> Stops:
    return dict(json.loads(text) for (text,) in tx.run("SELECT stop FROM fpf_ledger_stops"))


def set_stop(tx: Transaction, tool: str | None, reason: str | None) -> None:
    stop_id = row_id(json.dumps(tool))
    tx.run("DELETE FROM fpf_ledger_stops WHERE id = ?", stop_id)
    if reason is not None:
        tx.run("INSERT INTO fpf_ledger_stops VALUES (?, ?)", stop_id, json.dumps([tool, reason]))
