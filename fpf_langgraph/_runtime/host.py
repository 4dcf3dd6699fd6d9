"""What the host says of each turn: who acts, in what roles, and under what facts and limits."""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NotRequired

from typing_extensions import TypedDict

from fpf_core._seam import Person, Situation, overridden
from fpf_core._seam.values import GuardWarning, parse_risk, plain, quoted
from fpf_langgraph._ledger.people import identifier_of, names_in, person_of
from fpf_langgraph._runtime.io import IO

_FROZEN = (
    "someone other than the actor resumed this run, and {name}= reads the runtime's context or"
    " server_info, which would describe them. So it keeps the value that it had at the pause. To"
    " have it read afresh, look it up by the actor: {name}=lambda runtime, actor: ..."
)


class Caller(TypedDict):
    """Who a run seems to come from. LangGraph does not restore a context on resume."""

    actor: str | None
    has_context: bool


class Identity(TypedDict):
    """What the host said of the actor, kept for runs that someone else resumes."""

    caller: Caller
    actor: str | None
    roles: list[str]
    risk_level: str
    evidence: dict[str, Any]
    time: float  # when the evidence was read
    constants: NotRequired[dict[str, Any]]  # only those that the host gave


class HostFault(Exception):
    """One of the host's callables failed, so no move can be judged."""


class _SomeoneElses(BaseException):
    """Not an `Exception`, so that a callable's own fallback cannot swallow it."""


class _Impersonal:
    """A runtime without the parts that say who is calling."""

    def __init__(self, runtime: Any) -> None:
        self._runtime = runtime

    def __getattr__(self, name: str) -> Any:
        if self._runtime is None or name in ("context", "server_info"):
            raise _SomeoneElses
        return getattr(self._runtime, name)


@dataclass(frozen=True, slots=True)
class _Setting:
    name: str
    given: Any
    takes_actor: bool

    @classmethod
    def of(cls, name: str, given: Any) -> "_Setting":
        parameters = inspect.signature(given).parameters.values() if callable(given) else ()
        required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        return cls(name, given, takes_actor=len(required) == 2)

    async def read(self, io: IO, runtime: Any, actor: str | None = None) -> Any:
        if not callable(self.given):
            return self.given
        value = self.given(runtime, actor) if self.takes_actor else self.given(runtime)
        return await io.result_of(value) if inspect.isawaitable(value) else value


def _evidence(given: Mapping[str, Any] | Iterable[str] | None) -> Any:
    return plain(given if isinstance(given, Mapping) else dict.fromkeys(names_in(given)))


def _constants(declared: Mapping[str, Any], given: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"constants are a mapping of names to values, not {type(given).__name__}")
    merged = overridden(declared, given or {})
    return {name: merged[name] for name in given or ()}


