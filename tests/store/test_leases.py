"""Claims by beats whose view of a schedule is out of date."""

from datetime import UTC, datetime, timedelta

import pytest

from celery_mongo_beat import Schedules

SLOT = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
def store(make_app):
    schedules = Schedules(make_app())
    schedules.add("a", task="t", every="1m")
    return schedules.store


def read(store):
    return store.schedules.read(["a"])["a"]


@pytest.mark.parametrize("planned_for", [SLOT, SLOT + timedelta(minutes=5)])
def test_a_plan_made_before_a_dead_beats_claim_cannot_replace_it(store, planned_for):
    before = read(store)
    assert store.leases.claim("dead.1", [(before, SLOT)]) == {"a"}
    store.leases.free(["dead.1"])

    assert store.leases.claim("other.1", [(before, planned_for)]) == set()
    store.leases.give_back("other.1", [before])

    assert read(store).claimed_for == SLOT
    assert store.leases.claim("other.1", [(read(store), SLOT)]) == {"a"}


def test_a_claim_whose_reply_was_lost_can_be_repeated(store):
    claims = [(read(store), SLOT)]

    assert [store.leases.claim("beat.1", claims) for _ in range(2)] == [{"a"}, {"a"}]
