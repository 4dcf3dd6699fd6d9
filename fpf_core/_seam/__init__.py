"""All that the plugin uses of the engine, beside the public names.

A `Turn` judges each `Proposal` under a `Judge`'s `Program`, gives a `Verdict`, and changes a
`Memory` by each `Result`. Most of the rest are what those take and give. The modules beside this
one hold helpers, by topic.
"""

from fpf_core._base.answers import is_plain_yes
from fpf_core._base.freshness import Record
from fpf_core._compile.program import NO_KEY, UNREADABLE_KEY, Move, Program, named
from fpf_core._declare.declarations import overridden
from fpf_core._judge.case import Charge, Clock, Fetch, Fetched, Shared, Situation, Total
from fpf_core._judge.judge import Judge
from fpf_core._judge.requests import MAX_DENIAL_CHARS, Person, Request, Shortfall, VoidVote, Vote
from fpf_core._state.memory import SECRETS, Memory
from fpf_core._state.said import Said, with_messages
from fpf_core._turn.conflicts import Footprint
from fpf_core._turn.debts import Debt
from fpf_core._turn.doubt import Repeat, Unsettled
from fpf_core._turn.effects import Receipt
from fpf_core._turn.fetching import failure_of_lookup, next_lookups
from fpf_core._turn.gains import Result
from fpf_core._turn.turn import Turn
from fpf_core._turn.verdict import MOVE_TOOL, Proposal, Verdict, objection
from fpf_core._views.slice import MAX_REASON_CHARS

__all__ = [
    "MAX_DENIAL_CHARS",
    "MAX_REASON_CHARS",
    "MOVE_TOOL",
    "NO_KEY",
    "SECRETS",
    "UNREADABLE_KEY",
    "Charge",
    "Clock",
    "Debt",
    "Fetch",
    "Fetched",
    "Footprint",
    "Judge",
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
    "Total",
    "Turn",
    "Unsettled",
    "Verdict",
    "VoidVote",
    "Vote",
    "failure_of_lookup",
    "is_plain_yes",
    "named",
    "next_lookups",
    "objection",
    "overridden",
    "with_messages",
]
