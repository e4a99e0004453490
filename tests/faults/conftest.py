from contextlib import ExitStack

import pytest

from devtools.proxy import Proxy
from tests.harness.rig import CODE, Rig


@pytest.fixture
def make_rig(project):
    def make(prelude="", **settings):
        quick = {"mongo_beat_lock_ttl": 1, "result_expires": 0}
        return Rig(project(prelude + CODE, **quick | settings))

    return make


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture
def detour(mongod, redis_server, mongo_url, broker_url):
    """Takes "mongodb" or "broker". Gives a proxy for it, and the setting that leads through it."""
    routes = {
        "mongodb": (mongod, "mongo_beat_url", mongo_url),
        "broker": (redis_server, "broker_url", broker_url),
    }

    def make(which):
        server, setting, url = routes[which]
        proxy = cleanup.enter_context(Proxy(server))
        return proxy, {setting: proxy.reroute(url)}

    with ExitStack() as cleanup:
        yield make
