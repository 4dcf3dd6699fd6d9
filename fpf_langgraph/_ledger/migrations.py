"""The ledger's tables, as the migrations that make them, and all that reads an older format.

`tests/fixtures/ledger-v3.sql` shows the tables as they now stand.
"""

import json
from collections.abc import Callable, Iterator
from itertools import count

from fpf_langgraph._ledger import rows
from fpf_langgraph._ledger.base import UnusableLedger
from fpf_langgraph._ledger.database import BATCH, RECORDS, Database, Row, Session, row_id
from fpf_langgraph._ledger.queue import Job
from fpf_langgraph._ledger.records import Hold, holds_evidence, is_finished

_VERSION_1 = (
    "CREATE TABLE fpf_ledger_version (version INTEGER NOT NULL)",
    "INSERT INTO fpf_ledger_version VALUES (0)",
    """CREATE TABLE fpf_ledger_calls (
        id TEXT PRIMARY KEY,
        call TEXT NOT NULL,
        owner TEXT NOT NULL,
        status TEXT NOT NULL,
        claimed_at BIGINT NOT NULL,
        leased_until BIGINT NOT NULL,
        finished_at BIGINT,
        result TEXT
    )""",
    "CREATE INDEX fpf_ledger_calls_by_status ON fpf_ledger_calls (status, finished_at)",
    """CREATE TABLE fpf_ledger_charges (
        id TEXT PRIMARY KEY,
        call_id TEXT,
        account TEXT NOT NULL,
        amount TEXT NOT NULL,
        charged_at BIGINT NOT NULL,
        expires_at BIGINT
    )""",
    "CREATE INDEX fpf_ledger_charges_by_account ON fpf_ledger_charges (account, charged_at)",
    "CREATE INDEX fpf_ledger_charges_by_call ON fpf_ledger_charges (call_id)",
    "CREATE INDEX fpf_ledger_charges_by_expiry ON fpf_ledger_charges (expires_at)",
)
_VERSION_2 = (
    "ALTER TABLE fpf_ledger_calls ADD COLUMN revision INTEGER NOT NULL DEFAULT 1",
    """CREATE TABLE fpf_ledger_threads (
        id TEXT PRIMARY KEY,
        version BIGINT NOT NULL,
        touched_at BIGINT NOT NULL
    )""",
    """CREATE TABLE fpf_ledger_cells (
        thread TEXT NOT NULL,
        line TEXT NOT NULL,
        id TEXT NOT NULL,
        version BIGINT NOT NULL,
        cell TEXT NOT NULL,
        PRIMARY KEY (thread, line, id)
    )""",
    "CREATE INDEX fpf_ledger_cells_by_version ON fpf_ledger_cells (thread, version)",
    # `total` is the sum of the account's charges that were made after `since`.
    """CREATE TABLE fpf_ledger_accounts (
        id TEXT PRIMARY KEY,
        total TEXT NOT NULL,
        since BIGINT NOT NULL
    )""",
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
    """CREATE TABLE fpf_ledger_evidence (
        evidence TEXT NOT NULL,
        id TEXT NOT NULL,
        entry TEXT NOT NULL,
        expires_at BIGINT,
        PRIMARY KEY (evidence, id)
    )""",
    "CREATE INDEX fpf_ledger_evidence_by_expiry ON fpf_ledger_evidence (expires_at)",
    """CREATE TABLE fpf_ledger_holds (
        call_id TEXT NOT NULL,
        evidence TEXT NOT NULL,
        id TEXT NOT NULL,
        hold TEXT NOT NULL,
        expires_at BIGINT
    )""",
    "CREATE INDEX fpf_ledger_holds_by_evidence ON fpf_ledger_holds (evidence, id)",
    "CREATE INDEX fpf_ledger_holds_by_call ON fpf_ledger_holds (call_id)",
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
# Every reading and commit of an older release names a table that is renamed here. So a worker that
# was left running fails closed, and cannot write rows that this release would not see.
_VERSION_3_COLUMNS = (
    "ALTER TABLE fpf_ledger_calls RENAME TO fpf_ledger_records",
    "ALTER TABLE fpf_ledger_records ADD COLUMN thread TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE fpf_ledger_records ADD COLUMN thread_id TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE fpf_ledger_records ADD COLUMN is_active INTEGER NOT NULL DEFAULT 0",
    # `commits` holds the ids of the latest, and `holder` the run that has the thread's lease.
    "ALTER TABLE fpf_ledger_threads ADD COLUMN thread_id TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE fpf_ledger_threads ADD COLUMN commits TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE fpf_ledger_threads ADD COLUMN holder TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE fpf_ledger_threads ADD COLUMN leased_until BIGINT NOT NULL DEFAULT 0",
    """CREATE TABLE fpf_ledger_entries (
        thread TEXT NOT NULL,
        scope TEXT NOT NULL,
        id TEXT NOT NULL,
        entry TEXT NOT NULL,
        holds_evidence INTEGER NOT NULL,
        PRIMARY KEY (thread, scope, id)
    )""",
    "ALTER TABLE fpf_ledger_events ADD COLUMN hash TEXT NOT NULL DEFAULT ''",
    # An event used to end with its hash. It still does, which changes nothing of how it reads.
    "UPDATE fpf_ledger_events SET hash = substr(event, length(event) - 65, 64)",
    "DROP INDEX fpf_ledger_events_by_time",
    "ALTER TABLE fpf_ledger_holds ADD COLUMN hold_use TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE fpf_ledger_queue RENAME COLUMN errand TO job",
    "ALTER TABLE fpf_ledger_queue ADD COLUMN thread_id TEXT NOT NULL DEFAULT ''",
    """ALTER TABLE fpf_ledger_queue ADD COLUMN tool TEXT NOT NULL DEFAULT '""' """,
    "ALTER TABLE fpf_ledger_queue ADD COLUMN words TEXT NOT NULL DEFAULT ''",
    "DROP INDEX fpf_ledger_queue_by_thread",
    "ALTER TABLE fpf_ledger_errands RENAME TO fpf_ledger_jobs",
    "ALTER TABLE fpf_ledger_jobs RENAME COLUMN errand TO job",
    "ALTER TABLE fpf_ledger_jobs RENAME COLUMN owed_since TO since",
    "ALTER TABLE fpf_ledger_jobs ADD COLUMN thread_id TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE fpf_ledger_jobs ADD COLUMN request TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE fpf_ledger_jobs ADD COLUMN claim TEXT",
    "ALTER TABLE fpf_ledger_jobs ADD COLUMN problem TEXT",
    "ALTER TABLE fpf_ledger_jobs ADD COLUMN memo TEXT",
    """CREATE TABLE fpf_ledger_commitments (
        id TEXT PRIMARY KEY,
        thread_id TEXT NOT NULL,
        left_open TEXT NOT NULL
    )""",
)
_VERSION_3_INDEXES = (
    "DROP TABLE fpf_ledger_cells",
    "CREATE INDEX fpf_ledger_records_active ON fpf_ledger_records (thread) WHERE is_active = 1",
    "CREATE INDEX fpf_ledger_records_by_thread ON fpf_ledger_records (thread_id)",
    "CREATE INDEX fpf_ledger_threads_by_id ON fpf_ledger_threads (thread_id)",
    "CREATE INDEX fpf_ledger_queue_by_thread"
    " ON fpf_ledger_queue (thread_id, is_open, moment, request, call_key)",
    "CREATE INDEX fpf_ledger_jobs_by_thread ON fpf_ledger_jobs (thread_id)",
    "CREATE INDEX fpf_ledger_jobs_by_claim ON fpf_ledger_jobs (claim) WHERE claim IS NOT NULL",
    "CREATE INDEX fpf_ledger_jobs_troubled ON fpf_ledger_jobs (since) WHERE problem IS NOT NULL",
)


def is_current(database: Database) -> bool:
    """Whether the tables are there, and are those of this release."""
    try:
        return database.read(("SELECT max(version) FROM fpf_ledger_version", {})) == [[(VERSION,)]]
    except UnusableLedger:
        return False


def prepare(database: Database, *, create: bool) -> None:
    """Bring the tables up to this release, in one transaction. `create` allows making them."""
    with database.migrating(create=create) as session:
        version = 0
        if session.has_table("fpf_ledger_version"):
            [(version,)] = session.run("SELECT max(version) FROM fpf_ledger_version")
        elif not create:
            raise UnusableLedger(f"{database.name} holds no ledger")
        if version not in range(VERSION + 1):
            raise UnusableLedger(
                f"{database.name} holds a ledger of version {version}, and this release reads "
                f"version {VERSION}; upgrade fpf-langgraph"
            )
        if version < VERSION:
            session.lift_time_limits()
            with rows.parsing(f"a row of version {version}"):
                for migrate in _MIGRATIONS[version:]:
                    migrate(session)
            session.run("UPDATE fpf_ledger_version SET version = @version", version=VERSION)


def _to_version_1(session: Session) -> None:
    for statement in _VERSION_1:
        session.run(statement)


def _to_version_2(session: Session) -> None:
    for statement in _VERSION_2:
        session.run(statement)
    # Version 1 kept a no as a result, and the same call's next round under `key-1`, `key-2`...
    noes = session.run("SELECT call, result FROM fpf_ledger_calls WHERE result LIKE :no", no=_A_NO)
    for call, result in noes:
        fields = json.loads(call)
        if "-" not in fields["key"]:
            _keep_last_round(session, fields, json.loads(result)["rejection"]["task"])


_A_NO = '{"format": 1, "rejection": %'


def _keep_last_round(session: Session, fields: dict[str, object], task: str | None) -> None:
    key = str(fields["key"])
    own, drop = row_id(key), "DELETE FROM fpf_ledger_calls WHERE id = :id"
    session.run(
        "UPDATE fpf_ledger_calls SET status = 'rejected', result = NULL, call = :call"
        " WHERE id = :id",
        call=json.dumps(fields | {"task": task}),
        id=own,
    )
    for number in count(1):
        later = row_id(f"{key}-{number}")
        sql = "SELECT call, result LIKE :no FROM fpf_ledger_calls WHERE id = :id"
        found = session.run(sql, no=_A_NO, id=later)
        if not found:
            return
        [(call, is_a_no)] = found
        session.run(drop, id=later if is_a_no else own)
        if not is_a_no:
            moved = {
                "own": own,
                "later": later,
                "call": json.dumps(json.loads(call) | {"key": key}),
            }
            session.run(
                "UPDATE fpf_ledger_calls SET id = :own, call = :call WHERE id = :later", **moved
            )
            session.run(
                "UPDATE fpf_ledger_charges SET call_id = :own WHERE call_id = :later", **moved
            )
            return


def _to_version_3(session: Session) -> None:
    for statement in _VERSION_3_COLUMNS:
        session.run(statement)
    _index_records(session)
    _copy_entries(session)
    _index_jobs(session)
    holds = session.run("SELECT call_id, hold FROM fpf_ledger_holds")
    session.run_each(
        "UPDATE fpf_ledger_holds SET hold_use = :use WHERE call_id = :call_id AND hold = :hold",
        [
            {"use": Hold(*json.loads(hold)).use, "call_id": call, "hold": hold}
            for call, hold in holds
        ],
    )
    for statement in _VERSION_3_INDEXES:
        session.run(statement)


def _index_records(session: Session) -> None:
    """Say whose each record, thread and slot is. Only records name their threads in the clear."""
    for page in _pages(session, RECORDS):
        records = [rows.record_of(row) for row in page]
        values = [
            {
                "id": row[0],
                "thread": row_id(record.thread),
                "thread_id": row_id(record.thread_id),
                "is_active": int(record.is_active),
                "is_finished": int(is_finished(record)),
            }
            for row, record in zip(page, records, strict=True)
        ]
        session.run_each(
            "UPDATE fpf_ledger_records SET thread = :thread, thread_id = :thread_id,"
            " is_active = @is_active, finished_at = CASE WHEN @is_finished = 1 THEN finished_at END"
            " WHERE id = :id",
            values,
        )
        session.run_each(
            "UPDATE fpf_ledger_threads SET thread_id = :thread_id WHERE id = :thread",
            list({each["thread"]: each for each in values}.values()),
        )
        # A slot that has ended keeps its tags, as its record may no longer have the request.
        session.run_each(
            "UPDATE fpf_ledger_queue SET thread_id = :thread_id, tool = :tool, words = :words,"
            " tags = CASE WHEN is_open = 1 THEN :tags ELSE tags END WHERE id = :id",
            [
                named | rows.slot_index(record)
                for named, record in zip(values, records, strict=True)
                if record.request_id
            ],
        )


def _copy_entries(session: Session) -> None:
    """Version 2 kept a row for an entry that had been deleted."""
    sql = (
        "SELECT thread, line, id, cell FROM fpf_ledger_cells"
        " WHERE (thread, line, id) > (:thread, :scope, :id)"
        f" ORDER BY thread, line, id LIMIT {BATCH}"
    )
    place = {"thread": "", "scope": "", "id": ""}
    while page := session.run(sql, **place):
        copies = []
        for place["thread"], place["scope"], place["id"], text in page:
            if not text.endswith(", true]"):
                is_evidence = holds_evidence(rows.entry_of(text))
                copies.append(place | {"entry": text, "is_evidence": int(is_evidence)})
        session.run_each(
            "INSERT INTO fpf_ledger_entries VALUES (:thread, :scope, :id, :entry, @is_evidence)",
            copies,
        )


def _index_jobs(session: Session) -> None:
    for page in _pages(session, "SELECT id, job FROM fpf_ledger_jobs"):
        session.run_each(
            "UPDATE fpf_ledger_jobs SET thread_id = :thread_id, request = :request WHERE id = :id",
            [rows.job_values(Job(**json.loads(text))) | {"id": job_id} for job_id, text in page],
        )


def _pages(session: Session, select: str) -> Iterator[list[Row]]:
    """Go through a table by its `id`, which is the first column selected."""
    last = ""
    while page := session.run(f"{select} WHERE id > :last ORDER BY id LIMIT {BATCH}", last=last):
        yield page
        last = page[-1][0]


_MIGRATIONS: tuple[Callable[[Session], None], ...] = (_to_version_1, _to_version_2, _to_version_3)
VERSION = len(_MIGRATIONS)
