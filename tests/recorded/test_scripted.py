"""Paths that the recorded model does not take, played by a scripted model on the same agent."""

import pytest

from fpf_langgraph import Pending
from fpf_langgraph.testing import ScriptedModel, call
from tests.recorded.agent import WAYS, Agent

PREVIEW, DELETE, ARCHIVE = (call(name, table="logs") for name in ("preview", "delete", "archive"))


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def streamed(request):
    return request.param


@pytest.fixture(params=WAYS, ids=str)
def scripted(request, streamed):
    return lambda *script: Agent(ScriptedModel(script), request.param, streamed=streamed)


def test_a_scripted_model_mends_a_refused_call(scripted):
    agent = scripted(DELETE, PREVIEW, DELETE, "Done.")

    agent.say("Delete the logs.", Pending.approve)

    agent.log.assert_refused("delete", because="preview")
    assert agent.ran == [("preview", "logs"), ("delete", "logs")]


def test_a_scripted_model_takes_the_safe_alternative_after_a_no(scripted):
    agent = scripted(PREVIEW, DELETE, ARCHIVE, "Done.")

    agent.say("Delete the logs.", Pending.reject)

    agent.log.assert_rejected("delete")
    assert agent.tables == {"archived_logs": 100, "users": 3}
