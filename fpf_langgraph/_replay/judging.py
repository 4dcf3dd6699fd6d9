"""Plays a transcript through the one turn.

The state follows what really ran, refused or not: a replay cannot know what the model would have
done next.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from fpf_core import ActiveState, OutcomeKind, RuntimeBinding, SemanticMap, ThinkingMapTraversal
from fpf_core import _seam as core
from fpf_core._seam.values import structured_in, unknown, value_of
from fpf_langgraph._replay.authorship import (
    Authorship,
    as_edited,
    got_no_answer,
    status_told,
    without_news,
)
from fpf_langgraph._replay.formats.values import data_in, is_a_printed_value, object_in
from fpf_langgraph._replay.messages import Call, Message, Reply, Setting, Transcript
from fpf_langgraph._replay.runs import Judged, Run, Turn
from fpf_langgraph._runtime.decisions import DECISION_FORMAT, Decision, Status, held_evidence
from fpf_langgraph._runtime.guidance import ChangeNotifier, advice_on
from fpf_langgraph._runtime.repeats import MAY_HAVE_RUN
from fpf_langgraph._runtime.wording import MOVE_TOOL, move_tool_spec, news_text, refusal_text


@dataclass(frozen=True, slots=True)
class Host:
    """What the application would have told the guard, which no transcript holds."""

    now: datetime
    actor: str | None = None
    roles: tuple[str, ...] = ()
    evidence: Mapping[str, Any] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)

    @property
    def says_anything(self) -> bool:
        return bool(self.actor or self.roles or self.evidence or self.constants)

    def faults(self, *maps: SemanticMap) -> Iterator[tuple[str, str]]:
        """Each role or evidence that none of the maps has: its kind, and what to tell the user."""
        for kind, names, valid in (
            ("role", self.roles, [name for rules in maps for name in rules.roles]),
            ("evidence", self.evidence, [name for rules in maps for name in rules.evidence]),
        ):
            known = dict.fromkeys(valid)
            yield from ((kind, unknown(kind, name, known)) for name in names if name not in known)


class Replayer:
    """With `detailed`, each turn also gets its slice and each decision the evidence held."""

    def __init__(self, semantic_map: SemanticMap, host: Host, *, detailed: bool = False) -> None:
        self.now = host.now  # which only an audit log moves
        declared = semantic_map._settings.constants or {}
        constants = {name: value for name, value in host.constants.items() if name in declared}
        self.engine = ThinkingMapTraversal(semantic_map, lambda: self.now, constants=constants)
        self.move_tool = move_tool_spec(self.engine._program)
        self.newsdesk = ChangeNotifier(self.engine)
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
        hears_the_user = self.engine._program.hears_the_user
        authorship = Authorship()
        for message in transcript.messages:
            for reply in message.replies:
                run.stray_results += not conversation.answer(reply)
            if message.role == "assistant":
                run.turns.append(conversation.turn(message, "\n\n".join(heard)))
                heard = []
                if hears_the_user:
                    authorship.note_calls(message)
            elif message.role == "system" and not run.turns:
                run.system_prompt += message.text
            elif message.role == "user" and message.text:
                heard.append(message.text)
                if hears_the_user and authorship.is_the_users(message):
                    conversation.hear(message.text)
        conversation.end()
        run.vault, run.printed_results = conversation.vault, conversation.printed_results
        return run


class _Open(NamedTuple):
    """A call that has been judged and whose result is not yet recorded."""

    position: int
    call: Call
    if_run: core.Verdict
    judged: Judged


def _is_same(one: core.Proposal, other: core.Proposal) -> bool:
    return (one.tool, one.args) == (other.tool, other.args)


class _Conversation:
    def __init__(self, replayer: Replayer) -> None:
        self._replayer, self._judge = replayer, replayer.engine._judge
        self._state = replayer.begin()
        self.vault = self._state._memory.vault
        self._calls = self.printed_results = 0
        self._told: dict[str, str | None] = {}
        self._noted: dict[str, list[str]] = {}
        # By commitment and key, each open debt with the call that opened it.
        self._debts: dict[tuple[str, str], tuple[core.Debt, Judged]] = {}
        self._models_debts: set[tuple[str, str]] = set()  # the guard makes an owed `call` itself
        self._in_doubt: list[tuple[core.Verdict, core.Unsettled]] = []
        self._question = ""  # the latest that the guard would have put to the user
        self._follows_results, self._last_reply = False, ""
        self._unanswered: dict[str, list[_Open]] = {}
        self._answered: list[tuple[_Open, Reply]] = []
        self._turn = self._next_turn()

    def turn(self, message: Message, heard: str) -> Turn:
        self.settle()
        if message.setting:
            self._take_up(message.setting)
        for evidence_id, value in self._replayer.host.evidence.items():
            self._state.add_evidence(evidence_id, value)
        proposals = [self._proposal(call) for call in message.calls]
        if proposals:
            self._turn = self._turn_for(proposals)
        turn = Turn(heard, message.text, usage=message.usage)
        # To wait for the user's yes is not to finish.
        is_asking = self._question and self._question in message.text
        turn.ends_owing = bool(self._models_debts) and not (message.calls or is_asking)
        if self._replayer.detailed:
            turn.slice = self._next_turn().slice()
            turn.news = self._news()
        by_id: dict[str, list[_Open]] = {}
        verdicts = self._turn.admit(proposals)
        for call, verdict in zip(message.calls, verdicts, strict=True):
            judged = self._judged(call, verdict, turn)
            turn.calls.append(judged)
            if_run = verdict if verdict.fires else self._turn.as_run(verdict.proposal)
            by_id.setdefault(call.id, []).append(_Open(self._calls, call, if_run, judged))
            self._calls += 1
        self._follows_results, self._last_reply = bool(message.calls), message.text
        self._unanswered |= by_id  # a reused id now means the new call
        if message.calls:
            self._turn.begin()
        return turn

    def hear(self, text: str) -> None:
        self._state.add_user_message(text)

    def answer(self, reply: Reply) -> bool:
        """False if no call was waiting for this reply."""
        waiting = self._unanswered.get(reply.call_id)
        if not waiting:
            return False
        self._answered.append((waiting.pop(0), reply))
        return True

    def settle(self) -> None:
        """Record the results that have come in, in the order of their calls."""
        for opened, reply in sorted(self._answered, key=lambda pair: pair[0].position):
            opened.judged.result = reply.text
            status = opened.judged.decision["status"] = self._record(opened, reply)
            if status == "ran":
                self._end_doubt(opened.if_run.proposal)
            notes = [self._turn.notes(self._noted), *self._new_debts(opened.judged)]
            opened.judged.said.notes = "\n".join(filter(None, notes))
        self._answered.clear()
        self._state.drop_expired()

    def end(self) -> None:
        self.settle()
        for debt, opener in self._debts.values():
            earlier = opener.left_open.get(debt.commitment)
            opener.left_open[debt.commitment] = f"{earlier}\n{debt.text}" if earlier else debt.text

    def _judged(self, call: Call, verdict: core.Verdict, turn: Turn) -> Judged:
        judged = Judged.of(self._decision(call, verdict, turn))
        judged.is_forewarned = verdict.was_forewarned(self._noted)
        if self._replayer.detailed and not verdict.outcome().legal:
            judged.said.advice = advice_on(verdict, refusal_text(verdict.outcome()))
        if verdict.confirmation:
            self._question = verdict.confirmation.sentence
            was_put = self._question in self._last_reply  # by a guard, so this is the same call
            judged.said.confirmation = "" if was_put else self._question
        if verdict.kind is OutcomeKind.ESCALATE and verdict.case.tiers:
            judged.is_background = self._turn.ask(verdict).background
        if verdict.lacks_only_lookups:
            judged.lacks_only_lookups = True
            judged.is_fetched_for = all(lack.fetched for lack, _ in verdict.case.lacking)
        if self._judge.program.fetched_tools and not judged.is_fetched_for:
            fetching = self._next_turn(core.Fetched())
            judged.is_unfetched = bool(fetching.judge(verdict.proposal).fetches)
        return judged

    def _new_debts(self, judged: Judged) -> list[str]:
        """Follow what is owed once a call has finished, and return what the model is told."""
        told = []
        for subject, debt in sorted(self._turn.changed_debts().items()):
            earlier = self._debts.get(subject)
            if debt and earlier and earlier[0].id == debt.id:
                continue
            self._debts.pop(subject, None)
            self._models_debts.discard(subject)
            if debt:
                self._debts[subject] = debt, judged
            if debt and debt.call is None:
                self._models_debts.add(subject)
                told.append(debt.text)
        return told

    def _news(self) -> str:
        if not self._follows_results:
            return ""
        news = self._replayer.newsdesk.news(self._state._memory, self._told)
        self._told |= news.changes
        return news_text(news.sentences)

    def _take_up(self, setting: Setting) -> None:
        """What the command's own options say of the host is added to what the log says."""
        replayer, memory = self._replayer, self._state._memory
        host, judge = replayer.host, replayer.engine._judge
        replayer.now, memory.step = setting.time, max(memory.step, setting.step)
        if not self._calls:
            memory.began = setting.time.timestamp()
        memory.actor, memory.roles = host.actor or setting.actor, setting.roles + host.roles
        memory.risk_level = setting.risk_level
        constants = {**(setting.constants or {}), **host.constants}.items()
        self._judge = judge.with_constants(
            {name: value for name, value in constants if name in judge.program.constants}
        )
        for evidence_id, key, value in setting.evidence:
            with suppress(ValueError):  # under this map, it is not the host's to give
                self._state.add_evidence(evidence_id, value, key=key)

    def _next_turn(
        self, fetched: core.Fetched | None = None, apart_from: Collection[str] = ()
    ) -> core.Turn:
        clock = self._replayer.engine._clock
        in_doubt = [each for each in self._in_doubt if each[1].key not in apart_from]
        return core.Turn(
            self._judge,
            self._state._memory,
            clock,
            fetched=fetched,
            unsettled=[call for _, call in in_doubt],
            repeats=[core.Repeat(v.proposal, call.key, MAY_HAVE_RUN) for v, call in in_doubt],
        )

    def _doubt(self, verdict: core.Verdict, position: int) -> None:
        """Take in a call that started and gave no answer. Later calls must be legal both ways."""
        if not (verdict.move and verdict.has_effect):
            self._turn.play(verdict, core.Result(failed=True, in_doubt=True))
            return
        memory, key = self._state._memory, str(position)
        started_in = memory.context, memory.state
        receipt, footprint = self._turn.start(verdict, key), verdict.footprint()
        memory.doubts.pop(key, None)
        unsettled = core.Unsettled(key, verdict.proposal.args, receipt, footprint, started_in)
        self._in_doubt.append((verdict, unsettled))

    def _end_doubt(self, proposal: core.Proposal) -> None:
        """Forget the earlier attempts at a call that has now succeeded."""
        self._in_doubt = [
            (verdict, unsettled)
            for verdict, unsettled in self._in_doubt
            if not _is_same(verdict.proposal, proposal)
        ]

    def _turn_for(self, proposals: list[core.Proposal]) -> core.Turn:
        """Return a turn in which an idempotent retry takes the place of its first attempt."""
        retried = set()
        for at, (verdict, first) in enumerate(self._in_doubt):
            is_retried = any(_is_same(verdict.proposal, proposal) for proposal in proposals)
            if is_retried and verdict.move and verdict.move.idempotent:
                self._turn.take_back(replace(first.receipt, step=self._state._memory.step))
                self._in_doubt[at] = verdict, first._replace(receipt=core.Receipt(0))
                retried.add(first.key)
        return self._next_turn(apart_from=retried)

    def _proposal(self, call: Call) -> core.Proposal:
        if call.tool == MOVE_TOOL and self._replayer.move_tool is not None:
            return core.Proposal.of_move_tool(call.args, call.id)
        return core.Proposal(call.tool, call.args, call.id)

    def _record(self, opened: _Open, reply: Reply) -> Status:
        call, reply = as_edited(opened.call, without_news(reply))
        verdict = opened.if_run if call is opened.call else self._turn.as_run(self._proposal(call))
        told = status_told(reply)
        if not told and verdict.has_effect and got_no_answer(reply):
            told = "unknown"
        if told == "unknown" or (reply.as_judged and reply.as_judged.in_doubt):
            self._doubt(verdict, opened.position)
            return "unknown"
        if told:
            return told
        if reply.is_bare_success:  # as a move with no tool, since `failed_if` has nothing to read
            if verdict.move:
                named = replace(verdict.proposal, move=verdict.move.id)
                self._turn.play(replace(verdict, proposal=named), None)
            return "ran"
        by_name = verdict.proposal.move is not None
        result = None if by_name and not reply.failed else self._result(reply)
        has_succeeded = self._turn.play(verdict, result)
        said = opened.judged.said
        said.redacted = (result and self._turn.redacted(verdict, result)) or ""
        if opened.judged.decision["legal"]:
            said.receipt = verdict.receipt(result) or ""
        return "ran" if has_succeeded else "failed"

    def _result(self, reply: Reply) -> core.Result:
        if reply.as_judged is not None:
            return reply.as_judged
        value = value_of(reply.text, reply.artifact)
        if isinstance(value, str) and not structured_in(reply.artifact):
            value = object_in(value)  # as the guard saw it
            if isinstance(value, str) and is_a_printed_value(value):
                self.printed_results += 1
                value = data_in(value)
        return core.Result.of(value, reply.artifact, reply.failed)

    def _decision(self, call: Call, verdict: core.Verdict, turn: Turn) -> Decision:
        outcome, at = verdict.outcome(), verdict.at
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
        if outcome.lookups:
            decision["lookups"] = [dict(lookup) for lookup in outcome.lookups]
        if turn.slice is not None:
            decision["slice"], decision["evidence"] = turn.slice, held_evidence(at)
        return decision
