"""Tells the stream and the host's callback about each decision."""

import inspect
from typing import Any

from fpf_core import Outcome
from fpf_core._base.json import plain
from fpf_core._views.slice import slice_of
from fpf_langgraph._runtime.decisions import DECISION_FORMAT, Decision, Status, held_evidence
from fpf_langgraph._turn.calls import Call
from fpf_langgraph._turn.claims import logger
from fpf_langgraph._turn.scene import Scene


class Reporter:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._guard = scene, scene.guard
        self._view: Any = {}

    def look(self) -> None:
        """Note what the calls were judged on, before their results change it."""
        if self._guard.on_decision:
            at = self._scene.at()
            view = slice_of(self._guard.judge, at, None, None, False)
            self._view = {"slice": view, "evidence": held_evidence(at)}

    async def report(
        self, call: Call, outcome: Outcome, status: Status, request_id: str | None = None
    ) -> None:
        decision = self._decision(call, outcome, status, request_id)
        self._scene.runtime.stream_writer(decision)
        if callback := self._guard.on_decision:
            try:
                done = await self._scene.io.call(callback, decision | self._view)
                if inspect.isawaitable(done):
                    await done
            except Exception:
                # A tool may have run already, and raising would lose its result.
                logger.exception("on_decision failed")

    def _decision(
        self, call: Call, outcome: Outcome, status: Status, request_id: str | None
    ) -> Decision:
        case, review = call.judged.case, call.review
        at, args = case.at, call.judged.arguments.received
        approver = review.approver if review else None
        if approver is None and call.entry and call.entry.approver:
            approver = {"id": call.entry.approver, "roles": []}
        return Decision(
            type="fpf.decision",
            format=DECISION_FORMAT,
            time=at.now.isoformat(),
            mode=self._guard.mode,
            map=self._guard.engine.map_sha256,
            thread_id=self._scene.thread_id,
            step=at.step,
            call_id=call.id,
            tool=call.judged.name,
            args=_showable(args),
            move=outcome.move,
            outcome=outcome.kind.value,
            legal=outcome.legal,
            reason=outcome.reason,
            blockers=outcome.to_dict()["blockers"] if outcome.blockers else [],
            warnings=outcome.warnings,
            alternatives=outcome.alternatives,
            status=status,
            actor=at.memory.actor,
            approver=approver,
            request_id=request_id or (review.request_id if review else None),
        )


def _showable(args: Any) -> Any:
    try:
        return plain(args)
    except ValueError:
        return None
