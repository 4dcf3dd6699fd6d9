"""What the node and the middleware share: their options, and what they tell a model or a host."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from os import PathLike
from typing import Any, Literal, TypedDict

from langchain_core.messages import AnyMessage, HumanMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.runtime import get_runtime

from fpf_core import ActiveState, Outcome, OutcomeKind, SemanticMap, ThinkingMapTraversal
from fpf_core._base.conditions import Undecided
from fpf_core._base.errors import unknown
from fpf_core._base.fields import Predicate
from fpf_core._compile.program import Move
from fpf_core._judge.case import Clock, Situation
from fpf_core._views.slice import slice_of, survey
from fpf_langgraph._adapter.channel import KEY, Json, sealed
from fpf_langgraph._adapter.coverage import Coverage
from fpf_langgraph._adapter.history import index_of, with_every_call_answered
from fpf_langgraph._adapter.langgraph import is_resuming
from fpf_langgraph._adapter.tools import Toolbox
from fpf_langgraph._ledger import Ledger, open_ledger
from fpf_langgraph._runtime.decisions import OnDecision
from fpf_langgraph._runtime.host import AboutActor, FromRuntime, Host, HostFault
from fpf_langgraph._runtime.wording import MOVE_TOOL, move_tool_spec, slice_text
from fpf_langgraph._thread import STOP_AFTER_TURNS, Recent, Thread, refused_turns

MapSource = SemanticMap | str | PathLike[str]

_MAY_YET_FIRE = (OutcomeKind.ASK, OutcomeKind.AWAIT)


class GuardWarning(UserWarning):
    """The guard is set up in a way that weakens what it promises."""


class GuardOptions(TypedDict, total=False):
    """The keywords of `GuardNode` and `GuardMiddleware`, which docs/plugin.md explains."""

    actor: FromRuntime[str | None]
    roles: AboutActor[Iterable[str]] | None
    risk_level: AboutActor[str] | None
    evidence: AboutActor[Mapping[str, Any]] | None
    approver: FromRuntime[Any]
    clock: Clock | None
    ledger: str | Ledger | None
    unmapped_tools: Literal["error", "refuse"]
    mode: Literal["enforce", "shadow"]
    hide_tools: bool
    on_decision: OnDecision | None
    guards: Sequence[Predicate]
    require_request_id: bool


class Guard:
    """A compiled map and its options. It holds no conversation, so one serves every thread."""

    def __init__(self, source: MapSource, options: GuardOptions, messages_key: str) -> None:
        for name in options.keys() - GuardOptions.__annotations__:
            raise TypeError(unknown("keyword", name, GuardOptions.__annotations__))
        self.map = source if isinstance(source, SemanticMap) else SemanticMap.load(source)
        self.engine = ThinkingMapTraversal(
            self.map, options.get("clock"), guards=options.get("guards", ())
        )
        self.program, self.judge = self.engine._program, self.engine._judge
        self.host = Host(options)
        self.ledger = open_ledger(options.get("ledger"))
        self.mode = _one_of(options, "mode", "enforce", "shadow")
        self.enforcing = self.mode == "enforce"
        self.hide_tools = self.enforcing and options.get("hide_tools", False)
        self.on_decision = options.get("on_decision")
        self.require_request_id = options.get("require_request_id", False)
        self.messages_key = messages_key
        self.toolbox = Toolbox()
        spec = move_tool_spec(self.program) if self.enforcing else None
        self.move_tools = [_move_tool(spec)] if spec else []
        strict = _one_of(options, "unmapped_tools", "error", "refuse") == "error" and self.enforcing
        self.coverage = Coverage(self.map, self.program, self.move_tools, strict=strict)
        self.has_shared_budgets = any(b.scope == "shared" for b in self.program.budgets.values())
        self.ledgered_tools = {MOVE_TOOL} | {
            tool
            for move in self.program.moves.values()
            if _may_be_claimed(move)
            for tool in move.tools
        }
        self._warned_of_ledger = False

    def now(self) -> datetime:
        return self.engine._clock()

    def is_generated(self, tool: BaseTool) -> bool:
        return any(tool is own for own in self.move_tools)

    def warn_if_ledger_is_weaker(self, checkpointer: object) -> None:
        if not (
            self._warned_of_ledger
            or self.ledger._durable
            or isinstance(checkpointer, InMemorySaver)
        ):
            self._warned_of_ledger = True
            message = (
                "the checkpointer outlives this process and the guard's ledger does not, so an"
                ' approved call could run twice; pass ledger="sqlite:///..." or "postgresql://..."'
            )
            warnings.warn(message, GuardWarning, stacklevel=2)

    def messages_of(self, state: Any) -> Sequence[AnyMessage]:
        return _key_of(state, self.messages_key) or ()

    def stored_in(self, state: Any) -> Json:
        if (stored := _key_of(state, KEY)) is None:
            raise ValueError(
                "the guard's state is not visible here: annotate this node's parameter"
                " as `state: GuardState`, or with a subclass of GuardState"
            )
        return stored  # type: ignore[no-any-return]

    def is_stuck(self, state: Any) -> bool:
        stored = self.stored_in(state)
        if not self.enforcing or refused_turns(stored) < STOP_AFTER_TURNS:
            return False
        thread = Thread(self.engine, stored)
        thread.advance_through(self.messages_of(state))
        return thread.recent.refused_before > 0

    def situation(self, state: Any) -> Situation:
        """Where the next turn will start from. Raises `HostFault`."""
        thread = Thread(self.engine, self.stored_in(state))
        thread.advance_through(self.messages_of(state))
        at = Situation(self.program, thread.state._memory, self.engine._clock, _not_looked_up)
        runtime, pin = None, thread.recent.pin
        if self.host.reads_the_runtime:
            with suppress(RuntimeError):  # the host is looking at a snapshot, outside any run
                runtime, pin = get_runtime(), pin if is_resuming(get_config()) else None
        self.host.bind(at, runtime, pin)
        return at

    def slice(self, state: Any, *, full: bool = False) -> Json:
        try:
            return slice_of(self.judge, self.situation(state), None, None, full)
        except HostFault as fault:
            return {"outcome": OutcomeKind.ABSTAIN.value, "blocked": {"*": str(fault)}}

    def prompt(self, state: Any, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        recent = Recent.of(self.stored_in(state))  # in shadow mode too, where it raises early
        if not self.enforcing:
            return list(messages)
        # Reading only what is new keeps a turn's cost flat, however long the history.
        new = 0 if recent.gaps else index_of(recent.message, messages)
        # Not a system message: some providers take those only at the start, which breaks caching.
        told = HumanMessage(slice_text(self.slice(state)))
        return [*messages[:new], *with_every_call_answered(messages[new:]), told]

    def offered(self, state: Any, tools: Sequence[Any]) -> list[Any]:
        """With `hide_tools`, only the tools that some arguments could make legal now."""
        if not self.hide_tools:
            return list(tools)
        try:
            _, moves, bridges = survey(self.judge, self.situation(state))
        except HostFault:
            moves, bridges = [], []
        open_now = {
            tool
            for case in (*moves, *bridges)
            if case.move and (not case.blockers or case.kind in _MAY_YET_FIRE)
            for tool in case.move.tools or [MOVE_TOOL]
        }

        def is_free(name: str) -> bool:
            return name not in self.program.moves_by_tool and self.program.covers(name)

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
        return self._guard.ledger

    def slice(self, state: Any, *, full: bool = False) -> dict[str, Any]:
        """What the model is told about where it stands."""
        return self._guard.slice(state, full=full)

    def decisions(self, state: Any) -> list[Outcome]:
        """The outcome of each call of the last turn. ESCALATE means that a person said no."""
        return Thread(self._guard.engine, self._guard.stored_in(state)).recent.last_outcomes()

    def active_state(self, state: Any) -> ActiveState:
        """A copy of the engine's state for this thread, to read or to change for `update`."""
        return Thread(self._guard.engine, self._guard.stored_in(state)).state

    def update(self, state: Any, active_state: ActiveState) -> dict[str, Any]:
        """The update that stores a changed state. Return it from a node, or `update_state` it."""
        thread = Thread(self._guard.engine, self._guard.stored_in(state))
        thread.state = active_state
        return {KEY: sealed(thread.to_json())}


