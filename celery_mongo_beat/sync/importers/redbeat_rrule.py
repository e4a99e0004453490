"""RedBeat's rrule, which holds dateutil's arguments, as RFC 5545 text."""

from datetime import UTC, datetime, timedelta, timezone
from typing import Any

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.when.rrule_text import FREQUENCIES, WEEKDAY_CODES

_STAMP = "%Y%m%dT%H%M%S"
_NUMBERED = ("bysetpos", "bymonth", "bymonthday", "byyearday", "byweekno")
_OF_THE_DAY = ("byhour", "byminute", "bysecond")


def rrule_keys(rule: Keys, notes: list[str]) -> Keys:
    if rule.get("byeaster") is not None:
        raise ValueError("byeaster is not part of RFC 5545; list the dates with `at`")
    try:
        zone = timezone(timedelta(minutes=rule.get("dtstart_tz") or 0))
        start = datetime.fromtimestamp(rule["dtstart"], zone)
        parts = _parts(rule)
    except (LookupError, TypeError, OSError):
        raise ValueError(f"cannot read the rrule {show(rule)}") from None
    if rule.get("count") != 1:
        if start.utcoffset():
            notes.append(f"stays at {zone} all year, as in RedBeat, which stores no zone for it")
        if may_have_lost_position(rule):
            notes.append(f"runs on every {parts['BYDAY']}: RedBeat does not store the 2 of TU(2)")
    keys: Keys = {"timezone": zone}
    if "COUNT" in parts and "UNTIL" in parts:  # RFC 5545 allows only one of the two.
        keys["end_at"] = parts.pop("UNTIL")
    written = ";".join(f"{name}={value}" for name, value in parts.items())
    return keys | {"rrule": f"DTSTART:{start:{_STAMP}}\nRRULE:{written}"}


def may_have_lost_position(rule: Keys) -> bool:
    """Whether it may have been written as "the second Tuesday", and stored as "Tuesday"."""
    by_month_or_year = rule.get("freq") in (0, 1)
    return by_month_or_year and bool(_listed(rule.get("byweekday"))) and not rule.get("bysetpos")


def _parts(rule: Keys) -> Keys:
    parts: Keys = {"FREQ": FREQUENCIES[rule["freq"]]}
    if rule.get("interval", 1) != 1:
        parts["INTERVAL"] = rule["interval"]
    if rule.get("count") is not None:
        parts["COUNT"] = rule["count"]
    if rule.get("until") is not None:
        parts["UNTIL"] = f"{datetime.fromtimestamp(rule['until'], UTC):{_STAMP}}Z"
    for name, part in (("wkst", "WKST"), ("byweekday", "BYDAY")):
        if days := _listed(rule.get(name)):
            numbers = (day["wkday"] if isinstance(day, dict) else day for day in days)
            parts[part] = ",".join(WEEKDAY_CODES[number] for number in numbers)
    for name in (*_NUMBERED, *_OF_THE_DAY):
        if values := _listed(rule.get(name)):
            parts[name.upper()] = ",".join(map(str, values))
    return parts


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
