"""One entry of another scheduler, and the parts that all of them store alike."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from celery.schedules import ParseException, crontab

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.values import MOMENT, moment
from celery_mongo_beat.model.when.base import read_key
from celery_mongo_beat.model.when.from_celery import when_keys_of
from celery_mongo_beat.sync.declarations import Progress

T = TypeVar("T")

_CRONTAB_FIELDS = ("minute", "hour", "day_of_week", "day_of_month", "month_of_year")
_PERIODS = ("days", "hours", "minutes", "seconds", "microseconds")
_TYPE_WORDS = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


class Entry(NamedTuple):
    keys: Keys
    progress: Progress
    enabled: bool
    notes: list[str]


# A name, and how to read that entry. Reading is put off so that a fault spoils only its own.
Record = tuple[str, Callable[[], Entry]]


def checked(value: object, kind: type[T], name: str) -> T:
    if not isinstance(value, kind):
        raise ValueError(f"{name}: expected {_TYPE_WORDS[kind]}, got {show(value)}")
    return value


def run_count(fields: Mapping[str, Any]) -> int:
    count = checked(fields.get("total_run_count") or 0, int, "total_run_count")
    if not 0 <= count < 2**62:
        raise ValueError(f"total_run_count: {show(count)} is out of range")
    return int(count)


def instant(fields: Mapping[str, Any], name: str) -> datetime | None:
    """A time without a zone is in UTC, as Celery reads it."""
    value = fields.get(name)
    if value is None:
        return None
    return moment(read_key(name, MOMENT.read, value), "UTC")


def stated(fields: Mapping[str, Any], *names: str) -> Keys:
    return {name: fields[name] for name in names if fields.get(name) not in (None, "")}


def interval_keys(fields: Mapping[str, Any]) -> Keys:
    period = fields.get("period")
    if period not in _PERIODS:
        raise ValueError(f"period: expected one of {', '.join(_PERIODS)}, got {show(period)}")
    return {"every": timedelta(**{period: checked(fields.get("every"), int, "every")})}


def crontab_keys(fields: Mapping[str, Any]) -> Keys:
    """Spelt as `beat_schedule` would be, so that a takeover finds the trigger unchanged."""
    values = [fields.get(name, "*") for name in _CRONTAB_FIELDS]
    try:
        return dict(_crontab_keys(*(tuple(v) if isinstance(v, list) else v for v in values)))
    except (ParseException, ValueError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"cannot read the crontab {show(values)}: {cause}") from None


@lru_cache(maxsize=4096)
def _crontab_keys(*values: Any) -> Keys:
    return when_keys_of(crontab(**dict(zip(_CRONTAB_FIELDS, values, strict=True)))) or {}
