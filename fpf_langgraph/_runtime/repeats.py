"""What makes a call that call and no other, and how one that was made before is recognised.

A call's *key* comes from the message that proposed it, so a resume finds its record. Its
*fingerprint* comes from its tool and arguments alone.

A model proposes a call again, under a new key, when it has not seen what became of it: the outcome
is unknown, the result came late, or a crash or a fork has lost the messages that showed it. Running
that call would repeat its effect. A call that the model has seen succeed, and asks for again, is a
new one.

So the notes list the latest moves, each with the thread's version and the graph's step at which it
was made. A checkpoint that is older does not have the move in its conversation. Nor does anyone
hear of a subagent's move, if the subagent fails or the call that started it gives no answer. That
much is known as a turn opens. Only for a call like an earlier move is it worth asking the
checkpoints too.
"""

import hmac
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from fpf_core._seam import Repeat
from fpf_core._seam.sensitive import STARS, real
from fpf_core._seam.values import canonical, compact, cut, digest, plain
from fpf_langgraph._ledger.records import BY_CODE, SAME_AS, CallRecord, turn_of
from fpf_langgraph._runtime.calls import Code, Prepared
from fpf_langgraph._runtime.snapshot import Draft, Snapshot, TurnFacts
from fpf_langgraph._runtime.state import NotedMove, Notes

_MOST_MOVES = 256
MAY_HAVE_RUN = "the same call was made before, and it is not known whether it took effect"
_RAN = "the same call has run already, in a part of the conversation that is no longer here"
_EDITED = ". A reviewer had edited it to {}"

_TASK_ID = re.compile(":[^|]*")  # in a namespace
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_as_json = json.JSONEncoder(ensure_ascii=False).encode

TASK = "task "  # begins the id of a turn that is a task's own, and has no model's message


def idempotency_key_of(call_key: str) -> str:
    return digest(["idempotency", call_key])[:32]


def fingerprint_of(prepared: Prepared) -> str:
    """Equal for calls that the tool takes as the same. It is salted, like a call's key.

    It goes by real values and leaves out defaults, so it outlasts a change to what is `sensitive`,
    and a new optional parameter.
    """
    proposal = prepared.proposal
    stable = None if proposal.objection else _without(real(plain(proposal.args)), prepared.defaults)
    return digest([prepared.salt, proposal.move or proposal.tool, canonical(stable)])[:16]


def _without(value: Any, paths: Sequence[Sequence[str | int]]) -> Any:
    if not paths or not isinstance(value, dict | list):
        return value
    return {
        str(name): _without(each, [path[1:] for path in paths if path[0] == name])
        for name, each in (value.items() if isinstance(value, dict) else enumerate(value))
        if all(list(path) != [name] for path in paths)
    }


def as_checkpointed(args: Any) -> Any:
    """A checkpointer keeps half of a surrogate pair as "?", and the call must stay the same one."""
    with suppress(TypeError, ValueError, RecursionError):
        if "\\ud" in repr(args) and _HALF_A_PAIR.search(text := _as_json(args)):
            return json.loads(_HALF_A_PAIR.sub("?", text))
    return args


def call_key(salt: str, message_id: str, position: int, call_id: str, name: str, args: Any) -> str:
    """Return a call's identity. Its id alone will not do, since models reuse those.

    No rule of the map bears on it. The salt is the thread's, and is kept out of the ledger, so a
    key there is no way to test a guess at an argument.
    """
    try:
        readable = plain(as_checkpointed(args))
    except ValueError:  # too deep to judge, so it will never run
        readable = None
    text = compact([message_id, position, call_id, name, digest(readable)])
    return hmac.digest(salt.encode(), text.encode(errors="replace"), "sha256")[:20].hex()


def message_of_code(code: Code, turn: str) -> str:
    """What the records of some code's calls have in place of a model's message."""
    return f"{turn_of(turn)}{BY_CODE}{code.name}"


def is_by_code(message: str | None) -> bool:
    return BY_CODE in (message or "")


# The thread's latest moves.


def note_move(
    snapshot: Snapshot,
    notes: Notes,
    record: CallRecord,
    callers: Collection[str],
    call_id: str | None = None,
) -> None:
    """Note that this run's conversation has the move."""
    turn = snapshot.turn
    if record.fingerprint:
        earlier = notes.moves.pop(record.key, None)
        notes.moves[record.key] = NotedMove(
            fingerprint=record.fingerprint,
            agent=turn.place.agent,
            steps=list(turn.run.steps),
            run=turn.run.id,
            message=turn.message,
            callers=list(callers),
            version=snapshot.state.version + 1,
            instead_of=_instead_of(record),
            checkpoint=turn.run.checkpoint,
            prompt=turn.prompt(),
            receipt=earlier.receipt if earlier else None,
            call_id=call_id,
        )
        if len(notes.moves) > _MOST_MOVES:
            del notes.moves[min(notes.moves, key=lambda key: notes.moves[key].version)]


def note_receipt(notes: Notes, key: str, receipt: str | None) -> None:
    """Keep what the user is yet to be told of a move, since its run may never reach a reply."""
    if key in notes.moves:
        notes.moves[key] = notes.moves[key]._replace(receipt=receipt)


