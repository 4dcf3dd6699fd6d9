"""An MCP server with which a coding assistant can co-write a map.

It reads maps, scenarios and transcripts as data. It imports and runs nothing that it is sent,
writes no file, and has no way to reach a thread or a ledger, so it can authorize nothing.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import AwareDatetime, Field

from fpf_core import MapError, SemanticMap, ThinkingMapTraversal, examples
from fpf_core._seam.authoring import (
    Document,
    Policy,
    check_map,
    load_map,
    map_schema,
    run_scenarios,
    scenario_report,
)
from fpf_core._seam.values import unknown
from fpf_langgraph._replay.judging import Host, Replayer
from fpf_langgraph._replay.reading import read_runs
from fpf_langgraph._replay.records import BadRecord
from fpf_langgraph._replay.summary import Gaps, Summary

_MOST_FINDINGS = 100
_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")
_POLICY_SUFFIXES = (".md", ".markdown", ".txt")
# The build copies the manual into the wheel. A checkout has it in docs/.
_MANUALS = (Path(__file__).parents[1] / "_docs", Path(__file__).parents[2] / "docs")

_INSTRUCTIONS = (
    "An fpf map is a YAML file of the rules that guard an agent's tool calls. Read the reference"
    " first. After each edit call check_map, and pin each rule with a scenario. When you draft"
    " from a written policy, quote it under each rule's `cites`, and give check_map the policy too."
    " Give each file as"
    " text or as a path, not both. Nothing here saves a file or changes a running agent."
)

_Text = Annotated[str, Field(description="The file's whole text.")]
_Path = Annotated[str, Field(description="Or its path, within the folder that the server runs in.")]


def build_server(folder: Path) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "fpf", instructions=_INSTRUCTIONS, version=version("fpf-langgraph"), log_level="WARNING"
    )
    tools = _Tools(folder.resolve())
    harmless = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (tools.check_map, tools.run_scenario, tools.replay_transcripts, read_reference):
        server.add_tool(tool, annotations=harmless, structured_output=False)
    return server


class _Tools:
    """The docstrings are what the assistant reads."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def check_map(
        self,
        map_text: _Text = "",
        map_path: _Path = "",
        policy_text: _Text = "",
        policy_path: _Path = "",
    ) -> str:
        """Find a map's faults and prove its claims. Each finding has a line, a trace and a fix.

        Given the written policy, also find each `cites` that it does not hold, and list the
        passages that no rule cites yet.
        """
        with _faults_as_errors():
            rules, policy = self._map(map_text, map_path), None
            if policy_text or policy_path:
                with self._open("policy", policy_text, policy_path) as file:
                    policy = Policy.read(file, policy_path or "policy")
            report = check_map(rules, None, policy.stale_citations(rules) if policy else ())
        uncited = [policy.listing_of_uncited(rules)] if policy else []
        findings = map(str, report.findings[:_MOST_FINDINGS])
        return "\n\n".join([*findings, *uncited, report.summary()])

    def run_scenario(
        self,
        map_text: _Text = "",
        map_path: _Path = "",
        scenario_text: _Text = "",
        scenario_path: _Path = "",
    ) -> str:
        """Run a scenario against a map: each step's outcome, the first difference and coverage."""
        with _faults_as_errors():
            engine = ThinkingMapTraversal(self._map(map_text, map_path))
            document = self._document("scenario", scenario_text, scenario_path)
            runs = run_scenarios(engine, [document])
        return scenario_report(engine._program, runs, verbose=True)

    def replay_transcripts(
        self,
        map_text: _Text = "",
        map_path: _Path = "",
        transcripts_text: _Text = "",
        transcripts_path: _Path = "",
        now: Annotated[AwareDatetime | None, Field(description="When the runs took place.")] = None,
        actor: Annotated[str, Field(description="Who the agent acted for.")] = "",
        roles: Annotated[tuple[str, ...], Field(description="The actor's roles.")] = (),
        evidence: Annotated[
            dict[str, Any] | None, Field(description="Evidence from the host, by id.")
        ] = None,
    ) -> str:
        """Show what a map would have refused in recorded messages, traces or an audit log.

        The transcripts are JSON or JSON Lines. No tool or model is called.
        """
        host = Host(now or datetime.now(UTC), actor or None, roles, evidence or {})
        with _faults_as_errors():
            replayer = _replayer(self._map(map_text, map_path), host)
        summary, gaps = Summary(), Gaps()
        name = transcripts_path or "transcripts"
        with self._open("transcripts", transcripts_text, transcripts_path) as file:
            try:
                for run in read_runs(file, replayer):
                    summary.add(run)
                    gaps.add(run)
            except BadRecord as error:
                raise ToolError(f"{name}:{error.line}: {error}") from None
        notes = [*gaps.notes(), *summary.notes(replayer.engine.map_sha256)]
        if gaps.fault():
            raise ToolError(" ".join([f"{name}: {gaps.fault()}", *notes]))
        return "\n\n".join(["\n".join(summary.lines()), *notes])

    def _map(self, text: str, path: str) -> SemanticMap:
        return load_map(self._document("map", text, path), self._included)

    def _included(self, path: Path) -> Document:
        try:
            return self._document("map", "", str(path))
        except ToolError as error:
            raise OSError(str(error)) from None

    def _document(self, noun: str, text: str, path: str) -> Document:
        with self._open(noun, text, path) as file:
            return Document.read_from(file, path or noun)

    def _open(self, noun: str, text: str, path: str) -> BinaryIO:
        if bool(text) == bool(path):
            raise ToolError(f"give one of {noun}_text and {noun}_path")
        if text:
            return BytesIO(text.encode(errors="replace"))
        suffixes = _POLICY_SUFFIXES if noun == "policy" else _SUFFIXES
        try:
            file = (self._folder / path).resolve()  # so that a link cannot lead outside either
            if not file.is_relative_to(self._folder):
                raise ToolError(f"{path!r} is outside the server's folder; send it as {noun}_text")
            if file.suffix.lower() not in suffixes:
                raise ToolError(f"{path!r} is not a file that ends in {', '.join(suffixes)}")
            if not file.is_file():
                raise ToolError(f"there is no file {path!r} in the server's folder")
            return file.open("rb")
        except (OSError, RuntimeError, ValueError) as error:
            raise ToolError(f"cannot read {path!r}: {error}") from None


