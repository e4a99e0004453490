"""celerybeat-mongo."""

from collections.abc import Iterable

import mongoengine
from celerybeatmongo.models import PeriodicTask

from .app import app, last_run
from .entry import Entry

mongoengine.connect(app.conf.mongodb_scheduler_db, host=app.conf.mongodb_scheduler_url)


def add(entry: Entry) -> None:
    _document(entry).save()


def load(entries: Iterable[Entry]) -> None:
    PeriodicTask.objects.insert([_document(entry) for entry in entries], load_bulk=False)


def _document(entry: Entry) -> PeriodicTask:
    document = PeriodicTask(name=entry.name, task=entry.task, args=[entry.name], enabled=True)
    document.queue = entry.queue
    document.last_run_at = last_run(entry)
    if entry.cron:
        document.crontab = PeriodicTask.Crontab(**entry.cron_fields)
    else:
        document.interval = PeriodicTask.Interval(every=entry.every, period="seconds")
    return document