def note_failure(notes: Notes, key: str) -> None:
    """An error in this move's place is the truth."""
    if key in notes.moves:
        notes.moves[key] = notes.moves[key]._replace(call_id=None)


def note_unseen(snapshot: Snapshot, notes: Notes, record: CallRecord, *, is_shown: bool) -> None:
    """Note a move whose result has come late, so that a call like it is answered with that.

    If the result `is_shown` beside its call, that ends once the model has replied and a person has
    written again. A model that has heard only that it ran may yet call again for the result.
    """
    note_move(snapshot, notes, record, ())
    if move := notes.moves.get(record.key):
        move = move._replace(is_lost=True, message="")
        if is_shown:
            move = move._replace(message=record.message or "", version=snapshot.turn.saved_version)
        notes.moves[record.key] = move


def find_lost_moves(notes: Notes, turn: TurnFacts) -> None:
    """Mark the moves that this conversation lacks. New input retires the others from this."""
    if turn.failed_agents:
        lose_moves_of(notes, turn.failed_agents)
    for key, move in list(notes.moves.items()):
        if not move.run or move.run == turn.run.id:
            continue
        if not move.is_lost and _is_lost(move, turn):
            notes.moves[key] = move._replace(run=turn.run.id, is_lost=True)
        elif turn.run.has_input and (not move.is_lost or _is_in_sight(move, turn)):
            notes.moves[key] = move._replace(run="", is_lost=False)


def find_moves_cut_off(notes: Notes, turn: TurnFacts) -> None:
    """Mark the moves that went when the host took back the end of the conversation.

    Call it before the turn is noted. Trimming leaves the last turn, and so marks nothing.
    """
    last = notes.message
    if last in (None, turn_of(turn.message)) or turn.since(last).is_found:
        return
    prompts = turn.open_prompts()
    for key, move in list(notes.moves.items()):
        is_a_reply = move.prompt and move.prompt in prompts and not move.message.startswith(TASK)
        is_own = move.agent == turn.place.agent
        if is_a_reply and is_own and not turn.since(turn_of(move.message)).is_found:
            notes.moves[key] = move._replace(run=turn.run.id, is_lost=True)


def find_lost_twins(snapshot: Snapshot, notes: Notes, fingerprint: str) -> NotedMove | None:
    """Mark the lost moves like a call. Return one of which the checkpoints must first be asked."""
    turn, moves = snapshot.turn, notes.moves
    like = [k for k, m in moves.items() if fingerprint in (m.fingerprint, m.instead_of)]
    for key in sorted(like, key=lambda key: -moves[key].version):
        move = moves[key]
        is_lost = (
            move.is_lost
            or _is_shown_to_fail(move, turn)
            or (move.run != turn.run.id and _was_dropped(snapshot, key, move))
        )
        if not is_lost:  # and so the earlier ones are not
            return move if is_lost is None else None
        if not move.is_lost:
            moves[key] = move._replace(run=turn.run.id, is_lost=True)
    return None


def _is_shown_to_fail(move: NotedMove, turn: TurnFacts) -> bool:
    """As when middleware or the host has answered for it, or a rival run made what this refused."""
    is_a_models = move.agent == turn.place.agent and move.call_id is not None
    return is_a_models and move.call_id in turn.since(turn_of(move.message)).errors


def _was_dropped(snapshot: Snapshot, key: str, move: NotedMove) -> bool | None:
    turn = snapshot.turn
    is_a_models = move.agent == turn.place.agent and not move.message.startswith(TASK)
    if is_a_models and turn.since(turn_of(move.message)).is_found:
        is_here = move.message == turn.message and not turn.code
        return is_here and all(call.key != key for call in turn.calls)  # the host has rewritten it
    if move.checkpoint in ("", turn.run.checkpoint):
        return False
    is_elsewhere = move.steps[0] > turn.run.first_steps[0] or move.steps[0] == turn.run.steps[0]
    return is_elsewhere or snapshot.dropped.get(move.checkpoint)


def _is_lost(move: NotedMove, turn: TurnFacts) -> bool:
    steps_later = move.steps[0] - turn.run.first_steps[0]
    is_unsaved = move.version > turn.saved_version
    if move.message.startswith(TASK):  # no conversation shows it, nor need a checkpoint
        return steps_later > 0 or (steps_later == 0 and turn.run.has_input)
    if move.agent == turn.place.agent:
        return is_unsaved and not turn.since(turn_of(move.message)).is_found
    if move.callers and not turn.place.agent and is_unsaved:
        return all(call.key != move.callers[0] for call in turn.calls) or steps_later > 0
    # New input drops the step that was under way, and with it a subagent's conversation.
    return steps_later > 0 or (steps_later == 0 and bool(move.agent) and turn.run.has_input)


