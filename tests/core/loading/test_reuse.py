"""An engine reuses what loading compiled, but only while that is still the map."""

import gc
import pickle
import weakref

from fpf_core import Budget, SemanticMap, ThinkingMapTraversal
from tests.core.loading.support import FIXTURE, load

TEXT = """
    fpf: 1
    evidence: {order: }
    transitions: {pay: {tool: pay}}
"""


def outcome(rules, **options):
    engine = ThinkingMapTraversal(rules, **options)
    return engine.judge(engine.build_active_state(), "pay").kind


def test_a_loaded_map_is_compiled_once():
    rules = SemanticMap.load(FIXTURE)
    assert ThinkingMapTraversal(rules)._program is ThinkingMapTraversal(rules)._program


def test_what_is_registered_after_loading_counts():
    rules = load(TEXT)
    assert outcome(rules) == "continue"
    rules.register_budget(Budget("never", moves=["pay"], max=0))
    assert outcome(rules) == "escalate"


def test_an_edit_in_place_counts():
    rules = load(TEXT)
    rules.transitions["pay"].required_evidence["order"] = None
    assert outcome(rules) == "collect_evidence"


def test_an_engines_own_guards_stay_its_own():
    rules = load(TEXT)
    assert outcome(rules, guards=[lambda _: "no"]) != "continue"
    assert outcome(rules) == "continue"


def test_a_loaded_map_can_be_pickled_and_is_not_kept_alive():
    rules = SemanticMap.load(FIXTURE)
    assert gc.isenabled()
    assert pickle.loads(pickle.dumps(rules))._sha256() == rules._sha256()
    reference = weakref.ref(rules)
    del rules
    gc.collect()
    assert reference() is None
