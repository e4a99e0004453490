"""Three members, and a primary that changes under two beats and a worker."""

import pytest

from celery_mongo_beat import Schedules
from devtools.clusters import ReplicaSet
from tests.topologies.metronome import TICK, Metronome

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]


@pytest.fixture
def replicas():
    with ReplicaSet() as replicas:
        yield replicas


def test_writes_wait_for_a_majority_whatever_the_url_says(replicas):
    store = Schedules.connect(f"{replicas.url}&w=1", app_name="billing").store
    assert store.schedules.collection.write_concern.document == {"w": "majority"}


@pytest.mark.parametrize("fault", ["step_down", "kill_primary"])
def test_each_slot_runs_once_across_elections(replicas, project, fault):
    p = project(TICK, mongo_beat_url=replicas.url)
    p.beat()
    p.beat()
    p.worker()
    metronome = Metronome(p)

    for _ in range(2):
        metronome.catch_up()
        former = getattr(replicas, fault)()
        metronome.catch_up()
        assert replicas.primary() is not former
        if not former.running:
            former.start()
        replicas.wait_until_healthy()

    metronome.assert_each_slot_ran_once()
