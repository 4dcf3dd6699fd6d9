"""`GuardMiddleware`: the guard for LangChain's `create_agent`.

A hook can be jumped past, so it enforces where tools are run. Only `batch_asks` adds a node.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NotRequired, Unpack

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, TracePolicy, omit_payload

from fpf_core._seam.values import GuardWarning
from fpf_langgraph._adapter.bookmarks import Bookmarks
from fpf_langgraph._adapter.channel import LARGE_CHANNEL, GuardChannel
from fpf_langgraph._adapter.execution import Execution, Handler
from fpf_langgraph._adapter.guard import Guard, GuardBase, GuardOptions, MapSource
from fpf_langgraph._adapter.held_handoffs import HeldHandoffs
from fpf_langgraph._adapter.history import turns_backwards, under_another_name
from fpf_langgraph._adapter.lookups import ToolFetcher, look_up_beside
from fpf_langgraph._adapter.opening import latest_turn, open_turn, playing, update_after
from fpf_langgraph._adapter.preparing import Preparer
from fpf_langgraph._adapter.results import Output
from fpf_langgraph._adapter.runs import agent_in, run_of
from fpf_langgraph._adapter.shared_turns import join_turn, leave_turn
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.telling import annotate
from fpf_langgraph._adapter.tools import GatedRequest
from fpf_langgraph._adapter.withdrawing import awithdraw_overtaken, withdraw_overtaken
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.turn import RecordedTurn
from fpf_langgraph._runtime.wording import STOPPED

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest
    from langchain.agents.middleware.types import PrivateStateAttr

    from fpf_langgraph._adapter.asking_first import ask_first
    from fpf_langgraph._adapter.building import agent_being_built
    from fpf_langgraph._adapter.model_calls import (
        ModelHandler,
        ask_until_readable,
        keeping,
        structured_answers_taken_back,
    )
except ModuleNotFoundError as error:
    raise ImportError("GuardMiddleware needs LangChain: install the `langchain` extra") from error

_SWALLOWED = (
    "the call of {tool!r} paused, but middleware before the guard caught the pause, so nobody was"
    " asked and the call did not finish: let GraphBubbleUp through in that middleware, or put the"
    " guard before it, or pass batch_asks=True"
)
_TWO_GUARDS = (
    "this agent has two guards, and can have only one: put both maps' rules in one map, with"
    " `include`"
)


class _AgentState(AgentState[Any]):
    fpf: NotRequired[Annotated[Json, GuardChannel, PrivateStateAttr]]
    fpf_evidence: NotRequired[Annotated[Json, LARGE_CHANNEL, PrivateStateAttr]]


class GuardMiddleware(GuardBase, AgentMiddleware[Any, Any, Any]):
    """Holds an agent to a map: it refuses illegal tool calls, and pauses for a person's yes.

    ```python
    agent = create_agent(
        model, tools, middleware=[GuardMiddleware("map.yaml")], checkpointer=InMemorySaver()
    )
    result = agent.invoke({"messages": ["Refund order A1."]}, config)
    for ask in pending(result):
        agent.invoke(ask.approve(), config)
    ```

    Args:
        semantic_map: A `SemanticMap`, or the path of a map file.
        actor, roles, risk_level, evidence: What the host knows of whoever acts. Each is a value,
            or a function of LangGraph's `Runtime`, sync or async, that is read on every turn.
        constants: Values for some of the map's constants, as for one tenant. Given like `roles`.
        approver: Whoever resumes a run, with an `id` and `roles`.
        ledger: "sqlite:///path" or "postgresql://...". Give one wherever the checkpointer is
            durable or there are several workers.
        shared_state: Whether the agents of one thread also share their evidence and position.
        batch_asks: Whether to ask once a turn, in one interrupt, before any tool or tool wrapper
            runs. Approval screens need this. Otherwise each call asks for itself.
        slice: How the model learns where it stands. "changes", the default, says each thing once.
        mode: "shadow" reports every decision and blocks nothing.
        on_decision: Called with each `Decision`.

    docs/plugin.md has the other keywords.
    """

    state_schema = _AgentState
    # Its spans would only repeat the whole history, and add the guard's own state.
    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

    def __init__(self, semantic_map: MapSource, **options: Unpack[GuardOptions]) -> None:
        self._guard = Guard(semantic_map, options, "messages")
        self._tools: Sequence[BaseTool] = self._guard.move_tools
        self._handoffs, self._has_paused = HeldHandoffs(), False
        self._asks_first = bool(options.get("batch_asks"))
        self._offered: dict[str, BaseTool] = {}  # to the model, so also by middleware at run time
        if self._asks_first:
            ask_first(self)

    @property
    def tools(self) -> Sequence[BaseTool]:
        """The tool for moves that have none. `create_agent` reads this as it builds an agent."""
        agent = agent_being_built()
        if agent:
            if sum(isinstance(each, GuardMiddleware) for each in agent.middleware) > 1:
                raise ValueError(_TWO_GUARDS)
            self._guard.coverage.note_an_agents(agent.tool_names)
        return self._tools

    @tools.setter
    def tools(self, tools: Sequence[BaseTool]) -> None:
        self._tools = tools

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        withdraw_overtaken(self._guard, request.state)
        return run_sync(self._ask(SYNC, request, awaitable(handler)))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> Any:
        await awithdraw_overtaken(self._guard, request.state)
        return await self._ask(ASYNC, request, handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return run_sync(self._play(SYNC, request, awaitable(handler)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return await self._play(ASYNC, request, handler)

    async def _ask(self, io: IO, request: ModelRequest[Any], handler: ModelHandler) -> Any:
        guard = self._guard
        if self._has_paused:
            _warn_of_a_swallowed_pause(request.runtime)
        if self._handoffs:
            latest = next(turns_backwards(guard.messages_of(request.state)), None)
            self._handoffs.let_go(request.runtime, latest)
        if guard.is_stuck(request.state):
            return AIMessage(STOPPED)
        if not guard.policy.enforcing:
            return await handler(request)
        # Outer middleware may have narrowed this list, so a lacking tool cannot be told yet.
        guard.coverage.check(request.tools, complete=False)
        if self._asks_first:
            self._offered |= {t.name: t for t in request.tools if isinstance(t, BaseTool)}
        move_tools = guard.move_tools and await guard.offered(io, request.state, guard.move_tools)
        guided = keeping(move_tools, request).override(
            messages=await guard.prompt(io, request.state, request.messages),
            tools=guard.described(await guard.offered(io, request.state, request.tools)),
        )
        return await ask_until_readable(guided, handler)

    async def _play(self, io: IO, request: ToolCallRequest, handler: Handler) -> Output:
        guard, state, runtime = self._guard, request.state, request.runtime
        if isinstance(request, GatedRequest):
            raise ValueError(_TWO_GUARDS)
        tools = {tool.name: tool for tool in (*runtime.tools, request.tool) if tool}
        guard.coverage.check([*tools.values()])
        task = GraphTask(runtime.config, io)
        latest = latest_turn(guard.messages_of(state))

        async def open_the_turn(guard: Guard) -> RecordedTurn:
            preparer = Preparer(guard, tools, complete=False)
            calls = [preparer.call(at, call) for at, call in latest.unanswered().items()]
            turn = await open_turn(guard, task, state, latest, calls)
            if task.is_resumed and len(calls) > 1:
                self._handoffs.hold_those_done(task, turn)
            return turn

        is_alone = len(latest.message.tool_calls) == 1
        if is_alone:
            turn = await open_the_turn(guard)
        else:
            guard, turn = await join_turn(task, guard, open_the_turn)
        preparer = Preparer(guard, tools, complete=False)
        if guard.policy.fetches:
            run = partial(look_up_beside, guard, turn, task, request, handler)
            task.fetcher = ToolFetcher(preparer, run)
        call = await _own_call(turn, task, preparer, request)
        try:
            output = await self._answer(guard, turn, task, call, request, handler)
        finally:
            if not is_alone:
                leave_turn(task, call)
        has_siblings = len(turn.calls) > 1
        can_hold = has_siblings and guard.policy.enforcing
        held = self._handoffs.hold(task, turn, request.tool_call, output) if can_hold else None
        output = held or output
        annotate(guard, turn, state, {call: output})
        update = await update_after(turn, task, state, output, call if has_siblings else None)
        has_answered = guard.policy.enforcing and state.get("structured_response") is not None
        if has_answered and any(map(_is_stopped, turn.calls)):
            update |= {"messages": structured_answers_taken_back(latest, set(tools))}
        if (held or call.status in NOT_RUN) and isinstance(output, ToolMessage):
            return _going_on(output, update, turn, runtime.tools)
        return _with_update(output, Command(update=update))

    async def _answer(
        self,
        guard: Guard,
        turn: RecordedTurn,
        task: GraphTask,
        call: Call,
        request: ToolCallRequest,
        handler: Handler,
    ) -> Output:
        record = turn.record_of(call) if self._asks_first else None
        if record and record.status == "answered":
            task.pass_over(str(record.request_id))
        try:
            async with playing(turn, task, [call]):
                execution = Execution(guard, turn, Bookmarks(task, turn, [call]), call)
                return await execution.answer(request, handler)
        except GraphInterrupt:
            self._has_paused, task.run.paused[agent_in(task.runtime)] = True, call.name
            raise


def _warn_of_a_swallowed_pause(runtime: Any) -> None:
    """A task cannot see whether its pause got through. If it had, no model would be called."""
    tool = run_of(runtime).paused.pop(agent_in(runtime), None)
    if tool:
        warnings.warn(_SWALLOWED.format(tool=tool), GuardWarning, stacklevel=2)


async def _own_call(
    turn: RecordedTurn, task: GraphTask, preparer: Preparer, request: ToolCallRequest
) -> Call:
    """The call that this task is for, as the middleware before the guard has left it."""
    asked = request.tool_call
    same_id = [call for call in turn.calls if call.id == (asked["id"] or "")]
    if not same_id:  # middleware made it up, or changed its id
        call = preparer.call(max((each.position for each in turn.calls), default=0) + 1, asked)
        await turn.adopt(task, call)
        return call
    call = same_id[-1]
    if len(same_id) > 1:  # the tasks are in the order of their calls
        index = int(task.config["metadata"]["langgraph_path"][1])
        call = next((each for each in turn.calls[index : index + 1] if each in same_id), call)
    other_tool = request.tool is not call.prepared.tool and not call.is_edited
    if other_tool or (call.name, call.args) != (asked["name"], asked["args"]):
        call.name, call.args = asked["name"], asked["args"]
        call.prepare = preparer.call(call.position, asked).prepare
        await turn.adopt(task, call)
    return call


def _is_stopped(call: Call) -> bool:
    """A sibling may not have ended yet, and then its verdict tells."""
    return call.status in NOT_RUN if call.status else not call.verdict.is_open


def _going_on(
    answer: ToolMessage, update: Json, turn: RecordedTurn, tools: Sequence[BaseTool]
) -> Output:
    """An agent stops after a turn of `return_direct` tools, even if one was refused or held back.

    It goes by the name on each answer, and going straight to the model would skip other
    middleware's hooks. So the answer borrows the name of a tool that does not stop it.
    """
    direct = {tool.name for tool in tools if tool.return_direct}
    if not direct or any(call.name not in direct for call in turn.calls):
        return _with_update(answer, Command(update=update))
    borrowed = next((tool.name for tool in tools if not tool.return_direct), None)
    if borrowed is None:
        return _with_update(answer, Command(update=update, goto="model"))
    return _with_update(under_another_name(answer, borrowed), Command(update=update))


def _with_update(output: Output, guards: Command[Any]) -> Output:
    """Other middleware expects one message or one command, so give a list only if it must be."""
    assert isinstance(guards.update, dict)
    if isinstance(output, ToolMessage):
        messages = [output, *guards.update.get("messages", ())]
        return replace(guards, update=guards.update | {"messages": messages})
    can_merge = "messages" not in guards.update
    if (
        can_merge
        and isinstance(output, Command)
        and not output.graph
        and isinstance(output.update, dict)
    ):
        return replace(output, update=output.update | guards.update)
    return [*output, guards] if isinstance(output, list) else [output, guards]
