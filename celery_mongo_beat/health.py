"""Whether an app's schedules are being fired, judged from the database alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from celery_mongo_beat.client import Schedules
from celery_mongo_beat.errors import printable
from celery_mongo_beat.model.stored import BeatInfo, Filter, overlap
from celery_mongo_beat.model.values import SECOND, duration_text
from celery_mongo_beat.store.overview import Overview

GRACE = timedelta(seconds=60)

# Far below what a beat sends, so that a burst on a slow broker does not get a busy beat killed.
_SLOWEST_SENDS_PER_SECOND = 200
_MOST_SKEW_SECONDS = 2
_NAMED = 5


@dataclass(frozen=True)
class Health:
    app: str
    checked_at: datetime
    beats: list[BeatInfo]  # the live ones, of every instance
    failures: list[str]
    warnings: list[str]
    states: dict[str, int]  # how many schedules are in each
    overdue: int  # schedules that have been due for longer than the grace
    failing: int  # schedules whose latest run failed
    unserved_queues: list[str]

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def schedules(self) -> int:
        return sum(self.states.values())

    @property
    def errors(self) -> int:
        return self.states["error"]


def check_health(
    schedules: Schedules, instance: str | None = None, *, grace: timedelta = GRACE
) -> Health:
    """With `instance`, a beat's name or its host, only that beat and its queues can fail it.

    `grace` is how long a due run may wait. Raises StoreError if MongoDB cannot be read.
    """
    store = schedules.store
    overview = Overview(store.connection)
    now = store.clock.now()
    known = [beat for beat in store.beats.read() if overlap(beat.queues, store.settings.queues)]
    live = sorted((beat for beat in known if beat.live(now)), key=lambda beat: beat.instance)
    asked = [beat for beat in known if instance is None or _is_called(beat, instance)]
    judged = [beat for beat in live if beat in asked]

    failures: list[str] = []
    warnings: list[str] = []
    cannot_send = [f"beat {b.instance!r} cannot send: {b.problem}" for b in judged if b.problem]
    if not judged:
        failures.append(_absence(schedules.app_name, instance, asked, now))
    (failures if len(cannot_send) == len(judged) else warnings).extend(cannot_send)
    if stall := _stall(overview, judged, now, grace):
        failures.append(stall)

    states = overview.states()
    unserved = [q for q in overview.queues() if not any(beat.serves(q) for beat in live)]
    if unserved:
        warnings.append(f"no live beat serves the schedules in {_some('queue', unserved)}")
    if count := states["error"]:
        names = [each.name for each, _ in store.schedules.page(Filter(state="error"), None, _NAMED)]
        warnings.append(f"in state error: {_some('schedule', names, count)}")
    warnings += _beat_warnings(live)

    return Health(
        app=schedules.app_name,
        checked_at=now,
        beats=live,
        failures=[printable(each) for each in failures],
        warnings=[printable(each) for each in warnings],
        states=states,
        overdue=overview.count_due(now - grace),
        failing=schedules.count(failing=True),
        unserved_queues=unserved,
    )


def _is_called(beat: BeatInfo, instance: str) -> bool:
    host, _, pid = beat.instance.rpartition(":")
    return instance == beat.instance or (pid.isdigit() and instance == host)


def _absence(app: str, instance: str | None, seen: Sequence[BeatInfo], now: datetime) -> str:
    which = "" if instance is None else f" called {instance!r}"
    message = f"no beat of app {app!r}{which} has checked in lately"
    if not seen:
        return message
    last = max(seen, key=lambda beat: beat.seen_at)
    verb = "stopped" if last.stopped else "was last seen"
    return f"{message}: {last.instance!r} {verb} {_length(now - last.seen_at)} ago"


def _stall(
    overview: Overview, beats: Sequence[BeatInfo], now: datetime, grace: timedelta
) -> str | None:
    own = overview.settings.queues
    for queues in sorted({beat.queues for beat in beats}):
        served = [queue for queue in queues if not own or queue in own]
        if not overview.stalled(now - grace, served):
            continue
        # A beat is not to blame for the time before it started, nor for the time a burst takes.
        started_at = min(beat.started_at for beat in beats if beat.queues == queues)
        due = overview.count_due(now, served)
        since = now - grace - due / _SLOWEST_SENDS_PER_SECOND * SECOND
        if started_at < since and (stalled := overview.stalled(since, served)):
            name, due_at = stalled
            others = f", and {due - 1:,} more are due" if due > 1 else ""
            return (
                f"due runs are not being sent: {name!r} was due {_length(now - due_at)} ago{others}"
            )
    return None


def _beat_warnings(beats: Sequence[BeatInfo]) -> Iterator[str]:
    for beat in beats:
        if beat.sync_problem:
            yield f"beat {beat.instance!r} has not applied its declarations: {beat.sync_problem}"
        if abs(beat.clock_skew) > _MOST_SKEW_SECONDS:
            side = "ahead of" if beat.clock_skew > 0 else "behind"
            by = _length(abs(beat.clock_skew) * SECOND)
            yield f"the clock of beat {beat.instance!r} is {by} {side} MongoDB's"


def _some(noun: str, names: Sequence[str], count: int = 0) -> str:
    count = max(count, len(names))
    more = f" and {count - _NAMED:,} more" if count > _NAMED else ""
    return f"{noun}{'s' * (count > 1)} {', '.join(map(repr, names[:_NAMED]))}{more}"


def _length(span: timedelta) -> str:
    return duration_text(max(round(span / SECOND), 1) * SECOND)
