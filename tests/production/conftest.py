import multiprocessing.forkserver

import pytest

from benchmarks.stress.pool import PRELOADED
from tests.production.desk import Desk


@pytest.fixture(scope="session")
def fork_server(pytestconfig):
    """Import everything once. LangGraph reads its msgpack setting then, so every fork is strict."""
    multiprocessing.set_forkserver_preload([*PRELOADED, "pytest", "tests.production.desk"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LANGGRAPH_STRICT_MSGPACK", "true")
        patch.chdir(pytestconfig.rootpath)  # where it looks for those modules
        multiprocessing.forkserver.ensure_running()


@pytest.fixture(
    params=[
        "node-sync-sqlite",
        "node-async-sqlite",
        "middleware-sync-sqlite",
        "middleware-async-sqlite",
        "middleware-async-postgres",
    ]
)
def desk(request, fork_server, tmp_path):
    kind, mode, database = request.param.split("-")
    url = request.getfixturevalue("postgres_url") if database == "postgres" else None
    with Desk(kind, mode == "async", tmp_path, url) as desk:
        yield desk
