"""This checkout's speed against earlier commits: `python -m benchmarks.commits 0ff4ca9`.

Each commit's packages run today's workloads in a process of their own. The processes take turns,
so that a machine whose speed drifts treats them alike. One process can be a few percent faster than
its twin, so all are started afresh several times. A ratio is the median of the rounds' ratios.
"""

import argparse
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from operator import truediv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
PACKAGES = ("fpf_core", "fpf_langgraph")
STARTS = 10
ROUNDS = 30  # after each start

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


def measure(
    commits: Sequence[str], starts: int = STARTS, rounds: int = ROUNDS, only: str = ""
) -> Times:
    """`only` keeps the workloads whose names hold that text."""
    taken = defaultdict(list)
    with ExitStack() as stack:
        folders = [ROOT, *(stack.enter_context(_checked_out(commit)) for commit in commits)]
        for _ in range(starts):
            for workload, times in _rounds_in(folders, rounds, only):
                taken[workload].append(times)
    return {workload: list(zip(*rows, strict=True)) for workload, rows in taken.items()}


def _rounds_in(
    folders: Sequence[Path], rounds: int, only: str
) -> Iterator[tuple[str, list[float]]]:
    with ExitStack() as stack:
        workers = [stack.enter_context(_worker_in(folder)) for folder in folders]
        for workload in workers[0].workloads:
            if only in workload:
                for _ in range(rounds):
                    yield workload, [worker.microseconds(workload) for worker in workers]


def table(commits: Sequence[str], times: Times) -> str:
    lines = [f"{'µs':<34}{'now':>10}" + "".join(f"{commit:>17}" for commit in commits)]
    for workload, (now, *earlier) in times.items():
        cells = [f"{median(old):>10,.1f} {median(map(truediv, now, old)):5.2f}x" for old in earlier]
        lines.append(f"{workload:<34}{median(now):>10,.1f}{''.join(cells)}")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time this checkout against earlier commits.")
    parser.add_argument("commits", nargs="+")
    parser.add_argument("--starts", type=int, default=STARTS)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="after each start")
    parser.add_argument("--only", default="", help="the workloads whose names hold this text")
    options = parser.parse_args()
    print(table(options.commits, measure(**vars(options))))
