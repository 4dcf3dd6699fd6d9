"""A seeded sample of the simulation. `python -m tests.simulation` plays far more of it."""

from dataclasses import replace
from itertools import islice

import pytest

from fpf_langgraph._runtime import repeats
from fpf_langgraph._runtime.approvals import Approvals
from fpf_langgraph._runtime.driver import Driver
from fpf_langgraph._runtime.io import AsyncIO
from tests.simulation.cases import each_step, several_faults
from tests.simulation.process import LedgerServer, Step
from tests.simulation.story import FLAVOURS, STORIES, Case, Play

SEED = 0


def check(cases):
    plays = [Play(case) for case in cases]
    failed = [str(play) for play in plays if play.findings]
    assert not failed, "\n\n".join(failed)
    # Runs that race take more steps or fewer each time, so not every fault finds its step.
    assert sum(bool(play.world.schedule.struck) for play in plays) >= len(plays) / 2


def one_fault(story, flavour, site, count, fault):
    return Case(story, flavour, ((Step(site, count), fault),))


@pytest.mark.parametrize("story", STORIES)
def test_a_fault_at_each_step(story):
    stride = 4 if story == "queue" else 1  # the other stories have each kind of step that it has
    check(islice(each_step(story, SEED), 0, None, stride))


def test_several_faults_in_one_story():
    check(several_faults(20, SEED))


@pytest.mark.parametrize(
    ("story", "site", "count", "fault"),
    [
        ("budgets", "tool credit", 1, "lose reply"),
        ("budgets", "ledger commit", 2, "crash after"),
        ("double click", "tool pay", 1, "lose request"),
        ("double click", "tool pay", 1, "lose reply"),
        ("double click", "tool get_invoice", 2, "lose reply"),
        ("subagents", "tool pay", 1, "crash after"),
        ("subagents", "ledger release", 2, "crash before"),
        ("confirmed and owed", "ledger commit", 3, "outage before"),
        ("confirmed and owed", "ledger commit", 3, "cancel before"),
        ("background", "tool waive", 1, "crash after"),
        ("background", "ledger read", 5, "crash before"),
        ("queue", "tool pay", 1, "lose reply"),
    ],
)
def test_many_ways_to_recover_from_the_worst_faults(story, site, count, fault):
    """The seed decides what is lost, when the host settles, and whether the user writes again."""
    faults = ((Step(site, count), fault),)
    check(Case(story, FLAVOURS[seed % len(FLAVOURS)], faults, seed) for seed in range(6))


def test_a_yes_reaches_the_thread_though_two_runs_have_asked_for_it():
    """After the crashes both workers go on to pause, on branches of their own."""
    steps = Step("checkpoint read", 2), Step("checkpoint writes", 6), Step("tool pay", 1)
    faults = tuple((step, "crash before") for step in steps)
    check([Case("double click", "node sync", faults, 56525)] * 5)


def test_nobody_is_asked_about_a_call_whose_task_had_finished_before_a_crash():
    faults = (
        (Step("checkpoint read", 6), "cancel before"),
        (Step("ledger commit", 4), "crash before"),
        (Step("ledger commit", 13), "crash after"),
        (Step("tool get_invoice", 3), "lose reply"),
    )
    check([Case("votes", "middleware async", faults, 28699)])


def test_an_ending_whose_reply_is_lost_stands_though_a_sibling_has_read_it():
    faults = (
        (Step("checkpoint read", 11), "cancel after"),
        (Step("checkpoint writes", 6), "lose request"),
        (Step("ledger commit", 11), "lose reply"),
        (Step("ledger commit", 12), "lose reply"),
    )
    check([Case("subagents", "node async", faults, 7991)] * 10)


async def unshielded(self, work):
    return await work, None


def giving_up(self, event, sent):
    self._end_the_lease_of(event, None)


def asking_afresh(self, call, verdict, ask=Approvals._request):
    return replace(ask(self, call, verdict), votes=())


@pytest.mark.parametrize(
    ("planted", "case", "finding"),
    [
        (
            (repeats, "is_like", lambda record, prepared: False),
            one_fault("budgets", "node sync", "tool credit", 1, "lose reply"),
            "repeated move",
        ),
        (
            (LedgerServer, "_spent", lambda *account: 0),
            Case("budgets", "middleware sync"),
            "overspent budget",
        ),
        (
            (AsyncIO, "uninterrupted", unshielded),
            one_fault("budgets", "node async", "ledger commit", 1, "cancel after"),
            "stuck",
        ),
        (
            (Approvals, "_request", asking_afresh),
            Case("votes", "middleware async"),
            "lost yes",
        ),
        (
            (Driver, "_complete", giving_up),
            one_fault("budgets", "middleware sync", "ledger commit", 2, "outage before"),
            "lost result",
        ),
    ],
)
def test_a_planted_fault_is_caught(monkeypatch, planted, case, finding):
    assert not Play(case).findings
    monkeypatch.setattr(*planted)

    play = Play(case)

    assert any(each.startswith(finding) for each in play.findings), str(play)
