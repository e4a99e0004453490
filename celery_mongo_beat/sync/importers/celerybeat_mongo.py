"""celerybeat-mongo: one document for each schedule."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.store.foreign import from_extended_json, read_collection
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

_SAME_NAME = ("task", "description", "args", "kwargs", "queue")
_OPTIONS = ("exchange", "routing_key", "soft_time_limit")
_KNOWN = {
    *(*_SAME_NAME, *_OPTIONS, "_id", "_cls", "name", "interval", "crontab", "enabled", "expires"),
    *("start_after", "last_run_at", "total_run_count", "max_run_count", "date_changed"),
    "run_immediately",
}


def records(source: str, database: str | None, collection: str | None) -> Iterator[Record]:
    if source.startswith(("mongodb://", "mongodb+srv://")):
        documents = read_collection(source, database, collection or "schedules", "celery")
    else:
        documents = read_dump(source, "a MongoDB URL or a mongoexport file", from_extended_json)
        if not any(isinstance(each, dict) and "task" in each for each in documents):
            raise refusal(source, "holds no celerybeat-mongo schedule")
    for number, document in enumerate(documents, 1):
        name = (document.get("name") or document.get("task")) if isinstance(document, dict) else ""
        yield str(name or f"document {number}"), partial(_entry, document)


def _entry(document: Any) -> Entry:
    fields = checked(document, dict, "the document")
    keys = stated(fields, *_SAME_NAME) | _when(fields)
    keys["options"] = stated(fields, *_OPTIONS)
    keys["max_runs"] = fields.get("max_run_count") or None
    notes = []
    if expires := instant(fields, "expires"):
        # Workers would discard every message sent after this time.
        keys["end_at"] = keys["options"]["expires"] = expires
    if start := instant(fields, "start_after"):
        # celerybeat-mongo compares this one with its host's own clock.
        keys["start_at"] = local = start.replace(tzinfo=None).astimezone()
        notes.append(
            f"start_after has no zone, and was read by this machine's clock as {local}; "
            "set TZ if the old beat's host had another zone"
        )
    if extra := sorted(fields.keys() - _KNOWN):
        notes.append(f"custom fields are not carried over: {', '.join(extra)}")
    # Its beat fills last_run_at in when it first loads an entry.
    since, count = instant(fields, "last_run_at"), run_count(fields)
    due_now = bool(fields.get("run_immediately"))
    progress = Progress(since, since if count else None, count, due_now=due_now)
    return Entry(keys, progress, bool(fields.get("enabled")), notes)


def _when(fields: Keys) -> Keys:
    if fields.get("interval"):
        return interval_keys(checked(fields["interval"], dict, "interval"))
    if fields.get("crontab"):
        return crontab_keys(checked(fields["crontab"], dict, "crontab"))
    raise ValueError("it has neither an interval nor a crontab")
