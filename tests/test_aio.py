"""`AsyncSchedules`: the same calls as `Schedules`, which leave the event loop free."""

import asyncio
import inspect

import pytest

from celery_mongo_beat import AsyncSchedules, ConflictError, NotFoundError, Schedules
from celery_mongo_beat.sync.apply import sync_lock

# The commands and importers build on these; they are not calls for an app.
PLUMBING = {"connect", "defaults", "reconcile"}
CALLS = sorted(
    name
    for name, member in vars(Schedules).items()
    if inspect.isfunction(member) and not name.startswith("_") and name not in PLUMBING
)


@pytest.fixture
def blocking(mongo_url):
    schedules = Schedules.connect(mongo_url, "shop")
    schedules.add("tick", task="tick", every="1h")
    return schedules


@pytest.mark.parametrize("name", CALLS)
def test_each_call_has_an_awaitable_twin(name):
    twin = getattr(AsyncSchedules, name)

    assert inspect.iscoroutinefunction(twin)
    assert inspect.signature(twin) == inspect.signature(getattr(Schedules, name))


def test_calls_give_the_same_results_and_errors(make_app):
    app = make_app()

    async def use(schedules):
        await asyncio.gather(*(schedules.add(f"s{n}", task="t", every="1h") for n in range(10)))
        await schedules.pause("s3", "for a while")
        with pytest.raises(ConflictError):
            await schedules.add("s0", task="t")
        with pytest.raises(NotFoundError):
            await schedules.get("other")
        return await schedules.list()

    listed = asyncio.run(use(AsyncSchedules(app)))

    assert listed == Schedules(app).list()
    assert [each.state for each in listed] == ["active"] * 3 + ["paused"] + ["active"] * 6


def test_a_call_to_a_frozen_server_times_out(own_mongod):
    schedules = AsyncSchedules.connect(own_mongod.url, "shop", timeout=0.2)

    async def use():
        own_mongod.freeze()
        with pytest.raises(TimeoutError):
            await schedules.count()
        own_mongod.thaw()
        schedules.timeout = None
        return await schedules.count()

    assert asyncio.run(use()) == 0


def test_the_loop_and_other_calls_go_on_while_one_waits(blocking):
    schedules = AsyncSchedules(blocking)

    async def use():
        with sync_lock(blocking.store):  # An update waits for this lock.
            update = asyncio.create_task(schedules.update("tick", description="new"))
            await asyncio.sleep(0)
            assert (await schedules.get("tick")).description is None
            assert not update.done()
        return await update

    assert asyncio.run(use()).description == "new"


def test_a_cancelled_call_returns_at_once_and_is_not_left_half_done(blocking):
    schedules = AsyncSchedules(blocking)

    async def use():
        with sync_lock(blocking.store):
            update = asyncio.create_task(schedules.update("tick", description="new", every="2h"))
            await asyncio.sleep(0)
            await schedules.count()  # Calls begin in order, so the update has now begun.
            update.cancel()
            with pytest.raises(asyncio.CancelledError):
                await update

    asyncio.run(use())  # It waits for the threads that are still at work.

    assert blocking.get("tick").definition.items() >= {"description": "new", "every": "2h"}.items()
