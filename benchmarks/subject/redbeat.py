"""celery-redbeat."""

import json
from collections.abc import Iterable
from typing import Any

from redbeat import RedBeatSchedulerEntry
from redbeat.schedulers import get_redis

from .app import app, celery_schedule, last_run
from .entry import Entry


def add(entry: Entry) -> RedBeatSchedulerEntry:
    return RedBeatSchedulerEntry(
        entry.name,
        entry.task,
        celery_schedule(entry),
        args=[entry.name],
        options={"queue": entry.queue},
        last_run_at=last_run(entry),
        app=app,
    ).save()


def load(entries: Iterable[Entry]) -> None:
    for entry in entries:
        add(entry)


def fill(entries: Iterable[Entry]) -> None:
    """Save one of each kind and copy what it stored: RedBeat has no call to store many."""
    originals: dict[Entry, tuple[str, dict[str, Any], float]] = {}
    with get_redis(app).pipeline(transaction=False) as pipe:
        for entry in entries:
            kind = entry._replace(name="")
            if kind not in originals:
                saved = add(entry)
                originals[kind] = (entry.name, get_redis(app).hgetall(saved.key), saved.score)
            name, stored, score = originals[kind]
            definition = stored["definition"].replace(json.dumps(name), json.dumps(entry.name))
            key = RedBeatSchedulerEntry.generate_key(app, entry.name)
            pipe.hset(key, mapping=stored | {"definition": definition})
            pipe.zadd(app.redbeat_conf.schedule_key, {key: score})
            if len(pipe) >= 2000:
                pipe.execute()
        pipe.execute()
