"""Times, lengths of time and counts, for people."""

from datetime import UTC, datetime, timedelta

from celery_mongo_beat.model.values import zone_of

_UNITS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))


def local_time(instant: datetime | None, zone: str) -> str:
    if instant is None:
        return ""
    return f"{instant.astimezone(zone_of(zone)):%Y-%m-%d %H:%M:%S %Z}"


def full_time(instant: datetime | None, zone: str) -> str:
    """With its weekday, and how far off it is."""
    if instant is None:
        return ""
    weekday = f"{instant.astimezone(zone_of(zone)):%a}"
    return f"{weekday} {local_time(instant, zone)} ({from_now(instant)})"


def from_now(instant: datetime | None) -> str:
    if instant is None:
        return ""
    seconds = round((instant - datetime.now(UTC)).total_seconds())
    if seconds == 0:
        return "now"
    return f"in {_largest_units(seconds)}" if seconds > 0 else f"{_largest_units(-seconds)} ago"


def length(span: timedelta | None) -> str:
    if span is None:
        return ""
    seconds = max(0, span.total_seconds())
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 10 else _largest_units(round(seconds))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _largest_units(seconds: int) -> str:
    """The two largest, rounded: 5,399 seconds are 1h30m."""
    precision = 3600 if seconds >= 86_400 else 60 if seconds >= 3600 else 1
    seconds = round(seconds / precision) * precision
    parts = []
    for unit, size in _UNITS:
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts)
