"""Writes a turn's calls into the thread: what they cost, what they proved and where they led."""

from collections.abc import Sequence

from fpf_core import Outcome, OutcomeKind
from fpf_core._base.outcome import FIRES
from fpf_core._judge.judge import outcome_of
from fpf_core._turn import effects
from fpf_langgraph._adapter.history import ModelTurn, says_it_never_ran
from fpf_langgraph._adapter.results import Finished
from fpf_langgraph._runtime.wording import MOVE_TOOL
from fpf_langgraph._turn.calls import Call
from fpf_langgraph._turn.claims import are_claimed
from fpf_langgraph._turn.judging import Hearing
from fpf_langgraph._turn.scene import Scene


def open_turn(scene: Scene, turn: ModelTurn, calls: Sequence[Call]) -> None:
    recent = scene.thread.recent
    if recent.message != turn.id:
        recent.message, recent.outcomes = turn.id, {}
    known = {*map(int, recent.outcomes), *(call.position for call in calls)}
    recent.skipped = [at for at in range(len(turn.message.tool_calls)) if at not in known]


def outcome_to_record(scene: Scene, hearing: Hearing, call: Call) -> Outcome:
    """The verdict to report. Call it before any result is applied, while the state is as judged."""
    judged, move = call.judged, call.judged.case.move
    if call.status in ("replayed", "unknown"):  # it was legal when it was started
        kind = OutcomeKind.PUBLISH if move and move.publication else OutcomeKind.CONTINUE
        return Outcome(kind, move=move.id if move else None)
    if judged.case.blockers and not scene.guard.enforcing:
        call.judged = hearing.as_run(judged.name, judged.arguments.received)
    return outcome_of(judged.case)


def record(scene: Scene, call: Call, outcome: Outcome) -> None:
    """Apply one call to the thread, and settle its status."""
    thread = scene.thread
    if call.status not in ("refused", "rejected"):
        succeeded = _apply(scene, call, call.finished)
        call.status = call.status or ("ran" if succeeded else "failed")
    elif call.entry:  # its tool had begun and then paused
        _apply(scene, call, None)
    reason = call.review.reason_for_no if call.review else None
    if call.review and reason is not None and call.status == "rejected":
        key, rejections = call.likeness, thread.recent.rejections
        rejections[key] = [*rejections.get(key, ()), reason]
        thread.state.deny_pending_authorization(call.review.move, reason)
    thread.recent.remember(call.position, outcome)


def missed_calls(scene: Scene, turn: ModelTurn) -> list[Call]:
    """An earlier turn's calls of which the state has no record.

    Their task failed, was abandoned or handed off to a parent, or middleware dropped its write.
    """
    recent = scene.thread.recent
    known = {*map(int, recent.outcomes), *recent.skipped} if turn.id == recent.message else set()
    if len(known) >= len(turn.message.tool_calls):
        return []
    never_ran = {call_id for call_id, told in turn.answers.items() if says_it_never_ran(told)}
    return [
        call
        for call in scene.calls_of(turn, never_ran)
        if call.position not in known
        and (scene.guard.program.covers(name := call.proposed["name"]) or name == MOVE_TOOL)
    ]


def record_missed(scene: Scene, turn: ModelTurn, calls: Sequence[Call]) -> None:
    """A call that may have started owes its budgets, and drops what it invalidates."""
    ledger_would_know = are_claimed(scene, calls)
    if turn.id != scene.thread.recent.message:
        scene.thread.state._memory.step += 1
    for call in calls:
        if call.entry:
            _apply(scene, call, Finished.of_entry(call.entry, call.proposed))
        elif call.judged.case.kind in FIRES and (call.ledger_failed or not ledger_would_know):
            _apply(scene, call, None)


def _apply(scene: Scene, call: Call, finished: Finished | None) -> bool:
    case = call.judged.case
    at = scene.at(finished.time if finished else None)
    result = finished.result if finished else effects.Result(failed=True)
    if case.move and not case.move.tools and not result.failed:
        return effects.record(at, case, None, None)
    return effects.record(at, case, call.judged.name, result)
