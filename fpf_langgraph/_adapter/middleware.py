"""`GuardMiddleware`: the guard for LangChain's `create_agent`.

A hook can be jumped past, so it enforces where tools are run. An agent runs each call in a task of
its own. Those of one turn share it, and the first to arrive asks about them all.
"""

import warnings
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from typing import Annotated, Any, NotRequired, Unpack

from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphInterrupt
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command, TracePolicy, omit_payload

from fpf_core._seam.values import GuardWarning
from fpf_langgraph._adapter import handover
from fpf_langgraph._adapter.bookmarks import Bookmarks
from fpf_langgraph._adapter.channel import GuardChannel, take_unsaid
from fpf_langgraph._adapter.conversation import Conversation, count_as_sent_back, may_send_back
from fpf_langgraph._adapter.execution import Execution, Handler, wrapped
from fpf_langgraph._adapter.gate import GatedRequest, Toolbox
from fpf_langgraph._adapter.guard import STOP_AFTER_TURNS, Guard, GuardOptions, MapSource
from fpf_langgraph._adapter.handoffs import HeldHandoffs
from fpf_langgraph._adapter.internals import agent_being_built, interpreter_behind
from fpf_langgraph._adapter.messages import (
    ModelTurn,
    exchange_in,
    followed_by,
    latest_turn,
    note_in,
    note_on,
    turns_backwards,
    under_another_name,
    unheld,
    with_every_call_answered,
)
from fpf_langgraph._adapter.model_calls import catch_up, for_the_model, with_the_later_run
from fpf_langgraph._adapter.receipts import Receipts
from fpf_langgraph._adapter.results import Output, answer_in
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._adapter.wrapping import Wrapping
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.lifecycle import Leave
from fpf_langgraph._runtime.snapshot import Report
from fpf_langgraph._runtime.state import Json
from fpf_langgraph._runtime.wording import (
    ANSWER_AFTERWARDS,
    ANSWER_TOO_EARLY,
    MOVE_TOOL,
    STOPPED,
    debts_text,
)

try:
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        ExtendedModelResponse,
        ModelRequest,
        ModelResponse,
        hook_config,
    )
    from langchain.agents.middleware.types import PrivateStateAttr
except ModuleNotFoundError as error:
    raise ImportError("GuardMiddleware needs LangChain: install the `langchain` extra") from error

ModelHandler = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]

_SWALLOWED = (
    "the call of {tool!r} paused, but middleware before the guard caught the pause, so nobody was"
    " asked and the call did not finish: let GraphBubbleUp through in that middleware, or put the"
    " guard before it"
)
_HAS_A_HOOK = (
    "this agent has tools that the application runs, and the guard needs its own before_model hook"
    " to hold their calls: move your subclass's hook to middleware of its own"
)
_TWO_GUARDS = (
    "this agent has two guards, and can have only one: put both maps' rules in one map, with"
    " `include`"
)


class _AgentState(AgentState[Any]):
    fpf: NotRequired[Annotated[Json, GuardChannel, PrivateStateAttr]]


