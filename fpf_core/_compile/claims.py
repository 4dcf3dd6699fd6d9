"""Finds the faults in a map's claims and waivers."""

from collections.abc import Collection, Iterator, Mapping

from fpf_core._base.errors import Fault, KeyPath, unknown
from fpf_core._declare.claims import WAIVABLE, Claim
from fpf_core._declare.declarations import Declarations, crossing_id

_ASSERTIONS = ("only_after", "at_most", "only_with_authorization", "always_reachable")


def faults_in_claims(
    semantic_map: Declarations,
    states: Mapping[str, Collection[str]],
    unreadable: Collection[KeyPath],
) -> Iterator[Fault]:
    """`states` is by context. Nothing dangles while part of the map is `unreadable`."""
    if not semantic_map.claims and not semantic_map.waivers:
        return
    start = semantic_map._settings.start
    first = [start.state] if start and start.state else []
    every_state = dict.fromkeys([*first, *(state for named in states.values() for state in named)])
    moves = _moves(semantic_map)

    def dangling(noun: str, name: str | None, valid: Collection[str], *path: str) -> list[Fault]:
        if name is None or name in valid or unreadable:
            return []
        return [Fault(path, unknown(noun, name, valid))]

    for claim_id, claim in semantic_map.claims.items():
        path = ("claims", claim_id)
        yield from (Fault(path, flaw) for flaw in _flaws(claim))
        here = [*states.get(claim.context_id, ()), *first] if claim.context_id else every_state
        yield from dangling("state", claim.state, here, *path, "state")
        yield from dangling("move", claim.move, moves, *path, "move")
        for name in claim.only_after:
            yield from dangling("move", name, moves, *path, "only_after")

    subjects = moves | every_state | dict.fromkeys(_other_subjects(semantic_map))
    for waiver_id, waiver in semantic_map.waivers.items():
        path = ("waivers", waiver_id)
        yield from dangling("code", waiver.code, WAIVABLE, *path, "code")
        for name in waiver.subject:
            yield from dangling("name", name, subjects, *path, "subject")
        if not waiver.subject:
            yield Fault((*path, "subject"), "it is empty")
        if not waiver.reason.strip():
            yield Fault((*path, "reason"), "say why this finding is acceptable")


def _flaws(claim: Claim) -> Iterator[str]:
    if (claim.move is None) == (claim.state is None):
        yield "a claim is about one `move` or one `state`"
    elif claim.state and claim.at_most is not None:
        yield "`at_most` counts a move, not a state"
    elif claim.move and claim.context_id:
        yield "`context_id` says which state is meant; a move needs none"
    if all(getattr(claim, key) in (None, ()) for key in _ASSERTIONS):
        yield f"say what is claimed, with one of {', '.join(_ASSERTIONS)}"


def _moves(semantic_map: Declarations) -> dict[str, None]:
    crossings = [
        crossing_id(bridge.target_context_id, state)
        for context in semantic_map.contexts.values()
        for bridge in context.bridges_to
        for state in bridge.entry_states
    ]
    return dict.fromkeys([*semantic_map.transitions, *crossings])


def _other_subjects(semantic_map: Declarations) -> Iterator[str]:
    yield from (*semantic_map.contexts, *semantic_map.evidence, *semantic_map.publications)
    yield from (*semantic_map.claims, *semantic_map._settings.free_tools)
    for transition in semantic_map.transitions.values():
        yield from transition.tool
    for evidence in semantic_map.evidence.values():
        for source in evidence.sources:
            yield from source.tool
