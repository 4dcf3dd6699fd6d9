import json

import pytest

from fpf_core import MapError, SemanticMap
from fpf_core._files.yaml import MAX_BYTES, MAX_NESTING, Document
from tests.core.loading.support import FIXTURE, faults, load

TEXT = FIXTURE.read_text().replace("Lending desk", "Ausleihe ✓ 😀").replace("auditor", "监督")
DATA = Document.parse(TEXT, "m").data

AS_SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16-le": ("\ufeff" + TEXT).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "comments": TEXT.replace("\n", "  # note: [\n").encode(),
    "trailing tabs": TEXT.replace("\n", " \t\n").encode(),
    "tab after colon": TEXT.replace("label: ", "label:\t").encode(),
    "quoted numbers": TEXT.replace("steps: 20", "steps: '20'").replace("25.5", '"25.5"').encode(),
    "markers": f"%YAML 1.2\n---\n{TEXT}...\n".encode(),
    "json": json.dumps(DATA).encode(),
    "minified json": json.dumps(DATA, separators=(",", ":"), ensure_ascii=False).encode(),
    "json with tabs": f"\t{json.dumps(DATA, indent=chr(9))}\t\n".encode(),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_is_the_same_map(form, tmp_path):
    (path := tmp_path / "kärt map.yaml").write_bytes(AS_SAVED[form])
    loaded = SemanticMap.load(path)
    assert loaded._sha256() == load(TEXT)._sha256()
    assert loaded.contexts["desk"].label == "Ausleihe ✓ 😀"


def test_yaml_1_2_keeps_words_and_times_as_text():
    data = Document.parse("[no, on, 1:30, 2026-01-05, 010, 1e3]", "m").data
    assert data == ["no", "on", "1:30", "2026-01-05", 10, 1000.0]


def test_merged_keys_yield_to_own_and_to_earlier_ones():
    data = Document.parse(
        "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}", "m"
    ).data
    assert data["c"] == {"x": 3, "y": 1, "z": 2}


@pytest.mark.parametrize("condition", ["! has(args.x)", "!has(args.x)", "!!args.x", "! (args.x)"])
def test_an_unquoted_negation_is_never_dropped(condition):
    [fault] = faults(f"fpf: 1\ntransitions:\n  a:\n    checks:\n      c: {condition}")
    assert fault.startswith("m:5: transitions.a.checks.c: YAML reads !")
    assert fault.endswith("put the value in quotes")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b"", "m:1: the file is empty"),
        (b"- a", "m:1: this is not a mapping"),
        (b"fpf: 1\nroles: {}\nroles: {}", "m:3: the key 'roles' is repeated; it is also on line 2"),
        (b"fpf: 1\n\nroles: {caf\xe9: }", "m:3: not UTF-8 text"),
        ("# ééééééé\nfpf: \x1b\n\n\n".encode(), "m:2: the character U+001B is not allowed"),
        (b"fpf: 1\nroles:\n\ta: {}", "m:3: not valid YAML"),
        (
            b'fpf: 1\nstart: "a\n\n',
            "m:4: not valid YAML: while scanning a quoted scalar from line 2",
        ),
        (b'fpf: 1\nstart: "\\U00FFFFFF"', "m:2: not valid YAML"),
        ("fpf:\xa01\nroles: {}".encode(), "line 1 has a no-break space"),
        (b"```yaml\nfpf: 2\n```", "line 1 has a Markdown fence"),
        (b'{\n  // the format\n  "fpf": 2\n}', "line 2 has a comment that JSON does not allow"),
        (b"fpf: 1\n---\nfpf: 1", "m:2: not valid YAML: expected a single document"),
        (b"fpf: 1\nconstants: {a: !!python/object/apply:os.getcwd []}", "m:2: constants.a: YAML"),
        (b"fpf: 1\nconstants: {a: 0x" + b"f" * 9000 + b"}", "m:2: constants.a: cannot read"),
        (b"fpf: 1\nconstants: {[a]: 1}", "m:2: constants: a key must be a name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(source, words):
    [fault] = faults(source)
    assert words in fault


@pytest.mark.parametrize("name", ["absent.yaml", "."])
def test_a_path_that_is_no_file(name, tmp_path):
    with pytest.raises(MapError, match="cannot read it"):
        SemanticMap.load(tmp_path / name)


def _doubling(shape):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {shape % (f'*a{n}, ' * 9)}\n" for n in range(12)
    )


LIMITS = {
    "size": ("#" * (MAX_BYTES + 1), "larger than the limit of 8 MiB"),
    "brackets": ("[" * 10**6, "nested more than 40 deep"),
    "indentation": ("".join(" " * n + "a:\n" for n in range(500)), "nested more than 40 deep"),
    "aliases": (_doubling("[%s]"), "more than 200,000 values"),
    "merges": (_doubling("{<<: [%s]}"), "more than 200,000 values"),
    "long text": (f"a: &a {'x' * 10**4}\nb: [{'*a, ' * 1000}]", "or 8 MiB"),
    "cycle": ("a: &a [*a]", "more than 40 levels"),
    "merged cycle": ("a: &a {<<: *a}", "more than 40 levels"),
    "chain": ("a: &0 x\n" + "".join(f"a{n}: &{n + 1} [*{n}]\n" for n in range(99)), "40 levels"),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_past_a_limit_the_file_is_refused(limit):
    source, words = LIMITS[limit]
    [fault] = faults(source.encode())
    assert words in fault


def test_at_the_limit_of_nesting_it_is_read():
    assert Document.parse("[" * MAX_NESTING + "]" * MAX_NESTING, "m").data


def test_a_condition_that_yaml_takes_for_a_tag_is_one_fault():
    [fault] = faults("""
        fpf: 1
        transitions:
          go:
            checks:
              calm:
                condition: !has(args.force)
    """)
    assert "as a tag; put the value in quotes" in fault


def test_a_second_document_is_not_blamed_on_indentation():
    [fault] = faults("fpf: 1\n---\n")
    assert fault.endswith("(remove this `---`)")
