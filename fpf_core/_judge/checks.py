"""Binds the evidence that a move needs, and decides checks on it."""

from collections.abc import Sequence
from typing import Any, Literal

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.freshness import CURRENT, FRESHNESS_NAMES, STALE, Record
from fpf_core._base.json import canonical, cut, plain
from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.program import NO_KEY, Check, Evidence, Need
from fpf_core._judge.case import Case

MAX_KEY_CHARS = 2**16

_NO_RECORDS: dict[str, Record] = {}
_MOST_KEYS_NAMED = 5
_MOST_KEYS_FAULTED = 20  # a model can send a list of any length

Verdict = Literal["pass", "fail", "not checked", "depends"]


def key_text(key: Any) -> str:
    """A key as it is stored. Raises `Unevaluable` if it is not a scalar or a map."""
    try:
        key = plain(key)
    except ValueError as error:
        raise Unevaluable(str(error)) from None
    if key is None or isinstance(key, list):
        raise Unevaluable(f"a key is a scalar or a map, not {'null' if key is None else 'a list'}")
    if len(text := canonical(key)) > MAX_KEY_CHARS:
        raise Unevaluable(f"the key is longer than {MAX_KEY_CHARS:,} characters")
    return text


def named(evidence_id: str, key: str | None) -> str:
    return evidence_id if key in (NO_KEY, None) else f"{evidence_id} for {cut(key or '')}"


def bind(case: Case, need: Need, guard: str) -> None:
    """Make the evidence a variable of the case, or say what is lacking."""
    evidence = need.evidence
    records = case.at.memory.evidence.get(evidence.id, _NO_RECORDS)
    if need.key:
        _bind_by_key(case, evidence, need.key, records, guard)
    elif need.every:
        _bind_every(case, evidence, records, guard)
    elif record := _take(case, evidence, NO_KEY, records, guard):
        case.bound[evidence.id] = record.value
    else:
        case.bound.pop(evidence.id, None)


def _bind_every(case: Case, evidence: Evidence, records: dict[str, Record], guard: str) -> None:
    if keys := _usable_keys(case, evidence, records):
        case.bound[evidence.id] = _take_all(case, evidence, keys, records, guard)
    else:
        case.bound.pop(evidence.id, None)
        _lack(case, evidence, None, records, guard)


def _bind_by_key(
    case: Case, evidence: Evidence, key: Condition, records: dict[str, Record], guard: str
) -> None:
    try:
        value = key.evaluate(case.lookup)
        if value == []:  # a tool may well read "none" as "all"
            raise Unevaluable("it is an empty list")
        keys = list(map(key_text, value if isinstance(value, list) else [value]))
    except Undecided:
        case.bound.pop(evidence.id, None)
        # Whatever the key turns out to be, nothing here could satisfy it.
        if not evidence.prompt and not any(_usable(case, evidence, r) for r in records.values()):
            _lack(case, evidence, None, records, guard)
        else:
            case.wait(guard, evidence.id)
        return
    except Unevaluable as error:
        case.bound.pop(evidence.id, None)
        message = f"cannot tell which {evidence.id} is meant by {key.source}: {error}"
        case.block("claim_scope", evidence.id, OutcomeKind.ABSTAIN, message)
        return
    values = _take_all(case, evidence, keys, records, guard)
    if len(values) < len(keys):
        case.bound.pop(evidence.id, None)
    else:
        case.bound[evidence.id] = values if isinstance(value, list) else values[0]


def _tolerance(case: Case, evidence: Evidence) -> int:
    publication = case.move and case.move.publication
    published = publication and evidence.id in publication.sources
    return STALE if evidence.accept_stale and not published else CURRENT


def _usable(case: Case, evidence: Evidence, record: Record) -> bool:
    return not record.problem and (
        evidence.lifetime.freshness(record, case.at) <= _tolerance(case, evidence)
    )


def _usable_keys(case: Case, evidence: Evidence, records: dict[str, Record]) -> list[str]:
    # Sorted, because a store such as Postgres's jsonb does not keep the order of keys.
    return sorted(key for key, record in records.items() if _usable(case, evidence, record))


