"""What a source says should exist."""

from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import NamedTuple

from celery_mongo_beat.model import codec
from celery_mongo_beat.model.definition import Definition
from celery_mongo_beat.model.keys import Keys


class Progress(NamedTuple):
    """How far another scheduler had come."""

    since: datetime | None  # slots after this are owed; an interval is counted from it
    last_run_at: datetime | None = None
    run_count: int = 0
    finished: bool = False


class Declared(NamedTuple):
    definition: Definition
    source: str
    place: str = ""  # "file:line", for messages
    renamed_from: tuple[str, ...] = ()
    progress: Progress | None = None
    # A pause that belongs to the operator and not to the definition. None leaves it as it is.
    paused: bool | None = None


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

    def digest(self) -> str:
        """The same for the same content, wherever its files lie."""
        schedules = [(name, self.schedules[name].definition) for name in sorted(self.schedules)]
        calendars = [(name, self.calendars[name].keys) for name in sorted(self.calendars)]
        return blake2b(codec.encode([schedules, calendars]).encode(), digest_size=16).hexdigest()
