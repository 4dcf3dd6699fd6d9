import pytest

PIPELINE = """
    transitions:
      test: {tool: test, from_state: a, to_state: b}
      build: {tool: build, from_state: b, to_state: c}
      ship: {tool: ship, from_state: c, to_state: d, required_evidence: [green]}
      close: {from_state: d, to_state: e}
"""


def test_a_misspelt_state_is_one_finding_with_its_consequences(check):
    [finding] = check("""\
        transitions:
          review: {from_state: a, to_state: reviewd}
          close: {from_state: shipped, to_state: closed}
          ship: {from_state: reviewed, to_state: shipped}
    """).findings
    assert (finding.code, finding.line) == ("unreachable", 6)
    assert finding.message == (
        "state reviewed can never be reached: no move leads there;"
        " this also cuts off move ship, state shipped, move close and state closed"
    )
    assert "reviewd" in finding.fix


def test_an_island_of_states_is_one_finding(found):
    assert found("""
        transitions:
          go: {from_state: a}
          there: {from_state: x, to_state: y}
          back: {from_state: y, to_state: x}
    """) == ["unreachable x:"]


@pytest.mark.parametrize(
    ("bridges", "expected"),
    [("[]", ["unreachable two:"]), ("[{target_context_id: two, entry_states: [x]}]", [])],
)
def test_a_context_needs_a_bridge(found, bridges, expected):
    assert expected == found(f"""
        start: {{context: one, state: a}}
        contexts: {{one: {{bridges_to: {bridges}}}, two: {{}}}}
        transitions:
          stay: {{context_id: one, from_state: a}}
          go: {{context_id: two, from_state: x, to_state: y}}
          idle: {{context_id: two}}
    """)


@pytest.mark.parametrize(
    ("terms", "rest", "reason"),
    [
        ("checks: {off: enabled}", "constants: {enabled: false}", "needs enabled"),
        ("", "budgets: {b: {moves: [go], max: 0, over: deny}}", "0 of 0 left"),
        ("", "rules: {r: {kind: block, condition: {is_state: a}}}", "a rule blocks this"),
        ("", "work_plans: {p: {moves: [later, go]}}", "later is next"),
        ("required_work: [later]", "", "do later first"),
        (
            "allowed_roles: [both]",
            "roles: {x: {incompatible_with: y}, y: {}, both: {specializes: [x, y]}}",
            "incompatible",
        ),
    ],
)
def test_a_move_that_a_guard_always_stops(check, terms, rest, reason):
    moves = f"{{go: {{from_state: a, to_state: b, {terms}}}, later: {{from_state: b}}}}"
    [finding] = check(f"transitions: {moves}\n{rest}").findings
    assert (finding.code, finding.trace) == ("unreachable", ["go"])
    assert reason in finding.message


@pytest.mark.parametrize(
    ("terms", "rest"),
    [
        ("checks: {small: args.n < 3}", ""),
        ("allowed_roles: [x]", "roles: {x: {incompatible_with: y}, y: {}}"),
        ("", "roles: {x: {}}\nrules: {r: {kind: block, condition: {not: {role_active: x}}}}"),
        ("", "rules: {r: {kind: block, condition: {not: {risk_above: high}}}}"),
        ("", "budgets: {b: {moves: [go], max: 0}}"),
        ("required_evidence: [e]", "evidence: {e: {}}"),
        ("required_evidence: {e: args.id}", "evidence: {e: {ask: Which?}}"),
        ("required_evidence: [e]", "evidence: {e: {awaits: paid}}"),
        (
            "required_evidence: {e: '*'}",
            "evidence: {e: {sources: [{tool: t, each: result, key: item}]}}",
        ),
        (
            "required_evidence: [e, f]",
            "evidence: {e: {sources: x, ttl_steps: 1}, f: {sources: y, ttl_steps: 1}}",
        ),
        ("checks: {ban: {when: args.x, condition: false}}", ""),
    ],
)
def test_what_the_data_or_the_host_can_allow_is_no_finding(found, terms, rest):
    assert found(f"transitions: {{go: {{from_state: a, to_state: b, {terms}}}}}\n{rest}") == []


