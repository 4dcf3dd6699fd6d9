from decimal import Decimal

import pytest
from pydantic import BaseModel

from fpf_core._state.memory import MAX_RECORD_CHARS, MAX_RECORDS
from tests.core.support import Run, said

SHOP = """
    failed_if: type(result) == string && result.startsWith("Error")
    evidence:
      order:
        sources:
          - {tool: get_order, key: args.id, when: "!has(args.brief)", valid_if: result.open}
          - {tool: list_orders, each: result, key: item.id, value: '{"total": item.total}'}
          - {tool: find_order, key: result.id, failed_if: result.status != 200}
        invalidated_by:
          - reset
          - {move: cancel, key: args.id}
          - {move: shell, when: args.command != "ls"}
      note: {sources: [get_note]}
      login: {write_once: true, ttl_steps: 1, sources: [sign_in], invalidated_by: [reset]}
    transitions:
      cancel: {tool: cancel, required_evidence: {order: args.id}}
      reset: {tool: reset}
      shell: {tool: shell}
      greet: {required_evidence: login}
"""


@pytest.fixture
def run():
    run = Run(SHOP)
    run.record("list_orders", '[{"id": "a", "total": 1, "x": 0}, {"id": "b", "total": 2}]')
    return run


def test_each_gives_many_records_and_value_says_what_to_keep(run):
    assert run.held("order") == {'"a"': {"total": 1}, '"b"': {"total": 2}}


def test_an_item_with_no_key_spoils_only_itself(run):
    run.record("list_orders", [{"total": 0}, {"id": "c", "total": 3}])
    assert run.held("order").keys() == {'"a"', '"b"', '"c"'}


def test_a_false_when_ignores_the_call(run):
    run.record("get_order", {"open": False}, id="a", brief=True)
    assert said(run.judge("cancel", id="a")) == "CONTINUE"


@pytest.mark.parametrize("result", [{"open": False}, {"open": 1}, {}, "no such order", None])
def test_anything_but_true_from_valid_if_withdraws_that_record(run, result):
    run.record("get_order", result, id="a")
    assert run.held("order").keys() == {'"b"'}
    assert said(run.judge("cancel", id="a")) == (
        'COLLECT_EVIDENCE: order for "a" was not accepted (it needs result.open): '
        "call get_order or list_orders or find_order"
    )


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ("Error: down", False),
        ({"id": "c", "status": 500}, False),
        ({"id": "c"}, False),
        ({"id": "c", "status": 200}, True),
    ],
)
def test_a_failed_call_gives_nothing_and_withdraws_nothing(run, result, failed):
    before = run.state.to_dict()
    assert run.record("find_order", result, failed=failed) is False
    assert run.state.to_dict() == before


@pytest.mark.parametrize("failed", [False, True])
@pytest.mark.parametrize(
    ("tool", "args", "left"),
    [
        ("cancel", {"id": "a"}, {'"b"'}),
        ("cancel", {}, set()),  # in doubt, all of it
        ("reset", {}, set()),
        ("shell", {"command": "ls"}, {'"a"', '"b"'}),
        ("shell", {"command": "rm"}, set()),
        ("shell", {}, set()),
    ],
)
def test_a_move_drops_evidence_even_if_its_tool_fails(run, tool, args, left, failed):
    run.record(tool, failed=failed, **args)
    assert run.held("order").keys() == left


def test_write_once_outlives_expiry_invalidation_and_saving(run):
    run.record("sign_in", "ada")
    run.record("sign_in", "bob")
    assert run.held("login") == {"null": "ada"}
    run.wait(5)
    run.state.drop_expired()
    run.record("reset")
    run.reload()
    run.record("sign_in", "bob")
    run.state.add_evidence("login", "bob")
    assert said(run.attempt("greet")) == (
        "COLLECT_EVIDENCE: missing login: call sign_in (only its first value counts)"
    )
    run.record("sign_in", "ada")
    assert said(run.attempt("greet")) == "CONTINUE"


class Price(BaseModel):
    amount: Decimal
    tags: tuple[str, ...]


