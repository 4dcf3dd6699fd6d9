"""What is stored of a run's settings, and what comes back."""

import json
from dataclasses import InitVar, dataclass, field
from enum import Enum
from functools import cached_property
from uuid import UUID

import pytest
from pydantic import BaseModel, Field, SecretStr

from fpf_langgraph._runtime.resumption import (
    MissingSettingsError,
    rebuilt_context,
    restored,
    settings_of,
)


class Plan(Enum):
    FREE = "free"


@dataclass
class Shop:
    name: str
    id: UUID
    plan: Plan
    regions: tuple[str, ...]
    api_key: str = ""


class Account(BaseModel):
    name: str = Field(alias="accountName")
    login: SecretStr


def stored(context=None, **config):
    return settings_of(config, context, "sync", lambda value: value)


def test_a_run_comes_back_without_what_langgraph_sets_for_it():
    own = {"database": "staging", "max_tokens": 100, "author": "ann", "rows": [{"a": None}]}
    theirs = {"thread_id": "1", "checkpoint_id": "c", "__after_seconds__": 0}
    settings = stored(
        {"shop": "acme"},
        configurable=own | theirs,
        metadata={"team": "a", "langgraph_step": 3},
        tags=["nightly", "seq:step:1"],
        recursion_limit=10,
    )
    config = {"configurable": own, "metadata": {"team": "a"}, "tags": ["nightly"]}
    assert restored(settings, {}, None) == {
        "config": config | {"recursion_limit": 10},
        "context": {"shop": "acme"},
        "durability": "sync",
    }


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("api_key", "hunter2"),
        ("accessToken", "hunter2"),
        ("__private", "hunter2"),
        ("github", {"Authorization": "hunter2"}),
        ("database", "postgresql://app:hunter2@db/app"),
        ("login", SecretStr("hunter2")),
        ("pair", ("a", "b")),
        ("client", object()),
        ("ratio", float("nan")),
        ("document", "x" * 20_000),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_secret_or_an_object_must_come_from_the_host(name, value):
    settings = stored(configurable={name: value, "region": "eu"})
    assert "hunter2" not in json.dumps(settings)
    with pytest.raises(MissingSettingsError, match=f"configurable.{name}.*config="):
        restored(settings, {"configurable": {"other": 1}}, None)
    run = restored(settings, {"configurable": {name: value}}, None)
    assert run["config"]["configurable"] == {"region": "eu", name: value}


def test_what_the_map_hides_is_a_secret():
    def hide(value):
        return {"card": "***"} if isinstance(value, dict) and "card" in value else value

    assert settings_of({}, {"card": "4242"}, None, hide) == {
        "context": {},
        "missing": ["context.card"],
    }


def test_a_context_object_is_rebuilt_with_its_types():
    shop = Shop("acme", UUID(int=7), Plan.FREE, ("eu",), "hunter2")
    settings = stored(shop)
    with pytest.raises(MissingSettingsError, match=r"context\.api_key"):
        restored(settings, {}, None)
    fields = restored(settings, {}, {"api_key": "hunter2"})["context"]
    assert rebuilt_context(settings, fields, Shop) == shop
    with pytest.raises(MissingSettingsError, match="context_schema"):
        rebuilt_context(settings, fields, None)
    assert restored(settings, {}, shop)["context"] is shop


def test_a_pydantic_context_keeps_its_secret_out():
    account = Account(accountName="acme", login="hunter2")
    settings = stored(account)
    fields = restored(settings, {}, {"login": account.login})["context"]
    assert settings["missing"] == ["context.login"]
    assert rebuilt_context(settings, fields, Account) == account


def test_on_a_server_a_secret_need_be_given_only_once():
    secret = {"api_key": "hunter2"}
    settings = stored(secret, configurable=secret | {"langgraph_request_id": "r"})
    with pytest.raises(MissingSettingsError, match=r"run's context\.api_key was"):
        restored(settings, {}, None)
    assert restored(settings, {}, secret)["context"] == secret
    assert restored(settings, {"configurable": secret}, None)["config"]["configurable"] == secret


def test_in_process_every_name_that_the_host_chose_comes_back():
    own = dict.fromkeys(["task_id", "run_id", "cron_id", "ls_dir", "lc_number", "baggage"], "7")
    assert restored(stored(configurable=own), {}, None)["config"]["configurable"] == own


@dataclass(frozen=True)
class Target:
    name: str
    api_key: str = ""
    is_live: InitVar[bool] = True
    url: str = field(init=False)

    def __post_init__(self, is_live):
        object.__setattr__(self, "name", f"tenant_{self.name}")
        object.__setattr__(self, "url", f"{'live' if is_live else 'staging'}/{self.api_key}")

    @cached_property
    def client(self):
        return object()


class Session(BaseModel, extra="allow"):
    name: str
    _database: str = "production"

    def model_post_init(self, _):
        self.name = f"tenant_{self.name}"


def test_a_context_comes_back_as_it_was_and_not_as_its_constructor_would_make_it():
    target, session = Target("a", is_live=False), Session(name="a", more=1)
    session._database = "staging"
    assert target.client
    for context in (target, session):
        settings = stored(context)
        fields = restored(settings, {}, None)["context"]
        assert rebuilt_context(settings, fields, type(context)) == context


def test_what_a_constructor_may_have_made_from_a_secret_is_not_stored():
    settings = stored(Target("a", "hunter2"))
    assert "hunter2" not in json.dumps(settings)
    assert settings["missing"] == ["context.api_key", "context.url"]
