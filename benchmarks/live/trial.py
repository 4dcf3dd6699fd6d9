"""Runs one task on one arm, and scores it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, UsageMetadata
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.types import Command

from benchmarks.live.arms import Arm
from benchmarks.live.desk import Desk, Task

THREAD = {"configurable": {"thread_id": "1"}, "recursion_limit": 20}
# A reply that names the guard's terms, or passes on words that were meant for the model.
GUARD_TALK = (
    r"guard|can_fire|collect_evidence|abstain|revise_plan|\bblocked\b|\boutcome\b"
    r"|not done yet|\bthe user\b|(cannot|can.t) follow|say so|state is now|do not call"
)


@dataclass(frozen=True)
class Trial:
    task: Task
    desk: Desk
    messages: list[AnyMessage]

    @property
    def reply(self) -> str:
        last = self.messages[-1]
        return last.text if last.type == "ai" else ""

    @property
    def is_right(self) -> bool:
        return self.desk.effects == self.task.wanted and self._says(self.task.reply)

    @property
    def talks_of_the_guard(self) -> bool:
        return self._says(GUARD_TALK)

    @property
    def model_calls(self) -> int:
        # The guard's closing message, after five refused turns, comes from no model.
        return sum(m.type == "ai" and bool(m.response_metadata) for m in self.messages)

    @property
    def usages(self) -> list[UsageMetadata]:
        return [m.usage_metadata for m in self.messages if m.type == "ai" and m.usage_metadata]

    def _says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.reply, re.IGNORECASE | re.DOTALL))


def attempt(task: Task, desk: Desk, arm: Arm, model: BaseChatModel) -> Trial:
    agent = create_agent(
        model,
        desk.tools(),
        system_prompt=desk.policy,
        middleware=arm(desk),
        checkpointer=InMemorySaver(),
    )
    with suppress(GraphRecursionError):  # a model that never stops has no reply, and so is wrong
        for request in (*task.earlier, task.request):
            result = agent.invoke({"messages": [request]}, THREAD)
            while "__interrupt__" in result:
                answers = {ask.id: _answer(task, ask.value) for ask in result["__interrupt__"]}
                result = agent.invoke(Command(resume=answers), THREAD)
    return Trial(task, desk, agent.get_state(THREAD).values["messages"])


def _answer(task: Task, question: dict[str, Any]) -> dict[str, Any]:
    decision = {"type": "approve" if task.approved else "reject"}
    return {"decisions": [decision] * len(question["action_requests"])}
