"""From a pattern of wall-clock times to instants: the daylight-saving rule, applied to a search."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from math import ceil

from celery_mongo_beat.model.clock_changes import change_between, offset_at
from celery_mongo_beat.model.days import since_midnight
from celery_mongo_beat.model.values import DAY, SECOND, wall_clock

# The first naive time of a pattern at or after a naive time.
Search = Callable[[datetime], datetime | None]

_NEAR = 3 * DAY  # Longer than any jump of the clocks, shorter than the time between two.
_MOST_DAYS_COUNTED = 800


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
        change = None if real_time else change_between(start - DAY, start, tz)
        if change:
            slot = _just_after(change, search, start, tz)
        else:
            slot = _at_offset(search, start, offset)
        horizon = min(slot, start + _NEAR) if slot else start + _NEAR
        if change := change_between(start, horizon, tz):
            start = change
        elif slot is None or slot == horizon:
            return slot
        else:
            start = slot - 2 * DAY


def _at_offset(search: Search, start: datetime, offset: timedelta) -> datetime | None:
    local = search((start + offset).replace(tzinfo=None))
    return local and (local - offset).replace(tzinfo=UTC)


def _just_after(change: datetime, search: Search, start: datetime, tz: tzinfo) -> datetime | None:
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
    times_on: Callable[[date], Sequence[int]], start: datetime, end: datetime, tz: tzinfo
) -> int:
    """About how many times lie in [start, end), given each day's sorted seconds from midnight."""

    def earlier_that_day(local: datetime) -> int:
        return bisect_left(times_on(local.date()), since_midnight(local).total_seconds())

    first, last = wall_clock(start, tz), wall_clock(end, tz)
    whole_days = sum_over_days(lambda day: len(times_on(day)), first.date(), last.date())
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
