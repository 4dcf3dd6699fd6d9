"""Checks that this installation gives every shipped scenario the outcomes that it expects."""

import sys

from fpf_core._base.errors import MapError
from fpf_core._scenarios import scenario_report
from fpf_core.examples import _FOLDER, _runs

__all__: list[str] = []


def main() -> int:
    passed = []
    try:
        for engine, runs in _runs():
            print(scenario_report(engine._program, runs), end="\n\n")
            passed += [run.difference is None for run in runs]
    except MapError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"{sum(passed)} of {len(passed)} scenarios in {_FOLDER} pass.")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
