from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import Enum

import pytest
from pydantic import BaseModel

from fpf_core._base.json import plain
from fpf_langgraph._replay.formats.literals import object_in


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
