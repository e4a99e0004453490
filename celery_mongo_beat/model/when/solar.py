"""Sunrise, sunset, noon and twilight at a place, with the definitions of Celery's `solar`."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from importlib.util import find_spec

from celery_mongo_beat.errors import invalid, show
from celery_mongo_beat.model.keys import Key, Keys, Kind, Table, choice
from celery_mongo_beat.model.values import DAY, LAST_YEAR, whole_milliseconds
from celery_mongo_beat.model.when.base import When, read_key
from celery_mongo_beat.model.when.wall_clock import sum_over_days

# Twilight is when the sun's centre is this many degrees from the horizon.
_TWILIGHT = {"civil": "-6", "nautical": "-12", "astronomical": "-18"}
# Sunrise and sunset are when its upper edge shows, which refraction lifts by 34 minutes of arc.
_VISIBLE_HORIZON = "-0:34"
_EVENTS = (
    *("sunrise", "solar_noon", "sunset"),
    *(f"{side}_{depth}" for side in ("dawn", "dusk") for depth in _TWILIGHT),
)
_DAYS_SEARCHED = 740  # Near a pole, an event may come only once a year.


def _degrees(most: int) -> Kind:
    def read(value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= most:
            raise ValueError(f"expected degrees from -{most} to {most}, got {show(value)}")
        return float(value)

    return Kind(read, {"type": "number", "minimum": -most, "maximum": most})


SOLAR = Table(
    {
        "event": Key(choice(*_EVENTS), "What the sun does.", required=True),
        "latitude": Key(_degrees(90), "Degrees north; south is negative.", required=True),
        "longitude": Key(_degrees(180), "Degrees east; west is negative.", required=True),
    }
).kind


@dataclass(frozen=True, init=False)
class Solar(When):
    """Fires on each day that has the event. Polar nights and days have no sunrise."""

    event: str
    latitude: float
    longitude: float

    def __init__(
        self, event: str, latitude: float, longitude: float, timezone: str | tzinfo = "UTC"
    ) -> None:
        raw = {"event": event, "latitude": latitude, "longitude": longitude}
        super().__init__(timezone, **read_key("solar", SOLAR.read, raw))
        if find_spec("ephem") is None:
            raise invalid("needs ephem: pip install 'celery-mongo-beat[solar]'", "solar")

    def keys(self) -> Keys:
        return {"solar": {name: getattr(self, name) for name in SOLAR.schema["properties"]}}

    def describe(self) -> str:
        return self._in_words()

    def estimate(self, start: datetime, end: datetime, anchor: datetime) -> int:
        def count_on(day: date) -> int:
            slot = _event_on(day, self)
            return int(slot is not None and start <= slot < end)

        return sum_over_days(count_on, start.date() - DAY, end.date() + 2 * DAY)

    def _first_from(self, start: datetime, anchor: datetime) -> datetime | None:
        for index in range(-1, _DAYS_SEARCHED):
            slot = _event_on(start.date() + index * DAY, self)
            if slot and slot >= start:
                return slot
        return None

    def _in_words(self) -> str:
        side, _, depth = self.event.partition("_")
        event = f"{depth} {side}" if depth in _TWILIGHT else self.event.replace("_", " ")
        return f"At {event}, latitude {self.latitude:g}, longitude {self.longitude:g}"


@lru_cache(maxsize=4096)
def _event_on(day: date, solar: Solar) -> datetime | None:
    """The event of one solar day.

    ephem's answer varies a little with where its search starts. A fixed start for each day keeps
    one sunrise from being found twice, a few milliseconds apart.
    """
    import ephem

    if day.year > LAST_YEAR:
        return None
    side, _, depth = solar.event.partition("_")
    sun, place = ephem.Sun(), ephem.Observer()
    place.lat, place.lon = solar.latitude * ephem.degree, solar.longitude * ephem.degree
    place.horizon, place.pressure = _TWILIGHT.get(depth, _VISIBLE_HORIZON), 0
    mean_midnight = datetime.combine(day, time()) - timedelta(hours=solar.longitude / 15)
    found = noon = place.next_transit(sun, start=mean_midnight)
    if solar.event != "solar_noon":
        search = place.previous_rising if side in ("sunrise", "dawn") else place.next_setting
        try:
            found = search(sun, start=noon, use_center=depth in _TWILIGHT)
        except ephem.CircumpolarError:
            return None
        if abs(found - noon) > 0.55:  # In days: it is another day's event.
            return None
    return whole_milliseconds(found.datetime().replace(tzinfo=UTC))
