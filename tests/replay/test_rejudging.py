"""A shadow-mode audit log is judged again, as a guard would judge it. The model is scripted."""

import json
import random
from itertools import cycle

import pytest
from langchain_core.tools import tool

from fpf_langgraph import AuditLog
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent
from tests.replay.support import complaint, decision, fpf, lines, replayed

OLD = """
fpf: 2
free_tools: [get_stock]
roles: {clerk: }
evidence:
  order: {sources: {tool: get_order, key: args.id}, max_age: 1h}
  plan: {}
budgets: {daily: {moves: refund, max: 900, sum: args.amount, over: deny}}
transitions:
  refund:
    tool: refund
    allowed_roles: clerk
    required_evidence: {order: args.id, plan: }
    checks: {within: args.amount <= order.total + plan.extra}
"""
EDITS = {
    "a check": ("order.total + plan.extra", "order.total"),
    "an age": ("1h", "15m"),
    "a budget": ("900", "200"),
    "a role": ("clerk", "chief"),
    "a new source": ("get_order, key: args.id}", "[get_order, get_stock], key: args.id}"),
}


@tool
def get_order(id: str):
    """Look up an order."""
    return {"total": 50}


@tool
def get_stock(id: str):
    """Look up the stock."""
    return {"total": 1}


@tool
def refund(id: str, amount: int = 55):
    """Refund an order."""
    return "Refunded."


def shadowed(folder, name, text, kind="node", **options):
    """Writes a map, and the log of the same traffic under it."""
    rules, log = folder / f"{name}.yaml", folder / f"{name}.jsonl"
    rules.write_text(text)
    options = {"mode": "shadow", "roles": ["clerk"], "evidence": {"plan": {"extra": 10}}} | options
    agent, chance = Agent(kind, is_async=False), random.Random(1)
    agent.build(text, [get_order, get_stock, refund], on_decision=AuditLog(log), **options)
    calls = [call(name, id="A") for name in ("get_order", "get_stock", "refund")]
    calls += [call("refund", id="A", amount=amount) for amount in (20, 70, "much")]
    for _ in range(14):
        agent.say(chance.sample(calls, chance.randint(1, 2)))
        agent.clock.advance("10m")
    return rules, log


@pytest.mark.parametrize(("edit", "kind"), list(zip(EDITS, cycle(["node", "middleware"]))))
def test_the_verdicts_are_those_of_a_guard_with_the_new_map(tmp_path, edit, kind):
    old, old_log = shadowed(tmp_path, "old", OLD, kind)
    new, new_log = shadowed(tmp_path, "new", OLD.replace(*EDITS[edit]), kind)
    before = replayed(old_log.read_bytes(), map_path=old)
    after = replayed(new_log.read_bytes(), map_path=new)
    assert replayed(old_log.read_bytes(), map_path=new) == after
    changed = [
        b["call"] for a, b in zip(before, after, strict=True) if a["outcome"] != b["outcome"]
    ]
    result = fpf("diff", old, new, old_log, "--json")
    assert [json.loads(line)["call"] for line in result.stdout.splitlines()] == changed != []
    assert result.stderr == ""
    assert "judged again" in fpf("replay", new, old_log).stdout


def test_the_commands_options_are_added_to_the_log(tmp_path):
    rules, log = shadowed(tmp_path, "none", OLD, roles=[])
    _, as_clerk = shadowed(tmp_path, "clerk", OLD)
    rows = replayed(log.read_bytes(), "--role", "clerk", map_path=rules)
    assert rows == replayed(as_clerk.read_bytes(), map_path=rules)


def test_only_shadow_mode_logs_results_and_never_to_the_stream(tmp_path):
    _, log = shadowed(tmp_path, "enforced", OLD, mode="enforce")
    assert '"facts"' not in log.read_text()
    agent = Agent("node", is_async=False).build(mode="shadow")
    agent.model.script[:] = [call("preview", table="logs"), "done"]
    (streamed,) = agent.stream({"messages": ["go"]}, stream_mode="custom")
    assert "facts" not in streamed


def test_a_log_that_lacks_a_threads_first_turns_says_so(tmp_path):
    rules, log = shadowed(tmp_path, "old", OLD)
    late = "".join(log.read_text().splitlines(keepends=True)[4:])
    assert "lacks the first turns of 1 run" in fpf("diff", rules, rules, "-", stdin=late).stderr


def test_a_log_without_facts_is_compared_as_far_as_it_can_be(tmp_path):
    text = """
        fpf: 1
        evidence: {order: {sources: get_order}}
        transitions:
          pay: {tool: pay, checks: {small: args.amount < 100}}
          refund: {tool: refund, required_evidence: order, checks: {small: order.total < 100}}
    """
    old, new = tmp_path / "old.yaml", tmp_path / "new.yaml"
    old.write_text(text)
    new.write_text(text.replace("100", "10"))
    log = lines(
        *(
            decision(step=step, tool=name, args={"amount": 50}, outcome="continue")
            for step, name in enumerate(["get_order", "refund", "pay"])
        )
    )
    result = fpf("diff", old, new, "-", "--json", stdin=log)
    assert [json.loads(line)["tool"] for line in result.stdout.splitlines()] == ["pay"]
    assert "Could not compare 1 of 3 calls" in result.stderr
    assert "shown as recorded" in fpf("replay", new, "-", stdin=log).stderr


@pytest.mark.parametrize(
    "damage",
    [
        {"time": "yesterday"},
        {"facts": {"roles": [], "risk_level": "grave", "constants": {}, "evidence": []}},
        {"blockers": [{"rule": "a", "message": "b", "values": [7]}]},
    ],
)
def test_damage_is_named(damage):
    assert f"damaged at {next(iter(damage))}" in complaint(lines(decision(**damage)))


