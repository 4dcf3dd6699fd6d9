"""Postgres fixtures for every test. `tests/conftest.py` loads this as a plugin."""

import os

import pytest

from tests.postgres import PostgresMissing, PostgresServer


@pytest.fixture(scope="session")
def postgres_server():
    try:
        server = PostgresServer()
    except PostgresMissing as missing:
        if os.environ.get("FPF_REQUIRE_SERVICES") == "1":
            raise
        pytest.skip(str(missing))
    with server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty database."""
    url = postgres_server.new_database()
    yield url
    postgres_server.drop_database(url)


@pytest.fixture(scope="session")
def reused_postgres_url(postgres_server):
    return postgres_server.new_database()


@pytest.fixture
def emptied_postgres_url(reused_postgres_url):
    """Quicker than `postgres_url`, for a test that leaves nothing behind but tables."""
    import psycopg

    with psycopg.connect(reused_postgres_url, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return reused_postgres_url
