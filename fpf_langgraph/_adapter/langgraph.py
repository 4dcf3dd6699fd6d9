"""Every private name of LangGraph that the guard relies on. A test holds each in place."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from itertools import count
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import _get_all_injected_args
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from fpf_langgraph._runtime.io import ASYNC, IO

_CALL = "__pregel_call"
_CHECKPOINTER = "__pregel_checkpointer"
_READ = "__pregel_read"
_READ_STATE = "__pregel_read_state"
_RESUME_MAP = "__pregel_resume_map"
_SCRATCHPAD = "__pregel_scratchpad"
_SEND = "__pregel_send"
_RESUME, _INTERRUPT, _ERROR = "__resume__", "__interrupt__", "__error__"

_NOTES = "fpf_notes"


def checkpointer_of(config: RunnableConfig) -> Any:
    return config["configurable"].get(_CHECKPOINTER)


def is_resuming(config: RunnableConfig) -> bool:
    """Whether this run carries on an earlier one, and did not begin with new input."""
    loops = _loops(config["configurable"])
    return any(loop.input is None or isinstance(loop.input, Command) for loop in loops)


def read_channel(config: RunnableConfig, key: str) -> Any:
    """A key of the graph's state that the task was not given, or None if there is no such key."""
    read = config["configurable"].get(_READ)
    return read(key, False) if read and key in read.args[1] else None


def users_state(config: RunnableConfig, *, with_own_writes: bool = False) -> Any:
    """The state as a node with no input type of its own would get it."""
    builder = _graph(config).builder
    schema = builder.state_schema
    values = config["configurable"][_READ](list(builder.schemas[schema]), with_own_writes)
    return schema(**values) if is_dataclass(schema) or BaseModel in schema.__mro__ else values


def showing_tools(state: Any, config: RunnableConfig) -> RunnableConfig:
    """A config with which `ToolNode`, given a list of calls, injects this state."""
    return {**config, "configurable": config["configurable"] | {_READ_STATE: lambda: state}}


def agent_loop_entry(config: RunnableConfig) -> str:
    """The node at which `create_agent` begins a turn."""
    return next((node for node in _graph(config).nodes if node.endswith(".before_model")), "model")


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

    def __init__(self, config: RunnableConfig, subject: str) -> None:
        """`subject` tells this task's notes from those of others, and is the same on every run."""
        self._config, self._conf, self._subject = config, config["configurable"], subject
        self._scratchpad = self._conf[_SCRATCHPAD]
        self._values: list[Any] = self._scratchpad.resume
        self._entry = _entry_among(self._values)
        if self._entry:
            self._continue_at(self._entry["end"])
            self._drop_repeated_answer()

    @property
    def notes(self) -> Any:
        return self._entry.get(_NOTES)

    async def recover(self, io: IO) -> None:
        """`update_state` starts a checkpoint with new tasks. Take over the paused one's notes."""
        loop, saver = next(_loops(self._conf)), checkpointer_of(self._config)
        source, parent = loop.checkpoint_metadata.get("source"), loop.prev_checkpoint_config
        while source == "update" and saver and parent and not self._entry:
            saved = await saver.aget_tuple(parent) if io is ASYNC else saver.get_tuple(parent)
            if saved is None or self._take_over(saved.pending_writes or ()):
                return
            source, parent = saved.metadata.get("source"), saved.parent_config

    def _take_over(self, writes: Any) -> bool:
        tasks: dict[str, dict[str, Any]] = {}
        for task_id, channel, value in writes:
            tasks.setdefault(task_id, {})[channel] = value
        for task in tasks.values():
            unfinished = _INTERRUPT in task and task.keys() <= {_RESUME, _INTERRUPT, _ERROR}
            entry = _entry_among(task.get(_RESUME, ())) if unfinished else {}
            if entry.get("subject") == self._subject:
                self.write(entry[_NOTES])
                answers = self._conf.get(_RESUME_MAP) or {}
                self._values += [answers[i.id] for i in task[_INTERRUPT] if i.id in answers]
                return True
        return False

    def write(self, notes: Any) -> None:
        if not self._entry:
            start = self._scratchpad.interrupt_counter()
            self._entry["subject"] = self._subject
            self._values.insert(start, self._entry)
            self._continue_at(start + 1)
            self._drop_repeated_answer()
        self._entry[_NOTES] = notes
        self._conf[_SEND]([(_RESUME, self._values)])

    def take_answer(self) -> Any:
        """The answer that this run was resumed with, or None. It is given out once."""
        end = self._entry["end"]
        try:
            answer = interrupt(None)
        except GraphInterrupt:
            self._continue_at(end)
            return None
        self._continue_at(end + 1)
        return answer

    def pass_used_answers(self) -> None:
        """A tool that will not run again has read its answers, so no other tool may get them."""
        if self._entry:
            self._continue_at(self._scratchpad.interrupt_counter())
            self._conf[_SEND]([(_RESUME, self._values)])

    def pause(self, payload: Any, *, new_id: bool) -> None:
        """Raise the interrupt. Under a new id, no answer to an earlier one can reach it."""
        # An interrupt's id is a hash of this list's length.
        if new_id or "paused_at" not in self._entry:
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
        inputs = [loop.input for loop in _loops(self._conf)]
        brings_one = any(isinstance(i, Command) and i.resume is not None for i in inputs)
        if self._conf.get(_RESUME_MAP) is not None or not brings_one:
            self._scratchpad.get_null_resume(True)


def _entry_among(values: Any) -> dict[str, Any]:
    return next((value for value in values if isinstance(value, dict) and _NOTES in value), {})


def _loops(conf: dict[str, Any]) -> Iterator[Any]:
    """The run of this task's graph, and then of each graph around it."""
    while call := conf.get(_CALL):
        yield (loop := call.keywords["schedule_task"].__self__)
        conf = loop.config["configurable"]


def _graph(config: RunnableConfig) -> Any:
    return next(_loops(config["configurable"]))._migrate_checkpoint.__self__
