"""A conversation's rules in a replay: what would be asked, told, withheld and owed."""

import pytest

from fpf_langgraph import AuditLog
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent
from tests.replay.support import decision, fpf, lines, replayed, turn, turns

RULES = """
fpf: 2
free_tools: [get_customer, get_bill, add_note]
evidence:
  verified: {sources: [verify]}
  line:
    sources:
      tool: get_line
      key: args.id
      absent_if: type(result) == string && result.contains("no such line")
withhold:
  identity: {tool: get_customer, fields: [birth_date], until: verified}
rules:
  abroad: {kind: hint, about: line, condition: line.abroad, description: Offer roaming.}
budgets:
  one_at_a_time: {moves: [refill], max: 1, window: turn, over: deny}
commitments:
  check_the_payment:
    description: Look the bill up again.
    after: {move: pay, key: args.id}
    met_by: {tool: get_bill, key: args.id}
  note_the_refill:
    after: {move: refill, key: args.id}
    met_by: {tool: add_note, key: args.id, call: {id: key}}
transitions:
  refill:
    tool: refill
    required_evidence: {line: args.id}
    checks:
      active:
        description: Only an active line can get more data.
        condition: line.status == "active"
        cites: Never add data to a suspended line.
    confirm: '"Add data to " + args.id + "?"'
    tell_user: '"You now have " + string(result.gb) + " GB."'
  open_line:
    tool: open_line
    optional_evidence: {line: args.id}
    checks: {new: line == null}
  pay: {tool: pay}
  credit:
    tool: service
    when: args.name == "credit"
    approval: [{background: true, expires: 2d}]
  ping: {tool: service, when: args.name == "ping"}
"""
ACTIVE = ("get_line", {"id": "A"}, {"status": "active", "abroad": False})
SUSPENDED = ("get_line", {"id": "S"}, {"status": "suspended", "abroad": True})
PAY = ("pay", {"id": "B1"}, "Sent.")
BYE = {"role": "assistant", "content": "Bye."}


def refill(line):
    return "refill", {"id": line}, {"gb": 5}


@pytest.fixture
def rules(tmp_path):
    (path := tmp_path / "map.yaml").write_text(RULES)
    return path


def summary(rules, *runs):
    return fpf("replay", rules, "-", stdin=lines(*runs)).stdout


def test_a_call_that_a_record_had_ruled_out_is_forewarned(rules):
    messages = turns(ACTIVE, SUSPENDED, refill("S"), refill("A"), refill("unread"))
    rows = replayed(messages, map_path=rules)
    assert [row.get("forewarned") for row in rows] == [None, None, True, None, None]
    assert "Only an active line" in rows[1]["notes"]
    assert "Offer roaming." in rows[1]["notes"]
    assert "1 call would have been forewarned" in summary(rules, messages)


def test_a_record_warns_of_no_call_in_its_own_turn(rules):
    assert "forewarned" not in replayed(turn(SUSPENDED, refill("S")), map_path=rules)[1]


def test_the_user_is_asked_and_told_only_of_a_legal_call(rules):
    rows = replayed(turns(ACTIVE, SUSPENDED, refill("A"), refill("S")), map_path=rules)
    assert [(row["outcome"], row.get("confirm"), row.get("tell_user")) for row in rows[2:]] == [
        ("escalate", "Add data to A?", "You now have 5 GB."),
        ("abstain", None, None),
    ]


def test_a_call_that_a_guard_has_had_confirmed_is_counted_once(rules):
    asked = turns(ACTIVE, ("refill", {"id": "A"}, "Not run: the user is asked to confirm it."))
    yes = [{"role": "assistant", "content": "Add data to A?"}, {"role": "user", "content": "yes"}]
    rows = replayed([*asked, *yes, *turns(refill("A"))], map_path=rules)
    assert [row.get("confirm") for row in rows[1:]] == ["Add data to A?", None]


