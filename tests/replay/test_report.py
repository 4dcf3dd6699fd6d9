"""The report, driven in headless Chromium."""

import shutil

import pytest

from fpf_langgraph._replay import report, runs
from fpf_langgraph.testing import call
from tests.replay.support import (
    CLAIM,
    MAP,
    PREVIEW,
    SCRIPTED,
    decision,
    fpf,
    lines,
    turns,
    unavailable,
)
from tests.replay.test_audit import EDITED_TWICE_THEN_REJECTED, REMEMBERED
from tests.replay.test_conversation import ACTIVE, BYE, PAY, RULES, SUSPENDED, refill
from tests.replay.test_rejudging import FETCHING, compared

# Chromium otherwise calls home as it starts.
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("playwright is not installed")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def page(browser):
    """One for all the tests, as opening a page takes longer than most of them."""
    return browser.new_page(offline=True)


@pytest.fixture
def open_report(page, tmp_path):
    """Every page must also load nothing but itself, and log no error."""
    path, problems = tmp_path / "report.html", []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda r: r.url.startswith(path.as_uri()) or problems.append(r.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_(content=None, link="", map_path=MAP, size=None, options=()):
        page.set_viewport_size(size or {"width": 1280, "height": 720})
        source = SCRIPTED if content is None else "-"
        assert (
            fpf("replay", map_path, source, "--html", path, *options, stdin=content).exit_code == 0
        )
        if page.url.startswith(path.as_uri()):  # or only the address would change
            page.goto("about:blank")
        page.goto(path.as_uri() + link)
        return page

    yield open_
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not problems


def where(page):
    return page.locator("#where").evaluate("heading => heading.firstChild.data")


def test_it_opens_on_the_first_refusal_with_its_reason_map_slice_and_evidence(open_report):
    page = open_report()
    assert where(page) == "Run 0, call 5"
    assert page.locator("#totals dd").all_inner_texts() == ["5", "27", "22", "2", "3"]
    assert 'preview for "logs" is stale' in page.inner_text(".verdict.refused")
    assert "Yes, start with the logs." in page.inner_text("#conversation")
    assert page.text_content("#map .here") == "cleaning"
    assert page.inner_text("#map .chosen .terms .refused") == "✕ needs preview"
    assert 'at: "data_ops/cleaning"' in page.inner_text("#slice")
    ages = page.locator("#evidence li", has_text='preview for "logs"')
    assert ages.locator("i.current").all_inner_texts() == ["0", "1", "2"]
    assert ages.locator("i.now.stale").inner_text() == "3"


def test_keys_step_through_calls_runs_and_refusals(open_report):
    page = open_report()
    for key, expected in [
        ("ArrowRight", "Run 0, call 6"),
        ("ArrowLeft", "Run 0, call 5"),
        ("j", "Run 1, call 0"),
        ("ArrowLeft", "Run 1, call 0"),
        ("n", "Run 2, call 1"),
        ("p", "Run 0, call 5"),
        ("k", "Run 0, call 5"),
        ("p", "Run 3, call 3"),
    ]:
        page.keyboard.press(key)
        assert where(page) == expected


def test_the_mouse_does_too_and_a_rule_filters_the_runs(open_report):
    page = open_report()
    page.click("#call-0")
    assert page.text_content("#map .here") == "triage"
    page.click("#next")
    assert page.text_content("#map .here") == "cleaning"
    page.click("#rules >> text=backed_up")
    assert (where(page), page.locator("#runs button").count()) == ("Run 3, call 3", 1)
    page.click("#rules >> text=backed_up")
    page.click("#run-4")
    assert where(page) == "Run 4, call 0"


def test_a_link_opens_its_call(open_report):
    assert where(open_report(link="#run=1&call=3")) == "Run 1, call 3"


def test_transcript_text_stays_text(open_report):
    markup = "</script><!--<b id=made>bold</b> $data &amp;"
    messages = [{"role": "user", "content": markup}, *turns((markup, {markup: 2**70}, markup))]
    page = open_report(lines({"id": markup, "messages": messages}))
    assert page.locator("#made").count() == 0
    assert page.locator("#decision :is(dt, pre)").all_inner_texts() == [
        markup,
        f'"{2**70}"',
        markup,
    ]
    assert markup in page.inner_text("#conversation")


def test_an_audit_log_is_shown_as_recorded(open_report):
    held = {"id": "preview", "key": "logs", "freshness": "current", "age_steps": 1}
    held |= {"steps_left": 2, "stale_at": 1767604500.0}
    rejected = decision(status="rejected", approver={"id": "u7", "roles": []}, evidence=[held])
    page = open_report(lines(decision(status="asked"), rejected))
    assert "hash differs" in page.inner_text("#notes")
    assert "Rejected by u7" in page.inner_text(".verdict")
    assert "2 steps, 15 min left" in page.inner_text("#evidence")
    assert page.inner_text("#slice") == "It was not recorded."


def test_it_says_what_was_ignored(open_report):
    stray = {"role": "tool", "tool_call_id": "nobody", "content": "{}"}
    assert "Ignored 1 tool result" in open_report(lines([*turns(CLAIM), stray])).inner_text(
        "#notes"
    )


def test_a_long_file_keeps_its_totals_and_its_refusals(open_report, monkeypatch):
    monkeypatch.setattr(report, "MAX_RUNS_OF_A_KIND", 2)
    page = open_report(lines(*[turns(CLAIM)] * 5, turns(CLAIM, CLAIM)))
    assert where(page) == "Run 5, call 1"
    assert "all 6 runs; 3 of them" in page.inner_text("#notes")


def test_only_the_newest_evidence_is_listed(open_report, monkeypatch):
    messages = turns(*[("check_backup", {"table": n}, "ok") for n in range(4)])
    monkeypatch.setattr(runs, "MAX_RECORDS_KEPT", 2)
    page = open_report(lines(messages), "#run=0&call=3")
    assert page.locator("#evidence code").all_inner_texts() == ["backup for 2", "backup for 1"]
    assert "1 older record not shown" in page.inner_text("#evidence")


def test_a_large_map_is_drawn_around_the_position(open_report, tmp_path):
    moves = [f"  m{n}: {{tool: t{n}, from_state: s{n}, to_state: s{n + 1}}}" for n in range(40)]
    path = tmp_path / "long.yaml"
    path.write_text("\n".join(["fpf: 1", "start: {state: s0}", "transitions:", *moves]))
    messages = turns(*[(f"t{n}", {}, "ok") for n in range(21)])
    page = open_report(lines(messages), "#run=0&call=20", path)
    assert page.text_content("#map .here") == "s20"
    assert "33 more states" in page.inner_text("#map")


def test_a_run_that_a_full_page_left_out_is_not_denied(open_report, monkeypatch):
    monkeypatch.setattr(report, "MAX_RUNS_OF_A_KIND", 2)
    content = lines(*[turns(CLAIM)] * 5)
    page = open_report(content, "#run=3&q=nowhere")
    assert "Run 3 is in the file" in page.inner_text("#missing")
    assert "Not searched: 3 runs" in page.inner_text("#matches")
    assert where(open_report(content, "#run=3", options=["--run", 3])) == "Run 3, call 0"


def test_it_fits_a_phone_and_so_does_the_evidence(open_report):
    page = open_report()
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator(".records").evaluate("list => list.scrollWidth == list.clientWidth")


def is_on_the_screen(page, selector):
    box = page.locator(selector).bounding_box()
    return 0 <= box["y"] <= page.viewport_size["height"] - box["height"]


def test_on_a_phone_a_link_or_a_tap_on_a_run_or_a_call_shows_its_verdict(open_report):
    page = open_report(link="#run=0&call=5", size={"width": 390, "height": 700})
    assert is_on_the_screen(page, ".verdict strong")
    page.evaluate("scrollTo(0, 0)")
    for tapped in ("#run-1", "#line-2"):
        page.click(tapped)
        assert is_on_the_screen(page, ".verdict strong")
    page.locator("#call-0").evaluate("chip => chip.scrollIntoView(false)")
    page.click("#call-0")
    assert is_on_the_screen(page, ".verdict strong")


def test_the_call_is_in_sight_in_the_conversation_beside_a_long_verdict(open_report):
    talk = [{"role": "user", "content": "And another thing."}] * 40
    args = {f"field{number}": number for number in range(60)}
    page = open_report(
        lines([*talk, *turns(("unmapped", args, "ok"))]), size={"width": 1366, "height": 1000}
    )
    assert is_on_the_screen(page, "#line-0")


def test_back_retraces_calls_and_filters_which_are_in_the_address(open_report):
    page = open_report()
    page.click("#call-0")
    page.click("#rules >> text=backed_up")
    assert page.url.endswith("#run=3&call=3&rule=backed_up")
    page.reload()
    assert page.locator("#runs button").count() == 1
    for expected in ("Run 0, call 0", "Run 0, call 5"):
        page.go_back()
        assert (where(page), page.locator("#runs button").count()) == (expected, 5)


@pytest.mark.parametrize(
    ("link", "words"),
    [("#run=99&call=0", "has no run 99"), ("#run=1&call=99", "Run 1 has no call 99")],
)
def test_a_link_to_a_missing_call_says_so(open_report, link, words):
    page = open_report(link=link)
    assert words in page.inner_text("#missing")
    page.click("#run-2")
    assert page.is_hidden("#missing")


def test_runs_are_searched_by_tool_and_by_text(open_report):
    said = [{"role": "user", "content": "Just drop (it)."}]
    page = open_report(lines(turns(CLAIM), turns(CLAIM, PREVIEW), said))
    page.select_option("#tool", "preview_delete")
    assert (where(page), page.locator("#runs button").count()) == ("Run 1, call 1", 1)
    page.click("#clear")
    page.locator("#q").press_sequentially("just DROP (")
    assert (where(page), page.inner_text("mark")) == ("Run 2", "Just drop (")
    page.fill("#q", "locked")  # in a result
    assert where(page) == "Run 1, call 1"
    page.fill("#q", "nowhere")
    assert page.is_visible("#nothing")


def test_a_search_for_a_tool_and_an_id_finds_and_counts_only_those_calls(open_report):
    asked = {"role": "user", "content": "It is about A1."}
    calls = [("look", "A1"), ("pay", "B2"), ("pay", "A17"), ("pay", "A1")]
    made = [(tool, {"id": name}, "ok") for tool, name in calls]
    page = open_report(lines([asked, *turns(*made[:3])], turns(*made)))
    page.fill("#q", "  a1 ")
    assert page.inner_text("#matches") == "3 calls in 2 runs."
    assert "2 calls match" in page.inner_text("#run-1")
    page.select_option("#tool", "pay")
    assert (where(page), page.inner_text("#matches")) == ("Run 1, call 3", "1 call in 1 run.")
    page.click("#clear")
    page.locator("#q").press_sequentially("pay A1")
    assert page.locator("#timeline .match").evaluate_all("all => all.map(e => e.id)") == ["call-3"]


def test_a_match_deep_in_a_result_is_in_sight(open_report):
    page = open_report(lines(turns(("list_tables", {}, "line\n" * 300 + "needle"))), "#q=needle")
    assert is_on_the_screen(page, "#match mark")
    box, mark = (page.locator(each).bounding_box() for each in (".result", ".result mark"))
    assert box["y"] <= mark["y"] < box["y"] + box["height"]


def test_the_keys_work_after_a_search(open_report):
    page = open_report(lines(*[turns(CLAIM, PREVIEW)] * 3))
    for leave, expected in (("Enter", "Run 1, call 1"), ("Escape", "Run 2, call 1")):
        page.keyboard.type("/locked")
        page.keyboard.press(leave)
        page.keyboard.press("n")
        assert where(page) == expected
    page.focus("#tool")
    page.keyboard.press("p")
    assert (where(page), page.input_value("#tool")) == ("Run 1, call 1", "")


def test_a_remembered_yes_is_not_an_approval_of_this_call(open_report):
    page = open_report(lines(*REMEMBERED), "#run=0&call=1")
    assert page.inner_text(".verdict strong") == "Covered by a remembered yes"
    assert page.inner_text(".events span") == "Remembered from an earlier yes by ann"
    assert page.inner_text("#reviews").split() == ["✓✓", "Approved", "1", "call"]


def test_every_version_of_an_edited_call_is_shown_and_so_are_the_votes_it_lost(open_report):
    page = open_report(lines(*EDITED_TWICE_THEN_REJECTED))
    shown = page.locator("#decision :is(h3, dd)").all_inner_texts()
    assert shown == [
        *("Arguments", "400"),
        *("As edited by bob: delete_records", "500"),
        *("As first proposed: delete_records", "900"),
    ]
    assert page.locator(".events s").all_inner_texts() == ["Approved by ann", "Edited by bob"]


@pytest.mark.parametrize("width", [375, 1366])
def test_a_long_actor_id_leaves_the_heading_whole(open_report, width):
    page = open_report(lines(decision(actor="a1b2" * 50)), size={"width": width, "height": 700})
    assert page.locator("#decision h2 code").bounding_box()["height"] < 30
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_json_is_laid_out_and_each_argument_is_cut_by_itself(open_report):
    result = {"rows": [{"id": 2**60 + n, "note": "x" * 60} for n in range(2)]}
    page = open_report(lines(turns(("list_tables", {"long": "x" * 5000, "to": "Eve"}, result))))
    long, short = page.locator("#decision dd").all_inner_texts()
    assert long.endswith("x… (3,002 more characters)")
    assert short == '"Eve"'
    assert page.inner_text(".result").splitlines()[:3] == [
        "{",
        '  "rows": [',
        f'    {{"id": {2**60}, "note": "{"x" * 60}"}},',
    ]


def test_right_to_left_text_keeps_its_own_direction(open_report):
    first, second = "שלום", "תודה"
    messages = [{"role": "user", "content": f"{first}!"}]
    page = open_report(lines([*messages, *turns(("list_tables", {"a": [first, second]}, "ok"))]))
    left, right = (page.locator("dd bdi", has_text=word).bounding_box() for word in (first, second))
    assert left["x"] < right["x"]
    mark_comes_leftmost = """({firstChild: text}) => {
        const x = (at) => { const r = new Range(); r.setStart(text, at); r.setEnd(text, at + 1);
                            return r.getBoundingClientRect().x; };
        return x(text.length - 1) < x(0);
    }"""
    assert page.locator(".user .prose").evaluate(mark_comes_leftmost)


# WCAG's ratio for each piece of text, against the backgrounds behind it painted in order.
FAINT_TEXTS = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (colours) => {
        for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
            .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (node) =>
        node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
    return [...document.querySelectorAll("body :not(svg *, script, :disabled, :disabled *)")]
        .filter((node) => node.checkVisibility() && !node.children.length && node.textContent)
        .filter((node) => {
            const { color, opacity } = getComputedStyle(node);
            const [text, ground] = [luminance([color]), luminance(behind(node))];
            return opacity < 1 || Math.max(text / ground, ground / text) < 4.5;
        })
        .map((node) => node.outerHTML);
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(open_report, scheme):
    page = open_report()
    page.emulate_media(color_scheme=scheme)
    assert page.evaluate(FAINT_TEXTS) == []


def test_a_refusal_shows_its_values_and_links_to_the_call_that_gave_them(open_report, tmp_path):
    path = tmp_path / "shop.yaml"
    path.write_text("""
        fpf: 2
        evidence: {order: {sources: {tool: look, key: args.id}}}
        transitions:
          refund:
            tool: refund
            required_evidence: {order: args.id}
            checks: {fair: args.amount <= order.total}
    """)
    looks = [("look", {"id": name}, {"total": total}) for name, total in (("A", 5), ("B", 90))]
    page = open_report(lines(turns(*looks, ("refund", {"id": "A", "amount": 9}, "ok"))), "", path)
    shown = page.locator(".blocker :is(dt code, dd)").all_inner_texts()
    assert dict(zip(shown[::2], shown[1::2], strict=True)) == {
        "args.amount": "9",
        "order.total": "5",
    }
    page.click(".blocker >> text=from call 0, look")
    page.wait_for_selector(".verdict.allowed")
    assert page.inner_text(".result") == '{"total": 5}'


def test_what_follows_the_last_call_is_in_the_conversation(open_report):
    ending = [{"role": "assistant", "content": "All done."}, {"role": "user", "content": "Bye."}]
    page = open_report(lines([*turns(CLAIM), *ending]))
    assert page.locator("#conversation .prose").all_inner_texts()[-2:] == ["All done.", "Bye."]


def test_a_lookup_is_marked_and_so_is_a_verdict_that_lacked_one(open_report, tmp_path):
    compared(tmp_path, FETCHING, ("", ""), [call("pay", amount=20)])
    rules, log = tmp_path / "old.yaml", tmp_path / "log.jsonl"
    page = open_report(log.read_text(), "#run=0&call=0", rules)
    assert "the guard's lookup" in page.inner_text("#decision h2")
    page.keyboard.press("ArrowRight")
    assert "lookup" not in page.inner_text("#decision")
    assert page.inner_text("#evidence i.now") == "0"
    page = open_report(lines(turns(("pay", {"amount": 20}, "Paid."))), map_path=rules)
    assert "the guard would fetch first" in page.inner_text(".verdict")


def test_it_shows_the_cited_passage_and_all_that_the_guard_would_say(open_report, tmp_path):
    (rules := tmp_path / "map.yaml").write_text(RULES)
    profile = ("get_customer", {}, {"name": "Ann", "birth_date": "1990-01-01"})
    messages = [*turns(SUSPENDED, refill("S"), ACTIVE, refill("A"), profile, PAY), BYE]
    page = open_report(lines(messages), map_path=rules)
    assert "Never add data to a suspended line." in page.inner_text(".blocker blockquote")
    assert "Forewarned" in page.inner_text(".verdict")
    page.click("#call-0")
    assert "Offer roaming." in page.inner_text("#decision blockquote")
    page.click("#call-3")
    assert "Add data to A?" in page.inner_text(".verdict")
    assert page.inner_text("#decision blockquote") == "You now have 5 GB."
    page.click("#call-4")
    assert page.locator(".result").last.inner_text() == '{"name": "Ann"}'
    page.click("#owed >> text=check_the_payment")
    assert "Left open: Look the bill up again." in page.inner_text(".verdict")
    assert "send this back" in page.inner_text(".agent")
