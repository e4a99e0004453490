"""Several apps, and several versions of one, on one database."""

import pytest

from celery_mongo_beat import ConflictError, NotFoundError, Schedules, ValidationError
from devtools.waiting import wait_for
from tests.harness.stepping import utc


def entries(*names, task="t", seconds=3600):
    return {name: {"task": task, "schedule": seconds} for name in names}


def names(schedules):
    return [each.name for each in schedules.list()]


def test_a_rename_prunes_the_old_name_and_leaves_the_apis_alone(start_beat):
    with start_beat(beat_schedule=entries("a")) as beat:
        added = beat.schedules.add("c", task="t", every="2h")

    beat = start_beat("08:30", beat_schedule=entries("b"))

    assert beat.schedules.get("c") == added
    assert [run.name for run in beat.run_until(utc("10:00"))] == ["b", "c"]


def test_an_unchanged_start_writes_no_schedule(start_beat, database):
    start_beat(beat_schedule=entries("a", "b")).close()
    before = list(database.celery_beat_schedules.find())

    start_beat("08:30", beat_schedule=entries("b", "a"))

    assert list(database.celery_beat_schedules.find()) == before


def test_an_entry_does_not_overwrite_a_schedule_from_the_api(beat, start_beat, caplog):
    beat.schedules.add("a", task="mine", every=60)

    start_beat(beat_schedule=entries("a", "b"))

    assert [(each.name, each.task) for each in beat.schedules.list()] == [("a", "mine"), ("b", "t")]
    assert "'a' belongs to the API" in caplog.text
    with pytest.raises(ConflictError, match="belongs to beat_schedule"):
        beat.schedules.update("b", every=5)


def test_two_apps_with_one_schedule_name_keep_to_their_own(start_beat):
    a = start_beat(name="a", beat_schedule=entries("cleanup", task="a.cleanup"))
    b = start_beat(name="a/b", beat_schedule=entries("cleanup", task="b.cleanup"))

    assert [run.task for run in a.run_for("1h")] == ["a.cleanup"]
    assert b.schedules.history() == []
    a.close()
    assert names(start_beat("09:00", name="a").schedules) == []
    assert [run.task for run in b.run_for("1h")] == ["b.cleanup"]


def scoped(queue):
    return {"mongo_beat_queues": [queue], "task_default_queue": queue}


def test_queue_filters_divide_one_app(start_beat):
    east = start_beat(**scoped("east"), beat_schedule=entries("e"))
    west = start_beat(**scoped("west"), beat_schedule=entries("w", "e"))

    assert (names(east.schedules), names(west.schedules)) == (["e"], ["w"])
    assert [run.queue for run in west.run_for("1h")] == ["west"]
    with pytest.raises(NotFoundError):
        west.schedules.remove("e")
    with pytest.raises(ConflictError, match="in queue 'east'"):
        west.schedules.add("e", task="t", replace=True)
    with pytest.raises(ValidationError, match="'east' is not in mongo_beat_queues"):
        west.schedules.add("x", task="t", queue="east")


@pytest.mark.parametrize("stopped", [{"name": "b"}, scoped("other")])
def test_a_stopped_neighbours_backlog_costs_nothing(start_beat, make_app, database, stopped):
    beat = start_beat(**scoped("ours"))
    backlog = {f"s{n}": {"task": "t", "at": "2020-01-01", "priority": 9} for n in range(50_000)}
    Schedules(make_app(**stopped)).add_many(backlog)
    beat.schedules.add("a", task="t", cron="0 9 * * *")

    query = beat.schedules.store.leases.due_query(utc("09:00"), 1000)
    assert database.command("explain", query)["executionStats"]["totalKeysExamined"] < 5
    assert [(run.name, run.sent_at) for run in beat.run_for("1h")] == [("a", utc("09:00"))]


def test_a_changed_route_takes_effect_for_a_schedule_that_names_no_queue(beat, start_beat):
    beat.schedules.add("routed", task="t", every="1h")
    beat.schedules.add("named", task="t", every="1h", queue="fixed")
    beat.close()

    beat = start_beat(task_routes={"t": {"queue": "new"}})

    assert {run.name: run.queue for run in beat.run_for("1h")} == {
        "routed": "new",
        "named": "fixed",
    }
    assert beat.schedules.get("routed").queue == "new"


def test_a_client_without_code_gets_the_apps_queue_and_zone(start_beat, mongo_url):
    client = Schedules.connect(mongo_url, app_name="proj")
    client.add("before-any-beat", task="t", cron="0 9 * * *")

    start_beat(None, **scoped("billing"), timezone="Asia/Tokyo")
    client.add("after", task="t", cron="0 9 * * *")

    found = {(each.queue, each.timezone, each.next_run_at.hour) for each in client.list()}
    assert found == {("billing", "Asia/Tokyo", 0)}


def test_a_restarting_old_replica_does_not_undo_a_deploy_but_a_rollback_does(start_beat):
    old = start_beat(beat_schedule=entries("old"))
    clock = old.clock
    clock.advance(1)
    new = start_beat(clock, beat_schedule=entries("new"))
    old.close()

    old = start_beat(clock, beat_schedule=entries("old"))
    old.tick()
    assert names(old.schedules) == ["new"]

    new.close()
    clock.advance(6)
    old.tick()
    old.tick()
    assert names(old.schedules) == ["old"]


def test_an_old_beat_leaves_an_entry_whose_code_it_lacks(start_beat):
    old = start_beat()
    old.clock.advance(1)
    entry = {"task": "t", "schedule": 2, "args": [{1: "a key that JSON would change"}]}
    new = start_beat(old.clock, beat_schedule={"a": entry})
    old.clock.advance(2)

    assert old.tick() == []
    assert [run.name for run in new.tick()] == ["a"]


def test_two_projects_with_one_app_name_do_not_prune_each_other(project):
    first = project(name="tasks", beat_schedule=entries("invoices", task="billing.send"))
    first.beat()
    schedules = Schedules(first.app)
    wait_for(schedules.store.deployments.latest_applied)

    second = project(name="tasks", beat_schedule=entries("thumbnails", task="media.resize"))
    result = second.celery("beat")

    assert result.returncode == 1
    assert "Set mongo_beat_app" in result.stderr
    assert "invoices" in names(schedules)
    assert "thumbnails" not in names(schedules)