class Host:
    def __init__(self, options: Mapping[str, Any], constants: Mapping[str, Any]) -> None:
        self._readers: dict[str, Callable[[Any], Any]] = {
            "actor": identifier_of,
            "roles": names_in,
            "risk_level": parse_risk,
            "evidence": _evidence,
            "constants": partial(_constants, constants),
        }
        self._approver = _Setting.of("approver", options.get("approver"))
        self._actor = _Setting.of("actor", options.get("actor"))
        given = {name: options[name] for name in self._readers if options.get(name) is not None}
        self._settings = [_Setting.of(name, value) for name, value in given.items()]
        self.says_anything = bool(given)
        self.reads_the_runtime = any(map(callable, given.values()))
        # With an approver and no way to tell who is calling, any resumed run may be the approver's.
        self._is_blind = self._approver.given is not None and not callable(self._actor.given)
        for name, value in given.items():
            if not callable(value):
                self._readers[name](value)

    def bind(self, at: Situation, said: Identity) -> None:
        """Put what the host has said into the state. Raises `HostFault`."""
        memory, given = at.memory, {setting.name for setting in self._settings}
        if "actor" in given:
            memory.actor = said["actor"]
        if "roles" in given:
            memory.roles = tuple(said["roles"])
        if "risk_level" in given:
            memory.risk_level = said["risk_level"]
        if at.program.sensitive:  # the identity is saved in the ledger
            said["evidence"] = at.masker.for_storage(said["evidence"])
            if "constants" in said:
                said["constants"] = at.masker.for_storage(said["constants"])
        for name, value in said["evidence"].items():
            try:
                at.supply(name, None, value, said["time"])
            except ValueError as error:
                raise HostFault(_failure("evidence", error)) from error

    def inherited(self, pin: Identity, at: Situation) -> Identity:
        """Another agent's pin, for the settings that this host would have to read from the run."""
        known = at.program.constants
        constants = {name: v for name, v in pin.get("constants", {}).items() if name in known}
        theirs: dict[str, Any] = {**pin, "constants": constants}
        own = _unsaid(at, pin["caller"]) | {"time": pin["time"]}
        for setting in self._settings:
            name, given = setting.name, setting.given
            own[name] = theirs[name] if callable(given) else self._readers[name](given)
        return own  # type: ignore[return-value]

    async def read(self, io: IO, at: Situation, runtime: Any, pin: Identity | None) -> Identity:
        """Read every setting. Raises `HostFault`.

        In someone else's run, a setting that looks at who is calling keeps its pinned value.
        """
        caller = await self._caller(io, runtime)
        said: Any = _unsaid(at, caller)
        someone_else = pin is not None and pin["caller"] != caller
        if pin and someone_else:
            said = dict(pin)
        # Settings that may not see who is calling. Limits have no safe side, as fewer roles are.
        sheltered = set(self._readers) if someone_else or runtime is None else set()
        if pin and self._is_blind and "constants" in pin:
            sheltered.add("constants")
            said["constants"] = pin["constants"]
        for setting in self._settings:
            if setting.name == "actor" and someone_else:
                continue
            if setting.name == "actor" and caller["actor"] is not None:
                said["actor"] = caller["actor"]
                continue
            seen = _Impersonal(runtime) if setting.name in sheltered else runtime
            try:
                value = await setting.read(io, seen, said["actor"])
                said[setting.name] = self._readers[setting.name](value)
            except _SomeoneElses:
                if someone_else and runtime is not None:
                    warnings.warn(_FROZEN.format(name=setting.name), GuardWarning, stacklevel=2)
                continue
            except Exception as error:
                raise HostFault(_failure(setting.name, error)) from error
            if setting.name == "evidence":
                said["time"] = at.time
        if pin and self._is_blind:
            said["roles"] = [role for role in said["roles"] if role in pin["roles"]]
        if pin and "constants" in said:  # they may have been pinned under another map
            try:
                self._readers["constants"](said["constants"])
            except ValueError as error:
                raise HostFault(_failure("constants", error)) from error
        return said  # type: ignore[no-any-return]

    async def _caller(self, io: IO, runtime: Any) -> Caller:
        try:
            actor = identifier_of(await self._actor.read(io, runtime))
        except Exception:  # `read` reports it, if it matters
            actor = None
        return Caller(actor=actor, has_context=bool(runtime and runtime.context is not None))

    async def approver(
        self, io: IO, runtime: Any, wanted: Collection[str] | None = ()
    ) -> Person | None:
        """Whoever resumed this run. Raises `HostFault`.

        Votes are stored, so of their other attributes only those `wanted` are read. None is all.
        """
        try:
            return person_of(await self._approver.read(io, runtime), wanted)
        except Exception as error:
            raise HostFault(_failure("approver", error)) from error


def _unsaid(at: Situation, caller: Caller) -> dict[str, Any]:
    """A pin in which the host has yet to say anything."""
    memory = at.memory
    held = {"actor": memory.actor, "roles": list(memory.roles), "risk_level": memory.risk_level}
    return {"caller": caller, "evidence": {}, "time": at.time} | held


def _failure(name: str, error: Exception) -> str:
    return f"the host's {name}= failed: {quoted(f'{type(error).__name__}: {error}')}"
