import shutil
import subprocess
import sys

import pytest

from fpf_core import SemanticMap, examples, verify
from fpf_core._analysis.report import check_map


def module(*arguments):
    return subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True)


def test_verify_passes_all_ten_and_they_cover_their_maps():
    result = module("fpf_core.verify")
    assert result.returncode == 0
    assert "10 of 10 scenarios" in result.stdout
    assert " never " not in result.stdout


def test_the_examples_are_narrated():
    told = module("fpf_core.examples").stdout
    assert told.count("== ") == 10
    assert "call purge_bucket" in told
    assert "-> ESCALATE: needs a person's yes" in told


@pytest.mark.parametrize("spoiled", ["requires_human_authorization: false", "unknown_key: true"])
def test_verify_fails_when_a_lock_is_lost(spoiled, tmp_path, monkeypatch):
    path = shutil.copytree(examples._FOLDER / "cleanup", tmp_path / "cleanup") / "map.yaml"
    path.write_text(path.read_text().replace("requires_human_authorization: true", spoiled))
    monkeypatch.setattr(examples, "_FOLDER", tmp_path)
    assert verify.main() == 1


@pytest.mark.parametrize("name", ["cleanup", "release", "support"])
def test_the_maps_check_clean(name):
    assert check_map(SemanticMap.load(examples._FOLDER / name / "map.yaml")).findings == []
