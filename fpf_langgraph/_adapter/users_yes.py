"""Tells whether the user has said yes to the guard's question, and to nothing else."""

import inspect
from collections.abc import Sequence
from itertools import islice
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from fpf_langgraph._adapter.channel import Pointer
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import Question, is_from_a_person, note_in
from fpf_langgraph._adapter.task import GraphTask, users_texts
from fpf_langgraph._runtime.reporting import logger


async def question_confirmed(
    guard: Guard, task: GraphTask, state: Any, messages: Sequence[AnyMessage], *, is_final: bool
) -> Question | None:
    """The guard's question, if these messages end with it and a plain yes.

    Any node can add a message in the user's role, so the yes must also be what the host has given
    the graph since. A run that has resumed looks that up only where its answer `is_final`.
    """
    last_two = list(islice(filter(_is_spoken, reversed(messages)), 2))
    question = _question_in(last_two[1], guard.pointer_in(state)) if len(last_two) > 1 else None
    if not (question and task.has_the_user and question["run"] != task.run.id):
        return None
    text = next(users_texts({"": last_two[0]}, ""), None) if _is_only_text(last_two[0]) else None
    if text is None:
        return None
    if task.facts.has_input or is_final:
        given = await task.users_last_words(guard.messages_key, question["checkpoint"])
        if text not in given:
            return None
    return question if await _is_yes(guard, task, text) else None


def _is_spoken(message: AnyMessage) -> bool:
    """Hosts and middleware put their own notes to the model between a question and its answer."""
    return isinstance(message, AIMessage | ToolMessage) or is_from_a_person(message)


def _question_in(message: AnyMessage, pointer: Pointer) -> Question | None:
    """A client that sends the history back drops its notes, and may join it to earlier words."""
    kept: Question | None = pointer.get("question")
    is_kept = (
        kept
        and isinstance(message, AIMessage)
        and not message.tool_calls
        and (message.id == kept["id"] or message.text.rstrip().endswith(kept["text"]))
    )
    return kept if is_kept else note_in(message).get("asks")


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
