pytest_plugins = ["tests.ledger.plugin", "tests.pairing"]
