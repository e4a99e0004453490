"""A schedule's rules as objects: its triggers, its links to children, and its policies."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from celery_mongo_beat.errors import Problem, ValidationError, invalid, problems_of
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.calendars import CALENDAR_KEYS, Calendar, build_calendar
from celery_mongo_beat.model.keys import Keys, Table
from celery_mongo_beat.model.schedule_keys import INHERITED_KEYS, SCHEDULE_KEYS
from celery_mongo_beat.model.timeline import Timeline
from celery_mongo_beat.model.values import (
    DAY,
    MILLISECOND,
    duration,
    moment,
    resolve_local,
    time_of_day,
    zone_of,
)
from celery_mongo_beat.model.when import When, build_when

DEFAULT_PRIORITY = 5
MAIN_TRIGGER = ""  # the one written directly on the schedule

_RULE_KEYS = Table({name: key for name, key in SCHEDULE_KEYS.items() if name != "task"})


# Compared by identity: schedules with the same rules share these objects, which keys the caches.
@dataclass(frozen=True, eq=False)
class Trigger:
    name: str
    when: When
    start_at: datetime | None
    end_at: datetime | None
    calendars: tuple[Calendar, ...]
    max_runs: int | None
    jitter: timedelta
    misfire: str
    misfire_threshold: timedelta | None
    priority: int
    kwargs: str | None

    def timeline(self, anchor: datetime | None) -> Timeline:
        return Timeline(self.when, anchor, self.start_at, self.end_at, self.calendars)


@dataclass(frozen=True)
class Link:
    """One entry of `then`."""

    child: str
    on: str
    delay: timedelta
    not_before: str | None
    timezone: str
    kwargs: str | None
    priority: int | None

    def follows(self, state: str) -> bool:
        outcome = {"succeeded": "success", "ignored": None}.get(state, "failure")
        return self.on in ("always", outcome)

    def due_at(self, parent_slot: datetime, parent_end: datetime) -> datetime:
        due = parent_end + self.delay
        if self.not_before is None:
            return due
        zone = zone_of(self.timezone)
        local = datetime.combine(parent_slot.astimezone(zone).date(), time_of_day(self.not_before))
        return max(due, resolve_local(local, zone))


@dataclass(frozen=True, eq=False)
class Rules:
    triggers: dict[str, Trigger]
    timezone: str
    calendar_names: tuple[str, ...]
    priority: int
    overlap: str
    then: tuple[Link, ...]
    recover: bool
    pause_after_failures: int | None
    paused: bool

    @property
    def acts_on_ends(self) -> bool:
        return (
            bool(self.then or self.recover or self.pause_after_failures) or self.overlap != "allow"
        )

    @property
    def children(self) -> list[str]:
        return sorted({link.child for link in self.then})


@lru_cache(maxsize=4096)
def read_rules(text: str, calendars: str | None = None) -> Rules:
    """Parse stored rules. `calendars` is the JSON of those that they name, where already known."""
    keys = _RULE_KEYS.read(codec.decode(text, keep_unknown=True))
    known = {
        name: build_calendar(CALENDAR_KEYS.read(calendar))
        for name, calendar in codec.decode(calendars or "{}").items()
    }
    timezone = keys.setdefault("timezone", "UTC")
    inherited = {key: keys[key] for key in INHERITED_KEYS if key in keys}
    written = {MAIN_TRIGGER: keys} | {n: inherited | k for n, k in keys.get("triggers", {}).items()}
    triggers: dict[str, Trigger] = {}
    problems: list[Problem] = []
    for name, own in written.items():
        try:
            if trigger := _trigger(name, own, known):
                triggers[name] = trigger
        except ValueError as error:
            problems += problems_of(error, *(("triggers", name) if name else ()))
    if problems:
        raise ValidationError(problems)
    return Rules(
        triggers=triggers,
        timezone=timezone,
        calendar_names=tuple(sorted({n for k in written.values() for n in k.get("calendar", ())})),
        priority=keys.get("priority", DEFAULT_PRIORITY),
        overlap=keys.get("overlap", "allow"),
        then=tuple(_link(link, timezone) for link in keys.get("then", ())),
        recover=keys.get("recover", False),
        pause_after_failures=keys.get("pause_after_failures"),
        paused=keys.get("paused", False),
    )


def _trigger(name: str, keys: Keys, calendars: dict[str, Calendar]) -> Trigger | None:
    zone = keys["timezone"]
    start_at = moment(keys["start_at"], zone) if "start_at" in keys else None
    end_at = end_of(keys["end_at"], zone) if "end_at" in keys else None
    if start_at and end_at and end_at < start_at:
        raise invalid(f"{keys['end_at']} is before start_at, {keys['start_at']}", "end_at")
    when = build_when(keys, zone)
    if when is None:
        if name != MAIN_TRIGGER:
            raise ValueError("needs one of every, cron, at, rrule or solar")
        return None
    threshold = keys.get("misfire_threshold")
    return Trigger(
        name=name,
        when=when,
        start_at=start_at,
        end_at=end_at,
        calendars=tuple(calendars[n] for n in sorted(keys.get("calendar", ())) if n in calendars),
        max_runs=keys.get("max_runs"),
        jitter=duration(keys["jitter"]) if "jitter" in keys else timedelta(),
        misfire=keys.get("misfire", "once"),
        misfire_threshold=None if threshold is None else duration(threshold),
        priority=keys.get("priority", DEFAULT_PRIORITY),
        kwargs=codec.encode(keys["kwargs"]) if name and keys.get("kwargs") else None,
    )


def end_of(canon: str, zone: str) -> datetime:
    """An end given as a date includes that day."""
    if "T" in canon:
        return moment(canon, zone)
    return resolve_local(datetime.fromisoformat(canon) + DAY, zone_of(zone)) - MILLISECOND


def _link(keys: Keys, timezone: str) -> Link:
    return Link(
        child=keys["run"],
        on=keys.get("on", "success"),
        delay=duration(keys.get("delay", 0)),
        not_before=keys.get("not_before"),
        timezone=keys.get("timezone", timezone),
        kwargs=codec.encode(keys["kwargs"]) if keys.get("kwargs") else None,
        priority=keys.get("priority"),
    )
