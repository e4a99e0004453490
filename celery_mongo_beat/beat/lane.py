"""Things that wait for their time, and then go by priority."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from typing import Generic, Protocol, TypeVar


class Waiting(Protocol):
    @property
    def at(self) -> datetime: ...
    @property
    def priority(self) -> int: ...
    @property
    def weight(self) -> int: ...


T = TypeVar("T", bound=Waiting)

NOTHING = float("-inf")  # the urgency of a lane with nothing due

_time, _priority = attrgetter("at"), attrgetter("priority")


class Lane(Generic[T]):
    def __init__(self) -> None:
        self.items: list[T] = []
        self.weight = 0

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[T]:
        return iter(self.items)

    @property
    def first_at(self) -> datetime | None:
        return self.items[0].at if self.items else None

    def add(self, items: Iterable[T]) -> None:
        new = sorted(items, key=_time)
        if new:
            self.weight += _weight(new)
            start = self.count_until(new[0].at)
            self.items[start:] = sorted(self.items[start:] + new, key=_time)

    def count_until(self, time: datetime) -> int:
        return bisect_right(self.items, time, key=_time)

    def until(self, time: datetime) -> list[T]:
        return self.items[: self.count_until(time)]

    def urgency(self, now: datetime) -> float:
        """The highest priority among those that are due."""
        return max(map(_priority, self.until(now)), default=NOTHING)

    def take_urgent(self, now: datetime, weight: int, *, from_end: bool = False) -> list[T]:
        """Due ones of the highest priority alone, so that they wait for no lesser work."""
        end, top = self.count_until(now), self.urgency(now)
        due = [each for each in self.items[:end] if each.priority == top]
        return self._remove(_up_to(due[::-1] if from_end else due, weight), end)

    def take_until(self, time: datetime, weight: int) -> list[T]:
        taken = _up_to(self.items[: min(self.count_until(time), weight)], weight)
        del self.items[: len(taken)]
        self.weight -= _weight(taken)
        return taken

    def drop_until(self, time: datetime) -> None:
        self.take_until(time, self.weight)

    def keep(self, wanted: Callable[[T], bool]) -> None:
        self.items = list(filter(wanted, self.items))
        self.weight = _weight(self.items)

    def _remove(self, taken: list[T], end: int) -> list[T]:
        gone = set(map(id, taken))
        self.items[:end] = [each for each in self.items[:end] if id(each) not in gone]
        self.weight -= _weight(taken)
        return taken


def _weight(items: list[T]) -> int:
    return sum(each.weight for each in items)


def _up_to(items: list[T], weight: int) -> list[T]:
    """The first items that weigh that much together, and always at least one."""
    for count, item in enumerate(items):
        weight -= item.weight
        if weight < 0 and count:
            return items[:count]
    return items
