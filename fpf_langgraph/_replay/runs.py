"""A run with a decision on each call, whether it was replayed or read from an audit log."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from heapq import nsmallest
from operator import itemgetter
from typing import Any, Literal

from fpf_core._seam.sensitive import Vault
from fpf_langgraph._replay.messages import Usage
from fpf_langgraph._replay.reviews import Review
from fpf_langgraph._runtime.decisions import Decision

MAX_RECORDS_KEPT = 40

Standing = Literal["allowed", "escalated", "refused"]


class Lack(Enum):
    """What a verdict can rest on, and an audit log not hold."""

    WORDS = "`origins` that accept what the user wrote, which no log holds"
    SECRETS = "a `sensitive` field, which a log holds only masked"
    FACTS = "results, roles or evidence, which only a log from shadow mode holds"
    EFFECT = "an earlier call that failed, where the log does not say if it may have had its effect"


@dataclass(slots=True)
class Said:
    """What the guard would have said about one call. Each is empty if it would not have."""

    confirmation: str = ""  # to the user, before the call
    receipt: str = ""  # to the user, after it
    advice: str = ""  # to the model, in place of a refusal
    redacted: str = ""  # to the model, in place of the result
    notes: str = ""  # to the model, with the result: forewarnings, hints and what is now owed


@dataclass(slots=True)
class Judged:
    """One call. An audit log may hold `earlier` decisions on it, from while it was paused."""

    decision: Decision
    result: str | None = None
    records_left_out: int = 0
    said: Said = field(default_factory=Said)
    is_forewarned: bool = False  # an earlier result's notes had ruled it out
    is_background: bool = False  # the conversation would go on while it is reviewed
    left_open: dict[str, str] = field(default_factory=dict)  # by commitment, what it left owed
    earlier: tuple[Decision, ...] = ()
    review: Review | None = None
    log_lacks: Lack | None = None  # why it could not be judged again
    lacks_only_lookups: bool = False
    is_fetched_for: bool = False  # and the map has the guard make them, which no replay can
    is_unfetched: bool = False  # any other verdict that the guard would first have fetched for

    @classmethod
    def of(cls, decision: Decision) -> "Judged":
        """Keeps only the newest evidence, or a long run's size would be its length squared."""
        held = decision.get("evidence")
        if not held:
            return cls(decision)
        decision["evidence"] = nsmallest(MAX_RECORDS_KEPT, held, key=itemgetter("age_steps"))
        return cls(decision, records_left_out=len(held) - len(decision["evidence"]))

    @property
    def standing(self) -> Standing:
        """A call that ran on a person's yes is logged as `continue`, and yet it needed that yes."""
        had_a_yes = self.review is not None and self.review.ending in ("approved", "edited")
        had_a_yes = had_a_yes or "grant" in self.decision
        return "escalated" if had_a_yes and self.decision["legal"] else standing_of(self.decision)


@dataclass(slots=True)
class Turn:
    """One model call: what the user had just written, and what the model answered."""

    heard: str = ""
    said: str = ""
    slice: dict[str, Any] | None = None
    calls: list[Judged] = field(default_factory=list)
    usage: Usage | None = None
    news: str = ""  # what would follow the results of the turn before
    ends_owing: bool = False  # it is a final reply, which the guard would have sent back


@dataclass(slots=True)
class Run:
    name: str
    turns: list[Turn] = field(default_factory=list)
    system_prompt: str = ""
    last_heard: str = ""  # what the user wrote after the last turn
    audited: bool = False
    is_judged_again: bool = False
    begins_late: bool = False  # the log lacks its thread's first turns
    stray_results: int = 0  # whose id is that of no unanswered call
    printed_results: int = 0  # that were Python literals, and were read as data
    unread: tuple[str, ...] = ()
    vault: Vault = field(default_factory=Vault, compare=False)  # the secrets that judging it met

    def calls(self) -> Iterator[Judged]:
        return (call for turn in self.turns for call in turn.calls)

    def decisions(self) -> Iterator[Decision]:
        return (call.decision for call in self.calls())


def standing_of(decision: Decision) -> Standing:
    """Whether the call may run at once, after a person's yes, or not at all."""
    if not decision["legal"]:
        return "refused"
    return "escalated" if decision["outcome"] == "escalate" else "allowed"


def verdict_of(decision: Decision) -> dict[str, Any]:
    """The verdict, as `--json` prints it."""
    return {
        "outcome": decision["outcome"],
        "legal": decision["legal"],
        "reason": decision["reason"],
        "move": decision["move"],
        "rules": list(broken_rules(decision)),
        **({"lookups": decision["lookups"]} if "lookups" in decision else {}),
    }


def broken_rules(decision: Decision) -> dict[str, str]:
    """The rules behind a refusal, each with its first message. A legal call breaks none."""
    if decision["legal"]:
        return {}
    rules: dict[str, str] = {}
    for blocker in decision["blockers"]:
        rules.setdefault(_rule_name(blocker), blocker["message"])
    return rules or {decision["outcome"]: decision["reason"]}


def _rule_name(blocker: dict[str, Any]) -> str:
    """Evidence is named for what it holds, so its bare id would not read as a fault."""
    rule: str = blocker["rule"]
    lacking = blocker.get("kind") in ("collect_evidence", "ask", "await")
    is_check = blocker["message"].startswith(f"{rule}: ")
    return f"needs {rule}" if lacking and not is_check else rule
