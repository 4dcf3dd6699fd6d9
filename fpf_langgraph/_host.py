"""What the host says of each turn: who acts, in what roles, at what risk and on what evidence."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from fpf_core import ActiveState
from fpf_core._fields import parse_risk
from fpf_core._json import quoted
from fpf_langgraph._decisions import Approver

_T = TypeVar("_T")
FromRuntime: TypeAlias = _T | Callable[[Runtime[Any]], _T]
AboutActor: TypeAlias = FromRuntime[_T] | Callable[[Runtime[Any], str | None], _T]


class Caller(TypedDict):
    """Who a run seems to come from. LangGraph does not restore a context on resume."""

    actor: str | None
    has_context: bool


class Pin(TypedDict):
    """The actor as they were when a person was asked."""

    caller: Caller
    actor: str | None
    roles: list[str]
    risk_level: str


class HostFault(Exception):
    """One of the host's callables failed, so no move can be judged."""


class _SomeoneElses(BaseException):
    """Not an `Exception`, so that a callable's own fallback cannot swallow it."""


class _Impersonal:
    """A runtime without the parts that say who is calling."""

    def __init__(self, runtime: Runtime[Any] | None) -> None:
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
        if inspect.iscoroutinefunction(given):
            raise TypeError(f"{name}= cannot be async; look the value up first, into the context")
        parameters = inspect.signature(given).parameters.values() if callable(given) else ()
        required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        return cls(name, given, takes_actor=len(required) == 2)

    def read(self, runtime: Any, actor: str | None = None) -> Any:
        if not callable(self.given):
            return self.given
        return self.given(runtime, actor) if self.takes_actor else self.given(runtime)


def _names(roles: str | Iterable[str] | None) -> list[str]:
    names = [roles] if isinstance(roles, str) else list(roles or ())
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"roles are strings, not {names!r}")
    return sorted(names)


def _identifier(value: Any) -> str | None:
    return None if value is None else str(value)


def _renew(state: ActiveState, evidence: Mapping[str, Any] | Iterable[str] | None) -> None:
    held = evidence if isinstance(evidence, Mapping) else dict.fromkeys(_names(evidence))
    for evidence_id, value in held.items():
        state.add_evidence(evidence_id, value)


_APPLY: dict[str, Callable[[ActiveState, Any], None]] = {
    "actor": lambda state, actor: setattr(state._memory, "actor", _identifier(actor)),
    "roles": lambda state, roles: state.rebind(roles=_names(roles)),
    "risk_level": lambda state, level: state.rebind(risk_level=parse_risk(level)),
    "evidence": _renew,
}


class Host:
    def __init__(self, *, approver: Any, **given: Any) -> None:
        self._approver = _Setting.of("approver", approver)
        self._actor = _Setting.of("actor", given["actor"])
        self._settings = [_Setting.of(k, given[k]) for k in _APPLY if given[k] is not None]
        if isinstance(given["risk_level"], str):
            parse_risk(given["risk_level"])

    def caller(self, runtime: Runtime[Any] | None) -> Caller:
        actor = None
        with suppress(Exception):  # `bind` reports it, if it matters
            actor = _identifier(self._actor.read(runtime))
        return Caller(actor=actor, has_context=bool(runtime and runtime.context is not None))

    def pin(self, state: ActiveState, runtime: Runtime[Any] | None) -> Pin:
        memory = state._memory
        return Pin(
            caller=self.caller(runtime),
            actor=memory.actor,
            roles=list(memory.roles),
            risk_level=memory.risk_level,
        )

    def bind(self, state: ActiveState, runtime: Runtime[Any] | None, pin: Pin | None) -> None:
        """Read every setting into the state. Raises `HostFault`.

        With a pin, this run is someone else's, so a setting that looks at who is calling would
        describe the wrong person. It keeps its pinned value, and the others are read afresh.
        """
        if pin:
            state.rebind(actor=pin["actor"], roles=pin["roles"], risk_level=pin["risk_level"])
        seen = _Impersonal(runtime) if pin or runtime is None else runtime
        for setting in self._settings:
            if pin and setting.name == "actor":
                continue
            try:
                _APPLY[setting.name](state, setting.read(seen, state._memory.actor))
            except _SomeoneElses:
                continue
            except Exception as error:
                raise HostFault(_failure(setting, error)) from error

    def approver(self, runtime: Runtime[Any]) -> Approver | None:
        """Whoever resumed this run. Raises `HostFault`."""
        try:
            person = self._approver.read(runtime)
            if person is None or isinstance(person, str):
                return Approver(id=person, roles=[]) if person else None
            if isinstance(person, Mapping):
                return Approver(id=_identifier(person.get("id")), roles=_names(person.get("roles")))
            return Approver(id=_identifier(person.id), roles=_names(getattr(person, "roles", ())))
        except Exception as error:
            raise HostFault(_failure(self._approver, error)) from error


def _failure(setting: _Setting, error: Exception) -> str:
    return f"the host's {setting.name}= failed: {quoted(f'{type(error).__name__}: {error}')}"
