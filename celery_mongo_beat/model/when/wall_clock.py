"""From a pattern of wall-clock times to instants: the daylight-saving rule, applied to a search."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from math import ceil

from celery_mongo_beat.model.clock_changes import change_between, offset_at
from celery_mongo_beat.model.days import DAY_SECONDS, since_midnight
from celery_mongo_beat.model.values import DAY, SECOND, wall_clock

# The first naive time of a pattern at or after a naive time.
Search = Callable[[datetime], datetime | None]

_NEAR = 3 * DAY  # Longer than any jump of the clocks, shorter than the time between two.
_MOST_DAYS_COUNTED = 800
_EPOCH, _NAIVE_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)


def first_instant(
    search: Search, start: datetime, tz: tzinfo, *, real_time: bool = False
) -> datetime | None:
    """The first instant of a pattern at or after `start`.

    With `real_time`, that is any instant at which the clock shows a time of the pattern.
    Without, each time counts once, at the instant that `resolve_local` gives it.
    """
    if isinstance(tz, timezone):
        return _at_offset(search, start, tz.utcoffset(None))
    while True:
        # Search as if the offset never changed, and start again from the change if it does.
        offset = offset_at(start, tz)
        if real_time or offset_at(start - DAY, tz) == offset:
            slot = _at_offset(search, start, offset)
        else:
            slot = _just_after_change(search, start, tz)
        horizon = min(slot, start + _NEAR) if slot else start + _NEAR
        if offset_at(horizon, tz) != offset:
            start = change_between(start, horizon, tz) or horizon
        elif slot is None or slot == horizon:
            return slot
        else:
            start = slot - 2 * DAY
            if offset_at(start, tz) == offset == offset_at(slot, tz):
                return slot


def _at_offset(search: Search, start: datetime, offset: timedelta) -> datetime | None:
    # Adding to an epoch converts between naive and aware several times faster than `replace`.
    local = search(_NAIVE_EPOCH + (start - _EPOCH + offset))
    return local and _EPOCH + (local - _NAIVE_EPOCH - offset)


def _just_after_change(search: Search, start: datetime, tz: tzinfo) -> datetime | None:
    change = change_between(start - DAY, start, tz) or start
    old, new = offset_at(change - SECOND, tz), offset_at(change, tz)
    settled = change + abs(new - old)
    if new < old:  # The repeated times had their turn before the change.
        return _at_offset(search, max(start, settled), new)
    slot = _at_offset(search, start, new)
    # Skipped times keep the old offset, which puts them among the times that follow the gap.
    moved = _at_offset(search, start, old)
    if moved and moved < settled:
        return min(moved, slot or moved)
    return slot


def count_by_day(
    count_before: Callable[[date, int], int], start: datetime, end: datetime, tz: tzinfo
) -> int:
    """About how many times lie in [start, end), given how many a day has before some second."""

    def earlier_that_day(local: datetime) -> int:
        return count_before(local.date(), ceil(since_midnight(local) / SECOND))

    first, last = wall_clock(start, tz), wall_clock(end, tz)
    whole_days = sum_over_days(
        lambda day: count_before(day, DAY_SECONDS), first.date(), last.date()
    )
    return max(0, whole_days - earlier_that_day(first) + earlier_that_day(last))


def sum_over_days(count_on: Callable[[date], int], first: date, end: date) -> int:
    """The sum over the days in [first, end), from a sample when they are many."""
    days = (end - first).days
    if days <= 0:
        return 0
    stride = ceil(days / _MOST_DAYS_COUNTED) | 1
    if stride % 7 == 0:  # It would meet only one weekday.
        stride += 2
    sample = range(0, days, stride)
    return sum(count_on(first + index * DAY) for index in sample) * days // len(sample)
