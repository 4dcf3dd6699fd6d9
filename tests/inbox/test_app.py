"""The inbox over HTTP, with real graphs behind it."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import ToolException, tool
from langgraph.graph import START, MessagesState, StateGraph
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from fpf_langgraph import MemoryLedger, SqliteLedger
from fpf_langgraph._inbox import app
from fpf_langgraph._ledger.trail import faults_in
from fpf_langgraph.inbox import Inbox
from fpf_langgraph.testing import call
from tests.inbox.support import (
    Reviewer,
    at,
    by_header,
    die_in_the_tool,
    eventually,
    never_sweeping,
    queue_of,
    reviewers,
    sweep,
    with_requests,
)
from tests.plugin.harness import node_graph
from tests.plugin.test_tiers import BANK, LARGE, PAYMENTS, SMALL, approve, as_, desk, events, trail

pytestmark = pytest.mark.filterwarnings("ignore::fpf_langgraph.GuardWarning")

SIGN = call("sign")
CARDS = """
fpf: 2
sensitive: {card: last4, pin: drop}
roles: {finance: {}}
transitions: {pay: {tool: pay, approval: {roles: finance}}}
"""


def voters(agent):
    return [event["by"]["id"] for event in events(agent, "voted", "edited")]


class TestAnswering:
    def test_two_people_approve_and_the_thread_goes_on(self, agent, ledger):
        ann, bo = reviewers(queue_of(with_requests(agent, ledger, t=LARGE)), "ann", "bo")
        (row,) = ann.rows()
        assert ann.answer(row).status_code == 202
        assert (agent.ran, ann.threads(), ann.threads("answered")) == ([], [], ["t"])
        seen = bo.look(row)
        assert [vote["by"] for vote in seen["votes"]] == ["ann"]
        assert [(q["given"], q["count"]) for q in seen["quorums"]] == [(1, 1), (1, 2)]
        assert (seen["evidence"][0]["id"], len(seen["reasons"])) == ("charge", 2)
        bo.answer(row)
        assert (agent.ran, agent.values["messages"][-1].text) == ([6000], "done")
        assert [row["status"] for row in ann.rows("history")] == ["ran"]
        assert events(agent, "started")[-1]["actor"] == "clerk"
        assert list(faults_in(trail(agent))) == []

    def test_a_no_reaches_the_model_and_may_follow_a_yes(self, plain):
        (ann,) = reviewers(queue_of(with_requests(plain, t=LARGE)), "ann")
        (row,) = ann.rows()
        ann.answer(row)
        ann.answer(row, "reject", message="Wrong customer.")
        assert plain.ran == [] and "Wrong customer." in plain.answers[0]
        assert ann.rows("history")[0]["status"] == "rejected"

    def test_an_edit_is_tiered_again_and_a_yes_to_the_old_call_is_turned_away(self, plain, ledger):
        ann, bo = reviewers(queue_of(with_requests(plain, ledger, t=SMALL)), "ann", "bo")
        (old,) = ann.rows()
        assert ann.answer(old, "edit", typed={"amount": "9000"}).status_code == 202
        assert ann.answer(old, "edit", typed={"amount": "9000"}).status_code == 202
        assert (bo.answer(old).status_code, plain.ran) == (409, [])
        bo.answer(bo.rows()[0])
        assert (plain.ran, voters(plain)) == ([9000], ["ann", "bo"])

    def test_an_answer_that_is_turned_away_is_on_the_trail(self, plain, ledger):
        queue = queue_of(with_requests(plain, ledger, t=LARGE))
        ann, bo, clerk = reviewers(queue, "ann", "bo", "clerk")
        (row,) = ann.rows()
        assert [ann.answer(row).status_code for _ in range(2)] == [202, 202]
        assert clerk.answer(row).status_code == 404
        plain.clock.advance(timedelta(hours=4))
        assert bo.answer(row).status_code == 409
        own, late = events(plain, "void")
        assert (own["by"]["id"], late["by"]["id"], late["vote"]) == ("clerk", "bo", "approve")
        assert "deadline has passed" in late["reason"]
        assert (plain.ran, list(faults_in(trail(plain)))) == ([], [])

    def test_each_call_of_a_turn_is_answered_by_its_own_people(self, agent):
        ann, lee = reviewers(queue_of(with_requests(agent, t=[SMALL, SIGN])), "ann", "lee")
        (refund,), (sign,) = ann.rows(), lee.rows()
        ann.answer(refund, "edit", typed={"amount": "700"})
        assert lee.answer(sign).status_code == 202
        assert set(agent.ran) == {700, "signed"} and agent.waiting == []

    def test_a_yes_can_be_remembered(self, plain):
        (ann,) = reviewers(queue_of(with_requests(plain, t=BANK)), "ann")
        (row,) = ann.rows()
        assert "same args.account" in ann.look(row)["remembered"]
        plain.model.script[:] = [BANK, "done"]
        ann.answer(row, remember=True)
        assert plain.ran == ["a", "a"]

    def test_it_mixes_with_the_hosts_own_resumes(self, plain):
        queue = never_sweeping(queue_of(with_requests(plain, t=LARGE)))
        (ann,) = reviewers(queue, "ann")
        ann.answer(ann.rows()[0])
        approve(plain, "bo")
        assert (plain.ran, voters(plain), sweep(queue)) == ([6000], ["ann", "bo"], 0)

    def test_a_no_in_the_ledger_is_heard_before_a_yes_in_a_resume(self, plain):
        (ann,) = reviewers(never_sweeping(queue_of(with_requests(plain, t=SMALL))), "ann")
        ann.answer(ann.rows()[0], "reject")
        approve(plain, "bo")
        assert (plain.ran, plain.waiting) == ([], [])

    def test_a_request_in_a_subgraph(self, agent):
        desk(agent)
        inner = node_graph(agent.guard, agent.model).compile() if agent.kind == "node" else None
        outer = StateGraph(MessagesState)
        outer.add_node("inner", inner or agent.graph.copy({"checkpointer": None}))
        agent.graph = outer.add_edge(START, "inner").compile(agent.checkpointer)
        agent.say(LARGE)
        for reviewer in reviewers(queue_of(agent), "ann", "bo"):
            reviewer.answer(reviewer.rows()[0])
        assert (agent.ran, agent.values["messages"][-1].text) == ([6000], "done")

    def test_a_sensitive_argument_is_not_shown_and_outlives_an_edit(self, plain):
        pay = tool("pay", description="Pay.")(
            lambda card, pin, amount: plain.ran.append((card, pin, amount))
        )
        plain.build(CARDS, [pay]).say(call("pay", card="4000123412349999", pin="s3same", amount=5))
        (ann,) = reviewers(queue_of(plain), "ann")
        (row,) = ann.rows()
        shown = json.dumps(ann.look(row))
        assert "9999" in shown and "40001234" not in shown and "s3same" not in shown
        assert "is sensitive" in ann.answer(row, "edit", typed={"card": "1"}).json()["error"]
        ann.answer(row, "edit", typed={"amount": "4"})
        assert plain.ran == [("4000123412349999", "s3same", 4)]

    @pytest.mark.parametrize(
        ("form", "status", "cause"),
        [
            ({"type": "maybe"}, 400, "not understood"),
            ({"type": "approve", "by": "cy"}, 400, "by: Extra"),
            ({"type": "approve", "remember": True}, 403, "cannot be remembered"),
            ({"type": "edit", "typed": {}}, 400, "Nothing has been changed"),
            ({"type": "edit", "typed": {"amount": "1,5"}}, 400, "must be a number"),
            ({"type": "edit", "typed": {"amount": "NaN"}}, 400, "must be a number"),
            ({"type": "edit", "typed": {"fee": "1"}}, 400, "no argument"),
            ({"type": "reject", "message": "x" * 2001}, 400, "at most"),
            ({"type": "reject", "message": "x" * 2**20}, 413, "bytes"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_a_bad_answer_says_why_and_loses_nothing(self, plain, form, status, cause):
        (ann,) = reviewers(queue_of(with_requests(plain, t=SMALL)), "ann")
        (row,) = ann.rows()
        reply = ann.answer(row, **form)
        assert reply.status_code == status and cause in reply.json()["error"]
        assert ann.rows() == [row]


class TestNothingIsLostOrRepeated:
    def test_many_clicks_in_many_tabs(self, plain, ledger):
        with_requests(plain, ledger, t=LARGE)
        tabs = [reviewers(queue_of(plain), name)[0] for name in ("ann", "bo") * 3]
        (row,) = tabs[0].rows()
        with ThreadPoolExecutor(6) as pool:
            statuses = list(pool.map(lambda tab: tab.answer(row).status_code, tabs))
        sweep(queue_of(plain))
        assert statuses == [202] * 6
        assert (plain.ran, sorted(voters(plain))) == ([6000], ["ann", "bo"])
        assert [message.text for message in plain.values["messages"]].count("done") == 1

    def test_a_death_between_the_votes_and_the_resume(self, agent, tmp_path):
        with_requests(agent, SqliteLedger(tmp_path / "l.db"), t=LARGE)
        for reviewer in reviewers(never_sweeping(queue_of(agent)), "ann", "bo"):
            reviewer.answer(reviewer.rows()[0])
        assert agent.ran == [] and b"s3cret" not in (tmp_path / "l.db").read_bytes()
        desk(agent, ledger=SqliteLedger(tmp_path / "l.db"))
        assert (sweep(queue_of(agent)), sweep(queue_of(agent))) == (1, 0)
        assert (agent.ran, voters(agent)) == ([6000], ["ann", "bo"])

    def test_no_yes_is_taken_behind_an_edit_that_has_yet_to_be_heard(self, plain):
        queue = never_sweeping(queue_of(with_requests(plain, t=SMALL)))
        ann, bo = reviewers(queue, "ann", "bo")
        (row,) = ann.rows()
        ann.answer(row, "edit", typed={"amount": "9000"})
        assert bo.answer(row).status_code == 409
        sweep(queue)
        assert (plain.ran, voters(plain)) == ([], ["ann"])

    def test_a_yes_under_rules_that_have_since_changed_is_asked_again(self, plain):
        with_requests(plain, MemoryLedger(), t=SMALL)
        desk(plain, PAYMENTS.replace("> 5000", "> 550"), ledger=plain.guard.ledger)
        ann, bo = reviewers(queue_of(plain), "ann", "bo")
        ann.answer(ann.rows()[0])
        assert (plain.ran, bo.rows()[0]["quorums"][1]["count"]) == ([], 2)

    def test_a_thread_that_cannot_be_resumed_says_so_and_keeps_the_yes(self, plain):
        with_requests(plain, t=SMALL)
        queue = queue_of(plain, context=lambda thread_id: 1 / 0)
        (ann,) = reviewers(queue, "ann")
        (row,) = ann.rows()
        ann.answer(row)
        assert never_sweeping(queue) and ann.look(row)["stuck"]
        assert (sweep(queue_of(plain)), plain.ran) == (1, [600])


class TestUnknownOutcomes:
    @pytest.fixture
    def queue(self, plain, tmp_path):
        ledger = SqliteLedger(tmp_path / "l.db", lease_seconds=0.2)
        return queue_of(die_in_the_tool(with_requests(plain, ledger, t=SMALL)))

    def test_a_list_takes_no_more_queries_for_more_of_them(self, plain, queue, monkeypatch):
        ledger, (bo,), opened = plain.guard.ledger, reviewers(never_sweeping(queue), "bo"), []
        database = type(ledger._database)
        read = database.read
        monkeypatch.setattr(database, "read", lambda *args: opened.append(1) or read(*args))

        def listed():
            opened.clear()
            return bo.http.get("/api/requests").json()["counts"]["unknown"], len(opened)

        count, queries = listed()
        for thread_id in "uv":
            plain.model.script.clear()
            at(plain, thread_id).say(SMALL)
            die_in_the_tool(plain)
        eventually(lambda: len(ledger.unknown()) == 3)
        assert (count, listed()) == (1, (3, queries))

    def test_whoever_could_approve_it_settles_it_once(self, plain, queue):
        bo, lee, ops = reviewers(queue, "bo", "lee", "ops")
        (row,) = bo.rows("unknown")
        assert (lee.rows("unknown"), ops.rows("unknown")) == ([], [row])
        assert (bo.rows("unknown", q="acme"), bo.rows("unknown", q="other")) == ([row], [])
        assert lee.settle(row, ran=True).status_code == 404
        statuses = [
            bo.settle(row, ran=ran, note="No such payment.").status_code
            for ran in (False, False, True)
        ]
        assert statuses == [200, 200, 409]
        assert [(e["by"]["id"], e["ran"]) for e in events(plain, "settled")] == [("bo", False)]
        assert (bo.rows("unknown"), bo.rows("history")[0]["status"]) == ([], "did_not_run")


class TestWhoMayDoWhat:
    def test_others_see_nothing_and_cannot_answer(self, plain, ledger):
        with_requests(plain, ledger, t=LARGE, edited=SMALL)
        ann, lee, clerk, ops = reviewers(queue_of(plain), "ann", "lee", "clerk", "ops")
        row, small = ann.rows()
        assert [each.answer(row, "reject").status_code for each in (lee, clerk, ops)] == [
            404,
            404,
            403,
        ]
        assert "error" in lee.look(row) and lee.rows(thread_id="t") == []
        ann.answer(small, "edit", typed={"amount": "1"})  # which anyone could have had
        assert (plain.ran, lee.threads("history"), ops.threads("history")) == ([1], [], ["edited"])
        assert "error" in lee.look(small)

    def test_nobody_is_nobody(self, plain, caplog):
        queue = queue_of(with_requests(plain, t=SMALL))
        for identify, status in [
            (lambda _: None, 401),
            (lambda _: {"roles": ["finance"]}, 401),
            (lambda _: 1 / 0, 500),
        ]:
            reply = TestClient(Inbox(queue, identify=identify)).get("/api/requests")
            assert (reply.status_code, list(reply.json())) == (status, ["error"])
        assert "ZeroDivisionError" in caplog.text

    @pytest.mark.parametrize(
        "headers",
        [
            {},
            {"X-Fpf-Inbox": "1", "Sec-Fetch-Site": "cross-site"},
            {"X-Fpf-Inbox": "1", "Sec-Fetch-Site": "same-site"},
            {"X-Fpf-Inbox": "1", "Origin": "http://elsewhere.example"},
            {"X-Fpf-Inbox": "1", "Origin": "null"},
        ],
    )
    def test_no_other_site_can_answer(self, plain, headers):
        (ann,) = reviewers(queue_of(with_requests(plain, t=SMALL)), "ann")
        (row,) = ann.rows()
        del ann.http.headers["X-Fpf-Inbox"]
        ann.http.headers.update(headers)
        assert (ann.answer(row).status_code, ann.settle(row, ran=True).status_code) == (403, 403)
        assert ann.rows() == [row]

    def test_mounted_it_asks_the_host_who_is_there(self, plain):
        async def identify(request):
            return request.app.state.user

        inbox = Inbox(queue_of(with_requests(plain, t=SMALL)), identify=identify)
        host = Starlette(routes=[Mount("/staff/approvals", inbox)])
        host.state.user = as_("ann")
        http = TestClient(host)
        page = http.get("/staff/approvals")
        assert page.url.path == "/staff/approvals/"
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
        assert http.get("/staff/approvals/assets/main.js").status_code == 200
        assert len(http.get("/staff/approvals/api/requests").json()["requests"]) == 1


def test_lists_come_in_pages(plain, ledger, monkeypatch):
    monkeypatch.setattr(app, "PAGE_SIZE", 2)
    (ann,) = reviewers(queue_of(with_requests(plain, ledger, a=SMALL, b=SMALL, c=SMALL)), "ann")

    def pages(name):
        first = ann.http.get("/api/requests", params={"list": name}).json()
        return [row["thread_id"] for row in first["requests"] + ann.rows(name, after=first["next"])]

    assert pages("waiting") == ["a", "b", "c"]
    assert [row["thread_id"] for row in ann.rows(thread_id="c")] == ["c"]
    for thread_id in "bac":
        approve(at(plain, thread_id), "bo")
    assert pages("history") == ["c", "a", "b"]
    assert ann.http.get("/api/requests?after=x").status_code == 400
    assert "waiting" in ann.http.get("/api/requests?list=wating").json()["error"]


def test_with_the_ledger_down_it_says_so(plain, tmp_path):
    with_requests(plain, SqliteLedger(tmp_path / "l.db"), t=SMALL)
    (ann,) = reviewers(queue_of(plain), "ann")
    (row,) = ann.rows()
    (tmp_path / "l.db").rename(tmp_path / "away")
    reply = ann.answer(row)
    assert reply.status_code == 503 and str(tmp_path) not in reply.text
    (tmp_path / "away").rename(tmp_path / "l.db")
    assert (ann.answer(row).status_code, plain.ran) == (202, [600])


def test_what_cannot_work_is_refused_at_once(plain):
    with pytest.raises(TypeError, match="ApprovalQueue"):
        Inbox(MemoryLedger(), identify=by_header)
    with pytest.raises(TypeError, match="identify="):
        Inbox(queue_of(desk(plain)), identify="ann")


ASKING = """
fpf: 2
roles: {finance: {}, legal: {}}
sensitive: {pin: drop}
evidence:
  reason: {ask: "Why?"}
  pin: {ask: "Your PIN?"}
  age: {ask: "How old are they?"}
  paid: {awaits: payment}