def test_evidence_that_is_stale_on_arrival(check):
    [finding] = check(PIPELINE, "evidence: {green: {sources: test, ttl_steps: 1}}").findings
    assert (finding.code, finding.trace) == ("unobtainable-evidence", ["test", "build", "ship"])
    assert "`ttl_steps: 2`" in finding.fix


@pytest.mark.parametrize(
    "life", ["ttl_steps: 2", "ttl_steps: 1, accept_stale: true", "max_age: 1s"]
)
def test_evidence_that_just_lasts(found, life):
    assert found(PIPELINE, f"evidence: {{green: {{sources: test, {life}}}}}") == []


@pytest.mark.parametrize(
    ("green", "cause"),
    [
        ("sources: test, invalidated_by: build", "build drops green on the way"),
        ("sources: ship", "comes only from ship"),
        ("sources: {tool: test, key: args.id}", "every source gives it a key"),
        ("sources: {tool: look, valid_if: false}", "no source ever accepts a result"),
    ],
)
def test_evidence_that_cannot_be_had(check, green, cause):
    [finding] = check(PIPELINE, f"evidence: {{green: {{{green}}}}}").findings
    assert finding.code == "unobtainable-evidence"
    assert cause in finding.message


@pytest.mark.parametrize("drop", ["key: args.id", "when: args.clean"])
def test_a_drop_that_may_miss_is_no_finding(found, drop):
    green = f"{{sources: {{tool: test, key: args.id}}, invalidated_by: {{move: build, {drop}}}}}"
    keyed = PIPELINE.replace("[green]", "{green: args.id}")
    assert found(keyed, f"evidence: {{green: {green}}}") == []


@pytest.mark.parametrize(
    ("terms", "codes"), [("", []), ("required_evidence: [x]", ["unobtainable-evidence"])]
)
def test_two_moves_share_a_turn_unless_one_relies_on_the_other(check, terms, codes):
    report = check(f"""
        evidence: {{x: {{sources: get_x, ttl_steps: 1}}, y: {{sources: get_y, ttl_steps: 1}}}}
        transitions:
          get_x: {{tool: get_x, from_state: a}}
          get_y: {{tool: get_y, from_state: a, {terms}}}
          use: {{from_state: a, required_evidence: [x, y]}}
    """)
    assert [finding.code for finding in report.findings] == codes


def test_evidence_that_only_some_arguments_need(check):
    [finding] = check("""
        evidence: {ok: {sources: {tool: look, key: args.id}}}
        transitions:
          pay: {from_state: a, checks: {big: {when: args.n > 9, required_evidence: [ok]}}}
    """).findings
    assert finding.message.startswith("pay can never fire when args.n > 9: it needs ok with no key")


def test_moves_that_lack_the_same_evidence_share_a_finding(found):
    assert found("""
        evidence: {e: {sources: look}}
        transitions:
          one: {from_state: a, required_evidence: {e: args.id}}
          two: {from_state: a, required_evidence: {e: args.id}}
    """) == ["unobtainable-evidence e: one"]


def test_a_source_in_a_state_that_is_cut_off_is_two_faults(found):
    assert found("""
        evidence: {e: {sources: look}}
        transitions:
          use: {from_state: a, required_evidence: [e]}
          look: {tool: look, from_state: x}
    """) == ["unobtainable-evidence e: use", "unreachable x:"]


@pytest.mark.parametrize(
    ("life", "count"), [("ttl_steps: 3", 0), ("max_age: 1h", 0), ("floor: 0", 1)]
)
def test_evidence_that_forbids_can_be_waited_out_if_it_expires(found, life, count):
    assert count == len(
        found(f"""
            evidence: {{flag: {{sources: scan, {life}}}}}
            rules: {{r: {{kind: block, moves: [pass], condition: {{evidence_fresh: flag}}}}}}
            transitions:
              scan: {{tool: scan, from_state: a, to_state: b}}
              pass: {{from_state: b}}
        """)
    )


def test_a_rule_that_forbids_what_the_move_needs_is_the_cause(check):
    [finding] = check("""
        evidence: {e: {sources: look}}
        rules: {r: {kind: block, condition: {evidence_fresh: e}}}
        transitions: {use: {from_state: a, required_evidence: e}}
    """).findings
    assert (finding.code, finding.trace) == ("unreachable", ["look", "use"])
