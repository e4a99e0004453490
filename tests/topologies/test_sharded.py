"""Two shards behind `mongos`, with schedules and runs sharded as docs/deployment.md says."""

import pytest

from devtools.clusters import ShardedCluster
from tests.topologies.metronome import Metronome
from tests.topologies.tour import TASKS, look_around, take_tour

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

SHARDED = ("celery_beat_schedules", "celery_beat_runs")


@pytest.fixture
def cluster():
    with ShardedCluster() as cluster:
        for collection in SHARDED:
            cluster.shard_collection(collection, {"_id": "hashed"})
        yield cluster


@pytest.mark.parametrize("queues", [None, ["celery"]])
def test_everything_works_with_a_hashed_id_as_the_shard_key(cluster, project, queues):
    p = project(TASKS, mongo_beat_url=cluster.url, mongo_beat_queues=queues)
    p.beat()
    p.beat()
    p.worker()
    take_tour(p)

    metronome = Metronome(p, count=10)
    metronome.catch_up()
    p.nodes[0].restart()
    cluster.mongos.kill()
    cluster.mongos.start()

    metronome.assert_each_slot_ran_once()
    look_around(cluster.url)
    for shard in cluster.shards:
        with shard.client() as direct:
            assert all(direct.get_database()[name].count_documents({}) for name in SHARDED)
