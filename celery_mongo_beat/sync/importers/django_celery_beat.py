"""django-celery-beat, from `dumpdata`: each task points to a row of one of four schedule tables."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from celery_mongo_beat.errors import show
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.values import MILLISECOND
from celery_mongo_beat.sync.declarations import Progress
from celery_mongo_beat.sync.importers.dumps import read_dump, refusal
from celery_mongo_beat.sync.importers.entry import (
    Entry,
    Record,
    checked,
    crontab_keys,
    instant,
    interval_keys,
    run_count,
    stated,
)

Rows = dict[tuple[str, str], Keys]  # by model and primary key

_APP = "django_celery_beat."
_EXPECTED = "the output of `manage.py dumpdata django_celery_beat`"


def records(source: str) -> Iterator[Record]:
    rows: Rows = {}
    tasks: list[tuple[str, Any]] = []
    for row in read_dump(source, _EXPECTED):
        if isinstance(row, dict):
            model, key, fields = str(row.get("model")), str(row.get("pk")), row.get("fields")
            if model == _APP + "periodictask":
                tasks.append((key, fields))
            elif isinstance(fields, dict):
                rows[model, key] = fields
    if not tasks:
        raise refusal(source, f"holds no periodic task; expected {_EXPECTED}")
    for key, fields in tasks:
        name = fields.get("name") if isinstance(fields, dict) else None
        yield str(name or f"periodic task {key}"), partial(_entry, fields, rows)


def _entry(task: Any, rows: Rows) -> Entry:
    fields = checked(task, dict, "fields")
    keys = stated(fields, "task", "description", "queue") | _when(fields, rows)
    keys |= {name: _json(fields, name) for name in ("args", "kwargs")}
    options = keys["options"] = stated(fields, "exchange", "routing_key", "priority")
    if headers := _json(fields, "headers"):
        options["headers"] = headers
    keys["end_at"] = instant(fields, "expires")
    if expires := keys["end_at"] or fields.get("expire_seconds"):
        options["expires"] = expires
    start, last = instant(fields, "start_time"), instant(fields, "last_run_at")
    count, one_off = run_count(fields), bool(fields.get("one_off"))
    since: datetime | None
    if "at" in keys:
        keys["at"] = max(keys["at"], start or keys["at"])
        since = keys["at"] - MILLISECOND  # It is owed until it has run, however late.
    else:
        keys |= {"start_at": start, "max_runs": 1 if one_off else None}
        since = last or (start - MILLISECOND if start else instant(fields, "date_changed"))
    # A one-off that has fired stays enabled until its beat next looks at it.
    finished = count > 0 and (one_off or "at" in keys)
    progress = Progress(since, last, count, finished)
    return Entry(keys, progress, bool(fields.get("enabled", True)), [])


def _when(fields: Keys, rows: Rows) -> Keys:
    kinds = [kind for kind in ("interval", "crontab", "solar", "clocked") if fields.get(kind)]
    if not kinds:
        raise ValueError("it has no interval, crontab, solar or clocked schedule")
    kind = kinds[0]
    row = rows.get((f"{_APP}{kind}schedule", str(fields[kind])))
    if row is None:
        raise ValueError(f"its {kind} schedule {show(fields[kind])} is missing; dump the whole app")
    if kind == "interval":
        return interval_keys(row)
    if kind == "crontab":
        return crontab_keys(row) | stated(row, "timezone")
    if kind == "solar":
        place = {name: float(str(row.get(name))) for name in ("latitude", "longitude")}
        return {"solar": {"event": row.get("event"), **place}}
    if at := instant(row, "clocked_time"):
        return {"at": at}
    raise ValueError("its clocked schedule has no time")


def _json(fields: Keys, name: str) -> Any:
    text = checked(fields.get(name) or "null", str, name)
    try:
        return codec.decode(text, keep_unknown=True)
    except ValueError as error:
        raise ValueError(f"{name}: is not JSON: {error}") from None
