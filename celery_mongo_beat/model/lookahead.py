"""Listing a schedule's slots, without sending them."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from celery_mongo_beat.errors import ValidationError
from celery_mongo_beat.model.misfire import run_of
from celery_mongo_beat.model.rules import Trigger
from celery_mongo_beat.model.run import Run, stable_id
from celery_mongo_beat.model.schedule import Cursor, Schedule, due_time, standing
from celery_mongo_beat.model.values import MILLISECOND
from celery_mongo_beat.model.when import Every

MOST_BACKFILL_RUNS = 1000


def next_run_at(schedule: Schedule) -> datetime | None:
    """Leaves out held runs and retries after an error, whose stored times are only reminders."""
    pending = tuple(run for run in schedule.pending if not run.held)
    return standing(schedule._replace(pending=pending, fault=None)).due_at


def upcoming(schedule: Schedule, now: datetime, count: int) -> list[datetime]:
    """When its next runs are due. For a paused schedule, when they would be."""
    triggers = schedule.rules.triggers
    lines = [
        _due_times(schedule, triggers[cursor.trigger], cursor, now)
        for cursor in schedule.cursors
        if cursor.trigger in triggers
    ]
    pending = sorted(run.due_at for run in schedule.pending if not run.held)
    return list(islice(heapq.merge(pending, *lines), count))


def backfill_runs(
    schedule: Schedule, start: datetime, end: datetime, now: datetime, request: str
) -> list[Run]:
    """A run for each slot from `start` to `end`, in order. `request` makes their ids new."""
    runs: list[Run] = []
    for cursor in schedule.cursors:
        if trigger := schedule.rules.triggers.get(cursor.trigger):
            timeline = trigger.timeline(_anchor_before(trigger, cursor.anchor, start))
            # Slots from the cursor on are still to be sent in the ordinary way.
            until = min(end, now, cursor.slot - MILLISECOND if cursor.slot else now)
            slot = timeline.next_after(start - MILLISECOND)
            while slot and slot <= until:
                run = run_of(schedule.uid, trigger, cursor, slot)
                runs.append(
                    run._replace(id=stable_id(run.id, request), due_at=now, cause="backfill")
                )
                if len(runs) > MOST_BACKFILL_RUNS:
                    raise ValidationError(
                        f"{schedule.name}: the range holds more than {MOST_BACKFILL_RUNS:,} slots, "
                        "the limit for one backfill; split it"
                    )
                slot = timeline.next_after(slot)
    return sorted(runs, key=lambda run: run.slot)


def _due_times(
    schedule: Schedule, trigger: Trigger, cursor: Cursor, now: datetime
) -> Iterator[datetime]:
    timeline = trigger.timeline(cursor.anchor)
    slot, runs = cursor.slot, cursor.runs
    if slot and slot <= now and schedule.paused_by:
        slot = timeline.next_after(now)
    while slot and (trigger.max_runs is None or runs < trigger.max_runs):
        yield due_time(schedule.uid, trigger, cursor.anchor, slot)
        slot, runs = (
            timeline.next_after(slot if trigger.misfire == "all" else max(slot, now)),
            runs + 1,
        )


def _anchor_before(trigger: Trigger, anchor: datetime | None, start: datetime) -> datetime | None:
    """An interval's grid, carried back to before the schedule was created."""
    if anchor is None or anchor <= start or trigger.start_at or not isinstance(trigger.when, Every):
        return anchor
    return trigger.when.anchor_before(anchor, start)
