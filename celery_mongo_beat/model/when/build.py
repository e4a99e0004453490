"""The keys that say when, and the trigger that they make."""

import json
from functools import lru_cache

from celery_mongo_beat.errors import Problem, ValidationError, invalid
from celery_mongo_beat.model.days import TIME_RANGE, WEEKDAYS, listed
from celery_mongo_beat.model.keys import FLAG, Key, Keys
from celery_mongo_beat.model.when.at import MOMENTS, At
from celery_mongo_beat.model.when.base import When
from celery_mongo_beat.model.when.cron import CRON, DIALECT, Cron
from celery_mongo_beat.model.when.every import Every
from celery_mongo_beat.model.when.interval import INTERVAL
from celery_mongo_beat.model.when.rrule import RRULE, RRule
from celery_mongo_beat.model.when.solar import SOLAR, Solar
from celery_mongo_beat.model.when.window import Window

WHEN_KEYS: dict[str, Key] = {
    "every": Key(INTERVAL, "An interval: seconds, or text such as 90s, 1h30m, 2 days, 1 month."),
    "between": Key(TIME_RANGE, "With every: a daily window, such as 09:00-17:00."),
    "weekdays": Key(WEEKDAYS, "With every: the days on which it runs, such as mon-fri."),
    "relative": Key(FLAG, "With every: round down to the day, hour or minute, as Celery does."),
    "cron": Key(CRON, "A Unix or Quartz cron expression, or a list of them."),
    "dialect": Key(DIALECT, "With cron: how to read it. By default its length decides."),
    "at": Key(MOMENTS, "A date and time, or a list of them."),
    "rrule": Key(RRULE, "An RFC 5545 rule, such as FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9."),
    "solar": Key(SOLAR, "An event of the sun, with a latitude and a longitude."),
}
_KIND_NEEDED = {"between": "every", "weekdays": "every", "relative": "every", "dialect": "cron"}


def build_when(keys: Keys, timezone: str) -> When | None:
    """The trigger that canonical `keys` describe, if any. Other keys are ignored."""
    own = {name: keys[name] for name in WHEN_KEYS if keys.get(name) is not None}
    if own.get("relative") is False:
        del own["relative"]
    return _shared(json.dumps(own), timezone) if own else None


@lru_cache(maxsize=4096)
def _shared(keys_as_json: str, timezone: str) -> When:
    keys = json.loads(keys_as_json)
    _check_one_kind(keys)
    if "cron" in keys:
        return Cron(keys["cron"], timezone, keys.get("dialect"))
    if "at" in keys:
        return At(keys["at"], timezone)
    if "rrule" in keys:
        return RRule(keys["rrule"], timezone)
    if "solar" in keys:
        return Solar(**keys["solar"], timezone=timezone)
    if keys.keys() <= {"every", "relative"}:
        return Every(**keys, timezone=timezone)
    if "relative" in keys:
        raise invalid("cannot go with between or weekdays, which set the times", "relative")
    return Window(**keys, timezone=timezone)


def _check_one_kind(keys: Keys) -> None:
    problems = [
        Problem((name,), f"goes only with {kind}")
        for name, kind in _KIND_NEEDED.items()
        if name in keys and kind not in keys
    ]
    if len(kinds := [name for name in keys if name not in _KIND_NEEDED]) > 1:
        problems.append(Problem((kinds[1],), f"give one of {listed(kinds)}, or use triggers"))
    if problems:
        raise ValidationError(problems)
