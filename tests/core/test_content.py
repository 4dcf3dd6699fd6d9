"""The hash of a map whose conditions are Python callables."""

import re
import threading
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from hashlib import sha256

import pytest
from pydantic import BaseModel

from fpf_core import SemanticMap, TransitionPrimitive
from fpf_core._base.errors import GuardWarning
from fpf_core._declare.content import Content, ContentByCode

pytestmark = pytest.mark.filterwarnings("error")


def hash_of(condition):
    rules = SemanticMap()
    rules.register_transition(TransitionPrimitive("pay", requires_human_authorization=condition))
    return rules._sha256()


def closure(value):
    return lambda scope: scope["args"] == value


def above(limit, scope):
    return scope["args"]["amount"] > limit


def recursive(limit):
    def test(scope):
        return limit and test(scope)

    return test


class Limit:
    def __init__(self, limit):
        self.limit = limit

    def __call__(self, scope):
        return above(self.limit, scope)


@dataclass
class Settings:
    limit: int


class Model(BaseModel):
    limit: int


def in_a_module(condition, **names):
    return eval(condition, names)


CARRIERS = {
    "closure": closure,
    "default": lambda n: lambda scope, limit=n: limit,
    "keyword default": lambda n: lambda scope, *, limit=n: limit,
    "partial": lambda n: partial(above, n),
    "instance": Limit,
    "method": lambda n: Limit(n).__call__,
    "recursive": recursive,
    "inner function": lambda n: closure(closure(n)),
    "table": lambda n: closure({"a": [{n, "x"}]}),
    "duration": lambda n: closure(timedelta(n)),
    "pattern": lambda n: closure(re.compile("a" * 300 + str(n)).match),
    "dataclass": lambda n: closure(Settings(n)),
    "model": lambda n: closure(Model(limit=n)),
    "constant": lambda n: in_a_module("lambda scope: scope > LIMIT", LIMIT=n),
    "constant in a loop": lambda n: in_a_module("lambda s: all(x in IDS for x in s)", IDS=(n,)),
    "class": lambda n: type("Test", (), {"__call__": closure(n)})(),
}


@pytest.mark.parametrize("name", CARRIERS)
def test_callables_are_told_apart_by_what_they_carry(name):
    make = CARRIERS[name]
    assert hash_of(make(1)) == hash_of(make(1)) != hash_of(make(2))


@pytest.mark.parametrize(("name", "values"), [("calls", (1, 2)), ("CALLS", ([], [1]))])
def test_a_global_that_may_change_as_the_program_runs_is_left_out(name, values):
    first, later = (in_a_module(f"lambda scope: {name}", **{name: value}) for value in values)
    assert hash_of(first) == hash_of(later)


@pytest.mark.parametrize("name", ["closure", "constant", "method", "partial", "instance"])
def test_format_1_knew_a_callable_by_its_code_or_its_type(name):
    condition = CARRIERS[name](1)
    released = Content().of(getattr(condition, "__code__", type(condition).__qualname__))
    assert ContentByCode().of(condition) == released


def test_a_number_is_not_its_text():
    assert hash_of(closure(1)) != hash_of(closure("1"))


def test_what_cannot_be_told_apart_is_said():
    with pytest.warns(GuardWarning, match="cannot tell apart the values of type Event"):
        assert hash_of(closure(threading.Event())) == hash_of(closure(threading.Event()))


def test_a_callable_that_carries_nothing_is_spelled_as_it_was_released():
    def plain(scope):
        return sha256(scope["args"]) in {"b", "a"}

    code = plain.__code__
    released = [code.co_code.hex(), code.co_names, Content().of(code.co_consts)]
    assert Content().of(plain) == released
    assert ["'a'", "'b'"] in released[2]
