import json

import pytest


def using(value, condition):
    checks = json.dumps({"c": {"condition": condition}})
    return f"constants: {{x: {value}}}\ntransitions: {{go: {{tool: go, checks: {checks}}}}}\n"


@pytest.mark.parametrize(
    ("value", "condition", "words"),
    [
        ("'500'", "args.n <= x", '"500", which is text'),
        ("'1,000.50'", "x > args.n", "which is text"),
        ("$500", "args.a + args.b < x && args.ok", "which is text"),
        ("500 EUR", "args.n < x", "which is text"),
        ("{gold: '5', name: Gold}", "args.n < x.gold", "which is text"),
        ("{gold: 9, plain: '5'}", "args.n < x[args.tier]", '"5", which is text'),
        ("'0.2'", "9 > args.n * x", "* cannot take"),
        ("'30'", "now - date(args.day) < days(x)", "days(x) fail"),
        ("30", "now - date(args.day) < x", "< cannot take"),
        ("01/02/2024", "date(args.day) < date(x)", "not a date that reads one way"),
        ("31.12.2024", "args.day < x", "not as a date"),
        ("2024-02-01", "now < x", "< cannot take"),
        ("'a, b'", "args.name in x", "in cannot take"),
        ("'3'", "size(args.items) == x", "== cannot take"),
        ("no", "x || args.ok", "|| cannot take"),
        ("yes", "x", "a yes or no is needed"),
    ],
)
def test_a_constant_that_cannot_compare(check, value, condition, words):
    [finding] = [f for f in check(using(value, condition)).findings if f.code != "unreachable"]
    assert (finding.code, finding.subjects, finding.line) == ("incomparable-constant", ("x",), 3)
    assert words in finding.message


@pytest.mark.parametrize(
    ("value", "condition"),
    [
        ("500", "args.n <= x && 0.5 < x && args.n * 1.5 < x"),
        ("'500'", "args.code == x"),
        ("'500'", "args.n < int(x) && double(x) > args.m && size(x) < args.k && 1 < x.size()"),
        ("{limit: 5, code: '500'}", "args.n < x.limit && args.code == x.code"),
        ("2024-02-01", "args.day < x && now < date(x)"),
        ("'09:00'", "args.time >= x"),
        ("01/02/2024", "now < date(x, '%d/%m/%Y')"),
        ("none", "x == 'none' || size(args.items) < x"),
        ("null", "x == null || args.n < x"),
        ("5", "x != null && (args.ok ? x : 'all') == args.n"),
        ("'5'", "args.items.all(x, x < 5)"),
        ("[1, 2.5, a]", "args.n in x"),
        ("[]", "args.n in x || x.exists(y, y > args.n)"),
    ],
)
def test_a_constant_that_can(found, value, condition):
    assert not found(using(value, condition))


@pytest.mark.parametrize(
    ("written", "is_found"),
    [("'05/03/2024'", True), ("'05/03/2024', '%d/%m/%Y'", False), ("'2024-03-05'", False)],
)
def test_a_date_in_the_expression_itself(check, written, is_found):
    findings = check(using("1", f"now < date({written})")).findings
    assert ("incomparable-constant" in [finding.code for finding in findings]) is is_found


def test_wherever_it_is_read(found):
    assert found("""
        constants: {most: '3', big: 1 000}
        define: {large: args.n > big}
        budgets: {b: {moves: [go], max: most}}
        transitions: {go: {tool: go, requires_human_authorization: large}}
    """) == ["incomparable-constant most:", "incomparable-constant big:", "unreachable go: go"]
