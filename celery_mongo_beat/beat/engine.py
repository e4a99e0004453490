"""The beat's step: claim, publish, advance, and the chores between."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from celery_mongo_beat.beat.agenda import Agenda
from celery_mongo_beat.beat.broker import Broker
from celery_mongo_beat.beat.garbage import put_off_full_collections
from celery_mongo_beat.beat.lane import NOTHING
from celery_mongo_beat.beat.ledger import Ledger
from celery_mongo_beat.beat.messages import Builder
from celery_mongo_beat.beat.presence import Presence
from celery_mongo_beat.beat.reader import Reader
from celery_mongo_beat.beat.report import Report
from celery_mongo_beat.beat.sender import Sender
from celery_mongo_beat.beat.settler import Settler
from celery_mongo_beat.beat.static import Local
from celery_mongo_beat.errors import StoreError
from celery_mongo_beat.model.schedule import standing
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.leases import Due

log = logging.getLogger(__name__)

# Polling is nearly all that an idle beat does, so it is no more frequent than is needed.
_BUSY_POLL, _QUIET_POLL, _SLOW_POLL = 0.1, 0.19, 0.95

_READ_DUE, _READ_AHEAD = 500, 250  # Each is about a tenth of a second's work, or less.
_IMMINENT = timedelta(milliseconds=30)
_SOON = timedelta(seconds=_QUIET_POLL) + 2 * _IMMINENT
_BROKER_TIMEOUT_SECONDS = 3


@dataclass
class _Chore:
    work: Callable[[datetime], float]  # returns the seconds until its next turn
    patience: float  # how long it gives way to runs that are about to be sent
    due: float = 0


class Engine:
    """Each step does one short piece of the most urgent work, so nothing waits for long."""

    def __init__(
        self,
        app: Any,
        store: Store,
        local: Mapping[str, Local],
        report: Report,
        longest_poll: float,
    ) -> None:
        self._store = store
        self._report = report
        self._longest_poll = longest_poll
        self.presence = presence = Presence(store)
        self.broker = Broker(app, _BROKER_TIMEOUT_SECONDS)
        self._agenda = Agenda(store, presence)
        self._reader = Reader(store, local, report, longest_poll)
        self._ledger = Ledger(store, presence, report)
        builder = Builder(app, store.settings, local)
        self._sender = Sender(store, presence, self.broker, builder, self._ledger)
        self._settler = Settler(store, report)
        self._check_in = _Chore(self._keep_presence, patience=0.1)
        self._scan = _Chore(self._scan_agenda, patience=0.2)
        self._settling = _Chore(self._settle, patience=0.5)
        self._chores = (self._check_in, self._settling, self._scan)

    def step(self) -> float:
        """Returns the seconds until there is more to do."""
        self._do_chores()
        now = self._store.clock.now()
        return 0 if self._work(now, ahead=True) else self._rest(now)

    def _work(self, now: datetime, *, ahead: bool) -> bool:
        urgency, work = max(
            (self._sender.loads.urgency(now), self._sender.publish),
            (self._agenda.claim_urgency(now), self._claim),
            (self._read_urgency(now), self._read_due),
            key=lambda choice: choice[0],
        )
        if urgency > NOTHING:
            (self._advance if self._ledger.outranks(urgency) else work)(now)
        elif self._ledger and not self._gives_way(now, self._ledger.written_at + _BUSY_POLL):
            self._advance(now)
        else:
            return ahead and not self._sending_is_imminent(now) and self._read_ahead(now)
        return True

    def drain(self) -> None:
        """Do all that is due, and nothing ahead. For a clock that stands still."""
        now = self._store.clock.now()
        self.presence.keep()
        while True:
            settled = self._settler.settle(now, give_up=True)
            self._agenda.scan(now)
            steps = 0
            while self._work(now, ahead=False):
                steps += 1
            if not (settled or steps):
                return

    def let_go(self) -> None:
        """Write what was sent, and free every lease. After a failure, and at the end."""
        self._agenda.clear()
        self._sender.drop_loads()
        while self._ledger:
            self._ledger.advance(self._store.clock.now())
        self._sender.give_back()
        self._store.leases.free([self.presence.token])
        self.presence.drop_leases()
        for chore in self._chores:
            chore.due = 0

    def _claim(self, now: datetime) -> None:
        firings = self._agenda.take_claimable(now)
        lost = self._sender.claim(firings, now)
        self._report.observer.claimed(len(firings) - lost, lost)
        if lost:
            self._scan.due = 0

    def _advance(self, now: datetime) -> None:
        advanced = self._ledger.advance(now)
        if not self.presence.awaits_ends and any(each.rules.acts_on_ends for each in advanced):
            self.presence.awaits_ends = True
            self._check_in.due = self._settling.due = 0
        next_due = standing(advanced[0]).due_at
        if next_due and next_due < now + _SOON:
            self._scan.due = 0

    def _read_urgency(self, now: datetime) -> float:
        """In a backlog, what was sent is written before more is begun, which bounds memory."""
        urgency, ledger = self._agenda.read_urgency(now), self._ledger
        waits = self._agenda.cut_short or time.monotonic() > ledger.written_at + 2 * _BUSY_POLL
        return NOTHING if urgency > NOTHING and waits and urgency <= ledger.urgency else urgency

    def _read_due(self, now: datetime) -> None:
        self._read(self._agenda.take_due(now, _READ_DUE), now, spare=False)
        if self._agenda.cut_short and self._agenda.read_urgency(now) == NOTHING:
            self._scan.due = 0

    def _read_ahead(self, now: datetime) -> bool:
        taken = self._agenda.take_ahead(now, _READ_AHEAD, claimed=self._sender.loads.weight)
        if taken and taken[0]:
            self._read(taken[0], now, spare=taken[1])
        return taken is not None

    def _read(self, dues: list[Due], now: datetime, *, spare: bool) -> None:
        read = self._reader.read(dues, now)
        self._ledger.fault(read.failed)
        due = [each for each in read.firings if each.at <= now]
        # With nothing to send there is nothing to claim, and a lost claim wastes no building.
        self._ledger.add([each for each in due if not (each.plan.runs or each.plan.skips)], now)
        firings = [each for each in due if each.plan.runs or each.plan.skips]
        firings += self._sender.build([each for each in read.firings if each.at > now])
        self._agenda.put(firings, read.later, read.ignored, spare=spare)

    def _do_chores(self) -> None:
        for chore in self._chores:
            if time.monotonic() >= chore.due:
                now = self._store.clock.now()
                if not self._gives_way(now, chore.due + chore.patience):
                    began = time.monotonic()
                    chore.due = began + chore.work(now)

    def _keep_presence(self, now: datetime) -> float:
        seconds, freed = self.presence.keep()
        if freed:
            self._scan.due = 0
        return seconds

    def _scan_agenda(self, now: datetime) -> float:
        self._agenda.scan(now)
        put_off_full_collections(self._agenda.crowded)
        return min(_BUSY_POLL if self._agenda.crowded else _QUIET_POLL, self._longest_poll)

    def _settle(self, now: datetime) -> float:
        # After an outage, workers get the time to renew before they are taken for dead.
        steady = self.presence.steady_seconds > self._store.settings.lock_ttl.total_seconds() * 2
        try:
            if self.presence.rank == 0 and self._settler.settle(now, give_up=steady):
                self._scan.due = 0
                return _BUSY_POLL
        except StoreError:
            raise
        except Exception:  # Whatever is wrong with a record, schedules must go on firing.
            log.exception("Cannot settle ended runs, and will try again in a minute")
            return 60
        return _QUIET_POLL if self.presence.awaits_ends else _SLOW_POLL

    def _gives_way(self, now: datetime, until: float) -> bool:
        return time.monotonic() < until and self._sending_is_imminent(now)

    def _sending_is_imminent(self, now: datetime) -> bool:
        first = self._sender.loads.first_at
        return first is not None and first - now < _IMMINENT

    def _rest(self, now: datetime) -> float:
        self._report.idle()
        times = filter(None, (self._sender.loads.first_at, self._agenda.next_work_at()))
        waits = [(each - now).total_seconds() for each in times if each > now]
        began = time.monotonic()
        waits += [
            c.due - began if c.due > began else c.due + c.patience - began for c in self._chores
        ]
        return max(min(waits), 0.0002)