class GuardMiddleware(Wrapping, AgentMiddleware[Any, Any, Any]):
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
        ledger: "sqlite:///path" or "postgresql://...". By default it is where the checkpoints are.
        shared_state: Whether the agents of one thread also share their evidence and position.
        slice: How the model learns where it stands. "changes", the default, says each thing once.
        mode: "shadow" reports every decision and blocks nothing.
        on_decision: Called with each `Decision`.

    The manual has the other keywords.
    """

    state_schema = _AgentState
    # Its spans would only repeat the whole history, and add the guard's own state.
    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

    def __init__(self, semantic_map: MapSource, **options: Unpack[GuardOptions]) -> None:
        self._guard = Guard(semantic_map, options, "messages", Toolbox(self._call_from_code))
        self._tools: Sequence[BaseTool] = self._guard.move_tools
        self._handoffs, self._has_paused = HeldHandoffs(), False
        self._asks_once_a_turn = options.get("batch_asks", True)
        # A thread that an earlier release paused under this option waits in that node.
        self._always_asks_in_a_node = bool(options.get("batch_asks"))
        self._reviewed_elsewhere: set[str] = set()  # tools that other middleware asks about
        self._offered: dict[str, BaseTool] = {}  # to the model, so also by middleware at run time

    @property
    def tools(self) -> Sequence[BaseTool]:
        """The tool for moves that have none. `create_agent` reads this as it builds an agent."""
        agent = agent_being_built()
        if agent:
            if sum(isinstance(each, GuardMiddleware) for each in agent.middleware) > 1:
                raise ValueError(_TWO_GUARDS)
            added = [
                tool for m in agent.middleware if m is not self for tool in getattr(m, "tools", ())
            ]
            names = (
                getattr(t, "name", None) or getattr(t, "__name__", "")
                for t in (*added, *agent.tools)
            )
            self._guard.coverage.note_an_agents(names)
            for interpreter in filter(None, map(interpreter_behind, added)):
                self._guard.coverage.note_an_agents(interpreter.tool_names)
            known = [tool for tool in (*added, *agent.tools) if isinstance(tool, BaseTool)]
            toolbox = self._guard.toolbox
            toolbox.wrapped = {tool.name: tool for tool in known} | toolbox.wrapped
            self._guard.expect(agent.checkpointer)
            if self._guard.policy.enforcing and handover.may_need_holding(*agent[:2]):
                self._guard.coverage.allow_for_tools_elsewhere()
                for each in agent.middleware:
                    self._reviewed_elsewhere.update(getattr(each, "interrupt_on", ()))
                self.__class__ = _handing_over(type(self))  # type: ignore[arg-type]
            before, _ = _tool_wrappers_around(self, agent.middleware)
            needs_a_node = self._always_asks_in_a_node or (before and self._asks_once_a_turn)
            if needs_a_node and not isinstance(self, _AsksInANode):
                kind: Any = type(self)
                self.__class__ = _asking_in_a_node(kind)
        return self._tools

    @tools.setter
    def tools(self, tools: Sequence[BaseTool]) -> None:
        self._tools = tools

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return run_sync(self._call_model(SYNC, request, awaitable(handler)))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> Any:
        return await self._call_model(ASYNC, request, handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return run_sync(self._call_tool(SYNC, request, awaitable(handler)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return await self._call_tool(ASYNC, request, handler)

    async def _call_model(self, io: IO, request: ModelRequest[Any], handler: ModelHandler) -> Any:
        guard, state = self._guard, request.state
        if self._has_paused:
            _warn_of_a_swallowed_pause(GraphTask(get_config(), io))
        if self._handoffs:
            self._handoffs.let_go(
                request.runtime, next(turns_backwards(guard.messages_of(state)), None)
            )
        if not guard.policy.enforcing:
            return await handler(request)
        missed = await catch_up(guard, io, state)
        if missed.later_state is not None:
            return _starting_over(io, with_the_later_run(state, missed.later_state))
        talk = await Conversation.at(guard, io, state, partial(_tools_at_hand, request))
        own = await talk.own_turn() if talk else None
        if own:
            messages = self._held(io, state, [own.message] if own.message else [])
            return _responding(messages, own.update)
        if guard.is_stuck(state):
            return await _ending(talk, ModelResponse([AIMessage(STOPPED)]), was_streamed=False)
        # Outer middleware may have narrowed this list, so a lacking tool cannot be told yet.
        guard.coverage.check(request.tools, complete=False)
        if isinstance(self, _AsksInANode):
            self._offered |= {t.name: t for t in request.tools if isinstance(t, BaseTool)}
        move_tools = guard.move_tools and await guard.offered(io, state, guard.move_tools)
        guided = _keeping([*move_tools, *(talk.owed_tools if talk else ())], request).override(
            messages=for_the_model(guard, request.messages, missed),
            tools=guard.described(await guard.offered(io, state, request.tools)),
        )
        handler = partial(self._ask_and_hold, io, handler)
        if talk and talk.has_the_last_word:
            return await _ask_until_nothing_is_owed(talk, guided, handler)
        return await _ask_until_readable(guided, handler)

    async def _ask_and_hold(self, io: IO, ask: ModelHandler, request: ModelRequest[Any]) -> Any:
        policy, frontend = self._guard.policy, self._frontend(io, request.state)
        handover.check_providers_tools(policy, request.tools)
        if frontend is not None:
            request = request.override(messages=handover.as_the_model_made_them(request.messages))
        is_free = all(map(policy.is_only_free, frontend or ()))
        with nullcontext() if is_free else handover.calls_unstreamed():
            response = await ask(request)
        return replace(response, result=self._held(io, request.state, response.result))

    def _held(self, io: IO, state: Any, messages: list[Any]) -> list[Any]:
        """Keep from the application any call that it would make, and that is not free."""
        policy, frontend = self._guard.policy, self._frontend(io, state)
        if frontend is not None:
            messages = [handover.held(policy, each, frontend) for each in messages]
        for each in messages:
            handover.check_reply(policy, each)
            handover.check_none_is_hidden(each, self._reviewed_elsewhere)
        return messages

    def _frontend(self, io: IO, state: Any) -> dict[str, Json] | None:
        """The browser's tools. None if this agent has no node with which to hand a call over."""
        task = GraphTask(get_config(), io) if isinstance(self, _HandsOver) else None
        if not (task and task.internals.has_node(f"{self.name}.before_model")):
            return None
        return handover.frontend_tools(task, state)

    async def _call_tool(self, io: IO, request: ToolCallRequest, handler: Handler) -> Output:
        if isinstance(request, GatedRequest):
            raise ValueError(_TWO_GUARDS)
        state, runtime = request.state, request.runtime
        tools = {tool.name: tool for tool in (*runtime.tools, request.tool) if tool}
        self._guard.coverage.check([*tools.values()])
        task, latest = GraphTask(runtime.config, io), latest_turn(self._guard.messages_of(state))
        turn = await self._join_turn(task, state, latest, tools)
        if (asked := unheld(request.tool_call)) is not request.tool_call:
            request = request.override(tool_call=asked, tool=turn.tools.get(asked["name"]))  # type: ignore[arg-type]
        call = _own_call(turn, task, request)
        has_been_asked = task.internals.has_node(f"{self.name}.after_model") and isinstance(
            self, _AsksInANode
        )
        asks_for_all = self._asks_once_a_turn and not has_been_asked and call in turn.calls
        execution = Execution(turn, task, request, handler)
        with turn.keyed():
            try:
                output = await execution.answer(
                    call,
                    turn.calls_to_ask_about(task) if asks_for_all else (),
                    Bookmarks(task, [call]),
                )
            except GraphInterrupt:
                self._has_paused, task.run.shared["paused", task.agent] = True, call.name
                raise
            finally:
                await turn.report(task, [execution.report])
            if isinstance(self, _HandsOver):
                _hand_over_once(task, execution.report, output)
            held = len(turn.calls) > 1 and self._handoffs.hold(
                task, turn, request.tool_call, output
            )
            output = held or output
            turn.annotate(turn.guard.messages_of(state), [(execution.report, output)])
            update = turn.update(task, [execution.report])
            is_owed = _is_sent_back(turn, task, state, output, runtime.tools)
            if _ends_the_run(turn, runtime.tools) and turn.debts and not is_owed:
                await turn.handle(task, Leave())
        if turn.driver.progress.concluded >= {each.key for each in turn.calls}:
            task.run.shared.pop(_name_of_the_turn(task, latest), None)  # it holds the conversation
        has_answered = turn.guard.policy.enforcing and state.get("structured_response") is not None
        was_stopped = bool(execution.report and execution.report.status in NOT_RUN)
        if has_answered and (was_stopped or turn.has_a_refusal):
            update |= _structured_answers_taken_back(latest, set(tools), ANSWER_TOO_EARLY)
        elif has_answered and (turn.debts or turn.unsaid(task, [execution.report])):
            update |= _structured_answers_taken_back(latest, set(tools), ANSWER_AFTERWARDS)
        if isinstance(output, ToolMessage) and _ends_the_run(turn, runtime.tools):
            is_unbidden = {"debt", "review"} & note_in(latest.message).keys()
            if held or was_stopped or is_owed or is_unbidden:
                return _going_on(output, update, runtime.tools)
            output = _with_receipts(output, update, turn.guard, task, state)
        return _with_update(output, Command(update=update))

    async def _join_turn(
        self, task: GraphTask, state: Any, latest: ModelTurn, tools: Mapping[str, BaseTool]
    ) -> GuardedTurn:
        """Open the turn, unless another of its tasks has. It keeps its map through a reload."""
        proposed = latest.unanswered()
        entry = task.run.shared.setdefault(
            _name_of_the_turn(task, latest), _SharedTurn(task.io.lock())
        )
        async with entry.opening:
            if entry.turn is None or entry.proposed != proposed:
                proposals = [(latest.id, at, call) for at, call in proposed.items()]
                if (frontend := self._frontend(task.io, state)) is not None:
                    tools = {**tools, **handover.stand_ins(latest.message, frontend)}
                turn = await GuardedTurn.open(
                    self._guard, task, state, proposals, tools, latest=latest
                )
                if task.is_resumed_here and len(proposals) > 1:
                    self._handoffs.hold_those_done(task, turn)
                entry.turn, entry.proposed = turn, proposed
        return entry.turn  # type: ignore[no-any-return]


