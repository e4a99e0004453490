"""One cron expression in wall-clock time: we read its dialect, and cronsim does the search."""

import re
from bisect import bisect_left
from datetime import date, datetime, timedelta
from functools import cached_property

from cronsim import CronSim

from celery_mongo_beat.errors import show, suggestion
from celery_mongo_beat.model.when import cron_days
from celery_mongo_beat.model.when.cron_fields import HOUR, MINUTE, MONTH, SECOND, YEAR

SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_WEEKDAY_BY_NUMBER = re.compile(r"(?:^|[,-])[0-9]")


class CronExpression(CronSim):
    """Fills in the sets that cronsim searches, in place of its parser, which knows one dialect."""

    def __init__(self, written: str, dialect: str | None) -> None:
        self.text = written
        try:
            self._read(dialect)
        except ValueError as error:
            raise ValueError(f"cannot read {show(written)}: {error}") from None

    def _read(self, dialect: str | None) -> None:
        fields = _fields_of(self.text)
        self.dialect = dialect or ("unix" if len(fields) == 5 else "quartz")
        if len(fields) not in ((6, 7) if self.dialect == "quartz" else (5,)):
            raise ValueError(
                "expected 5 fields (unix or celery) or 6 to 7 (quartz), "
                f"got {len(fields)}{f' with dialect {dialect}' if dialect else ''}"
            )
        if self.dialect == "quartz":
            if dialect is None and "?" not in (fields[3], fields[5]):
                self.text = _with_question_mark(self.text)
                fields = _fields_of(self.text)
            if (fields[3] == "?") == (fields[5] == "?"):
                raise ValueError("Quartz needs ? as either the day of the month or the weekday")
        self.parts = fields
        self._expand(*(["0", *fields] if len(fields) == 5 else fields))

    def _expand(
        self,
        second: str,
        minute: str,
        hour: str,
        day: str,
        month: str,
        weekday: str,
        year: str = "*",
    ) -> None:
        day, weekday = "*" if day == "?" else day, "*" if weekday == "?" else weekday
        self.seconds = SECOND.expand(second, self.dialect)
        self.minutes = MINUTE.expand(minute, self.dialect)
        self.hours = HOUR.expand(hour, self.dialect)
        self.days, self.movable_days = cron_days.days_of_month(day, self.dialect)
        self.months = MONTH.expand(month, self.dialect)
        self.weekdays = cron_days.weekdays(weekday, self.dialect)
        self.years = None if year == "*" else sorted(YEAR.expand(year, self.dialect))
        # Unix cron takes either day field, unless one of them starts with a star.
        self.day_and = self.dialect != "unix" or day.startswith("*") or weekday.startswith("*")

    def match_dom(self, d: date) -> bool:
        if d.day in self.days:
            return True
        return bool(self.movable_days) and any(each.falls_on(d) for each in self.movable_days)

    def advance_hour(self) -> bool:
        """Jumps to the hour. cronsim steps through each, which was half the cost of a search."""
        now = self.dt
        if now.hour in self.hours:
            return False
        hour = min([each for each in self.hours if each > now.hour], default=24)
        self.dt = datetime(now.year, now.month, now.day) + timedelta(hours=hour)
        return True

    def falls_on(self, day: date) -> bool:
        in_years = self.years is None or day.year in self.years
        return in_years and day.month in self.months and self.match_day(day)

    def first_from(self, local: datetime) -> datetime | None:
        # cronsim keeps its position in the object, and threads share this one.
        search = object.__new__(CronExpression)
        vars(search).update(vars(self), tick_direction=1)
        search.dt = local + timedelta(microseconds=-local.microsecond % 1_000_000)
        while True:
            try:
                search.advance()
            except StopIteration:  # Nothing in 50 years, and every day that exists comes in 40.
                return None
            if self.years is None or search.dt.year in self.years:
                return search.dt
            if search.dt.year > self.years[-1]:
                return None
            search.dt = datetime(self.years[bisect_left(self.years, search.dt.year)], 1, 1)

    @cached_property
    def seconds_mask(self) -> int:
        """Bit n is set if the expression matches n seconds after midnight."""
        # Multiplying lays a copy of the finer pattern at each bit of the coarser.
        minute = sum(1 << second for second in self.seconds)
        hour = minute * sum(1 << 60 * each for each in self.minutes)
        return hour * sum(1 << 3600 * each for each in self.hours)


def _fields_of(written: str) -> list[str]:
    if not written.startswith("@"):
        return written.upper().split()
    if written.lower() not in SHORTHANDS:
        hint = suggestion(written, SHORTHANDS) or f"; there are {', '.join(SHORTHANDS)}"
        raise ValueError(f"unknown shorthand{hint}")
    return SHORTHANDS[written.lower()].split()


def _with_question_mark(written: str) -> str:
    """The Quartz spelling of six fields without `?`, if every cron would read them alike."""
    fields = written.split()
    if fields[5] == "*":
        fields[5] = "?"
    elif fields[3] != "*":
        raise ValueError("it has both a day of the month and a weekday; write ? for one of them")
    elif _WEEKDAY_BY_NUMBER.search(fields[5]):
        raise ValueError(
            "the weekday is ambiguous, as Sunday is 0 in Unix and 1 in Quartz; "
            "name the day, or write ? as the day of the month for Quartz's numbers"
        )
    else:
        fields[3] = "?"
    return " ".join(fields)
