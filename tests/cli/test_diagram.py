import json
import re

import pytest
from click.testing import CliRunner

from fpf_core import SemanticMap
from fpf_langgraph._cli import main

MAP = """\
fpf: 1
start: {context: build, state: ready}
free_tools: [ls]
contexts:
  build: {bridges_to: {target_context_id: run, entry_states: live}}
  run: {label: Operations}
evidence: {tests: {sources: run_tests}}
transitions:
  ship:
    context_id: build
    tool: deploy
    from_state: ready
    to_state: [{when: result.ok, state: out}, ready]
    required_evidence: tests
    requires_human_authorization: true
    safe_alternatives: hold
  hold: {context_id: build, from_state: ready}
"""
HOSTILE = [
    'a"]; click n0 call alert()',
    "<img src=x onerror=alert(1)>",
    "%%{init: {}}%%",
    "`**b**` _i_ ```",
    "$$x$$ #quot; &amp; \\n fa:fa-car",
    "direction TB",
    "end",
    "línea 日本語",
]


@pytest.fixture
def diagram(tmp_path):
    def diagram(text, *options):
        (tmp_path / "map.yaml").write_text(text, encoding="utf-8")
        return CliRunner().invoke(main, ["diagram", str(tmp_path / "map.yaml"), *options])

    return diagram


def drawn(result):
    return [line.strip() for line in result.stdout.splitlines() if "class" not in line]


def test_contexts_states_locks_alternatives_and_bridges(diagram):
    assert drawn(diagram(MAP)) == [
        "flowchart LR",
        'subgraph n5["build"]',
        'n0(["<b>ready</b>"]):::state',
        'start(("start")):::start --> n0',
        'n1(["<b>out</b>"]):::state',
        'n2(["<i>any state</i>"]):::state',
        'n3["<b>🔒 ship</b><br>tool: deploy<br>needs: tests"]:::locked',
        "n0 --> n3",
        'n3 -- "if result.ok" --> n1',
        'n3 -- "otherwise" --> n0',
        'n4["<b>hold</b>"]:::move',
        "n0 --- n4",
        "end",
        'subgraph n7["run: Operations"]',
        'n6(["<b>live</b>"]):::state',
        "end",
        'n2 == "bridge, 🔒 at high risk" ==> n6',
        'n3 -. "safe alternative" .-> n4',
        'free["<b>Allowed anywhere</b><br>ls<br>run_tests"]:::move',
    ]


def test_a_map_with_no_states(diagram):
    assert drawn(diagram("fpf: 1\ntransitions: {go: {}}"))[1:] == [
        'n0(["<i>any time</i>"]):::state',
        'n1["<b>go</b>"]:::move',
        "n0 --- n1",
    ]


@pytest.mark.parametrize("name", HOSTILE)
def test_a_name_stays_text(diagram, name):
    result = diagram(json.dumps({"fpf": 1, "transitions": {name: {}}}))
    label = re.fullmatch(r'n1\["<b>(.*)</b>"\]:::move', drawn(result)[2])[1]
    assert re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), label) == name
    assert not re.search(r'["<>`%$*&\\#;]|direction |fa:', re.sub(r"#\d+;", "", label))


def test_a_notebook_gets_the_same_picture_in_a_fence(diagram, tmp_path):
    bare, fenced = diagram(MAP).stdout, diagram(MAP, "--markdown").stdout
    assert fenced == f"```mermaid\n{bare}```\n"
    assert SemanticMap.load(tmp_path / "map.yaml")._repr_markdown_() == fenced.strip()


def test_a_map_that_does_not_load_exits_2(diagram):
    assert diagram("fpf: 1\ntransitoins: {}").exit_code == 2