@pytest.mark.parametrize(
    ("result", "kept"),
    [
        ('{"a": 1}', {"a": 1}),
        ("plain words", "plain words"),
        (Price(amount=Decimal("20.50"), tags=("x",)), {"amount": 20.5, "tags": ["x"]}),
    ],
)
def test_a_result_is_kept_as_json(run, result, kept):
    run.record("get_note", result)
    assert run.held("note") == {"null": kept}


def test_a_source_can_read_the_artifact():
    run = Run("evidence: {rows: {sources: [{tool: query, value: artifact.count}]}}")
    run.engine.record(run.state, "query", {}, "3 rows", artifact={"count": 3})
    assert run.held("rows") == {"null": 3}


@pytest.mark.parametrize(
    ("result", "state"),
    [
        ({"ok": True}, "done"),
        ({"ok": False}, "rework"),
        ({}, "open"),
        ({"ok": True, "error": 1}, "open"),
    ],
)
def test_to_state_branches_on_the_result_and_stays_put_in_doubt(result, state):
    run = Run("""
        start: {state: open}
        transitions:
          push:
            tool: push
            from_state: open
            failed_if: has(result.error)
            to_state: [{when: result.ok, state: done}, {state: rework}]
    """)
    run.record("push", result)
    assert run.state.current_state == state


def test_a_refusal_offers_the_least_demanding_source():
    run = Run("""
        evidence: {order: {sources: [{tool: [cancel, create, lookup]}]}, user: {}}
        transitions:
          cancel: {tool: cancel, required_evidence: order}
          create: {tool: create, requires_human_authorization: true}
          lookup: {tool: lookup, required_evidence: user}
    """)
    assert run.judge("cancel").reason == "missing order: call lookup"


class TestLimits:
    def test_an_oversized_result_is_not_kept_and_the_refusal_says_why(self, run):
        run.record("get_order", {"open": True, "text": "x" * MAX_RECORD_CHARS}, id="a")
        assert "(it is larger than 1,048,576 characters)" in run.judge("cancel", id="a").reason

    def test_the_host_is_told_at_once(self, run):
        with pytest.raises(ValueError, match="cannot add note: it is larger than"):
            run.state.add_evidence("note", "x" * MAX_RECORD_CHARS)
        with pytest.raises(ValueError, match="cannot add note: the key is longer than"):
            run.state.add_evidence("note", key="x" * 2**16)

    def test_records_of_one_evidence_are_counted(self, run):
        for key in range(MAX_RECORDS):
            run.state.add_evidence("note", key=key)
        run.state.add_evidence("note", key=0)
        with pytest.raises(ValueError, match="10,000 records of it are already held"):
            run.state.add_evidence("note", key="one more")

    def test_a_result_nested_too_deep_has_failed(self, run):
        assert run.record("get_note", "[" * 100 + "]" * 100) is False
        assert run.held("note") == {}


TEXT_BLOCKS = [{"type": "text", "text": '{"rows"'}, {"type": "text", "text": ": 3}"}]
FILES = [{"type": "file", "name": "a"}]
FIELDS = [{"type": "text", "name": "title"}]
MIXED = [{"type": "text", "text": "hi"}, {"type": "sticker"}]


@pytest.mark.parametrize(
    ("result", "kept"),
    [
        (TEXT_BLOCKS, {"rows": 3}),
        ([{"type": "image", "data": "AAAA"}, *TEXT_BLOCKS], {"rows": 3}),
        *((data, data) for data in (FILES, FIELDS, MIXED, ["a", "b"], [{"type": {}}], [])),
    ],
)
def test_content_blocks_are_joined_and_other_lists_are_data(result, kept):
    run = Run("evidence: {seen: {sources: look}}")
    run.record("look", result)
    assert list(run.held("seen").values()) == [kept]


def test_an_error_in_a_content_block_is_a_failure():
    run = Run("""
        failed_if: type(result) == string && result.startsWith("Error")
        evidence: {seen: {sources: look}}
    """)
    assert not run.record("look", [{"type": "text", "text": "Error: no such table"}])
    assert not run.held("seen")
