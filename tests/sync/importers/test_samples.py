"""Dumps that each package wrote."""

import io
import json
from datetime import UTC, datetime, timedelta, timezone

import pytest

from celery_mongo_beat.sync.importers import KINDS, read_scheduler
from tests.sync.importers.sources import ZONE, move_in, sample, sample_path


def at(text):
    return datetime.fromisoformat(text)


@pytest.mark.parametrize(("kind", "count"), list(zip(KINDS, (10, 12, 10), strict=True)))
def test_all_come_over_and_a_second_import_changes_nothing(schedules, kind, count):
    planned = move_in(schedules, kind, sample_path(kind), dry_run=True).plan
    assert (len(planned.changes), schedules.count()) == (count, 0)
    move_in(schedules, kind, sample_path(kind))
    assert schedules.count(source="import") == count
    assert schedules.get("paused-newsletter").state == "paused"
    again = move_in(schedules, kind, sample_path(kind)).plan
    assert (again.changes, again.conflicts, again.unchanged) == ([], [], count)


def test_celerybeat_mongo(schedules):
    notes = move_in(schedules, "celerybeat-mongo", sample_path("celerybeat-mongo")).notes
    poll, clay = schedules.get("poll-kilns"), schedules.get("restock-clay")
    assert (poll.run_count, poll.last_run_at) == (1, at("2027-01-04T18:03:15.998Z"))
    assert poll.next_run_at == at("2027-01-04T18:03:17.998Z")
    assert (clay.args, clay.queue) == (["stoneware", 25], "pottery")
    assert clay.options == {
        "exchange": "shop",
        "routing_key": "shop.pottery",
        "soft_time_limit": 120,
    }
    assert schedules.get("enabled-omitted").state == "paused"
    assert schedules.get("datetime-kwarg").kwargs == {"since": at("2027-01-02T02:04:05.678")}
    assert schedules.get("open-day-once").definition["max_runs"] == 1
    assert "half-second: custom fields are not carried over: owner_team" in notes


def test_redbeat(schedules):
    notes = move_in(schedules, "redbeat", sample_path("redbeat")).notes
    for key, score in sample("redbeat")["redbeat::schedule"]["value"]:
        info = schedules.get(key.removeprefix("redbeat:"))
        if score < 0:
            assert info.state == "finished"
        elif info.state != "paused":
            # RedBeat's scores are cut to the second, from a moment just short of the slot.
            assert 0 <= info.next_run_at.timestamp() - score <= 1, key
    odd = schedules.get("tenant:7:odd.kwargs")
    assert odd.last_run_at is None
    assert odd.kwargs["fixed"] == datetime(2027, 1, 2, tzinfo=timezone(timedelta(hours=5.5)))
    assert schedules.get("restock-clay").options["headers"] == {"tenant": "north"}
    assert "second-tuesday: runs on every TU" in notes


def test_django_celery_beat(schedules):
    notes = move_in(schedules, "django-celery-beat", sample_path("django-celery-beat")).notes
    assert "celery.backend_cleanup: not imported" in notes
    assert schedules.get("finished-once").state == "finished"
    assert schedules.get("open-day-once").next_run_at == datetime(2031, 5, 1, 8, tzinfo=UTC)
    assert schedules.get("first-monday").next_run_at == at("2031-01-06T09:00-05:00")
    assert schedules.get("one-off-interval").next_run_at == at("2027-01-05T18:03:30.597Z")
    assert schedules.get("one-off-interval").definition["max_runs"] == 1
    assert schedules.get("restock-clay").options == {
        "exchange": "shop",
        "routing_key": "shop.pottery",
        "priority": 3,
        "headers": {"tenant": "north"},
        "expires": 300,
    }


@pytest.mark.parametrize("kind", ["celerybeat-mongo", "django-celery-beat"])
def test_json_lines_on_standard_input(monkeypatch, kind):
    lines = "\r\n".join(map(json.dumps, sample(kind))).encode("utf-8-sig")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))
    assert read_scheduler(kind, "-", ZONE) == read_scheduler(kind, str(sample_path(kind)), ZONE)
