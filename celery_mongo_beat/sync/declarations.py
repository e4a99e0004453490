"""What a source says should exist."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import blake2b
from typing import NamedTuple

from celery_mongo_beat.errors import Problem
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.definition import Definition
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.rules import read_rules


class Progress(NamedTuple):
    """How far another scheduler had come."""

    since: datetime | None  # slots after this are owed; an interval is counted from it
    last_run_at: datetime | None = None
    run_count: int = 0
    finished: bool = False
    due_now: bool = False  # it would run at once, whatever the trigger says


class Declared(NamedTuple):
    definition: Definition
    source: str
    place: str = ""  # "file:line", for messages
    renamed_from: tuple[str, ...] = ()
    progress: Progress | None = None
    # A pause that belongs to the operator and not to the definition. None leaves it as it is.
    paused: bool | None = None

    # The text is searched first, as a large sync has more rules than their cache holds.
    @property
    def calendar_names(self) -> tuple[str, ...]:
        rules = self.definition.rules
        return read_rules(rules).calendar_names if '"calendar"' in rules else ()

    @property
    def children(self) -> list[str]:
        rules = self.definition.rules
        return read_rules(rules).children if '"then"' in rules else []


class DeclaredCalendar(NamedTuple):
    keys: Keys
    source: str
    place: str = ""


@dataclass
class Declarations:
    schedules: dict[str, Declared] = field(default_factory=dict)
    calendars: dict[str, DeclaredCalendar] = field(default_factory=dict)
    # What these sources stored earlier and no longer declare is pruned.
    sources: set[str] = field(default_factory=set)
    # Files with no `schedules` key. One that used to have schedules may have been cut short.
    calendars_only: set[str] = field(default_factory=set)
    # For each file's source: from a schedule's name and keys to "file:line".
    locators: dict[str, Callable[[tuple[str | int, ...]], str]] = field(
        default_factory=dict, compare=False, repr=False
    )

    def placed(self, problem: Problem) -> Problem:
        """`problem`, whose path starts with a schedule's name, with where that was written."""
        declared = self.schedules.get(str(problem.path[0]))
        if declared is None or problem.place:
            return problem
        if locate := self.locators.get(declared.source):
            return Problem(("schedules", *problem.path), problem.message, locate(problem.path))
        return replace(problem, place=declared.place)

    def digest(self) -> str:
        """The same for the same content, wherever its files lie."""
        schedules = [(name, self.schedules[name].definition) for name in sorted(self.schedules)]
        calendars = [(name, self.calendars[name].keys) for name in sorted(self.calendars)]
        return blake2b(codec.encode([schedules, calendars]).encode(), digest_size=16).hexdigest()
