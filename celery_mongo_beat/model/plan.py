"""What a due schedule sends, and where that leaves it. Pure functions of schedule and time."""

from datetime import datetime, timedelta
from typing import NamedTuple

from celery_mongo_beat.model.misfire import owed, slot_id
from celery_mongo_beat.model.overlap import take_turns
from celery_mongo_beat.model.rules import MAIN_TRIGGER, Rules
from celery_mongo_beat.model.run import Run, Skip, stable_id
from celery_mongo_beat.model.schedule import Cursor, Schedule, slot_after

# A held run is woken by the end of the holder. This is the fallback, should that news be lost.
HELD_RECHECK = timedelta(seconds=30)


class Poll(NamedTuple):
    """What a custom Celery schedule answered."""

    is_due: bool
    ask_again_at: datetime
    last_run_at: datetime  # by its own clock, which may differ from ours


class Plan(NamedTuple):
    at: datetime
    runs: tuple[Run, ...]
    skips: tuple[Skip, ...]
    # For each trigger, the latest slot accounted for and how many runs it gave.
    passed: dict[str, tuple[datetime, int]]
    taken: tuple[str, ...]  # ids of the pending runs that were dealt with
    held: tuple[Run, ...]
    holder: str | None
    send_by: datetime | None
    poll: Poll | None


def plan(
    schedule: Schedule, at: datetime, now: datetime, threshold: timedelta, poll: Poll | None = None
) -> Plan:
    """Decide on all that is due by `at`. The same schedule and `at` give the same task ids."""
    rules = schedule.rules
    due, skips = _due_pending(schedule, at) if schedule.pending else ([], [])
    taken = tuple(run.id for run in schedule.pending if run.held or run.due_at <= at)
    fresh: list[Run] = []
    last_slots: dict[str, datetime] = {}
    send_by = None
    for cursor in () if schedule.paused_by else schedule.cursors:
        trigger = rules.triggers.get(cursor.trigger)
        if trigger and (debt := owed(schedule.uid, trigger, cursor, at, now, threshold)):
            fresh += debt.runs
            skips += debt.skips
            last_slots[cursor.trigger] = debt.last
            if debt.send_by:
                send_by = min(send_by or debt.send_by, debt.send_by)
        elif poll and poll.is_due and cursor.slot:
            run_id = slot_id(schedule.uid, MAIN_TRIGGER, cursor.slot)
            fresh.append(Run(run_id, cursor.slot, cursor.slot, rules.priority))
    due += fresh
    if len(due) > 1:
        due = list({run.id: run for run in due}.values())
        due.sort(key=lambda run: (not run.held, -run.priority, run.slot))
    turns = take_turns(rules, schedule.holder, due)
    kept = {run.id for run in turns.send + turns.hold}
    passed = {
        name: (last, sum(run.trigger == name and run.id in kept for run in fresh))
        for name, last in last_slots.items()
    }
    held = tuple(run._replace(held=True, due_at=now + HELD_RECHECK) for run in turns.hold)
    runs, skipped = tuple(turns.send), (*skips, *turns.skips)
    return Plan(at, runs, skipped, passed, taken, held, turns.holder, send_by, poll)


def missed_unless_sent(late: Plan, earlier: Plan) -> Plan:
    """Records each run that `late` misses under the run's own id, for a worker to overwrite."""
    last = {(skip.trigger, skip.last_slot) for skip in late.skips if skip.reason == "missed"}
    runs = [run for run in earlier.runs if (run.trigger, run.slot) in last]
    missed = {run.trigger for run in runs}
    skips = [s for s in late.skips if s.reason != "missed" or s.trigger not in missed]
    skips += [s for s in earlier.skips if s.reason == "coalesced" and s.trigger in missed]
    skips += [Skip(run.id, run.trigger, run.slot, run.slot, 1, "missed") for run in runs]
    return late._replace(skips=tuple(skips))


def advance(schedule: Schedule, done: Plan, sent_at: datetime) -> Schedule:
    """The schedule once `done` has been carried out. It may have been edited since the plan."""
    rules = schedule.rules
    pending = schedule.pending
    if pending or done.held:
        gone = {*done.taken, *(run.id for run in done.runs + done.held)}
        pending = (*done.held, *(run for run in pending if run.id not in gone))
    return schedule._replace(
        cursors=tuple(_moved(rules, cursor, done) for cursor in schedule.cursors),
        pending=pending,
        holder=done.holder,
        fault=None,
        lease="",
        claimed_for=None,
        last_run_at=sent_at if done.runs else schedule.last_run_at,
        run_count=schedule.run_count + len(done.runs),
    )


def _due_pending(schedule: Schedule, at: datetime) -> tuple[list[Run], list[Skip]]:
    due: list[Run] = []
    skips: list[Skip] = []
    for run in schedule.pending:
        if not run.held and run.due_at > at:
            continue
        if schedule.paused_by and run.cause != "manual":
            skip_id = stable_id(run.id, "skipped")
            skips.append(Skip(skip_id, run.trigger, run.slot, run.slot, 1, "paused"))
        else:
            due.append(run)
    return due, skips


def _moved(rules: Rules, cursor: Cursor, done: Plan) -> Cursor:
    trigger = rules.triggers.get(cursor.trigger)
    if trigger is None:
        poll = done.poll
        return cursor._replace(slot=poll.ask_again_at, last=poll.last_run_at) if poll else cursor
    if cursor.trigger not in done.passed:
        return cursor
    last, sent = done.passed[cursor.trigger]
    slot, runs = cursor.slot, cursor.runs + sent if trigger.max_runs else 0
    if trigger.max_runs and runs >= trigger.max_runs:
        slot = None
    elif slot and slot <= last:
        slot = slot_after(trigger, cursor.anchor, last)
    return Cursor(cursor.trigger, slot, cursor.anchor, runs, last)
