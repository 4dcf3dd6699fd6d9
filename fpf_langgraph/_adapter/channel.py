"""The `fpf` key of a graph's state, which only the guard can write."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NotRequired, Self
from uuid import UUID

from langchain_core.messages import AnyMessage
from langgraph.channels import BaseChannel
from langgraph.config import get_config
from langgraph.graph import add_messages
from typing_extensions import TypedDict

from fpf_langgraph._adapter.langgraph import users_state

KEY = "fpf"

# Not a secret. A UUID object survives a checkpoint, and JSON from a client or model cannot be one.
_SEAL = UUID("f9f00000-0000-4000-8000-000000000001")

Json = dict[str, Any]
_Change = tuple[str, list[str], Any]  # "set", "delete" or "extend"; the path; the value


def sealed(state: Json, base: Json | None = None) -> Json:
    """A write that the channel accepts.

    Tasks that run side by side each give the `base` that they began from, and their changes add up.
    """
    if base is None:
        return {"seal": _SEAL, "state": state, "changes": []}
    return {"seal": _SEAL, "state": base, "changes": list(_changes(base, state, []))}


def _changes(old: Json, new: Json, path: list[str]) -> Iterator[_Change]:
    for key in sorted(old.keys() | new.keys()):
        before, after, here = old.get(key), new.get(key), [*path, key]
        if before == after and (key in old) == (key in new):
            continue
        if isinstance(before or {}, dict) and isinstance(after or {}, dict) and (before or after):
            yield from _changes(before or {}, after or {}, here)
        elif key not in new:
            yield "delete", here, None
        elif here[0] == "spent":
            yield "extend", here, new[key][len(before or ()) :]
        else:
            yield "set", here, after


def _changed(state: Json, action: str, path: Sequence[str], value: Any) -> Json:
    key, *rest = path
    if rest:
        return state | {key: _changed(state.get(key) or {}, action, rest, value)}
    if action == "delete":
        return {name: kept for name, kept in state.items() if name != key}
    return state | {key: [*state.get(key, ()), *value] if action == "extend" else value}


class GuardChannel(BaseChannel[Json, Any, Json]):
    """Ignores every write that is not sealed. A reducer would not do: `Overwrite` skips it."""

    __slots__ = ("_state",)

    def __init__(self, typ: Any = dict, key: str = "") -> None:
        super().__init__(typ, key)
        self._state: Json = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GuardChannel)

    @property
    def ValueType(self) -> Any:
        return dict

    @property
    def UpdateType(self) -> Any:
        return dict

    def from_checkpoint(self, checkpoint: Any) -> Self:
        channel = type(self)(self.typ, self.key)
        if isinstance(checkpoint, dict):
            channel._state = checkpoint
        return channel

    def get(self) -> Json:
        return self._state

    def update(self, values: Sequence[Any]) -> bool:
        writes = [v for v in values if isinstance(v, dict) and v.get("seal") == _SEAL]
        if writes:
            self._state = writes[0]["state"]
        for write in writes:
            for change in write["changes"]:
                self._state = _changed(self._state, *change)
        return bool(writes)


class GuardState(TypedDict):
    """Annotate a node's state with this, so that it can see the guard's."""

    messages: Annotated[list[AnyMessage], add_messages]
    fpf: NotRequired[Annotated[Json, GuardChannel]]


@dataclass(eq=False)
class NodeInput(Mapping[str, Any]):
    """The node's input type, through which a graph gains the `fpf` key.

    LangGraph also gives this type to any unannotated edge out of the node. Such an edge expects
    the user's whole state, so other keys are read from the graph when they are asked for.
    """

    messages: Sequence[AnyMessage] = ()  # names no reducer, so that it fits the user's
    fpf: Annotated[Json, GuardChannel] = field(default_factory=dict)

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key] if key in vars(self) else _keys_of(_users_state())[key]

    def __getattribute__(self, name: str) -> Any:
        # The user's own fields come before a mapping's methods: `items` is a common name.
        if not name.startswith("_") and name not in vars(self):
            state = _users_state()
            if not isinstance(state, dict) and hasattr(state, name):
                return getattr(state, name)
        return super().__getattribute__(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_keys_of(_users_state()) or vars(self))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _users_state() -> Any:
    try:
        return users_state(get_config(), with_own_writes=True)
    except (RuntimeError, StopIteration, KeyError):  # a tracer is looking, outside any task
        return {}


def _keys_of(state: Any) -> Json:
    return state if isinstance(state, dict) else vars(state)
