"""The wall-clock times of an RRULE, found from any day without a walk from its start.

dateutil can only iterate from DTSTART, and for a rule that never occurs it goes on to the year
9999. So it is asked for one year's days at a time, and INTERVAL is applied by arithmetic.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import lru_cache

from celery_mongo_beat.model.days import DAY_SECONDS, since_midnight
from celery_mongo_beat.model.values import LAST_YEAR, SECOND
from celery_mongo_beat.model.when.rrule_text import Rule

_PERIOD_SECONDS = {"HOURLY": 3600, "MINUTELY": 60, "SECONDLY": 1}
_YEARS_SEARCHED = 100
_YEARS_COUNTED = 400


class Recurrence:
    """A rule with its start, which is naive. UNTIL is left to the caller, who knows the zone."""

    def __init__(self, rule: Rule, start: datetime) -> None:
        self._start = start
        self._rule = rule = _with_defaults(rule, start)
        # Rules that differ only in their times share their days, and the other way round.
        self._day_rule = replace(
            rule,
            interval=1,
            count=None,
            until=None,
            byhour=(),
            byminute=(),
            bysecond=(),
            bysetpos=(),
        )
        self._first_period = self._period(start.date())

    def first_from(self, local: datetime) -> datetime | None:
        local = max(local, self._start)
        for day, times, index in self._days_from(local, _YEARS_SEARCHED):
            found = datetime.combine(day, time()) + times[index] * SECOND
            if self._rule.count and found > _last_counted(self, found.year):
                break
            return found
        return None

    def count_before(self, day: date, second: int) -> int:
        """How many of the day's times come before `second`, whatever the start and COUNT."""
        days = _days_of_year(self._day_rule, day.year)
        index = bisect_left(days, day)
        return bisect_left(self._times(day), second) if days[index : index + 1] == [day] else 0

    def last_counted(self, year: int) -> datetime:
        """Where COUNT runs out, if it does by the end of `year`."""
        left, years = self._rule.count or 0, min(year - self._start.year, _YEARS_COUNTED)
        for day, times, index in self._days_from(self._start, years):
            if index + left <= len(times):
                return datetime.combine(day, time()) + times[index + left - 1] * SECOND
            left -= len(times) - index
        return datetime.max

    def _days_from(self, local: datetime, years: int) -> Iterator[tuple[date, Sequence[int], int]]:
        """Each day with a time at or after `local`: its times, and the index of the first such."""
        today = local.date()
        for year in range(today.year, min(today.year + years, LAST_YEAR) + 1):
            days = _days_of_year(self._day_rule, year)
            for day in days[bisect_left(days, today) :]:
                times = self._times(day)
                passed = since_midnight(local).total_seconds() if day == today else 0
                if (index := bisect_left(times, passed)) < len(times):
                    yield day, times, index

    def _period(self, day: date) -> int:
        """The number of the year, month, week or day that holds `day`."""
        match self._rule.freq:
            case "YEARLY":
                return day.year
            case "MONTHLY":
                return day.year * 12 + day.month
            case "WEEKLY":
                return (day.toordinal() - 1 - self._rule.wkst) // 7
        return day.toordinal()

    def _times(self, day: date) -> Sequence[int]:
        rule = self._rule
        periods = self._period(day) - self._first_period
        if unit := _PERIOD_SECONDS.get(rule.freq):
            first = since_midnight(self._start).seconds // unit - periods * (DAY_SECONDS // unit)
            phase = first % rule.interval
            return _times_within_day(rule, phase) if phase * unit < DAY_SECONDS else ()
        if periods % rule.interval:
            return ()
        times = _combinations(rule.byhour, rule.byminute, rule.bysecond)
        if not rule.bysetpos:
            return times
        return _chosen_in_period(self, self._period(day), day.year).get(day, ())

    def choose_in_period(self, period: int, year: int) -> dict[date, list[int]]:
        """What BYSETPOS picks from one period, which has a day in `year`."""
        rule = self._rule
        times = _combinations(rule.byhour, rule.byminute, rule.bysecond)
        days: list[date] = []
        for each in (year - 1, year, year + 1) if rule.freq == "WEEKLY" else (year,):
            whole = _days_of_year(self._day_rule, each)
            low, high = (bisect_left(whole, n, key=self._period) for n in (period, period + 1))
            days += whole[low:high]
        chosen: dict[date, list[int]] = {}
        for position in _picked(range(len(days) * len(times)), rule.bysetpos):
            day_index, time_index = divmod(position, len(times))
            chosen.setdefault(days[day_index], []).append(times[time_index])
        return chosen


