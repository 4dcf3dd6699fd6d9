import pytest

from fpf_core import SemanticMap, ThinkingMapTraversal
from tests.replay.support import MAP, complaint, decision, fpf, lines, replayed


def test_decisions_are_grouped_by_thread_and_a_pause_is_one_call():
    log = lines(
        decision(status="asked"),
        decision(thread_id="b", status="asked"),
        decision(status="asked"),
        decision(status="rejected"),
        decision(step=1, tool="unheard_of", outcome="continue"),
    )
    assert [(r["run"], r["call"], r["outcome"], r["status"]) for r in replayed(log)] == [
        (0, 0, "escalate", "rejected"),
        (0, 1, "continue", "ran"),
        (1, 0, "escalate", "asked"),
    ]


def test_a_log_may_be_one_list():
    log = [decision(status="asked"), decision(status="rejected"), decision(step=1)]
    assert replayed(lines(log)) == replayed(lines(*log))


ASKED = decision(status="asked", request_id="r")
ANSWER = {"outcome": "continue", "request_id": "r", "approver": {"id": "bob", "roles": []}}


@pytest.mark.parametrize(
    ("later", "ending"),
    [
        ([], "waiting"),
        ([decision(**ANSWER)], "approved"),
        ([decision(**ANSWER | {"approver": None})], "approved"),
        ([decision(**ANSWER, args={"table": "tmp"})], "edited"),
        ([decision(**ANSWER, status="rejected")], "rejected"),
        ([decision(step=1, outcome="continue")], "withdrawn"),
    ],
)
def test_what_became_of_a_pause_is_told_apart(later, ending):
    assert replayed(lines(ASKED, *later))[0]["review"] == ending


def test_an_approved_call_is_not_counted_as_plainly_allowed():
    summary = fpf("replay", MAP, "-", stdin=lines(ASKED, decision(**ANSWER))).stdout
    assert "0 allowed\n  1 allowed once a person says yes" in summary
    assert "Put to a person: 1 approved" in summary


def voted(*votes, **fields):
    """A decision with its votes so far, each a type and a person."""
    cast = [{"type": kind, "by": {"id": who, "roles": []}, "time": who} for kind, who in votes]
    return decision(request_id="r", votes=cast, approver=cast[-1]["by"]) | fields


REMEMBERED = [
    ASKED,
    voted(("approve", "ann"), outcome="continue"),
    voted(("approve", "ann"), outcome="continue", step=1, grant="r", request_id=None),
]
EDITED_TWICE_THEN_REJECTED = [
    ASKED | {"args": {"rows": 900}},
    voted(("approve", "ann"), status="voted", args={"rows": 900}),
    voted(("edit", "bob"), status="voted", args={"rows": 500}),
    voted(("edit", "cat"), status="voted", args={"rows": 400}),
    voted(("edit", "cat"), ("reject", "dan"), status="rejected", args={"rows": 400}),
]


def test_a_call_under_a_remembered_yes_was_put_to_nobody():
    covered = replayed(lines(*REMEMBERED))[1]
    assert (covered.get("review"), covered["grant"]) == (None, "r")
    summary = fpf("replay", MAP, "-", stdin=lines(*REMEMBERED)).stdout
    assert (
        "Put to a person: 1 approved\nCovered by a remembered yes, and put to nobody: 1" in summary
    )


def test_paused_calls_with_no_id_stay_apart():
    log = lines(*(ASKED | {"call_id": "", "args": {"table": name}} for name in "ab"))
    assert len(replayed(log)) == 2


def test_invocations_with_no_thread_are_runs_of_their_own():
    steps = [(0, "T01:00Z"), (0, "T01:00Z"), (1, "T01:01Z"), (0, "T02:00Z"), (0, "T03:00Z")]
    log = lines(*(decision(thread_id=None, step=n, time=f"2030-01-01{at}") for n, at in steps))
    assert [line["run"] for line in replayed(log)] == [0, 0, 0, 1, 2]


def test_it_says_when_the_log_is_of_another_map():
    same = ThinkingMapTraversal(SemanticMap.load(MAP)).map_sha256
    assert fpf("replay", MAP, "-", stdin=lines(decision(map=same))).stderr == ""
    assert "hash differs" in fpf("replay", MAP, "-", stdin=lines(decision())).stderr


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (decision(format=2), ":2: this release reads decision format 1, not 2"),
        (decision(step="soon"), ":2: the decision is damaged at step"),
        (decision(blockers=[{}]), ":2: the decision is damaged at blockers"),
        ({"messages": []}, ":2: expected a decision"),
    ],
)
def test_a_damaged_log_is_named_by_its_line(record, expected):
    assert expected in complaint(lines(decision(), record))
