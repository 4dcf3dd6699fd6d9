"""What the ledger asks of a database, and the statements of which its commits are made.

Every transaction is a list of statements that is sent at once, with no Python between them. So it
is one round trip, and no lock is held while a packet travels. Statements are written once for both:

    :name           some text                   @name           an integer
    IN :names       a list of texts             {now}           the database's clock
    {sum}           `sign * amount`, exactly    {event_hash}    the SHA-256 of `event`
    {find}(a, b)    where b is in a, or 0       {skip_locked}   passes over rows that are in use

Users' text is stored only as ASCII JSON, because Postgres takes no NUL or lone surrogate, and is
indexed only by digest, because an index entry has a size limit. Times are microseconds since 1970.

The guard's own transactions are scripts of `Step`s. One that writes takes its locks, then checks
what it relies on, and only then writes. A check that fails selects a word, which ends the script
with nothing written. Postgres runs a script inside one function, which is generated from the steps,
so that each is planned only once. Adding `|| ''` or `+ 0` to a column keeps the planner from its
index, where another is far narrower.
"""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime, timedelta
from enum import Enum
from functools import lru_cache
from hashlib import sha256
from threading import Lock
from typing import Any, Protocol

from fpf_langgraph._ledger.base import LedgerError
from fpf_langgraph._ledger.queue import NEVER
from fpf_langgraph._ledger.records import ANY_VERSION, FORGOTTEN

TIMEOUT_SECONDS = 4  # for each answer from the database
BATCH = 500  # rows that one page or one round of pruning takes

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

Row = tuple[Any, ...]
Values = dict[str, Any]
Statement = tuple[str, Values]
Script = list[tuple["Step", Values]]


class Session(Protocol):
    """One long transaction, for a migration."""

    def run(self, sql: str, /, **values: Any) -> list[Row]: ...

    def run_each(self, sql: str, values: Sequence[Values]) -> None: ...

    def has_table(self, name: str) -> bool: ...

    def lift_time_limits(self) -> None:
        """Let a statement take as long as a large table needs."""


class Database(Protocol):
    """The driver's errors come out as `LedgerError`. Anything sent may be sent twice."""

    @property
    def name(self) -> str:
        """What messages call it. Holds no password."""

    def read(self, *statements: Statement) -> list[list[Row]]:
        """Give each query's rows, all as of one instant."""

    def write(self, *statements: Statement, urgent: bool = False, flush: bool = True) -> list[Row]:
        """Run a transaction, and give its last statement's rows.

        An `urgent` one does not queue. Without `flush` it does not wait for the disk, and a crash
        may undo it. That suits only a lease, which then lapses. Even a finished read must last, or
        the thread's checkpoint would be ahead of its ledger.
        """

    def gather(self, script: Script) -> list[list[Row]]:
        """Give each `READ_` step's rows, all as of one instant."""

    def perform(self, script: Script) -> str | None:
        """Run steps in a transaction until one selects a word, and give that word."""

    def migrating(self, *, create: bool) -> AbstractContextManager[Session]:
        """Keep other migrations out. `create` allows making the database, if opening it would."""

    def now(self) -> float:
        """The database's clock in seconds, with no round trip."""

    def close(self) -> None: ...


class Turnstile:
    """Lets a few threads at the database at once, in the order in which they came.

    A long queue is no failure while it moves. With a semaphore, a busy thread would take its place
    straight back, and one that timed out would go to the end.
    """

    def __init__(self, database: str, places: int) -> None:
        self._database, self._places = database, places
        self._lock = Lock()
        self._queue: list[Lock] = []  # the first few are inside, and the rest wait on their own
        self._moved_at = 0.0

    @contextmanager
    def passing(self, urgent: bool = False) -> Iterator[None]:
        if urgent:
            yield
            return
        turn, began = Lock(), time.monotonic()
        try:
            with self._lock:
                if len(self._queue) >= self._places:
                    turn.acquire()
                self._queue.append(turn)
            while not turn.acquire(timeout=TIMEOUT_SECONDS):
                if time.monotonic() - max(began, self._moved_at) > 2 * TIMEOUT_SECONDS:
                    raise LedgerError(f"cannot use {self._database}: it does not answer")
            yield
            self._moved_at = time.monotonic()
        finally:
            with self._lock:
                place = self._queue.index(turn)
                del self._queue[place]
                if place < self._places <= len(self._queue):
                    self._queue[self._places - 1].release()


