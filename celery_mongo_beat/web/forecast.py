"""How many runs fall due in each ten minutes of the next 24 hours, on the whole database."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from celery_mongo_beat.model.rules import Trigger
from celery_mongo_beat.model.schedule import Cursor, Schedule, due_time
from celery_mongo_beat.model.values import DAY, MILLISECOND
from celery_mongo_beat.model.when import Every
from celery_mongo_beat.store.overview import Overview

BAR = timedelta(minutes=10)
BARS = DAY // BAR

# A page's time is bounded twice: by the schedules that it reads, and the slots that it looks up.
_MOST_READ, _SAMPLED = 1000, 500
_MOST_LOOKUPS = 8000
_LEAST_COUNTED = 30

Profile = dict[int, int]  # runs by bar


class Forecast(NamedTuple):
    start: datetime
    runs: dict[str, list[float]]  # for each app, by bar
    counted: int  # schedules that were looked at
    schedules: int
    exact: bool


def forecast(overview: Overview, now: datetime) -> Forecast:
    """Where there are too many schedules to count, a random sample is scaled up."""
    total, sample = overview.sample(_MOST_READ, _SAMPLED)
    day = _Day(now)
    shares: Counter[tuple[str, int]] = Counter()
    counted = 0
    for schedule in sample:
        counted += 1
        if isinstance(schedule, Schedule):
            shares.update((schedule.app, profile) for profile in day.profiles_of(schedule))
        if counted >= _LEAST_COUNTED and day.lookups > _MOST_LOOKUPS:
            break
    total = max(total, counted)
    runs: dict[str, list[float]] = defaultdict(lambda: [0.0] * BARS)
    for (app, profile), times in shares.items():
        weight = times * total / counted
        for bar, count in day.profiles[profile].items():
            runs[app][bar] += count * weight
    return Forecast(day.start, dict(runs), counted, total, day.exact and counted == total)


class _Day:
    """Schedules with the same slots share one profile, which is worked out once."""

    def __init__(self, now: datetime) -> None:
        self.start = now - (now - now.replace(minute=0, second=0, microsecond=0)) % BAR
        self.profiles: list[Profile] = []
        self.lookups = 0
        self.exact = True
        self._now = now
        self._known: dict[object, int] = {}

    def profiles_of(self, schedule: Schedule) -> Iterator[int]:
        """Their places in `profiles`."""
        if schedule.pending:
            due = (r.due_at for r in schedule.pending if self._now <= r.due_at < self.start + DAY)
            yield self._add(Counter((each - self.start) // BAR for each in due))
        for cursor in () if schedule.paused_by else schedule.cursors:
            trigger = schedule.rules.triggers.get(cursor.trigger)
            if trigger is None or cursor.slot is None or cursor.slot >= self.start + DAY:
                continue
            delay = due_time(schedule.uid, trigger, cursor.anchor, cursor.slot) - cursor.slot
            left = trigger.max_runs and trigger.max_runs - cursor.runs
            timeline = trigger.timeline(cursor.anchor)
            key = (timeline, cursor.slot, delay, left)
            if key not in self._known:
                self._known[key] = self._add(_first(left, self._profile(trigger, cursor, delay)))
            yield self._known[key]

    def _add(self, profile: Profile) -> int:
        self.profiles.append(profile)
        return len(self.profiles) - 1

    def _profile(self, trigger: Trigger, cursor: Cursor, delay: timedelta) -> Profile:
        # Jitter moves all of a schedule's runs alike, which is to move the day the other way.
        start, now, when = self.start - delay, self._now - delay, trigger.when
        end = min(start + DAY, trigger.end_at + MILLISECOND if trigger.end_at else start + DAY)
        timeline = trigger.timeline(cursor.anchor)
        slot = cursor.slot if cursor.slot and cursor.slot >= now else timeline.next_after(now)
        if slot and isinstance(when, Every) and when.fixed_step and not trigger.calendars:
            spans = (slot - start, end - start, when.fixed_step)
            profile = _even(*(span // MILLISECOND for span in spans))
            self.lookups += len(profile) // 20
            return profile
        profile = {}
        while slot and slot < end:
            bar = (slot - start) // BAR
            stop = min(start + (bar + 1) * BAR, end)
            following, profile[bar] = timeline.next_after(slot), 1
            if following and following < stop:
                profile[bar] = when.estimate(slot, stop, cursor.anchor or slot)
                following = timeline.next_after(stop - MILLISECOND)
                self.exact &= not trigger.calendars  # one may cut the ten minutes short
                self.lookups += 2
            slot = following
            self.lookups += 1
        return profile


def _even(first: int, end: int, step: int) -> Profile:
    """Slots at a fixed step, in milliseconds from the start of the day."""
    width, profile = BAR // MILLISECOND, {}
    while first < end:
        bar = first // width
        profile[bar] = count = len(range(first, min((bar + 1) * width, end), step))
        first += count * step
    return profile


def _first(runs: int | None, profile: Profile) -> Profile:
    if runs is None:
        return profile
    kept = {}
    for bar, count in profile.items():
        kept[bar] = max(0, min(count, runs))
        runs -= count
    return kept
