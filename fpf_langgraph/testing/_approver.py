"""A person who answers as they are told to."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.types import Command

from fpf_langgraph._approval.pending import Pending, pending
from fpf_langgraph._io import awaitable, run_sync

Answer = Literal["approve", "reject"] | Callable[[Pending], Command[Any]]

_WORDS = {"approve": Pending.approve, "reject": Pending.reject}


class ScriptedApprover:
    """Runs a graph to its end, and gives each pause the next answer. `asked` keeps the pauses.

    An answer is "approve", "reject", or a function such as `lambda ask: ask.edit({...})`.
    """

    def __init__(self, *answers: Answer) -> None:
        if wrong := [answer for answer in answers if not callable(answer) and answer not in _WORDS]:
            raise ValueError(f"an answer is 'approve', 'reject' or a function, not {wrong[0]!r}")
        self._answers = [_WORDS[a] if isinstance(a, str) else a for a in answers]
        self.asked: list[Pending] = []

    def run(
        self, graph: Runnable[Any, Any], input: Any, config: RunnableConfig, **kwargs: Any
    ) -> Any:
        """Like `graph.invoke`. Fails if there are more pauses than answers, or fewer."""
        return run_sync(self._run(awaitable(partial(graph.invoke, config=config, **kwargs)), input))

    async def arun(
        self, graph: Runnable[Any, Any], input: Any, config: RunnableConfig, **kwargs: Any
    ) -> Any:
        return await self._run(partial(graph.ainvoke, config=config, **kwargs), input)

    async def _run(self, invoke: Callable[[Any], Awaitable[Any]], input: Any) -> Any:
        result = await invoke(input)
        while waiting := pending(result):
            self.asked.append(ask := waiting[0])
            if not self._answers:
                raise AssertionError(f"no answer is left for this pause:\n{ask.description}")
            result = await invoke(self._answers.pop(0)(ask))
        if self._answers:
            raise AssertionError(
                f"the run ended with {len(self._answers)} answer(s) never asked for"
            )
        return result
