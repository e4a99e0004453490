"""Fixtures for every test. Each xdist worker has its own servers, so tests never share data."""

import itertools
import os
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from devtools.server import Server
from devtools.servers import Mongod, Redis
from tests.harness.project import Project

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

pytest_plugins = ["tests.harness.stepping"]

PROJECTS = pytest.StashKey[list[Project]]()

# Taken in turn, so that a connection left by the last test cannot reach the next one's queues.
# Database 0 is left to tests that use `redis_server.url`.
_redis_databases = itertools.cycle(range(1, 16))


def pytest_configure():
    # These outrank an app's own settings, and could point a test at a developer's real servers.
    for name in list(os.environ):
        if name.startswith(("CELERY_", "MONGO_BEAT_")):
            del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for project in item.stash.get(PROJECTS, []):
            for node in project.nodes:
                report.sections.append((f"Log of {node.name()}", node.logs()[-20_000:]))
    return report


@pytest.fixture(scope="session")
def mongod():
    with Mongod() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture
def own_mongod():
    """A mongod that this test may stop, kill or freeze."""
    with Mongod() as server:
        yield server


@pytest.fixture
def own_redis():
    """A Redis that this test may stop, kill or freeze."""
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def mongo_client(mongod):
    with mongod.client() as client:
        yield client


@pytest.fixture
def database(mongo_client):
    """A fresh database, dropped afterwards."""
    name = f"test_{uuid.uuid4().hex[:12]}"
    yield mongo_client[name]
    mongo_client.drop_database(name)


@pytest.fixture
def mongo_url(mongod, database):
    return mongod.url_for(database.name)


@pytest.fixture
def broker_url(redis_server):
    """An emptied Redis database."""
    number = next(_redis_databases)
    with redis_server.client(number) as client:
        client.flushdb()
    return redis_server.url_for(number)


@pytest.fixture
def project(request, tmp_path_factory, mongo_url, broker_url):
    """Makes Celery projects, which share this test's database and broker unless told otherwise."""
    defaults = {
        "broker_url": broker_url,
        "beat_scheduler": "celery_mongo_beat:MongoScheduler",
        "mongo_beat_url": mongo_url,
        "timezone": "UTC",
    }
    projects = request.node.stash.setdefault(PROJECTS, [])

    def make(code="", name="proj", module=None, **celery_settings):
        servers = [value for value in request.node.funcargs.values() if isinstance(value, Server)]
        made = Project(tmp_path_factory.mktemp("project"), name, module, servers)
        cleanup.callback(made.close)
        projects.append(made)
        made.rewrite(code, **defaults | celery_settings)
        return made

    with ExitStack() as cleanup:
        yield make
