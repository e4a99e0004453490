"""django-celery-beat, on SQLite."""

import functools
import json
from collections.abc import Iterable
from typing import Any

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command

from .app import app, last_run
from .entry import Entry

__all__ = ["add", "app", "load"]

settings.configure(
    INSTALLED_APPS=["django_celery_beat"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": "db.sqlite3",
            "CONN_MAX_AGE": None,
        }
    },
    TIME_ZONE="UTC",
)
django.setup()
call_command("migrate", verbosity=0)

PeriodicTask = apps.get_model("django_celery_beat.PeriodicTask")


def add(entry: Entry) -> None:
    _row(entry).save()


def load(entries: Iterable[Entry]) -> None:
    PeriodicTask.objects.bulk_create(map(_row, entries))


def _row(entry: Entry) -> Any:
    if entry.cron:
        when = {"crontab": _shared("Crontab", timezone=entry.timezone, **entry.cron_fields)}
    else:
        when = {"interval": _shared("Interval", every=entry.every, period="seconds")}
    return PeriodicTask(
        name=entry.name,
        task=entry.task,
        args=json.dumps([entry.name]),
        queue=entry.queue,
        last_run_at=last_run(entry),
        **when,
    )


@functools.cache
def _shared(kind: str, **fields: Any) -> Any:
    return apps.get_model(f"django_celery_beat.{kind}Schedule").objects.get_or_create(**fields)[0]
