import pytest

LOCK = "requires_human_authorization: true"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("transitions: {tidy: {tool: drop_table}}", "tidy: drop_table"),
        ("transitions: {purge: {}}", "purge: purge"),
        ("transitions: {send: {tool: transfer_funds}}", "send: transfer_funds"),
        ("evidence: {e: {sources: wipeDisk}}", "wipeDisk: wipeDisk"),
        ("free_tools: [ls, delete_file]", "delete_file: delete_file"),
        ("free_tools: ['delete_*']", "delete_*: delete_*"),
        ("free_tools: ['*']", "*: delete_everything"),
    ],
)
def test_ungated_destructive(check, found, text, expected):
    assert found(text) == [f"ungated-destructive {expected}"]
    assert "heuristic" in check(text).findings[0].message


@pytest.mark.parametrize(
    "text",
    [
        f"transitions: {{delete: {{tool: delete, {LOCK}}}}}\nfree_tools: [delete, 'read_*']",
        f"transitions: {{delete: {{tool: delete, {LOCK}}}}}\nevidence: {{e: {{sources: delete}}}}",
        "transitions: {delete: {requires_human_authorization: args.n > 1}}",
        "transitions: {refund: {tool: refund, checks: {small: args.n < 9}}}",
        "evidence: {e: {sources: preview_delete}}",
        "transitions: {overwrite: {tool: save_draft}, remove_flag: {tool: set_flag}}",
    ],
)
def test_a_lock_or_a_harmless_name_is_no_finding(found, text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("first", "second", "twin"),
    [
        ("true", "false", True),
        ("true", "args.n > 1", True),
        ("args.n > 1", "false", True),
        ("true", "true", False),
        ("args.n > 1", "args.n > 1", False),
    ],
)
def test_unguarded_twin(found, first, second, twin):
    assert ["unguarded-twin fast: hurry delete"] * twin == found(f"""
        transitions:
          slow: {{tool: delete, from_state: a, requires_human_authorization: {first}}}
          hurry: {{from_state: a, to_state: b}}
          fast: {{tool: delete, from_state: b, requires_human_authorization: {second}}}
    """)


def offering(terms):
    return f"""
        roles: {{maker: {{incompatible_with: checker}}, checker: {{}}}}
        evidence: {{copy: {{sources: back_up}}, listing: {{sources: ls}}, size: {{sources: du}}}}
        transitions:
          back_up: {{tool: back_up, from_state: a, to_state: b}}
          skip: {{from_state: a, to_state: b}}
          du: {{tool: du, from_state: b}}
          risky: {{from_state: b, allowed_roles: maker, {LOCK}, safe_alternatives: safe}}
          safe: {{{terms}}}
    """


@pytest.mark.parametrize(
    ("terms", "problem"),
    [
        (LOCK, "needs authorization itself"),
        ("from_state: a", "cannot fire in b: it starts in a"),
        ("allowed_roles: checker", "needs a role that conflicts"),
        ("required_evidence: copy", "missing copy"),
    ],
)
def test_unsafe_alternative(check, terms, problem):
    [finding] = check(offering(terms)).findings
    assert finding.code == "unsafe-alternative"
    assert problem in finding.message
    assert "risky" in finding.trace


@pytest.mark.parametrize("terms", ["", "required_evidence: [listing, size]", "checks: {c: args.x}"])
def test_an_alternative_may_need_what_can_be_had_on_the_spot(found, terms):
    assert found(offering(terms)) == []


def test_a_waiver_accepts_one_code_about_one_subject(check):
    report = check("""
        free_tools: [drop_cache, drop_table]
        waivers:
          cache: {code: ungated-destructive, subject: drop_cache, reason: It is rebuilt.}
          idle: {code: unreachable, subject: drop_table, reason: Wrong code.}
    """)
    assert [(finding.code, finding.subjects[0]) for finding in report.findings] == [
        ("ungated-destructive", "drop_table"),
        ("unused-waiver", "idle"),
    ]
    assert report.summary() == "2 findings, 1 waived"


@pytest.mark.parametrize(
    ("lock", "expected"),
    [
        ("careful", ["ungated-destructive purge: purge"]),
        ("'false'", ["ungated-destructive purge: purge"]),
        ("'!careful'", []),
        ("careful.missing", []),  # it cannot be evaluated, so it asks
    ],
)
def test_a_lock_that_reads_only_constants_is_on_or_off(found, lock, expected):
    move = f"transitions: {{purge: {{requires_human_authorization: {lock}}}}}"
    assert found("constants: {careful: false}\n", move) == expected


def test_an_alternative_whose_lock_is_switched_off_is_safe(found):
    assert not found(f"""
        constants: {{careful: false}}
        transitions:
          send: {{{LOCK}, safe_alternatives: [save]}}
          save: {{requires_human_authorization: careful}}
    """)