@dataclass(slots=True)
class _SharedTurn:
    opening: Any  # a lock of the tasks' kind, sync or async
    turn: GuardedTurn | None = None
    proposed: Any = None


def _name_of_the_turn(task: GraphTask, latest: ModelTurn) -> tuple[object, ...]:
    return "turn", task.agent, latest.id, latest.index


class _HandsOver:
    """A node before the model, which ends the run if the application has a call to make."""

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: Any, runtime: Runtime[Any]) -> Json | None:
        messages = handover.released(state["messages"])
        return {"messages": messages, "jump_to": "end"} if messages else None

    async def abefore_model(self, state: Any, runtime: Runtime[Any]) -> Json | None:
        return self.before_model(state, runtime)


@cache
def _handing_over(kind: type[Any]) -> type[Any]:
    if issubclass(kind, _HandsOver):
        return kind
    if any(_has_hook(kind, hook) for hook in ("before_model", "abefore_model")):
        raise TypeError(_HAS_A_HOOK)
    return type(kind.__name__, (_HandsOver, kind), {"__module__": kind.__module__})


def _hand_over_once(task: GraphTask, report: Report | None, output: Output) -> None:
    """Only a run that takes up one that has died gives out a call that is answered from record."""
    if report and report.record and report.status == "replayed":
        answer = answer_in(output, report.call.id, "messages")
        if answer and (task.facts.is_replay or report.record.key != report.call.key):
            handover.keep_back(answer)


