"""Writes down what was sent: first the history, then the schedules' advance."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Any

from celery_mongo_beat.beat.agenda import CHUNK
from celery_mongo_beat.beat.firing import Firing
from celery_mongo_beat.beat.lane import NOTHING
from celery_mongo_beat.beat.presence import Presence
from celery_mongo_beat.beat.report import Report
from celery_mongo_beat.errors import brief
from celery_mongo_beat.model import edits
from celery_mongo_beat.model.plan import advance
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.runs import Sent

_FEW = 20


class Ledger:
    """Keeps what it has not yet written through an outage, so that it need not be sent again."""

    def __init__(self, store: Store, presence: Presence, report: Report) -> None:
        self._store = store
        self._presence = presence
        self._report = report
        self._unwritten: list[list[Firing]] = []  # Each list is of one priority.
        self.written_at = 0.0  # when it last made progress, or had nothing to do

    def __bool__(self) -> bool:
        return bool(self._unwritten)

    @property
    def urgency(self) -> float:
        return max((each[0].priority for each in self._unwritten), default=NOTHING)

    def outranks(self, urgency: float) -> bool:
        """Whether a few urgent schedules wait here. They cannot fire again until written."""
        return any(len(each) <= _FEW and each[0].priority > urgency for each in self._unwritten)

    def add(self, firings: list[Firing], sent_at: datetime) -> None:
        if not self._unwritten:
            self.written_at = time.monotonic()
        for firing in firings:
            firing.sent_at, firing.messages = sent_at, None
        if firings:
            self._unwritten.append(firings)

    def advance(self, now: datetime) -> list[Schedule]:
        """Write one chunk. Returns its schedules as they now are."""
        # Stragglers go before a burst: one of them may be due again within the second.
        self._unwritten.sort(key=lambda each: (-each[0].priority, len(each) > _FEW))
        top = self.urgency
        sizes = accumulate(len(each) for each in self._unwritten[:CHUNK] if each[0].priority == top)
        count = max(sum(size <= CHUNK for size in sizes), 1)
        firings = [firing for each in self._unwritten[:count] for firing in each]
        sends = [each for firing in firings for each in _sends(firing, now)]
        skips = [(firing.schedule, skip) for firing in firings for skip in firing.plan.skips]
        moves = [(firing.schedule, _advanced(firing.schedule, firing, now)) for firing in firings]
        self._store.runs.record_sent(sends, self._presence.instance)
        self._store.runs.record_skips(skips, now)
        if not self._store.leases.advance(self._presence.token, moves, now):
            self._advance_edited({firing.name: firing for firing in firings}, now)
        del self._unwritten[:count]
        self.written_at = time.monotonic()
        self._report.sent(sends)
        self._report.skipped(skips)
        return [new for _, new in moves]

    def fault(
        self, failed: Sequence[tuple[Schedule, Exception]], *, perhaps_sent: bool = False
    ) -> None:
        """Put schedules in state `error`. Their slots stay owed."""
        if not failed:
            return
        now, token = self._store.clock.now(), self._presence.token
        causes = {old.name: (old, brief(error)) for old, error in failed}

        def change(schedule: Schedule) -> Schedule | None:
            old, cause = causes[schedule.name]
            if schedule.lease == token and not perhaps_sent:
                schedule = schedule._replace(claimed_for=old.claimed_for)
            if schedule.revision != old.revision:  # The edit may have put it right.
                return schedule._replace(lease="") if schedule.lease == token else None
            return edits.faulted(schedule, cause, now) if schedule.lease in ("", token) else None

        self._store.schedules.modify(self._store.schedules.read(causes).values(), change, now)
        for name, (_, cause) in causes.items():
            self._report.fault(name, cause)

    def _advance_edited(self, firings: dict[str, Firing], now: datetime) -> None:
        def change(schedule: Schedule) -> Schedule | None:
            ours = schedule.lease == self._presence.token
            return _advanced(schedule, firings[schedule.name], now) if ours else None

        self._store.schedules.modify(self._store.schedules.read(firings).values(), change, now)


def _advanced(schedule: Schedule, firing: Firing, now: datetime) -> Schedule:
    new = advance(schedule, firing.plan, firing.sent_at or now)
    rerouted = firing.queue != new.queue and schedule.definition == firing.schedule.definition
    return new._replace(queue=firing.queue) if rerouted else new


def _sends(firing: Firing, now: datetime) -> list[Sent]:
    sent_at = starts_at = firing.sent_at or now
    expires_at = None
    if timing := firing.timing:
        starts_at = _moment(timing.get("countdown") or timing.get("eta"), sent_at) or sent_at
        expires_at = _moment(timing.get("expires"), sent_at)
    return [
        Sent(firing.schedule, run, firing.queue, sent_at, max(starts_at, sent_at), expires_at)
        for run in firing.plan.runs
    ]


def _moment(option: Any, sent_at: datetime) -> datetime | None:
    """An option that Celery has accepted: seconds from the send, or a time."""
    if isinstance(option, int | float):
        return sent_at + timedelta(seconds=option)
    with suppress(ValueError):
        option = datetime.fromisoformat(option) if isinstance(option, str) else option
    return option.replace(tzinfo=option.tzinfo or UTC) if isinstance(option, datetime) else None