def _replayer(semantic_map: SemanticMap, host: Host) -> Replayer:
    strange = [problem for _, problem in host.faults(semantic_map)]
    if strange:
        raise ToolError("\n".join(strange))
    try:
        return Replayer(semantic_map, host)
    except ValueError as error:
        raise ToolError(str(error)) from None


@contextmanager
def _faults_as_errors() -> Iterator[None]:
    """The SDK shows the assistant the text of no other exception."""
    try:
        yield
    except MapError as error:
        raise ToolError(f"\n{error}") from None


def read_reference(topic: str = "map-file") -> str:
    """Read a page of the manual: "map-file" has every key, and "testing" the test format.

    Each page ends with the other topics, among them worked examples and the JSON Schema.
    """
    pages = _pages()
    topics = [*pages, "schema"]
    if topic == "schema":
        return json.dumps(map_schema(), separators=(",", ":"))
    if topic not in pages:
        raise ToolError(unknown("topic", topic, topics))
    return f"{pages[topic].read_text(encoding='utf-8')}\n\n# Topics: {', '.join(topics)}"


def _pages() -> dict[str, Path]:
    manual = next(filter(Path.is_dir, _MANUALS), _MANUALS[0])
    found = [(manual, page) for page in sorted(manual.glob("*.md"))]
    found += [(examples._FOLDER.parent, page) for page in sorted(examples._FOLDER.glob("*/*.yaml"))]
    return {page.relative_to(top).with_suffix("").as_posix(): page for top, page in found}
