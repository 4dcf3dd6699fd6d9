"""Which running call another must wait for: an earlier attempt, or one that conflicts with it.

It changes nothing. The lifecycle asks, and the driver does the waiting.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from fpf_core._seam import Verdict
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime import repeats
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.events import Event, Propose, Wait
from fpf_langgraph._runtime.judging import Judging

MAX_WAIT_SECONDS = 60  # for the thread, or for a call that conflicts with this one
_SHORT_WAIT_SECONDS = 2  # for a change to shared evidence, which is likely to end in a refusal


class Obstacle(NamedTuple):
    why: str
    patience: float  # seconds for which to wait, before the call is refused


def await_earlier_attempts(judging: Judging, calls: Sequence[Call], event: Event) -> Wait | None:
    """Wait for the result of any of these calls, or of one just like it, that is running."""
    for call in calls if event.waited < MAX_WAIT_SECONDS else ():
        record = judging.find(call)
        if record is None and isinstance(event, Propose):
            record = judging.unseen_twin(judging.prepared(call))
        if record and record.status == "running" and not is_a_team_mates(judging, record, call):
            return Wait()
    return None


def obstacle_to(
    judging: Judging, call: Call, prepared: Prepared, verdict: Verdict, callers: Collection[str]
) -> Obstacle | None:
    """The running call, of this thread or another, that this one must wait for."""
    own, key = verdict.footprint(), judging.record(call).key
    exempt = exempt_call_keys(judging, callers)
    for record in judging.draft.records.values():
        if record.status != "running" or not record.footprint or record.key == key:
            continue
        other, is_apart = record.footprint, record.key not in exempt
        # A lookup may be made for a sibling that is running, so it never waits for one.
        is_a_sibling = not is_apart and record.key not in callers and not call.lookup
        why = own.clash([other]) if is_apart and judging.is_ours(record) else None
        why = why or (own.race([other]) if is_apart or is_a_sibling else None)
        if not why and is_apart and own.move and repeats.is_like(record, prepared):
            why = None if is_a_team_mates(judging, record, call) else "it is running already"
        if why:
            return Obstacle(why, MAX_WAIT_SECONDS)
    clash = judging.shared and judging.shared.obstacle(key, own, exempt)
    if not clash:
        return None
    wanted, held = clash
    doing = "relies on" if held.use == "reads" else "may change"
    loses_no_yes = wanted.use == "reads" and not verdict.request
    why = f"a call that {doing} {held.evidence_id} is still running"
    return Obstacle(why, _SHORT_WAIT_SECONDS if loses_no_yes else MAX_WAIT_SECONDS)


def exempt_call_keys(judging: Judging, callers: Collection[str]) -> set[str]:
    """Return the calls that this one must not wait for: its siblings and its callers."""
    return {*callers, *judging.keys_of_the_turn()}


def is_a_team_mates(judging: Judging, record: CallRecord, call: Call) -> bool:
    """Agents of one run may each make the same call, and only the map says if they can."""
    is_anothers = record.key != call.key and record.agent != judging.facts.place.agent
    return is_anothers and record.run == judging.facts.run.id
