"""The faulty proxy, with plain clients."""

import pymongo
import pytest
from pymongo.errors import AutoReconnect, NetworkTimeout

from devtools.proxy import Proxy


@pytest.fixture
def proxy(mongod):
    with Proxy(mongod) as proxy:
        yield proxy


@pytest.fixture
def things(proxy, mongo_url):
    with pymongo.MongoClient(proxy.reroute(mongo_url), socketTimeoutMS=2000) as client:
        yield client.get_database().things


@pytest.mark.parametrize(("hang", "error"), [(False, AutoReconnect), (True, NetworkTimeout)])
def test_a_write_takes_effect_though_its_reply_is_dropped(proxy, things, hang, error):
    dropped = proxy.drop_reply(b"second", hang=hang)
    things.insert_one({"_id": "first"})
    assert not dropped.is_set()

    with pytest.raises(error) as caught:
        things.insert_one({"_id": "second"})

    assert caught.type is error
    assert dropped.is_set()
    assert things.find_one("second") == {"_id": "second"}


def test_a_black_hole_passes_nothing_until_it_is_restored(proxy, things):
    things.insert_one({"_id": "before"})

    proxy.black_hole()
    with pytest.raises(NetworkTimeout):
        things.insert_one({"_id": "during"})
    proxy.restore()

    assert things.distinct("_id") == ["before"]
