"""The inbox, driven in headless Chromium."""

import re
from contextlib import ExitStack
from datetime import timedelta

import pytest
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Router

from fpf_core._seam import MAX_DENIAL_CHARS
from fpf_langgraph import MemoryLedger
from fpf_langgraph._inbox import app
from fpf_langgraph.inbox import Inbox
from fpf_langgraph.testing import call
from tests.inbox.support import (
    by_header,
    die_in_the_tool,
    eventually,
    queue_of,
    served,
    with_requests,
)
from tests.inbox.test_app import asking
from tests.inbox.test_commitments import owing
from tests.plugin.test_tiers import BANK, LARGE, SMALL, as_, desk, events
from tests.replay.test_report import browser  # noqa: F401

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True}
MARKUP = '<img src=x onerror="alert(1)"></dd><script>alert(2)</script>'


@pytest.fixture
def visit(browser, plain):  # noqa: F811
    """Opens a mounted inbox as someone, in a host whose CORS lets everything through."""
    problems = []

    def open_(name, link="", **options):
        inbox = Router([Mount("/approvals", Inbox(queue_of(plain), identify=by_header))])
        everything = {"allow_origin_regex": ".*", "allow_methods": ["*"], "allow_headers": ["*"]}
        url = stack.enter_context(
            served(CORSMiddleware(inbox, allow_credentials=True, **everything))
        )
        context = stack.enter_context(browser.new_context(**options))
        context.add_cookies([{"name": "user", "value": name, "url": url}])
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.goto(f"{url}/approvals/{link}")
        return page

    with ExitStack() as stack:
        yield open_
    assert not problems


def opened(page):
    page.locator("#rows a").first.click()
    page.locator("#actions button").first.wait_for()
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def reaches(page, status):
    page.locator(".heading .badge").get_by_text(status, exact=True).wait_for()


def tab_to(page, text):
    for _ in range(12):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent").startswith(text):
            return
    raise AssertionError(f"Tab does not reach {text}")


def test_two_people_see_the_facts_and_approve_with_double_clicks(plain, visit):
    with_requests(plain, t=LARGE, next=SMALL)
    ann = opened(visit("ann"))
    facts = ann.locator("#facts").inner_text()
    for fact in (
        "6000",
        "args.amount > 500",
        "acme",
        "2 people with the role finance",
        "for clerk",
    ):
        assert fact in facts
    assert re.search(r"\d+ (min|s) left", facts)
    assert ann.locator("#actions button").all_inner_texts() == ["Approve", "Reject"]
    ann.get_by_role("button", name="Approve").dblclick()
    ann.locator("#facts").get_by_text("1 of 2").wait_for()

    bo = opened(visit("bo"))
    assert "ann approved" in bo.locator(".vote").inner_text()
    bo.get_by_role("button", name="Approve").dblclick()
    reaches(bo, "Ran")
    assert (plain.ran, len(events(plain, "received"))) == ([6000], 2)
    bo.get_by_role("link", name="History").click()
    bo.locator("#rows").get_by_text("Ran").wait_for()


