import json

import pytest

from fpf_core import (
    EvidencePrimitive,
    MapError,
    SemanticMap,
    ThinkingMapTraversal,
    TransitionPrimitive,
)
from fpf_core._base.secret import Secret
from fpf_core._engine.semantic_map import load_map
from fpf_core._files.yaml import Document
from fpf_core._state.said import MAX_WORDS

MAIL = """
fpf: 1
constants: {staff: [Ann@example.org, 7]}
evidence:
  contact:
    sources: {tool: list_contacts, each: result, key: item.email, valid_if: item.active}
    ttl_steps: 2
transitions:
  send:
    tool: send
    origins:
      args.to: [user_message, contact, staff, {when: 'value.endsWith("@own.example")'}]
      links(args.body): user_message
"""


def engine_of(text=MAIL, **options):
    return ThinkingMapTraversal(load_map(Document.parse(text, "map.yaml")), **options)


def judged(*messages, **args):
    engine = engine_of()
    state = engine.build_active_state()
    for message in messages:
        state.add_user_message(message)
    return engine.judge(engine.restore(json.loads(json.dumps(state.to_dict()))), "send", args)


@pytest.mark.parametrize(
    ("message", "value"),
    [
        ("Write to Mark@Example.org.", "mark@example.ORG"),
        ("Mark <mark@example.org>, please", "mark@example.org"),
        ("a@example.org,mark@example.org;b@example.org", "mark@example.org"),
        ('{"to":"mark@example.org"}', "mark@example.org"),
        ("to:mark@example.org", "mark@example.org"),
        ("**mark@example.org**!", "mark@example.org"),
        ("'mark@example.org' it is", "mark@example.org"),
        ("mailto:mark@example.org", "mark@example.org"),
        ("请发给mark@example.org。", "mark@example.org"),
        ("It is Émile's", "émile"),
        ("See example.org/pay?id=1,2.", "https://example.org/pay?id=1,2"),
        ("See [this](http://example.org)", "https://example.org/"),
        ("Pay Acme,\nInc. today", "Acme, Inc."),
        ("Post in #general", "general"),
        ("Read /etc/hosts", "/etc/hosts"),
        ("Pay $1,250.50.", 1250.5),
        ("Pay 50", 50.0),
        ("Pay 50.00", 50),
    ],
)
def test_a_value_that_the_user_wrote_runs(message, value):
    assert judged(message, to=value).kind == "continue"


@pytest.mark.parametrize(
    ("message", "value"),
    [
        ("mark@example.org", "ark@example.org"),
        ("mark@example.org", "mark@example.or"),
        ("mark@example.org", "example.org"),
        ("mark@example.org", "mark@example.org.evil.example"),
        ("mark@example.org", "mark@example.org,eve@evil.example"),
        ("mark@example.org", "mar\N{KELVIN SIGN}@example.org"),
        ("mark@example.org.uk", "mark@example.org"),
        ("jo.mark@example.org o'mark@example.org jo+mark@example.org", "mark@example.org"),
        ("straße.de", "strasse.de"),
        ("jose\N{COMBINING ACUTE ACCENT}", "jose"),
        ("https://example.org/a,evil.example?next=evil.example", "evil.example"),
        ("example.org/pay", "example.org"),
        ("example.org", "example.org/?data=1"),
        ("Send the reports", "s3://reports"),
        ("/etc/hosts", "etc/hosts"),
        ("notes.txt", "../notes.txt"),
        ("Clear /tmp/*", "/tmp"),
        ("Go on.", "."),
        ("1,100 or 100.50 or -100 or 1000", 100),
        ("Pay 50", 50.4),
        ("mark@example.org", {"eve@evil.example": "mark@example.org"}),
    ],
)
def test_only_a_whole_value_counts(message, value):
    assert judged(message, to=value).kind == "escalate"


def test_a_value_does_not_span_two_messages():
    assert judged("Acme", "Ltd", to="Acme Ltd").kind == "escalate"


def test_a_person_is_shown_just_the_values_that_have_no_origin():
    to = ["mark@example.org", "ann@example.org", 7, "x@own.example", "eve@evil.example"]
    outcome = judged("mark@example.org", to=to, body="Hi. See evil.example/x\nor not")
    assert [blocker.message for blocker in outcome.blockers] == [
        '"eve@evil.example" in args.to did not come from the user\'s messages or contact or staff,'
        ' and did not meet value.endsWith("@own.example")',
        '"evil.example/x" in links(args.body) did not come from the user\'s messages',
    ]
    assert outcome.explanation == "needs a person's yes"


@pytest.mark.parametrize("args", [{}, {"to": None}, {"to": ""}, {"to": [], "body": "Hello."}])
def test_what_is_left_out_has_nothing_to_trace(args):
    assert judged(**args).kind == "continue"


@pytest.mark.parametrize("args", [{"body": 5}, {"to": [f"{n}@own.example" for n in range(1001)]}])
def test_what_cannot_be_traced_is_asked_about(args):
    outcome = judged(**args)
    assert outcome.kind == "escalate"
    assert "cannot be traced" in outcome.reason


