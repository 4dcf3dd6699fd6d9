"""A call as it is put to the judge, and the judge's answer. Neither ever changes."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.freshness import Record
from fpf_core._base.json import compact, joined, parsed, plain
from fpf_core._base.outcome import FIRES, LEGAL, QUESTIONS, Blocker, Outcome, OutcomeKind, broken
from fpf_core._base.secret import Secret, with_leaves
from fpf_core._compile.expressions import OF_A_CALL
from fpf_core._compile.program import Evidence, Move
from fpf_core._judge.case import Case, Charge, Confirmation, Fetch, Shared, Situation, Total
from fpf_core._judge.discretion import Unfilterable, withheld_from, without
from fpf_core._judge.judge import cited, conclude, explanation_of, outcome_of
from fpf_core._judge.lookups import lacks_only_lookups
from fpf_core._judge.requests import Cause, Request, Shortfall
from fpf_core._judge.sentences import sentence_of
from fpf_core._turn.conflicts import Footprint
from fpf_core._turn.effects import has_failed, released, with_result
from fpf_core._turn.gains import Result
from fpf_core._turn.notes import Told, was_forewarned

MOVE_TOOL = "take_move"
IN_DOUBT = "in_doubt"  # the rule of a refusal on account of a move whose outcome is unknown

_WITHHELD = "The result is withheld from you."
_ERROR_WITHHELD = "The call failed, and its error is withheld from you."


def objection(rule: str, message: str, guard: str = "scope_check") -> Blocker:
    """A reason to refuse that the map does not know of, such as arguments that do not parse."""
    return Blocker(guard, rule, OutcomeKind.ABSTAIN, message)


@dataclass(frozen=True, slots=True)
class Proposal:
    """A call of `tool` or, with `move`, a move that is made by its name."""

    tool: str
    args: Any
    id: str = ""
    move: str | None = None
    request: Request | None = None  # what people have been asked about it
    objection: Blocker | None = None  # with one, the arguments are not looked at
    confirmed: str = ""  # the token of the confirmation that the user has said yes to

    @classmethod
    def of_move_tool(cls, args: Any, call_id: str = "") -> "Proposal":
        """A call of the generated tool, whose arguments name the move."""
        given = args if isinstance(args, Mapping) else {}
        move, own = given.get("move"), given.get("args") or {}
        if isinstance(own, str):
            with suppress(ValueError, RecursionError):
                own = {} if own == "null" else json.loads(own)
        if isinstance(move, str) and isinstance(own, Mapping):
            return cls(MOVE_TOOL, own, call_id, plain(move))
        advice = "the arguments are not valid: give `move` as a name, and `args` as an object"
        return cls(MOVE_TOOL, args, call_id, objection=objection("arguments", advice))


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the judge made of a proposal. `case` is the engine's own, and is read only."""

    proposal: Proposal
    case: Case

    @property
    def kind(self) -> OutcomeKind:
        return self.case.kind

    @property
    def fires(self) -> bool:
        return self.case.kind in FIRES

    @property
    def is_open(self) -> bool:
        """It runs now, or may once someone answers. So it keeps its place in the turn."""
        return self.case.kind in LEGAL or self.case.kind in QUESTIONS

    @property
    def move(self) -> Move | None:
        return self.case.move

    @property
    def at(self) -> Situation:
        return self.case.at

    @property
    def wants(self) -> tuple[Total | Shared, ...]:
        """What the caller must get from the ledger, and then ask again, before this counts."""
        return self.case.wants

    @property
    def fetches(self) -> tuple[Fetch, ...]:
        """Lookups to make, and then ask again. There are none for a call that is refused anyway."""
        return self.case.fetches if self.case.may_fetch else ()

    @property
    def lacks_only_lookups(self) -> bool:
        return lacks_only_lookups(self.case)

    @property
    def question(self) -> tuple[Evidence, str | None] | None:
        """The evidence and key that a person or an event must give, if that is all that lacks."""
        if self.kind not in QUESTIONS:
            return None
        return next(lack for lack in self.case.lacking if lack[0].when_lacking is self.kind)

    @property
    def reasons_to_ask(self) -> tuple[Blocker, ...]:
        return tuple(cited(self.case.reasons_to_ask, self.move))

    @property
    def citations(self) -> dict[str, list[str]]:
        """Under `cites`, any passages of the written policy that are why a person is asked."""
        passages = dict.fromkeys(each for reason in self.reasons_to_ask for each in reason.cites)
        return {"cites": list(passages)} if passages else {}

    @property
    def confirmation(self) -> Confirmation | None:
        """What the user must say yes to, before any reviewer is asked."""
        return self.case.confirmation

    @property
    def has_effect(self) -> bool:
        """Whether running it twice, or not knowing whether it ran, could matter."""
        if self.move:
            return not self.move.read_only
        return self.proposal.tool in self.at.program.moves_by_tool  # it matched no `when`

    @property
    def shortfall(self) -> Shortfall | None:
        """Why the proposal's request does not cover it."""
        return self.case.shortfall

    @property
    def is_refused_in_doubt(self) -> bool:
        return any(blocker.rule == IN_DOUBT for blocker in self.case.blockers)

    @property
    def has_expired(self) -> bool:
        """Whether it was not approved in time."""
        return self.shortfall is not None and self.shortfall.cause is Cause.EXPIRED

    @property
    def request(self) -> Request | None:
        """What people have said of it: in answer to a question, or beforehand."""
        return self.case.covered_by or self.proposal.request

    @property
    def grant(self) -> str | None:
        """The name of the remembered yes that covers it."""
        return self.case.grant

    @property
    def charges(self) -> tuple[Charge, ...]:
        return self.case.charges

    @property
    def relied_on(self) -> tuple[tuple[Evidence, str, Record], ...]:
        return tuple(self.case.relied_on)

    @property
    def warnings_for_a_model(self) -> list[str]:
        return [warning.told for warning in self.case.warnings]

    @property
    def explanation(self) -> str:
        """Why it is refused or waits, as a model may read it."""
        return explanation_of(self.case)

    def footprint(self) -> Footprint:
        return Footprint.of(self.proposal.tool, self.case)

    def was_forewarned(self, told: Told) -> bool:
        """Whether the model had been told that a record which this call reads rules it out."""
        return was_forewarned(self.case, self.proposal.tool, told)

    def outcome(self) -> Outcome:
        """Its `blockers` are only those that the model is to answer for; `reason` has them all."""
        outcome = outcome_of(self.case)
        outcome.blockers = [*broken(outcome.blockers)]
        return outcome

    def refused(self, blocker: Blocker) -> "Verdict":
        """This verdict with one more reason against it. Advice to replan outranks the others."""
        case = copy(self.case)
        case.block(blocker.guard, blocker.rule, blocker.kind, blocker.message)
        conclude(case)
        if blocker.kind is OutcomeKind.REVISE_PLAN:
            case.kind = blocker.kind
        return Verdict(self.proposal, case)

    def replanned(self, rule: str, message: str) -> "Verdict":
        """Refused as REVISE_PLAN: the call may be right, but not now."""
        return self.refused(Blocker("call_plan", rule, OutcomeKind.REVISE_PLAN, message))

    def beside(self, others: Sequence[Footprint]) -> "Verdict":
        """Refused if it cannot be in one turn with these calls."""
        return self.in_conflict(self.footprint().clash(others) if others and self.is_open else None)

    def in_conflict(self, why: str | None) -> "Verdict":
        return self.replanned("same_turn", f"{why}. Call it in a turn of its own") if why else self

    # Once it has run.

    def released(self, result: Result) -> list[Charge]:
        """The charges that it gives back."""
        return released(self.case, self.proposal.tool, result)

    def receipt(self, result: Result | None) -> str | None:
        """The move's `tell_user`, if it has succeeded and the sentence can be made."""
        case, move, tool = self.case, self.move, self.proposal.tool
        if move is None or move.tell_user is None:
            return None
        lookup = with_result(case, result or Result())
        if result is not None and has_failed(case, tool, result, lookup):
            return None
        try:
            return sentence_of(case, move.tell_user, lookup, tool)[1]
        except (Undecided, Unevaluable):
            return None

    def redacted(self, result: Result, now: Situation) -> str | None:
        """The result as JSON without its withheld fields. An error, or text, is withheld whole."""
        tool, case = self.proposal.tool, self.case
        if tool not in now.program.withholding:
            return None
        lookup = with_result(case, result)
        entries = withheld_from(Case(now, None, case.args), tool, {n: lookup(n) for n in OF_A_CALL})
        if not entries:
            return None
        if has_failed(case, tool, result, lookup):
            return _ERROR_WITHHELD
        text = joined(result.value)
        value = parsed(text) if isinstance(text, str) else text
        try:
            kept = _WITHHELD if value is None else without(value, entries)
        except (Unfilterable, RecursionError):
            return _WITHHELD
        shown = with_leaves(kept, lambda leaf: leaf.shown if isinstance(leaf, Secret) else leaf)
        return shown if isinstance(shown, str) else compact(shown)
