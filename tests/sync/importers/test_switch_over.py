"""A running RedBeat is stopped, imported and replaced by our beat."""

from datetime import UTC, datetime, timedelta

import redis

from celery_mongo_beat import Schedules
from devtools.waiting import wait_for
from tests.sync.importers.sources import move_in

DAY = timedelta(days=1)

# Both are daily and overdue. RedBeat gets to send the first; the second arrives after it stops.
ADD_TO_REDBEAT = """
    from datetime import timedelta
    from celery.schedules import schedule
    from redbeat import RedBeatSchedulerEntry

    if name := os.environ.get("ADD_ENTRY"):
        day = timedelta(days=1)
        RedBeatSchedulerEntry(
            name, name, schedule(day), last_run_at=app.now() - 1.5 * day, app=app
        ).save()
"""


def test_no_run_is_repeated_or_skipped(project, broker_url):
    proj = project(ADD_TO_REDBEAT, timezone="Europe/Berlin", redbeat_redis_url=broker_url)
    old = proj.beat("-S", "redbeat.RedBeatScheduler", env={"ADD_ENTRY": "sent"})
    proj.wait_for_messages(1)
    with redis.Redis.from_url(broker_url) as client:
        wait_for(lambda: b"total_run_count" in client.hget("redbeat:sent", "meta"), 30, "its count")
    old.teardown()
    assert proj.celery("report", env={"ADD_ENTRY": "owed"}).returncode == 0

    schedules = Schedules(proj.app)
    move_in(schedules, "redbeat", broker_url)
    next_run_at = schedules.get("sent").next_run_at
    assert next_run_at > datetime.now(UTC) + 0.9 * DAY
    proj.rewrite(beat_schedule={"sent": {"task": "sent", "schedule": DAY}})
    proj.beat()
    wait_for(lambda: schedules.get("sent").source == "beat_schedule", 30, "the takeover")
    wait_for(lambda: schedules.get("owed").run_count == 1, 30, "the owed run")

    assert move_in(schedules, "redbeat", broker_url).plan.changes == []
    assert sorted(message.task for message in proj.messages()) == ["owed", "sent"]
    assert (schedules.get("sent").next_run_at, schedules.get("sent").run_count) == (next_run_at, 1)
