"""Tries each converted part as a sync would, so that a bad one costs only itself."""

from datetime import datetime, timedelta
from functools import lru_cache

from celery_mongo_beat.errors import Problem, ValidationError
from celery_mongo_beat.model import codec, edits
from celery_mongo_beat.model.definition import Definition, define
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.schedule import FILE, Schedule
from celery_mongo_beat.model.schedule_keys import KWARGS
from celery_mongo_beat.model.when.base import read_key
from celery_mongo_beat.sync.builtin_tasks import builtin_problems


def check_job(name: str, keys: Keys) -> None:
    _defined(name, keys, None)
    if problems := list(builtin_problems(keys, ())):
        raise ValidationError(problems)


def has_slots_left(keys: Keys, timezone: str | None, now: datetime) -> bool:
    """Raises ValueError if a trigger's keys are not valid."""
    if "kwargs" in keys:
        read_key("job-data-map", KWARGS.read, keys["kwargs"])
    timing = codec.encode({key: value for key, value in keys.items() if key != "kwargs"})
    return _has_slots_left(timing, timezone, now)


@lru_cache(maxsize=4096)
def _has_slots_left(timing: str, timezone: str | None, now: datetime) -> bool:
    definition = _defined("trial", {"task": "trial", **codec.decode(timing)}, timezone)
    schedule = Schedule("", "trial", "", definition, FILE, None, now)
    return any(cursor.slot for cursor in edits.started(schedule, now, timedelta()).cursors)


def _defined(name: str, keys: Keys, timezone: str | None) -> Definition:
    try:
        return define(name, keys, timezone)
    except ValidationError as error:
        raise ValidationError(Problem(p.path[1:], p.message) for p in error.problems) from None
