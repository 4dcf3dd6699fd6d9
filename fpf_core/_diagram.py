"""Draws a map as a Mermaid flowchart."""

from fpf_core._compile import compile_map
from fpf_core._map import SemanticMap


def mermaid_of(semantic_map: SemanticMap) -> str:
    nodes: dict[tuple[str, str], str] = {}
    edges = []
    for move in compile_map(semantic_map).moves.values():
        for origin in move.from_states or ["any state"]:
            for target in [state for _, state in move.branches] or [origin]:
                tail = nodes.setdefault((move.context_id, origin), f"s{len(nodes)}")
                head = nodes.setdefault((move.context_id, target), f"s{len(nodes)}")
                edges.append(f'  {tail} -->|"{_text(move.id)}"| {head}')
    states = [f'  {node}(["{_text(state)}"])' for (_, state), node in nodes.items()]
    return "\n".join(["flowchart LR", *states, *edges])


def _text(text: str) -> str:
    return "".join(c if c.isalnum() or c == " " else f"#{ord(c)};" for c in text)
