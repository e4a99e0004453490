"""What every kind of trigger can answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, TypeVar

from celery_mongo_beat.errors import ValidationError, problems_of
from celery_mongo_beat.model.keys import Keys, Kind, one_or_more
from celery_mongo_beat.model.values import LAST_YEAR, MILLISECOND, ZONE, whole_milliseconds, zone_of

T = TypeVar("T")


@dataclass(frozen=True, init=False)
class When(ABC):
    """A set of slots. Equal triggers have the same slots."""

    timezone: str
    tz: tzinfo = field(compare=False, repr=False)

    def __init__(self, timezone: str | tzinfo, **fields: object) -> None:
        name = read_key("timezone", ZONE.read, timezone)
        vars(self).update(fields, timezone=name, tz=zone_of(name))

    @property
    def anchored(self) -> bool:
        """Whether the slots depend on an anchor, the moment from which they are counted."""
        return False

    @property
    def one_off(self) -> bool:
        return False

    def next_after(self, moment: datetime, anchor: datetime | None = None) -> datetime | None:
        """The first slot later than `moment`, in UTC. The anchor defaults to `moment`."""
        try:
            moment = whole_milliseconds(moment)
            anchor = whole_milliseconds(anchor) if anchor else moment
            if max(moment, anchor).year > LAST_YEAR:
                return None
            slot = self._first_from(moment + MILLISECOND, anchor)
        except OverflowError:  # The search ran off the end of the calendar.
            return None
        return slot if slot and slot.year <= LAST_YEAR else None

    def describe(self) -> str:
        """The trigger in plain words."""
        return f"{self._in_words()} ({self.timezone})"

    @abstractmethod
    def keys(self) -> Keys:
        """Canonical keys from which `build_when` makes an equal trigger."""

    @abstractmethod
    def estimate(self, start: datetime, end: datetime, anchor: datetime) -> int:
        """About how many slots lie in [start, end), without visiting each."""

    @abstractmethod
    def _first_from(self, start: datetime, anchor: datetime) -> datetime | None:
        """The first slot at or after `start`. Both arguments are whole milliseconds in UTC."""

    @abstractmethod
    def _in_words(self) -> str: ...


def read_key(name: str, read: Callable[[Any], T], value: object) -> T:
    """`read(value)`, with any fault placed under the key `name`."""
    try:
        return read(value)
    except ValueError as error:
        raise ValidationError(problems_of(error, name)) from None


def one_or_several(item: Kind, most: int) -> Kind:
    """One text or a list of them, without repeats. Canonically, a single one is not in a list."""
    many = one_or_more(item, most)

    def read(value: object) -> str | list[str]:
        if isinstance(value, str):
            return str(item.read(value))
        if not (items := tuple(dict.fromkeys(many.read(value)))):
            raise ValueError("expected at least one value, got an empty list")
        return unwrapped(items)

    return Kind(read, many.schema)


def unwrapped(items: tuple[str, ...]) -> str | list[str]:
    return items[0] if len(items) == 1 else list(items)


def wrapped(canon: str | list[str]) -> tuple[str, ...]:
    return (canon,) if isinstance(canon, str) else tuple(canon)
