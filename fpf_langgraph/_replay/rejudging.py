"""Judges the calls of an audit log again, under a map that need not be the log's.

A decision made in shadow mode holds its `facts`, which are all that a replay needs. Any other holds
no result, so a call whose verdict may rest on one keeps the decision that was recorded.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from fpf_core._seam import Move, Result
from fpf_core._seam.values import compact
from fpf_langgraph._replay.judging import Replayer
from fpf_langgraph._replay.messages import Call, Message, Reply, Setting, Transcript
from fpf_langgraph._replay.runs import Judged, Lack, Run
from fpf_langgraph._runtime.decisions import Decision

_STARTED = ("ran", "replayed", "failed", "unknown")


def has_facts(run: Run) -> bool:
    return all("facts" in decision for decision in run.decisions())


def judged_again(recorded: Run, replayer: Replayer) -> Run:
    run = replayer.replay(Transcript(recorded.name, list(_messages(recorded))))
    run.audited = run.is_judged_again = True
    run.begins_late = recorded.turns[0].calls[0].decision["step"] > 0
    unknowns = _Unknowns(replayer)
    for before, turn in zip(recorded.turns, run.turns, strict=True):
        for call in before.calls:
            unknowns.add(call.decision)
        for at, (old, new) in enumerate(zip(before.calls, turn.calls, strict=True)):
            lack = unknowns.lack_for(old.decision, new.decision["move"])
            if lack:
                turn.calls[at] = replace(old, log_lacks=lack, left_open=new.left_open)
            elif _had_bad_arguments(old):  # the tool's schema said so, and no map can change that
                turn.calls[at] = old
            else:
                turn.calls[at] = replace(new, result=old.result)
        for call in before.calls:
            unknowns.add_failure(call.decision)
    return run


def as_recorded(recorded: Run, replayer: Replayer) -> Run:
    """Keep a log's decisions, and add what only judging them again can tell, such as debts."""
    again = judged_again(recorded, replayer)
    for turn, fresh in zip(recorded.turns, again.turns, strict=True):
        turn.calls = [
            replace(
                new, decision=old.decision, earlier=old.earlier, review=old.review, log_lacks=None
            )
            for old, new in zip(turn.calls, fresh.calls, strict=True)
        ]
    return recorded


def _had_bad_arguments(call: Judged) -> bool:
    blockers = call.decision["blockers"]
    return any((b.get("guard"), b["rule"]) == ("scope_check", "arguments") for b in blockers)


def _messages(run: Run) -> Iterator[Message]:
    for turn in run.turns:
        decisions = [call.decision for call in turn.calls]
        calls, replies = [], []
        for at, decision in enumerate(decisions):
            args, call_id = decision["args"], f"call {at}"
            args = args if isinstance(args, dict) else compact(args)
            calls.append(Call(call_id, decision["tool"], args))
            if decision["status"] in _STARTED:
                replies.append(_reply(call_id, decision))
        yield Message("assistant", "", tuple(calls), setting=_setting(decisions[0]))
        yield Message("tool", "", replies=tuple(replies))


def _reply(call_id: str, decision: Decision) -> Reply:
    logged = decision["facts"].get("result") if "facts" in decision else None
    if logged:
        result = Result(logged["value"], logged["artifact"], logged["failed"])
    elif decision["status"] in ("failed", "unknown"):
        result = Result(failed=True, in_doubt=decision["status"] == "unknown")
    else:
        return Reply(call_id, "", is_bare_success=True)
    return Reply(call_id, "", as_judged=result)


def _may_be_in_doubt(decision: Decision) -> bool:
    """Whether the log leaves open if a call had its effect.

    An unknown call may have been settled since. Older logs call any that raised `failed`.
    """
    if decision["status"] == "unknown":
        return True
    logged = decision["facts"].get("result") if "facts" in decision else None
    return decision["status"] == "failed" and (logged is None or logged["value"] is None)


def _setting(decision: Decision) -> Setting:
    setting = Setting(datetime.fromisoformat(decision["time"]), decision["step"], decision["actor"])
    if "facts" not in decision:
        return setting
    facts = decision["facts"]
    return setting._replace(
        roles=tuple(facts["roles"]),
        risk_level=facts["risk_level"],
        constants=facts["constants"],
        evidence=tuple((given["id"], given["key"], given["value"]) for given in facts["evidence"]),
    )


class _Unknowns:
    """What the log has left unsaid so far."""

    def __init__(self, replayer: Replayer) -> None:
        self._program, self._host = replayer.engine._program, replayer.host
        self._evidence: set[str] = set()
        self._position = False
        self._budgets: set[str] = set()  # which a failed move may or may not have given back
        self._doubted: set[str] = set()  # evidence that a move which raised may have given
        from_tools = self._program.evidence_from_tools()
        self._from_the_host = self._program.evidence.keys() - from_tools - set(self._host.evidence)

    def add_failure(self, decision: Decision) -> None:
        tool = decision["tool"]
        moves = self._program.moves_by_tool.get(tool, ())
        given = [source.evidence for source in self._program.sources_by_tool.get(tool, ())]
        if moves and _may_be_in_doubt(decision):
            self._doubted |= {evidence.id for evidence in given if evidence.may_forbid}
            is_unknown = decision["status"] == "unknown"
            budgets = [cap.budget for move in moves for cap in move.caps]
            self._budgets |= {each.budget_id for each in budgets if each.release_on or is_unknown}

    def add(self, decision: Decision) -> None:
        if "facts" in decision:
            return
        self._evidence |= self._from_the_host
        if decision["status"] in _STARTED:
            tool = decision["tool"]
            self._evidence |= {s.evidence.id for s in self._program.sources_by_tool.get(tool, ())}
            moves = self._program.moves_by_tool.get(tool, ())
            self._position |= any(when for move in moves for when, _ in move.branches)
            named = self._program.moves.get(decision["move"] or "")  # it may have no tool
            for move in moves or filter(None, [named]):
                if move.publication and _reads(move, self._evidence):
                    self._evidence.add(move.publication.publication_id)

    def lack_for(self, decision: Decision, move_id: str | None) -> Lack | None:
        """What the log would have to hold for this call to be judged again."""
        move = self._program.moves.get(move_id or "")
        if move is None:
            return None
        if any(origin.user_message for origin in move.origins):
            return Lack.WORDS
        sensitive = self._program.sensitive
        if sensitive and self._program.bearings.may_read(move.id, sensitive.name):
            return Lack.SECRETS
        lacks_roles = "facts" not in decision and not self._host.roles
        if self._position or _reads(move, self._evidence) or (lacks_roles and move.allowed_roles):
            return Lack.FACTS
        is_charged = any(cap.budget.budget_id in self._budgets for cap in move.caps)
        return Lack.EFFECT if is_charged or _reads(move, self._doubted) else None


def _reads(move: Move, evidence_ids: set[str]) -> bool:
    needs = {need.evidence.id for need in move.all_needs()}
    needs |= {evidence.id for origin in move.origins for evidence in origin.evidence}
    return bool(evidence_ids and (move.rules or evidence_ids & needs))
