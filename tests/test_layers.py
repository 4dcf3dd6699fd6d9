"""Dependencies point one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A module may import only from its own layer and those above it in the list.
PLUGIN_LAYERS = [
    {"_pending"},
    {"_ledger"},
    {"_runtime"},
    {"_adapter"},
    {"_inbox"},
    {"_replay", "testing", "_demo", "_authoring", "deepagents", "inbox"},
    {"_cli", "__init__"},
]
RANK = {name: rank for rank, layer in enumerate(PLUGIN_LAYERS) for name in layer}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules(package):
    return sorted((ROOT / package).rglob("*.py"))


def test_the_engine_knows_nothing_of_langchain_or_the_plugin():
    imported = {name for path in modules("fpf_core") for name in imports_of(path)}
    assert [name for name in imported if name.startswith(("lang", "fpf_langgraph"))] == []


@pytest.mark.parametrize("path", modules("fpf_langgraph"), ids=lambda path: path.name)
def test_the_plugin_is_layered(path):
    own = path.relative_to(ROOT / "fpf_langgraph").parts[0].removesuffix(".py")
    used = {name.split(".")[1] for name in imports_of(path) if name.startswith("fpf_langgraph.")}
    assert [name for name in used if RANK.get(name, RANK["_adapter"]) > RANK[own]] == []


def test_one_module_knows_langgraphs_private_names():
    def knows(path):
        private = any(name.startswith("lang") and "._" in name for name in imports_of(path))
        return private or "__pregel" in path.read_text(encoding="utf-8")

    assert [path.name for path in modules("fpf_langgraph") if knows(path)] == ["langgraph.py"]
