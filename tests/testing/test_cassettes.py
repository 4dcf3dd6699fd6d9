import gzip
import subprocess
import sys

import httpx
import pytest
import vcr
from vcr.errors import CannotOverwriteExistingCassetteException

from fpf_langgraph.testing import cassette_config
from tests.testing.server import Reply, serving

SECRET = "hunter2"
OK = Reply(b'{"answer": 42}')
JSON = {"content-type": "application/json"}


@pytest.fixture
def tape(tmp_path):
    return tmp_path / "tape.yaml"


def record(tape, reply=OK, *, target="/chat", headers=None, user="", **options):
    with serving([reply]) as server, vcr.use_cassette(tape, **cassette_config(**options)):
        url = server.url.replace("://", f"://{user}") + target
        httpx.post(url, json={"a": 1, "b": "é"}, headers=headers, trust_env=False)
    return server.url


def replay(tape, url, body=b'{"b": "\\u00e9",  "a": 1}', **options):
    with vcr.use_cassette(tape, **cassette_config(record_mode="none", **options)):
        return httpx.post(url, content=body, headers=JSON, trust_env=False).json()


def test_bodies_match_as_json_and_not_as_bytes(tape):
    assert replay(tape, f"{record(tape)}/chat") == {"answer": 42}


def test_another_body_fails_with_the_difference(tape):
    url = record(tape)

    with pytest.raises(CannotOverwriteExistingCassetteException, match=r'\+ +"a": 2'):
        replay(tape, f"{url}/chat", b'{"a": 2, "b": "\\u00e9"}')


@pytest.mark.parametrize("target", ["/other", "/chat?page=2"])
def test_another_path_or_query_fails(tape, target):
    url = record(tape)

    with pytest.raises(CannotOverwriteExistingCassetteException):
        replay(tape, url + target)


@pytest.mark.parametrize(
    "where",
    [
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"headers": {"x-api-key": SECRET, "Cookie": SECRET, "X-Gateway-Pass": SECRET}},
        {"target": f"/chat?key={SECRET}"},
        {"user": f"me:{SECRET}@"},
        {"reply": OK._replace(headers={"Set-Cookie": SECRET, "OpenAI-Organization": SECRET})},
    ],
    ids=["bearer", "headers", "query", "url", "response"],
)
def test_keys_and_cookies_are_left_out_and_not_needed_to_replay(tape, where):
    url = record(tape, **where)

    assert SECRET not in tape.read_text()
    assert replay(tape, f"{url}/chat") == {"answer": 42}


def test_a_rejected_key_is_not_recorded(tape):
    record(tape, Reply(f"Incorrect key: {SECRET}".encode(), status=401))

    assert not tape.exists()


def test_a_compressed_reply_is_stored_as_text(tape):
    url = record(tape, Reply(gzip.compress(OK.body), {"content-encoding": "gzip"}))

    assert '"answer": 42' in tape.read_text()
    assert replay(tape, f"{url}/chat") == {"answer": 42}


def test_a_users_hooks_do_not_replace_the_filters(tape):
    def blank(response):
        return response | {"body": {"string": b"{}"}}

    hooks = {"before_record_request": lambda request: request, "before_record_response": [blank]}
    url = record(
        tape, OK._replace(headers={"Set-Cookie": SECRET}), headers={"key": SECRET}, **hooks
    )

    assert SECRET not in tape.read_text()
    assert replay(tape, f"{url}/chat") == {}


def test_other_options_replace_the_defaults(tape):
    assert replay(tape, f"{record(tape)}/chat", b"{}", match_on=["path"]) == {"answer": 42}


class TestUnderPytestRecording:
    @pytest.fixture
    def vcr_config(self, tape):
        self.url = record(tape)
        return cassette_config(cassette_library_dir=str(tape.parent), record_mode="none")

    @pytest.mark.vcr
    @pytest.mark.default_cassette("tape")
    def test_it_serves_as_the_vcr_config_fixture(self):
        reply = httpx.post(f"{self.url}/chat", json={"a": 1, "b": "é"}, trust_env=False)

        assert reply.json() == {"answer": 42}


def test_it_needs_neither_vcrpy_nor_pytest():
    code = "import sys; sys.modules.update(vcr=None, pytest=None, langchain=None)\n"
    code += "from fpf_langgraph.testing import cassette_config; print(cassette_config())"

    assert b"match_on" in subprocess.check_output([sys.executable, "-c", code])
