"""Where a zone's clocks change. `zoneinfo` tells the offset at an instant, but lists no changes."""

from datetime import datetime, timedelta, tzinfo

from celery_mongo_beat.model.values import SECOND


def offset_at(instant: datetime, tz: tzinfo) -> timedelta:
    return instant.astimezone(tz).utcoffset() or timedelta()


def change_between(start: datetime, end: datetime, tz: tzinfo) -> datetime | None:
    """The instant in (start, end] at which a new offset begins.

    The two must be at most a few days apart, so that there is only one change to find.
    """
    offset = offset_at(start, tz)
    if offset == offset_at(end, tz):
        return None
    start, end = start.replace(microsecond=0), end.replace(microsecond=0)
    while end - start > SECOND:
        middle = start + (end - start) // SECOND // 2 * SECOND
        if offset_at(middle, tz) == offset:
            start = middle
        else:
            end = middle
    return end