def _take_all(
    case: Case, evidence: Evidence, keys: Sequence[str], records: dict[str, Record], guard: str
) -> list[Any]:
    """The values under these keys, and so fewer of them if any is lacking."""
    values = []
    for tried, key in enumerate(keys):
        if record := _take(case, evidence, key, records, guard):
            values.append(record.value)
        elif tried - len(values) == _MOST_KEYS_FAULTED and (rest := len(keys) - tried - 1):
            message = f"{rest} more keys of {evidence.id} were not looked up"
            case.block(guard, evidence.id, evidence.when_lacking, message)
            break
    return values


def _take(
    case: Case, evidence: Evidence, key: str, records: dict[str, Record], guard: str
) -> Record | None:
    record = records.get(key)
    if record is not None and not record.problem:
        freshness = evidence.lifetime.freshness(record, case.at)
        if freshness == CURRENT or freshness <= _tolerance(case, evidence):
            if freshness and len(case.warnings) < _MOST_KEYS_FAULTED:
                case.warn(f"{named(evidence.id, key)} is stale")
            case.relied_on.append((evidence, key, record))
            return record
    _lack(case, evidence, key, records, guard)
    return None


def _lack(
    case: Case, evidence: Evidence, key: str | None, records: dict[str, Record], guard: str
) -> None:
    """Block the move for want of the record under `key`, or with None, of any record."""
    for other, other_key in case.lacking:
        if other.id == evidence.id and other_key == key:
            return
    case.lacking += ((evidence, key),)
    if key is None and records:
        key = max(records, key=lambda held: (records[held].step, held))
    name = named(evidence.id, key)
    if record := records.get(key or NO_KEY):
        age = FRESHNESS_NAMES[evidence.lifetime.freshness(record, case.at)]
        problem = f"{name} {record.problem}" if record.problem else f"{name} is {age}"
    elif records and (others := _usable_keys(case, evidence, records)):
        guard = "claim_scope"
        held = ", ".join("no key" if k == NO_KEY else cut(k) for k in others[:_MOST_KEYS_NAMED])
        more = f" and {len(others) - _MOST_KEYS_NAMED} more" * (len(others) > _MOST_KEYS_NAMED)
        problem = f"missing {name} (held only for {held}{more})"
    else:
        problem = f"missing {name}"
    message = f"{problem}: {evidence.remedy}"
    if evidence.write_once and key in case.at.memory.pinned.get(evidence.id, ()):
        message += " (only its first value counts)"
    case.block(guard, evidence.id, evidence.when_lacking, message)


def run_checks(case: Case, checks: Sequence[Check], guard: str) -> None:
    for check in checks:
        if check.advisory:
            aside = apart(case)
            decide(aside, check, guard)
            case.decided += aside.decided
            for message in (*(blocker.message for blocker in aside.blockers), *aside.warnings):
                case.warn(message)
        elif check.private:
            outer = case.bound
            case.bound = dict(outer)
            decide(case, check, guard)
            case.bound = outer
        else:
            decide(case, check, guard)


def apart(case: Case) -> Case:
    """A case with the same facts whose findings do not count against the move."""
    return Case(case.at, case.move, case.args, dict(case.bound))


def decide(case: Case, check: Check, guard: str) -> Verdict:
    """The verdict is on the check's conditions; what evidence it lacks is noted on the case."""
    try:
        if check.when and not check.when.test(case.lookup):
            return "not checked"
        for need in check.needs:
            if not need.repeated:
                bind(case, need, guard)
        passed = check.condition.test(case.lookup) if check.condition else True
    except Undecided:
        if not check.advisory:
            case.wait(guard, check.id)
        return "depends"
    except Unevaluable as error:
        case.block(guard, check.id, OutcomeKind.ABSTAIN, f"{check.complaint} (error: {error})")
        return "fail"
    case.decided.append(check)
    if check.when and check.described and not check.condition:
        _explain_lack(case, check, guard)
    if passed is check.forbids:
        case.block(guard, check.id, OutcomeKind.ABSTAIN, check.complaint)
        return "fail"
    return "pass"


def _explain_lack(case: Case, check: Check, guard: str) -> None:
    """Say why this call needs evidence that other calls do not."""
    for evidence, _ in case.lacking:
        if evidence.id not in case.bound and any(n.evidence.id == evidence.id for n in check.needs):
            case.block(guard, check.id, evidence.when_lacking, check.complaint)
