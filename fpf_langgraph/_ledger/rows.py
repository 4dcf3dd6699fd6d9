"""How records, commits and jobs become rows and scripts, and how rows are read back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from secrets import token_hex

from pydantic import TypeAdapter

from fpf_core._seam import Shared
from fpf_langgraph._ledger.base import COMMITS_REMEMBERED, EXACT, UnusableLedger
from fpf_langgraph._ledger.database import (
    EPOCH,
    EVERY_KEY,
    MICROSECOND,
    Row,
    Script,
    Step,
    Values,
    microseconds,
    row_id,
    row_ids,
)
from fpf_langgraph._ledger.queue import (
    MICROSECONDS,
    Job,
    audience_of,
    is_open,
    searchable_text,
    tags_of,
)
from fpf_langgraph._ledger.records import (
    ANY_VERSION,
    CallRecord,
    Commit,
    Event,
    Query,
    Reservation,
    Sharing,
    StateEntry,
    clashing_with,
    holds_evidence,
    is_finished,
)
from fpf_langgraph._ledger.trail import HOST_CHAIN, chain_of, changes_in, link

HOST = row_id(HOST_CHAIN, "")  # stands for a thread; no real one is a digest of two texts
_ALWAYS = microseconds(datetime.min.replace(tzinfo=UTC))

_RECORD = TypeAdapter(CallRecord)
_COLUMNS = {"status", "revision", "owner", "claimed_at", "result"}  # the rest is in `call`
_MARKS = token_hex(16), token_hex(16)  # never stored, so no event can hold one by design
_as_hashed = json.JSONEncoder(sort_keys=True).encode


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """A row that cannot be read is never taken for one that is absent. The error quotes none."""
    try:
        yield
    except (ValueError, TypeError, LookupError):
        raise UnusableLedger(f"the ledger holds {what} that cannot be read") from None


def record_of(row: Row) -> CallRecord:
    row_name, call, status, revision, owner, claimed_at, result = row
    with parsing(f"a call's record, in row {row_name} of fpf_ledger_records,"):
        columns = {
            "status": status,
            "revision": revision,
            "owner": owner,
            "claimed_at": EPOCH + claimed_at * MICROSECOND,
            "result": json.loads(result or "null"),
        }
        return _RECORD.validate_python(json.loads(call) | columns)


def entry_of(text: str) -> StateEntry:
    with parsing("a thread's state"):
        scope, path, value, *_ = json.loads(text)
        return StateEntry(scope, tuple(path), value)


def script_of(commit: Commit, lease: int, now: int) -> Script:
    """All of a commit. `lease` is how long one lasts, and `now` the ledger's clock."""
    thread, thread_id = row_id(commit.thread), row_id(commit.thread_id)
    named = _named(thread, thread_id, commit.id, commit.holder)
    script = [*lock_threads([thread_id]), (Step.CHECK_THREAD, named | {"version": commit.read_at})]
    script += _checks(commit)
    script.append(_advance(named, rise=not commit.is_a_note, lease=lease))
    script += (put_entry(thread, entry) for entry in commit.entries)
    script += (put_record(record, lease, is_finished(record)) for record in commit.records)
    if commit.refunds:
        script += drop_charges(refunds=row_ids(commit.refunds), ids=[])
    for reservation in commit.reservations:
        charge = _charge(reservation, now)
        script += [(Step.COUNT_CHARGE, charge), (Step.PUT_CHARGE, charge)]
    if commit.sharing:
        script += _sharing_writes(commit.sharing, now)
    script += _queue_writes(commit.records)
    for name, left in changes_in(commit.thread, commit.events):
        row = {"id": name, "thread_id": thread_id, "left_open": json.dumps([commit.thread, left])}
        script.append((Step.PUT_COMMITMENT if left else Step.DROP_COMMITMENT, row))
    if commit.events:
        chain = chain_of(commit.thread)
        script += (_append(chain, thread_id, event) for event in commit.events)
    return script


def host_script(event: Event, writes: Script, thread_ids: Sequence[str] = ()) -> Script:
    """Writes that go on the host's chain, and that happen once though they are sent twice."""
    named = _named(HOST, HOST, token_hex(6))
    return [
        *lock_threads([HOST, *thread_ids]),
        (Step.CHECK_THREAD, named | {"version": ANY_VERSION}),
        _advance(named, rise=False),
        *writes,
        _append(HOST_CHAIN, HOST, event),
    ]


