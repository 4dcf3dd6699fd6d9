"""What holds for any map and any sequence of events."""

import json
from random import Random

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import fpf_core as fpf
from tests.core.support import Run

MOVES, STATES, ROLES = ["m0", "m1", "m2", "m3"], ["s0", "s1"], ["maker", "checker"]
EVIDENCE, BRIDGE = ["e0", "e1"], "there/s0"
FIRED = ("continue", "publish")

quick = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def add_evidence(m, rng):
    for name in EVIDENCE:
        terms = {
            "sources": [
                {
                    "tool": f"get_{name}",
                    "key": rarely(rng, "args.n"),
                    "valid_if": rarely(rng, "result.ok"),
                }
            ],
            "ask": rarely(rng, "Well?"),
            "ttl_steps": rng.choice([None, 1, 2]),
            "max_age": rarely(rng, "1m"),
            "accept_stale": rarely(rng, True, False),
            "write_once": rarely(rng, True, False),
            "invalidated_by": rarely(rng, rng.choice(MOVES), ()),
        }
        m.register_evidence(fpf.EvidencePrimitive(name, **terms))


def add_transitions(m, rng):
    for name in MOVES:
        needs = {rng.choice(EVIDENCE): rng.choice([None, None, "args.n", "*"])}
        check = {
            "condition": rng.choice(["args.n < 2", "now.getMinutes() < 3"]),
            "advisory": rarely(rng, True, False),
        }
        branches = [{"when": "result.ok", "state": "s1"}, {"state": "s0"}]
        terms = {
            "context_id": rarely(rng, "there", "here"),
            "from_state": rng.choice([None, STATES, *STATES]),
            "to_state": rng.choice([None, branches, *STATES]),
            "tool": f"do_{name}",
            "required_evidence": rng.choice([needs, {}]),
            "checks": rarely(rng, {"c": check}, ()),
            "required_work": rarely(rng, rng.choice(MOVES), ()),
            "allowed_roles": rarely(rng, "maker"),
            "requires_human_authorization": rng.choice([False, True, "args.n > 0"]),
            "publishes": rarely(rng, "notes"),
        }
        m.register_transition(fpf.TransitionPrimitive(name, **terms))


def add_duties(m, rng):
    def some():
        return rng.sample(MOVES, 2)

    if rarely(rng, True):
        m.register_work_plan(fpf.WorkPlanPrimitive("plan", moves=some()))
    modality = rarely(rng, rng.choice(["must", "should", "must_not"]))
    if modality:
        terms = {"modality": modality, "moves": some(), "required_evidence": "e1"}
        m.register_commitment(fpf.CommitmentPrimitive("duty", **terms))
    over = rng.choice([None, "escalate", "deny"])
    if over:
        terms = {"sum": rarely(rng, "args.n"), "window": rarely(rng, "1m"), "over": over}
        m.register_budget(fpf.Budget("cap", moves=some(), max=1, **terms))
    for name in ("r0", "r1"):
        kind = rarely(rng, rng.choice(["warn", "route", "block"]))
        if kind:
            condition = rng.choice([fpf.EvidenceFresh("e0"), fpf.NOT(fpf.RoleActive("maker"))])
            to = rng.choice(MOVES) if kind == "route" else None
            m.register_rule(
                fpf.DecisionRule(name, kind=kind, condition=condition, moves=some(), to=to)
            )


def rarely(rng, value, otherwise=None):
    return value if rng.random() < 0.2 else otherwise


def random_run(rng):
    m = fpf.SemanticMap(start={"context": "here", "state": "s0"})
    m.register_context(fpf.ContextPrimitive("here", bridges_to=[fpf.ContextBridge("there", "s0")]))
    m.register_context(fpf.ContextPrimitive("there"))
    m.register_role(fpf.RolePrimitive("maker", incompatible_with="checker"))
    m.register_role(fpf.RolePrimitive("checker"))
    m.register_publication(fpf.PublicationPrimitive("notes", sources="e0"))
    for add in (add_evidence, add_transitions, add_duties):
        add(m, rng)
    run = Run(
        m, actor="ada", evidence=rng.sample(EVIDENCE, 1), risk_level=rarely(rng, "high", "low")
    )
    run.declared = m
    return run


