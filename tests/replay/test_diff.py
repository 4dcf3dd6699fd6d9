import json

import pytest

from fpf_core import SemanticMap, TransitionPrimitive
from fpf_core._views.changes import changes_between
from tests.replay.support import MAP, ROOT, SCRIPTED, fpf


@pytest.fixture
def edited(tmp_path):
    def edit(old, new, source=MAP):
        text = source.read_text()
        assert old in text
        (tmp_path / "new.yaml").write_text(text.replace(old, new))
        return tmp_path / "new.yaml"

    return edit


def rows(*args, stdin=None):
    result = fpf("diff", *args, "--json", stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_it_names_the_rule_and_the_calls(edited):
    assert fpf("diff", MAP, edited("ttl_steps: 3", "ttl_steps: 9"), SCRIPTED).stdout == (
        """\
1 change in the rules
  changed evidence.preview.ttl_steps
    - 3
    + 9

1 of 27 calls in 5 runs gets another verdict

Now needs a yes, was refused: 1 call
  run 0, call 5: delete_records {"table":"logs","limit":1200}
    was: preview for "logs" is stale: call preview_delete
    now: needs a person's yes
"""
    )


def test_json_has_a_line_for_each_such_call_and_no_other(edited):
    [row] = rows(MAP, edited("ttl_steps: 3", "ttl_steps: 9"), SCRIPTED)
    assert (row["run"], row["call"], row["tool"]) == (0, 5, "delete_records")
    assert (row["old"]["rules"], row["new"]["outcome"]) == (["needs preview"], "escalate")
    assert rows(MAP, MAP, SCRIPTED) == []


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (
            "<= preview.rows",
            "< preview.rows",
            "changed transitions.delete.checks.within_preview.condition",
        ),
        (
            "    checks:\n",
            "    checks:\n      small: args.limit < 9\n",
            "added transitions.delete.checks.small",
        ),
        ("    safe_alternatives: [archive]\n", "", "removed transitions.delete.safe_alternatives"),
        (
            ", backup: args.table}",
            ", backup: args.x}",
            "changed transitions.delete.required_evidence.backup",
        ),
        ("locked == false", "locked", "changed evidence.preview.sources.valid_if"),
        ("list_tables, ", "", "changed free_tools"),
        ("evidence:\n  preview", "roles: {dba: {}}\nevidence:\n  preview", "added roles.dba"),
    ],
)
def test_a_change_is_named_by_its_key(edited, old, new, change):
    assert [f"{row['kind']} {'.'.join(row['path'])}" for row in rows(MAP, edited(old, new))] == [
        change
    ]


def test_another_spelling_is_no_change(edited):
    same = edited("tool: claim_ticket", "tool: [claim_ticket]  # as before")
    assert fpf("diff", MAP, same).stdout == "The rules are the same\n"


def test_every_key_of_the_format_is_spelled_as_in_a_file():
    whole = SemanticMap.load(ROOT / "tests" / "fixtures" / "map-v1.yaml")
    added = {".".join(change.path): change.new for change in changes_between(SemanticMap(), whole)}
    json.dumps(added)
    assert added["evidence.delivery"] == {"awaits": "van_arrived", "max_age": "2h"}
    assert added["evidence.member"]["floor"] == "structural"
    assert added["rules.busy"]["condition"]["and"][0] == {"risk_above": "normal"}


def test_python_conditions_are_compared_by_their_code():
    def locked_when(condition):
        rules = SemanticMap()
        rules.register_transition(
            TransitionPrimitive("pay", requires_human_authorization=condition)
        )
        return rules

    old = locked_when(lambda scope: scope["args"]["amount"] > 5)
    assert not list(changes_between(old, locked_when(lambda scope: scope["args"]["amount"] > 5)))
    assert list(changes_between(old, locked_when(lambda scope: scope["args"]["amount"] > 6)))


def test_a_role_or_evidence_need_be_in_only_one_map(edited):
    new = edited("evidence:\n  preview", "roles: {dba: {}}\nevidence:\n  window: {}\n  preview")
    assert rows(MAP, new, SCRIPTED, "--role", "dba", "--evidence", "window") == []
    assert fpf("diff", MAP, new, SCRIPTED, "--role", "clerk").exit_code == 2


def test_a_file_with_no_call_is_an_error():
    assert fpf("diff", MAP, MAP, "-", stdin="[]").exit_code == 2


def test_the_same_rules_in_python_and_in_a_file_are_no_change():
    built = SemanticMap(fpf=2, free_tools=["ls"])
    written = SemanticMap.from_dict({"fpf": 2, "free_tools": ["ls"]})
    assert list(changes_between(built, written)) == []
