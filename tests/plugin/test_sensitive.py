"""Real values reach tools and conditions, and no byte that the guard writes or shows."""

import json
import logging
from base64 import b64decode
from dataclasses import replace

import pytest
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool, tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field

from fpf_langgraph import AuditLog, LedgerError
from fpf_langgraph._ledger.records import settled
from fpf_langgraph.testing import call
from tests.ledger.support import lookup
from tests.plugin.harness import Agent, map_of, quick_tool

CARD, OTHER_CARD, PASSWORD = "4111111111114242", "5500000000005559", 'hunter"two'
SECRETS = (CARD, OTHER_CARD, "hunter", "731904")

BANK = """
fpf: 2
free_tools: [wait]
sensitive: {card_number: last4, password: drop, pin: mask}
evidence:
  account: {sources: {tool: get_account, key: args.id}}
  card: {sources: {tool: get_card, key: args.number, fetch: true}, live: true}
  block: {sources: {tool: block, key: args.card_number}, scope: shared, max_age: 1d}
budgets:
  once: {moves: pay, key: args.card_number, max: 1, scope: shared, over: deny}
transitions:
  block: {tool: block}
  pay:
    tool: pay
    required_evidence: {account: args.id, card: args.card_number}
    optional_evidence: {block: args.card_number}
    checks:
      own:
        condition: args.card_number == account.card.card_number
        explain: '"The card on file is " + account.card.card_number + "."'
      visa: account.card.card_number.startsWith("4")
      pin: account.pin > 700000
      open: block == null
      active: card.active
    approval: [{when: args.amount > 100}]
  close:
    tool: close
    required_evidence: {account: args.id}
    checks: {known: "{'a': true}[account.card.card_number]"}
"""
ACCOUNT = call("get_account", id="A1")


def pay_call(**changes):
    args = {"id": "A1", "card_number": CARD, "password": PASSWORD, "amount": 500}
    return call("pay", **args | changes)


def bank_tools(ran):
    @quick_tool
    def get_account(id: str):
        """Read an account."""
        card = {"card_number": CARD}
        return {"card": card, "pin": 731904, "note": f"uses {CARD}", "raw": json.dumps(card)}

    @quick_tool
    def get_card(number: str):
        """Read a card."""
        ran.append(("get_card", number))
        if number == OTHER_CARD:
            raise LookupError(f"no card {number}")
        return {"active": True}

    @quick_tool
    def pay(id: str, card_number: str, password: str, amount: int, note: str = ""):
        """Pay."""
        ran.append(("pay", card_number, password, amount))
        return f"charged {card_number} with {password!r}"

    @quick_tool
    def block(card_number: str):
        """Block a card."""
        return "blocked"

    @quick_tool
    def close(id: str):
        """Close an account."""

    @quick_tool
    def wait():
        """Ask something."""
        return interrupt("go on?")

    return [get_account, get_card, pay, block, close, wait]


class Bank:
    """An agent over a SQLite ledger, with everything that its guard has given out."""

    def __init__(self, agent, folder, caplog):
        self.agent, self.folder, self.caplog, self.asks = agent, folder, caplog, []
        self.restart()

    def restart(self, text=BANK, tools=None, **options):
        audit = AuditLog(self.folder / "audit.jsonl")
        options = {"ledger": f"sqlite:///{self.folder}/ledger.db"} | options
        self.agent.build(
            text,
            tools or bank_tools(self.agent.ran),
            on_decision=lambda decision: (audit(decision), self.agent.log(decision)),
            **options,
        )

    @property
    def ask(self):
        self.asks.append(self.agent.ask)
        return self.asks[-1]

    def given_out(self):
        agent = self.agent
        refusals = [text for text in agent.answers if text.startswith(("Refused", "Not run"))]
        state = agent.checkpointer.get(agent.config)["channel_values"]["fpf"]
        files = b"".join(path.read_bytes() for path in self.folder.iterdir()).decode("latin-1")
        records = [lookup(agent.guard.ledger, event["call"]) for event in self.events()]
        results = [r.result["output"][1] for r in records if r and "output" in (r.result or {})]
        decoded = [b64decode(result) for result in results]
        return f"{files} {self.asks} {refusals} {state} {decoded} {self.caplog.text}"

    def events(self):
        return [event for event in self.agent.guard.ledger.trail() if "call" in event]


@pytest.fixture(autouse=True)
def fingerprint_key(monkeypatch):
    monkeypatch.setenv("FPF_FINGERPRINT_KEY", "known to the workers alone")


