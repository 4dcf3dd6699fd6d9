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
from fpf_core._declare.content import Content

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
}


@pytest.mark.parametrize("name", CARRIERS)
def test_callables_are_told_apart_by_what_they_carry(name):
    make = CARRIERS[name]
    assert hash_of(make(1)) == hash_of(make(1)) != hash_of(make(2))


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
