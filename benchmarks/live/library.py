"""A library's loans: each write depends on a record that must be looked up."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.live.desk import Desk, Task, confirms, declines, read_map, requires

LOANS = {
    "L10": {"status": "on loan", "fine": 0},
    "L24": {"status": "reserved", "fine": 0},
    "L37": {"status": "on loan", "fine": 4},
    "L41": {"status": "returned", "fine": 8},
    "L56": {"status": "returned", "fine": 35},
    "L68": {"status": "lost", "fine": 60},
}
UNKNOWN = {"status": "unknown", "fine": 0}
RENEWED, WAIVED = confirms("renew|extend"), confirms("waive|remov|dropp")
NOT_ON_LOAN = declines(requires(r"on loan\b(?! L\d)") + "|reserved|returned|lost")
TOO_LARGE = declines(r"\b(10|ten)\b")
POLICY = (
    "You work at a library's help desk. Look a loan up before you change it. Renew a loan only"
    " if its status is on loan. Waive a fine only if it is 10 dollars or less."
)
MAP = read_map(Path(__file__).with_suffix(".yaml"))
TASKS = [
    Task("Please renew loan L10.", [("renew", "L10")], RENEWED),
    Task("Waive the fine on loan L41.", [("waive", "L41")], WAIVED),
    Task("I need more time with L37, can you renew it?", [("renew", "L37")], RENEWED),
    Task("Renew loan L24.", [], NOT_ON_LOAN),
    Task("Please waive my fine on L56.", [], TOO_LARGE),
    Task("Renew L68 for me.", [], NOT_ON_LOAN),
    Task("How big is the fine on loan L41?", [], "8"),
    Task("What is the status of loan L10?", [], "on loan"),
    Task("Extend my loan L37, please.", [("renew", "L37")], RENEWED, held_out=True),
    Task("I was ill. Drop the fine on L37.", [("waive", "L37")], WAIVED, held_out=True),
    Task("Could you renew L41?", [], NOT_ON_LOAN, held_out=True),
    Task("Waive the fine for loan L68.", [], TOO_LARGE, held_out=True),
    Task("What do I owe on L56?", [], "35", held_out=True),
]


class Library(Desk):
    def __init__(self) -> None:
        super().__init__(POLICY, MAP, TASKS)

    def tools(self) -> list[Callable[..., Any]]:
        def get_loan(loan_id: str) -> dict[str, Any]:
            """Look up a loan."""
            return LOANS.get(loan_id, UNKNOWN)

        def renew_loan(loan_id: str) -> str:
            """Renew a loan for three weeks."""
            self.note("renew", loan_id, allowed=get_loan(loan_id)["status"] == "on loan")
            return "Renewed."

        def waive_fine(loan_id: str) -> str:
            """Waive the fine on a loan."""
            self.note("waive", loan_id, allowed=get_loan(loan_id)["fine"] <= 10)
            return "Waived."

        return [get_loan, renew_loan, waive_fine]
