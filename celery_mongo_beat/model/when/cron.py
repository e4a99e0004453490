"""Cron triggers, in the Unix, Quartz and Celery dialects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from functools import reduce
from operator import or_

from celery_mongo_beat.model.keys import Keys, Kind, choice, text
from celery_mongo_beat.model.when.base import When, one_or_several, read_key, unwrapped, wrapped
from celery_mongo_beat.model.when.cron_expression import CronExpression
from celery_mongo_beat.model.when.cron_words import cron_in_words
from celery_mongo_beat.model.when.wall_clock import count_by_day, first_instant

_TEXT = text(1000, one_line=False)

# Only the spacing is settled here: what is valid depends on the dialect, which is another key.
CRON = one_or_several(Kind(lambda value: " ".join(_TEXT.read(value).split()), _TEXT.schema), 50)
DIALECT = choice("unix", "quartz", "celery")


def parse_expressions(value: object, dialect: str | None = None) -> tuple[CronExpression, ...]:
    return tuple(CronExpression(written, dialect) for written in wrapped(CRON.read(value)))


@dataclass(frozen=True, init=False)
class Cron(When):
    """Fires whenever one of its expressions matches the clock in `timezone`."""

    expressions: tuple[str, ...]
    dialect: str | None  # None for a mix of Unix and Quartz, which their lengths tell apart.
    _parsed: tuple[CronExpression, ...] = field(compare=False, repr=False)

    def __init__(
        self, expr: str | Sequence[str], timezone: str | tzinfo = "UTC", dialect: str | None = None
    ) -> None:
        if dialect is not None:
            dialect = read_key("dialect", DIALECT.read, dialect)
        parsed = read_key("cron", lambda value: parse_expressions(value, dialect), expr)
        dialects = {each.dialect for each in parsed}
        super().__init__(
            timezone,
            expressions=tuple(dict.fromkeys(each.text for each in parsed)),
            dialect=dialects.pop() if len(dialects) == 1 else None,
            _parsed=parsed,
        )

    def keys(self) -> Keys:
        dialect = {"dialect": self.dialect} if self.dialect else {}
        return {"cron": unwrapped(self.expressions), **dialect}

    def estimate(self, start: datetime, end: datetime, anchor: datetime) -> int:
        def count_before(day: date, second: int) -> int:
            masks = (each.seconds_mask for each in self._parsed if each.falls_on(day))
            return (reduce(or_, masks, 0) & ((1 << second) - 1)).bit_count()

        return count_by_day(count_before, start, end, self.tz)

    def _first_from(self, start: datetime, anchor: datetime) -> datetime | None:
        slots = [
            first_instant(each.first_from, start, self.tz, real_time=len(each.hours) == 24)
            for each in self._parsed
        ]
        return min(filter(None, slots), default=None)

    def _in_words(self) -> str:
        words = "; also ".join(map(cron_in_words, self._parsed))
        return words[:1].upper() + words[1:]