class _AsksInANode:
    """A node after the model, which asks before any tool wrapper can run, or catch the pause.

    By default, only an agent with such a wrapper before the guard pays for it. The node lets no
    call through: each is still judged as its tool is about to run. The hooks are properties, so
    that each agent gets a node that knows that agent's middleware.
    """

    @property
    def after_model(self) -> Callable[..., Any]:
        agent = agent_being_built()
        _, inner = _tool_wrappers_around(self, agent.middleware if agent else [self])

        def ask(state: Any, runtime: Runtime[Any]) -> None:
            run_sync(_ask_about_the_turn(self, inner, SYNC, state))

        return ask

    @property
    def aafter_model(self) -> Callable[..., Any]:
        agent = agent_being_built()
        _, inner = _tool_wrappers_around(self, agent.middleware if agent else [self])

        async def ask(state: Any, runtime: Runtime[Any]) -> None:
            await _ask_about_the_turn(self, inner, ASYNC, state)

        return ask


@cache
def _asking_in_a_node(kind: type[Any]) -> type[Any]:
    """LangChain adds a node for each hook that a class has. A subclass keeps its own hook."""
    if any(_has_hook(kind, hook) for hook in ("after_model", "aafter_model")):
        return kind
    return type(kind.__name__, (_AsksInANode, kind), {"__module__": kind.__module__})


def _has_hook(kind: type[Any], hook: str) -> bool:
    return getattr(kind, hook) is not getattr(AgentMiddleware, hook)


