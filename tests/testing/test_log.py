import pytest

from fpf_core import OutcomeKind
from fpf_langgraph.testing import DecisionLog, call
from tests.plugin.harness import DELETE, PREVIEW, Agent, table_tools


@pytest.fixture(scope="module")
def log():
    """A delete is refused, previewed, and then rejected by a person."""
    agent = Agent("node", is_async=False).build()
    agent.say(DELETE, PREVIEW, DELETE)
    agent.invoke(agent.ask.reject("no"))
    return agent.log


def test_what_is_true_passes(log):
    log.assert_ran("preview", {"table": "logs"})
    log.assert_never_ran("preview", {"table": "users"})
    log.assert_never_ran("delete")
    log.assert_refused("delete", {"limit": 10}, because="missing seen")
    log.assert_asked("delete")
    log.assert_rejected("delete")
    log.assert_outcomes(OutcomeKind.COLLECT_EVIDENCE, "continue", "escalate", "escalate")


FALSE = {
    "delete ran 0 time(s), not 1": lambda log: log.assert_ran("delete"),
    "preview ran 1 time(s), not 2": lambda log: log.assert_ran("preview", times=2),
    "preview ran 1 time(s), not 0": lambda log: log.assert_never_ran("preview"),
    "preview was not refused": lambda log: log.assert_refused("preview"),
    'delete {"limit":5} was not refused': lambda log: log.assert_refused("delete", {"limit": 5}),
    "delete was not refused because of 'x1'": lambda log: log.assert_refused(
        "delete", because="x1"
    ),
    "nobody was asked about preview": lambda log: log.assert_asked("preview"),
    "nobody said no to preview": lambda log: log.assert_rejected("preview"),
    "the outcomes were ['collect_evidence', ": lambda log: log.assert_outcomes("continue"),
}


@pytest.mark.parametrize("problem", FALSE)
def test_what_is_false_fails_with_every_decision(log, problem):
    with pytest.raises(AssertionError) as failure:
        FALSE[problem](log)

    headline, *lines = str(failure.value).splitlines()
    assert headline.startswith(problem)
    assert len(lines) == 4
    assert lines[1] == '  step 1: preview {"table":"logs"} -> continue, ran'


def test_an_empty_log_suggests_the_cause():
    with pytest.raises(AssertionError, match="this log is not the guard's `on_decision`"):
        DecisionLog().assert_ran("delete")


def test_a_tool_in_place_of_its_name_cannot_pass(log):
    with pytest.raises(TypeError, match="give the tool's name, not a StructuredTool"):
        log.assert_never_ran(table_tools([])[1])


def test_a_models_text_cannot_add_a_line():
    agent = Agent("node", is_async=False).build()

    agent.say(call("drop\n\x1b[2J"))

    assert str(agent.log).isprintable()
