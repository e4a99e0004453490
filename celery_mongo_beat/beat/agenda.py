"""What will soon be due, and how far this beat has prepared it. Holds no leases."""

import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from celery_mongo_beat.beat.firing import Firing
from celery_mongo_beat.beat.lane import NOTHING, Lane
from celery_mongo_beat.beat.presence import Presence
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.leases import Due

HORIZON = timedelta(seconds=15)  # long enough to build MOST_PREPARED messages
MOST_PREPARED = 20_000
CHUNK = 1000

_NEAR = timedelta(seconds=0.3)
_SHARED_FROM = 200  # Fewer than this are not worth sharing: whoever is first takes them.
_LEAD = timedelta(milliseconds=50)
_LEAD_EACH = timedelta(microseconds=150)
_FAR_SCAN_SHARE = 0.05  # of the beat's time
_AHEAD = -1e18  # the urgency of work that is not due yet


class Agenda:
    """Each schedule goes from `unread` to `ready`. Those of other beats' shares go to `spare`."""

    def __init__(self, store: Store, presence: Presence) -> None:
        self._store = store
        self._presence = presence
        self._unread: Lane[Due] = Lane()
        self._unread_spare: Lane[Due] = Lane()
        self._later: Lane[Due] = Lane()  # can be planned only once due
        self._ready: Lane[Firing] = Lane()
        # Built in case their own beat dies. Taken only if a scan finds them unclaimed when due.
        self._spare: Lane[Firing] = Lane()
        self._known: dict[str, Any] = {}  # the revisions in the last three, and of ignored ones
        self._ignored: set[str] = set()
        self._far_scan_at = 0.0
        self.cut_short = False  # the last scan did not reach everything that is due

    def clear(self) -> None:
        for lane in (self._unread, self._unread_spare, self._later, self._ready, self._spare):
            lane.items = []
        self._known, self._ignored = {}, set()

    def scan(self, now: datetime) -> None:
        began = time.monotonic()
        far = began >= self._far_scan_at and not self.cut_short
        until = now + (HORIZON if far else _NEAR)
        in_hand = [*self._later, *self._ready, *self._spare]
        expected = {each.name for each in in_hand if each.at <= until} | self._ignored
        room = max(MOST_PREPARED - len(in_hand), 0) if far else 0
        limit = len(expected) + (room + CHUNK) * self._presence.sharers
        found = self._store.leases.due(until, limit)
        whole = len(found) < limit
        stale = expected.difference(each.name for each in found) if whole else set()
        new = [d for d in found if d.name not in self._known or self._known[d.name] != d.revision]
        self._forget(stale | {each.name for each in new if each.name in self._known})
        self._note(new, until, shared=len(found) >= _SHARED_FROM)
        self._ready.add(self._spare.take_until(now, MOST_PREPARED))
        self.cut_short = not whole and any(each.at <= now for each in new)
        if far:
            self._far_scan_at = began + (time.monotonic() - began) / _FAR_SCAN_SHARE

    def read_urgency(self, now: datetime) -> float:
        own = max(self._unread.urgency(now), self._later.urgency(now))
        return max(own, self._unread_spare.urgency(now - _NEAR))

    def take_due(self, now: datetime, count: int) -> list[Due]:
        """Overdue ones to read: our own, or from the far end of a share that lags."""
        lanes = ((self._later, now), (self._unread, now), (self._unread_spare, now - _NEAR))
        lane, until = max(lanes, key=lambda each: each[0].urgency(each[1]))
        return self._unknown(lane.take_urgent(until, count, from_end=lane is self._unread_spare))

    def take_ahead(self, now: datetime, count: int) -> tuple[list[Due], bool]:
        """Ones to read before their time, and whether they are spare."""
        if not (self._unread or self._unread_spare):
            return [], False
        if (
            sum(each.weight for lane in (self._ready, self._spare) for each in lane)
            >= MOST_PREPARED
        ):
            return [], False
        if self._unread:
            return self._unread.take_until(now + HORIZON, count), False
        lane = self._unread_spare
        if lane.first_at and lane.first_at <= now:
            return [], False  # Its own beat is at work on it.
        return lane.take_until(now + HORIZON, count), True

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
        return firings

    def next_work_at(self) -> datetime | None:
        times = [self._next_claim()[0] if self._ready else None]
        times += [self._unread.first_at, self._later.first_at]
        return min(filter(None, times), default=None)

    def _next_claim(self) -> tuple[datetime, datetime]:
        """When claiming must begin for all to be ready on time, and the slot that demands it."""
        items = self._ready.items
        marks = {*range(0, len(items), 100), len(items) - 1}
        return min((items[i].at - _LEAD - _LEAD_EACH * i, items[i].at) for i in marks)

    def _note(self, new: list[Due], until: datetime, *, shared: bool) -> None:
        rank, sharers = self._presence.rank, self._presence.sharers
        own: list[Due] = []
        spare: list[Due] = []
        for due in new:
            theirs = shared and isinstance(due.revision, int) and due.revision % sharers != rank
            (spare if theirs else own).append(due)
        names = {each.name for each in new}
        for lane, found in ((self._unread, own), (self._unread_spare, spare)):
            lane.keep(lambda each: each.at > until and each.name not in names)
            lane.add(found)

    def _forget(self, names: set[str]) -> None:
        if names:
            self._later.keep(lambda each: each.name not in names)
            self._ready.keep(lambda each: each.name not in names)
            self._spare.keep(lambda each: each.name not in names)
            self._ignored -= names
            for name in names:
                self._known.pop(name, None)

    def _unknown(self, taken: Iterable[Due]) -> list[Due]:
        dues = list(taken)
        for due in dues:
            self._known.pop(due.name, None)
        return dues
