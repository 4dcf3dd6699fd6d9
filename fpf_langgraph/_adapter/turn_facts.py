"""What the conversation and the host say of a turn that is about to be judged."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from fpf_core._seam import Situation
from fpf_core._seam.values import GuardWarning
from fpf_langgraph._adapter.channel import refused_turns
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import ModelTurn, note_in, tools_that_ran_earlier
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.thread import Thread
from fpf_langgraph._adapter.users_yes import question_confirmed
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.host import HostFault, Identity
from fpf_langgraph._runtime.opening import edited
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.snapshot import TurnFacts
from fpf_langgraph._runtime.state import Notes, ThreadState, copied

_RAN_EARLIER = "ran earlier"
_STATE_LOST = (
    "this conversation has tool results but the guard's state is empty, so earlier evidence is"
    " forgotten; give the graph a checkpointer (in a subgraph, checkpointer=True), or the guard"
    " shared_state=True"
)
_SPENDING_LOST = (
    "{tool} cannot be judged: this conversation shows that {earlier} has run, and with no"
    " checkpointer the guard has forgotten what that spent or where it led. Compile the graph with"
    " a checkpointer, and pass a thread_id"
)


async def with_the_latest(
    guard: Guard,
    thread: Thread,
    task: GraphTask,
    state: Any,
    latest: ModelTurn,
    facts: TurnFacts,
    known: ThreadState,
) -> TurnFacts:
    """Add what the conversation and the host say of the turn that is to be played."""
    policy, pointer, calls = guard.policy, thread.pointer, facts.calls
    old_notes = thread.old_turn.notes if thread.old_turn else ()
    memory, notes = known.memory, known.notes
    if facts.edits:
        memory, notes = edited(copied(memory), copied(notes), facts.edits, is_new=known.is_new)
    is_forgotten = not pointer and notes.message is None and not policy.shares_state
    _check_what_is_forgotten(guard, task, calls, state, is_forgotten)
    refused_before = pointer.get("refused_before", 0)
    if pointer.get("message") != latest.id:
        refused_before = refused_turns(pointer)
        if refused_before and facts.since(pointer.get("message")).person_wrote:
            refused_before = 0
    heard = None
    if policy.program.hears_the_user:
        # Nobody writes during a run, but an inner agent is given a task of its own each time.
        is_a_new_task = task.agent and facts.since(notes.message).person_wrote
        if notes.heard_in != task.run.id or is_a_new_task:
            heard = await task.said_since(notes.heard_at, state, guard.messages_key)
    identity: Identity | HostFault | None = None
    if policy.host.says_anything:
        is_new = notes.message != latest.id
        user_wrote = is_new and bool(notes.pin) and facts.since(notes.message).person_wrote
        at = Situation(policy.program, memory, policy.clock)
        pin = (
            old_notes[0]["pin"]
            if old_notes and is_new
            else _saved_identity(guard, task, notes, at, user_wrote)
        )
        identity = await _identity(guard, task, at, pin)
    is_the_guards = policy.has_a_conversation and "is_the_guards" in note_in(latest.message)
    before = guard.messages_of(state)[: latest.index] if is_the_guards else ()
    question = await question_confirmed(guard, task, state, before, is_final=True)
    confirmed = question["calls"] if question else ()
    return replace(
        facts,
        has_the_user=policy.has_a_conversation
        and task.has_the_user
        and not task.internals.is_functional,
        confirmed={each["record"]: each["token"] for each in confirmed},
        is_withdrawn=policy.enforcing and latest.person_wrote_after,
        refused_before=refused_before,
        # A lone read may simply be made again, and has nobody to conflict with.
        is_recorded=policy.enforcing
        and (
            len(calls) > 1
            or policy.shares_state
            or any(policy.needs_a_ledger(c.name) for c in calls)
        ),
        identity=identity,
        heard=heard,
    )


def _check_what_is_forgotten(
    guard: Guard, task: GraphTask, calls: Sequence[Call], state: Any, is_empty: bool
) -> None:
    """Forgotten evidence is got again, but a forgotten charge would let a move repeat."""
    policy, messages, shared = guard.policy, guard.messages_of(state), task.run.shared
    if task.saver is None and policy.enforcing:
        if _RAN_EARLIER not in shared:
            shared[_RAN_EARLIER] = sorted(tools_that_ran_earlier(messages))
        for call, earlier in product(calls, shared[_RAN_EARLIER]):
            if policy.depends_on(call.name, earlier):
                raise RuntimeError(_SPENDING_LOST.format(tool=call.name, earlier=earlier))
    for tool in tools_that_ran_earlier(messages) if is_empty else ():
        if policy.is_move(tool) or tool in policy.program.sources_by_tool:
            warnings.warn(_STATE_LOST, GuardWarning, stacklevel=2)
            return


def _saved_identity(
    guard: Guard, task: GraphTask, notes: Notes, at: Situation, user_wrote: bool
) -> Identity | None:
    """The actor's saved identity, if this run, perhaps an approver's, carries on theirs."""
    run = task.run
    if task.facts.has_input:
        return None
    if notes.pin and (notes.run == run.id or not user_wrote):
        run.pin = notes.pin
        return run.pin
    if task.agent and run.pin:  # an agent that begins here works for the one that paused
        return guard.policy.host.inherited(run.pin, at)
    return None


async def _identity(
    guard: Guard, task: GraphTask, at: Situation, pin: Identity | None
) -> Identity | HostFault:
    try:
        return await guard.policy.host.read(task.io, at, task.runtime, pin)
    except HostFault as fault:
        logger.warning("Every move is blocked: %s", fault, exc_info=fault.__cause__)
        return fault
