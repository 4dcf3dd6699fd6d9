from tests.plugin.conftest import agent, is_async, kind, ledger, middleware, node  # noqa: F401
