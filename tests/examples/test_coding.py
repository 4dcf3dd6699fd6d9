import runpy
import sys
from types import SimpleNamespace

import pytest

from fpf_langgraph import pending
from fpf_langgraph.testing import ScriptedModel, call
from tests.replay.support import ROOT, fpf

FOLDER = ROOT / "examples" / "coding"
CONFIG = {"configurable": {"thread_id": "1"}}

pytestmark = pytest.mark.filterwarnings("error::fpf_langgraph.GuardWarning")


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(str(FOLDER / "agent.py")))


def test_the_map_checks_clean_and_its_scenarios_pass():
    checked = fpf("check", FOLDER / "map.yaml")
    assert checked.exit_code == 0 and "3 claims proved" in checked.output
    tested = fpf("test", FOLDER / "map.yaml", FOLDER / "scenario.yaml", FOLDER / "limits.yaml")
    assert "2 passed, 0 failed" in tested.output
    assert "never" not in tested.output


def test_the_script_tells_what_the_page_shows(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["agent.py", "--yes"])
    runpy.run_path(str(FOLDER / "agent.py"), run_name="__main__")
    assert capsys.readouterr().out in (FOLDER / "README.md").read_text(encoding="utf-8")


def test_what_reaches_the_remote_was_tested_and_approved(example, tmp_path):
    agent = example.build(ScriptedModel(example.SCRIPT), example.make_repository(tmp_path))
    (ask,) = pending(agent.invoke({"messages": ["Mend it."]}, CONFIG))
    assert example.git(tmp_path / "remote.git", "branch") == ""
    agent.invoke(ask.approve(), CONFIG)
    assert "sum(amounts)" in example.git(tmp_path / "remote.git", "show", "HEAD:src/cart.py")


def test_failing_tests_and_stray_writes_get_nowhere(example, tmp_path):
    def write(path):
        return call("write_file", file_path=path, content="new")

    script = [
        example.TEST,
        example.PUSH,
        call("read_file", file_path="/tests/test_cart.py"),
        write("/src/../tests/test_cart.py"),
        write("/src/cart.py"),
        write("/src/tax.py"),
        "Done.",
    ]
    work = example.make_repository(tmp_path)
    result = example.build(ScriptedModel(script), work).invoke({"messages": ["Go."]}, CONFIG)
    files = {str(path.relative_to(work)): path.read_text() for path in work.glob("[st]*/*.py")}
    assert (pending(result), files) == ([], example.FILES | {"src/tax.py": "new"})


def test_a_path_is_never_taken_for_a_pattern_and_no_lines_are_no_read(example, tmp_path):
    names = ["[id]/page.tsx", "{a,b}.py", "!x.py", ".env", "what?.py", "it's not found"]
    for name in names:
        (file := tmp_path / "src/old" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("old")
    script = [
        step
        for name in names
        for step in (
            call("glob", pattern=f"/src/old/{name}"),
            call("read_file", file_path=f"/src/old/{name}", limit=0),
            call("write_file", file_path=f"/src/old/{name}", content="new"),
            call("write_file", file_path=f"/src/new/{name}", content="new"),
        )
    ]
    agent = example.build(ScriptedModel([*script, "Done."]), tmp_path)
    agent.invoke({"messages": ["Go."]}, CONFIG)
    for age in ("old", "new"):
        assert [(tmp_path / "src" / age / name).read_text() for name in names] == [age] * len(names)
