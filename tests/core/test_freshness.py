import pytest

from tests.core.support import Run, said


def holding(terms):
    declared = f"""
        evidence: {{fact: {{{terms}}}}}
        transitions: {{use: {{required_evidence: fact}}}}
    """
    return Run(declared, evidence=["fact"])


def age_of(run):
    return run.attempt("use").reason.removeprefix("fact is ").partition(":")[0] or "current"


@pytest.mark.parametrize(
    ("terms", "ttl"),
    [
        ("", 8),
        ("floor: binding", 10),
        ("floor: 3", 2),
        ("fidelity: 0.9, relevance: 0.8", 6),
        ("fidelity: 0", 1),
        ("floor: structural, ttl_steps: 3", 3),
        ("ttl_steps: 3, max_age: 1h", 3),
    ],
)
def test_stale_from_the_ttl_and_expired_from_twice_that(terms, ttl):
    run, ages = holding(terms), []
    for _ in range(2 * ttl + 1):
        ages.append(age_of(run))
        run.wait(1)
    assert ages == ["current"] * ttl + ["stale"] * ttl + ["expired"]


@pytest.mark.parametrize("terms", ["max_age: 15m", "max_age: 15m, ttl_steps: 9"])
@pytest.mark.parametrize(
    ("seconds", "age"), [(899, "current"), (900, "stale"), (1799, "stale"), (1800, "expired")]
)
def test_the_clock_ages_in_the_same_way(terms, seconds, age):
    run = holding(terms)
    run.wait(seconds=seconds)
    assert age_of(run) == age


@pytest.mark.parametrize("terms", ["floor: structural", "max_age: 15m"])
def test_what_steps_do_not_age(terms):
    run = holding(terms)
    run.wait(100)
    assert age_of(run) == "current"


def test_accept_stale_warns_and_lets_nothing_expired_through():
    run = holding("ttl_steps: 1, accept_stale: true")
    run.wait(1)
    outcome = run.attempt("use")
    assert (said(outcome), outcome.warnings) == ("CONTINUE", ["fact is stale"])
    run.wait(1)
    assert age_of(run) == "expired"


def test_only_steps_age_and_adding_again_renews():
    run = holding("ttl_steps: 1")
    run.state.slice()
    assert [age_of(run) for _ in range(3)] == ["current"] * 3
    run.wait(5)
    run.state.add_evidence("fact")
    assert age_of(run) == "current"


def test_expired_records_are_kept_until_they_are_dropped():
    run = holding("ttl_steps: 1")
    run.wait(1)
    run.state.drop_expired()
    run.wait(1)
    assert age_of(run) == "expired"
    run.state.drop_expired()
    assert "evidence" not in run.state.to_dict()


PUBLISHING = """
    evidence: {tests: {ttl_steps: 3, accept_stale: true}, scan: {max_age: 1h}}
    gates: {polite: {checks: {calm: '!args.text.contains("!")'}}}
    publications: {notes: {sources: [tests, scan], required_gate_id: polite}}
    transitions: {announce: {publishes: notes}, cite: {required_evidence: notes}}
"""


def test_publishing_needs_its_gate_and_current_sources():
    run = Run(PUBLISHING, evidence=["tests", "scan"])
    assert said(run.attempt("cite")) == "COLLECT_EVIDENCE: missing notes: do announce"
    assert run.attempt("announce", text="Out!").kind == "abstain"
    run.wait(3)
    assert run.attempt("announce", text="Out.").missing_evidence == ["tests"]
    with pytest.raises(ValueError, match="only a move releases"):
        run.state.add_evidence("notes")


@pytest.mark.parametrize("passing", [{"steps": 1}, {"hours": 1}])
def test_a_publication_is_as_fresh_as_its_least_fresh_source(passing):
    run = Run(PUBLISHING, evidence=["tests", "scan"])
    run.wait(2)
    assert said(run.attempt("announce", text="Out.")) == "PUBLISH"
    assert said(run.attempt("cite")) == "CONTINUE"
    run.wait(**passing)
    assert said(run.attempt("cite")) == "COLLECT_EVIDENCE: notes is stale: do announce"
