"""The changes that would make the store match some declarations."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.model.stored import Damaged, StoredCalendar


class Difference(NamedTuple):
    key: str
    old: Any  # None where the key was not set
    new: Any


class Change(NamedTuple):
    name: str
    old: Schedule | Damaged | None
    new: Schedule | None

    @property
    def action(self) -> str:
        """add, update, rename or remove."""
        if self.old is None or self.new is None:
            return "add" if self.old is None else "remove"
        return "update" if self.old.name == self.name else "rename"

    @property
    def differences(self) -> list[Difference]:
        old, new = _facts(self.old), _facts(self.new)
        if isinstance(self.old, Schedule) and self.new:
            for key in ("name", "source", "queue", "calendars", "paused_by", "last_run_at"):
                old.setdefault(key, getattr(self.old, key) or None)
                new.setdefault(key, self.name if key == "name" else getattr(self.new, key) or None)
        return _differences(old, new)


class CalendarChange(NamedTuple):
    name: str
    old: StoredCalendar | None
    new: StoredCalendar | None

    @property
    def action(self) -> str:
        return "add" if self.old is None else "remove" if self.new is None else "update"

    @property
    def differences(self) -> list[Difference]:
        old, new = (
            {**each.keys, "source": each.source} if each else {} for each in (self.old, self.new)
        )
        return _differences(old, new)


class Conflict(NamedTuple):
    """Something that was left as it is, and why."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name!r} {self.reason}"


@dataclass
class SyncPlan:
    changes: list[Change] = field(default_factory=list)
    calendar_changes: list[CalendarChange] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    unchanged: int = 0
    # Of the unchanged, those whose file now lies in another checkout. Only its path is saved.
    relocated: list[Change] = field(default_factory=list)
    relocated_calendars: list[CalendarChange] = field(default_factory=list)

    @property
    def in_sync(self) -> bool:
        return not (self.changes or self.calendar_changes or self.conflicts)

    def names(self, action: str) -> list[str]:
        return [change.name for change in self.changes if change.action == action]

    def summary(self) -> str:
        words = {"add": "added", "update": "updated", "rename": "renamed", "remove": "removed"}
        counts = {word: len(self.names(action)) for action, word in words.items()}
        counts |= {"calendars changed": len(self.calendar_changes)}
        counts |= {"in conflict": len(self.conflicts)}
        parts = [f"{count:,} {word}" for word, count in counts.items() if count]
        return ", ".join([*parts, f"{self.unchanged:,} unchanged"])


def _facts(stored: Schedule | Damaged | None) -> Keys:
    return stored.definition.keys() if isinstance(stored, Schedule) else {}


def _differences(old: Keys, new: Keys) -> list[Difference]:
    pairs = (Difference(key, old.get(key), new.get(key)) for key in {**new, **old})
    return [each for each in pairs if each.old != each.new or type(each.old) is not type(each.new)]
