from pathlib import Path
from textwrap import dedent

import pytest

from fpf_core import MapError
from fpf_core._engine.semantic_map import load_map
from fpf_core._files.yaml import Document

ROOT = Path(__file__).parents[3]
FIXTURE = ROOT / "tests/fixtures/map-v1.yaml"


def load(source):
    return load_map(Document.parse(dedent(source) if isinstance(source, str) else source, "m"))


def faults(source):
    with pytest.raises(MapError) as caught:
        load(source)
    return str(caught.value).splitlines()
