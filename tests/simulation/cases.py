"""Chooses the faults. A story is first played with none, to learn its steps."""

from functools import cache
from itertools import product
from random import Random

from tests.simulation.story import FLAVOURS, STORIES, Case, Play


@cache
def steps_of(story, flavour):
    return sorted(Play(Case(story, flavour)).world.schedule.steps)


def each_step(story, seed):
    """One fault at every step of the story. The kinds of fault and of graph take turns."""
    random = Random(f"{story} {seed}")
    steps = {step for flavour in FLAVOURS for step in steps_of(story, flavour)}
    for at, step in enumerate(sorted(steps), seed):
        flavour = random.choice([each for each in FLAVOURS if step in steps_of(story, each)])
        fault = step.faults[at % len(step.faults)]
        yield Case(story, flavour, ((step, fault),), random.getrandbits(16))


def every_fault(seed):
    """Every fault at every step, of every story in every kind of graph."""
    random = Random(seed)
    for story, flavour in product(STORIES, FLAVOURS):
        for step in steps_of(story, flavour):
            for fault in step.faults:
                yield Case(story, flavour, ((step, fault),), random.getrandbits(16))


def several_faults(count, seed):
    """Two to four in one story, so that some strike while it recovers from another."""
    random = Random(seed)
    for _ in range(count):
        story, flavour = random.choice([*STORIES]), random.choice(FLAVOURS)
        steps = steps_of(story, flavour)
        weights = [1 if step.site.startswith("checkpoint") else 4 for step in steps]
        chosen = sorted(set(random.choices(steps, weights, k=random.randint(2, 4))))
        faults = tuple((step, random.choice(step.faults)) for step in chosen)
        yield Case(story, flavour, faults, random.getrandbits(16))


def played(case):
    """Return how many faults struck, the kinds of finding, and the whole story if it has any."""
    play = Play(case)
    kinds = {finding.partition(":")[0] for finding in play.findings}
    return len(play.world.schedule.struck), kinds, str(play) if kinds else ""
