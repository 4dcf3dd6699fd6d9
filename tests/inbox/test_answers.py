"""`queue.answer`: answers from a channel of the host's own, and who they are taken to be from."""

import asyncio
from datetime import timedelta
from types import SimpleNamespace

import pytest

from fpf_langgraph import AnswerError
from fpf_langgraph.testing import call
from tests.inbox.support import queue_of, sweep, with_requests
from tests.plugin.test_tiers import LARGE, PAYMENTS, SMALL, approve, as_, desk, events


def test_two_answers_run_the_call_once_and_a_repeat_changes_nothing(agent, ledger):
    queue = queue_of(with_requests(agent, ledger, t=LARGE))
    (ask,) = ledger.pending()
    for _ in range(2):
        queue.answer(ask.approve(), by=as_("ann"))
    asyncio.run(queue.aanswer(ask.approve(), by=as_("bo")))
    assert agent.ran == []
    assert (sweep(queue), agent.ran) == (1, [6000])
    assert [event["by"]["id"] for event in events(agent, "voted")] == ["ann", "bo"]


def test_what_cannot_count_is_refused_with_its_reason(plain):
    queue, ask = queue_of(with_requests(plain, t=SMALL)), plain.ask
    for command, person, reason in [
        (ask.approve(), as_("lee"), "role finance"),
        (ask.reject(), as_("lee"), "role finance"),
        (ask.approve(), None, "needs the id"),
        (ask.decide({"type": "maybe"}), as_("ann"), "not understood"),
        (ask.decide(*[{"type": "approve"}] * 2), as_("ann"), "2 decisions"),
    ]:
        with pytest.raises(AnswerError, match=reason):
            queue.answer(command, by=person)
    with pytest.raises(TypeError, match="a Pending"):
        queue.answer(ask, by="ann")
    plain.clock.advance(timedelta(hours=4))
    with pytest.raises(AnswerError, match="deadline"):
        queue.answer(ask.approve(), by=as_("ann"))
    assert (sweep(queue), plain.ran) == (1, [])


def test_an_old_button_does_not_approve_the_edited_call(plain):
    queue, old = queue_of(with_requests(plain, t=SMALL)), plain.ask
    queue.answer(old.edit({"id": "c", "amount": 9000}), by=as_("ann"))
    sweep(queue)
    with pytest.raises(AnswerError, match="has ended"):
        queue.answer(old.approve(), by=as_("bo"))
    queue.answer(plain.ask.approve(), by=as_("bo"))
    assert (sweep(queue), plain.ran) == (1, [9000])


@pytest.mark.parametrize("has_the_old_button", [True, False])
@pytest.mark.parametrize("is_swept_between", [True, False])
def test_each_person_answers_their_own_calls_of_a_request(
    plain, ledger, is_swept_between, has_the_old_button
):
    queue, old = queue_of(with_requests(plain, ledger, t=[SMALL, call("sign")])), plain.ask
    queue.answer(old.approve(), by=as_("ann"))
    if is_swept_between:
        sweep(queue)
    queue.answer((old if has_the_old_button else plain.ask).approve(), by=as_("lee"))
    assert (sweep(queue), set(plain.ran)) == (1, {600, "signed"})


@pytest.mark.parametrize("names", [{"email": "CLERK"}, {"aliases": ["x", "clerk"]}])
def test_the_actor_is_known_by_an_alias(plain, names):
    queue = queue_of(with_requests(plain, t=LARGE))
    with pytest.raises(AnswerError, match="other than the actor"):
        queue.answer(plain.ask.approve(), by=as_("10769150350006") | names)


def test_the_actor_cannot_edit_a_call_into_a_vote_of_their_own(plain):
    queue = queue_of(with_requests(plain, t=SMALL))
    actor = as_("10769150350006") | {"aliases": ["clerk"]}
    queue.answer(plain.ask.edit({"id": "c", "amount": 9000}), by=actor)
    sweep(queue)
    approve(plain, "ann")
    assert plain.ran == []


def test_one_person_under_two_names_has_one_vote(plain):
    queue = queue_of(with_requests(plain, t=LARGE))
    approve(plain, "ann@example.com")
    queue.answer(plain.ask.approve(), by=as_("10769150350006") | {"email": "ann@example.com"})
    assert (sweep(queue), plain.ran) == (0, [])


SUBJECT = as_("10769150350006") | {"email": "Ann@example.com"}


@pytest.mark.parametrize(
    "in_the_app",
    [
        as_("ann@example.com"),
        as_("ann") | {"aliases": ["10769150350006"]},
        SimpleNamespace(**as_("ann"), email="ann@example.com"),
    ],
)
def test_a_vote_in_the_inbox_is_not_given_again_in_the_app(plain, ledger, in_the_app):
    queue = queue_of(with_requests(plain, ledger, t=LARGE))
    queue.answer(plain.ask.approve(), by=SUBJECT)
    assert ledger.pending(in_the_app, now=plain.clock()) == []
    sweep(queue)
    assert "example.com" not in repr(ledger._queue.waiting_in("t"))
    plain.invoke(plain.ask.approve(), context=in_the_app)
    assert plain.ran == [] and "not yet given one" in plain.ask.problem
    approve(plain, "bo")
    assert plain.ran == [6000]


def test_the_actor_is_known_by_an_alias_in_the_app_too(plain):
    with_requests(plain, t=LARGE)
    plain.invoke(plain.ask.approve(), context=SUBJECT | {"aliases": ["clerk"]})
    assert plain.ask.votes == [] and "other than the actor" in plain.ask.problem


def test_an_alias_gives_no_right(plain):
    only_the_clerk = PAYMENTS.replace("approver.tenant == charge.tenant", 'approver.id == "clerk"')
    desk(plain, only_the_clerk).say(SMALL)
    plain.invoke(plain.ask.approve(), context=SUBJECT | {"aliases": ["clerk"]})
    assert plain.ran == []


def test_an_edit_is_not_taken_behind_the_last_yes_but_a_no_is(plain):
    queue, ask = queue_of(with_requests(plain, t=SMALL)), plain.ask
    queue.answer(ask.approve(), by=as_("ann"))
    with pytest.raises(AnswerError, match="just approved"):
        queue.answer(ask.edit({**SMALL["args"], "amount": 900}), by=as_("bo"))
    queue.answer(ask.reject(), by=as_("bo"))
    assert (sweep(queue), plain.ran) == (1, [])


def test_an_edit_is_taken_behind_a_yes_that_is_not_the_last(plain):
    text = """
    fpf: 2
    roles: {finance: {}, legal: {}}
    transitions: {delete: {tool: delete, approval: [{roles: [finance]}, {roles: [legal]}]}}
    """
    plain.build(text, actor="me", unmapped_tools="refuse")
    plain.say(call("delete", table="logs"))
    queue, ask = queue_of(plain), plain.ask
    queue.answer(ask.approve(), by={"id": "ann", "roles": ["finance"]})
    queue.answer(ask.edit({"table": "tmp"}), by={"id": "lee", "roles": ["legal"]})
    assert (sweep(queue), plain.ask.actions[0]["args"]["table"], plain.ran) == (1, "tmp", [])
