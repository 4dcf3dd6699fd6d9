"""Tells whether the user has said yes to the guard's question, and to nothing else."""

import inspect
from collections.abc import Sequence

from langchain_core.messages import AnyMessage, HumanMessage

from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import Asked, note_in
from fpf_langgraph._adapter.task import GraphTask, users_texts
from fpf_langgraph._runtime.reporting import logger


async def confirmed_calls(
    guard: Guard, task: GraphTask, messages: Sequence[AnyMessage], *, is_final: bool
) -> list[Asked]:
    """The calls that the last two messages confirm: the guard's question, and a plain yes.

    Any node can add a message in the user's role, so the yes must also be what the host gave the
    run. One that has resumed must look that up, and does so only where its answer `is_final`.
    """
    asked = note_in(messages[-2]).get("asks") if len(messages) > 1 else None
    if not (asked and task.has_the_user and _is_only_text(messages[-1])):
        return []
    written = list(users_texts({"": messages[-1:]}, ""))
    if task.facts.has_input or is_final:
        given = await task.users_last_words(guard.messages_key)
        written = written if written == [given] else []
    return asked if written and await _is_yes(guard, task, written[0]) else []


def _is_only_text(message: AnyMessage) -> bool:
    """A picture beside a yes may qualify it."""
    return isinstance(message, HumanMessage) and all(
        block["type"] == "text" for block in message.content_blocks
    )


async def _is_yes(guard: Guard, task: GraphTask, text: str) -> bool:
    """The host's test may be slow, or a model, so a run asks it once."""
    known, test = task.run.shared, guard.policy.is_yes
    if ("is yes", text) not in known:
        try:
            is_async = inspect.iscoroutinefunction(test)
            answer = test(text) if is_async else await task.io.call(test, text)
            answer = await task.io.result_of(answer) if inspect.isawaitable(answer) else answer
        except Exception:
            logger.exception("is_yes failed, so the user's message is not taken for a yes")
            answer = False
        known["is yes", text] = bool(answer)
    return bool(known["is yes", text])
