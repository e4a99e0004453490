"""Calendars: times at which a schedule does not run. Each key adds to what is excluded."""

import json
import re
from calendar import monthrange
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from functools import cached_property, lru_cache, reduce
from operator import or_

from celery_mongo_beat.errors import invalid, show
from celery_mongo_beat.model import days
from celery_mongo_beat.model.clock_changes import change_between
from celery_mongo_beat.model.days import DAY_SECONDS, listed
from celery_mongo_beat.model.keys import Key, Keys, Kind, Table, one_or_more, text
from celery_mongo_beat.model.public_holidays import PLACE, holidays_of
from celery_mongo_beat.model.values import DAY, MOMENT, SECOND, ZONE, wall_clock, zone_of
from celery_mongo_beat.model.when.cron import CRON, parse_expressions
from celery_mongo_beat.model.when.cron_expression import CronExpression
from celery_mongo_beat.model.when.cron_fields import YEAR
from celery_mongo_beat.model.when.cron_words import cron_in_words

_LEAP_YEAR = 2028
_WHOLE_DAY = (1 << DAY_SECONDS) - 1


def _read_date(value: object) -> str:
    day, _, clock = str(MOMENT.read(value)).partition("T")
    if clock not in ("", "00:00:00"):
        raise ValueError(f"expected a date without a time, such as 2027-12-24, got {show(value)}")
    return day


def _read_day_of_year(value: object) -> str:
    match = re.fullmatch("([0-9]{1,2})-([0-9]{1,2})", value) if isinstance(value, str) else None
    month, day = map(int, match.groups()) if match else (0, 0)
    if not (1 <= month <= 12 and 1 <= day <= monthrange(_LEAP_YEAR, month)[1]):
        raise ValueError(f"expected a month and a day, such as '12-25', got {show(value)}")
    return f"{month:02}-{day:02}"


def _read_day_of_month(value: object) -> int:
    number = int(value) if isinstance(value, str) and re.fullmatch("-?[0-9]{1,2}", value) else value
    if type(number) is not int or not 1 <= abs(number) <= 31:
        raise ValueError(f"expected a day from 1 to 31, or -1 for the last, got {show(value)}")
    return number


def _read_cron(value: object) -> object:
    parse_expressions(value)
    return CRON.read(value)


CALENDAR_KEYS = Table(
    {
        "dates": Key(
            one_or_more(Kind(_read_date, MOMENT.schema), 10_000), "Dates, such as 2027-12-24."
        ),
        "days_of_year": Key(
            one_or_more(Kind(_read_day_of_year, {"type": "string"}), 366),
            "Days of every year, month first, such as 12-25.",
        ),
        "days_of_month": Key(
            one_or_more(Kind(_read_day_of_month, {"type": "integer"}), 62),
            "Days of every month; -1 is the last.",
        ),
        "weekdays": Key(days.WEEKDAYS, "Days of every week, such as sat-sun."),
        "between": Key(
            one_or_more(days.TIME_RANGE, 100), "Times of every day, such as 22:00-06:00."
        ),
        "cron": Key(
            Kind(_read_cron, CRON.schema), "The minutes (Unix) or seconds (Quartz) that match."
        ),
        "holidays": Key(
            one_or_more(PLACE, 50), "Public holidays of a place or market: DE, DE-BY, NYSE."
        ),
        "timezone": Key(ZONE, "The zone of these days and times. By default, the trigger's."),
        "description": Key(text(2000, one_line=False), "A note for people."),
    }
)


