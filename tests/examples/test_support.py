"""The support example, started by its own command and used in a real browser."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from uuid import uuid4

import httpx
import pytest

from examples.support.shop import Shop
from tests.replay.support import ROOT, fpf
from tests.replay.test_report import browser  # noqa: F401

FOLDER = ROOT / "examples" / "support"
MAP, POLICY = FOLDER / "map.yaml", FOLDER / "policy.md"


def test_the_map_checks_clean_against_its_policy():
    assert "no findings" in fpf("check", MAP, "--policy", POLICY).stdout


def test_the_prompt_is_what_the_map_leaves_of_the_policy():
    assert fpf("prompt", MAP, POLICY).stdout == (FOLDER / "prompt.md").read_text(encoding="utf-8")


def test_the_scenario_passes_and_exercises_every_rule():
    result = fpf("test", MAP, FOLDER / "scenario.yaml")
    assert result.exit_code == 0, result.output
    assert "3 of 3 moves and 4 of 4 checks" in result.stdout


@contextmanager
def serving(data):
    """Yield the links that the command prints: the chat's, and the supervisor's."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = [sys.executable, "-m", "examples.support.server", "--data", data, "--port", port]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            _, chat, inbox = (server.stdout.readline().split()[-1] for _ in range(3))
            with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as http:
                http.get(chat)
            yield chat, inbox
        finally:
            server.kill()


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    data = tmp_path_factory.mktemp("support")
    with serving(data) as (chat, inbox):
        yield chat, inbox, Shop(data / "shop.db")


def say(page, text):
    """Send a message, and return the reply."""
    page.get_by_label("Your message").fill(text)
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.get_by_role("button", name="Send", exact=True).click()
    page.wait_for_selector("#chat:not(:has([data-id=''])) .ai:last-child")
    return page.locator("#chat .ai").last.inner_text()


def test_a_chat_goes_from_its_first_message_to_a_late_approval(desk, browser):  # noqa: F811
    chat, inbox, shop = desk
    page, supervisor = browser.new_page(viewport={"width": 375, "height": 667}), browser.new_page()
    page.goto(chat)

    assert "has shipped cannot be" in say(page, "Cancel order B21.")
    assert say(page, "Cancel order A11.") == "Cancel order A11 (helmet)?"
    assert shop.get_order("A11")["status"] == "placed"
    assert say(page, "yes") == "It is cancelled."
    assert shop.query("SELECT text FROM notes WHERE order_id = 'A11'")

    assert "Mill Lane" not in say(page, "Show order A12.")
    say(page, "The postcode of A12 is 60614.")
    assert "Mill Lane" in say(page, "Show order A12.")
    assert say(page, "Send A12 to <b>9</b> Elm Road.") == "Send order A12 to <b>9</b> Elm Road?"
    assert "Friday" in say(page, "Yes")

    assert say(page, "Refund $240 on order D41.") == "Refund $240.00 on order D41?"
    assert "supervisor" in say(page, "Yes please")
    assert say(page, "Show order D41.") == "Your wheel is delivered."
    assert shop.get_order("D41")["refunded"] == 0

    supervisor.goto(inbox)
    supervisor.get_by_text("Refund an order").first.click()
    supervisor.get_by_role("button", name="Approve").first.click()
    page.get_by_text("$240.00 was refunded on order D41, with the reference R-7001.").wait_for()
    assert shop.get_order("D41")["refunded"] == 240

    shown = page.locator("#chat p").all_inner_texts()
    page.reload()
    page.get_by_text("R-7001").wait_for()
    assert page.locator("#chat p").all_inner_texts() == shown
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_inbox_is_only_for_whoever_has_the_link(desk):
    chat, inbox, _ = desk
    with httpx.Client(trust_env=False, headers={"X-Fpf-Inbox": "1"}) as http:
        for link, status in (chat, 401), (f"{inbox}x", 401), (inbox, 200):
            http.get(link)
            assert http.get(f"{chat}inbox/api/requests").status_code == status


@pytest.mark.parametrize("body", [[], {}, {"text": 1}, {"text": " "}, {"text": "x" * 2001}])
def test_a_bad_message_is_refused(desk, body):
    assert httpx.post(f"{desk[0]}chats/{uuid4()}", json=body, trust_env=False).status_code == 400
