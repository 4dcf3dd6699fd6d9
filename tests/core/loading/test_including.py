from pathlib import Path
from textwrap import dedent

import pytest

from fpf_core import MapError, SemanticMap, ThinkingMapTraversal
from fpf_core._analysis.report import check_map
from fpf_core._files.loading import MAX_FILES

COMPANY = """
start: {state: draft}
free_tools: [search]
constants: {limit: 100}
roles: {finance: }
evidence:
  flag: {sources: get_flag}
  report: {sources: get_report}
publications: {notice: {sources: report}}
rules: {flagged: {kind: block, condition: {evidence_fresh: flag}}}
transitions:
  review: {tool: review, from_state: draft, to_state: ready, publishes: notice}
  pay: {tool: pay, from_state: ready, to_state: paid, requires_human_authorization: true}
claims: {once: {move: pay, at_most: 1}}
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(**files):
    """The first file is the one that is loaded."""
    for name, text in files.items():
        path = Path(f"{name.replace('__', '/')}.yaml")
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"fpf: 1\n{dedent(text).strip()}\n")
    return SemanticMap.load(f"{next(iter(files))}.yaml")


def faults(**files):
    with pytest.raises(MapError) as caught:
        load(**files)
    return str(caught.value).splitlines()


def test_the_parts_make_the_same_map_as_one_file():
    lock = "transitions: {wipe: {tool: wipe, allowed_roles: lead, checks: {few: args.n < most}}}"
    whole = load(
        team=f"include: [common/a.yaml, common/b.yaml]\nfree_tools: [c]\n{lock}",
        common__a="include: base.yaml\nfree_tools: [a]",
        common__b="include: ../common/base.yaml\nconstants: {most: 3}",
        common__base="roles: {lead: }",
    )
    flat = load(flat=f"free_tools: [a, c]\nconstants: {{most: 3}}\nroles: {{lead: }}\n{lock}")
    assert whole._sha256() == flat._sha256()


def test_a_map_may_tighten_and_extend_what_it_includes():
    team = """
        include: company.yaml
        free_tools: ["p*"]
        budgets: {small: {moves: pay, sum: args.amount, max: 50, over: deny}}
        transitions:
          look: {tool: search, allowed_roles: finance}
          archive: {tool: archive, from_state: paid, to_state: archived}
          remind: {tool: remind, from_state: ready, to_state: ready}
    """
    engine = ThinkingMapTraversal(load(team=team, company=COMPANY))
    state = engine.build_active_state(current_state="ready")
    calls = [("pay", {"amount": 10}), ("pay", {"amount": 60}), ("search", {}), ("print", {})]
    kinds = [engine.judge(state, *call).kind for call in calls]
    assert kinds == ["escalate", "abstain", "abstain", "continue"]


LOOSENINGS = {
    "transitions: {pay: {tool: pay}}": "'pay' is already defined in company.yaml:13",
    "evidence: {report: {sources: make_up}}": "'report' is already defined in company.yaml:8",
    "constants: {limit: 9000}": "'limit' is already defined in company.yaml:4",
    "start: {state: ready}": "'start' is set otherwise in company.yaml:2",
    "transitions: {quick: {tool: pay, from_state: draft}}": "a way round the included move",
    "free_tools: [pay]": "so it is never free (company.yaml:13)",
    "transitions: {skip: {from_state: draft, to_state: ready}}": "into the included state 'ready'",
    "transitions: {again: {tool: undo, to_state: draft}}": "into the included state 'draft'",
    "transitions: {tell: {tool: tell, publishes: notice}}": "a new way to release 'notice'",
    "roles: {intern: {specializes: finance}}": "hands out the included role 'finance'",
    "assignments: {me: {actor: me, role_id: finance}}": "hands out the included role 'finance'",
    "failed_if: 'true'": "could hide from an included rule",
    "evidence: {paid: {sources: {tool: pay, failed_if: 'true'}}}": "that 'pay' succeeded",
    "transitions: {peek: {tool: get_flag, failed_if: 'true'}}": "that 'get_flag' succeeded",
    "waivers: {w: {code: claim-violated, subject: once, reason: x}}": "waives a finding",
    "waivers: {w: {code: ungated-destructive, subject: search, reason: x}}": "waives a finding",
}


@pytest.mark.parametrize("text", LOOSENINGS)
def test_nothing_loosens_what_is_included(text):
    found = faults(team=f"include: company.yaml\n{text}", company=COMPANY)
    assert all(fault.startswith("team.yaml:3: ") for fault in found)
    assert LOOSENINGS[text] in found[0]


@pytest.mark.parametrize("order", ["[company.yaml, other.yaml]", "[other.yaml, company.yaml]"])
def test_nor_does_a_second_included_file(order):
    other = "roles: {intern: {specializes: finance}}"
    [fault] = faults(team=f"include: {order}", company=COMPANY, other=other)
    assert fault.startswith("other.yaml:2: roles.intern.specializes: this hands out")


def test_a_rule_on_the_state_cannot_be_stepped_out_of():
    [fault] = faults(
        team="include: base.yaml\ntransitions: {leave: {to_state: elsewhere}}",
        base="start: {state: frozen}\nrules: {halt: {kind: block, condition: {is_state: frozen}}}",
    )
    assert "which an included rule reads (base.yaml:3)" in fault


def test_a_bridge_cannot_enter_past_the_start():
    base = """
        start: {context: shop, state: cart}
        contexts: {shop: }
        transitions: {pay: {context_id: shop, from_state: cart, to_state: paid}}
    """
    bridge = "{target_context_id: shop, entry_states: paid}"
    [fault] = faults(
        team=f"include: base.yaml\ncontexts: {{me: {{bridges_to: {bridge}}}}}", base=base
    )
    assert "a new way into the context 'shop'" in fault


def test_failed_if_may_be_added_where_it_only_withholds():
    base = """
        evidence: {order: {sources: get_order}}
        transitions: {pay: {tool: pay, required_evidence: order}}
    """
    engine = ThinkingMapTraversal(load(team="include: b.yaml\nfailed_if: result == 'No'", b=base))
    state = engine.build_active_state()
    engine.record(state, "get_order", {}, "No")
    assert engine.judge(state, "pay").kind == "collect_evidence"


@pytest.mark.parametrize(
    "sources", ["{tool: run_tests, valid_if: result.ok}", "[get_account, freeze_account]"]
)
def test_failed_if_cannot_keep_a_record_that_a_result_overrules(sources):
    base = f"evidence: {{fact: {{sources: {sources}}}}}"
    [fault] = faults(team="include: b.yaml\nfailed_if: '!result.ok'", b=base)
    assert "could hide from an included rule" in fault


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("define: {value: '1'}", "define.value: conditions already use this name"),
        ("define: {key: '1'}", "define.key: conditions already use this name"),
        ("evidence: {account as payer: {sources: {tool: echo, key: args.id}}}", "in place of"),
    ],
)
def test_no_name_stands_in_for_an_included_one(text, fault):
    base = """
        evidence: {account: {sources: {tool: get_account, key: args.id, fetch: {id: key}}}}
        transitions:
          pay:
            tool: pay
            required_evidence: {account as payer: args.source}
            origins: {args.target: [{when: value == 1}]}
    """
    [found] = faults(team=f"include: b.yaml\n{text}", b=base)
    assert found.startswith("team.yaml:3: ")
    assert fault in found


def test_each_fault_names_its_own_file_and_line():
    found = faults(
        team="include: [base.yaml]\n\ntransitions: {a: {allowed_roles: led}}",
        base="roles: {lead: {lable: x}}\ntransitions:\n  b: {checks: {c: args.}}",
    )
    places = [fault.split(": ")[:2] for fault in found]
    assert places == [
        ["base.yaml:2", "roles.lead.lable"],
        ["base.yaml:4", "transitions.b.checks.c.condition"],
        ["team.yaml:4", "transitions.a.allowed_roles.0"],
    ]


def test_each_finding_does_too():
    rules = load(team="include: b.yaml\nfree_tools:\n- a\n- wipe", b="free_tools: [b, c, purge]")
    places = [(finding.file, finding.line) for finding in check_map(rules).findings]
    assert places == [("b.yaml", 2), ("team.yaml", 5)]


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (
            {"a": "include: a.yaml"},
            "a.yaml:2: include.0: this makes a cycle: a.yaml includes a.yaml",
        ),
        (
            {"a": "include: b.yaml", "b": "include: ./a.yaml"},
            "b.yaml:2: include.0: this makes a cycle: a.yaml includes b.yaml includes a.yaml",
        ),
        (
            {"a": "include: c.yaml\ntransitions: {t: {allowed_roles: from_c}}"},
            "a.yaml:2: include.0: there is no file c.yaml",
        ),
        ({"a": "include: b.yaml", "b": "roles: ["}, "b.yaml:3: not valid YAML"),
        ({"a": "include: ."}, "a.yaml:2: include.0: there is no file ."),
        ({"a": "include: [[b]]"}, "a.yaml:2: include.0: expected text"),
        ({"a": 'include: "b\\0"'}, "a.yaml:2: include: a path has a character"),
    ],
)
def test_a_file_that_cannot_be_included_is_one_fault(files, fault):
    [found] = faults(**files)
    assert found.startswith(fault)


def test_formats_cannot_be_mixed():
    Path("new.yaml").write_text("fpf: 2")
    [fault] = faults(old="include: new.yaml")
    assert "new.yaml is format 2, and this is 1" in fault


def test_there_is_a_limit():
    [fault] = faults(**{f"f{n}": f"include: f{n + 1}.yaml" for n in range(MAX_FILES + 2)})
    assert "more than 100 files" in fault


@pytest.mark.parametrize(("section", "name"), [("evidence", "limit"), ("publications", "flag")])
def test_a_name_that_two_sections_use_is_shown_with_both(section, name):
    [fault] = faults(team=f"include: company.yaml\n{section}: {{{name}: {{}}}}", company=COMPANY)
    assert fault.startswith("company.yaml:")
    assert fault.endswith(f"already use this name, for {section}.{name}")


@pytest.mark.parametrize(
    ("team", "effect"),
    [
        ("transitions: {other: {tool: call, when: args.name == 'b'}}", "a way round"),
        ("failed_if: 'true'", "that 'call' succeeded"),
        ("transitions: {left: {tool: left, idempotent: true}}", "at no charge"),
        ("transitions: {left: {tool: left, read_only: true}}", "at no charge"),
    ],
)
def test_the_conversations_keys_cannot_loosen_what_is_included(team, effect):
    company = """
        budgets: {few: {moves: left, max: 1}}
        commitments: {follow_up: {after: a, met_by: get}}
        transitions: {a: {tool: call, when: args.name == 'a'}}
    """
    found = faults(team=f"include: company.yaml\n{team}", company=company)
    assert any(effect in fault and "cannot loosen" in fault for fault in found)
