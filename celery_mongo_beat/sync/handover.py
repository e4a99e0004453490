"""Carries another scheduler's progress over, so that the switch neither repeats nor skips a run."""

from datetime import datetime

from celery_mongo_beat.model import edits
from celery_mongo_beat.model.edits import Edit
from celery_mongo_beat.model.rules import Trigger
from celery_mongo_beat.model.schedule import Cursor, Schedule, slot_after
from celery_mongo_beat.sync.declarations import Progress

DISABLED = "disabled in the scheduler that it was imported from"


def placed(schedule: Schedule, progress: Progress, now: datetime) -> Schedule:
    """Each trigger where the other scheduler would go on from."""
    triggers = schedule.rules.triggers
    cursors = (_placed(triggers[each.trigger], each, progress, now) for each in schedule.cursors)
    return schedule._replace(
        cursors=tuple(cursors),
        last_run_at=progress.last_run_at or schedule.last_run_at,
        run_count=max(progress.run_count, schedule.run_count),
    )


def caught_up(schedule: Schedule, progress: Progress, now: datetime) -> Schedule:
    """For a repeated import. No trigger moves back, so nothing sent or skipped is owed again."""
    if is_ahead(schedule, progress):
        return schedule
    no_new_run = progress.last_run_at == schedule.last_run_at and not progress.finished
    if no_new_run and (progress.last_run_at or progress.due_now):
        return schedule
    moved = placed(schedule, progress, now)
    if progress.due_now:
        return moved
    return moved._replace(cursors=tuple(map(_later, schedule.cursors, moved.cursors)))


def is_ahead(schedule: Schedule, progress: Progress) -> bool:
    """Whether we know of a later run than the other scheduler's last."""
    ours, theirs = schedule.last_run_at, progress.last_run_at
    return ours is not None and (theirs is None or ours > theirs)


def switched(edit: Edit, disabled: bool, now: datetime) -> Edit:
    """Follows a change of the source's switch only, so an operator's pause or resume stands."""
    if edit.schedule.imported_disabled == disabled:
        return edit
    schedule = edit.schedule._replace(imported_disabled=disabled)
    if disabled and "user" not in schedule.paused_by:
        return Edit(edits.paused(schedule, "user", now, DISABLED), edit.skips)
    if not disabled and schedule.pause_reason == DISABLED:
        schedule, skips = edits.resumed(schedule, now, "user")
        return Edit(schedule, edit.skips + skips)
    return Edit(schedule, edit.skips)


def _placed(trigger: Trigger, cursor: Cursor, progress: Progress, now: datetime) -> Cursor:
    slot, anchor, start = cursor.slot, cursor.anchor, trigger.start_at
    if progress.due_now:
        slot = max(now, start or now)
        anchor = slot if trigger.when.anchored else None
        if trigger.end_at and slot > trigger.end_at:
            slot = None
    elif since := progress.since:
        if trigger.when.anchored:
            # An interval is counted from the last run, but not so as to end before its start.
            first = trigger.when.next_after(since, since) if progress.last_run_at else since
            anchor = start if start and first and first < start else since
        slot = slot_after(trigger, anchor, max(since, cursor.last or since))
    runs = max(cursor.runs, progress.run_count) if trigger.max_runs else 0
    if progress.finished or (trigger.max_runs and runs >= trigger.max_runs):
        slot = None
    last = max(filter(None, (cursor.last, progress.last_run_at)), default=None)
    return Cursor(cursor.trigger, slot, anchor, runs, last)


def _later(ours: Cursor, theirs: Cursor) -> Cursor:
    if ours.slot is None or (theirs.slot and theirs.slot <= ours.slot):
        return theirs._replace(slot=ours.slot, anchor=ours.anchor)
    return theirs