def test_a_commitment_is_left_open_by_the_call_whose_debt_nothing_met(rules):
    messages = turns(PAY, ("pay", {"id": "B2"}, "Sent."), ("pay", {"id": "B3"}, "Error: no"))
    messages[-1]["status"] = "error"
    messages += [*turns(("get_bill", {"id": "B2"}, "Paid.")), BYE]
    rows = replayed(messages, map_path=rules)
    assert [row.get("left_open") for row in rows] == [["check_the_payment"], None, None, None]
    assert "Commitments left open: 2\n\ncheck_the_payment: 2 calls in 2 runs" in summary(
        rules, messages, messages
    )


def test_a_reply_while_a_call_is_owed_is_counted_unless_the_guard_would_make_the_call(rules):
    paid_late = [*turns(PAY), BYE, *turns(("get_bill", {"id": "B1"}, "Paid.")), BYE]
    assert "replied 1 time while it owed" in summary(rules, paid_late)
    assert "left open" not in summary(rules, paid_late)
    assert "while it owed" not in summary(rules, [*turns(ACTIVE, refill("A")), BYE])


def test_a_field_is_withheld_until_its_evidence_is_held(rules):
    read = ("get_customer", {}, {"name": "Ann", "birth_date": "1990-01-01"})
    rows = replayed(turns(read, ("verify", {}, "Verified."), read), map_path=rules)
    assert [row.get("withheld") for row in rows] == [True, None, None]


def test_one_tool_is_several_moves_of_which_one_is_reviewed_in_the_background(rules):
    calls = [("service", {"name": name}, "ok") for name in ("credit", "ping", "wipe")]
    rows = replayed(turns(*calls), map_path=rules)
    assert [(row["move"], row["outcome"], row.get("background")) for row in rows] == [
        ("credit", "escalate", True),
        ("ping", "continue", None),
        (None, "abstain", None),
    ]


def test_not_found_is_an_answer_that_replaces_a_record(rules):
    opening = ("open_line", {"id": "A"}, "Opened.")
    messages = turns(ACTIVE, opening, ("get_line", {"id": "A"}, "no such line"), opening)
    messages[5]["status"] = "error"
    assert [row["legal"] for row in replayed(messages, map_path=rules)[1::2]] == [False, True]


def test_a_budget_for_each_turn_begins_anew(rules):
    other = ("get_line", {"id": "B"}, ACTIVE[2])
    messages = [*turns(ACTIVE, other), *turn(refill("A"), refill("B")), *turns(refill("B"))]
    assert [row["legal"] for row in replayed(messages, map_path=rules)[2:]] == [True, False, True]


def test_what_the_guard_would_say_holds_no_sensitive_value(tmp_path):
    (path := tmp_path / "map.yaml").write_text(f"{RULES}sensitive: [id]\n")
    number, page = "4111111111111111", tmp_path / "report.html"
    reads = [("get_line", {"id": number}, line[2]) for line in (SUSPENDED, ACTIVE)]
    messages = turns(*reads, refill(number), ("pay", {"id": number}, "Sent."))
    rows = replayed(messages, "--html", page, map_path=path)
    assert {"notes", "confirm", "left_open"} <= {key for row in rows for key in row}
    assert number not in f"{rows}{page.read_text()}{summary(path, messages)}"


def test_a_shadow_log_shows_what_was_left_open(rules, tmp_path):
    def pay(id: str):
        """Ask for a payment."""
        return "Sent."

    agent, log = Agent("node", is_async=False), tmp_path / "log.jsonl"
    agent.build(RULES, [pay], mode="shadow", on_decision=AuditLog(log))
    agent.say([call("pay", id="B1")])
    assert replayed(log.read_text(), map_path=rules)[0]["left_open"] == ["check_the_payment"]


def test_a_review_still_waits_while_the_conversation_goes_on():
    asked = decision(status="asked", request_id="r", agent=None)
    assert replayed(lines(asked, decision(step=1, agent=None)))[0]["review"] == "waiting"


def test_a_review_that_ends_turns_later_is_still_one_call():
    asked = decision(status="asked", request_id="r")
    other = decision(step=1, tool="list_tables", outcome="continue")
    ran = decision(step=2, request_id="r", outcome="continue", approver={"id": "a", "roles": []})
    rows = replayed(lines(asked, other, ran))
    assert [(row["status"], row.get("review")) for row in rows] == [
        ("ran", "approved"),
        ("ran", None),
    ]
