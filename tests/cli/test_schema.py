import json
import re

import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator

from fpf_core._files.schema import map_schema
from fpf_core._files.yaml import Document
from fpf_langgraph._cli import main
from tests.core.loading.support import FIXTURE, ROOT, faults, load

SCHEMA = map_schema()
FIXTURES = sorted(FIXTURE.parent.glob("map-v*.yaml"))


def errors(document):
    return [error.message for error in Draft7Validator(SCHEMA).iter_errors(document.data)]


def properties(schema):
    """Each key that the schema spells out, at any depth, with its own schema."""
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items()
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from properties(part)


def words(path):
    return set(re.findall(r"\w+", path.read_text()))


def test_the_committed_file_is_what_the_command_prints():
    printed = CliRunner().invoke(main, ["schema"]).stdout
    assert json.loads(printed) == json.loads((ROOT / "map.schema.json").read_text())
    Draft7Validator.check_schema(SCHEMA)


def test_every_key_is_described():
    assert [key for key, schema in properties(SCHEMA) if not schema.get("description")] == []


def test_the_reference_names_every_key():
    named = set(re.findall(r"`(\w+)[`:]", (ROOT / "docs/map-file.md").read_text()))
    assert {key for key, _ in properties(SCHEMA)} - named == set()


def test_the_fixtures_use_every_key_of_every_section():
    files = [Document.read(path).data for path in FIXTURES]
    unused = {key for key, _ in properties(SCHEMA)}.difference(*map(words, FIXTURES))
    assert unused - {"include"} == set()
    for name, section in SCHEMA["properties"].items():
        entry = section.get("additionalProperties")
        if isinstance(entry, dict):
            entries = [body for data in files for body in data.get(name, {}).values()]
            assert set(entry["properties"]) == {key for body in entries for key in body}


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
def test_the_fixture_of_each_format_loads(path):
    assert load(path.read_text()).transitions


def test_shipped_maps_are_valid():
    examples = [*ROOT.glob("examples/*/map.yaml"), *ROOT.glob("fpf_core/examples/*/map.yaml")]
    paths = [*FIXTURES, *examples]
    assert len(paths) > 3
    assert {path: found for path in paths if (found := errors(Document.read(path)))} == {}


@pytest.mark.parametrize(
    "body",
    [
        "free_tools: ls\nroles:\nconstants:",
        "roles: {a: , b: {label: , specializes: a}}",
        "evidence: {e: {sources: [a, {tool: [b]}], floor: 0, accept_stale: yes}}",
        "start: {state: 1}\ntransitions: {a: {from_state: 1, to_state: {state: 2}}}",
        "transitions: {a: {checks: {c: true}}}",
        "commitments: {c: {modality: MUST_NOT}}",
        "rules: {r: {kind: Warn, condition: {not: [{and: {risk_above: HIGH}}]}}}",
        "contexts: {a: {invariants: Be kind.}}",
    ],
)
def test_short_spellings_are_valid(body):
    load(f"fpf: 1\n{body}")
    assert errors(Document.parse(f"fpf: 1\n{body}", "m")) == []


@pytest.mark.parametrize(
    "body",
    [
        "transition: {}",
        "start: {stat: a}",
        "transitions: {a: {tools: t}}",
        "transitions: {a: {allowed_roles: }}",
        "transitions: {a: {checks: {c: {conditon: x}}}}",
        "evidence: {e: {sources: [{tool: t, kye: x}]}}",
        "evidence: {e: {floor: cellar}}",
        "budgets: {b: {moves: a}}",
        "rules: {r: {kind: warn, condition: {xor: [{risk_above: low}]}}}",
    ],
)
def test_what_the_loader_rejects_for_its_shape_is_invalid(body):
    assert faults(f"fpf: 1\n{body}")
    assert errors(Document.parse(f"fpf: 1\n{body}", "m"))
