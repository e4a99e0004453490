"""A trigger's slots once its bounds and calendars are applied."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from celery_mongo_beat.model.calendars import Calendar
from celery_mongo_beat.model.values import DAY, MILLISECOND, whole_milliseconds
from celery_mongo_beat.model.when import Every, When

_COUNTED_EXACTLY = 1000
_STRETCHES_ESTIMATED = 1000
# A search gives up when it has made many jumps that cover a long time, or very many jumps.
_MANY_JUMPS, _LONG_TIME, _MOST_JUMPS = 1000, 3660 * DAY, 100_000


class Span(NamedTuple):
    """A run of slots: the latest, and how many there are."""

    last: datetime
    count: int  # type: ignore[assignment]  # Hides tuple.count.
    exact: bool


@dataclass(frozen=True)
class Timeline:
    """`start_at` and `end_at` are inclusive. The anchor defaults to `start_at`."""

    when: When
    anchor: datetime | None = None
    start_at: datetime | None = None
    end_at: datetime | None = None
    calendars: tuple[Calendar, ...] = ()

    def next_after(self, moment: datetime) -> datetime | None:
        return self._next(moment, self.end_at, self.anchor or self.start_at or moment)

    def span(self, first: datetime, until: datetime) -> Span:
        """The slots from `first`, which is one, up to and including `until`."""
        first, until = whole_milliseconds(first), whole_milliseconds(until)
        until = min(until, self.end_at or until)
        anchor = whole_milliseconds(self.anchor or self.start_at or first)
        last, count = first, 1
        while slot := self._next(last, until, anchor):
            if not self.calendars and isinstance(self.when, Every) and self.when.fixed_step:
                steps = (until - slot) // self.when.fixed_step
                return Span(slot + steps * self.when.fixed_step, count + 1 + steps, exact=True)
            if count == _COUNTED_EXACTLY:
                last = self._latest(slot, until, anchor)
                return Span(last, count + self._estimate(slot, last, anchor) + 1, exact=False)
            last, count = slot, count + 1
        return Span(last, count, exact=True)

    def _next(self, moment: datetime, limit: datetime | None, anchor: datetime) -> datetime | None:
        if self.start_at and moment < self.start_at:
            moment = self.start_at - MILLISECOND / 1000
        began = moment
        for jumps in range(_MOST_JUMPS):
            slot = self.when.next_after(moment, anchor)
            if slot is None or (limit and slot > limit):
                return None
            if not self.calendars:
                return slot
            excluded, end = self._stretch_at(slot)
            if not excluded:
                return slot
            if jumps > _MANY_JUMPS and slot - began > _LONG_TIME:
                return None
            moment = end - MILLISECOND
        return None

    def _stretch_at(self, instant: datetime) -> tuple[bool, datetime]:
        """Whether any calendar excludes `instant`, and up to when that stays so."""
        stretches = [each.stretch_at(instant, self.when.tz) for each in self.calendars]
        if ends := [end for excluded, end in stretches if excluded]:
            return True, max(ends)
        return False, min(end for _, end in stretches)

    def _latest(self, slot: datetime, until: datetime, anchor: datetime) -> datetime:
        """The last slot in [slot, until], by halving: triggers only search forwards."""
        while until - slot >= MILLISECOND:
            middle = slot + (until - slot) // MILLISECOND // 2 * MILLISECOND
            if later := self._next(middle, until, anchor):
                slot = later
            else:
                until = middle
        return slot

    def _estimate(self, start: datetime, end: datetime, anchor: datetime) -> int:
        """About how many slots lie in [start, end)."""
        if not self.calendars:
            return self.when.estimate(start, end, anchor)
        count, position = 0, start
        for _ in range(_STRETCHES_ESTIMATED):
            excluded, stop = self._stretch_at(position)
            if not excluded:
                count += self.when.estimate(position, min(stop, end), anchor)
            if (position := stop) >= end:
                return count
        # The calendars are taken to exclude the same share of the rest.
        share = count / max(1, self.when.estimate(start, position, anchor))
        return count + round(share * self.when.estimate(position, end, anchor))
