"""`GuardNode`: a `ToolNode` that runs only what the map allows."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NoReturn, Unpack
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.runnables import RunnableConfig, ensure_config, run_in_executor
from langchain_core.tools import BaseTool
from langgraph.graph import END
from langgraph.prebuilt.tool_node import (
    AsyncToolCallWrapper,
    ToolCallRequest,
    ToolCallWrapper,
    ToolNode,
)
from langgraph.types import Command

from fpf_langgraph._adapter import sends
from fpf_langgraph._adapter.bookmarks import Bookmarks
from fpf_langgraph._adapter.channel import KEY, LARGE, key_of
from fpf_langgraph._adapter.execution import Execution, Handler, is_pause, wrapped
from fpf_langgraph._adapter.guard import Guard, GuardBase, GuardOptions, MapSource
from fpf_langgraph._adapter.handoffs import as_one_handoff
from fpf_langgraph._adapter.history import error_message
from fpf_langgraph._adapter.input_type import state_of_the_graph_being_built  # noqa: F401
from fpf_langgraph._adapter.lookups import ToolFetcher, look_up, tool_call_of
from fpf_langgraph._adapter.opening import latest_turn, open_turn, playing, update_after
from fpf_langgraph._adapter.preparing import Preparer
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.telling import annotate
from fpf_langgraph._adapter.tools import only_to_show
from fpf_langgraph._adapter.withdrawing import withdraw_overtaken
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.task import Pause
from fpf_langgraph._runtime.turn import RecordedTurn
from fpf_langgraph._runtime.wording import MOVE_TOOL

# An annotation, which LangGraph evaluates as it adds a node or an edge. See `input_type.py`.
_STATE = "state_of_the_graph_being_built()"

_NO_STATE = (
    "GuardNode needs a graph with the guard's state: add it with add_node(name, guard) and reach it"
    " by an edge, not by a Send for each call. If you wrap it, give the graph a GuardState"
)
_NO_LIST = "GuardNode is no list of tools. For create_agent, pass your tools and a GuardMiddleware"
_NO_COPY = (
    "a plain ToolNode made from a GuardNode would run its tools unguarded. For create_supervisor,"
    " give the GuardNode a create_handoff_tool for every agent, so that it is used as it is"
)


@dataclass(slots=True)
class _Batch:
    """The calls that `ToolNode` is running for the guard."""

    guard: Guard
    turn: RecordedTurn
    bookmarks: Bookmarks
    state: Any  # as the tools are to see it
    calls: dict[int, Call]  # by the identity of what `ToolNode` is given
    outputs: dict[str, Any] = field(default_factory=dict)  # by the call's key
    errors: list[tuple[int, Exception]] = field(default_factory=list)


_batch: ContextVar[_Batch] = ContextVar("batch")


class GuardNode(GuardBase, ToolNode):
    """A `ToolNode` that runs only what a map allows, and pauses where the map needs a person.

    ```python
    guard = GuardNode("map.yaml", tools)


    def model(state: GuardState):
        return {"messages": [llm.bind_tools(guard.tools).invoke(guard.messages(state))]}


    builder.add_node("tools", guard)  # was ToolNode(tools)
    builder.add_conditional_edges("tools", guard.route("model"))
    ```

    A refused call is answered with the way to mend it. A pause needs a checkpointer; list and
    answer it with `pending`. It takes the keywords of `ToolNode` and those of `GuardMiddleware`.
    `wrap_tool_call` sees only the calls that may run, and what it changes is judged again.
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
        wrap_tool_call: ToolCallWrapper | None = None,
        awrap_tool_call: AsyncToolCallWrapper | None = None,
        **options: Unpack[GuardOptions],
    ) -> None:
        # It is a `ToolNode` so that it is taken for one. Another, inside it, runs the tools.
        super().__init__((), name=name, tags=tags)
        self._has_only_a_sync_wrapper = bool(wrap_tool_call and not awrap_tool_call)
        self._guard = Guard(semantic_map, options, messages_key)
        errors = {} if handle_tool_errors is None else {"handle_tool_errors": handle_tool_errors}
        self._tool_node = ToolNode(
            tools,
            name=name,
            tags=tags,
            messages_key=messages_key,
            wrap_tool_call=lambda request, run: run_sync(
                _answer(request, awaitable(wrapped(wrap_tool_call, run)))
            ),
            awrap_tool_call=lambda request, run: _answer(request, wrapped(awrap_tool_call, run)),
            **errors,
        )
        self._guard.coverage.check([*self._tool_node.tools_by_name.values()])

    @property
    def tools(self) -> list[BaseTool]:
        """All that the model should be bound to, with the tool for moves that have none."""
        guard = self._guard
        return guard.described([*self._tool_node.tools_by_name.values(), *guard.move_tools])

    @property
    def tools_by_name(self) -> dict[str, BaseTool]:
        """`tools`, as `create_react_agent` asks for them. Taken out of the node, none runs."""
        return {tool.name: only_to_show(tool, _NO_COPY) for tool in self.tools}

    def __iter__(self) -> Iterator[NoReturn]:
        raise TypeError(_NO_LIST)

    def tools_for(self, state: Any) -> list[BaseTool]:
        """Like `tools` or, with `hide_tools`, only those that can be legal now."""
        return run_sync(self._guard.offered(SYNC, state, self.tools))

    def messages(self, state: Any) -> list[AnyMessage]:
        """The history to send to the model: every call answered, with advice and news."""
        withdraw_overtaken(self._guard, state)
        return run_sync(self._guard.prompt(SYNC, state, self._guard.messages_of(state)))

    def propose(self, move: str, args: Mapping[str, Any] | None = None) -> AIMessage:
        """Turn a choice of move, bridge or tool into a message for this node to judge."""
        declared, given = self._guard.policy.program.moves.get(move), dict(args or {})
        if declared and declared.tools:
            tool = declared.tools[0]
        elif not declared and move in self._tool_node.tools_by_name:
            tool = move
        else:
            tool, given = MOVE_TOOL, {"move": move} | ({"args": given} if given else {})
        call = {"name": tool, "args": given, "id": f"call_{uuid4().hex[:24]}"}
        return AIMessage("", tool_calls=[call], id=str(uuid4()))

    def condition(self, state: Any) -> str:
        """An edge out of the model's node, to this node or to the end.

        It is `tools_condition`, except that a call whose JSON is broken comes here for its answer.
        """
        reply = self._guard.messages_of(state)[-1]
        if not isinstance(reply, AIMessage):
            return END
        is_broken = reply.invalid_tool_calls and self._guard.policy.enforcing
        return str(self.name) if reply.tool_calls or is_broken else END

    def route(self, next_node: str) -> Callable[[Any], str]:
        """An edge out of this node that goes to `next_node`, or ends a run that is stuck."""

        def unless_stuck(state: Any) -> str:
            return END if self._guard.is_stuck(state) else next_node

        # The targets are for drawings of the graph.
        unless_stuck.__annotations__ = {"state": _STATE, "return": Literal[next_node, END]}
        return unless_stuck

    def __call__(self, state: Any, config: RunnableConfig | None = None) -> Any:
        return self.invoke(state, config)

    __call__.__annotations__["state"] = _STATE

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return run_sync(self._play(SYNC, awaitable(self._tool_node.invoke), input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if self._has_only_a_sync_wrapper:  # it blocks, and wants a handler that does
            return await run_in_executor(config, self.invoke, input, config)
        return await self._play(ASYNC, self._tool_node.ainvoke, input, config)

    async def _play(
        self,
        io: IO,
        run_tools: Callable[..., Awaitable[Any]],
        state: Any,
        config: RunnableConfig | None,
    ) -> Any:
        guard, config = self._guard, config or ensure_config()
        if sends.is_one_call(state):
            if not sends.is_first(state, latest_turn(guard.messages_of(state["state"])), config):
                return {}
            state = await sends.whole_state(io, config)
        if key_of(state, KEY) is None:
            raise TypeError(_NO_STATE)
        latest = latest_turn(guard.messages_of(state))
        proposed = latest.unanswered(malformed_too=guard.policy.enforcing)
        preparer = Preparer(guard, self._tool_node.tools_by_name, complete=True)
        calls = [preparer.call(at, call) for at, call in proposed.items()]
        if not calls:
            return {guard.messages_key: []}
        asked = {c: proposed[c.position] | {"name": c.name, "type": "tool_call"} for c in calls}
        task = GraphTask(config, io)
        turn = await open_turn(guard, task, state, latest, calls)

        async def answer(calls: Sequence[Call], batch: _Batch) -> Any:
            message = latest.message.model_copy(update={"tool_calls": [asked[c] for c in calls]})
            token = _batch.set(batch)
            try:
                outputs = await run_tools({guard.messages_key: [message]}, config)
            finally:
                _batch.reset(token)
            if batch.errors:
                raise min(batch.errors, key=_precedence)[1]
            return outputs

        async def fetch(lookups: Sequence[Call]) -> None:
            asked.update((call, tool_call_of(call)) for call in lookups)
            by_identity = {id(asked[call]): call for call in lookups}
            bookmarks = Bookmarks(task, turn, ())
            await answer(lookups, _Batch(guard, turn, bookmarks, _users_part(state), by_identity))

        if guard.policy.fetches:
            task.fetcher = ToolFetcher(preparer, fetch)
        async with playing(turn, task, calls):
            await turn.clear(task, calls)
            bookmarks = Bookmarks(task, turn, calls)
            by_identity = {id(each): call for call, each in asked.items()}
            batch = _Batch(guard, turn, bookmarks, _users_part(state), by_identity)
            if bookmarks.asker and len(calls) > 1:  # it must take its answer before another asks
                await answer([bookmarks.asker], batch)
            outputs = await answer(calls, batch)
        annotate(guard, turn, state, {call: batch.outputs[call.key] for call in calls})
        update = await update_after(turn, task, state, outputs)
        if isinstance(outputs, dict):
            return outputs | update
        if len(calls) > 1 and guard.policy.enforcing:
            by_id = {call.id: batch.outputs[call.key] for call in calls}
            handoff = as_one_handoff(by_id, latest.message, guard.messages_key)
            outputs = [handoff] if handoff else outputs
        return [*outputs, Command(update=update)]


def _users_part(state: Any) -> Any:
    if not isinstance(state, dict):
        return state
    return {key: value for key, value in state.items() if key not in (KEY, LARGE)}


def _precedence(failure: tuple[int, Exception]) -> tuple[bool, bool, int]:
    """What a turn raises: an error, else the guard's pause, else a tool's; of equals, the first."""
    position, error = failure
    return is_pause(error), isinstance(error, Pause), position


async def _answer(request: ToolCallRequest, handler: Handler) -> Any:
    batch = _batch.get()
    call = batch.calls[id(request.tool_call)]
    if call.key not in batch.outputs:
        runtime = replace(request.runtime, state=batch.state)
        request = ToolCallRequest(request.tool_call, request.tool, batch.state, runtime)
        if call.is_lookup:
            task = batch.bookmarks.task
            return await look_up(batch.guard, batch.turn, task, call, request, handler)
        execution = Execution(batch.guard, batch.turn, batch.bookmarks, call)
        try:
            batch.outputs[call.key] = await execution.answer(request, handler)
        except Exception as error:
            # Raised once every sibling has finished and stored its result. From here, `ToolNode`
            # would also turn errors into messages that `handle_tool_errors` does not name.
            batch.errors.append((call.position, error))
            return error_message(request.tool_call, "")
    return batch.outputs[call.key]
