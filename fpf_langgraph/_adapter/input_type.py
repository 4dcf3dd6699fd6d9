"""The type that `GuardNode` and its edges take their state as.

A graph gains a key only through the input type of a node, and LangGraph then shows that node, and
any plain edge out of it, the keys of that type alone. So the type is made as the node is added: it
is the graph's own state, with the guard's keys beside the user's.
"""

import inspect
from dataclasses import field, is_dataclass, make_dataclass
from typing import Annotated, Any, get_type_hints

from langgraph.graph import StateGraph
from pydantic import BaseModel, Field, create_model
from typing_extensions import TypedDict

from fpf_langgraph._adapter.channel import KEY, LARGE, LARGE_CHANNEL, GuardChannel, GuardState
from fpf_langgraph._runtime.changes import Json

_KEYS: dict[str, Any] = {KEY: Annotated[Json, GuardChannel], LARGE: Annotated[Json, LARGE_CHANNEL]}


def state_of_the_graph_being_built() -> type[Any]:
    """LangGraph evaluates an annotation inside `add_node`, and does not say for which graph."""
    frame = inspect.currentframe()
    while frame:
        builder = frame.f_locals.get("self")
        if isinstance(builder, StateGraph):
            return _with_the_guards_keys(builder.state_schema)
        frame = frame.f_back
    return GuardState


def _with_the_guards_keys(schema: type[Any]) -> type[Any]:
    hints = get_type_hints(schema, include_extras=True)
    added = {name: hint for name, hint in _KEYS.items() if name not in hints}
    if not added:
        return schema
    if is_dataclass(schema):
        fields: list[Any] = [
            (n, hint, field(default_factory=dict, kw_only=True)) for n, hint in added.items()
        ]
        frozen = schema.__dataclass_params__.frozen  # type: ignore[attr-defined]
        return make_dataclass(schema.__name__, fields, bases=(schema,), frozen=frozen)
    if BaseModel in schema.__mro__:
        own: Json = {
            n: (hint, Field(default_factory=dict, exclude=True)) for n, hint in added.items()
        }
        return create_model(schema.__name__, __base__=schema, **own)
    return TypedDict(schema.__name__, hints | added)  # type: ignore[no-any-return,operator]
