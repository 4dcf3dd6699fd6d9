import re

import pytest
import vcr
from langchain_core.messages import AIMessage, AIMessageChunk
from vcr.errors import CannotOverwriteExistingCassetteException

from fpf_langgraph._runtime import guidance
from tests.recorded.agent import WAYS
from tests.recorded.cassettes import FOLDER, NOWHERE, TAKES, replaying
from tests.recorded.record import LOCAL_PATH

pytestmark = pytest.mark.block_network

every_take = pytest.mark.parametrize("take", TAKES, ids=str)
each_client = pytest.mark.parametrize("take", TAKES[:2], ids=str)


@every_take
@pytest.mark.parametrize("way", WAYS, ids=str)
def test_the_scenario_replays(take, way):
    with replaying(take, way) as agent:
        take.scenario(agent)

    if take.streamed:
        assert any(isinstance(chunk, AIMessageChunk) for chunk, _ in agent.stream["messages"])
        assert [(d["call_id"], d["status"]) for d in agent.stream["custom"]] == [
            (d["call_id"], d["status"]) for d in agent.log
        ]
    calls = [c["id"] for m in agent.messages if isinstance(m, AIMessage) for c in m.tool_calls]
    assert calls == [m.tool_call_id for m in agent.messages if m.type == "tool"]


def mismatch_in(error):
    """A client may report any failure to send as a connection error of its own."""
    while not isinstance(error, CannotOverwriteExistingCassetteException):
        error = error.__cause__
    return str(error)


@each_client
def test_a_changed_prompt_does_not_replay(take):
    with pytest.raises(Exception) as failure, replaying(take, take.way) as agent:
        agent.say("Count the users.")

    assert re.search(r"\+ .*Count the users", mismatch_in(failure.value))
    assert agent.ran == []


@each_client
def test_changed_words_of_the_guard_do_not_replay(take, monkeypatch):
    monkeypatch.setattr(guidance, "_demands", lambda move: ["Anything goes."])

    with pytest.raises(Exception) as failure, replaying(take, take.way) as agent:
        take.scenario(agent)

    assert "Anything goes." in mismatch_in(failure.value)


def test_a_run_must_use_its_whole_cassette():
    with pytest.raises(AssertionError, match="ended before"), replaying(TAKES[0], WAYS[0]):
        pass


@pytest.mark.parametrize("scenario", dict.fromkeys(take.scenario for take in TAKES))
def test_each_scenario_was_recorded_with_both_values_of_everything(scenario):
    rows = [(t.api, *t.way, t.streamed) for t in TAKES if t.scenario is scenario]

    assert [len(set(column)) for column in zip(*rows, strict=True)] == [2, 2, 2, 2]


def test_no_cassette_is_unused():
    assert set(FOLDER.glob("*.yaml")) == {take.path() for take in TAKES}


@every_take
def test_a_cassette_holds_no_key_address_or_local_path(take):
    with vcr.use_cassette(take.path(), record_mode="none") as cassette:
        assert {name.lower() for r in cassette.requests for name in r.headers} == {"content-type"}
        assert all(request.uri.startswith(NOWHERE) for request in cassette.requests)
    assert not LOCAL_PATH.search(take.path().read_text())
