"""The length of an interval: fixed, or a number of calendar days or months."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import MAXYEAR, datetime, timedelta

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Kind
from celery_mongo_beat.model.values import (
    DAY,
    DURATION,
    MILLISECOND,
    amounts_of,
    duration,
    duration_text,
)

_SHORTEST = 10 * MILLISECOND
_MEAN_MONTH = 365.2425 * DAY / 12
_FIXED_UNITS = {"hour": 3_600_000, "minute": 60_000, "second": 1000, "millisecond": 1}


@dataclass(frozen=True)
class Interval:
    """Exactly one of the three is set."""

    fixed: timedelta = timedelta()
    days: int = 0
    months: int = 0

    @classmethod
    def of(cls, value: object) -> "Interval":
        amounts = amounts_of(value)
        whole = all(count == int(count) for count in amounts.values())
        if amounts.keys() & {"mo", "y"}:
            months = int(amounts.get("mo", 0)) + 12 * int(amounts.get("y", 0))
            if not (whole and amounts.keys() <= {"mo", "y"} and 1 <= months <= 1200):
                raise ValueError(
                    f"expected 1 to 1,200 whole months and no smaller unit, got {show(value)}"
                )
            return cls(months=months)
        if (length := duration(value)) < _SHORTEST:
            raise ValueError(f"expected an interval of 10ms or more, got {show(value)}")
        return cls(days=length.days) if whole and amounts.keys() <= {"d", "w"} else cls(length)

    @property
    def mean_length(self) -> timedelta:
        return self.fixed or self.days * DAY or self.months * _MEAN_MONTH

    def added_to(self, local: datetime, times: int) -> datetime:
        """`local` moved on by calendar steps. A day that the month lacks becomes its last."""
        if self.days:
            return local + times * self.days * DAY
        year, month = divmod(local.year * 12 + local.month - 1 + times * self.months, 12)
        if year > MAXYEAR:
            raise OverflowError("date value out of range")
        return local.replace(year, month + 1, min(local.day, monthrange(year, month + 1)[1]))

    def __str__(self) -> str:
        if self.fixed:  # Never in days, which would read back as calendar days.
            return duration_text(self.fixed, ("h", "m", "s", "ms"))
        if self.days:
            return _counted(self.days, "day") if self.days % 7 else _counted(self.days // 7, "week")
        years, months = divmod(self.months, 12)
        return _counted(self.months, "month") if months else _counted(years, "year")

    def in_words(self) -> str:
        """Such as 'Every hour' or 'Every 90 minutes'."""
        words = str(self)
        if milliseconds := self.fixed // MILLISECOND:
            unit = next(name for name, size in _FIXED_UNITS.items() if milliseconds % size == 0)
            words = _counted(milliseconds // _FIXED_UNITS[unit], unit)
        return f"Every {words.removeprefix('1 ')}"


def _counted(count: int, unit: str) -> str:
    return f"{count} {unit}{'' if count == 1 else 's'}"


def steps_to_reach(distance: timedelta, step: timedelta) -> int:
    """How many points of a grid that starts at 0 lie before `distance`."""
    return max(0, -(-distance // step))


INTERVAL = Kind(lambda value: str(Interval.of(value)), DURATION.schema)
