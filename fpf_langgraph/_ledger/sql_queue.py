"""The queue, in SQL. A commit writes its slots: see `rows.py`."""

import json
from collections.abc import Callable, Collection, Sequence
from secrets import token_hex
from typing import Any

from fpf_langgraph._ledger import rows
from fpf_langgraph._ledger.database import (
    IS_UNKNOWN,
    NEW_JOB,
    RECORDS,
    Database,
    Row,
    Statement,
    Step,
    Values,
    row_id,
    row_ids,
)
from fpf_langgraph._ledger.queue import MICROSECONDS, NEVER, Cursor, Job, Kind, Queue, Search, Slot
from fpf_langgraph._ledger.records import CallRecord, Commit

_SLOTS = "SELECT moment, request, call_key, terms, tool FROM fpf_ledger_queue"
_JOBS = (
    "SELECT job, holder, revision, attempts, {now} - since, problem, due_at, memo"
    " FROM fpf_ledger_jobs"
)
_HELD = "id = :id AND holder = :holder"
_MOST_TERMS = 200  # past this, a search is longer than the database allows or is worth


class SqlQueue(Queue):
    def __init__(
        self,
        database: Callable[[], Database],
        commit: Callable[[Commit, Job | None], None],
        lease: int,
    ) -> None:
        self._database, self._write, self._lease = database, commit, lease

    def slots(self, search: Search, after: Cursor | None, limit: int) -> list[Slot]:
        beyond, direction = (">", "ASC") if search.is_open else ("<", "DESC")
        condition, values = _where(search)
        if after:
            condition += f" AND (moment, request, call_key) {beyond} (@moment, :request_id, :key)"
            values |= after._asdict()
        order = f"moment {direction}, request {direction}, call_key {direction}"
        sql = f"{_SLOTS} WHERE {condition} ORDER BY {order} LIMIT @limit"
        return list(map(_slot, self._select(sql, **values, limit=limit)))

    def counts(self, search: Search) -> dict[tuple[str, str], int]:
        condition, values = _where(search)
        sql = f"SELECT tool, terms, count(*) FROM fpf_ledger_queue WHERE {condition} GROUP BY 1, 2"
        return {(json.loads(tool), terms): n for tool, terms, n in self._select(sql, **values)}

    def slots_of(self, keys: Sequence[str]) -> dict[str, Slot]:
        found = self._select(f"{_SLOTS} WHERE id IN :ids", ids=row_ids(keys))
        return {slot.cursor.key: slot for slot in map(_slot, found)}

    def records(self, keys: Sequence[str]) -> dict[str, CallRecord]:
        found = self._select(f"{RECORDS} WHERE id IN :ids", ids=row_ids(keys))
        return {record.key: record for record in map(rows.record_of, found)}

    def unknown(self) -> list[CallRecord]:
        sql = f"{RECORDS} WHERE {IS_UNKNOWN} ORDER BY claimed_at, id"
        return list(map(rows.record_of, self._select(sql)))

    def count_unknown(self) -> dict[str, int]:
        sql = (
            "SELECT coalesce(terms, 'null'), count(*) FROM fpf_ledger_records"
            f" LEFT JOIN fpf_ledger_queue USING (id) WHERE {IS_UNKNOWN} GROUP BY 1"
        )
        return dict(self._select(sql))

    def enqueue(self, job: Job) -> None:
        self._database().perform([(Step.ENQUEUE, rows.job_values(job))])

    def wake_expired(self, now: float) -> None:
        sql = f"""
            {NEW_JOB} SELECT wake, 'wake', thread_id, '', job, {{now}}, {{now}}
            FROM fpf_ledger_queue WHERE is_open = 1 AND expires_at <= @moment
            AND NOT EXISTS (SELECT 1 FROM fpf_ledger_jobs WHERE id = wake)
            ORDER BY wake ON CONFLICT (id) DO NOTHING"""
        unpark = f"""
            UPDATE fpf_ledger_jobs SET due_at = {{now}}, since = {{now}}, attempts = 0,
                problem = NULL
            WHERE kind = 'wake' AND due_at = {NEVER} AND EXISTS (SELECT 1 FROM fpf_ledger_queue
                WHERE is_open = 1 AND expires_at <= @moment AND wake = fpf_ledger_jobs.id
                AND moment > fpf_ledger_jobs.since)"""
        values = {"moment": int(now * MICROSECONDS)}
        self._database().write((unpark, values), (sql, values))

    def now(self) -> int:
        [(now,)] = self._select("SELECT {now}")
        return int(now)

    def claim(
        self, kind: Kind, holder: str, due_by: int, limit: int = 1, lapsed_by: int = NEVER
    ) -> list[Job]:
        """A claim has a name, so that one which is sent twice takes its jobs once."""
        sql = """
            UPDATE fpf_ledger_jobs SET holder = :holder, claim = :claim, due_at = {now} + @lease,
                attempts = attempts + 1
            WHERE NOT EXISTS (SELECT 1 FROM fpf_ledger_jobs WHERE claim = :claim)
            AND id IN (SELECT id FROM fpf_ledger_jobs WHERE kind = :kind AND due_at <= @due_by
                AND (holder = '' OR due_at <= @lapsed_by)
                ORDER BY due_at LIMIT @limit {skip_locked})"""
        values: Values = {"holder": holder, "claim": token_hex(8), "lease": self._lease}
        values |= {"kind": kind, "due_by": due_by, "limit": limit, "lapsed_by": lapsed_by}
        claimed = f"{_JOBS} WHERE claim = :claim ORDER BY since"
        return list(map(_job, self._database().write((sql, values), (claimed, values))))

    def has_lapsed(self, kind: Kind, by: int) -> bool:
        sql = "SELECT 1 FROM fpf_ledger_jobs WHERE kind = :kind AND due_at <= @by AND holder <> ''"
        return bool(self._select(f"{sql} LIMIT 1", kind=kind, by=by))

    def keep_memo(self, job: Job, memo: dict[str, Any] | None) -> None:
        sql = f"UPDATE fpf_ledger_jobs SET memo = :memo WHERE {_HELD}"
        self._database().write((sql, _held(job) | {"memo": json.dumps(memo)}))

    def finish(self, job: Job) -> None:
        drop = f"DELETE FROM fpf_ledger_jobs WHERE {_HELD} AND revision = @revision"
        start_afresh = f"""
            UPDATE fpf_ledger_jobs SET holder = '', attempts = 0, problem = NULL, memo = NULL,
                due_at = {{now}}, since = {{now}}
            WHERE {_HELD}"""
        self._database().write((drop, _held(job)), (start_afresh, _held(job)))

    def put_off(
        self, job: Job, seconds: float, *, failed: bool, problem: str | None = None
    ) -> None:
        sql = f"""
            UPDATE fpf_ledger_jobs SET holder = '', attempts = @attempts,
                problem = coalesce(:problem, problem),
                due_at = CASE WHEN revision <> @revision THEN {{now}}
                    WHEN @delay = {NEVER} THEN @delay ELSE {{now}} + @delay END
            WHERE {_HELD}"""
        values = {
            "attempts": job.attempts - (not failed),
            "problem": json.dumps(problem) if problem else None,
            "delay": int(min(seconds * MICROSECONDS, NEVER)),
        }
        self._database().write((sql, _held(job) | values))

    def troubled(self, thread_ids: Collection[str] | None = None) -> list[Job]:
        among = "" if thread_ids is None else "AND thread_id IN :ids"
        sql = f"{_JOBS} WHERE problem IS NOT NULL {among} ORDER BY since, id"
        return list(map(_job, self._select(sql, ids=row_ids(thread_ids or ()))))

    def _commit(self, commit: Commit, job: Job | None) -> None:
        self._write(commit, job)

    def _select(self, sql: str, /, **values: Any) -> list[Row]:
        return self._database().read((sql, values))[0]