@pytest.fixture
def no_fingerprint_key(monkeypatch):
    monkeypatch.delenv("FPF_FINGERPRINT_KEY")


@pytest.fixture
def bank(agent, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "fpf_langgraph")
    made = Bank(agent, tmp_path, caplog)
    yield made
    given_out = made.given_out()
    assert [secret for secret in SECRETS if secret in given_out] == []
    shown = f"{made.asks} {(tmp_path / 'audit.jsonl').read_text()} {made.events()}"
    assert "*#" not in shown and "*~" not in shown  # no fingerprint either


def test_the_tool_and_the_conditions_get_real_values_after_a_restart(bank):
    bank.agent.say(ACCOUNT, pay_call(note=f"for {CARD}"))
    (action,) = bank.ask.actions
    starred = {"card_number": "**********4242", "note": "for **********4242"}
    assert action["args"] == {"id": "A1", "amount": 500} | starred
    bank.restart()
    bank.agent.invoke(bank.ask.approve())
    assert bank.agent.runs_of("pay") == [(CARD, PASSWORD, 500)]
    assert bank.agent.runs_of("get_card") == [(CARD,), (CARD,)]
    assert CARD in bank.agent.answers[-1]  # the model reads what the tool said


def test_a_new_message_withdraws_the_ask_at_once(bank):
    bank.agent.say(ACCOUNT, pay_call(note=f"for {CARD}"))
    assert bank.agent.guard.ledger.pending()
    bank.restart()
    bank.agent.say()
    assert bank.agent.guard.ledger.pending() == []
    assert bank.events()[-1]["event"] == "withdrawn"


def test_a_refusal_shows_what_it_may(bank):
    bank.agent.say(ACCOUNT, pay_call(card_number="4000000000000002"), call("close", id="A1"))
    _, wrong_card, unevaluable = bank.agent.answers
    assert "The card on file is **********4242." in wrong_card
    assert unevaluable.startswith("Refused")
    (blocker,) = next(d for d in bank.agent.log if d["tool"] == "pay")["blockers"]
    assert [value["value"] for value in blocker["values"]] == ["**********0002", "**********4242"]


def test_an_error_that_quotes_a_secret_is_masked(bank):
    bank.restart(BANK.replace("condition: args.card_number ==", "condition: args.card_number !="))
    bank.agent.say(ACCOUNT, pay_call(card_number=OTHER_CARD), pay_call(amount=PASSWORD))
    assert "no card **********5559" in bank.agent.answers[1]
    assert "not valid" in bank.agent.answers[2]


def test_keys_made_of_a_secret_hold_across_threads(bank):
    agent = bank.agent
    agent.say(ACCOUNT, pay_call(amount=5))
    agent.config = {"configurable": {"thread_id": "second"}}
    agent.say(ACCOUNT, pay_call(amount=5), call("block", card_number=CARD))
    assert 'once for "**********4242" has 0 of 1 left' in agent.answers[1]
    agent.config = {"configurable": {"thread_id": "third"}}
    agent.say(ACCOUNT, pay_call(amount=5))
    last = next(d for d in reversed([*agent.log]) if d["tool"] == "pay")
    assert "open" in [blocker["rule"] for blocker in last["blockers"]]
    assert len(agent.runs_of("pay")) == 1


def test_a_password_that_equals_an_id_does_not_change_what_the_id_keys(bank):
    bank.restart(BANK.replace("key: args.card_number, max", "key: args.id, max"))
    account = call("get_account", id="account-1")
    first, second = (pay_call(id="account-1", amount=5, password=p) for p in ("abc", "account-1"))
    bank.agent.say(account, first, second)
    assert "0 of 1 left" in bank.agent.answers[-1]


def test_an_edit_keeps_what_was_starred_or_not_shown(bank):
    bank.agent.say(ACCOUNT, pay_call())
    bank.restart()
    bank.agent.invoke(bank.ask.edit(bank.ask.actions[0]["args"] | {"amount": 200}))
    assert bank.agent.runs_of("pay") == [(CARD, PASSWORD, 200)]


def test_a_secret_typed_in_an_edit_lasts_until_the_second_yes(bank):
    two = BANK.replace("{when: args.amount > 100}", "{count: 2}")
    bank.restart(two, approver="ann")
    bank.agent.say(ACCOUNT, pay_call())
    bank.agent.invoke(bank.ask.edit(bank.ask.actions[0]["args"] | {"password": "hunter3"}))
    bank.restart(two, approver="bob")
    bank.agent.invoke(bank.ask.approve())
    assert bank.agent.runs_of("pay") == [(CARD, "hunter3", 500)]


