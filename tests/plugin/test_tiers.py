"""Approval tiers in real graphs: several votes, edits, deadlines and remembered yeses."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command

from fpf_core._seam import Person
from fpf_langgraph import GuardState, GuardWarning
from fpf_langgraph._adapter import catching_up
from fpf_langgraph.testing import ScriptedApprover, call
from tests.ledger.support import lookup
from tests.plugin.harness import APPROVE, Agent, quick_tool

PAYMENTS = """
fpf: 1
roles: {finance: {}, cfo: {specializes: finance}, legal: {}}
define: {large: args.amount > 5000}
evidence:
  charge: {sources: {tool: get_charge, key: args.id, fetch: true}, max_age: 10m}
transitions:
  refund:
    tool: refund
    required_evidence: {charge: args.id}
    approval:
      - when: args.amount > 500
        roles: [finance]
        approver_if: approver.tenant == charge.tenant
        expires: 4h
      - {when: large, roles: [finance], count: 2, allow: [approve, reject]}
      - {when: args.amount > 100000, roles: [cfo]}
  change_bank:
    tool: change_bank
    approval: {roles: finance, remember: {key: args.account, for: 1h}}
  sign: {tool: sign, approval: {roles: legal}}
"""
ROLES = {"cy": ["cfo"], "lee": ["legal"], "ivy": []}  # anyone else is in finance
SMALL, LARGE = call("refund", id="c", amount=600), call("refund", id="c", amount=6000)
BANK = call("change_bank", account="a")


def as_(name, tenant="acme"):
    return {"id": name, "roles": ROLES.get(name, ["finance"]), "tenant": tenant, "token": "s3cret"}


def desk(agent, text=PAYMENTS, **options):
    @quick_tool
    def get_charge(id: str):
        """Look up a charge."""
        return {"tenant": "acme", "card": "4242"}

    @quick_tool
    def refund(id: str, amount: int):
        """Refund a charge."""
        agent.ran.append(amount)
        return "refunded"

    @quick_tool
    def change_bank(account: str):
        """Change bank details."""
        agent.ran.append(account)
        return "changed"

    @quick_tool
    def sign():
        """Sign."""
        agent.ran.append("signed")
        return "signed"

    people = {"actor": "clerk", "approver": lambda runtime: runtime.context}
    return agent.build(text, [get_charge, refund, change_bank, sign], **people | options)


def approve(agent, *names, **options):
    for name in names:
        agent.invoke(agent.ask.approve(**options), context=as_(name))


def statuses(agent):
    return [decision["status"] for decision in agent.log if not decision.get("fetched")]


def events(agent, *names):
    return [event for event in trail(agent) if event["event"] in names]


def trail(agent):
    return list(agent.guard.ledger.trail())


class TestAQuestionAfterAVote:
    MAP = """
    fpf: 2
    roles: {finance: {}}
    free_tools: [get_charge, change_bank, sign]
    evidence: {why: {ask: "Why?", max_age: 5m}}
    transitions:
      refund:
        tool: refund
        required_evidence: why
        approval:
          - {when: why != "goodwill", roles: finance, expires: 1h}
          - {when: args.amount > 5000, roles: finance, count: 2}
    """

    def asked_late(self, agent, proposed):
        desk(agent, self.MAP).say(proposed)
        agent.invoke(agent.ask.answer("broken"))
        agent.clock.advance(timedelta(minutes=50))
        return agent.ask

    @pytest.mark.parametrize("why", ["broken", "goodwill"])
    def test_the_edit_is_what_runs(self, agent, why):
        ask = self.asked_late(agent, SMALL)
        agent.invoke(ask.edit({"id": "c", "amount": 2}), context=as_("ann"))
        agent.invoke(agent.ask.answer(why))
        if why == "broken":  # only now is it known that a tier applies
            assert (agent.ran, agent.ask.deadline) == ([], ask.deadline)
            approve(agent, "ann")
        assert agent.ran == [2]

    def test_the_votes_and_the_deadline_hold(self, agent):
        first = self.asked_late(agent, LARGE)
        approve(agent, "ann")
        assert [ask.kind for ask in agent.guard.ledger.pending()] == ["ask"]
        assert list(agent.guard.ledger.pending(as_("bob"))) == []
        agent.invoke(Command(resume=APPROVE), context=as_("bob"))  # no answer to a question
        agent.invoke(agent.ask.answer("broken"))
        assert (agent.ran, len(agent.ask.votes), agent.ask.deadline) == ([], 1, first.deadline)
        approve(agent, "bob")
        assert agent.ran == [6000]

    def test_the_start_names_the_request_that_was_voted_on(self, agent):
        voted_on = self.asked_late(agent, SMALL).id
        approve(agent, "ann")
        assert agent.ask.id != voted_on
        agent.invoke(agent.ask.answer("broken"))
        (started,) = events(agent, "started")
        assert started["request_id"] == agent.log.decisions[-1]["request_id"] == voted_on

    def test_an_answer_past_the_deadline_runs_nothing(self, agent):
        self.asked_late(agent, SMALL)
        approve(agent, "ann")
        agent.clock.advance(timedelta(minutes=10))
        agent.invoke(agent.ask.answer("broken"))
        assert (agent.ran, agent.waiting, statuses(agent)[-1]) == ([], [], "expired")


class TestVotes:
    def test_below_every_tier_nobody_is_asked(self, agent):
        desk(agent).say(call("refund", id="c", amount=500))
        assert agent.ran == [500]

    def test_two_people_and_one_yes_counts_for_several_tiers(self, agent):
        desk(agent).say(LARGE)
        first = agent.ask
        assert [need["count"] for need in first.needed] == [1, 2]
        approve(agent, "ann")
        assert (agent.ran, agent.ask.id, agent.ask.problem) == ([], first.id, None)
        assert [vote["by"]["id"] for vote in agent.ask.votes] == ["ann"]
        assert 'Has a yes from: "ann"\nNeeds a yes from: someone with' in agent.ask.description
        agent.invoke(first.approve(), context=as_("cy"))
        assert agent.ran == [6000]
        assert statuses(agent) == ["asked", "voted", "ran"]
        assert [vote["by"]["id"] for vote in agent.log.decisions[-1]["votes"]] == ["ann", "cy"]
        assert [event["by"]["id"] for event in events(agent, "voted")] == ["ann", "cy"]

    @pytest.mark.parametrize(
        ("second", "problem"),
        [
            (as_("ann"), "has not yet given one"),
            (as_("clerk"), "other than the actor"),
            (as_("ivy"), "the role finance"),
            ({"roles": ["finance"]}, "identified"),
        ],
    )
    def test_whose_second_yes_does_not_count(self, agent, second, problem):
        desk(agent).say(LARGE)
        approve(agent, "ann")
        agent.invoke(agent.ask.approve(), context=second)
        assert problem in agent.ask.problem
        assert (agent.ran, len(agent.ask.votes), len(events(agent, "void"))) == ([], 1, 1)
        approve(agent, "bob")
        assert agent.ran == [6000]

    @pytest.mark.parametrize(
        "answer", [lambda ask: ask.approve(), lambda _: Command(resume=APPROVE)]
    )
    def test_an_answer_is_not_heard_again_as_the_next_resumers(self, agent, answer):
        desk(agent).say(LARGE)
        agent.invoke(answer(agent.ask), context=as_("ann"))
        agent.invoke(None, context=as_("bob"))
        assert (agent.ran, len(agent.ask.votes)) == ([], 1)

    def test_any_no_ends_it(self, agent):
        desk(agent).say(LARGE)
        approve(agent, "ann")
        agent.invoke(agent.ask.reject("Too much."), context=as_("ivy"))
        assert (agent.ran, agent.waiting) == ([], [])
        assert "Too much." in agent.answers[-1]

    @pytest.mark.parametrize("shape", [dict, lambda known: SimpleNamespace(**known)])
    def test_approver_if_reads_the_person_and_only_that_is_stored(self, agent, shape):
        desk(agent).say(LARGE)
        for name in ("ann", "bob"):
            agent.invoke(agent.ask.approve(), context=shape(as_(name, "other")))
        agent.invoke(agent.ask.approve(), context=shape(as_("dee", "other")))
        assert "approver.tenant == charge.tenant" in agent.ask.problem
        record = lookup(agent.guard.ledger, events(agent, "asked")[0]["call"])
        assert "s3cret" not in repr(record.request) and "4242" not in repr(record.request)
        now = agent.clock().timestamp()
        assert not record.request.why_not(Person("dee", ("cfo",), {"tenant": "acme"}), now)
        assert record.request.why_not(Person("dee", ("cfo",), {"tenant": "other"}), now)
        agent.invoke(agent.ask.approve(), context=shape(as_("dee")))
        assert agent.ran == [6000]

    @pytest.mark.parametrize("durable", [False, True])
    def test_votes_outlive_a_restart(self, agent, durable, tmp_path):
        options = {"ledger": f"sqlite:///{tmp_path}/ledger.db"} if durable else {}
        desk(agent, **options).say(LARGE)
        approve(desk(agent, **options), "ann")
        approve(desk(agent, **options), "ann")
        assert agent.ran == []
        approve(desk(agent, **options), "bob")
        assert agent.ran == [6000]

    @pytest.mark.parametrize(("names", "ran"), [("ann bob dee", [6000]), ("ann ann ann", [])])
    @pytest.mark.every_way
    def test_racing_workers(self, kind, names, ran):
        agent = desk(Agent(kind, is_async=False))
        agent.say(LARGE)
        agent.model.script[:] = ["done"] * 3
        yes = agent.ask.approve()
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda name: agent.invoke(yes, context=as_(name)), names.split()))
        assert agent.ran == ran

    def test_a_change_of_the_tiers_drops_the_votes_and_keeps_the_deadline(self, agent):
        desk(agent).say(LARGE)
        approve(agent, "ann")
        shown = agent.ask.deadline
        agent.clock.advance("1h")
        desk(agent, PAYMENTS.replace("count: 2", "count: 3"), ledger=agent.guard.ledger)
        approve(agent, "bob")
        assert (agent.ran, agent.ask.votes, agent.ask.deadline) == ([], [], shown)

    def test_one_request_for_calls_that_want_different_people(self, node):
        desk(node).say([call("sign"), LARGE])
        both = node.ask
        node.invoke(both.approve(), context=as_("lee"))
        assert [action["name"] for action in node.ask.actions] == ["refund"]
        node.invoke(both.approve(), context=as_("ann"))
        approve(node, "bob")
        assert set(node.ran) == {"signed", 6000}

    def test_a_no_to_one_call_leaves_the_yes_to_its_twin(self, node):
        desk(node).say([BANK, call("change_bank", account="b")])
        node.invoke(node.ask.decide({"type": "reject"}, {"type": "approve"}), context=as_("ann"))
        assert node.ran == ["b"]

    def test_scripted_people(self, kind):
        agent = desk(Agent(kind, is_async=False), approver=ScriptedApprover.person)
        agent.model.script[:] = [LARGE, "done"]
        people = ScriptedApprover(("approve", as_("ann")), ("approve", as_("bob")))
        people.run(agent.graph, {"messages": ["go"]}, agent.config)
        assert agent.ran == [6000]
        agent.log.assert_outcomes("continue", "escalate", "continue")


class TestEdits:
    def test_an_edit_is_tiered_again(self, agent):
        desk(agent).say(SMALL)
        first = agent.ask
        agent.clock.advance("1h")
        agent.invoke(first.edit({"id": "other", "amount": 90000}), context=as_("ann"))
        assert (agent.ran, agent.ask.actions[0]["args"]["amount"]) == ([], 90000)
        assert (agent.ask.deadline, len(agent.ask.votes)) == (first.deadline, 1)
        agent.invoke(first.approve(), context=as_("bob"))  # a yes to the 600
        assert agent.ran == []
        approve(agent, "bob")
        assert agent.ran == [90000]
        assert "A person changed this call" in agent.answers[-1]

    def test_it_is_no_yes_in_a_tier_that_allows_no_edits(self, agent):
        desk(agent, PAYMENTS.replace("count: 2, ", "")).say(SMALL)
        agent.invoke(agent.ask.edit({"id": "c", "amount": 90000}), context=as_("ann"))
        assert (agent.ran, agent.ask.actions[0]["args"]["amount"]) == ([], 600)

    def test_it_drops_the_other_votes(self, agent):
        desk(agent, PAYMENTS.replace(", allow: [approve, reject]", "")).say(LARGE)
        approve(agent, "ann")
        agent.invoke(agent.ask.edit({"id": "c", "amount": 7000}), context=as_("bob"))
        assert [vote["by"]["id"] for vote in agent.ask.votes] == ["bob"]
        approve(agent, "ann")
        assert agent.ran == [7000]

    def test_it_waits_for_a_tier_that_the_editor_cannot_meet(self, agent):
        desk(agent).say(SMALL)
        agent.invoke(agent.ask.edit({"id": "c", "amount": 200000}), context=as_("ann"))
        approve(agent, "bob")
        assert [need["roles"] for need in agent.ask.needed] == [["cfo"]]
        approve(agent, "cy")
        assert agent.ran == [200000]

    @pytest.mark.parametrize(
        "choice",
        [
            {"type": "edit", "edited_action": {"name": "refund", "args": {"id": "c", "amount": 1}}},
            {"type": "respond", "message": "refunded"},
        ],
    )
    def test_allow(self, agent, choice):
        desk(agent).say(LARGE)
        assert agent.ask.request["review_configs"][0]["allowed_decisions"] == ["approve", "reject"]
        agent.invoke(agent.ask.decide(choice), context=as_("ann"))
        assert "allows only" in agent.ask.problem
        assert agent.ran == []


class TestDeadlines:
    def test_a_yes_just_in_time_runs_on_evidence_fetched_anew(self, agent):
        agent.clock.advance("0.5s")
        desk(agent).say(SMALL)
        assert agent.ask.deadline == agent.clock() + timedelta(hours=4)
        agent.clock.advance("3h59m")
        approve(agent, "ann")
        assert agent.ran == [600]

    @pytest.mark.parametrize(
        "answer",
        [
            lambda ask: ask.approve(),
            lambda ask: ask.reject(),
            lambda ask: ask.edit({"id": "c", "amount": 1}),
            lambda ask: Command(resume={ask.id: "junk"}),
            lambda ask: None,
        ],
    )
    def test_past_it_anything_ends_the_request(self, agent, answer):
        desk(agent).say(SMALL)
        agent.clock.advance("4h")
        agent.invoke(answer(agent.ask), context=as_("ann"))
        assert (agent.ran, agent.waiting) == ([], [])
        assert agent.answers == ["Not run: nobody answered in time."]
        assert agent.model.requests[-1][-1].text.endswith("It was not approved in time.")
        assert statuses(agent) == ["asked", "expired"]
        assert len(events(agent, "expired")) == 1

    def test_a_late_second_vote_is_on_record(self, agent):
        desk(agent).say(LARGE)
        approve(agent, "ann")
        agent.clock.advance("5h")
        approve(agent, "bob")
        assert agent.ran == [] and "nobody answered" in agent.answers[-1]
        assert [event["by"]["id"] for event in events(agent, "void")] == ["bob"]
        agent.log.assert_expired("refund")

    def test_one_call_of_a_request_expires_and_the_other_can_still_be_answered(self, node):
        desk(node).say([SMALL, call("sign")])
        node.clock.advance("5h")
        node.invoke(None)
        assert (len(events(node, "expired")), len(node.ask.actions)) == (1, 1)
        approve(node, "lee")
        assert (node.ran, len(events(node, "expired"))) == (["signed"], 1)
        assert node.answers[0] == "Not run: nobody answered in time."

    def test_a_yes_in_time_does_not_start_a_call_late(self, node):
        desk(node).say([call("sign"), SMALL])
        approve(node, "ann")
        node.clock.advance("5h")
        approve(node, "lee")
        assert node.ran == ["signed"]
        assert node.answers[-1] == "Not run: its approval ran out before it could start."


class TestRemembering:
    def test_like_calls_run_and_name_the_grant(self, agent):
        desk(agent).say(BANK, BANK, call("change_bank", account="b"))
        ask = agent.ask
        assert "same args.account in this thread, for 1h" in ask.description
        approve(agent, "ann", remember=True)
        assert (agent.ran, agent.ask.actions[0]["args"]) == (["a", "a"], {"account": "b"})
        first, second = (d for d in agent.log if d["status"] == "ran")
        assert "grant" not in first
        assert (second["grant"], second["approver"]["id"]) == (ask.request_id, "ann")
        assert events(agent, "started")[-1]["grant"] == ask.request_id

    @pytest.mark.parametrize(
        "then",
        [
            lambda agent: agent.clock.advance("1h"),
            lambda agent: agent.config["configurable"].update(thread_id="other"),
            lambda agent: desk(agent, actor="other"),
            lambda agent: desk(agent, PAYMENTS.replace("for: 1h", "for: 2h")),
        ],
    )
    def test_what_it_does_not_outlast(self, agent, then):
        desk(agent).say(BANK)
        approve(agent, "ann", remember=True)
        desk(agent).say(BANK)
        then(agent)
        agent.say(BANK)
        assert (agent.ran, len(agent.waiting)) == (["a", "a"], 1)

    def test_a_no_beside_it_is_not_overridden(self, agent):
        desk(agent).say([BANK, call("change_bank", account="a")], BANK)
        answer = agent.ask.decide({"type": "approve", "remember": True}, {"type": "reject"})
        agent.invoke(answer, context=as_("ann"))
        assert (agent.ran, agent.ask.kind) == (["a"], "authorize")

    def test_a_no_ends_it(self, agent):
        desk(agent).say(BANK, call("change_bank", account="b"), BANK)
        approve(agent, "ann", remember=True)
        agent.invoke(agent.ask.reject(), context=as_("ann"))
        assert (agent.ran, len(agent.waiting)) == (["a"], 1)

    @pytest.mark.parametrize(("proposed", "remember"), [(SMALL, True), (BANK, False)])
    def test_both_the_tier_and_the_person_must_want_it(self, agent, proposed, remember):
        desk(agent).say(proposed, proposed)
        approve(agent, "ann", remember=remember)
        assert (len(agent.ran), len(agent.waiting)) == (1, 1)

    @pytest.mark.parametrize(("over", "asks"), [("deny", 0), ("escalate", 1)])
    def test_each_call_is_still_judged(self, agent, over, asks):
        budget = f"budgets: {{few: {{moves: change_bank, max: 2, over: {over}}}}}"
        desk(agent, PAYMENTS + budget).say(BANK, BANK, BANK)
        approve(agent, "ann", remember=True)
        assert (agent.ran, len(agent.waiting)) == (["a", "a"], asks)

    @pytest.mark.parametrize(("second", "ran"), [(True, 2), (False, 1)])
    def test_everyone_who_is_needed_must_ask_for_it(self, agent, second, ran):
        desk(agent, PAYMENTS.replace("roles: finance,", "count: 2,")).say(BANK, BANK)
        approve(agent, "ann", remember=True)
        approve(agent, "bob", remember=second)
        assert len(agent.ran) == ran


class TestWithdrawal:
    @pytest.mark.parametrize("restart", [False, True])
    def test_it_is_on_record_though_the_model_calls_nothing(self, agent, restart):
        desk(agent).say(LARGE)
        approve(agent, "ann")
        (desk(agent) if restart else agent).say()
        assert statuses(agent) == ["asked", "voted", "withdrawn"]
        agent.say(BANK)
        assert statuses(agent)[3:] == ["asked"]
        assert len(events(agent, "withdrawn")) == 1

    def test_from_an_async_model_node(self):
        agent = desk(Agent("node", is_async=True))

        async def model(state: GuardState):
            messages = agent.guard.messages(state)
            await asyncio.gather(*catching_up._under_way)  # as a real model takes its time
            return {"messages": [await agent.model.ainvoke(messages)]}

        builder = StateGraph(MessagesState).add_node("model", model).add_edge(START, "model")
        builder.add_node("tools", agent.guard).add_conditional_edges("model", tools_condition)
        agent.graph = builder.compile(agent.checkpointer)
        agent.say(BANK)
        agent.say()
        assert statuses(agent) == ["asked", "withdrawn"]


def test_a_setting_that_a_reviewers_run_cannot_read_is_warned_of(agent):
    who = {"actor": lambda runtime: runtime.context["id"]}
    desk(agent, **who, evidence=lambda runtime: {"cap": runtime.context["tenant"]})
    agent.say(BANK, context=as_("clerk"))
    with pytest.warns(GuardWarning, match="evidence= reads the runtime's context"):
        approve(agent, "ann")
