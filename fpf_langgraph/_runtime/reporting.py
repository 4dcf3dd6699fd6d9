"""Tells the stream, the tracers and the host's callback about each decision."""

import inspect
import logging
from datetime import datetime
from typing import Any

from fpf_core import Outcome, OutcomeKind
from fpf_core._seam import Person, Request, Situation, slice_of
from fpf_core._seam.values import plain
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime import payloads
from fpf_langgraph._runtime.asking import Reply
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.decisions import (
    DECISION_FORMAT,
    Decision,
    Status,
    approver_of,
    held_evidence,
    votes_on,
)
from fpf_langgraph._runtime.facts import Facts, facts_of_the_call, facts_of_the_turn
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.spans import record_span
from fpf_langgraph._runtime.task import Task

logger = logging.getLogger("fpf_langgraph")


class Reporter:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._view: Any = {}
        self._facts: Facts | None = None

    def look(self, at: Situation) -> None:
        """Note what the calls are judged on, before their results change it."""
        self._step, self._actor = at.step, at.memory.actor
        if self._policy.on_decision:
            view = slice_of(self._policy.judge, at, None, None, False)
            self._view = {"slice": view, "evidence": at.displayed(held_evidence(at))}
            if not self._policy.enforcing:
                self._facts = facts_of_the_turn(at, self._policy.program)

    def about(self, task: Task, call: Call, record: CallRecord | None, status: Status) -> Decision:
        outcome = call.outcome if call.status and call.outcome else call.verdict.outcome()
        decision = self._decision(task, outcome, status, call.verdict.at.now)
        decision["call_id"] = call.id
        decision["tool"] = call.prepared.proposal.tool
        decision["args"] = _showable(call.prepared.shown)
        if call.is_lookup:
            decision["fetched"] = True
        if outcome.lookups:
            decision["lookups"] = [dict(lookup) for lookup in outcome.lookups]
        if self._facts:
            decision["facts"] = facts_of_the_call(
                self._facts, call.verdict.at, call.position, call.result
            )
        request = (record and record.request) or call.verdict.request
        _add_votes(decision, request)
        if record and (request or status == "asked"):
            decision["request_id"] = record.request_id
        grant = call.verdict.grant or (record and record.grant)
        if grant:
            decision["grant"] = grant
        if record and record.approver and not request and status in ("replayed", "unknown"):
            decision["approver"] = {"id": record.approver, "roles": []}
        return decision

    def about_void(self, task: Task, call: Call, reply: Reply, problem: str) -> Decision:
        """An answer that did not count."""
        decision = self.about(task, call, None, "void")
        decision["reason"], decision["request_id"] = problem, reply.request_id
        decision["approver"] = approver_of(reply.by if isinstance(reply.by, Person) else None)
        return decision

    def about_withdrawn(self, task: Task, record: CallRecord) -> Decision:
        """An earlier turn's request, of which only the record is left."""
        assert record.shown
        about = payloads.call_in(record.shown)
        kind = record.shown["fpf"]["kind"]
        outcome = Outcome(
            OutcomeKind.ESCALATE if kind == "authorize" else OutcomeKind(kind),
            "the conversation moved on before anyone answered",
            about["move"],
        )
        decision = self._decision(task, outcome, "withdrawn", self._policy.clock())
        decision["call_id"], decision["request_id"] = about["call_id"], record.request_id
        decision["tool"], decision["args"] = record.tool, record.args
        _add_votes(decision, record.request)
        return decision

    async def report(self, task: Task, decision: Decision) -> None:
        streamed = _without_facts(decision) if self._facts else decision
        task.emit(streamed)
        try:
            record_span(streamed)
            await task.trace(streamed)
        except Exception:
            logger.exception("A decision could not be traced")
        callback = self._policy.on_decision
        if callback is None:
            return
        try:
            done = await task.io.call(callback, decision | self._view)
            if inspect.isawaitable(done):
                await done
        except Exception:
            # A tool may have run already, and raising would lose its result.
            logger.exception("on_decision failed")

    def _decision(self, task: Task, outcome: Outcome, status: Status, time: datetime) -> Decision:
        return Decision(
            type="fpf.decision",
            format=DECISION_FORMAT,
            time=time.isoformat(),
            mode=self._policy.mode,
            map=self._policy.engine.map_sha256,
            thread_id=task.thread_id,
            agent=task.agent_name,
            step=self._step,
            call_id="",
            tool="",
            args=None,
            move=outcome.move,
            outcome=outcome.kind.value,
            legal=outcome.legal,
            reason=outcome.reason,
            blockers=outcome.to_dict()["blockers"] if outcome.blockers else [],
            warnings=outcome.warnings,
            alternatives=outcome.alternatives,
            status=status,
            actor=self._actor,
            approver=None,
            request_id=None,
        )


def _add_votes(decision: Decision, request: Request | None) -> None:
    if request and request.votes:
        decision["approver"] = approver_of(request.votes[-1].by)
        decision["votes"] = votes_on(request)


def _without_facts(decision: Decision) -> Decision:
    streamed = decision.copy()
    streamed.pop("facts", None)
    return streamed


def _showable(args: Any) -> Any:
    try:
        return plain(args)
    except ValueError:
        return None
