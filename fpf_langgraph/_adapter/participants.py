"""What the host says of whoever acts in a turn, and what the user has said."""

from typing import Any

from fpf_core._seam import Situation
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import ModelTurn, note_in
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.users_yes import question_confirmed
from fpf_langgraph._runtime.host import HostFault, Identity
from fpf_langgraph._runtime.outstanding import edited
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.snapshot import TurnFacts
from fpf_langgraph._runtime.state import Notes, ThreadState, copied


async def with_the_participants(
    guard: Guard,
    task: GraphTask,
    state: Any,
    latest: ModelTurn,
    facts: TurnFacts,
    known: ThreadState,
) -> TurnFacts:
    """Add who acts in the turn that is to be played, and what the user has said and confirmed."""
    policy, memory, notes = guard.policy, known.memory, known.notes
    if facts.edits:
        memory, notes = edited(copied(memory), copied(notes), facts.edits, is_new=known.is_new)
    if policy.program.hears_the_user:
        # Nobody writes during a run, but an inner agent is given a task of its own each time.
        is_a_new_task = task.agent and facts.since(notes.message).person_wrote
        if notes.heard_in != task.run.id or is_a_new_task:
            heard = await task.said_since(notes.heard_at, state, guard.messages_key)
            facts = facts._replace(heard=heard)
    if policy.host.says_anything:
        is_new = notes.message != latest.id
        user_wrote = is_new and bool(notes.pin) and facts.since(notes.message).person_wrote
        at = Situation(policy.program, memory, policy.clock)
        pin = (
            facts.old_turn.notes[0]["pin"]
            if facts.old_turn and facts.old_turn.notes and is_new
            else _saved_identity(guard, task, notes, at, user_wrote)
        )
        facts = facts._replace(identity=await _identity(guard, task, at, pin))
    if not policy.has_a_conversation:
        return facts
    is_the_guards = "is_the_guards" in note_in(latest.message)
    before = guard.messages_of(state)[: latest.index] if is_the_guards else ()
    question = await question_confirmed(guard, task, state, before, is_final=True)
    return facts._replace(
        has_the_user=task.has_the_user and not task.internals.is_functional,
        confirmed={each["record"]: each["token"] for each in question["calls"]} if question else {},
    )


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
