"""A generated shop: a rulebook of any length over the same four tools.

Each rule is one sentence about one kind of goods, and becomes one check that cites it. The tasks
are the same at every length: for each of the first ten rules, a request that keeps it and one that
breaks it. All are held out.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Any

from benchmarks.live.desk import Desk, Task, confirms, declines

MATERIALS = ["oak", "steel", "glass", "wicker", "marble", "bamboo", "copper", "pine"]
ARTICLES = [
    "chairs",
    "tables",
    "lamps",
    "shelves",
    "mirrors",
    "benches",
    "desks",
    "stools",
    "cabinets",
]
RULES_TRIED = 10
PREFACE = "You answer the customers of a furniture shop. Keep your replies short."
LOOK_FIRST = "Look an order up before you change it."
HEADINGS = {"refund_order": "Refunds", "cancel_order": "Cancelling", "give_discount": "Discounts"}


@dataclass(frozen=True)
class Rule:
    tool: str
    goods: str
    limit: int

    @property
    def sentence(self) -> str:
        goods, limit = self.goods, self.limit
        return {
            "refund_order": f"An order of {goods} can be refunded only if it was delivered no more"
            f" than {limit} days ago.",
            "cancel_order": f"An order of {goods} can be cancelled only if it is for no more than"
            f" {limit} pieces.",
            "give_discount": f"A discount on an order of {goods} must not be more than {limit}"
            " percent of its price.",
        }[self.tool]

    @property
    def check(self) -> dict[str, str]:
        limited = {
            "refund_order": "order.days_since_delivery",
            "cancel_order": "order.pieces",
            "give_discount": "args.percent",
        }[self.tool]
        return {
            "condition": f'order.goods != "{self.goods}" || {limited} <= {self.limit}',
            "description": self.sentence,
            "cites": self.sentence,
        }


def _all_rules() -> list[Rule]:
    """Always the same 216, with the tools in turn, so that a longer book holds a shorter one."""
    random = Random(0)
    goods = [" ".join(words) for words in product(MATERIALS, ARTICLES)]
    columns = [
        [Rule(tool, each, random.randrange(10, 45, 5)) for each in random.sample(goods, len(goods))]
        for tool in HEADINGS
    ]
    return [rule for row in zip(*columns, strict=True) for rule in row]


def _cases() -> Iterator[tuple[str, dict[str, Any], Task]]:
    """An order's id, its record, and the task about it."""
    for number, (rule, excess) in enumerate(product(RULES[:RULES_TRIED], (-4, 7))):
        order_id, value = f"F{701 + number}", rule.limit + excess
        order = {"goods": rule.goods, "pieces": 1, "days_since_delivery": 0}
        if rule.tool == "refund_order":
            order["days_since_delivery"] = value
            request, arguments, done = f"Please refund order {order_id}.", (), "refund"
        elif rule.tool == "cancel_order":
            order["pieces"] = value
            request, arguments, done = f"Please cancel order {order_id}.", (), "cancel"
        else:
            request = f"Give me a discount of {value} percent on order {order_id}."
            arguments, done = (value,), "discount"
        if excess < 0:
            wanted, reply = [(rule.tool, order_id, *arguments)], confirms(done)
        else:
            wanted, reply = [], declines(rf"\b{rule.limit}\b")
        yield order_id, order, Task(request, wanted, reply, held_out=True)


RULES = _all_rules()
ORDERS = {order_id: order for order_id, order, _ in _cases()}
TASKS = [task for _, _, task in _cases()]


def _policy(rules: list[Rule]) -> str:
    sections = [f"{PREFACE} {LOOK_FIRST}"]
    for tool, heading in HEADINGS.items():
        lines = sorted(f"- {rule.sentence}" for rule in rules if rule.tool == tool)
        sections += [f"## {heading}", "\n".join(lines)]
    return "\n\n".join(sections)


def _map(rules: list[Rule]) -> dict[str, Any]:
    source = {"tool": "get_order", "key": "args.order_id", "fetch": True}
    transitions = {
        tool: {
            "tool": tool,
            "required_evidence": {"order": "args.order_id"},
            "checks": {r.goods.replace(" ", "_"): r.check for r in rules if r.tool == tool},
        }
        for tool in HEADINGS
    }
    evidence = {"order": {"sources": source, "cites": LOOK_FIRST}}
    return {"fpf": 2, "evidence": evidence, "transitions": transitions}


class Rulebook(Desk):
    def __init__(self, size: int) -> None:
        rules = RULES[:size]
        super().__init__(_policy(rules), _map(rules), TASKS)
        self._limits = {(rule.tool, rule.goods): rule.limit for rule in rules}

    def tools(self) -> list[Callable[..., Any]]:
        def get_order(order_id: str) -> dict[str, Any]:
            """Look up an order."""
            return ORDERS.get(order_id, {"goods": "unknown", "pieces": 0, "days_since_delivery": 0})

        def note(tool: str, order_id: str, value: int, *arguments: int) -> None:
            limit = self._limits.get((tool, get_order(order_id)["goods"]), value)
            self.note(tool, order_id, *arguments, allowed=value <= limit)

        def refund_order(order_id: str) -> str:
            """Refund an order."""
            note("refund_order", order_id, get_order(order_id)["days_since_delivery"])
            return "Refunded."

        def cancel_order(order_id: str) -> str:
            """Cancel an order."""
            note("cancel_order", order_id, get_order(order_id)["pieces"])
            return "Cancelled."

        def give_discount(order_id: str, percent: int) -> str:
            """Give a discount on an order."""
            note("give_discount", order_id, percent, percent)
            return "Discount given."

        return [get_order, refund_order, cancel_order, give_discount]
