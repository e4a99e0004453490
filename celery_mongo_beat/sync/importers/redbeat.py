"""RedBeat: a hash of two JSON texts for each entry, `definition` and `meta`."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from typing import Any

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.values import SECOND, zone_of
from celery_mongo_beat.sync.declarations import Progress
from celery_mongo_beat.sync.importers.entry import (
    Entry,
    Record,
    checked,
    crontab_keys,
    instant,
    run_count,
    stated,
)
from celery_mongo_beat.sync.importers.redbeat_keys import Stored, read_stored
from celery_mongo_beat.sync.importers.redbeat_rrule import may_have_lost_position, rrule_keys


def records(source: str, key_prefix: str | None) -> Iterator[Record]:
    for stored in read_stored(source, "redbeat:" if key_prefix is None else key_prefix):
        yield stored.name, partial(_entry, stored)


def _entry(stored: Stored) -> Entry:
    if not stored.fields.get("definition"):
        raise ValueError("it is listed, but has no definition")
    definition, meta = _decoded(stored, "definition"), _decoded(stored, "meta")
    notes: list[str] = []
    options = checked(definition.get("options") or {}, dict, "options")
    keys = stated(definition, "task", "args", "kwargs")
    keys |= {"queue": options.pop("queue", None) or None, "options": options}
    schedule = checked(definition.get("schedule"), dict, "schedule")
    keys |= _when(schedule, notes)
    if stored.static:
        notes.append("came from beat_schedule, which takes it over when beat starts")
    # last_run_at is filled in when an entry is made. Without one, RedBeat runs it at once.
    since, count = instant(meta, "last_run_at"), run_count(meta)
    progress = Progress(since, since if count else None, count, stored.score < 0, not since)
    if since and stored.score > 0 and may_have_lost_position(schedule):
        # The score still comes from the rule as it was written, and RedBeat waits for it.
        scored = datetime.fromtimestamp(0, UTC) + int(stored.score) * SECOND
        progress = progress._replace(since=max(since, scored - SECOND))
    return Entry(keys, progress, bool(definition.get("enabled", True)), notes)


def _when(schedule: Keys, notes: list[str]) -> Keys:
    kind = schedule.get("__type__")
    if kind == "interval" and schedule.get("every") is not None:
        return {"every": schedule["every"], "relative": schedule.get("relative") or None}
    if kind == "crontab":
        return crontab_keys(schedule)
    if kind == "rrule":
        return rrule_keys(schedule, notes)
    raise ValueError(f"schedule: expected an interval, crontab or rrule, got {show(schedule)}")


def _decoded(stored: Stored, name: str) -> Keys:
    try:
        value = json.loads(stored.fields.get(name) or "{}", object_hook=_with_datetimes)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name}: cannot be read: {error}") from None
    return checked(value, dict, name)


def _with_datetimes(value: Keys) -> Any:
    if value.get("__type__") != "datetime":
        return value
    del value["__type__"]
    zone = value.pop("timezone", "UTC")
    tz = zone_of(zone) if isinstance(zone, str) else timezone(timedelta(seconds=zone))
    return datetime(**value, tzinfo=tz)
