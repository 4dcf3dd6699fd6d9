"""A run with a decision on each call, whether it was replayed or read from an audit log."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import nsmallest
from operator import itemgetter
from typing import Any, Literal

from fpf_langgraph._replay.messages import Usage
from fpf_langgraph._runtime.decisions import Decision

MAX_RECORDS_KEPT = 40


@dataclass(slots=True)
class Judged:
    decision: Decision
    result: str | None = None
    records_left_out: int = 0

    @classmethod
    def of(cls, decision: Decision) -> "Judged":
        """Keeps only the newest evidence, or a long run's size would be its length squared."""
        if not (held := decision.get("evidence")):
            return cls(decision)
        decision["evidence"] = nsmallest(MAX_RECORDS_KEPT, held, key=itemgetter("age_steps"))
        return cls(decision, records_left_out=len(held) - len(decision["evidence"]))


@dataclass(slots=True)
class Turn:
    """One model call: what the user had just written, and what the model answered."""

    heard: str = ""
    said: str = ""
    slice: dict[str, Any] | None = None
    calls: list[Judged] = field(default_factory=list)
    usage: Usage | None = None


@dataclass(slots=True)
class Run:
    name: str
    turns: list[Turn] = field(default_factory=list)
    system_prompt: str = ""
    audited: bool = False
    stray_results: int = 0  # whose id is that of no unanswered call
    unread: tuple[str, ...] = ()

    def decisions(self) -> Iterator[Decision]:
        return (call.decision for turn in self.turns for call in turn.calls)


def standing_of(decision: Decision) -> Literal["allowed", "escalated", "refused"]:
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
    }


def broken_rules(decision: Decision) -> dict[str, str]:
    """The rules behind a refusal, each with its first message. A legal call breaks none."""
    if decision["legal"]:
        return {}
    rules: dict[str, str] = {}
    for blocker in decision["blockers"]:
        rules.setdefault(_rule_name(blocker), blocker["message"])
    return rules or {decision["outcome"]: decision["reason"]}


def _rule_name(blocker: dict[str, str]) -> str:
    """Evidence is named for what it holds, so its bare id would not read as a fault."""
    rule = blocker["rule"]
    lacking = blocker.get("kind") in ("collect_evidence", "ask", "await")
    is_check = blocker["message"].startswith(f"{rule}: ")
    return f"needs {rule}" if lacking and not is_check else rule
