"""Small maps, each in a folder with its scenarios. `python -m fpf_core.examples` narrates them."""

from collections.abc import Iterator
from pathlib import Path

from fpf_core._engine.semantic_map import SemanticMap
from fpf_core._engine.traversal import ThinkingMapTraversal
from fpf_core._scenarios import Run, run_scenarios

__all__: list[str] = []

_FOLDER = Path(__file__).parent


def _runs() -> Iterator[tuple[ThinkingMapTraversal, list[Run]]]:
    """Each shipped map, and a run of each of its scenarios."""
    for map_path in sorted(_FOLDER.glob("*/map.yaml")):
        engine = ThinkingMapTraversal(SemanticMap.load(map_path))
        files = sorted(set(map_path.parent.glob("*.yaml")) - {map_path})
        yield engine, run_scenarios(engine, files)
