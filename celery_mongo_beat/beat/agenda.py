"""What will soon be due, and how far this beat has prepared it. Holds no leases."""

import time
from datetime import datetime, timedelta
from typing import Any

from celery_mongo_beat.beat.firing import Firing
from celery_mongo_beat.beat.lane import NOTHING, Lane
from celery_mongo_beat.beat.presence import Presence
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.leases import Due

CHUNK = 1000

_HORIZON = timedelta(seconds=60)  # long enough to build the default `max_prepared`
_MIDDLE, _NEAR = timedelta(seconds=5), timedelta(seconds=0.3)
_PASS_SECONDS = 1  # between looks at a whole horizon that is not crowded
_PAGE = 5000
_MOST_SPARE = 10_000
_SHARED_FROM = 200  # Fewer than this are not worth sharing: whoever is first takes them.
# Over twice what a claim takes on a slow machine. A late claim costs far more than an early one.
_LEAD, _LEAD_EACH = timedelta(milliseconds=50), timedelta(microseconds=400)
_PAGING_SHARE = 0.05  # of the beat's time
_AHEAD = -1e18  # the urgency of work that is not due yet


class Agenda:
    """A schedule goes from `unread` to `ready`, or to `spare` if it is in another beat's share."""

    def __init__(self, store: Store, presence: Presence) -> None:
        self._store = store
        self._presence = presence
        self.clear()

    def clear(self) -> None:
        self._unread: Lane[Due] = Lane()
        self._unread_spare: Lane[Due] = Lane()
        self._later: Lane[Due] = Lane()  # can be planned only once due
        self._ready: Lane[Firing] = Lane()
        # Built in case their own beat dies. Taken only if a scan finds them unclaimed when due.
        self._spare: Lane[Firing] = Lane()
        self._ignored: set[str] = set()
        self._known: dict[str, Any] = {}  # the revisions of all that are past `unread`
        self.crowded = False  # The horizon holds too many for one scan, and is read in pages.
        self._paged, self._paging_seconds, self._next_pass_at = 0, 0.0, 0.0
        self.cut_short = False  # The last scan did not reach everything that is due.

    def scan(self, now: datetime) -> None:
        until = now + self._next_reach()
        lanes: tuple[Lane[Any], ...] = (self._later, self._ready, self._spare)
        in_hand = min(sum(lane.count_until(until) for lane in lanes), _PAGE)
        limit = len(self._ignored) + in_hand + CHUNK * self._presence.sharers
        found = self._store.leases.due(until, limit)
        whole = len(found) < limit
        if whole:
            expected = {each.name for lane in lanes for each in lane.until(until)} | self._ignored
            self._forget(expected.difference(each.name for each in found))
        self._unread.drop_until(until)
        self._unread_spare.drop_until(until)
        new = self._note(found, shared=len(found) >= _SHARED_FROM)
        self._ready.add(self._spare.take_until(now, _MOST_SPARE))
        self.cut_short = not whole and any(each.at <= now for each in new)
        if len(found) >= CHUNK and not self.crowded:
            self.crowded, self._paged, self._next_pass_at = True, len(found), 0

    def read_urgency(self, now: datetime) -> float:
        own = max(self._unread.urgency(now), self._later.urgency(now))
        return max(own, self._unread_spare.urgency(now - _NEAR))

    def take_due(self, now: datetime, count: int) -> list[Due]:
        """Overdue ones to read: our own, or from the far end of a share that lags."""
        lanes = ((self._later, now), (self._unread, now), (self._unread_spare, now - _NEAR))
        lane, until = max(lanes, key=lambda each: each[0].urgency(each[1]))
        dues = lane.take_urgent(until, count, from_end=lane is self._unread_spare)
        for due in dues if lane is self._later else ():
            self._known.pop(due.name, None)
        return self._unknown(dues)

    def take_ahead(
        self, now: datetime, count: int, *, claimed: int
    ) -> tuple[list[Due], bool] | None:
        """Ones to read before their time, and whether they are spare. None if there is no work."""
        prepared = claimed + self._ready.weight + self._spare.weight
        has_room = prepared < self._store.settings.max_prepared
        if dues := self._unread.take_until(now + (_HORIZON if has_room else _NEAR), count):
            return self._unknown(dues), False
        if has_room and self.crowded and time.monotonic() >= self._next_pass_at:
            self._scan_page(now)
            return [], False
        first = self._unread_spare.first_at
        if has_room and first and first > now and self._spare.weight < _MOST_SPARE:
            return self._unknown(
                self._unread_spare.take_until(max(first, now + _HORIZON), count)
            ), True
        return None

    def put(
        self, firings: list[Firing], later: list[Due], ignored: list[Due], *, spare: bool
    ) -> None:
        (self._spare if spare else self._ready).add(firings)
        self._later.add(later)
        self._ignored.update(each.name for each in ignored)
        self._known |= {each.name: each.revision for each in firings}
        self._known |= {each.name: each.revision for each in later + ignored}

    def claim_urgency(self, now: datetime) -> float:
        if (urgency := self._ready.urgency(now)) > NOTHING:
            return urgency
        return _AHEAD if self._ready and self._next_claim()[0] <= now else NOTHING

    def take_claimable(self, now: datetime) -> list[Firing]:
        if self._ready.count_until(now):
            firings = self._ready.take_urgent(now, CHUNK)
        else:
            firings = self._ready.take_until(self._next_claim()[1] + _LEAD, CHUNK)
        for firing in firings:
            self._known.pop(firing.name, None)
        # Claimed ones leave the pages already read, and other beats claim about as many.
        self._paged = max(self._paged - len(firings) * self._presence.sharers, 0)
        return firings

    def next_work_at(self) -> datetime | None:
        times = [self._next_claim()[0] if self._ready else None]
        times += [self._unread.first_at, self._later.first_at]
        return min(filter(None, times), default=None)

    def _next_reach(self) -> timedelta:
        if self.crowded:
            return _NEAR
        if time.monotonic() < self._next_pass_at:
            return _MIDDLE
        self._next_pass_at = time.monotonic() + _PASS_SECONDS
        return _HORIZON

    def _next_claim(self) -> tuple[datetime, datetime]:
        """When claiming must begin for all to be ready on time, and the slot that demands it."""
        items = self._ready.items
        marks = {*range(0, len(items), max(100, len(items) // 50)), len(items) - 1}
        return min((items[i].at - _LEAD - _LEAD_EACH * i, items[i].at) for i in marks)

    def _scan_page(self, now: datetime) -> None:
        """Writes shift the pages, so one pass may miss some. The next, or a scan, finds them."""
        began = time.monotonic()
        found = self._store.leases.due(now + _HORIZON, _PAGE, skip=self._paged)
        self._note(found, shared=True)
        self._paged += len(found)
        self._paging_seconds += time.monotonic() - began
        most = self._store.settings.max_prepared * self._presence.sharers
        if len(found) < _PAGE or self._paged >= most:
            self.crowded = self._paged >= CHUNK
            self._next_pass_at = time.monotonic() + self._paging_seconds / _PAGING_SHARE
            self._paged, self._paging_seconds = 0, 0

    def _note(self, found: list[Due], *, shared: bool) -> list[Due]:
        known = self._known
        new = [d for d in found if d.name not in known or known[d.name] != d.revision]
        self._forget({each.name for each in new if each.name in known})
        rank, sharers = self._presence.rank, self._presence.sharers
        own: list[Due] = []
        spare: list[Due] = []
        for due in new:
            theirs = shared and isinstance(due.revision, int) and due.revision % sharers != rank
            (spare if theirs else own).append(due)
        self._unread.add(own)
        self._unread_spare.add(spare[: max(2 * _MOST_SPARE - len(self._unread_spare), CHUNK)])
        return new

    def _forget(self, names: set[str]) -> None:
        if names:
            self._later.keep(lambda each: each.name not in names)
            self._ready.keep(lambda each: each.name not in names)
            self._spare.keep(lambda each: each.name not in names)
            self._ignored -= names
            for name in names:
                self._known.pop(name, None)

    def _unknown(self, dues: list[Due]) -> list[Due]:
        """Two scans can have noted one schedule."""
        return list({due.name: due for due in dues if due.name not in self._known}.values())
