"""The app that `celery beat` runs."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from celery import Celery
from celery.schedules import crontab, schedule

from .entry import REGISTERED_TASKS, Entry

app = Celery("bench")
app.conf.update(json.loads(Path("settings.json").read_text()))


def noop(name: str) -> None:
    """Never runs: no worker is started."""


for task_name in REGISTERED_TASKS:
    app.task(name=task_name)(noop)


def read_entries() -> Iterator[Entry]:
    with Path("entries.jsonl").open() as lines:
        for line in lines:
            yield Entry(*json.loads(line))


def celery_schedule(entry: Entry) -> crontab | schedule:
    if entry.cron:
        return crontab(**entry.cron_fields)
    # `relative` keeps a one-second interval on whole seconds, where it would otherwise drift.
    return schedule(entry.every, relative=entry.every == 1)


def last_run(entry: Entry) -> datetime:
    """Celery's schedulers know no due time: they count from the last run."""
    return app.now() - timedelta(seconds=entry.every + 1 if entry.due else 0)