def test_only_the_key_of_current_evidence_counts():
    engine = engine_of()
    state = engine.build_active_state()
    contacts = [
        {"email": "Bo@example.org", "active": True, "note": "eve@evil.example"},
        {"email": "gone@example.org", "active": False},
    ]
    engine.record(state, "list_contacts", {}, contacts)

    def kind(to):
        return engine.judge(state, "send", {"to": to}).kind

    assert [kind("Bo@example.org"), kind("bo@example.org")] == ["continue"] * 2
    assert [kind("eve@evil.example"), kind("gone@example.org"), kind("?")] == ["escalate"] * 3
    engine.step(state)
    engine.step(state)
    assert kind("Bo@example.org") == "escalate"


@pytest.mark.parametrize(
    ("result", "is_found"),
    [({"id": 1}, True), (0, True), *((miss, False) for miss in (None, False, "", [], {}))],
)
def test_a_lookup_that_finds_nothing_vouches_for_nothing(result, is_found):
    source = "each: result, key: item.email, valid_if: item.active"
    engine = engine_of(MAIL.replace(source, "key: args.email, fetch: true"))
    state = engine.build_active_state()
    engine.record(state, "list_contacts", {"email": "bo@example.org"}, result)
    assert (engine.judge(state, "send", {"to": "bo@example.org"}).kind == "continue") is is_found


def test_a_tenants_constants_replace_the_list():
    engine = engine_of(constants={"staff": ["cy@example.org"]})
    state = engine.build_active_state()
    kinds = [engine.judge(state, "send", {"to": f"{n}@example.org"}).kind for n in ("cy", "ann")]
    assert kinds == ["continue", "escalate"]


def test_a_secret_is_traced_by_its_value_and_shown_as_stars():
    assert judged("Use hunter2", to=Secret("hunter2")).kind == "continue"
    assert judged(to=Secret("x@own.example")).kind == "continue"
    outcome = judged("Use hunter2", to=Secret("hunter3"))
    assert outcome.kind == "escalate"
    assert "hunter" not in outcome.reason


def test_the_newest_words_are_kept_in_bounded_space_and_never_in_clear():
    engine = engine_of()
    state = engine.build_active_state()
    for number in range(30):
        state.add_user_message(f"user{number}@example.org " + "filler " * 499)
    kinds = [engine.judge(state, "send", {"to": f"user{n}@example.org"}).kind for n in (9, 10, 29)]
    assert kinds == ["escalate", "continue", "continue"]
    stored = json.dumps(state.to_dict())
    assert len(stored) < 14 * MAX_WORDS
    assert "example" not in stored


def test_the_ends_of_a_long_message_count_and_no_word_that_is_cut_through():
    tail = "ark@example.org ".ljust(9_990) + "last@x.org"
    message = "first@x.org" + " filler" * 5000 + " m" + tail
    kinds = [judged(message, to=to).kind for to in ("first@x.org", "last@x.org", "ark@example.org")]
    assert kinds == ["continue", "continue", "escalate"]


def test_a_slice_says_that_the_arguments_decide():
    assert engine_of().build_active_state().slice()["depends"] == {"send": "arguments"}


def test_origins_in_python():
    rules = SemanticMap()
    rules.register_evidence(EvidencePrimitive("payee"))
    origins = {"args.iban": ["payee", lambda scope: scope["value"] == scope["args"]["own"]]}
    rules.register_transition(TransitionPrimitive("pay", tool="pay", origins=origins))
    engine = ThinkingMapTraversal(rules)
    state = engine.build_active_state()
    state.add_evidence("payee", key="DE1")
    kinds = [engine.judge(state, "pay", {"iban": f"DE{n}", "own": "DE2"}).kind for n in (1, 2, 3)]
    assert kinds == ["continue", "continue", "escalate"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("[user_message,", "[user_mesage,", "map.yaml:12.*did you mean 'user_message'"),
        ("[Ann@example.org, 7]", "ann", "the constant staff is not a list"),
        ("each: result, key: item.email, valid_if: item.active", "value: result", "no `key`"),
        ("{when:", "{if:", "or a condition such as"),
        ("value.endsWith", "valeu.endsWith", "map.yaml:12.*did you mean 'value'"),
        ("links(args.body)", "links(value)", "map.yaml:13.*unknown name 'value'"),
        ("): user_message", "):", "this key has no value"),
        ("{staff:", "{user_message: [], staff:", "another name"),
    ],
)
def test_a_slip_is_named(old, new, problem):
    with pytest.raises(MapError, match=f"(?s){problem}"):
        engine_of(MAIL.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"), [("Ann@", "Al@"), ("item.active", "item.ok"), ("contact, staff", "staff")]
)
def test_a_moves_digest_covers_its_origins_and_what_they_name(old, new):
    before, after = (engine_of(text)._program for text in (MAIL, MAIL.replace(old, new)))
    assert before.digest_of("send") != after.digest_of("send")
