"""What is read from storage besides a sound schedule."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from celery_mongo_beat.model.keys import Keys


class Damaged(NamedTuple):
    """A schedule's document that cannot be used: edited by hand, or in a newer format."""

    app: str
    name: str
    cause: str
    newer: bool
    revision: Any
    source: str
    queue: str | None
    managed: bool


class Outcomes(NamedTuple):
    """What a schedule remembers of its ended runs, after their records have expired."""

    recent: tuple[str, ...] = ()  # their states, oldest first
    failures: int = 0  # in a row
    last_success_slot: datetime | None = None
    saved_state: str | None = None


class StoredCalendar(NamedTuple):
    keys: Keys
    source: str
    managed: bool = False


class Pause(NamedTuple):
    """A paused group, or with no group a paused app. Schedules that join it start paused."""

    group: str | None
    queues: tuple[str, ...]
    reason: str | None = None

    @property
    def by(self) -> str:
        return "app" if self.group is None else "group"

    def covers(self, group: str | None, queue: str | None) -> bool:
        return self.group in (None, group) and (not self.queues or queue in self.queues)


class AppRecord(NamedTuple):
    """What an app's beats have recorded, for clients that lack its code."""

    timezone: str | None = None
    default_queue: str | None = None
    pauses: tuple[Pause, ...] = ()


@dataclass(frozen=True)
class BeatInfo:
    """A beat's latest check-in."""

    id: str
    app: str
    instance: str
    queues: tuple[str, ...]
    started_at: datetime
    seen_at: datetime
    ttl: timedelta
    lease: str = ""
    declared_at: datetime | None = None  # when its declarations were first seen, on any beat
    stopped: bool = False
    problem: str | None = None  # why it cannot send
    sync_problem: str | None = None  # why its declarations are not applied
    awaits_ends: bool = False  # The app has schedules that act on the end of a run.
    clock_skew: float = 0.0  # seconds that its host is ahead of MongoDB

    def recent(self, now: datetime) -> bool:
        # A check-in from the future was made before the server's clock was set back.
        return abs(now - self.seen_at) < self.ttl

    def live(self, now: datetime) -> bool:
        return not self.stopped and self.recent(now)

    def serves(self, queue: str | None) -> bool:
        return not self.queues or queue in self.queues


def overlap(queues: tuple[str, ...], others: tuple[str, ...]) -> bool:
    """Whether two queue filters let any one schedule through both."""
    return not queues or not others or not set(queues).isdisjoint(others)


@dataclass(frozen=True)
class Filter:
    """Which schedules. Every part that is given must match."""

    names: tuple[str, ...] | None = None
    state: str | None = None
    group: str | None = None
    queue: str | None = None
    task: str | None = None
    source: str | None = None
    search: str | None = None  # part of the name or task, in any letter case
    calendar: str | None = None
    parent_of: tuple[str, ...] | None = None
    failing: bool = False
    due_before: datetime | None = None
    paused_by: str | None = None