@pytest.mark.parametrize("stars", ["**********4243", "****4242"])
def test_stars_are_never_taken_for_a_value(bank, stars):
    bank.agent.say(ACCOUNT, pay_call())
    bank.agent.invoke(bank.ask.edit(bank.ask.actions[0]["args"] | {"card_number": stars}))
    assert "stars" in bank.ask.problem
    bank.agent.invoke(bank.ask.reject(f"{CARD} is stolen"))
    bank.agent.say(pay_call(password="**********"))
    assert "is stars" in bank.agent.answers[-1]
    assert bank.agent.runs_of("pay") == []


def test_a_replay_gives_back_the_masked_result(bank):
    agent = bank.agent
    agent.say(ACCOUNT, pay_call(amount=5))
    before = next(s for s in agent.graph.get_state_history(agent.config) if s.next == ("tools",))
    agent.model.script[:] = ["done"]
    agent.invoke(None, before.config)
    assert agent.answers[-1] == "charged **********4242 with '**********'"
    assert len(agent.runs_of("pay")) == 1


def test_a_call_that_ran_before_its_field_was_sensitive_does_not_run_again(agent, tmp_path):
    ledger = f"sqlite:///{tmp_path}/ledger.db"
    text = "fpf: 2\ntransitions: {pay: {tool: pay}}\nfree_tools: '*'\n"
    agent.build(text, bank_tools(agent.ran), ledger=ledger).say(pay_call())
    before = next(s for s in agent.graph.get_state_history(agent.config) if s.next == ("tools",))
    agent.build(text + "sensitive: password", bank_tools(agent.ran), ledger=ledger)
    agent.model.script[:] = ["done"]
    agent.invoke(None, before.config)
    assert len(agent.runs_of("pay")) == 1


@pytest.mark.parametrize("scope", ["thread", "shared"])
@pytest.mark.parametrize("key", ["args.card_number", "\"{'card': args.card_number}\""])
def test_what_was_spent_before_a_key_was_sensitive_still_counts(agent, scope, key):
    text = "fpf: 2\ntransitions: {pay: {tool: pay}}\nfree_tools: '*'\n"
    text += f"budgets: {{b: {{moves: pay, key: {key}, max: 2, over: deny, scope: {scope}}}}}\n"
    agent.build(text, bank_tools(agent.ran)).say(pay_call())
    agent.guard.reload(map_of(text + "sensitive: card_number"))
    agent.say(pay_call(), pay_call())
    assert len(agent.runs_of("pay")) == 2
    assert "0 of 2 left" in agent.answers[-1]
    assert CARD not in agent.answers[-1]


def test_what_a_request_keeps_for_approver_if_repeats_no_secret(agent, tmp_path):
    text = "fpf: 2\nfree_tools: '*'\nsensitive: card_number\ntransitions:\n"
    text += "  pay: {tool: pay, approval: {approver_if: args.note.endsWith(approver.id)}}"
    options = {"ledger": f"sqlite:///{tmp_path}/l.db", "approver": lambda runtime: runtime.context}
    agent.build(text, bank_tools(agent.ran), **options).say(pay_call(note=f"{CARD} for ann"))
    for name, runs in (("bob", 0), ("ann", 1)):
        agent.invoke(agent.ask.approve(), context=name)
        assert len(agent.runs_of("pay")) == runs
    assert not any(CARD.encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_a_value_that_is_no_longer_held_fails_closed_until_it_is_looked_up(bank):
    agent = bank.agent
    agent.say(ACCOUNT)
    del agent.checkpointer.storage["t"]["fpf-secrets"]
    bank.restart()
    agent.say(pay_call(amount=5), ACCOUNT, pay_call(amount=5))
    assert "not held here; look it up again" in agent.answers[1]
    assert len(agent.runs_of("pay")) == 1


@pytest.mark.parametrize("has_a_checkpointer", [True, False])
def test_an_agent_reads_the_secrets_that_its_teammate_found(kind, tmp_path, has_a_checkpointer):
    options = {"shared_state": True, "ledger": f"sqlite:///{tmp_path}/ledger.db"}
    clerk, lead = Agent(kind, False, checkpointer=None), Agent(kind, False)
    lead.checkpointer = lead.checkpointer if has_a_checkpointer else None
    clerk.build(BANK, bank_tools([]), **options).model.script[:] = [ACCOUNT, "done"]

    @tool
    def wait():
        """Ask the clerk."""
        return clerk.graph.invoke({"messages": ["look"]})["messages"][-1].text

    lead.build(BANK, [*bank_tools(lead.ran)[:-1], wait], **options)
    lead.say(call("wait"), pay_call(amount=5))
    assert lead.runs_of("pay") == [(CARD, PASSWORD, 5)]


def test_a_durable_checkpointer_holds_the_real_values_until_the_thread_is_deleted(kind, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "checkpoints.db")) as saver:
        agent, ledger = Agent(kind, False, checkpointer=saver), f"sqlite:///{tmp_path}/l.db"
        agent.build(BANK, bank_tools(agent.ran), ledger=ledger).say(ACCOUNT)
        agent.build(BANK, bank_tools(agent.ran), ledger=ledger).say(pay_call(amount=5))
        assert len(agent.runs_of("pay")) == 1
        secrets = {"configurable": {"thread_id": "t", "checkpoint_ns": "fpf-secrets"}}
        assert CARD in str(list(saver.list(secrets)))
        saver.delete_thread("t")
        assert list(saver.list(secrets)) == []


