from datetime import timedelta
from types import MappingProxyType

import pytest

from fpf_core import MapError, SemanticMap, ThinkingMapTraversal
from fpf_core._files.yaml import Document
from tests.core.loading.support import FIXTURE


def test_it_is_the_same_map_as_the_file():
    data = Document.read(FIXTURE).data
    assert SemanticMap.from_dict(data)._sha256() == SemanticMap.load(FIXTURE)._sha256()


def test_it_takes_pythons_own_values_and_keeps_no_tie_to_them():
    allowed = ["a"]
    checks = {"listed": "args.to in allowed", "small": lambda scope: scope["args"]["n"] < 5}
    data = {
        "fpf": 2,
        "constants": {"allowed": allowed},
        "evidence": {7: {"max_age": timedelta(hours=1)}},
        "transitions": {"pay": MappingProxyType({"tool": ("pay",), "checks": checks})},
    }
    rules = SemanticMap.from_dict(data)
    allowed.append("b")
    engine = ThinkingMapTraversal(rules)
    state = engine.build_active_state()
    calls = [{"to": "a", "n": 1}, {"to": "b", "n": 1}, {"to": "a", "n": 9}]
    kinds = [engine.judge(state, "pay", args).kind for args in calls]
    assert kinds == ["continue", "abstain", "abstain"]
    assert rules.evidence["7"].max_age == timedelta(hours=1)


def test_it_can_include_a_file():
    rules = SemanticMap.from_dict({"fpf": 1, "include": str(FIXTURE)})
    assert rules._sha256() == SemanticMap.load(FIXTURE)._sha256()


def _holding_itself():
    data = {"fpf": 1}
    data["constants"] = data
    return data


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        ({"fpf": 1, "role": {}}, "role: unknown key 'role'; did you mean 'roles'?"),
        ({"fpf": 1, "transitions": {"a": {"allowed_roles": None}}}, "transitions.a.allowed_roles"),
        ({"fpf": 1, "transitions": {"a": {"tool": object()}}}, "transitions.a.tool: expected"),
        ({"fpf": 1, "roles": {None: {}}}, "roles: a key must be a name"),
        ({"fpf": 1, "roles": {1: {}, "1": {}}}, "roles: the key '1' is repeated"),
        ({}, "the format number is missing"),
        ("fpf: 1", "this is not a mapping"),
        (_holding_itself(), "constants.constants.constants: nested more than 40 deep"),
    ],
)
def test_a_fault_has_a_path_and_no_line(data, fault):
    with pytest.raises(MapError) as caught:
        SemanticMap.from_dict(data)
    assert str(caught.value).startswith(fault)
    assert [(f.file, f.line) for f in caught.value.faults] == [(None, None)]
