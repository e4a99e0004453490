import socket
from dataclasses import replace
from datetime import timedelta

import pytest

from celery_mongo_beat import Schedules
from celery_mongo_beat.cluster import Cluster
from celery_mongo_beat.health import check_health
from celery_mongo_beat.model.stored import BeatInfo
from celery_mongo_beat.web import dashboard
from devtools.secure import SecureMongod
from devtools.waiting import wait_for
from tests.web.conftest import TOKEN, post, signed_in

MINUTE = timedelta(minutes=1)


@pytest.fixture
def schedules(mongo_url):
    return Schedules.connect(mongo_url, "proj")


def until(schedules, condition, instance=None):
    def met():
        health = check_health(schedules, instance)
        return health if condition(health) else None

    return wait_for(met, 60, "a change of health")


def check_in(schedules, instance="host:1", up=60 * MINUTE, **facts):
    """A beat in a state that a real one cannot be brought into at will."""
    now = schedules.store.clock.now()
    beat = BeatInfo(instance, "proj", instance, (), now - up, now, 10 * MINUTE)
    schedules.store.beats.check_in(replace(beat, **facts))


def add_overdue(schedules, database, by, count=1, queue="main", **fields):
    due_at = schedules.store.clock.now() - by
    keys = {"task": "t", "at": due_at, "queue": queue}
    schedules.add_many({f"{queue}-{n}": keys for n in range(count)})
    aged = {"created_at": due_at - MINUTE, **fields}
    database.celery_beat_schedules.update_many({"queue": queue}, {"$set": aged})


def test_an_empty_database_fails_and_is_left_empty(schedules, database, mongo_url):
    health = check_health(schedules)
    assert health.failures == ["no beat of app 'proj' has checked in lately"]
    assert (health.ok, health.schedules, health.warnings) == (False, 0, [])
    assert Cluster.connect(mongo_url).apps() == database.list_collection_names() == []


def test_a_beat_is_found_by_name_or_host_until_it_stops(project, schedules):
    beat = project().beat()
    [live] = until(schedules, lambda health: health.ok).beats
    assert check_health(schedules, live.instance).ok
    assert check_health(schedules, socket.gethostname()).ok
    assert not check_health(schedules, socket.gethostname()[:-1]).ok
    beat.process.stop()
    assert "stopped" in check_health(schedules).failures[0]


def test_a_frozen_beat_fails_its_own_probe_only(project, schedules):
    frozen = project(mongo_beat_instance="one", mongo_beat_lock_ttl=2).beat()
    project(mongo_beat_instance="two", mongo_beat_lock_ttl=60).beat()
    until(schedules, lambda health: len(health.beats) == 2)
    frozen.process.freeze()
    health = until(schedules, lambda health: not health.ok, "one")
    assert "'one' was last seen" in health.failures[0]
    assert check_health(schedules).ok
    assert check_health(schedules, "two").ok
    frozen.process.thaw()
    until(schedules, lambda health: health.ok, "one")


def test_it_fails_while_the_broker_is_down(project, schedules, own_redis):
    project(broker_url=own_redis.url).beat()
    schedules.add("tick", task="t", every=0.5)
    until(schedules, lambda health: health.ok)
    own_redis.kill()
    until(schedules, lambda health: "cannot send" in str(health.failures))
    own_redis.start()
    until(schedules, lambda health: health.ok)


def test_a_backlog_in_a_queue_without_a_beat_only_warns(project, schedules, database):
    add_overdue(schedules, database, 60 * MINUTE, queue="orphan")
    project(task_default_queue="main", mongo_beat_queues=["main"]).beat()
    until(schedules, lambda health: health.ok)
    health = check_health(schedules, grace=timedelta())
    assert (health.ok, health.overdue, health.unserved_queues) == (True, 1, ["orphan"])
    assert health.warnings == ["no live beat serves the schedules in queue 'orphan'"]


def test_a_schedule_in_error_only_warns(project, schedules):
    schedules.add("broken", task="t", every=0.5, options={"serializer": "unheard-of"})
    project().beat()
    until(schedules, lambda health: health.errors == 1 and health.ok)
    health = check_health(schedules, grace=timedelta())
    assert (health.ok, health.warnings) == (True, ["in state error: schedule 'broken'"])


