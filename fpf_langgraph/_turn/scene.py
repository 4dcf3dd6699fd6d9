"""What one task has to hand: the guard, the thread, and LangGraph's run around them."""

from collections.abc import Container, Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.runtime import get_runtime

from fpf_core._judge.case import Situation
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.history import ModelTurn
from fpf_langgraph._adapter.langgraph import checkpointer_of
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._thread import Thread
from fpf_langgraph._turn.calls import Call


class Scene:
    """`in_agent` is for `create_agent`, where other middleware may supply further tools."""

    def __init__(
        self,
        guard: Guard,
        io: IO,
        config: RunnableConfig,
        stored: Json,
        tools: Mapping[str, BaseTool],
        *,
        in_agent: bool,
    ) -> None:
        self.guard, self.io, self.config, self.tools = guard, io, config, tools
        self.in_agent = in_agent
        self.runtime = get_runtime()
        self.task_id = info.task_id if (info := self.runtime.execution_info) else None
        self.checkpointer = checkpointer_of(config)
        self.thread = Thread(guard.engine, stored)
        self.is_first_turn = not stored
        self.host_fault: str | None = None
        thread_id = config["configurable"].get("thread_id")
        self.thread_id = None if thread_id is None else str(thread_id)
        # With no checkpointer nothing can be replayed, so no two runs are the same.
        self._thread_key = (self.checkpointer and self.thread_id) or uuid4().hex

    def calls_of(self, turn: ModelTurn, skip_ids: Container[str | None]) -> list[Call]:
        proposed: list[Any] = [*turn.message.tool_calls]
        if self.guard.enforcing and not self.in_agent:  # an agent answers these itself
            proposed += turn.message.invalid_tool_calls
        return [
            self.call(turn, position, call)
            for position, call in enumerate(proposed)
            if call["id"] not in skip_ids
        ]

    def call(self, turn: ModelTurn, position: int, proposed: Any) -> Call:
        return Call(
            (self._thread_key, turn.id),
            position,
            proposed | {"name": proposed["name"] or "", "type": "tool_call"},
            self.tools.get(proposed["name"]),
        )

    def at(self, time: float | None = None) -> Situation:
        """The thread as it stands, now or at the time given."""
        now = self.guard.now() if time is None else datetime.fromtimestamp(time, UTC)
        return Situation(self.guard.program, self.thread.state._memory, lambda: now)
