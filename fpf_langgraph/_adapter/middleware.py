"""`GuardMiddleware`: the guard for LangChain's `create_agent`.

It adds no node to the agent. A hook can be jumped past, so it enforces where tools are run.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any, NotRequired, Unpack

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from fpf_langgraph._adapter.channel import KEY, GuardChannel, Json
from fpf_langgraph._adapter.guard import Guard, GuardBase, GuardOptions, MapSource
from fpf_langgraph._adapter.langgraph import agent_loop_entry, send_index
from fpf_langgraph._adapter.results import Output
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.wording import STOPPED
from fpf_langgraph._turn.calls import Call
from fpf_langgraph._turn.running import Handler
from fpf_langgraph._turn.scene import Scene
from fpf_langgraph._turn.turn import Turn

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest
    from langchain.agents.middleware.types import PrivateStateAttr
except ModuleNotFoundError as error:
    raise ImportError("GuardMiddleware needs LangChain: install the `langchain` extra") from error


class _AgentState(AgentState[Any]):
    fpf: NotRequired[Annotated[Json, GuardChannel, PrivateStateAttr]]


class GuardMiddleware(GuardBase, AgentMiddleware[Any, Any, Any]):
    """Shows the model its slice, and judges each tool call as it is about to run."""

    state_schema = _AgentState

    def __init__(self, semantic_map: MapSource, **options: Unpack[GuardOptions]) -> None:
        self._guard = Guard(semantic_map, options, "messages")
        self.tools = self._guard.move_tools

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return self._stop(request) or handler(self._guided(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        return self._stop(request) or await handler(self._guided(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return run_sync(self._play(SYNC, request, awaitable(handler)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return await self._play(ASYNC, request, handler)

    def _stop(self, request: ModelRequest[Any]) -> AIMessage | None:
        return AIMessage(STOPPED) if self._guard.is_stuck(request.state) else None

    def _guided(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        guard = self._guard
        if not guard.enforcing:
            return request
        # Outer middleware may have narrowed this list, so a lacking tool cannot be told yet.
        guard.coverage.check(request.tools, complete=False)
        return request.override(
            messages=guard.prompt(request.state, request.messages),
            tools=guard.offered(request.state, request.tools),
        )

    async def _play(self, io: IO, request: ToolCallRequest, handler: Handler) -> Output:
        guard, state, runtime = self._guard, request.state, request.runtime
        tools = {tool.name: tool for tool in (*runtime.tools, request.tool) if tool}
        guard.coverage.check([*tools.values()])
        scene = Scene(guard, io, runtime.config, guard.stored_in(state), tools, in_agent=True)
        turn = Turn(scene, guard.messages_of(state))
        call = _own_call(scene, turn, request)
        output, update = await turn.play(lambda: turn.answer(call, request, handler))
        # The agent stops after a turn of `return_direct` tools, even if they were refused.
        stops = all(other.tool and other.tool.return_direct for other in turn.calls)
        go_on = stops and call.status in ("refused", "rejected")
        return _with_update(
            output,
            Command(update={KEY: update}, goto=agent_loop_entry(runtime.config) if go_on else ()),
        )


def _own_call(scene: Scene, turn: Turn, request: ToolCallRequest) -> Call:
    """The agent starts one task for each call. Each plans the whole turn, and runs its own part."""
    calls, asked = turn.calls, request.tool_call
    for call in calls:
        call.mine = False
    same_id = [call for call in calls if call.proposed["id"] == asked["id"]]
    if not same_id:  # middleware made it up, or changed its id
        calls.append(own := scene.call(turn.latest, len(turn.latest.message.tool_calls), asked))
    else:
        index = send_index(scene.config) if len(same_id) > 1 else 0
        own = next((call for call in calls[index : index + 1] if call in same_id), same_id[-1])
    own.altered = (asked["name"], asked["args"]) != (own.proposed["name"], own.proposed["args"])
    own.mine, own.proposed, own.tool = True, asked, request.tool
    return own


def _with_update(output: Output, guards: Command[Any]) -> Output:
    """Other middleware expects one message or one command, so give a list only if it must be."""
    assert isinstance(guards.update, dict)
    if isinstance(output, ToolMessage):
        return replace(guards, update={"messages": [output]} | guards.update)
    if isinstance(output, Command) and not output.graph and isinstance(output.update, dict):
        return replace(output, update=output.update | guards.update)
    return [*output, guards] if isinstance(output, list) else [output, guards]