def _may_be_claimed(move: Move) -> bool:
    checks = (*move.checks, *move.commitments)
    needs = (*move.needs, *(need for check in checks for need in check.needs))
    return (
        move.may_need_a_person
        or any(need.evidence.prompt for need in needs)
        or any(cap.budget.scope == "shared" for cap in move.caps)
    )


def _one_of(options: Mapping[str, Any], name: str, default: str, other: str) -> str:
    if (value := options.get(name, default)) not in (default, other):
        raise ValueError(f"{name} must be {default!r} or {other!r}, not {value!r}")
    return str(value)


def _key_of(state: Any, key: str) -> Any:
    if not isinstance(state, Mapping):
        return getattr(state, key, None)
    return state[key] if key in state else None  # noqa: SIM401 (a field may be named `get`)


def _not_looked_up(budget: Any, key: str, since: float | None) -> Any:
    """A slice is built where nothing may block, so it leaves shared budgets undecided."""
    raise Undecided(budget.budget_id)


def _move_tool(spec: Json) -> BaseTool:
    def outside_the_guard(**_: Any) -> None:
        raise RuntimeError(f"only the guard can run {MOVE_TOOL}")

    return StructuredTool(
        name=spec["name"],
        description=spec["description"],
        args_schema=spec["parameters"],
        func=outside_the_guard,
    )
