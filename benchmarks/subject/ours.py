"""celery-mongo-beat."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from celery_mongo_beat import Schedules

from .app import app
from .entry import Entry

# Puts the probe's slot just inside a burst, the worst place for it, rather than at the head.
PROBE_OFFSET = timedelta(milliseconds=20)

schedules = Schedules(app)


def add(entry: Entry) -> None:
    schedules.add(**_keys(entry))


def load(entries: Iterable[Entry]) -> None:
    schedules.add_many(map(_keys, entries))


def _keys(entry: Entry) -> dict[str, Any]:
    keys = {"name": entry.name, "task": entry.task, "args": [entry.name], "queue": entry.queue}
    return keys | _when(entry) | ({"priority": entry.priority} if entry.priority else {})


def _when(entry: Entry) -> dict[str, Any]:
    if entry.cron:
        return {"cron": _quartz(entry) if entry.second else entry.cron, "timezone": entry.timezone}
    if entry.due:
        return {"at": datetime.now(UTC)}
    if entry.every == 1:
        return {"every": 1, "start_at": datetime.now(UTC).replace(microsecond=0) + PROBE_OFFSET}
    return {"every": entry.every}


def _quartz(entry: Entry) -> str:
    minute, hour, day, month, weekday = entry.cron.split()
    day, weekday = (day, "?") if weekday == "*" else ("?", weekday.upper())
    return f"{entry.second} {minute} {hour} {day} {month} {weekday}"
