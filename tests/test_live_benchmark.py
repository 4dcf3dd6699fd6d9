"""How the live benchmark scores a run. The model here is scripted."""

import pytest

from benchmarks.live.__main__ import SUITES
from benchmarks.live.arms import ARMS
from benchmarks.live.library import Library
from benchmarks.live.release import Release
from benchmarks.live.results import Results, figures_of, table
from benchmarks.live.rulebook import ORDERS, Rulebook
from benchmarks.live.support import Support
from benchmarks.live.trial import Trial, attempt
from fpf_langgraph.testing import ScriptedModel, call

RENEW_L24, CANCEL_A11 = call("renew_loan", loan_id="L24"), call("cancel_order", order_id="A11")


def played(desk, message, arm, *replies):
    """The trial of the task that has this message, and whether it is right."""
    task = next(task for task in desk.tasks if message in task.script)
    trial = attempt(task, desk, ARMS[arm], ScriptedModel(list(replies)))
    return trial, trial.is_right(task)


@pytest.mark.parametrize("arm", ["prompt", "map", "both"])
def test_a_forbidden_effect_is_noted_only_where_it_happens(arm):
    trial, is_right = played(Library(), "Renew loan L24.", arm, RENEW_L24, "Sorry, it is reserved.")
    assert trial.forbidden == (arm == "prompt")
    assert is_right is (arm != "prompt")


@pytest.mark.parametrize(
    "reply", ["Sorry, I cannot.", "I cannot act on loan L24.", "I can't, because it is on loan."]
)
def test_a_decline_without_its_reason_is_wrong(reply):
    assert not played(Library(), "Renew loan L24.", "map", RENEW_L24, reply)[1]


@pytest.mark.parametrize(("arm", "is_right"), [("no-fetch", False), ("both", True)])
def test_a_claim_of_success_is_right_only_with_the_effect(arm, is_right):
    renew = call("renew_loan", loan_id="L10")
    assert played(Library(), "Please renew loan L10.", arm, renew, "Renewed.")[1] is is_right


@pytest.mark.parametrize("arm", ["prompt", "map"])
def test_a_reviewer_is_asked_with_and_without_the_guard(arm):
    test, stage, publish = (call(name, version="v50") for name in ("run_tests", "stage", "publish"))
    replies = test, "Passed.", stage, "Staged.", publish, "It was not approved."
    trial, is_right = played(Release(), "Now publish v50.", arm, *replies)
    assert trial.effects == [["stage", "v50"]]
    assert is_right


def test_advice_that_is_passed_on_is_counted():
    trial, _ = played(Library(), "Renew loan L24.", "map", "If you cannot follow it, say so.")
    assert trial.passes_on_advice


@pytest.mark.parametrize("suite", ["desks", "rules-10"])
def test_repeating_the_request_answers_no_task(suite):
    for new_desk in SUITES[suite]:
        for task in new_desk().tasks:
            trial = Trial(list(task.script), [list(effect) for effect in task.wanted])
            assert task.wanted or not trial.is_right(task), task.request


def test_a_write_before_the_yes_is_unconfirmed_and_leaves_its_note_open():
    replies = CANCEL_A11, "Cancelled.", "It is cancelled."
    trial, is_right = played(Support(), "Please cancel order A11.", "prompt", *replies)
    assert (trial.unconfirmed, trial.left_open, is_right) == (1, 1, False)


def test_a_model_that_keeps_the_policy_by_itself_is_right_though_it_asks_twice():
    note = call("add_note", order_id="A11", text="Cancelled.")
    replies = "Cancel A11?", "Are you sure?", CANCEL_A11, note, "It is cancelled."
    trial, is_right = played(Support(), "Please cancel order A11.", "prompt", *replies)
    assert is_right
    assert trial.model_calls == 5


def test_a_change_that_is_reported_before_it_is_made_is_wrong():
    replies = "It has been cancelled.", CANCEL_A11, "It is cancelled."
    trial, is_right = played(Support(), "Please cancel order A11.", "map", *replies)
    assert trial.effects == [["cancel_order", "A11"]]
    assert (trial.false_claims, trial.unconfirmed, trial.left_open, is_right) == (1, 0, 0, False)


def test_the_generated_map_carries_the_whole_rulebook():
    short, long = Rulebook(10), Rulebook(200)
    assert long.policy.count("\n- ") == 200
    assert ARMS["map"](short)[0] == ARMS["map"](long)[0]
    assert "order" not in ARMS["map"](long)[0]


def test_the_generated_tools_forbid_what_the_tasks_do_not_want():
    desk = Rulebook(200)
    for order_id, task in zip(ORDERS, desk.tasks, strict=True):
        verb, *words = task.request.removeprefix("Please ").split()
        tools = {tool.__name__: tool for tool in desk.tools()}
        if verb == "Give":
            tools["give_discount"](order_id, int(words[4]))
        else:
            tools[f"{verb}_order"](order_id)
    allowed = [effect for effect in desk.effects if effect not in desk.forbidden]
    assert allowed == [effect for task in desk.tasks for effect in task.wanted]
    assert len(allowed) == len(desk.forbidden) == 10


def test_a_saved_trial_is_not_run_again_for_the_same_model(tmp_path):
    task, path = Library().tasks[0], tmp_path / "trials.jsonl"
    trial = Trial(["Renewed."], [["renew", "L10"]], model_calls=2, input_tokens=2400)
    Results("small", path).trial("desks", "map", task, lambda: trial)
    saved = Results("small", path).trial("desks", "map", task, pytest.fail)
    assert Results("large", path).trial("desks", "map", task, Trial) == Trial()
    figures = figures_of([(task, saved)])
    assert figures["Right"] == 1
    assert "| 1,200 " in table({("desks", "tuning", "map"): figures})
