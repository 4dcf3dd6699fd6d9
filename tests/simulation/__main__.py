"""The long simulation: every fault at every step, and then several faults at once."""

import logging
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from random import Random

import click

from tests.simulation.cases import every_fault, played, several_faults

KINDS = (
    "repeated move",
    "overspent budget",
    "missing yes",
    "lost yes",
    "lost result",
    "stuck",
    "error",
)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--seed", default=0)
@click.option("--share", default=1.0, type=click.FloatRange(0, 1), help="Of the single faults.")
@click.option("--several", default=1000, type=click.IntRange(0), help="Stories with 2 to 4 faults.")
@click.option("--workers", type=click.IntRange(1), help="Processes.  [default: one for each core]")
def main(seed, share, several, workers):
    logging.disable()  # the guard warns of each outage and unknown outcome
    single, found, struck = list(every_fault(seed)), Counter(), 0
    cases = [*Random(seed).sample(single, int(share * len(single))), *several_faults(several, seed)]
    with (
        ProcessPoolExecutor(workers, get_context("spawn"), initializer=logging.disable) as pool,
        click.progressbar(
            pool.map(played, cases, chunksize=20), len(cases), file=sys.stderr
        ) as bar,
    ):
        for faults, kinds, story in bar:
            struck += faults
            found.update(kinds)
            if story:
                click.echo(f"\n{story}")
    click.echo(f"{len(cases)} stories, {struck} faults injected, seed {seed}\n")
    for kind in KINDS:
        click.echo(f"{found[kind]:6}  {kind}")
    sys.exit(1 if found else 0)


if __name__ == "__main__":
    main()
