"""Changes to a schedule that fire nothing by themselves. Each may safely be applied twice."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from celery_mongo_beat.errors import invalid
from celery_mongo_beat.model.misfire import Owed, owed, stretch
from celery_mongo_beat.model.rules import MAIN_TRIGGER, Trigger
from celery_mongo_beat.model.run import Run, Skip
from celery_mongo_beat.model.schedule import API, Cursor, Fault, Schedule, slot_after
from celery_mongo_beat.model.timeline import Timeline
from celery_mongo_beat.model.values import MILLISECOND, moment

MOST_PENDING_RUNS = 5000

_LONG_AGO = moment("1900-01-01", "UTC")
_FIRST_RETRY, _SLOWEST_RETRY = timedelta(seconds=1), timedelta(minutes=1)


class Edit(NamedTuple):
    """A changed schedule, and the slots that the change leaves unsent."""

    schedule: Schedule
    skips: tuple[Skip, ...] = ()


def started(schedule: Schedule, now: datetime, threshold: timedelta) -> Schedule:
    """A new schedule, with each trigger at its first slot."""
    rules = schedule.rules
    cursors = [_first(schedule, each, now, threshold) for each in rules.triggers.values()]
    if "when" in schedule.definition.local:
        cursors = [Cursor(MAIN_TRIGGER, now)]
    schedule = schedule._replace(cursors=tuple(cursors))
    return paused(schedule, "definition", now) if rules.paused else schedule


def revised(old: Schedule, new: Schedule, now: datetime, threshold: timedelta) -> Edit:
    """`new` is `old` with another definition. Only triggers whose slots differ start afresh."""
    before, after = old.rules.triggers, new.rules.triggers
    cursors = {cursor.trigger: cursor for cursor in old.cursors}
    kept: list[Cursor] = []
    runs: list[Run] = []
    skips: list[Skip] = []
    for name, trigger in after.items():
        was, cursor = before.get(name), cursors.get(name)
        if was is None or cursor is None:
            kept.append(_first(new, trigger, now, threshold))
        elif was.timeline(None) == trigger.timeline(None):
            kept.append(_recounted(trigger, cursor, now))
        else:
            if debt := _left_by(old, was, cursor, now, threshold):
                runs += debt.runs
                skips += debt.skips
                cursor = cursor._replace(runs=cursor.runs + len(debt.runs), last=debt.last)
            kept.append(_replaced(new, was, trigger, cursor, now, threshold))
    for name in before.keys() - after.keys():
        if name in cursors and (debt := _left_by(old, before[name], cursors[name], now, threshold)):
            runs += debt.runs
            skips += debt.skips
    if "when" in new.definition.local:
        kept = [Cursor(MAIN_TRIGGER, now, last=old.last_run_at)]
        kept = list(old.cursors) if "when" in old.definition.local else kept
    new = with_pending(new._replace(cursors=tuple(kept), fault=None), runs)
    if new.rules.overlap == "allow":
        new = released(new, now)
    if new.rules.paused and not old.rules.paused:
        new = paused(new, "definition", now)
    elif old.rules.paused and not new.rules.paused:
        new, more = resumed(new, now, "definition")
        skips += more
    return Edit(new, tuple(skips))


def repaired(schedule: Schedule, now: datetime, threshold: timedelta) -> Schedule:
    """With one cursor for each trigger. Another program may write a schedule without them."""
    cursors = {cursor.trigger: cursor for cursor in schedule.cursors}
    triggers = schedule.rules.triggers
    if "when" in schedule.definition.local or cursors.keys() == triggers.keys():
        return schedule
    whole = [
        cursors.get(name) or _first(schedule, t, now, threshold) for name, t in triggers.items()
    ]
    return schedule._replace(cursors=tuple(whole))


def paused(schedule: Schedule, by: str, now: datetime, reason: str | None = None) -> Schedule:
    return schedule._replace(
        paused_by=tuple(sorted({*schedule.paused_by, by})),
        paused_at=schedule.paused_at or now,
        pause_reason=reason or schedule.pause_reason,
    )


def resumed(schedule: Schedule, now: datetime, by: str | None = None) -> Edit:
    """Lift the pause that `by` set, or every pause. Slots that passed meanwhile are not owed."""
    still = tuple(who for who in schedule.paused_by if by not in (None, who))
    if still or not schedule.paused_by:
        return Edit(schedule._replace(paused_by=still))
    cursors: list[Cursor] = []
    skips: list[Skip] = []
    for cursor in schedule.cursors:
        trigger = schedule.rules.triggers.get(cursor.trigger)
        if cursor.slot and cursor.slot <= now:
            if trigger:
                skips.append(
                    stretch(schedule.uid, trigger, cursor.anchor, cursor.slot, now, "paused")
                )
            cursor = cursor._replace(
                slot=slot_after(trigger, cursor.anchor, now) if trigger else now
            )
        cursors.append(cursor)
    schedule = schedule._replace(
        cursors=tuple(cursors), paused_by=(), paused_at=None, pause_reason=None
    )
    return Edit(schedule, tuple(skips))


def with_pending(schedule: Schedule, runs: Iterable[Run]) -> Schedule:
    known = {run.id for run in schedule.pending}
    new = tuple(run for run in runs if run.id not in known)
    return schedule._replace(pending=schedule.pending + new) if new else schedule


def released(schedule: Schedule, now: datetime) -> Schedule:
    """The holder has ended, so the runs that waited for it are due."""
    pending = [r._replace(due_at=min(r.due_at, now)) if r.held else r for r in schedule.pending]
    return schedule._replace(holder=None, pending=tuple(pending))


def faulted(schedule: Schedule, message: str, now: datetime) -> Schedule:
    """In state `error`, to be tried again after about as long as it has been failing."""
    since = schedule.fault.since if schedule.fault else now
    wait = min(max(now - since, _FIRST_RETRY), _SLOWEST_RETRY)
    return schedule._replace(fault=Fault(message, since, now + wait), lease="")


def _left_by(
    schedule: Schedule, trigger: Trigger, cursor: Cursor, now: datetime, threshold: timedelta
) -> Owed | None:
    """What a trigger that is being replaced still owes."""
    if not schedule.paused_by:
        return owed(schedule.uid, trigger, cursor, now, now, threshold)
    if cursor.slot is None or cursor.slot > now:
        return None
    passed = stretch(schedule.uid, trigger, cursor.anchor, cursor.slot, now, "paused")
    return Owed([], [passed], passed.last_slot)


def _first(schedule: Schedule, trigger: Trigger, now: datetime, threshold: timedelta) -> Cursor:
    anchor = (trigger.start_at or now) if trigger.when.anchored else None
    after = now
    if trigger.start_at:
        # `start_at=now` means the first run is now, although a moment has passed since.
        after = trigger.start_at - MILLISECOND if trigger.start_at >= now - threshold else now
        after = after if trigger.when.anchored else max(after, now)
    if trigger.when.one_off:
        # A program that asks for a past time wants it run. A file that still lists one does not.
        after = _LONG_AGO if schedule.source == API else now - threshold
    slot = slot_after(trigger, anchor, after)
    if slot is None:
        _check_has_slots(trigger, anchor, now)
    return Cursor(trigger.name, slot, anchor)


def _replaced(
    schedule: Schedule,
    was: Trigger,
    trigger: Trigger,
    cursor: Cursor,
    now: datetime,
    threshold: timedelta,
) -> Cursor:
    fresh = _first(schedule, trigger, now, threshold)
    same_grid = (was.when.keys(), was.start_at) == (trigger.when.keys(), trigger.start_at)
    anchor = cursor.anchor if same_grid else fresh.anchor
    after = max(now, cursor.last or now)
    if trigger.when.one_off and not same_grid and fresh.slot:
        after = max(fresh.slot - MILLISECOND, cursor.last or _LONG_AGO)
    moved = cursor._replace(slot=slot_after(trigger, anchor, after), anchor=anchor)
    return moved._replace(slot=None) if _used_up(trigger, cursor) else moved


def _recounted(trigger: Trigger, cursor: Cursor, now: datetime) -> Cursor:
    """The cursor under a `max_runs` that may have changed."""
    if _used_up(trigger, cursor):
        return cursor._replace(slot=None)
    if cursor.slot is None:
        return cursor._replace(
            slot=slot_after(trigger, cursor.anchor, max(now, cursor.last or now))
        )
    return cursor


def _used_up(trigger: Trigger, cursor: Cursor) -> bool:
    return trigger.max_runs is not None and cursor.runs >= trigger.max_runs


def _check_has_slots(trigger: Trigger, anchor: datetime | None, now: datetime) -> None:
    """A trigger whose time has passed is finished. One that could never fire is a mistake."""
    path = ("triggers", trigger.name) if trigger.name else ()
    open_ended = Timeline(trigger.when, anchor, trigger.start_at, trigger.end_at)
    if open_ended.next_after(now):
        if not trigger.when.one_off and not trigger.end_at:
            raise invalid("excludes every slot of this schedule", *path, "calendar")
    elif Timeline(trigger.when, anchor).next_after(moment("1970-01-01", "UTC")) is None:
        key = next(iter(trigger.when.keys()))
        raise invalid("names a time that never occurs", *path, key)