@dataclass(frozen=True)
class Calendar:
    dates: frozenset[str] = frozenset()
    days_of_year: frozenset[str] = frozenset()
    days_of_month: frozenset[int] = frozenset()
    weekdays: tuple[str, ...] = ()
    between: tuple[str, ...] = ()
    cron: tuple[str, ...] = ()
    holidays: tuple[str, ...] = ()
    timezone: str | None = None
    _expressions: tuple[CronExpression, ...] = field(default=(), compare=False, repr=False)

    def stretch_at(self, instant: datetime, trigger_tz: tzinfo) -> tuple[bool, datetime]:
        """Whether `instant` is excluded, and a later instant up to which that stays so."""
        tz = zone_of(self.timezone) if self.timezone else trigger_tz
        local = wall_clock(instant, tz)
        elapsed = days.since_midnight(local)
        rest = self._mask_on(local.date()) >> elapsed.seconds
        excluded = bool(rest & 1)
        changes = ~rest if excluded else rest
        # The lowest set bit is the first second that differs from this one.
        length = (changes & -changes).bit_length() - 1 if changes else DAY_SECONDS - elapsed.seconds
        end = instant.replace(microsecond=0) + length * SECOND
        return excluded, change_between(instant, end, tz) or end

    def describe(self) -> str:
        clauses = [
            ("{}", sorted(self.dates)),
            ("{} of every year", sorted(self.days_of_year)),
            ("day {} of every month", [str(day) for day in sorted(self.days_of_month)]),
            ("every {}", [days.weekdays_in_words(self.weekdays)] if self.weekdays else []),
            ("{} every day", [each.replace("-", " to ") for each in self.between]),
            ("the holidays of {}", list(self.holidays)),
            ("{}", [cron_in_words(each) for each in self._expressions]),
        ]
        words = "; ".join(form.format(listed(items)) for form, items in clauses if items)
        return f"Excludes {words}" + (f" ({self.timezone})" if self.timezone else "")

    def _mask_on(self, day: date) -> int:
        """Bit n is set if the second that starts n seconds after midnight is excluded."""
        if self._excludes_whole(day):
            return _WHOLE_DAY
        masks = (mask for expression, mask in self._cron_masks if expression.falls_on(day))
        return reduce(or_, masks, self._between_mask)

    @cached_property
    def _cron_masks(self) -> list[tuple[CronExpression, int]]:
        """Five fields name whole minutes, so each of their bits is widened to 60."""
        return [
            (each, each.seconds_mask * (1 if each.dialect == "quartz" else (1 << 60) - 1))
            for each in self._expressions
        ]

    @cached_property
    def _between_mask(self) -> int:
        ranges = map(days.range_seconds, self.between)
        two_days = reduce(or_, ((1 << closes) - (1 << opens) for opens, closes in ranges), 0)
        return (two_days | two_days >> DAY_SECONDS) & _WHOLE_DAY

    def _excludes_whole(self, day: date) -> bool:
        written = day.isoformat()
        return (
            written in self.dates
            or written[5:] in self.days_of_year
            or days.DAY_NAMES[day.weekday()][:3].lower() in self.weekdays
            or day.day in self.days_of_month
            or day.day - monthrange(day.year, day.month)[1] - 1 in self.days_of_month
            or any(day in holidays_of(place, day.year) for place in self.holidays)
        )

    def excludes_everything(self) -> bool:
        # Every date falls on every weekday within 28 years. These are past any that a cron names.
        sample = (date(YEAR.most + 2, 1, 1) + index * DAY for index in range(28 * 366))
        return all(self._mask_on(day) == _WHOLE_DAY for day in sample)


def build_calendar(keys: Keys) -> Calendar:
    """The calendar that canonical `keys` describe."""
    own = {name: keys[name] for name in CALENDAR_KEYS if keys.get(name) and name != "description"}
    return _shared(json.dumps(own))


@lru_cache(maxsize=256)
def _shared(keys_as_json: str) -> Calendar:
    keys = CALENDAR_KEYS.read(json.loads(keys_as_json))
    if not keys.keys() - {"timezone"}:
        exclusions = [name for name in CALENDAR_KEYS if name not in ("timezone", "description")]
        raise invalid(f"the calendar excludes nothing; give one of {', '.join(exclusions)}")
    expressions = parse_expressions(keys["cron"]) if "cron" in keys else ()
    calendar = Calendar(
        dates=frozenset(keys.get("dates", ())),
        days_of_year=frozenset(keys.get("days_of_year", ())),
        days_of_month=frozenset(keys.get("days_of_month", ())),
        weekdays=tuple(keys.get("weekdays", ())),
        between=tuple(keys.get("between", ())),
        cron=tuple(each.text for each in expressions),
        holidays=tuple(keys.get("holidays", ())),
        timezone=keys.get("timezone"),
        _expressions=expressions,
    )
    if calendar.excludes_everything():
        raise invalid("the calendar excludes everything; its keys name the times not to run")
    return calendar
