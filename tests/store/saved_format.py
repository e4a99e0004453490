"""Saves a small database, with what this version reads in it and goes on to send from it.

Run `python -m tests.store.saved_format` once for each new format. It never overwrites a file.
"""

from datetime import UTC, datetime
from pathlib import Path

from bson import json_util
from celery import Celery

from celery_mongo_beat.store.connection import FORMAT
from celery_mongo_beat.testing import SteppedBeat
from devtools.servers import Mongod, Redis

DATA = Path(__file__).parents[1] / "data"
JSON = json_util.RELAXED_JSON_OPTIONS.with_options(tz_aware=True, tzinfo=UTC)

# In the past, where no zone's rules change any more. The next day is Good Friday.
START, SAVED, END = "2026-04-02 06:00", "2026-04-02 10:00", "2026-04-03 12:00"

SETTINGS = {
    "timezone": "Europe/Berlin",
    "result_expires": None,
    "mongo_beat_instance": "writer",
    "mongo_beat_history_ttl": "36000 days",  # or MongoDB would expire the history under the test
    "beat_schedule": {"declared": {"task": "t", "schedule": 6 * 3600}},
}

SCHEDULES = {
    "every": {"every": "5h", "args": [1, "ü"], "kwargs": {"on": datetime(2026, 1, 1, tzinfo=UTC)}},
    "daily": {"every": "1 day", "jitter": "10m", "queue": "side", "options": {"priority": 3}},
    "window": {"every": "4h", "between": "09:00-17:00", "weekdays": "mon-thu"},
    "unix": {"cron": ["0 15 * * *", "30 16 * * THU"], "timezone": "Asia/Tokyo", "max_runs": 2},
    "quartz": {"cron": "0 0 12 ? * 6#1", "description": "First Friday"},
    "celery": {"cron": "0 20 2 * thu", "dialect": "celery"},
    "at": {"at": "2026-04-02 21:00"},
    "finished": {"at": "2026-04-02 08:30"},
    "rrule": {"rrule": "FREQ=DAILY;BYHOUR=13;COUNT=3"},
    "solar": {"solar": {"event": "sunset", "latitude": 52.5, "longitude": 13.4}},
    "triggers": {
        "triggers": {"a": {"every": "9h"}, "b": {"cron": "0 1 * * *", "kwargs": {"b": 1}}}
    },
    "working-days": {"cron": "0 9 * * *", "calendar": "days-off"},
    "missed": {"cron": "30 9 * * *", "misfire": "skip"},
    "parent": {"then": {"run": "child", "delay": "6h", "kwargs": {"from": "parent"}}},
    "child": {},
    "blocked": {"cron": "0 9,11 * * *", "overlap": "wait"},
    "failing": {"cron": "0 9 * * *", "pause_after_failures": 1},
    "paused": {"every": "1h"},
    "grouped": {"every": "1h", "group": "stopped"},
    "asked": {"cron": "0 0 1 * *"},
    "claimed": {"cron": "0 12 * * *"},
}


def app_on(mongo_url, broker_url, settings):
    app = Celery("saved", set_as_current=False)
    app.conf.update(settings, mongo_beat_url=mongo_url, broker_url=broker_url)
    return app


def reading(schedules):
    """What a user sees in the database."""
    shown = ("name", "state", "source", "queue", "next_run_at", "run_count", "pending", "failures")
    recorded = ("id", "name", "state", "slot", "cause", "sent_at", "reason", "count")
    return {
        "schedules": [_pick(each, *shown, "definition") for each in schedules.list()],
        "history": [_pick(each, *recorded) for each in schedules.history(limit=1000)],
        "calendars": schedules.calendars(),
    }


def sending(beat, end):
    fields = ("slot", "name", "id", "args", "kwargs", "queue", "cause")
    runs = sorted(beat.run_until(end), key=lambda run: (run.slot, run.name, run.id))
    return [_pick(run, *fields) for run in runs]


def fill(beat):
    schedules = beat.schedules
    schedules.set_calendar("days-off", weekdays="sat-sun", holidays="DE")
    schedules.add_many({name: {"task": "t", **keys} for name, keys in SCHEDULES.items()})
    schedules.pause("paused", "for a reason")
    schedules.pause_group("stopped")
    schedules.run_now("parent")
    for run in beat.run_until("2026-04-02 07:00"):
        if run.name != "blocked":
            beat.finish(run, "failed" if run.name == "failing" else "succeeded")
    beat.tick()
    beat.clock.set("2026-04-02 09:30")  # an outage
    beat.tick()
    schedules.run_now("blocked")  # waits for the run that was just sent
    beat.tick()

    beat.clock.set(SAVED)
    schedules.run_now("asked", {"urgent": True})
    schedules.backfill("asked", "2026-02-01", "2026-03-01")
    store = schedules.store
    store.leases.claim(
        "killed.1", [(store.schedules.read(["claimed"])["claimed"], beat.clock.now())]
    )


def write(path):
    with Mongod() as mongod, Redis() as redis, mongod.client() as client:
        app, database = app_on(mongod.url, redis.url, SETTINGS), client.get_database()
        with SteppedBeat(app, START) as beat:
            fill(beat)
        database.celery_beat_deployments.update_many({}, {"$set": {"project.home": "/app"}})
        names = sorted(database.list_collection_names())
        saved = {"settings": SETTINGS, "saved_at": SAVED, "end": END}
        saved["collections"] = {name: database[name].find().to_list() for name in names}
        saved["reads"] = reading(beat.schedules)
        with SteppedBeat(app, SAVED) as beat:
            saved["sends"] = sending(beat, END)
    with path.open("x") as file:
        print(json_util.dumps(saved, json_options=JSON, indent=1), file=file)


def _pick(value, *names):
    return {name: getattr(value, name) for name in names}


if __name__ == "__main__":
    write(DATA / f"format-{FORMAT}.json")
