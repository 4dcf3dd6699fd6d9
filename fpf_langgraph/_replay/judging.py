"""Puts a transcript before the judge, with the timing that a guarded graph has.

All calls of a turn are judged against the state at its start. Then the step ticks, and the state
follows what really ran, refused or not: a replay cannot know what the model would have done next.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from fpf_core import ActiveState, OutcomeKind, RuntimeBinding, SemanticMap, ThinkingMapTraversal
from fpf_core._base.outcome import LEGAL
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.judge import conclude, outcome_of
from fpf_core._turn import effects
from fpf_core._turn.conflicts import Proposal, refuse_conflict, revise
from fpf_core._views.slice import slice_of
from fpf_langgraph._replay.echoes import as_edited, status_told
from fpf_langgraph._replay.messages import Call, Message, Reply
from fpf_langgraph._replay.runs import Judged, Run, Turn
from fpf_langgraph._replay.transcripts import Transcript
from fpf_langgraph._runtime.decisions import DECISION_FORMAT, Decision, Status, held_evidence
from fpf_langgraph._runtime.wording import MOVE_TOOL, move_tool_spec

# A call that waits for an answer keeps its place in the turn, as it does in a graph.
_LIVE = LEGAL | {OutcomeKind.ASK, OutcomeKind.AWAIT}


@dataclass(frozen=True, slots=True)
class Host:
    """What the application would have told the guard, which no transcript holds."""

    now: datetime
    actor: str | None = None
    roles: tuple[str, ...] = ()
    evidence: Mapping[str, Any] = field(default_factory=dict)


class Replayer:
    """With `detailed`, each turn also gets its slice and each decision the evidence held."""

    def __init__(self, semantic_map: SemanticMap, host: Host, *, detailed: bool = False) -> None:
        self.engine = ThinkingMapTraversal(semantic_map, lambda: host.now)
        self.move_tool = move_tool_spec(self.engine._program)
        self.host, self.detailed = host, detailed
        self.begin()  # so that evidence which cannot be held is refused before any run is read

    def begin(self) -> ActiveState:
        host = self.host
        return self.engine.build_active_state(
            RuntimeBinding(
                actor=host.actor, actor_role_ids=host.roles, current_evidence=host.evidence
            )
        )

    def replay(self, transcript: Transcript) -> Run:
        run = Run(transcript.name)
        heard: list[str] = []
        conversation = _Conversation(self)
        for message in transcript.messages:
            for reply in message.replies:
                run.stray_results += not conversation.answer(reply)
            if message.role == "assistant":
                run.turns.append(conversation.turn(message, "\n\n".join(heard)))
                heard = []
            elif message.role == "system" and not run.turns:
                run.system_prompt += message.text
            elif message.role == "user" and message.text:
                heard.append(message.text)
        conversation.settle()
        return run


class _Open(NamedTuple):
    """A call that has been judged and whose result is not yet recorded."""

    position: int
    call: Call
    if_run: Case
    judged: Judged


class _Conversation:
    def __init__(self, replayer: Replayer) -> None:
        self._replayer, self._judge = replayer, replayer.engine._judge
        self._state = replayer.begin()
        self._calls = 0
        self._unanswered: dict[str, list[_Open]] = {}
        self._answered: list[tuple[_Open, Reply]] = []

    def turn(self, message: Message, heard: str) -> Turn:
        self.settle()
        for evidence_id, value in self._replayer.host.evidence.items():
            self._state.add_evidence(evidence_id, value)
        at = self._state._at()
        turn = Turn(heard, message.text, usage=message.usage)
        if self._replayer.detailed:
            turn.slice = slice_of(self._judge, at, None, None, full=False)
        running: list[Proposal] = []
        by_id: dict[str, list[_Open]] = {}
        for call in message.calls:
            case = self._case(at, call)
            if case.kind in _LIVE:
                if call.id and call.id in by_id:
                    revise(case, "same_turn", "an earlier call of this turn has the same id")
                else:
                    refuse_conflict(Proposal(call.tool, case), running)
            if case.kind in _LIVE:
                running.append(Proposal(call.tool, case))
            turn.calls.append(judged := Judged.of(self._decision(call, case, turn)))
            if_run = self._as_run(at, call) if case.blockers else case
            by_id.setdefault(call.id, []).append(_Open(self._calls, call, if_run, judged))
            self._calls += 1
        self._unanswered |= by_id  # a reused id now means the new call
        at.memory.step += bool(message.calls)
        return turn

    def answer(self, reply: Reply) -> bool:
        """False if no call was waiting for this reply."""
        if not (waiting := self._unanswered.get(reply.call_id)):
            return False
        self._answered.append((waiting.pop(0), reply))
        return True

    def settle(self) -> None:
        """Record the results that have come in, in the order of their calls."""
        at = self._state._at()
        for opened, reply in sorted(self._answered, key=lambda pair: pair[0].position):
            opened.judged.result = reply.text
            opened.judged.decision["status"] = self._record(at, opened, reply)
        self._answered.clear()
        effects.drop_expired(at)

    def _is_move(self, call: Call) -> bool:
        return call.tool == MOVE_TOOL and self._replayer.move_tool is not None

    def _case(self, at: Situation, call: Call) -> Case:
        if not self._is_move(call):
            return self._judge.call(at, call.tool, call.args)
        choice = call.args if isinstance(call.args, dict) else {}
        case = self._judge.named(at, str(choice.get("move", "")), choice.get("args") or {})
        if case.move and case.move.tools:
            move, case = case.move, Case(at, None, None)
            message = f"make this move by calling {' or '.join(move.tools)}"
            case.block("scope_check", move.id, OutcomeKind.ABSTAIN, message)
            return conclude(case)
        return case

    def _as_run(self, at: Situation, call: Call) -> Case:
        if self._is_move(call):
            return self._case(at, call)
        return self._judge.as_run(at, call.tool, call.args)

    def _record(self, at: Situation, opened: _Open, reply: Reply) -> Status:
        call, reply = as_edited(opened.call, reply)
        case = opened.if_run if call is opened.call else self._as_run(opened.if_run.at, call)
        if told := status_told(reply):
            if told == "unknown":  # it started, so its costs are owed
                effects.record(at, case, call.tool, effects.Result(failed=True))
            return told
        result = None if self._is_move(call) and not reply.failed else _result(reply)
        return "ran" if effects.record(at, case, call.tool, result) else "failed"

    def _decision(self, call: Call, case: Case, turn: Turn) -> Decision:
        outcome, at = outcome_of(case), case.at
        decision = Decision(
            type="fpf.decision",
            format=DECISION_FORMAT,
            time=at.now.isoformat(),
            mode="replay",
            map=self._replayer.engine.map_sha256,
            thread_id=None,
            step=at.step,
            call_id=call.id,
            tool=call.tool,
            args=call.args,
            move=outcome.move,
            outcome=outcome.kind.value,
            legal=outcome.legal,
            reason=outcome.reason,
            blockers=outcome.to_dict()["blockers"],
            warnings=outcome.warnings,
            alternatives=outcome.alternatives,
            status="unknown",  # until a result turns up
            actor=at.memory.actor,
            approver=None,
            request_id=None,
        )
        if turn.slice is not None:
            decision["slice"], decision["evidence"] = turn.slice, held_evidence(at)
        return decision


def _result(reply: Reply) -> effects.Result:
    artifact = reply.artifact if isinstance(reply.artifact, dict) else {}
    structured = artifact.get("structured_content")  # where LangChain keeps an MCP tool's
    value = reply.text if structured is None else structured
    return effects.Result.of(value, reply.artifact, reply.failed)
