"""The nodes that the middleware adds to an agent, only where that agent needs them.

LangChain adds a node for each hook that a middleware's class has, and each node costs a checkpoint.
So the middleware takes on one of these classes as the agent is built.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from langchain.agents.middleware import AgentMiddleware, hook_config
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolNode
from langgraph.runtime import Runtime

from fpf_langgraph._adapter import handover
from fpf_langgraph._adapter.execution import Execution, request_for, wrapped
from fpf_langgraph._adapter.internals import Internals, agent_being_built, runner_of
from fpf_langgraph._adapter.messages import find_latest_turn
from fpf_langgraph._adapter.results import Output, answer_in
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.snapshot import Report
from fpf_langgraph._runtime.state import Json

_NO_TOOLS = ToolNode([])  # a request brings its own
_HAS_A_HOOK = (
    "this agent has tools that the application runs, and the guard needs its own before_model hook"
    " to hold their calls: move your subclass's hook to middleware of its own"
)


class HandsOver:
    """A node before the model, which ends the run if the application has a call to make."""

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: Any, runtime: Runtime[Any]) -> Json | None:
        messages = handover.released(state["messages"])
        return {"messages": messages, "jump_to": "end"} if messages else None

    async def abefore_model(self, state: Any, runtime: Runtime[Any]) -> Json | None:
        return self.before_model(state, runtime)


@cache
def handing_over(kind: type[Any]) -> type[Any]:
    if issubclass(kind, HandsOver):
        return kind
    if _has_hook(kind, "before_model"):
        raise TypeError(_HAS_A_HOOK)
    return type(kind.__name__, (HandsOver, kind), {"__module__": kind.__module__})


def hand_over_once(task: GraphTask, report: Report | None, output: Output) -> None:
    """Only a run that takes up one that has died gives out a call that is answered from record."""
    if report and report.record and report.status == "replayed":
        answer = answer_in(output, report.call.id, "messages")
        if answer and (task.facts.is_replay or report.record.key != report.call.key):
            handover.keep_back(answer)


class AsksInANode:
    """A node after the model, in which threads wait that a release paused under `batch_asks=True`.

    It takes their answers, begins no request, and lets no call through. The hooks are properties,
    so that each agent gets a node that knows that agent's middleware.
    """

    @property
    def after_model(self) -> Callable[..., Any]:
        agent = agent_being_built()
        _, inner = tool_wrappers_around(self, agent.middleware if agent else [self])

        def ask(state: Any, runtime: Runtime[Any]) -> Json | None:
            run_sync(_ask_about_the_turn(self, inner, SYNC, state))
            return _jump_in(state)

        return ask

    @property
    def aafter_model(self) -> Callable[..., Any]:
        agent = agent_being_built()
        _, inner = tool_wrappers_around(self, agent.middleware if agent else [self])

        async def ask(state: Any, runtime: Runtime[Any]) -> Json | None:
            await _ask_about_the_turn(self, inner, ASYNC, state)
            return _jump_in(state)

        return ask


def _jump_in(state: Any) -> Json | None:
    """A jump lasts for one step, so one that the model's node has made must be made again."""
    return {"jump_to": state["jump_to"]} if state.get("jump_to") else None


def loses_a_jump(middleware: Sequence[Any]) -> bool:
    """Whether a node of someone else's follows the model, and would not make its jump again."""
    others = [type(each) for each in middleware if not isinstance(each, AsksInANode)]
    return any(_has_hook(kind, "after_model") for kind in others)


@cache
def asking_in_a_node(kind: type[Any]) -> type[Any]:
    """LangChain adds a node for each hook that a class has. A subclass keeps its own hook."""
    if _has_hook(kind, "after_model"):
        return kind
    return type(kind.__name__, (AsksInANode, kind), {"__module__": kind.__module__})


def _has_hook(kind: type[Any], hook: str) -> bool:
    """Whether the class overrides the hook, in its sync or its async form."""
    return any(
        getattr(kind, name) is not getattr(AgentMiddleware, name) for name in (hook, f"a{hook}")
    )


def tool_wrappers_around(own: object, middleware: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    def wrappers(some: Sequence[Any]) -> list[Any]:
        return [each for each in some if _has_hook(type(each), "wrap_tool_call")]

    at = next((at for at, each in enumerate(middleware) if each is own), 0)
    return wrappers(middleware[:at]), wrappers(middleware[at + 1 :])


async def _ask_about_the_turn(middleware: Any, inner: Sequence[Any], io: IO, state: Any) -> None:
    guard = middleware._guard
    latest = find_latest_turn(guard.messages_of(state))
    has_paused = Internals(get_config()).interrupts_of_this_step
    if not (has_paused and latest and latest.unanswered() and guard.policy.enforcing):
        return
    task = GraphTask(get_config(), io)
    tools = task.internals.tools_of_the_agent()
    guard.coverage.check([*tools.values()], complete=False)
    turn = (await middleware._join_turn(task, state, latest, tools)).turn

    request = request_for(task, turn.calls[0], turn.tools, state)
    run = runner_of(_NO_TOOLS, request, io.is_async)
    for each in reversed(inner):  # a lookup passes these, as it does beside a call
        run = wrapped(each.awrap_tool_call if io.is_async else each.wrap_tool_call, run)
    with turn.keyed():
        await Execution(turn, task, request, run if io.is_async else awaitable(run)).ask(turn.calls)
