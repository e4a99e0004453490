"""One field of a cron expression as a set of numbers. The dialects disagree on the details."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.days import DAY_NAMES, MONTH_NAMES, numbered

_TERM = re.compile(r"(?:\*|([0-9]+|[A-Z]+)(?:-([0-9]+|[A-Z]+))?|(?=/))(?:/([0-9]+))?")
_FROM_SUNDAY = (DAY_NAMES[-1], *DAY_NAMES[:-1])


@dataclass(frozen=True)
class Field:
    name: str
    least: int
    most: int
    names: Mapping[str, int] = field(default_factory=dict)
    # Unix weekdays run from 0 to 7, but come round after 7 days, not 8.
    period: int | None = None

    def number(self, word: str) -> int:
        number = int(word) if word.isascii() and word.isdigit() else self.names.get(word)
        if number is None or not self.least <= number <= self.most:
            or_name = " or a name" if self.names else ""
            raise ValueError(
                f"the {self.name} must be from {self.least} to {self.most}{or_name}, "
                f"not {show(word)}"
            )
        return number

    @cached_property
    def _everything(self) -> set[int]:
        return set(range(self.least, self.most + 1))

    def expand(self, written: str, dialect: str) -> set[int]:
        if written == "*":
            return self._everything
        if written.isdigit():
            return {self.number(written)}
        return {number for term in written.split(",") for number in self.term(term, dialect)}

    def term(self, term: str, dialect: str) -> list[int]:
        if not term or not (match := _TERM.fullmatch(term)):
            raise ValueError(
                f"cannot read {show(term)} as the {self.name}: "
                "expected *, a value, a range (1-5) or a step (*/2)"
            )
        first, last, step = match.groups()
        if dialect == "quartz" and first:
            if last and first.isalpha() != last.isalpha():
                raise ValueError(f"the {self.name} range {show(term)} mixes a name and a number")
            if first.isalpha():
                step = None  # Quartz ignores a step that follows a name.
        low = self.number(first) if first else self.least
        high = self.number(last) if last else low if first and not step else self.most
        stride = self._stride(step, dialect, in_range=bool(last)) if step else 1
        if low <= high:
            return list(range(low, high + 1, stride))
        if self is YEAR:
            raise ValueError(f"the years {show(term)} end before they start")
        period = self.period or self.most - self.least + 1
        return [
            (n - self.least) % period + self.least for n in range(low, high + period + 1, stride)
        ]

    def _stride(self, step: str, dialect: str, *, in_range: bool) -> int:
        if int(step) == 0:
            raise ValueError(f"the {self.name} has a step of 0; the least is 1")
        longest = self.most if dialect == "quartz" else self.most - self.least + 1
        if int(step) > longest and dialect != "celery" and not in_range:
            raise ValueError(
                f"the {self.name} has a step of {show(int(step))}, and the most is {longest}; "
                "use `every` for a longer interval"
            )
        return int(step)


SECOND = Field("second", 0, 59)
MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY_OF_MONTH = Field("day of the month", 1, 31)
MONTH = Field("month", 1, 12, numbered(MONTH_NAMES, 1))
YEAR = Field("year", 1970, 2199)
WEEKDAY = {
    "unix": Field("weekday", 0, 7, numbered(_FROM_SUNDAY, 0), period=7),
    "celery": Field("weekday", 0, 6, numbered(_FROM_SUNDAY, 0)),
    "quartz": Field("weekday", 1, 7, numbered(_FROM_SUNDAY, 1)),
}
