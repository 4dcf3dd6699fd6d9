"""The guard's key in a graph's state, which only the guard can write.

The thread's state is in the ledger. `fpf` only points to it, and has what the graph's own edges
need to know of the last turn. It also carries the host's edits until the next turn takes them in.
"""

from collections.abc import Sequence
from dataclasses import field, is_dataclass, make_dataclass
from typing import Annotated, Any, NotRequired, Self, get_type_hints
from uuid import UUID

from langchain_core.messages import AnyMessage
from langgraph.channels import BaseChannel
from langgraph.graph import add_messages
from pydantic import BaseModel, Field, create_model
from typing_extensions import TypedDict

from fpf_core import Blocker, Outcome, OutcomeKind
from fpf_core._seam.values import MAPPING
from fpf_langgraph._runtime import migrations
from fpf_langgraph._runtime.state import NOTES_FORMAT, Json

KEY = "fpf"

# Not a secret. A UUID object survives a checkpoint, and JSON from a client or model cannot be one.
_SEAL = UUID("f9f00000-0000-4000-8000-000000000001")


class Unsaid(TypedDict, total=False):
    """A receipt for the user or, with a `call`, a question."""

    text: str
    call: Any  # see `messages.Asked`
    message: str  # that proposed it
    visit: str  # of a receipt: see `GraphTask.visit`


class Pointer(TypedDict, total=False):
    """The value of `fpf`. Field names are the stored format's keys."""

    format: int
    thread_id: str
    generation: str
    salt: str
    is_legacy: bool
    agent: str
    version: int  # of the thread in the ledger
    message: str  # the model's message of the last turn
    outcomes: dict[str, Json]  # of its calls, by position
    refused_before: int  # turns in a row, before that one, with every call refused
    unsaid: dict[str, Unsaid]  # by the call's key
    question: Any  # for a client that sends the messages back bare; see `messages.Question`
    edits: list[Json]  # see `outstanding.edited`


def key_of(state: Any, key: str) -> Any:
    return state.get(key) if isinstance(state, MAPPING) else getattr(state, key, None)


def messages_in_state(messages_key: str, state: Any) -> Sequence[AnyMessage]:
    return state if isinstance(state, list) else key_of(state, messages_key) or ()


def pointer_in(state: Any) -> Pointer | None:
    """The pointer, in today's format. It is empty at first, and None if this state hides it."""
    held = key_of(state, KEY)
    if not held or held.get("format", NOTES_FORMAT) == NOTES_FORMAT:
        return held  # type: ignore[no-any-return]
    return migrations.pointer_for(held)  # type: ignore[return-value]


def turn_update(pointer: Pointer, applied: Sequence[Json]) -> Json:
    """The update that a task returns. Those of one turn's tasks add up."""
    return {KEY: {"seal": _SEAL, "pointer": pointer, "applied": [edit["id"] for edit in applied]}}


def take_unsaid(update: Json) -> dict[str, Unsaid]:
    """Take out of a turn's update what it leaves to be said, and mark all before it as said."""
    update[KEY]["is_said"] = True
    return update[KEY]["pointer"].pop("unsaid", {})  # type: ignore[no-any-return]


def said_update() -> Json:
    return {KEY: {"seal": _SEAL, "is_said": True}}


def question_update(question: Any) -> Json:
    """A question that is put takes with it all that was unsaid. With None, it is only closed."""
    return {KEY: {"seal": _SEAL, "question": question} | ({"is_said": True} if question else {})}


def host_update(edit: Json) -> Json:
    return {KEY: {"seal": _SEAL, "edit": edit}}


def stored_outcome(outcome: Outcome, is_waiting: bool) -> Json:
    """A call that waits for the user or a review has not been refused."""
    kept = {key: value for key, value in outcome.to_dict().items() if value}
    return kept | {"legal": outcome.legal or is_waiting}


def last_outcomes(pointer: Pointer) -> list[Outcome]:
    outcomes = pointer.get("outcomes", {})
    return [_outcome(outcomes[position]) for position in sorted(outcomes, key=int)]


def refused_turns(pointer: Pointer) -> int:
    """How many turns in a row, up to the last that the guard saw, had every call refused."""
    refused = [not outcome["legal"] for outcome in pointer.get("outcomes", {}).values()]
    return pointer.get("refused_before", 0) + 1 if refused and all(refused) else 0


def _outcome(stored: Json) -> Outcome:
    values: Json = {key: value for key, value in stored.items() if key != "legal"}
    values["blockers"] = [Blocker._from_dict(blocker) for blocker in stored.get("blockers", ())]
    values["kind"] = OutcomeKind(stored["kind"])
    return Outcome(**values)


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
        writes = [each for each in values if isinstance(each, dict) and each.get("seal") == _SEAL]
        for write in writes:
            self._state = _after(self._state, write)
        return bool(writes)


def _after(held: Json, write: Json) -> Json:
    if "edit" in write:
        return held | {"edits": [*held.get("edits", ()), write["edit"]]}
    if "is_said" in write:
        held = {key: value for key, value in held.items() if key != "unsaid"}
    if "question" in write:
        return held | {"question": write["question"]}
    if "pointer" not in write:
        return held if "is_said" in write else migrations.with_old_write(held, write)
    new: Json = write["pointer"]
    unsaid = held.get("unsaid", {}) | new.get("unsaid", {})
    if held.get("message") == new["message"]:  # a sibling's, whose call may have ended later
        later = max(new, held, key=_progress)
        new = later | {"outcomes": held["outcomes"] | new["outcomes"]}
    if not (unsaid or "unsaid" in new or "edits" in held or "edits" in new):
        return new
    edits = [edit for edit in held.get("edits", ()) if edit["id"] not in write["applied"]]
    carried = [edit for edit in new.get("edits", ()) if "document" in edit]
    edits = [*carried, *(edit for edit in edits if not (carried and "document" in edit))]
    whole = new | {"edits": edits, "unsaid": unsaid or []}
    return {key: value for key, value in whole.items() if value != []}


def _progress(pointer: Json) -> tuple[int, int]:
    carried = [edit.get("version", 0) for edit in pointer.get("edits", ())]
    return pointer.get("version", 0), max(carried, default=0)


class GuardState(TypedDict):
    """A graph's state with the guard's in it. Annotate a node with this so that it sees both.

    ```python
    def model(state: GuardState):
        return {"messages": [llm.invoke(guard.messages(state))]}
    ```
    """

    messages: Annotated[list[AnyMessage], add_messages]
    fpf: NotRequired[Annotated[Json, GuardChannel]]


def with_the_guards_key(schema: type[Any]) -> type[Any]:
    """A graph's state type, with `fpf` beside the user's keys.

    A graph gains a key only through the input type of a node, and LangGraph then shows that node,
    and any plain edge out of it, the keys of that type alone.
    """
    hints, hint = get_type_hints(schema, include_extras=True), Annotated[Json, GuardChannel]
    if KEY in hints:
        return schema
    if is_dataclass(schema):
        added: Any = (KEY, hint, field(default_factory=dict, kw_only=True))
        frozen = schema.__dataclass_params__.frozen  # type: ignore[attr-defined]
        return make_dataclass(schema.__name__, [added], bases=(schema,), frozen=frozen)
    if BaseModel in schema.__mro__:
        own: Json = {KEY: (hint, Field(default_factory=dict, exclude=True))}
        return create_model(schema.__name__, __base__=schema, **own)
    return TypedDict(schema.__name__, hints | {KEY: hint})  # type: ignore[no-any-return,operator]
