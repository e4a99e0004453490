"""Durations, moments, times of day and zones: how they are written, and what they stand for."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from celery_mongo_beat.errors import show, suggestion
from celery_mongo_beat.model.keys import Kind

MILLISECOND = timedelta(milliseconds=1)
SECOND = timedelta(seconds=1)
DAY = timedelta(days=1)
LAST_YEAR = 9998  # A year short of datetime's own limit, so that adding an offset cannot overflow.
_LONGEST_TEXT = 100


def whole_milliseconds(instant: datetime) -> datetime:
    """`instant` in UTC, cut to the precision that MongoDB stores."""
    if instant.tzinfo is not UTC:
        if instant.utcoffset() is None:
            raise ValueError(f"expected a time with a zone, got {instant.isoformat()}")
        instant = instant.astimezone(UTC)
    extra = instant.microsecond % 1000
    return instant - timedelta(microseconds=extra) if extra else instant


def resolve_local(naive: datetime, tz: tzinfo) -> datetime:
    """The instant of a wall-clock time.

    A time that daylight saving skips is moved on by the length of the gap, and one that occurs
    twice is the first. Both follow from using the offset in force before the change: `fold=0`.
    """
    return naive.replace(tzinfo=tz, fold=0).astimezone(UTC)


def wall_clock(instant: datetime, tz: tzinfo) -> datetime:
    """What a clock in `tz` shows at `instant`, as a naive datetime."""
    return instant.astimezone(tz).replace(tzinfo=None, fold=0)


# Durations

_UNIT_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_UNIT_WORDS = {
    word: unit
    for unit, words in {
        "ms": "ms msec msecs millisecond milliseconds",
        "s": "s sec secs second seconds",
        "m": "m min mins minute minutes",
        "h": "h hr hrs hour hours",
        "d": "d day days",
        "w": "w wk wks week weeks",
        "mo": "mo month months",
        "y": "y yr yrs year years",
    }.items()
    for word in words.split()
}
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_AMOUNT = re.compile(rf"({_NUMBER})\s*([A-Za-z]+)(?:\s*,\s+|\s+and\s+|\s*)")
_LONGEST_MS = 36_600 * _UNIT_MS["d"]


def amounts_of(value: object) -> dict[str, Decimal]:
    """How many of each unit a duration names: '1h30m' is {'h': 1, 'm': 30}."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        seconds = Decimal(value)
        if seconds.is_finite() and 0 <= seconds <= _LONGEST_MS // 1000:
            return {"s": seconds}
        raise ValueError(f"expected from 0 seconds to 100 years, got {seconds:.12g} seconds")
    written = value.strip() if isinstance(value, str) and len(value) <= _LONGEST_TEXT else ""
    if re.fullmatch(_NUMBER, written):
        return {"s": Decimal(written)}
    amounts: dict[str, Decimal] = {}
    position = 0
    while match := _AMOUNT.match(written, position):
        if match[2] == "M":
            raise ValueError(f"{show(value)} is ambiguous: write 'm' for minutes, or 'months'")
        unit = _UNIT_WORDS.get(match[2].lower())
        if unit is None or unit in amounts:
            break
        amounts[unit], position = Decimal(match[1]), match.end()
    if not amounts or position < len(written):
        raise ValueError(
            f"expected seconds or a duration such as 90s, 5m, 1h30m or 2 days, got {show(value)}"
        )
    return amounts


def duration(value: object) -> timedelta:
    """The fixed length that `value` names, to the nearest millisecond."""
    amounts = amounts_of(value)
    if not amounts.keys() <= _UNIT_MS.keys():
        raise ValueError(f"{show(value)} has no fixed length: use days, such as '30 days'")
    milliseconds = round(sum(count * _UNIT_MS[unit] for unit, count in amounts.items()))
    if milliseconds > _LONGEST_MS:
        raise ValueError(f"{show(value)} is too long; the limit is 100 years")
    return milliseconds * MILLISECOND


def duration_text(length: timedelta, units: tuple[str, ...] = ("d", "h", "m", "s", "ms")) -> str:
    """The canonical spelling of `length`, such as '1h30m'."""
    rest, parts = length // MILLISECOND, []
    for unit in units:
        count, rest = divmod(rest, _UNIT_MS[unit])
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


def _read_positive_duration(value: object) -> str:
    if not (length := duration(value)):
        raise ValueError(f"expected a duration of 1ms or more, got {show(value)}")
    return duration_text(length)


# Times of day

_CLOCK = re.compile(r"([0-9]{1,2})(?::([0-9]{2})(?::([0-9]{2}))?)?\s*(?:([ap])\.?m\.?)?", re.I)


def time_of_day(value: object) -> time:
    if isinstance(value, time) and value.tzinfo is None:
        return value.replace(microsecond=0, fold=0)
    match = _CLOCK.fullmatch(value.strip()) if isinstance(value, str) else None
    if match and (match[2] or match[4]):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        if match[4]:
            hour = hour % 12 + 12 * (match[4].lower() == "p") if 1 <= hour <= 12 else 24
        if hour < 24 and minute < 60 and second < 60:
            return time(hour, minute, second)
    raise ValueError(f"expected a time of day such as '06:00' or '17:30:15', got {show(value)}")


def _read_time_of_day(value: object) -> str:
    clock = time_of_day(value)
    return clock.isoformat("seconds" if clock.second else "minutes")


