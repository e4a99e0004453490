"""Reads schedules that a scan found, and plans them."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from celery_mongo_beat.beat.firing import Firing
from celery_mongo_beat.beat.report import Report
from celery_mongo_beat.beat.static import Local
from celery_mongo_beat.model import edits
from celery_mongo_beat.model.plan import Poll, missed_unless_sent, plan
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.model.stored import Damaged
from celery_mongo_beat.model.values import MILLISECOND, whole_milliseconds
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.leases import Due

_MOST_WEIGHT = 2000
_SHORTEST_POLL = 0.01
_TAKEOVER_TTLS = 4  # So much time for a takeover does not count against the misfire threshold.


class Read(NamedTuple):
    firings: list[Firing]
    later: list[Due]  # what they do depends on the moment, so they cannot be planned ahead
    ignored: list[Due]  # they need Python objects that only other beats have
    failed: list[tuple[Schedule, Exception]]


class Reader:
    def __init__(
        self, store: Store, local: Mapping[str, Local], report: Report, longest_poll: float
    ) -> None:
        self._store = store
        self._local = local
        self._report = report
        self._longest_poll = longest_poll

    def read(self, dues: list[Due], now: datetime) -> Read:
        found = self._store.schedules.read(due.name for due in dues)
        holders = [s.holder for s in found.values() if isinstance(s, Schedule) and s.holder]
        # The record has the last word: it may have ended a moment ago, and not be settled yet.
        running = self._store.runs.recorded(holders, still_open=True) if holders else set()
        read, weight = Read([], [], [], []), 0
        for due in dues:
            schedule = found.get(due.name)
            if schedule is None or schedule.revision != due.revision or weight > _MOST_WEIGHT:
                continue  # The next scan finds it, if it is still due.
            if isinstance(schedule, Damaged):
                self._store.leases.set_aside(schedule, now)
                self._report.fault(schedule.name, schedule.cause)
            elif not self._has_local_parts(schedule):
                read.ignored.append(due)
            elif due.at > now and (schedule.holder or "when" in schedule.definition.local):
                read.later.append(due)
            elif not schedule.lease:
                try:
                    firing = self._firing(schedule, due, now, held=schedule.holder in running)
                except Exception as error:  # A custom schedule is the app's own code.
                    read.failed.append((schedule, error))
                    continue
                read.firings.append(firing)
                weight += firing.weight
        return read

    def _firing(self, schedule: Schedule, due: Due, now: datetime, *, held: bool) -> Firing:
        threshold = self._store.settings.misfire_threshold
        schedule = edits.repaired(schedule, now, threshold)
        # After a failed or abandoned claim, the same moment gives the same task ids.
        at = max(due.at, schedule.claimed_for or now)
        asks = "when" in schedule.definition.local and not schedule.paused_by
        poll = self._poll(schedule, now) if asks else None
        planned = schedule._replace(holder=None) if schedule.holder and not held else schedule
        fresh = plan(planned, at, max(at, now), threshold, poll)
        if schedule.claimed_for and any(skip.reason == "missed" for skip in fresh.skips):
            # Too late for `misfire: skip`, but the beat that claimed it may have sent it in time.
            earlier = plan(planned, at, at, threshold, poll)
            prompt = (
                now <= (earlier.send_by or now) + self._store.settings.lock_ttl * _TAKEOVER_TTLS
            )
            if prompt or self._store.runs.recorded([run.id for run in earlier.runs]):
                fresh = earlier._replace(send_by=None)
            else:
                fresh = missed_unless_sent(fresh, earlier)
        return Firing.of(schedule, fresh, due.priority)

    def _poll(self, schedule: Schedule, now: datetime) -> Poll | None:
        cursor, custom = schedule.cursors[0], self._local[schedule.name].when
        if cursor.slot is None or cursor.slot > now:
            return None
        last = cursor.last or _now_of(custom)
        is_due, seconds = custom.is_due(last.astimezone(custom.app.timezone))
        is_due = bool(is_due) or (schedule.claimed_for or _NEVER) >= cursor.slot
        wait = min(max(seconds or self._longest_poll, _SHORTEST_POLL), self._longest_poll)
        again = whole_milliseconds(now + timedelta(seconds=wait)) + MILLISECOND
        return Poll(is_due, again, _now_of(custom) if is_due else last)

    def _has_local_parts(self, schedule: Schedule) -> bool:
        local = self._local.get(schedule.name)
        return all(getattr(local, part, None) is not None for part in schedule.definition.local)


_NEVER = datetime.min.replace(tzinfo=UTC)


def _now_of(custom: Any) -> datetime:
    """Rounded up, so that the moment just run is not due again."""
    now: datetime = custom.now() if hasattr(custom, "now") else custom.app.now()
    return whole_milliseconds(now if now.tzinfo else custom.maybe_make_aware(now)) + MILLISECOND
