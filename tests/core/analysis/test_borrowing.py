import pytest

CONTEXTS = """
    start: {context: build, state: a}
    contexts:
      build: {bridges_to: [{target_context_id: operate, entry_states: [b]}]}
      operate: {}
"""
DIRECT = """
    transitions:
      edit: {context_id: build, from_state: a}
      scale: {context_id: operate, from_state: b, required_gate_id: small}
"""
THROUGH_A_PUBLICATION = """
    publications: {notes: {context_id: operate, required_gate_id: small}}
    transitions:
      edit: {context_id: build, from_state: a}
      scale: {context_id: operate, from_state: b, publishes: notes}
"""


def gate(placement):
    return f"gates: {{small: {{{placement} checks: {{few: args.n < 9}}}}}}\n"


@pytest.mark.parametrize("use", [DIRECT, THROUGH_A_PUBLICATION])
@pytest.mark.parametrize(
    ("placement", "expected"),
    [("context_id: build,", ["foreign-gate scale:"]), ("context_id: operate,", []), ("", [])],
)
def test_a_gate_serves_its_own_context_or_with_none_all(found, use, placement, expected):
    assert found(CONTEXTS, gate(placement), use) == expected


def test_a_waiver_can_lend_a_gate(check):
    waiver = "waivers: {lent: {code: foreign-gate, subject: scale, reason: One limit for both.}}"
    report = check(CONTEXTS, gate("context_id: build,"), DIRECT, waiver)
    assert report.summary() == "no findings, 1 waived"
