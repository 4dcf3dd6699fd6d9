"""Finds out what became of the calls whose ends a conversation has gone on without."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AnyMessage, ToolMessage

from fpf_langgraph._adapter import results
from fpf_langgraph._adapter.channel import KEY
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import (
    calls_in_doubt,
    ends_in_two_prompts,
    error_message,
    find_latest_turn,
    put_before,
    unanswered_calls,
    with_every_call_answered,
)
from fpf_langgraph._adapter.task import GraphTask, task_now, users_texts
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._ledger.records import STARTED
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.deferral import review_id
from fpf_langgraph._runtime.events import OVERTAKEN, CatchUp, ThreadBusyError
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, run_sync, running_loop
from fpf_langgraph._runtime.repeats import has_moves_inside
from fpf_langgraph._runtime.reporting import logger

_MOST_CALLS = 64  # with no answer, that are looked up; older ones read as withdrawn
_REDACT_NOTHING = {"GuardMiddleware", "ModelCallLimitMiddleware", "SummarizationMiddleware"}
_under_way: set[asyncio.Task[Any]] = set()  # an event loop holds its tasks only weakly


class Missed(NamedTuple):
    """What has happened that a run's own messages do not show."""

    answers: Mapping[tuple[str, str], ToolMessage] = {}  # by the ids of a message and its call
    later_state: Mapping[str, Any] | None = None  # that another run has saved meanwhile

    def added_to(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        """The messages with every call answered. Raises `ThreadBusyError`."""
        if self.later_state is not None:
            raise ThreadBusyError(OVERTAKEN)
        return with_every_call_answered(messages, self.answers)


async def catch_up(guard: Guard, io: IO, state: Any, *, is_heard: bool = True) -> Missed:
    """Wait out any run that a person has written past, and withdraw what it left waiting.

    It costs one reading of the ledger in a run, and only if the conversation shows a need.
    """
    task, messages = task_now(io), guard.messages_of(state)
    if task is None or task.saver is None:
        return Missed()
    unanswered, cuts_in = unanswered_calls(messages)[:_MOST_CALLS], _cuts_in(guard, task, messages)
    calls = [*unanswered, *calls_in_doubt(messages)[:_MOST_CALLS]]
    if not (calls or cuts_in):
        return Missed()
    name = ("missed", task.agent)
    if name not in task.run.shared:
        turn = await GuardedTurn.open(guard, task, state, calls, {})
        may_redact = task.internals.hooks_before_the_model - _REDACT_NOTHING
        is_told = is_heard and task.facts.has_input and not may_redact
        with turn.keyed():
            tells = turn.calls[len(unanswered) :] if is_told else ()
            await turn.handle(task, CatchUp(tells=tells, cuts_in=cuts_in and task.facts.has_input))
        if turn.later_checkpoint and task.facts.has_input:
            return Missed(later_state=turn.later_checkpoint.checkpoint["channel_values"])
        missed = _missed(guard, turn, calls, len(unanswered))
        task.run.shared[name] = _terse(missed) if may_redact else missed
    return task.run.shared[name]  # type: ignore[no-any-return]


def catch_up_from_sync_code(guard: Guard, state: Any) -> Missed:
    """On an event loop, which must not block, it goes on beside the model's call."""
    loop = running_loop()
    if loop is None:
        return run_sync(catch_up(guard, SYNC, state))
    calls = unanswered_calls(guard.messages_of(state))[:_MOST_CALLS]
    task = loop.create_task(_catch_up_quietly(guard, state))
    _under_way.add(task)
    task.add_done_callback(_under_way.discard)
    return Missed(
        {(asker, c["id"] or ""): error_message(c, wording.UNHEARD) for asker, _, c in calls}
    )


def with_the_later_run(state: Mapping[str, Any], later: Mapping[str, Any]) -> list[AnyMessage]:
    """The messages of the run that this one has waited for, and then this one's own new ones.

    Raises `ThreadBusyError` if that run has changed anything else, which this one would undo.
    """
    others = (state.keys() | later.keys()) - {"messages", KEY, "jump_to", "structured_response"}
    is_changed = any(state.get(key) != later.get(key) for key in others if key in state)
    if is_changed or not isinstance(later.get("messages"), list):
        raise ThreadBusyError(OVERTAKEN)
    theirs = {message.id for message in later["messages"]}
    own = [each for each in state["messages"] if each.id not in theirs]
    if not own:  # that run has answered them too
        raise ThreadBusyError(OVERTAKEN)
    return [*later["messages"], *own]


def _cuts_in(guard: Guard, task: GraphTask, messages: Sequence[AnyMessage]) -> bool:
    """Whether a person has written in the middle of a run, which may still be going on."""
    latest = find_latest_turn(messages)
    if latest and latest.person_wrote_after and latest.message.tool_calls:
        return True
    given = users_texts(task.internals.input, guard.messages_key)
    return ends_in_two_prompts(messages) and len([*given]) == 1


def _missed(
    guard: Guard, turn: GuardedTurn, calls: Sequence[tuple[str, int, Any]], unanswered: int
) -> Missed:
    """What the ledger knows of these calls. The first have no answer, and the rest one in doubt."""
    records, answers = turn.records, {}
    for at, (call, (asker, _, proposed)) in enumerate(zip(turn.calls, calls, strict=True)):
        record = records.get(call.key)
        if at >= unanswered and not (record and record.status == "done"):
            continue
        if record and record.status in STARTED:
            answer = results.answer_from(record, proposed, guard.messages_key)
            if record.edit:
                put_before(answer, wording.edit_text(record.tool, record.args))
            answers[asker, call.id] = answer
        elif record and record.status == "failed":
            told = f"Error: {record.error}" if record.error else wording.UNHEARD
            answers[asker, call.id] = error_message(proposed, told)
        elif record and record.is_in_review:
            told = wording.in_review_text(review_id(record))
            answers[asker, call.id] = error_message(proposed, told)
        elif has_moves_inside(turn.driver.state.notes, call.key):
            answers[asker, call.id] = error_message(proposed, wording.UNHEARD)
    return Missed(answers)


def _terse(missed: Missed) -> Missed:
    """Without the tools' own words, which middleware that redacts results has had no look at."""

    def gist(answer: ToolMessage) -> ToolMessage:
        is_ours = answer.text in (wording.UNKNOWN, wording.UNHEARD) or answer.text.startswith(
            "Not run:"
        )
        text = wording.FAILED if answer.status == "error" else wording.RAN
        return answer if is_ours else answer.model_copy(update={"content": text, "artifact": None})

    return missed._replace(answers={call: gist(each) for call, each in missed.answers.items()})


async def _catch_up_quietly(guard: Guard, state: Any) -> None:
    try:
        await catch_up(guard, ASYNC, state, is_heard=False)
    except Exception:  # the next turn does the same
        logger.warning("An ask could not be withdrawn", exc_info=True)