def reading_script(query: Query) -> Script:
    """The thread, its entries, its records and the stops; then each total; then shared evidence."""
    thread = {"thread": row_id(query.thread)}
    known = -1 if query.known_version is None else query.known_version
    script: Script = [
        (Step.READ_THREAD, thread),
        (Step.READ_ENTRIES, thread | {"scopes": row_ids(query.scopes), "known": known}),
        (Step.READ_RECORDS, thread | {"ids": row_ids(query.keys)}),
        (Step.READ_STOPS, {}),
    ]
    for budget_id, key, since in query.accounts:
        start = microseconds(since) if since else _ALWAYS
        script.append((Step.READ_TOTAL, {"account": row_id(budget_id, key), "start": start}))
    for wanted in query.shared:
        step = Step.READ_ALL_EVIDENCE if wanted.key is None else Step.READ_KEYED_EVIDENCE
        script += [(step, _shared_place(wanted)), (Step.READ_HOLDS, _shared_place(wanted))]
    return script


def lock_threads(thread_ids: Iterable[str]) -> Script:
    """Threads share 4,096 locks, by the start of their ids' digests."""
    buckets = sorted({int(thread_id[:3], 16) for thread_id in thread_ids})
    return [(Step.LOCK_THREAD, {"bucket": bucket}) for bucket in buckets]


def check_version(thread: str, version: int) -> tuple[Step, Values]:
    return Step.CHECK_THREAD, _named(thread, "", token_hex(6)) | {"version": version}


def put_entry(thread: str, entry: StateEntry) -> tuple[Step, Values]:
    place = {"thread": thread, "scope": row_id(entry.scope), "id": row_id(*entry.path)}
    if entry.deleted:
        return Step.DROP_ENTRY, place
    content = {"entry": json.dumps(entry[:3]), "holds_evidence": int(holds_evidence(entry))}
    return Step.PUT_ENTRY, place | content


def put_record(record: CallRecord, lease: int, is_prunable: bool) -> tuple[Step, Values]:
    fields = _RECORD.dump_python(record, exclude=_COLUMNS, exclude_defaults=True)
    return Step.PUT_RECORD, {
        "id": row_id(record.key),
        "thread": row_id(record.thread),
        "thread_id": row_id(record.thread_id),
        "call": json.dumps(fields),
        "result": None if record.result is None else json.dumps(record.result),
        "owner": record.owner,
        "status": record.status,
        "revision": record.revision,
        "is_active": int(record.is_active),
        "is_finished": int(is_prunable),
        "lease": lease,
    }


def check_revision(record: CallRecord) -> tuple[Step, Values]:
    return Step.CHECK_REVISION, {"id": row_id(record.key), "revision": record.revision - 1}


def drop_charges(*, refunds: list[str], ids: list[str]) -> Script:
    """The charges of these calls, and those with these ids. Their accounts must be locked."""
    steps = Step.UNCOUNT_CHARGES, Step.DROP_EMPTIED_ACCOUNTS, Step.DROP_CHARGES
    return [(step, {"refunds": refunds, "ids": ids}) for step in steps]


def _shared_place(wanted: Shared) -> Values:
    key = EVERY_KEY if wanted.key is None else row_id(wanted.key)
    return {"evidence": row_id(wanted.evidence_id), "key": key}


def job_values(job: Job) -> Values:
    return {
        "job_id": row_id(job.name),
        "kind": job.kind,
        "thread_id": row_id(job.thread_id),
        "request": job.request_id,
        "job": json.dumps(job.as_enqueued),
    }


def tag_id(tag: str) -> str:
    return row_id(tag)[:12]


def as_words(text: str) -> str:
    """Text in ASCII, such that a part of it is still a part."""
    return json.dumps(text)[1:-1]


def _named(thread: str, thread_id: str, commit_id: str, holder: str | None = None) -> Values:
    names = {"thread": thread, "thread_id": thread_id, "commit": f"{commit_id} "}
    return names | {"holder": json.dumps(holder) if holder else ""}


def _advance(named: Values, *, rise: bool, lease: int = 0) -> tuple[Step, Values]:
    kept = COMMITS_REMEMBERED * len(named["commit"])
    return Step.ADVANCE, named | {"rise": int(rise), "lease": lease, "kept": kept}


def _append(chain: str, thread_id: str, event: Event) -> tuple[Step, Values]:
    return Step.APPEND_EVENT, {
        "chain": chain,
        "thread_id": thread_id,
        "event": _as_hashed(link(event, chain, *_MARKS)),
        "number_mark": f'"{_MARKS[0]}"',
        "previous_mark": f'"{_MARKS[1]}"',
    }


