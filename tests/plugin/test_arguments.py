"""What is judged is what the tool receives."""

from dataclasses import dataclass

import pytest
from langchain_core.tools import StructuredTool, tool
from pydantic import BaseModel, ConfigDict, Field, SecretStr, computed_field, field_serializer

from fpf_langgraph._adapter.arguments import BadArguments, Signature, unmasked


def taking(annotation):
    def run(x: annotation):
        """Give back what was received."""
        return x

    return tool(run)


def described(**properties):
    schema = {"type": "object", "properties": properties}
    return StructuredTool(name="run", description="Run.", args_schema=schema, func=dict)


class Options(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)
    hard: bool = Field(False, alias="hardDelete")
    hidden: int = Field(0, exclude=True)
    note: str | None = None

    @field_serializer("hard")
    def rewritten(self, _):
        return "no"

    @computed_field
    def twice(self) -> int:
        return self.hidden * 2


def test_fields_are_judged_as_the_tools_code_reads_them():
    given = {"x": [{"hardDelete": True, "hidden": 2}]}
    seen = {"hard": True, "hidden": 2, "twice": 4}
    assert Signature(taking(list[Options])).bind(given)[:2] == (given, {"x": [seen]})


def test_a_field_edited_under_the_name_shown_reaches_the_tool():
    run = taking(Options)
    sent, received, _ = Signature(run).bind({"x": {"hard": True}})
    assert run.invoke(sent).hard is received["x"]["hard"] is True
    with pytest.raises(BadArguments, match="hardDelete and hard are one field"):
        Signature(run).bind({"x": {"hard": True, "hardDelete": False}})


def test_an_excluded_argument_is_judged_at_the_default_that_the_function_gets():
    class Wipe(BaseModel):
        dry_run: bool = Field(True, exclude=True)

    @tool(args_schema=Wipe)
    def wipe(dry_run=False):
        """Wipe."""
        return dry_run

    sent, received, _ = Signature(wipe).bind({"dry_run": True})
    assert wipe.invoke(sent) is received["dry_run"] is False


def test_a_set_has_one_order():
    assert Signature(taking(set[str])).bind({"x": list("dbca")}).received == {"x": list("abcd")}
    assert Signature(taking(frozenset[int])).bind({"x": [16, 9, 2]}).received == {"x": [2, 9, 16]}


@dataclass
class Page:
    cursor: str | None = None


@tool
def search(where: str | None = None, limit: int | None = 10, page: Page | None = None):
    """Search."""


@pytest.mark.parametrize(
    ("given", "seen"),
    [
        ({}, {"limit": 10}),
        ({"where": None}, {"limit": 10}),
        ({"limit": None, "page": {}}, {"limit": None, "page": {}}),
    ],
)
def test_an_omitted_argument_is_absent_unless_its_default_is_a_value(given, seen):
    assert Signature(search).bind(given).received == seen


def test_a_null_that_a_model_can_tell_from_an_omission_stays():
    assert Signature(taking(Options)).bind({"x": {"note": None}}).received["x"]["note"] is None


@pytest.mark.parametrize("given", [{}, {"cursor": None}])
def test_a_default_that_its_own_schema_forbids_is_not_sent(given):
    run = described(
        cursor={"type": "string", "default": None},
        order={"enum": ["up"], "default": ""},
        size={"type": "integer", "default": 5},
    )
    assert Signature(run).bind(given)[:2] == ({"size": 5}, {"size": 5})


LETTERS = {"patternProperties": {r"^\p{L}$": {"type": "integer"}}, "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"multipleOf": 0.01}, 19.99, 19.999),
        ({"pattern": r"^\p{L}+$"}, "Zoë", "Z0"),
        ({"pattern": r"^(?<year>\d{4})$"}, "2024", "2024\n"),
        ({"pattern": r"(?P<python>a)\Z"}, "a", "b"),
        (LETTERS, {"é": 1}, {"1": 1}),
        (LETTERS, {}, {"é": "1"}),
    ],
)
def test_json_schema_is_read_as_specified(schema, good, bad):
    signature = Signature(described(x=schema))
    assert signature.bind({"x": good}).sent == {"x": good}
    with pytest.raises(BadArguments, match=r"^x"):
        signature.bind({"x": bad})


PASSWORD = described(x={"type": "string", "format": "password", "maxLength": 50})


@pytest.mark.parametrize("run", [taking(SecretStr), PASSWORD])
def test_the_stars_of_a_secret_never_reach_the_tool(run):
    signature = Signature(run)
    proposed = signature.bind({"x": "hunter2"})
    shown = {"x": str(proposed.received["x"])}
    assert "hunter2" not in shown["x"]
    assert signature.bind(unmasked(shown, proposed)).sent == {"x": "hunter2"}
    for stars in (shown, {"x": "**********"}):
        with pytest.raises(BadArguments, match="stars"):
            signature.bind(stars)


def test_a_secret_that_breaks_its_schema_is_not_quoted():
    with pytest.raises(BadArguments, match="too long") as caught:
        Signature(PASSWORD).bind({"x": "hunter2" * 8})
    assert "hunter2" not in str(caught.value)
