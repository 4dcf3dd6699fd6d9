import json

import pytest
from click.testing import CliRunner

from fpf_langgraph._cli import main

POLICY = """
from fpf_core import SemanticMap, TransitionPrimitive

print("starting up")

def build():
    rules = SemanticMap()
    lock = TransitionPrimitive("wipe", tool="wipe", requires_human_authorization=lambda s: True)
    rules.register_transition(lock)
    return rules

def for_tenant(tenant): ...

MAP, number = build(), 3
"""
SCENARIO = "fpf_scenario: 1\nsteps:\n  - {call: wipe, expect: escalate}"
CALL = {"id": "1", "type": "function", "function": {"name": "wipe", "arguments": "{}"}}


@pytest.fixture(autouse=True)
def _files(project):
    (project / "policy.py").write_text(POLICY)
    (project / "broken.py").write_text("from fpf_core import *\nMAP = SemanticMap.load('no.yaml')")
    (project / "scenario.yaml").write_text(SCENARIO)
    (project / "run.json").write_text(json.dumps([{"role": "assistant", "tool_calls": [CALL]}]))


def fpf(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize("target", ["policy:MAP", "policy:build", "./policy.py:MAP"])
@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["check"], "no findings"),
        (["diagram"], "wipe"),
        (["test", "scenario.yaml"], "passed"),
        (["replay", "run.json", "--json"], "escalate"),
    ],
)
def test_a_command_takes_a_map_built_in_python(target, command, words):
    result = fpf(command[0], target, *command[1:])
    assert result.exit_code == 0
    assert words in result.stdout
    assert "starting up" not in result.stdout


def test_a_file_whose_name_has_a_colon_is_a_file(project):
    (project / "policy:number").write_text("fpf: 1")
    assert fpf("check", "policy:number").exit_code == 0


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("policy:MAPP", "did you mean 'MAP'"),
        ("policy.py", "as in policy.py:MAP"),
        ("policy:number", "int, not a SemanticMap"),
        ("policy:for_tenant", "missing 1 required positional argument"),
        ("absent:MAP", "No module named 'absent'"),
        ("broken:MAP", "no.yaml: cannot read it"),
        ("absent.yaml", "absent.yaml: cannot read it"),
    ],
)
def test_what_is_no_map(target, words):
    result = fpf("check", target)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


LIMITS = """
from threading import Event
from fpf_core import SemanticMap

def above(limit):
    move = {"tool": "pay", "requires_human_authorization": lambda s: s["args"]["amount"] > limit}
    return SemanticMap.from_dict({"fpf": 2, "transitions": {"pay": move}})

LOW, HIGH, ODD = above(10), above(50), above(Event())
"""


def test_diff_tells_apart_callables_by_what_they_close_over(project):
    (project / "limits.py").write_text(LIMITS)
    change = json.loads(fpf("diff", "limits:LOW", "limits:HIGH", "--json").stdout)
    assert change["path"] == ["transitions", "pay", "requires_human_authorization"]
    assert change["old"] != change["new"]


@pytest.mark.filterwarnings("default")
def test_a_command_says_plainly_what_the_hash_cannot_see(project):
    (project / "limits.py").write_text(LIMITS)
    said = fpf("diff", "limits:ODD", "limits:ODD").stderr
    assert said.startswith("Warning: the map's hash cannot tell apart the values of type Event")