def _checks(commit: Commit) -> Script:
    """Of all that a commit relies on beside its thread's row, with the locks that they need."""
    script = [check_revision(each) for each in commit.records if each.key not in commit.absent]
    script += ((Step.CHECK_REVISION, {"id": row_id(key), "revision": 0}) for key in commit.absent)
    if commit.stops is not None:
        script.append((Step.CHECK_STOPS, _as_read(commit.stops.items())))

    refunds, evidence_ids = row_ids(commit.refunds), commit.sharing and commit.sharing.evidence_ids
    names = [row_id(each.budget_id, each.key) for each in commit.reservations]
    names += (row_id("evidence", name) for name in evidence_ids or ())
    if names or refunds:
        script.append((Step.LOCK_SHARED, {"names": names, "refunds": refunds}))
    wanted: dict[str, Decimal] = {}
    for reservation in commit.reservations:
        window = _window(reservation)
        account = window["account"]
        wanted[account] = EXACT.add(wanted.get(account, 0), reservation.amount)
        if reservation.limit is not None:
            room = str(EXACT.subtract(reservation.limit, wanted[account]))
            script.append((Step.CHECK_ROOM, window | {"room": room, "refunds": refunds}))
    if commit.sharing:
        script += _sharing_checks(commit.sharing)
    return script


def _as_read(values: Iterable[object]) -> Values:
    texts = list({json.dumps(value) for value in values})
    return {"texts": texts, "count": len(texts)}


def _window(reservation: Reservation) -> Values:
    start = _ALWAYS
    if reservation.window:
        start = microseconds(reservation.at) - reservation.window // MICROSECOND
    return {"account": row_id(reservation.budget_id, reservation.key), "start": start}


def _charge(reservation: Reservation, now: int) -> Values:
    time, window = microseconds(reservation.at), reservation.window
    return _window(reservation) | {
        "id": token_hex(16),
        "call_id": row_id(reservation.call),
        "amount": str(reservation.amount),
        "time": time,
        "expires_at": _expiry(now, time, window.total_seconds() if window else None),
    }


def _expiry(now: int, time: float, seconds: float | None) -> int | None:
    """The guard's clock may be behind or ahead of ours, so a thing stays until both are past it."""
    return max(now, round(time)) + round(seconds * MICROSECONDS) if seconds else None


def _sharing_checks(sharing: Sharing) -> Iterator[tuple[Step, Values]]:
    exempt = row_ids({*sharing.exempt, *sharing.let_go})
    for hold in sharing.holds:
        place = _shared_place(Shared(hold.evidence_id, hold.key))
        yield Step.CHECK_HOLD, place | {"clashing": clashing_with(hold.use), "exempt": exempt}
    for wanted, known in sharing.relied_on.items():
        step = Step.CHECK_ALL_EVIDENCE if wanted.key is None else Step.CHECK_KEYED_EVIDENCE
        yield step, _shared_place(wanted) | _as_read(known.records.items())
        yield Step.CHECK_ABANDONED, _shared_place(wanted) | _as_read(known.abandoned)


def _sharing_writes(sharing: Sharing, now: int) -> Iterator[tuple[Step, Values]]:
    if sharing.let_go:
        yield Step.LET_GO, {"calls": row_ids(sharing.let_go)}
    for hold in sharing.holds:
        values = _shared_place(Shared(hold.evidence_id, hold.key)) | {
            "call_id": row_id(hold.call),
            "use": hold.use,
            "hold": json.dumps(hold),
            "expires_at": _expiry(now, hold.time * MICROSECONDS, hold.kept_for),
        }
        yield Step.PUT_HOLD, values
    for evidence_id, key, record, kept_for in sharing.writes:
        place = _shared_place(Shared(evidence_id, key))
        yield Step.DROP_EVIDENCE, place
        if record:
            expiry = _expiry(now, record.time * MICROSECONDS, kept_for)
            content = {"entry": json.dumps([key, record]), "expires_at": expiry}
            yield Step.PUT_EVIDENCE, place | content


def _queue_writes(records: Sequence[CallRecord]) -> Iterator[tuple[Step, Values]]:
    """Keep the queue in step with records that are being written."""
    asked = [record for record in records if record.request_id]
    for record in asked:
        call = {"id": row_id(record.key)}
        if is_open(record):
            yield Step.NOTIFY_IF_NEW, call | job_values(Job.to_notify(record))
            yield Step.OPEN_SLOT, call | _slot(record)
        else:
            yield Step.CLOSE_SLOT, call
    for thread_id in {record.thread_id for record in asked}:
        yield Step.DROP_ENDED_NOTICES, {"thread_id": row_id(thread_id)}


def _slot(record: CallRecord) -> Values:
    wake = job_values(Job.to_wake(record))
    deadline = record.request.expires_at if record.request else None
    return {
        "key": record.key,
        "thread_id": wake["thread_id"],
        "request": record.request_id,
        "expires_at": None if deadline is None else int(deadline * MICROSECONDS),
        "terms": audience_of(record),
        "wake": wake["job_id"],
        "job": wake["job"],
        **slot_index(record),
    }


def slot_index(record: CallRecord) -> Values:
    """What a search finds a slot by."""
    return {
        "tags": " ".join(sorted(map(tag_id, tags_of(record)))),
        "tool": json.dumps(record.tool),
        "words": as_words(searchable_text(record)),
    }
