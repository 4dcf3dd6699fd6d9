"""Narrates the shipped scenarios, or those named."""

from argparse import ArgumentParser
from pathlib import Path

from fpf_core._base.errors import unknown
from fpf_core._scenarios import narration
from fpf_core.examples import _FOLDER, _runs


def main() -> None:
    stories = {Path(run.scenario.document.name).stem: run for _, runs in _runs() for run in runs}
    parser = ArgumentParser(prog="python -m fpf_core.examples", description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help=", ".join(stories))
    names = parser.parse_args().names or list(stories)
    for name in names:
        if name not in stories:
            parser.error(unknown("scenario", name, stories))
    for name in names:
        print(f"== {name}: {narration(stories[name])}\n")
    print(f"The maps and scenarios are in {_FOLDER}")


if __name__ == "__main__":
    main()
