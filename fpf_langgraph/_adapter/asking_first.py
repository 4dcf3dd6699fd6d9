"""`batch_asks=True`: a node after the model, which asks about the whole turn in one interrupt.

The node runs none of the model's calls and lets none through. It only brings their records up to
"answered". Each call is still judged as its tool is about to run, and asks there if it must.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.runtime import Runtime

from fpf_langgraph._adapter.building import AgentParts, agent_being_built
from fpf_langgraph._adapter.execution import wrapped
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.history import turns_backwards
from fpf_langgraph._adapter.lookups import ToolFetcher, look_up, tool_call_of
from fpf_langgraph._adapter.opening import open_turn, playing, update_after
from fpf_langgraph._adapter.preparing import Preparer
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.turn import RecordedTurn
from fpf_langgraph._runtime.wording import MOVE_TOOL

_HAS_A_HOOK = (
    "batch_asks=True is an after_model hook, and {name} has one already: move yours to a middleware"
    " of its own"
)


class AsksFirst:
    """The hooks are properties, so that each agent gets a node that knows that agent's tools."""

    _guard: Guard
    _offered: dict[str, BaseTool]

    @property
    def after_model(self) -> Callable[..., Any]:
        return _Node(self, agent_being_built()).run

    @property
    def aafter_model(self) -> Callable[..., Any]:
        return _Node(self, agent_being_built()).arun


def ask_first(middleware: Any) -> None:
    """LangChain adds a node for each hook that a class has, so only a subclass has this one."""
    middleware.__class__ = _with_the_hooks(middleware.__class__)


@cache
def _with_the_hooks(middleware: type[Any]) -> type[Any]:
    for hook in ("after_model", "aafter_model"):
        if getattr(middleware, hook) is not getattr(AgentMiddleware, hook):
            raise TypeError(_HAS_A_HOOK.format(name=middleware.__name__))
    return type(middleware.__name__, (AsksFirst, middleware), {"__module__": middleware.__module__})


class _Node:
    def __init__(self, middleware: AsksFirst, agent: AgentParts | None) -> None:
        self._middleware = middleware
        self._tools = agent.tools if agent else {}
        self._inner = agent.tool_wrappers_after(middleware) if agent else []

    def run(self, state: Any, runtime: Runtime[Any]) -> Json | None:
        return run_sync(self._ask(SYNC, state))

    async def arun(self, state: Any, runtime: Runtime[Any]) -> Json | None:
        return await self._ask(ASYNC, state)

    async def _ask(self, io: IO, state: Any) -> Json | None:
        guard = self._middleware._guard
        latest = next(turns_backwards(guard.messages_of(state)), None)
        if latest is None or not guard.policy.enforcing:
            return None
        proposed = latest.unanswered()
        if not any(_may_pause(guard, call["name"]) for call in proposed.values()):
            return None
        guard.coverage.check([*self._tools.values()], complete=False)
        preparer = Preparer(guard, self._middleware._offered | self._tools, complete=False)
        task = GraphTask(get_config(), io, only_asks=True)
        calls = [preparer.call(at, call) for at, call in proposed.items()]
        turn = await open_turn(guard, task, state, latest, calls)
        if guard.policy.fetches:
            task.fetcher = ToolFetcher(preparer, partial(self._look_up, guard, turn, task))
        async with playing(turn, task, calls):
            await turn.clear(task, calls)
        turn.hand_on_lookups(task)
        return await update_after(turn, task, state, None)

    async def _look_up(
        self, guard: Guard, turn: RecordedTurn, task: GraphTask, calls: Sequence[Call]
    ) -> None:
        """A lookup passes the middleware after the guard, as it does beside a call."""
        by_id = {call.id: call for call in calls}

        async def answer(request: ToolCallRequest, run: Callable[..., Any]) -> Any:
            for each in reversed(self._inner):
                run = wrapped(each.awrap_tool_call if is_async else each.wrap_tool_call, run)
            call = by_id[str(request.tool_call["id"])]
            handler = run if is_async else awaitable(run)
            return await look_up(guard, turn, task, call, request, handler)

        is_async = task.io is ASYNC
        node = ToolNode(
            [call.prepared.tool for call in calls if call.prepared.tool],
            wrap_tool_call=lambda request, run: run_sync(answer(request, run)),
            awrap_tool_call=answer,
        )
        invoke = node.ainvoke if is_async else awaitable(node.invoke)
        await invoke([tool_call_of(call) for call in calls], task.config)


def _may_pause(guard: Guard, tool: str) -> bool:
    moves = guard.policy.program.moves_by_tool.get(tool, ())
    return tool == MOVE_TOOL or any(
        move.may_need_a_person or any(need.evidence.prompt for need in move.all_needs())
        for move in moves
    )