def _where(search: Search) -> Statement:
    conditions = [f"is_open = {int(search.is_open)}"]
    values: Values = {}

    def given(text: str) -> str:
        values[f"text_{len(values)}"] = text
        return f":text_{len(values) - 1}"

    def has(column: str, part: str) -> str:
        return f"{{find}}({column}, {given(part)}) > 0"

    if search.tags is not None and len(search.tags) <= _MOST_TERMS:
        any_tag = " OR ".join(has("tags", rows.tag_id(tag)) for tag in search.tags)
        conditions.append(f"({any_tag or 'FALSE'})")
    conditions += (f"NOT {has('tags', rows.tag_id(tag))}" for tag in search.without)
    conditions += (has("words", rows.as_words(word)) for word in search.words[:_MOST_TERMS])
    if search.tool is not None:
        conditions.append(f"tool = {given(json.dumps(search.tool))}")
    if search.thread_id is not None:
        conditions.append(f"thread_id = {given(row_id(search.thread_id))}")
    if search.request_id is not None:
        conditions.append(f"request = {given(rows.as_words(search.request_id))}")
    if search.in_time_at is not None:
        conditions.append("(expires_at IS NULL OR expires_at > @in_time_at)")
        values["in_time_at"] = int(search.in_time_at * MICROSECONDS)
    return " AND ".join(conditions), values


def _held(job: Job) -> Values:
    return {"id": row_id(job.name), "holder": job.holder, "revision": job.revision}


def _slot(row: Row) -> Slot:
    *cursor, audience, tool = row
    return Slot(Cursor(*cursor), audience, json.loads(tool))


def _job(row: Row) -> Job:
    text, holder, revision, attempts, age, problem, due_at, memo = row
    with rows.parsing("a job"):
        return Job(
            **json.loads(text),
            holder=holder,
            revision=revision,
            attempts=attempts,
            age_seconds=age / MICROSECONDS,
            problem=json.loads(problem or "null"),
            is_parked=due_at == NEVER,
            memo=json.loads(memo or "null"),
        )