def test_by_keyboard_alone(plain, visit):
    with_requests(plain, a=SMALL, b=SMALL, c=BANK)
    page = visit("ann")
    page.locator("#rows a").first.wait_for()
    tab_to(page, "refund")
    page.keyboard.press("Enter")
    reaches(page, "Waiting")
    tab_to(page, "Edit")
    for key in ("Enter", "Escape", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("jk\n")
    page.get_by_text('"amount" must be a number').wait_for()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("550\n")
    reaches(page, "Ran")

    page.keyboard.press("j")
    reaches(page, "Waiting")
    tab_to(page, "Reject")
    page.keyboard.press("Enter")
    page.keyboard.type("Wrong customer.\n")
    reaches(page, "Rejected")

    page.keyboard.press("j")
    reaches(page, "Waiting")
    tab_to(page, "Reject")
    for key in ("Tab", "Space", "Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    reaches(page, "Ran")
    assert plain.ran == [550, "a"]
    assert [(e.get("message"), e.get("remember")) for e in events(plain, "voted")] == [
        ("Wrong customer.", None),
        (None, True),
    ]


def test_on_a_phone_nothing_overflows(plain, visit):
    with_requests(plain, **{"t" * 200: call("change_bank", account="9" * 3000)})
    page = visit("ann", **PHONE)

    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= 320

    page.locator("#rows a").wait_for()
    assert fits()
    box = opened(page).get_by_role("button", name="Approve").bounding_box()
    assert fits() and box["height"] >= 44 and box["y"] + box["height"] <= 640
    press(page, "Edit")
    assert fits()
    page.get_by_role("link", name="Back to the list").click()
    opened(page).get_by_role("button", name="Approve").tap()
    reaches(page, "Ran")


def test_outside_text_stays_text_and_hides_nothing(plain, visit):
    with_requests(plain, **{MARKUP: call("change_bank", account=f"{MARKUP}DE\u202e21\u200b")})
    page = opened(visit("ann"))
    assert page.locator(".call dd").inner_text() == f"{MARKUP}DEU+202E21U+200B"
    press(page, "Reject")
    page.keyboard.type(f"{MARKUP}\n")
    reaches(page, "Rejected")
    assert f"ann rejected: {MARKUP}" in page.locator(".timeline").inner_text()
    assert page.locator("main img, main script").count() == 0


def test_a_request_is_not_swapped_under_the_reviewers_hand(plain, visit):
    with_requests(plain, t=SMALL)
    page = opened(visit("bo"))
    plain.invoke(plain.ask.edit({"id": "c", "amount": 9000}), context=as_("ann"))
    page.get_by_text("This request has changed").wait_for()
    assert "9000" not in page.locator(".call").inner_text()
    assert page.locator("#actions button").all_inner_texts() == ["Show the change"]
    press(page, "Show the change")
    assert "9000" in page.locator(".call").inner_text()
    press(page, "Approve")
    reaches(page, "Ran")


def test_typing_outlives_a_refresh_and_a_lost_connection(plain, visit):
    with_requests(plain, t=SMALL)
    page = opened(visit("ann"))
    press(page, "Edit")
    page.get_by_label("amount").fill("550")
    page.context.set_offline(True)
    press(page, "Approve as edited")
    page.locator("#trouble").get_by_text("cannot be reached").wait_for()
    page.context.set_offline(False)
    page.locator("#trouble").wait_for(state="hidden")
    press(page, "Approve as edited")
    eventually(lambda: plain.ran == [550])


def test_an_edit_that_cannot_run_is_put_right_in_its_form(plain, visit):
    with_requests(plain, t=SMALL)
    page = opened(visit("ann", **PHONE))
    press(page, "Edit")
    page.get_by_label("amount").fill("850.50")
    press(page, "Approve as edited")
    problem = page.locator("#notice.bad").get_by_text("Your answer did not count")
    problem.wait_for()
    assert page.locator("input:focus").input_value() == "850.50"
    for seen in (problem, page.get_by_role("button", name="Approve as edited")):
        box = seen.bounding_box()
        assert 0 <= box["y"] <= 640 - box["height"]
    page.get_by_label("amount").fill("850")
    press(page, "Approve as edited")
    page.locator("#notice.good").get_by_text("The call ran.").wait_for()
    assert plain.ran == [850]


def test_a_call_that_the_guard_refuses_is_not_shown_as_a_success(plain, visit):
    with_requests(plain, t=SMALL)
    page = opened(visit("ann"))
    plain.guard.ledger.stop("refund")
    press(page, "Approve")
    page.locator("#notice.bad").get_by_text("so it did not run").wait_for()
    assert "an operator has stopped refund" in page.locator(".timeline").inner_text()


def test_an_operator_sees_why_a_thread_is_stuck_and_gives_up_on_it(plain, visit):
    desk(plain).say(SMALL, context={"api_key": "hunter2"})
    page = opened(visit("ann"))
    press(page, "Approve")
    page.locator("#notice.warn").get_by_text("Nothing has run").wait_for()
    page = visit("ops", **PHONE)
    page.get_by_role("link", name="Stuck 1").tap()
    opened(page).get_by_text("context.api_key was not stored").wait_for()
    press(page, "Give up")
    press(page, "Give up on the thread")
    reaches(page, "Withdrawn")
    assert plain.ran == []


def test_an_operator_dismisses_a_commitment_that_was_left_open(plain, visit):
    vars(plain).update(vars(owing(MemoryLedger(), "t")))
    page = visit("ops", **PHONE)
    page.get_by_role("link", name="Left open 1").tap()
    opened(page).locator("h2").get_by_text("Look at the bill.").wait_for()
    press(page, "It has been seen to")
    page.get_by_text("This commitment is not open").wait_for()
    assert plain.guard.ledger.open_commitments() == []


def test_a_question_is_answered_beside_what_the_user_wrote(plain, visit):
    asking(plain, "close")
    page = opened(visit("ann", **PHONE))
    page.locator(".chat .user").get_by_text("go").wait_for()
    press(page, "Answer")
    page.keyboard.type("Fraud.\n")
    press(page, "Show the change")
    press(page, "Approve")
    reaches(page, "Ran")


def test_a_no_that_came_too_late_is_not_covered_by_the_news_that_the_call_ran(plain, visit):
    with_requests(plain, t=SMALL)
    page = opened(visit("bo"))
    press(page, "Reject")

    def after_ann(route):
        plain.invoke(plain.ask.approve(), context=as_("ann"))
        route.continue_()

    page.route("**/answer", after_ann)
    press(page, "Confirm rejection")
    reaches(page, "Ran")
    assert "your answer was not taken" in page.locator("#notice").inner_text()


def test_a_lost_reply_is_not_reported_once_the_answer_is_seen_to_have_arrived(plain, visit):
    with_requests(plain, t=SMALL)
    page = opened(visit("ann"))
    page.route("**/answer", lambda route: (route.fetch(), route.abort()))
    press(page, "Approve")
    page.locator("#notice.good").get_by_text("The call ran.", exact=True).wait_for()


def test_an_expired_request_loses_its_buttons(plain, visit):
    with_requests(plain, t=SMALL)
    page = opened(visit("ann"))
    plain.clock.advance(timedelta(hours=4))
    reaches(page, "Expired")
    assert page.locator("#actions button").count() == 0


def test_an_unknown_outcome_is_settled(plain, visit):
    die_in_the_tool(with_requests(plain, MemoryLedger(lease_seconds=0.2), t=SMALL))
    page = visit("ops")
    page.get_by_role("link", name="To settle 1").click()
    opened(page).get_by_label("It did not run").check()
    press(page, "Settle")
    reaches(page, "Did not run")
    assert plain.guard.ledger.unknown() == []


def test_pages_and_a_link_to_a_thread(plain, visit, monkeypatch):
    monkeypatch.setattr(app, "PAGE_SIZE", 1)
    with_requests(plain, a=SMALL, b=BANK)
    page = visit("ann", "#thread_id=b")
    page.locator(".call").get_by_text("change_bank").wait_for()
    page.get_by_role("link", name="For you").click()
    page.locator("#rows").get_by_text("refund").wait_for()
    press(page, "Show more")
    page.locator("#rows").get_by_text("change_bank").wait_for()


def test_a_page_on_another_port_cannot_answer_with_the_reviewers_cookie(plain, visit):
    with_requests(plain, t=SMALL)
    page = visit("ann")
    (row,) = page.request.get(f"{page.url}api/requests").json()["requests"]
    answer = f"{page.url}api/requests/{row['id']}/answer"
    with served(HTMLResponse("<p>Elsewhere")) as elsewhere:
        page.goto(elsewhere)
        send = """(url) => Promise.all([{}, {"X-Fpf-Inbox": "1"}].map(async (headers) => {
            const options = {method: "POST", credentials: "include", body: '{"type": "approve"}'};
            return (await fetch(url, {...options, headers})).status;
        }))"""
        assert page.evaluate(send, answer) == [403, 403]
    assert events(plain, "received") == []


def with_sixty(agent):
    calls = {f"t{n}": call("change_bank", account=f"acc-{n:02}") for n in range(60)}
    return with_requests(agent, **calls | {"t30": SMALL})


def shows(page, text):
    page.locator(".call").get_by_text(text, exact=True).wait_for()
    page.locator("#actions button").first.wait_for()


def test_with_sixty_the_keyboard_keeps_its_place_across_answers_and_pages(plain, visit):
    with_sixty(plain)
    page = visit("ann")
    page.locator("#rows a").nth(48).click()
    shows(page, "acc-48")
    for following in ("acc-49", "acc-50", "acc-51"):
        press(page, "Approve")
        page.locator("#rows [aria-current]").get_by_text("Ran").wait_for()
        page.keyboard.press("j")
        shows(page, following)
    page.keyboard.press("Escape")
    page.locator("#rows a:focus").get_by_text("acc-51").wait_for()

    page.keyboard.press("/")
    page.keyboard.type("  ACC-07 \n")
    page.locator("#rows a:focus").get_by_text("acc-07").wait_for()
    assert page.locator("#found").inner_text() == "1 match"
    page.keyboard.press("j")
    shows(page, "acc-07")
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Tool", exact=True).select_option(label="refund (1)")
    page.locator("#rows li:only-child").get_by_text("t30").wait_for()


def test_with_sixty_a_phone_goes_back_to_where_it_was(plain, visit):
    with_sixty(plain)
    page = visit("ann", **PHONE)
    page.locator("#rows a").nth(40).tap()
    shows(page, "acc-40")
    yes = page.get_by_role("button", name="Approve").bounding_box()
    press(page, "Approve")
    onward = page.get_by_role("button", name="Next")
    assert onward.bounding_box()["x"] > yes["x"] + yes["width"]  # a second tap approves nothing
    onward.tap()
    shows(page, "acc-41")
    press(page, "Approve")
    reaches(page, "Ran")
    page.get_by_role("link", name="Back to the list").tap()
    row = page.locator("#rows a:focus").get_by_text("acc-42")
    assert 0 < row.bounding_box()["y"] < 640


def test_a_notices_link_opens_a_request_that_has_ended(plain, visit):
    ask = with_requests(plain, other=BANK, t=SMALL).ask
    plain.invoke(ask.reject(), context=as_("bo"))
    for link in ("#thread_id=t", f"#request_id={ask.id}"):
        reaches(visit("ann", link), "Rejected")


def test_the_notice_follows_the_outcome(plain, visit):
    with_requests(plain, t=LARGE)
    page = opened(visit("ann"))
    press(page, "Approve")
    page.locator("#notice").get_by_text("Your yes is counted").wait_for()
    plain.invoke(plain.ask.reject(), context=as_("bo"))
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    reaches(page, "Rejected")
    assert page.locator("#notice").inner_text() == "It was rejected, so the call did not run."


def test_a_long_reason_is_never_cut_without_a_word(plain, visit):
    with_requests(plain, t=SMALL)
    page = opened(visit("ann"))
    press(page, "Reject")
    page.get_by_label("Why not?").fill("x" * (MAX_DENIAL_CHARS + 5))
    page.get_by_text("That is 5 over the limit").wait_for()
    page.get_by_label("Why not?").fill("y" * MAX_DENIAL_CHARS)
    press(page, "Confirm rejection")
    reaches(page, "Rejected")
    assert events(plain, "voted")[0]["message"] == "y" * MAX_DENIAL_CHARS
