"""This checkout's speed against earlier commits: `python -m benchmarks.commits 0ff4ca9`.

Each commit's packages run today's workloads in a process of their own. The processes take turns,
so that a machine whose speed drifts treats them alike. A ratio is the median of the rounds' ratios.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from operator import truediv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
PACKAGES = ("fpf_core", "fpf_langgraph")
ROUNDS = 100

# By workload: each round's time, for this checkout and then for each commit.
Times = dict[str, list[tuple[float, ...]]]


class Worker:
    """A process that runs workloads on the packages of one folder."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self._orders, self._answers = process.stdin, process.stdout
        self.workloads = self._answers.readline().strip().split("\t")

    def microseconds(self, workload: str) -> float:
        print(workload, file=self._orders, flush=True)
        return float(self._answers.readline())


@contextmanager
def _worker_in(folder: Path) -> Iterator[Worker]:
    command, pipe = [sys.executable, "-m", "benchmarks.workloads"], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as process:
        yield Worker(process)


@contextmanager
def _checked_out(commit: str) -> Iterator[Path]:
    with TemporaryDirectory() as name:
        folder, archive = Path(name), Path(name, "packages.zip")
        if subprocess.call(["git", "archive", "-o", archive, commit, *PACKAGES], cwd=ROOT):
            sys.exit(f"{commit} cannot be checked out")
        shutil.unpack_archive(archive, folder)
        shutil.copytree(ROOT / "benchmarks", folder / "benchmarks")
        yield folder


def measure(commits: Sequence[str], rounds: int = ROUNDS, only: str = "") -> Times:
    """`only` keeps the workloads whose names hold that text."""
    with ExitStack() as stack:
        folders = [ROOT, *(stack.enter_context(_checked_out(commit)) for commit in commits)]
        workers = [stack.enter_context(_worker_in(folder)) for folder in folders]
        return {
            workload: _in_turn(workers, workload, rounds)
            for workload in workers[0].workloads
            if only in workload
        }


def _in_turn(workers: Sequence[Worker], workload: str, rounds: int) -> list[tuple[float, ...]]:
    taken = [[worker.microseconds(workload) for worker in workers] for _ in range(rounds)]
    return list(zip(*taken, strict=True))


def table(commits: Sequence[str], times: Times) -> str:
    lines = [f"{'µs':<34}{'now':>10}" + "".join(f"{commit:>17}" for commit in commits)]
    for workload, (now, *earlier) in times.items():
        cells = [f"{median(old):>10,.1f} {median(map(truediv, now, old)):5.2f}x" for old in earlier]
        lines.append(f"{workload:<34}{median(now):>10,.1f}{''.join(cells)}")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time this checkout against earlier commits.")
    parser.add_argument("commits", nargs="+")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--only", default="", help="the workloads whose names hold this text")
    options = parser.parse_args()
    print(table(options.commits, measure(options.commits, options.rounds, options.only)))
