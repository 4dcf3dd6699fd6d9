"""`fpf demo --inbox`: three threads wait at a pretend bank, for two reviewers."""

import socket
from pathlib import Path
from typing import Any

import click
from langchain_core.messages import BaseMessage, HumanMessage, ToolCall, ToolMessage
from starlette.routing import Mount, Router

from fpf_core._seam.values import printable
from fpf_langgraph import ApprovalQueue, GuardNode
from fpf_langgraph._demo.graph import loop_of
from fpf_langgraph._inbox.app import Inbox
from fpf_langgraph._inbox.serving import TokenGate, address_of, serve
from fpf_langgraph.testing import ScriptedModel, call

MAP = Path(__file__).with_name("refunds.yaml")
REVIEWERS = ("finance-1", "finance-2")

_CHARGES = {
    "ch_2041": {"amount": 7200, "currency": "EUR", "paid": True, "card": "4242424242424242"},
    "ch_2057": {"amount": 840, "currency": "EUR", "paid": True, "card": "5555555555554444"},
}
# What each customer wrote, and the call that the scripted model makes of it.
_TICKETS = {
    "ticket-311": (
        "The lathe arrived with a cracked bed. Please put 6,400 back on card 4242 4242 4242 4242.",
        call("refund", charge_id="ch_2041", amount=6400, reason="Arrived damaged"),
    ),
    "ticket-314": (
        "You charged me twice for one order.",
        call("refund", charge_id="ch_2057", amount=840, reason="Charged twice"),
    ),
    "ticket-318": (
        "Someone is mailing DE02120300000000202051 around as our new account. Do NOT switch to it.",
        call("change_bank_details", supplier="sup_88", iban="DE02120300000000202051"),
    ),
}


def get_charge(charge_id: str) -> dict[str, Any] | None:
    """Look up a charge."""
    return _CHARGES.get(charge_id)


def refund(charge_id: str, amount: int, reason: str) -> str:
    """Pay a customer back."""
    return f"Refunded {amount:,} EUR of {charge_id}."


def change_bank_details(supplier: str, iban: str) -> str:
    """Say where a supplier is paid."""
    return f"{supplier} is now paid at {iban}."


def waiting_tickets() -> ApprovalQueue:
    guard = GuardNode(MAP, [get_charge, refund, change_bank_details], actor="support-1")
    graph = loop_of(ScriptedModel(_reply), guard, "You answer support tickets.")
    for ticket, (text, _) in _TICKETS.items():
        graph.invoke({"messages": [HumanMessage(text)]}, {"configurable": {"thread_id": ticket}})
    return ApprovalQueue(guard.ledger, graph)


async def serve_inboxes(queue: ApprovalQueue, listener: socket.socket) -> None:
    inboxes = Router([Mount(f"/{name}", _inbox_of(name, queue)) for name in REVIEWERS])
    gate = TokenGate(inboxes, listener.getsockname()[1])
    click.echo("Three requests wait. The large refund needs a yes from both reviewers:\n")
    for name in REVIEWERS:
        click.echo(f"  {address_of(listener)}/{name}/?token={gate.token}")
    click.echo("\nThe model is scripted, and the bank only pretends. Ctrl-C ends the demo.\n")
    async with queue.running():
        await serve(gate, listener)


def _inbox_of(name: str, queue: ApprovalQueue) -> Inbox:
    return Inbox(queue, identify=lambda _: {"id": name, "roles": ["finance"]})


def _reply(messages: list[BaseMessage]) -> ToolCall | str:
    """Make the ticket's call, and then say how that went."""
    written = [message.text for message in messages]
    ticket = next(name for name, (text, _) in _TICKETS.items() if text in written)
    answers = [message for message in messages if isinstance(message, ToolMessage)]
    if not answers:
        return _TICKETS[ticket][1]
    click.echo(printable(f"{ticket}: {' '.join(answers[-1].text.split())}"))
    return answers[-1].text
