"""`GuardMiddleware`: the guard for LangChain's `create_agent`.

A hook can be jumped past, so it enforces where tools are run. An agent runs each call in a task of
its own. Those of one turn share it, and the first to arrive asks about them all.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    ModelRetryMiddleware,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import TracePolicy, omit_payload

from fpf_langgraph._adapter import handover
from fpf_langgraph._adapter.agent.endings import Ending
from fpf_langgraph._adapter.agent.nodes import (
    AsksInANode,
    HandsOver,
    asking_in_a_node,
    hand_over_once,
    handing_over,
    loses_a_jump,
    tool_wrappers_around,
)
from fpf_langgraph._adapter.agent.replies import (
    ModelHandler,
    ask_until_nothing_is_owed,
    ending,
    keeping,
    responding,
    starting_over,
    tools_at_hand,
)
from fpf_langgraph._adapter.agent.wrappers import (
    Gathering,
    Passage,
    current_passage,
    outermost,
    outermost_async,
)
from fpf_langgraph._adapter.catching_up import catch_up, with_the_later_run
from fpf_langgraph._adapter.channel import GuardChannel
from fpf_langgraph._adapter.conversation import Conversation
from fpf_langgraph._adapter.execution import Execution, Handler
from fpf_langgraph._adapter.failures import UncaughtLedgerError, note_if_at_a_pause
from fpf_langgraph._adapter.guard import STOP_AFTER_TURNS, Guard, GuardOptions, MapSource
from fpf_langgraph._adapter.handoffs import HeldHandoffs
from fpf_langgraph._adapter.internals import (
    Internals,
    agent_being_built,
    around_the_wrappers,
    interpreter_behind,
)
from fpf_langgraph._adapter.messages import (
    ModelTurn,
    find_latest_turn,
    is_in_order,
    latest_turn,
    redacted_notes,
    unheld,
    with_every_call_answered,
    with_notes_joined,
)
from fpf_langgraph._adapter.results import Output, with_update
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.toolbox import GatedRequest, Toolbox
from fpf_langgraph._adapter.turn import GuardedTurn, annotate
from fpf_langgraph._adapter.wrapping import Wrapping
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.events import ThreadBusyError
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, awaitable, run_sync
from fpf_langgraph._runtime.state import Json
from fpf_langgraph._runtime.wording import STOPPED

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

    # Its spans would only repeat the whole history, and add the guard's own state.
    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

    def __init__(self, semantic_map: MapSource, **options: Unpack[GuardOptions]) -> None:
        self._guard = Guard(semantic_map, options, "messages", Toolbox(self._call_from_code))
        self._tools: Sequence[BaseTool] = self._guard.move_tools
        self._handoffs = HeldHandoffs()
        self._asks_once_a_turn = options.get("batch_asks", True)
        # A thread that an earlier release paused under this option waits in a node of its own.
        self._has_a_node = bool(options.get("batch_asks"))
        self._can_start_over = True  # or else a run that another has overtaken raises
        self._is_behind_retries = False  # of the model, which end in a reply if they all fail
        self._reviewed_elsewhere: set[str] = set()  # tools that other middleware asks about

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
                self.__class__ = handing_over(type(self))  # type: ignore[arg-type]
            before = takewhile(lambda each: each is not self, agent.middleware)
            self._is_behind_retries |= any(isinstance(m, ModelRetryMiddleware) for m in before)
            self._can_start_over &= not loses_a_jump(agent.middleware)
            if self._has_a_node and not isinstance(self, AsksInANode):
                kind: Any = type(self)
                self.__class__ = asking_in_a_node(kind)
        return self._tools

    @tools.setter
    def tools(self, tools: Sequence[BaseTool]) -> None:
        self._tools = tools

    @property
    def state_schema(self) -> type[Any]:  # type: ignore[override]
        """`create_agent` reads this once it has chained its tool wrappers."""
        agent = agent_being_built()
        if agent and not agent.checkpointer:  # a graph around it may have one
            self._guard.expect(part=agent.tool_node)
        if agent and tool_wrappers_around(self, agent.middleware)[0]:
            around_the_wrappers(agent.tool_node, outermost, outermost_async)
        return _AgentState

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return run_sync(self._call_model(SYNC, request, awaitable(handler)))

    # The async hooks only return a coroutine. Around an `async def`, LangChain's tracing would make
    # two trips to the thread pool, where users' sync tools may keep it waiting.

    def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> Any:
        return self._call_model(ASYNC, request, handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return run_sync(self._call_tool(SYNC, request, awaitable(handler)))

    def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return self._call_tool(ASYNC, request, handler)

    async def _call_model(self, io: IO, request: ModelRequest[Any], handler: ModelHandler) -> Any:
        try:
            return await self._reply(io, request, handler)
        except LedgerError as error:
            if not self._is_behind_retries:
                raise
            raise UncaughtLedgerError(*error.args) from error

    async def _reply(self, io: IO, request: ModelRequest[Any], handler: ModelHandler) -> Any:
        """Speak in the model's place if it is the guard's turn, and otherwise ask the model."""
        guard, state = self._guard, request.state
        if self._handoffs.turns:
            self._handoffs.let_go(request.runtime, find_latest_turn(guard.messages_of(state)))
        if not guard.policy.enforcing:
            return await handler(request)
        if redacted := redacted_notes(guard.messages_of(state)):
            Internals(get_config()).send([(guard.messages_key, redacted)])
        messages, talk = request.messages, None
        if not is_in_order(guard.messages_of(state)):
            try:
                missed = await catch_up(guard, io, state)
                if missed.later_state is not None and self._can_start_over:
                    return starting_over(io, with_the_later_run(state, missed.later_state))
                messages = missed.added_to(messages)
            except ThreadBusyError as error:  # which middleware before the guard may catch
                Internals(get_config()).fail_after_this_step(error)
                raise
        elif messages != guard.messages_of(state):  # outer middleware has made its own
            messages = with_every_call_answered(messages)
        if guard.policy.has_a_conversation:
            talk = await Conversation.at(guard, io, state, partial(tools_at_hand, request))
        own = await talk.own_turn() if talk else None
        if own:
            _note_that_it_has_replied(io)
            said = self._held(io, state, [own.message] if own.message else [])
            return responding(said, own.update)
        if guard.is_stuck(state):
            return await ending(talk, ModelResponse([AIMessage(STOPPED)]), was_streamed=False)
        guided = await self._guided(io, request, messages, talk.owed_tools if talk else ())
        ask = partial(_ask_until_readable, partial(self._ask_and_hold, io, handler))
        if talk and talk.has_the_last_word:
            ask = partial(ask_until_nothing_is_owed, talk, ask=ask)
        response = await ask(guided)
        _note_that_it_has_replied(io)
        return response

    async def _guided(
        self,
        io: IO,
        request: ModelRequest[Any],
        messages: Sequence[AnyMessage],
        owed_tools: Sequence[BaseTool],
    ) -> ModelRequest[Any]:
        """The request with the guard's notes, and with its tools as the model is to see them."""
        guard, state = self._guard, request.state
        # Outer middleware may have narrowed this list, so a lacking tool cannot be told yet.
        guard.coverage.check(request.tools, complete=False)
        move_tools = guard.move_tools and await guard.offered(io, state, guard.move_tools)
        needed = [*move_tools, *owed_tools]
        return (keeping(needed, request) if needed else request).override(
            messages=with_notes_joined(messages),
            tools=guard.described(await guard.offered(io, state, request.tools)),
        )

    async def _ask_and_hold(self, io: IO, ask: ModelHandler, request: ModelRequest[Any]) -> Any:
        """Ask the model once. No call of its reply may reach the application unjudged."""
        policy, frontend = self._guard.policy, self._frontend(io, request.state)
        if not all(isinstance(tool, BaseTool) for tool in request.tools):
            handover.check_providers_tools(policy, request.tools)
        if frontend is None:
            response = await ask(request)
            self._check(response.result)
            return response
        request = request.override(messages=handover.as_the_model_made_them(request.messages))
        is_free = all(map(policy.is_only_free, frontend))
        with nullcontext() if is_free else handover.calls_unstreamed():
            response = await ask(request)
        return replace(response, result=self._held(io, request.state, response.result))

    def _held(self, io: IO, state: Any, messages: list[Any]) -> list[Any]:
        """Keep from the application any call that it would make, and that is not free."""
        policy, frontend = self._guard.policy, self._frontend(io, state)
        if frontend is not None:
            messages = [handover.held(policy, each, frontend) for each in messages]
        self._check(messages)
        return messages

    def _check(self, messages: Sequence[Any]) -> None:
        """Raise if one of these has a call that would get round the map."""
        for each in messages:
            if not isinstance(each.content, str):
                handover.check_reply(self._guard.policy, each)
            if self._reviewed_elsewhere:
                handover.check_none_is_hidden(each, self._reviewed_elsewhere)

    def _frontend(self, io: IO, state: Any) -> dict[str, Json] | None:
        """The browser's tools. None if this agent has no node with which to hand a call over."""
        task = GraphTask(get_config(), io) if isinstance(self, HandsOver) else None
        if not (task and task.internals.has_node(f"{self.name}.before_model")):
            return None
        return handover.frontend_tools(task, state)

    async def _call_tool(self, io: IO, request: ToolCallRequest, handler: Handler) -> Output:
        """Answer one call, whatever the wrappers before the guard make of its exceptions."""
        if isinstance(request, GatedRequest):
            raise ValueError(_TWO_GUARDS)
        passage = current_passage.get()
        if passage:
            passage.error = None
        try:
            return await self._answer(io, request, handler, passage)
        except (GraphInterrupt, LedgerError, ThreadBusyError) as error:
            if isinstance(error, LedgerError):
                note_if_at_a_pause(error, request.runtime.config)
            if passage:
                passage.error = error
            raise

    async def _answer(
        self, io: IO, request: ToolCallRequest, handler: Handler, passage: Passage | None
    ) -> Output:
        """Answer one call of the turn, and give the task's update."""
        state, runtime = request.state, request.runtime
        tools = {tool.name: tool for tool in (*runtime.tools, request.tool) if tool}
        self._guard.coverage.check([*tools.values()])
        task, latest = GraphTask(runtime.config, io), latest_turn(self._guard.messages_of(state))
        shared = await self._join_turn(task, state, latest, tools)
        turn = shared.turn
        assert turn
        if (asked := unheld(request.tool_call)) is not request.tool_call:
            request = request.override(tool_call=asked, tool=turn.tools.get(asked["name"]))  # type: ignore[arg-type]
        call = _own_call(turn, task, request)
        asks_for_all = shared.asks_once and (
            await shared.gathering.join(turn, task, call) if passage else call in turn.calls
        )
        execution = Execution(turn, task, request, handler)
        if passage:
            passage.amend = execution.say_if_it_is_unknown
        with turn.keyed():
            try:
                together = turn.calls_to_ask_about(task) if asks_for_all else ()
                output = await execution.answer(call, together)
            finally:
                await turn.report(task, [execution.report])
            if isinstance(self, HandsOver):
                hand_over_once(task, execution.report, output)
            held = len(turn.calls) > 1 and self._handoffs.hold(
                task, turn, request.tool_call, output
            )
            output = held or output
            annotate(turn, turn.guard.messages_of(state), [(execution.report, output)])
            update = turn.update(task, [execution.report])
            if turn.driver.progress.concluded >= {each.key for each in turn.calls}:
                task.run.shared.pop(_name_of_the_turn(task, latest), None)  # it holds the history
            is_structured = state.get("structured_response") is not None
            is_the_reply = is_structured or bool(request.tool and request.tool.return_direct)
            if isinstance(output, ToolMessage) and not is_the_reply:
                _note_unread_results(task, True)
            if is_structured or any(tool.return_direct for tool in runtime.tools):
                ending = Ending(turn, task, request, execution.report, is_held=bool(held))
                return await ending.output(output, update)
        return with_update(output, update)

    async def _join_turn(
        self, task: GraphTask, state: Any, latest: ModelTurn, tools: Mapping[str, BaseTool]
    ) -> "_SharedTurn":
        """Open the turn, unless another of its tasks has. It keeps its map through a reload."""
        proposed = latest.unanswered()
        entry: _SharedTurn = task.run.shared.setdefault(
            _name_of_the_turn(task, latest), _SharedTurn(task.io.lock(), self._asks_once_a_turn)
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
                    # Calls that were asked about apart stay so: only its task can end an interrupt.
                    entry.asks_once &= len(task.internals.interrupts_of_this_step) < 2
                entry.turn, entry.proposed = turn, proposed
        return entry


@dataclass(slots=True)
class _SharedTurn:
    opening: Any  # a lock of the tasks' kind, sync or async
    asks_once: bool  # about all its calls
    turn: GuardedTurn | None = None
    proposed: Any = None
    gathering: Gathering = field(default_factory=Gathering)


async def _ask_until_readable(ask: ModelHandler, request: ModelRequest[Any]) -> ModelResponse[Any]:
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


def _note_unread_results(task: GraphTask, are_unread: bool) -> None:
    """A subagent that ends before its model has read a result tells nobody of its moves."""
    if subagent := task.run.subagents.get(task.agent):
        subagent.has_unread_results = are_unread


def _note_that_it_has_replied(io: IO) -> None:
    if "|" in get_config()["configurable"]["checkpoint_ns"]:  # it is in a subgraph
        _note_unread_results(GraphTask(get_config(), io), False)


def _name_of_the_turn(task: GraphTask, latest: ModelTurn) -> tuple[object, ...]:
    return "turn", task.agent, latest.id, latest.index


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