@lru_cache(maxsize=512)
def row_id(*texts: str) -> str:
    return sha256(json.dumps(texts).encode()).hexdigest()


def row_ids(texts: Iterable[str]) -> list[str]:
    return [row_id(text) for text in texts]


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


OUTDATED, REPEATED = "outdated", "repeated"
EVERY_KEY = "*"
_THREAD_LOCKS, _SHARED_LOCKS = 0x667066_01, 0x667066_02  # "fpf", and a number

IS_UNKNOWN = "status IN ('running', 'unknown') AND (status = 'unknown' OR leased_until <= {now})"
RECORDS = (
    f"SELECT id, call, CASE WHEN {IS_UNKNOWN} THEN 'unknown' ELSE status END, revision, owner,"
    " claimed_at, result FROM fpf_ledger_records"
)
HOLD_IS_RUNNING = """coalesce((
    SELECT status = 'running' AND leased_until > {now} FROM fpf_ledger_records WHERE id = call_id
), FALSE)"""
_HOLDS = (
    f"fpf_ledger_holds WHERE evidence = :evidence AND (:key = '{EVERY_KEY}'"
    f" OR id IN (:key, '{EVERY_KEY}'))"
)
_ALL_EVIDENCE = "fpf_ledger_evidence WHERE evidence = :evidence"
_KEYED_EVIDENCE = f"{_ALL_EVIDENCE} AND id = :key"

# What adds up to an account's charges after @start. The account keeps their sum after some time, so
# only the charges between the two times are read, however long its history is.
_SINCE = f"coalesce((SELECT since FROM fpf_ledger_accounts WHERE id = :account), {NEVER})"
_SPENDING = f"""
    SELECT total AS amount, 1 AS sign FROM fpf_ledger_accounts WHERE id = :account
    UNION ALL SELECT amount, 1 FROM fpf_ledger_charges
        WHERE account = :account AND charged_at > @start AND charged_at <= {_SINCE}
    UNION ALL SELECT amount, -1 FROM fpf_ledger_charges
        WHERE account = :account AND charged_at <= @start AND charged_at > {_SINCE}"""

NEW_JOB = "INSERT INTO fpf_ledger_jobs AS stored (id, kind, thread_id, request, job, since, due_at)"
_THE_JOB = f"{NEW_JOB} SELECT :job_id, :kind, :thread_id, :request, :job, {{now}}, {{now}}"
_IS_PARKED = f"stored.due_at = {NEVER}"
_ABANDONED = f"{_HOLDS} AND hold_use IN ('gains', 'drops') AND NOT {HOLD_IS_RUNNING}"


def _outdated_if(condition: str) -> str:
    return f"SELECT '{OUTDATED}' WHERE {condition}"


def _outdated_unless_read(column: str, rows: str) -> str:
    """These rows must hold all of the @count texts that were read, and no other."""
    return _outdated_if(f"""(
        SELECT count(DISTINCT {column}) <> @count
            OR count(CASE WHEN {column} NOT IN :texts THEN 1 END) > 0
        FROM {rows})""")


