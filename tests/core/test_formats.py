"""A map of format 1 keeps what it meant, on values that are read as for format 2."""

import pytest

from fpf_core import SemanticMap
from fpf_core._base.replies import value_of
from tests.core.support import Run


def run_of(number=1, **sections):
    return Run(SemanticMap.from_dict({"fpf": number, **sections}))


def passes(condition, args, number=1):
    run = run_of(number, transitions={"t": {"tool": "t", "checks": {"c": condition}}})
    return run.judge("t", **args).legal


def from_mcp(run, tool, returned):
    artifact = {"structured_content": {"result": returned}}
    return run.engine.record(run.state, tool, {}, value_of("", artifact), artifact=artifact)


def test_a_map_built_in_python_is_of_format_1_unless_it_says_otherwise():
    assert SemanticMap()._sha256() == SemanticMap(fpf=1)._sha256() != SemanticMap(fpf=2)._sha256()
    with pytest.raises(ValueError, match="less than or equal to 2"):
        SemanticMap(fpf=3)


@pytest.mark.parametrize(
    ("condition", "args", "is_legal"),
    [
        ("args.where == null", {}, True),
        ("args.where == null", {"where": None}, True),
        ("args.where == null", {"where": "x"}, False),
        ("args.where != null", {}, False),
        ("null == args.where || args.where > 1", {}, True),
        ("args['where'] == null", {}, True),
        ("args.page.after == null", {"page": {}}, True),
        ("args.rows[0].note == null", {"rows": [{}]}, True),
        ("args.rows.all(r, r.tags.all(t, t.note == null))", {"rows": [{"tags": [{}]}]}, True),
        ("args.a == 'args.b == null'", {"a": "args.b == null"}, True),
        ("has(args.where)", {}, False),
        ("!has(args.where) || args.where == null", {}, True),
        # These may have been written for a null, or be slips of the pen.
        ("args.mode != 'hard'", {}, False),
        ("args.page.after == null", {}, False),
        ("[dyn({'a': 1})].all(r, r.note == null)", {}, False),
    ],
)
def test_an_omitted_argument_is_null_only_where_it_is_compared_with_null(condition, args, is_legal):
    assert passes(condition, args) is is_legal


def test_format_2_is_taken_as_it_is_written():
    assert not passes("args.where == null", {}, number=2)


def test_a_definition_is_migrated_and_a_refusal_quotes_what_the_author_wrote():
    move = {"tool": "t", "checks": {"c": "!unfiltered", "d": "args.where != null"}}
    run = run_of(define={"unfiltered": "args.where == null"}, transitions={"t": move})
    assert run.judge("t").reason == "c: needs !unfiltered; d: needs args.where != null"


@pytest.mark.parametrize("reader", ["result", "result.result", "result['result']"])
def test_a_failure_is_seen_with_or_without_the_wrapper(reader):
    run = run_of(free_tools="t", failed_if=f"{reader}.startsWith('Error')")
    assert (from_mcp(run, "t", "Error: no"), from_mcp(run, "t", "fine")) == (False, True)


def test_a_field_that_is_really_called_result_is_still_read():
    run = run_of(free_tools="t", failed_if="result.result != 'ok'")
    outcomes = [run.record("t", result) for result in ({"result": "ok"}, {"other": 1}, "ok")]
    assert outcomes == [True, False, False]


@pytest.mark.parametrize("condition", ["n.result < 5", "n < 5"])
def test_evidence_is_kept_as_its_checks_expect_it(condition):
    move = {"tool": "t", "required_evidence": "count as n", "checks": {"c": condition}}
    run = run_of(evidence={"count": {"sources": "get"}}, transitions={"t": move})
    for count in (1, 9):
        from_mcp(run, "get", count)
        assert run.judge("t").legal is (count < 5)


@pytest.mark.parametrize(
    ("condition", "is_legal"),
    [("files.contains('b')", True), ("!files.contains('b')", False), ("size(files) == 0", False)],
)
def test_a_list_of_texts_is_joined_only_where_it_is_read_as_text(condition, is_legal):
    move = {"tool": "t", "required_evidence": "files", "checks": {"c": condition}}
    run = run_of(evidence={"files": {"sources": "ls"}}, transitions={"t": move})
    for listing in (["a", "b"], "a b"):
        run.record("ls", listing)
        assert run.judge("t").legal is is_legal


@pytest.mark.parametrize(
    "condition",
    [
        "files != 'lock'",
        '"lock" != files',
        "!(files in ['lock', 'key'])",
        "files != args.name",
        "args['name'] != files",
    ],
)
def test_and_where_it_is_compared_with_text(condition):
    move = {"tool": "t", "required_evidence": "files", "checks": {"c": condition}}
    run = run_of(evidence={"files": {"sources": "ls"}}, transitions={"t": move})
    for listing, is_legal in ((["lock"], False), ("lock", False), (["a"], True), ([1], True)):
        run.record("ls", listing)
        assert run.judge("t", name="lock").legal is is_legal


def test_but_not_with_a_list():
    move = {"tool": "t", "required_evidence": "files", "checks": {"c": "files == args.names"}}
    run = run_of(evidence={"files": {"sources": "ls"}}, transitions={"t": move})
    run.record("ls", ["a", "b"])
    assert run.judge("t", names=["a", "b"]).legal


def test_the_wrapper_is_kept_under_another_name():
    run = run_of(free_tools="t", failed_if="cel.bind(r, result, r.?result.orValue('') == 'Error')")
    assert (from_mcp(run, "t", "Error"), from_mcp(run, "t", "fine")) == (False, True)
