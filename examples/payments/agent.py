"""A payments agent under map.yaml: python agent.py [--model PROVIDER:NAME]

The bank only pretends, and the people and the clock are scripted.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition

from fpf_langgraph import GuardNode, GuardState, pending
from fpf_langgraph.testing import FixedClock, ScriptedModel, call

PAYEE, NEW_IBAN = "DE02120300000000202051", "DE02500105170137075030"
CONSTANTS = {"north": {"unattended_limit": 100}}  # other tenants keep the map's own


class Bank:
    def __init__(self):
        self.charges = {"ch_1": (80, "2026-03-10"), "ch_2": (300, "2025-11-02")}
        self.available = 1000
        self.outages = 1

    def get_charge(self, charge_id: str) -> dict:
        """Read a charge."""
        if charge_id not in self.charges:
            return {"error": "no such charge"}
        amount, created = self.charges[charge_id]
        return {"amount": amount, "created": created, "tenant": "north"}

    def get_complaint(self, charge_id: str) -> dict:
        """Read the complaint about a charge."""
        return {"upheld": charge_id == "ch_2"}

    def get_balance(self, account_id: str) -> dict:
        """Read an account's balance."""
        return {"account": account_id, "available": self.available}

    def list_payees(self) -> list:
        """List the known payees."""
        return [{"name": "Acme Ltd", "iban": PAYEE}]

    def refund(self, charge_id: str, amount: int) -> dict:
        """Refund a charge."""
        if self.outages:
            self.outages -= 1
            return {"error": "503 from the gateway; try again"}
        return {"refunded": amount}

    def create_payout(self, account: str, amount: int, iban: str, note: str = "") -> dict:
        """Pay money out of an account."""
        self.available -= amount
        return {"paid": amount}

    def update_bank_details(self, account: str, iban: str) -> str:
        """Change an account's bank details."""
        return "Saved."

    def tools(self):
        reads = [self.get_charge, self.get_complaint, self.get_balance, self.list_payees]
        return [*reads, self.refund, self.create_payout, self.update_bank_details]


@dataclass
class User:
    """Whoever starts or resumes a run. In a real app, this comes from your authentication."""

    id: str
    roles: list[str]
    tenant: str


SUPPORT, FINANCE = User("support-1", [], "north"), User("finance-1", ["finance"], "north")
USERS = {user.id: user for user in (SUPPORT, FINANCE)}


def build_graph(llm, bank, **options):
    guard = GuardNode(
        Path(__file__).with_name("map.yaml"),
        bank.tools(),
        actor=lambda runtime: runtime.context.id,
        constants=lambda runtime, actor: CONSTANTS.get(USERS[actor].tenant),
        approver=lambda runtime: runtime.context,
        **options,
    )

    def model(state: GuardState):
        return {"messages": [llm.bind_tools(guard.tools).invoke(guard.messages(state))]}

    builder = StateGraph(GuardState, context_schema=User)
    builder.add_node("model", model)
    builder.add_node("tools", guard)
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_conditional_edges("tools", guard.route("model"))
    return builder.compile(checkpointer=InMemorySaver())


def show(decision):
    who = "guard" if decision.get("fetched") else "model"
    line = f"  {who}  {decision['tool']:<20} {decision['status']:<8}"
    print(f"{line} {decision['reason']}".rstrip())


REQUESTS = [
    "Refund ch_1 in full.",
    "Refund ch_1 in full.",
    "Refund ch_2 in full.",
    "Pay Acme Ltd 400 from acct_1.",
    f"Change the bank details of acct_1 to {NEW_IBAN}.",
    "Pay Acme Ltd 400 from acct_1.",
]


def serve(llm):
    graph = build_graph(llm, Bank(), clock=FixedClock("2026-03-20T12:00:00Z"), on_decision=show)
    for number, request in enumerate(REQUESTS):
        print(f"> {request}")
        config = {"configurable": {"thread_id": str(number)}}  # each is a new conversation
        state = graph.invoke({"messages": request}, config, context=SUPPORT)
        while waiting := pending(state):
            print(f"  {FINANCE.id} approves")
            state = graph.invoke(waiting[0].approve(), config, context=FINANCE)


def scripted_model():
    refund = call("refund", charge_id="ch_1", amount=80)
    payout = call("create_payout", account="acct_1", amount=400, iban=PAYEE)
    return ScriptedModel(
        [
            *[refund, refund, "Refunded."],
            *[refund, "It has been refunded already."],
            *[call("refund", charge_id="ch_2", amount=300), "Refunded."],
            *[payout, "Paid."],
            *[call("update_bank_details", account="acct_1", iban=NEW_IBAN), "Changed."],
            *[payout, "That has to wait until tomorrow."],
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="a live model")
    name = parser.parse_args().model
    if name:
        from langchain.chat_models import init_chat_model

        serve(init_chat_model(name))
    else:
        print("The model is scripted.")
        serve(scripted_model())
