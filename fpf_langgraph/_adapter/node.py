"""`GuardNode`: a `ToolNode` that runs only what the map allows."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langgraph.graph import END
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.types import Command

from fpf_langgraph._adapter.channel import KEY, NodeInput
from fpf_langgraph._adapter.guard import Guard, GuardBase, GuardOptions, MapSource
from fpf_langgraph._adapter.history import error_message
from fpf_langgraph._adapter.langgraph import read_channel, showing_tools, users_state
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.wording import MOVE_TOOL
from fpf_langgraph._turn.calls import Call
from fpf_langgraph._turn.running import Handler, is_pause
from fpf_langgraph._turn.scene import Scene
from fpf_langgraph._turn.turn import Replan, Turn


@dataclass(slots=True)
class _Batch:
    turn: Turn
    errors: list[tuple[int, Exception]] = field(default_factory=list)


_batch: ContextVar[_Batch] = ContextVar("batch")


class GuardNode(GuardBase, Runnable[Any, Any]):
    """Judges the last model message's tool calls, asks a person where needed, and runs the rest.

    `name`, `tags`, `handle_tool_errors` and `messages_key` mean what they do for `ToolNode`.
    """

    def __init__(
        self,
        semantic_map: MapSource,
        tools: Sequence[BaseTool | Callable[..., Any]] = (),
        *,
        name: str = "tools",
        tags: list[str] | None = None,
        handle_tool_errors: Any = None,
        messages_key: str = "messages",
        **options: Unpack[GuardOptions],
    ) -> None:
        self.name = name
        self._guard = Guard(semantic_map, options, messages_key)
        errors = {} if handle_tool_errors is None else {"handle_tool_errors": handle_tool_errors}
        self._tool_node = ToolNode(
            tools,
            name=name,
            tags=tags,
            messages_key=messages_key,
            wrap_tool_call=lambda request, run: run_sync(_answer(request, awaitable(run))),
            awrap_tool_call=_answer,
            **errors,
        )
        self._guard.coverage.check([*self._tool_node.tools_by_name.values()])

    @property
    def tools(self) -> list[BaseTool]:
        """All that the model should be bound to, with the tool for moves that have none."""
        return [*self._tool_node.tools_by_name.values(), *self._guard.move_tools]

    def tools_for(self, state: Any) -> list[BaseTool]:
        """Like `tools` or, with `hide_tools`, only those that can be legal now."""
        return self._guard.offered(state, self.tools)

    def messages(self, state: Any) -> list[AnyMessage]:
        """The history to send to the model: every call answered, and the slice at the end."""
        return self._guard.prompt(state, self._guard.messages_of(state))

    def propose(self, move: str, args: Mapping[str, Any] | None = None) -> AIMessage:
        """Turn a choice of move, bridge or tool into a message for this node to judge."""
        declared, given = self._guard.program.moves.get(move), dict(args or {})
        if declared and declared.tools:
            tool = declared.tools[0]
        elif not declared and move in self._tool_node.tools_by_name:
            tool = move
        else:
            tool, given = MOVE_TOOL, {"move": move} | ({"args": given} if given else {})
        call = {"name": tool, "args": given, "id": f"call_{uuid4().hex[:24]}"}
        return AIMessage("", tool_calls=[call], id=str(uuid4()))

    def route(self, next_node: str) -> Callable[[Any], str]:
        """An edge out of this node that goes to `next_node`, or ends a run that is stuck."""

        def unless_stuck(state: NodeInput) -> str:
            return END if self._guard.is_stuck(state) else next_node

        unless_stuck.__annotations__["return"] = Literal[next_node, END]  # for graph drawings
        return unless_stuck

    def __call__(self, state: NodeInput, config: RunnableConfig | None = None) -> Any:
        # LangGraph takes a node's input type from here, and adds the `fpf` key to the graph.
        return self.invoke(state, config)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return run_sync(self._play(SYNC, awaitable(self._tool_node.invoke), input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await self._play(ASYNC, self._tool_node.ainvoke, input, config)

    async def _play(
        self,
        io: IO,
        run_tools: Callable[..., Awaitable[Any]],
        state: Any,
        config: RunnableConfig | None,
    ) -> Any:
        guard, config = self._guard, config or ensure_config()
        if (stored := read_channel(config, KEY)) is None or isinstance(state, list):
            raise TypeError(
                "GuardNode needs a graph with the guard's state: add it with add_node(name, guard)"
                " and reach it by an edge. If you wrap it, give the graph a GuardState"
            )
        scene = Scene(guard, io, config, stored, self._tool_node.tools_by_name, in_agent=False)
        turn = Turn(scene, guard.messages_of(state))
        if not turn.calls:
            return {guard.messages_key: []}
        tool_config = showing_tools(users_state(config), config)

        async def answer(calls: Sequence[Call]) -> Any:
            token = _batch.set(batch := _Batch(turn))
            try:
                outputs = await run_tools([call.proposed for call in calls], tool_config)
            finally:
                _batch.reset(token)
            if batch.errors:
                raise min(batch.errors, key=_precedence)[1]
            return outputs

        async def answer_all() -> Any:
            # Answers reach tools in the order of their `interrupt()` calls, so keep that order.
            for call in turn.calls:
                if call.entry and call.entry.status == "suspended" and not call.status:
                    await answer([call])
            return await answer(turn.calls)

        outputs, update = await turn.play(answer_all)
        if isinstance(outputs, dict):
            return outputs | {KEY: update}
        return [*outputs, Command(update={KEY: update})]


def _precedence(failure: tuple[int, Exception]) -> tuple[bool, bool, int]:
    """What a turn raises: an error, else a pause, else a new plan; of equals, the first."""
    position, error = failure
    return isinstance(error, Replan), is_pause(error), position


async def _answer(request: ToolCallRequest, handler: Handler) -> Any:
    batch = _batch.get()
    call = next(call for call in batch.turn.calls if call.proposed is request.tool_call)
    try:
        return await batch.turn.answer(call, request, handler)
    except Exception as error:
        # Raised once every sibling has finished and stored its result. From here, `ToolNode` would
        # also turn errors into messages that `handle_tool_errors` does not name.
        batch.errors.append((call.position, error))
        return error_message(call.proposed, "")
