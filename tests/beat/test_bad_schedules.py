"""One bad schedule harms only itself."""

import pytest
from bson import DatetimeMS

from celery_mongo_beat import ConflictError
from celery_mongo_beat.beat.broker import BrokerError
from celery_mongo_beat.model.misfire import slot_id
from tests.harness.stepping import slots, utc


@pytest.fixture
def pair(beat):
    beat.schedules.add_many({name: {"task": "t", "cron": "0 * * * *"} for name in ("bad", "good")})
    return beat


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"$set": {"rules": '{"cron": "61 * * * *"}'}}, "rules"),
        ({"$set": {"rules": "[" * 100_000}}, "rules"),
        ({"$set": {"payload": "not JSON"}}, "payload"),
        ({"$set": {"payload": '{"args": 5}'}}, "args"),
        (
            {"$set": {"payload": '{"args": [{"__type__": "os.system", "__value__": "x"}]}'}},
            "Unsupported",
        ),
        ({"$unset": {"task": ""}}, "'task'"),
        ({"$set": {"revision": "one"}}, "'revision'"),
        ({"$unset": {"revision": ""}}, "'revision'"),
        ({"$set": {"priority": "high"}}, "'priority'"),
        ({"$set": {"cursors": [{"slot": 5}]}}, "cursor"),
        ({"$set": {"due_at": "soon"}}, "'due_at'"),
        ({"$set": {"created_at": DatetimeMS(2**62)}}, "'created_at'"),
        ({"$set": {"paused_by": "me"}}, "'paused_by'"),
        ({"$set": {"local": [5]}}, "'local'"),
    ],
)
def test_a_damaged_document_shows_its_cause_and_the_rest_run(pair, database, damage, cause):
    database.celery_beat_schedules.update_one({"name": "bad"}, damage)
    pair.clock.set(utc("09:00"))

    assert [run.name for run in pair.tick()] == ["good"]
    info = pair.schedules.get("bad")
    assert info.state == "error"
    assert cause in info.error
    pair.schedules.pause_all()
    pair.schedules.resume_all()
    assert pair.schedules.add("bad", task="t", every=5, replace=True).state == "active"


def test_a_repaired_document_sends_what_it_owes(pair, database):
    schedules = database.celery_beat_schedules
    schedules.update_one({"name": "bad"}, {"$unset": {"task": ""}})
    pair.run_until(utc("09:00:05"))
    assert pair.schedules.count(state="error") == 1

    schedules.update_one({"name": "bad"}, {"$set": {"task": "t"}})

    assert slots(pair.run_for(10), "bad") == [utc("09:00")]
    assert pair.schedules.count(state="error") == 0


def test_a_damaged_run_record_does_not_hold_up_the_others(pair, database):
    for run in pair.run_for("1h"):
        pair.finish(run, "failed")
    database.celery_beat_runs.update_one({"name": "bad"}, {"$set": {"slot": "never"}})

    pair.tick()

    assert [each.name for each in pair.schedules.list(failing=True)] == ["good"]


def test_a_newer_format_is_left_alone(pair, database, start_beat):
    schedules = database.celery_beat_schedules
    schedules.update_one(
        {"name": "bad"}, {"$set": {"v": 2, "source": "beat_schedule", "managed": True}}
    )
    before = schedules.find_one({"name": "bad"})

    assert [run.name for run in pair.run_for("1h")] == ["good"]
    pair.schedules.pause_all()
    start_beat("09:00", beat_schedule={"other": {"task": "t", "schedule": 5}})
    with pytest.raises(ConflictError, match="its format is 2"):
        pair.schedules.remove("bad")

    assert schedules.find_one({"name": "bad"}) == before


def test_arguments_that_do_not_fit_are_an_error_until_they_are_put_right(make_app, start_beat):
    app = make_app()

    @app.task(name="t", shared=False)
    def takes_nothing():
        pass

    beat = start_beat(app=app)
    beat.schedules.add("a", task="t", cron="0 9 * * *", args=[1])

    assert beat.run_until(utc("09:05")) == []
    info = beat.schedules.get("a")
    assert (info.state, "takes 0 positional arguments" in info.error) == ("error", True)

    beat.schedules.update("a", args=None)
    assert slots(beat.tick()) == [utc("09:00")]


def test_reset_tries_again_at_once(make_app, start_beat):
    routes = {}
    beat = start_beat(task_routes=[lambda name, *_, **__: routes[name]])
    routes["t"] = None
    beat.schedules.add("a", task="t", cron="0 9 * * *")
    del routes["t"]
    beat.run_until(utc("09:05"))
    assert "router failed" in beat.schedules.get("a").error
    routes["t"] = None
    assert beat.tick() == []

    beat.schedules.reset("a")

    assert slots(beat.tick()) == [utc("09:00")]


def test_a_message_that_the_broker_refuses_does_not_hold_up_its_batch(
    pair, redis_server, broker_url
):
    pair.schedules.update("bad", queue="not-a-list")
    with redis_server.client(int(broker_url.rpartition("/")[2])) as redis:
        redis.set("not-a-list", "x")
    pair.clock.set(utc("09:00"))

    for _ in range(3):
        with pytest.raises(BrokerError, match="WRONGTYPE"):
            pair.tick()
        pair.engine.let_go()
    pair.tick()

    assert [(each.state, each.run_count) for each in pair.schedules.list()] == [
        ("error", 0),
        ("active", 1),
    ]


def test_under_skip_a_failed_send_is_missed_under_its_own_id(start_beat, own_redis):
    beat = start_beat(broker_url=own_redis.url)
    beat.schedules.add("a", task="t", cron="0 * * * *", misfire="skip")
    beat.run_until(utc("09:59:59.990"))
    own_redis.stop()
    with pytest.raises(BrokerError):
        beat.run_until(utc("10:00"))
    beat.engine.let_go()

    own_redis.start()
    beat.clock.set(utc("10:30"))

    assert beat.tick() == []
    missed = beat.schedules.history("a")[0]
    uid = beat.schedules.store.schedules.read(["a"])["a"].uid
    assert (missed.reason, missed.id) == ("missed", slot_id(uid, "", utc("10:00")))


def test_a_run_that_the_broker_missed_is_sent_when_it_is_back(start_beat, own_redis):
    beat = start_beat(broker_url=own_redis.url)
    beat.schedules.add("a", task="t", cron="0 9 * * *")
    own_redis.stop()
    with pytest.raises(BrokerError):
        beat.run_until(utc("09:00"))
    beat.engine.let_go()

    own_redis.start()
    beat.clock.set(utc("09:05"))

    assert [(run.slot, run.sent_at) for run in beat.tick()] == [(utc("09:00"), utc("09:05"))]
