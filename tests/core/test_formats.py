"""A map of format 1 keeps its meaning, and its author is told where that fails open."""

import pytest

from fpf_core import SemanticMap
from fpf_core._analysis.arguments import misread_arguments

OPTIONAL = {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}
WIPE = {"properties": {"where": OPTIONAL, "note": {}, "page": {"properties": {"after": OPTIONAL}}}}


def test_a_map_built_in_python_is_of_format_1_unless_it_says_otherwise():
    assert SemanticMap()._sha256() == SemanticMap(fpf=1)._sha256() != SemanticMap(fpf=2)._sha256()
    with pytest.raises(ValueError, match="less than or equal to 2"):
        SemanticMap(fpf=3)


@pytest.mark.parametrize(
    ("number", "condition", "codes"),
    [
        (1, "has(args.where)", ["always-given"]),
        (1, "'where' in args", ["always-given"]),
        (1, "args.page.?after.hasValue()", ["always-given"]),
        (1, "has(args.where) && args.where != null", []),
        (1, "has(args.note)", []),
        (2, "has(args.where)", []),
    ],
)
def test_a_test_for_presence_that_is_always_true_is_reported(number, condition, codes):
    move = {"tool": "wipe", "checks": {"c": condition}}
    rules = SemanticMap.from_dict({"fpf": number, "transitions": {"wipe": move}})
    assert [finding.code for finding in misread_arguments(rules, {"wipe": WIPE})] == codes