def test_runs_that_a_live_beat_leaves_unsent_fail(schedules, database):
    check_in(schedules, "idle:1", queues=("main",))
    check_in(schedules, "other:1", queues=("other",))
    add_overdue(schedules, database, 5 * MINUTE, lease="held")
    assert check_health(schedules).failures[0].startswith("due runs are not being sent: 'main-0'")
    assert not check_health(schedules, "idle").ok
    assert check_health(schedules, "other").ok
    assert check_health(schedules, grace=30 * MINUTE).ok


def test_a_beat_that_just_started_has_time_to_catch_up(schedules, database):
    add_overdue(schedules, database, 600 * MINUTE)
    check_in(schedules, up=timedelta())
    assert check_health(schedules).ok


@pytest.mark.parametrize("field", ["last_run_at", "created_at"])
def test_an_old_slot_is_no_stall_if_its_schedule_is_moving_or_new(schedules, database, field):
    check_in(schedules)
    add_overdue(schedules, database, 30 * MINUTE, **{field: schedules.store.clock.now()})
    assert check_health(schedules).ok


def test_a_burst_gets_time_in_proportion(schedules, database):
    check_in(schedules)
    add_overdue(schedules, database, MINUTE + timedelta(seconds=1), count=10_000)
    # The grace is measured from now, so that the time taken to add them does not count.
    waited = schedules.store.clock.now() - schedules.get("main-0").next_run_at
    grace = waited - timedelta(seconds=1)
    assert check_health(schedules, grace=grace).ok
    database.celery_beat_schedules.delete_many({"name": {"$ne": "main-0"}})
    assert not check_health(schedules, grace=grace).ok


def test_one_beat_that_cannot_send_is_a_warning_while_another_can(schedules):
    check_in(schedules, "bad:1", problem="no broker\n")
    check_in(schedules, "good:1")
    message = r"beat 'bad:1' cannot send: no broker\n"
    assert (check_health(schedules).ok, check_health(schedules).warnings) == (True, [message])
    assert check_health(schedules, "bad").failures == [message]


def test_clock_skew_and_unapplied_declarations_warn(schedules):
    check_in(schedules, clock_skew=-90.2, sync_problem="jobs.yaml:3: unknown key")
    assert check_health(schedules).ok
    assert check_health(schedules).warnings == [
        "beat 'host:1' has not applied its declarations: jobs.yaml:3: unknown key",
        "the clock of beat 'host:1' is 1m30s behind MongoDB's",
    ]


def test_a_client_with_a_queue_filter_ignores_other_queues_beats(schedules, mongo_url):
    check_in(schedules, queues=("other",))
    assert not check_health(Schedules.connect(mongo_url, "proj", queues=["main"])).ok


def test_a_cluster_lists_the_apps_of_its_own_prefix(schedules, mongo_url):
    check_in(schedules)
    Cluster.connect(mongo_url).schedules("a/b").add("job", task="t")
    apart = Schedules.connect(mongo_url, "apart", prefix="other_", queues=["q"])
    Cluster.of(apart).schedules("neighbour").add("job", task="t", queue="elsewhere")
    assert Cluster.connect(mongo_url).apps() == ["a/b", "proj"]
    assert Cluster.of(apart).apps() == ["apart", "neighbour"]


@pytest.mark.slow
def test_a_read_only_user_can_check_health_and_see_every_page():
    with SecureMongod() as server:
        writer = Schedules.connect(server.url, "shop")
        writer.add("report", task="t", every="1h")
        cluster = Cluster.connect(server.create_user("viewer", roles=["read"]))
        assert check_health(cluster.schedules("shop")).schedules == 1
        client = signed_in(dashboard(cluster, token=TOKEN))
        for page in ("", "schedules", "schedule", "runs", "edit"):
            assert client.get(f"/{page}?app=shop&name=report&search=r").status_code == 200
        assert "not authorized" in post(client, "pause", "report").text
