"""What the node and the middleware share: their options, and what they tell a model or a host."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from langchain_core.messages import AnyMessage, HumanMessage
from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime, get_runtime

from fpf_core import ActiveState, Outcome, OutcomeKind, SemanticMap
from fpf_core._seam import Clock, Memory, Situation, slice_of, survey
from fpf_core._seam.values import Predicate, unknown
from fpf_langgraph._adapter.channel import copy_in, host_writes, key_of
from fpf_langgraph._adapter.coverage import Coverage
from fpf_langgraph._adapter.history import interval_since, with_every_call_answered
from fpf_langgraph._adapter.move_tool import is_generated, move_tool
from fpf_langgraph._adapter.prompt import Descriptions, with_notes_joined
from fpf_langgraph._adapter.runs import run_of
from fpf_langgraph._adapter.tools import Toolbox
from fpf_langgraph._ledger import Ledger
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.decisions import OnDecision
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._runtime.io import IO, SYNC, run_sync
from fpf_langgraph._runtime.news import Newsdesk
from fpf_langgraph._runtime.notes import STOP_AFTER_TURNS, Notes
from fpf_langgraph._runtime.policy import Policy, between_turns, one_of
from fpf_langgraph._runtime.prerequisites import prerequisites_of
from fpf_langgraph._runtime.wording import MOVE_TOOL, SLICE_FORMS, move_tool_spec, slice_text

_T = TypeVar("_T")
_Soon: TypeAlias = _T | Awaitable[_T]
FromRuntime: TypeAlias = _T | Callable[[Runtime[Any]], _Soon[_T]]
AboutActor: TypeAlias = FromRuntime[_T] | Callable[[Runtime[Any], str | None], _Soon[_T]]
MapSource = SemanticMap | str | PathLike[str]

_MAY_YET_FIRE = (OutcomeKind.ASK, OutcomeKind.AWAIT)


class GuardOptions(TypedDict, total=False):
    """The keywords of `GuardNode` and `GuardMiddleware`, which docs/plugin.md explains."""

    actor: FromRuntime[str | None]
    roles: AboutActor[Iterable[str]] | None
    risk_level: AboutActor[str] | None
    evidence: AboutActor[Mapping[str, Any]] | None
    constants: AboutActor[Mapping[str, Any]] | None
    approver: FromRuntime[Any]
    clock: Clock | None
    ledger: str | Ledger | None
    unmapped_tools: Literal["error", "refuse"]
    mode: Literal["enforce", "shadow"]
    slice: Literal["changes", "none", "trailing"]
    hide_tools: bool
    on_decision: OnDecision | None
    guards: Sequence[Predicate]
    require_request_id: bool
    shared_state: bool
    batch_asks: bool


class Guard:
    """A policy with LangChain's tools and messages around it."""

    def __init__(self, source: MapSource, options: GuardOptions, messages_key: str) -> None:
        for name in options.keys() - GuardOptions.__annotations__:
            raise TypeError(unknown("keyword", name, GuardOptions.__annotations__))
        semantic_map = source if isinstance(source, SemanticMap) else SemanticMap.load(source)
        self.policy = policy = Policy(semantic_map, options)
        self.hide_tools = policy.enforcing and options.get("hide_tools", False)
        self.messages_key, self._options, self._is_reloaded = messages_key, options, False
        self.slice_form = one_of(options, "slice", *SLICE_FORMS)
        self.newsdesk = Newsdesk(policy.engine)
        self._descriptions = Descriptions(partial(prerequisites_of, policy.program))
        self.toolbox = Toolbox(policy.program.map_format)
        spec = move_tool_spec(policy.program) if policy.enforcing else None
        self.move_tools = [move_tool(spec)] if spec else []
        strict = one_of(options, "unmapped_tools", "error", "refuse") == "error"
        self.coverage = Coverage(
            semantic_map,
            policy.program,
            self.move_tools,
            strict=strict and policy.enforcing,
            is_a_teams=policy.shares_state,
        )

    def with_map(self, source: MapSource) -> "Guard":
        """A guard with the same options and ledger. Raises `MapError` if the map will not do."""
        successor = Guard(source, self._options | {"ledger": self.policy.ledger}, self.messages_key)
        successor.coverage.check_like(self.coverage)
        successor.policy.carry_on_from(self.policy)
        successor._is_reloaded = True
        return successor

    def messages_of(self, state: Any) -> Sequence[AnyMessage]:
        return key_of(state, self.messages_key) or ()

    def copy_in(self, state: Any) -> Json:
        """The checkpoint's copy of the thread."""
        copy = copy_in(state)
        if copy is None:
            raise ValueError(
                "the guard's state is not visible here: annotate this node's parameter"
                " as `state: GuardState`, or with a subclass of GuardState. Give"
                " create_react_agent such a subclass as its state_schema"
            )
        return copy

    def memory_in(self, state: Any) -> Memory:
        return Memory.from_json(self.copy_in(state) or self.policy.fresh_state())

    def is_stuck(self, state: Any) -> bool:
        notes = Notes.of(self.copy_in(state))
        if not self.policy.enforcing or notes.refused_turns < STOP_AFTER_TURNS:
            return False
        return not self._has_a_person_written(state, notes)

    async def situation(self, io: IO, state: Any) -> Situation:
        """Where the next turn will start from. Raises `HostFault`."""
        policy, notes = self.policy, Notes.of(self.copy_in(state))
        at = between_turns(policy.program, self.memory_in(state), policy.clock)
        if not policy.host.says_anything:
            return at
        runtime, pin = None, notes.pin
        if pin and self._has_a_person_written(state, notes):
            pin = None
        if policy.host.reads_the_runtime:
            with suppress(RuntimeError):  # the host is looking at a snapshot, outside any run
                runtime = get_runtime()
                run = run_of(runtime) if notes.pin and runtime.execution_info else None
                if run and notes.run == run.id:  # so nobody has written since
                    pin = notes.pin if notes.resumed else None
        said = await policy.host.read(io, at, runtime, pin)
        policy.host.bind(at, said)
        at.program = policy.judge_under(said).program
        return at

    def _has_a_person_written(self, state: Any, notes: Notes) -> bool:
        messages = self.messages_of(state)
        return interval_since(messages, self.policy.program, notes.message).person_wrote

    async def slice(self, io: IO, state: Any, *, full: bool = False) -> Json:
        try:
            return slice_of(self.policy.judge, await self.situation(io, state), None, None, full)
        except HostFault as fault:
            return {"outcome": OutcomeKind.ABSTAIN.value, "blocked": {"*": str(fault)}}

    async def prompt(self, io: IO, state: Any, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        self.copy_in(state)  # raises early, in shadow mode too
        if not self.policy.enforcing:
            return list(messages)
        history = with_notes_joined(with_every_call_answered(messages))
        if self.slice_form == "trailing":
            # Not a system message, which some providers take only at the start.
            history.append(HumanMessage(slice_text(await self.slice(io, state))))
        return history

    def described(self, tools: Sequence[Any]) -> list[Any]:
        """The tools as a model is shown them, each saying what it needs first."""
        if not self.policy.enforcing or self.slice_form != "changes":
            return list(tools)
        describe = self._descriptions.described
        return [describe(tool) if isinstance(tool, BaseTool) else tool for tool in tools]

    async def offered(self, io: IO, state: Any, tools: Sequence[Any]) -> list[Any]:
        """With `hide_tools`, only the tools that some arguments could make legal now."""
        if self._is_reloaded:
            tools = [*(tool for tool in tools if not is_generated(tool)), *self.move_tools]
        if not self.hide_tools:
            return list(tools)
        try:
            _, moves, bridges = survey(self.policy.judge, await self.situation(io, state))
        except HostFault:
            moves, bridges = [], []
        open_now = {
            tool
            for case in (*moves, *bridges)
            if case.move and (not case.blockers or case.kind in _MAY_YET_FIRE)
            for tool in case.move.tools or [MOVE_TOOL]
        }

        def is_free(name: str) -> bool:
            return name not in self.policy.program.moves_by_tool and self.policy.program.covers(
                name
            )

        return [
            tool
            for tool in tools
            if not isinstance(tool, BaseTool) or tool.name in open_now or is_free(tool.name)
        ]


class GuardBase:
    """The host's view of a thread. `state` is a node's state, or a snapshot's `values`."""

    _guard: Guard

    @property
    def ledger(self) -> Ledger:
        """The record of what has happened: its queue, its trail and its unknown calls."""
        return self._guard.policy.ledger

    def reload(self, semantic_map: MapSource | None = None) -> None:
        """Take a new map or, with none, read the map's file and its includes again.

        ```python
        try:
            guard.reload()
        except MapError as error:
            logger.error("The old map stays: %s", error)
        ```

        A turn under way keeps its map. A call that waits for a person is asked about again only if
        the change touches its move. Raises `MapError`, and changes nothing, if the map has a fault
        or does not fit the tools.
        """
        guard = self._guard
        source = guard.policy.map._afresh() if semantic_map is None else semantic_map
        self._guard = guard.with_map(source)

    def slice(self, state: Any, *, full: bool = False) -> dict[str, Any]:
        """Where the thread stands, and what can be done from there."""
        return run_sync(self._guard.slice(SYNC, state, full=full))

    def decisions(self, state: Any) -> list[Outcome]:
        """The outcome of each call of the last turn. ESCALATE means that a person said no."""
        return Notes.of(self._guard.copy_in(state)).last_outcomes()

    def active_state(self, state: Any) -> ActiveState:
        """A copy of the engine's state for this thread, to read or to change for `update`."""
        return self._guard.policy.engine._holding(self._guard.memory_in(state))

    def update(self, state: Any, active_state: ActiveState) -> dict[str, Any]:
        """The update that stores a changed state. Return it from a node, or `update_state` it."""
        self._guard.copy_in(state)  # raises if this state does not show it
        return host_writes(state, active_state.to_dict(), self._guard.policy.fresh_state())