class Step(Enum):
    """Postgres looks for a step in this order, so those of every turn come first."""

    # Only Postgres takes locks, as SQLite has one writer. All take them in the same order. Whoever
    # changes anything of a thread, in any generation, holds its id's lock.
    LOCK_THREAD = f"PERFORM pg_advisory_xact_lock({_THREAD_LOCKS}, CAST(@bucket AS INT))"

    # A thread.
    CHECK_THREAD = f"""
        SELECT ending FROM (
            SELECT CASE WHEN {{find}}(commits, :commit) > 0 THEN '{REPEATED}'
                WHEN @version NOT IN ({ANY_VERSION}, coalesce(version, 0)) THEN '{OUTDATED}'
                WHEN :holder <> '' AND holder NOT IN ('', :holder) AND leased_until > {{now}}
                THEN '{OUTDATED}' END AS ending
            FROM (SELECT 1) AS one LEFT JOIN fpf_ledger_threads ON id = :thread
        ) AS checked WHERE ending IS NOT NULL"""
    CHECK_REVISION = _outdated_if(
        "coalesce((SELECT revision FROM fpf_ledger_records WHERE id = :id), 0) <> @revision"
    )
    CHECK_STOPS = _outdated_unless_read("stop", "fpf_ledger_stops")
    ADVANCE = """
        INSERT INTO fpf_ledger_threads AS stored
            (id, thread_id, version, touched_at, commits, holder, leased_until)
        VALUES (:thread, :thread_id, @rise, {now}, :commit, :holder, {now} + @lease)
        ON CONFLICT (id) DO UPDATE SET thread_id = :thread_id, version = stored.version + @rise,
            touched_at = {now},
            commits = substr(:commit || stored.commits, 1, CAST(@kept AS INT)),
            holder = CASE :holder WHEN '' THEN stored.holder ELSE :holder END,
            leased_until = CASE :holder WHEN '' THEN stored.leased_until ELSE {now} + @lease END"""
    PUT_ENTRY = """
        INSERT INTO fpf_ledger_entries (thread, scope, id, entry, holds_evidence)
        VALUES (:thread, :scope, :id, :entry, @holds_evidence)
        ON CONFLICT (thread, scope, id) DO UPDATE
        SET entry = excluded.entry, holds_evidence = excluded.holds_evidence"""
    DROP_ENTRY = (
        "DELETE FROM fpf_ledger_entries WHERE thread = :thread AND scope = :scope AND id = :id"
    )
    PUT_RECORD = """
        INSERT INTO fpf_ledger_records AS stored (id, thread, thread_id, call, result, owner,
            status, revision, is_active, claimed_at, leased_until, finished_at)
        VALUES (:id, :thread, :thread_id, :call, :result, :owner, :status, @revision, @is_active,
            {now}, {now} + @lease, CASE WHEN @is_finished = 1 THEN {now} END)
        ON CONFLICT (id) DO UPDATE SET thread = excluded.thread, thread_id = excluded.thread_id,
            call = excluded.call, result = excluded.result, owner = excluded.owner,
            status = excluded.status, revision = excluded.revision, is_active = excluded.is_active,
            leased_until = excluded.leased_until, finished_at = excluded.finished_at,
            claimed_at = CASE WHEN stored.owner = '' THEN {now} ELSE stored.claimed_at END"""

    # The trail. An event comes with a mark where its number goes, and one for the hash before it.
    APPEND_EVENT = """
        INSERT INTO fpf_ledger_events (chain, number, thread, written_at, event, hash)
        SELECT :chain, number, :thread_id, {now}, event, {event_hash} FROM (
            SELECT number, replace(
                replace(:event, :number_mark, CAST(number AS TEXT)), :previous_mark, previous
            ) AS event
            FROM (
                SELECT coalesce(max(number), 0) + 1 AS number,
                    coalesce('"' || max(hash) || '"', 'null') AS previous
                FROM (SELECT number, hash FROM fpf_ledger_events
                    WHERE chain = :chain ORDER BY number DESC LIMIT 1) AS newest
            ) AS link
        ) AS linked"""

    # A reading.
    READ_THREAD = """
        SELECT version, CASE WHEN holder <> '' AND leased_until > {now} THEN holder END
        FROM fpf_ledger_threads WHERE id = :thread"""
    READ_ENTRIES = """
        SELECT entry FROM fpf_ledger_entries WHERE thread = :thread AND scope IN :scopes
        AND @known <> (SELECT version FROM fpf_ledger_threads WHERE id = :thread)"""
    READ_RECORDS = f"{RECORDS} WHERE id IN :ids OR (thread = :thread AND is_active = 1)"
    READ_STOPS = "SELECT stop FROM fpf_ledger_stops"
    READ_TOTAL = f"SELECT {{sum}} FROM ({_SPENDING}) AS parts"
    READ_ALL_EVIDENCE = f"SELECT entry FROM {_ALL_EVIDENCE}"
    READ_KEYED_EVIDENCE = f"SELECT entry FROM {_KEYED_EVIDENCE}"
    READ_HOLDS = f"SELECT hold, {HOLD_IS_RUNNING} FROM {_HOLDS}"

    # What all threads share.
    LOCK_SHARED = f"""
        PERFORM pg_advisory_xact_lock({_SHARED_LOCKS}, bucket) FROM (
            SELECT DISTINCT ('x' || left(digest, 3))::bit(12)::int AS bucket FROM (
                SELECT unnest(ARRAY :names)
                UNION ALL SELECT account FROM fpf_ledger_charges WHERE call_id IN :refunds
            ) AS named (digest) ORDER BY 1
        ) AS buckets"""
    DROP_STOP = "DELETE FROM fpf_ledger_stops WHERE id = :id"
    PUT_STOP = "INSERT INTO fpf_ledger_stops (id, stop) VALUES (:id, :stop)"

    # Shared budgets. A charge is given back, or ends, by being taken out of its account first.
    CHECK_ROOM = _outdated_if(f"""0 < (
        SELECT CAST({{sum}} AS NUMERIC) FROM (
            {_SPENDING}
            UNION ALL SELECT amount, -1 FROM fpf_ledger_charges
                WHERE call_id IN :refunds AND account || '' = :account AND charged_at > @start
            UNION ALL SELECT :room, -1
        ) AS parts)""")
    UNCOUNT_CHARGES = """
        UPDATE fpf_ledger_accounts AS charged SET total = (
            SELECT {sum} FROM (
                SELECT charged.total AS amount, 1 AS sign
                UNION ALL SELECT amount, -1 FROM fpf_ledger_charges
                    WHERE (call_id IN :refunds OR id IN :ids)
                    AND account || '' = charged.id AND charged_at > charged.since
            ) AS parts)
        WHERE id IN (SELECT account FROM fpf_ledger_charges WHERE call_id IN :refunds OR id IN :ids)
        """
    DROP_EMPTIED_ACCOUNTS = """
        DELETE FROM fpf_ledger_accounts AS charged
        WHERE id IN (SELECT account FROM fpf_ledger_charges WHERE call_id IN :refunds OR id IN :ids)
        AND NOT EXISTS (SELECT 1 FROM fpf_ledger_charges WHERE account = charged.id
            AND (call_id IN :refunds OR id IN :ids) IS NOT TRUE)"""
    DROP_CHARGES = "DELETE FROM fpf_ledger_charges WHERE call_id IN :refunds OR id IN :ids"
    COUNT_CHARGE = f"""
        INSERT INTO fpf_ledger_accounts (id, total, since)
        SELECT :account, {{sum}}, @start FROM ({_SPENDING} UNION ALL SELECT :amount, 1) AS parts
        WHERE TRUE ON CONFLICT (id) DO UPDATE SET total = excluded.total, since = excluded.since"""
    PUT_CHARGE = """
        INSERT INTO fpf_ledger_charges (id, call_id, account, amount, charged_at, expires_at)
        VALUES (:id, :call_id, :account, :amount, @time, @expires_at)"""

    # Shared evidence.
    CHECK_ALL_EVIDENCE = _outdated_unless_read("entry", _ALL_EVIDENCE)
    CHECK_KEYED_EVIDENCE = _outdated_unless_read("entry", _KEYED_EVIDENCE)
    CHECK_ABANDONED = _outdated_unless_read("hold", _ABANDONED)
    CHECK_HOLD = f"""
        SELECT '{OUTDATED}' FROM {_HOLDS}
        AND hold_use IN :clashing AND call_id NOT IN :exempt AND {HOLD_IS_RUNNING}"""
    LET_GO = "DELETE FROM fpf_ledger_holds WHERE call_id IN :calls"
    PUT_HOLD = """
        INSERT INTO fpf_ledger_holds (call_id, evidence, id, hold_use, hold, expires_at)
        VALUES (:call_id, :evidence, :key, :use, :hold, @expires_at)"""
    DROP_EVIDENCE = f"DELETE FROM {_KEYED_EVIDENCE}"
    PUT_EVIDENCE = """
        INSERT INTO fpf_ledger_evidence (evidence, id, entry, expires_at)
        VALUES (:evidence, :key, :entry, @expires_at)"""

    # The queue.
    NOTIFY_IF_NEW = f"""
        {_THE_JOB} WHERE NOT EXISTS (
            SELECT 1 FROM fpf_ledger_queue
            WHERE id = :id AND is_open + 0 = 1 AND request = :request)
        ON CONFLICT (id) DO NOTHING"""
    OPEN_SLOT = """
        INSERT INTO fpf_ledger_queue AS stored (id, call_key, thread_id, request, is_open, moment,
            expires_at, tags, terms, tool, words, wake, job)
        VALUES (:id, :key, :thread_id, :request, 1, {now},
            @expires_at, :tags, :terms, :tool, :words, :wake, :job)
        ON CONFLICT (id) DO UPDATE SET request = :request, is_open = 1, expires_at = @expires_at,
            tags = :tags, terms = :terms, tool = :tool, words = :words, job = :job,
            moment = CASE WHEN stored.is_open = 1 AND stored.request = :request
                THEN stored.moment ELSE {now} END"""
    CLOSE_SLOT = """
        UPDATE fpf_ledger_queue SET is_open = 0, moment = {now}, job = ''
        WHERE id = :id AND is_open + 0 = 1"""
    DROP_ENDED_NOTICES = """
        DELETE FROM fpf_ledger_jobs AS notice WHERE thread_id = :thread_id AND request <> ''
        AND NOT EXISTS (SELECT 1 FROM fpf_ledger_queue
            WHERE thread_id = :thread_id AND is_open + 0 = 1 AND request = notice.request)"""
    ENQUEUE = f"""
        {_THE_JOB} WHERE TRUE ON CONFLICT (id) DO UPDATE
        SET revision = stored.revision + 1, job = excluded.job,
            due_at = CASE WHEN stored.holder = '' THEN {{now}} ELSE stored.due_at END,
            since = CASE WHEN {_IS_PARKED} THEN {{now}} ELSE stored.since END,
            attempts = CASE WHEN {_IS_PARKED} THEN 0 ELSE stored.attempts END,
            problem = CASE WHEN {_IS_PARKED} THEN NULL ELSE stored.problem END"""

    # Commitments that runs have left open.
    PUT_COMMITMENT = """
        INSERT INTO fpf_ledger_commitments (id, thread_id, left_open)
        VALUES (:id, :thread_id, :left_open) ON CONFLICT (id) DO NOTHING"""
    DROP_COMMITMENT = "DELETE FROM fpf_ledger_commitments WHERE id = :id"

    # Pruning and forgetting.
    RAISE_VERSIONS = "UPDATE fpf_ledger_threads SET version = version + 1 WHERE id IN :threads"
    DROP_SLOTS = "DELETE FROM fpf_ledger_queue WHERE id IN :ids"
    DROP_IDLE_CHAINS = """
        DELETE FROM fpf_ledger_events WHERE chain IN :chains AND chain NOT IN (
            SELECT chain FROM fpf_ledger_events WHERE chain IN :chains AND written_at + 0 > @cutoff)
        """
    DISOWN_CHARGES = """
        UPDATE fpf_ledger_charges SET call_id = NULL
        WHERE call_id IN (SELECT id FROM fpf_ledger_records WHERE thread_id = :thread_id)"""
    ERASE_ENTRIES = """
        DELETE FROM fpf_ledger_entries
        WHERE thread IN (SELECT id FROM fpf_ledger_threads WHERE thread_id = :thread_id)"""
    ERASE_RECORDS = "DELETE FROM fpf_ledger_records WHERE thread_id = :thread_id"
    ERASE_SLOTS = "DELETE FROM fpf_ledger_queue WHERE thread_id = :thread_id"
    ERASE_COMMITMENTS = "DELETE FROM fpf_ledger_commitments WHERE thread_id = :thread_id"
    ERASE_JOBS = "DELETE FROM fpf_ledger_jobs WHERE thread_id = :thread_id"
    ERASE_EVENTS = "DELETE FROM fpf_ledger_events WHERE thread = :thread_id AND chain <> :host"
    ERASE_THREADS = f"""
        UPDATE fpf_ledger_threads SET version = {FORGOTTEN}, thread_id = '', touched_at = 0,
            commits = '', holder = '', leased_until = 0
        WHERE thread_id = :thread_id"""
