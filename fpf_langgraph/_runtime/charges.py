"""What a call takes from the ledger's accounts, and what it gives back."""

from collections.abc import Iterable

from fpf_core import Budget
from fpf_core._seam import Charge, Result, released
from fpf_langgraph._ledger.base import Reservation
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.draft import Draft


def account_of(budget: Budget) -> str:
    return budget.account or budget.budget_id


def reserve(draft: Draft, call: Call) -> None:
    """The commit fails unless each charge fits, or a person has agreed that it need not."""
    reasons = call.verdict.reasons_to_ask
    waived = {reason.rule for reason in reasons if reason.guard == "autonomy_budget"}
    for charge in _shared(call.verdict.charges):
        is_waived = charge.cap.budget.budget_id in waived
        draft.reservations.append(_reservation(call, charge, must_fit=not is_waived))


def release(draft: Draft, call: Call, result: Result | None) -> list[Charge]:
    """Give back what `release_on` says. The ledger refunds a call whole, so take the rest again."""
    verdict = call.verdict
    given_back = released(verdict.case, verdict.proposal.tool, result) if result else []
    if _shared(given_back):
        draft.refunds.append(call.key)
        kept = [charge for charge in _shared(verdict.charges) if charge not in given_back]
        draft.reservations += [_reservation(call, charge, must_fit=False) for charge in kept]
    return given_back


def _shared(charges: Iterable[Charge]) -> list[Charge]:
    return [charge for charge in charges if charge.cap.budget.scope == "shared"]


def _reservation(call: Call, charge: Charge, *, must_fit: bool) -> Reservation:
    return Reservation(
        call=call.key,
        budget_id=account_of(charge.cap.budget),
        key=charge.key,
        amount=charge.amount,
        at=call.verdict.at.now,
        window=charge.cap.budget.window,
        limit=charge.limit if must_fit else None,
    )
