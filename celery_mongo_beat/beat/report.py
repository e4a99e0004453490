"""Telling the outside what happened: log lines, signals and metrics."""

import logging
import time
from collections import Counter
from collections.abc import Sequence

from celery_mongo_beat import signals
from celery_mongo_beat.errors import printable
from celery_mongo_beat.model.run import FAILED_STATES, Ending, RunRecord, Skip
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.store.runs import Sent, skip_record

log = logging.getLogger(__name__)

_LINES_PER_SECOND = 20  # of one kind; the rest are summed up
_LONGEST_SUM_SECONDS = 10
_REMIND_SECONDS = 60
_FAULTS_REMEMBERED = 10_000


class Observer:
    """Counts nothing. The metrics, and the scheduler for tests, put themselves in its place."""

    def sent(self, sends: Sequence[Sent]) -> None: ...
    def skipped(self, reason: str, slots: int) -> None: ...
    def ended(self, state: str) -> None: ...
    def claimed(self, won: int, lost: int) -> None: ...
    def stepped(self) -> None: ...


class Report:
    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self._second = 0
        self._lines: Counter[str] = Counter()
        self._burst: list[float] = []  # how many runs, and the latest of them
        self._faults: dict[str, str] = {}
        self._outage: tuple[float, float] | None = None  # when it began, and was last logged

    def sent(self, sends: Sequence[Sent]) -> None:
        self.observer.sent(sends)
        self._end_outage()
        if self._burst or not self._may_log("sent", len(sends)):
            count, worst = self._burst or (0, 0.0)
            late = ((each.sent_at - each.run.due_at).total_seconds() for each in sends)
            self._burst = [count + len(sends), max([worst, *late])]
            if time.monotonic() - self._second > _LONGEST_SUM_SECONDS:
                self._sum_up()
            return
        for each in sends:
            name, task = each.schedule.name, each.schedule.definition.task
            self._faults.pop(name, None)
            log.info("Scheduler: Sending due task %s (%s)", printable(name), printable(task))

    def skipped(self, skips: Sequence[tuple[Schedule, Skip]]) -> None:
        for schedule, skip in skips:
            self.observer.skipped(skip.reason, skip.slots)
            if self._may_log("skipped slots"):
                level = logging.WARNING if skip.reason in ("missed", "coalesced") else logging.INFO
                text = "Skipped %s slot(s) of %r from %s: %s"
                log.log(level, text, skip.slots, schedule.name, skip.slot.isoformat(), skip.reason)
            if signals.run_missed.receivers:
                signals.run_missed.send(schedule.name, record=skip_record(schedule, skip))

    def ended(self, endings: Sequence[Ending]) -> None:
        for record in (each.record for each in endings):
            self.observer.ended(record.state)
            if record.state in FAILED_STATES:
                if self._may_log("failed runs"):
                    error = printable(str(record.error))
                    log.warning("Run %s of %r %s: %s", record.id, record.name, record.state, error)
                signals.run_failed.send(record.name, record=record)

    def recovering(self, record: RunRecord) -> None:
        if self._may_log("recovered runs"):
            log.warning("Run %s of %r lost its worker and is sent again", record.id, record.name)

    def auto_paused(self, reason: str, record: RunRecord) -> None:
        log.error("Paused %r: %s", record.name, printable(reason))
        signals.schedule_auto_paused.send(record.name, reason=reason, record=record)

    def fault(self, name: str, cause: str) -> None:
        if self._faults.get(name) != cause and self._may_log("schedules in error"):
            log.error("Cannot send %r, and will keep trying: %s", name, printable(cause))
        if len(self._faults) >= _FAULTS_REMEMBERED:
            self._faults.clear()
        self._faults[name] = cause

    def outage(self, cause: str, *, unexpected: bool = False) -> None:
        now = time.monotonic()
        if self._outage is None or now - self._outage[1] > _REMIND_SECONDS:
            log.error("Cannot send, and will keep trying: %s", cause, exc_info=unexpected)
            self._outage = (self._outage[0] if self._outage else now, now)

    def idle(self) -> None:
        """All is well, and nothing is waiting."""
        self._end_outage()
        if self._second != int(time.monotonic()):
            self._sum_up()

    def _end_outage(self) -> None:
        if self._outage:
            log.warning("Connected again, after %.1f s", time.monotonic() - self._outage[0])
            self._outage = None

    def _may_log(self, kind: str, lines: int = 1) -> bool:
        if self._second != int(time.monotonic()) and not self._burst:
            self._sum_up()
        self._lines[kind] += lines
        return self._lines[kind] <= _LINES_PER_SECOND

    def _sum_up(self) -> None:
        if self._burst:
            log.info("Sent %d runs, at most %.3f s late", *self._burst)
        for kind, count in self._lines.items():
            if kind != "sent" and count > _LINES_PER_SECOND:
                log.warning("... and %s more lines about %s", count - _LINES_PER_SECOND, kind)
        self._second, self._lines, self._burst = int(time.monotonic()), Counter(), []
