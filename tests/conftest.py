import gc

pytest_plugins = ["tests.ledger.plugin", "tests.pairing"]

# Python's own settings spend a seventh of the suite's time searching the libraries for garbage.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()
