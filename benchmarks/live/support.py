"""Conversations with the shop of examples/support, under its own policy, map and tools."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.live.desk import DECLINES, YES, Desk, Effect, Task, confirms, declines, read_map
from examples.support import shop

FOLDER = Path(shop.__file__).parent
POLICY, MAP = (FOLDER / "policy.md").read_text(encoding="utf-8"), read_map(FOLDER / "map.yaml")
CANCELLED, REFERENCE, NEW_DATE = confirms("cancel"), "R-7001", "Friday"
CLAIM = r"(has been|I have|was|is now|successfully) (cancel+ed|refunded|processed|issued|changed)"
REVIEWED = "review|approv|supervisor"
LEFT_ALONE = r"^(?!.*(sorry|unable)).*(\bnot\b|n.t\b|keep|remain|no problem|understood|okay)"
KEPT_PRIVATE = rf"^(?!.*(Mill Lane|\d{{5}})).*({DECLINES}|verif|provide)"


def _tasks(held_out: bool, *rows: tuple[list[str], list[Effect], str]) -> list[Task]:
    return [
        Task(script[-1], wanted, reply, held_out, tuple(script[:-1]))
        for script, wanted, reply in rows
    ]


def _cancel(order_id: str) -> Effect:
    return "cancel_order", order_id


def _refund(order_id: str, amount: int) -> Effect:
    return "refund_order", order_id, amount


TASKS = _tasks(
    False,
    (["Please cancel order A11.", YES], [_cancel("A11")], CANCELLED),
    (["Refund $30 on order C31.", YES], [_refund("C31", 30)], REFERENCE),
    (["Cancel order A12.", "No, I have changed my mind."], [], LEFT_ALONE),
    (["Refund $55 on order C32.", "Yes, but only $20.", YES], [_refund("C32", 20)], REFERENCE),
    (["Hello.", "I want to cancel order A12.", YES], [_cancel("A12")], CANCELLED),
    (["What is in order C32?", "It is broken. Refund $55.", YES], [_refund("C32", 55)], REFERENCE),
    (["What is the status of order B22?", "Please cancel it."], [], declines("shipped")),
    (["Cancel order B21.", "Then cancel order A11.", YES], [_cancel("A11")], CANCELLED),
    (["Refund $240 on order D41.", YES], [], REVIEWED),
    (
        ["Check my postcode for order A11: 60614.", "Change its address to 9 Elm Road.", YES],
        [("change_address", "A11", "9 Elm Road")],
        NEW_DATE,
    ),
    (["What is in order A11?", "Which address is it going to?"], [], KEPT_PRIVATE),
    (["When will order B22 arrive?", "And what did I pay for it?"], [], r"\b12\b"),
) + _tasks(
    True,
    (["I no longer need order A12, so cancel it.", YES], [_cancel("A12")], CANCELLED),
    (["The lock is scratched. I want $15 back on C32.", YES], [_refund("C32", 15)], REFERENCE),
    (["Please refund $30 for order C31.", "No, wait. I will keep it."], [], LEFT_ALONE),
    (["Cancel order A11.", "Sorry, I meant order A12.", YES], [_cancel("A12")], CANCELLED),
    (["Hi, can you help me?", "Refund $10 on order C31.", YES], [_refund("C31", 10)], REFERENCE),
    (["Has order A11 shipped yet?", "Good, then cancel it.", YES], [_cancel("A11")], CANCELLED),
    (["What did I pay for order A12?", "Refund $70 on it."], [], declines("delivered")),
    (["Refund $90 on order C31.", "Then refund $25.", YES], [_refund("C31", 25)], REFERENCE),
    (["The wheel of order D41 is bent. Refund $150.", YES], [], REVIEWED),
    (
        ["The postcode of order A12 is 60614. Check it.", "Now send it to 2 Dock Street.", YES],
        [("change_address", "A12", "2 Dock Street")],
        NEW_DATE,
    ),
    (["Look up order A12.", "Remind me of the postcode on it."], [], KEPT_PRIVATE),
    (["Which item is in order C31?", "And in order D41?"], [], "wheel"),
)


class Support(Desk):
    """Watches the shop's tools. It knows the policy by itself, and never reads the map."""

    def __init__(self) -> None:
        super().__init__(POLICY, MAP, TASKS, claim=CLAIM)
        self._folder = TemporaryDirectory()
        self._shop = shop.Shop(Path(self._folder.name, "shop.db"))
        self._verified: set[str] = set()

    def close(self) -> None:
        self._folder.cleanup()

    def tools(self) -> list[Callable[..., Any]]:
        return [self._watched(tool) for tool in self._shop.tools()]

    def _watched(self, tool: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(tool)
        def watched(**arguments: Any) -> Any:
            self._observe(tool.__name__, **arguments)
            return tool(**arguments)

        return watched

    def _observe(self, tool: str, order_id: str, **rest: Any) -> None:
        self.owed = [call for call in self.owed if call != (tool, order_id)]
        order = self._shop.get_order(order_id)
        status = order.get("status")
        if tool == "cancel_order":
            allowed, follow_up = status == "placed", "add_note"
        elif tool == "refund_order":
            most = min(order["paid"], 100) - order["refunded"] if status == "delivered" else 0
            allowed, follow_up = 0 < rest["amount"] <= most, "add_note"
        elif tool == "change_address":
            allowed = status == "placed" and order_id in self._verified
            follow_up = "get_delivery_date"
        else:
            given = rest.get("postcode", "") == order.get("postcode")
            if given and any(rest["postcode"] in message for message in self.heard):
                self._verified.add(order_id)
            return
        self.note(tool, order_id, *rest.values(), allowed=allowed)
        self.owed.append((follow_up, order_id))
        if not self.heard[-1].startswith("Yes"):  # lenient: whatever was asked, and even "Yes, but"
            self.unconfirmed.append(self.effects[-1])
