"""`GuardNode`: a `ToolNode` that runs only what the map allows."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any, Literal, NoReturn, Unpack
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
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

from fpf_langgraph._adapter.bookmarks import Bookmarks
from fpf_langgraph._adapter.catching_up import catch_up, catch_up_from_sync_code
from fpf_langgraph._adapter.channel import KEY, GuardState, key_of, with_the_guards_key
from fpf_langgraph._adapter.execution import Execution, request_for, wrapped
from fpf_langgraph._adapter.failures import Pause, is_pause, note_if_at_a_pause
from fpf_langgraph._adapter.guard import Guard, GuardOptions, MapSource
from fpf_langgraph._adapter.handoffs import as_one_handoff
from fpf_langgraph._adapter.handover import check_reply
from fpf_langgraph._adapter.internals import combined, graph_being_built, runner_of, text_of_error
from fpf_langgraph._adapter.messages import (
    ModelTurn,
    error_message,
    is_in_order,
    latest_turn,
    with_notes_joined,
)
from fpf_langgraph._adapter.results import Output
from fpf_langgraph._adapter.speaker import Speaker, require_the_wiring
from fpf_langgraph._adapter.task import GraphTask, task_now
from fpf_langgraph._adapter.thread import visible_pointer
from fpf_langgraph._adapter.toolbox import Toolbox, only_to_show
from fpf_langgraph._adapter.turn import GuardedTurn, annotate
from fpf_langgraph._adapter.wrapping import Wrapping
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.repeats import TASK
from fpf_langgraph._runtime.snapshot import Report
from fpf_langgraph._runtime.wording import MOVE_TOOL

# An annotation, which LangGraph evaluates as it adds a node or an edge.
_STATE = "_state_of_the_graph_being_built()"


_NO_STATE = (
    "GuardNode needs a graph with the guard's state: add it with add_node(name, guard) and reach it"
    " by an edge, not by a Send for each call. If you wrap it, give the graph a GuardState"
)
_NO_LIST = "GuardNode is no list of tools. For create_agent, pass your tools and a GuardMiddleware"
_NO_COPY = (
    "a plain ToolNode made from a GuardNode would run its tools unguarded. For create_supervisor,"
    " give the GuardNode a create_handoff_tool for every agent, so that it is used as it is"
)


class GuardNode(Wrapping, ToolNode):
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
        self._wrappers = {SYNC: wrap_tool_call, ASYNC: awrap_tool_call}
        self._guard = Guard(semantic_map, options, messages_key, Toolbox(self._call_from_code))
        errors = {} if handle_tool_errors is None else {"handle_tool_errors": handle_tool_errors}
        self._tool_node = ToolNode(tools, messages_key=messages_key, **errors)
        self._guard.coverage.check([*self._tool_node.tools_by_name.values()])
        self._guard.toolbox.wrapped |= self._tool_node.tools_by_name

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
        """The history to send to the model: every call answered, with advice and news.

        Call it in the node that calls the model. When it is the guard's turn to speak, as with a
        question for the user, it ends that node with the guard's message in place of the model's.
        """
        guard = self._guard
        visible_pointer(state)  # raises early, in shadow mode too
        messages = guard.messages_of(state)
        if not guard.policy.enforcing:
            return list(messages)
        if not is_in_order(messages):
            messages = catch_up_from_sync_code(guard, state).added_to(messages)
        if guard.policy.has_a_conversation:
            run_sync(self._speaker.speak(SYNC, state))
        return with_notes_joined(messages)

    async def amessages(self, state: Any) -> list[AnyMessage]:
        """Like `messages`, for an async node. It can wait for a call that is still running."""
        guard = self._guard
        visible_pointer(state)
        messages = guard.messages_of(state)
        if not guard.policy.enforcing:
            return list(messages)
        if not is_in_order(messages):
            messages = (await catch_up(guard, ASYNC, state)).added_to(messages)
        if guard.policy.has_a_conversation:
            await self._speaker.speak(ASYNC, state)
        return with_notes_joined(messages)

    @property
    def _speaker(self) -> Speaker:
        return Speaker(self._guard, self._tool_node.tools_by_name)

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

        It is `tools_condition`, except that a call whose JSON is broken comes here for its answer,
        and so does a final reply while a call is owed or the user is due a receipt.
        """
        return str(self.name) if self._speaker.takes_the_reply(state) else END

    def route(self, next_node: str) -> Callable[[Any], str]:
        """An edge out of this node that goes to `next_node`, or ends a run that is stuck."""

        def unless_stuck(state: Any) -> str:
            return END if self._speaker.is_done(state) else next_node

        # The targets are for drawings of the graph.
        unless_stuck.__annotations__ = {"state": _STATE, "return": Literal[next_node, END]}
        return unless_stuck

    def __call__(self, state: Any, config: RunnableConfig | None = None) -> Any:
        return self.invoke(state, config)

    __call__.__annotations__["state"] = _STATE

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return run_sync(self._play(SYNC, input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if self._wrappers[SYNC] and not self._wrappers[ASYNC]:  # it wants a handler that blocks
            return await run_in_executor(config, self.invoke, input, config)
        return await self._play(ASYNC, input, config)

    async def _play(self, io: IO, state: Any, config: RunnableConfig | None) -> Any:
        """Play the model's latest turn, and return the node's update."""
        guard, config = self._guard, config or ensure_config()
        if _is_one_call(state):
            if not _is_first(state, latest_turn(guard.messages_of(state["state"])), config):
                return {}
            state = await _whole_state(io, config)
        if key_of(state, KEY) is None:
            return await self._play_with_no_state(io, state, config)
        latest = latest_turn(guard.messages_of(state))
        if guard.policy.enforcing and not isinstance(latest.message.content, str):
            check_reply(guard.policy, latest.message)
        proposed = latest.unanswered(malformed_too=guard.policy.enforcing)
        if not proposed:
            return await self._speaker.have_the_last_word(io, state)
        task, tools = GraphTask(config, io), self._tool_node.tools_by_name
        if guard.policy.has_a_conversation:
            require_the_wiring(guard, task, [call["name"] for call in proposed.values()])
        proposals = [(latest.id, at, call) for at, call in proposed.items()]
        try:
            turn = await GuardedTurn.open(
                guard, task, state, proposals, tools, latest=latest, has_all_tools=True
            )
            with turn.keyed():
                ended = await self._answer(turn, task, _users_part(state), proposed)
                annotate(turn, guard.messages_of(state), ended)
                update = turn.update(task, [report for report, _ in ended])
        except LedgerError as error:
            note_if_at_a_pause(error, config)
            raise
        outputs = combined(self._tool_node, [output for _, output in ended])
        if isinstance(outputs, dict):
            return outputs | update
        if len(ended) > 1 and guard.policy.enforcing:
            by_id = {call.id: output for call, (_, output) in zip(turn.calls, ended, strict=True)}
            handoff = as_one_handoff(by_id, latest.message, guard.messages_key)
            outputs = [handoff] if handoff else outputs
        return [*outputs, Command(update=update)]

    async def _answer(
        self, turn: GuardedTurn, task: GraphTask, state: Any, proposed: Mapping[int, Any]
    ) -> list[tuple[Report | None, Output]]:
        """Answer the calls side by side. What one raises waits until all have stored a result."""
        calls, io = turn.calls, task.io
        bookmarks = Bookmarks(task, turn) if len(calls) > 1 or turn.is_old else None
        reports: dict[Call, Report | None] = {}
        outputs: dict[Call, Output] = {}
        errors: list[tuple[Call, Exception]] = []

        async def answer(call: Call) -> None:
            request = request_for(task, call, turn.tools, state)
            request.tool_call.update(
                proposed[call.position] | request.tool_call
            )  # it may have more
            run = wrapped(self._wrappers[io], runner_of(self._tool_node, request, io.is_async))
            execution = Execution(turn, task, request, run if io.is_async else awaitable(run))
            try:
                try:
                    outputs[call] = await execution.answer(call, calls, bookmarks)
                except Exception as error:
                    outputs[call] = self._handled(error, request, execution.report, io)
            except Exception as error:
                errors.append((call, error))
            finally:
                reports[call] = execution.report

        async def answer_all(some: Iterable[Call]) -> None:
            jobs = [partial(answer, call) for call in some if call not in reports]
            await io.together(jobs, task.config.get("max_concurrency"), has_effect=has_effect)

        has_effect = any(call.name in turn.guard.policy.recorded_tools for call in calls)
        try:
            if bookmarks and bookmarks.asker:  # it takes its answer before another asks
                await answer_all([bookmarks.asker])
            # A subagent that still waits for a yes must not keep one from its siblings.
            if all(isinstance(error, Pause) for _, error in errors):
                await answer_all(calls)
        finally:
            await turn.report(task, [reports.get(call) for call in calls])
        if errors:
            raise min(errors, key=partial(_precedence, turn.records))[1]
        return [(reports[call], outputs[call]) for call in calls]

    def _handled(
        self, error: Exception, request: ToolCallRequest, report: Report | None, io: IO
    ) -> ToolMessage:
        """A wrapper's error as `handle_tool_errors` has it, unless the call may have run."""
        if not (self._wrappers[io] and report and report.status == "failed"):
            raise error
        return error_message(request.tool_call, text_of_error(self._tool_node, error))

    async def _play_with_no_state(self, io: IO, given: Any, config: RunnableConfig) -> Any:
        """In the functional API it takes and gives what a `ToolNode` does."""
        guard, key, task = self._guard, self._guard.messages_key, task_now(io)
        if not (task and task.internals.is_functional):
            raise TypeError(_NO_STATE)
        are_calls = isinstance(given, list) and bool(given) and isinstance(given[-1], dict)
        messages = [AIMessage("", tool_calls=given)] if are_calls else [*guard.messages_of(given)]
        latest = latest_turn(messages)
        # A task that is run again may build its message again, and that gets a new id.
        nth = next(task.run.shared.setdefault(_attempt_of(task), count()))
        messages[latest.index] = latest.message.model_copy(update={"id": f"{TASK}{task.id}#{nth}"})
        others = {} if isinstance(given, list) else dict(given)
        state = others | {key: messages, KEY: visible_pointer(given)}
        outputs = await self._play(io, state, config)
        update = (
            {KEY: outputs.pop(KEY, None)} if isinstance(outputs, dict) else outputs.pop().update
        )
        if update[KEY]:
            task.run.shared["pointer", task.agent] = update[KEY]["pointer"]
        if are_calls or not isinstance(given, list):
            return outputs
        return outputs[key] if isinstance(outputs, dict) else outputs


def _attempt_of(task: GraphTask) -> tuple[object, ...]:
    assert task.runtime.execution_info
    return "messages", task.id, task.runtime.execution_info.node_attempt


def _state_of_the_graph_being_built() -> type[Any]:
    """LangGraph evaluates an annotation inside `add_node`, and does not say for which graph."""
    found = graph_being_built()
    if found is None:
        return GuardState
    builder, given = found
    for node in given:
        if isinstance(node, GuardNode):
            node._guard.expect(part=builder)
    return with_the_guards_key(builder.state_schema)


def _users_part(state: Any) -> Any:
    return (
        {k: value for k, value in state.items() if k != KEY} if isinstance(state, dict) else state
    )


def _precedence(
    records: Mapping[str, CallRecord], failure: tuple[Call, Exception]
) -> tuple[bool, bool, bool, int]:
    """What a turn raises: an error, else a tool's pause, else the turn's; of equals, the first.

    A subagent's request is a pause of its tool, so the call that is shown is the `asker`.
    """
    call, error = failure
    is_ours = isinstance(error, Pause)
    is_a_tools = not is_ours or (call.key in records and records[call.key].status == "suspended")
    return is_pause(error), is_ours and not error.args[0], not is_a_tools, call.position


# `create_react_agent` sends its tool node one task for each call, and this node takes whole turns.
# So the task of the first call plays the turn, and the others do nothing.


def _is_one_call(given: Any) -> bool:
    """Whether this is a `ToolCallWithContext`, and not a graph's state."""
    return isinstance(given, dict) and KEY not in given and {"tool_call", "state"} <= given.keys()


def _is_first(given: Any, latest: ModelTurn, config: RunnableConfig) -> bool:
    waiting = list(latest.unanswered().values())
    if waiting.count(given["tool_call"]) > 1:  # only their tasks' order tells these apart
        return bool(config["metadata"]["langgraph_path"][1] == 0)
    return given["tool_call"] in waiting[:1]


async def _whole_state(io: IO, config: RunnableConfig) -> Any:
    """The state that came with the call lacks the guard's keys. `ToolNode` can read them all."""
    invoke: Callable[..., Awaitable[Any]]
    invoke = _READER.ainvoke if io is ASYNC else awaitable(_READER.invoke)
    output = await invoke([{"name": "", "args": {}, "id": "", "type": "tool_call"}], config)
    return output["messages"][0].artifact


def _with_the_state(request: ToolCallRequest, run: object) -> ToolMessage:
    return ToolMessage("", tool_call_id="", artifact=request.state)


_READER = ToolNode([], wrap_tool_call=_with_the_state)
