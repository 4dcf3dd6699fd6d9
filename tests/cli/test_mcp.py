import asyncio
import json
import shutil
import sys

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from fpf_core import examples
from fpf_core._files.yaml import Document
from fpf_langgraph._authoring.mcp_server import build_server
from fpf_langgraph._cli import main
from tests.core.loading.support import ROOT

UNLOCKED = "fpf: 1\ntransitions:\n  delete_all: {tool: delete_all}"
FUNCTION = {"name": "purge_bucket", "arguments": '{"bucket": "logs"}'}
TRANSCRIPT = json.dumps(
    [{"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": FUNCTION}]}]
)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(examples._FOLDER / "cleanup", tmp_path / "project")


@pytest.fixture
def call(folder):
    async def once(tool, arguments):
        async with Client(build_server(folder)) as client:
            result = await client.call_tool(tool, arguments)
        return result.is_error, result.content[0].text

    def text_of(tool, *, fails=False, **arguments):
        failed, text = asyncio.run(once(tool, arguments))
        assert failed is fails, text
        return text

    return text_of


def test_over_stdio(folder):
    command = ["-c", "from fpf_langgraph._cli import main; main()", "mcp"]

    async def session():
        server = StdioServerParameters(command=sys.executable, args=command, cwd=folder)
        async with Client(server) as client:
            listed = await client.list_tools()
            return listed.tools, await client.call_tool("check_map", {"map_path": "map.yaml"})

    tools, checked = asyncio.run(session())
    names = ["check_map", "run_scenario", "replay_transcripts", "read_reference"]
    assert [tool.name for tool in tools if tool.annotations.read_only_hint] == names
    assert checked.content[0].text == "no findings"


@pytest.mark.parametrize("text", [UNLOCKED, json.dumps(Document.parse(UNLOCKED, "m").data)])
def test_check_reports_findings(call, text):
    assert ": ungated-destructive: " in call("check_map", map_text=text)


def test_check_holds_citations_to_a_policy(call, folder):
    (folder / "policy.md").write_text("Never ship on Fridays. Be kind.")
    cited = "fpf: 2\ntransitions: {ship: {tool: ship, cites: Never ship on %s.}}"
    text = call("check_map", map_text=cited % "Fridays", policy_path="policy.md")
    assert text.endswith("(1):\n  policy.md:1: Be kind.\n\nno findings")
    assert "map:2: stale-citation" in call(
        "check_map", map_text=cited % "Mondays", policy_text="Go."
    )
    assert "outside" in call("check_map", fails=True, map_path="map.yaml", policy_path="../a.md")


def test_a_map_that_does_not_load_comes_back_with_its_lines(call):
    text = call("check_map", fails=True, map_text="fpf: 1\nfree_tool: a")
    assert "map:2: free_tool: unknown key 'free_tool'; did you mean 'free_tools'?" in text


def test_a_scenario_passes_or_shows_its_difference(call):
    assert "1 passed" in call("run_scenario", map_path="map.yaml", scenario_path="authorized.yaml")
    scenario = "fpf_scenario: 1\nsteps:\n- {call: delete_all, expect: escalate}"
    text = call("run_scenario", map_text=UNLOCKED, scenario_text=scenario)
    assert "scenario:3: step 1 differs" in text


def test_replay(call, folder):
    (folder / "runs.jsonl").write_text(TRANSCRIPT)
    given = {"map_path": "map.yaml", "now": "2026-01-05T09:00:00Z"}
    text = call("replay_transcripts", transcripts_text=TRANSCRIPT, **given)
    assert "1 refused" in text
    assert "call measure_bucket" in text
    assert call("replay_transcripts", transcripts_path="runs.jsonl", **given) == text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"transcripts_text": f"{TRANSCRIPT}\n{{"}, "transcripts:2: "),
        ({"transcripts_text": TRANSCRIPT, "roles": ["boss"]}, "unknown role 'boss'"),
        ({"transcripts_text": TRANSCRIPT, "evidence": {"usag": 1}}, "did you mean 'usage'"),
        ({"transcripts_text": "[]"}, "No tool call was recognised"),
        ({}, "give one of transcripts_text and transcripts_path"),
    ],
)
def test_replay_names_bad_input(call, arguments, words):
    assert words in call("replay_transcripts", fails=True, map_path="map.yaml", **arguments)


def test_replay_says_what_it_ignored(call):
    stray = json.dumps([{"role": "tool", "tool_call_id": "nobody", "content": "{}"}])
    text = call(
        "replay_transcripts", map_path="map.yaml", transcripts_text=f"{TRANSCRIPT}\n{stray}"
    )
    assert "Ignored 1 tool result with no matching call id" in text


def test_paths_stay_inside_the_folder(call, folder):
    (outside := folder.with_name("project-2.yaml")).write_text(UNLOCKED)
    (folder / "link.yaml").symlink_to(outside)
    (folder / "notes.txt").write_text(UNLOCKED)
    for path in (str(outside), "../project-2.yaml", "link.yaml"):
        assert "outside the server's folder" in call("check_map", fails=True, map_path=path)
    for path in ("notes.txt", "."):
        assert "is not a file that ends in" in call("check_map", fails=True, map_path=path)
    assert "there is no file" in call("check_map", fails=True, map_path="absent.yaml")


def test_a_python_tag_is_not_run(call, folder):
    text = f"fpf: 1\nconstants:\n  a: !!python/object/apply:os.mkdir ['{folder / 'made'}']"
    assert "as a tag" in call("check_map", fails=True, map_text=text)
    assert not (folder / "made").exists()


def test_the_reference_is_the_manual(call):
    page = call("read_reference")
    assert page.startswith((ROOT / "docs/map-file.md").read_text())
    assert "examples/cleanup/map" in page
    assert call("read_reference", topic="examples/cleanup/authorized").startswith("fpf_scenario")
    assert "transitions" in json.loads(call("read_reference", topic="schema"))["properties"]
    assert "unknown topic" in call("read_reference", fails=True, topic="../README")


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    result = CliRunner().invoke(main, ["mcp"])
    assert (result.exit_code, "fpf-langgraph[mcp]" in result.stderr) == (2, True)


def test_a_map_includes_only_files_within_the_folder(call, folder):
    (folder.parent / "outside.yaml").write_text("fpf: 1\nprivate_key: x")
    assert call("check_map", map_text="fpf: 2\ninclude: map.yaml") == "no findings"
    refused = call("check_map", map_text="fpf: 2\ninclude: ../outside.yaml", fails=True)
    assert "outside the server's folder" in refused
    assert "private_key" not in refused
