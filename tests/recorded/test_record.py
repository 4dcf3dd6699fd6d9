"""The recording command, against a stand-in server whose cassettes go to a temporary folder."""

import json

import pytest
import vcr
from click.testing import CliRunner

from tests.recorded.agent import WAYS
from tests.recorded.cassettes import ROUTES, TAKES, replaying
from tests.recorded.record import command
from tests.testing.server import Reply, serving

KEY = "sk-not-a-real-key"
LAWFUL = TAKES[:2]


def lawful_replies(take):
    with vcr.use_cassette(take.path(), record_mode="none") as cassette:
        return [
            Reply(
                r["body"]["string"], {"content-type": "text/event-stream"} if take.streamed else {}
            )
            for r in cassette.responses
        ]


def record(url, folder, *names, **changes):
    parts = {"URL": f"{url}/team-7/proxy", "MODEL": "acme/gpt-5-large", "KEY": KEY} | changes
    env = {f"CASSETTE_{api.upper()}_{part}": parts[part] for api in ROUTES for part in parts}
    return CliRunner().invoke(command, [*map(str, names), "--folder", str(folder)], env=env)


@pytest.mark.parametrize("take", LAWFUL, ids=str)
def test_any_model_name_and_base_path_replay(take, tmp_path):
    with serving(lawful_replies(take)) as server:
        result = record(server.url, tmp_path, take)

    assert result.exit_code == 0, result.output
    assert {request.path for request in server.requests} == {"/team-7/proxy" + ROUTES[take.api]}
    assert KEY in str(server.requests[0].headers)
    text = take.path(tmp_path).read_text()
    assert [word for word in (KEY, "team-7", "127.0.0.1") if word in text] == []
    with replaying(take, WAYS[-1], tmp_path) as agent:
        assert "acme/gpt-5-large" in repr(agent.model)
        take.scenario(agent)


def test_one_failure_keeps_every_old_cassette(tmp_path):
    for take in LAWFUL:
        take.path(tmp_path).write_text("old")

    with serving([*lawful_replies(LAWFUL[0]), Reply(b"{}", status=500)]) as server:
        result = record(server.url, tmp_path, *LAWFUL)

    assert result.exit_code == 1
    assert f"Error: {LAWFUL[1]}:" in result.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_a_model_that_takes_another_path_is_shown(tmp_path):
    choice = {"message": {"role": "assistant", "content": "I would rather not."}}

    with serving([Reply(json.dumps({"choices": [choice]}).encode())]) as server:
        result = record(server.url, tmp_path, LAWFUL[0])

    assert "ran 0 time(s)" in result.output
    assert "I would rather not." in result.output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("echo", "problem"), [(KEY, "echoed the key"), ("/home/me/model", "echoed a local path")]
)
def test_what_the_server_echoes_is_checked(echo, problem, tmp_path):
    replies = [reply._replace(headers={"x-note": echo}) for reply in lawful_replies(LAWFUL[0])]

    with serving(replies) as server:
        result = record(server.url, tmp_path, LAWFUL[0])

    assert problem in result.output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("part", ["URL", "MODEL"])
def test_a_missing_variable_is_named(part, tmp_path):
    with serving([]) as server:
        result = record(server.url, tmp_path, **{part: None})

    assert result.exit_code == 2
    assert f"CASSETTE_OPENAI_{part}" in result.output
