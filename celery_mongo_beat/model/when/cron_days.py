"""The two day fields of a cron expression, with their `L`, `W` and `#` forms."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date

from cronsim import CronSim

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.when.cron_fields import DAY_OF_MONTH, WEEKDAY

_MOVABLE = re.compile(r"L(?:-([0-9]+))?(W)?|([0-9]+)W")


@dataclass(frozen=True)
class MovableDay:
    """`L`, `L-n`, `LW`, `L-nW` or `nW`: a day that depends on the month."""

    number: int  # Counted back from the last day, which is 0, when it is not positive.
    nearest_weekday: bool

    def falls_on(self, day: date) -> bool:
        first_weekday, length = monthrange(day.year, day.month)
        target = self.number if self.number > 0 else length + self.number
        if not 1 <= target <= length:
            return False
        weekday = (first_weekday + target - 1) % 7
        # The nearest weekday is never in another month.
        if self.nearest_weekday and weekday == 5:
            target += 2 if target == 1 else -1
        elif self.nearest_weekday and weekday == 6:
            target += -2 if target == length else 1
        return day.day == target


def days_of_month(written: str, dialect: str) -> tuple[set[int], list[MovableDay]]:
    if dialect == "celery" or not ("L" in written or "W" in written):
        return DAY_OF_MONTH.expand(written, dialect), []
    if dialect == "quartz" and "L" in written and "," in written:
        raise ValueError("Quartz takes L only as the sole day; give a list of expressions")
    fixed: set[int] = set()
    movable = []
    for term in dict.fromkeys(written.split(",")):
        if not (match := _MOVABLE.fullmatch(term)):
            fixed.update(DAY_OF_MONTH.term(term, dialect))
        elif match[3]:
            movable.append(MovableDay(DAY_OF_MONTH.number(match[3]), nearest_weekday=True))
        elif (before_last := int(match[1] or 0)) <= 30:
            movable.append(MovableDay(-before_last, nearest_weekday=bool(match[2])))
        else:
            raise ValueError(f"{show(term)} is before the month starts; the most is L-30")
    return fixed, movable


def weekdays(written: str, dialect: str) -> set[int | tuple[int, int]]:
    """As cronsim holds them: Sunday is 0, and a pair is a weekday and its place in the month."""
    if written == "*":
        return set(range(7))
    field = WEEKDAY[dialect]
    if dialect == "quartz" and "," in written and ("L" in written or written.count("#") > 1):
        raise ValueError("Quartz takes only one weekday with L or #; give a list of expressions")
    found: set[int | tuple[int, int]] = set()
    for term in written.split(","):
        name, hash_sign, place = term.partition("#")
        if dialect == "celery" or not (hash_sign or term.endswith("L")):
            found.update((number - field.least) % 7 for number in field.term(term, dialect))
        elif term == "L":
            found.add(6)
        elif not hash_sign:
            found.add(((field.number(term[:-1]) - field.least) % 7, CronSim.LAST))
        elif place in ("1", "2", "3", "4", "5"):
            found.add(((field.number(name) - field.least) % 7, int(place)))
        else:
            raise ValueError(f"the number after # must be from 1 to 5, not {show(place)}")
    return found