transitions:
  close: {tool: close, required_evidence: [reason], approval: {roles: finance}}
  unlock: {tool: unlock, required_evidence: [pin]}
  serve: {tool: serve, required_evidence: [age], checks: {adult: age >= 18}}
  ship: {tool: ship, required_evidence: [paid]}
"""


def asking(agent, name, ledger=None):
    names = ("close", "unlock", "serve", "ship")
    tools = [tool(n, description="Do it.")(lambda: agent.ran.append(name)) for n in names]
    agent.build(ASKING, tools, actor="clerk", ledger=ledger).say(call(name))
    return queue_of(agent)


class TestQuestions:
    def test_the_actor_and_the_moves_approvers_may_answer(self, agent, ledger):
        queue = asking(agent, "close", ledger)
        ann, lee = reviewers(queue, "ann", "lee")
        actor = Reviewer(Inbox(queue, identify=lambda _: "clerk"), "clerk")
        (row,) = actor.rows(q="why")
        assert (row["question"], ann.rows(), lee.rows()) == ("Why?", [row], [])
        counts = [each.http.get("/api/requests").json()["counts"]["waiting"] for each in (ann, lee)]
        assert counts == [1, 0]
        assert lee.answer(row, "answer", value="No idea.").status_code == 404
        assert actor.answer(row).status_code == 400
        assert actor.answer(row, "answer", value=" ").status_code == 400
        actor.answer(row, "answer", value="Fraud.")
        assert (actor.look(row)["status"], actor.rows()) == ("waiting", [])
        (approval,) = ann.rows()
        assert ann.look(approval)["evidence"][0]["fields"][0]["text"] == "Fraud."
        ann.answer(approval)
        assert agent.ran == ["close"]

    def test_an_answer_can_be_a_number(self, plain):
        (lee,) = reviewers(asking(plain, "serve"), "lee")
        lee.answer(lee.rows()[0], "answer", value="21", is_json=True)
        assert plain.ran == ["serve"]

    def test_a_sensitive_answer_is_not_stored(self, plain):
        (ann,) = reviewers(asking(plain, "unlock"), "ann")
        assert "sensitive" in ann.answer(ann.rows()[0], "answer", value="1234").json()["error"]

    def test_an_event_comes_only_from_code(self, plain):
        queue = asking(plain, "ship")
        (ops,) = reviewers(queue, "ops")
        assert ops.rows() == []
        assert ops.answer(ops.rows("all")[0], "answer", value="yes").status_code == 403
        queue.answer(plain.ask.answer({"amount": 5}), by="the bank")
        assert (sweep(queue), plain.ran) == (1, ["ship"])


class TestWhatAReviewerSees:
    def test_the_conversation_up_to_the_call_with_its_secrets_masked(self, agent):
        card = "4000123412349999"
        pay = tool("pay", description="Pay.")(lambda card, pin: "paid")
        agent.build(CARDS, [pay]).model.script[:] = [call("pay", card=card, pin="s3same"), "done"]
        agent.invoke({"messages": [HumanMessage("Do NOT use 4000 1234 1234 9999, PIN s3same.")]})
        ann, lee = reviewers(queue_of(agent), "ann", "lee")
        (row,) = ann.rows()
        ann.answer(row)
        texts = [line["text"] for line in ann.conversation(row)["messages"]]
        assert texts == ["Do NOT use **********9999, PIN **********."]
        assert list(lee.conversation(row)) == ["error"]

    def test_not_the_conversation_of_a_later_thread_with_the_same_id(self, plain):
        (ann,) = reviewers(never_sweeping(queue_of(with_requests(plain, t=SMALL))), "ann")
        (row,) = ann.rows()
        plain.checkpointer.delete_thread("t")
        plain.say("Hello, another customer.")
        assert "messages" not in ann.conversation(row)

    def test_a_tiers_description_and_the_passage_that_it_cites(self, plain):
        said = "description: It is a large refund, cites: Two people check a large refund.,"
        desk(plain, PAYMENTS.replace("{when: large,", f"{{when: large, {said}")).say(LARGE)
        (ann,) = reviewers(queue_of(plain), "ann")
        seen = ann.look(ann.rows()[0])
        assert "It is a large refund" in seen["reasons"][1]
        assert seen["cites"] == ["Two people check a large refund."]

    def test_a_call_that_failed_has_failed(self, agent):
        @tool
        def pay(card: str):
            """Pay."""
            raise ToolException(f"{card} was declined")

        pay.handle_tool_error = True
        agent.build(CARDS, [pay]).say(call("pay", card="4000123412349999"))
        (ann,) = reviewers(queue_of(agent), "ann")
        ann.answer(ann.rows()[0])
        seen = ann.look(ann.rows("history")[0])
        assert seen["status"] == "failed" and "**********9999 was declined" in seen["error"]

    def test_a_mistyped_edit_leaves_the_request_and_tells_only_its_author(self, agent):
        ann, bo = reviewers(queue_of(with_requests(agent, t=SMALL)), "ann", "bo")
        (row,) = ann.rows()
        ann.answer(row, "edit", typed={"amount": "850.50"})
        assert "amount" in ann.look(row)["problem"] and bo.look(row)["problem"] is None
        assert (ann.rows(), agent.ran) == ([row], [])
        ann.answer(row, "edit", typed={"amount": "850"})
        assert (agent.ran, ann.look(row)["problem"]) == ([850], None)

    def test_every_list_is_searched_and_counted(self, plain, ledger):
        with_requests(plain, ledger, done=SMALL, half=LARGE, new=SMALL, bank=BANK, legal=SIGN)
        (ann,) = reviewers(queue_of(plain), "ann")
        for row in ann.rows()[:2]:
            ann.answer(row)

        def found(**query):
            page = ann.http.get("/api/requests", params=query).json()
            return [page["counts"][name] for name in ("waiting", "answered", "history", "all")]

        assert found(q=" ACME  clerk ") == found(tool="refund") == [1, 1, 1, 3]  # in the evidence
        assert (found(q="6000"), found(q="sign")) == ([0, 1, 0, 1], [0, 0, 0, 0])
        assert [row["thread_id"] for row in ann.rows("all", q="acme")] == ["half", "new", "done"]
        assert ann.http.get("/api/requests").json()["tools"] == {"change_bank": 1, "refund": 1}
