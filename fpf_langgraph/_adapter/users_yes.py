"""Tells whether the user has said yes to the guard's question, and to nothing else."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from fpf_langgraph._adapter.channel import Pointer, key_of
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import Question, is_from_a_person, note_in
from fpf_langgraph._adapter.task import GraphTask, users_texts
from fpf_langgraph._adapter.thread import visible_pointer
from fpf_langgraph._runtime.io import call_the_host
from fpf_langgraph._runtime.reporting import logger


async def question_confirmed(
    guard: Guard, task: GraphTask, state: Any, messages: Sequence[AnyMessage], *, is_final: bool
) -> Question | None:
    """The guard's question, if these messages end with it and a plain yes.

    Any node can add a message in the user's role, so the yes must also be what the host has given
    the graph since. A run that has resumed looks that up only where its answer `is_final`.
    """
    messages = as_the_user_saw_them(guard, task, messages)
    spoken = dropwhile(_is_on_the_way_here, filter(_is_spoken, reversed(messages)))
    answer = next(spoken, None)
    if not (answer and _is_only_text(answer) and task.has_the_user):
        return None
    before = list(takewhile(lambda message: not is_from_a_person(message), spoken))
    question = _question_that_ends(before, visible_pointer(state))
    text = next(users_texts({"": answer}, ""), None)
    if question is None or text is None or question["run"] == task.run.id:
        return None
    if task.facts.has_input or is_final:
        given = await task.users_last_words(guard.messages_key, question["checkpoint"])
        if text not in given:
            return None
    return question if await _is_yes(guard, task, text) else None


def as_the_user_saw_them(
    guard: Guard, task: GraphTask, messages: Sequence[AnyMessage]
) -> Sequence[AnyMessage]:
    """An agent's messages, in the order of the outermost graph that has passed them on.

    A subgraph that keeps its state is given back whatever it has trimmed or summarised, and
    LangGraph puts that after what it kept. Its own order would hide a question, or revive one.
    """
    seen = messages
    for value in task.internals.inner_inputs:
        given = _messages_in(value, guard.messages_key)
        if not any(isinstance(each, AIMessage) for each in given):
            seen = messages  # it was passed only what is new, so nothing comes back
            continue
        own, passed_on = {each.id: each for each in messages}, {each.id for each in given}
        last = max((at for at, each in enumerate(messages) if each.id in passed_on), default=-1)
        seen = messages[last + 1 :]
        if given[-1].id in own:  # or else what came next may be gone too, and with it a spent yes
            return [*(own.get(each.id, each) for each in given), *seen]
    return seen


def _messages_in(given: Any, key: str) -> list[Any]:
    """Those that may have been given before. Any other is new, and so comes last as it should."""
    held = key_of(given, key)
    return [each for each in held if getattr(each, "id", None)] if isinstance(held, list) else []


def _is_spoken(message: AnyMessage) -> bool:
    """Hosts and middleware put their own notes to the model between a question and its answer."""
    return isinstance(message, AIMessage | ToolMessage) or is_from_a_person(message)


def _is_on_the_way_here(message: AnyMessage) -> bool:
    """A supervisor may read the yes first, and hand it on. The guard's own call has spent it."""
    is_a_call = isinstance(message, AIMessage) and bool(message.tool_calls)
    is_a_models = is_a_call and "is_the_guards" not in note_in(message)
    return is_a_models or isinstance(message, ToolMessage)


def _question_that_ends(latest_first: Sequence[AnyMessage], pointer: Pointer) -> Question | None:
    """The question, if it was the last thing said: by the guard, or word for word by another.

    A client that sends the history back drops its notes, so the agent's state has it too.
    """
    noted = (note["asks"] for note in map(note_in, latest_first) if "asks" in note)
    question: Question | None = next(noted, pointer.get("question"))
    last = latest_first[0] if latest_first else None
    if not (question and isinstance(last, AIMessage) and not last.tool_calls):
        return None
    is_last = last.id == question["id"] or last.text.rstrip().endswith(question["text"])
    return question if is_last else None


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
            answer = await call_the_host(task.io, test, text)
        except Exception:
            logger.exception("is_yes failed, so the user's message is not taken for a yes")
            answer = False
        known["is yes", text] = bool(answer)
    return bool(known["is yes", text])
