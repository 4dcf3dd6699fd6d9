import json
from dataclasses import replace

import pytest

from fpf_core import (
    CommitmentPrimitive,
    DecisionRule,
    SemanticMap,
    ThinkingMapTraversal,
    TransitionPrimitive,
    Withholding,
)
from fpf_core._authoring.policy import citations_in
from fpf_core._files.yaml import Document
from fpf_core._seam.authoring import changes_between
from tests.core.loading.support import FIXTURE, faults
from tests.core.support import Run

LIBRARY = FIXTURE.with_name("map-v2-conversation.yaml")


def uncited(data):
    if isinstance(data, dict):
        return {key: uncited(value) for key, value in data.items() if key != "cites"}
    return [uncited(item) for item in data] if isinstance(data, list) else data


def digests(data):
    engine = ThinkingMapTraversal(SemanticMap.from_dict(data))
    return engine.map_sha256, {
        move: engine._program.digest_of(move) for move in data["transitions"]
    }


def test_citing_changes_no_digest():
    data = json.loads(json.dumps(Document.read(LIBRARY).data))
    assert digests(data) == digests(uncited(data))

    def with_origins(origins):
        return {"fpf": 2, "transitions": {"t": {"origins": {"args.a": origins}}}}

    cited = {"from": "user_message", "cites": "As written."}
    assert digests(with_origins(cited)) == digests(with_origins("user_message"))
    assert digests(with_origins(cited)) != digests(with_origins(cited | {"compare": "digits"}))


def test_every_citation_is_listed_with_its_place():
    rules = SemanticMap.load(LIBRARY)
    found = {passage: path for path, passage in citations_in(rules)}
    assert len(found) == LIBRARY.read_text().count("cites:") + 1
    path = found["Small fines may be waived."]
    assert path == ("transitions", "waive", "checks", "small", "any_of", 0, "cites")
    assert all(rules._document.place_of(path)[1] for path in found.values())


def test_a_blocker_cites_its_rule_or_else_its_move():
    run = Run("""
        evidence: {e: {sources: get}}
        transitions:
          t: {cites: The move., required_evidence: e, checks: {c: {condition: args.a, cites: Own.}}}
    """)
    blockers = run.attempt("t", a=False).to_dict()["blockers"]
    assert [blocker["cites"] for blocker in blockers] == [["The move."], ["Own."]]


def test_python_takes_the_same_keys():
    rules = SemanticMap(fpf=2)
    rules.register_withholding(Withholding("w", tool="get", fields="born"))
    rules.register_commitment(CommitmentPrimitive("c", after="t", met_by={"tool": "get"}))
    rules.register_rule(DecisionRule("r", kind="block", condition="args.n > 1"))
    origins = {"args.a": {"from": [], "otherwise": "refuse"}}
    rules.register_transition(TransitionPrimitive("t", tool="t", confirm="'Go?'", origins=origins))
    written = {
        "fpf": 2,
        "withhold": {"w": {"tool": "get", "fields": ["born"]}},
        "commitments": {"c": {"after": {"move": "t"}, "met_by": "get"}},
        "rules": {"r": {"kind": "block", "condition": "args.n > 1"}},
        "transitions": {"t": {"tool": "t", "confirm": {"say": "'Go?'"}, "origins": origins}},
    }
    assert list(changes_between(rules, SemanticMap.from_dict(written))) == []
    assert replace(rules.transitions["t"]) == rules.transitions["t"]
    (change,) = changes_between(SemanticMap.from_dict(written | {"rules": {}}), rules)
    assert change.new == {"kind": "block", "condition": "args.n > 1"}


MOVE = "transitions: {t: {tool: t}}\n"
READ = "evidence: {e: {sources: {tool: get, key: args.id, fetch: true}}}\n"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("withhold: {w: {tool: get, fields: []}}", "withhold.w.fields: it is empty"),
        ("withhold: {w: {tool: get, fields: a.b}}", "the bare name of one field"),
        ("withhold: {w: {tool: 'get_*', fields: a}}", "name each tool"),
        ("withhold: {w: {tool: get, fields: a, until: nope}}", "unknown evidence 'nope'"),
        (READ + "withhold: {w: {tool: get, fields: a, until: e}}", "e has keys, so say which"),
        (MOVE + "commitments: {c: {after: t}}", "`after` and `met_by` go together"),
        (
            "transitions: {t: {tool: t}}\n"
            "commitments: {c: {after: t, met_by: {tool: t, call: {}}}}",
            "the guard would make these calls for ever: c, then c",
        ),
        (MOVE + "commitments: {c: {after: u, met_by: x}}", "unknown transition 'u'"),
        (MOVE + "commitments: {c: {after: {move: t, key: args.a}, met_by: x}}", "or neither"),
        (MOVE + "commitments: {c: {after: t, met_by: x, when: args.a}}", "does not go with"),
        (
            MOVE + "commitments: {c: {after: {move: t, key: args.a},"
            " met_by: {tool: x, key: result.a, call: true}}}",
            "`call: {PARAMETER: key}`",
        ),
        (READ + "rules: {r: {kind: block, about: e, condition: e.a, label: x}}", "only a hint"),
        (READ + "rules: {r: {kind: hint, about: e, condition: e.a}}", "a `description`"),
        (READ + "rules: {r: {kind: hint, about: e, condition: args.a, label: x}}", "not a call"),
        (READ + MOVE + "rules: {r: {kind: block, condition: e.a}}", "require it first"),
        ("rules: {r: {kind: block, condition: 'args.a >'}}", "does not compile"),
        (MOVE + "budgets: {b: {moves: t, max: 1, window: turns}}", "or write turn"),
        (MOVE + "budgets: {b: {moves: t, max: 1, window: turn, scope: shared}}", "share no turns"),
        ("transitions: {t: {confirm: Shall I go on}}", "plain words go in quotes"),
        ("transitions: {t: {confirm: true}}", "expected its `say`"),
        ("transitions: {t: {confirm: {when: args.a}}}", "confirm.say: this key is required"),
        ("transitions: {t: {confirm: result.a}}", "only after a call"),
        ("transitions: {t: {cites: ''}}", "it is empty"),
        ("transitions: {t: {when: args.a}}", "there is no `tool`"),
        ("transitions: {t: {tool: x, when: args.a}, u: {tool: x}}", "give 'u' a `when` too"),
        ("transitions: {t: {origins: {args.a: {compare: digits}}}}", "`from: [user_message]`"),
        ("transitions: {t: {origins: {args.a: {from: [], otherwise: deny}}}}", "ask or refuse"),
        (
            READ + "withhold: {w: {tool: get, fields: a}}\n"
            "transitions: {t: {required_evidence: {e: args.id}, tell_user: e.a}}",
            "withhold.w keeps a field from it",
        ),
        (READ + "transitions: {t: {tool: get}}", "unless it is `read_only`"),
        (
            READ + "start: {state: a}\ntransitions: {t: {tool: get, read_only: true, to_state: a}}",
            "may not change the state",
        ),
    ],
)
def test_faults(body, fault):
    (found,) = faults(f"fpf: 2\n{body}")
    assert fault in found


def test_the_diagram_shows_what_a_move_asks_and_owes():
    diagram = SemanticMap.load(LIBRARY).to_mermaid()
    for words in ("🔒 lend", "the user confirms if book.rare", "owes: stamp", "when args.name"):
        assert words in diagram
