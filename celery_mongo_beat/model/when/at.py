"""One-offs: a moment, or a list of them."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo

from celery_mongo_beat.model.days import listed
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.values import MOMENT, ZONE, moment, wall_clock
from celery_mongo_beat.model.when.base import When, one_or_several, read_key, unwrapped, wrapped

MOMENTS = one_or_several(MOMENT, 1000)


@dataclass(frozen=True, init=False)
class At(When):
    """Fires at each of its moments. One without an offset is read in `timezone`."""

    moments: tuple[str, ...]
    _slots: tuple[datetime, ...] = field(compare=False, repr=False)

    def __init__(
        self, at: str | date | Sequence[str | date], timezone: str | tzinfo = "UTC"
    ) -> None:
        moments = wrapped(read_key("at", MOMENTS.read, at))
        zone = read_key("timezone", ZONE.read, timezone)
        slots = sorted({moment(each, zone) for each in moments})
        super().__init__(zone, moments=moments, _slots=tuple(slots))

    @property
    def one_off(self) -> bool:
        return True

    def keys(self) -> Keys:
        return {"at": unwrapped(self.moments)}

    def estimate(self, start: datetime, end: datetime, anchor: datetime) -> int:
        return bisect_left(self._slots, end) - bisect_left(self._slots, start)

    def _first_from(self, start: datetime, anchor: datetime) -> datetime | None:
        index = bisect_left(self._slots, start)
        return self._slots[index] if index < len(self._slots) else None

    def _in_words(self) -> str:
        times = (wall_clock(slot, self.tz).isoformat(" ", "seconds") for slot in self._slots)
        return f"{'Once, at' if len(self._slots) == 1 else 'At'} {listed(times, 4)}"
