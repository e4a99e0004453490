"""Reads RFC 5545 text: one RRULE, with optional DTSTART, EXDATE and RDATE lines.

dateutil's own reader checks few ranges, and fills in a missing DTSTART from the host's clock.
"""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from celery_mongo_beat.errors import show, suggestion
from celery_mongo_beat.model.values import LAST_YEAR, zone_of

WEEKDAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
FREQUENCIES = ("YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY", "SECONDLY")
_RANGES = {
    "INTERVAL": (1, 1_000_000),
    "COUNT": (1, 1_000_000),
    "BYSECOND": (0, 59),
    "BYMINUTE": (0, 59),
    "BYHOUR": (0, 23),
    "BYMONTH": (1, 12),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYSETPOS": (-366, 366),
}
_PARTS = ("FREQ", "UNTIL", "WKST", "BYDAY", *_RANGES)
_STAMP = re.compile(r"[0-9]{8}(T[0-9]{6}Z?)?")
_BYDAY = re.compile(rf"([+-]?[0-9]{{1,2}})?({'|'.join(WEEKDAY_CODES)})")


@dataclass(frozen=True)
class Rule:
    """The parts of an RRULE, under their own names."""

    freq: str
    interval: int = 1
    count: int | None = None
    until: date | None = None
    wkst: int = 0
    bysecond: tuple[int, ...] = ()
    byminute: tuple[int, ...] = ()
    byhour: tuple[int, ...] = ()
    byday: tuple[tuple[int, int], ...] = ()  # A weekday, and its place in the month or year, or 0.
    bymonthday: tuple[int, ...] = ()
    byyearday: tuple[int, ...] = ()
    byweekno: tuple[int, ...] = ()
    bymonth: tuple[int, ...] = ()
    bysetpos: tuple[int, ...] = ()


@dataclass(frozen=True)
class RuleSet:
    """Each stamp is a date, a naive datetime or an aware one, as it was written."""

    rule: Rule
    dtstart: date | None
    exdates: tuple[date, ...]
    rdates: tuple[date, ...]


def parse_rule_set(written: str) -> RuleSet:
    found: dict[str, list[Any]] = {"RRULE": [], "DTSTART": [], "EXDATE": [], "RDATE": []}
    for line in written.upper().split():
        head, _, body = line.rpartition(":")
        name, *parameters = (head or "RRULE").split(";")
        if name not in found:
            raise ValueError(f"expected a line of {', '.join(found)}, got {show(line)}")
        found[name] += [_rule(body)] if name == "RRULE" else _stamps(body, parameters)
    if len(found["RRULE"]) != 1 or len(found["DTSTART"]) > 1:
        raise ValueError(
            f"expected one rule, such as FREQ=DAILY, and at most one DTSTART, got {show(written)}"
        )
    dtstart = found["DTSTART"][0] if found["DTSTART"] else None
    return RuleSet(found["RRULE"][0], dtstart, tuple(found["EXDATE"]), tuple(found["RDATE"]))


def _rule(body: str) -> Rule:
    parts: dict[str, Any] = {}
    for part in filter(None, body.split(";")):
        name, _, value = part.partition("=")
        if name not in _PARTS:
            hint = suggestion(name, _PARTS) or "; a rule looks like FREQ=WEEKLY;BYDAY=MO"
            raise ValueError(f"unknown rule part {show(name)}{hint}")
        if name.lower() in parts:
            raise ValueError(f"{name} is given twice")
        parts[name.lower()] = _part(name, value)
    if "freq" not in parts:
        raise ValueError(f"{show(body)} needs FREQ, such as FREQ=DAILY")
    rule = Rule(**parts)
    _check_combination(rule)
    return rule


def _part(name: str, value: str) -> object:
    if name == "UNTIL":
        return _stamp(value)
    if name in ("FREQ", "WKST"):
        words = FREQUENCIES if name == "FREQ" else WEEKDAY_CODES
        if value not in words:
            raise ValueError(f"{name} must be one of {', '.join(words)}, not {show(value)}")
        return value if name == "FREQ" else words.index(value)
    if name in ("INTERVAL", "COUNT"):
        return _number(name, value)
    if name == "BYDAY":
        return tuple(sorted({_weekday(item) for item in value.split(",")}))
    return tuple(sorted({_number(name, item) for item in value.split(",")}))


def _number(name: str, item: str) -> int:
    least, most = _RANGES[name]
    if re.fullmatch("[+-]?[0-9]{1,7}", item):
        number = int(item)
        if least <= number <= most and (number or least == 0):
            return number
    but = " except 0" if least < 0 else ""
    raise ValueError(f"{name} must be from {least} to {most}{but}, not {show(item)}")


def _weekday(item: str) -> tuple[int, int]:
    match = _BYDAY.fullmatch(item)
    if not match or (match[1] and not 1 <= abs(int(match[1])) <= 53):
        raise ValueError(f"BYDAY must be like MO, 2TU or -1FR, not {show(item)}")
    return WEEKDAY_CODES.index(match[2]), int(match[1] or 0)


def _check_combination(rule: Rule) -> None:
    if rule.count and rule.until:
        raise ValueError("give COUNT or UNTIL, not both")
    if rule.byweekno and rule.freq != "YEARLY":
        raise ValueError(f"BYWEEKNO needs FREQ=YEARLY, not {rule.freq}")
    place = max((abs(place) for _, place in rule.byday), default=0)
    if place and rule.freq not in ("MONTHLY", "YEARLY"):
        raise ValueError(f"a numbered BYDAY needs FREQ=MONTHLY or YEARLY, not {rule.freq}")
    if place > 5 and (rule.freq == "MONTHLY" or rule.bymonth):
        raise ValueError(f"a month has at most 5 of each weekday, and BYDAY asks for {place}")


def _stamps(body: str, parameters: list[str]) -> list[date]:
    stamps = [_stamp(item) for item in body.split(",")]
    for parameter in parameters:
        name, _, value = parameter.partition("=")
        if name == "TZID":
            tz = zone_of(value.strip('"')[:100])
            stamps = [
                each.replace(tzinfo=each.tzinfo or tz) if isinstance(each, datetime) else each
                for each in stamps
            ]
        elif parameter not in ("VALUE=DATE", "VALUE=DATE-TIME"):
            raise ValueError(f"expected TZID=..., VALUE=DATE or DATE-TIME, got {show(parameter)}")
    return stamps


def _stamp(item: str) -> date:
    expected = (
        f"expected a date like 20270304, 20270304T093000 or 20270304T093000Z, got {show(item)}"
    )
    if not (match := _STAMP.fullmatch(item)) or int(item[:4]) < 1900:
        raise ValueError(expected)
    if int(item[:4]) >= LAST_YEAR:  # 99991231 is a common way to say "never".
        return datetime(LAST_YEAR, 1, 1, tzinfo=UTC)
    try:
        return datetime.fromisoformat(item) if match[1] else date.fromisoformat(item)
    except ValueError as error:
        raise ValueError(f"{expected}: {error}") from None
