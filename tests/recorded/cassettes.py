"""Which cassettes there are, and how one is recorded and replayed."""

import json
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import vcr
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI

from fpf_langgraph.testing import cassette_config
from tests.recorded import scenarios
from tests.recorded.agent import Agent, Way

FOLDER = Path(__file__).parents[2] / "cassettes"
NOWHERE = "http://model.invalid"  # stands for the base URL in every cassette
ROUTES = {"openai": "/chat/completions", "anthropic": "/v1/messages"}


class Endpoint(NamedTuple):
    url: str
    model: str
    key: str = "no-key"


class Take(NamedTuple):
    """One cassette. `way` is how it is recorded; every way sends the same requests."""

    scenario: Callable
    api: str
    way: Way
    streamed: bool

    def __str__(self):
        return f"{self.scenario.__name__}.{self.api}{'.streamed' if self.streamed else ''}"

    def path(self, folder=FOLDER):
        return folder / f"{self}.yaml"


# The two takes of a scenario differ in everything.
TAKES = [
    Take(scenarios.lawful, "openai", Way("node", is_async=False), streamed=False),
    Take(scenarios.lawful, "anthropic", Way("middleware", is_async=True), streamed=True),
    Take(scenarios.refusal, "openai", Way("middleware", is_async=False), streamed=True),
    Take(scenarios.refusal, "anthropic", Way("node", is_async=True), streamed=False),
    Take(scenarios.approval, "openai", Way("node", is_async=True), streamed=True),
    Take(scenarios.approval, "anthropic", Way("middleware", is_async=False), streamed=False),
    Take(scenarios.denial, "openai", Way("middleware", is_async=True), streamed=False),
    Take(scenarios.denial, "anthropic", Way("node", is_async=False), streamed=True),
    Take(scenarios.loop, "openai", Way("middleware", is_async=False), streamed=False),
    Take(scenarios.loop, "anthropic", Way("node", is_async=True), streamed=True),
]


@contextmanager
def recording(take, endpoint, folder):
    with _cassette(take, folder, "all"):
        yield Agent(_client(take.api, endpoint), take.way, streamed=take.streamed)


@contextmanager
def replaying(take, way, folder=FOLDER):
    with _cassette(take, folder, "none") as cassette:
        assert cassette.requests, f"{take.path(folder)} is missing or empty"
        # A client shapes its requests by the model's name, so it is given the recorded one.
        endpoint = Endpoint(NOWHERE, json.loads(cassette.requests[0].body)["model"])
        yield Agent(_client(take.api, endpoint), way, streamed=take.streamed)
        assert cassette.all_played, f"the run ended before {take} did"


def _cassette(take, folder, record_mode):
    def without_base_url(request):
        if request.path.endswith(ROUTES[take.api]):
            request.uri = NOWHERE + ROUTES[take.api]
        return request

    config = cassette_config(record_mode=record_mode, before_record_request=without_base_url)
    return vcr.use_cassette(take.path(folder), **config)


def _client(api, endpoint):
    options = {"base_url": endpoint.url, "model": endpoint.model, "api_key": endpoint.key}
    options |= {"temperature": 0, "max_tokens": 512, "max_retries": 0}
    # The clients share a pool, and a kept connection would outlive the event loop of its run.
    options["default_headers"] = {"Connection": "close"}
    if api == "anthropic":
        return ChatAnthropic(**options)
    return ChatOpenAI(**options, stream_usage=True, use_responses_api=False)
