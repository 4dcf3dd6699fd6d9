import pytest

from fpf_core import Claim, MapError, SemanticMap, TransitionPrimitive
from fpf_core._analysis import search
from fpf_core._analysis.report import check_map

RELEASE = """
    transitions:
      review: {tool: review, from_state: a, to_state: b}
      ship: {tool: ship, from_state: b, to_state: out, requires_human_authorization: true}
      close: {from_state: out, to_state: closed}
"""


def claim(body):
    return f"\nclaims: {{it: {{{body}}}}}\n"


@pytest.mark.parametrize(
    ("body", "extra_move", "trace"),
    [
        ("move: ship, only_after: review", "from_state: a, to_state: b", "x ship"),
        ("state: out, only_after: review", "from_state: a, to_state: b", "x ship"),
        ("move: ship, at_most: 1", "from_state: out, to_state: b", "review ship x ship"),
        ("state: out, only_with_authorization: true", "from_state: b, to_state: out", "review x"),
        ("state: closed, always_reachable: true", "from_state: b, to_state: limbo", "review x"),
    ],
)
def test_a_claim_holds_until_a_move_breaks_it(check, found, body, extra_move, trace):
    assert check(RELEASE, claim(body)).summary() == "no findings, 1 claim proved"
    broken = f"{RELEASE}      x: {{{extra_move}}}\n"
    assert found(broken, claim(body)) == [f"claim-violated it: {trace}"]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [("review", []), ("[review, peek]", ["claim-violated it: peek ship"])],
)
def test_evidence_orders_moves_if_only_one_gives_it(found, sources, expected):
    moves = "transitions: {review: {tool: review}, ship: {required_evidence: ok}}\n"
    evidence = f"evidence: {{ok: {{sources: {sources}}}}}"
    assert found(moves, evidence, claim("move: ship, only_after: review")) == expected


@pytest.mark.parametrize(
    ("budget", "holds"),
    [
        ("max: 2, over: deny", True),
        ("max: 20, sum: 10, over: deny", True),
        ("max: 3, over: deny", False),
        ("max: 2", False),
        ("max: 2, over: deny, window: 1h", False),
        ("max: 2, over: deny, key: args.id", False),
        ("max: 2, over: deny, sum: args.n", False),
    ],
)
def test_only_a_plain_budget_that_denies_bounds_a_count(found, budget, holds):
    text = f"transitions: {{go: {{}}}}\nbudgets: {{b: {{moves: go, {budget}}}}}"
    expected = [] if holds else ["claim-violated it: go go go"]
    assert found(text, claim("move: go, at_most: 2")) == expected


def test_one_turn_can_repeat_a_call(check):
    [finding] = check("""
        evidence: {ok: {sources: allow, ttl_steps: 1}}
        transitions:
          allow: {tool: allow, from_state: a, to_state: b}
          use: {from_state: b, required_evidence: ok}
        claims: {it: {move: use, at_most: 1}}
    """).findings
    assert [(step.turn, step.call) for step in finding.steps] == [
        (1, "allow"),
        (2, "use"),
        (2, "use"),
    ]


def test_a_conditional_lock_can_be_passed(found):
    text = "transitions: {go: {from_state: a, to_state: b, requires_human_authorization: args.x}}"
    for subject in ("move: go", "state: b"):
        body = f"{subject}, only_with_authorization: true"
        assert found(text, claim(body)) == ["claim-violated it: go"]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("budgets: {b: {moves: close, max: 1, over: deny}}\nevidence: {ok: {}}", "the tool fails"),
        ("evidence: {ok: {sources: open}}", "time passes until ok is no longer current"),
        ("evidence: {ok: {sources: open, max_age: 1h}}", "time passes"),
        ("evidence: {ok: {sources: open, floor: 0, invalidated_by: close}}", "the tool fails"),
        ("evidence: {ok: {sources: {tool: open, when: result.x}, floor: 0}}", "gives no ok"),
        ("evidence: {ok: {sources: open, floor: 0}}", None),
        ("evidence: {ok: {sources: look}}", None),
    ],
)
def test_a_run_can_get_stuck_by_failing_or_waiting(check, text, note):
    moves = """
        transitions:
          open: {tool: open, from_state: a, to_state: b}
          close: {tool: close, from_state: b, to_state: closed, required_evidence: ok}
    """
    report = check(moves, text, claim("state: closed, always_reachable: true"))
    assert [note in finding.steps[-1].note for finding in report.findings] == [True] * bool(note)


def test_the_trace_has_the_fewest_calls_and_not_the_fewest_moves(found):
    assert found("""
        evidence: {x: {sources: get_x}, y: {sources: get_y}}
        transitions:
          direct: {from_state: a, to_state: c, required_evidence: [x, y]}
          first: {from_state: a, to_state: b}
          second: {from_state: b, to_state: c}
        claims: {it: {state: c, only_with_authorization: true}}
    """) == ["claim-violated it: first second"]


