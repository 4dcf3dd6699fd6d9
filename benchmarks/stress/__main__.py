"""The command line."""

import sys
from typing import Any

import click

from benchmarks.stress.run import stress
from benchmarks.stress.settings import SABOTAGE, Settings
from tests.postgres import PostgresMissing, PostgresServer

_RATE = click.FloatRange(0, 1, max_open=True)


@click.command(context_settings={"show_default": True})
@click.option("--threads", default=Settings.threads, type=click.IntRange(1))
@click.option("--workers", default=Settings.workers, type=click.IntRange(2, 8))
@click.option("--seed", default=Settings.seed, help="Fixes amounts and choices, but not timing.")
@click.option("--kill-rate", default=Settings.kill_rate, type=_RATE, help="Share of jobs to kill.")
@click.option("--cancel-rate", default=Settings.cancel_rate, type=_RATE, help="Of async runs.")
@click.option("--timeout-rate", default=Settings.timeout_rate, type=_RATE, help="Of refunds.")
@click.option("--restarts", default=Settings.restarts, type=click.IntRange(0), help="Of Postgres.")
@click.option(
    "--latency-ms",
    default=Settings.latency_ms,
    type=click.FloatRange(0),
    help="Added to each round trip to Postgres.",
)
@click.option(
    "--duplicate-rate",
    default=Settings.duplicate_rate,
    type=click.FloatRange(0, 1),
    help="Share of answers that race with a second, in another process.",
)
@click.option(
    "--inbox-rate",
    default=Settings.inbox_rate,
    type=click.FloatRange(0, 1),
    help="Share of threads that only the inbox and its sweeps resume.",
)
@click.option(
    "--urgent-rate",
    default=Settings.urgent_rate,
    type=click.FloatRange(0, 1),
    help="Share of refunds whose request has a deadline.",
)
@click.option(
    "--patience-seconds",
    default=Settings.patience_seconds,
    type=click.FloatRange(1),
    help="A thread that takes longer is counted as a fault.",
)
@click.option("--deadline-seconds", default=Settings.deadline_seconds, type=click.IntRange(1, 60))
@click.option("--lease-seconds", default=Settings.lease_seconds, type=click.FloatRange(0.1, 30))
@click.option(
    "--sabotage",
    type=click.Choice(list(SABOTAGE)),
    help="Show that faults are counted. " + " ".join(f"{k}: {v}." for k, v in SABOTAGE.items()),
)
def main(**options: Any) -> None:
    """Resume and kill guarded agents on Postgres. Exits 1 unless every count of faults is 0."""
    settings = Settings(**options)
    try:
        server = PostgresServer()
    except PostgresMissing as missing:
        raise click.UsageError(str(missing)) from None
    with server as postgres, click.progressbar(length=settings.threads, file=sys.stderr) as bar:
        report = stress(settings, postgres, lambda: bar.update(1))
    for diagnosis in report.diagnoses:
        click.echo(f"{diagnosis}\n")
    click.echo(
        f"{settings.threads} threads, {settings.workers} workers, seed {settings.seed},"
        f" {report.seconds:.0f} s"
        + (f", sabotage {settings.sabotage}" if settings.sabotage else "")
    )
    for counts in (sorted(report.events.items()), report.faults.items()):
        click.echo()
        for name, count in counts:
            click.echo(f"{count:6}  {name}")
    sys.exit(1 if any(report.faults.values()) else 0)


if __name__ == "__main__":
    main()
