"""All that the plugin uses of the engine, beside the public names: the judge and the turn.

The modules beside this one hold the rest, by topic.
"""

from types import SimpleNamespace
from typing import Any, cast

from fpf_core._base.answers import is_plain_yes
from fpf_core._base.freshness import CURRENT, FRESHNESS_NAMES, Lifetime, Record
from fpf_core._base.outcome import Blocker, OutcomeKind
from fpf_core._compile.program import (
    FROM_THE_HOST,
    NO_KEY,
    UNREADABLE_KEY,
    Check,
    Evidence,
    Move,
    Program,
    named,
)
from fpf_core._declare.declarations import overridden
from fpf_core._judge.case import Case, Charge, Clock, Fetch, Fetched, Shared, Situation, Total
from fpf_core._judge.judge import Judge, explanation_of
from fpf_core._judge.requests import (
    MAX_DENIAL_CHARS,
    Cause,
    Person,
    Quorum,
    Request,
    Shortfall,
    VoidVote,
    Vote,
    digest_of_args,
)
from fpf_core._state.memory import SECRETS, Memory
from fpf_core._state.said import Said, merged, with_messages
from fpf_core._turn.conflicts import Footprint
from fpf_core._turn.debts import Debt, open_debts
from fpf_core._turn.doubt import IN_DOUBT, Repeat, Unsettled
from fpf_core._turn.effects import Receipt, released, supply
from fpf_core._turn.fetching import failure_of_lookup, next_lookups
from fpf_core._turn.gains import Result
from fpf_core._turn.notes import Told
from fpf_core._turn.turn import Turn
from fpf_core._turn.verdict import MOVE_TOOL, Proposal, Verdict, objection
from fpf_core._views.slice import MAX_REASON_CHARS, slice_of, survey

footprint_of, receipt_of, why_not = Verdict.footprint, Verdict.receipt, Request.why_not
described, lapse_of = Quorum.described, Evidence.lapse_of
named_for_a_model = Evidence.named_for_a_model


def attributes_read(moves: Any) -> frozenset[str] | None:
    return Program.approver_attributes(cast(Any, SimpleNamespace(moves=dict(enumerate(moves)))))


def replan(rule: str, message: str) -> Blocker:
    return Blocker("call_plan", rule, OutcomeKind.REVISE_PLAN, message)


__all__ = [
    "CURRENT",
    "FRESHNESS_NAMES",
    "FROM_THE_HOST",
    "IN_DOUBT",
    "MAX_DENIAL_CHARS",
    "MAX_REASON_CHARS",
    "MOVE_TOOL",
    "NO_KEY",
    "SECRETS",
    "UNREADABLE_KEY",
    "Case",
    "Cause",
    "Charge",
    "Check",
    "Clock",
    "Debt",
    "Evidence",
    "Fetch",
    "Fetched",
    "Footprint",
    "Judge",
    "Lifetime",
    "Memory",
    "Move",
    "Person",
    "Program",
    "Proposal",
    "Receipt",
    "Record",
    "Repeat",
    "Request",
    "Result",
    "Said",
    "Shared",
    "Shortfall",
    "Situation",
    "Told",
    "Total",
    "Turn",
    "Unsettled",
    "Verdict",
    "VoidVote",
    "Vote",
    "attributes_read",
    "described",
    "digest_of_args",
    "explanation_of",
    "failure_of_lookup",
    "footprint_of",
    "is_plain_yes",
    "lapse_of",
    "merged",
    "named",
    "named_for_a_model",
    "next_lookups",
    "objection",
    "open_debts",
    "overridden",
    "receipt_of",
    "released",
    "replan",
    "slice_of",
    "supply",
    "survey",
    "why_not",
    "with_messages",
]
