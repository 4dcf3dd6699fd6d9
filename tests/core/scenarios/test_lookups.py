import pytest

from fpf_core import MapError, ThinkingMapTraversal
from fpf_core._scenarios.report import narration
from fpf_core._turn.fetching import MAX_LOOKUPS
from tests.core.scenarios.support import run
from tests.core.support import load

ENGINE = ThinkingMapTraversal(
    load("""
    constants: {most: 100}
    evidence:
      order: {sources: {tool: get_order, key: args.id, fetch: true}}
      user: {sources: {tool: get_user, key: result.id, fetch: {user_id: key}}, live: true}
      flag: {sources: {tool: get_flag, key: args.id, when: result.found, fetch: true}}
      form: {}
    gates:
      flagged: {checks: {c: {required_evidence: {flag: args.id}}}}
    rules:
      stop: {kind: block, moves: ship, condition: {gate_passes: flagged}}
    transitions:
      refund:
        tool: refund
        required_evidence: {order: args.id, user: order.user}
        checks: {small: args.n <= most, active: user.active}
        requires_human_authorization: args.n > 50
      file: {tool: file, required_evidence: {order: args.id, form: null}}
      pay: {tool: pay, optional_evidence: {flag: args.id}, checks: {clear: flag == null}}
      ship: {tool: ship}
      void:
        tool: void
        checks:
          c:
            any_of:
              - required_evidence: form
              - {required_evidence: {order: args.id}, condition: order.new}
              - required_evidence: {flag: args.id}
    """)
)
ORDER = "{tool: get_order, args: {id: a}, result: {user: u}}"
USER = "{tool: get_user, args: {user_id: u}, result: {id: u, active: true}}"


def holds(steps):
    played = run(steps, ENGINE)
    assert played.difference is None, narration(played)
    return played


def test_joins_are_followed_and_only_live_evidence_is_fetched_twice():
    holds(f"""
        - {{call: refund, args: {{id: a, n: 1}}, lookups: [{ORDER}, {USER}]}}
        - {{call: refund, args: {{id: a, n: 1}}, lookups: [{{tool: get_user, failed: true}}],
           expect: collect_evidence, reason: 'get_user was called, and failed'}}
    """)


@pytest.mark.parametrize(("active", "outcome"), [("true", "continue"), ("false", "abstain")])
def test_a_yes_stands_if_the_call_is_still_legal(active, outcome):
    holds(f"""
        - {{call: refund, args: {{id: a, n: 60}}, lookups: [{ORDER}, {USER}], expect: escalate}}
        - wait: 1h
        - {{approve: refund, lookups: {USER.replace("true", active)}, expect: {outcome}}}
    """)


def test_a_tool_answers_as_it_last_did():
    holds("""
        - {call: refund, args: {id: a, n: 1}, reason: the scenario gives no result}
        - {call: get_order, args: {id: a}, result: {user: u}}
        - {call: get_user, args: {user_id: u}, result: {id: u, active: true}}
        - {call: refund, args: {id: a, n: 1}, expect: continue}
    """)


def test_nothing_is_fetched_for_a_call_that_is_refused_anyway():
    story = holds("""
        - {call: refund, args: {id: a, n: 101}, lookups: [], expect: abstain}
        - {call: file, args: {id: a}, lookups: [], expect: collect_evidence}
        - set: {constants: {most: 0}}
        - {call: refund, args: {id: a, n: 1}, lookups: [], expect: abstain}
    """)
    assert story.played[0].outcome.explanation == "small fails"


@pytest.mark.parametrize("tool", ["pay", "ship"])
@pytest.mark.parametrize(
    ("answer", "is_legal"),
    [("result: {found: false}", True), ("result: {found: true}", False), ("failed: true", False)],
)
def test_what_forbids_is_looked_for_and_a_failure_is_no_absence(tool, answer, is_legal):
    step = f"- {{call: {tool}, args: {{id: a}}, lookups: {{tool: get_flag, {answer}}}}}"
    played = run(step, ENGINE).played[0]
    assert (len(played.guards_calls), played.outcome.legal) == (1, is_legal)


def test_the_ways_of_an_any_of_are_fetched_one_at_a_time():
    holds("""
        - {call: void, args: {id: a}, lookups: {tool: get_order, result: {new: true}}}
        - call: void
          args: {id: b}
          lookups: [{tool: get_order, failed: true}, {tool: get_flag, result: {found: true}}]
    """)


def test_lookups_stop_at_the_limit():
    results = [f"{{tool: get_flag, args: {{id: {n}}}, result: {{found: true}}}}" for n in range(99)]
    step = f"- {{call: pay, args: {{id: {list(range(99))}}}, lookups: [{', '.join(results)}]}}"
    played = run(step, ENGINE).played[0]
    assert len(played.guards_calls) == MAX_LOOKUPS
    assert f"a turn makes at most {MAX_LOOKUPS} lookups" in played.outcome.reason


def test_the_story_shows_lookups_and_what_a_failed_check_read():
    lookups = f"[{ORDER}, {USER.replace('true', 'false')}]"
    story = narration(run(f"- {{call: refund, args: {{id: a, n: 1}}, lookups: {lookups}}}", ENGINE))
    assert 'the guard calls get_order {"id":"a"}' in story
    assert "read: user.active = false" in story


def test_a_lookup_that_was_not_made_is_a_difference():
    played = run(f"- {{call: file, args: {{id: a}}, lookups: {ORDER}}}", ENGINE)
    assert played.difference == (("lookups",), 'get_order {"id":"a"}', "none")
    with pytest.raises(MapError, match="did you mean 'get_order'"):
        run("- {call: file, lookups: {tool: get_ordr}}", ENGINE)


def test_an_edit_looks_up_what_a_graph_does_for_the_call_as_it_was_and_as_it_is():
    other = ", ".join([ORDER.replace("id: a", "id: b"), USER]).replace(": u", ": v")
    holds(f"""
        - {{call: refund, args: {{id: a, n: 60}}, lookups: [{ORDER}, {USER}], expect: escalate}}
        - {{approve: refund, args: {{id: b, n: 60}}, lookups: [{other}, {USER}]}}
    """)
