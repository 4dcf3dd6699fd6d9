"""The engine and its states: the public face of the judge."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import field
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from pydantic import PlainValidator

from fpf_core._base.conditions import Unevaluable
from fpf_core._base.errors import unknown
from fpf_core._base.fields import Names, Predicate, listed, parse_risk
from fpf_core._base.json import canonical, joined, plain
from fpf_core._base.outcome import FIRES, Outcome, OutcomeKind
from fpf_core._base.secret import Secret, real
from fpf_core._compile.compiler import compile_map
from fpf_core._declare.declarations import NO_CONTEXT, crossing_id
from fpf_core._declare.primitives import RoleAssignment, SpeechActPrimitive, WorkPrimitive, declared
from fpf_core._engine.semantic_map import SemanticMap
from fpf_core._judge.case import Clock, Situation, assignment_terms
from fpf_core._judge.judge import Judge, outcome_of
from fpf_core._judge.keys import key_text
from fpf_core._judge.rules import contradictions
from fpf_core._state.memory import Memory
from fpf_core._state.said import with_messages
from fpf_core._turn import effects
from fpf_core._turn.debts import Debt, open_debts
from fpf_core._turn.gains import Result
from fpf_core._views.slice import reminders, slice_of, survey

_Args = Mapping[str, Any] | None


@declared
class RuntimeBinding:
    """What the host knows at the start. `current_evidence` is ids, or maps ids to values."""

    task: str = ""
    actor: str | None = None
    actor_role_ids: Names = ()
    active_context_id: str | None = None
    current_evidence: Mapping[str, Any] | Names = field(default_factory=dict)
    risk_level: Annotated[str, PlainValidator(parse_risk)] = "normal"


class ThinkingMapTraversal:
    """A validated, compiled map. It holds no conversation, so threads can share one.

    ```python
    engine = ThinkingMapTraversal(SemanticMap.load("map.yaml"))
    state = engine.build_active_state()
    outcome = engine.judge(state, "refund", {"order_id": "A1"})
    ```

    Each of `guards` is called like a condition, and also sees `move`, `context`, `state`, `roles`
    and `risk_level`. It returns True to allow the move, or the reason why not. `constants` replace
    the map's own of the same names, as for one tenant.
    """

    def __init__(
        self,
        semantic_map: SemanticMap,
        clock: Clock | None = None,
        *,
        guards: Sequence[Predicate] = (),
        constants: Mapping[str, Any] | None = None,
    ) -> None:
        self._program = compile_map(semantic_map, guards)
        self._judge = Judge(self._program)
        if constants:
            self._set_constants(constants)
        self._clock = clock or partial(datetime.now, UTC)
        self.map_sha256 = self._program.bearings.digest_of_the_map()

    def build_active_state(
        self,
        binding: RuntimeBinding | None = None,
        current_state: str | None = None,
        *,
        pending_authorizations: Iterable[str] = (),
    ) -> "ActiveState":
        """Begin a conversation. The context and state default to the map's start."""
        return ActiveState(
            self, binding, current_state, pending_authorizations=pending_authorizations
        )

    def restore(self, data: Mapping[str, Any]) -> "ActiveState":
        """Take up a state saved by `to_dict`. Raises `ValueError` if it is not one."""
        return self._holding(Memory.from_json(deepcopy(data)))

    def step(
        self, state: "ActiveState", transition_id: str | None = None, *, args: _Args = None
    ) -> Outcome:
        """Age everything by one step, then report on one move or on the best. Nothing fires."""
        state._memory.step += 1
        at = self._at(state)
        if transition_id is None:
            case, _, _ = survey(self._judge, at)
        else:
            case = self._judge.named(at, transition_id, args)
        outcome = outcome_of(case)
        outcome.warnings += reminders(at)
        return outcome

    def attempt_transition(
        self, state: "ActiveState", transition_id: str, authorized: bool = False, args: _Args = None
    ) -> Outcome:
        """Fire a move if it is legal. `authorized=True` is the host's word that a person agreed."""
        at = self._at(state)
        case = self._judge.named(at, transition_id, {} if args is None else args, authorized)
        if case.kind in FIRES:
            effects.start(at, case)
            effects.finish(at, case, None, None)
            if authorized is True:
                effects.grant(at.memory, transition_id)
        elif case.move and case.kind is OutcomeKind.ESCALATE:
            at.memory.pending.add(case.move.id)
        return outcome_of(case)

    def attempt_bridge(
        self,
        state: "ActiveState",
        target_context_id: str,
        entry_state: str,
        authorized: bool = False,
    ) -> Outcome:
        """Cross into another context. A bridge is the move named `context/entry_state`."""
        return self.attempt_transition(
            state, crossing_id(target_context_id, entry_state), authorized
        )

    def judge(
        self, state: "ActiveState", tool: str, args: _Args = None, *, authorized: bool = False
    ) -> Outcome:
        """Decide a tool call, and change nothing."""
        return outcome_of(
            self._judge.call(self._at(state), tool, {} if args is None else args, authorized)
        )

    def record(
        self,
        state: "ActiveState",
        tool: str,
        args: _Args,
        result: Any,
        failed: bool = False,
        *,
        artifact: Any = None,
    ) -> bool:
        """Follow a call that has run: charge, drop and gain evidence, move. False if it failed."""
        at = self._at(state)
        case = self._judge.as_run(at, tool, {} if args is None else args)
        effects.start(at, case)
        return effects.finish(at, case, tool, Result.of(joined(result), artifact, failed))

    def consistency_check(self, state: "ActiveState") -> list[str]:
        """List the contradictions among the rules that fire now."""
        context = self._program.contexts.get(state.active_context_id or "")
        return contradictions(self._at(state), context.rules) if context else []

    def _set_constants(self, constants: Mapping[str, Any]) -> None:
        self._judge = self._judge.with_constants(constants)
        self._program = self._judge.program

    def _holding(self, memory: Memory, source: Any = None) -> "ActiveState":
        """`source` is the host's own note of where it has read the memory."""
        state = ActiveState.__new__(ActiveState)
        state._engine, state._memory, state._source = self, memory, source
        return state

    def _at(self, state: "ActiveState") -> Situation:
        return Situation(self._program, state._memory, self._clock)


