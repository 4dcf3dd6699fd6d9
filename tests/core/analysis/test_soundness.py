"""Random maps, checked and then run on the real engine with real data."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

from fpf_core import SemanticMap, ThinkingMapTraversal
from fpf_core._analysis.footprints import Footprints, Position
from fpf_core._analysis.reachability import Attempt, Reachability
from fpf_core._analysis.report import check_map
from fpf_core._base.outcome import LEGAL
from fpf_core._seam import Fetched, Proposal, Result, Turn, next_lookups

SEEDS = range(45)
STATES = ["s0", "s1", "s2", "s3"]
MOVES = ["m0", "m1", "m2", "m3", "m4", "m5"]
EVIDENCE = ["e0", "e1", "e2"]
LOOKUPS = ["look0", "look1"]


def random_map(seed, data):
    """Without `data` nothing reads arguments, results or roles, so a trace says all there is."""
    rng = Random(seed)

    def some(options):
        return {key: value for key, (odds, value) in options.items() if rng.random() < odds}

    toolless = rng.choice(MOVES)
    tools = [move for move in MOVES if move != toolless]
    keyed = {name: data and rng.random() < 0.4 for name in EVIDENCE}

    def needs():
        names = rng.sample(EVIDENCE, rng.choice([1, 1, 2]))
        return {name: rng.choice(["args.k", "*"]) if keyed[name] else None for name in names}

    def source(name):
        key, valid_if = (keyed[name], "args.k"), (0.3 * data, "result.ok")
        return {"tool": rng.choice(tools[:3] + tools + LOOKUPS * 2)} | some(
            {"key": key, "valid_if": valid_if}
        )

    def evidence(name):
        drop = some({"key": (0.6 * keyed[name], "args.k"), "when": (0.2 * data, "args.x")})
        return {"sources": [source(name) for _ in range(rng.choice([1, 1, 2]))]} | some(
            {
                "ttl_steps": (0.6, rng.randint(1, 3)),
                "floor": (0.3, "structural"),
                "max_age": (0.15, "5m"),
                "accept_stale": (0.15, True),
                "invalidated_by": (0.5, [{"move": rng.choice(MOVES)} | drop]),
            }
        )

    def transition(at, name):
        origins = [STATES[at // 2], rng.choice(STATES)][: rng.choice([1, 1, 1, 2])]
        onward = STATES[at // 2 + 1] if at % 2 else rng.choice(STATES)
        branches = [{"when": "result.ok", "state": onward}, rng.choice(STATES)]
        check = {"when": "args.x", "required_evidence": needs()}
        if data and seed % 3 == 0:
            absent = {"optional_evidence": needs(), "condition": "args.x"}
            check = {"any_of": [check, {"all_of": [{"required_evidence": needs()}, absent]}]}
        if seed % 3 == 1:
            banning = EVIDENCE[at % 3]
            key = "args.k" if keyed[banning] else None
            check = {"optional_evidence": {f"{banning} as ban": key}, "condition": "ban == null"}
        return some(
            {
                "tool": (name != toolless, name),
                "from_state": (0.9, origins),
                "to_state": (at % 2 or 0.25, branches if data and rng.random() < 0.3 else onward),
                "required_evidence": (0.15 * at, needs()),
                "checks": (0.4 if seed % 3 == 1 else 0.15 * data, {"c": check}),
                "required_work": (0.03 * at, rng.choice(MOVES[: at + 1])),
                "allowed_roles": (0.1 * data, "lead"),
                "requires_human_authorization": (0.25, "args.x" if data and at % 3 == 0 else True),
                "publishes": (0.03 * at, "notes"),
            }
        )

    def proposition(depth=0):
        if depth < 2 and rng.random() < 0.5:
            operator = rng.choice(["not", "not", "and", "or", "xor", "implies"])
            return {operator: [proposition(depth + 1) for _ in range(1 + (operator != "not"))]}
        facts = [{"evidence_fresh": name} for name in (*EVIDENCE, "notes")] + [{"is_state": "s0"}]
        return rng.choice(facts + [{"role_active": "lead"}, {"gate_passes": "g"}] * data)

    transitions = {name: transition(at, name) for at, name in enumerate(MOVES)}
    transitions["m0"]["from_state"] = ["s0"]
    named = sorted({s for move in transitions.values() for s in move.get("from_state", ())})
    claims = {f"once_{m}": {"move": m, "at_most": rng.choice([1, 2])} for m in rng.sample(MOVES, 2)}
    for at in range(3):
        move, earlier = rng.sample(MOVES, 2)
        claims[f"after_{at}"] = {"move": move, "only_after": earlier}
    claims["locked"] = {"state": rng.choice(named), "only_with_authorization": True}
    claims["open"] = {"state": rng.choice(named), "always_reachable": True}
    budget = {"moves": rng.sample(MOVES, 2), "max": rng.randint(1, 3)} | some(
        {"over": (0.8, "deny"), "key": (0.2 * data, "args.k"), "window": (0.2 * data, "5m")}
    )
    rule = {"kind": "block", "moves": rng.sample(MOVES, 2), "condition": proposition()}
    return {
        "fpf": 1,
        "start": {"state": "s0"},
        "roles": {"lead": {}},
        "evidence": {name: evidence(name) for name in EVIDENCE},
        "gates": {"g": {"checks": {"c": {"required_evidence": needs(), "condition": "args.x"}}}},
        "publications": {"notes": {"sources": needs()}},
        "transitions": transitions,
        "claims": claims,
    } | some(
        {
            "budgets": (0.5, {"b": budget}),
            "rules": (0.4, {"r": rule}),
            "work_plans": (0.2, {"p": {"moves": rng.sample(MOVES, 2)}}),
        }
    )


def with_conversation(document, seed):
    """The same map with dispatch, guarded lookups, absent records and rules on data."""
    rng, moves = Random(seed), document["transitions"]
    evidence, tools = document["evidence"].values(), [m for m in MOVES if "tool" in moves[m]]
    busy = [drop["move"] for each in evidence for drop in each.get("invalidated_by", ())]
    busy += document.get("work_plans", {}).get("p", {}).get("moves", [])
    reads = [m for m in tools if m not in busy and not {"to_state", "publishes"} & moves[m].keys()]
    for source in (source for each in evidence for source in each["sources"]):
        if reads and rng.random() < 0.4:
            source |= {"tool": rng.choice(reads), "fetch": True}
            moves[source["tool"]]["read_only"] = True
        if rng.random() < 0.4:
            source["absent_if"] = "!has(result.ok)"
    for name in rng.sample(MOVES, 2):
        moves[name]["confirm"] = '"Sure?"'
    one, other = rng.sample(tools, 2)
    if {one, other}.isdisjoint(reads):
        moves[one] |= {"when": "args.op == 'a'"}
        moves[other] |= {"when": "args.op == 'b'", "tool": one}
        for source in (s for each in evidence for s in each["sources"] if s["tool"] == other):
            source |= {"tool": one, "when": "args.op == 'b'"}
    turn = {"moves": rng.sample(MOVES, 3), "max": 1, "window": "turn", "over": "deny"}
    document.setdefault("budgets", {})["t"] = turn | rng.choice([{}, {"key": "args.k"}])
    for rule in document.get("rules", {}).values():
        rule["condition"] = {rng.choice(["and", "xor", "implies"]): ["args.x", rule["condition"]]}
    return document | {"fpf": 2}


class Run:
    """Plays real turns, in which a person says yes to everything."""

    def __init__(self, semantic_map):
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.engine = ThinkingMapTraversal(semantic_map, lambda: self.now)
        self.restart()

    def restart(self):
        self.state = self.engine.build_active_state()
        self.done, self.before, self.asked = Counter(), Counter(), False

    def turn(self, calls):
        """`calls` holds (name, args, result, failed). Returns the names of those that ran."""
        turn = Turn(self.engine._judge, self.state._memory, self.engine._clock, fetched=Fetched())
        covers = self.engine._program.covers
        proposals = [Proposal(n, args, move=None if covers(n) else n) for n, args, _, _ in calls]
        ran = []
        while any(verdict.fetches for verdict in turn.admit(proposals)):
            for fetch in next_lookups(turn.fetched, turn.admit(proposals)):
                lookup = turn.judge(Proposal(fetch.tool, fetch.args))
                worked = turn.play(lookup, Result.of(calls[0][2]), fetch)
                turn.fetched.calls[fetch] = None if worked else "failed"
                self.done[lookup.move.id] += worked
        self.before = self.done.copy()
        for verdict, (name, _, result, failed) in zip(turn.admit(proposals), calls, strict=True):
            if verdict.kind in LEGAL:
                self.asked |= bool(verdict.case.escalations)
                outcome = Result.of(result, failed=failed) if covers(name) else None
                name = verdict.move.id if verdict.move else name
                self.done[name] += turn.play(verdict, outcome)
                ran.append(name)
        turn.begin()
        return ran

    def breaks(self, claim, ran):
        if claim.only_after:
            return claim.move in ran and not self.before[claim.only_after[0]]
        if claim.at_most:
            return self.done[claim.move] > claim.at_most
        unasked = claim.only_with_authorization and not self.asked
        return bool(unasked and self.state.current_state == claim.state)


def load(tmp_path, seed, data):
    document = random_map(seed, data)
    document = with_conversation(document, seed) if data and seed % 2 else document
    (tmp_path / "map.json").write_text(json.dumps(document))
    return SemanticMap.load(tmp_path / "map.json")


def random_turn(rng):
    results = [{"ok": True}] * 4 + [{"ok": False}, {}]
    return [
        (
            rng.choice(MOVES + LOOKUPS),
            {"k": rng.choice("aab"), "x": rng.random() < 0.5, "op": rng.choice("ab")},
            rng.choice(results),
            rng.random() < 0.1,
        )
        for _ in range(rng.choice([1, 2, 4, 6]))
    ]


def test_no_run_breaks_a_proved_claim_or_does_what_was_called_impossible(tmp_path):
    tally = Counter()
    for seed in SEEDS:
        semantic_map, rng = load(tmp_path, seed, data=seed % 4 > 0), Random(seed)
        run, report = Run(semantic_map), check_map(semantic_map)
        impossible = Reachability(Footprints(run.engine._program)).impossible
        states = {goal.state for goal in impossible if isinstance(goal, Position)}
        moves = {g.move.id for g in impossible if isinstance(g, Attempt) and not g.check}
        claims = [semantic_map.claims[claim_id] for claim_id in report.proved]
        tally["impossible"] += len(states) + len(moves)
        tally["proved of a move that fires"] += sum(c.move in set(MOVES) - moves for c in claims)
        for _ in range(6):
            run.restart()
            for _ in range(12):
                run.state.rebind(roles=rng.choice([[], ["lead"]]))
                run.now += timedelta(minutes=rng.choice([0, 0, 0, 6]))
                ran = run.turn(random_turn(rng))
                tally["calls"] += len(ran)
                assert moves.isdisjoint(ran), seed
                assert run.state.current_state not in states, seed
                assert not [claim for claim in claims if run.breaks(claim, ran)], seed
    assert min(tally.values()) > 30, tally


def play(run, steps):
    """Returns what ran in the last turn."""
    ran = []
    for number in sorted({step.turn for step in steps}):
        turn = [step for step in steps if step.turn == number]
        if any("time passes" in step.note for step in turn):
            return None  # how much is not said
        calls = [(s.call, {}, {}, "the tool fails" in s.note) for s in turn if s.call]
        ran = run.turn(calls)
        assert ran == [s.call for s in turn if s.call and "refused" not in s.note]
    return ran


def test_every_trace_is_a_run_of_the_real_engine(tmp_path):
    replayed = Counter()
    for seed in SEEDS:
        semantic_map = load(tmp_path, seed, data=False)
        for finding in check_map(semantic_map).findings:
            run = Run(semantic_map)
            played = play(run, finding.steps)
            if played is not None:
                replayed[finding.code] += 1
                claim = semantic_map.claims.get(finding.subjects[0])
                if claim and not claim.always_reachable:
                    assert run.breaks(claim, played), (seed, str(finding))
    assert "not-proved" not in replayed
    assert min(replayed.values()) > 15, replayed
