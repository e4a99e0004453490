"""Weekdays and daily time ranges, as both triggers and calendars write them."""

import re
from collections.abc import Iterable
from datetime import datetime, time, timedelta

from celery_mongo_beat.errors import show, suggestion
from celery_mongo_beat.model.keys import Kind, one_or_more, text
from celery_mongo_beat.model.values import TIME_OF_DAY

DAY_SECONDS = 86_400
# Not taken from `calendar`, whose names follow the host's locale.
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


def numbered(names: Iterable[str], first: int) -> dict[str, int]:
    """Each name's number, by its first three letters and in full, in capitals."""
    return {word.upper(): n for n, name in enumerate(names, first) for word in (name[:3], name)}


_WEEKDAY_NUMBERS = numbered(DAY_NAMES, 0)


def weekday_number(name: str) -> int:
    """Monday is 0, as in `date.weekday()`."""
    if (number := _WEEKDAY_NUMBERS.get(name.strip().upper())) is None:
        hint = suggestion(name, DAY_NAMES)
        raise ValueError(f"expected weekdays such as 'mon-fri' or 'sat', got {show(name)}{hint}")
    return number


def _read_weekday_term(value: object) -> list[int]:
    if not isinstance(value, str):
        raise ValueError(f"name the weekday, such as 'mon': {show(value)} could be several days")
    numbers = []
    for term in text(200).read(value).split(","):
        first, dash, last = term.partition("-")
        low, high = weekday_number(first), weekday_number(last if dash else first)
        numbers += [(low + step) % 7 for step in range((high - low) % 7 + 1)]
    return numbers


_WEEKDAY_TERMS = one_or_more(Kind(_read_weekday_term, {"type": "string"}), 50)


def _read_weekdays(value: object) -> list[str]:
    numbers = {number for term in _WEEKDAY_TERMS.read(value) for number in term}
    if not numbers:
        raise ValueError("expected at least one weekday, such as 'mon'")
    return [DAY_NAMES[number][:3].lower() for number in sorted(numbers)]


def weekdays_in_words(weekdays: Iterable[str]) -> str:
    return listed(DAY_NAMES[weekday_number(name)] for name in weekdays)


def listed(items: Iterable[object], most: int = 7) -> str:
    """'a, b and c', cut short when there are more than `most`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _read_time_range(value: object) -> str:
    ends = re.split("-| to ", value[:100]) if isinstance(value, str) else value
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise ValueError(f"expected a range of times such as '09:00-17:00', got {show(value)}")
    opens = TIME_OF_DAY.read(ends[0])
    to_midnight = isinstance(ends[1], str) and ends[1].strip() in ("24:00", "24:00:00")
    closes = "24:00" if to_midnight else TIME_OF_DAY.read(ends[1])
    if opens == closes:
        raise ValueError(f"{show(value)} ends when it starts; a whole day is '00:00-24:00'")
    return f"{opens}-{closes}"


def range_seconds(canon: str) -> tuple[int, int]:
    """A range's ends, in seconds from midnight. An overnight range ends beyond `DAY_SECONDS`."""
    opens, closes = (
        sum(int(part) * unit for part, unit in zip(end.split(":"), (3600, 60, 1), strict=False))
        for end in canon.split("-")
    )
    return opens, closes if closes > opens else closes + DAY_SECONDS


def since_midnight(local: datetime) -> timedelta:
    return local - datetime.combine(local, time())


WEEKDAYS = Kind(_read_weekdays, _WEEKDAY_TERMS.schema)
TIME_RANGE = Kind(_read_time_range, {"type": ["string", "array"]})
