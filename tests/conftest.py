pytest_plugins = ["tests.ledger.plugin"]
