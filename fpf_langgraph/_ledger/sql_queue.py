"""The queue, in SQL."""

import json
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from pydantic import TypeAdapter

from fpf_langgraph._ledger import sql_trail
from fpf_langgraph._ledger.base import Outdated
from fpf_langgraph._ledger.database import (
    Row,
    Transaction,
    database_time,
    id_batches,
    marks,
    row_id,
)
from fpf_langgraph._ledger.queue import (
    Cursor,
    Entry,
    Job,
    Kind,
    Slot,
    audience_of,
    is_open,
    tags_of,
)
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import Event, chain_of

TABLES = (
    # `id` is that of the call's row. `errand` is what wakes its thread, and `wake` that one's id.
    """CREATE TABLE fpf_ledger_queue (
        id TEXT PRIMARY KEY,
        call_key TEXT NOT NULL,
        request TEXT NOT NULL,
        is_open INTEGER NOT NULL,
        moment BIGINT NOT NULL,
        expires_at BIGINT,
        tags TEXT NOT NULL,
        terms TEXT NOT NULL,
        wake TEXT NOT NULL,
        errand TEXT NOT NULL
    )""",
    "CREATE INDEX fpf_ledger_queue_in_order"
    " ON fpf_ledger_queue (is_open, moment, request, call_key)",
    "CREATE INDEX fpf_ledger_queue_by_expiry ON fpf_ledger_queue (is_open, expires_at)",
    "CREATE INDEX fpf_ledger_queue_by_thread ON fpf_ledger_queue (wake, is_open)",
    """CREATE TABLE fpf_ledger_errands (
        id TEXT PRIMARY KEY,
        kind TEXT NOT NULL,
        errand TEXT NOT NULL,
        owed_since BIGINT NOT NULL,
        due_at BIGINT NOT NULL,
        holder TEXT NOT NULL DEFAULT '',
        revision INTEGER NOT NULL DEFAULT 0,
        attempts INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX fpf_ledger_errands_by_time ON fpf_ledger_errands (kind, due_at)",
)

_ERRAND = TypeAdapter(Job)
_SLOTS = "SELECT moment, request, call_key, terms FROM fpf_ledger_queue"
_OWE = "INSERT INTO fpf_ledger_errands AS owed (id, kind, errand, owed_since, due_at)"
_MICROSECONDS = 1_000_000
_MOST_TAGS = 200  # past this, a search by tags is longer than the database allows or is worth


def follow(tx: Transaction, records: Sequence[CallRecord]) -> None:
    """Keep the queue in step with records that are being written."""
    asked = [record for record in records if record.request_id]
    if not asked:
        return
    now, left = database_time(tx), []
    for record in asked:
        sql = "SELECT request FROM fpf_ledger_queue WHERE id = ? AND is_open = 1"
        before = next((request for (request,) in tx.run(sql, row_id(record.key))), None)
        if before and not (is_open(record) and before == record.request_id):
            left.append(Job(kind="notify", thread_id=record.thread_id, request_id=before))
        if is_open(record):
            _open(tx, record, now)
            if before != record.request_id:
                _owe(tx, Job.to_notify(record), "NOTHING")
        elif before:
            sql = "UPDATE fpf_ledger_queue SET is_open = 0, moment = ? WHERE id = ?"
            tx.run(sql, now, row_id(record.key))
    for errand in left:
        tx.run(
            "DELETE FROM fpf_ledger_errands WHERE id = ? AND NOT EXISTS"
            " (SELECT 1 FROM fpf_ledger_queue WHERE wake = ? AND is_open = 1 AND request = ?)",
            row_id(errand.name),
            _wake_id(errand.thread_id),
            errand.request_id,
        )


@dataclass(frozen=True, slots=True)
class SqlQueue:
    transaction: Callable[[], AbstractContextManager[Transaction]]
    read: Callable[[Transaction, Sequence[str]], dict[str, CallRecord]]
    write: Callable[[Transaction, CallRecord], bool]
    lease: int

    def slots(
        self, *, is_open: bool, tags: Collection[str] | None, after: Cursor | None, limit: int
    ) -> list[Slot]:
        beyond, direction = (">", "ASC") if is_open else ("<", "DESC")
        sql = f"{_SLOTS} WHERE is_open = ?"
        values: list[object] = [int(is_open)]
        if after:
            sql += f" AND (moment, request, call_key) {beyond} (?, ?, ?)"
            values += after
        if tags and len(tags) <= _MOST_TAGS:
            sql += f" AND ({' OR '.join(['tags LIKE ?'] * len(tags))})"
            values += [f"%{_tag(tag)}%" for tag in tags]
        sql += f" ORDER BY moment {direction}, request {direction}, call_key {direction} LIMIT ?"
        with self.transaction() as tx:
            rows = tx.run(sql, *values, limit)
        return list(map(_slot, rows))

    def slots_of(self, keys: Sequence[str]) -> dict[str, Slot]:
        rows: list[Row] = []
        with self.transaction() as tx:
            for ids in id_batches(keys):
                rows += tx.run(f"{_SLOTS} WHERE id IN ({marks(ids)})", *ids)
        return {slot.cursor.key: slot for slot in map(_slot, rows)}

    def records(self, keys: Sequence[str]) -> dict[str, CallRecord]:
        with self.transaction() as tx:
            return self.read(tx, keys)

    def waiting_in(self, thread_id: str) -> list[Entry]:
        with self.transaction() as tx:
            rows = tx.run(f"{_SLOTS} WHERE wake = ? AND is_open = 1", _wake_id(thread_id))
            slots = list(map(_slot, rows))
            records = self.read(tx, [slot.cursor.key for slot in slots])
        found = ((slot, records.get(slot.cursor.key)) for slot in slots)
        return [Entry(slot, record) for slot, record in found if record and is_open(record)]

    def amend(self, record: CallRecord, event: Event, errand: Job | None = None) -> None:
        with self.transaction() as tx:
            sql_trail.hold_chain(tx, record.thread)
            if not self.write(tx, record):
                raise Outdated
            follow(tx, [record])
            sql_trail.append(tx, chain_of(record.thread), [event])
            if errand:
                again = (
                    "UPDATE SET revision = owed.revision + 1, errand = excluded.errand, due_at ="
                    " CASE WHEN owed.holder = '' THEN excluded.due_at ELSE owed.due_at END"
                )
                _owe(tx, errand, again)

    def note(self, record: CallRecord, event: Event) -> None:
        with self.transaction() as tx:
            sql_trail.hold_chain(tx, record.thread)
            sql_trail.append(tx, chain_of(record.thread), [event])

    def wake_expired(self, now: float) -> None:
        with self.transaction() as tx:
            tx.lock("expiry")
            tx.run(
                f"{_OWE} SELECT wake, 'wake', errand, {{now}}, {{now}} FROM fpf_ledger_queue"
                " WHERE is_open = 1 AND expires_at <= ?"
                " AND NOT EXISTS (SELECT 1 FROM fpf_ledger_errands AS e WHERE e.id = wake)"
                " ON CONFLICT (id) DO NOTHING",
                int(now * _MICROSECONDS),
            )

    def now(self) -> int:
        with self.transaction() as tx:
            return database_time(tx)

    def claim(self, kind: Kind, holder: str, due_by: int) -> Job | None:
        with self.transaction() as tx:
            tx.lock(f"errands to {kind}")
            due = "SELECT id FROM fpf_ledger_errands WHERE kind = ? AND due_at <= ? ORDER BY due_at"
            for (errand_id,) in tx.run(f"{due} LIMIT 8", kind, due_by):
                if tx.change(
                    "UPDATE fpf_ledger_errands SET holder = ?, due_at = {now} + ?,"
                    " attempts = attempts + 1 WHERE id = ? AND due_at <= ?",
                    holder,
                    self.lease,
                    errand_id,
                    due_by,
                ):
                    return _claimed(tx, errand_id)
        return None

    def renew(self, name: str, holder: str) -> None:
        with self.transaction() as tx:
            sql = "UPDATE fpf_ledger_errands SET due_at = {now} + ? WHERE id = ? AND holder = ?"
            tx.run(sql, self.lease, row_id(name), holder)

    def finish(self, errand: Job) -> None:
        held = row_id(errand.name), errand.holder
        with self.transaction() as tx:
            sql = "DELETE FROM fpf_ledger_errands WHERE id = ? AND holder = ? AND revision = ?"
            if not tx.change(sql, *held, errand.revision):
                tx.run(
                    "UPDATE fpf_ledger_errands SET holder = '', attempts = 0, due_at = {now},"
                    " owed_since = {now} WHERE id = ? AND holder = ?",
                    *held,
                )

    def put_off(self, errand: Job, seconds: float, *, failed: bool) -> None:
        with self.transaction() as tx:
            tx.run(
                "UPDATE fpf_ledger_errands SET holder = '', attempts = attempts - ?,"
                " due_at = {now} + CASE WHEN revision = ? THEN ? ELSE 0 END"
                " WHERE id = ? AND holder = ?",
                int(not failed),
                errand.revision,
                int(seconds * _MICROSECONDS),
                row_id(errand.name),
                errand.holder,
            )

    def failures(self, errand: Job) -> int:
        with self.transaction() as tx:
            sql = "SELECT attempts, holder FROM fpf_ledger_errands WHERE id = ?"
            rows = tx.run(sql, row_id(errand.name))
        return sum(attempts - bool(holder) for attempts, holder in rows)


def _open(tx: Transaction, record: CallRecord, now: int) -> None:
    deadline = record.request.expires_at if record.request else None
    tx.run(
        "INSERT INTO fpf_ledger_queue AS stored VALUES (?, ?, ?, 1, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET request = excluded.request, is_open = 1,"
        " moment = CASE WHEN stored.is_open = 1 AND stored.request = excluded.request"
        " THEN stored.moment ELSE excluded.moment END, expires_at = excluded.expires_at,"
        " tags = excluded.tags, terms = excluded.terms, errand = excluded.errand",
        row_id(record.key),
        record.key,
        record.request_id,
        now,
        None if deadline is None else int(deadline * _MICROSECONDS),
        _tags(record),
        audience_of(record),
        _wake_id(record.thread_id),
        _text_of(Job.to_wake(record)),
    )


def _owe(tx: Transaction, errand: Job, if_owed: str) -> None:
    sql = f"{_OWE} VALUES (?, ?, ?, {{now}}, {{now}}) ON CONFLICT (id) DO {if_owed}"
    tx.run(sql, row_id(errand.name), errand.kind, _text_of(errand))


def _claimed(tx: Transaction, errand_id: str) -> Job:
    [(text, holder, revision, attempts, age)] = tx.run(
        "SELECT errand, holder, revision, attempts, {now} - owed_since"
        " FROM fpf_ledger_errands WHERE id = ?",
        errand_id,
    )
    held = {"holder": holder, "revision": revision, "attempts": attempts}
    return Job(**json.loads(text), **held, age_seconds=age / _MICROSECONDS)


def _slot(row: Row) -> Slot:
    *cursor, audience = row
    return Slot(Cursor(*cursor), audience)


def _wake_id(thread_id: str) -> str:
    return row_id(Job(kind="wake", thread_id=thread_id).name)


def _text_of(errand: Job) -> str:
    return json.dumps(_ERRAND.dump_python(errand, exclude_defaults=True))


def _tags(record: CallRecord) -> str:
    return " ".join(sorted(map(_tag, tags_of(record))))


def _tag(tag: str) -> str:
    return row_id(tag)[:12]
