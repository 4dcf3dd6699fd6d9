"""The manual's code runs, its maps load, its scenarios pass and its links lead somewhere."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest
from click.testing import CliRunner

from fpf_core import SemanticMap
from fpf_langgraph._cli import main

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(
        page
        for folder in ("docs", "examples", "cassettes")
        for page in (ROOT / folder).rglob("*.md")
    ),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# ([\w.-]+\.\w+)\n")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@each_page
def test_code_runs_and_maps_load(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if 'environ["DATABASE_URL"]' in page.read_text(encoding="utf-8"):
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres_url"))
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        named = FILE_NAME.match(text)
        if language == "python" and named:
            Path(named[1]).write_text(text, encoding="utf-8")
        if language == "yaml":
            (path := Path(named[1] if named else "unnamed.yaml")).write_text(text, encoding="utf-8")
            if re.search(r"^fpf: \d$", text, re.MULTILINE):
                SemanticMap.load(path)
                latest_map = path
            elif named and re.search(r"^fpf_scenario: ", text, re.MULTILINE):
                played = CliRunner().invoke(main, ["test", str(latest_map), str(path)])
                assert played.exit_code == 0, played.output
        elif language == "python" and page.name != "tutorial.md":  # which has a test of its own
            exec(compile(text, str(page), "exec"), vars(module))


def anchors(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = [*ROOT.glob("docs/*.md"), *ROOT.glob("docs/recipes/*.md")]
    assert [page for page in pages if page.relative_to(ROOT).as_posix() not in readme] == []
