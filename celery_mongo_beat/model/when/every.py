"""Intervals. Every slot is computed from the anchor, so that none drifts."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

from celery_mongo_beat.model.days import since_midnight
from celery_mongo_beat.model.keys import FLAG, Keys
from celery_mongo_beat.model.values import DAY, MILLISECOND, SECOND, resolve_local, wall_clock
from celery_mongo_beat.model.when.base import When, read_key
from celery_mongo_beat.model.when.interval import Interval, steps_to_reach

_ROUNDING = {DAY: "day", 3600 * SECOND: "hour", 60 * SECOND: "minute", SECOND: "second"}


@dataclass(frozen=True, init=False)
class Every(When):
    """Fires at the anchor and after each further interval.

    `relative` is Celery's: each slot is rounded down to the largest unit that fits in the
    interval, be it a day, an hour, a minute or a second.
    """

    interval: Interval
    relative: bool

    def __init__(
        self, every: float | str | timedelta, timezone: str | tzinfo = "UTC", relative: bool = False
    ) -> None:
        super().__init__(
            timezone,
            interval=read_key("every", Interval.of, every),
            relative=read_key("relative", FLAG.read, relative),
        )

    @property
    def anchored(self) -> bool:
        return True

    @property
    def fixed_step(self) -> timedelta | None:
        """The time between any two slots, if that is always the same."""
        return self._step.fixed or None

    def keys(self) -> Keys:
        return {"every": str(self.interval), **({"relative": True} if self.relative else {})}

    def describe(self) -> str:
        zone_matters = self.relative or not self.interval.fixed
        return super().describe() if zone_matters else self._in_words()

    def estimate(self, start: datetime, end: datetime, anchor: datetime) -> int:
        first = self._first_from(start, anchor)
        return steps_to_reach(end - first, self._step.mean_length)

    def anchor_before(self, anchor: datetime, moment: datetime) -> datetime:
        """An anchor no later than `moment` that gives the same slots from `anchor` on."""
        steps = steps_to_reach(anchor - moment, self._step.mean_length) + 1
        if step := self._step.fixed:
            return anchor - steps * step
        origin = wall_clock(anchor, self.tz)
        # A shorter month or a clock change would move the day or the time for good.
        while True:
            earlier = resolve_local(self._step.added_to(origin, -steps), self.tz)
            if self._step.added_to(wall_clock(earlier, self.tz), steps) == origin:
                return earlier
            steps += 1

    @property
    def _unit(self) -> timedelta:
        return next((unit for unit in _ROUNDING if unit <= self.interval.mean_length), MILLISECOND)

    @property
    def _step(self) -> Interval:
        if not (self.relative and self.interval.fixed):
            return self.interval
        rounded = self.interval.fixed - self.interval.fixed % self._unit
        return Interval(days=rounded.days) if rounded.days else Interval(rounded)

    def _first_from(self, start: datetime, anchor: datetime) -> datetime:
        if step := self._step.fixed:
            if self.relative and self._rounded(anchor) != anchor:
                anchor = self._rounded(anchor + self.interval.fixed)
            return anchor + steps_to_reach(start - anchor, step) * step
        origin = wall_clock(anchor, self.tz)
        if self.relative:
            if self.interval.fixed and since_midnight(origin):
                origin += self.interval.fixed
            origin = datetime.combine(origin, time())
        elif start <= anchor:
            return anchor
        return self._first_calendar_slot(max(start, anchor), origin)

    def _first_calendar_slot(self, start: datetime, origin: datetime) -> datetime:
        step = self._step
        # Months and clock changes keep a slot within a few days of where the mean length puts it.
        index = max(0, (start.replace(tzinfo=None) - origin - 3 * DAY) // step.mean_length)
        while (slot := resolve_local(step.added_to(origin, index), self.tz)) < start:
            index += 1
        return slot

    def _rounded(self, instant: datetime) -> datetime:
        return instant - since_midnight(wall_clock(instant, self.tz)) % self._unit

    def _in_words(self) -> str:
        words = self._step.in_words()
        unit = _ROUNDING.get(self._unit) if self.relative else None
        return f"{words}, at the start of the {unit}" if unit else words
