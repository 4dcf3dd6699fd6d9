"""Finds what the user wrote, for `origins`.

The messages in a state cannot tell: a subagent's task, a summary and whatever a node adds all look
like the user's. What the host passed to the outermost graph can, and the checkpointer has kept that
whatever has become of the messages since.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from langchain_core.messages import HumanMessage, convert_to_messages

from fpf_core._seam import Said, with_messages
from fpf_langgraph._adapter.callers import current_caller
from fpf_langgraph._adapter.channel import key_of
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.authorship import is_generated

MAX_INPUTS = 100  # that are read at once


async def said_since(task: GraphTask, state: Any, messages_key: str, since: str | None) -> Said:
    """What the user has written after this checkpoint of the outermost graph, or ever."""
    caller = current_caller()
    if caller and caller.said is not None:
        return caller.said
    on_a_thread_of_its_own = caller and not (task.agent and task.thread_id == caller.users_thread)
    if on_a_thread_of_its_own or _is_a_remote_subagent(task):
        return ()
    if task.can_pause and task.internals.saves_answers:
        inputs = await task.inputs_since(since, MAX_INPUTS)
    else:  # no input is saved, so the state must do, where it is the outermost graph's
        inputs = [] if task.agent else [state]
    return with_messages((), [text for each in inputs for text in _texts_in(each, messages_key)])


def _is_a_remote_subagent(task: GraphTask) -> bool:
    """deepagents starts one on a server, with its task as the input."""
    given, metadata = task.config["configurable"], task.config.get("metadata", {})
    return "deepagents_parent" in given or "parent_thread_id" in metadata


def _texts_in(state: Any, messages_key: str) -> Iterator[str]:
    """An input holds one message or a list, each in any form that LangChain takes."""
    given = key_of(state, messages_key)
    for each in given if isinstance(given, list) else [given]:
        with suppress(ValueError, TypeError, NotImplementedError):
            (message,) = convert_to_messages([each])
            generated = is_generated(message.name, message.additional_kwargs)
            if isinstance(message, HumanMessage) and not generated:
                yield _text_of(message.content)


def _text_of(content: str | list[Any]) -> str:
    """Blocks are kept apart, or the end of one and the start of the next would make a word."""
    blocks = [content] if isinstance(content, str) else content
    texts = (b if isinstance(b, str) else b.get("type") == "text" and b.get("text") for b in blocks)
    return "\n".join(text for text in texts if isinstance(text, str))