def random_event(rng):
    """Something that a host or a model does, as a function of a run."""
    move, name, n = rng.choice([*MOVES, BRIDGE]), rng.choice(EVIDENCE), rng.randrange(3)
    yes, roles = rng.random() < 0.5, rng.choice([[], ["maker"], ["maker"], ROLES])

    def call(run):
        outcome = run.judge(f"do_{move}", n=n)
        if outcome.kind in FIRED:
            run.record(f"do_{move}", {"ok": yes}, failed=n == 2, n=n)
        return outcome

    return rng.choice(
        [
            call,
            lambda run: run.attempt(move, authorized=yes, n=n),
            lambda run: run.attempt(move, n=n),
            lambda run: run.record(f"get_{name}", {"ok": yes}, n=n),
            lambda run: run.state.add_evidence(name, n),
            lambda run: run.engine.step(run.state),
            lambda run: run.wait(seconds=40),
            lambda run: run.state.rebind(roles=roles),
            lambda run: run.state.assign_role(fpf.RoleAssignment("a", "ada", "maker", ttl_steps=2)),
            lambda run: run.state.deny_pending_authorization(move, "No."),
            lambda run: run.state.drop_expired(),
        ]
    )


def moments(rng):
    """A run after each of a sequence of events, with a move and arguments to try on it."""
    run = random_run(rng)
    for _ in range(25):
        random_event(rng)(run)
        yield run, rng.choice([*MOVES, BRIDGE]), {"n": rng.randrange(3)}


def copy_of(run, **changes):
    return run.engine.restore(run.state.to_dict() | changes)


randoms = st.randoms(use_true_random=True)


@quick
@given(randoms)
def test_slice_step_attempt_and_transition_to_agree(rng):
    for run, move, args in moments(rng):
        engine, saved = run.engine, run.state.to_dict()
        attempted = engine.attempt_transition(copy_of(run), move, args=args)
        view = run.state.slice(move, args=args)
        # A step ages the state first, so it starts from one step earlier.
        stepped = engine.step(copy_of(run, step=saved.get("step", 0) - 1), move, args=args)
        assert view["outcome"] == stepped.kind == attempted.kind
        assert stepped.reason == attempted.reason
        fired = copy_of(run).transition_to(move, args=args)
        assert fired == (attempted.kind in FIRED) == ("can_fire" in view)
        if move != BRIDGE:
            assert engine.judge(run.state, f"do_{move}", args) == attempted

        whole = run.state.slice(full=True)
        assert engine.step(copy_of(run, step=saved.get("step", 0) - 1)).kind == whole["outcome"]
        if move in whole.get("can_fire", ()):
            assert fired
        if move in whole.get("blocked", ()):
            assert not attempted.legal
        if move in whole.get("requires_human_authorization", ()):
            assert not fired
        assert run.state.to_dict() == saved


@quick
@given(randoms)
def test_nothing_that_needs_authorization_fires_without_it(rng):
    for run, move, args in moments(rng):
        if move == BRIDGE:
            locked = run.state.to_dict()["risk_level"] == "high"
        else:
            rule = run.declared.transitions[move].requires_human_authorization
            locked = rule is True or (rule is not False and args["n"] > 0)
        unaided = run.engine.attempt_transition(copy_of(run), move, args=args)
        assert not (locked and unaided.kind in FIRED)
        assert copy_of(run).transition_to(move, authorized=True, args=args) == unaided.legal


@quick
@given(randoms)
def test_a_refused_move_changes_nothing_but_what_is_pending(rng):
    for run, move, args in moments(rng):
        before = run.state.to_dict()
        outcome = run.attempt(move, **args)
        if outcome.kind == "escalate":
            before["pending"] = sorted({*before.get("pending", ()), move})
        if outcome.kind not in FIRED:
            assert run.state.to_dict() == before


@quick
@given(randoms)
def test_saving_and_restoring_changes_no_later_outcome(rng):
    seed = rng.random()
    kept, restored = (random_run(Random(seed)) for _ in range(2))
    for _ in range(25):
        event = random_event(rng)
        assert event(kept) == event(restored)
        # With its keys in another order, as a database may return it.
        text = json.dumps(restored.state.to_dict(), sort_keys=True)
        restored.state = restored.engine.restore(json.loads(text))
        assert kept.state.slice(full=True) == restored.state.slice(full=True)
