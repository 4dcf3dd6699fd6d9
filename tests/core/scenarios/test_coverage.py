import pytest

from fpf_core._scenarios.report import Coverage
from tests.core.scenarios.support import ENGINE, run

LOOK = "- {call: look, args: {id: 1}}\n"
SMALL, FILED = "edit.small", "paperwork.filed"


@pytest.mark.parametrize(
    ("steps", "made", "never_reached", "never_failed"),
    [
        ("- slice: {can_fire: ping}", [], [SMALL, FILED], []),
        (LOOK + "- {call: edit, args: {id: 1}, expect: continue}", ["edit"], [FILED], [SMALL]),
        (LOOK + "- {call: edit, args: {id: 1, big: 1}, expect: abstain}", [], [FILED], []),
        (LOOK + "- {call: wipe_all, args: {id: 1}, expect: escalate}", [], [SMALL, FILED], []),
        ("- {move: close, expect: collect_evidence}", [], [SMALL], []),
        ("- evidence: ticket\n- {move: close, at: closed}", ["close"], [SMALL], [FILED]),
    ],
)
def test_coverage(steps, made, never_reached, never_failed):
    coverage = Coverage(ENGINE._program, run(steps).cases)
    assert [move for move in coverage.moves if move not in coverage.moves_never_made] == made
    assert coverage.checks_never_reached == never_reached
    assert coverage.checks_never_failed == never_failed
