"""Dependencies point one way."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A module may import from its own folder, and from the rows above its own.
LAYERS = {
    "fpf_core": [
        {"_base"},
        {"_declare"},
        {"_compile"},
        {"_files"},
        {"_state"},
        {"_judge"},
        {"_views"},
        {"_turn"},
        {"_engine"},
        {"_analysis", "_scenarios"},
        {"_authoring"},
        {"_seam", "__init__"},
        {"examples"},
        {"verify"},
    ],
    "fpf_langgraph": [
        {"_pending"},
        {"_ledger"},
        {"_runtime"},
        {"_replay", "_adapter"},
        {"_inbox", "_authoring", "deepagents"},
        {"__init__", "inbox"},
        {"testing"},
        {"_demo"},
        {"_cli"},
    ],
}
FREE_OF_LANGCHAIN = (
    "fpf_core",
    "fpf_langgraph._ledger",
    "fpf_langgraph._runtime",
    "fpf_langgraph._replay",
)
INTERNALS = re.compile(
    r"__pregel|scratchpad|currentframe|_getframe|inspect\.stack|f_back|f_locals|get_referrers"
    r"|internals\._|saver\.(blobs|stack|storage)"
)


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {name_of(path): path for package in LAYERS for path in (ROOT / package).rglob("*.py")}


@cache
def imports_of(module):
    """Every module that it imports, in a function or for type checking too."""
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            is_ours = node.module in SOURCES
            found |= {node.module if is_ours and name not in SOURCES else name for name in names}
    return found


def imports_from(*prefixes):
    modules = [module for module in sorted(SOURCES) if module.startswith(prefixes)]
    return [(module, used) for module in modules for used in sorted(imports_of(module))]


def folder_of(module):
    return [*module.split("."), "__init__"][1]


@pytest.mark.parametrize("package", LAYERS)
def test_each_folder_uses_only_those_above_it(package):
    row = {folder: number for number, layer in enumerate(LAYERS[package]) for folder in layer}
    upward = [
        (module, used)
        for module, used in imports_from(package)
        if used.startswith(package)
        and folder_of(used) != folder_of(module)
        and row[folder_of(used)] >= row[folder_of(module)]
    ]
    assert upward == []


def test_no_import_goes_round_in_a_circle():
    graph = {module: imports_of(module) & SOURCES.keys() for module in SOURCES}
    assert set(TopologicalSorter(graph).static_order()) == SOURCES.keys()


def test_the_engine_knows_nothing_of_the_plugin():
    assert [pair for pair in imports_from("fpf_core") if "fpf_langgraph" in pair[1]] == []


def test_the_lower_layers_know_nothing_of_langchain():
    assert [pair for pair in imports_from(*FREE_OF_LANGCHAIN) if pair[1].startswith("lang")] == []


def test_one_module_leans_on_langgraphs_internals_or_the_call_stack():
    def leans(module):
        private = any(used.startswith("lang") and "._" in used for used in imports_of(module))
        return private or INTERNALS.search(SOURCES[module].read_text(encoding="utf-8"))

    assert list(filter(leans, SOURCES)) == ["fpf_langgraph._adapter.internals"]


def test_the_plugin_reaches_the_engine_through_its_public_names_and_the_seam():
    private = [pair for pair in imports_from("fpf_langgraph") if pair[1].startswith("fpf_core._")]
    assert [pair for pair in private if folder_of(pair[1]) != "_seam"] == []


def test_the_seam_has_no_name_that_the_plugin_does_not_use():
    plugin = [path for module, path in SOURCES.items() if module.startswith("fpf_langgraph")]
    words = {word for path in plugin for word in re.findall(r"\w+", path.read_text("utf-8"))}
    seam = [import_module(module) for module in SOURCES if module.startswith("fpf_core._seam")]
    assert {name for module in seam for name in module.__all__} - words == set()