def test_a_log_under_its_own_map_counts_what_a_lookup_would_have_settled(tmp_path):
    rules, log = shadowed(tmp_path, "old", OLD)
    recorded = fpf("replay", rules, log).stdout.splitlines()
    again = fpf("replay", rules, log, "--role", "clerk").stdout.splitlines()
    assert "as the audit log recorded them" in recorded[0]
    assert recorded[5].startswith("A lookup would have settled")
    assert recorded[5] == again[5]


@pytest.mark.parametrize(
    ("rule", "setting", "cause"),
    [
        ("origins: {args.id: user_message}", "", "`origins`"),
        ("requires_human_authorization: args.id == 'B'", "sensitive: {id: drop}", "`sensitive`"),
    ],
)
def test_a_verdict_that_is_kept_is_put_down_to_its_own_cause(tmp_path, rule, setting, cause):
    text = f"{OLD}    {rule}\n{setting}\n".replace("key: args.id", "key: '1'")
    old, log = shadowed(tmp_path, "old", text.replace("order: args.id", "order: '1'"))
    new = tmp_path / "new.yaml"
    new.write_text(old.read_text().replace("900", "800"))
    for command in (("replay", new), ("diff", old, new)):
        (note,) = fpf(*command, log).stderr.splitlines()
        assert [name for name in ("`origins`", "`sensitive`") if name in note] == [cause]


def test_a_tenants_constants_replace_those_of_the_log(tmp_path):
    text = OLD.replace("plan.extra", "extra") + "constants: {extra: 0}"
    rules, log = shadowed(tmp_path, "small", text, constants={"extra": 10})
    _, expected = shadowed(tmp_path, "large", text, constants={"extra": 30})
    (tmp_path / "tenant.yaml").write_text("extra: 30")
    rows = replayed(log.read_bytes(), "--constants", tmp_path / "tenant.yaml", map_path=rules)
    assert rows == replayed(expected.read_bytes(), map_path=rules)
    assert rows != replayed(log.read_bytes(), map_path=rules)


@tool
def open_case():
    """Open a case."""
    return "Opened."


@tool
def pay(amount: int):
    """Pay."""
    if amount == 1:
        raise TimeoutError
    return "Error: declined" if amount == 2 else "Paid."


def compared(folder, text, edit, calls, **options):
    """What `fpf diff` makes of an edit to a map, on a log of these calls under the map."""
    old, new, log = folder / "old.yaml", folder / "new.yaml", folder / "log.jsonl"
    old.write_text(text)
    new.write_text(text.replace(*edit))
    options |= {"on_decision": AuditLog(log), "handle_tool_errors": True}
    Agent("node", is_async=False).build(text, [open_case, pay, get_order], **options).say(*calls)
    result = fpf("diff", old, new, log, "--json")
    return [json.loads(line)["call"] for line in result.stdout.splitlines()], result.stderr


def test_a_call_that_ran_has_succeeded_though_failed_if_has_no_result_to_read(tmp_path):
    text = """
        fpf: 2
        failed_if: result.startsWith("Error")
        free_tools: get_order
        start: {state: new}
        transitions:
          open: {tool: open_case, from_state: new, to_state: open}
          pay: {tool: pay, from_state: open, checks: {small: args.amount < 50}}
    """
    calls = [call("open_case"), call("pay", amount=20)]
    assert compared(tmp_path, text, ("50", "10"), calls) == ([1], "")


ONCE = """
    fpf: 2
    free_tools: [get_order, open_case]
    transitions: {pay: {tool: pay, failed_if: result != "Paid."}}
    budgets: {once: {moves: pay, max: 1, over: deny, release_on: failure}}
"""
UNPAID = """
    fpf: 2
    free_tools: [get_order, open_case]
    evidence: {paid: {sources: pay}}
    transitions: {pay: {tool: pay, optional_evidence: paid, checks: {once: paid == null}}}
"""


@pytest.mark.parametrize("mode", ["shadow", "enforce"])
@pytest.mark.parametrize(("text", "edit"), [(ONCE, ("max: 1", "max: 2")), (UNPAID, ("==", "!="))])
def test_what_follows_a_call_that_raised_is_not_guessed(tmp_path, mode, text, edit):
    calls = [call("pay", amount=1), call("pay", amount=20)]
    changed, notes = compared(tmp_path, text, edit, calls, mode=mode)
    assert 1 not in changed and "Could not compare" in notes
    assert mode == "enforce" or "1 of 2 calls, because of an earlier call that failed" in notes


def test_a_failure_that_the_log_shows_gives_its_charge_back(tmp_path):
    calls = [call("pay", amount=amount) for amount in (2, 20, 30)]
    assert compared(tmp_path, ONCE, ("max: 1", "max: 2"), calls, mode="shadow") == ([2], "")


FETCHING = """
    fpf: 2
    evidence: {order: {sources: {tool: get_order, fetch: {id: "'A'"}}}}
    transitions:
      pay: {tool: pay, required_evidence: order}
      open: {tool: open_case}
"""


def test_the_guards_own_lookups_are_told_from_the_models_calls(tmp_path):
    compared(tmp_path, FETCHING, ("", ""), [call("pay", amount=20)])
    rules, log = tmp_path / "old.yaml", tmp_path / "log.jsonl"
    rows = replayed(log.read_bytes(), map_path=rules)
    assert [(row["tool"], row.get("fetched")) for row in rows] == [
        ("get_order", True),
        ("pay", None),
    ]
    assert "The calls include 1 lookup that the guard made." in fpf("replay", rules, log).stdout
