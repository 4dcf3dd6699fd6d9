"""Which moves, checks and tiers the scenarios leave untested."""

from collections.abc import Iterable, Iterator

from fpf_core._base.outcome import FIRES
from fpf_core._compile.program import Check, Move, Program
from fpf_core._judge.case import Case


class Coverage:
    """Only the calls of a scenario count, and not what a slice judges in passing."""

    def __init__(self, program: Program, cases: Iterable[Case]) -> None:
        moves = program.all_moves()
        self.moves = list(dict.fromkeys(move.id for move in moves))
        self.checks = list(dict.fromkeys(name for move in moves for name, _ in _checks_of(move)))
        made, passed, failed, applied = set(), set(), set(), set()
        for case in cases:
            if case.move is None:
                continue
            if case.kind in FIRES:
                made.add(case.move.id)
            if not case.blockers:
                applied |= {tier.id for tier in case.tiers}
            for name, check in _checks_of(case.move):
                if _failed(case, check):
                    failed.add(name)
                elif check in case.decided:
                    passed.add(name)
        self.moves_never_made = [name for name in self.moves if name not in made]
        unfailed = [name for name in self.checks if name not in failed]
        self.checks_never_reached = [name for name in unfailed if name not in passed]
        # A check that has only passed could be deleted, and no scenario would notice.
        self.checks_never_failed = [name for name in unfailed if name in passed]
        # The tier that bears its move's id is `requires_human_authorization`.
        tiers = [tier.id for move in moves for tier in move.tiers if tier.id != move.id]
        self.tiers_never_applied = [name for name in tiers if name not in applied]


def _checks_of(move: Move) -> Iterator[tuple[str, Check]]:
    for check in move.checks:
        yield f"{check.gate_id or move.id}.{check.id}", check
    for check in (*move.invariants, *move.commitments):
        yield check.id, check


def _failed(case: Case, check: Check) -> bool:
    if any(failed is check for failed, _ in case.failed):
        return True
    if check.condition is not None or check not in case.decided:
        return False
    # A check with no condition fails by lacking its evidence, which an advisory one only warns of.
    if check.advisory:
        return any(need.evidence.id in w.message for need in check.needs for w in case.warnings)
    return any(need.evidence.id == lacked.id for need in check.needs for lacked, _ in case.lacking)