def _tool_wrappers_around(own: object, middleware: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    def wrappers(some: Sequence[Any]) -> list[Any]:
        hooks = ("wrap_tool_call", "awrap_tool_call")
        return [each for each in some if any(_has_hook(type(each), hook) for hook in hooks)]

    at = next((at for at, each in enumerate(middleware) if each is own), 0)
    return wrappers(middleware[:at]), wrappers(middleware[at + 1 :])


async def _ask_about_the_turn(middleware: Any, inner: Sequence[Any], io: IO, state: Any) -> None:
    guard = middleware._guard
    latest = next(turns_backwards(guard.messages_of(state)), None)
    names = [call["name"] for call in latest.unanswered().values()] if latest else []
    if not (latest and guard.policy.enforcing and any(_may_pause(guard, name) for name in names)):
        return
    task = GraphTask(get_config(), io)
    tools = task.internals.tools_of_the_agent()
    guard.coverage.check([*tools.values()], complete=False)
    turn = await middleware._join_turn(task, state, latest, middleware._offered | tools)

    async def ask(request: ToolCallRequest, run: Callable[..., Any]) -> ToolMessage:
        """A lookup passes the middleware after the guard, as it does beside a call."""
        for each in reversed(inner):
            run = wrapped(each.awrap_tool_call if io.is_async else each.wrap_tool_call, run)
        await Execution(turn, task, request, run if io.is_async else awaitable(run)).ask(turn.calls)
        return ToolMessage("", tool_call_id="")

    with turn.keyed():
        if not guard.policy.fetches:
            await Execution(turn, task, None, None).ask(turn.calls)
            return
        # Only a `ToolNode` can make the request and the handler through which lookups are run.
        node = ToolNode(
            [], wrap_tool_call=lambda *given: run_sync(ask(*given)), awrap_tool_call=ask
        )
        invoke = node.ainvoke if io.is_async else awaitable(node.invoke)
        await invoke([{"name": "", "args": {}, "id": "", "type": "tool_call"}], task.config)


def _may_pause(guard: Guard, tool: str) -> bool:
    moves = guard.policy.program.moves_by_tool.get(tool, ())
    return tool == MOVE_TOOL or any(
        move.may_need_a_person or any(need.evidence.prompt for need in move.all_needs())
        for move in moves
    )


def _warn_of_a_swallowed_pause(task: GraphTask) -> None:
    """A task cannot see whether its pause got through. If it had, no model would be called."""
    tool = task.run.shared.pop(("paused", task.agent), None)
    if tool:
        warnings.warn(_SWALLOWED.format(tool=tool), GuardWarning, stacklevel=2)


def _own_call(turn: GuardedTurn, task: GraphTask, request: ToolCallRequest) -> Call:
    """The call that this task is for, as the middleware before the guard has left it."""
    asked = request.tool_call
    same_id = [call for call in turn.calls if call.id == (asked["id"] or "")]
    if not same_id:  # middleware made it up, or changed its id
        return turn.as_changed(None, asked, request.tool)
    call = same_id[-1]
    if len(same_id) > 1:  # the tasks are in the order of their calls
        index = int(task.config["metadata"]["langgraph_path"][1])
        call = next((each for each in turn.calls[index : index + 1] if each in same_id), call)
    is_as_proposed = (call.name, call.args) == (asked["name"], asked["args"])
    if is_as_proposed and request.tool is turn.tools.get(call.name):
        return call
    return turn.as_changed(call, asked, request.tool)


def _ends_the_run(turn: GuardedTurn, tools: Sequence[BaseTool]) -> bool:
    direct = {tool.name for tool in tools if tool.return_direct}
    return bool(direct) and all(call.name in direct for call in turn.calls)


def _is_sent_back(
    turn: GuardedTurn, task: GraphTask, state: Any, output: Output, tools: Sequence[BaseTool]
) -> bool:
    """Whether a `return_direct` tool may not end the run, because a call is owed. Notes why."""
    debts = turn.debts if isinstance(output, ToolMessage) and _ends_the_run(turn, tools) else ()
    messages = turn.guard.messages_of(state)
    if not (debts and may_send_back(task, messages)):
        return False
    count_as_sent_back(task, messages)
    assert isinstance(output, ToolMessage)
    models = [debt.text for debt in debts if not debt.call]
    news = [debts_text(models)] if models else []
    note_on(output, turn.guard.policy.sha256, is_sent_back=True, news=news)
    return True


def _with_receipts(
    answer: ToolMessage, update: Json, guard: Guard, task: GraphTask, state: Any
) -> ToolMessage:
    """A `return_direct` tool's answer is the reply. That of a subagent has its receipts already."""
    unsaid = guard.pointer_in(state).get("unsaid", {}) | take_unsaid(update)
    receipts = Receipts(task, guard.messages_of(state), unsaid).take()
    lacking = "\n".join(text for text in receipts.values() if text not in answer.text.splitlines())
    answer = followed_by(answer, f"\n\n{lacking}") if lacking else answer
    if receipts:
        note_on(answer, guard.policy.sha256, receipts=[*receipts])
    return answer


def _tools_at_hand(request: ModelRequest[Any], task: GraphTask) -> dict[str, BaseTool]:
    offered = {tool.name: tool for tool in request.tools if isinstance(tool, BaseTool)}
    return task.internals.tools_of_the_agent() | offered


def _going_on(answer: ToolMessage, update: Json, tools: Sequence[BaseTool]) -> Output:
    """An agent stops after a turn of `return_direct` tools, even if one was refused or held back.

    It goes by the name on each answer, and going straight to the model would skip other
    middleware's hooks. So the answer borrows the name of a tool that does not stop it.
    """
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


# Where `create_agent` would cut a model off from the guard: its answers, or its move tool.


def _starting_over(io: IO, messages: Sequence[AnyMessage]) -> ExtendedModelResponse[Any]:
    """Replace the thread's messages with these, and come back to the model through every hook."""
    GraphTask(get_config(), io).run.has_lost = False
    update = {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *messages], "jump_to": "model"}
    return _responding([], update)


