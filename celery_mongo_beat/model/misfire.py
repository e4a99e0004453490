"""The misfire rule: which of a trigger's due slots are run."""

from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from celery_mongo_beat.model.rules import Trigger
from celery_mongo_beat.model.run import Run, Skip, stable_id
from celery_mongo_beat.model.schedule import Cursor, Schedule, due_time, slot_after
from celery_mongo_beat.model.timeline import Span
from celery_mongo_beat.model.values import MILLISECOND

MOST_CATCH_UP_RUNS = 1000

_ON_TIME = timedelta(milliseconds=250)  # No run is sent at its very instant.


class Owed(NamedTuple):
    runs: list[Run]
    skips: list[Skip]
    last: datetime  # the latest slot that these account for
    send_by: datetime | None = None  # under `skip`, a run sent after this would be too late


def owed(
    uid: str, trigger: Trigger, cursor: Cursor, until: datetime, now: datetime, threshold: timedelta
) -> Owed | None:
    """Account for every slot that is due by `until`. Lateness is judged at `now`."""
    last = _last_due(uid, trigger, cursor, until)
    if last is None or cursor.slot is None:
        return None
    slots, rest = [last], cursor.slot
    if trigger.misfire == "all":
        left = trigger.max_runs - cursor.runs if trigger.max_runs else MOST_CATCH_UP_RUNS + 1
        slots = []
        while rest < last and len(slots) < min(left, MOST_CATCH_UP_RUNS - 1):
            slots.append(rest)
            rest = slot_after(trigger, cursor.anchor, rest) or last
        if len(slots) == left:
            return Owed([run_of(uid, trigger, cursor, slot) for slot in slots], [], slots[-1])
        slots.append(last)
    runs = [run_of(uid, trigger, cursor, slot) for slot in slots]
    send_by = None
    if trigger.misfire == "skip":
        allowed = threshold if trigger.misfire_threshold is None else trigger.misfire_threshold
        send_by = runs[0].due_at + max(allowed, _ON_TIME)
        if now > send_by:
            return Owed([], [stretch(uid, trigger, cursor.anchor, rest, last, "missed")], last)
    if rest == last:
        return Owed(runs, [], last, send_by)
    coalesced = stretch(uid, trigger, cursor.anchor, rest, last - MILLISECOND, "coalesced")
    return Owed(runs, [coalesced], last, send_by)


def run_of(uid: str, trigger: Trigger, cursor: Cursor, slot: datetime) -> Run:
    return Run(
        id=slot_id(uid, trigger.name, slot),
        slot=slot,
        due_at=due_time(uid, trigger, cursor.anchor, slot),
        priority=trigger.priority,
        trigger=trigger.name,
        kwargs=trigger.kwargs,
    )


def slot_id(uid: str, trigger: str, slot: datetime) -> str:
    return stable_id(uid, trigger, round(slot.timestamp() * 1000))


def stretch(
    uid: str, trigger: Trigger, anchor: datetime | None, first: datetime, until: datetime, why: str
) -> Skip:
    """The slots from `first` up to `until`, as skipped."""
    span = _span(trigger, anchor, first, until)
    skip_id = stable_id(slot_id(uid, trigger.name, first), "skipped")
    return Skip(skip_id, trigger.name, first, span.last, span.count, why)


def without_first(schedule: Schedule, skip: Skip) -> Skip | None:
    """For a stretch whose first slot turns out to have been sent."""
    trigger = schedule.rules.triggers.get(skip.trigger)
    anchor = next((c.anchor for c in schedule.cursors if c.trigger == skip.trigger), None)
    second = slot_after(trigger, anchor, skip.slot) if trigger and skip.slots > 1 else None
    return skip._replace(slot=second, slots=skip.slots - 1) if second else None


def _last_due(uid: str, trigger: Trigger, cursor: Cursor, until: datetime) -> datetime | None:
    first = cursor.slot
    if first is None or first > until:
        return None
    following = slot_after(trigger, cursor.anchor, first)
    several = following is not None and following <= until
    last = _span(trigger, cursor.anchor, first, until).last if several else first
    if due_time(uid, trigger, cursor.anchor, last) <= until:
        return last
    # Jitter never passes the next slot, so only the latest can still be waiting for it.
    return _span(trigger, cursor.anchor, first, last - MILLISECOND).last if several else None


@lru_cache(maxsize=1024)
def _span(trigger: Trigger, anchor: datetime | None, first: datetime, until: datetime) -> Span:
    return trigger.timeline(anchor).span(first, until)
