from textwrap import dedent

import pytest

from fpf_core import SemanticMap
from fpf_core._analysis.report import check_map


@pytest.fixture
def check(tmp_path):
    """Checks a map that starts in the state `a`, unless it says otherwise."""

    def check(*parts):
        text = "".join(map(dedent, parts))
        start = "start: {state: a}\n" * ("start:" not in text)
        (tmp_path / "map.yaml").write_text(f"fpf: 1\n{start}{text}", encoding="utf-8")
        return check_map(SemanticMap.load(tmp_path / "map.yaml"))

    return check


@pytest.fixture
def found(check):
    """Each finding's code, subject and trace, on one line."""
    return lambda *parts: [
        f"{finding.code} {finding.subjects[0]}: {' '.join(finding.trace)}".strip()
        for finding in check(*parts).findings
    ]
