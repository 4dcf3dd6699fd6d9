"""What a move would spend, and what is left to spend."""

from decimal import Decimal

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.fields import TURN
from fpf_core._base.json import cut, plain, quoted
from fpf_core._base.outcome import OutcomeKind
from fpf_core._base.secret import STARS, Secret, real
from fpf_core._compile.program import NO_KEY, Cap, named
from fpf_core._declare.primitives import Budget
from fpf_core._judge.case import Case, Charge, Situation, Total
from fpf_core._judge.keys import Unusable, key_text
from fpf_core._judge.readings import cause_for_a_model
from fpf_core._state.memory import Memory

GUARD = "autonomy_budget"

_ZERO, _ONE = Decimal(0), Decimal(1)


def weigh(case: Case, cap: Cap) -> None:
    budget = cap.budget
    try:
        amount = _number(case, cap.amount, "amount") if cap.amount else _ONE
        limit = cap.limit if isinstance(cap.limit, Decimal) else _number(case, cap.limit, "limit")
        key, clear = _keys(case, cap.key) if cap.key else (NO_KEY, NO_KEY)
        own_limit = limit if clear == key else limit - _spent(case, budget, clear)
        room = own_limit - _spent(case, budget, key)
    except Undecided:
        case.wait(GUARD, budget.budget_id)
        return
    except Unevaluable as error:
        problem = f"budget {budget.budget_id} cannot be charged"
        told = f"{problem}: {cause_for_a_model(case, error)}"
        told = problem if cap.hides_figures else told
        case.block(GUARD, budget.budget_id, OutcomeKind.ABSTAIN, f"{problem}: {error}", told)
        return
    case.charges += (Charge(cap, key, amount, room, own_limit),)
    if amount > room:
        left = f"{_figure(max(room, _ZERO))} of {_figure(limit)} left"
        message = (
            f"budget {named(budget.budget_id, key)} has {left}, and this takes {_figure(amount)}"
        )
        told = f"budget {budget.budget_id} has too little left" if cap.hides_figures else message
        message, told = (_in_its_own_words(budget, text) for text in (message, told))
        if budget.over == "deny":
            case.block(GUARD, budget.budget_id, OutcomeKind.ABSTAIN, message, told)
        else:
            case.escalate(GUARD, budget.budget_id, message, told)


def _in_its_own_words(budget: Budget, figures: str) -> str:
    figures += " in this turn" * (budget.window == TURN)
    words = " ".join((budget.description or budget.label).split())
    return f"{words} ({figures})" if words else figures


def _keys(case: Case, expression: Condition) -> tuple[str, str]:
    """The key to charge, and the one that was charged before any secret in it was hidden."""
    value = expression.evaluate(case.lookup)
    key = key_text(value)
    return key, key_text(real(plain(value))) if STARS in key else key


def _number(case: Case, expression: Condition, noun: str) -> Decimal:
    number = plain(expression.evaluate(case.lookup))
    if type(number) is Secret and type(number.value) in (int, float):  # masks cannot be added up
        number = number.value
    if type(number) not in (int, float):
        raise Unusable(f"the {noun} {quoted(number)} is not a number")
    if number < 0:
        raise Unusable(f"the {noun} {number} is negative")
    return Decimal(str(number))


def _figure(amount: Decimal) -> str:
    return cut(f"{amount.normalize():f}")


def _window_start(at: Situation, budget: Budget) -> float | None:
    span = budget.span
    return at.time - span.total_seconds() if span else None


def time_of(charge: Charge, case: Case, now: Situation) -> float:
    """When a charge is made. For a budget that counts by the turn, that is the turn's number."""
    return float(case.at.step) if charge.cap.budget.window == TURN else now.time


def _spent(case: Case, budget: Budget, key: str) -> Decimal:
    at = case.at
    if budget.scope == "shared" and at.totals is not None:
        wanted = Total(budget.budget_id, key)
        if wanted not in at.totals:
            case.wants += (wanted,)
            raise Undecided(budget.budget_id)
        total = at.totals[wanted]
        if total is None:
            raise Unusable("the ledger cannot be reached")
        return total
    since, spent = _window_start(at, budget), _ZERO
    for time, amount in at.memory.spent.get(budget.budget_id, {}).get(key, ()):
        if time == at.step if budget.window == TURN else since is None or time > since:
            spent += Decimal(amount)
    return spent


def spend(memory: Memory, budget_id: str, key: str, time: float, amount: str) -> None:
    by_key = memory.spent.setdefault(budget_id, {})
    by_key[key] = [*by_key.get(key, ()), (time, amount)]  # a new list: copies share the old one


def give_back(memory: Memory, charge: Charge) -> None:
    """Cancel a charge as of its own time, so that the two leave a window together."""
    budget_id, amount = charge.cap.budget.budget_id, str(charge.amount)
    charges = memory.spent.get(budget_id, {}).get(charge.key, [])
    times = [time for time, spent in charges if spent == amount or not charge.cap.budget.window]
    if times:
        spend(memory, budget_id, charge.key, times[-1], str(-charge.amount))


def compact_charges(at: Situation) -> None:
    """Keep the state from growing: forget what has left its window, and total the rest."""
    for budget_id, by_key in at.memory.spent.items():
        budget = at.program.budgets.get(budget_id)
        if budget is None:
            continue
        since = _window_start(at, budget)
        for key, charges in list(by_key.items()):
            if budget.window == TURN:  # the turn before may still have a call that waits
                by_key[key] = [c for c in charges if at.step - 1 <= c[0] <= at.step]
            elif since is not None:
                by_key[key] = [charge for charge in charges if charge[0] > since]
            elif len(charges) > 1:
                by_key[key] = [(charges[-1][0], str(sum(Decimal(n) for _, n in charges)))]
            if not by_key[key]:
                del by_key[key]