def _is_in_sight(move: NotedMove, turn: TurnFacts) -> bool:
    """Whether this conversation shows how the move ended, and a model has gone on from there."""
    is_saved = move.agent != turn.place.agent or move.version <= turn.saved_version
    is_here = node_of(move.agent) == node_of(turn.place.agent) and turn.since(move.message).is_found
    return is_saved and is_here and not (move.prompt and move.prompt in turn.open_prompts())


def node_of(agent: str) -> str:
    """An agent's name without the ids of its tasks, which are new at each visit."""
    return _TASK_ID.sub("", agent)


def lost_in(notes: Notes) -> set[str]:
    return {key for key, move in notes.moves.items() if move.is_lost}


def has_moves_inside(notes: Notes, caller: str) -> bool:
    return any(caller in move.callers for move in notes.moves.values())


def lose_moves_inside(notes: Notes, caller: str) -> None:
    """Mark the moves that subagents have made inside a call which gives no answer of its own."""
    for key, move in list(notes.moves.items()):
        if caller in move.callers:
            notes.moves[key] = move._replace(is_lost=True)


def lose_moves_of(notes: Notes, agents: Collection[str]) -> None:
    """Mark the moves of agents whose conversations are gone."""
    for key, move in list(notes.moves.items()):
        if move.agent in agents:
            notes.moves[key] = move._replace(is_lost=True)


# Earlier calls that the model has not seen end.


def has_unseen(draft: Draft) -> bool:
    """Whether the model has not seen some call end. Most turns have none, and skip what follows."""
    for record in draft.records.values():
        if record.untold or record.status == "unknown":
            return True
    return bool(lost_in(draft.notes))


def unseen_twins(turn: TurnFacts, draft: Draft, prepared: Prepared) -> list[CallRecord]:
    """The earlier moves like this one, which the model has not seen succeed."""
    lost = list(lost_like(draft, prepared))
    candidates = [
        *(r for r in draft.records.values() if r.untold or r.status in ("running", "unknown")),
        *(draft.records[key] for key in lost if key in draft.records),
    ]
    # A message's calls are made together, but code retries one by one.
    others = [r for r in candidates if r.message != turn.message or (turn.code and is_in_doubt(r))]
    gone = set() if turn.code or not lost else {*lost} - {call.key for call in turn.calls}
    others += [r for r in candidates if r.key in gone]
    return [r for r in others if is_like(r, prepared) and (r.status != "done" or r.has_run)]


def repeat_in(
    draft: Draft, prepared: Prepared, apart_from: Collection[str | None]
) -> Repeat | None:
    """Why this call may run only if a person says so, if it is such a call."""
    unknown = [record for record in draft.records.values() if is_in_doubt(record)]
    untold = [key for key, record in draft.records.items() if record.untold]
    if prepared.proposal.objection:
        return None
    unseen = filter(None, map(draft.records.get, (*untold, *lost_like(draft, prepared))))
    for record in (*unknown, *(each for each in unseen if each.has_run)):
        why = MAY_HAVE_RUN if is_in_doubt(record) else _RAN
        if record.key not in apart_from and is_like(record, prepared):
            return Repeat(prepared.proposal, record.key, why)
        if record.key not in apart_from and _instead_of(record) == fingerprint_of(prepared):
            edited = _EDITED.format(f"{record.tool} {cut(compact(record.args), 200)}")
            return Repeat(prepared.proposal, record.key, why + edited)
    return None


def is_like(record: CallRecord, prepared: Prepared) -> bool:
    """Whether a tool would take this call for the one that was started under the record."""
    if record.tool != prepared.proposal.tool or prepared.proposal.objection:
        return False
    if record.fingerprint == fingerprint_of(prepared):
        return True
    # An earlier release kept no fingerprint. And a value may have been a default only back then.
    args = canonical(record.args)
    return args == canonical(prepared.shown) and (record.fingerprint is None or STARS not in args)


def is_in_doubt(record: CallRecord) -> bool:
    """Whether it is a move that may or may not have taken effect."""
    return record.status == "unknown" and bool(record.footprint is None or record.footprint.move)


def has_answered(record: CallRecord | None) -> bool:
    """Whether the call has a result that its own tool gave, and not the host."""
    return record is not None and record.has_run and not (record.result or {}).get("settled")


def pointing_to(original: CallRecord) -> dict[str, str]:
    """The result of a call that is answered by another's record."""
    return {SAME_AS: original.key}


def original_of(record: CallRecord | None) -> str | None:
    return record.result.get(SAME_AS) if record and record.result else None


def originals_of(keys: Iterable[str], records: Mapping[str, CallRecord]) -> set[str]:
    """The same for many calls. A wide turn asks at every step, so it makes no call for each."""
    results = (record.result for record in map(records.get, keys) if record)
    return {result[SAME_AS] for result in results if result and SAME_AS in result}


def lost_like(draft: Draft, prepared: Prepared) -> Iterator[str]:
    """The keys of the lost moves that are like this call."""
    for key in sorted(lost_in(draft.notes)):
        move = draft.notes.moves[key]
        if fingerprint_of(prepared) in (move.fingerprint, move.instead_of):
            yield key


def _instead_of(record: CallRecord) -> str | None:
    return record.edit.get("instead_of") if record.edit else None
