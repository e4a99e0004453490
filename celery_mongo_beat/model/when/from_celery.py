"""Celery's own schedule objects, as our keys."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import groupby
from typing import Any

from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.when.cron_fields import (
    DAY_OF_MONTH,
    HOUR,
    MINUTE,
    MONTH,
    WEEKDAY,
    Field,
)


def when_keys_of(schedule: Any) -> Keys | None:
    """Raw keys with the same slots, or None if only running its code can tell them.

    That is so for a subclass, and for a schedule with a clock of its own.
    """
    if isinstance(schedule, int | float | timedelta) and not isinstance(schedule, bool):
        return {"every": schedule}
    if getattr(schedule, "nowfun", None) is not None:
        return None
    from celery import schedules  # It loads most of Celery, which few commands need.

    if type(schedule) is schedules.schedule and schedule.run_every is not None:
        return {"every": schedule.run_every, **({"relative": True} if schedule.relative else {})}
    if type(schedule) is schedules.crontab:
        fields = (
            _compact(schedule.minute, MINUTE),
            _compact(schedule.hour, HOUR),
            _compact(schedule.day_of_month, DAY_OF_MONTH),
            _compact(schedule.month_of_year, MONTH),
            _compact(schedule.day_of_week, WEEKDAY["celery"]),
        )
        return {"cron": " ".join(fields), "dialect": "celery"}
    if type(schedule) is schedules.solar:
        place = {"latitude": schedule.lat, "longitude": schedule.lon}
        return {"solar": {"event": schedule.event, **place}}
    return None


def _compact(values: Iterable[int], field: Field) -> str:
    numbers = sorted(map(int, values))
    if len(numbers) > 2:
        step = numbers[1] - numbers[0]
        if numbers == list(range(field.least, field.most + 1, step)):
            return "*" if step == 1 else f"*/{step}"
    terms = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        terms += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return ",".join(terms)
