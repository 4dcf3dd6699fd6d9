"""How a program names contexts, and the moves that cross between them."""

from fpf_core._declare.declarations import Declarations

NO_CONTEXT = ""  # the one context of a map that declares none


def home(semantic_map: Declarations, context_id: str | None) -> str:
    """The context that a primitive belongs to; it need not name the only one."""
    return context_id or next(iter(semantic_map.contexts), NO_CONTEXT)


def crossing_id(target_context_id: str, entry_state: str) -> str:
    return f"{target_context_id}/{entry_state}"
