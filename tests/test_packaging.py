"""A wheel, installed outside the checkout, holds all that it needs."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
# Extras are hidden, as they are from someone who installs none.
RUN = """
import runpy, sys
sys.modules |= dict.fromkeys(["langchain", "psycopg", "tiktoken", "mcp", "starlette", "uvicorn"])
import fpf_core, fpf_langgraph
assert all(package.__file__.startswith(sys.path[1]) for package in (fpf_core, fpf_langgraph))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def run(installed, code):
    return subprocess.run(
        [sys.executable, "-c", RUN + code],
        cwd=installed.parent,
        env=os.environ | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "code",
    [
        "from fpf_langgraph._cli import main; main(['demo', '--answer', 'reject'])",
        "from fpf_langgraph._cli import main; main(['--help'])",
        "runpy.run_module('fpf_core.verify', run_name='__main__')",
        "from fpf_langgraph import *; import fpf_langgraph.testing; print(GuardNode)",
    ],
)
def test_it_runs_with_no_extras(installed, code):
    done = run(installed, code)
    assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr


def test_the_middleware_names_the_extra_that_it_needs(installed):
    assert "`langchain` extra" in run(installed, "fpf_langgraph.GuardMiddleware").stderr


def test_the_inbox_names_its_extra_and_has_its_page(installed):
    command = "from fpf_langgraph._cli import main; main(['demo', '--inbox'])"
    for code in ("import fpf_langgraph.inbox", command):
        assert "fpf-langgraph[inbox]" in run(installed, code).stderr
    assert (installed / "fpf_langgraph/_inbox/assets/inbox.html").exists()


def test_it_is_typed(installed):
    assert len(list(installed.glob("fpf_*/py.typed"))) == 2
