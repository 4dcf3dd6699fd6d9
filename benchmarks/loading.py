"""How the time to load a map file grows with its size: `python -m benchmarks.loading`."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from fpf_core import SemanticMap

HEADER = """\
fpf: 1
start: {state: s0}
evidence:
  order: {sources: {tool: get_order, key: args.id}}
transitions:
"""
# Every condition differs, so that no cache can help.
TRANSITION = """\
  move_{n}:
    tool: tool_{n}
    from_state: s{n}
    to_state: s{after}
    required_evidence: {{order: args.id}}
    checks: {{small: args.amount < {most}}}
"""
_LIMITS = count()


def seconds_to_load(path: Path, size: int) -> float:
    transitions = (TRANSITION.format(n=n, after=n + 1, most=next(_LIMITS)) for n in range(size))
    path.write_text(HEADER + "".join(transitions))
    began = process_time()
    SemanticMap.load(path)
    return process_time() - began


def measure() -> dict[int, float]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "map.yaml")
        seconds_to_load(path, 1)  # imports CEL
        return {size: seconds_to_load(path, size) for size in (100, 1_000, 10_000)}


def table(seconds: dict[int, float]) -> str:
    rows = [f"{size:>6,} transitions {taken:6.2f} s" for size, taken in seconds.items()]
    return "\n".join(["Loading a map file", *rows])


if __name__ == "__main__":
    print(table(measure()))
