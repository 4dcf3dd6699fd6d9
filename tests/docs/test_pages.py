"""The manual's examples run, its links lead somewhere, and it names all that is public."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

import click
import pytest
from click.testing import CliRunner

import fpf_core
import fpf_langgraph
from fpf_langgraph import testing
from fpf_langgraph._adapter.guard import GuardOptions
from fpf_langgraph._cli import main

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [
    *MANUAL,
    ROOT / "CHANGELOG.md",
    *sorted(page for folder in ("examples", "cassettes") for page in (ROOT / folder).rglob("*.md")),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# ([\w.-]+\.\w+)\n")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def read(path):
    return path.read_text(encoding="utf-8")


def pattern_of(shown):
    """`...` stands for the rest of a line or, on a line of its own, for any lines."""
    return "".join(
        r"(?:.*\n)*" if line == "...\n" else re.escape(line).replace(r"\.\.\.", ".*")
        for line in shown.splitlines(keepends=True)
    )


def output_of(command):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return subprocess.run(
        command,
        shell=True,
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ).stdout


@each_page
def test_a_reader_can_follow_it(page, tmp_path, monkeypatch):
    """In an empty folder, save each block that names a file, and run the others."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for language, text in BLOCK.findall(read(page)):
        named = FILE_NAME.match(text)
        path = Path(named[1] if named else "unnamed.yaml")
        path.write_text(text, encoding="utf-8")
        if language == "yaml" and re.search(r"^fpf: \d$", text, re.MULTILINE):
            fpf_core.SemanticMap.load(latest_map := path)
        elif language == "yaml" and re.search(r"^fpf_scenario: ", text, re.MULTILINE):
            played = CliRunner().invoke(main, ["test", str(latest_map), str(path)])
            assert played.exit_code == 0, played.output
        elif language == "python" and not named:
            exec(compile(text, str(page), "exec"), vars(module))
        elif language == "console" and page in MANUAL:  # an example's own test runs its commands
            for command, shown in COMMAND.findall(text):
                printed = output_of(command)
                assert re.fullmatch(pattern_of(shown), printed), f"$ {command}\n{printed}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    def is_broken(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", read(page)))
    assert list(filter(is_broken, links)) == []


def test_the_readme_links_to_every_page():
    readme = read(ROOT / "README.md")
    assert [page.name for page in MANUAL[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_source_cites_only_pages_that_exist():
    folders = ("fpf_core", "fpf_langgraph", "benchmarks", "examples")
    source = "".join(read(path) for folder in folders for path in (ROOT / folder).rglob("*.py"))
    cited = set(re.findall(r"\bdocs/[\w/-]+\.md", source))
    assert [page for page in cited if not (ROOT / page).exists()] == []


def test_the_architecture_names_only_files_that_exist():
    named = re.findall(r"`(_\w+/\w+\.py)`", read(ROOT / "docs/architecture.md"))
    assert named
    assert [path for path in named if not (ROOT / "fpf_langgraph" / path).exists()] == []


def options_of(command):
    yield from (param.opts[-1] for param in command.params if isinstance(param, click.Option))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield name
            yield from options_of(command.get_command(context, name))


def test_the_manual_names_all_that_is_public():
    exported = [*fpf_core.__all__, *fpf_langgraph.__all__, *testing.__all__]
    public = {*exported, *GuardOptions.__annotations__, *options_of(main)}
    words = set(re.findall(r"--[\w-]+|\w+", "".join(map(read, MANUAL))))
    assert public - words == set()
