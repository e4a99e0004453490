"""For tests of your own schedules: a clock that you set, and a beat that you step."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from celery_mongo_beat.beat.engine import Engine
from celery_mongo_beat.beat.reconciler import Reconciler
from celery_mongo_beat.beat.report import Observer, Report
from celery_mongo_beat.beat.scheduler import MongoScheduler
from celery_mongo_beat.client import Schedules
from celery_mongo_beat.errors import NotFoundError
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.keys import choice
from celery_mongo_beat.model.values import MOMENT, duration, moment
from celery_mongo_beat.store.runs import Sent

Moment = datetime | str
Duration = timedelta | float | str

_OUTCOME = choice("succeeded", "failed", "lost")


class Clock:
    """Stands still until it is set. A time without a zone is UTC."""

    def __init__(self, now: Moment | None = None) -> None:
        self.set(now or datetime.now(UTC))

    def now(self) -> datetime:
        return self._now

    def set(self, now: Moment) -> None:
        self._now = _moment(now)

    def advance(self, by: Duration) -> None:
        self._now += duration(by)


@dataclass(frozen=True)
class SentRun:
    id: str
    name: str
    task: str
    args: list[Any]
    kwargs: dict[str, Any]
    queue: str | None
    slot: datetime
    sent_at: datetime
    trigger: str
    cause: str


class SteppedBeat(Observer):
    """The real beat, on the app's own MongoDB and broker, with no threads and no waiting.

    Making one syncs `beat_schedule` and the files, as a start does.
    """

    def __init__(self, app: Any, now: Clock | Moment | None = None) -> None:
        self.clock = now if isinstance(now, Clock) else Clock(now)
        #: A client that shares the clock.
        self.schedules = Schedules(app)
        self._store = store = self.schedules.store
        store.clock = self.clock
        store.prepare()
        scheduler = MongoScheduler(app)
        static = scheduler.declared()
        self._sent: list[SentRun] = []
        self.engine = Engine(app, store, static.local, Report(self), scheduler.max_interval)
        self._reconciler = Reconciler(app, store, self.engine.presence, static.declarations)
        self._reconciler.step()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def tick(self) -> list[SentRun]:
        """Send all that is due by the clock, and return it in the order of sending."""
        self._reconciler.step()
        self.engine.drain()
        sent, self._sent = self._sent, []
        return sent

    def run_until(self, end: Moment) -> list[SentRun]:
        """Move the clock from slot to slot, as if the beat had been running all the while."""
        end, sent = _moment(end), self.tick()
        while self.clock.now() < end:
            now = self.clock.now()
            self.clock.set(max(self._store.leases.first_due(now, end) or end, now))
            sent += self.tick()
        return sent

    def run_for(self, length: Duration) -> list[SentRun]:
        return self.run_until(self.clock.now() + duration(length))

    def finish(self, run: SentRun | str, outcome: str = "succeeded") -> None:
        """End a run as a worker would: succeeded, failed, or lost. The next tick acts on it."""
        run_id = run if isinstance(run, str) else run.id
        if not self._store.endings.end(run_id, _OUTCOME.read(outcome), self.clock.now()):
            raise NotFoundError(f"no run has the id {run_id!r}")

    def close(self) -> None:
        self.engine.let_go()
        self.engine.presence.leave()
        self.engine.broker.disconnect()

    def sent(self, sends: Sequence[Sent]) -> None:
        for schedule, run, queue, sent_at, *_ in sends:
            payload = codec.decode(schedule.definition.payload)
            self._sent.append(
                SentRun(
                    id=run.id,
                    name=schedule.name,
                    task=schedule.definition.task,
                    args=payload.get("args", []),
                    kwargs=payload.get("kwargs", {}) | codec.decode(run.kwargs or "{}"),
                    queue=queue,
                    slot=run.slot,
                    sent_at=sent_at,
                    trigger=run.trigger,
                    cause=run.cause,
                )
            )


def _moment(value: Moment) -> datetime:
    return moment(MOMENT.read(value), "UTC")