_last_counted = lru_cache(maxsize=4096)(Recurrence.last_counted)
_chosen_in_period = lru_cache(maxsize=256)(Recurrence.choose_in_period)


def _with_defaults(rule: Rule, start: datetime) -> Rule:
    """RFC 5545 takes from the start whatever a rule leaves open."""
    if not (rule.byday or rule.bymonthday or rule.byyearday or rule.byweekno):
        if rule.freq == "YEARLY":
            rule = replace(rule, bymonth=rule.bymonth or (start.month,), bymonthday=(start.day,))
        elif rule.freq == "MONTHLY":
            rule = replace(rule, bymonthday=(start.day,))
        elif rule.freq == "WEEKLY":
            rule = replace(rule, byday=((start.weekday(), 0),))
    unit = _PERIOD_SECONDS.get(rule.freq, DAY_SECONDS)
    return replace(
        rule,
        byhour=rule.byhour or ((start.hour,) if unit > 3600 else ()),
        byminute=rule.byminute or ((start.minute,) if unit > 60 else ()),
        bysecond=rule.bysecond or ((start.second,) if unit > 1 else ()),
    )


@lru_cache(maxsize=512)
def _days_of_year(rule: Rule, year: int) -> list[date]:
    from dateutil.rrule import YEARLY, rrule, weekday

    # Naming the months makes "the second Tuesday" count within each, not within the year.
    months = rule.bymonth or (range(1, 13) if rule.freq == "MONTHLY" else None)
    # Given both plain and numbered weekdays, dateutil keeps only the days that are both.
    byday = rule.byday or [(number, 0) for number in range(7)]
    plain = [weekday(number) for number, place in byday if not place]
    placed = [weekday(number, place) for number, place in byday if place]
    days: set[date] = set()
    for weekdays in filter(None, (plain, placed)):
        one_year = rrule(
            YEARLY,
            datetime(year, 1, 1),
            interval=10_000,  # There is no second period.
            wkst=rule.wkst,
            bymonth=months,
            bymonthday=rule.bymonthday or None,
            byyearday=rule.byyearday or None,
            byweekno=rule.byweekno or None,
            byweekday=weekdays,
        )
        days.update(each.date() for each in one_year)
    return sorted(days)


@lru_cache(maxsize=64)
def _combinations(
    hours: tuple[int, ...], minutes: tuple[int, ...], seconds: tuple[int, ...]
) -> list[int]:
    return [3600 * h + 60 * m + s for h in hours for m in minutes for s in seconds]


@lru_cache(maxsize=512)
def _times_within_day(rule: Rule, phase: int) -> Sequence[int]:
    """The times of an hourly or faster rule, on a day whose first period is number `phase`."""
    unit = _PERIOD_SECONDS[rule.freq]
    starts: Sequence[int] = range(phase * unit, DAY_SECONDS, rule.interval * unit)
    # A part as coarse as the period, or more, filters periods. A finer one fills each period.
    for size, cycle, part in (
        (3600, 24, rule.byhour),
        (60, 60, rule.byminute),
        (1, 60, rule.bysecond),
    ):
        if part and size >= unit:
            wanted = set(part)
            starts = [start for start in starts if start // size % cycle in wanted]
    within = _combinations(
        (0,), rule.byminute if unit > 60 else (0,), rule.bysecond if unit > 1 else (0,)
    )
    if rule.bysetpos:
        within = _picked(within, rule.bysetpos)
    return starts if within == [0] else [start + extra for start in starts for extra in within]


def _picked(items: Sequence[int], positions: tuple[int, ...]) -> list[int]:
    return sorted({items[n - 1 if n > 0 else n] for n in positions if abs(n) <= len(items)})
