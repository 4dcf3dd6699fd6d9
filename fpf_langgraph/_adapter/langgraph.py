"""Every private name of LangGraph that the guard relies on, each with its reason.

The guard reads these and never changes what they hold. A test keeps each in place, and if one has
gone, no call runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import _get_all_injected_args

# Nothing public says whether a pause can be resumed, or lets a paused task save anything.
_CHECKPOINTER = "__pregel_checkpointer"
# A resumed run may be an approver's, who must not become the actor.
_RESUMING = "__pregel_resuming"
# `interrupt()` pairs answers with questions by their order, so a yes could reach a later question.
# The guard pairs them by id, from here.
_RESUME_MAP = "__pregel_resume_map"
# It holds an answer that was given with no id. It also numbers the questions and subgraphs of a
# node's tools, which must keep their numbers when a finished call is not run again.
_SCRATCHPAD = "__pregel_scratchpad"
# Tools write to the state through this. A call that is not run again must still make its writes.
_SEND = "__pregel_send"
# With "exit", an answer is never saved, so there is no use in waiting to erase it.
_DURABILITY = "__pregel_durability"

_GONE = (
    "the guard runs only as part of a LangGraph graph, and this run lacks {key}. If it is in one,"
    " this version of langgraph is not supported: install an earlier one, or upgrade fpf-langgraph"
)

Write = tuple[str, Any]


class Internals:
    """Those of one task."""

    def __init__(self, config: RunnableConfig) -> None:
        given = config.get("configurable", {})
        for key in (_CHECKPOINTER, _SCRATCHPAD, _SEND):
            if key not in given:
                raise RuntimeError(_GONE.format(key=key))
        self._scratchpad = given[_SCRATCHPAD]
        self.checkpointer: Any = given[_CHECKPOINTER]
        self.is_resumed = bool(given.get(_RESUMING))
        self.saves_answers: bool = given.get(_DURABILITY) != "exit"
        self.answers_by_id: dict[str, Any] | None = given.get(_RESUME_MAP)
        self.send: Callable[[Sequence[Write]], None] = given[_SEND]

    @property
    def answers_in_order(self) -> list[Any]:
        """What `interrupt()` has been given in this task."""
        return self._scratchpad.resume  # type: ignore[no-any-return]

    def take_answer_with_no_id(self) -> Any:
        return self._scratchpad.get_null_resume(True)

    def for_a_tool(
        self,
        *,
        send: Callable[[Sequence[Write]], None],
        answers: list[Any] | None = None,
        next_answer: Callable[[], int] | None = None,
        next_subgraph: Callable[[], int] | None = None,
        hears_answers: bool = True,
    ) -> dict[str, Any]:
        """What to add to the `configurable` of one tool, so that it has these of its own."""
        own = {
            "resume": answers,
            "interrupt_counter": next_answer,
            "subgraph_counter": next_subgraph,
            "get_null_resume": None if hears_answers else lambda consume=False: None,
        }
        given = {name: value for name, value in own.items() if value is not None}
        return {_SEND: send} | ({_SCRATCHPAD: replace(self._scratchpad, **given)} if given else {})


def injected_arguments(tool: BaseTool) -> set[str]:
    """The arguments that `ToolNode` supplies itself. They must not be judged as the model's."""
    injected = _get_all_injected_args(tool)
    return {*injected.all_injected_keys, *filter(None, [injected.store, injected.runtime])}
