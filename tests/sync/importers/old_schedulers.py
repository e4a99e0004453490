"""Writes entries through another scheduler's own API, and prints when it would run each.

Run as `python old_schedulers.py KIND TARGET`, since each package keeps process-wide state.
"""

import json
import sys
from datetime import UTC, datetime, timedelta

from celery import Celery
from celery.schedules import crontab, schedule

app = Celery("pottery")
app.conf.timezone = "Europe/Berlin"

NOW = datetime.now(UTC)
# It is overdue: its last run was more than an interval ago.
LAST_RUNS = {"overdue": NOW - timedelta(hours=2)}
INTERVALS = {"every-90m": 5400, "overdue": 3600}
CRONTABS = {
    "weekdays": {"minute": "30", "hour": "5", "day_of_week": "mon-fri"},
    "first-monday": {"minute": "0", "hour": "9", "day_of_week": "1", "day_of_month": "1-7"},
    "odd-steps": {"minute": "10-50/20", "hour": "22-1", "day_of_month": "*/5"},
}


def last_run(name):
    return LAST_RUNS.get(name, NOW - timedelta(seconds=1))


def due_time(celery_schedule, last):
    last = last.astimezone(celery_schedule.tz)
    return datetime.now(UTC) + celery_schedule.remaining_estimate(last)


def celerybeat_mongo(url):
    import mongoengine
    from celerybeatmongo.models import PeriodicTask

    mongoengine.connect(host=url, uuidRepresentation="standard")
    whens = {n: {"crontab": PeriodicTask.Crontab(**fields)} for n, fields in CRONTABS.items()}
    for name, seconds in INTERVALS.items():
        whens[name] = {"interval": PeriodicTask.Interval(every=seconds, period="seconds")}
    for name, when in whens.items():
        task = PeriodicTask(name=name, task="kilns.poll", enabled=True, **when)
        task.last_run_at, task.total_run_count = last_run(name), 1
        task.save()
        yield name, due_time(task.schedule, task.last_run_at)


def redbeat(url):
    from dateutil.rrule import FR, MO
    from redbeat import RedBeatSchedulerEntry
    from redbeat.schedules import rrule

    app.conf.update(redbeat_redis_url=url, redbeat_key_prefix="old:", redbeat_redis_options={})
    start = (NOW - timedelta(days=40)).astimezone(app.timezone).replace(microsecond=0)
    whens = {name: crontab(**fields) for name, fields in CRONTABS.items()}
    whens |= {name: schedule(seconds) for name, seconds in INTERVALS.items()}
    whens["relative"] = schedule(7200, relative=True)
    whens["fortnightly"] = rrule("WEEKLY", start, interval=2, byweekday=[MO, FR], byhour=7, wkst=6)
    whens["month-end"] = rrule("MONTHLY", start, bymonthday=-1, until=NOW + timedelta(days=99))
    whens["both-ends"] = rrule("DAILY", start, count=50, until=NOW + timedelta(days=99))
    for name, when in whens.items():
        key = RedBeatSchedulerEntry(name, "kilns.poll", when, app=app).save().key
        RedBeatSchedulerEntry.from_key(key, app).next(last_run(name))
        entry = RedBeatSchedulerEntry.from_key(key, app)
        yield name, due_time(entry.schedule, entry.last_run_at)


def django_celery_beat(dump):
    import django
    from django.conf import settings
    from django.core.management import call_command

    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(INSTALLED_APPS=["django_celery_beat"], DATABASES={"default": sqlite})
    django.setup()
    call_command("migrate", verbosity=0)
    from django_celery_beat import models
    from django_celery_beat.schedulers import ModelEntry

    whens = {
        name: {"crontab": models.CrontabSchedule.objects.create(timezone="Asia/Tokyo", **fields)}
        for name, fields in CRONTABS.items()
    }
    for name, seconds in INTERVALS.items():
        row = models.IntervalSchedule.objects.create(every=seconds, period="seconds")
        whens[name] = {"interval": row}
    sunset = models.SolarSchedule.objects.create(event="sunset", latitude=48.1, longitude=11.5)
    whens["sunset"] = {"solar": sunset}
    for name, when in whens.items():
        task = models.PeriodicTask(name=name, task="kilns.poll", **when)
        task.last_run_at, task.total_run_count = last_run(name), 1
        task.save()
        entry = ModelEntry(models.PeriodicTask.objects.get(name=name), app)
        yield name, due_time(entry.schedule, entry.last_run_at)
    call_command("dumpdata", "django_celery_beat", output=dump, verbosity=0)


if __name__ == "__main__":
    writers = {"celerybeat-mongo": celerybeat_mongo, "redbeat": redbeat}
    write = writers.get(sys.argv[1], django_celery_beat)
    print(json.dumps({name: due.timestamp() for name, due in write(sys.argv[2])}))
