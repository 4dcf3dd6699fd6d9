"""The quick parser must never read a file otherwise than the pure one."""

from random import Random

import pytest

from fpf_core import MapError
from fpf_core._files import libyaml
from fpf_core._files.yaml import MAX_NESTING, Document
from tests.core.loading.mutations import ODD_TEXT
from tests.core.loading.support import FIXTURE

PIECES = [*ODD_TEXT, *("a", "1", "a: ", " ", "\n  ", "\r\n", "'x'", "|\n  x", "&a", "*a", "é😀")]
FRAMES = [
    "%s",
    "k: %s\nz: 1\n",
    "k: [%s]",
    "k: {%s}",
    "q: &a 1\nk:\n  %s\n",
    "- %s\n- 2",
    "k: |\n%s",
]
KNOWN_TO_DIFFER = [
    *("---", "a:\n  <<: \nb: 1", "k: {?\n}", "k: |\n  \n    a", "k: |#\n a", "a: x\u2028 y\nb: 1"),
    *(
        "a: &x 1\nb: [*x:]",
        "a: &x? 1",
        "%YAML 1.1\n---\na: no",
        "a: ! 1",
        '["a":1]',
        "a: [:x, {b: :y}]",
    ),
]


def reading(source):
    try:
        return repr(Document.parse(source, "m"))
    except MapError as error:
        return str(error)


def is_quick(source):
    return libyaml.composed(source, MAX_NESTING) is not None


def test_both_parsers_give_the_same_data_lines_and_faults(monkeypatch):
    random = Random(0)
    made = [
        random.choice(FRAMES) % "".join(random.choices(PIECES, k=random.randint(1, 6)))
        for _ in range(3000)
    ]
    sources = [*KNOWN_TO_DIFFER, FIXTURE.read_bytes(), *filter(is_quick, made)]
    assert len(sources) > 300
    quick = {source: reading(source) for source in sources}
    monkeypatch.setattr(libyaml, "composed", lambda *_: None)
    assert quick == {source: reading(source) for source in sources}


@pytest.mark.parametrize(
    "source",
    [FIXTURE.read_bytes(), FIXTURE.read_text().replace("\n", "\r\n"), "a: &x {b: }\nc: {<<: *x}"],
    ids=["fixture", "crlf", "anchors"],
)
def test_an_ordinary_file_is_read_quickly(source):
    assert is_quick(source)
