import json
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import Enum

import pytest
from pydantic import BaseModel

from fpf_core._base.json import plain
from fpf_langgraph._replay.formats.values import is_a_printed_value, object_in
from tests.replay.support import fpf, lines, turns


class Stage(Enum):
    OPEN = "open"


@dataclass
class Line:
    price: Decimal
    note: str


class Order(BaseModel):
    placed: datetime
    lines: list[Line]
    paid: bool | None
    stage: Stage = Stage.OPEN


LINE = Line(Decimal("19.99"), "it's a=b c=d <A.b: 1>")
ORDER = Order(placed="2024-03-05T14:30:00+01:00", lines=[LINE], paid=None)


@pytest.mark.parametrize(
    "returned", [LINE, ORDER, [ORDER], {"total": Decimal(5)}, [Stage.OPEN], set("cab"), [{8, 1}]]
)
def test_what_langchain_printed_is_read_as_the_guard_read_it(returned):
    assert object_in(str(returned)) == plain(returned)


@pytest.mark.parametrize(
    "text", ["status=ok", "Done (a=1)", "{'a': 1}", "[open('x')]", "a=1 b", "{name}"]
)
def test_other_text_stays_text(text):
    assert object_in(text) == text


@pytest.mark.parametrize("map_format", [1, 2])
def test_a_result_printed_by_python_is_judged_as_data_and_counted(map_format, tmp_path):
    path = tmp_path / "map.yaml"
    path.write_text(f"""
        fpf: {map_format}
        evidence: {{order: {{sources: [look]}}}}
        transitions:
          pay: {{tool: pay, required_evidence: [order], checks: {{open: order.open}}}}
    """)
    runs = [turns(("look", {}, str({"open": flag})), ("pay", {}, "ok")) for flag in (True, False)]
    result = fpf("replay", path, "-", "--json", stdin=lines(*runs))
    rows = map(json.loads, result.stdout.splitlines())
    assert [row["legal"] for row in rows if row["tool"] == "pay"] == [True, False]
    assert "Read 2 results printed by Python as data" in result.stderr


@pytest.mark.parametrize("text", ['{"a": 1}', "[1]", "[see above]", "('a')", "[open('x')]", "No"])
def test_json_and_prose_are_not_printed_values(text):
    assert not is_a_printed_value(text)
