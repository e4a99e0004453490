"""Values as the pages show them."""

import json
from datetime import datetime, timedelta
from urllib.parse import urlencode

from celery_mongo_beat.model import codec
from celery_mongo_beat.model.values import zone_of
from celery_mongo_beat.sync.ownership import holder

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def link(page: str, **query: object) -> str:
    """Relative, so it holds under any prefix. Names go in the query, where ".." is only text."""
    given = urlencode({key: value for key, value in query.items() if value})
    return f"./{page}?{given}" if given else f"./{page}"


def length(span: timedelta, parts: int = 2) -> str:
    seconds = abs(span.total_seconds())
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10:
        return f"{seconds:.2g} s"
    rest = round(seconds)
    counts: list[tuple[int, str]] = []
    for unit, size in _UNITS:
        count, rest = divmod(rest, size)
        if count or counts:
            counts.append((count, unit))
    return " ".join(f"{count:,} {unit}" for count, unit in counts[:parts] if count)


def relative(moment: datetime, now: datetime) -> str:
    seconds = int((moment - now).total_seconds())
    if not seconds:
        return "now"
    words = length(timedelta(seconds=seconds), 2 if 3600 <= abs(seconds) < 2 * 86_400 else 1)
    return f"in {words}" if seconds > 0 else f"{words} ago"


def local(moment: datetime, zone: str = "UTC") -> str:
    there = moment.astimezone(zone_of(zone))
    return f"{there:%a} {there.day} {there:%b %Y, %H:%M:%S %Z}"


def as_json(value: object) -> str:
    """On one line if it is short, and otherwise a line for each item."""
    plain = json.loads(codec.encode(value))
    text = json.dumps(plain, ensure_ascii=False)
    if len(text) > 60:
        text = json.dumps(plain, ensure_ascii=False, indent=2)
    return text.encode(errors="backslashreplace").decode()  # for half a surrogate pair


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


FILTERS = {
    "span": length,
    "relative": relative,
    "local": local,
    "json": as_json,
    "counted": counted,
    "number": "{:,}".format,
    "holder": holder,
    "sentence": lambda text: text[:1].upper() + text[1:],
}
