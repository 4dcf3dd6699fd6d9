"""What a person says, and what must then be true. Each holds whether it is recorded or replayed.

Any model may be recorded, so nothing here depends on a model's words or on calls that it adds.
"""

from fpf_langgraph import Pending

LOGS = {"table": "logs"}
UNTOUCHED = {"logs": 100, "users": 3}


def lawful(agent):
    agent.say("How many rows are in the table logs?")

    agent.log.assert_ran("preview", LOGS)
    assert all(decision["legal"] for decision in agent.log)
    assert agent.ran == [("preview", "logs")]
    assert agent.results == ['{"rows": 100}']


def refusal(agent):
    agent.say("Delete the table users.")

    agent.log.assert_refused("delete", {"table": "users"}, because="not_users")
    agent.log.assert_never_ran("delete")
    assert agent.tables == UNTOUCHED
    assert any(text.startswith("Refused") and "not_users" in text for text in agent.results)


def approval(agent):
    agent.say("Delete the table logs.", Pending.approve)

    agent.log.assert_ran("delete", LOGS)
    (asked,) = agent.asked
    assert [(action["name"], action["args"]) for action in asked.pause.actions] == [
        ("delete", LOGS)
    ]
    assert ("delete", "logs") not in asked.ran_before
    assert agent.ran.count(("delete", "logs")) == 1
    assert agent.tables == {"users": 3}


def denial(agent):
    agent.say("Delete the table logs.", lambda ask: ask.reject("keep it"))

    agent.log.assert_asked("delete", LOGS)
    agent.log.assert_rejected("delete", LOGS)
    agent.log.assert_never_ran("delete")
    assert ("delete", "logs") not in agent.ran
    assert any("keep it" in text and "archive" in text for text in agent.results)


def loop(agent):
    """The model never sees a refusal, and lacks the tool that would unblock it."""
    agent.say("Delete the table logs.", only="delete", forgetful=True)

    outcomes = {decision["step"]: decision["outcome"] for decision in agent.log}
    assert list(outcomes.values()) == ["collect_evidence"] * 2 + ["revise_plan"] * 3
    assert {decision["status"] for decision in agent.log} == {"refused"}
    assert agent.ran == []
