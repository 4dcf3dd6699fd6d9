"""Pairs the ways to run a test, in place of multiplying them. `tests/conftest.py` loads this.

The node and the middleware share one driver, and sync and async one coroutine. So a test's own
cases take turns with those ways, until each case, kind of guard and ledger has been run. A test of
a promise, a race or a cancellation is marked `every_way` and runs in all of them, as does every
test under `pytest --every-way`.
"""

from collections import defaultdict
from zlib import crc32

import pytest

WAYS = ("kind", "workers", "ledger", "is_async")


def pytest_addoption(parser):
    parser.addoption("--every-way", action="store_true", help="do not pair the ways to run a test")


def pytest_configure(config):
    config.addinivalue_line("markers", "every_way: run it with each guard, sync and async")


@pytest.hookimpl(trylast=True)  # so that it pairs what `-k` has left
def pytest_collection_modifyitems(config, items):
    if config.getoption("every_way"):
        return
    tests = defaultdict(list)
    for item in items:
        is_a_ledgers = item.path.parent.name == "ledger"  # their subject is that ledgers agree
        if ways_of(item) and not is_a_ledgers and not item.get_closest_marker("every_way"):
            tests[item.nodeid.partition("[")[0]].append(item)
    spare = {item for runs in tests.values() for item in set(runs) - paired(runs)}
    items[:] = [item for item in items if item not in spare]


def ways_of(item):
    """The ways that fixtures give it. One that the test itself varies is one of its cases."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    own = str([mark.args[0] for mark in item.iter_markers("parametrize")])
    return {way: given[way] for way in WAYS if way in given and way not in own}


def case_of(item):
    """A test's own parameters, by their values' identities, since not all can be hashed."""
    ways = ways_of(item)
    return tuple(id(value) for name, value in item.callspec.params.items() if name not in ways)


def paired(runs):
    """Each case in turn takes the run that brings most that is new, until nothing is left out."""
    cases = defaultdict(list)
    for item in sorted(runs, key=lambda item: crc32(item.nodeid.encode())):
        cases[case_of(item)].append(item)
    wanted = {way for item in runs for way in ways_of(item).items() if way[0] != "is_async"}
    kept, seen = set(), set()
    for turn, choices in enumerate([*cases.values()] * len(runs)):
        if turn >= len(cases) and wanted <= seen:
            break
        best = max(choices, key=lambda item: len(ways_of(item).items() - seen))
        kept.add(best)
        seen |= ways_of(best).items()
    return kept