class ActiveState:
    """Where one conversation stands. Its methods are the host's: never offer them to a model."""

    __slots__ = ("_engine", "_memory", "_source")

    def __init__(
        self,
        engine: ThinkingMapTraversal,
        binding: RuntimeBinding | None = None,
        current_state: str | None = None,
        *,
        pending_authorizations: Iterable[str] = (),
    ) -> None:
        binding, program = binding or RuntimeBinding(), engine._program
        context = binding.active_context_id or program.start_context
        self._engine = engine
        self._source: Any = None
        self._memory = Memory(
            context=None,
            state=None,
            began=0,
            task=plain(binding.task),
            actor=plain(binding.actor),
            roles=binding.actor_role_ids,
            risk_level=binding.risk_level,
        )
        first = program.start_state if context == program.start_context else None
        self._place(context, current_state or first)
        self.pending_authorizations = pending_authorizations
        self._memory.began = self._at().time
        held = binding.current_evidence
        for evidence_id in held:
            self.add_evidence(evidence_id, held[evidence_id] if isinstance(held, Mapping) else None)

    @property
    def active_context_id(self) -> str | None:
        """None if the map declares no context."""
        return self._memory.context or None

    @property
    def current_state(self) -> str | None:
        """None if the map has no states."""
        return self._memory.state

    @property
    def pending_authorizations(self) -> set[str]:
        """The moves that wait for a person's yes."""
        return self._memory.pending

    @pending_authorizations.setter
    def pending_authorizations(self, moves: Iterable[str]) -> None:
        self._memory.pending = set(listed(moves))

    @property
    def debts(self) -> list[Debt]:
        """The calls that the agent owes, by the commitments that have `after`."""
        return open_debts(self._at())

    def slice(
        self, transition_id: str | None = None, full: bool = False, *, args: _Args = None
    ) -> dict[str, Any]:
        """What the model should read now. With a move named, it is about that move alone."""
        engine = self._engine
        return slice_of(engine._judge, engine._at(self), transition_id, args, full)

    def consistency_check(self) -> list[str]:
        """List the contradictions among the rules that fire now."""
        return self._engine.consistency_check(self)

    def transition_to(
        self, transition_id: str, authorized: bool = False, args: _Args = None
    ) -> bool:
        """Like `attempt_transition`, but says only whether the move fired."""
        return self._engine.attempt_transition(self, transition_id, authorized, args).kind in FIRES

    def add_evidence(self, evidence_id: str, value: Any = None, key: Any = None) -> None:
        """Supply or renew evidence. Raises `ValueError` for a bad key or an oversized value."""
        at = self._at()
        try:
            if key is not None and evidence_id in at.program.keyed_by_secrets:
                key = at.memory.vault.know(Secret.of(real(plain(key))), sought=True)
            at.supply(evidence_id, None if key is None else key_text(key), plain(value))
        except (Unevaluable, ValueError) as error:
            raise ValueError(f"cannot add {evidence_id}: {error}") from None

    def add_user_message(self, text: str) -> None:
        """Record what the user wrote, so that `origins` accepts a value in it as theirs."""
        if not isinstance(text, str):
            raise TypeError(f"a user's message is text, not {type(text).__name__}")
        self._memory.said = with_messages(self._memory.said, [text])

    def resolve_pending_authorization(self, transition_id: str) -> None:
        """Withdraw a request. This authorizes nothing."""
        self._memory.pending.discard(transition_id)

    def deny_pending_authorization(self, transition_id: str, reason: str = "") -> None:
        """Record a person's no. A retry repeats the reason, and a later yes still fires."""
        effects.deny(self._memory, transition_id, plain(str(reason or "")))

    def add_speech_act(self, act: SpeechActPrimitive) -> None:
        """Record a person's yes, which the judge checks when the move is tried."""
        if act.act_id in self._memory.speech_acts:
            raise ValueError(f"the speech act {act.act_id!r} is already recorded")
        terms = {"move": act.move, "approver": act.approver, "roles": list(act.roles)}
        at, args = self._at(), plain(act.args)
        terms["args"] = canonical(at.masker.concealed(args) if at.program.sensitive else args)
        if act.attributes:
            terms["attributes"] = plain(act.attributes)
        self._memory.speech_acts[act.act_id] = self._at().stamp(terms)

    def revoke_speech_act(self, act_id: str) -> None:
        """Make the act cover nothing from now on. An unknown id is ignored."""
        act = self._memory.speech_acts.get(act_id)
        if act:
            self._memory.speech_acts[act_id] = act._replace(problem="was revoked")

    def add_work(self, work: WorkPrimitive) -> None:
        """Record that a move's work was done outside the agent. Its plans advance too."""
        moves, at = self._engine._program.moves, self._at()
        if work.move not in moves:
            raise ValueError(unknown("transition", work.move, moves))
        self._memory.work[work.move] = at.stamp(work.work_id)
        for plan in moves[work.move].plans:
            effects.advance(at, plan.plan_id, plan.moves, work.move)

    def assign_role(self, assignment: RoleAssignment) -> None:
        """Give an actor a role for a while. The same id again renews or replaces it."""
        terms = assignment_terms(assignment)
        self._memory.assignments[assignment.assignment_id] = self._at().stamp(terms)

    def rebind(
        self,
        *,
        actor: str | None = None,
        roles: Iterable[str] | None = None,
        risk_level: str | None = None,
    ) -> None:
        """Change who acts, in what roles or at what risk. What is not given stays."""
        memory = self._memory
        memory.risk_level = memory.risk_level if risk_level is None else parse_risk(risk_level)
        memory.actor = memory.actor if actor is None else plain(str(actor))
        if roles is not None:
            memory.roles = tuple(map(str, listed(roles)))

    def change_frame(self, context_id: str | None, state: str | None = None) -> None:
        """Set the position, which is the host's answer to CHANGE_FRAME."""
        self._place(context_id or NO_CONTEXT, state)

    def release(self, duty_id: str) -> None:
        """Lift a commitment or a work plan, and forgive what is owed under it."""
        self._memory.duties[self._duty(duty_id)] = None
        self._memory.debts.pop(duty_id, None)

    def accept(self, duty_id: str) -> None:
        """Take up a commitment or a work plan again, or renew its term."""
        self._memory.duties[self._duty(duty_id)] = self._memory.step

    def drop_expired(self) -> None:
        """Forget expired records, which keeps a long conversation's state small."""
        effects.drop_expired(self._at())

    def to_dict(self) -> dict[str, Any]:
        """The whole state as plain JSON, for `ThinkingMapTraversal.restore`."""
        return self._memory.to_json() | {"map": self._engine.map_sha256}

    def _at(self) -> Situation:
        return self._engine._at(self)

    def _place(self, context_id: str | None, state: str | None) -> None:
        memory, context = self._memory, self._engine._program.contexts.get(context_id or "")
        memory.context, memory.state = context_id, state
        memory.origin = state if context and state not in context.states else None

    def _duty(self, duty_id: str) -> str:
        duties = self._engine._program.duties()
        if duty_id not in duties:
            raise ValueError(unknown("commitment or work plan", duty_id, duties))
        return duty_id
