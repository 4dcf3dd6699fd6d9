"""What the node and the middleware share: their options, and what they tell a model or a host."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, cast
from uuid import uuid4

from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime

from fpf_core import ActiveState, Outcome, OutcomeKind, SemanticMap
from fpf_core._seam import Clock, Turn
from fpf_core._seam.values import Predicate, unknown
from fpf_langgraph._adapter.channel import (
    host_update,
    last_outcomes,
    messages_in_state,
    refused_turns,
)
from fpf_langgraph._adapter.coverage import Coverage
from fpf_langgraph._adapter.messages import find_latest_turn, interval_since
from fpf_langgraph._adapter.task import GraphTask, task_now
from fpf_langgraph._adapter.thread import DefaultLedger, preview_thread, visible_pointer
from fpf_langgraph._adapter.toolbox import Descriptions, Toolbox, is_generated, move_tool
from fpf_langgraph._ledger import Ledger, open_ledger
from fpf_langgraph._runtime.decisions import OnDecision
from fpf_langgraph._runtime.guidance import ChangeNotifier, prerequisites_of
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._runtime.io import IO, SYNC, run_sync
from fpf_langgraph._runtime.judging import unsettled_among
from fpf_langgraph._runtime.policy import Policy, one_of
from fpf_langgraph._runtime.snapshot import Draft
from fpf_langgraph._runtime.state import Json, changes_between, copied
from fpf_langgraph._runtime.wording import (
    MOVE_TOOL,
    WITHDRAW_TOOL,
    move_tool_spec,
    withdraw_tool_spec,
)

STOP_AFTER_TURNS = 5

_T = TypeVar("_T")
_Soon: TypeAlias = _T | Awaitable[_T]
FromRuntime: TypeAlias = _T | Callable[[Runtime[Any]], _Soon[_T]]
AboutActor: TypeAlias = FromRuntime[_T] | Callable[[Runtime[Any], str | None], _Soon[_T]]
MapSource = SemanticMap | str | PathLike[str]

_MAY_YET_FIRE = (OutcomeKind.ASK, OutcomeKind.AWAIT)


class GuardOptions(TypedDict, total=False):
    """The keywords of `GuardNode` and `GuardMiddleware`, which the manual explains."""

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
    slice: Literal["changes", "none"]
    hide_tools: bool
    on_decision: OnDecision | None
    guards: Sequence[Predicate]
    require_request_id: bool | None
    shared_state: bool
    batch_asks: bool
    is_yes: Callable[[str], _Soon[bool]] | None


class Guard:
    """A policy with LangChain's tools and messages around it."""

    def __init__(
        self, source: MapSource, options: GuardOptions, messages_key: str, toolbox: Toolbox
    ) -> None:
        for name in options.keys() - GuardOptions.__annotations__:
            raise TypeError(unknown("keyword", name, GuardOptions.__annotations__))
        semantic_map = source if isinstance(source, SemanticMap) else SemanticMap.load(source)
        given = options.get("ledger")
        self.ledger = cast(Ledger, DefaultLedger()) if given is None else open_ledger(given)
        self.policy = policy = Policy(semantic_map, options, self.ledger)
        self.hide_tools = policy.enforcing and options.get("hide_tools", False)
        self.messages_key, self._options, self._is_reloaded = messages_key, options, False
        self.messages_of = partial(messages_in_state, messages_key)
        self.tells_changes = one_of(options, "slice", "changes", "none") == "changes"
        self.notifier = ChangeNotifier(policy.engine)
        self._descriptions = Descriptions(partial(prerequisites_of, policy.program))
        self.toolbox = toolbox
        spec = move_tool_spec(policy.program) if policy.enforcing else None
        self.move_tools = [move_tool(spec)] if spec else []
        self.move_tools += [move_tool(withdraw_tool_spec())] * policy.has_background_reviews
        strict = one_of(options, "unmapped_tools", "error", "refuse") == "error"
        self.coverage = Coverage(policy, self.move_tools, strict=strict and policy.enforcing)

    def with_map(self, source: MapSource) -> "Guard":
        """A guard with the same options and ledger. Raises `MapError` if the map will not do."""
        options = self._options | {"ledger": self.ledger}
        successor = Guard(source, options, self.messages_key, self.toolbox)
        successor.coverage.check_like(self.coverage)
        successor._is_reloaded = True
        return successor

    def expect(self, checkpointer: Any = None, *, part: object = None) -> None:
        """Note what the guard is being built into, where that tells the default ledger's place."""
        if isinstance(self.ledger, DefaultLedger):
            self.ledger._expect(checkpointer, part=part)

    def is_stuck(self, state: Any) -> bool:
        pointer = visible_pointer(state)
        if not self.policy.enforcing or refused_turns(pointer) < STOP_AFTER_TURNS:
            return False
        return not interval_since(self.messages_of(state), pointer["message"]).person_wrote

    def message_under_way(self, state: Any) -> str:
        """The id of the model's latest message, unless a person has written since."""
        latest = find_latest_turn(self.messages_of(state))
        return latest.id if latest and not latest.person_wrote_after else ""

    async def thread(self, io: IO, state: Any, task: GraphTask | None = None) -> Draft:
        """The thread that this state points to, as its next turn will find it."""
        pointer, messages = visible_pointer(state), self.messages_of(state)
        return await preview_thread(self.policy, self.ledger, io, pointer, messages, task)

    async def next_turn(self, io: IO, state: Any) -> Turn:
        """The thread as its next turn will find it. Raises `HostFault`."""
        policy, task = self.policy, task_now(io)
        thread = await self.thread(io, state, task)
        agent = visible_pointer(state).get("agent", "")
        unsettled = unsettled_among(thread.records, None if policy.shares_state else agent)
        turn = Turn.upcoming(policy.judge, thread.memory, policy.clock, unsettled)
        notes = thread.notes
        if not policy.host.says_anything:
            return turn
        at, pin = turn.situation(), notes.pin
        if task and notes.run == task.run.id:  # so nobody has written since
            pin = None if task.facts.has_input else pin
        elif pin and interval_since(self.messages_of(state), notes.message).person_wrote:
            pin = None
        identity = await policy.host.read(io, at, task and task.runtime, pin)
        policy.host.bind(at, identity)
        return Turn.upcoming(policy.judge_under(identity), thread.memory, policy.clock, unsettled)

    async def slice(self, io: IO, state: Any, *, full: bool = False) -> Json:
        try:
            return (await self.next_turn(io, state)).slice(full=full)
        except HostFault as fault:
            return {"outcome": OutcomeKind.ABSTAIN.value, "blocked": {"*": str(fault)}}

    def described(self, tools: Sequence[Any]) -> list[Any]:
        """The tools as a model is shown them, each saying what it needs first."""
        if not self.policy.enforcing or not self.tells_changes:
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
            offers = (await self.next_turn(io, state)).offers()
        except HostFault:
            offers = []
        open_now = {
            tool
            for case in (offer.case for offer in offers)
            if case.move and (not case.blockers or case.kind in _MAY_YET_FIRE)
            for tool in case.move.tools or [MOVE_TOOL]
        } | {WITHDRAW_TOOL}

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
        return self._guard.ledger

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
        """The outcome of each call of the last turn. ESCALATE: a person said no, or is asked."""
        return last_outcomes(visible_pointer(state))

    def active_state(self, state: Any) -> ActiveState:
        """A copy of the engine's state for this thread, to read or to change for `update`."""
        guard = self._guard
        memory = run_sync(guard.thread(SYNC, state)).memory
        return guard.policy.engine._holding(copied(memory), (visible_pointer(state), memory))

    def update(self, state: Any, active_state: ActiveState) -> dict[str, Any]:
        """The update that stores a changed state. Return it from a node, or `update_state` it.

        It holds only the host's changes, so it does not undo a move that was made meanwhile.
        """
        guard = self._guard
        pointer, as_read = active_state._source or (None, None)
        if as_read is None or pointer != visible_pointer(state):
            as_read = run_sync(guard.thread(SYNC, state)).memory
        before, after = guard.policy.engine._holding(as_read).to_dict(), active_state.to_dict()
        changes = [
            [list(c.path), c.value, c.deleted]
            for c in changes_between(before, after | {"began": before["began"]})
        ]
        return host_update({"id": uuid4().hex, "changes": changes})
