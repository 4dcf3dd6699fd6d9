from tests.plugin.conftest import agent, is_async, kind, ledger, node  # noqa: F401
