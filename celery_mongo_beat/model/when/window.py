"""An interval inside a daily window, on chosen weekdays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo

from celery_mongo_beat.errors import invalid, show
from celery_mongo_beat.model import days
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.values import DAY, MILLISECOND, SECOND, resolve_local, wall_clock
from celery_mongo_beat.model.when.base import When, read_key
from celery_mongo_beat.model.when.interval import Interval, steps_to_reach
from celery_mongo_beat.model.when.wall_clock import sum_over_days

_WHOLE_DAY = "00:00-24:00"
_LONGEST_WINDOW = timedelta(hours=27)  # A day on which the clocks go back.


@dataclass(frozen=True, init=False)
class Window(When):
    """Fires when the window opens, then after each interval, up to and including its close.

    A window that passes midnight belongs to the day on which it opens.
    """

    interval: Interval
    between: str
    weekdays: tuple[str, ...]
    _seconds: tuple[int, int] = field(compare=False, repr=False)
    _weekday_numbers: frozenset[int] = field(compare=False, repr=False)

    def __init__(
        self,
        every: float | str | timedelta,
        timezone: str | tzinfo = "UTC",
        between: str = _WHOLE_DAY,
        weekdays: str | Sequence[str] = "mon-sun",
    ) -> None:
        interval = read_key("every", Interval.of, every)
        if interval.mean_length > DAY:
            message = f"must be a day or less with between or weekdays, got {show(every)}"
            raise invalid(f"{message}; use rrule, or a calendar", "every")
        between = read_key("between", days.TIME_RANGE.read, between)
        names = tuple(read_key("weekdays", days.WEEKDAYS.read, weekdays))
        super().__init__(
            timezone,
            interval=interval,
            between=between,
            weekdays=names,
            _seconds=days.range_seconds(between),
            _weekday_numbers=frozenset(map(days.weekday_number, names)),
        )

    def keys(self) -> Keys:
        keys: Keys = {"every": str(self.interval)}
        if len(self.weekdays) < 7:
            keys["weekdays"] = list(self.weekdays)
        if self.between != _WHOLE_DAY or len(self.weekdays) == 7:
            keys["between"] = self.between
        return keys

    def estimate(self, start: datetime, end: datetime, anchor: datetime) -> int:
        def count_on(day: date) -> int:
            if day.weekday() not in self._weekday_numbers:
                return 0
            opens, stop = self._window_on(day)
            step = self.interval.mean_length
            passed = steps_to_reach(start - opens, step)
            return max(0, steps_to_reach(min(stop, end) - opens, step) - passed)

        first, last = wall_clock(start, self.tz).date(), wall_clock(end, self.tz).date()
        return sum_over_days(count_on, first - DAY, last + DAY)

    def _window_on(self, day: date) -> tuple[datetime, datetime]:
        """When the window opens, and the first instant after it."""
        midnight = datetime.combine(day, time())
        opens, closes = (resolve_local(midnight + end * SECOND, self.tz) for end in self._seconds)
        if self.interval.mean_length == DAY:  # Once a day, even on a day of 25 hours.
            closes = opens
        elif self.between.endswith("24:00"):  # That instant is the next day's.
            closes -= MILLISECOND
        elif (
            self._seconds[1] >= days.DAY_SECONDS
        ):  # A close that is moved on may pass the next opening.
            reopens = resolve_local(midnight + DAY + self._seconds[0] * SECOND, self.tz)
            closes = min(closes, reopens - MILLISECOND)
        return opens, max(opens, closes) + MILLISECOND

    def _first_from(self, start: datetime, anchor: datetime) -> datetime:
        step = self.interval.mean_length
        day = wall_clock(start - _LONGEST_WINDOW, self.tz).date()
        while True:
            if day.weekday() in self._weekday_numbers:
                opens, stop = self._window_on(day)
                if (slot := opens + steps_to_reach(start - opens, step) * step) < stop:
                    return slot
            day += DAY

    def _in_words(self) -> str:
        words = self.interval.in_words()
        if self.between != _WHOLE_DAY:
            words += f" from {self.between.replace('-', ' to ')}"
        if len(self.weekdays) < 7:
            words += f" on {days.weekdays_in_words(self.weekdays)}"
        return words
