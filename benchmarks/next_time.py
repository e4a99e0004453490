"""The cost of a trigger's next time: `python -m benchmarks.next_time`. Needs no server."""

import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from time import process_time
from timeit import Timer

from celery import Celery
from celery.schedules import crontab

from celery_mongo_beat.model.calendars import build_calendar
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.timeline import Timeline
from celery_mongo_beat.model.when import Cron, Every, build_when

ZONE = "Europe/Berlin"
NOW = datetime(2027, 1, 4, 10, 17, 23, tzinfo=UTC)
YEAR_AGO = NOW - timedelta(days=365)
ORDINARY_CRON = ("* * * * *", "*/15 * * * *", "30 2 * * *", "0 9 * * mon-fri", "0 0 1 * *")
KINDS: dict[str, Keys] = {
    "fixed interval": {"every": "5m"},
    "calendar interval": {"every": "1 month"},
    "daily window": {"every": "15m", "between": "09:00-17:00"},
    "Unix cron": {"cron": "0 9 * * mon-fri"},
    "Quartz cron": {"cron": "0 0 18 LW * ?"},
    "one-off": {"at": "2027-06-01T09:00:00"},
    "rrule from 1990": {"rrule": "DTSTART:19900105T090000\nRRULE:FREQ=WEEKLY;INTERVAL=2"},
    "solar": {"solar": {"event": "sunrise", "latitude": 52.5, "longitude": 13.4}},
}


def microseconds(call: Callable[[], object], number: int = 500) -> float:
    """Processor time for one call, in the best of five rounds."""
    return min(Timer(call, timer=process_time).repeat(5, number)) / number * 1e6


def compare_with_celery() -> bool:
    app = Celery(set_as_current=False)
    app.conf.timezone = ZONE

    def ours(expression: str) -> object:
        return Cron(expression, ZONE).next_after(NOW)

    def theirs(expression: str) -> object:
        minute, hour, day, month, weekday = expression.split()
        parsed = crontab(minute, hour, weekday, day, month, app=app, nowfun=lambda: NOW)
        return parsed.remaining_estimate(NOW)

    print(f"{'parse and next, µs':36}{'ours':>10}{'Celery':>10}")
    no_slower = True
    for expression in ORDINARY_CRON:
        our_cost, their_cost = (microseconds(partial(f, expression)) for f in (ours, theirs))
        print(f"{expression:36}{our_cost:10.1f}{their_cost:10.1f}")
        no_slower &= our_cost <= their_cost
    return no_slower


def time_each_kind() -> None:
    def next_time(keys: Keys) -> object:
        when = build_when(keys, ZONE)
        return when and when.next_after(NOW, YEAR_AGO)

    print("\nlook up a shared trigger and next, µs")
    for name, keys in KINDS.items():
        print(f"{name:36}{microseconds(partial(next_time, keys)):10.1f}")


def time_overdue_spans() -> None:
    weekend = (build_calendar({"weekdays": ["sat", "sun"]}),)
    print("\nsettle a 1 s trigger a year overdue, µs")
    for name, timeline in {
        "interval": Timeline(Every(1), YEAR_AGO),
        "cron": Timeline(Cron("* * * * * ?", ZONE)),
        "cron, weekends excluded": Timeline(Cron("* * * * * ?", ZONE), calendars=weekend),
    }.items():
        first = timeline.next_after(YEAR_AGO) or YEAR_AGO
        print(f"{name:36}{microseconds(partial(timeline.span, first, NOW), 3):10.1f}")


if __name__ == "__main__":
    kept_up = compare_with_celery()
    time_each_kind()
    time_overdue_spans()
    sys.exit(0 if kept_up else "slower than Celery's crontab")
