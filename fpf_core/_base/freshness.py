"""How things age: by steps, by the clock, or with their sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from math import inf
from typing import Any, NamedTuple, Protocol

from fpf_core._base.fields import Floor

# Plain numbers, so that the worse of two is their `max`.
CURRENT, STALE, EXPIRED = 0, 1, 2
FRESHNESS_NAMES = ("current", "stale", "expired")

ABSENT = "does not exist"  # the `problem` of a record that a tool has said is not there

TTL_STEPS = {Floor.STRUCTURAL: None, Floor.BINDING: 10, Floor.EVIDENTIARY: 8, Floor.OPERATIONAL: 2}


class Record(NamedTuple):
    """A value and when it was learned. One with a `problem` only says why there is no value."""

    value: Any
    step: int
    time: float
    problem: str | None = None

    @property
    def is_unread(self) -> bool:
        """There may have been evidence here. Such a record's value lists the calls that left it."""
        return bool(self.problem and self.value)


class Moment(Protocol):
    @property
    def step(self) -> int: ...

    @property
    def time(self) -> float: ...


@dataclass(frozen=True, slots=True)
class Lifetime:
    steps: int | None = None
    seconds: float | None = None

    @classmethod
    def of(
        cls,
        floor: Floor,
        ttl_steps: int | None = None,
        max_age: timedelta | None = None,
        quality: float = 1.0,
    ) -> "Lifetime":
        if ttl_steps is None and max_age is None:
            ttl_steps = TTL_STEPS[floor]
            if ttl_steps and floor is Floor.EVIDENTIARY:
                ttl_steps = max(1, round(quality * ttl_steps))
        return cls(ttl_steps, max_age.total_seconds() if max_age else None)

    def freshness(self, record: Record, at: Moment) -> int:
        spans = (at.step - record.step) // self.steps if self.steps else 0
        if self.seconds:
            spans = max(spans, int((at.time - record.time) // self.seconds))
        return CURRENT if spans < 1 else STALE if spans < 2 else EXPIRED

    def aged(self, records: Mapping[str, Record], at: Moment, level: int) -> list[str]:
        """The keys of those that are STALE or EXPIRED at least. Every turn asks it of them all."""
        if not (records and (self.steps or self.seconds)):
            return []
        step = at.step - level * self.steps if self.steps else -inf
        now, age = (at.time, level * self.seconds) if self.seconds else (0, inf)
        return [key for key, r in records.items() if r.step <= step or now - r.time >= age]

    def left(self, record: Record, at: Moment) -> tuple[int | None, float | None]:
        """The steps for which a record stays current, and the time at which it goes stale."""
        return (
            max(0, record.step + self.steps - at.step) if self.steps else None,
            record.time + self.seconds if self.seconds else None,
        )


@dataclass(frozen=True, slots=True)
class SourcesLifetime:
    """A publication is as fresh as the least fresh record that it was made from."""

    sources: Mapping[str, Lifetime]

    def freshness(self, record: Record, at: Moment) -> int:
        return max((life.freshness(r, at) for life, r in self._made_from(record)), default=CURRENT)

    def aged(self, records: Mapping[str, Record], at: Moment, level: int) -> list[str]:
        return [key for key, record in records.items() if self.freshness(record, at) >= level]

    def left(self, record: Record, at: Moment) -> tuple[int | None, float | None]:
        left = [life.left(source, at) for life, source in self._made_from(record)]
        return (
            min((steps for steps, _ in left if steps is not None), default=None),
            min((time for _, time in left if time is not None), default=None),
        )

    def _made_from(self, record: Record) -> list[tuple[Lifetime, Record]]:
        return [
            (self.sources.get(source, EVIDENTIARY), Record(None, step, time))
            for source, step, time in record.value["sources"]
        ]


BINDING = Lifetime.of(Floor.BINDING)
EVIDENTIARY = Lifetime.of(Floor.EVIDENTIARY)
OPERATIONAL = Lifetime.of(Floor.OPERATIONAL)
