"""Three members, and a primary that changes under two beats and a worker."""

import pytest

from devtools.clusters import ReplicaSet
from tests.topologies.metronome import TICK, Metronome

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]


@pytest.fixture
def replicas():
    with ReplicaSet() as replicas:
        yield replicas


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
