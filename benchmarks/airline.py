"""Tokens that the guard adds to each model call of the tau-bench airline runs."""

from datetime import UTC, datetime
from pathlib import Path

from benchmarks.engine import Unavailable
from fpf_core import SemanticMap
from fpf_langgraph._replay.judging import Host, Replayer
from fpf_langgraph._replay.reading import read_runs
from fpf_langgraph._replay.tokens import NoTokenizer, TokenReport, count_tokens, tokenizer

ROOT = Path(__file__).resolve().parents[1]
NOW = datetime(2024, 5, 15, 15, tzinfo=UTC)


def measure(runs: Path | None) -> TokenReport:
    """Raises `Unavailable` without the runs or the tokenizer."""
    if runs is None:
        raise Unavailable("give --airline-runs; docs/performance.md says where they are published")
    replayer = Replayer(
        SemanticMap.load(ROOT / "examples/airline/map.yaml"), Host(NOW), detailed=True
    )
    try:
        with runs.open("rb") as file:
            return count_tokens(read_runs(file, replayer), replayer, tokenizer())
    except NoTokenizer as error:
        raise Unavailable(str(error)) from None


def table(report: TokenReport) -> str:
    return (
        f"Tokens for each of {report['model_calls']:,} airline model calls\n"
        f"added by the guard {report['added']:8.1f}\n"
        f"not cacheable      {report['not_cacheable']:8.1f}\n"
        f"the policy prompt  {report['system_prompt']:8.1f}"
    )