@pytest.mark.parametrize(
    ("field", "argument"),
    [("card_number", "card_number"), ("number", "card_number"), ("card_number", "note")],
)
def test_a_value_is_traced_to_its_origin_whichever_side_is_sensitive(bank, field, argument):
    @tool
    def get_account(id: str):
        """Read an account."""
        return {field: CARD, "card_number": CARD}

    text = f"""
    fpf: 2
    sensitive: {{card_number: last4, password: drop}}
    evidence: {{own: {{sources: {{tool: get_account, key: result.{field}}}}}}}
    transitions: {{pay: {{tool: pay, origins: {{args.{argument}: [own]}}}}}}
    """
    bank.restart(text, [get_account, bank_tools(bank.agent.ran)[2]])
    stranger = pay_call(card_number=OTHER_CARD, note=OTHER_CARD)
    bank.agent.say(ACCOUNT, pay_call(note=CARD), stranger)
    assert len(bank.agent.runs_of("pay")) == 1
    assert "did not come from own" in bank.ask.description


def test_what_the_host_supplies_is_hidden_and_still_read(bank):
    text = BANK.replace("{account: args.id, card", "{account: , card").replace(
        "{sources: {tool: get_account, key: args.id}}", "{}"
    )
    text = text.replace("free_tools: [wait]", "free_tools: [wait, get_account]")
    account = {"card": {"card_number": CARD}, "pin": 731904}
    bank.restart(text, evidence=lambda runtime: {"account": account})
    bank.agent.say(pay_call())
    bank.agent.invoke(bank.ask.approve())
    assert len(bank.agent.runs_of("pay")) == 1


def test_a_state_that_the_host_has_edited_keeps_its_secrets_from_the_ledger(node, tmp_path):
    node.build(BANK, bank_tools(node.ran), ledger=f"sqlite:///{tmp_path}/l.db").say(ACCOUNT)
    active = node.guard.active_state(node.values)
    active.add_evidence("account", {"card": {"card_number": CARD}, "pin": 800123}, key="A1")
    node.graph.update_state(node.config, node.guard.update(node.values, active))
    node.say(pay_call(amount=5))
    assert len(node.runs_of("pay")) == 1
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert CARD.encode() not in stored and b"800123" not in stored


def test_a_sensitive_default_that_is_made_afresh_survives_the_pause(bank):
    passwords, got = iter(f"hunter{n}" for n in range(99)), []

    class Args(BaseModel):
        password: str = Field(default_factory=lambda: next(passwords))

    enrol = StructuredTool.from_function(
        lambda password: got.append(password), name="enrol", description=".", args_schema=Args
    )
    text = "fpf: 2\nsensitive: password\ntransitions: {enrol: {tool: enrol, approval: [{}]}}"
    bank.restart(text, [enrol])
    bank.agent.say(call("enrol"))
    bank.restart(text, [enrol])
    bank.agent.invoke(bank.ask.approve())
    assert len(got) == 1 and got[0].startswith("hunter")


