"""The guard's keys in a graph's state, which only the guard can write.

`fpf` holds the checkpoint's copy of the thread, and is saved whole after every turn. So large
evidence goes under `fpf_evidence`, of which only the writes are saved. In its place `fpf` has a
record with no value, which opens no move.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NotRequired, Self
from uuid import UUID, uuid4

from langchain_core.messages import AnyMessage
from langgraph.channels import BaseChannel, DeltaChannel
from langgraph.graph import add_messages
from typing_extensions import TypedDict

from fpf_core._seam.values import MAPPING, compact, digest
from fpf_langgraph._runtime.changes import (
    NOTES,
    PLACE,
    Change,
    Json,
    changed,
    changes_between,
    value_at,
)
from fpf_langgraph._runtime.thread import Update

KEY, LARGE = "fpf", "fpf_evidence"
MAX_INLINE_CHARS = 2000

# Not a secret. A UUID object survives a checkpoint, and JSON from a client or model cannot be one.
_SEAL = UUID("f9f00000-0000-4000-8000-000000000001")
_ELSEWHERE = f"is kept under {LARGE}, and was not found there"
_WRITES_BETWEEN_SNAPSHOTS = 250


def copy_in(state: Any) -> Json | None:
    """The checkpoint's copy, whole, or None if this state does not show it."""
    copy: Json | None = key_of(state, KEY)
    large = key_of(state, LARGE)
    return changed(copy, _found_elsewhere(copy, large)) if copy and large else copy


def key_of(state: Any, key: str) -> Any:
    return state.get(key) if isinstance(state, MAPPING) else getattr(state, key, None)


def turn_writes(state: Any, updates: Sequence[Update]) -> Json:
    """The update that a task returns. Those of tasks that run side by side add up."""
    held, small, large = key_of(state, LARGE) or {}, [], []
    for version, (path, value, deleted), _ in updates:
        if path[0] == "evidence":
            if not deleted and len(compact(value[0])) > MAX_INLINE_CHARS:
                large.append([list(path[1:]), value, False])
                value = [None, *value[1:3], _ELSEWHERE]
            elif value_at(held, path[1:]):
                large.append([list(path[1:]), None, True])
        small.append([version, list(path), value, deleted])
    writes = {KEY: {"seal": _SEAL, "updates": small}}
    return writes | {LARGE: {"seal": _SEAL, "changes": large}} if large else writes


def host_writes(state: Any, new: Json, fresh: Json) -> Json:
    """The update that puts `new` in place of the engine's state, or of `fresh` if it has none."""
    copy, large = key_of(state, KEY), key_of(state, LARGE) or {}
    unchanged = [c.path for c in _found_elsewhere(copy, large) if value_at(new, c.path) == c.value]
    new = changed(new, [Change(path, value_at(copy, path)) for path in unchanged])
    return {KEY: {"seal": _SEAL, "id": uuid4().hex, "state": new, "fresh": fresh, "changes": []}}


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
        if not values:  # as after every step that is not the guard's
            return False
        writes = [value for value in values if _is_sealed(value)]
        updates = [update for write in writes for update in write.get("updates", ())]
        if updates:
            updates.sort(key=lambda update: update[0])
            changes = (Change(tuple(path), value, gone) for _, path, value, gone in updates)
            self._state = changed(self._state, changes)
        for write in writes:
            if "state" in write:
                self._state = _edited(self._state, write)
        return bool(writes)


class LargeEvidenceChannel(DeltaChannel[Json]):
    """It too ignores every write that is not sealed."""

    __slots__ = ()

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([value for value in values if _is_sealed(value)])

    def replay_writes(self, writes: Sequence[Any]) -> None:
        super().replay_writes([write for write in writes if _is_sealed(write[2])])


def _with_writes(held: Json, writes: Sequence[Json]) -> Json:
    changes = (Change(tuple(path), *rest) for write in writes for path, *rest in write["changes"])
    return changed(held, changes)


LARGE_CHANNEL = LargeEvidenceChannel(_with_writes, snapshot_frequency=_WRITES_BETWEEN_SNAPSHOTS)


class GuardState(TypedDict):
    """A graph's state with the guard's in it. Annotate a node with this so that it sees both.

    ```python
    def model(state: GuardState):
        return {"messages": [llm.invoke(guard.messages(state))]}
    ```
    """

    messages: Annotated[list[AnyMessage], add_messages]
    fpf: NotRequired[Annotated[Json, GuardChannel]]
    fpf_evidence: NotRequired[Annotated[Json, LARGE_CHANNEL]]


def _is_sealed(write: Any) -> bool:
    return isinstance(write, dict) and write.get("seal") == _SEAL


def _found_elsewhere(copy: Json, large: Json) -> Iterator[Change]:
    for evidence_id, records in large.items():
        for key, record in records.items():
            path = ("evidence", evidence_id, key)
            if value_at(copy, path) == [None, *record[1:3], _ELSEWHERE]:
                yield Change(path, record)


def _edited(copy: Json, write: Json) -> Json:
    """Take in a write that the ledger has not seen, and keep it for the next turn to pass on.

    It is the host's or, from a thread that paused under format 1, a finished sibling's.
    """
    before = copy or write.get("fresh") or (write["state"] if write["changes"] else {})
    after = before if write["changes"] else _guards_own(before) | write["state"]
    for action, path, value in write["changes"]:
        whole = [*value_at(after, path, []), *value] if action == "extend" else value
        after = changed(after, [Change(tuple(path), whole, action == "delete")])
    changes = [c for c in changes_between(before, after) if c.path[0] not in (NOTES, PLACE)]
    edit = {
        "id": write.get("id") or digest([write["state"], write["changes"]]),
        "changes": [[list(path), value, deleted] for path, value, deleted in changes],
    }
    place = before.get(PLACE, {})
    return after | {PLACE: place | {"edits": [*place.get("edits", ()), edit]}}


def _guards_own(copy: Json) -> Json:
    return {NOTES: copy[NOTES]} if NOTES in copy else {}