# Zones

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?[0-9]|2[0-3])(?::?([0-5][0-9]))?", re.I)


@cache
def _zone_names() -> dict[str, str]:
    # "localtime" is the host's own zone, which differs from one beat to the next.
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


@lru_cache(maxsize=1024)
def zone_of(name: str) -> tzinfo:
    """The zone of that name, in any letter case, or a fixed offset such as '+05:30'."""
    if name.lower() in ("utc", "z"):
        return UTC
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    # Only listed names reach ZoneInfo, which would take any other as a path to open.
    if known := _zone_names().get(name.lower()):
        return ZoneInfo(known)
    city = "/" + name.lower().replace(" ", "_")
    same_city = [full for lower, full in _zone_names().items() if lower.endswith(city)]
    hint = f"; did you mean {min(same_city)!r}?" if same_city else ""
    hint = hint or suggestion(name, _zone_names().values()) or "; use a name like 'Europe/Berlin'"
    raise ValueError(f"unknown time zone {show(name)}{hint}")


def _read_zone(value: object) -> str:
    name = value
    if isinstance(value, tzinfo):
        name = getattr(value, "key", None) or getattr(value, "zone", None)  # zoneinfo, pytz
        if name is None and (offset := value.utcoffset(None)) is not None:
            name = str(timezone(offset))
    if not isinstance(name, str) or len(name) > _LONGEST_TEXT:
        raise ValueError(f"expected a time zone such as 'Europe/Berlin', got {show(value)}")
    return str(zone_of(name.strip()))


# Moments

_ISO = re.compile(
    r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}"
    r"(?:[T ][0-9]{2}(?::?[0-9]{2}(?::?[0-9]{2}(?:[.,][0-9]+)?)?)?"
    r"(?:Z|[+-][0-9]{2}(?::?[0-5][0-9])?)?)?"
)
_SPELT_OUT = re.compile(
    r"(?P<date>.*?)(?:,?\s+(?:at\s+)?|T)"
    r"(?P<time>[0-9]{1,2}(?:(?::[0-9]{2}){1,2}(?:\s*[ap]m)?|\s*[ap]m))\s*(?P<zone>\S*)",
    re.I,
)
_YEAR_LAST = re.compile(r"([0-9]{1,2})[/.-]([0-9]{1,2})[/.-]([0-9]{4})")
_DATE_FORMATS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_EXPECTED_MOMENT = "expected a date or time such as '2027-03-04' or '2027-03-04 09:30'"


def _parse_date(written: str) -> date:
    if match := _YEAR_LAST.fullmatch(written):
        first, second, year = map(int, match.groups())
        if first != second and 1 <= first <= 12 and 1 <= second <= 12:
            raise ValueError(
                f"it is ambiguous, with day or month first: "
                f"write {date(year, second, first)} or {date(year, first, second)}"
            )
        return date(year, min(first, second), max(first, second))
    words = re.sub(r"(?<=[0-9])(st|nd|rd|th)\b|[/.,-]", " ", written).strip()
    for pattern in _DATE_FORMATS:
        try:
            return datetime.strptime(words, pattern).date()
        except ValueError:
            continue
    raise ValueError(_EXPECTED_MOMENT)


def _parse_moment(written: str) -> date:
    if _ISO.fullmatch(written):
        return (date if len(written) <= 10 else datetime).fromisoformat(written)
    if not (match := _SPELT_OUT.fullmatch(written)):
        return _parse_date(written)
    zone = match["zone"]
    if zone.isalpha() and zone.upper() not in ("UTC", "GMT", "Z"):
        raise ValueError(f"{zone!r} is ambiguous: write an offset, or a zone like Europe/Berlin")
    day, clock = _parse_date(match["date"]), time_of_day(match["time"])
    return datetime.combine(day, clock, zone_of(zone) if zone else None)


def _read_moment(value: object) -> str:
    read = value
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT:
        try:
            read = _parse_moment(value.strip())
        except ValueError as error:
            raise ValueError(f"cannot read {show(value)}: {error}") from None
    if not isinstance(read, date):
        raise ValueError(f"{_EXPECTED_MOMENT}, got {show(value)}")
    if not 1900 <= read.year < LAST_YEAR:
        raise ValueError(f"expected a year from 1900 to {LAST_YEAR - 1}, got {show(value)}")
    if not isinstance(read, datetime):
        return read.isoformat()
    if (read.utcoffset() or timedelta()) % timedelta(minutes=1):
        read = read.astimezone(UTC)  # Local mean time: ISO 8601 has no seconds in an offset.
    return read.isoformat(timespec="milliseconds" if read.microsecond >= 1000 else "seconds")


def moment(canon: str, zone: str) -> datetime:
    """The instant of a canonical moment. One without an offset is read in `zone`."""
    read = datetime.fromisoformat(canon)
    return read.astimezone(UTC) if read.tzinfo else resolve_local(read, zone_of(zone))


DURATION = Kind(_read_positive_duration, {"type": ["string", "number"], "exclusiveMinimum": 0})
DURATION_OR_ZERO = Kind(
    lambda value: duration_text(duration(value)), {"type": ["string", "number"], "minimum": 0}
)
MOMENT = Kind(_read_moment, {"type": "string"})
TIME_OF_DAY = Kind(_read_time_of_day, {"type": "string"})
ZONE = Kind(_read_zone, {"type": "string"})
