"""Every private name of LangGraph that the guard relies on. A test holds each in place."""

from itertools import count
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import _get_all_injected_args
from langgraph.types import Command, interrupt

_CALL = "__pregel_call"
_CHECKPOINTER = "__pregel_checkpointer"
_READ = "__pregel_read"
_RESUME = "__resume__"
_RESUME_MAP = "__pregel_resume_map"
_SCRATCHPAD = "__pregel_scratchpad"
_SEND = "__pregel_send"

_NOTES = "fpf_notes"


def checkpointer_of(config: RunnableConfig) -> Any:
    return config["configurable"].get(_CHECKPOINTER)


def whole_state(config: RunnableConfig) -> dict[str, Any]:
    """Every key of the graph's state, with this task's writes, whatever its input type shows."""
    read = config["configurable"][_READ]
    _, channels, managed, _ = read.args
    keys = [key for key in (*channels, *managed) if not key.startswith(("__", "branch:", "join:"))]
    return dict(read(keys, True))


def injected_arguments(tool: BaseTool) -> set[str]:
    """The arguments that `ToolNode` supplies itself, whatever the model gave for them."""
    injected = _get_all_injected_args(tool)
    return {*injected.all_injected_keys, *filter(None, [injected.store, injected.runtime])}


def send_index(config: RunnableConfig) -> int:
    """Which of its step's `Send`s this task is."""
    return int(config["metadata"]["langgraph_path"][1])


class Notebook:
    """Notes that outlive a pause, and the answers to it.

    A paused task writes no state, but LangGraph does save its list of resume values. The notes are
    one entry of that list, so they are saved, and dropped on a replay, together with the answers
    that they describe. A `@task` could hold them, but it needs a second worker thread, so a turn
    with more calls than the pool has threads would deadlock.
    """

    def __init__(self, config: RunnableConfig) -> None:
        self._conf = config["configurable"]
        self._scratchpad = self._conf[_SCRATCHPAD]
        self._values: list[Any] = self._scratchpad.resume
        self._entry = next((v for v in self._values if isinstance(v, dict) and _NOTES in v), {})
        if self._entry:
            self._continue_at(self._entry["end"])

    @property
    def notes(self) -> Any:
        return self._entry.get(_NOTES)

    def write(self, notes: Any) -> None:
        if not self._entry:
            start = self._scratchpad.interrupt_counter()
            self._values.insert(start, self._entry)
            self._continue_at(start + 1)
        self._entry[_NOTES] = notes
        self._conf[_SEND]([(_RESUME, self._values)])

    def take_answer(self) -> Any:
        """The answer that this run was resumed with, or None. It is given out once."""
        end = self._entry["end"]
        self._drop_repeated_answer()
        try:
            answer = interrupt(None)
        except GraphInterrupt:
            self._continue_at(end)
            return None
        self._continue_at(end + 1)
        return answer

    def pause(self, payload: Any, *, new_id: bool) -> None:
        """Raise the interrupt. Under a new id, no answer to an earlier one can reach it."""
        # An interrupt's id is a hash of this list's length.
        if new_id:
            self._values.append(None)
            self._entry["paused_at"] = len(self._values)
        del self._values[self._entry["paused_at"] :]
        self._continue_at(len(self._values))
        self._conf[_SEND]([(_RESUME, self._values)])
        self._scratchpad.get_null_resume(True)
        interrupt(payload)

    def _continue_at(self, index: int) -> None:
        """Make the next `interrupt()`, which may be a tool's, read the value at this index."""
        self._entry["end"] = index
        object.__setattr__(self._scratchpad, "interrupt_counter", count(index).__next__)

    def _drop_repeated_answer(self) -> None:
        # LangGraph stores an answer given without an id, and hands it out again on every later
        # run from the same checkpoint. A yes must not pass to a question that came after it.
        if self._conf.get(_RESUME_MAP) is not None or not _is_resumed_by_command(self._conf):
            self._scratchpad.get_null_resume(True)


def _is_resumed_by_command(conf: dict[str, Any]) -> bool:
    """Whether the input of this run, or of a graph around it, is a `Command(resume=...)`."""
    while call := conf.get(_CALL):
        loop = call.keywords["schedule_task"].__self__
        if isinstance(loop.input, Command) and loop.input.resume is not None:
            return True
        conf = loop.config["configurable"]
    return False