def test_twenty_kinds_of_evidence_are_no_obstacle(check):
    names = [f"e{n}" for n in range(20)]
    evidence = {name: {"sources": f"get_{name}", "ttl_steps": 1} for name in names}
    moves = {f"get_{name}": {"tool": f"get_{name}", "from_state": "a"} for name in names}
    moves["ship"] = {"from_state": "a", "to_state": "b", "required_evidence": names}
    report = check(
        f"evidence: {evidence}\ntransitions: {moves}",
        claim("move: ship, only_after: get_e7, at_most: 1"),
    )
    assert report.summary() == "no findings, 1 claim proved"


def test_a_search_that_is_cut_short_proves_nothing(check, monkeypatch):
    monkeypatch.setattr(search, "_WALK", 5)
    monkeypatch.setattr(search, "_WALK_PER_MOVE", 0)
    report = check(RELEASE, claim("move: ship, at_most: 1"))
    assert report.proved == []
    assert [finding.code for finding in report.findings] == ["not-proved"] * 2
    assert report.findings[1].message.startswith("not proved that the claim it is true")


def test_a_python_map_is_checked_without_calling_its_conditions():
    semantic_map = SemanticMap(start={"state": "a"})
    move = TransitionPrimitive("go", from_state="a", requires_human_authorization=pytest.fail)
    semantic_map.register_transition(move)
    semantic_map.register_claim(Claim("it", move="go", only_with_authorization=True))
    [finding] = check_map(semantic_map).findings
    assert str(finding).startswith("claims.it: claim-violated: ")


def test_a_python_map_needs_a_start():
    semantic_map = SemanticMap()
    semantic_map.register_transition(TransitionPrimitive("go", from_state="a"))
    with pytest.raises(MapError, match="without a start"):
        check_map(semantic_map)


@pytest.mark.parametrize(
    ("terms", "fix"),
    [("max: 2, over: deny", "lower the `max` of b to 1"), ("max: 1", "b does not bound it")],
)
def test_the_fix_for_a_count_names_what_is_wrong_with_its_budget(check, terms, fix):
    text = f"transitions: {{send: {{}}}}\nbudgets: {{b: {{moves: [send], {terms}}}}}"
    [finding] = check(text, claim("move: send, at_most: 1")).findings
    assert fix in finding.fix


ORDER = "evidence: {order: {sources: {tool: get_order, key: args.id}, floor: structural}}\n"
QUOTE = "evidence: {quote: {sources: open, floor: structural}}\n"
SOME = "required_evidence: {order: args.id}, checks: {some: args.amount > 0}"


def closing(terms, *others):
    moves = [f"close: {{tool: close, from_state: b, to_state: closed, {terms}}}", *others]
    opening = "open: {tool: open, from_state: a, to_state: b}"
    return f"transitions: {{{', '.join([opening, *moves])}}}\n"


def budget(terms):
    return f"budgets: {{paid: {{moves: [close], over: deny, {terms}}}}}\n"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (ORDER + closing(SOME) + budget("sum: args.amount, max: order.total"), "budget paid"),
        (ORDER + closing(SOME) + budget("sum: args.amount, max: 100"), "budget paid"),
        (ORDER + closing(SOME) + budget("key: args.id, max: 1"), "budget paid"),
        (closing("checks: {early: 'now < date(\"2030-01-01\")'}"), "the time for close"),
        (QUOTE + closing("required_evidence: quote, checks: {c: quote < 5}"), "of quote"),
        (
            ORDER + closing("optional_evidence: {order: '*'}, checks: {c: size(order) == 0}"),
            "what order says",
        ),
        (
            "evidence: {who: {sources: ask_who, write_once: true}}\n"
            + closing("required_evidence: who, checks: {c: who.adult}"),
            "what who says",
        ),
    ],
)
def test_a_way_out_that_data_can_close_for_good_proves_nothing(check, text, reason):
    always = claim("state: closed, always_reachable: true")
    [finding] = check(text, always).findings
    assert (finding.code, reason in finding.message) == ("not-proved", True), finding.message
    another_way = text.replace("transitions: {", "transitions: {quit: {to_state: closed}, ")
    assert check(another_way, always).proved == ["it"]


@pytest.mark.parametrize(
    "text",
    [
        ORDER + closing("required_evidence: {order: args.id}, checks: {c: order.total < 5}"),
        ORDER + closing(SOME) + budget("sum: args.amount, max: 100, window: 1d"),
        closing("checks: {open: now.getHours() < 17}"),
        "evidence: {quote: {sources: price, floor: structural}}\n"
        + closing("required_evidence: quote, checks: {c: quote < 5}", "price: {tool: price}"),
    ],
)
def test_data_that_can_be_replaced_closes_no_way_out(check, text):
    assert check(text, claim("state: closed, always_reachable: true")).proved == ["it"]
