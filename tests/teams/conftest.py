from tests.plugin.conftest import agent, is_async, kind, middleware, node  # noqa: F401
