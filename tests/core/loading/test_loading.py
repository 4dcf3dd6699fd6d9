from random import Random

import pytest

from fpf_core import MapError, SemanticMap, ThinkingMapTraversal
from fpf_core._base.errors import unknown
from fpf_core._files.yaml import Document
from tests.core.loading.mutations import with_spoiled_data, with_spoiled_text
from tests.core.loading.support import FIXTURE, faults, load


def test_format_1_still_loads():
    loaded = SemanticMap.load(FIXTURE)
    assert loaded.transitions["lend"].required_evidence == {"member": None, "copy": "args.barcode"}
    assert loaded.budgets["waived"].window.days == 7


def test_every_fault_comes_at_once_and_none_causes_another():
    assert faults("""\
        fpf: 1
        free_tool: [ls]
        evidence:
          preview:
            sources:
              - tool: look
                kye: args.table
            ttl_steps: 0
        transitions:
          wipe:
            requierd_evidence: {preview: args.table}
            self_approval: perhaps
            safe_alternatives:
              - keep
              - archiv
            checks:
              small:
                condition: args.n < previw.rows
                advisory: 3
              known: preview.rows > 0
          keep:
          archive:
        """) == [
        "m:2: free_tool: unknown key 'free_tool'; did you mean 'free_tools'?",
        "m:7: evidence.preview.sources.0.kye: unknown key 'kye'; did you mean 'key'?",
        "m:8: evidence.preview.ttl_steps: expected at least 1",
        "m:11: transitions.wipe.requierd_evidence: unknown key 'requierd_evidence';"
        " did you mean 'required_evidence'?",
        "m:12: transitions.wipe.self_approval: expected true or false",
        "m:15: transitions.wipe.safe_alternatives.1: unknown transition 'archiv';"
        " did you mean 'archive'?",
        "m:18: transitions.wipe.checks.small.condition: unknown name 'previw';"
        " did you mean 'preview'?",
        "m:19: transitions.wipe.checks.small.advisory: expected true or false",
    ]


@pytest.mark.parametrize(
    "body",
    [
        "failed_if:",
        "transitions:\n  a:\n    requires_human_authorization:",
        "transitions:\n  a:\n    allowed_roles:",
        "transitions:\n  a:\n    checks:\n      c:\n        condition:",
        "transitions:\n  a:\n    tool:\n      -",
        "evidence:\n  e:\n    sources:\n      tool: t\n      valid_if:",
        "evidence:\n  e:\n    sources:\n      - tool:",
        "budgets:\n  b:\n    moves: a\n    max:",
    ],
)
def test_a_forgotten_value_never_means_no_restriction(body):
    [fault] = faults(f"fpf: 1\n{body}")
    assert fault.startswith(f"m:{2 + body.count(chr(10))}: ")
    assert fault.endswith("this key has no value")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("start: open", "keys among context, state"),
        ("transitions: [a]", "expected a mapping"),
        ("budgets: {b: 3}", "expected a mapping"),
        ("transitions: {a: {checks: args.ok}}", "a name before each check"),
        ("transitions: {a: {checks: {c: args.}}}", "does not compile"),
        ("transitions: {a: {checks: {c: result.ok}}}", "only after a call"),
        ("transitions: {a: {checks: {c: {check_id: d, condition: true}}}}", "key 'check_id'"),
        ("transitions: {a: {allowed_roles: []}}", "it is empty"),
        ("transitions: {a: {tool: t}, b: {tool: t}}", "already belongs to 'a'"),
        ("transitions: {a: {from_state: s}}", "say which state is first"),
        ("transitions: {a: {required_evidence: e}}", "unknown evidence 'e'"),
        ("evidence: {e: {max_age: 15}}", "like 90s, 15m"),
        ("evidence: {e: {sources: {tool: t, each: result}}}", "needs a `key`"),
        ("gates: {g: {}}", "at least one check"),
        ("constants: {list: [1]}", "already use this name"),
        ("rules: {r: {kind: warn, condition: {risk_abov: low}}}", "did you mean 'risk_above'"),
        ("roles: {r: }\nassignments: {a: {actor: x, role_id: r, valid_until: 2027}}", "its zone"),
    ],
)
def test_one_mistake_is_one_fault(body, words):
    [fault] = faults(f"fpf: 1\n{body}")
    assert words in fault


@pytest.mark.parametrize(
    ("source", "words"), [("fpf: 3\nnew: 1", "format 1 or 2, not 3"), ("roles:", "`fpf: 2`")]
)
def test_the_format_number(source, words):
    [fault] = faults(source)
    assert words in fault


def test_a_number_used_as_a_name_keeps_its_spelling():
    move = load("""
        fpf: 1
        start: {state: 1.1}
        transitions:
          007: {<<: {from_state: [1.1, 1.10]}, to_state: 1e3, safe_alternatives: 007}
        """).transitions["007"]
    assert (move.from_state, move.to_state[0].state) == (("1.1", "1.10"), "1e3")


@pytest.mark.parametrize(("word", "meaning"), [("yes", True), ("No", False), ("true", True)])
def test_yes_and_no_are_flags(word, meaning):
    keys = f"requires_human_authorization: {word}, self_approval: {word}"
    move = load(f"fpf: 1\ntransitions: {{a: {{{keys}}}}}").transitions["a"]
    assert move.requires_human_authorization is move.self_approval is meaning


def test_the_nearest_name_is_found_among_many_and_in_any_case():
    names = [*(f"move_{n}" for n in range(10_000)), "refund"]
    assert unknown("move", "REFUDN", names).endswith("did you mean 'refund'?")
    assert unknown("move", "mve_9876", names).endswith("did you mean 'move_9876'?")


def test_a_fault_is_one_line_that_a_terminal_does_not_act_on():
    [fault] = faults('fpf: 1\nroles: {"a\\e[2J\\nb": 3}')
    assert fault.startswith(r"m:2: roles.a\x1b[2J\nb: ")


def test_a_long_list_of_faults_is_cut_with_a_count():
    shown = faults(
        "fpf: 1\nroles:\n" + "".join(f"  r{n}: {{specializes: x}}\n" for n in range(150))
    )
    assert (len(shown), shown[-1]) == (101, "and 50 more")


@pytest.mark.parametrize("spoil", [with_spoiled_data, with_spoiled_text])
def test_a_spoiled_map_works_or_has_located_faults(spoil):
    text = FIXTURE.read_text()
    valid = text if spoil is with_spoiled_text else Document.parse(text, "m").data
    for seed in range(25):
        try:
            engine = ThinkingMapTraversal(load(spoil(valid, Random(seed)).encode()))
        except MapError as error:
            assert error.faults and all(fault.file and fault.line for fault in error.faults)
        else:
            assert engine.build_active_state().slice(full=True)["outcome"]


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ("evidence: {e: {sources: get, fetch: true}}", "in an entry of `sources`"),
        ("evidence: {e: {sources: [{tool: get, live: true}]}}", "further out, beside `sources`"),
        ("transitions: {t: {count: 2}}", "in an entry of `approval`"),
        ("transitions: {t: {checks: {c: {condition: args.x, tool: t}}}}", "beside `checks`"),
    ],
)
def test_a_key_one_level_off_is_told_where_it_goes(entry, advice):
    (fault,) = faults(f"fpf: 2\n{entry}")
    assert "here; it goes" in fault and fault.endswith(advice)
