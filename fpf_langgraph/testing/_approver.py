"""A person who answers as they are told to."""

from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal

from langchain_core.messages import convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.types import Command

from fpf_langgraph._pending import Pending, pending
from fpf_langgraph._runtime.io import awaitable, run_sync
from fpf_langgraph.testing._transcript import last_messages

Answer = Literal["approve", "reject"] | Callable[[Pending], Command[Any]]

_WORDS: dict[str, Callable[[Pending], Command[Any]]] = {
    "approve": Pending.approve,
    "reject": Pending.reject,
}
_person: ContextVar[Any] = ContextVar("person", default=None)


class ScriptedApprover:
    """Runs a graph to its end, and gives each pause the next answer. `asked` keeps the pauses.

    An answer is "approve", "reject", or a function such as `lambda ask: ask.edit({...})`. To say
    who gives it, pair it with a person, and give the guard `approver=ScriptedApprover.person`:

    ```python
    ScriptedApprover(("approve", "ann"), ("approve", {"id": "bob", "roles": ["finance"]}))
    ```
    """

    def __init__(self, *answers: Answer | tuple[Answer, Any]) -> None:
        pairs = [answer if isinstance(answer, tuple) else (answer, None) for answer in answers]
        wrong = [answer for answer, _ in pairs if not (callable(answer) or answer in [*_WORDS])]
        if wrong:
            raise ValueError(f"an answer is 'approve', 'reject' or a function, not {wrong[0]!r}")
        self._answers = [(_WORDS[a] if isinstance(a, str) else a, by) for a, by in pairs]
        self.asked: list[Pending] = []

    @staticmethod
    def person(runtime: Any) -> Any:
        """For the guard's `approver=`: whoever is paired with the answer that is being given."""
        return _person.get()

    def run(
        self, graph: Runnable[Any, Any], input: Any, config: RunnableConfig, **kwargs: Any
    ) -> Any:
        """Like `graph.invoke`. Fails if there are more pauses than answers, or fewer."""
        __tracebackhide__ = True
        return run_sync(self._run(awaitable(partial(graph.invoke, config=config, **kwargs)), input))

    async def arun(
        self, graph: Runnable[Any, Any], input: Any, config: RunnableConfig, **kwargs: Any
    ) -> Any:
        """Like `graph.ainvoke`."""
        __tracebackhide__ = True
        return await self._run(partial(graph.ainvoke, config=config, **kwargs), input)

    async def _run(self, invoke: Callable[[Any], Awaitable[Any]], input: Any) -> Any:
        __tracebackhide__ = True
        result = await invoke(input)
        while waiting := pending(result):
            command, person = self._answer(waiting[0])
            token = _person.set(person)
            try:
                result = await invoke(command)
            finally:
                _person.reset(token)
        if self._answers:
            raise AssertionError(
                f"the run ended with {len(self._answers)} answer(s) never asked for"
                + _ending(result)
            )
        return result

    def _answer(self, ask: Pending) -> tuple[Command[Any], Any]:
        __tracebackhide__ = True
        self.asked.append(ask)
        if not self._answers:
            again = f"\nIt is being asked again. {ask.problem}" if ask.problem else ""
            raise AssertionError(f"no answer is left for this pause:\n{ask.description}{again}")
        answer, person = self._answers.pop(0)
        command = answer(ask)
        if not isinstance(command, Command):
            raise TypeError(
                "an answer must return a Command, such as ask.approve() or ask.answer(value),"
                f" not {command!r}"
            )
        return command, person


def _ending(result: Any) -> str:
    """Why nobody was asked: most often a refusal, which is in the last messages."""
    state = result if isinstance(result, Mapping) else {}
    interrupts = state.get("__interrupt__")
    if interrupts:
        return f", at an interrupt that is not the guard's: {interrupts[0].value!r}"
    messages = state.get("messages")
    if messages:
        return f", after:\n{last_messages(convert_to_messages(messages))}"
    return ""