@dataclass(init=False)
class _KeepingRequest(ModelRequest[Any]):
    """A request that still offers some tools after `override(tools=...)`, unless it offers none."""

    kept: Sequence[BaseTool] = field(default=(), repr=False)

    def __init__(self, *, kept: Sequence[BaseTool], tools: list[Any], **others: Any) -> None:
        names = {tool.name for tool in tools if isinstance(tool, BaseTool)}
        lost = [tool for tool in kept if tool.name not in names] if names else []
        super().__init__(tools=[*tools, *lost], **others)
        vars(self)["kept"] = kept


def _keeping(tools: Sequence[BaseTool], request: ModelRequest[Any]) -> ModelRequest[Any]:
    """A tool selector goes by the user's question, and cannot know what the map needs."""
    if not tools:
        return request
    return _KeepingRequest(
        kept=tools, **{f.name: getattr(request, f.name) for f in fields(ModelRequest)}
    )


async def _ask_until_readable(request: ModelRequest[Any], ask: ModelHandler) -> ModelResponse[Any]:
    """An agent takes a reply whose only calls are broken JSON for a final answer."""
    exchange: list[Any] = []
    for _ in range(STOP_AFTER_TURNS):
        response = await ask(request)
        reply = response.result[-1] if response.result else None
        if not isinstance(reply, AIMessage) or reply.tool_calls or not reply.invalid_tool_calls:
            return replace(response, result=[*exchange, *response.result]) if exchange else response
        answered = with_every_call_answered([reply])
        exchange += [*response.result[:-1], *answered]
        request = request.override(messages=[*request.messages, *answered])
    return ModelResponse([*exchange, AIMessage(STOPPED)])


async def _ask_until_nothing_is_owed(
    talk: Conversation, request: ModelRequest[Any], ask: ModelHandler
) -> Any:
    """A reply that may be sent back is not streamed. The node's end shows one that stands."""
    callbacks: Any = get_config()["callbacks"]
    noted: list[AnyMessage] = []
    while True:
        is_muted = talk.sends_back
        callbacks.add_tags([TAG_NOSTREAM] * is_muted)
        try:
            response = await _ask_until_readable(request, ask)
        finally:
            callbacks.remove_tags([TAG_NOSTREAM] * is_muted)
        reply = _final_reply(response)
        if not (reply and is_muted):
            return await _ending(talk, response, was_streamed=not is_muted, noted=noted)
        noted = [talk.send_back(reply, after=(noted or request.state["messages"])[-1])]
        exchange = exchange_in(note_in(noted[0])["sent_back"][-1])
        request = request.override(messages=[*request.messages, *exchange])


def _final_reply(response: ModelResponse[Any]) -> AIMessage | None:
    """The model's message, unless it has a call that is yet to run."""
    turn = next(turns_backwards(response.result), None)  # type: ignore[arg-type]
    is_retried = turn and turn.answers and response.structured_response is None
    return None if turn is None or turn.unanswered() or is_retried else turn.message


async def _ending(
    talk: Conversation | None,
    response: ModelResponse[Any],
    *,
    was_streamed: bool,
    noted: Sequence[AnyMessage] = (),
) -> Any:
    """The response with the guard's last word, if it is the final one."""
    reply, update = _final_reply(response), {"messages": [*noted]} if noted else {}
    if talk and reply:
        is_text = response.structured_response is None
        last = await talk.finish(reply if is_text else None, was_streamed=was_streamed)
        kept = [each for each in response.result if not (is_text and each is reply)]
        response = replace(response, result=[*kept, *filter(None, [last.message])])
        update |= last.update
    return ExtendedModelResponse(response, Command(update=update)) if update else response


def _responding(messages: list[Any], update: Json) -> ExtendedModelResponse[Any]:
    return ExtendedModelResponse(ModelResponse(messages), Command(update=update))


def _structured_answers_taken_back(latest: ModelTurn, tools: set[str], why: str) -> Json:
    """Errors to replace the receipts for a structured answer, which would end the agent's run.

    The agent writes such a receipt itself, before any tool runs, and for none of its `tools`.
    """
    errors = [
        ToolMessage(why, id=receipt.id, name=receipt.name, tool_call_id=call_id, status="error")
        for call_id, receipt in latest.answers.items()
        if receipt.name not in tools and receipt.status != "error"
    ]
    return {"messages": errors}