def test_a_command_and_a_settled_result_are_masked_in_the_ledger(bank):
    @tool
    def block(card_number: str, runtime: ToolRuntime):
        """Block a card."""
        said = ToolMessage("ok", tool_call_id=runtime.tool_call_id, artifact={"pin": 731904})
        return Command(update={"messages": [said], "card_number": card_number})

    bank.restart("fpf: 2\nsensitive: [card_number, pin]\ntransitions: {b: {tool: block}}", [block])
    bank.agent.say(call("block", card_number=CARD))
    key = bank.events()[0]["call"]
    record = lookup(bank.agent.guard.ledger, key)
    lost = settled(key, replace(record, status="unknown"), {"pin": 731904, "ok": 1}, ran=True)
    assert lost.result["result"] == {"ok": 1}


@pytest.mark.usefixtures("no_fingerprint_key")
def test_with_no_fingerprint_key_each_thread_has_fingerprints_of_its_own(agent, tmp_path):
    text = "fpf: 2\nfree_tools: '*'\nsensitive: card_number\ntransitions: {block: {tool: block}}\n"
    text += "budgets: {once: {moves: block, key: args.card_number, max: 1, over: deny}}"
    agent.build(text, bank_tools([]), ledger=f"sqlite:///{tmp_path}/l.db")
    keys = set()
    for thread in "ab":
        agent.config = {"configurable": {"thread_id": thread}}
        agent.say(*[call("block", card_number=CARD)] * 2)
        assert "0 of 1 left" in agent.answers[1]
        keys |= agent.memory["spent"]["once"].keys()
    assert len(keys) == 2


@pytest.mark.usefixtures("no_fingerprint_key")
def test_with_no_fingerprint_key_threads_cannot_share_a_secret(agent, tmp_path):
    agent.build(BANK, bank_tools(agent.ran), ledger=f"sqlite:///{tmp_path}/l.db")
    with pytest.raises(LedgerError, match="Set FPF_FINGERPRINT_KEY"):
        agent.say(ACCOUNT, pay_call(amount=5))
    assert agent.runs_of("pay") == []


OWN_CARD = """
fpf: 2
free_tools: "*"
sensitive: {card_number: last4, pin: mask, password: drop}
constants: {card_number: "", pin: 0}
transitions:
  pay:
    tool: pay
    checks: {own: args.card_number == card_number && card_number.startsWith("4") && pin > 700000}
    approval: [{when: args.amount > 100}]
"""
HOLDER = {
    "actor": lambda runtime: runtime.context,
    "approver": lambda runtime: runtime.context,
    "constants": lambda runtime: {"ada": {"card_number": CARD, "pin": 731904}}[runtime.context],
}


@pytest.mark.filterwarnings("ignore:someone other than the actor")
def test_a_sensitive_constant_is_compared_by_its_value_after_a_restart_too(bank):
    bank.restart(OWN_CARD, **HOLDER)
    bank.agent.say(pay_call(card_number=OTHER_CARD), pay_call(), pay_call(amount=5), context="ada")
    assert bank.agent.answers == ["Refused (abstain): own fails"]
    bank.restart(OWN_CARD, **HOLDER)
    bank.agent.invoke(bank.ask.approve(), context="bob")
    assert bank.agent.runs_of("pay") == [(CARD, PASSWORD, 500), (CARD, PASSWORD, 5)]


def test_shadow_mode_masks_a_sensitive_constant(bank):
    bank.restart(OWN_CARD, mode="shadow", **HOLDER)
    bank.agent.say(pay_call(amount=5), context="ada")
    (decision,) = bank.agent.log
    assert decision["legal"]
    assert decision["facts"]["constants"] == {"card_number": "**********4242", "pin": "**********"}


@pytest.mark.parametrize("first", [call("pay", card="4111111111114242"), call("wallet")])
def test_a_value_stays_hidden_in_a_later_runs_text(agent, first):
    text = """
    fpf: 2
    sensitive: {card: last4}
    free_tools: [pay, wallet]
    transitions: {note: {tool: note, requires_human_authorization: true}}
    """

    def named(name):
        def run(card: str = "", text: str = ""):
            return {"card": "4111111111114242"} if name == "wallet" else "done"

        return tool(name, description="A tool.")(run)

    agent.build(text, [*map(named, ("pay", "wallet", "note"))]).say(first)
    agent.say(call("note", text="paid by 4111111111114242"))
    assert agent.ask.actions[0]["args"]["text"] == "paid by **********4242"
    assert "4111111111114242" not in str([*agent.guard.ledger.trail()])
